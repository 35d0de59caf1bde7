//! Fetches the turns that the replay lacks from other peers, and queues their requests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use web_time::Instant;

use crate::timeouts::TIMEOUTS;
use crate::wire::{Message, PeerId};

/// The pause after an attempt that brought nothing doubles up to the maximum.
const MIN_RETRY_INTERVAL: Duration = Duration::from_millis(250);
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(4);
const MERGE_RETRY_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub enum BackfillOutput {
    Send(PeerId, Message),
    Spool(Bytes),
    /// To be answered with [`Backfill::handle_merged`].
    Merge,
}

struct BackfillRequest {
    source: PeerId,
    match_id: u64,
    turns: Range<u32>,
    /// `None` until the next excerpt has been asked for.
    last_progress_time: Option<Instant>,
    has_excerpts: bool,
}

#[derive(Default)]
pub struct Backfill {
    request: Option<BackfillRequest>,
    /// Makes each attempt go to another peer, or be for another gap.
    attempt_count: usize,
    retry: Option<(Instant, Duration)>,
    last_progress_time: Option<Instant>,
    /// The other peers' requests. `None` marks one that a storage job is serving.
    remote_requests: BTreeMap<PeerId, Option<(u64, Range<u32>)>>,
    outputs: Vec<BackfillOutput>,
}

impl Backfill {
    pub fn take_outputs(&mut self) -> Vec<BackfillOutput> {
        std::mem::take(&mut self.outputs)
    }

    pub fn get_last_progress_time(&self) -> Option<Instant> {
        self.last_progress_time
    }

    /// Asks one of `sources` for one of the `missing` ranges. Each source comes with whether a long
    /// message is arriving from it.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        match_id: u64,
        missing: &[Range<u32>],
        sources: &[(PeerId, bool)],
    ) {
        if let Some(request) = &mut self.request {
            let source = sources.iter().find(|(peer, _)| *peer == request.source);
            if source.is_some_and(|&(_, is_downloading)| is_downloading) {
                (request.last_progress_time, self.last_progress_time) =
                    (request.last_progress_time.and(Some(now)), Some(now));
            }
            let has_timed_out =
                request.last_progress_time.is_some_and(|time| now - time > TIMEOUTS.transfer);
            if source.is_none() || has_timed_out || request.match_id != match_id {
                return self.finish_request(now);
            }
        } else if !missing.is_empty()
            && !sources.is_empty()
            && self.retry.is_none_or(|(deadline, _)| now >= deadline)
        {
            let (source, _) = sources[self.attempt_count % sources.len()];
            let turns = missing[self.attempt_count / sources.len() % missing.len()].clone();
            self.attempt_count += 1;
            self.request = Some(BackfillRequest {
                source,
                match_id,
                turns,
                last_progress_time: None,
                has_excerpts: false,
            });
        }
        self.send_request(now);
    }

    /// Asks for the next excerpt, unless that has been done.
    pub fn send_request(&mut self, now: Instant) {
        if let Some(request) =
            self.request.as_mut().filter(|request| request.last_progress_time.is_none())
        {
            request.last_progress_time = Some(now);
            let message = Message::BackfillRequest {
                match_id: request.match_id,
                turns: request.turns.clone(),
            };
            self.outputs.push(BackfillOutput::Send(request.source, message));
        }
    }

    /// A request on a connection that has ended gets no answer.
    pub fn handle_reconnect(&mut self, peer: PeerId) {
        self.request
            .iter_mut()
            .filter(|request| request.source == peer)
            .for_each(|request| request.last_progress_time = None);
    }

    /// Drops the running request, and the pause before the next.
    pub fn cancel_request(&mut self) {
        (self.request, self.retry) = (None, None);
    }

    pub fn handle_excerpt(
        &mut self,
        now: Instant,
        peer: PeerId,
        turns: Range<u32>,
        payload: Bytes,
    ) {
        let Some(request) = self
            .request
            .as_mut()
            .filter(|request| request.source == peer && request.turns.start == turns.start)
        else {
            return;
        };
        if !turns.is_empty() {
            (request.turns.start, request.last_progress_time, request.has_excerpts) =
                (turns.end, None, true);
            self.last_progress_time = Some(now);
            self.outputs.push(BackfillOutput::Spool(payload));
        }
        if turns.is_empty() || request.turns.is_empty() {
            self.finish_request(now);
        }
    }

    fn finish_request(&mut self, now: Instant) {
        if self.request.take().is_some_and(|request| request.has_excerpts) {
            self.retry = None;
            return self.outputs.push(BackfillOutput::Merge);
        }
        let interval = self
            .retry
            .map_or(MIN_RETRY_INTERVAL, |(_, interval)| (2 * interval).min(MAX_RETRY_INTERVAL));
        self.retry = Some((now + interval, interval));
    }

    pub fn handle_merged(&mut self, now: Instant, has_succeeded: bool) {
        self.last_progress_time = Some(now);
        self.retry = (!has_succeeded).then_some((now + MERGE_RETRY_INTERVAL, MAX_RETRY_INTERVAL));
    }

    pub fn handle_remote_request(&mut self, peer: PeerId, match_id: u64, turns: Range<u32>) {
        let request = self.remote_requests.entry(peer).or_insert(Some((0, 0..0)));
        *request = request.as_ref().map(|_| (match_id, turns));
    }

    /// The next remote request that `can_send` allows serving now.
    pub fn poll_remote_request(
        &mut self,
        can_send: impl Fn(PeerId) -> bool,
    ) -> Option<(PeerId, u64, Range<u32>)> {
        let mut requests = self.remote_requests.iter_mut().filter(|(peer, _)| can_send(**peer));
        requests.find_map(|(&peer, request)| {
            request.take().map(|(match_id, turns)| (peer, match_id, turns))
        })
    }

    /// The remote requests that a storage job is serving.
    pub fn count_served_requests(&self) -> usize {
        self.remote_requests.values().filter(|request| request.is_none()).count()
    }

    pub fn handle_served(&mut self, peer: PeerId) {
        self.remote_requests.remove(&peer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_fetched_in_excerpts_and_merged_once_and_only_a_lack_of_progress_times_out() {
        let (mut backfill, start, peer) =
            (Backfill::default(), Instant::now(), PeerId::from_public_key(&[]));
        let missing = std::slice::from_ref(&(10..30));
        backfill.handle_timeout(start, 1, missing, &[(peer, false)]);
        backfill.handle_excerpt(start, peer, 10..20, Bytes::new());
        for timeout_count in 0..5 {
            backfill.handle_timeout(
                start + TIMEOUTS.transfer * timeout_count,
                1,
                missing,
                &[(peer, true)],
            );
        }
        let outputs = backfill.take_outputs();
        assert!(
            matches!(&outputs[..], [_, BackfillOutput::Spool(_), BackfillOutput::Send(_, Message::BackfillRequest { turns, .. })] if *turns == (20..30)),
            "{outputs:?}"
        );
        backfill.handle_timeout(start + TIMEOUTS.transfer * 6, 1, missing, &[(peer, false)]);
        assert!(matches!(backfill.take_outputs()[..], [BackfillOutput::Merge]));
    }
}

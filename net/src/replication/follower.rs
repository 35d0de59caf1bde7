//! Consumes one member's replication stream, as a spectator or on the way to a seat.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use tracing::{info, warn};
use warstep_engine::{EncodedCommand, Game, Turn};
use warstep_replays::{CommittedTurn, CrashedTurn, Record};
use web_time::Instant;

use crate::api::Loading;
use crate::replica::{Replica, RunOptions};
use crate::timeouts::TIMEOUTS;
use crate::transport::Download;
use crate::wire::{MemberStateTransfer, MembershipConfig, Message, PeerId};

/// A spectator speeds up when more than this is queued.
const SPECTATOR_BUFFER: Duration = Duration::from_millis(400);
/// With more than this queued beyond the spectator delay, the follower asks for a new snapshot.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(300);
/// A follower that has not gained on the members for this long asks them to wait for it.
const CATCH_UP_INTERVAL: Duration = Duration::from_secs(3);

/// A seated peer, as a follower sees it.
pub struct SourceCandidate {
    pub round_trip: Duration,
    pub stream_serial: Option<u32>,
    pub download: Option<Download>,
}

pub enum FollowerOutput {
    Send(PeerId, Message),
    SourceLost,
    /// The first uncommitted turn has run, with the right checksum.
    Commit,
    Mismatch(String),
    /// The stream is played out, and the transferred tick was due at this time.
    TakeSeat(Box<MemberStateTransfer>, Instant),
    /// The last turn that there will be has run.
    End,
}

struct Source {
    peer: PeerId,
    request_time: Instant,
    download: Option<Download>,
}

/// What has arrived on one stream.
struct StreamBuffer {
    /// The snapshot, until a job loads it.
    payload: Option<Bytes>,
    /// Its configuration, until it is loaded.
    membership: Option<Box<MembershipConfig>>,
    next_turn: u32,
    first_turn: u32,
    turns: VecDeque<CommittedTurn<EncodedCommand>>,
    crash: Option<CrashedTurn<EncodedCommand>>,
    transfer: Option<(Box<MemberStateTransfer>, Instant)>,
    has_ended: bool,
    /// The queue's length at the start of the current catch-up interval, and that interval's end.
    catch_up: (usize, Instant),
    is_falling_behind: bool,
}

pub struct Follower {
    /// A spectator plays at the match's speed, and any other follower as fast as it can.
    is_paced: bool,
    delay: Duration,
    source: Option<Source>,
    serial: u32,
    no_source_time: Option<Instant>,
    stream: Option<StreamBuffer>,
    tick_deadline: Instant,
    outputs: Vec<FollowerOutput>,
}

impl Follower {
    /// `serial` differs from that of every earlier request by this peer.
    pub fn new(now: Instant, serial: u32, is_paced: bool, delay: Duration) -> Self {
        Self {
            is_paced,
            delay,
            source: None,
            serial,
            no_source_time: Some(now),
            stream: None,
            tick_deadline: now,
            outputs: Vec::new(),
        }
    }

    pub fn take_outputs(&mut self) -> Vec<FollowerOutput> {
        std::mem::take(&mut self.outputs)
    }

    pub fn get_source(&self) -> Option<PeerId> {
        Some(self.source.as_ref()?.peer)
    }

    /// Since when no member has served this peer, unless it still has work to do.
    pub fn get_no_source_time(&self) -> Option<Instant> {
        let is_busy = |stream: &StreamBuffer| stream.has_ended || stream.membership.is_some();
        self.no_source_time.filter(|_| !self.stream.as_ref().is_some_and(is_busy))
    }

    pub fn reset_no_source_time(&mut self, now: Instant) {
        self.no_source_time = self.no_source_time.and(Some(now));
    }

    pub fn has_whole_stream(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.has_ended)
    }

    fn get_loaded_stream(&self) -> Option<&StreamBuffer> {
        self.stream.as_ref().filter(|stream| stream.membership.is_none())
    }

    pub fn has_caught_up(&self) -> bool {
        self.source.is_some()
            && self
                .get_loaded_stream()
                .is_some_and(|stream| stream.turns.len() <= 2 || stream.is_falling_behind)
    }

    pub fn get_loading(&self) -> Option<Loading> {
        match &self.stream {
            None => Some(Loading::Download { percent: self.source.as_ref()?.download?.percent }),
            Some(stream) if stream.membership.is_some() => Some(Loading::Prepare),
            Some(stream) => (!self.is_paced && stream.turns.len() > 2)
                .then_some(Loading::CatchUp { turns: stream.turns.len() as u32 }),
        }
    }

    /// Drops a source that has stopped serving. `current` describes it, if it is still seated.
    pub fn check_source(&mut self, now: Instant, current: &SourceCandidate) {
        let Some(source) = &mut self.source else { return };
        source.download = current.download;
        let is_downloading = current
            .download
            .is_some_and(|download| now - download.last_progress_time < TIMEOUTS.cut_off);
        if current.stream_serial == Some(self.serial) || is_downloading {
            self.no_source_time = None;
        } else if now - source.request_time > TIMEOUTS.source_response + 2 * current.round_trip {
            info!(peer = ?source.peer, "the source no longer serves this peer");
            self.outputs.push(FollowerOutput::SourceLost);
            self.leave_source(now);
        }
    }

    pub fn leave_source(&mut self, now: Instant) {
        self.no_source_time.get_or_insert(now);
        self.outputs.extend(
            self.source.take().map(|source| FollowerOutput::Send(source.peer, Message::Unfollow)),
        );
    }

    /// A stream does not survive its connection.
    pub fn handle_reconnect(&mut self, now: Instant, peer: PeerId) {
        if self.source.take_if(|source| source.peer == peer).is_some() {
            self.no_source_time.get_or_insert(now);
        }
    }

    /// Whether it should be given a source.
    pub fn needs_source(&self) -> bool {
        self.source.is_none()
            && self
                .stream
                .as_ref()
                .is_none_or(|stream| !stream.has_ended && stream.membership.is_none())
    }

    pub fn request_stream(&mut self, now: Instant, peer: PeerId, needs_config: bool) {
        info!(?peer, needs_config, "requesting replication");
        (self.serial, self.stream) = (self.serial.wrapping_add(1), None);
        self.source = Some(Source { peer, request_time: now, download: None });
        self.outputs.push(FollowerOutput::Send(
            peer,
            Message::Follow { serial: self.serial, needs_config },
        ));
    }

    pub fn handle_snapshot(
        &mut self,
        now: Instant,
        peer: PeerId,
        serial: u32,
        turn: u32,
        membership: Box<MembershipConfig>,
        payload: Bytes,
    ) {
        let Some(source) = self
            .source
            .as_mut()
            .filter(|source| source.peer == peer && serial == self.serial && self.stream.is_none())
        else {
            return;
        };
        info!(
            turn,
            byte_count = payload.len(),
            transfer_ms = (now - source.request_time).as_millis(),
            "received a snapshot"
        );
        (source.request_time, self.no_source_time) = (now, None);
        self.stream = Some(StreamBuffer {
            payload: Some(payload),
            membership: Some(membership),
            next_turn: turn,
            first_turn: turn,
            turns: VecDeque::new(),
            crash: None,
            transfer: None,
            has_ended: false,
            catch_up: (usize::MAX, now),
            is_falling_behind: false,
        });
    }

    /// The job has loaded the snapshot. Returns the configuration that came with it.
    pub fn handle_loaded(&mut self, now: Instant) -> Option<Box<MembershipConfig>> {
        self.tick_deadline = now;
        self.reset_no_source_time(now);
        self.stream.as_mut().filter(|stream| stream.payload.is_none())?.membership.take()
    }

    fn get_stream_from(&mut self, peer: PeerId) -> Option<&mut StreamBuffer> {
        let is_source = self.get_source() == Some(peer);
        self.stream.as_mut().filter(|_| is_source)
    }

    pub fn handle_turns(&mut self, now: Instant, peer: PeerId, bytes: &[u8], turn_time: Duration) {
        let max_length = (MAX_QUEUE_TIME + 2 * self.delay).div_duration_f64(turn_time) as usize;
        let Some(stream) = self.get_stream_from(peer) else { return };
        for record in warstep_replays::decode(bytes) {
            match record {
                Ok(Record::Turn(turn))
                    if turn.number == stream.next_turn && stream.turns.len() < max_length =>
                {
                    stream.next_turn += 1;
                    stream.turns.push_back(turn);
                }
                Ok(Record::Crash(crashed)) if crashed.crash.turn == stream.next_turn => {
                    stream.crash = Some(crashed)
                }
                _ => return self.leave_source(now),
            }
        }
    }

    pub fn handle_end_of_stream(&mut self, peer: PeerId) {
        self.get_stream_from(peer).into_iter().for_each(|stream| stream.has_ended = true);
    }

    pub fn handle_transfer(
        &mut self,
        now: Instant,
        peer: PeerId,
        transfer: Box<MemberStateTransfer>,
        round_trip: Duration,
    ) {
        let deadline = now + transfer.time_until_tick.min(Duration::from_secs(60));
        if let Some(stream) = self.get_stream_from(peer) {
            stream.transfer =
                Some((transfer, deadline.checked_sub(round_trip / 2).unwrap_or(deadline)));
        }
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.get_loaded_stream()
            .filter(|stream| !stream.turns.is_empty())
            .map(|_| self.tick_deadline)
    }

    /// Takes the next step on an idle replica. `is_headless` skips the wait after the match's end.
    pub fn advance_replica<G: Game>(
        &mut self,
        now: Instant,
        replica: &mut Replica<G>,
        is_headless: bool,
    ) {
        let Some(stream) = &mut self.stream else { return };
        if let Some(payload) = stream.payload.take() {
            return replica.start_load(payload, stream.first_turn);
        }
        let committed_count = replica.get_committed_turn_count();
        if let Some(crashed) = stream.crash.take_if(|crashed| crashed.crash.turn == committed_count)
        {
            replica.set_confirmed_crash(crashed);
        }
        if let Some(actual) = replica.get_checksum(committed_count) {
            return match stream.turns.pop_front().map(|turn| turn.checksum) {
                Some(expected) if expected == actual as u32 => {
                    self.outputs.push(FollowerOutput::Commit)
                }
                expected => {
                    let (expected, actual) = (expected.unwrap_or_default(), actual as u32);
                    let text = format!(
                        "Checksum mismatch at turn {committed_count}: expected {expected:08x}, computed {actual:08x}; requesting a new snapshot"
                    );
                    warn!("{text}");
                    replica.rewind_to_committed();
                    self.stream = None;
                    self.outputs.push(FollowerOutput::Mismatch(text));
                    self.leave_source(now);
                }
            };
        }
        if replica.is_over() || (stream.has_ended && stream.turns.is_empty()) {
            return self.outputs.push(FollowerOutput::End);
        }
        if let Some((transfer, deadline)) = stream
            .transfer
            .take_if(|(transfer, _)| transfer.committed_turn_count <= committed_count)
        {
            return self.outputs.push(FollowerOutput::TakeSeat(transfer, deadline));
        }
        let queued_count = stream.turns.len();
        if now >= stream.catch_up.1 {
            stream.is_falling_behind = queued_count >= stream.catch_up.0 - stream.catch_up.0 / 10;
            stream.catch_up = (queued_count, now + CATCH_UP_INTERVAL);
        }
        let Some(turn) = stream.turns.front().filter(|_| now >= self.tick_deadline) else { return };
        let (tick_time, turn_ticks) = (replica.get_tick_time(), replica.get_setup().turn_ticks);
        let queued_time = tick_time * u32::from(turn_ticks) * (queued_count as u32 - 1);
        let is_on_time = queued_time <= SPECTATOR_BUFFER || (stream.has_ended && !is_headless);
        let next_deadline = match self.is_paced {
            true if is_on_time => Some(self.tick_deadline.max(now - tick_time / 4) + tick_time),
            true if queued_time <= 5 * SPECTATOR_BUFFER => Some(now + tick_time / 2),
            _ => None,
        };
        let end_tick = u64::from(turn.number + 1) * u64::from(turn_ticks);
        let target_tick =
            if next_deadline.is_some() { replica.get_info().tick + 1 } else { end_tick };
        self.tick_deadline = next_deadline.unwrap_or(now);
        let options = RunOptions {
            target_tick,
            ready_turn_count: turn.number + 1,
            is_behind: self.tick_deadline <= now,
            ..RunOptions::default()
        };
        replica.start_run(now, options, |_| Turn::clone(&turn.turn));
    }
}

//! Sends, acknowledges and receives inputs, and compares the members' checksum digests.

use std::collections::VecDeque;
use std::time::Duration;

use warstep_engine::{MAX_SEATS, Seat};
use web_time::Instant;

use super::input_queues::InputQueues;
use super::link_stats::LinkStats;
use super::time_sync::TimeSync;
use crate::limits;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{
    EpochTag, InputBatch, InputMessage, MembershipConfig, Message, QualityReport, RemovalReason,
};

/// The inputs that fit in a datagram beside the rest of a message, forwarded or not.
const MAX_BATCH_BYTES: usize = 960;
/// A message is followed by at most this many datagrams of older inputs.
const MAX_EXTRA_DATAGRAMS: usize = 3;
/// The send intervals while a link is first measured, and while one side waits for the other.
const MEASURING_INTERVAL: Duration = Duration::from_millis(20);
const WAITING_INTERVAL: Duration = Duration::from_millis(50);
const QUALITY_INTERVAL: Duration = Duration::from_secs(1);
/// An input that went on a stream is offered to the mesh again after this long.
const STREAM_RETRY_INTERVAL: Duration = Duration::from_millis(500);
const MAX_PENDING_DIGESTS: usize = 256;

/// What the local member says about itself in each message.
pub struct SendContext {
    pub quality: QualityReport,
    /// When its last input was due, if that was closed on schedule.
    pub input_time: Option<Instant>,
    pub heard_seats: SeatSet,
    pub routed_seats: SeatSet,
}

/// The protocol state for one other member.
struct RemoteMember {
    admission_epoch: u32,
    link: LinkStats,
    /// The first local turn that it lacks.
    acknowledged_turn: u32,
    /// Long inputs before this turn went on a stream, at this time.
    streamed: (u32, Instant),
    send_deadline: Instant,
    last_send_time: Instant,
    remaining_transmissions: u32,
    /// The report that it was last sent, when, and in how many more messages that is repeated.
    sent_quality: (QualityReport, Instant, u8),
    /// Its digests that the local member has not come far enough to compare.
    pending_digests: VecDeque<(u32, u32)>,
    confirmed_turn_count: u32,
    agreed_turn_count: u32,
    /// The end of its inputs at the last sample of the arrival margin.
    sampled_turn: u32,
    waiting_for: SeatSet,
    last_awaited_time: Option<Instant>,
}

impl RemoteMember {
    fn new(now: Instant, admission_epoch: u32) -> Self {
        Self {
            admission_epoch,
            link: LinkStats::new(now),
            acknowledged_turn: 0,
            streamed: (0, now),
            send_deadline: now,
            last_send_time: now,
            remaining_transmissions: 0,
            sent_quality: (QualityReport::default(), now, 0),
            pending_digests: VecDeque::new(),
            confirmed_turn_count: 0,
            agreed_turn_count: 0,
            sampled_turn: 0,
            waiting_for: SeatSet::NONE,
            last_awaited_time: None,
        }
    }

    fn send_soon(&mut self, now: Instant) {
        self.send_deadline =
            self.send_deadline.min(now.max(self.last_send_time + MEASURING_INTERVAL));
    }

    fn poll_quality(&mut self, now: Instant, quality: QualityReport) -> Option<QualityReport> {
        let quality =
            QualityReport { loss: (self.link.get_loss() * 250.0).round() as u8, ..quality };
        let (sent, send_time, repeats) = self.sent_quality;
        let has_changed =
            (quality.delay_turns, quality.is_done) != (sent.delay_turns, sent.is_done);
        let is_urgent =
            quality.is_done || quality.starts_in_ms.is_some() || !self.link.is_measured();
        let repeats = if has_changed { 3 } else { repeats };
        (is_urgent || now - send_time >= QUALITY_INTERVAL || repeats > 0).then(|| {
            self.sent_quality = (quality, now, repeats.saturating_sub(1));
            quality
        })
    }

    /// Splits the unacknowledged inputs into batches, of which the last fits in an `InputMessage`.
    fn create_batches(
        &mut self,
        now: Instant,
        turns: std::ops::Range<u32>,
        get_input: impl Fn(u32) -> bytes::Bytes,
    ) -> Vec<InputBatch> {
        if now - self.streamed.1 > STREAM_RETRY_INTERVAL {
            self.streamed = (0, now);
        }
        let first_turn = self.acknowledged_turn.max(turns.start).min(turns.end);
        let mut batch = InputBatch { first_turn, inputs: Vec::new() };
        let (mut batches, mut byte_count, mut datagram_count) = (Vec::new(), 0, 0);
        for turn in first_turn..turns.end {
            let input = get_input(turn);
            let size = input.len() + 3;
            if byte_count + size > MAX_BATCH_BYTES {
                let full = std::mem::replace(
                    &mut batch,
                    InputBatch { first_turn: turn, inputs: Vec::new() },
                );
                if std::mem::take(&mut byte_count) > 0 && datagram_count < MAX_EXTRA_DATAGRAMS {
                    batches.push(full);
                    datagram_count += 1;
                }
            }
            if size <= MAX_BATCH_BYTES {
                batch.inputs.push(input);
                byte_count += size;
                continue;
            }
            if turn >= self.streamed.0 {
                batches.push(InputBatch { first_turn: turn, inputs: vec![input] });
            }
            batch.first_turn = turn + 1;
        }
        self.streamed.0 = turns.end;
        batches.push(batch);
        batches
    }
}

pub struct InputSync {
    seat: Seat,
    admission_epoch: u32,
    /// The turn of the local seat's first input.
    first_turn: u32,
    epoch_tag: EpochTag,
    remotes: [Option<RemoteMember>; MAX_SEATS],
    /// The turns that this peer reports as confirmed, and their digest.
    local_digest: (u32, u32),
    /// Another member's digest of this many turns differs from the local one.
    mismatch_turn: Option<u32>,
}

impl InputSync {
    pub fn new(now: Instant, seat: Seat, config: &MembershipConfig, queues: &InputQueues) -> Self {
        let mut sync = Self {
            seat,
            admission_epoch: config.get_admission_epoch(seat).unwrap_or_default(),
            first_turn: queues.get_next_expected_turn(seat).unwrap_or_default(),
            epoch_tag: EpochTag::default(),
            remotes: Default::default(),
            local_digest: (queues.get_committed_turn_count(), 0),
            mismatch_turn: None,
        };
        sync.update_members(now, config, queues);
        sync
    }

    /// Enters a new epoch, in which the digests reported in the last one are void.
    pub fn update_members(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        queues: &InputQueues,
    ) {
        for seat in SeatSet::ALL.without(self.seat).iter() {
            let (remote, epoch) =
                (&mut self.remotes[seat.index()], config.get_admission_epoch(seat));
            if remote.as_ref().map(|remote| remote.admission_epoch) != epoch {
                *remote = epoch.map(|epoch| RemoteMember::new(now, epoch));
            }
            if let Some(remote) = remote {
                remote.pending_digests.clear();
                remote.agreed_turn_count =
                    remote.agreed_turn_count.min(queues.get_committed_turn_count());
                (remote.confirmed_turn_count, remote.send_deadline) =
                    (remote.agreed_turn_count, now);
            }
        }
        (self.epoch_tag, self.mismatch_turn) = (EpochTag::from_config(config), None);
    }

    pub fn get_admission_epoch(&self) -> u32 {
        self.admission_epoch
    }

    pub fn get_first_turn(&self) -> u32 {
        self.first_turn
    }

    fn iter_remotes(&self) -> impl Iterator<Item = (Seat, &RemoteMember)> + Clone {
        SeatSet::ALL
            .iter()
            .zip(&self.remotes)
            .filter_map(|(seat, remote)| Some((seat, remote.as_ref()?)))
    }

    fn get_remote(&self, seat: Seat) -> Option<&RemoteMember> {
        self.remotes.get(seat.index())?.as_ref()
    }

    pub fn iter_links(&self) -> impl Iterator<Item = &LinkStats> + Clone {
        self.iter_remotes().map(|(_, remote)| &remote.link)
    }

    pub fn get_links_mut(&mut self) -> Vec<&mut LinkStats> {
        self.remotes.iter_mut().flatten().map(|remote| &mut remote.link).collect()
    }

    pub fn get_link(&self, seat: Seat) -> Option<&LinkStats> {
        Some(&self.get_remote(seat)?.link)
    }

    /// Whom `seat` last said that it waits for.
    pub fn get_remote_stall(&self, seat: Seat) -> SeatSet {
        self.get_remote(seat).map_or(SeatSet::NONE, |remote| remote.waiting_for)
    }

    pub fn get_last_awaited_time(&self, seat: Seat) -> Option<Instant> {
        self.get_remote(seat)?.last_awaited_time
    }

    /// The members that have confirmed no more than `turn_count` turns.
    pub fn find_lagging_seats(&self, turn_count: u32) -> SeatSet {
        self.iter_remotes()
            .filter(|(_, remote)| remote.confirmed_turn_count <= turn_count)
            .map(|(seat, _)| seat)
            .collect()
    }

    /// The turns that must be confirmed to compare the next digest of every member.
    pub fn get_required_turn_count(&self) -> u32 {
        self.iter_remotes()
            .filter_map(|(_, remote)| Some(remote.pending_digests.front()?.0))
            .max()
            .unwrap_or(0)
    }

    /// A turn before which checksums differ, once every member has confirmed that far.
    pub fn get_desync_turn(&self) -> Option<u32> {
        self.mismatch_turn.filter(|&turn| {
            self.iter_remotes().all(|(_, remote)| remote.confirmed_turn_count >= turn)
        })
    }

    /// A new stall is announced at once, as an input may have been lost.
    pub fn record_stall(&mut self, now: Instant, waiting_for: SeatSet, new_seats: SeatSet) {
        for seat in waiting_for.iter() {
            let Some(remote) = &mut self.remotes[seat.index()] else { continue };
            remote.last_awaited_time = Some(now);
            if new_seats.contains(seat) {
                remote.send_soon(now);
            }
        }
    }

    /// Sends the newest local input to every member, with the redundancy that its link requires.
    pub fn schedule_broadcast(&mut self, now: Instant) {
        for remote in self.remotes.iter_mut().flatten() {
            (remote.send_deadline, remote.remaining_transmissions) =
                (now, remote.link.get_transmission_count());
        }
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.iter_remotes().map(|(_, remote)| remote.send_deadline).min()
    }

    pub fn poll_messages(
        &mut self,
        now: Instant,
        queues: &InputQueues,
        clock: &TimeSync,
        context: &SendContext,
    ) -> Vec<(Seat, Message)> {
        let (epoch_tag, admission_epoch) = (self.epoch_tag, self.admission_epoch);
        let end_turn = queues.get_next_expected_turn(self.seat).unwrap_or(self.first_turn);
        let turns = queues.get_committed_turn_count().max(self.first_turn)..end_turn;
        let to_offset = |turn: u32| turn.wrapping_sub(end_turn).cast_signed();
        let stall = clock.get_stall();
        let recent_stall = stall.filter(|stall| now - stall.start_time < TIMEOUTS.disconnect);
        let mut messages = Vec::new();
        for (seat, remote) in SeatSet::ALL.iter().zip(&mut self.remotes) {
            let Some(remote) = remote.as_mut().filter(|remote| remote.send_deadline <= now) else {
                continue;
            };
            let mut batches =
                remote.create_batches(now, turns.clone(), |turn| queues.get_input(self.seat, turn));
            let message = InputMessage {
                epoch_tag,
                admission_epoch,
                end_turn,
                inputs: batches.pop().unwrap_or_default().inputs,
                age_ms: context
                    .input_time
                    .and_then(|time| (now - time).as_millis().try_into().ok()),
                ack_offset: to_offset(queues.get_next_expected_turn(seat).unwrap_or(0)),
                confirmed_offset: to_offset(self.local_digest.0),
                digest: self.local_digest.1,
                heard_seats: context.heard_seats,
                waiting_for: stall.map_or(SeatSet::NONE, |stall| stall.waiting_for),
                quality: remote.poll_quality(now, context.quality),
                ..remote.link.create_message(now)
            };
            messages.extend(
                batches
                    .into_iter()
                    .map(|batch| (seat, Message::Inputs { epoch_tag, admission_epoch, batch })),
            );
            messages.push((seat, Message::Input(message)));

            remote.remaining_transmissions = remote.remaining_transmissions.saturating_sub(1);
            let is_measuring = context.quality.starts_in_ms.is_some() || !remote.link.is_measured();
            let interval = if is_measuring && context.routed_seats.contains(seat) {
                MEASURING_INTERVAL
            } else if remote.remaining_transmissions > 0 && remote.acknowledged_turn < end_turn {
                remote.link.get_transmission_interval()
            } else if (context.quality.is_done && !remote.link.get_quality().is_done)
                || recent_stall.is_some_and(|stall| stall.waiting_for.contains(seat))
            {
                WAITING_INTERVAL
            } else {
                TIMEOUTS.heartbeat_interval
            };
            (remote.last_send_time, remote.send_deadline) = (now, now + interval);
        }
        messages
    }

    /// Whether a message with these fields is from a current member of this history.
    pub fn is_from_member(&self, seat: Seat, epoch_tag: EpochTag, admission_epoch: u32) -> bool {
        epoch_tag.is_same_history(self.epoch_tag)
            && self.get_remote(seat).is_some_and(|remote| remote.admission_epoch == admission_epoch)
    }

    /// Takes all but the inputs of a member's message. Returns when that member will start, if it
    /// is still synchronizing.
    pub fn handle_message(
        &mut self,
        now: Instant,
        seat: Seat,
        message: &InputMessage,
        queues: &InputQueues,
        clock: &TimeSync,
    ) -> Option<Instant> {
        let (local_end_turn, remote) =
            (queues.get_next_expected_turn(self.seat)?, self.remotes[seat.index()].as_mut()?);
        if message.epoch_tag.get_epoch() >= self.admission_epoch {
            let acknowledged = message.end_turn.wrapping_add_signed(message.ack_offset);
            remote.acknowledged_turn =
                remote.acknowledged_turn.max(acknowledged.min(local_end_turn));
        }
        let confirmed = message.end_turn.wrapping_add_signed(message.confirmed_offset);
        if message.epoch_tag == self.epoch_tag && confirmed > remote.confirmed_turn_count {
            remote.confirmed_turn_count = confirmed;
            remote.pending_digests.truncate(MAX_PENDING_DIGESTS - 1);
            remote.pending_digests.push_back((confirmed, message.digest));
        }
        if !remote.link.handle_message(now, message) {
            return None;
        }
        remote.waiting_for = message.waiting_for;
        if message.waiting_for.contains(self.seat) && remote.acknowledged_turn < local_end_turn {
            remote.send_soon(now);
        }
        let turn_time = clock.get_turn_time();
        let is_steady = clock.get_stall().is_none_or(|stall| now - stall.start_time < turn_time);
        let is_new =
            message.end_turn > std::mem::replace(&mut remote.sampled_turn, message.end_turn);
        if let Some(age_ms) = message.age_ms.filter(|_| is_steady && is_new && !turn_time.is_zero())
        {
            let margin_ms = clock.get_time_until_ms(now, message.end_turn.saturating_sub(1));
            remote.link.add_margin_sample(margin_ms + f64::from(age_ms), turn_time);
        }
        let latency = remote.link.get_round_trip().unwrap_or_default() / 2;
        Some(
            now + Duration::from_millis(message.quality?.starts_in_ms?.into())
                .saturating_sub(latency),
        )
    }

    /// Validates a member's inputs, and queues the new ones.
    pub fn handle_batch(
        &self,
        seat: Seat,
        batch: InputBatch,
        queues: &mut InputQueues,
        is_valid: impl Fn(&[u8]) -> bool,
    ) -> Result<(), RemovalReason> {
        let Some(next_turn) = queues.get_next_expected_turn(seat) else { return Ok(()) };
        // No member can run far without the local inputs.
        let local_end_turn = queues.get_next_expected_turn(self.seat).unwrap_or(self.first_turn);
        if batch.get_end_turn() > local_end_turn.saturating_add(limits::FUTURE_TURNS) {
            return Err(RemovalReason::FarFuture);
        }
        for (turn, input) in batch.into_turns() {
            // The local commit may lag the sender's, so exceeding its own limit is no violation.
            let max_bytes = limits::PENDING_BYTES * if turn == next_turn { 4 } else { 2 };
            if input.len() > limits::TURN_INPUT_BYTES {
                return Err(RemovalReason::Oversized);
            } else if !queues.is_expected(seat, turn) || queues.get_byte_count(seat) > max_bytes {
                continue;
            } else if !is_valid(&input) {
                return Err(RemovalReason::Malformed);
            }
            queues.insert_input(seat, turn, input);
        }
        Ok(())
    }

    /// Reports `confirmed` turns from now on, compares the members' digests up to there, and returns
    /// the number of turns that all agree on.
    pub fn compare_digests(
        &mut self,
        confirmed: u32,
        get_digest: impl Fn(u32) -> Option<u64>,
    ) -> u32 {
        self.local_digest = (confirmed, get_digest(confirmed).unwrap_or_default() as u32);
        let (mut agreed_by_all, mut committed_remotely) = (confirmed, 0);
        for remote in self.remotes.iter_mut().flatten() {
            while let Some((turn_count, remote_digest)) =
                remote.pending_digests.pop_front_if(|digest| digest.0 <= confirmed)
            {
                match get_digest(turn_count) {
                    Some(digest) if digest as u32 == remote_digest => {
                        remote.agreed_turn_count = turn_count
                    }
                    Some(_) => {
                        self.mismatch_turn =
                            Some(self.mismatch_turn.unwrap_or(turn_count).min(turn_count))
                    }
                    None => {}
                }
            }
            agreed_by_all = agreed_by_all.min(remote.agreed_turn_count);
            if remote.link.get_quality().is_done {
                committed_remotely = committed_remotely.max(remote.agreed_turn_count);
            }
        }
        agreed_by_all.max(committed_remotely.min(confirmed))
    }
}

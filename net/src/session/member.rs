//! A member's tick: close the input, correct the predictions, run, and find what is committed.

use std::time::Duration;

use bytes::Bytes;
use tracing::debug;
use warstep_engine::{Game, Ruleset, Seat};
use web_time::Instant;

use crate::config::InputDelay;
use crate::mesh::PeerTable;
use crate::metrics::MetricEvent;
use crate::outputs::Outputs;
use crate::replica::{Replica, RunOptions};
use crate::seat_set::SeatSet;
use crate::sync::{
    InputDelayController, InputQueues, InputSync, LocalInput, SendContext, TimeSync, WireInput,
    decode_turn_input,
};
use crate::wire::{
    self, EpochTag, InputBatch, InputMessage, MembershipConfig, PrepareRequest, PromisePayload,
    QualityReport, RemovalReason,
};

/// The simulation runs at most this far past the last committed turn, beyond the seats' delays.
pub const MAX_UNCOMMITTED_TIME: Duration = Duration::from_secs(5);
/// Input messages wait this long for a running tick, so that they carry its checksum.
const CHECKSUM_WAIT_TIME: Duration = Duration::from_millis(2);
const CATCH_UP_TIME: Duration = Duration::from_secs(30);
const MAX_HIDDEN_LAG: Duration = Duration::from_secs(2);
const MIN_LOGGED_STALL: Duration = Duration::from_millis(50);

pub struct Member<G: Game> {
    seat: Seat,
    ruleset: Ruleset<G>,
    queues: InputQueues,
    sync: InputSync,
    clock: TimeSync,
    delay: InputDelayController,
    local_input: LocalInput,
    prediction_window: u8,
    /// When the last input was due, if it was closed on schedule.
    input_time: Option<Instant>,
    /// Until when an admitted member may hide its lag.
    catch_up_deadline: Option<Instant>,
    /// The version of the queues that the replica was last corrected to.
    corrected_version: u64,
    /// When the running simulation job started.
    run_start_time: Option<Instant>,
    /// The last input message left while a job ran, and so lacks its checksum.
    has_sent_during_run: bool,
    /// It runs no more ticks, and with `is_done` has committed the match's last turn.
    is_stopped: bool,
    is_done: bool,
}

impl<G: Game> Member<G> {
    /// Plays from the replica's committed state, whose next tick is due at `tick_deadline`.
    #[expect(clippy::too_many_arguments, reason = "each is an independent input")]
    pub fn new(
        now: Instant,
        seat: Seat,
        ruleset: Ruleset<G>,
        config: &MembershipConfig,
        queues: InputQueues,
        replica: &Replica<G>,
        delay: InputDelay,
        tick_deadline: Instant,
    ) -> Self {
        let match_config = replica.get_config();
        let mut clock = TimeSync::new(
            match_config.setup.turn_ticks,
            replica.get_tick_time(),
            replica.get_info().tick,
            tick_deadline,
        );
        if config.epoch == 0 {
            clock.start_synchronization(now);
        }
        let mut member = Self {
            seat,
            ruleset,
            sync: InputSync::new(now, seat, config, &queues),
            clock,
            delay: InputDelayController::new(now, delay, match_config),
            local_input: LocalInput::default(),
            prediction_window: match_config.rollback,
            input_time: None,
            catch_up_deadline: (config.epoch > 0).then_some(now + CATCH_UP_TIME),
            corrected_version: queues.get_version(),
            run_start_time: None,
            has_sent_during_run: false,
            is_stopped: false,
            is_done: false,
            queues,
        };
        member.clock.update_start(now, member.sync.iter_links());
        member.update_delay(now);
        member
    }

    pub fn get_seat(&self) -> Seat {
        self.seat
    }

    pub fn get_sync(&self) -> &InputSync {
        &self.sync
    }

    pub fn get_clock(&self) -> &TimeSync {
        &self.clock
    }

    pub fn get_delay(&self) -> u8 {
        self.delay.get_delay()
    }

    pub fn set_delay(&mut self, delay: InputDelay) {
        self.delay.set_setting(delay);
    }

    pub fn set_prediction_window(&mut self, ticks: u8) {
        self.prediction_window = ticks;
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Runs no more ticks. `is_done` tells the others that the last turn is committed.
    pub fn stop(&mut self, now: Instant, is_done: bool) {
        (self.is_stopped, self.is_done) = (true, is_done);
        self.clock.postpone_tick(now);
        self.sync.schedule_broadcast(now);
    }

    pub fn has_sent_inputs(&self, seat: Seat) -> bool {
        self.sync.get_link(seat).is_some_and(|link| link.has_received())
    }

    /// Restarts the timeout of the match's start, as a member is making progress with loading.
    pub fn extend_synchronization(&mut self, now: Instant) {
        if !self.clock.has_started() {
            self.clock.start_synchronization(now);
        }
    }

    /// Returns whether the input will be sent. The others would remove a peer for an invalid one.
    pub fn submit_input(&mut self, input: &WireInput) -> bool {
        let bytes =
            rmp_serde::to_vec(input).ok().filter(|bytes| is_valid_input(&self.ruleset, bytes));
        !self.is_stopped && bytes.is_some_and(|bytes| self.local_input.push_input(bytes.into()))
    }

    /// The local inputs that are not committed, each with its turn or `u32::MAX`.
    pub fn list_uncommitted_inputs(&self) -> Vec<(u32, Bytes)> {
        let sent = self.queues.get_batch(self.seat).into_turns();
        sent.chain(self.local_input.iter().map(|input| (u32::MAX, input)))
            .filter(|(_, input)| !input.is_empty())
            .collect()
    }

    fn get_next_input_turn(&self) -> u32 {
        self.queues.get_next_expected_turn(self.seat).unwrap_or(self.sync.get_first_turn())
    }

    /// Follows the links with the delay. Until the first input is due it also fills the turns
    /// inside the delay, for which no command can be given.
    pub fn update_delay(&mut self, now: Instant) {
        let target = self.delay.compute_target(
            self.clock.get_tick_time(),
            self.prediction_window,
            self.sync.iter_links(),
        );
        let is_before_first_input = self.input_time.is_none();
        self.delay.update_delay(now, target, is_before_first_input);
        // Inputs cannot be taken back, so they wait for the first measurements.
        if is_before_first_input && !self.clock.is_synchronizing(now, self.sync.iter_links()) {
            self.fill_inputs(now, self.clock.get_turn() + u32::from(self.get_delay()));
        }
    }

    fn fill_inputs(&mut self, now: Instant, end_turn: u32) {
        for turn in self.get_next_input_turn()..end_turn {
            self.queues.insert_input(self.seat, turn, Bytes::new());
            self.sync.schedule_broadcast(now);
        }
    }

    /// How far an admitted member is still behind its clock. Its inputs go that much further ahead,
    /// so that nobody waits while it catches up.
    fn count_lag_turns(&self, now: Instant) -> u32 {
        if self.catch_up_deadline.is_none_or(|deadline| now >= deadline) {
            return 0;
        }
        let turn_time = self.clock.get_turn_time();
        let lag = (now - self.clock.get_deadline()).min(MAX_HIDDEN_LAG);
        let rounded_lag = lag + turn_time - self.clock.get_tick_time();
        rounded_lag.as_nanos().checked_div(turn_time.as_nanos()).unwrap_or(0) as u32
    }

    /// Closes the input that is due on a turn's last tick. After the delay has risen, empty inputs
    /// follow it. After it has fallen, none is due, and the commands go in the next turn's.
    fn close_input(&mut self, now: Instant, outputs: &mut Outputs<G>) {
        let turn = self.get_next_input_turn();
        let last_turn =
            self.clock.get_turn() + u32::from(self.get_delay()) + self.count_lag_turns(now);
        if turn > last_turn {
            return;
        }
        let input = self.local_input.take_turn_input(self.queues.get_byte_count(self.seat));
        self.queues.insert_input(self.seat, turn, input);
        let deadline = self.clock.get_deadline();
        self.input_time =
            Some(deadline.max(now.checked_sub(self.clock.get_tick_time()).unwrap_or(deadline)));
        self.sync.schedule_broadcast(now);
        self.fill_inputs(now, last_turn + 1);
        outputs.push_metric(|| MetricEvent::InputClosed { turn });
    }

    /// Whom the next tick waits for, if it cannot run.
    fn find_awaited_seats(&self, replica: &Replica<G>) -> Option<SeatSet> {
        let (ready_count, committed_count) =
            (self.queues.get_ready_turn_count(), self.queues.get_committed_turn_count());
        let max_delay = self
            .sync
            .iter_links()
            .map(|link| link.get_quality().delay_turns)
            .fold(self.get_delay(), u8::max);
        let window =
            replica.get_config().count_turns_in(MAX_UNCOMMITTED_TIME) + 2 * u32::from(max_delay);
        // A repaired member may report past the window, which no wait would move.
        let end_turn =
            committed_count.saturating_add(window).max(self.sync.get_required_turn_count());
        let ready_tick = u64::from(ready_count) * u64::from(replica.get_setup().turn_ticks);
        if self.clock.get_tick() >= ready_tick + u64::from(self.prediction_window) {
            Some(self.queues.find_missing_seats(ready_count).without(self.seat))
        } else {
            (self.clock.get_turn() >= end_turn)
                .then(|| self.sync.find_lagging_seats(committed_count))
        }
    }

    /// Starts the next simulation job if a tick is due. With `is_halted` it runs no new tick.
    pub fn run_due_tick(
        &mut self,
        now: Instant,
        replica: &mut Replica<G>,
        bot_seats: SeatSet,
        is_halted: bool,
        outputs: &mut Outputs<G>,
    ) {
        self.clock.update_start(now, self.sync.iter_links());
        if self.is_stopped || !replica.is_idle() || now < self.clock.get_deadline() {
            return;
        }
        let is_waiting = is_halted || replica.is_at_end();
        if !is_waiting && self.clock.is_last_tick_of_turn() {
            self.close_input(now, outputs);
        }
        let get_inputs = |turn| self.queues.build_turn(turn, |last| self.ruleset.guess(last));
        if std::mem::replace(&mut self.corrected_version, self.queues.get_version())
            != self.corrected_version
        {
            let tick_count = replica.undo_mispredictions(get_inputs);
            (tick_count > 0).then(|| outputs.push_metric(|| MetricEvent::Rollback { tick_count }));
        }
        if is_waiting {
            self.clock.postpone_tick(now + replica.get_config().get_normal_tick_time());
        } else if let Some(waiting_for) = self.find_awaited_seats(replica) {
            self.catch_up_deadline = None;
            let new_seats = self.clock.record_stall(now, waiting_for);
            self.sync.record_stall(now, waiting_for, new_seats);
        } else {
            let tick = self.clock.get_tick();
            let stall_time =
                self.clock.start_tick(now, replica.get_tick_time(), &mut self.sync.get_links_mut());
            if stall_time > MIN_LOGGED_STALL {
                debug!(tick, stall_ms = stall_time.as_millis(), "a tick has waited for inputs");
            }
            outputs.push_metric(|| MetricEvent::Tick { tick, stall_time });
        }
        let is_seated =
            self.clock.get_turn() + u32::from(self.get_delay()) >= self.sync.get_first_turn();
        let options = RunOptions {
            target_tick: self.clock.get_tick(),
            ready_turn_count: self.queues.get_ready_turn_count(),
            prediction_window: self.prediction_window,
            bot_seats: if is_seated { bot_seats } else { SeatSet::NONE },
            is_behind: self.clock.get_stall().is_none() && self.clock.get_deadline() <= now,
        };
        replica.start_run(now, options, get_inputs);
        self.run_start_time = (!replica.is_idle()).then_some(now);
    }

    /// A simulation job has finished. `end_tick` is where the match ends, if it has.
    pub fn handle_run(&mut self, now: Instant, end_tick: Option<u64>) {
        self.run_start_time = None;
        // The commit would otherwise wait a whole turn for the next input.
        if std::mem::take(&mut self.has_sent_during_run)
            && self.clock.get_turn_time() > self.clock.get_tick_time()
            && self.clock.is_first_tick_of_turn()
        {
            self.sync.schedule_broadcast(now);
        }
        end_tick.into_iter().for_each(|tick| self.clock.rewind_to(tick));
    }

    /// Returns the number of turns that every member agrees on. From `diverged_turn` on, the local
    /// checksums are known to be wrong.
    pub fn count_agreed_turns(&mut self, replica: &Replica<G>, diverged_turn: Option<u32>) -> u32 {
        let confirmed_count =
            replica.get_confirmed_turn_count().min(diverged_turn.unwrap_or(u32::MAX));
        self.sync.compare_digests(confirmed_count, |turn_count| replica.get_digest(turn_count))
    }

    /// Drops the inputs of the first uncommitted turn, and returns whether it is a forced resync.
    pub fn commit_turn(&mut self, checksum: u64) -> bool {
        let is_forced_resync =
            self.queues.is_forced_resync(self.queues.get_committed_turn_count(), checksum);
        self.queues.commit_turn();
        is_forced_resync
    }

    fn get_send_deadline(&self) -> Option<Instant> {
        let deadline = self.sync.poll_timeout()?;
        Some(self.run_start_time.map_or(deadline, |time| deadline.max(time + CHECKSUM_WAIT_TIME)))
    }

    pub fn poll_timeout(&self, replica: &Replica<G>) -> Option<Instant> {
        let can_tick = !self.is_stopped && replica.is_idle() && self.clock.get_stall().is_none();
        self.get_send_deadline()
            .into_iter()
            .chain(can_tick.then_some(self.clock.get_deadline()))
            .min()
    }

    pub fn send_inputs(
        &mut self,
        now: Instant,
        peers: &PeerTable,
        cpu_percent: u8,
        outputs: &mut Outputs<G>,
    ) {
        if self.get_send_deadline().is_none_or(|deadline| now < deadline) {
            return;
        }
        self.has_sent_during_run = self.run_start_time.is_some();
        let is_synchronizing = self.clock.is_synchronizing(now, self.sync.iter_links());
        let quality = QualityReport {
            loss: 0,
            delay_turns: self.get_delay(),
            is_delay_fixed: self.delay.is_fixed(),
            min_required_lead_ms: InputDelayController::get_min_required_lead_ms(
                self.sync.iter_links(),
            ) as u16,
            cpu_percent,
            is_done: self.is_done,
            starts_in_ms: is_synchronizing
                .then(|| (self.clock.get_deadline() - now).as_millis() as u16),
        };
        let unmeasured = SeatSet::ALL.filter(|seat| {
            self.sync.get_link(seat).is_some_and(|link| is_synchronizing || !link.is_measured())
        });
        let routed_seats = unmeasured.filter(|seat| peers.has_route(now, seat));
        let context = SendContext {
            quality,
            input_time: self.input_time,
            heard_seats: peers.get_heard_seats(now),
            routed_seats,
        };
        for (seat, message) in self.sync.poll_messages(now, &self.queues, &self.clock, &context) {
            outputs.send_to_seat(seat, message);
        }
    }

    pub fn handle_input(
        &mut self,
        now: Instant,
        seat: Seat,
        message: InputMessage,
    ) -> Result<(), RemovalReason> {
        if !self.sync.is_from_member(seat, message.epoch_tag, message.admission_epoch) {
            return Ok(());
        }
        if let Some(start_time) =
            self.sync.handle_message(now, seat, &message, &self.queues, &self.clock)
        {
            self.clock.handle_remote_start(start_time);
        }
        let first_turn = message
            .end_turn
            .checked_sub(message.inputs.len() as u32)
            .ok_or(RemovalReason::Malformed)?;
        self.handle_batch(
            seat,
            message.epoch_tag,
            message.admission_epoch,
            InputBatch { first_turn, inputs: message.inputs },
        )
    }

    pub fn handle_batch(
        &mut self,
        seat: Seat,
        epoch_tag: EpochTag,
        admission_epoch: u32,
        batch: InputBatch,
    ) -> Result<(), RemovalReason> {
        if !self.sync.is_from_member(seat, epoch_tag, admission_epoch) {
            return Ok(());
        }
        self.sync.handle_batch(seat, batch, &mut self.queues, |bytes| {
            is_valid_input(&self.ruleset, bytes)
        })
    }

    /// Binds this member to a ballot until the next epoch. An admission takes effect `lead_time` ahead.
    pub fn create_promise(
        &mut self,
        request: PrepareRequest,
        lead_time: Duration,
    ) -> PromisePayload {
        self.queues.freeze_seats(request.removals);
        let lead_turns =
            lead_time.as_nanos().checked_div(self.clock.get_turn_time().as_nanos()).unwrap_or(16);
        let hold_turn = self.clock.get_turn() + 2 + lead_turns.min(1024) as u32;
        PromisePayload {
            committed_turn_count: self.queues.get_committed_turn_count(),
            final_inputs: request
                .removals
                .iter()
                .map(|seat| (seat, self.queues.get_batch(seat)))
                .collect(),
            hold_turn: request.has_admissions.then(|| self.queues.hold_turn(hold_turn)),
            checksums: None,
        }
    }

    pub fn apply_config(&mut self, now: Instant, config: &MembershipConfig) {
        self.queues.apply_config(config);
        self.sync.update_members(now, config, &self.queues);
    }

    pub fn create_transfer(
        &self,
        now: Instant,
        config: &MembershipConfig,
        replica: &Replica<G>,
    ) -> wire::MemberStateTransfer {
        let committed_turn_count = replica.get_committed_turn_count();
        wire::MemberStateTransfer {
            membership: config.clone(),
            committed_turn_count,
            digest: replica.get_digest(committed_turn_count).unwrap_or_default(),
            queues: self.queues.to_snapshot(),
            tick: self.clock.get_tick(),
            time_until_tick: self.clock.get_deadline() - now,
        }
    }
}

fn is_valid_input<G: Game>(ruleset: &Ruleset<G>, bytes: &[u8]) -> bool {
    decode_turn_input(bytes)
        .is_some_and(|inputs| inputs.iter().all(|input| input.is_valid(ruleset)))
}

//! One peer's copy of the match: its saved states back to the last committed turn, rollback and
//! checksums. The game itself runs in jobs, one at a time.

mod effects;
mod keyframe;
mod prepare;
mod simulator;
mod view_buffer;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Game, Seat, Setup, Snapshot, Turn, state};
use warstep_replays::{CrashedTurn, Statistics};
use web_time::Instant;

pub use keyframe::{decode_keyframe, encode_keyframe};
pub use prepare::{ConfigSource, PrepareJob, PreparedMatch};
pub use simulator::{SavedState, SimulationJob, SimulationResult, StateInfo, Task};
pub use view_buffer::ViewBuffer;

use crate::config::MatchConfig;
use crate::error::Error;
use crate::seat_set::SeatSet;
use crate::wire::ChecksumHistory;
use simulator::{Confirmation, RunRequest, RunResult, Simulator, TaskResult};

/// A replica that is behind makes views no more often than this, as they cost time.
const MIN_CATCH_UP_VIEW_INTERVAL: Duration = Duration::from_millis(15);

/// A turn that has run and is not committed.
struct SimulatedTurn<G: Game> {
    inputs: Turn<EncodedCommand>,
    state: SavedState<G>,
    /// With the digest of every checksum so far.
    confirmation: Option<(Confirmation, u64)>,
}

pub struct CommittedTurn<G: Game> {
    pub number: u32,
    pub inputs: Turn<EncodedCommand>,
    pub checksum: u64,
    pub statistics: Option<Statistics>,
    pub state: SavedState<G>,
    /// The log must hold `state`, as nothing shows that the turn gives it.
    pub is_forced_resync: bool,
}

/// How far to simulate, and what else to compute.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    pub target_tick: u64,
    /// The turns before this have their true inputs.
    pub ready_turn_count: u32,
    pub prediction_window: u8,
    pub bot_seats: SeatSet,
    /// The tick after `target_tick` is due already.
    pub is_behind: bool,
}

pub enum ReplicaEvent {
    /// `end_tick` is set if the match has ended or crashed, perhaps on a prediction.
    Ran {
        bot_commands: Vec<(Seat, EncodedCommand)>,
        end_tick: Option<u64>,
    },
    Loaded(Result<(), Error>),
    Concluded {
        checksum: u64,
        statistics: Statistics,
    },
}

pub struct Replica<G: Game> {
    config: Arc<MatchConfig>,
    setup: Arc<Setup>,
    seat: Option<Seat>,
    /// `None` while it is in a job.
    simulator: Option<Box<Simulator<G>>>,
    job: Option<SimulationJob<G>>,
    /// A rewind has voided the result of the running job.
    is_job_stale: bool,
    is_repairing: bool,
    /// The simulator must restore the last saved state before it runs.
    needs_restore: bool,
    retired: Vec<Arc<Snapshot<G>>>,
    committed: SavedState<G>,
    committed_digest: u64,
    turns: VecDeque<SimulatedTurn<G>>,
    confirmed_turn_count: u32,
    /// The turns before this ran with their true inputs, or are running with them.
    verified_turn_count: u32,
    running_inputs: Turn<EncodedCommand>,
    info: StateInfo,
    /// The turn in which the rules crashed. The simulation waits at its start until a misprediction
    /// is corrected or the crash is confirmed.
    crash: Option<CrashedTurn<EncodedCommand>>,
    is_crash_confirmed: bool,
    /// The last recheck, which is complete unless a job runs it.
    recheck: Option<(ChecksumHistory, bool)>,
    requested_recheck: Option<u32>,
    corrupt_turn: Option<u32>,
    rollback_count: u64,
    has_views: bool,
    views: Option<ViewBuffer<G>>,
    effects: Vec<G::Effect>,
}

impl<G: Game> Replica<G> {
    pub fn new(
        prepared: PreparedMatch<G>,
        seat: Option<Seat>,
        has_views: bool,
        corrupt_turn: Option<u32>,
    ) -> Self {
        let PreparedMatch { config, setup, simulator, state } = prepared;
        Self {
            config,
            setup,
            seat,
            simulator: Some(simulator),
            job: None,
            is_job_stale: false,
            is_repairing: false,
            needs_restore: false,
            retired: Vec::new(),
            committed_digest: 0,
            turns: VecDeque::new(),
            confirmed_turn_count: state.snapshot.turn(),
            verified_turn_count: state.snapshot.turn(),
            running_inputs: Turn::default(),
            info: state.info,
            committed: state,
            crash: None,
            is_crash_confirmed: false,
            recheck: None,
            requested_recheck: None,
            corrupt_turn,
            rollback_count: 0,
            has_views,
            views: None,
            effects: Vec::new(),
        }
    }

    pub fn get_config(&self) -> &Arc<MatchConfig> {
        &self.config
    }

    pub fn get_setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    /// The newest state, which may rest on predictions.
    pub fn get_info(&self) -> StateInfo {
        self.info
    }

    pub fn get_turn(&self) -> u32 {
        (self.info.tick / u64::from(self.setup.turn_ticks)) as u32
    }

    pub fn get_tick_time(&self) -> Duration {
        self.config.get_tick_time(self.info.speed_percent)
    }

    pub fn get_committed_state(&self) -> &SavedState<G> {
        &self.committed
    }

    pub fn get_committed_turn_count(&self) -> u32 {
        self.committed.snapshot.turn()
    }

    pub fn get_confirmed_turn_count(&self) -> u32 {
        self.confirmed_turn_count
    }

    fn get_simulated(&self, turn: u32) -> Option<&SimulatedTurn<G>> {
        self.turns.get(turn.checked_sub(self.get_committed_turn_count())? as usize)
    }

    /// The inputs of an uncommitted turn, and the state after it.
    pub fn get_turn_result(&self, turn: u32) -> Option<(&Turn<EncodedCommand>, &SavedState<G>)> {
        self.get_simulated(turn).map(|simulated| (&simulated.inputs, &simulated.state))
    }

    pub fn get_checksum(&self, turn: u32) -> Option<u64> {
        Some(self.get_simulated(turn)?.confirmation.as_ref()?.0.checksum)
    }

    /// The digest of the first `turn_count` checksums, from the committed to the confirmed turns.
    pub fn get_digest(&self, turn_count: u32) -> Option<u64> {
        if turn_count == self.get_committed_turn_count() {
            return Some(self.committed_digest);
        }
        Some(self.get_simulated(turn_count.checked_sub(1)?)?.confirmation.as_ref()?.1)
    }

    pub fn set_committed_digest(&mut self, digest: u64) {
        self.committed_digest = digest;
    }

    pub fn set_corrupt_turn(&mut self, turn: u32) {
        self.corrupt_turn = Some(turn);
    }

    /// The crash, if it occurred with the true inputs.
    pub fn get_confirmed_crash(&self) -> Option<&CrashedTurn<EncodedCommand>> {
        self.crash.as_ref().filter(|_| self.is_crash_confirmed)
    }

    /// Accepts a member's report that the turn after the committed ones crashes.
    pub fn set_confirmed_crash(&mut self, crashed: CrashedTurn<EncodedCommand>) {
        self.rewind_to_committed();
        (self.crash, self.is_crash_confirmed) = (Some(crashed), true);
    }

    fn is_crash_committed(&self) -> bool {
        self.get_confirmed_crash()
            .is_some_and(|crashed| crashed.crash.turn == self.get_committed_turn_count())
    }

    /// Whether the match's last turn is committed.
    pub fn is_over(&self) -> bool {
        self.committed.info.is_end || self.is_crash_committed()
    }

    /// Whether the last turn has run, perhaps on a prediction.
    pub fn is_at_end(&self) -> bool {
        self.crash.is_some() || self.info.is_end
    }

    /// Whether a job can start.
    pub fn is_idle(&self) -> bool {
        self.simulator.is_some()
    }

    pub fn poll_job(&mut self) -> Option<SimulationJob<G>> {
        self.job.take()
    }

    fn start_job(&mut self, task: Task<G>, restore: Option<Arc<Snapshot<G>>>) {
        let simulator = self.simulator.take().expect("the caller checked `is_idle`");
        self.job = Some(SimulationJob {
            simulator,
            restore,
            retired: std::mem::take(&mut self.retired),
            task,
        });
    }

    fn get_last_saved(&self) -> &SavedState<G> {
        self.turns.back().map_or(&self.committed, |simulated| &simulated.state)
    }

    fn take_restore(&mut self) -> Option<Arc<Snapshot<G>>> {
        std::mem::take(&mut self.needs_restore).then(|| self.get_last_saved().snapshot.clone())
    }

    fn count_started_turns(&self, tick: u64) -> u32 {
        tick.div_ceil(self.setup.turn_ticks.into()) as u32
    }

    /// Rewinds to the first turn that ran with other inputs than `get_inputs` gives now, and returns
    /// the number of ticks undone.
    pub fn undo_mispredictions(&mut self, get_inputs: impl Fn(u32) -> Turn<EncodedCommand>) -> u64 {
        let get_used = |turn| {
            self.get_simulated(turn).map_or(&self.running_inputs, |simulated| &simulated.inputs)
        };
        let mut unverified = self.verified_turn_count..self.count_started_turns(self.info.tick);
        let crashed =
            self.crash.as_ref().filter(|crashed| crashed.inputs != get_inputs(crashed.crash.turn));
        let first = unverified.find(|&turn| *get_used(turn) != get_inputs(turn));
        let tick = self.info.tick;
        first
            .or(crashed.map(|crashed| crashed.crash.turn))
            .into_iter()
            .for_each(|turn| self.rewind_to(turn));
        tick - self.info.tick
    }

    /// Starts a job that simulates and confirms, if there is anything to do. Every misprediction
    /// must have been undone.
    pub fn start_run(
        &mut self,
        now: Instant,
        options: RunOptions,
        get_inputs: impl Fn(u32) -> Turn<EncodedCommand>,
    ) {
        let RunOptions { ready_turn_count, prediction_window, bot_seats, is_behind, .. } = options;
        self.is_crash_confirmed |=
            self.crash.as_ref().is_some_and(|crashed| crashed.crash.turn < ready_turn_count);
        let target_tick =
            if self.is_at_end() { self.info.tick } else { options.target_tick.max(self.info.tick) };
        let (started, to_start) =
            (self.count_started_turns(self.info.tick), self.count_started_turns(target_tick));
        self.verified_turn_count = self.verified_turn_count.max(ready_turn_count.min(to_start));
        let unconfirmed = (self.confirmed_turn_count..ready_turn_count)
            .map_while(|turn| self.get_simulated(turn));
        let unconfirmed =
            Vec::from_iter(unconfirmed.map(|simulated| simulated.state.snapshot.clone()));
        let needs_view = self.has_views
            && self.views.as_ref().is_none_or(|views| {
                views.get_version() != (target_tick, self.rollback_count)
                    && (!is_behind || views.get_age(now) >= MIN_CATCH_UP_VIEW_INTERVAL)
            });
        if target_tick > self.info.tick || !unconfirmed.is_empty() || needs_view {
            let (inputs, corrupt_turn) =
                ((started..to_start).map(get_inputs).collect(), self.corrupt_turn);
            let request = RunRequest {
                inputs,
                target_tick,
                unconfirmed,
                ready_turn_count,
                corrupt_turn,
                prediction_window,
                bot_seats,
                needs_view,
            };
            let restore = self.take_restore();
            self.start_job(Task::Run(request), restore);
        }
    }

    /// Starts a job that makes a view, if the last one is out of date.
    pub fn refresh_view(&mut self, now: Instant) {
        if self.is_idle() {
            self.start_run(now, RunOptions { is_behind: true, ..RunOptions::default() }, |_| {
                Turn::default()
            });
        }
    }

    /// Goes back to the start of an uncommitted turn.
    pub fn rewind_to(&mut self, turn: u32) {
        if !self.is_crash_committed() {
            (self.crash, self.is_crash_confirmed) = (None, false);
        }
        let index =
            (turn.saturating_sub(self.get_committed_turn_count()) as usize).min(self.turns.len());
        self.retired.extend(self.turns.drain(index..).map(|simulated| simulated.state.snapshot));
        let (turn, info) = (self.get_last_saved().snapshot.turn(), self.get_last_saved().info);
        self.rollback_count += u64::from(info.tick < self.info.tick);
        self.verified_turn_count = self.verified_turn_count.min(turn);
        self.confirmed_turn_count = self.confirmed_turn_count.min(turn);
        self.recheck
            .take_if(|(history, is_complete)| !*is_complete || turn < history.get_end_turn());
        (self.info, self.needs_restore, self.is_job_stale) = (info, true, !self.is_idle());
    }

    pub fn rewind_to_committed(&mut self) {
        self.rewind_to(self.get_committed_turn_count());
    }

    /// Commits the first confirmed turn.
    pub fn commit_turn(&mut self, is_forced_resync: bool) -> CommittedTurn<G> {
        let number = self.get_committed_turn_count();
        let SimulatedTurn { inputs, state, confirmation } =
            self.turns.pop_front().expect("the turn has run");
        let (Confirmation { checksum, statistics }, digest) =
            confirmation.expect("the turn is confirmed");
        self.retired.push(std::mem::replace(&mut self.committed, state.clone()).snapshot);
        self.committed_digest = digest;
        CommittedTurn { number, inputs, checksum, statistics, state, is_forced_resync }
    }

    /// The checksums of the confirmed turns before `end_turn`, and how far they are reproducible.
    /// It is `None` until a job has simulated them again, which this requests.
    pub fn poll_recheck(&mut self, end_turn: u32) -> Option<ChecksumHistory> {
        match self.recheck.as_ref().filter(|(history, _)| history.get_end_turn() == end_turn) {
            Some((history, is_complete)) => return is_complete.then(|| history.clone()),
            None => self.requested_recheck = Some(end_turn),
        }
        self.start_requested_recheck();
        None
    }

    fn start_requested_recheck(&mut self) {
        let Some(end_turn) = self.requested_recheck.take_if(|_| self.simulator.is_some()) else {
            return;
        };
        let first_turn = self.get_committed_turn_count();
        let get_turn =
            |turn| Some((self.get_simulated(turn)?.inputs.clone(), self.get_checksum(turn)?));
        let turns = Vec::from_iter((first_turn..end_turn).map_while(get_turn));
        let checksums = turns.iter().map(|&(_, checksum)| checksum).collect();
        // The job leaves the simulator in the past, so the running turn must start again.
        self.rewind_to(self.get_turn());
        self.recheck = Some((
            ChecksumHistory { first_turn, checksums, reproducible_end_turn: first_turn },
            false,
        ));
        self.start_job(Task::Recheck(turns), Some(self.committed.snapshot.clone()));
    }

    /// Starts a job that replaces the committed state with the one before `turn`.
    pub fn start_load(&mut self, payload: Bytes, turn: u32) {
        self.rewind_to_committed();
        self.is_repairing = false;
        self.start_job(Task::Load { payload, turn, checksum: None }, None);
    }

    /// Starts a job that replaces the state after the uncommitted `turn`, and drops the later ones.
    pub fn start_repair(&mut self, payload: Bytes, turn: u32, checksum: u64) {
        self.rewind_to(turn + 1);
        (self.is_repairing, self.recheck) = (true, None);
        self.start_job(Task::Load { payload, turn: turn + 1, checksum: Some(checksum) }, None);
    }

    /// Starts the last job, which returns to the committed state.
    pub fn start_conclusion(&mut self) {
        self.rewind_to_committed();
        let restore = self.take_restore();
        self.start_job(Task::Conclude, restore);
    }

    pub fn handle_result(
        &mut self,
        now: Instant,
        result: SimulationResult<G>,
    ) -> Option<ReplicaEvent> {
        let SimulationResult { simulator, info, view, result } = result;
        self.simulator = Some(simulator);
        if std::mem::take(&mut self.is_job_stale) {
            return None;
        }
        match result {
            TaskResult::Ran(run) => {
                let event = self.apply_run(now, info, view, run);
                self.start_requested_recheck();
                Some(event)
            }
            TaskResult::Rechecked { reproduced_count } => {
                let (history, is_complete) = self.recheck.as_mut()?;
                (history.reproducible_end_turn, *is_complete) =
                    (history.first_turn + reproduced_count, true);
                None
            }
            TaskResult::Loaded(loaded) => Some(ReplicaEvent::Loaded(
                loaded.map(|(state, confirmation)| self.apply_load(state, confirmation)),
            )),
            TaskResult::Concluded { checksum, statistics } => {
                Some(ReplicaEvent::Concluded { checksum, statistics })
            }
        }
    }

    fn apply_run(
        &mut self,
        now: Instant,
        info: StateInfo,
        view: Option<Arc<G::View>>,
        run: RunResult<G>,
    ) -> ReplicaEvent {
        let finished = run.finished_turns.into_iter();
        self.turns.extend(finished.map(|(inputs, state)| SimulatedTurn {
            inputs,
            state,
            confirmation: None,
        }));
        run.confirmations.into_iter().for_each(|confirmation| self.confirm_next_turn(confirmation));
        (self.info, self.running_inputs) = (info, run.running_inputs);
        self.effects.extend(run.effects);
        self.verified_turn_count = self
            .verified_turn_count
            .min(self.count_started_turns(info.tick).max(self.confirmed_turn_count));
        if let Some(crashed) = run.crash {
            self.rewind_to(crashed.crash.turn);
            self.crash = Some(crashed);
        } else if let Some(view) = view {
            let tick_time = self.get_tick_time();
            let views =
                self.views.get_or_insert_with(|| ViewBuffer::new(now, self.seat, view.clone()));
            views.push_view(now, view, info.tick, self.rollback_count, tick_time);
        }
        ReplicaEvent::Ran {
            bot_commands: run.bot_commands,
            end_tick: self.is_at_end().then_some(self.info.tick),
        }
    }

    fn confirm_next_turn(&mut self, confirmation: Confirmation) {
        let turn = self.confirmed_turn_count;
        let previous_digest = self.get_digest(turn).expect("the turn before is confirmed");
        let (digest, index) = (
            state::checksum(&(previous_digest, confirmation.checksum)),
            turn - self.get_committed_turn_count(),
        );
        self.turns[index as usize].confirmation = Some((confirmation, digest));
        self.corrupt_turn.take_if(|corrupt_turn| *corrupt_turn <= turn);
        self.confirmed_turn_count += 1;
    }

    fn apply_load(&mut self, state: SavedState<G>, confirmation: Confirmation) {
        let turn_count = state.snapshot.turn();
        (self.info, self.needs_restore, self.rollback_count) =
            (state.info, false, self.rollback_count + 1);
        match self.turns.back_mut().filter(|_| self.is_repairing) {
            Some(simulated) => {
                self.retired.push(std::mem::replace(&mut simulated.state, state).snapshot);
                self.confirmed_turn_count = turn_count - 1;
                self.confirm_next_turn(confirmation);
            }
            None => {
                self.retired.push(std::mem::replace(&mut self.committed, state).snapshot);
                (self.confirmed_turn_count, self.verified_turn_count) = (turn_count, turn_count);
                (self.crash, self.is_crash_confirmed) = (None, false);
            }
        }
    }

    /// Has views made from now on.
    pub fn enable_views(&mut self) {
        self.has_views = true;
    }

    pub fn get_views(&self) -> Option<&ViewBuffer<G>> {
        self.views.as_ref()
    }

    pub fn take_effects(&mut self) -> Vec<G::Effect> {
        std::mem::take(&mut self.effects)
    }
}

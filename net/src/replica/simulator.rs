//! The half of a replica that runs the game. It moves into each job, and back.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use warstep_engine::{
    Crash, EncodedCommand, Game, Outcome, Seat, SeatBot, Simulation, Snapshot, State, TickError,
    Turn,
};
use warstep_replays::{CrashedTurn, Statistics};

use super::effects::EffectDeduplicator;
use super::keyframe::decode_keyframe;
use crate::config::MatchConfig;
use crate::error::Error;
use crate::seat_set::SeatSet;

/// Snapshots that are kept only for their memory, beyond the prediction window.
const MAX_SPARES: usize = 4;

/// What the protocol needs to know about a state.
#[derive(Clone, Copy, Debug)]
pub struct StateInfo {
    pub tick: u64,
    pub game_ticks: u32,
    pub is_paused: bool,
    pub speed_percent: u16,
    pub unit_count: u32,
    pub command_count: u64,
    pub outcome: Option<Outcome>,
    /// No tick follows this state.
    pub is_end: bool,
}

/// A state between two turns.
pub struct SavedState<G: Game> {
    pub snapshot: Arc<Snapshot<G>>,
    pub info: StateInfo,
}

impl<G: Game> Clone for SavedState<G> {
    fn clone(&self) -> Self {
        Self { snapshot: self.snapshot.clone(), info: self.info }
    }
}

/// What is computed for the state after a turn once its inputs are known.
pub struct Confirmation {
    pub checksum: u64,
    pub statistics: Option<Statistics>,
}

pub struct RunRequest<G: Game> {
    /// The inputs of each turn that starts before `target_tick`.
    pub inputs: Vec<Turn<EncodedCommand>>,
    pub target_tick: u64,
    /// Saved states to confirm. New ones are confirmed too, up to `ready_turn_count`.
    pub unconfirmed: Vec<Arc<Snapshot<G>>>,
    pub ready_turn_count: u32,
    pub corrupt_turn: Option<u32>,
    pub prediction_window: u8,
    pub bot_seats: SeatSet,
    pub needs_view: bool,
}

pub struct RunResult<G: Game> {
    pub finished_turns: Vec<(Turn<EncodedCommand>, SavedState<G>)>,
    pub confirmations: Vec<Confirmation>,
    pub running_inputs: Turn<EncodedCommand>,
    /// The simulation is back at the start of this turn.
    pub crash: Option<CrashedTurn<EncodedCommand>>,
    pub effects: Vec<G::Effect>,
    pub bot_commands: Vec<(Seat, EncodedCommand)>,
}

pub enum Task<G: Game> {
    Run(RunRequest<G>),
    /// Simulates these turns again, and compares with these checksums.
    Recheck(Vec<(Turn<EncodedCommand>, u64)>),
    /// Loads the state before `turn`, which must have `checksum` if that is given.
    Load {
        payload: Bytes,
        turn: u32,
        checksum: Option<u64>,
    },
    Conclude,
}

pub enum TaskResult<G: Game> {
    Ran(RunResult<G>),
    Rechecked { reproduced_count: u32 },
    Loaded(Result<(SavedState<G>, Confirmation), Error>),
    Concluded { checksum: u64, statistics: Statistics },
}

pub struct SimulationJob<G: Game> {
    pub simulator: Box<Simulator<G>>,
    /// The state to start from, if the simulation is not at it.
    pub restore: Option<Arc<Snapshot<G>>>,
    /// Snapshots that the replica no longer needs.
    pub retired: Vec<Arc<Snapshot<G>>>,
    pub task: Task<G>,
}

pub struct SimulationResult<G: Game> {
    pub simulator: Box<Simulator<G>>,
    pub info: StateInfo,
    pub view: Option<Arc<G::View>>,
    pub result: TaskResult<G>,
}

impl<G: Game> SimulationJob<G> {
    pub fn run(self) -> SimulationResult<G> {
        let Self { mut simulator, restore, retired, task } = self;
        simulator.spares.extend(retired.into_iter().filter_map(Arc::into_inner));
        simulator.spares.truncate(MAX_SPARES + usize::from(simulator.config.rollback));
        restore.into_iter().for_each(|snapshot| simulator.restore_state(&snapshot));
        let needs_view = matches!(&task, Task::Run(request) if request.needs_view);
        let result = match task {
            Task::Run(request) => TaskResult::Ran(simulator.run_ticks(request)),
            Task::Recheck(turns) => {
                TaskResult::Rechecked { reproduced_count: simulator.recheck_turns(&turns) }
            }
            Task::Load { payload, turn, checksum } => {
                TaskResult::Loaded(simulator.load_state(&payload, turn, checksum))
            }
            Task::Conclude => {
                let simulation = &simulator.simulation;
                let statistics = Statistics::from_snapshot(
                    simulation,
                    simulation.setup(),
                    simulation.snapshot(),
                );
                TaskResult::Concluded { checksum: simulation.checksum(), statistics }
            }
        };
        let view = needs_view.then(|| Arc::new(simulator.simulation.view(simulator.seat)));
        SimulationResult { info: simulator.get_info(), simulator, view, result }
    }
}

pub struct Simulator<G: Game> {
    simulation: Simulation<G>,
    config: Arc<MatchConfig>,
    seat: Option<Seat>,
    running_inputs: Turn<EncodedCommand>,
    effects: EffectDeduplicator<G::Effect>,
    bots: BTreeMap<Seat, SeatBot<G>>,
    last_bot_turn: Option<u32>,
    spares: Vec<Snapshot<G>>,
}

impl<G: Game> Simulator<G> {
    pub fn new(simulation: Simulation<G>, config: Arc<MatchConfig>, seat: Option<Seat>) -> Self {
        let (running_inputs, bots, spares) = Default::default();
        Self {
            simulation,
            config,
            seat,
            running_inputs,
            effects: EffectDeduplicator::new(),
            bots,
            last_bot_turn: None,
            spares,
        }
    }

    fn get_tick(&self) -> u64 {
        u64::from(self.simulation.turn()) * u64::from(self.config.setup.turn_ticks)
            + u64::from(self.simulation.tick_in_turn())
    }

    fn is_at_end(&self) -> bool {
        let simulation = &self.simulation;
        let is_past_limit = self.config.turns.is_some_and(|turns| simulation.turn() >= turns);
        simulation.tick_in_turn() == 0 && (is_past_limit || simulation.outcome().is_some())
    }

    fn get_info(&self) -> StateInfo {
        let simulation = &self.simulation;
        StateInfo {
            tick: self.get_tick(),
            game_ticks: simulation.game_ticks(),
            is_paused: simulation.is_paused(),
            speed_percent: simulation.speed_percent(),
            unit_count: simulation.units(),
            command_count: simulation.commands_run(),
            outcome: simulation.outcome(),
            is_end: self.is_at_end(),
        }
    }

    pub fn save_state(&mut self) -> SavedState<G> {
        let current = self.simulation.snapshot();
        let snapshot = match self.spares.pop() {
            Some(mut spare) => {
                spare.copy_from(current);
                spare
            }
            None => current.clone(),
        };
        SavedState { snapshot: Arc::new(snapshot), info: self.get_info() }
    }

    fn restore_state(&mut self, snapshot: &Snapshot<G>) {
        self.simulation.restore(snapshot);
        self.effects.undo_from(self.get_tick());
    }

    fn compute_checksum(&self, snapshot: &Snapshot<G>) -> u64 {
        if snapshot.turn().is_multiple_of(self.config.checksum_every) {
            snapshot.checksum()
        } else {
            0
        }
    }

    /// Statistics are computed once in each second of game time, for the recorder to choose from.
    fn confirm_state(&self, snapshot: &Snapshot<G>) -> Confirmation {
        let setup = &self.config.setup;
        let interval_turns = u32::from(setup.tick_hz).div_ceil(setup.turn_ticks.into());
        let has_statistics = snapshot.turn() == 1 || snapshot.turn().is_multiple_of(interval_turns);
        let statistics =
            has_statistics.then(|| Statistics::from_snapshot(&self.simulation, setup, snapshot));
        Confirmation { checksum: self.compute_checksum(snapshot), statistics }
    }

    fn run_ticks(&mut self, request: RunRequest<G>) -> RunResult<G> {
        let mut confirmations =
            Vec::from_iter(request.unconfirmed.iter().map(|snapshot| self.confirm_state(snapshot)));
        let (mut inputs, mut finished_turns, mut effects, mut crash) =
            (request.inputs.into_iter(), Vec::new(), Vec::new(), None);
        while self.get_tick() < request.target_tick && !self.is_at_end() {
            let (turn, tick) = (self.simulation.turn(), self.get_tick());
            if self.simulation.tick_in_turn() == 0 {
                self.running_inputs =
                    inputs.next().expect("the request has the inputs of each turn");
            }
            if let Err(error) = try_tick(&mut self.simulation, &self.running_inputs) {
                crash = Some(CrashedTurn { crash: error, inputs: self.running_inputs.clone() });
                break;
            }
            self.effects.add_tick(
                tick,
                request.prediction_window.into(),
                self.simulation.effects(self.seat),
                &mut effects,
            );
            if self.simulation.turn() > turn {
                if request.corrupt_turn == Some(turn) {
                    self.simulation.corrupt();
                }
                let state = self.save_state();
                confirmations.extend(
                    (turn < request.ready_turn_count)
                        .then(|| self.confirm_state(self.simulation.snapshot())),
                );
                finished_turns.push((std::mem::take(&mut self.running_inputs), state));
            }
        }
        let bot_commands =
            if crash.is_none() { self.poll_bots(request.bot_seats) } else { Vec::new() };
        RunResult {
            finished_turns,
            confirmations,
            running_inputs: self.running_inputs.clone(),
            crash,
            effects,
            bot_commands,
        }
    }

    /// The bots decide once in each turn, before its last tick.
    fn poll_bots(&mut self, seats: SeatSet) -> Vec<(Seat, EncodedCommand)> {
        let (simulation, mut commands) = (&mut self.simulation, Vec::new());
        let is_due = !seats.is_empty()
            && simulation.tick_in_turn() + 1 == self.config.setup.turn_ticks
            && !simulation.is_paused();
        if is_due && self.last_bot_turn.replace(simulation.turn()) != Some(simulation.turn()) {
            for seat in seats.iter() {
                let seed = self.config.setup.seed ^ (u64::from(seat.0 + 1) << 56);
                let bot = self.bots.entry(seat).or_insert_with(|| SeatBot::new(seat, seed));
                commands.extend(bot.think(simulation).into_iter().map(|command| (seat, command)));
            }
        }
        commands
    }

    fn recheck_turns(&mut self, turns: &[(Turn<EncodedCommand>, u64)]) -> u32 {
        let is_reproduced = |(inputs, checksum): &&(Turn<EncodedCommand>, u64)| {
            (0..self.config.setup.turn_ticks)
                .all(|_| try_tick(&mut self.simulation, inputs).is_ok())
                && self.compute_checksum(self.simulation.snapshot()) == *checksum
        };
        turns.iter().take_while(is_reproduced).count() as u32
    }

    fn load_state(
        &mut self,
        payload: &[u8],
        turn: u32,
        checksum: Option<u64>,
    ) -> Result<(SavedState<G>, Confirmation), Error> {
        if turn > 0 {
            let keyframe = decode_keyframe(payload).filter(|keyframe| keyframe.turn() == turn);
            let keyframe = keyframe
                .filter(|keyframe| checksum.is_none_or(|checksum| checksum == keyframe.checksum()));
            keyframe.ok_or(Error::Malformed("state"))?.load(&mut self.simulation)?;
        } else if self.get_tick() > 0 {
            self.simulation.restart()?;
        }
        Ok((self.save_state(), self.confirm_state(self.simulation.snapshot())))
    }
}

/// After a crash the simulation is restarted, and a snapshot must be restored.
fn try_tick<G: Game>(
    simulation: &mut Simulation<G>,
    inputs: &Turn<EncodedCommand>,
) -> Result<(), Crash> {
    let (turn, tick) = (simulation.turn(), simulation.game_ticks());
    simulation.try_tick(inputs).map_err(|error| match error {
        TickError::Crash(crash) => {
            simulation.restart().expect("the match has started from this setup before");
            crash
        }
        TickError::InvalidCommand(_) => {
            Crash { turn, tick, system: None, message: error.to_string() }
        }
    })
}

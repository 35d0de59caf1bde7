//! The whole state of a match at one tick.

use std::sync::{Arc, OnceLock};

use crate::module::RulesModule;
use crate::state::{self, DecodeError, Diff, Difference, Reader, Sink};
use crate::{Game, Outcome, State};

/// The part of the state that the engine keeps for every game.
#[derive(Clone, Debug, State)]
pub(crate) struct Clock {
    pub turn: u32,
    pub tick_in_turn: u8,
    /// Ticks that the game has run, which leaves out paused ones.
    pub game_ticks: u32,
    pub commands_run: u64,
    pub paused: bool,
    pub speed_percent: u16,
    /// The turns that came in during a pause, encoded. They run when it ends.
    pub held: Vec<Vec<u8>>,
}

/// A state inside a module, where its type is unknown to this build.
#[derive(Clone)]
pub(crate) struct ModuleState {
    pub module: RulesModule,
    /// The whole snapshot, its clock included. A simulation fetches it before lending the snapshot.
    pub bytes: OnceLock<Arc<[u8]>>,
    pub units: u32,
    pub outcome: Option<Outcome>,
}

impl ModuleState {
    pub fn bytes(&self) -> &[u8] {
        self.bytes.get().expect("a snapshot has its bytes before it is lent")
    }
}

#[derive(Clone)]
pub(crate) enum GameState<S> {
    Native(S),
    Module(ModuleState),
}

const NOT_NATIVE: &str = "the state is in a rules module, where it has no Rust type";

impl<S> GameState<S> {
    pub fn as_native_mut(&mut self) -> &mut S {
        let Self::Native(state) = self else { panic!("{NOT_NATIVE}") };
        state
    }
}

/// The whole state of a match at one tick. Its bytes are a keyframe.
pub struct Snapshot<G: Game> {
    pub(crate) clock: Clock,
    pub(crate) game: GameState<G::State>,
}

impl<G: Game> Snapshot<G> {
    /// The turn that runs next, or is running: the number of whole turns so far.
    pub fn turn(&self) -> u32 {
        self.clock.turn
    }

    /// The game's state.
    ///
    /// # Panics
    /// If the snapshot is of a simulation that runs a module.
    pub fn state(&self) -> &G::State {
        let GameState::Native(state) = &self.game else { panic!("{NOT_NATIVE}") };
        state
    }

    /// The xxh3 hash of [`Snapshot::to_bytes`].
    pub fn checksum(&self) -> u64 {
        state::checksum(self)
    }

    /// Bytes that are the same on every platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        state::to_bytes(self)
    }

    /// Reads bytes of the current rules, to compare or inspect them. To run them, use
    /// [`Simulation::load`](crate::Simulation::load), which also validates them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        state::from_bytes(bytes)
    }

    /// The first `limit` fields that differ from `other`.
    pub fn differences(&self, other: &Self, limit: usize) -> Vec<Difference> {
        state::differences(self, other, limit)
    }
}

impl<G: Game> State for Snapshot<G> {
    fn write(&self, out: &mut impl Sink) {
        match &self.game {
            GameState::Native(state) => {
                self.clock.write(out);
                state.write(out);
            }
            GameState::Module(state) => out.put(state.bytes()),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { clock: State::read(input)?, game: GameState::Native(State::read(input)?) })
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        match (&self.game, &other.game) {
            (GameState::Native(first), GameState::Native(second)) => {
                first.diff(second, diff);
                diff.field("clock", &self.clock, &other.clock);
            }
            (GameState::Module(state), _) | (_, GameState::Module(state)) => {
                diff.extend_with(|limit| {
                    let (first, second) = (self.to_bytes(), other.to_bytes());
                    let differences = state.module.compare_snapshots(&first, &second, limit);
                    differences.expect("both snapshots have the module's layout")
                });
            }
        }
    }

    fn copy_from(&mut self, other: &Self) {
        self.clock.copy_from(&other.clock);
        match (&mut self.game, &other.game) {
            (GameState::Native(target), GameState::Native(source)) => target.copy_from(source),
            (target, source) => *target = source.clone(),
        }
    }
}

impl<G: Game> Clone for Snapshot<G> {
    fn clone(&self) -> Self {
        Self { clock: self.clock.clone(), game: self.game.clone() }
    }
}

impl<G: Game> std::fmt::Debug for Snapshot<G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Snapshot of {} at turn {}", G::NAME, self.turn())
    }
}

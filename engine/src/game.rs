//! The trait that a game implements.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::state::DecodeError;
use crate::{Id, MAX_SEATS, Modules, Seat, Setup, SetupError, State, Tick};

/// A game's rules. The engine saves, restores, paces and records it.
///
/// The implementing value holds what never changes in a match (the map, the content) and caches.
/// It is never saved, so a cache must give the same game whether it is warm or cold. All else goes
/// in [`Game::State`].
///
/// ```
/// use warstep_engine::{Game, Seat, Setup, SetupError, Simulation, Tick, Turn};
///
/// struct Tally;
///
/// impl Game for Tally {
///     const NAME: &'static str = "tally";
///     const RULES_VERSION: u32 = 1;
///     type State = u64;
///     type Command = u8;
///     type View = u64;
///     type Effect = ();
///
///     fn start(_: &Setup) -> Result<(Self, u64), SetupError> {
///         Ok((Tally, 0))
///     }
///
///     fn step(&mut self, total: &mut u64, tick: &mut Tick<'_, Self>) {
///         *total += tick.commands.iter().map(|&(_, add)| u64::from(add)).sum::<u64>();
///     }
///
///     fn view(&mut self, total: &u64, _: Option<Seat>) -> u64 {
///         *total
///     }
/// }
///
/// let mut simulation = Simulation::<Tally>::new(&Setup::new(1, 2))?;
/// simulation.run_turn(&Turn::of_commands([(Seat(0), 3), (Seat(1), 4)]));
/// assert_eq!(simulation.view(None), 7);
/// # Ok::<(), SetupError>(())
/// ```
pub trait Game: Sized + Send + 'static {
    /// Names the game in replays and to other peers.
    const NAME: &'static str;
    /// Raise it whenever the same inputs would give another state.
    const RULES_VERSION: u32;
    /// The game's own release, which replays and peers are told. The default is the version of
    /// the crate that derives [`Game::State`].
    const RELEASE: &'static str = match <Self::State as State>::CRATE_VERSION {
        Some(version) => version,
        None => "unknown",
    };
    /// Names the game's data directory.
    const APPLICATION: &'static str = Self::NAME;
    /// The released rules, which play the replays and saves that the current rules cannot. See
    /// [`modules!`](crate::modules).
    const MODULES: Modules<Self> = Modules::NONE;

    /// The numbers of seats that a match can have. A setup with another number is refused.
    const SEATS: RangeInclusive<u8> = 1..=MAX_SEATS as u8;
    /// Whether `step` plays each seat whose [`Player::bot`](crate::Player::bot) is set. If it does
    /// not, one peer plays those seats with [`Game::bot`].
    const SIMULATES_BOTS: bool = false;

    /// Everything that changes in a match.
    type State: State;
    /// What a seat can ask for. It comes from other peers, so the rules must survive any value. It
    /// must not be a recursive type.
    type Command: Serialize + DeserializeOwned + Clone + PartialEq + Debug + Send + Sync + 'static;
    /// What one seat or an observer sees at a tick.
    type View: Serialize + Clone + Send + Sync + 'static;
    /// A passing event for sound and pictures. A rollback does not deliver it twice.
    type Effect: Clone + PartialEq + Debug + Send + Sync + 'static;

    /// Makes the rules and the first state.
    fn start(setup: &Setup) -> Result<(Self, Self::State), SetupError>;

    /// Advances the state by one tick.
    fn step(&mut self, state: &mut Self::State, tick: &mut Tick<'_, Self>);

    /// What `seat` sees, or with `None` what an observer does. It may only warm caches.
    fn view(&mut self, state: &Self::State, seat: Option<Seat>) -> Self::View;

    /// What to assume for a seat's missing turn, given its last known one: nothing for an RTS,
    /// the last command for held buttons.
    fn guess(_last: &[Self::Command]) -> Vec<Self::Command> {
        Vec::new()
    }

    /// How the match ended, once it has.
    fn outcome(&self, _state: &Self::State) -> Option<Outcome> {
        None
    }

    /// Whether `seat` may see an effect of the tick that has just run.
    fn shows(&self, _state: &Self::State, _seat: Seat, _effect: &Self::Effect) -> bool {
        true
    }

    /// Refuses a state from a file or a peer that `step` could not run, such as one with an index
    /// out of range.
    fn validate(&self, _state: &Self::State) -> Result<(), DecodeError> {
        Ok(())
    }

    /// The number of units. The cost of a tick is taken to grow with it.
    fn units(&self, _state: &Self::State) -> u32 {
        1
    }

    /// Named figures for one seat, which a replay records now and then for its graphs.
    fn statistics(&self, _state: &Self::State, _seat: Seat) -> Vec<(String, i64)> {
        Vec::new()
    }

    /// Each component of an entity as its name and its fields, for an inspector: usually
    /// [`World::inspect`](crate::World::inspect).
    fn inspect(&self, _state: &Self::State, _id: Id) -> Option<Vec<(&'static str, String)>> {
        None
    }

    /// A player for a headless peer or a bot's seat, which sends commands as a person would.
    fn bot(&self, _seat: Seat, _seed: u64) -> Option<Box<dyn Bot<Self>>> {
        None
    }

    /// Changes one field, for a desync drill. By default the engine changes a field of its own.
    fn corrupt(&self, _state: &mut Self::State) -> bool {
        false
    }
}

/// Plays one seat from outside the simulation. A closure from a view to commands is one.
pub trait Bot<G: Game>: Send {
    /// The commands to give now. It is called once for each turn, with the seat's view.
    fn think(&mut self, view: &G::View) -> Vec<G::Command>;
}

impl<G: Game, F: FnMut(&G::View) -> Vec<G::Command> + Send> Bot<G> for F {
    fn think(&mut self, view: &G::View) -> Vec<G::Command> {
        self(view)
    }
}

/// How a match ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Outcome {
    /// The team that won, or `None` for a draw.
    pub winner: Option<u8>,
}

//! The determinism check: plays one match in every way that the engine may, and names the first
//! tick, system and field that differ. Then it plays the match again with mutated commands.
//!
//! ```
//! use warstep_engine::check::{Check, Trial};
//! use warstep_engine::{Game, Seat, Setup, SetupError, State, Tick};
//!
//! /// The bug: a counter that changes, but is not in the state.
//! struct Bakery { baked: u32 }
//!
//! #[derive(Clone, Debug, State)]
//! struct Shelf { loaves: u32 }
//!
//! impl Game for Bakery {
//!     # const NAME: &'static str = "bakery";
//!     # const RULES_VERSION: u32 = 1;
//!     # type State = Shelf;
//!     # type Command = ();
//!     # type View = ();
//!     # type Effect = ();
//!     # fn start(_: &Setup) -> Result<(Self, Shelf), SetupError> {
//!     #     Ok((Bakery { baked: 0 }, Shelf { loaves: 0 }))
//!     # }
//!     # fn view(&mut self, _: &Shelf, _: Option<Seat>) {}
//!     fn step(&mut self, shelf: &mut Shelf, tick: &mut Tick<'_, Self>) {
//!         tick.system("bake", self, shelf, |bakery, shelf, _| {
//!             bakery.baked += 1;
//!             shelf.loaves = bakery.baked;
//!         });
//!     }
//! }
//!
//! let error = Check::new(100).run::<Bakery>(&Setup::new(1, 2)).unwrap_err();
//! let fault = error.fault().unwrap();
//! assert_eq!((fault.trial, fault.tick, fault.system), (Trial::Rollback, 0, Some("bake")));
//! assert_eq!(fault.fields[0].field, "loaves");
//! ```

mod arbitrary;
mod candidate;
mod fault;
mod module;
mod mutation;
mod observation;

use candidate::{Candidate, Straight};
pub use fault::{CheckError, Fault, Trial};
pub use module::check_module;

use crate::crash::Panic;
use crate::{Game, Setup, Simulation, Turn};

/// What a check that passed has played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passed {
    /// How many ticks: fewer than asked for if the match ended.
    pub ticks: u32,
    /// How many commands ran.
    pub commands: u64,
    /// The checksum at the end.
    pub checksum: u64,
}

/// The settings of a determinism check.
#[derive(Clone, Debug)]
pub struct Check {
    /// How many ticks to play.
    pub ticks: u32,
    /// The ways to play them.
    pub trials: Vec<Trial>,
    /// How many ticks [`Trial::Cold`] plays in each new game. Raise it if starting one is slow.
    pub cold_ticks: u32,
}

impl Check {
    /// Every trial, on every one of `ticks` ticks.
    pub fn new(ticks: u32) -> Self {
        Self { ticks, trials: Trial::ALL.into(), cold_ticks: 1 }
    }

    /// Checks a match in which [`Game::bot`] plays each peer's seat.
    pub fn run<G: Game>(&self, setup: &Setup) -> Result<Passed, CheckError> {
        self.run_with::<G>(setup, bots())
    }

    /// Checks a match whose turns come from `next_turn`. It is lent a copy of the game to look at.
    pub fn run_with<G: Game>(
        &self,
        setup: &Setup,
        mut next_turn: impl FnMut(&mut Simulation<G>) -> Turn<G::Command>,
    ) -> Result<Passed, CheckError> {
        let mut straight = Straight::<G>::new(setup)?;
        let trials = self.trials.iter().filter(|&&trial| trial != Trial::MutatedCommands);
        let copies = trials.map(|&trial| Candidate::new(trial, &straight));
        let mut copies = copies.collect::<Result<Vec<_>, _>>()?;
        // A view could change a faulty game, so the turns are chosen on a copy of their own.
        let mut lent = Simulation::<G>::new(setup)?;
        let (mut tick, mut turns) = (0, Vec::new());
        while tick < self.ticks && straight.simulation.outcome().is_none() {
            let turn_number = straight.simulation.turn();
            let result = Panic::catch(|| {
                if straight.simulation.tick_in_turn() == 0 {
                    lent.restore(straight.simulation.snapshot());
                    turns.push(next_turn(&mut lent));
                }
                let turn = &turns[turn_number as usize];
                straight.tick(turn);
                copies
                    .iter_mut()
                    .try_for_each(|copy| copy.check_tick(tick, turn, &straight, self.cold_ticks))
            });
            result.map_err(|panic| CheckError::Crash {
                crash: panic.into_crash(turn_number, tick),
                mutated_commands: Vec::new(),
            })??;
            tick += 1;
        }
        if self.trials.contains(&Trial::MutatedCommands) {
            mutation::check_mutated_commands::<G>(setup, &turns)?;
        }
        let end = &straight.simulation;
        Ok(Passed { ticks: tick, commands: end.commands_run(), checksum: end.checksum() })
    }
}

/// Turns in which [`Game::bot`] plays each peer's seat. A game with no bot gets empty ones.
pub fn bots<G: Game>() -> impl FnMut(&mut Simulation<G>) -> Turn<G::Command> {
    let mut bots: Option<Vec<_>> = None;
    move |simulation| {
        let bots = bots.get_or_insert_with(|| {
            let (setup, game) = (simulation.setup(), simulation.game());
            let peers = setup.seats().filter(|seat| setup.players[seat.index()].bot.is_none());
            peers.filter_map(|seat| Some((seat, game.bot(seat, setup.seed)?))).collect()
        });
        Turn::of_commands(bots.iter_mut().flat_map(|(seat, bot)| {
            bot.think(&simulation.view(Some(*seat))).into_iter().map(|command| (*seat, command))
        }))
    }
}

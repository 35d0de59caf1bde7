//! A tiny two-player 60 Hz game on Warstep's public API.
//!
//! Each player steers a disc with held buttons, and knocks a ball between the walls into the other
//! side's goal. More seats join the two sides in turn.
//!
//! ```
//! use warstep_arena::{Arena, Buttons};
//! use warstep_engine::{Seat, Simulation, Turn};
//!
//! let mut simulation = Simulation::<Arena>::new(&warstep_arena::setup(7, 2))?;
//! let before = simulation.view(None).discs[0].position;
//! simulation.run_turn(&Turn::of_commands([(Seat(0), Buttons::RIGHT | Buttons::DASH)]));
//! assert!(simulation.view(None).discs[0].position.x > before.x);
//! # Ok::<(), warstep_engine::SetupError>(())
//! ```

#![warn(clippy::float_arithmetic)]

mod bot;
mod buttons;
mod float;
mod number;
mod rules;
mod systems;
mod view;

pub use buttons::Buttons;
pub use float::{FLOAT_ORDER, FLOAT_ORDERS, Float};
pub use number::Number;
pub use rules::{Body, GOALS_TO_WIN, Pilot, Rink, Rules};
pub use view::{Disc, Effect, GOAL_MOUTH, SIZE, View, WALLS, Wall};
use warstep_engine::{Num, Setup};

/// The game, in fixed point.
pub type Arena = Rules<Num>;

/// The same game in floats, for the lab's lesson on why they desync. See [`FLOAT_ORDER`].
pub type FloatArena = Rules<Float>;

warstep_engine::export_module!(Arena);

/// A match at 60 ticks a second and one tick a turn, which goes on for ever.
pub fn setup(seed: u64, seats: u8) -> Setup {
    Setup { tick_hz: 60, turn_ticks: 1, ..Setup::new(seed, seats) }
}

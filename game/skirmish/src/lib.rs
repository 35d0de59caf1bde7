//! Warstep's RTS: rules, bots, content and maps.
//!
//! [`Skirmish`] is the game. Its `step` is a list of systems, each in a file of its own under
//! `systems/`.
//!
//! ```
//! use warstep_engine::{Setup, Simulation, Turn};
//! use warstep_skirmish::{Choices, Skirmish};
//!
//! let mut setup = Setup::new(7, 2);
//! setup.players[1].bot = Some(2);
//! Choices::default().apply(&mut setup)?;
//! let mut simulation = Simulation::<Skirmish>::new(&setup)?;
//! simulation.run_turn(&Turn::default());
//! assert_eq!(simulation.view(None).units.len(), 2 * 7);
//! # Ok::<(), warstep_engine::SetupError>(())
//! ```

#![warn(clippy::float_arithmetic)]

mod bot;
mod choices;
mod command;
mod content;
mod effect;
mod file_error;
mod game;
mod map;
mod rules;
mod scenario;
mod state;
mod systems;
mod validate;
mod view;

pub use bot::BOT_LEVELS;
pub use choices::{Choices, Source};
pub use command::{Command, MAX_QUEUE, Order};
pub use content::{Content, DEFAULT_CONTENT, Kind, KindId, Mining, Shape, Weapon};
pub use effect::{Effect, Happening, Refusal};
pub use file_error::FileError;
pub use game::Skirmish;
pub use map::{Ground, MAPS, Map, Query};
pub use rules::{Rules, default_map};
pub use scenario::{MAX_UNITS, Scenario, Script};
pub use state::{Body, MatchState, Unit};
pub use view::{BuildingView, Means, OreView, SeatView, ShotView, UnitView, View};

warstep_engine::export_module!(Skirmish);

/// Ticks in a second of game time.
pub const TICK_HZ: i32 = 20;

//! The systems of a tick, one to a file. `Skirmish::step` gives their order.

mod actor;
pub mod bots;
pub mod commands;
pub mod deaths;
pub mod economy;
pub mod fog;
mod formation;
pub mod index;
pub mod movement;
pub mod observe;
pub mod orders;
pub mod routes;
pub mod shots;
mod survey;
pub mod think;
pub mod victory;

pub use index::Numbering;
pub use survey::Building;
pub use think::Deeds;

pub type Tick<'a> = warstep_engine::Tick<'a, crate::Skirmish>;

/// How many rows of a table make one job for a thread.
const JOB_ROWS: usize = 2048;

/// A unit thinks at least this often, so it notices a target within this many ticks.
pub const THINK_TICKS: u8 = 8;

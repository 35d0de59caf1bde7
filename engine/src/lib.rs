//! The deterministic core and RTS toolkit of Warstep.
//!
//! A game implements [`Game`], with its state declared through [`State`] and its entities in a
//! [`World`]. A [`Simulation`] runs it a [`Turn`] at a time, and gives a [`Snapshot`] and a
//! checksum at any tick. The same inputs give the same bits on every platform and thread count.
//! A [`Ruleset`] starts a simulation under the current rules, or under a released [`module`].

#![warn(clippy::float_arithmetic)]

// Lets the derive macro name this crate from inside it.
extern crate self as warstep_engine;

pub mod check;
mod crash;
mod encoded_command;
mod game;
mod identity;
mod math;
pub mod module;
pub mod rts;
mod ruleset;
mod setup;
mod simulation;
mod snapshot;
pub mod state;
mod tick;
mod turn;
mod workers;
mod world;

pub use crash::{Crash, TickError, catch_panic};
pub use encoded_command::EncodedCommand;
pub use game::{Bot, Game, Outcome};
pub use hecs;
pub use identity::{Identity, IdentityMismatch, TOOLKIT_VERSION};
pub use math::{Angle, Num, Rng, Vec2, num, ratio};
pub use module::Modules;
pub use ruleset::Ruleset;
pub use setup::{MAX_SEATS, MAX_SETUP_FILE_BYTES, Player, Seat, Setup, SetupError};
pub use simulation::{SPEED_PERCENT, SeatBot, Simulation, SnapshotObserver};
pub use snapshot::Snapshot;
pub use state::{NotDeterministic, State};
pub use tick::{Probe, Tick};
pub use turn::{Input, Presence, SeatEvent, Turn};
pub use warstep_derive::State;
pub use workers::Workers;
pub use world::{Components, Id, Ids, Place, Table, World};

//! The engine's core and toolkit, mostly against slow and plain versions of the same thing.

mod fog;
mod grid;
mod layout;
mod math;
mod module;
mod paths;
mod simulation;
mod world;

//! The RTS toolkit: terrain, a spatial grid, paths, crowd steering and fog.
//!
//! [`Grid`] and [`Paths`] are caches, and live in the [`Game`](crate::Game) value. [`Fog`],
//! [`Leg`] and [`Step`] are state. A tick that moves units does this:
//!
//! 1. [`Paths::set_obstacles`] and [`Grid::rebuild`] catch up with the state.
//! 2. Units that have walked their leg get the next from [`Paths::next_legs`].
//! 3. [`Grid::steer`] bends each unit's wanted step round its neighbours.
//! 4. [`Terrain::slide`] takes that step without entering a wall.

mod fog;
mod grid;
mod paths;
mod steering;
mod step;
mod terrain;

pub use fog::{FOG_TILE, Fog, Tiles, Watchers};
pub use grid::{Found, Grid, MAX_SEARCH, Mark};
pub use paths::{Leg, Paths, Trip};
pub use steering::{Intent, Stance};
pub use step::Step;
pub use terrain::{Footprint, MAX_MAP_SIDE, Terrain};

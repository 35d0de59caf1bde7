//! What there is to draw. Everyone sees all of it.

use serde::{Deserialize, Serialize};
use warstep_engine::{Id, Num, Seat, Vec2};

use crate::rules::radius;

/// The width and height of the rink.
pub const SIZE: [i32; 2] = [32, 18];

/// The top and bottom of the goal at each end.
pub const GOAL_MOUTH: [i32; 2] = [6, 12];

/// The walls inside the rink.
pub const WALLS: [Wall; 4] = [
    Wall { min: [9, 3], max: [10, 7] },
    Wall { min: [9, 11], max: [10, 15] },
    Wall { min: [22, 3], max: [23, 7] },
    Wall { min: [22, 11], max: [23, 15] },
];

/// A block that discs bounce off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wall {
    /// Its top left corner.
    pub min: [i32; 2],
    /// Its bottom right corner.
    pub max: [i32; 2],
}

/// The rink at one tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// The players in seat order, then the ball.
    pub discs: Vec<Disc>,
    /// The goals of the left side (the even seats) and of the right side.
    pub score: [u32; 2],
}

/// A player or the ball.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disc {
    /// Stays the same for the whole match.
    pub id: Id,
    /// Who steers it, or `None` for the ball.
    pub seat: Option<Seat>,
    /// Its centre.
    pub position: Vec2,
}

impl Disc {
    /// Half its width.
    pub fn radius(&self) -> Num {
        radius(self.id)
    }
}

/// Something to flash or sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// Two discs met.
    Bump(Id, Id),
    /// That side scored.
    Goal(u8),
}

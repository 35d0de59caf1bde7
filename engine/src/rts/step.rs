//! A short move, in the small integers that crowds work in.

use serde::{Deserialize, Serialize};

use crate::{Num, State, Vec2};

/// Bits that [`Num`] has beyond the crowd's 1,024ths of a cell.
const FINE_SHIFT: u32 = 6;

/// A length or a coordinate in 1,024ths of a cell.
#[inline]
pub(super) fn fine(length: Num) -> i32 {
    length.to_bits() >> FINE_SHIFT
}

/// The inverse of [`fine`].
#[inline]
pub(super) fn coarse(x: i32, y: i32) -> Vec2 {
    Vec2::from_bits(x << FINE_SHIFT, y << FINE_SHIFT)
}

/// How far a unit moves in one tick, in 1,024ths of a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Step {
    /// To the right.
    pub x: i16,
    /// Downwards.
    pub y: i16,
}

impl Step {
    /// Standing still.
    pub const ZERO: Self = Self { x: 0, y: 0 };

    /// The longest step along either axis that steering gives: 0.36 of a cell.
    pub const MAX: i16 = 368;

    /// The nearest step to `vector`, cut to [`Step::MAX`].
    #[inline]
    pub fn of(vector: Vec2) -> Self {
        let round = |part: i32| ((part >> (FINE_SHIFT - 1)) + 1) >> 1;
        let [x, y] = vector.to_bits();
        Self::cut(round(x), round(y))
    }

    #[inline]
    pub(super) fn cut(x: i32, y: i32) -> Self {
        let cut = |part: i32| part.clamp((-Self::MAX).into(), Self::MAX.into()) as i16;
        Self { x: cut(x), y: cut(y) }
    }

    /// The step in cells.
    #[inline]
    pub fn vector(self) -> Vec2 {
        coarse(self.x.into(), self.y.into())
    }
}

//! Angles and their trigonometry, in integers alone.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use super::{Num, Vec2};
use crate::State;

/// A direction in 65,536ths of a turn, from +x towards +y. It wraps around.
///
/// ```
/// use warstep_engine::{Angle, Vec2};
/// assert_eq!(Angle::QUARTER.direction(), Vec2::whole(0, 1));
/// assert_eq!(Angle::of(Vec2::whole(-3, 0)), Angle::HALF);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Angle(pub u16);

/// Evaluates an odd polynomial at `x`, with 30 fractional bits throughout.
#[inline]
fn odd_polynomial(x: i64, coefficients: [i64; 4]) -> i64 {
    let square = (x * x) >> 30;
    (coefficients.iter().rev().fold(0, |sum, term| term + ((sum * square) >> 30)) * x) >> 30
}

impl Angle {
    /// A right angle.
    pub const QUARTER: Self = Self(1 << 14);
    /// Half a turn.
    pub const HALF: Self = Self(1 << 15);

    /// `part / whole` of a turn.
    pub const fn of_turn(part: i32, whole: i32) -> Self {
        Self((((part as i64) << 16) / whole as i64) as u16)
    }

    /// The direction of `vector`, to within 0.02°. Zero gives zero.
    #[inline]
    pub fn of(vector: Vec2) -> Self {
        // atan(x) in eighths of a turn, for x from 0 to 1.
        const ARC_TANGENT: [i64; 4] = [1_366_055_871, -439_087_775, 199_961_938, -53_188_210];
        let [x, y] = vector.to_bits().map(i64::from);
        let slope = (x.abs().min(y.abs()) << 30) / x.abs().max(y.abs()).max(1);
        let mut angle = (odd_polynomial(slope, ARC_TANGENT) + (1 << 16)) >> 17;
        if y.abs() > x.abs() {
            angle = (1 << 14) - angle;
        }
        if x < 0 {
            angle = (1 << 15) - angle;
        }
        Self(if y < 0 { -angle } else { angle } as u16)
    }

    /// The sine, to within 2/65,536.
    #[inline]
    pub fn sin(self) -> Num {
        // sin(x quarter turns), for x from 0 to 1.
        const SINE: [i64; 4] = [1_686_624_004, -693_522_166, 85_291_978, -4_651_992];
        let in_half = i64::from(self.0 & 0x7fff);
        let quarters = in_half.min((1 << 15) - in_half) << 16;
        let size = (odd_polynomial(quarters, SINE) + (1 << 13)) >> 14;
        Num::from_wide_bits(if self.0 < 1 << 15 { size } else { -size })
    }

    /// The cosine, to within 2/65,536.
    #[inline]
    pub fn cos(self) -> Num {
        (self + Self::QUARTER).sin()
    }

    /// The vector of length one that points this way.
    #[inline]
    pub fn direction(self) -> Vec2 {
        Vec2::new(self.cos(), self.sin())
    }

    /// Turns the short way towards `goal`, by at most `step`.
    #[inline]
    pub fn towards(self, goal: Self, step: Self) -> Self {
        let limit = i32::from(step.0);
        let turn = i32::from((goal - self).0 as i16).clamp(-limit, limit);
        self + Self(turn as u16)
    }
}

impl Add for Angle {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Angle {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

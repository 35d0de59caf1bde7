//! A fixed-point vector in the plane.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use serde::{Deserialize, Serialize};

use super::{Num, num};
use crate::State;

/// A place or a direction, in map cells. Its arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Vec2 {
    /// Grows to the right.
    pub x: Num,
    /// Grows downwards.
    pub y: Num,
}

impl Vec2 {
    /// The origin.
    pub const ZERO: Self = Self::whole(0, 0);

    /// A vector from its parts.
    #[inline]
    pub const fn new(x: Num, y: Num) -> Self {
        Self { x, y }
    }

    /// A vector of whole numbers.
    #[inline]
    pub const fn whole(x: i32, y: i32) -> Self {
        Self::new(num(x), num(y))
    }

    /// A vector from parts in 65,536ths.
    #[inline]
    pub const fn from_bits(x: i32, y: i32) -> Self {
        Self::new(Num::from_bits(x), Num::from_bits(y))
    }

    /// The parts in 65,536ths.
    #[inline]
    pub const fn to_bits(self) -> [i32; 2] {
        [self.x.to_bits(), self.y.to_bits()]
    }

    /// The centre of a map cell.
    #[inline]
    pub const fn cell_centre([x, y]: [i32; 2]) -> Self {
        let [x, y] = Self::whole(x, y).to_bits();
        Self::from_bits(x | 1 << 15, y | 1 << 15)
    }

    /// The map cell that holds this place.
    #[inline]
    pub const fn cell(self) -> [i32; 2] {
        let [x, y] = self.to_bits();
        [x >> 16, y >> 16]
    }

    /// The exact square of the length, in units of 2⁻³². Use it to compare lengths.
    #[inline]
    pub const fn length_squared_bits(self) -> u64 {
        let [x, y] = self.to_bits();
        (x as i64 * x as i64) as u64 + (y as i64 * y as i64) as u64
    }

    /// The length, rounded down.
    #[inline]
    pub const fn length(self) -> Num {
        Num::from_wide_bits(self.length_squared_bits().isqrt() as i64)
    }

    /// The distance to `other`, rounded down.
    #[inline]
    pub fn distance(self, other: Self) -> Num {
        (self - other).length()
    }

    /// Whether `other` is at most `range` away. It is exact, and takes no square root.
    #[inline]
    pub fn is_within(self, range: Num, other: Self) -> bool {
        let range = i64::from(range.to_bits());
        range >= 0 && (self - other).length_squared_bits() <= (range * range) as u64
    }

    /// The dot product.
    #[inline]
    pub fn dot(self, other: Self) -> Num {
        let ([ax, ay], [bx, by]) = (self.to_bits().map(i64::from), other.to_bits().map(i64::from));
        Num::from_wide_bits((ax * bx).saturating_add(ay * by) >> 16)
    }

    /// The same direction with another length. Zero stays zero.
    #[inline]
    pub fn with_length(self, length: Num) -> Self {
        let current = self.length_squared_bits().isqrt().max(1) as i64;
        let [x, y] =
            self.to_bits().map(|part| i64::from(part) * i64::from(length.to_bits()) / current);
        Self::new(Num::from_wide_bits(x), Num::from_wide_bits(y))
    }

    /// The same direction, no longer than `limit`.
    #[inline]
    pub fn clamp_length(self, limit: Num) -> Self {
        if self.is_within(limit, Self::ZERO) { self } else { self.with_length(limit) }
    }

    /// A quarter turn from +x towards +y.
    #[inline]
    pub fn perpendicular(self) -> Self {
        Self::new(-self.y, self.x)
    }
}

macro_rules! operator {
    ($trait:ident<$other:ty>::$method:ident, |$a:ident, $b:ident| $x:expr, $y:expr) => {
        impl $trait<$other> for Vec2 {
            type Output = Self;

            #[inline]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                Self::new($x, $y)
            }
        }
    };
}

operator!(Add<Vec2>::add, |a, b| a.x + b.x, a.y + b.y);
operator!(Sub<Vec2>::sub, |a, b| a.x - b.x, a.y - b.y);
operator!(Mul<Num>::mul, |a, b| a.x * b, a.y * b);
operator!(Div<Num>::div, |a, b| a.x / b, a.y / b);
operator!(Mul<i32>::mul, |a, b| a.x * b, a.y * b);
operator!(Div<i32>::div, |a, b| a.x / b, a.y / b);

impl Neg for Vec2 {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y)
    }
}

impl AddAssign for Vec2 {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Vec2 {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

//! The fixed-point number.

use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};
use std::str::FromStr;

use fixed::ParseFixedError;
use fixed::traits::{FromFixed, ToFixed};
use fixed::types::I16F16;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::state::{DecodeError, Diff, Reader, Sink, State};

/// The number type: 16 integer and 16 fractional bits.
///
/// It saturates at ±32,768 in every build, where the plain `fixed` type would panic in debug and
/// wrap in release. Division by zero panics. It is parsed from decimal text exactly.
///
/// ```
/// use warstep_engine::{Num, num, ratio};
/// assert_eq!(ratio(5, 2) * 2, num(5));
/// assert_eq!("2.50".parse(), Ok(ratio(5, 2)));
/// assert_eq!(num(300) * num(300), Num::MAX);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Num(pub I16F16);

/// A whole number, saturated to the range of [`Num`].
#[inline]
pub const fn num(whole: i32) -> Num {
    Num::from_bits(whole.saturating_mul(1 << 16))
}

/// `numerator / denominator`, rounded towards zero and saturated to the range of [`Num`].
#[inline]
pub const fn ratio(numerator: i32, denominator: i32) -> Num {
    Num::from_wide_bits(((numerator as i64) << 16) / denominator as i64)
}

impl Num {
    /// Zero.
    pub const ZERO: Self = Self(I16F16::ZERO);
    /// The least value.
    pub const MIN: Self = Self(I16F16::MIN);
    /// The greatest value.
    pub const MAX: Self = Self(I16F16::MAX);

    /// A number from 65,536ths.
    #[inline]
    pub const fn from_bits(bits: i32) -> Self {
        Self(I16F16::from_bits(bits))
    }

    /// The number in 65,536ths.
    #[inline]
    pub const fn to_bits(self) -> i32 {
        self.0.to_bits()
    }

    #[inline]
    pub(super) const fn from_wide_bits(bits: i64) -> Self {
        if bits > i32::MAX as i64 {
            Self::MAX
        } else if bits < i32::MIN as i64 {
            Self::MIN
        } else {
            Self::from_bits(bits as i32)
        }
    }

    /// The nearest value to any other number, such as a float from the mouse.
    ///
    /// # Panics
    /// If it is a NaN.
    #[inline]
    pub fn from_num(number: impl ToFixed) -> Self {
        Self(I16F16::saturating_from_num(number))
    }

    /// The value as any other number: a float to draw with, or an integer, rounded down.
    #[inline]
    pub fn to_num<T: FromFixed>(self) -> T {
        self.0.saturating_to_num()
    }

    /// The distance from zero.
    #[inline]
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// The nearest whole number, with halves away from zero.
    #[inline]
    pub const fn round(self) -> Self {
        Self(self.0.saturating_round())
    }

    /// The square root, rounded down. That of a negative number is zero.
    #[inline]
    pub fn sqrt(self) -> Self {
        Self(self.0.checked_sqrt().unwrap_or_default())
    }
}

macro_rules! operator {
    ($($trait:ident::$method:ident, $assign:ident::$in_place:ident, $other:ty, |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl $trait<$other> for Num {
            type Output = Self;

            #[inline]
            fn $method(self, $b: $other) -> Self {
                let $a = self.0;
                Self($result)
            }
        }

        impl $assign<$other> for Num {
            #[inline]
            fn $in_place(&mut self, other: $other) {
                *self = self.$method(other);
            }
        }
    )*};
}

operator! {
    Add::add, AddAssign::add_assign, Num, |a, b| a.saturating_add(b.0);
    Sub::sub, SubAssign::sub_assign, Num, |a, b| a.saturating_sub(b.0);
    Mul::mul, MulAssign::mul_assign, Num, |a, b| a.saturating_mul(b.0);
    Div::div, DivAssign::div_assign, Num, |a, b| a.saturating_div(b.0);
    Mul::mul, MulAssign::mul_assign, i32, |a, b| a.saturating_mul_int(b);
    Div::div, DivAssign::div_assign, i32, |a, b| a.saturating_div_int(b);
}

impl Neg for Num {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Num {
    type Err = ParseFixedError;

    fn from_str(text: &str) -> Result<Self, ParseFixedError> {
        text.parse().map(Self)
    }
}

/// Its bits on the wire and in a replay, and its exact value in a format for people.
impl Serialize for Num {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_f64(self.to_num()),
            false => serializer.serialize_i32(self.to_bits()),
        }
    }
}

impl<'de> Deserialize<'de> for Num {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i32::deserialize(deserializer).map(Self::from_bits);
        }
        let value = I16F16::checked_from_num(f64::deserialize(deserializer)?);
        value.map(Self).ok_or_else(|| D::Error::custom("a number must be between -32768 and 32768"))
    }
}

impl State for Num {
    const MAX_SIZE: Option<usize> = I16F16::MAX_SIZE;

    #[inline(always)]
    fn write(&self, out: &mut impl Sink) {
        self.0.write(out);
    }

    #[inline]
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        State::read(input).map(Self)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        self.0.diff(&other.0, diff);
    }
}

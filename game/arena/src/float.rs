//! The float lesson: two formulas that are equal on paper give two different games.

#![expect(clippy::float_arithmetic, reason = "the lesson is what floats do")]

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use warstep_engine::{NotDeterministic, Num, State};

use crate::Number;

/// The key in `Setup::options` that picks a [`FloatArena`](crate::FloatArena)'s formula. Give two
/// peers different [`FLOAT_ORDERS`], and their screens agree while their checksums do not.
pub const FLOAT_ORDER: &str = "float-order";

/// `position + velocity × (1/60)`, which is the default, and `(position × 60 + velocity) / 60`.
pub const FLOAT_ORDERS: [&str; 2] = ["direct", "scaled"];

/// A float in the state, which has to opt out of the engine's check by name.
#[derive(Clone, Copy, Debug, PartialEq, State)]
pub struct Float(NotDeterministic<f32>);

impl Float {
    fn new(value: f32) -> Self {
        Self(NotDeterministic(value))
    }

    fn get(self) -> f32 {
        self.0.0
    }
}

impl Number for Float {
    const GAME: &'static str = "float-arena";

    fn of(value: Num) -> Self {
        Self::new(value.to_bits() as f32 / 65_536.0)
    }

    fn to_num(self) -> Num {
        Num::from_bits((self.get() * 65_536.0) as i32)
    }

    fn advance(self, velocity: Self, tick_hz: Self, scaled: bool) -> Self {
        if scaled {
            (self * tick_hz + velocity) / tick_hz
        } else {
            self + velocity * (Self::new(1.0) / tick_hz)
        }
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.get())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Float {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::new(self.get().$method(other.get()))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

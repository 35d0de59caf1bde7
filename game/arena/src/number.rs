//! What the rules need of a number, so that one set of them serves fixed point and floats.

use std::ops::{Add, Div, Mul, Neg, Sub};

use warstep_engine::{Modules, Num, State};

use crate::Rules;

/// The number type of an arena.
pub trait Number:
    State
    + Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The name of the game that uses this type.
    const GAME: &'static str;
    /// That game's released rules.
    const MODULES: Modules<Rules<Self>> = Modules::NONE;

    /// Converts from fixed point.
    fn of(value: Num) -> Self;

    /// Converts to fixed point, for a view.
    fn to_num(self) -> Num;

    /// The position one tick later. `scaled` picks the second of two formulas that are equal on
    /// paper, and matters only to floats.
    fn advance(self, velocity: Self, tick_hz: Self, scaled: bool) -> Self;
}

impl Number for Num {
    const GAME: &'static str = "arena";
    const MODULES: Modules<Rules<Self>> = warstep_engine::modules!["rules/arena-1.wasm"];

    fn of(value: Num) -> Self {
        value
    }

    fn to_num(self) -> Num {
        self
    }

    fn advance(self, velocity: Self, tick_hz: Self, _scaled: bool) -> Self {
        self + velocity / tick_hz
    }
}

//! The one command: which buttons are down.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};
use warstep_engine::State;

/// The buttons that a player holds. Send them on every turn: a missing turn is guessed to be the
/// same as the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Buttons(pub u8);

impl Buttons {
    /// No button.
    pub const NONE: Self = Self(0);
    /// Pushes towards −x.
    pub const LEFT: Self = Self(1);
    /// Pushes towards +x.
    pub const RIGHT: Self = Self(2);
    /// Pushes towards −y.
    pub const UP: Self = Self(4);
    /// Pushes towards +y.
    pub const DOWN: Self = Self(8);
    /// Pushes twice as hard.
    pub const DASH: Self = Self(16);

    /// Whether `button` is among these.
    pub fn holds(self, button: Self) -> bool {
        self.0 & button.0 != 0
    }

    /// The push along each axis, from −2 to 2.
    pub(crate) fn push(self) -> [i32; 2] {
        let down = |button| i32::from(self.holds(button));
        [down(Self::RIGHT) - down(Self::LEFT), down(Self::DOWN) - down(Self::UP)]
            .map(|way| way * (1 + down(Self::DASH)))
    }
}

impl BitOr for Buttons {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

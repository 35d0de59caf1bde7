//! A set of seats in one byte.

use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};
use warstep_engine::{MAX_SEATS, Seat};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeatSet(u8);

impl SeatSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u8::MAX);

    /// Empty for a seat that no match has, so that a set never holds an index out of range.
    pub fn from_seat(seat: Seat) -> Self {
        Self(1u8.checked_shl(seat.0.into()).unwrap_or(0))
    }

    pub fn contains(self, seat: Seat) -> bool {
        !(self & Self::from_seat(seat)).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn get_lowest(self) -> Option<Seat> {
        self.iter().next()
    }

    pub fn iter(self) -> impl Iterator<Item = Seat> + Clone {
        (0..MAX_SEATS as u8).map(Seat).filter(move |&seat| self.contains(seat))
    }

    pub fn filter(self, mut keep: impl FnMut(Seat) -> bool) -> Self {
        self.iter().filter(|&seat| keep(seat)).collect()
    }

    pub fn with(self, seat: Seat) -> Self {
        self | Self::from_seat(seat)
    }

    pub fn without(self, seat: Seat) -> Self {
        self - Self::from_seat(seat)
    }
}

impl std::fmt::Debug for SeatSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter().map(|seat| seat.0)).finish()
    }
}

impl FromIterator<Seat> for SeatSet {
    fn from_iter<I: IntoIterator<Item = Seat>>(seats: I) -> Self {
        seats.into_iter().fold(Self::NONE, Self::with)
    }
}

impl BitOr for SeatSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for SeatSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for SeatSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

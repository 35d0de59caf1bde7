//! Everything that a match starts from.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Game, State};

/// The most seats in a match.
pub const MAX_SEATS: usize = 8;

/// The most bytes in the files of one [`Setup`] together. The largest map takes 64 MiB and its
/// line ends. The limits on a file, a replay's header and a lobby's settings derive from this.
pub const MAX_SETUP_FILE_BYTES: usize = 80 << 20;

/// A player's place in a match, counted from 0.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, State, Serialize, Deserialize,
)]
pub struct Seat(pub u8);

impl Seat {
    /// Owns the entities that belong to no player.
    pub const NEUTRAL: Self = Self(15);

    /// The seat as an index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Who takes one seat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Player {
    /// The name that others see. It is the user's text.
    pub name: String,
    /// Seats with the same team are allies.
    pub team: u8,
    /// An index into the game's palette.
    pub colour: u8,
    /// The level of the bot that plays the seat, or `None` for a peer's seat.
    pub bot: Option<u8>,
}

impl Player {
    /// A peer's seat, on a team of its own.
    pub fn new(seat: Seat) -> Self {
        Self {
            name: format!("Player {}", seat.index() + 1),
            team: seat.0,
            colour: seat.0,
            bot: None,
        }
    }
}

/// Everything that a match starts from. The host sends it, and a replay begins with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// Seeds the game's random numbers.
    pub seed: u64,
    /// Ticks in a second at normal speed.
    pub tick_hz: u16,
    /// Ticks in a turn.
    pub turn_ticks: u8,
    /// One player for each seat.
    pub players: Vec<Player>,
    /// The whole text of the files that the game needs, such as its map, by role.
    pub files: BTreeMap<String, String>,
    /// The game's own settings, such as a scenario.
    pub options: BTreeMap<String, String>,
}

impl Setup {
    /// A free-for-all of `seats` peers at 20 ticks a second and 4 ticks a turn.
    pub fn new(seed: u64, seats: u8) -> Self {
        Self {
            seed,
            tick_hz: 20,
            turn_ticks: 4,
            players: (0..seats).map(Seat).map(Player::new).collect(),
            files: BTreeMap::new(),
            options: BTreeMap::new(),
        }
    }

    /// Every seat, in order.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        (0..self.players.len() as u8).map(Seat)
    }

    /// Checks the limits that hold for every game, and [`Game::SEATS`].
    pub fn validate_for<G: Game>(&self) -> Result<(), SetupError> {
        self.validate()?;
        let (seat_count, (min, max)) = (self.players.len() as u8, G::SEATS.into_inner());
        if G::SEATS.contains(&seat_count) {
            return Ok(());
        }
        Err(SetupError(format!("{} takes {min} to {max} seats, not {seat_count}", G::NAME)))
    }

    /// Checks the limits that hold for every game.
    pub fn validate(&self) -> Result<(), SetupError> {
        let within = |name: &str, value: usize, most: usize| match value {
            1.. if value <= most => Ok(()),
            _ => Err(SetupError(format!("{name} must be from 1 to {most}, not {value}"))),
        };
        within("the number of seats", self.players.len(), MAX_SEATS)?;
        within("the ticks in a second", self.tick_hz.into(), 240)?;
        within("the ticks in a turn", self.turn_ticks.into(), 16)?;
        let file_bytes: usize = self.files.values().map(String::len).sum();
        if file_bytes > MAX_SETUP_FILE_BYTES {
            return Err(SetupError(format!(
                "the match's files have {file_bytes} bytes, over the limit of {MAX_SETUP_FILE_BYTES}"
            )));
        }
        match self.players.iter().find(|player| usize::from(player.team) >= MAX_SEATS) {
            Some(player) => {
                Err(SetupError(format!("a team must be from 0 to 7, not {}", player.team)))
            }
            None => Ok(()),
        }
    }
}

/// Why a match cannot start from a [`Setup`], in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub String);

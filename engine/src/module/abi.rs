//! The messages between a program and a module, as MessagePack.
//!
//! Released modules implement this for ever: add requests, and never change one.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{EncodedCommand, Id, Outcome, Seat, Setup, Turn};

/// Each variant documents its response. Those up to `Compare` need no `Start`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    /// The `Identity`.
    Identify,
    /// Takes a command with named fields. `Option<[EncodedCommand; 1]>`, in the module's
    /// encoding. The array distinguishes a unit command from `None`.
    EncodeCommand(EncodedCommand),
    /// `Option<[EncodedCommand; 1]>`, with named fields.
    DecodeCommand { command: EncodedCommand, human_readable: bool },
    /// `Vec<EncodedCommand>`, from `Game::guess`.
    Guess(Vec<EncodedCommand>),
    /// `Result<Vec<Difference>, String>`.
    Compare {
        #[serde(with = "serde_bytes")]
        first: &'a [u8],
        #[serde(with = "serde_bytes")]
        second: &'a [u8],
        limit: u32,
    },
    /// `Result<Status, String>`.
    Start(Cow<'a, Setup>),
    /// Runs one tick; `turn` is `None` for no inputs. `Result<Status, String>`.
    Tick { turn: Option<Cow<'a, Turn<EncodedCommand>>>, keep_effects: bool },
    /// Loads a snapshot. `Result<Status, String>`.
    Load(#[serde(with = "serde_bytes")] &'a [u8]),
    /// Runs `Game::corrupt`. `Result<Status, String>`.
    Corrupt,
    /// The snapshot's bytes, not wrapped in MessagePack.
    Save,
    /// `Game::View`, with named fields.
    View(Option<Seat>),
    /// The last tick's `Vec<(u8, Game::Effect)>`, with named fields and a bit for each seat that
    /// may see the effect.
    Effects,
    /// `Vec<Vec<(String, i64)>>` by seat, for a snapshot or else for the current state.
    Statistics(#[serde(borrow, with = "serde_bytes")] Option<&'a [u8]>),
    /// `Option<Vec<(String, String)>>`.
    Inspect(Id),
    /// Asks the seat's bot, which the first such request creates. `Vec<EncodedCommand>`.
    Think { seat: Seat, seed: u64 },
}

/// What the program mirrors of a module's state. It is an array, as every tick returns one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    pub turn: u32,
    pub tick_in_turn: u8,
    pub game_ticks: u32,
    pub commands_run: u64,
    pub paused: bool,
    pub speed_percent: u16,
    pub units: u32,
    pub outcome: Option<Outcome>,
    pub has_effects: bool,
}

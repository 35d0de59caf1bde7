//! One member's inputs for one turn: each encoded, one after another.

use serde::{Deserialize, Serialize};
use warstep_engine::{EncodedCommand, Game, Input, Ruleset, Seat};

use crate::{limits, wire};

/// Team chat is not among these, as every peer receives them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WireInput {
    #[serde(rename = "c")]
    Command(EncodedCommand),
    /// A command for a bot's seat, which the sender plays.
    #[serde(rename = "b")]
    BotCommand(Seat, EncodedCommand),
    Pause(bool),
    Speed(u16),
    Chat(String),
}

impl WireInput {
    /// The input, and the seat that it is for.
    pub fn into_input(self, sender: Seat) -> (Seat, Input<EncodedCommand>) {
        match self {
            Self::Command(command) => (sender, Input::Command(command)),
            Self::BotCommand(seat, command) => (seat, Input::Command(command)),
            Self::Pause(is_paused) => (sender, Input::Pause(is_paused)),
            Self::Speed(percent) => (sender, Input::Speed(percent)),
            Self::Chat(text) => (sender, Input::Chat { text, allies_only: false }),
        }
    }

    pub fn is_valid<G: Game>(&self, ruleset: &Ruleset<G>) -> bool {
        match self {
            Self::Command(command) | Self::BotCommand(_, command) => {
                ruleset.describe_command(command).is_some()
            }
            Self::Chat(text) => text.chars().count() <= limits::CHAT_CHARS,
            Self::Pause(_) | Self::Speed(_) => true,
        }
    }
}

/// Returns `None` if `bytes` is malformed.
pub fn decode_turn_input(mut bytes: &[u8]) -> Option<Vec<WireInput>> {
    let mut inputs = Vec::new();
    while !bytes.is_empty() {
        inputs.push(
            wire::decode_next(&mut bytes).filter(|_| inputs.len() < limits::TURN_INPUT_COUNT)?,
        );
    }
    Some(inputs)
}

//! Before the match: the host keeps the lobby, and guests see copies of it.

mod client;
mod host;
mod seating;

use std::sync::Arc;

pub use client::LobbyClient;
pub use host::{LobbyHost, SavedGame};

use crate::api::{Action, Lobby};
use crate::config::MatchConfig;
use crate::limits::{sanitize_line, sanitize_name};
use crate::seat_set::SeatSet;
use crate::wire::{LobbyMessage, LobbySeat};

/// The level of the bot that takes a seat that is open at the start.
pub const STAND_IN_LEVEL: u8 = 1;

/// What anyone in a lobby may ask of its host.
fn to_request(action: Action) -> Option<LobbyMessage> {
    Some(match action {
        Action::SetName(name) => LobbyMessage::SetName(sanitize_name(&name)),
        Action::Ready(is_ready) => LobbyMessage::Ready(is_ready),
        Action::TakeSeat(seat) => LobbyMessage::TakeSeat(seat),
        Action::Say(text) => LobbyMessage::Say(sanitize_line(&text)),
        Action::SetTeam(seat, team) => LobbyMessage::SetTeam(seat, team),
        Action::SetColour(seat, colour) => LobbyMessage::SetColour(seat, colour),
        _ => return None,
    })
}

fn build_lobby(
    config: &Arc<MatchConfig>,
    seats: Vec<LobbySeat>,
    is_host: bool,
    resumed: bool,
) -> Lobby {
    let can_start = seats.iter().all(|seat| seat.ready || !seat.taken);
    Lobby { settings: config.clone(), seats, is_host, can_start, resumed }
}

fn format_ambiguity(seats: SeatSet) -> String {
    format!(
        "Any of the seats {seats:?} may be yours, so you have the first: choose another with `--seat`, or in the lobby"
    )
}

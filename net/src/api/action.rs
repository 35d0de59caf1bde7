//! What a user can ask of a peer.

use std::path::PathBuf;

use warstep_engine::Seat;

use crate::config::{InputDelay, MatchConfig};

/// What a user can ask for, beside the game's inputs. One that does not apply now is ignored.
#[derive(Clone, Debug)]
pub enum Action {
    /// In the lobby: changes this player's name.
    SetName(String),
    /// In the lobby: says whether this player is ready.
    Ready(bool),
    /// In the lobby: moves to an open seat.
    TakeSeat(Seat),
    /// In the lobby: chats.
    Say(String),
    /// In the lobby: sets the team of one's own seat, or for the host of any.
    SetTeam(Seat, u8),
    /// In the lobby: sets the colour of one's own seat, or for the host of any.
    SetColour(Seat, u8),
    /// The host changes the settings. People keep their seats where they can, and are not ready.
    Configure(MatchConfig),
    /// Sets the public `HOST[:PORT]` in this peer's invites.
    Advertise(Option<String>),
    /// The host sets the TURN server of its match, as [`PeerConfig::turn_server`](crate::PeerConfig) does.
    UseTurn(Option<String>),
    /// The host starts the match, if [`Lobby::can_start`](crate::Lobby). Bots take the open seats.
    Start,
    /// Removes a player: for the host in the lobby, and in a match for the lowest present seat.
    Kick(Seat),
    /// Changes this seat's delay.
    SetDelay(InputDelay),
    /// Changes this peer's prediction window, in ticks. The others keep theirs.
    SetRollback(u8),
    /// Says whether the game's bot gives this seat's commands.
    SetBot(bool),
    /// Replaces this peer's watch invite, and disconnects the spectators that it serves.
    RevokeWatchInvite,
    /// When [`Status::no_quorum`](crate::Status), goes on without the others, as a fork of the match.
    GoOnAlone,
    /// Saves the match at its last committed turn, to a file that does not exist yet.
    Save(PathBuf),
    /// After the end, goes back to the lobby with the same peers.
    Rematch,
    /// Leaves gracefully.
    Quit,
}

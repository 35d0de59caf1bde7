//! The state of a peer, as its user sees it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use warstep_engine::{Outcome, Presence, Seat, Setup};

use super::event::format_seats;
use crate::config::MatchConfig;
use crate::invite::Invite;
use crate::wire::LobbySeat;

/// Where a peer stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    /// Reaching for the host, or waiting for it to start a match to watch.
    #[default]
    Connecting,
    /// Seated in a lobby.
    Lobby,
    /// Fetching the match, or waiting to be given the seat.
    CatchingUp,
    /// Playing or watching.
    Playing,
    /// The match has ended, or this peer has left it.
    Over(MatchResult),
    /// It cannot go on, for this reason.
    Failed(String),
}

/// A match as far as it is committed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MatchResult {
    /// The id of its history, which a fork changes.
    pub match_id: u64,
    /// The number of turns.
    pub turns: u32,
    /// The checksum after the last.
    pub checksum: u64,
    /// How the game ended, if it has.
    pub outcome: Option<Outcome>,
    /// The commands that ran, from all seats.
    pub commands: u64,
    /// The replay's file.
    pub replay: Option<PathBuf>,
}

/// A lobby as one peer sees it.
#[derive(Clone, Debug)]
pub struct Lobby {
    /// The settings. Names, teams, colours and bots are in its setup's players.
    pub settings: Arc<MatchConfig>,
    /// One for each of the setup's players.
    pub seats: Vec<LobbySeat>,
    /// Whether this peer is the host.
    pub is_host: bool,
    /// Whether every guest is ready.
    pub can_start: bool,
    /// Whether a saved match is played on, so that its setup cannot change.
    pub resumed: bool,
}

/// Why a seat holds the match up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StallCause {
    /// Its link is slow, lossy or silent.
    Link,
    /// Its computer cannot simulate in time.
    Cpu,
}

/// How one peer reaches another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// In one hop.
    #[default]
    Direct,
    /// Through the TURN server.
    Relayed,
    /// Through a third peer.
    Forwarded,
    /// Not at all, just now.
    Broken,
}

/// One seat of a running match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SeatStatus {
    /// `None` while its peer is in the match.
    pub presence: Option<Presence>,
    /// The round trip from this peer.
    pub ping_ms: Option<u32>,
    /// How this peer reaches it.
    pub route: Route,
    /// The share of its packets that do not reach this peer.
    pub loss_percent: u8,
    /// Its delay.
    pub delay_turns: u8,
    /// The share of the time that its peer is busy.
    pub cpu_percent: u8,
    /// Whether it holds the match up, and why.
    pub lag: Option<StallCause>,
}

/// A step on the way into a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Loading {
    /// Receiving the map or the state.
    Download {
        /// How much has arrived.
        percent: u8,
    },
    /// Preparing the map, or loading the state.
    Prepare,
    /// Simulating the turns since the state was sent.
    CatchUp {
        /// How many are left.
        turns: u32,
    },
    /// The start waits for other peers that are loading.
    Peers {
        /// Their seats.
        seats: Vec<Seat>,
    },
}

impl fmt::Display for Loading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Download { percent } => write!(f, "Receiving the match: {percent}%"),
            Self::Prepare => f.write_str("Preparing the map"),
            Self::CatchUp { turns } => write!(f, "Catching up: {turns} turns left"),
            Self::Peers { seats } => write!(f, "Waiting for seat {} to load", format_seats(seats)),
        }
    }
}

/// All that a window shows about a peer, beside the game itself.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Where the peer stands.
    pub phase: Phase,
    /// Its seat, or `None` for a spectator.
    pub seat: Option<Seat>,
    /// The lobby, in [`Phase::Lobby`].
    pub lobby: Option<Lobby>,
    /// What the running match started from.
    pub setup: Option<Arc<Setup>>,
    /// Gives a seat in this host's lobby.
    pub invite: Option<Invite>,
    /// Lets its holder watch.
    pub watch_invite: Option<Invite>,
    /// Whether the invites reach this peer only from its own network.
    pub lan_only: bool,
    /// The turn that is running.
    pub turn: u32,
    /// Whether the game is paused.
    pub paused: bool,
    /// The speed that the players have set.
    pub speed_percent: u16,
    /// This seat's delay.
    pub delay_turns: u8,
    /// The lowest delay that the match can run with.
    pub min_delay_turns: u8,
    /// The time of a turn at normal speed.
    pub turn_ms: u32,
    /// One for each seat of the match.
    pub seats: Vec<SeatStatus>,
    /// How long the current stall has lasted, or 0.
    pub stalled_ms: u32,
    /// Whom the stall waits for.
    pub waiting_for: Vec<Seat>,
    /// Too few peers are in reach to go on: the player can wait, save or go on alone.
    pub no_quorum: bool,
    /// What the peer waits for before it can play.
    pub loading: Option<Loading>,
    /// The names of the spectators of every player. A name may be empty.
    pub spectators: Vec<String>,
    /// How far behind the players a spectator is, in seconds of game time.
    pub spectator_delay_s: u32,
    /// The replay's file.
    pub replay: Option<PathBuf>,
    /// The match as far as it came, once it is over or has failed.
    pub summary: Option<MatchResult>,
}

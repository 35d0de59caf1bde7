//! Warstep's peers: turns, rollback, membership, transport and a simulated network.
//!
//! A [`Match`] plays any [`Game`](warstep_engine::Game) alone or with others, on threads of its
//! own. It records the match, and brings rejoining, spectators and desync repair with it. It drives
//! a [`Peer`], which has no I/O. The [`lab`] runs the same peers on a simulated network, in virtual
//! time.

#![cfg_attr(
    target_family = "wasm",
    allow(dead_code, unused_imports, reason = "only `runtime` speaks TURN")
)]

mod api;
mod config;
mod desync;
mod error;
mod invite;
mod job;
pub mod lab;
pub mod limits;
mod lobby;
mod macros;
mod membership;
mod mesh;
mod metrics;
mod outputs;
mod peer;
mod recording;
mod rejoin_token;
mod replica;
mod replication;
#[cfg(not(target_family = "wasm"))]
mod runtime;
mod seat_set;
mod session;
mod sync;
mod team_chat;
#[cfg(test)]
mod tests;
mod timeouts;
mod token_sync;
mod transport;
mod wire;

pub use api::{
    Action, Event, Loading, Lobby, MatchResult, Phase, Route, SeatStatus, StallCause, Status,
};
pub use config::{DEFAULT_PORT, DesyncPolicy, InputDelay, MatchConfig, Pace, PeerConfig, Speed};
pub use error::Error;
pub use invite::Invite;
pub use job::{ComputeJob, Job, JobResult, StorageJob, TokenJob, find_match_rules};
pub use lobby::SavedGame;
pub use peer::{Peer, PeerInit};
pub use recording::MatchStorage;
pub use rejoin_token::RejoinToken;
#[cfg(not(target_family = "wasm"))]
pub use runtime::{Match, can_rejoin};
pub use transport::Transmit;
pub use warstep_replays::InterpolatedView;
pub use wire::{LobbySeat, PROTOCOL_VERSION};

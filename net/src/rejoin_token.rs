//! What a seat's peer needs to come back after a crash.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warstep_engine::{Identity, Seat};

use crate::invite::Invite;
use crate::membership::VoterState;
use crate::wire::{self, Lineage, MatchDescriptor, Secret};

/// How a peer came into its lobby, which is also its way into a rematch.
#[derive(Clone, Serialize, Deserialize)]
pub enum JoinMethod {
    /// With the secret of its invite.
    Hosted(Secret),
    Invited(Invite),
}

/// The session's part of a [`RejoinToken`].
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionRecord {
    pub descriptor: MatchDescriptor,
    pub voter: VoterState,
    /// The history and the file of the replay.
    pub replay: (Option<Lineage>, Option<PathBuf>),
}

/// What a seat's peer needs to come back after a crash. It holds the seat's private key.
#[derive(Clone, Serialize, Deserialize)]
pub struct RejoinToken {
    pub(crate) identity: Identity,
    pub(crate) key_seed: [u8; 32],
    pub(crate) join_method: JoinMethod,
    pub(crate) watch_secret: Option<Secret>,
    pub(crate) turn_server: Option<String>,
    pub(crate) spectator_turn_server: Option<String>,
    pub(crate) session: SessionRecord,
}

impl RejoinToken {
    /// The bytes to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        wire::encode(self).into()
    }

    /// Returns `None` for bytes that are corrupt, or of another protocol version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        wire::decode(bytes).filter(|token: &Self| token.get_seat_name().is_some())
    }

    /// The rules of the match.
    pub fn get_identity(&self) -> &Identity {
        &self.identity
    }

    /// The id that the match began with, and the seat in it.
    pub fn get_seat(&self) -> (u64, Seat) {
        let descriptor = &self.session.descriptor;
        (descriptor.membership.lineage.origin_id, descriptor.seat.unwrap_or(Seat::NEUTRAL))
    }

    /// The player's name.
    pub fn get_seat_name(&self) -> Option<&str> {
        Some(&self.session.descriptor.info.players.get(self.get_seat().1.index())?.name)
    }

    /// The replay that the token's writer was recording.
    pub fn get_replay_path(&self) -> Option<&Path> {
        self.session.replay.1.as_deref()
    }

    /// Each seat's last known addresses.
    pub fn iter_addresses(&self) -> impl Iterator<Item = (Seat, SocketAddr)> {
        let contacts = (0..).map(Seat).zip(&self.session.descriptor.directory);
        contacts.flat_map(|(seat, contact)| {
            contact
                .iter()
                .flat_map(|contact| &contact.addresses)
                .map(move |&address| (seat, address))
        })
    }
}

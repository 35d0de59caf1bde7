//! A peer's status and invites.

use super::{Peer, PeerState};
use crate::api::{Loading, MatchResult, Phase, Status};
use crate::invite::{Invite, add_default_port};
use crate::rejoin_token::JoinMethod;
use crate::wire::Secret;
use warstep_engine::Game;

impl<G: Game> Peer<G> {
    fn create_invite(&self, secret: Secret, turn_server: &Option<String>) -> Option<Invite> {
        let mut addresses = self.mesh.get_addresses().to_vec();
        let name = self
            .config
            .advertise
            .as_deref()
            .zip(addresses.first())
            .map(|(name, first)| add_default_port(name, first.port()));
        addresses.retain(|&address| turn_server.is_some() || !crate::wire::is_relayed(address));
        (!addresses.is_empty()).then(|| Invite {
            addresses,
            name,
            peer: self.mesh.get_local_id(),
            secret,
            turn_server: turn_server.clone(),
        })
    }

    /// Where the peer stands.
    pub fn get_status(&self) -> Status {
        let mut status = match &self.state {
            PeerState::Hosting(lobby) => Status {
                phase: Phase::Lobby,
                seat: lobby.get_seat(self.mesh.get_local_id()),
                lobby: Some(lobby.build_lobby(&self.mesh)),
                loading: lobby.is_preparing().then_some(Loading::Prepare),
                ..Status::default()
            },
            PeerState::Visiting(lobby) => lobby.build_status(&self.mesh),
            PeerState::InMatch(session) => session.build_status(self.now, &self.mesh),
            PeerState::Closed(reason) => Status {
                phase: reason.clone().map_or(Phase::Over(MatchResult::default()), Phase::Failed),
                ..Status::default()
            },
        };
        let watch_invite = self
            .mesh
            .get_watch_secret()
            .and_then(|secret| self.create_invite(secret, &self.config.spectator_turn_server));
        (status.invite, status.watch_invite) = match (&self.join_method, self.get_session()) {
            (&JoinMethod::Hosted(secret), _) => {
                (self.create_invite(secret, &self.config.turn_server), watch_invite)
            }
            (JoinMethod::Invited(invite), Some(session)) if session.get_seat().is_none() => {
                (None, Some(invite.clone()))
            }
            (JoinMethod::Invited(_), session) => (None, session.and(watch_invite)),
        };
        status.lan_only = status
            .invite
            .as_ref()
            .or(status.watch_invite.as_ref())
            .is_some_and(Invite::is_lan_only);
        status
    }
}

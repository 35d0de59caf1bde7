//! From a lobby to a match, and back for a rematch.

use super::{Peer, PeerState};
use crate::config::{InputDelay, MatchConfig};
use crate::error::Error;
use crate::lobby::{LobbyClient, LobbyHost, SavedGame};
use crate::metrics::Transition;
use crate::rejoin_token::JoinMethod;
use crate::replica::PreparedMatch;
use crate::seat_set::SeatSet;
use crate::session::{Session, SessionInit};
use crate::token_sync::TokenSync;
use crate::wire::{CloseCode, CloseReason, MatchDescriptor, MatchInfo, MembershipConfig};
use tracing::warn;
use warstep_engine::{Game, Seat};

impl<G: Game> Peer<G> {
    pub(super) fn open_lobby(
        &mut self,
        config: MatchConfig,
        saved: Option<SavedGame>,
        has_guests: bool,
    ) -> Result<(), Error> {
        config.validate_for::<G>()?;
        config.validate_peer_config(&self.config, saved.as_ref().map_or(0, |saved| saved.turn))?;
        saved.is_some().then(|| self.outputs.record_transition(Transition::MatchResumed));
        let mut lobby = LobbyHost::new(
            self.now,
            self.mesh.get_local_id(),
            config,
            saved,
            &self.config,
            &mut self.outputs,
        )?;
        has_guests.then(|| lobby.pack_config(&mut self.outputs));
        self.state = PeerState::Hosting(Box::new(lobby));
        Ok(())
    }

    pub(super) fn create_session_init(
        &mut self,
        descriptor: MatchDescriptor,
        packed_config: Option<bytes::Bytes>,
    ) -> SessionInit<G> {
        self.mesh.set_seats(self.now, descriptor.seat, &descriptor.directory);
        self.token_sync = TokenSync::new(
            descriptor.seat.is_some() && !self.mesh.get_peers().get_remote_seats().is_empty(),
        );
        let (ruleset, peer_config, rng) =
            (self.ruleset.clone(), self.config.clone(), self.rng.split_off());
        SessionInit { ruleset, peer_config, descriptor, packed_config, restored: None, rng }
    }

    pub(super) fn close_on_error(&mut self, result: Result<(), String>) {
        if let Err(reason) = result {
            warn!("cannot enter the match: {reason}");
            self.mesh.get_transport_mut().close_all(
                self.now,
                &CloseReason { code: CloseCode::StartFailed, text: reason.clone() },
            );
            self.state = PeerState::Closed(Some(reason));
        }
    }

    pub(super) fn handle_welcome(
        &mut self,
        descriptor: MatchDescriptor,
        packed_config: Option<bytes::Bytes>,
    ) {
        let get_holder = |seat: Seat| Some(descriptor.directory.get(seat.index())?.as_ref()?.peer);
        let is_for_local_peer =
            descriptor.seat.is_none_or(|seat| get_holder(seat) == Some(self.mesh.get_local_id()));
        if !is_for_local_peer
            || self.previous_origin_id == Some(descriptor.membership.lineage.origin_id)
        {
            return;
        } else if descriptor.seat.is_none()
            && (self.config.delay != InputDelay::Auto || self.config.seat.is_some())
        {
            return self.close_on_error(Err(
                "a spectator gives no commands, so it cannot have a delay or a seat".into(),
            ));
        }
        descriptor
            .seat
            .into_iter()
            .for_each(|_| self.mesh.set_watch_secret(self.now, self.rng.generate_secret()));
        let init = self.create_session_init(descriptor, packed_config);
        self.state = PeerState::InMatch(Box::new(Session::new(self.now, init, &mut self.outputs)));
        self.outputs.record_transition(Transition::LobbyToJoining);
    }

    pub(super) fn start_match(&mut self, prepared: PreparedMatch<G>) {
        let PeerState::Hosting(lobby) = &self.state else { return };
        let (start, visitors, seat) =
            (lobby.create_start(), lobby.list_visitors(), lobby.get_seat(self.mesh.get_local_id()));
        let members: SeatSet = (0..)
            .map(Seat)
            .zip(&start.seated_peers)
            .filter_map(|(seat, peer)| peer.and(Some(seat)))
            .collect();
        let first_turn = prepared.state.snapshot.turn();
        let info = MatchInfo {
            start_unix_s: (self.time_origin.1 + (self.now - self.time_origin.0)).as_secs(),
            first_turn,
            config_id: start.config_id,
            players: start.players,
            spectator_delay_s: start.config.get_spectator_delay_s(members),
        };
        let directory =
            start.seated_peers.iter().map(|&peer| Some(self.mesh.get_contact(peer?))).collect();
        let descriptor = MatchDescriptor {
            info,
            seat,
            directory,
            membership: MembershipConfig::new(self.rng.generate_u64(), members, first_turn),
        };
        let init = self.create_session_init(descriptor, start.packed_config);
        let session = Session::new_host(self.now, init, prepared, start.events, &mut self.outputs);
        visitors
            .into_iter()
            .for_each(|peer| session.send_welcome(&self.mesh, peer, &mut self.outputs));
        (self.state, self.hosted_config) =
            (PeerState::InMatch(Box::new(session)), Some(start.config));
        self.outputs.record_transition(Transition::LobbyToPlaying);
    }

    pub(super) fn start_rematch(&mut self) {
        let PeerState::InMatch(session) = &self.state else { return };
        let (seat, played_config) =
            (session.get_seat(), session.get_replica().map(|replica| replica.get_config().clone()));
        self.previous_origin_id = Some(session.get_membership().get_config().lineage.origin_id);
        (self.is_rematch_requested, self.is_dirty, self.config.corrupt_at) = (false, true, None);
        self.outputs.start_generation();
        self.outputs.record_transition(Transition::EndedToLobby);
        self.mesh.set_seats(self.now, None, &[]);
        seat.into_iter()
            .for_each(|_| self.mesh.set_watch_secret(self.now, self.rng.generate_secret()));
        match (&self.join_method, self.hosted_config.take().or(played_config)) {
            (JoinMethod::Invited(invite), _) => {
                self.config.seat = None;
                self.state = PeerState::Visiting(Box::new(LobbyClient::new(
                    self.now,
                    &self.mesh,
                    invite.peer,
                    &self.config,
                    seat,
                )));
            }
            (JoinMethod::Hosted(_), Some(config)) => {
                let mut config = std::sync::Arc::unwrap_or_clone(config);
                config.setup.seed = self.rng.generate_u64();
                self.config.seat =
                    seat.filter(|seat| config.setup.players[seat.index()].bot.is_none());
                let result = self.open_lobby(config, None, !self.mesh.get_addresses().is_empty());
                self.close_on_error(result.map_err(|error| error.to_string()));
            }
            (JoinMethod::Hosted(_), None) => {
                self.close_on_error(Err("the match's settings never arrived".into()))
            }
        }
    }
}

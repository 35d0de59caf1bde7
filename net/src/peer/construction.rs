//! The ways to create a peer.

use super::{Peer, PeerInit, PeerState};
use crate::config::{MatchConfig, PeerConfig};
use crate::error::Error;
use crate::invite::Invite;
use crate::limits;
use crate::lobby::{LobbyClient, STAND_IN_LEVEL, SavedGame};
use crate::mesh::Mesh;
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::rejoin_token::{JoinMethod, RejoinToken};
use crate::session::{Session, SessionInit};
use crate::token_sync::TokenSync;
use crate::transport::Transport;
use crate::wire::{HelloPayload, PeerAddresses, ProcessId, SecretRng};
use std::net::SocketAddr;
use warstep_engine::{Game, Ruleset};

impl<G: Game> Peer<G> {
    pub(super) fn new(
        init: PeerInit,
        ruleset: Ruleset<G>,
        key_seed: Option<[u8; 32]>,
        invited: Option<JoinMethod>,
    ) -> Self {
        let PeerInit { now, unix_time, seed, config } = init;
        let mut rng = SecretRng::new(&seed);
        let mut generate_seed = || -> [u8; 32] {
            [(); 2]
                .map(|()| rng.generate_secret().0)
                .as_flattened()
                .try_into()
                .expect("two secrets have 32 bytes")
        };
        let key_seed = key_seed.unwrap_or_else(&mut generate_seed);
        let transport = Transport::new(&key_seed, generate_seed());
        let join_method = invited.unwrap_or_else(|| JoinMethod::Hosted(rng.generate_secret()));
        let (JoinMethod::Hosted(secret) | JoinMethod::Invited(Invite { secret, .. })) = join_method;
        let process = ProcessId {
            start_unix_ms: unix_time.as_millis() as u64,
            nonce: rng.generate_u64() as u32,
        };
        let hello = HelloPayload {
            identity: ruleset.identity().clone(),
            secret,
            process,
            name: limits::sanitize_name(&config.name),
            addresses: Vec::new(),
        };
        let mut mesh = Mesh::new(transport, hello);
        if matches!(join_method, JoinMethod::Hosted(_)) {
            mesh.set_guest_secret(secret);
            mesh.set_watch_secret(now, rng.generate_secret());
        }
        Self {
            state: PeerState::Closed(None),
            mesh,
            outputs: Outputs::new(),
            config,
            ruleset,
            join_method,
            hosted_config: None,
            key_seed,
            token_sync: TokenSync::default(),
            rng,
            now,
            time_origin: (now, unix_time),
            cleanup_deadline: now,
            is_dirty: true,
            previous_origin_id: None,
            is_rematch_requested: false,
            is_quitting: false,
            has_left: false,
        }
    }

    /// Opens a lobby, for a new match or to play on from `saved`.
    pub fn host(
        init: PeerInit,
        ruleset: Ruleset<G>,
        config: MatchConfig,
        saved: Option<SavedGame>,
    ) -> Result<Self, Error> {
        let mut peer = Self::new(init, ruleset, None, None);
        peer.open_lobby(config, saved, true)?;
        Ok(peer)
    }

    /// Plays alone. Bots take every other seat.
    pub fn solo(
        mut init: PeerInit,
        ruleset: Ruleset<G>,
        mut config: MatchConfig,
        mut saved: Option<SavedGame>,
    ) -> Result<Self, Error> {
        if let Some(saved) = &mut saved {
            saved.peer_count = 1;
        } else {
            let seat = init.config.seat.or_else(|| {
                config.setup.seats().find(|seat| config.setup.players[seat.index()].bot.is_none())
            });
            for other in config.setup.seats().filter(|&other| Some(other) != seat) {
                config.setup.players[other.index()].bot.get_or_insert(STAND_IN_LEVEL);
            }
        }
        init.config.auto_start = true;
        let mut peer = Self::new(init, ruleset, None, None);
        peer.open_lobby(config, saved, false)?;
        Ok(peer)
    }

    /// Takes a seat, or with a watch invite watches. `resolved` are the addresses of the invite's
    /// host name.
    pub fn join(init: PeerInit, invite: &Invite, resolved: &[SocketAddr]) -> Self {
        let mut peer =
            Self::new(init, Ruleset::native(), None, Some(JoinMethod::Invited(invite.clone())));
        let addresses =
            invite.addresses.iter().chain(resolved).copied().take(limits::ADDRESSES).collect();
        peer.config.turn_server.clone_from(&invite.turn_server);
        peer.mesh.add_known_peer(peer.now, &PeerAddresses { peer: invite.peer, addresses });
        peer.state = PeerState::Visiting(Box::new(LobbyClient::new(
            peer.now,
            &peer.mesh,
            invite.peer,
            &peer.config,
            None,
        )));
        peer
    }

    /// Takes the seat of `token` back.
    pub fn rejoin(init: PeerInit, ruleset: Ruleset<G>, token: RejoinToken) -> Self {
        let name = token.get_seat_name().unwrap_or_default().to_owned();
        let RejoinToken {
            key_seed,
            join_method,
            watch_secret,
            turn_server,
            spectator_turn_server,
            session,
            ..
        } = token;
        let config = PeerConfig { name, turn_server, spectator_turn_server, ..init.config };
        let mut peer =
            Self::new(PeerInit { config, ..init }, ruleset, Some(key_seed), Some(join_method));
        watch_secret.into_iter().for_each(|secret| peer.mesh.set_watch_secret(peer.now, secret));
        let init = SessionInit {
            restored: Some((session.voter, session.replay)),
            ..peer.create_session_init(session.descriptor, None)
        };
        peer.state = PeerState::InMatch(Box::new(Session::new(peer.now, init, &mut peer.outputs)));
        peer.outputs.record_transition(Transition::TokenToJoining);
        peer
    }
}

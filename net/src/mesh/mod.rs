//! Admits peers, keeps connections to them, and routes messages between seats.

mod admission;
mod command;
mod peer_table;
mod remote_peer;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use tracing::{debug, info, warn};
use warstep_engine::{Identity, Seat};
use web_time::Instant;

pub use command::{MeshCommand, MeshEvent};
pub use peer_table::PeerTable;
pub use remote_peer::PeerRole;

use crate::limits;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::transport::{MAX_DATAGRAM_BYTES, StreamPriority, Transport, TransportEvent};
use crate::wire::{
    self, CloseCode, CloseReason, HelloPayload, Message, PROTOCOL_VERSION, PeerAddresses, PeerId,
    RemovalReason, Secret,
};
use admission::{AcceptedSecrets, Admission};

/// Longer messages are bulk data.
const MAX_URGENT_BYTES: usize = 64 << 10;
/// A banned peer without a seat is forgotten after this long without contact.
const BAN_EXPIRY: Duration = Duration::from_secs(60);

pub struct Mesh {
    transport: Transport,
    /// What this peer says about itself. Every admitted peer has a compatible identity.
    hello: HelloPayload,
    accepted_secrets: AcceptedSecrets,
    peers: PeerTable,
    /// The address of each connection whose hello has not come yet.
    unauthenticated_peers: BTreeMap<PeerId, (SocketAddr, Instant)>,
    /// Rises whenever a seat's addresses change.
    directory_version: u32,
}

impl Mesh {
    pub fn new(transport: Transport, hello: HelloPayload) -> Self {
        let (accepted_secrets, peers, unauthenticated_peers) = Default::default();
        Self {
            transport,
            hello,
            accepted_secrets,
            peers,
            unauthenticated_peers,
            directory_version: 0,
        }
    }

    pub fn get_transport(&self) -> &Transport {
        &self.transport
    }

    pub fn get_transport_mut(&mut self) -> &mut Transport {
        &mut self.transport
    }

    pub fn get_peers(&self) -> &PeerTable {
        &self.peers
    }

    pub fn get_local_id(&self) -> PeerId {
        self.transport.get_peer_id()
    }

    pub fn get_addresses(&self) -> &[SocketAddr] {
        &self.hello.addresses
    }

    /// Also tells the peers that may dial this one.
    pub fn set_addresses(&mut self, now: Instant, mut addresses: Vec<SocketAddr>) {
        addresses.truncate(limits::ADDRESSES - 2);
        self.hello.addresses = addresses;
        self.broadcast_hello(now);
    }

    /// Switches to the rules that the inviter requires, and tells it.
    pub fn set_identity(&mut self, now: Instant, identity: Identity) {
        self.hello.identity = identity;
        self.broadcast_hello(now);
    }

    fn broadcast_hello(&mut self, now: Instant) {
        for peer in Vec::from_iter(self.peers.find_by_role(PeerRole::Known).map(|(peer, _)| peer)) {
            self.send_hello(now, peer);
        }
    }

    pub fn set_guest_secret(&mut self, secret: Secret) {
        self.accepted_secrets.guest = Some(secret);
    }

    pub fn get_watch_secret(&self) -> Option<Secret> {
        self.accepted_secrets.spectator
    }

    /// Replaces the watch secret, and disconnects the spectators.
    pub fn set_watch_secret(&mut self, now: Instant, secret: Secret) {
        self.accepted_secrets.spectator = Some(secret);
        for peer in
            Vec::from_iter(self.peers.find_by_role(PeerRole::Spectator).map(|(peer, _)| peer))
        {
            self.reject_peer(now, peer, &CloseCode::InviteRevoked.into());
        }
    }

    /// Adds a peer that needs no secret, and that this one may dial.
    pub fn add_known_peer(&mut self, now: Instant, contact: &PeerAddresses) {
        if contact.peer == self.get_local_id() {
            return;
        }
        let remote = self.peers.get_or_insert(now, contact.peer, PeerRole::Known);
        remote.role = PeerRole::Known;
        self.directory_version += u32::from(remote.add_addresses(&contact.addresses, false));
        self.transport.set_message_limit(contact.peer, limits::MESSAGE_BYTES);
    }

    /// Assigns the seats of a match, or with an empty `directory` clears them.
    pub fn set_seats(
        &mut self,
        now: Instant,
        local_seat: Option<Seat>,
        directory: &[Option<PeerAddresses>],
    ) {
        let seats = directory.iter().map(|contact| Some(contact.as_ref()?.peer)).collect();
        self.peers.set_seats(local_seat, seats);
        directory.iter().flatten().for_each(|contact| self.add_known_peer(now, contact));
        self.reset_idle_timers(now);
    }

    /// No peer counts as idle for the time before `now`.
    pub fn reset_idle_timers(&mut self, now: Instant) {
        let remotes = self.peers.iter_mut().filter(|remote| remote.ban.is_none());
        remotes.for_each(|remote| remote.last_heard_time = now);
    }

    pub fn get_contact(&self, peer: PeerId) -> PeerAddresses {
        let addresses =
            self.peers.get(peer).map_or(&self.hello.addresses, |remote| &remote.addresses);
        PeerAddresses { peer, addresses: addresses.clone() }
    }

    pub fn get_directory(&self) -> Vec<Option<PeerAddresses>> {
        self.peers.get_seated_peers().iter().map(|&peer| Some(self.get_contact(peer?))).collect()
    }

    pub fn get_directory_version(&self) -> u32 {
        self.directory_version
    }

    pub fn remove_stale_peers(&mut self, now: Instant) {
        self.peers.retain(|peer, remote| {
            let is_banned = remote.ban.is_some() && remote.get_idle_time(now) < BAN_EXPIRY;
            let is_dialled = remote.role == PeerRole::Spectator
                && remote.get_idle_time(now) < TIMEOUTS.connection_idle;
            remote.role == PeerRole::Known
                || is_banned
                || is_dialled
                || self.transport.is_connected(peer)
        });
        self.unauthenticated_peers.retain(|_, (_, time)| now < *time + TIMEOUTS.connection_idle);
    }

    pub fn execute_command(&mut self, now: Instant, command: MeshCommand) {
        match command {
            MeshCommand::Send { seat, forwarders, message } => {
                self.send_to_seat(now, seat, forwarders, message)
            }
            MeshCommand::SendToPeer(peer, message) => match self.peers.get_seat(peer) {
                Some(seat) => self.send_to_seat(now, seat, SeatSet::ALL, message),
                None => self.send_directly(now, peer, message.into_parts()),
            },
            MeshCommand::SendReliably(peer, priority, message) => {
                self.transport.send_reliably(now, peer, priority, message.into_parts());
            }
            MeshCommand::Dial(peer, pause) => self.dial_peer(now, peer, pause),
            MeshCommand::DialSpectator(PeerAddresses { peer, addresses }) => {
                self.peers
                    .get_or_insert(now, peer, PeerRole::Spectator)
                    .add_addresses(&addresses, false);
                self.dial_peer(now, peer, Duration::ZERO);
            }
            MeshCommand::Close(peer) => self.transport.close(now, peer, &CloseReason::NONE),
            MeshCommand::Reject(peer, reason) => self.reject_peer(now, peer, &reason),
            MeshCommand::Ban(peer, reason) => self.ban_peer(now, peer, reason),
            MeshCommand::MergeDirectory(directory) => {
                for contact in directory.iter().flatten() {
                    let remote = self
                        .peers
                        .get_mut(contact.peer)
                        .filter(|remote| remote.role == PeerRole::Known);
                    if let Some(remote) = remote.filter(|remote| !remote.is_heard_directly(now)) {
                        self.directory_version +=
                            u32::from(remote.add_addresses(&contact.addresses, true));
                    }
                }
            }
            MeshCommand::AddTurnAllowance => {
                self.peers.iter_mut().for_each(|remote| remote.add_turn_allowance())
            }
        }
    }

    fn dial_peer(&mut self, now: Instant, peer: PeerId, pause: Duration) {
        let is_connected = self.transport.is_connected(peer);
        if let Some(address) =
            self.peers.get_mut(peer).and_then(|remote| remote.poll_dial(now, is_connected, pause))
        {
            self.transport.dial(now, peer, address);
        }
    }

    fn reject_peer(&mut self, now: Instant, peer: PeerId, reason: &CloseReason) {
        info!(?peer, code = ?reason.code, %reason, "rejecting a peer");
        self.transport.close(now, peer, reason);
        if self.peers.get_seat(peer).is_none() {
            self.peers.retain(|other, _| other != peer);
        }
    }

    fn ban_peer(&mut self, now: Instant, peer: PeerId, reason: CloseReason) {
        let seat = self.peers.get_seat(peer).map(|seat| seat.0);
        if let Some(remote) = self.peers.get_mut(peer).filter(|remote| remote.ban.is_none()) {
            warn!(?peer, seat, code = ?reason.code, "banning a peer");
            self.transport.close(now, peer, &reason);
            remote.ban = Some(reason);
        }
    }

    fn send_to_seat(&mut self, now: Instant, seat: Seat, forwarders: SeatSet, message: Message) {
        let Some(peer) = self.peers.get_peer(seat) else { return };
        let parts = message.into_parts();
        let is_direct = self.peers.is_direct(now, seat);
        let forwarder =
            if is_direct { None } else { self.peers.find_forwarder(now, seat, forwarders) };
        if let Some(forwarder) = forwarder {
            self.send_directly(
                now,
                forwarder,
                Message::Forward(seat, parts.concat().into()).into_parts(),
            );
        }
        // Short messages go directly as well, which detects when that route works again.
        if forwarder.is_none() || parts[0].len() + parts[1].len() <= MAX_DATAGRAM_BYTES {
            self.send_directly(now, peer, parts);
        }
    }

    fn send_directly(&mut self, now: Instant, peer: PeerId, parts: [Bytes; 2]) {
        let length = parts[0].len() + parts[1].len();
        if length <= MAX_DATAGRAM_BYTES {
            return self.transport.send_datagram(now, peer, parts.concat().into());
        }
        let backlog = self.transport.get_backlog(peer);
        let has_capacity = self.transport.is_connected(peer) && backlog < 4 * limits::PENDING_BYTES;
        let remote = self.peers.get_mut(peer).filter(|_| has_capacity);
        if remote.is_some_and(|remote| remote.is_new_message(now, &parts, backlog)) {
            let priority = if length > MAX_URGENT_BYTES {
                StreamPriority::Bulk
            } else {
                StreamPriority::Urgent
            };
            self.transport.send_reliably(now, peer, priority, parts);
        }
    }

    /// `observe` is given the bytes of each message that arrives.
    pub fn poll_event(
        &mut self,
        now: Instant,
        mut observe: impl FnMut(&Bytes),
    ) -> Option<MeshEvent> {
        loop {
            let event = match self.transport.poll_event(now)? {
                TransportEvent::Connected(peer, address) => {
                    self.handle_connected(now, peer, address)
                }
                TransportEvent::Message(peer, bytes) => {
                    observe(&bytes);
                    self.handle_message(now, peer, &bytes)
                }
                TransportEvent::Oversized(peer) => {
                    self.report_violation(now, peer, RemovalReason::Oversized)
                }
                TransportEvent::Lost(peer, reason) => {
                    let (seat, code) = (
                        self.peers.get_seat(peer).map(|seat| seat.0),
                        reason.as_ref().map(|reason| reason.code),
                    );
                    info!(?peer, seat, ?code, "connection lost");
                    reason.map(|reason| MeshEvent::Closed(peer, reason))
                }
                TransportEvent::WrongKey => Some(MeshEvent::WrongKey),
            };
            if let Some(MeshEvent::Message(peer, message)) = &event {
                self.record_heard_seats(*peer, message);
            }
            if event.is_some() {
                return event;
            }
        }
    }

    fn record_heard_seats(&mut self, peer: PeerId, message: &Message) {
        let heard_seats = match message {
            Message::Input(input) => input.heard_seats,
            Message::Heartbeat(heartbeat) => heartbeat.heard_seats,
            _ => return,
        };
        self.peers.get_mut(peer).into_iter().for_each(|remote| remote.heard_seats = heard_seats);
    }

    fn handle_connected(
        &mut self,
        now: Instant,
        peer: PeerId,
        address: SocketAddr,
    ) -> Option<MeshEvent> {
        debug!(
            ?peer,
            seat = self.peers.get_seat(peer).map(|seat| seat.0),
            is_relayed = wire::is_relayed(address),
            "connected"
        );
        let Some(remote) = self.peers.get_mut(peer) else {
            self.unauthenticated_peers.insert(peer, (address, now));
            return None;
        };
        if let Some(reason) = &remote.ban {
            self.transport.close(now, peer, reason);
            return None;
        }
        let is_known = remote.role == PeerRole::Known;
        self.directory_version += u32::from(remote.handle_connected(now, address) && is_known);
        self.transport.set_message_limit(peer, remote.role.get_message_limit());
        if is_known {
            self.send_hello(now, peer);
        }
        Some(MeshEvent::Connected(peer))
    }

    fn send_hello(&mut self, now: Instant, peer: PeerId) {
        let hello = Message::Hello {
            protocol: PROTOCOL_VERSION,
            game: self.hello.identity.game.clone(),
            rules: self.hello.identity.rules_version,
            payload: wire::encode(&self.hello),
        };
        self.transport.send_reliably(now, peer, StreamPriority::Urgent, hello.into_parts());
    }

    fn handle_message(&mut self, now: Instant, peer: PeerId, bytes: &Bytes) -> Option<MeshEvent> {
        if self.peers.get_mut(peer).is_some_and(|remote| !remote.count_direct_message(now)) {
            return self.report_violation(now, peer, RemovalReason::RateLimitExceeded);
        }
        match Message::from_bytes(bytes) {
            Some(Message::Hello { protocol, game, payload, .. }) => {
                let result = self.handle_hello(now, peer, protocol, &game, &payload);
                result.unwrap_or_else(|reason| self.reject_peer(now, peer, &reason));
                None
            }
            _ if self.peers.get(peer).is_none() => None,
            Some(Message::Forward(seat, inner)) => {
                let message = Message::Forwarded(self.peers.get_seat(peer)?, inner);
                self.send_directly(now, self.peers.get_peer(seat)?, message.into_parts());
                None
            }
            Some(Message::Forwarded(seat, inner)) => {
                let sender = self.peers.get_seat(peer).and(self.peers.get_peer(seat))?;
                self.peers.get_mut(sender).filter(|remote| remote.ban.is_none())?.last_heard_time =
                    now;
                match Message::from_bytes(&inner) {
                    Some(message) => Some(MeshEvent::Message(sender, message)),
                    None => self.report_violation(now, sender, RemovalReason::Malformed),
                }
            }
            Some(message) => Some(MeshEvent::Message(peer, message)),
            None => self.report_violation(now, peer, RemovalReason::Malformed),
        }
    }

    fn handle_hello(
        &mut self,
        now: Instant,
        peer: PeerId,
        protocol: u32,
        game: &str,
        payload: &[u8],
    ) -> Result<(), CloseReason> {
        let (identity, known_role) =
            (&self.hello.identity, self.peers.get(peer).map(|remote| remote.role));
        let Admission::Admitted(role, hello) =
            self.accepted_secrets.check_hello(identity, known_role, protocol, game, payload)?
        else {
            if self.transport.get_backlog(peer) == 0 {
                let message = Message::RequiredRules(Box::new(identity.clone()));
                self.transport.send_reliably(
                    now,
                    peer,
                    StreamPriority::Urgent,
                    message.into_parts(),
                );
            }
            return Ok(());
        };
        let visitors = [PeerRole::Guest, PeerRole::Spectator]
            .map(|role| self.peers.find_by_role(role).count());
        if known_role.is_none() && visitors.iter().sum::<usize>() >= limits::VISITORS {
            return Err(CloseCode::TooManySpectators.into());
        }
        let remote = self.peers.get_or_insert(now, peer, role);
        if let Some((address, _)) = self.unauthenticated_peers.remove(&peer) {
            remote.handle_connected(now, address);
        }
        if !remote.accept_process(hello.process) {
            warn!(?peer, "an earlier process still uses this peer's key");
            self.transport.close_active(now, peer, &CloseCode::SeatTaken.into());
            return Ok(());
        }
        self.transport.set_process(now, peer, hello.process);
        remote.name = limits::sanitize_name(&hello.name);
        let has_moved = remote.add_addresses(&hello.addresses, false);
        self.directory_version += u32::from(has_moved && role == PeerRole::Known);
        self.transport.set_message_limit(peer, role.get_message_limit());
        Ok(())
    }

    fn report_violation(
        &mut self,
        now: Instant,
        peer: PeerId,
        reason: RemovalReason,
    ) -> Option<MeshEvent> {
        self.ban_peer(now, peer, CloseCode::Removed(reason).into());
        Some(MeshEvent::ProtocolViolation(peer, reason))
    }
}

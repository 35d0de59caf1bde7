//! Encrypted connections between keys, with no I/O: packets and time go in, packets come out.

mod config;
mod congestion;
mod identity;
mod streams;

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quinn_proto::{
    ClientConfig, Connection, ConnectionError, ConnectionHandle, ConnectionId, DatagramEvent,
    Endpoint, Incoming, ServerConfig, TransportConfig,
};
use rustls::pki_types::CertificateDer;
use warstep_engine::Rng;
use web_time::Instant;

pub use config::MAX_PACKET_BYTES;
pub use streams::{Download, StreamPriority};

use crate::limits;
use crate::wire::{CloseCode, CloseReason, PeerId, ProcessId, RemovalReason, hash};
use identity::KeyPair;
use streams::MessageStreams;

/// The largest message that fits in one packet beside QUIC's own frames.
pub const MAX_DATAGRAM_BYTES: usize = 1080;

/// Connections that are not trusted yet: with more, addresses must be proved, and then it is full.
const RETRY_THRESHOLD: usize = 16;
const MAX_UNAUTHENTICATED: usize = 128;
const AUTHENTICATION_TIMEOUT: Duration = Duration::from_secs(8);
/// Acknowledgements wait this long for a message of ours to travel with.
const MAX_ACK_DELAY: Duration = Duration::from_millis(250);
/// They do not wait for this long after a stream was used, so that its losses are mended quickly.
const IMMEDIATE_ACK_TIME: Duration = Duration::from_millis(1500);

/// A UDP payload to send.
#[derive(Clone, Debug)]
pub struct Transmit {
    /// Where it goes.
    pub destination: SocketAddr,
    /// The local address that the other end dialled, from which it expects the reply.
    pub source_ip: Option<IpAddr>,
    /// The payload.
    pub bytes: Vec<u8>,
}

impl Transmit {
    fn from_quic(transmit: &quinn_proto::Transmit, buffer: &[u8]) -> Self {
        Self {
            destination: transmit.destination,
            source_ip: transmit.src_ip,
            bytes: buffer.to_vec(),
        }
    }
}

pub enum TransportEvent {
    /// Messages to this peer now go on a new connection. Earlier ones may have been lost.
    Connected(PeerId, SocketAddr),
    Message(PeerId, Bytes),
    Oversized(PeerId),
    /// Its last connection has ended, with its reason if it closed it.
    Lost(PeerId, Option<CloseReason>),
    /// A dial was answered by a peer with another key.
    WrongKey,
}

struct ConnectionState {
    connection: Connection,
    streams: MessageStreams,
    /// Known from the start for our own dials, and after the handshake for others'.
    peer: Option<PeerId>,
    is_established: bool,
    /// The process at its other end, once that has said.
    process: Option<ProcessId>,
    /// The longest message that it may send, once it is trusted.
    message_limit: Option<usize>,
    open_time: Instant,
    immediate_ack_deadline: Instant,
    /// When QUIC is next asked for packets, if it has had an event since it was last.
    flush_deadline: Option<Instant>,
}

impl ConnectionState {
    fn flush_by(&mut self, time: Instant) {
        self.flush_deadline = Some(self.flush_deadline.map_or(time, |deadline| deadline.min(time)));
    }

    fn schedule_flush(&mut self, now: Instant) {
        let eager = !self.is_established
            || now < self.immediate_ack_deadline
            || self.connection.is_closed();
        self.flush_by(if eager { now } else { now + MAX_ACK_DELAY });
    }

    fn close(&mut self, now: Instant, reason: &CloseReason) {
        self.connection.close(now, reason.code.to_number().into(), reason.text.clone().into());
        self.flush_by(now);
    }
}

pub struct Transport {
    endpoint: Endpoint,
    identity: KeyPair,
    config: Arc<TransportConfig>,
    rng: Rng,
    connections: BTreeMap<ConnectionHandle, ConnectionState>,
    active: BTreeMap<PeerId, ConnectionHandle>,
    /// Connections that may have something to tell.
    readable: VecDeque<ConnectionHandle>,
    events: VecDeque<TransportEvent>,
    packets: VecDeque<Transmit>,
    buffer: Vec<u8>,
}

impl Transport {
    /// With the same seeds and inputs, a run has the same packet sizes and timing.
    pub fn new(key_seed: &[u8; 32], seed: [u8; 32]) -> Self {
        let identity = KeyPair::new(key_seed);
        let config = config::create_transport_config();
        let mut server = ServerConfig::with_crypto(identity.create_server_config());
        // A peer that moves dials again, which works from either end and tells the others where it is.
        server.transport_config(config.clone()).migration(false);
        let mut rng = Rng::new(u128::from_le_bytes(hash(&[b"ids", &seed])) as u64);
        let endpoint = config::create_endpoint_config(rng.next_u64());
        Self {
            endpoint: Endpoint::new(endpoint, Some(Arc::new(server)), false, Some(seed)),
            identity,
            config,
            rng,
            connections: BTreeMap::new(),
            active: BTreeMap::new(),
            readable: VecDeque::new(),
            events: VecDeque::new(),
            packets: VecDeque::new(),
            buffer: Vec::new(),
        }
    }

    pub fn get_peer_id(&self) -> PeerId {
        self.identity.get_peer_id()
    }

    /// Starts a handshake, unless one with that address is under way.
    pub fn dial(&mut self, now: Instant, peer: PeerId, address: SocketAddr) {
        let mut pending = self.connections.values_mut().filter(|state| {
            let connection = &state.connection;
            state.peer == Some(peer)
                && connection.is_handshaking()
                && connection.remote_address() == address
        });
        // QUIC backs off without limit, so an old attempt is given up for a fresh one.
        match pending.next() {
            Some(state) if now < state.open_time + Duration::from_secs(4) => return,
            Some(state) => state.close(now, &CloseReason::NONE),
            None => {}
        }
        let first_id = ConnectionId::new(&self.rng.next_u64().to_le_bytes());
        let mut config = ClientConfig::new(self.identity.create_client_config(peer));
        config.transport_config(self.config.clone());
        config.initial_dst_cid_provider(Arc::new(move || first_id));
        if let Ok((handle, connection)) = self.endpoint.connect(now, config, address, "warstep") {
            self.add_connection(now, handle, connection, Some(peer));
        }
    }

    fn add_connection(
        &mut self,
        now: Instant,
        id: ConnectionHandle,
        connection: Connection,
        peer: Option<PeerId>,
    ) {
        let state = ConnectionState {
            connection,
            streams: MessageStreams::new(now),
            peer,
            is_established: false,
            process: None,
            message_limit: peer.map(|_| limits::MESSAGE_BYTES),
            open_time: now,
            immediate_ack_deadline: now,
            flush_deadline: Some(now),
        };
        self.connections.insert(id, state);
        self.readable.push_back(id);
    }

    pub fn handle_datagram(
        &mut self,
        now: Instant,
        from: SocketAddr,
        local_ip: Option<IpAddr>,
        bytes: &[u8],
    ) {
        if bytes.len() > usize::from(MAX_PACKET_BYTES) {
            return;
        }
        self.buffer.clear();
        match self.endpoint.handle(now, from, local_ip, None, bytes.into(), &mut self.buffer) {
            Some(DatagramEvent::ConnectionEvent(id, event)) => {
                if let Some(state) = self.connections.get_mut(&id) {
                    state.connection.handle_event(event);
                    state.schedule_flush(now);
                    self.readable.push_back(id);
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.accept_incoming(now, incoming),
            Some(DatagramEvent::Response(transmit)) => self.queue_response(&transmit),
            None => {}
        }
    }

    fn accept_incoming(&mut self, now: Instant, incoming: Incoming) {
        let unauthenticated_count =
            self.connections.values().filter(|state| state.message_limit.is_none()).count();
        if unauthenticated_count >= MAX_UNAUTHENTICATED {
            self.endpoint.ignore(incoming);
        } else if unauthenticated_count >= RETRY_THRESHOLD && incoming.may_retry() {
            if let Ok(transmit) = self.endpoint.retry(incoming, &mut self.buffer) {
                self.queue_response(&transmit);
            }
        } else if let Ok((id, connection)) =
            self.endpoint.accept(incoming, now, &mut self.buffer, None)
        {
            self.add_connection(now, id, connection, None);
        }
    }

    fn queue_response(&mut self, transmit: &quinn_proto::Transmit) {
        self.packets.push_back(Transmit::from_quic(transmit, &self.buffer));
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        for (&id, state) in &mut self.connections {
            if state.connection.poll_timeout().is_some_and(|deadline| deadline <= now) {
                state.connection.handle_timeout(now);
                state.schedule_flush(now);
                self.readable.push_back(id);
            }
            let has_timed_out =
                state.message_limit.is_none() && now >= state.open_time + AUTHENTICATION_TIMEOUT;
            if has_timed_out && !state.connection.is_closed() {
                state.close(now, &CloseReason::NONE);
                self.active.retain(|_, active| *active != id);
            }
        }
    }

    pub fn poll_timeout(&mut self) -> Option<Instant> {
        let deadlines = |state: &mut ConnectionState| {
            [state.connection.poll_timeout(), state.flush_deadline, state.streams.poll_timeout()]
        };
        self.connections.values_mut().flat_map(deadlines).flatten().min()
    }

    /// Messages are read one at a time, so that [`Transport::set_message_limit`] holds for the next.
    pub fn poll_event(&mut self, now: Instant) -> Option<TransportEvent> {
        while self.events.is_empty() {
            let id = *self.readable.front()?;
            if !self.poll_connection(now, id) {
                self.readable.pop_front();
            }
        }
        self.events.pop_front()
    }

    /// Takes one step of what a connection has to tell, and says whether there may be more.
    fn poll_connection(&mut self, now: Instant, id: ConnectionHandle) -> bool {
        let Some(state) = self.connections.get_mut(&id) else { return false };
        while let Some(event) = state.connection.poll_endpoint_events() {
            if let Some(reply) = self.endpoint.handle_event(id, event) {
                state.connection.handle_event(reply);
            }
        }
        match state.connection.poll() {
            Some(quinn_proto::Event::Connected) => self.establish(now, id),
            Some(quinn_proto::Event::ConnectionLost { reason }) => self.handle_loss(id, &reason),
            Some(quinn_proto::Event::Stream(_)) => {
                if state.streams.read_from(now, &mut state.connection) {
                    state.immediate_ack_deadline = now + IMMEDIATE_ACK_TIME;
                    state.flush_by(now);
                }
            }
            Some(_) => {}
            None if state.connection.is_drained() => _ = self.connections.remove(&id),
            None => return self.receive(now, id),
        }
        true
    }

    fn receive(&mut self, now: Instant, id: ConnectionHandle) -> bool {
        let state = self.connections.get_mut(&id).expect("the caller found it");
        let usable = state.is_established && !state.connection.is_closed();
        let Some(peer) = state.peer.filter(|_| usable) else { return false };
        let max_bytes = state.message_limit.unwrap_or(limits::VISITOR_MESSAGE_BYTES);
        let message = match state.streams.poll_message(max_bytes) {
            Ok(message) => message,
            Err(_) => {
                self.close(now, peer, &CloseCode::Removed(RemovalReason::Oversized).into());
                self.events.push_back(TransportEvent::Oversized(peer));
                return false;
            }
        };
        let Some(message) = message.or_else(|| state.connection.datagrams().recv()) else {
            return false;
        };
        self.activate(peer, id);
        self.events.push_back(TransportEvent::Message(peer, message));
        true
    }

    /// Two peers may dial each other at once, and at several addresses. The one with the lower
    /// key keeps the newest connection and closes the rest; the other follows where it speaks.
    fn establish(&mut self, now: Instant, id: ConnectionHandle) {
        let state = self.connections.get_mut(&id).expect("the caller found it");
        let identity = state.connection.crypto_session().peer_identity();
        let keys = identity.and_then(|keys| keys.downcast::<Vec<CertificateDer<'static>>>().ok());
        let Some(peer) =
            keys.and_then(|keys| keys.first().map(|peer| PeerId::from_public_key(peer)))
        else {
            return state.close(now, &CloseReason::NONE);
        };
        (state.peer, state.is_established) = (Some(peer), true);
        state.immediate_ack_deadline = now + IMMEDIATE_ACK_TIME;
        let chooses = self.identity.get_peer_id() < peer;
        for (&other, state) in &mut self.connections {
            let is_duplicate =
                other != id && state.peer == Some(peer) && !state.connection.is_closed();
            if is_duplicate && (chooses || !state.is_established) {
                state.close(now, &CloseReason::NONE);
            }
        }
        self.activate(peer, id);
    }

    fn activate(&mut self, peer: PeerId, id: ConnectionHandle) {
        if self.active.insert(peer, id) != Some(id) {
            let address = self.connections[&id].connection.remote_address();
            self.events.push_back(TransportEvent::Connected(peer, address));
        }
    }

    fn handle_loss(&mut self, id: ConnectionHandle, error: &ConnectionError) {
        let state = &self.connections[&id];
        let Some(peer) = state.peer else { return };
        let reason = match error {
            ConnectionError::TransportError(_) if !state.is_established => {
                return self.events.push_back(TransportEvent::WrongKey);
            }
            ConnectionError::ApplicationClosed(close) if !close.reason.is_empty() => {
                let code = CloseCode::from_number(close.error_code.into_inner());
                Some(CloseReason {
                    code,
                    text: limits::sanitize_line(&String::from_utf8_lossy(&close.reason)),
                })
            }
            _ => None,
        };
        if self.active.get(&peer) != Some(&id) {
            return;
        }
        self.active.remove(&peer);
        let spare = self.connections.iter().find(|(_, state)| {
            state.peer == Some(peer) && state.is_established && !state.connection.is_closed()
        });
        match spare {
            Some((&spare, _)) if reason.is_none() => self.activate(peer, spare),
            _ => self.events.push_back(TransportEvent::Lost(peer, reason)),
        }
    }

    fn get_active_mut(&mut self, peer: PeerId) -> Option<&mut ConnectionState> {
        self.connections.get_mut(self.active.get(&peer)?)
    }

    pub fn is_connected(&self, peer: PeerId) -> bool {
        self.active.contains_key(&peer)
    }

    /// Lets the peer's connection stay, and send messages of up to `max_bytes`.
    pub fn set_message_limit(&mut self, peer: PeerId, max_bytes: usize) {
        if let Some(state) = self.get_active_mut(peer) {
            state.message_limit = Some(max_bytes);
        }
    }

    /// The shortest round trip that the peer's connection has seen.
    pub fn get_round_trip(&self, peer: PeerId) -> Option<Duration> {
        Some(self.connections[self.active.get(&peer)?].connection.min_rtt())
    }

    /// Sends a message of at most [`MAX_DATAGRAM_BYTES`], which may be lost.
    pub fn send_datagram(&mut self, now: Instant, peer: PeerId, message: Bytes) {
        if let Some(state) = self.get_active_mut(peer) {
            let _ = state.connection.datagrams().send(message, true);
            state.streams.add_urgent_packets(1);
            state.flush_by(now);
        }
    }

    /// Sends a message that arrives unless the connection ends.
    pub fn send_reliably(
        &mut self,
        now: Instant,
        peer: PeerId,
        priority: StreamPriority,
        parts: [Bytes; 2],
    ) {
        if let Some(state) = self.get_active_mut(peer) {
            state.streams.push_message(priority, parts);
            state.flush_by(now);
        }
    }

    /// The bytes that wait to go to `peer`.
    pub fn get_backlog(&self, peer: PeerId) -> usize {
        self.active.get(&peer).map_or(0, |id| self.connections[id].streams.get_backlog())
    }

    /// Ends every connection with `peer`. The other end is told `reason`, unless it is empty.
    pub fn close(&mut self, now: Instant, peer: PeerId, reason: &CloseReason) {
        self.active.remove(&peer);
        let connections = self.connections.values_mut().filter(|state| state.peer == Some(peer));
        connections.for_each(|state| state.close(now, reason));
    }

    /// Ends only the connection on which `peer` spoke last.
    pub fn close_active(&mut self, now: Instant, peer: PeerId, reason: &CloseReason) {
        self.get_active_mut(peer).into_iter().for_each(|state| state.close(now, reason));
        self.active.remove(&peer);
    }

    /// Records that `process` is the one that spoke last, and ends the connections to any other
    /// process with `peer`'s key.
    pub fn set_process(&mut self, now: Instant, peer: PeerId, process: ProcessId) {
        self.get_active_mut(peer).into_iter().for_each(|state| state.process = Some(process));
        for state in self.connections.values_mut().filter(|state| state.peer == Some(peer)) {
            if state.process.take_if(|other| *other != process).is_some() {
                state.close(now, &CloseCode::SeatTaken.into());
            }
        }
    }

    pub fn get_download(&self, peer: PeerId) -> Option<Download> {
        self.connections[self.active.get(&peer)?].streams.get_download()
    }

    pub fn close_all(&mut self, now: Instant, reason: &CloseReason) {
        self.active.clear();
        self.connections.values_mut().for_each(|state| state.close(now, reason));
    }

    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        if self.packets.is_empty() {
            self.flush(now);
        }
        self.packets.pop_front()
    }

    fn flush(&mut self, now: Instant) {
        for state in self.connections.values_mut() {
            if state.connection.is_closed() {
                state.streams = MessageStreams::new(now);
            } else if state.is_established && state.streams.write_to(now, &mut state.connection) {
                state.immediate_ack_deadline = now + IMMEDIATE_ACK_TIME;
                state.flush_by(now);
            }
            if state.flush_deadline.take_if(|deadline| *deadline <= now).is_none() {
                continue;
            }
            while state.flush_deadline.is_none() {
                self.buffer.clear();
                let Some(transmit) = state.connection.poll_transmit(now, 1, &mut self.buffer)
                else {
                    state.streams.handle_drained();
                    break;
                };
                self.packets.push_back(Transmit::from_quic(&transmit, &self.buffer));
                let deadline = state.streams.charge_packet(self.buffer.len());
                state.flush_deadline = deadline.filter(|&deadline| deadline > now);
            }
        }
    }
}

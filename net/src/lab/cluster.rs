//! Real peers, QUIC and all, on a simulated network in virtual time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use warstep_engine::{Game, Input, Rng, Ruleset, Seat};
use web_time::Instant;

use super::link::{HEADER_BYTES, LinkConfig, SimulatedLink};
use super::node::{Clock, JobCosts, Node};
use crate::api::{Action, Phase, Status};
use crate::config::{MatchConfig, PeerConfig};
use crate::error::Error;
use crate::invite::Invite;
use crate::lobby::SavedGame;
use crate::metrics::MetricEvent;
use crate::peer::{Peer, PeerInit};
use crate::session::Session;
use crate::transport::{MAX_DATAGRAM_BYTES, MAX_PACKET_BYTES, StreamPriority};

/// The packets that a socket holds for a process that is not running.
const SOCKET_PACKETS: usize = 256;
/// Even a peer that is behind takes this long over each step.
const MIN_STEP_TIME: Duration = Duration::from_micros(20);
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Packets are delivered by their time, and then in the order sent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlightPacket {
    arrival_time: Duration,
    serial: u64,
    source: SocketAddr,
    destination: SocketAddr,
    bytes: Vec<u8>,
}

pub struct Cluster<G: Game> {
    origin: Instant,
    pub now: Duration,
    pub nodes: Vec<Node<G>>,
    /// Every path is `link`, but those that `links` has for a sender and a receiver.
    pub link: LinkConfig,
    pub links: BTreeMap<(usize, usize), LinkConfig>,
    simulated_links: BTreeMap<(usize, usize), SimulatedLink>,
    in_flight: BinaryHeap<Reverse<InFlightPacket>>,
    packet_count: u64,
    address_count: u32,
    turn_ticks: u8,
    rng: Rng,
    /// What each new node and peer is given.
    pub peer_config: PeerConfig,
    pub costs: JobCosts,
    pub setup_overrides: BTreeMap<String, String>,
    pub ruleset: Ruleset<G>,
    pub is_recording: bool,
    /// Chooses the metrics that the nodes keep.
    pub metric_filter: fn(&MetricEvent) -> bool,
}

impl<G: Game> Cluster<G> {
    pub fn new(seed: u64, link: LinkConfig) -> Self {
        Self {
            // Peers look back in time, which the clock must allow on every platform.
            origin: Instant::now() + Duration::from_secs(3600),
            now: Duration::ZERO,
            nodes: Vec::new(),
            link,
            links: BTreeMap::new(),
            simulated_links: BTreeMap::new(),
            in_flight: BinaryHeap::new(),
            packet_count: 0,
            address_count: 0,
            turn_ticks: 1,
            rng: Rng::new(seed),
            peer_config: PeerConfig {
                data_directory: None,
                headless: true,
                auto_start: true,
                ..PeerConfig::default()
            },
            costs: JobCosts::default(),
            setup_overrides: BTreeMap::new(),
            ruleset: Ruleset::native(),
            is_recording: false,
            metric_filter: |metric| {
                !matches!(metric, MetricEvent::MessageReceived(_) | MetricEvent::Transition(_))
            },
        }
    }

    /// The time on a node's own clock.
    pub fn get_clock(&self, node: usize) -> Instant {
        self.origin + self.nodes.get(node).map_or(Clock::TRUE, |node| node.clock).read_at(self.now)
    }

    /// From now on a node's clock runs fast by this many millionths.
    pub fn set_drift(&mut self, node: usize, drift_ppm: i128) {
        self.nodes[node].clock.set_drift(self.now, drift_ppm);
    }

    /// Stops a node's process and its clock, as a laptop's suspend does on Linux and macOS.
    pub fn suspend_node(&mut self, node: usize, duration: Duration) {
        let node = &mut self.nodes[node];
        (node.stopped_until, node.suspend_time) = (self.now + duration, Some(duration));
        node.clock.stop_until(self.now, node.stopped_until);
    }

    fn create_init(&mut self, node: usize) -> PeerInit {
        let seed = std::array::from_fn(|_| self.rng.next_u32() as u8);
        PeerInit {
            now: self.get_clock(node),
            unix_time: self.now,
            seed,
            config: self.peer_config.clone(),
        }
    }

    fn allocate_address(&mut self) -> SocketAddr {
        self.address_count += 1;
        (Ipv4Addr::from_bits(0x0a00_0000 + self.address_count), 7000).into()
    }

    /// An `index` past the last node adds one.
    fn launch_peer(&mut self, index: usize, mut peer: Peer<G>) -> usize {
        if index == self.nodes.len() {
            let address = self.allocate_address();
            self.nodes.push(Node::new(address, self.costs, self.setup_overrides.clone()));
        }
        peer.get_outputs_mut().enable_metrics();
        peer.set_addresses(self.get_clock(index), vec![self.nodes[index].address]);
        self.nodes[index].launch_peer(
            self.now,
            peer,
            self.is_recording,
            self.peer_config.data_directory.clone(),
        );
        index
    }

    pub fn add_host(
        &mut self,
        config: MatchConfig,
        saved: Option<SavedGame>,
    ) -> Result<usize, Error> {
        self.turn_ticks = config.setup.turn_ticks;
        let peer =
            Peer::host(self.create_init(self.nodes.len()), self.ruleset.clone(), config, saved)?;
        Ok(self.launch_peer(self.nodes.len(), peer))
    }

    pub fn add_guest(&mut self, invite: &Invite) -> usize {
        let peer = Peer::join(self.create_init(self.nodes.len()), invite, &[]);
        self.launch_peer(self.nodes.len(), peer)
    }

    /// Adds a node for each seat that is not the computer's, in order, and starts the match.
    /// `prepare` is called before each node is added.
    pub fn start_match(
        &mut self,
        config: MatchConfig,
        saved: Option<SavedGame>,
        mut prepare: impl FnMut(&mut Self),
    ) -> Result<(), Error> {
        let seats: Vec<Seat> = config
            .setup
            .seats()
            .filter(|seat| config.setup.players[seat.index()].bot.is_none())
            .collect();
        prepare(self);
        self.peer_config.seat = seats.first().copied();
        let host = self.add_host(config, saved)?;
        let invite = self.get_status(host).invite.expect("a host has an invite");
        for &seat in &seats[1..] {
            prepare(self);
            self.peer_config.seat = Some(seat);
            self.add_guest(&invite);
        }
        self.peer_config.seat = None;
        let nodes = host..self.nodes.len();
        let find_failure =
            |cluster: &Self| nodes.clone().find_map(|node| cluster.get_failure(node));
        let has_started = self.run_until(START_TIMEOUT, |cluster| {
            nodes.clone().all(|node| cluster.is_playing(node)) || find_failure(cluster).is_some()
        });
        let timeout =
            (!has_started).then(|| "the link is too poor for the peers to connect".into());
        find_failure(self).or(timeout).map_or(Ok(()), |reason| Err(Error::Setting(reason)))
    }

    /// A running node's peer, which acts at once on whatever is done to it.
    pub fn get_peer_mut(&mut self, node: usize) -> &mut Peer<G> {
        let node = &mut self.nodes[node];
        node.wake_time = node.wake_time.min(self.now);
        node.peer.as_mut().expect("the node is running")
    }

    pub fn get_session(&self, node: usize) -> Option<&Session<G>> {
        self.nodes[node].peer.as_ref()?.get_session()
    }

    pub fn is_playing(&self, node: usize) -> bool {
        self.get_session(node).is_some_and(Session::is_playing)
    }

    pub fn get_status(&self, node: usize) -> Status {
        self.nodes[node].peer.as_ref().map(Peer::get_status).unwrap_or_default()
    }

    pub fn get_failure(&self, node: usize) -> Option<String> {
        if let Phase::Failed(reason) = self.get_status(node).phase { Some(reason) } else { None }
    }

    pub fn send_input(&mut self, node: usize, input: Input<G::Command>) {
        let now = self.get_clock(node);
        self.get_peer_mut(node).handle_input(now, input);
    }

    pub fn send_action(&mut self, node: usize, action: Action) {
        let now = self.get_clock(node);
        self.get_peer_mut(node).handle_action(now, action);
    }

    /// Changes one field of a node's state after `turn`.
    pub fn corrupt_state(&mut self, node: usize, turn: u32) {
        let replica = self.get_peer_mut(node).get_session_mut().and_then(Session::get_replica_mut);
        replica.expect("the node has a state").set_corrupt_turn(turn);
    }

    /// Has one peer send another any bytes, as one message. Returns whether they are connected.
    pub fn inject_message(&mut self, sender: usize, receiver: usize, bytes: &[u8]) -> bool {
        let (peer, now) = (self.get_peer_mut(receiver).get_id(), self.get_clock(sender));
        let transport = self.get_peer_mut(sender).get_mesh_mut().get_transport_mut();
        match bytes.len() {
            ..=MAX_DATAGRAM_BYTES => transport.send_datagram(now, peer, bytes.to_vec().into()),
            _ => transport.send_reliably(
                now,
                peer,
                StreamPriority::Urgent,
                [bytes.to_vec().into(), Default::default()],
            ),
        }
        transport.is_connected(peer)
    }

    /// Starts a process from the token of a killed one. Returns whether there is a token.
    pub fn restart_node(&mut self, node: usize) -> bool {
        let Some(token) = self.nodes[node]
            .token
            .as_ref()
            .and_then(|token| crate::RejoinToken::from_bytes(&token.to_bytes()))
        else {
            return false;
        };
        let peer = Peer::rejoin(self.create_init(node), self.ruleset.clone(), token);
        self.launch_peer(node, peer);
        true
    }

    /// Gives a node a new address, as another network does.
    pub fn change_address(&mut self, node: usize) {
        self.nodes[node].address = self.allocate_address();
    }

    /// Sets the paths between two nodes, in both directions.
    pub fn set_links(&mut self, first: usize, second: usize, link: LinkConfig) {
        self.links.extend([((first, second), link), ((second, first), link)]);
    }

    /// Runs until `is_done`, which is asked every 10 ms. Returns false after `timeout`.
    pub fn run_until(
        &mut self,
        timeout: Duration,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let end_time = self.now + timeout;
        while !is_done(self) {
            if self.now >= end_time {
                return false;
            }
            self.run_for(Duration::from_millis(10));
        }
        true
    }

    pub fn run_for(&mut self, duration: Duration) {
        let end_time = self.now + duration;
        loop {
            let running = self.nodes.iter().enumerate().filter(|(_, node)| node.peer.is_some());
            let waking =
                running.map(|(index, node)| (node.wake_time.max(node.stopped_until), index)).min();
            let waking = waking.filter(|&(time, _)| time <= end_time);
            let horizon = waking.map_or(end_time, |(time, _)| time);
            if self.in_flight.peek().is_some_and(|packet| packet.0.arrival_time <= horizon) {
                let Reverse(packet) = self.in_flight.pop().expect("there is one");
                self.now = self.now.max(packet.arrival_time);
                self.deliver_packet(packet);
            } else if let Some((time, index)) = waking {
                self.now = self.now.max(time);
                self.wake_node(index);
            } else {
                return self.now = end_time;
            }
        }
    }

    fn deliver_packet(&mut self, packet: InFlightPacket) {
        let Some(node) = self
            .nodes
            .iter_mut()
            .find(|node| node.address == packet.destination && node.peer.is_some())
        else {
            return;
        };
        if node.stopped_until <= packet.arrival_time
            || (node.suspend_time.is_none() && node.inbox.len() < SOCKET_PACKETS)
        {
            node.inbox.push((packet.source, packet.bytes));
            node.wake_time = node.wake_time.min(packet.arrival_time);
        }
    }

    fn wake_node(&mut self, index: usize) {
        let (clock, now, node) = (self.get_clock(index), self.now, &mut self.nodes[index]);
        let mut peer = node.peer.take().expect("only running nodes wake");
        let _span = tracing::info_span!("node", index, time_ms = now.as_millis()).entered();
        node.suspend_time
            .take()
            .into_iter()
            .for_each(|duration| peer.handle_suspend(clock, duration));
        node.inbox
            .drain(..)
            .for_each(|(source, bytes)| peer.handle_datagram(clock, source, None, &bytes));
        let mut has_result = true;
        while std::mem::take(&mut has_result) {
            peer.handle_timeout(clock);
            std::iter::from_fn(|| peer.poll_job())
                .for_each(|job| node.submit_job(now, job, self.turn_ticks));
            while let Some(result) = node.poll_job_result(now) {
                peer.handle_job_result(clock, result);
                has_result = true;
            }
        }
        node.events.extend(std::iter::from_fn(|| peer.poll_event()).map(|event| (now, event)));
        let metrics = std::iter::from_fn(|| peer.get_outputs_mut().poll_metric());
        node.metrics.extend(metrics.filter(self.metric_filter).map(|metric| (now, metric)));
        while let Some(transmit) = peer.poll_transmit() {
            self.send_packet(index, transmit.destination, transmit.bytes);
        }
        let node = &mut self.nodes[index];
        let deadline = node.clock.to_true_time(peer.poll_timeout() - self.origin);
        node.wake_time = node
            .get_next_job_time()
            .map_or(deadline, |time| time.min(deadline))
            .max(now + MIN_STEP_TIME);
        if peer.has_left() { node.kill_peer() } else { node.peer = Some(peer) }
    }

    fn send_packet(&mut self, sender: usize, destination: SocketAddr, bytes: Vec<u8>) {
        assert!(bytes.len() <= usize::from(MAX_PACKET_BYTES), "no packet may need fragments");
        self.nodes[sender].sent_bytes += (bytes.len() + HEADER_BYTES) as u64;
        let Some(receiver) = self.nodes.iter().position(|node| node.address == destination) else {
            return;
        };
        let config = self.links.get(&(sender, receiver)).unwrap_or(&self.link);
        let link = self
            .simulated_links
            .entry((sender, receiver))
            .or_insert_with(|| SimulatedLink::new(self.rng.next_u64()));
        for arrival_time in link.send_packet(config, self.now, bytes.len()) {
            self.packet_count += 1;
            let (serial, source, bytes) =
                (self.packet_count, self.nodes[sender].address, bytes.clone());
            self.in_flight.push(Reverse(InFlightPacket {
                arrival_time,
                serial,
                source,
                destination,
                bytes,
            }));
        }
    }
}

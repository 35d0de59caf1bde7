//! What the mesh and the heartbeats say about the other peers, read-only.

use std::time::Duration;

use warstep_engine::Seat;
use web_time::Instant;

use crate::membership::HeartbeatTable;
use crate::mesh::{Mesh, PeerRole, PeerTable};
use crate::replication::SourceCandidate;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{Heartbeat, PeerAddresses, PeerId, Spectator};

/// A longer round trip was measured across a pause of one of the peers.
const MAX_ROUND_TRIP: Duration = Duration::from_millis(1300);
/// The addresses of a spectator that are passed on, for another member to dial.
const SPECTATOR_ADDRESS_COUNT: usize = 4;

#[derive(Clone, Copy)]
pub struct NetworkView<'a> {
    now: Instant,
    mesh: &'a Mesh,
    heartbeats: &'a HeartbeatTable,
}

impl<'a> NetworkView<'a> {
    pub fn new(now: Instant, mesh: &'a Mesh, heartbeats: &'a HeartbeatTable) -> Self {
        Self { now, mesh, heartbeats }
    }

    pub fn get_peers(self) -> &'a PeerTable {
        self.mesh.get_peers()
    }

    pub fn get_heartbeat(self, seat: Seat) -> Option<&'a Heartbeat> {
        self.heartbeats.get(self.now, self.get_peers().get_peer(seat)?)
    }

    pub fn iter_heartbeats(self) -> impl Iterator<Item = (PeerId, &'a Heartbeat)> {
        self.heartbeats.iter(self.now)
    }

    /// The heartbeats of the seats with which a stream can be exchanged.
    pub fn iter_direct_heartbeats(self) -> impl Iterator<Item = (PeerId, &'a Heartbeat)> {
        let peers = self.get_peers();
        self.iter_heartbeats().filter(move |&(peer, _)| {
            peers.get_seat(peer).is_some_and(|seat| peers.is_direct(self.now, seat))
        })
    }

    pub fn get_idle_time(self, seat: Seat) -> Duration {
        self.get_peers()
            .get_by_seat(seat)
            .map_or(Duration::MAX, |remote| remote.get_idle_time(self.now))
    }

    pub fn get_round_trip(self, peer: PeerId) -> Duration {
        self.mesh.get_transport().get_round_trip(peer).unwrap_or_default().min(MAX_ROUND_TRIP)
    }

    pub fn get_max_round_trip(self) -> Duration {
        self.get_peers()
            .get_seated_peers()
            .iter()
            .flatten()
            .map(|&peer| self.get_round_trip(peer))
            .max()
            .unwrap_or_default()
    }

    /// The bytes that wait to be sent to a peer, or `None` if it is not connected.
    pub fn get_backlog(self, peer: PeerId) -> Option<usize> {
        let transport = self.mesh.get_transport();
        transport.is_connected(peer).then(|| transport.get_backlog(peer))
    }

    pub fn has_backlog(self) -> bool {
        self.get_peers()
            .get_seated_peers()
            .iter()
            .flatten()
            .any(|&peer| self.get_backlog(peer) > Some(0))
    }

    /// Whether a long message is arriving from a peer.
    pub fn is_downloading(self, peer: PeerId) -> bool {
        let download = self.mesh.get_transport().get_download(peer);
        download
            .is_some_and(|download| self.now - download.last_progress_time < TIMEOUTS.disconnect)
    }

    pub fn get_downloading_seats(self) -> SeatSet {
        SeatSet::ALL.filter(|seat| {
            self.get_peers().get_peer(seat).is_some_and(|peer| self.is_downloading(peer))
        })
    }

    pub fn describe_source(self, peer: PeerId) -> SourceCandidate {
        let stream_serial =
            self.heartbeats.get(self.now, peer).and_then(|heartbeat| heartbeat.stream_serial);
        SourceCandidate {
            round_trip: self.get_round_trip(peer),
            stream_serial,
            download: self.mesh.get_transport().get_download(peer),
        }
    }

    pub fn list_spectators(self) -> Vec<Spectator> {
        let connected = self
            .get_peers()
            .find_by_role(PeerRole::Spectator)
            .filter(|&(peer, _)| self.get_backlog(peer).is_some());
        Vec::from_iter(connected.map(|(peer, remote)| {
            let addresses =
                remote.addresses.iter().copied().take(SPECTATOR_ADDRESS_COUNT).collect();
            Spectator { name: remote.name.clone(), contact: PeerAddresses { peer, addresses } }
        }))
    }
}

//! The known peers, their seats, and the route to each seat.

use std::collections::BTreeMap;
use std::time::Duration;

use warstep_engine::Seat;
use web_time::Instant;

use super::remote_peer::{PeerRole, RemotePeer};
use crate::seat_set::SeatSet;
use crate::wire::PeerId;

#[derive(Default)]
pub struct PeerTable {
    remotes: BTreeMap<PeerId, RemotePeer>,
    seats: Vec<Option<PeerId>>,
    local_seat: Option<Seat>,
}

impl PeerTable {
    pub(super) fn get_mut(&mut self, peer: PeerId) -> Option<&mut RemotePeer> {
        self.remotes.get_mut(&peer)
    }

    pub(super) fn get_or_insert(
        &mut self,
        now: Instant,
        peer: PeerId,
        role: PeerRole,
    ) -> &mut RemotePeer {
        self.remotes.entry(peer).or_insert_with(|| RemotePeer::new(now, role))
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(PeerId, &RemotePeer) -> bool) {
        self.remotes.retain(|&peer, remote| keep(peer, remote));
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut RemotePeer> {
        self.remotes.values_mut()
    }

    pub(super) fn set_seats(&mut self, local_seat: Option<Seat>, seats: Vec<Option<PeerId>>) {
        (self.local_seat, self.seats) = (local_seat, seats);
    }

    pub fn get(&self, peer: PeerId) -> Option<&RemotePeer> {
        self.remotes.get(&peer)
    }

    pub fn find_by_role(&self, role: PeerRole) -> impl Iterator<Item = (PeerId, &RemotePeer)> {
        let remotes = self.remotes.iter().filter(move |(_, remote)| remote.role == role);
        remotes.map(|(&peer, remote)| (peer, remote))
    }

    pub fn get_seated_peers(&self) -> &[Option<PeerId>] {
        &self.seats
    }

    pub fn get_peer(&self, seat: Seat) -> Option<PeerId> {
        *self.seats.get(seat.index())?
    }

    pub fn get_seat(&self, peer: PeerId) -> Option<Seat> {
        self.seats.iter().position(|&seated| seated == Some(peer)).map(|index| Seat(index as u8))
    }

    pub fn get_by_seat(&self, seat: Seat) -> Option<&RemotePeer> {
        self.get(self.get_peer(seat)?)
    }

    pub fn get_remote_seats(&self) -> SeatSet {
        SeatSet::ALL.filter(|seat| Some(seat) != self.local_seat && self.get_peer(seat).is_some())
    }

    pub fn is_spectator(&self, peer: PeerId) -> bool {
        self.get(peer).is_some_and(|remote| remote.role == PeerRole::Spectator)
    }

    /// How long ago `peer` was last heard, by any route.
    pub fn get_idle_time(&self, now: Instant, peer: PeerId) -> Duration {
        self.get(peer).map_or(Duration::MAX, |remote| remote.get_idle_time(now))
    }

    /// The seats that this peer hears directly.
    pub fn get_heard_seats(&self, now: Instant) -> SeatSet {
        SeatSet::ALL.filter(|seat| {
            self.get_by_seat(seat).is_some_and(|remote| remote.is_heard_directly(now))
        })
    }

    /// The seats that a directly heard seat reports hearing.
    pub fn get_indirectly_heard_seats(&self, now: Instant) -> SeatSet {
        let remotes = self.get_heard_seats(now).iter().filter_map(|seat| self.get_by_seat(seat));
        remotes.fold(SeatSet::NONE, |seats, remote| seats | remote.heard_seats)
    }

    /// Whether this peer and `seat` hear each other directly.
    pub fn is_direct(&self, now: Instant, seat: Seat) -> bool {
        self.get_by_seat(seat).is_some_and(|remote| {
            remote.is_heard_directly(now)
                && self.local_seat.is_none_or(|local| remote.heard_seats.contains(local))
        })
    }

    pub fn has_route(&self, now: Instant, seat: Seat) -> bool {
        self.get_by_seat(seat).is_some_and(|remote| remote.ban.is_none())
            && (self.is_direct(now, seat) || self.find_forwarder(now, seat, SeatSet::ALL).is_some())
    }

    /// One of `allowed` that reaches both this peer and `seat`, preferably one that `seat` hears.
    pub fn find_forwarder(&self, now: Instant, seat: Seat, allowed: SeatSet) -> Option<PeerId> {
        self.local_seat?;
        let forwarders = (self.get_remote_seats() & allowed).filter(|forwarder| {
            self.is_direct(now, forwarder)
                && self
                    .get_by_seat(forwarder)
                    .is_some_and(|remote| remote.heard_seats.contains(seat))
        });
        let confirmed = forwarders & self.get_by_seat(seat)?.heard_seats;
        self.get_peer(confirmed.get_lowest().or(forwarders.get_lowest())?)
    }
}

//! The latest heartbeat of each peer.

use std::collections::BTreeMap;

use web_time::Instant;

use crate::timeouts::TIMEOUTS;
use crate::wire::{Heartbeat, PeerId};

#[derive(Default)]
pub struct HeartbeatTable {
    heartbeats: BTreeMap<PeerId, (Heartbeat, Instant)>,
}

impl HeartbeatTable {
    /// Returns whether the peer's membership requests have changed.
    pub fn insert(&mut self, now: Instant, peer: PeerId, heartbeat: Heartbeat) -> bool {
        let has_changed =
            self.get(now, peer).is_none_or(|last| last.requests != heartbeat.requests);
        self.heartbeats.insert(peer, (heartbeat, now));
        has_changed
    }

    pub fn remove(&mut self, peer: PeerId) {
        self.heartbeats.remove(&peer);
    }

    pub fn remove_expired(&mut self, now: Instant) {
        self.heartbeats.retain(|_, (_, time)| now - *time < TIMEOUTS.heartbeat_expiry);
    }

    pub fn get(&self, now: Instant, peer: PeerId) -> Option<&Heartbeat> {
        let (heartbeat, time) = self.heartbeats.get(&peer)?;
        (now - *time < TIMEOUTS.heartbeat_expiry).then_some(heartbeat)
    }

    pub fn iter(&self, now: Instant) -> impl Iterator<Item = (PeerId, &Heartbeat)> {
        self.heartbeats.keys().filter_map(move |&peer| Some((peer, self.get(now, peer)?)))
    }
}

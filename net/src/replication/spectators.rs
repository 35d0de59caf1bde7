//! Lists every player's spectators to every other, and takes over those of a player that has gone.

use std::collections::BTreeMap;
use std::time::Duration;

use warstep_engine::{MAX_SEATS, Seat};
use web_time::Instant;

use crate::api::Event;
use crate::limits::sanitize_name;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{PeerAddresses, PeerId, Spectator};

/// A list is sent this many times after a change, and after that repeated unless it is empty.
const CHANGE_TRANSMISSIONS: u8 = 4;
const CHANGE_INTERVAL: Duration = Duration::from_millis(500);
const REPEAT_INTERVAL: Duration = Duration::from_secs(5);

pub enum SpectatorOutput {
    Broadcast(Vec<Spectator>),
    /// A spectator knows only its inviter's address, so the others must reach out to it.
    Dial(PeerAddresses),
    Adopted,
    Event(Event),
}

#[derive(Default)]
pub struct SpectatorRegistry {
    local: Vec<Spectator>,
    remote: [Vec<Spectator>; MAX_SEATS],
    /// The spectators of lost seats, each with the time at which it is given up.
    orphans: BTreeMap<PeerId, (Spectator, Instant)>,
    announced: BTreeMap<PeerId, String>,
    remaining_transmissions: u8,
    last_send_time: Option<Instant>,
}

impl SpectatorRegistry {
    pub fn get_names(&self) -> Vec<String> {
        self.announced.values().cloned().collect()
    }

    pub fn handle_list(&mut self, seat: Seat, spectators: Vec<Spectator>) {
        self.remote[seat.index()] = spectators;
    }

    /// `local` are the connected spectators. With `should_adopt`, this peer dials the orphans.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        local: Vec<Spectator>,
        lost_seats: SeatSet,
        should_adopt: bool,
    ) -> Vec<SpectatorOutput> {
        let mut outputs = Vec::new();
        if local != self.local {
            (self.local, self.remaining_transmissions) = (local, CHANGE_TRANSMISSIONS);
        }
        let interval =
            if self.remaining_transmissions > 0 { CHANGE_INTERVAL } else { REPEAT_INTERVAL };
        let has_news = self.remaining_transmissions > 0 || !self.local.is_empty();
        if has_news && self.last_send_time.is_none_or(|time| now - time >= interval) {
            (self.last_send_time, self.remaining_transmissions) =
                (Some(now), self.remaining_transmissions.saturating_sub(1));
            outputs.push(SpectatorOutput::Broadcast(self.local.clone()));
        }
        for spectator in
            lost_seats.iter().flat_map(|seat| std::mem::take(&mut self.remote[seat.index()]))
        {
            self.orphans
                .insert(spectator.contact.peer, (spectator, now + TIMEOUTS.spectator_source));
        }
        let mut names = BTreeMap::new();
        for spectator in self.local.iter().chain(self.remote.iter().flatten()) {
            names.insert(spectator.contact.peer, sanitize_name(&spectator.name));
            outputs.extend(
                self.orphans.remove(&spectator.contact.peer).map(|_| SpectatorOutput::Adopted),
            );
        }
        self.orphans.retain(|_, (_, deadline)| now < *deadline);
        for (&peer, (spectator, _)) in &self.orphans {
            names.insert(peer, sanitize_name(&spectator.name));
            outputs.extend(should_adopt.then(|| SpectatorOutput::Dial(spectator.contact.clone())));
        }
        for (from, to, has_joined) in
            [(&self.announced, &names, false), (&names, &self.announced, true)]
        {
            let changed = from.iter().filter(|(peer, _)| !to.contains_key(peer));
            outputs.extend(changed.map(|(_, name)| {
                SpectatorOutput::Event(Event::Spectator { name: name.clone(), has_joined })
            }));
        }
        self.announced = names;
        outputs
    }
}

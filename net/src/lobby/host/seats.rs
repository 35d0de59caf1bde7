//! Who sits where, and under which name.

use super::{LobbyHost, Occupant};
use crate::config::MatchConfig;
use crate::error::Error;
use crate::limits::sanitize_name;
use crate::lobby::seating::find_claimed_seats;
use crate::mesh::MeshCommand;
use crate::outputs::Outputs;
use crate::seat_set::SeatSet;
use crate::wire::{CloseCode, CloseReason, LobbyMessage, Message, PeerId, SeatClaim};
use std::sync::Arc;
use warstep_engine::{Game, Player, Seat};
use web_time::Instant;

impl LobbyHost {
    /// In a resumed match a person may take over from the computer, too.
    pub(super) fn get_open_seats(&self) -> SeatSet {
        let is_for_people = |seat: Seat| {
            self.saved.is_some() || self.config.setup.players[seat.index()].bot.is_none()
        };
        self.config
            .setup
            .seats()
            .filter(|&seat| self.occupants[seat.index()].is_none() && is_for_people(seat))
            .collect()
    }

    /// Gives `peer` the seat that fits its claim, and returns the seats that fit equally well.
    pub(super) fn seat_peer(
        &mut self,
        now: Instant,
        peer: PeerId,
        claim: &SeatClaim,
    ) -> Option<SeatSet> {
        let open_seats = self.get_open_seats();
        let unidentified = self
            .list_guests()
            .into_iter()
            .filter(|(_, guest)| !guest.is_identified && !open_seats.is_empty());
        let (seats, is_identified) = match &self.saved {
            Some((_, players)) => find_claimed_seats(
                players,
                claim,
                open_seats,
                unidentified.map(|(seat, _)| seat).collect(),
            ),
            None => {
                let previous_seats = open_seats & claim.recorded_seats.unwrap_or_default();
                let seat = claim.seat.or(previous_seats.get_lowest()).or(open_seats.get_lowest());
                (open_seats & seat.into_iter().collect(), true)
            }
        };
        let seat = seats.get_lowest()?;
        let displaced = self.occupants[seat.index()].map(|guest| {
            (guest.peer, SeatClaim { name: self.get_chosen_name(seat), ..SeatClaim::default() })
        });
        self.vacate_seat(seat);
        self.occupants[seat.index()] = Some(Occupant {
            peer,
            is_ready: false,
            is_identified,
            next_chat_time: now,
            answered_probe: 0,
            has_config: false,
        });
        self.set_name(seat, &claim.name);
        displaced.into_iter().for_each(|(peer, claim)| _ = self.seat_peer(now, peer, &claim));
        self.last_broadcast.clear();
        Some(seats)
    }

    pub(super) fn set_name(&mut self, seat: Seat, name: &str) {
        let name = sanitize_name(name);
        if !name.is_empty() && name != self.config.setup.players[seat.index()].name {
            self.get_player_mut(seat).name = name;
        }
    }

    fn get_default_name(&self, seat: Seat) -> String {
        self.saved.as_ref().map_or_else(
            || Player::new(seat).name,
            |(_, players)| players[seat.index()].name.clone(),
        )
    }

    /// Empty for a name that came with the seat, and stays with it.
    pub(super) fn get_chosen_name(&self, seat: Seat) -> String {
        Some(self.config.setup.players[seat.index()].name.clone())
            .filter(|name| *name != self.get_default_name(seat))
            .unwrap_or_default()
    }

    pub(super) fn vacate_seat(&mut self, seat: Seat) {
        if self.occupants[seat.index()].take().is_some() {
            self.get_player_mut(seat).name = self.get_default_name(seat);
            self.start_probe = None;
        }
    }

    pub(super) fn set_config<G: Game>(
        &mut self,
        now: Instant,
        mut config: MatchConfig,
    ) -> Result<(), Error> {
        if self.saved.is_some() {
            config.setup = self.config.setup.clone();
        }
        config.validate_for::<G>()?;
        let seat_count = config
            .setup
            .players
            .iter()
            .filter(|player| player.bot.is_none() || self.saved.is_some())
            .count();
        let people = Vec::from_iter(
            self.iter_occupants()
                .map(|(seat, occupant)| (seat, occupant.peer, self.get_chosen_name(seat))),
        );
        if seat_count < people.len() {
            return Err(Error::Setting(format!(
                "the {} people here need a seat each",
                people.len()
            )));
        }
        self.occupants = vec![None; config.setup.players.len()];
        (self.config, self.start_probe) = (Arc::new(config), None);
        let open_seats = self.get_open_seats();
        let (staying, moving): (Vec<_>, Vec<_>) =
            people.into_iter().partition(|&(seat, ..)| open_seats.contains(seat));
        for (seat, peer, name) in staying.into_iter().chain(moving) {
            self.seat_peer(
                now,
                peer,
                &SeatClaim {
                    name,
                    seat: open_seats.contains(seat).then_some(seat),
                    recorded_seats: None,
                },
            );
        }
        Ok(())
    }

    pub(super) fn seat_waiting_guests<G: Game>(&mut self, now: Instant, outputs: &mut Outputs<G>) {
        let answered_probe = self
            .list_guests()
            .iter()
            .map(|(_, guest)| guest.answered_probe)
            .min()
            .unwrap_or(u32::MAX);
        let mut due = Vec::from_iter(
            self.waiting_guests.extract_if(.., |_, (_, serial)| *serial <= answered_probe),
        );
        due.sort_by_key(|&(_, (_, serial))| serial);
        for (peer, (claim, _)) in due {
            match self.seat_peer(now, peer, &claim) {
                Some(seats) => {
                    self.start_probe = None;
                    self.send_config(peer, outputs);
                    (seats.len() > 1).then(|| {
                        outputs
                            .send_urgent(peer, Message::Lobby(LobbyMessage::AmbiguousSeat(seats)))
                    });
                }
                None => {
                    let text = claim.seat.map(|seat| format!("seat {seat} is not open"));
                    let reason = text.map_or(CloseCode::LobbyFull.into(), |text| CloseReason {
                        code: CloseCode::LobbyFull,
                        text,
                    });
                    outputs.push_command(MeshCommand::Reject(peer, reason));
                }
            }
        }
    }
}

//! The host's lobby: seats guests, takes their requests, and starts the match.

mod seats;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tracing::info;
use warstep_engine::{Game, MAX_SEATS, Player, Presence, Seat, SeatEvent};
use web_time::Instant;

use super::{STAND_IN_LEVEL, build_lobby, format_ambiguity, to_request};
use crate::api::{Action, Event, Lobby};
use crate::config::{MatchConfig, PeerConfig};
use crate::error::Error;
use crate::job::ComputeTask;
use crate::limits::sanitize_line;
use crate::mesh::{Mesh, MeshCommand, MeshEvent};
use crate::outputs::Outputs;
use crate::seat_set::SeatSet;
use crate::timeouts::{TIMEOUTS, TimerTable};
use crate::wire::{CloseCode, CloseReason, LobbyMessage, LobbySeat, Message, PeerId, SeatClaim};

const CHAT_INTERVAL: Duration = Duration::from_millis(100);
const PROBE_INTERVAL: Duration = Duration::from_millis(100);

/// A match to play on from.
pub struct SavedGame {
    /// Its snapshot's bytes.
    pub state: Bytes,
    /// The turn that runs next.
    pub turn: u32,
    /// The number of peers to wait for.
    pub peer_count: usize,
    /// The id that the saved match began with, by which guests find their own replays of it.
    pub origin_id: u64,
    /// The seat of the peer that wrote the file.
    pub local_seat: Option<Seat>,
}

/// The lobby's outcome.
pub struct MatchStart {
    pub config: Arc<MatchConfig>,
    pub config_id: u64,
    pub packed_config: Option<Bytes>,
    /// With a bot in each open seat.
    pub players: Vec<Player>,
    pub saved_state: Option<Bytes>,
    pub seated_peers: Vec<Option<PeerId>>,
    /// The events of a resumed match's first turn.
    pub events: Vec<SeatEvent>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Heartbeat,
    Probe,
}

#[derive(Clone, Copy)]
struct Occupant {
    peer: PeerId,
    is_ready: bool,
    /// In a resumed match, the seat is known to be its own.
    is_identified: bool,
    next_chat_time: Instant,
    /// The last probe that it answered, and whether it had the current config then.
    answered_probe: u32,
    has_config: bool,
}

pub struct LobbyHost {
    local_id: PeerId,
    config: Arc<MatchConfig>,
    config_id: u64,
    /// `None` until a job has packed it, and in a match with no network.
    packed_config: Option<Bytes>,
    /// With the players as they were saved.
    saved: Option<(SavedGame, Vec<Player>)>,
    occupants: Vec<Option<Occupant>>,
    /// A guest is seated once every occupant has answered this probe, as it may replace a dead one.
    waiting_guests: BTreeMap<PeerId, (SeatClaim, u32)>,
    spectators: BTreeSet<PeerId>,
    last_broadcast: Vec<(Player, LobbySeat)>,
    timers: TimerTable<Timer>,
    probe_serial: u32,
    /// The match starts once every guest has answered this probe.
    start_probe: Option<u32>,
    starts_when_full: bool,
    is_preparing: bool,
}

impl LobbyHost {
    pub fn new<G: Game>(
        now: Instant,
        local_id: PeerId,
        config: MatchConfig,
        saved: Option<SavedGame>,
        peer_config: &PeerConfig,
        outputs: &mut Outputs<G>,
    ) -> Result<Self, Error> {
        let recorded_seats = saved.as_ref().map(|saved| saved.local_seat.into_iter().collect());
        let mut lobby = Self {
            local_id,
            occupants: vec![None; config.setup.players.len()],
            saved: saved.map(|saved| (saved, config.setup.players.clone())),
            config: Arc::new(config),
            config_id: u64::from(outputs.get_generation()) << 32,
            packed_config: None,
            waiting_guests: BTreeMap::new(),
            spectators: BTreeSet::new(),
            last_broadcast: Vec::new(),
            timers: TimerTable::new(now, [Timer::Heartbeat]),
            probe_serial: 0,
            start_probe: None,
            starts_when_full: peer_config.auto_start,
            is_preparing: false,
        };
        let claim =
            SeatClaim { name: peer_config.name.clone(), seat: peer_config.seat, recorded_seats };
        let ambiguous = lobby
            .seat_peer(now, local_id, &claim)
            .ok_or_else(|| Error::Setting("the match has no such seat for a player".into()))?;
        (ambiguous.len() > 1).then(|| outputs.push_warning(format_ambiguity(ambiguous)));
        Ok(lobby)
    }

    /// Starts the job that packs the config for guests.
    pub fn pack_config<G: Game>(&mut self, outputs: &mut Outputs<G>) {
        (self.config_id, self.packed_config) = (self.config_id + 1, None);
        outputs.push_compute_job(ComputeTask::PackConfig(self.config_id, self.config.clone()));
    }

    pub fn handle_packed<G: Game>(
        &mut self,
        config_id: u64,
        packed: Bytes,
        outputs: &mut Outputs<G>,
    ) {
        if config_id == self.config_id {
            self.packed_config = Some(packed);
            self.list_guests()
                .into_iter()
                .for_each(|(_, guest)| self.send_config(guest.peer, outputs));
        }
    }

    fn send_config<G: Game>(&self, peer: PeerId, outputs: &mut Outputs<G>) {
        if let Some(payload) = self.packed_config.clone() {
            outputs.send_bulk(peer, Message::Config { config_id: self.config_id, payload });
        }
    }

    fn get_player_mut(&mut self, seat: Seat) -> &mut Player {
        &mut Arc::make_mut(&mut self.config).setup.players[seat.index()]
    }

    fn iter_occupants(&self) -> impl Iterator<Item = (Seat, Occupant)> {
        self.config
            .setup
            .seats()
            .zip(&self.occupants)
            .filter_map(|(seat, occupant)| Some((seat, (*occupant)?)))
    }

    pub fn get_seat(&self, peer: PeerId) -> Option<Seat> {
        self.iter_occupants().find(|(_, occupant)| occupant.peer == peer).map(|(seat, _)| seat)
    }

    fn list_guests(&self) -> Vec<(Seat, Occupant)> {
        self.iter_occupants().filter(|(_, occupant)| occupant.peer != self.local_id).collect()
    }

    /// The guests and the spectators.
    pub fn list_visitors(&self) -> Vec<PeerId> {
        self.list_guests()
            .into_iter()
            .map(|(_, guest)| guest.peer)
            .chain(self.spectators.iter().copied())
            .collect()
    }

    pub fn handle_mesh_event<G: Game>(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        event: MeshEvent,
        outputs: &mut Outputs<G>,
    ) {
        match event {
            MeshEvent::Message(peer, Message::Lobby(LobbyMessage::Enter(claim))) => {
                self.handle_enter(now, mesh, peer, claim, outputs)
            }
            _ if self.is_preparing => {}
            MeshEvent::Message(peer, Message::Lobby(request)) => self
                .get_seat(peer)
                .into_iter()
                .for_each(|seat| self.handle_request(now, seat, request.clone(), outputs)),
            MeshEvent::ProtocolViolation(peer, _) | MeshEvent::Closed(peer, _) => {
                self.get_seat(peer).into_iter().for_each(|seat| self.vacate_seat(seat))
            }
            _ => {}
        }
    }

    fn handle_enter<G: Game>(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        peer: PeerId,
        claim: SeatClaim,
        outputs: &mut Outputs<G>,
    ) {
        if mesh.get_peers().is_spectator(peer) {
            self.spectators.insert(peer);
        } else if self.get_seat(peer).is_some() {
            (mesh.get_transport().get_backlog(peer) == 0).then(|| self.send_config(peer, outputs));
            self.last_broadcast.clear();
        } else if let Some((saved, _)) =
            self.saved.as_ref().filter(|_| claim.recorded_seats.is_none())
        {
            outputs.send_urgent(
                peer,
                Message::Lobby(LobbyMessage::Resuming { origin_id: saved.origin_id }),
            );
        } else if !self.waiting_guests.contains_key(&peer) {
            let serial = self.start_probing(now);
            self.waiting_guests.insert(peer, (claim, serial));
        }
    }

    fn start_probing(&mut self, now: Instant) -> u32 {
        self.timers.set_deadline(Timer::Probe, now);
        self.probe_serial += 1;
        self.probe_serial
    }

    fn handle_request<G: Game>(
        &mut self,
        now: Instant,
        seat: Seat,
        request: LobbyMessage,
        outputs: &mut Outputs<G>,
    ) {
        let Some(mut occupant) = self.occupants[seat.index()] else { return };
        let is_host = occupant.peer == self.local_id;
        let may_change = |other: Seat| {
            self.saved.is_none()
                && other.index() < self.occupants.len()
                && (is_host || other == seat)
        };
        match request {
            LobbyMessage::ProbeReply { serial, config_id } if serial >= occupant.answered_probe => {
                (occupant.answered_probe, occupant.has_config) =
                    (serial, config_id == Some(self.config_id));
            }
            LobbyMessage::SetName(name) => self.set_name(seat, &name),
            LobbyMessage::Ready(is_ready) => occupant.is_ready = is_ready,
            LobbyMessage::SetTeam(other, team)
                if may_change(other) && usize::from(team) < MAX_SEATS =>
            {
                self.get_player_mut(other).team = team
            }
            LobbyMessage::SetColour(other, colour) if may_change(other) => {
                self.get_player_mut(other).colour = colour
            }
            LobbyMessage::TakeSeat(other) if self.get_open_seats().contains(other) => {
                let claim = SeatClaim {
                    name: self.get_chosen_name(seat),
                    seat: Some(other),
                    recorded_seats: None,
                };
                self.vacate_seat(seat);
                self.seat_peer(now, occupant.peer, &claim);
                return;
            }
            LobbyMessage::Say(text) if is_host || now >= occupant.next_chat_time => {
                occupant.next_chat_time = now + CHAT_INTERVAL;
                let (name, text) = (
                    sanitize_line(&self.config.setup.players[seat.index()].name),
                    sanitize_line(&text),
                );
                let chat = Message::Lobby(LobbyMessage::Chat {
                    seat,
                    name: name.clone(),
                    text: text.clone(),
                });
                self.list_guests()
                    .into_iter()
                    .for_each(|(_, guest)| outputs.send_urgent(guest.peer, chat.clone()));
                outputs.push_event(Event::Chat {
                    seat: Some(seat),
                    name,
                    text,
                    allies_only: false,
                });
            }
            _ => {}
        }
        self.occupants[seat.index()] = Some(occupant);
    }

    pub fn handle_action<G: Game>(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        action: Action,
        outputs: &mut Outputs<G>,
    ) {
        match action {
            _ if self.is_preparing => {}
            Action::Start if self.start_probe.is_none() && self.build_lobby(mesh).can_start => {
                self.start_probe = Some(self.start_probing(now))
            }
            Action::Kick(seat) => {
                if let Some((_, guest)) =
                    self.list_guests().into_iter().find(|&(other, _)| other == seat)
                {
                    outputs.push_command(MeshCommand::Ban(
                        guest.peer,
                        CloseCode::KickedFromLobby.into(),
                    ));
                    self.vacate_seat(seat);
                }
            }
            Action::Configure(config) => match self.set_config::<G>(now, config) {
                Ok(()) => self.pack_config(outputs),
                Err(error) => {
                    outputs.push_warning(format!("The settings are as they were: {error}"))
                }
            },
            action => {
                if let (Some(seat), Some(request)) =
                    (self.get_seat(self.local_id), to_request(action))
                {
                    self.handle_request(now, seat, request, outputs);
                }
            }
        }
    }

    pub fn build_lobby(&self, mesh: &Mesh) -> Lobby {
        let to_seat = |occupant: &Occupant| LobbySeat {
            taken: true,
            ready: occupant.is_ready || occupant.peer == self.local_id,
            ping_ms: mesh
                .get_transport()
                .get_round_trip(occupant.peer)
                .map(|round_trip| round_trip.as_millis() as u32),
        };
        let seats = self
            .occupants
            .iter()
            .map(|occupant| occupant.as_ref().map(to_seat).unwrap_or_default());
        build_lobby(&self.config, seats.collect(), true, self.saved.is_some())
    }

    pub fn is_preparing(&self) -> bool {
        self.is_preparing
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.timers.poll_timeout()
    }

    /// Returns true, once, when the map is to be prepared.
    pub fn handle_timeout<G: Game>(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        outputs: &mut Outputs<G>,
    ) -> bool {
        self.spectators.retain(|&peer| mesh.get_transport().is_connected(peer));
        self.waiting_guests.retain(|&peer, _| mesh.get_transport().is_connected(peer));
        if self.timers.repeat_expired(Timer::Heartbeat, now, TIMEOUTS.heartbeat_interval) {
            let heartbeat =
                Message::Lobby(LobbyMessage::Heartbeat { is_loading: self.is_preparing });
            let peers = self.list_visitors().into_iter().chain(self.waiting_guests.keys().copied());
            peers.for_each(|peer| {
                outputs.push_command(MeshCommand::SendToPeer(peer, heartbeat.clone()))
            });
        }
        if self.is_preparing {
            return false;
        }
        self.remove_idle_guests(now, mesh, outputs);
        self.seat_waiting_guests(now, outputs);
        let is_full = self.get_open_seats().is_empty()
            || self
                .saved
                .as_ref()
                .is_some_and(|(saved, _)| self.iter_occupants().count() >= saved.peer_count);
        if self.starts_when_full && is_full && self.start_probe.is_none() {
            self.start_probe = Some(self.start_probing(now));
        }
        let guests = self.list_guests();
        if self.timers.take_expired(Timer::Probe, now) && self.is_probing() {
            self.timers.set_deadline(Timer::Probe, now + PROBE_INTERVAL);
            let probe = Message::Lobby(LobbyMessage::Probe { serial: self.probe_serial });
            guests.iter().for_each(|(_, guest)| {
                outputs.push_command(MeshCommand::SendToPeer(guest.peer, probe.clone()))
            });
        }
        let seats = Vec::from_iter(
            self.config.setup.players.iter().cloned().zip(self.build_lobby(mesh).seats),
        );
        if seats != self.last_broadcast {
            for &(local_seat, guest) in &guests {
                let message = LobbyMessage::Seats {
                    seats: seats.clone(),
                    local_seat,
                    is_resumed: self.saved.is_some(),
                };
                outputs.send_urgent(guest.peer, Message::Lobby(message));
            }
            self.last_broadcast = seats;
        }
        let is_confirmed = |&mut serial: &mut u32| {
            guests.iter().all(|(_, guest)| guest.answered_probe >= serial && guest.has_config)
        };
        self.is_preparing = self.start_probe.take_if(is_confirmed).is_some();
        self.is_preparing
    }

    fn is_probing(&self) -> bool {
        self.start_probe.is_some() || !self.waiting_guests.is_empty()
    }

    fn remove_idle_guests<G: Game>(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        let timeout =
            if self.is_probing() { TIMEOUTS.lobby_probe } else { TIMEOUTS.lobby_disconnect };
        for (seat, guest) in self.list_guests() {
            if mesh.get_peers().get_idle_time(now, guest.peer) > timeout {
                info!(seat = seat.0, "a guest has timed out in the lobby");
                if self.start_probe.is_some() && !self.starts_when_full {
                    outputs.push_warning(format!(
                        "The match has not started: the player in seat {seat} no longer answers"
                    ));
                }
                outputs.push_command(MeshCommand::Reject(guest.peer, CloseReason::NONE));
                self.vacate_seat(seat);
            }
        }
    }

    /// Reopens the lobby, as the map could not be prepared.
    pub fn cancel_start(&mut self) {
        self.is_preparing = false;
    }

    pub fn create_start(&self) -> MatchStart {
        let members: SeatSet = self.iter_occupants().map(|(seat, _)| seat).collect();
        let (mut players, mut events) = (self.config.setup.players.clone(), Vec::new());
        for (seat, player) in self.config.setup.seats().zip(&mut players) {
            let presence = if members.contains(seat) { Presence::Back } else { Presence::Computer };
            if self.saved.is_some() && (members.contains(seat) || player.bot.is_none()) {
                events.push(SeatEvent { seat, presence });
            } else if !members.contains(seat) {
                player.bot.get_or_insert(STAND_IN_LEVEL);
            }
        }
        MatchStart {
            config: self.config.clone(),
            config_id: self.config_id,
            packed_config: self.packed_config.clone(),
            players,
            saved_state: self.saved.as_ref().map(|(saved, _)| saved.state.clone()),
            seated_peers: self.occupants.iter().map(|occupant| Some((*occupant)?.peer)).collect(),
            events,
        }
    }
}

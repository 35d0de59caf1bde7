//! A guest or a spectator on its way in: reaches the inviter, and mirrors its lobby.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use warstep_engine::{Game, Player, Seat};
use web_time::Instant;

use super::{build_lobby, format_ambiguity, to_request};
use crate::api::{Action, Event, Loading, Phase, Status};
use crate::config::{MatchConfig, PeerConfig};
use crate::job::ComputeTask;
use crate::limits::{sanitize_line, sanitize_name};
use crate::mesh::{Mesh, MeshCommand, MeshEvent};
use crate::outputs::Outputs;
use crate::recording::StorageTask;
use crate::seat_set::SeatSet;
use crate::timeouts::{TIMEOUTS, TimerTable};
use crate::wire::{LobbyMessage, LobbySeat, Message, PeerId, SeatClaim};

const DIAL_INTERVAL: Duration = Duration::from_millis(50);
const ENTER_INTERVAL: Duration = Duration::from_secs(1);
/// One address may belong to another match while a later one is right.
const WRONG_KEY_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Dial,
    Heartbeat,
    Enter,
}

pub struct LobbyClient {
    inviter: PeerId,
    claim: SeatClaim,
    is_finding_seats: bool,
    /// The newest config that has arrived, and the newest that a job has unpacked.
    packed_config: Option<(u64, Bytes)>,
    config: Option<(u64, Arc<MatchConfig>)>,
    seats: Option<(Seat, Vec<(Player, LobbySeat)>)>,
    is_resumed: bool,
    is_host_loading: bool,
    start_time: Instant,
    has_connected: bool,
    /// Its welcome may have been lost with a connection, so it is asked again.
    is_inviter_in_match: bool,
    has_met_wrong_key: bool,
    timers: TimerTable<Timer>,
}

impl LobbyClient {
    /// In a rematch the guest prefers `previous_seat`.
    pub fn new(
        now: Instant,
        mesh: &Mesh,
        inviter: PeerId,
        peer_config: &PeerConfig,
        previous_seat: Option<Seat>,
    ) -> Self {
        Self {
            inviter,
            claim: SeatClaim {
                name: sanitize_name(&peer_config.name),
                seat: peer_config.seat,
                recorded_seats: previous_seat.map(SeatSet::from_seat),
            },
            is_finding_seats: false,
            packed_config: None,
            config: None,
            seats: None,
            is_resumed: false,
            is_host_loading: false,
            start_time: now,
            has_connected: mesh.get_transport().is_connected(inviter),
            is_inviter_in_match: false,
            has_met_wrong_key: false,
            timers: TimerTable::new(now, [Timer::Dial, Timer::Heartbeat, Timer::Enter]),
        }
    }

    pub fn get_inviter(&self) -> PeerId {
        self.inviter
    }

    pub fn get_packed_config(&self, config_id: u64) -> Option<Bytes> {
        self.packed_config.clone().filter(|&(id, _)| id == config_id).map(|(_, packed)| packed)
    }

    pub fn send_enter<G: Game>(&mut self, now: Instant, outputs: &mut Outputs<G>) {
        self.timers.set_deadline(Timer::Enter, now + ENTER_INTERVAL);
        outputs.send_urgent(self.inviter, Message::Lobby(LobbyMessage::Enter(self.claim.clone())));
    }

    /// An error says why this peer cannot come in.
    pub fn handle_mesh_event<G: Game>(
        &mut self,
        now: Instant,
        event: MeshEvent,
        outputs: &mut Outputs<G>,
    ) -> Result<(), String> {
        match event {
            MeshEvent::Connected(peer) if peer == self.inviter => {
                self.has_connected = true;
                self.send_enter(now, outputs);
            }
            MeshEvent::Message(peer, Message::Lobby(message)) if peer == self.inviter => {
                self.handle_message(message, outputs)
            }
            MeshEvent::Message(peer, Message::Config { config_id, payload })
                if peer == self.inviter && self.get_packed_config(config_id).is_none() =>
            {
                self.packed_config = Some((config_id, payload.clone()));
                outputs.push_compute_job(ComputeTask::UnpackConfig(config_id, payload));
            }
            MeshEvent::Message(peer, Message::Heartbeat(_)) if peer == self.inviter => {
                self.is_inviter_in_match = true
            }
            MeshEvent::Closed(peer, reason) if peer == self.inviter => return Err(reason.text),
            MeshEvent::ProtocolViolation(peer, reason) if peer == self.inviter => {
                return Err(format!("the host violated the protocol: {reason}"));
            }
            MeshEvent::WrongKey => self.has_met_wrong_key = true,
            _ => {}
        }
        Ok(())
    }

    fn handle_message<G: Game>(&mut self, message: LobbyMessage, outputs: &mut Outputs<G>) {
        match message {
            LobbyMessage::Heartbeat { is_loading } => self.is_host_loading = is_loading,
            LobbyMessage::Probe { serial } => {
                let reply = LobbyMessage::ProbeReply {
                    serial,
                    config_id: self.config.as_ref().map(|&(id, _)| id),
                };
                outputs.push_command(MeshCommand::SendToPeer(self.inviter, Message::Lobby(reply)));
            }
            LobbyMessage::Resuming { origin_id }
                if !std::mem::replace(&mut self.is_finding_seats, true) =>
            {
                outputs.push_storage_job(StorageTask::FindSeats(origin_id));
            }
            LobbyMessage::AmbiguousSeat(seats) => outputs.push_warning(format_ambiguity(seats)),
            LobbyMessage::Seats { mut seats, local_seat, is_resumed }
                if local_seat.index() < seats.len() =>
            {
                seats.iter_mut().for_each(|(player, _)| player.name = sanitize_name(&player.name));
                (self.seats, self.is_resumed) = (Some((local_seat, seats)), is_resumed);
                self.update_players();
            }
            LobbyMessage::Chat { seat, name, text } => {
                outputs.push_event(Event::Chat {
                    seat: Some(seat),
                    name: sanitize_name(&name),
                    text: sanitize_line(&text),
                    allies_only: false,
                });
            }
            _ => {}
        }
    }

    fn update_players(&mut self) {
        let (Some((_, config)), Some((_, seats))) = (&mut self.config, &self.seats) else { return };
        let players = Vec::from_iter(seats.iter().map(|(player, _)| player.clone()));
        if config.setup.players != players {
            Arc::make_mut(config).setup.players = players;
        }
    }

    pub fn handle_recorded_seats<G: Game>(
        &mut self,
        now: Instant,
        seats: SeatSet,
        outputs: &mut Outputs<G>,
    ) {
        self.claim.recorded_seats = Some(seats);
        self.send_enter(now, outputs);
    }

    pub fn handle_unpacked<G: Game>(
        &mut self,
        config_id: u64,
        config: Option<Box<MatchConfig>>,
        peer_config: &PeerConfig,
        outputs: &mut Outputs<G>,
    ) -> Result<(), String> {
        if self.get_packed_config(config_id).is_some() {
            let config = config.ok_or("the host's settings are malformed")?;
            config.validate_peer_config(peer_config, 0).map_err(|error| error.to_string())?;
            self.config = Some((config_id, config.into()));
            self.update_players();
            peer_config.headless.then(|| self.handle_action(Action::Ready(true), outputs));
        }
        Ok(())
    }

    pub fn handle_action<G: Game>(&self, action: Action, outputs: &mut Outputs<G>) {
        to_request(action)
            .into_iter()
            .for_each(|request| outputs.send_urgent(self.inviter, Message::Lobby(request)));
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.timers.poll_timeout()
    }

    pub fn handle_timeout<G: Game>(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        outputs: &mut Outputs<G>,
    ) -> Result<(), String> {
        if self.timers.repeat_expired(Timer::Dial, now, DIAL_INTERVAL) {
            outputs.push_command(MeshCommand::Dial(self.inviter, Duration::ZERO));
        }
        if self.timers.repeat_expired(Timer::Heartbeat, now, TIMEOUTS.heartbeat_interval) {
            outputs.push_command(MeshCommand::SendToPeer(
                self.inviter,
                Message::Lobby(LobbyMessage::Heartbeat { is_loading: false }),
            ));
        }
        if self.timers.repeat_expired(Timer::Enter, now, ENTER_INTERVAL)
            && (std::mem::take(&mut self.is_inviter_in_match) || self.packed_config.is_none())
            && mesh.get_transport().get_download(self.inviter).is_none()
        {
            self.send_enter(now, outputs);
        }
        let has_timed_out =
            mesh.get_peers().get_idle_time(now, self.inviter) > TIMEOUTS.lobby_disconnect;
        if self.has_connected && has_timed_out {
            Err("the host no longer answers".into())
        } else if !self.has_connected
            && self.has_met_wrong_key
            && now - self.start_time > WRONG_KEY_TIMEOUT
        {
            Err("another match is at the invite's address: ask for a new invite".into())
        } else if has_timed_out {
            let addresses = Vec::from_iter(
                mesh.get_contact(self.inviter).addresses.iter().map(ToString::to_string),
            )
            .join(", ");
            Err(format!(
                "no answer from {addresses}: the match is over, or UDP does not get through"
            ))
        } else {
            Ok(())
        }
    }

    pub fn build_status(&self, mesh: &Mesh) -> Status {
        let lobby =
            self.config.as_ref().zip(self.seats.as_ref()).map(|((_, config), (_, seats))| {
                build_lobby(
                    config,
                    seats.iter().map(|&(_, seat)| seat).collect(),
                    false,
                    self.is_resumed,
                )
            });
        let download = mesh
            .get_transport()
            .get_download(self.inviter)
            .map(|download| Loading::Download { percent: download.percent });
        Status {
            phase: if lobby.is_some() { Phase::Lobby } else { Phase::Connecting },
            seat: self.seats.as_ref().map(|&(seat, _)| seat),
            loading: download.or(self.is_host_loading.then_some(Loading::Prepare)),
            lobby,
            ..Status::default()
        }
    }
}

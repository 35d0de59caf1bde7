//! Routes what the other peers send.

use std::time::Duration;

use warstep_engine::{Game, Seat};
use web_time::Instant;

use super::network_view::NetworkView;
use super::playing::Playing;
use crate::mesh::{Mesh, MeshCommand, MeshEvent};
use crate::outputs::Outputs;
use crate::timeouts::TIMEOUTS;
use crate::wire::{
    CloseCode, EpochId, EpochTag, LobbyMessage, Message, PaxosMessage, PeerId, PromisePayload,
    RemovalReason,
};

use super::{Session, Timer, contacts};

impl<G: Game> Session<G> {
    pub fn handle_mesh_event(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        event: MeshEvent,
        outputs: &mut Outputs<G>,
    ) {
        let get_seat = |peer| mesh.get_peers().get_seat(peer);
        match event {
            MeshEvent::Message(peer, message) => {
                if let Err(reason) = self.handle_message(now, mesh, peer, message, outputs) {
                    outputs.push_command(MeshCommand::Ban(peer, CloseCode::Removed(reason).into()));
                    self.handle_mesh_event(
                        now,
                        mesh,
                        MeshEvent::ProtocolViolation(peer, reason),
                        outputs,
                    );
                }
            }
            MeshEvent::ProtocolViolation(peer, reason) => get_seat(peer)
                .into_iter()
                .for_each(|seat| self.membership.request_removal(seat, reason)),
            MeshEvent::Connected(peer) => {
                self.role
                    .get_playing_mut()
                    .into_iter()
                    .for_each(|playing| playing.close_stream(peer));
                self.role
                    .get_follower_mut()
                    .into_iter()
                    .for_each(|follower| follower.handle_reconnect(now, peer));
                self.history.handle_reconnect(peer);
                contacts::send_directory(
                    mesh,
                    self.seat.and(get_seat(peer)).into_iter().collect(),
                    outputs,
                );
                self.expire_timers(now);
            }
            MeshEvent::Closed(peer, reason) => {
                let is_final = match reason.code {
                    CloseCode::Removed(_) | CloseCode::SeatTaken => true,
                    CloseCode::InviteRevoked | CloseCode::InvalidInvite => self.seat.is_none(),
                    // A peer of protocol version 1 refuses with no code.
                    CloseCode::Incompatible | CloseCode::Unspecified => self.replica.is_none(),
                    _ => false,
                };
                if is_final && get_seat(peer).is_some() {
                    self.end_session(now, Some(reason.text), outputs);
                }
            }
            MeshEvent::WrongKey => {}
        }
    }

    fn handle_message(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        peer: PeerId,
        message: Message,
        outputs: &mut Outputs<G>,
    ) -> Result<(), RemovalReason> {
        let (seat, config) = (mesh.get_peers().get_seat(peer), self.membership.get_config());
        match (message, seat) {
            (Message::Lobby(LobbyMessage::Enter(_)), _) => self.send_welcome(mesh, peer, outputs),
            (_, None) if !mesh.get_peers().is_spectator(peer) => {}
            (Message::Heartbeat(heartbeat), _) => {
                let remote = heartbeat.get_epoch_id();
                if let Some(seat) = seat.filter(|_| {
                    self.seat.is_some()
                        && (config.is_later_than(remote) || config.is_fork_of(remote))
                }) {
                    self.membership.send_current_epoch(now, seat);
                }
                if self.heartbeats.insert(now, peer, heartbeat) && seat.is_some() {
                    self.timers.set_deadline(Timer::Maintenance, now);
                }
            }
            (Message::Follow { serial, needs_config }, _) => {
                let payload = self.packed_config.clone().filter(|_| needs_config);
                let packed_config = payload
                    .map(|payload| Message::Config { config_id: self.info.config_id, payload });
                if let (Some(playing), Some(replica)) = (self.role.get_playing_mut(), &self.replica)
                {
                    playing.handle_follow(
                        now,
                        peer,
                        serial,
                        packed_config,
                        NetworkView::new(now, mesh, &self.heartbeats),
                        config,
                        replica,
                    );
                    self.timers.set_deadline(Timer::Heartbeat, now);
                }
            }
            (Message::Unfollow, _) => self
                .role
                .get_playing_mut()
                .into_iter()
                .for_each(|playing| playing.close_stream(peer)),
            (Message::BackfillRequest { match_id, turns }, _) => {
                self.history.handle_backfill_request(peer, match_id, turns);
                self.update_backfill(now, mesh);
            }
            (message, Some(seat)) => {
                return self.handle_seat_message(now, mesh, (peer, seat), message, outputs);
            }
            (_, None) => {}
        }
        Ok(())
    }

    fn handle_seat_message(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        (peer, seat): (PeerId, Seat),
        message: Message,
        outputs: &mut Outputs<G>,
    ) -> Result<(), RemovalReason> {
        if let Message::Input(input) = &message {
            let local_tag = EpochTag::from_config(self.membership.get_config());
            let is_same_history = input.epoch_tag.is_same_history(local_tag);
            if input.epoch_tag.get_epoch() < local_tag.get_epoch() {
                self.membership.send_current_epoch(now, seat);
            }
            if is_same_history
                && self
                    .heartbeats
                    .get(now, peer)
                    .is_some_and(|last| last.lineage != self.membership.get_config().lineage)
            {
                self.heartbeats.remove(peer);
            }
        }
        let network = NetworkView::new(now, mesh, &self.heartbeats);
        match (message, self.role.get_follower_mut()) {
            (Message::Paxos(epoch, message), _) => {
                self.handle_paxos(now, mesh, seat, epoch, *message)
            }
            (Message::Decided(config), _) => {
                self.handle_decision(now, mesh, *config, false, outputs)
            }
            (Message::Directory(directory), _) => {
                outputs.push_command(MeshCommand::MergeDirectory(directory))
            }
            (Message::Spectators(spectators), _) => self.spectators.handle_list(seat, spectators),
            (Message::Excerpt { turns, payload }, _) => {
                self.history.handle_excerpt(now, peer, turns, payload)
            }
            (Message::Config { config_id, payload }, Some(follower))
                if config_id == self.info.config_id && self.packed_config.is_none() =>
            {
                follower.leave_source(now);
                self.start_prepare(payload, outputs);
            }
            (Message::InstallSnapshot { serial, turn, membership, payload }, Some(follower))
                if self.replica.is_some() =>
            {
                follower.handle_snapshot(now, peer, serial, turn, membership, payload);
            }
            (Message::Turns(bytes), Some(follower)) => {
                outputs.push_command(MeshCommand::AddTurnAllowance);
                let turn_ms =
                    self.replica.as_ref().map_or(1, |replica| replica.get_config().get_turn_ms());
                follower.handle_turns(now, peer, &bytes, Duration::from_millis(turn_ms.into()));
            }
            (Message::EndOfStream, Some(follower)) => follower.handle_end_of_stream(peer),
            (Message::MemberState(transfer), Some(follower)) => {
                follower.handle_transfer(now, peer, transfer, network.get_round_trip(peer))
            }
            (message, _) => {
                if let (Some(playing), Some(replica)) = (self.role.get_playing_mut(), &self.replica)
                {
                    return playing.handle_message(
                        now,
                        seat,
                        message,
                        network,
                        replica.get_setup(),
                        &mut self.history,
                        outputs,
                    );
                }
            }
        }
        Ok(())
    }

    pub(super) fn handle_paxos(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        sender: Seat,
        epoch: EpochId,
        message: PaxosMessage,
    ) {
        let mut playing = self.role.get_playing_mut().zip(self.replica.as_mut());
        if !self.membership.is_current_ballot(sender, epoch)
            || (playing.is_none() && self.membership.is_admitted())
        {
            return;
        }
        let mut checksums = None;
        if let (PaxosMessage::Prepare(ballot, request), Some((playing, replica))) =
            (&message, &mut playing)
        {
            let confirmed = replica.get_committed_turn_count()..=replica.get_confirmed_turn_count();
            if let Some(turn) = request.desync_turn.filter(|turn| {
                confirmed.contains(turn)
                    && playing.get_diverged_turn().is_none()
                    && !playing.get_member().is_done()
            }) {
                checksums = replica.poll_recheck(turn);
                if checksums.is_none() {
                    return self.membership.defer_ballot(now, sender, *ballot);
                }
            }
        }
        let memory_turns = playing
            .as_ref()
            .map_or(0, |(_, replica)| replica.get_config().count_turns_in(TIMEOUTS.desync_memory));
        let lead_time = Playing::<G>::get_admission_lead(
            NetworkView::new(now, mesh, &self.heartbeats),
            self.persist_time,
        );
        self.membership.handle_paxos(now, sender, message, memory_turns, |request| {
            Some(PromisePayload {
                checksums,
                ..playing?.0.get_member_mut().create_promise(request, lead_time)
            })
        });
    }
}

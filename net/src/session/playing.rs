//! The playing role: a member, and what it does for followers, allies and diverged peers.

use std::time::Duration;

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Game, Ruleset, Seat, Setup};
use warstep_replays::Record;
use web_time::Instant;

use super::history::MatchHistory;
use super::member::Member;
use super::network_view::NetworkView;
use crate::api::Event;
use crate::config::DesyncPolicy;
use crate::desync::{DesyncRecovery, RecoveryOutput};
use crate::job::{ComputeTask, EncodeTarget};
use crate::limits::{self, sanitize_line};
use crate::membership::{Membership, Observation, SeatObservation};
use crate::mesh::MeshCommand;
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::recording::StorageTask;
use crate::replica::Replica;
use crate::replication::{ReplicationSource, SourceOutput};
use crate::seat_set::SeatSet;
use crate::sync::WireInput;
use crate::team_chat::TeamChat;
use crate::timeouts::TIMEOUTS;
use crate::wire::{MembershipConfig, Message, PeerId, RemovalReason};

/// A member counts as present at the match's end while it has been idle for less than this.
const SHUTDOWN_IDLE_TIME: Duration = Duration::from_millis(800);

pub struct Playing<G: Game> {
    /// Random, so that job results and chat ids of an earlier period are told apart.
    id: u64,
    member: Member<G>,
    source: ReplicationSource<G>,
    recovery: Option<DesyncRecovery<G>>,
    /// A desync has stopped the match.
    is_halted: bool,
    team_chat: TeamChat,
    team_chat_count: u64,
}

impl<G: Game> Playing<G> {
    pub fn new(id: u64, member: Member<G>, source: ReplicationSource<G>) -> Self {
        Self {
            id,
            member,
            source,
            recovery: None,
            is_halted: false,
            team_chat: TeamChat::default(),
            team_chat_count: 0,
        }
    }

    pub fn get_member(&self) -> &Member<G> {
        &self.member
    }

    pub fn get_member_mut(&mut self) -> &mut Member<G> {
        &mut self.member
    }

    pub fn get_source(&self) -> &ReplicationSource<G> {
        &self.source
    }

    pub fn close_stream(&mut self, peer: PeerId) {
        self.source.close_stream(peer);
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted
    }

    /// The turn of the desync that stops the match, once it has been reported.
    pub fn get_halt_turn(&self) -> Option<u32> {
        self.recovery
            .as_ref()
            .filter(|recovery| self.is_halted && recovery.is_reported())
            .map(DesyncRecovery::get_turn)
    }

    /// The turn from which the local checksums are known to be wrong.
    pub fn get_diverged_turn(&self) -> Option<u32> {
        self.recovery
            .as_ref()
            .filter(|recovery| self.is_halted || recovery.needs_repair())
            .map(DesyncRecovery::get_turn)
    }

    pub fn is_repairing(&self, now: Instant) -> bool {
        self.recovery.as_ref().is_some_and(|recovery| recovery.is_repairing(now))
    }

    pub fn is_serving_state(&self, now: Instant) -> bool {
        self.is_halted && self.recovery.as_ref().is_some_and(|recovery| recovery.is_serving(now))
    }

    /// Whether a member or a follower still needs this peer after the match's end.
    pub fn is_needed(&self, network: NetworkView<'_>) -> bool {
        let is_unfinished = |seat| {
            self.member.get_sync().get_link(seat).is_some_and(|link| !link.get_quality().is_done)
        };
        let unfinished = SeatSet::ALL
            .filter(|seat| is_unfinished(seat) && network.get_idle_time(seat) < SHUTDOWN_IDLE_TIME);
        (self.member.is_done() && !unfinished.is_empty())
            || network.iter_heartbeats().any(|(_, heartbeat)| heartbeat.needs_turns)
    }

    pub fn observe_members(
        &self,
        now: Instant,
        network: NetworkView<'_>,
        membership: &Membership,
    ) -> Observation {
        let (sync, peers) = (self.member.get_sync(), network.get_peers());
        let indirectly_heard = peers.get_indirectly_heard_seats(now);
        let observe = |seat: Seat| SeatObservation {
            idle_time: network.get_idle_time(seat).min(Duration::from_secs(u32::MAX.into())),
            round_trip: sync
                .get_link(seat)
                .and_then(|link| link.get_round_trip())
                .unwrap_or_default(),
            is_heard_indirectly: indirectly_heard.contains(seat),
            has_route: peers.has_route(now, seat),
            has_sent_inputs: self.member.has_sent_inputs(seat),
            is_waiting: !sync.get_remote_stall(seat).is_empty(),
            is_repairing: network
                .get_heartbeat(seat)
                .is_some_and(|heartbeat| heartbeat.is_member && heartbeat.is_loading),
            is_in_other_history: network.get_heartbeat(seat).is_some_and(|heartbeat| {
                membership.is_other_history(now, heartbeat.get_epoch_id())
            }),
        };
        let seats = std::array::from_fn(|index| observe(Seat(index as u8)));
        Observation {
            seats,
            stall: self.member.get_clock().get_stall(),
            max_round_trip: network.get_max_round_trip(),
        }
    }

    /// The members that the start of the match waits for, as they are loading.
    pub fn find_loading_seats(
        &self,
        network: NetworkView<'_>,
        config: &MembershipConfig,
    ) -> SeatSet {
        let members = if self.member.get_clock().has_started() {
            SeatSet::NONE
        } else {
            config.get_members()
        };
        members.filter(|seat| {
            network.get_heartbeat(seat).is_some_and(|heartbeat| heartbeat.is_loading)
        })
    }

    /// Commits the turns that every member agrees on.
    pub fn commit_turns(
        &mut self,
        replica: &mut Replica<G>,
        membership: &Membership,
        history: &mut MatchHistory<G>,
        outputs: &mut Outputs<G>,
    ) {
        let agreed_count = self.member.count_agreed_turns(replica, self.get_diverged_turn());
        for turn in replica.get_committed_turn_count()..agreed_count {
            let is_forced_resync =
                self.member.commit_turn(replica.get_checksum(turn).unwrap_or_default());
            let committed = replica.commit_turn(is_forced_resync);
            self.source.push_turn(&committed);
            history.commit_turn(committed, replica.get_setup(), membership, outputs);
        }
        if let Some(recovery) = &mut self.recovery {
            recovery.handle_commit(replica.get_committed_turn_count(), membership.get_config());
            replica.is_idle().then(|| recovery.start_repair());
        }
    }

    /// Runs no more ticks, and gives the followers the rest of the match.
    pub fn finish(&mut self, now: Instant, replica: &Replica<G>) {
        self.member.stop(now, replica.is_over());
        self.source.finish(replica.get_confirmed_crash().cloned().map(Record::Crash));
    }

    pub fn handle_timeout(
        &mut self,
        now: Instant,
        network: NetworkView<'_>,
        config: &MembershipConfig,
        outputs: &mut Outputs<G>,
    ) {
        if !self.find_loading_seats(network, config).is_empty() {
            self.member.extend_synchronization(now);
        }
        self.member.update_delay(now);
        self.source.remove_stale_streams(|peer| network.get_backlog(peer));
        self.recovery.iter_mut().for_each(|recovery| {
            recovery.handle_timeout(now, config, network.get_downloading_seats())
        });
        while let Some((text, seats)) = self.team_chat.poll_undelivered(now) {
            outputs.push_event(Event::Undelivered {
                commands: vec![format!("{} (to seats {seats:?})", sanitize_line(&text))],
            });
        }
    }

    /// Enters the next epoch, in which this peer is still a member.
    pub fn apply_config(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        network: NetworkView<'_>,
        replica: &Replica<G>,
        is_fork: bool,
    ) {
        self.member.apply_config(now, config);
        if is_fork {
            self.source.close_all_streams();
        }
        for peer in Vec::from_iter(self.source.iter_followers()) {
            self.send_member_state(now, peer, network, config, replica);
        }
    }

    /// False for a diverged member that was just admitted: it may have diverged earlier, in turns
    /// that the others committed without it.
    pub fn can_repair(&self, config: &MembershipConfig, replica: &Replica<G>) -> bool {
        let first_turn = self.member.get_sync().get_first_turn();
        config.resolution.is_none_or(|resolution| {
            !resolution.diverged_seats.contains(self.member.get_seat())
                || replica.get_committed_turn_count() >= first_turn.min(resolution.turn)
        })
    }

    /// Starts the recovery from the desync that `config` resolves.
    pub fn start_recovery(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        replica: &Replica<G>,
    ) {
        self.recovery = config.resolution.and_then(|resolution| {
            let (inputs, state) = replica.get_turn_result(resolution.turn)?;
            Some(DesyncRecovery::new(
                now,
                self.member.get_seat(),
                config.epoch,
                resolution,
                inputs.clone(),
                state.snapshot.clone(),
            ))
        });
        self.is_halted =
            self.recovery.is_some() && replica.get_config().desync_policy == DesyncPolicy::Stop;
        self.recovery.iter_mut().filter(|_| self.is_halted).for_each(DesyncRecovery::cancel_repair);
    }

    /// Reports the current desync now, if it still waits for the other state.
    pub fn close_recovery(&mut self) {
        self.recovery.iter_mut().for_each(|recovery| recovery.write_report(None));
    }

    /// `packed_config` is given if the follower asks for that, and not for a stream.
    #[expect(clippy::too_many_arguments, reason = "each is an independent input")]
    pub fn handle_follow(
        &mut self,
        now: Instant,
        peer: PeerId,
        serial: u32,
        packed_config: Option<Message>,
        network: NetworkView<'_>,
        config: &MembershipConfig,
        replica: &Replica<G>,
    ) {
        self.source.close_stream(peer);
        // A stale transfer must drain first, so that requests cannot pile transfers up.
        if network.get_backlog(peer) > Some(limits::VISITOR_MESSAGE_BYTES) {
            return;
        }
        if let Some(message) = packed_config {
            return self.source.send_config(peer, serial, message);
        }
        let is_spectator = network.get_peers().get_seat(peer).is_none();
        self.source.open_stream(peer, serial, is_spectator, config, replica.get_committed_state());
        self.send_member_state(now, peer, network, config, replica);
    }

    /// A follower that is a member gets what is not committed yet, to play on from its stream's end.
    fn send_member_state(
        &mut self,
        now: Instant,
        peer: PeerId,
        network: NetworkView<'_>,
        config: &MembershipConfig,
        replica: &Replica<G>,
    ) {
        let link = network
            .get_peers()
            .get_seat(peer)
            .and_then(|seat| self.member.get_sync().get_link(seat));
        if link.is_some_and(|link| !link.has_received()) {
            self.source.send_message(
                peer,
                Message::MemberState(Box::new(self.member.create_transfer(now, config, replica))),
            );
        }
    }

    pub fn handle_encoded(&mut self, target: EncodeTarget, payload: Bytes) {
        match &mut self.recovery {
            _ if target.member_id != self.id => {}
            Some(recovery) if target.is_for_desync => recovery.handle_encoded(target.turn, payload),
            _ if !target.is_for_desync => self.source.handle_encoded(target.turn, payload),
            _ => {}
        }
    }

    pub fn handle_repair_result(
        &mut self,
        now: Instant,
        is_loaded: bool,
        outputs: &mut Outputs<G>,
    ) {
        self.recovery.iter_mut().for_each(|recovery| recovery.handle_repair_result(now, is_loaded));
        is_loaded.then(|| outputs.record_transition(Transition::DesyncRepaired));
    }

    pub fn handle_desync_reported(&mut self, turn: u32) {
        self.recovery.iter_mut().for_each(|recovery| recovery.handle_reported(turn));
    }

    /// Returns the encoded commands of the local seat that exceed a limit.
    pub fn submit_bot_commands(&mut self, commands: Vec<(Seat, EncodedCommand)>) -> Vec<Bytes> {
        let local_seat = self.member.get_seat();
        let inputs = commands.into_iter().map(|(seat, command)| {
            if seat == local_seat {
                WireInput::Command(command)
            } else {
                WireInput::BotCommand(seat, command)
            }
        });
        inputs
            .filter(|input| !self.member.submit_input(input))
            .map(|input| crate::wire::encode(&input))
            .collect()
    }

    fn find_allies(&self, setup: &Setup) -> SeatSet {
        let get_team = |seat: Seat| Some(setup.players.get(seat.index())?.team);
        let seat = self.member.get_seat();
        SeatSet::ALL.without(seat).filter(|other| get_team(other) == get_team(seat))
    }

    /// Returns whether the message will be sent.
    pub fn submit_team_chat(
        &mut self,
        now: Instant,
        text: &str,
        setup: &Setup,
        config: &MembershipConfig,
    ) -> bool {
        self.team_chat_count += 1;
        let (id, recipients) = (
            self.id.wrapping_add(self.team_chat_count),
            self.find_allies(setup) & config.get_members(),
        );
        text.chars().count() <= limits::CHAT_CHARS
            && self.team_chat.push_message(now, id, text.into(), recipients)
    }

    /// Handles a message that only a member acts on.
    #[expect(clippy::too_many_arguments, reason = "each is an independent input")]
    pub fn handle_message(
        &mut self,
        now: Instant,
        seat: Seat,
        message: Message,
        network: NetworkView<'_>,
        setup: &Setup,
        history: &mut MatchHistory<G>,
        outputs: &mut Outputs<G>,
    ) -> Result<(), RemovalReason> {
        match (message, &mut self.recovery) {
            (Message::Input(message), _) => self.member.handle_input(now, seat, message)?,
            (Message::Inputs { epoch_tag, admission_epoch, batch }, _) => {
                self.member.handle_batch(seat, epoch_tag, admission_epoch, batch)?
            }
            (Message::StateRequest { turn, attempt }, Some(recovery)) => {
                recovery.handle_request(now, seat, turn, attempt, network.has_backlog())
            }
            (Message::StatePending { turn }, Some(recovery)) => recovery.handle_pending(now, turn),
            (Message::State { turn, payload }, Some(recovery)) => {
                recovery.handle_state(seat, turn, payload)
            }
            (Message::TeamChat { text, .. }, _) if text.chars().count() > limits::CHAT_CHARS => {
                return Err(RemovalReason::Malformed);
            }
            (Message::TeamChat { id, text }, _) => {
                if self.find_allies(setup).contains(seat) && self.team_chat.handle_message(seat, id)
                {
                    history.record_team_chat(seat, text, setup, outputs);
                }
                outputs.send_to_seat(seat, Message::TeamChatAck { id });
            }
            (Message::TeamChatAck { id }, _) => self.team_chat.handle_ack(seat, id),
            _ => {}
        }
        Ok(())
    }

    pub fn flush_outputs(
        &mut self,
        now: Instant,
        ruleset: &Ruleset<G>,
        replica: &mut Replica<G>,
        history: &mut MatchHistory<G>,
        outputs: &mut Outputs<G>,
    ) {
        let encode = |turn, is_for_desync, snapshot| {
            ComputeTask::EncodeState(
                EncodeTarget { member_id: self.id, turn, is_for_desync },
                snapshot,
            )
        };
        for output in self.source.take_outputs() {
            match output {
                SourceOutput::Send(peer, message) => outputs.send_bulk(peer, message),
                SourceOutput::Encode(turn, snapshot) => {
                    outputs.push_compute_job(encode(turn, false, snapshot))
                }
                SourceOutput::Close(peer) => outputs.push_command(MeshCommand::Close(peer)),
            }
        }
        for output in self.recovery.as_mut().map(DesyncRecovery::take_outputs).unwrap_or_default() {
            match output {
                RecoveryOutput::Send(seat, message) => outputs.send_to_seat(seat, message),
                RecoveryOutput::Encode(turn, snapshot) => {
                    outputs.push_compute_job(encode(turn, true, snapshot))
                }
                RecoveryOutput::Report(evidence) => history
                    .push_task(StorageTask::ReportDesync(ruleset.clone(), Box::new(evidence))),
                RecoveryOutput::Repair(resolution, payload) => {
                    replica.start_repair(payload, resolution.turn, resolution.checksum)
                }
                RecoveryOutput::Resimulate(turn) => replica.rewind_to(turn),
                RecoveryOutput::Event(event) => outputs.push_event(event),
            }
        }
        // A forwarder can read what it forwards.
        for (seat, message) in self.team_chat.poll_messages(now) {
            outputs.push_command(MeshCommand::Send {
                seat,
                forwarders: self.find_allies(replica.get_setup()),
                message,
            });
        }
    }

    /// How far ahead a returning seat is admitted, so that nobody waits for it.
    pub fn get_admission_lead(network: NetworkView<'_>, persist_time: Duration) -> Duration {
        TIMEOUTS.admission_lead
            + 4 * (network.get_max_round_trip() + persist_time.min(TIMEOUTS.disconnect))
    }
}

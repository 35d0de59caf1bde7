//! The changes of role and of epoch.

use std::time::Duration;

use tracing::info;
use warstep_engine::{Game, Presence, Seat, SeatEvent};
use web_time::Instant;

use super::member::Member;
use super::network_view::NetworkView;
use super::playing::Playing;
use super::role::{Conclusion, Role, Termination};
use super::undelivered::report_undelivered;
use crate::api::Event;
use crate::config::DesyncPolicy;
use crate::limits::{self};
use crate::mesh::{Mesh, MeshCommand};
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::replica::Replica;
use crate::replication::{Follower, ReplicationSource};
use crate::seat_set::SeatSet;
use crate::sync::InputQueues;
use crate::wire::{
    CloseCode, CloseReason, MemberStateTransfer, MemberStatus, MembershipConfig, Message,
    RemovalReason,
};

use super::{Session, create_follower};

impl<G: Game> Session<G> {
    /// Takes a later epoch of the local history, or a fork that this member has promised to join.
    pub(super) fn handle_decision(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        config: MembershipConfig,
        is_local: bool,
        outputs: &mut Outputs<G>,
    ) {
        let previous = self.membership.get_config().get_id();
        let admission_epoch = self
            .role
            .get_playing()
            .map(|playing| playing.get_member().get_sync().get_admission_epoch());
        let stays = admission_epoch.is_some()
            && self.seat.and_then(|seat| config.get_admission_epoch(seat)) == admission_epoch;
        let is_fork = stays
            && config.is_fork_of(previous)
            && (is_local || !self.membership.has_quorum())
            && matches!(self.role, Role::Playing(_));
        if !is_fork && !config.is_later_than(previous) {
            return;
        }
        match (self.role.get_playing_mut(), &mut self.replica) {
            (Some(playing), Some(replica))
                if stays
                    && previous.epoch + 1 == config.epoch
                    && playing.can_repair(&config, replica) =>
            {
                playing.apply_config(
                    now,
                    &config,
                    NetworkView::new(now, mesh, &self.heartbeats),
                    replica,
                    is_fork,
                );
                if config.resolution.is_some() {
                    playing.close_recovery();
                    playing.flush_outputs(now, &self.ruleset, replica, &mut self.history, outputs);
                    playing.start_recovery(now, &config, replica);
                    outputs.record_transition(Transition::DesyncResolved);
                }
                if is_fork {
                    announce_fork(&config, Transition::ForkedAsMember, outputs);
                    self.history.enter_history(&config.lineage, replica, outputs);
                }
            }
            _ => self.step_down(now, outputs),
        }
        self.adopt_config(now, mesh, config, outputs);
    }

    fn adopt_config(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        config: MembershipConfig,
        outputs: &mut Outputs<G>,
    ) {
        self.membership.adopt_config(now, config);
        self.expire_timers(now);
        let config = self.membership.get_config();
        for seat in SeatSet::ALL.iter() {
            get_status_transition(config, seat)
                .into_iter()
                .for_each(|transition| outputs.record_transition(transition));
            if let Some((peer, reason)) =
                mesh.get_peers().get_peer(seat).zip(config.get_ban_reason(seat))
            {
                outputs.push_command(MeshCommand::Ban(peer, CloseCode::Removed(reason).into()));
            }
        }
        if let Some(MemberStatus::Removed { end_turn, reason, .. }) =
            self.seat.map(|seat| config.get_status(seat))
        {
            self.settle_inputs(end_turn, outputs);
            if reason.is_ban() || self.is_quitting {
                self.end_session(
                    now,
                    reason.is_ban().then(|| CloseReason::from(CloseCode::Removed(reason)).text),
                    outputs,
                );
            }
        }
    }

    /// Reports the inputs from before a step-down that are in `end_turn` or later.
    fn settle_inputs(&mut self, end_turn: u32, outputs: &mut Outputs<G>) {
        let lost = self
            .unsettled_inputs
            .drain(..)
            .filter(|&(turn, _)| turn >= end_turn)
            .map(|(_, input)| input);
        report_undelivered(&self.ruleset, lost)
            .into_iter()
            .for_each(|event| outputs.push_event(event));
    }

    /// A playing member goes back to its last committed turn, and follows.
    pub(super) fn step_down(&mut self, now: Instant, outputs: &mut Outputs<G>) {
        let (Role::Playing(playing), Some(replica)) = (&mut self.role, &mut self.replica) else {
            return;
        };
        playing.close_recovery();
        playing.flush_outputs(now, &self.ruleset, replica, &mut self.history, outputs);
        self.unsettled_inputs = playing.get_member().list_uncommitted_inputs();
        replica.rewind_to_committed();
        self.membership.step_down();
        self.role = Role::Following(create_follower(now, &mut self.rng, self.seat, &self.info));
        outputs.record_transition(Transition::PlayingToFollowing);
    }

    /// Plays from the committed state, whose next tick is due at `tick_deadline`.
    pub(super) fn start_playing(
        &mut self,
        now: Instant,
        queues: InputQueues,
        tick_deadline: Instant,
        outputs: &mut Outputs<G>,
    ) {
        let (Some(replica), Some(seat)) = (&mut self.replica, self.seat) else { return };
        if let Some(source) = self.role.get_follower().and_then(Follower::get_source) {
            outputs.send_urgent(source, Message::Unfollow);
        }
        let (config, turn) = (self.membership.get_config(), replica.get_committed_turn_count());
        info!(turn, epoch = config.epoch, "playing");
        replica.rewind_to_committed();
        self.history.enter_history(&config.lineage, replica, outputs);
        let member = Member::new(
            now,
            seat,
            self.ruleset.clone(),
            config,
            queues,
            replica,
            self.peer_config.delay,
            tick_deadline,
        );
        let delay_ticks =
            self.info.spectator_delay_s.saturating_mul(replica.get_setup().tick_hz.into());
        let source = ReplicationSource::new(
            delay_ticks,
            replica.get_committed_state(),
            turn == self.info.first_turn,
        );
        self.role = Role::Playing(Box::new(Playing::new(self.rng.generate_u64(), member, source)));
        self.expire_timers(now);
    }

    pub(super) fn take_seat(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        transfer: MemberStateTransfer,
        tick_deadline: Instant,
        outputs: &mut Outputs<G>,
    ) {
        self.handle_decision(now, mesh, transfer.membership.clone(), false, outputs);
        let is_current = transfer.membership.get_id() == self.membership.get_config().get_id()
            && self.membership.is_admitted();
        let is_at_transfer = |replica: &&mut Replica<G>| {
            replica.get_committed_turn_count() == transfer.committed_turn_count
        };
        let Some(replica) = self
            .replica
            .as_mut()
            .filter(is_at_transfer)
            .filter(|_| is_current && matches!(self.role, Role::Following(_)))
        else {
            return;
        };
        replica.set_committed_digest(transfer.digest);
        let lag = replica.get_tick_time()
            * transfer.tick.saturating_sub(replica.get_committed_state().info.tick).min(1 << 16)
                as u32;
        let queues = InputQueues::from_snapshot(
            transfer.committed_turn_count,
            &transfer.membership,
            transfer.queues,
        );
        self.start_playing(now, queues, tick_deadline.checked_sub(lag).unwrap_or(now), outputs);
        outputs.record_transition(Transition::FollowingToPlaying);
    }

    pub(super) fn fork_without_quorum(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        outputs: &mut Outputs<G>,
    ) {
        if self.get_no_quorum_time(now).is_some() {
            self.start_fork(now, mesh, outputs);
        }
    }

    /// The source has no more turns. If it has only left, as the last member, a seat plays on.
    pub(super) fn handle_end_of_stream(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        outputs: &mut Outputs<G>,
    ) {
        let can_continue = self.replica.as_ref().is_some_and(|replica| {
            !replica.is_over() && replica.get_config().desync_policy == DesyncPolicy::Repair
        });
        match self.seat {
            Some(_) if can_continue => self.start_fork(now, mesh, outputs),
            _ => self.end_session(now, None, outputs),
        }
    }

    /// Continues without the unreachable peers.
    fn start_fork(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        let (Some(replica), Some(seat)) = (&self.replica, self.seat) else { return };
        let parent = self.history.get_recorder().get_lineage().cloned().unwrap_or_default();
        if !self.membership.can_fork() || parent.forks.len() >= limits::FORK_DEPTH {
            return self.end_session(
                now,
                Some(format!(
                    "the match has forked {} times: resume it from its replay",
                    limits::FORK_DEPTH
                )),
                outputs,
            );
        } else if self.is_playing() {
            return self.membership.request_fork();
        }
        let turn = replica.get_committed_turn_count();
        self.membership.step_down();
        let config = self.membership.create_solo_fork(seat, &parent, turn);
        let removed = SeatSet::ALL
            .filter(|other| config.get_removal_reason(other) == Some(RemovalReason::Timeout));
        let events = removed
            .iter()
            .map(|seat| SeatEvent { seat, presence: Presence::Away })
            .chain([SeatEvent { seat, presence: Presence::Back }]);
        let queues = InputQueues::new(turn, &config, events);
        announce_fork(&config, Transition::ForkedAsFollower, outputs);
        self.settle_inputs(0, outputs);
        self.adopt_config(now, mesh, config, outputs);
        self.start_playing(now, queues, now, outputs);
    }

    pub(super) fn end_session(
        &mut self,
        now: Instant,
        failure: Option<String>,
        outputs: &mut Outputs<G>,
    ) {
        let (transition, conclusion) = match &self.role {
            Role::Ended(_) => return,
            Role::Joining(_) => (Transition::JoiningToEnded, Conclusion::Unavailable),
            Role::Following(_) => (Transition::FollowingToEnded, Conclusion::Pending),
            Role::Playing(_) => (Transition::PlayingToEnded, Conclusion::Pending),
        };
        info!(failure, "the session has ended");
        outputs.record_transition(transition);
        let mut termination = Termination { time: now, failure, playing: None, conclusion };
        let placeholder = Role::Joining(Follower::new(now, 0, false, Duration::ZERO));
        if let (Role::Playing(mut playing), Some(replica)) =
            (std::mem::replace(&mut self.role, placeholder), &mut self.replica)
        {
            playing.close_recovery();
            playing.flush_outputs(now, &self.ruleset, replica, &mut self.history, outputs);
            if replica.is_over()
                || playing.is_halted()
                || self.membership.get_config().get_members().len() == 1
            {
                playing.finish(now, replica);
                termination.playing = Some(playing);
            }
        }
        termination.playing.is_none().then(|| self.membership.step_down());
        self.role = Role::Ended(termination);
        self.expire_timers(now);
    }

    pub(super) fn handle_snapshot_loaded(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        config: MembershipConfig,
        outputs: &mut Outputs<G>,
    ) {
        let Some(replica) = &self.replica else { return };
        if let Role::Joining(follower) = &mut self.role {
            if let Err(error) =
                replica.get_config().validate_peer_config(&self.peer_config, replica.get_turn())
            {
                return self.fail_to_load(now, &error, outputs);
            }
            self.role = Role::Following(std::mem::replace(
                follower,
                Follower::new(now, 0, false, Duration::ZERO),
            ));
            outputs.record_transition(Transition::JoiningToFollowing);
        }
        self.history.enter_history(&config.lineage, replica, outputs);
        self.expire_timers(now);
        let current = self.membership.get_config();
        if config.lineage == current.lineage {
            self.handle_decision(now, mesh, config, false, outputs);
        } else {
            if current.lineage.find_ancestor(config.get_id().match_id).is_none() {
                announce_fork(&config, Transition::LeftForOtherHistory, outputs);
            }
            self.membership.step_down();
            self.adopt_config(now, mesh, config, outputs);
        }
    }
}

fn announce_fork<G: Game>(
    config: &MembershipConfig,
    transition: Transition,
    outputs: &mut Outputs<G>,
) {
    let (Some(fork), Some(parent_match_id)) =
        (config.lineage.forks.last(), config.lineage.get_parent_id())
    else {
        return;
    };
    outputs.record_transition(transition);
    outputs.push_event(Event::Fork {
        turn: fork.turn,
        match_id: fork.match_id,
        parent_match_id,
        seats: config.get_members().iter().collect(),
    });
}

/// The change that this epoch made to a seat.
fn get_status_transition(config: &MembershipConfig, seat: Seat) -> Option<Transition> {
    match config.get_status(seat) {
        MemberStatus::Active { epoch, .. } if epoch == config.epoch => Some(Transition::Admitted),
        MemberStatus::Removed { epoch, reason, .. } if epoch == config.epoch => match reason {
            RemovalReason::Timeout => Some(Transition::RemovedForTimeout),
            RemovalReason::Restarted => Some(Transition::RemovedForRestart),
            RemovalReason::Stalling => Some(Transition::RemovedForStalling),
            RemovalReason::Forked => Some(Transition::RemovedForFork),
            RemovalReason::Quit => Some(Transition::RemovedForQuit),
            RemovalReason::Kicked => Some(Transition::RemovedForKick),
            _ => None,
        },
        _ => None,
    }
}

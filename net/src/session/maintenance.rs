//! The periodic work: failure detection, the choice of a source, spectators and backfill.

use tracing::warn;
use warstep_engine::Game;
use web_time::Instant;

use super::member::MAX_UNCOMMITTED_TIME;
use super::network_view::NetworkView;
use super::role::{Conclusion, Role, Termination};
use crate::membership::LocalHistory;
use crate::mesh::{Mesh, MeshCommand};
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::replica::Replica;
use crate::replication::{Follower, SpectatorOutput};
use crate::timeouts::TIMEOUTS;
use crate::wire::{Heartbeat, MembershipRequest, Message, RemovalReason};

use super::{Session, contacts};

impl<G: Game> Session<G> {
    pub(super) fn run_maintenance(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        self.heartbeats.remove_expired(now);
        let (network, config) =
            (NetworkView::new(now, mesh, &self.heartbeats), self.membership.get_config());
        contacts::dial_peers(network, &self.role, self.seat, config.get_members(), outputs);
        if std::mem::replace(&mut self.directory_version, mesh.get_directory_version())
            != self.directory_version
            && self.seat.is_some()
        {
            contacts::send_directory(mesh, mesh.get_peers().get_remote_seats(), outputs);
        }
        self.role
            .get_playing_mut()
            .into_iter()
            .for_each(|playing| playing.handle_timeout(now, network, config, outputs));
        if let (Role::Playing(playing), Some(seat)) = (&self.role, self.seat) {
            let current = network
                .iter_heartbeats()
                .filter(|(_, heartbeat)| heartbeat.get_epoch_id() == config.get_id());
            let remote = current.filter_map(|(peer, heartbeat)| {
                Some((mesh.get_peers().get_seat(peer)?, heartbeat.requests.clone()))
            });
            let requests =
                remote.chain([(seat, self.get_requests())]).flat_map(|(seat, requests)| {
                    requests.into_iter().map(move |request| (seat, request))
                });
            let (requests, observation) =
                (Vec::from_iter(requests), playing.observe_members(now, network, &self.membership));
            self.membership.handle_timeout(now, seat, &observation, &requests);
        }
        self.select_source(now, mesh, outputs);
        self.update_spectators(now, mesh, outputs);
        self.update_backfill(now, mesh);
        self.check_isolation(now, mesh, outputs);
        if self.get_replica().is_some()
            && !matches!(
                self.role,
                Role::Ended(Termination { conclusion: Conclusion::Pending, .. })
            )
        {
            self.replica.iter_mut().for_each(|replica| replica.refresh_view(now));
        }
    }

    /// Has a follower pick the best history's nearest member, and a member leave for a better history.
    fn select_source(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        let network = NetworkView::new(now, mesh, &self.heartbeats);
        if let Some(follower) = self.role.get_follower_mut() {
            follower
                .get_source()
                .into_iter()
                .for_each(|peer| follower.check_source(now, &network.describe_source(peer)));
        }
        let is_stranded = match &self.role {
            Role::Playing(_) => self.membership.is_stranded(now),
            Role::Joining(follower) | Role::Following(follower)
                if follower.needs_source() && !self.is_preparing() =>
            {
                // A peer with no state waits only once for its own history, and not for the config.
                let is_joining = matches!(self.role, Role::Joining(_));
                let wait_start_time =
                    is_joining.then_some(self.creation_time).or(follower.get_no_source_time());
                self.replica.is_none()
                    || wait_start_time.is_some_and(|time| now - time > TIMEOUTS.fork_adoption)
            }
            _ => return,
        };
        let (config, replica) =
            (self.membership.get_config(), self.get_replica().filter(|_| self.seat.is_some()));
        let local = LocalHistory {
            lineage: &config.lineage,
            epoch: config.epoch,
            committed_turn_count: replica.map_or(0, Replica::get_committed_turn_count),
            max_commit_lead: replica
                .map_or(0, |replica| replica.get_config().count_turns_in(MAX_UNCOMMITTED_TIME)),
            is_stranded,
        };
        let candidates = network
            .iter_direct_heartbeats()
            .filter(|(_, heartbeat)| !self.is_playing() || local.should_leave_for(heartbeat));
        let ranked = candidates.filter_map(|(peer, heartbeat)| {
            Some((local.rank_source(heartbeat)?, network.get_round_trip(peer), peer))
        });
        let Some((.., peer)) = ranked.min() else { return };
        if self.is_playing() {
            warn!(
                seat = mesh.get_peers().get_seat(peer).map(|seat| seat.0),
                is_stranded, "leaving this history for that of another member"
            );
            outputs.record_transition(Transition::LeftForOtherHistory);
            self.step_down(now, outputs);
        }
        let needs_config = self.replica.is_none();
        self.role
            .get_follower_mut()
            .into_iter()
            .for_each(|follower| follower.request_stream(now, peer, needs_config));
    }

    fn update_spectators(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        if self.seat.is_none() {
            return;
        }
        let (network, remote_seats) =
            (NetworkView::new(now, mesh, &self.heartbeats), mesh.get_peers().get_remote_seats());
        let members = self.membership.get_config().get_members();
        let lost_seats = (remote_seats - members)
            .filter(|seat| network.get_idle_time(seat) > TIMEOUTS.disconnect);
        let should_adopt =
            matches!(self.role, Role::Playing(_)) && members.get_lowest() == self.seat;
        for output in
            self.spectators.handle_timeout(now, network.list_spectators(), lost_seats, should_adopt)
        {
            match output {
                SpectatorOutput::Broadcast(list) => remote_seats
                    .iter()
                    .for_each(|seat| outputs.send_to_seat(seat, Message::Spectators(list.clone()))),
                SpectatorOutput::Dial(contact) => {
                    outputs.push_command(MeshCommand::DialSpectator(contact))
                }
                SpectatorOutput::Adopted => outputs.record_transition(Transition::SpectatorAdopted),
                SpectatorOutput::Event(event) => outputs.push_event(event),
            }
        }
    }

    pub(super) fn update_backfill(&mut self, now: Instant, mesh: &Mesh) {
        // A seat comes first: excerpts would queue ahead of its state transfer.
        let may_fetch = self.seat.is_none() || self.role.get_follower().is_none();
        let undelayed_count = if self.info.spectator_delay_s == 0 { u32::MAX } else { 0 };
        let released_count = self
            .role
            .get_playing()
            .map_or(undelayed_count, |playing| playing.get_source().count_released_turns());
        self.history.update_backfill(
            now,
            NetworkView::new(now, mesh, &self.heartbeats),
            may_fetch,
            released_count,
        );
    }

    /// A headless peer without a quorum forks. One with nothing to play on from gives up.
    fn check_isolation(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        let no_source_time = self
            .role
            .get_follower()
            .and_then(Follower::get_no_source_time)
            .filter(|_| !self.is_preparing());
        let has_had_no_source = |timeout| no_source_time.is_some_and(|time| now - time > timeout);
        let network = NetworkView::new(now, mesh, &self.heartbeats);
        let is_any_seat_heard = || {
            mesh.get_peers()
                .get_remote_seats()
                .iter()
                .any(|seat| network.get_idle_time(seat) < TIMEOUTS.spectator_source)
        };
        if self.seat.is_none()
            && has_had_no_source(TIMEOUTS.spectator_source)
            && !is_any_seat_heard()
        {
            self.end_session(now, Some("no peer of the match answers any more".into()), outputs);
        } else if matches!(self.role, Role::Joining(_))
            && has_had_no_source(TIMEOUTS.no_quorum)
            && !network.iter_direct_heartbeats().any(|(_, heartbeat)| heartbeat.has_state)
        {
            self.end_session(
                now,
                Some("no peer of the match answers: it is over, or out of reach".into()),
                outputs,
            );
        } else if self.peer_config.headless
            && self.get_no_quorum_time(now).is_some_and(|time| now - time > TIMEOUTS.no_quorum)
        {
            self.fork_without_quorum(now, mesh, outputs);
        }
    }

    fn get_requests(&self) -> Vec<MembershipRequest> {
        match (&self.role, self.seat) {
            (Role::Playing(_), Some(seat)) if self.is_quitting => {
                vec![MembershipRequest::Remove(seat, RemovalReason::Quit)]
            }
            (Role::Playing(playing), _) => self.membership.get_member_requests(
                playing.get_member().get_sync().get_desync_turn().filter(|_| !playing.is_halted()),
            ),
            (Role::Joining(follower) | Role::Following(follower), _) => {
                Vec::from_iter(self.membership.get_follower_request(follower.has_caught_up()))
            }
            (Role::Ended(_), _) => Vec::new(),
        }
    }

    pub(super) fn create_heartbeat(&self, now: Instant, mesh: &Mesh) -> Heartbeat {
        let (config, playing) = (self.membership.get_config(), self.role.get_playing());
        let is_served = self
            .role
            .get_follower()
            .is_some_and(|follower| follower.get_no_source_time().is_none());
        // Nobody leaves a fork for a history whose last member has quit.
        let is_live = matches!(self.role, Role::Playing(_))
            || playing.is_some_and(|playing| playing.get_member().is_done() || playing.is_halted());
        Heartbeat {
            lineage: config.lineage.clone(),
            epoch: config.epoch,
            heard_seats: mesh.get_peers().get_heard_seats(now),
            is_member: playing.is_some(),
            has_state: matches!(self.role, Role::Following(_) | Role::Playing(_)),
            has_quorum: is_live && self.membership.has_quorum(),
            stream_serial: None,
            needs_turns: self.needs_turns(now),
            is_loading: self.is_preparing()
                || (is_served && self.get_loading().is_some())
                || playing.is_some_and(|playing| playing.is_repairing(now)),
            requests: self.get_requests(),
        }
    }
}

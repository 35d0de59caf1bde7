//! How far a session has come: its status, its rejoin record, and whether it has finished.

use warstep_engine::Game;
use web_time::Instant;

use super::network_view::NetworkView;
use super::playing::Playing;
use super::role::{Conclusion, Role, Termination};
use crate::api::{Loading, Status};
use crate::mesh::Mesh;
use crate::rejoin_token::SessionRecord;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::MatchDescriptor;

use super::{Session, status};

impl<G: Game> Session<G> {
    /// Since when too few peers have been reachable for this seat to play.
    pub(super) fn get_no_quorum_time(&self, now: Instant) -> Option<Instant> {
        match &self.role {
            Role::Playing(_) => self.membership.get_no_quorum_time(),
            Role::Following(follower) => follower
                .get_no_source_time()
                .filter(|&time| self.seat.is_some() && now - time > TIMEOUTS.cut_off),
            Role::Joining(_) | Role::Ended(_) => None,
        }
    }

    pub(super) fn is_preparing(&self) -> bool {
        self.packed_config.is_some() && self.replica.is_none()
    }

    pub(super) fn get_loading(&self) -> Option<Loading> {
        let follower = self.role.get_follower()?;
        if self.is_preparing() { Some(Loading::Prepare) } else { follower.get_loading() }
    }

    /// Whether this peer still needs turns from the others.
    pub(super) fn needs_turns(&self, now: Instant) -> bool {
        let Role::Ended(termination) = &self.role else {
            return self.history.has_gaps()
                || self.role.get_follower().is_some_and(|follower| !follower.has_whole_stream());
        };
        let progress_time = self
            .history
            .get_last_progress_time(now)
            .map_or(termination.time, |time| time.max(termination.time));
        self.history.has_gaps()
            && termination.failure.is_none()
            && now - progress_time < TIMEOUTS.final_backfill
    }

    /// Whether the session has ended, and its files are complete.
    fn is_settled(&self, now: Instant) -> bool {
        let is_concluded = |termination: &Termination<G>| {
            matches!(termination.conclusion, Conclusion::Unavailable | Conclusion::Complete(_))
        };
        self.role.get_termination().is_some_and(is_concluded)
            && self.history.is_written()
            && !self.needs_turns(now)
    }

    /// Whether the session has ended, and nobody needs this peer any more.
    pub fn is_finished(&self, now: Instant, mesh: &Mesh) -> bool {
        let Some(termination) = self.role.get_termination().filter(|_| self.is_settled(now)) else {
            return false;
        };
        let network = NetworkView::new(now, mesh, &self.heartbeats);
        let progress_time = self
            .history
            .get_last_served_time()
            .map_or(termination.time, |time| time.max(termination.time));
        let is_seat_loading = || {
            SeatSet::ALL
                .iter()
                .filter_map(|seat| network.get_heartbeat(seat))
                .any(|heartbeat| heartbeat.is_loading)
        };
        termination.playing.as_ref().is_none_or(|playing| {
            let may_linger = now - progress_time < TIMEOUTS.linger
                || (playing.get_member().is_done() && is_seat_loading());
            !(playing.is_serving_state(now) || (may_linger && playing.is_needed(network)))
        })
    }

    /// Whether there is a way back into the match, so that its rejoin token is of use.
    pub fn can_rejoin(&self) -> bool {
        let (config, replica) = (self.membership.get_config(), self.get_replica());
        // After a crash on this peer alone, the others play on.
        let is_over = replica
            .is_some_and(|replica| replica.is_over() && replica.get_confirmed_crash().is_none());
        let is_out = |seat| {
            config.get_ban_reason(seat).is_some()
                || (replica.is_some() && config.get_members().without(seat).is_empty())
        };
        let is_halted = self.role.get_playing().is_some_and(Playing::is_halted);
        self.role.get_termination().is_none()
            || !(is_over || is_halted || self.seat.is_some_and(is_out))
    }

    /// Changes whenever the rejoin token does. The first part is the version of the votes.
    pub fn get_record_version(&self) -> (u64, u32, u32) {
        (self.membership.get_voter_state().0, self.directory_version, self.history.get_version())
    }

    pub fn create_record(&self, mesh: &Mesh) -> SessionRecord {
        let (recorder, membership) =
            (self.history.get_recorder(), self.membership.get_config().clone());
        SessionRecord {
            descriptor: MatchDescriptor {
                info: self.info.clone(),
                seat: self.seat,
                directory: mesh.get_directory(),
                membership,
            },
            voter: self.membership.get_voter_state().1.clone(),
            replay: (recorder.get_lineage().cloned(), recorder.get_path().cloned()),
        }
    }

    pub fn build_status(&self, now: Instant, mesh: &Mesh) -> Status {
        let (config, playing) = (self.membership.get_config(), self.role.get_playing());
        let loading_seats = playing.map(|playing| {
            playing.find_loading_seats(NetworkView::new(now, mesh, &self.heartbeats), config)
        });
        let loading_peers = loading_seats
            .filter(|seats| !seats.is_empty())
            .map(|seats| Loading::Peers { seats: seats.iter().collect() });
        let mut status = Status {
            seat: self.seat,
            no_quorum: self.get_no_quorum_time(now).is_some(),
            loading: self.get_loading().or(loading_peers),
            spectators: self.spectators.get_names(),
            spectator_delay_s: self.info.spectator_delay_s,
            ..Status::default()
        };
        status::fill_phase(&mut status, &self.role, &self.history, self.is_settled(now));
        if let Some(replica) = self.get_replica() {
            status::fill_match(
                &mut status,
                now,
                mesh.get_peers(),
                config,
                replica,
                playing.map(Playing::get_member),
                self.cpu_usage.get_percent(),
            );
        }
        status
    }
}

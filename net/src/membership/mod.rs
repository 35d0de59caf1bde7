//! Who is a member: detects failures, and decides each epoch by Paxos.

mod failure_detector;
mod forks;
mod heartbeat;
mod paxos;
mod reconfiguration;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::{debug, info, warn};
use warstep_engine::{MAX_SEATS, Seat};
use web_time::Instant;

pub use failure_detector::{Observation, SeatObservation};
pub use forks::LocalHistory;
pub use heartbeat::HeartbeatTable;

use crate::desync::MAX_DESYNCS;
use crate::limits;
use crate::metrics::Transition;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{
    Ballot, EpochId, Lineage, MemberStatus, MembershipConfig, MembershipRequest, Message,
    PaxosMessage, PrepareRequest, PromisePayload, RemovalReason, SecretRng,
};
use failure_detector::{Assessment, FailureDetector};
use paxos::{Acceptor, Proposer};
use reconfiguration::{MembershipChange, build_solo_fork};

/// Each higher seat waits this much longer before it competes with another proposer.
const PROPOSER_STAGGER: Duration = Duration::from_millis(200);

/// What a restarted process needs in order to vote as its old self.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VoterState {
    acceptor: Acceptor,
    /// The last configuration and votes in each history that this peer has left, and may return to.
    former_histories: Vec<(MembershipConfig, Acceptor)>,
}

pub enum MembershipOutput {
    /// The seat may be the local one.
    Send(Seat, Message),
    Decided(Box<MembershipConfig>),
    Transition(Transition),
}

pub struct Membership {
    seat: Option<Seat>,
    instance: u32,
    config: MembershipConfig,
    epoch_start_time: Instant,
    voter: VoterState,
    proposer: Proposer,
    detector: FailureDetector,
    /// Why this peer asks for each seat's removal, and why each was last removed.
    accusations: [Option<RemovalReason>; MAX_SEATS],
    last_removal_reasons: [Option<RemovalReason>; MAX_SEATS],
    /// Since when a change has been needed, and since when too few members have been reachable.
    change_needed_time: Option<Instant>,
    no_quorum_time: Option<Instant>,
    is_fork_requested: bool,
    /// The members that did not answer the last local ballot.
    unresponsive_seats: SeatSet,
    /// A vote is held until the version of the state that it was cast in has been persisted.
    state_version: u64,
    persisted_version: u64,
    held_votes: Vec<(u64, Seat, Message)>,
    epoch_send_times: [Option<Instant>; MAX_SEATS],
    rng: SecretRng,
    outputs: VecDeque<MembershipOutput>,
}

impl Membership {
    /// `restored` is the state of an earlier process, if there was one.
    pub fn new(
        now: Instant,
        seat: Option<Seat>,
        config: MembershipConfig,
        restored: Option<VoterState>,
        mut rng: SecretRng,
    ) -> Self {
        let instance = if restored.is_some() { rng.generate_u64() as u32 } else { 0 };
        let voter = restored.unwrap_or_default();
        Self {
            seat,
            instance,
            config,
            epoch_start_time: now,
            proposer: Proposer::new(voter.acceptor.get_promised()),
            voter,
            detector: FailureDetector::default(),
            accusations: [None; MAX_SEATS],
            last_removal_reasons: [None; MAX_SEATS],
            change_needed_time: None,
            no_quorum_time: None,
            is_fork_requested: false,
            unresponsive_seats: SeatSet::NONE,
            state_version: 1,
            persisted_version: 0,
            held_votes: Vec::new(),
            epoch_send_times: [None; MAX_SEATS],
            rng,
            outputs: VecDeque::new(),
        }
    }

    pub fn get_config(&self) -> &MembershipConfig {
        &self.config
    }

    pub fn get_last_removal_reason(&self, seat: Seat) -> Option<RemovalReason> {
        *self.last_removal_reasons.get(seat.index())?
    }

    pub fn is_proposing(&self) -> bool {
        self.proposer.is_proposing()
    }

    pub fn get_no_quorum_time(&self) -> Option<Instant> {
        self.no_quorum_time
    }

    /// Whether this member has long had no quorum, or reaches no member after a suspend.
    pub fn is_stranded(&self, now: Instant) -> bool {
        let is_alone = self.detector.get_last_assessment().reachable.len() <= 1;
        (self.detector.is_resuming() && is_alone)
            || self.no_quorum_time.is_some_and(|time| now - time > TIMEOUTS.fork_adoption)
    }

    /// Whether this member reached a quorum when it last looked.
    pub fn has_quorum(&self) -> bool {
        !self.detector.is_resuming()
            && self.config.is_quorum(self.detector.get_last_assessment().reachable)
    }

    /// Whether a member with this heartbeat has left the local history, or never entered it. A new
    /// fork's members get some time to hear of it.
    pub fn is_other_history(&self, now: Instant, remote: EpochId) -> bool {
        let may_still_adopt =
            self.config.is_fork_of(remote) && now - self.epoch_start_time < TIMEOUTS.fork_adoption;
        remote.match_id != self.config.get_id().match_id && !may_still_adopt
    }

    /// Whether the current instance is a member. While it is not playing, it waits for the state
    /// transfer and does not vote.
    pub fn is_admitted(&self) -> bool {
        let status = self.seat.map(|seat| self.config.get_status(seat));
        matches!(status, Some(MemberStatus::Active { instance, .. }) if instance == self.instance)
    }

    /// Voids the current admission, as the uncommitted inputs are lost.
    pub fn step_down(&mut self) {
        self.instance = self.rng.generate_u64() as u32;
        (self.proposer, self.detector) =
            (Proposer::new(self.voter.acceptor.get_promised()), FailureDetector::default());
        (self.no_quorum_time, self.is_fork_requested) = (None, false);
    }

    pub fn handle_suspend(&mut self, now: Instant, duration: Duration) {
        self.detector.handle_suspend(now, duration);
        self.no_quorum_time = None;
    }

    pub fn request_removal(&mut self, seat: Seat, reason: RemovalReason) {
        info!(seat = seat.0, ?reason, "requesting a removal: {reason}");
        self.accusations[seat.index()].get_or_insert(reason);
    }

    /// What a playing member asks for.
    pub fn get_member_requests(&self, desync_turn: Option<u32>) -> Vec<MembershipRequest> {
        let stalling = self.detector.get_last_assessment().stalling;
        let get_reason = |seat: Seat| {
            self.accusations[seat.index()]
                .or(stalling.contains(seat).then_some(RemovalReason::Stalling))
        };
        let removals = self
            .config
            .get_members()
            .iter()
            .filter_map(|seat| Some(MembershipRequest::Remove(seat, get_reason(seat)?)));
        removals.chain(desync_turn.map(|turn| MembershipRequest::ResolveDesync { turn })).collect()
    }

    /// What a seat's peer that is not playing asks for.
    pub fn get_follower_request(&self, has_caught_up: bool) -> Option<MembershipRequest> {
        match self.config.get_status(self.seat?) {
            MemberStatus::Active { .. } if !self.is_admitted() => {
                Some(MembershipRequest::Remove(self.seat?, RemovalReason::Restarted))
            }
            MemberStatus::Removed { .. } if has_caught_up => {
                Some(MembershipRequest::Admit { instance: self.instance })
            }
            _ => None,
        }
    }

    pub fn can_fork(&self) -> bool {
        self.config.lineage.forks.len() < limits::FORK_DEPTH
    }

    /// Has a member without a quorum continue with the members that it reaches.
    pub fn request_fork(&mut self) {
        self.is_fork_requested = true;
    }

    /// See [`build_solo_fork`].
    pub fn create_solo_fork(
        &mut self,
        seat: Seat,
        parent: &Lineage,
        turn: u32,
    ) -> MembershipConfig {
        build_solo_fork(&self.config, parent, self.rng.generate_u64(), turn, seat, self.instance)
    }

    /// Updates a playing member, and proposes a change if one is needed and it is this seat's turn.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        seat: Seat,
        observation: &Observation,
        requests: &[(Seat, MembershipRequest)],
    ) {
        let assessment = self.detector.assess_members(now, &self.config, seat, observation);
        let (reachable, lost_seats) =
            (assessment.reachable, assessment.timed_out | assessment.forked);
        self.set_quorum_lost(
            now,
            !self.config.is_quorum(reachable) && !lost_seats.is_empty(),
            reachable,
        );
        let timeout = TIMEOUTS.ballot + 4 * observation.max_round_trip;
        self.unresponsive_seats = self.unresponsive_seats
            | self.proposer.handle_timeout(now, &self.config, timeout, lost_seats);

        let mut change = self.build_change(assessment, observation, requests);
        let is_needed = change != MembershipChange::default() || self.voter.acceptor.is_bound();
        self.change_needed_time = is_needed.then(|| self.change_needed_time.unwrap_or(now));
        let stagger = PROPOSER_STAGGER * u32::from(seat.0);
        let has_competitor = self
            .proposer
            .get_last_competitor_time()
            .is_some_and(|time| now - time < timeout / 2 + stagger);
        if is_needed && !has_competitor && !self.is_proposing() {
            let playing = reachable
                .filter(|other| other == seat || observation.seats[other.index()].has_sent_inputs);
            let is_leader = (playing - change.get_removed_seats()).get_lowest() == Some(seat);
            let has_waited =
                self.change_needed_time.is_some_and(|time| now - time > timeout + stagger);
            let unresponsive = std::mem::take(&mut self.unresponsive_seats).without(seat);
            let mut remove = |seats: SeatSet| {
                seats.iter().for_each(|seat| {
                    _ = change.removals.entry(seat).or_insert(RemovalReason::Timeout)
                })
            };
            if self.is_fork_requested {
                remove((self.config.get_members() - reachable) | unresponsive);
                (change.admissions, change.fork_id) =
                    (Default::default(), Some(self.rng.generate_u64()));
                self.start_ballot(now, seat, change);
            } else if (is_leader || has_waited) && self.has_quorum() {
                remove(if self.config.is_quorum(reachable - unresponsive) {
                    unresponsive
                } else {
                    SeatSet::NONE
                });
                self.start_ballot(now, seat, change);
            }
        }
        self.send_requests(now);
    }

    fn start_ballot(&mut self, now: Instant, seat: Seat, change: MembershipChange) {
        info!(epoch = self.config.epoch, ?change, "proposing");
        self.proposer.start_ballot(now, seat, change);
    }

    fn set_quorum_lost(&mut self, now: Instant, is_lost: bool, reachable: SeatSet) {
        if is_lost != self.no_quorum_time.is_some() {
            warn!(?reachable, members = ?self.config.get_members(), has_quorum = !is_lost, "the quorum has changed");
            let transition =
                if is_lost { Transition::QuorumLost } else { Transition::QuorumRegained };
            self.outputs.push_back(MembershipOutput::Transition(transition));
            self.no_quorum_time = is_lost.then_some(now);
        }
        self.is_fork_requested &= is_lost;
    }

    fn build_change(
        &self,
        assessment: Assessment,
        observation: &Observation,
        requests: &[(Seat, MembershipRequest)],
    ) -> MembershipChange {
        let (members, mut change) = (self.config.get_members(), MembershipChange::default());
        let diverging =
            members.filter(|seat| self.config.desync_counters[seat.index()].count >= MAX_DESYNCS);
        for (seats, reason) in [
            (assessment.timed_out, RemovalReason::Timeout),
            (assessment.forked, RemovalReason::Forked),
            (diverging, RemovalReason::RepeatedDesync),
        ] {
            change.removals.extend(seats.iter().map(|seat| (seat, reason)));
        }
        for &(requester, request) in requests {
            let is_reachable_member = assessment.reachable.contains(requester);
            match request {
                MembershipRequest::Remove(_, RemovalReason::Kicked)
                    if members.get_lowest() != Some(requester) => {}
                MembershipRequest::Remove(seat, reason)
                    if members.contains(seat) && is_reachable_member =>
                {
                    change.removals.insert(seat, reason);
                }
                MembershipRequest::Admit { instance }
                    if self
                        .config
                        .get_removal_reason(requester)
                        .is_some_and(|reason| !reason.is_ban())
                        && observation.seats[requester.index()].has_route =>
                {
                    change.admissions.insert(requester, instance);
                }
                MembershipRequest::ResolveDesync { turn } if is_reachable_member => {
                    change.desync_turn = Some(change.desync_turn.unwrap_or(turn).min(turn));
                }
                _ => {}
            }
        }
        change
    }

    fn send_requests(&mut self, now: Instant) {
        if let Some((seats, request)) = self.proposer.poll_request(now, &self.config) {
            let message = Message::Paxos(self.config.get_id(), Box::new(request));
            self.outputs
                .extend(seats.iter().map(|seat| MembershipOutput::Send(seat, message.clone())));
        }
    }

    /// Whether both seats vote in `epoch`, and it is the current one.
    pub fn is_current_ballot(&self, sender: Seat, epoch: EpochId) -> bool {
        let members = self.config.get_members();
        epoch == self.config.get_id()
            && members.contains(sender)
            && self.seat.is_some_and(|seat| members.contains(seat))
    }

    /// Tells a proposer that the answer waits for a job.
    pub fn defer_ballot(&mut self, now: Instant, proposer: Seat, ballot: Ballot) {
        self.observe_ballot(now, proposer, ballot);
        self.outputs.push_back(MembershipOutput::Send(
            proposer,
            Message::Paxos(self.config.get_id(), Box::new(PaxosMessage::Busy(ballot))),
        ));
    }

    fn observe_ballot(&mut self, now: Instant, proposer: Seat, ballot: Ballot) {
        if Some(proposer) != self.seat && ballot >= self.voter.acceptor.get_promised() {
            self.proposer.handle_competitor(now, ballot);
        }
    }

    /// `create_payload` binds a playing member to a promise, and is `None` for any other peer.
    pub fn handle_paxos(
        &mut self,
        now: Instant,
        sender: Seat,
        message: PaxosMessage,
        desync_memory_turns: u32,
        create_payload: impl FnOnce(PrepareRequest) -> Option<PromisePayload>,
    ) {
        let (PaxosMessage::Prepare(ballot, _) | PaxosMessage::Accept(ballot, _)) = message else {
            match self.proposer.handle_response(
                now,
                &self.config,
                sender,
                message,
                desync_memory_turns,
            ) {
                Some(config) => self.announce_decision(config),
                None => self.send_requests(now),
            }
            return;
        };
        self.observe_ballot(now, sender, ballot);
        let previous = self.voter.acceptor.clone();
        let response = match message {
            PaxosMessage::Accept(_, value) => self.voter.acceptor.handle_accept(ballot, value),
            PaxosMessage::Prepare(_, request) => {
                self.voter.acceptor.handle_prepare(ballot, || create_payload(request))
            }
            _ => return,
        };
        if previous != self.voter.acceptor {
            debug!(?ballot, "voting");
            self.state_version += 1;
        } else if self.held_votes.iter().any(|&(_, seat, _)| seat == sender) {
            return self.defer_ballot(now, sender, ballot);
        }
        self.held_votes.push((
            self.state_version,
            sender,
            Message::Paxos(self.config.get_id(), Box::new(response)),
        ));
        self.handle_persisted(self.persisted_version);
    }

    fn announce_decision(&mut self, config: MembershipConfig) {
        let mut seats = self.config.get_members() | config.get_members();
        seats = self.seat.map_or(seats, |seat| seats.without(seat));
        let config = Box::new(config);
        self.outputs.extend(
            seats.iter().map(|seat| MembershipOutput::Send(seat, Message::Decided(config.clone()))),
        );
        self.outputs.push_back(MembershipOutput::Decided(config));
    }

    /// The state to persist, and its version.
    pub fn get_voter_state(&self) -> (u64, &VoterState) {
        (self.state_version, &self.voter)
    }

    /// Releases the votes that were cast up to `version`.
    pub fn handle_persisted(&mut self, version: u64) {
        self.persisted_version = self.persisted_version.max(version);
        let released =
            self.held_votes.extract_if(.., |(version, ..)| *version <= self.persisted_version);
        self.outputs
            .extend(released.map(|(_, seat, message)| MembershipOutput::Send(seat, message)));
    }

    /// Sends the configuration to a seat that is behind it, at a limited rate.
    pub fn send_current_epoch(&mut self, now: Instant, seat: Seat) {
        let send_time = &mut self.epoch_send_times[seat.index()];
        if send_time.is_none_or(|time| now - time > TIMEOUTS.heartbeat_interval / 2) {
            *send_time = Some(now);
            self.outputs.push_back(MembershipOutput::Send(
                seat,
                Message::Decided(Box::new(self.config.clone())),
            ));
        }
    }

    /// Enters a later epoch, or another history.
    pub fn adopt_config(&mut self, now: Instant, mut config: MembershipConfig) {
        let (match_id, mut acceptor) = (config.get_id().match_id, Acceptor::default());
        if match_id != self.config.get_id().match_id {
            let former = &mut self.voter.former_histories;
            let earlier =
                former.extract_if(.., |(earlier, _)| earlier.get_id().match_id == match_id).last();
            if let Some(earlier) = earlier.filter(|(earlier, _)| earlier.epoch >= config.epoch) {
                (config, acceptor) = earlier;
            }
            former.push((self.config.clone(), std::mem::take(&mut self.voter.acceptor)));
            former.drain(..former.len().saturating_sub(limits::FORK_DEPTH));
        }
        info!(match_id = format_args!("{match_id:016x}"), epoch = config.epoch, members = ?config.get_members(), "entering an epoch");
        for seat in SeatSet::ALL.iter() {
            let MemberStatus::Removed { end_turn, reason, .. } = config.get_status(seat) else {
                continue;
            };
            if self.config.get_status(seat) != config.get_status(seat) {
                warn!(
                    seat = seat.0,
                    end_turn,
                    ?reason,
                    is_local = Some(seat) == self.seat,
                    "a member was removed: {reason}"
                );
            }
            (self.last_removal_reasons[seat.index()], self.accusations[seat.index()]) =
                (Some(reason), None);
        }
        self.outputs
            .extend(self.proposer.take_transitions().into_iter().map(MembershipOutput::Transition));
        (self.proposer, self.voter.acceptor) = (Proposer::new(acceptor.get_promised()), acceptor);
        (self.config, self.epoch_start_time, self.state_version) =
            (config, now, self.state_version + 1);
        (self.change_needed_time, self.no_quorum_time, self.is_fork_requested) =
            (None, None, false);
        self.unresponsive_seats = SeatSet::NONE;
        self.held_votes.clear();
    }

    pub fn poll_output(&mut self) -> Option<MembershipOutput> {
        self.outputs
            .extend(self.proposer.take_transitions().into_iter().map(MembershipOutput::Transition));
        self.outputs.pop_front()
    }
}

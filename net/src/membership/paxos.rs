//! Single-decree Paxos among the members of one epoch, which decides the next.
//!
//! A new value is safe only if every member that stays has reported what it holds, so a proposer
//! needs all of their promises as well as a quorum. A fork needs only those promises: it is another
//! history, so it is never accepted as this one's next epoch.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warstep_engine::Seat;
use web_time::Instant;

use super::reconfiguration::MembershipChange;
use crate::metrics::Transition;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{Ballot, MembershipConfig, PaxosMessage, PromisePayload, RemovalReason};

const RETRANSMISSION_INTERVAL: Duration = Duration::from_millis(100);

/// An acceptor's state. The rejoin token holds it, so a restarted process votes as its old self.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Acceptor {
    promised: Ballot,
    accepted: Option<(Ballot, MembershipConfig)>,
}

impl Acceptor {
    pub fn get_promised(&self) -> Ballot {
        self.promised
    }

    /// Whether it has made promises that only a decision ends.
    pub fn is_bound(&self) -> bool {
        self.promised != Ballot::default()
    }

    /// `create_payload` is called only for a promise.
    pub fn handle_prepare(
        &mut self,
        ballot: Ballot,
        create_payload: impl FnOnce() -> Option<PromisePayload>,
    ) -> PaxosMessage {
        if ballot < self.promised {
            return PaxosMessage::Nack(self.promised);
        }
        self.promised = ballot;
        PaxosMessage::Promise { ballot, accepted: self.accepted.clone(), payload: create_payload() }
    }

    pub fn handle_accept(&mut self, ballot: Ballot, value: MembershipConfig) -> PaxosMessage {
        if ballot < self.promised {
            return PaxosMessage::Nack(self.promised);
        }
        (self.promised, self.accepted) = (ballot, Some((ballot, value)));
        PaxosMessage::Accepted(ballot)
    }
}

struct Proposal {
    ballot: Ballot,
    change: MembershipChange,
    start_time: Instant,
    last_progress_time: Instant,
    retransmission_deadline: Instant,
    /// A member is busy, so those that have answered are told that the ballot is still alive.
    is_deferred: bool,
    /// Who has answered the current phase.
    answered_seats: SeatSet,
    promises: BTreeMap<Seat, PromisePayload>,
    highest_accepted: Option<(Ballot, MembershipConfig)>,
    /// Set in the second phase.
    value: Option<MembershipConfig>,
}

impl Proposal {
    /// The members that stay, and have not answered.
    fn get_awaited_seats(&self, config: &MembershipConfig) -> SeatSet {
        config.get_members() - self.change.get_removed_seats() - self.answered_seats
    }
}

#[derive(Default)]
pub struct Proposer {
    highest_round: u32,
    proposal: Option<Proposal>,
    last_competitor_time: Option<Instant>,
    transitions: Vec<Transition>,
}

impl Proposer {
    /// `promised` is the local acceptor's ballot, which every earlier local proposal has reached.
    pub fn new(promised: Ballot) -> Self {
        Self { highest_round: promised.round, ..Self::default() }
    }

    pub fn is_proposing(&self) -> bool {
        self.proposal.is_some()
    }

    /// When another proposer's ballot was last seen.
    pub fn get_last_competitor_time(&self) -> Option<Instant> {
        self.last_competitor_time
    }

    pub fn take_transitions(&mut self) -> Vec<Transition> {
        std::mem::take(&mut self.transitions)
    }

    pub fn start_ballot(&mut self, now: Instant, seat: Seat, change: MembershipChange) {
        self.highest_round = self.highest_round.saturating_add(1);
        self.transitions.push(Transition::BallotStarted);
        self.proposal = Some(Proposal {
            ballot: Ballot { round: self.highest_round, proposer: seat.0 },
            change,
            start_time: now,
            last_progress_time: now,
            retransmission_deadline: now,
            is_deferred: false,
            answered_seats: SeatSet::NONE,
            promises: BTreeMap::new(),
            highest_accepted: None,
            value: None,
        });
    }

    /// What to send now, and to whom, the local seat included.
    pub fn poll_request(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
    ) -> Option<(SeatSet, PaxosMessage)> {
        let proposal =
            self.proposal.as_mut().filter(|proposal| now >= proposal.retransmission_deadline)?;
        proposal.retransmission_deadline = now + RETRANSMISSION_INTERVAL;
        let message = match &proposal.value {
            Some(value) => PaxosMessage::Accept(proposal.ballot, value.clone()),
            None => PaxosMessage::Prepare(proposal.ballot, proposal.change.to_request()),
        };
        let skipped = if std::mem::take(&mut proposal.is_deferred) {
            SeatSet::NONE
        } else {
            proposal.answered_seats
        };
        Some((config.get_members() - skipped, message))
    }

    /// Abandons a ballot that has made no progress for `timeout`, or that awaits a promise from one
    /// of `lost_seats`. After a timeout, returns the seats whose promises did not come.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        timeout: Duration,
        lost_seats: SeatSet,
    ) -> SeatSet {
        let Some(proposal) = &self.proposal else { return SeatSet::NONE };
        let awaited = if proposal.value.is_some() {
            SeatSet::NONE
        } else {
            proposal.get_awaited_seats(config)
        };
        if now - proposal.last_progress_time > timeout {
            self.proposal = None;
            self.transitions.push(Transition::BallotTimedOut);
            return awaited;
        }
        self.proposal.take_if(|_| !(awaited & lost_seats).is_empty());
        SeatSet::NONE
    }

    /// Gives way to another proposer's ballot, unless the local one is higher.
    pub fn handle_competitor(&mut self, now: Instant, ballot: Ballot) {
        self.highest_round = self.highest_round.max(ballot.round);
        if self.proposal.as_ref().is_none_or(|proposal| proposal.ballot < ballot) {
            self.transitions.extend(self.proposal.take().map(|_| Transition::BallotPreempted));
            self.last_competitor_time = Some(now);
        }
    }

    /// Counts an acceptor's answer, and returns the next configuration once it is decided.
    pub fn handle_response(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        seat: Seat,
        message: PaxosMessage,
        desync_memory_turns: u32,
    ) -> Option<MembershipConfig> {
        let proposal = self.proposal.as_mut()?;
        match message {
            PaxosMessage::Nack(ballot) => self.handle_competitor(now, ballot),
            PaxosMessage::Busy(ballot)
                if ballot == proposal.ballot && now - proposal.start_time < TIMEOUTS.stall =>
            {
                (proposal.last_progress_time, proposal.is_deferred) = (now, true);
                self.transitions.push(Transition::BallotDeferred);
            }
            PaxosMessage::Promise { ballot, accepted, payload }
                if ballot == proposal.ballot && proposal.value.is_none() =>
            {
                proposal.answered_seats = proposal.answered_seats.with(seat);
                let get_ballot = |accepted: &Option<(Ballot, MembershipConfig)>| {
                    accepted.as_ref().map(|(ballot, _)| *ballot)
                };
                if get_ballot(&accepted) > get_ballot(&proposal.highest_accepted) {
                    proposal.highest_accepted = accepted;
                }
                match payload {
                    _ if proposal.change.removals.contains_key(&seat) => {}
                    Some(payload) => _ = proposal.promises.insert(seat, payload),
                    // It cannot stay, and the others have not been asked for its inputs.
                    None => {
                        let mut change = proposal.change.clone();
                        change.removals.insert(seat, RemovalReason::Restarted);
                        self.start_ballot(now, Seat(ballot.proposer), change);
                        return None;
                    }
                }
                return self.choose_value(now, config, desync_memory_turns);
            }
            PaxosMessage::Accepted(ballot)
                if ballot == proposal.ballot && proposal.value.is_some() =>
            {
                proposal.answered_seats = proposal.answered_seats.with(seat);
                if config.is_quorum(proposal.answered_seats) {
                    self.transitions.push(Transition::BallotDecided);
                    return self.proposal.take()?.value;
                }
            }
            _ => {}
        }
        None
    }

    /// Starts the second phase once the promises allow it. Returns a fork, which has none.
    fn choose_value(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        desync_memory_turns: u32,
    ) -> Option<MembershipConfig> {
        let proposal = self.proposal.as_mut()?;
        let has_all_promises = proposal.get_awaited_seats(config).is_empty();
        let build = || {
            has_all_promises.then(|| {
                proposal.change.build_config(config, &proposal.promises, desync_memory_turns)
            })?
        };
        if proposal.change.fork_id.is_some() {
            return build().inspect(|_| self.proposal = None);
        }
        if !config.is_quorum(proposal.answered_seats) {
            return None;
        }
        let value = match &proposal.highest_accepted {
            Some((_, value)) => {
                self.transitions.push(Transition::BallotReusedValue);
                value.clone()
            }
            None => build()?,
        };
        (proposal.value, proposal.answered_seats) = (Some(value), SeatSet::NONE);
        (proposal.retransmission_deadline, proposal.last_progress_time) = (now, now);
        None
    }
}

#[cfg(test)]
mod tests {
    use warstep_engine::Rng;

    use super::*;
    use crate::wire::InputBatch;

    fn create_config(seat_count: u8) -> MembershipConfig {
        MembershipConfig::new(1, (0..seat_count).map(Seat).collect(), 0)
    }

    fn create_removal(seat: u8) -> MembershipChange {
        MembershipChange {
            removals: [(Seat(seat), RemovalReason::Timeout)].into(),
            ..Default::default()
        }
    }

    fn answer_request(acceptor: &mut Acceptor, message: PaxosMessage) -> PaxosMessage {
        match message {
            PaxosMessage::Prepare(ballot, request) => acceptor.handle_prepare(ballot, || {
                let final_inputs =
                    request.removals.iter().map(|seat| (seat, InputBatch::default())).collect();
                Some(PromisePayload { final_inputs, ..Default::default() })
            }),
            PaxosMessage::Accept(ballot, value) => acceptor.handle_accept(ballot, value),
            _ => unreachable!("a proposer sends only requests"),
        }
    }

    #[test]
    fn competing_proposers_never_decide_two_values_through_loss_duplication_and_reordering() {
        let mut repeated_decision_count = 0;
        for seed in 0..1500 {
            let (mut rng, mut now) = (Rng::new(seed), Instant::now());
            let seat_count = 2 + rng.below(4);
            let config = create_config(seat_count as u8);
            let mut acceptors = vec![Acceptor::default(); seat_count as usize];
            let mut proposers = Vec::from_iter((0..seat_count).map(|_| Proposer::default()));
            let (mut in_flight, mut decisions) = (Vec::new(), Vec::new());
            for _ in 0..400 {
                now += Duration::from_millis(10);
                let seat = Seat(rng.below(seat_count) as u8);
                if rng.chance(1, 25) {
                    proposers[seat.index()].start_ballot(
                        now,
                        seat,
                        create_removal(rng.below(seat_count) as u8),
                    );
                }
                if let Some((seats, request)) = proposers[seat.index()].poll_request(now, &config) {
                    in_flight
                        .extend(seats.iter().map(|receiver| (seat, receiver, request.clone())));
                }
                for _ in 0..in_flight.len().min(2) {
                    let Some(last) = in_flight.len().checked_sub(1) else { break };
                    let index = rng.below(last as u32 + 1) as usize;
                    let (sender, receiver, message) = if rng.chance(1, 10) {
                        in_flight[index].clone()
                    } else {
                        in_flight.swap_remove(index)
                    };
                    match message {
                        _ if rng.chance(1, 5) => {}
                        PaxosMessage::Prepare(..) | PaxosMessage::Accept(..) => {
                            in_flight.push((
                                receiver,
                                sender,
                                answer_request(&mut acceptors[receiver.index()], message),
                            ));
                        }
                        _ => decisions.extend(
                            proposers[receiver.index()]
                                .handle_response(now, &config, sender, message, 0),
                        ),
                    }
                }
            }
            assert!(decisions.iter().all(|decision| *decision == decisions[0]), "seed {seed}");
            repeated_decision_count += u32::from(decisions.len() > 1);
        }
        assert!(
            repeated_decision_count > 500,
            "only {repeated_decision_count} seeds decided twice"
        );
    }

    /// Runs one ballot of seat 0 in which only `reachable` answer.
    fn run_ballot(
        change: MembershipChange,
        reachable: &[u8],
    ) -> (Option<MembershipConfig>, Vec<Acceptor>) {
        let (config, now, mut proposer) = (create_config(4), Instant::now(), Proposer::default());
        let (mut acceptors, mut decision) = (vec![Acceptor::default(); 4], None);
        proposer.start_ballot(now, Seat(0), change);
        while let Some((_, request)) = proposer.poll_request(now, &config) {
            for &seat in reachable {
                let response = answer_request(&mut acceptors[usize::from(seat)], request.clone());
                decision =
                    decision.or(proposer.handle_response(now, &config, Seat(seat), response, 0));
            }
        }
        (decision, acceptors)
    }

    #[test]
    fn a_change_needs_every_staying_member_and_only_a_fork_needs_no_quorum() {
        assert!(run_ballot(create_removal(3), &[0, 1, 2]).0.is_some());
        assert_eq!(run_ballot(create_removal(3), &[0, 1]).0, None);
        let removals = [1, 2, 3].map(|seat| (Seat(seat), RemovalReason::Timeout)).into();
        let change = MembershipChange { removals, ..Default::default() };
        assert_eq!(run_ballot(change.clone(), &[0]).0, None);
        let (fork, acceptors) = run_ballot(MembershipChange { fork_id: Some(9), ..change }, &[0]);
        assert_eq!((fork.unwrap().get_id().match_id, &acceptors[0].accepted), (9, &None));
    }
}

//! Membership configurations, and the Paxos messages that decide them.

use std::cmp::Reverse;
use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use warstep_engine::{MAX_SEATS, Presence, Seat};

use super::codec::deserialize_bounded_vec;
use crate::limits;
use crate::seat_set::SeatSet;

/// The most turns in one message.
pub const MAX_BATCH_TURNS: usize = 4096;

/// One seat's encoded inputs for consecutive turns. A turn with no inputs has no bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputBatch {
    pub first_turn: u32,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_BATCH_TURNS>")]
    pub inputs: Vec<Bytes>,
}

impl InputBatch {
    pub fn get_end_turn(&self) -> u32 {
        self.first_turn.saturating_add(self.inputs.len() as u32)
    }

    pub fn into_turns(self) -> impl Iterator<Item = (u32, Bytes)> {
        (self.first_turn..self.get_end_turn()).zip(self.inputs)
    }
}

crate::macros::define_listed_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub enum RemovalReason {
        Timeout,
        Restarted,
        Stalling,
        Forked,
        Quit,
        Kicked,
        RepeatedDesync,
        Malformed,
        Oversized,
        FarFuture,
        RateLimitExceeded,
    }
}

impl RemovalReason {
    pub fn to_presence(self) -> Presence {
        match self {
            Self::Timeout | Self::Restarted | Self::Stalling | Self::Forked => Presence::Away,
            _ => Presence::Left,
        }
    }

    /// Whether the seat's peer may never return.
    pub fn is_ban(self) -> bool {
        self.to_presence() == Presence::Left && self != Self::Quit
    }
}

impl fmt::Display for RemovalReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timeout => "it went silent",
            Self::Restarted => "it was restarted",
            Self::Stalling => "it held the match up for too long",
            Self::Forked => "it plays another fork of the match",
            Self::Quit => "it quit",
            Self::Kicked => "it was kicked",
            Self::RepeatedDesync => "its state keeps diverging",
            Self::Malformed => "it sent a malformed message",
            Self::Oversized => "it sent a message that is too large",
            Self::FarFuture => "it sent inputs for the far future",
            Self::RateLimitExceeded => "it sent too many messages",
        })
    }
}

/// A seat in one configuration. `epoch` is the one that gave it this status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemberStatus {
    Bot,
    /// `instance` changes whenever the seat's peer loses its uncommitted inputs.
    Active {
        epoch: u32,
        first_turn: u32,
        instance: u32,
    },
    Removed {
        epoch: u32,
        end_turn: u32,
        reason: RemovalReason,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochId {
    pub match_id: u64,
    pub epoch: u32,
}

/// Where a history left its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    pub match_id: u64,
    pub first_epoch: u32,
    /// The first turn that may differ from the parent's.
    pub turn: u32,
}

/// One history of a match: the original, or the chain of forks that led to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    pub origin_id: u64,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, { limits::FORK_DEPTH }>")]
    pub forks: Vec<Fork>,
}

impl Lineage {
    pub fn get_match_id(&self) -> u64 {
        self.forks.last().map_or(self.origin_id, |fork| fork.match_id)
    }

    pub fn get_parent_id(&self) -> Option<u64> {
        let (_, ancestors) = self.forks.split_last()?;
        Some(ancestors.last().map_or(self.origin_id, |fork| fork.match_id))
    }

    /// This history or the ancestor with `match_id`.
    pub fn find_ancestor(&self, match_id: u64) -> Option<Self> {
        let depth =
            self.forks.iter().position(|fork| fork.match_id == match_id).map(|index| index + 1);
        let depth = depth.or((match_id == self.origin_id).then_some(0))?;
        Some(Self { origin_id: self.origin_id, forks: self.forks[..depth].to_vec() })
    }

    /// A total order that every peer computes alike, the preferred history first: a parent before
    /// its forks, and among siblings the one that keeps more of the parent's turns.
    pub fn get_rank(&self) -> Vec<(Reverse<u32>, u64)> {
        self.forks.iter().map(|fork| (Reverse(fork.turn), fork.match_id)).collect()
    }

    /// The number of turns that are the same in both histories.
    pub fn count_shared_turns(&self, other: &Self) -> u32 {
        let depth =
            self.forks.iter().zip(&other.forks).take_while(|(left, right)| left == right).count();
        let forks = self.forks[depth..].iter().chain(&other.forks[depth..]);
        forks.map(|fork| fork.turn).min().unwrap_or(u32::MAX)
    }
}

/// Which state is authoritative after a desync.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DesyncResolution {
    /// The first turn whose checksums differ, and the authoritative one.
    pub turn: u32,
    pub checksum: u64,
    pub agreeing_seats: SeatSet,
    pub diverged_seats: SeatSet,
    /// Nothing shows that the turn gives this state, so the log must hold the state itself.
    pub is_forced_resync: bool,
}

/// A seat's recent desyncs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DesyncCounter {
    pub count: u8,
    pub last_turn: u32,
}

/// The membership in one epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MembershipConfig {
    pub lineage: Lineage,
    pub epoch: u32,
    pub seats: [MemberStatus; MAX_SEATS],
    pub desync_counters: [DesyncCounter; MAX_SEATS],
    /// The last inputs of the seats that this epoch removed, which some members may lack.
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
    pub final_inputs: Vec<(Seat, InputBatch)>,
    pub resolution: Option<DesyncResolution>,
}

impl MembershipConfig {
    pub fn new(match_id: u64, members: SeatSet, first_turn: u32) -> Self {
        let get_status = |index: usize| match members.contains(Seat(index as u8)) {
            true => MemberStatus::Active { epoch: 0, first_turn, instance: 0 },
            false => MemberStatus::Bot,
        };
        Self {
            lineage: Lineage { origin_id: match_id, forks: Vec::new() },
            epoch: 0,
            seats: std::array::from_fn(get_status),
            desync_counters: Default::default(),
            final_inputs: Vec::new(),
            resolution: None,
        }
    }

    pub fn get_id(&self) -> EpochId {
        EpochId { match_id: self.lineage.get_match_id(), epoch: self.epoch }
    }

    /// The next epoch, with no change made yet.
    pub fn create_successor(&self) -> Self {
        Self { epoch: self.epoch.saturating_add(1), ..self.clone_without_decision() }
    }

    /// The seats' statuses, without the inputs and the resolution that only members apply.
    pub fn clone_without_decision(&self) -> Self {
        Self { lineage: self.lineage.clone(), final_inputs: Vec::new(), resolution: None, ..*self }
    }

    pub fn get_status(&self, seat: Seat) -> MemberStatus {
        self.seats.get(seat.index()).copied().unwrap_or(MemberStatus::Bot)
    }

    pub fn get_members(&self) -> SeatSet {
        SeatSet::ALL.filter(|seat| self.get_admission_epoch(seat).is_some())
    }

    pub fn get_bot_seats(&self) -> SeatSet {
        SeatSet::ALL.filter(|seat| self.get_status(seat) == MemberStatus::Bot)
    }

    pub fn get_admission_epoch(&self, seat: Seat) -> Option<u32> {
        match self.get_status(seat) {
            MemberStatus::Active { epoch, .. } => Some(epoch),
            _ => None,
        }
    }

    pub fn get_removal_reason(&self, seat: Seat) -> Option<RemovalReason> {
        match self.get_status(seat) {
            MemberStatus::Removed { reason, .. } => Some(reason),
            _ => None,
        }
    }

    pub fn get_ban_reason(&self, seat: Seat) -> Option<RemovalReason> {
        self.get_removal_reason(seat).filter(|reason| reason.is_ban())
    }

    /// More than half of the members, or exactly half with the lowest. Any two quorums overlap.
    pub fn is_quorum(&self, seats: SeatSet) -> bool {
        let members = self.get_members();
        let doubled_count = 2 * (seats & members).len();
        let has_lowest = members.get_lowest().is_some_and(|lowest| seats.contains(lowest));
        doubled_count > members.len() || (doubled_count == members.len() && has_lowest)
    }

    /// Whether this is a later epoch of the same history.
    pub fn is_later_than(&self, other: EpochId) -> bool {
        self.lineage.get_match_id() == other.match_id && self.epoch > other.epoch
    }

    /// Whether this is the first epoch of a fork made in `parent`.
    pub fn is_fork_of(&self, parent: EpochId) -> bool {
        self.lineage.get_parent_id() == Some(parent.match_id)
            && self.lineage.forks.last().is_some_and(|fork| fork.first_epoch == self.epoch)
            && parent.epoch.checked_add(1) == Some(self.epoch)
    }
}

/// A change that a peer asks the next epoch to make.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MembershipRequest {
    Remove(Seat, RemovalReason),
    /// The sender has caught up.
    Admit {
        instance: u32,
    },
    /// Checksums differ before this turn.
    ResolveDesync {
        turn: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ballot {
    pub round: u32,
    pub proposer: u8,
}

/// What a proposer asks of each member.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PrepareRequest {
    pub removals: SeatSet,
    pub has_admissions: bool,
    /// Checksums differ before this turn.
    pub desync_turn: Option<u32>,
}

/// One peer's checksums for consecutive turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChecksumHistory {
    pub first_turn: u32,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_BATCH_TURNS>")]
    pub checksums: Vec<u64>,
    /// The first turn whose checksum changed when the peer simulated it again.
    pub reproducible_end_turn: u32,
}

impl ChecksumHistory {
    pub fn get_end_turn(&self) -> u32 {
        self.first_turn.saturating_add(self.checksums.len() as u32)
    }
}

/// The answer of a member that can stay. It binds the member until the next epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PromisePayload {
    pub committed_turn_count: u32,
    /// What it holds of each seat to be removed. It accepts no more.
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
    pub final_inputs: Vec<(Seat, InputBatch)>,
    /// It does not confirm this turn.
    pub hold_turn: Option<u32>,
    pub checksums: Option<ChecksumHistory>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PaxosMessage {
    Prepare(Ballot, PrepareRequest),
    Promise {
        ballot: Ballot,
        accepted: Option<(Ballot, MembershipConfig)>,
        /// `None` from a peer that has lost its uncommitted inputs.
        payload: Option<PromisePayload>,
    },
    Accept(Ballot, MembershipConfig),
    Accepted(Ballot),
    /// The acceptor has promised this higher ballot.
    Nack(Ballot),
    /// The acceptor's answer waits for a job.
    Busy(Ballot),
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_lineage(forks: &[(u64, u32)]) -> Lineage {
        let to_fork = |&(match_id, turn)| Fork { match_id, first_epoch: 1, turn };
        Lineage { origin_id: 0, forks: forks.iter().map(to_fork).collect() }
    }

    #[test]
    fn any_two_quorums_overlap() {
        let get_sets =
            || (0..64_u8).map(|bits| SeatSet::ALL.filter(|seat| bits >> seat.0 & 1 == 1));
        for members in get_sets().skip(1) {
            let config = MembershipConfig::new(0, members, 0);
            let quorums = Vec::from_iter(get_sets().filter(|&seats| config.is_quorum(seats)));
            assert!(quorums.contains(&members));
            for (&left, &right) in
                quorums.iter().flat_map(|left| quorums.iter().map(move |right| (left, right)))
            {
                assert!(!(left & right & members).is_empty());
            }
        }
    }

    #[test]
    fn a_parent_outranks_its_forks_and_a_later_fork_an_earlier_one() {
        let ordered = [&[][..], &[(9, 200)], &[(9, 200), (1, 300)], &[(2, 50)], &[(3, 50)]]
            .map(create_lineage);
        assert!(ordered.is_sorted_by(|left, right| left.get_rank() < right.get_rank()));
        let shared = ordered.each_ref().map(|lineage| lineage.count_shared_turns(&ordered[2]));
        assert_eq!(shared, [200, 300, u32::MAX, 50, 50]);
        assert_eq!(ordered[2].find_ancestor(9).as_ref(), Some(&ordered[1]));
    }
}

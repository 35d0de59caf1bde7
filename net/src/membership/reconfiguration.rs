//! Builds the next configuration from a change and the members' promises.

use std::collections::BTreeMap;

use warstep_engine::Seat;

use crate::desync::{count_desyncs, resolve_desync};
use crate::seat_set::SeatSet;
use crate::wire::{
    Fork, InputBatch, Lineage, MemberStatus, MembershipConfig, PrepareRequest, PromisePayload,
    RemovalReason,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MembershipChange {
    pub removals: BTreeMap<Seat, RemovalReason>,
    /// Each with the instance that asked.
    pub admissions: BTreeMap<Seat, u32>,
    pub desync_turn: Option<u32>,
    /// The id of a fork, which needs no quorum.
    pub fork_id: Option<u64>,
}

impl MembershipChange {
    pub fn get_removed_seats(&self) -> SeatSet {
        self.removals.keys().copied().collect()
    }

    pub fn to_request(&self) -> PrepareRequest {
        PrepareRequest {
            removals: self.get_removed_seats(),
            has_admissions: !self.admissions.is_empty(),
            desync_turn: self.desync_turn,
        }
    }

    /// `promises` are those of every member that stays.
    pub fn build_config(
        &self,
        current: &MembershipConfig,
        promises: &BTreeMap<Seat, PromisePayload>,
        desync_memory_turns: u32,
    ) -> Option<MembershipConfig> {
        // Only a committed turn is sure to be the same in whatever the parent decides next.
        let committed_turn_count =
            promises.values().map(|promise| promise.committed_turn_count).max()?;
        let mut next = current.create_successor();
        let epoch = next.epoch;
        for (&seat, &reason) in &self.removals {
            let batch = merge_final_inputs(seat, promises)?;
            next.seats[seat.index()] =
                MemberStatus::Removed { epoch, end_turn: batch.get_end_turn(), reason };
            next.final_inputs.push((seat, batch));
        }
        for (&seat, &instance) in &self.admissions {
            let MemberStatus::Removed { end_turn, .. } = current.get_status(seat) else { continue };
            let hold_turns = promises.values().filter_map(|promise| promise.hold_turn);
            let first_turn = hold_turns.fold(end_turn.saturating_add(1), u32::max);
            next.seats[seat.index()] = MemberStatus::Active { epoch, first_turn, instance };
        }
        let histories =
            promises.iter().map(|(&seat, promise)| Some((seat, promise.checksums.as_ref()?)));
        next.resolution =
            histories.collect::<Option<Vec<_>>>().and_then(|histories| resolve_desync(&histories));
        count_desyncs(&mut next, desync_memory_turns);
        next.lineage.forks.extend(self.fork_id.map(|match_id| Fork {
            match_id,
            first_epoch: epoch,
            turn: committed_turn_count,
        }));
        Some(next)
    }
}

/// A seat's inputs from the first that some member lacks to the last that some member holds.
fn merge_final_inputs(seat: Seat, promises: &BTreeMap<Seat, PromisePayload>) -> Option<InputBatch> {
    let batches = promises.values().flat_map(|promise| &promise.final_inputs);
    let batches = batches.filter(|(owner, _)| *owner == seat).map(|(_, batch)| batch);
    let longest = batches.clone().max_by_key(|batch| batch.get_end_turn())?;
    let first_turn = batches.map(InputBatch::get_end_turn).min()?.max(longest.first_turn);
    Some(InputBatch {
        first_turn,
        inputs: longest.inputs[(first_turn - longest.first_turn) as usize..].to_vec(),
    })
}

/// The configuration in which a follower continues alone from its state, which is of the history
/// `parent` and before `turn`.
pub fn build_solo_fork(
    current: &MembershipConfig,
    parent: &Lineage,
    match_id: u64,
    turn: u32,
    seat: Seat,
    instance: u32,
) -> MembershipConfig {
    let mut next = MembershipConfig { lineage: parent.clone(), ..current.create_successor() };
    let epoch = next.epoch;
    for other in (SeatSet::ALL - current.get_bot_seats())
        .filter(|other| current.get_ban_reason(other).is_none())
        .iter()
    {
        next.seats[other.index()] =
            MemberStatus::Removed { epoch, end_turn: turn, reason: RemovalReason::Timeout };
    }
    next.seats[seat.index()] = MemberStatus::Active { epoch, first_turn: turn, instance };
    next.lineage.forks.push(Fork { match_id, first_epoch: epoch, turn });
    next
}

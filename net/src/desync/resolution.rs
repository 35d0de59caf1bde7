//! Finds the first turn of a desync, and the authoritative checksum.

use std::cmp::Reverse;

use warstep_engine::Seat;

use crate::seat_set::SeatSet;
use crate::wire::{ChecksumHistory, DesyncCounter, DesyncResolution, MembershipConfig};

/// A seat is removed at this many desyncs in quick succession.
pub const MAX_DESYNCS: u8 = 3;

/// A peer that cannot reproduce its own checksum has no vote. Among the rest the most frequent
/// checksum wins, and in a tie the lowest seat's.
pub fn resolve_desync(histories: &[(Seat, &ChecksumHistory)]) -> Option<DesyncResolution> {
    let get_checksum = |history: &ChecksumHistory, turn: u32| {
        history.checksums.get((turn - history.first_turn) as usize).copied()
    };
    let find_seats = |predicate: &dyn Fn(&ChecksumHistory) -> bool| -> SeatSet {
        histories.iter().filter(|(_, history)| predicate(history)).map(|&(seat, _)| seat).collect()
    };
    let first_turn = histories.iter().map(|(_, history)| history.first_turn).max()?;
    let end_turn = histories.iter().map(|(_, history)| history.get_end_turn()).min()?;
    let differs = |&turn: &u32| {
        histories
            .iter()
            .any(|(_, history)| get_checksum(history, turn) != get_checksum(histories[0].1, turn))
    };
    let turn = (first_turn..end_turn).find(differs)?;
    let (all_seats, reproducible) =
        (find_seats(&|_| true), find_seats(&|history| history.reproducible_end_turn > turn));
    let groups = histories.iter().filter_map(|(_, history)| {
        let checksum = get_checksum(history, turn)?;
        Some((checksum, find_seats(&|other| get_checksum(other, turn) == Some(checksum))))
    });
    let (checksum, agreeing_seats) = groups
        .max_by_key(|&(_, seats)| ((seats & reproducible).len(), Reverse(seats.get_lowest())))?;
    let is_majority = 2 * agreeing_seats.len() > all_seats.len();
    let is_forced_resync =
        reproducible.is_empty() || !(is_majority || (reproducible - agreeing_seats).is_empty());
    Some(DesyncResolution {
        turn,
        checksum,
        agreeing_seats,
        diverged_seats: all_seats - agreeing_seats,
        is_forced_resync,
    })
}

/// Counts the config's resolution against the diverged seats. A desync expires after `memory_turns`.
pub fn count_desyncs(config: &mut MembershipConfig, memory_turns: u32) {
    let Some(DesyncResolution { turn, diverged_seats, .. }) = config.resolution else { return };
    for seat in diverged_seats.iter() {
        let counter = &mut config.desync_counters[seat.index()];
        let is_recent = turn.saturating_sub(counter.last_turn) <= memory_turns;
        *counter = DesyncCounter {
            count: if is_recent { counter.count.saturating_add(1) } else { 1 },
            last_turn: turn,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each seat's checksum of turn 6, and whether it is reproducible.
    fn resolve(seats: &[(u64, bool)]) -> Option<(Vec<u8>, bool)> {
        let create = |&(checksum, is_reproducible): &(u64, bool)| ChecksumHistory {
            first_turn: 5,
            checksums: vec![1, checksum],
            reproducible_end_turn: 6 + u32::from(is_reproducible),
        };
        let histories = Vec::from_iter(seats.iter().map(create));
        let resolution = resolve_desync(&Vec::from_iter(SeatSet::ALL.iter().zip(&histories)))?;
        assert_eq!(resolution.turn, 6);
        Some((
            resolution.diverged_seats.iter().map(|seat| seat.0).collect(),
            resolution.is_forced_resync,
        ))
    }

    #[test]
    fn reproducibility_then_the_majority_then_the_lowest_seat_decides() {
        assert_eq!(resolve(&[(7, true), (7, true)]), None);
        assert_eq!(resolve(&[(7, false), (7, false), (8, true)]), Some((vec![0, 1], false)));
        assert_eq!(resolve(&[(7, true), (8, true), (8, true)]), Some((vec![0], false)));
        assert_eq!(resolve(&[(7, true), (8, true)]), Some((vec![1], true)));
    }
}

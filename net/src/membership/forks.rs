//! Which history a peer belongs in, when it hears members of several.

use crate::wire::{Heartbeat, Lineage};

/// The local peer's position in its own history.
pub struct LocalHistory<'a> {
    pub lineage: &'a Lineage,
    pub epoch: u32,
    /// 0 for a peer that has no seat or no state.
    pub committed_turn_count: u32,
    /// How far one member's commits can be ahead of another's.
    pub max_commit_lead: u32,
    /// It has had neither a quorum nor a source for `fork_adoption`, or has just resumed.
    pub is_stranded: bool,
}

impl LocalHistory<'_> {
    /// `None` if this peer must not follow the sender of `heartbeat`. Otherwise lower is better.
    ///
    /// A history that outranks the local one is joined as soon as it has a quorum. Any other is
    /// joined only by a stranded peer that loses no committed turn, so a group with a quorum never
    /// adopts a fork, and two groups never swap histories.
    pub fn rank_source(&self, heartbeat: &Heartbeat) -> Option<impl Ord + use<>> {
        let (remote, rank) = (&heartbeat.lineage, heartbeat.lineage.get_rank());
        // A fork of the current epoch has the inputs of every turn that was committed in it.
        let is_of_current_epoch = remote
            .forks
            .get(self.lineage.forks.len())
            .is_some_and(|fork| fork.first_epoch > self.epoch);
        let required_turn_count = self
            .committed_turn_count
            .saturating_sub(if is_of_current_epoch { self.max_commit_lead } else { 0 });
        let is_allowed = remote == self.lineage
            || (heartbeat.has_quorum && rank < self.lineage.get_rank())
            || (self.is_stranded && remote.count_shared_turns(self.lineage) >= required_turn_count);
        (is_allowed && heartbeat.is_member && remote.origin_id == self.lineage.origin_id)
            .then_some((!heartbeat.has_quorum, rank))
    }

    /// Whether a member leaves its history for that of `heartbeat`.
    pub fn should_leave_for(&self, heartbeat: &Heartbeat) -> bool {
        heartbeat.lineage != *self.lineage
            && heartbeat.has_quorum
            && self.rank_source(heartbeat).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Fork;

    #[test]
    fn only_a_fork_or_a_stranded_peer_that_loses_nothing_leaves() {
        let original = Lineage::default();
        let fork =
            Lineage { origin_id: 0, forks: vec![Fork { match_id: 5, first_epoch: 1, turn: 54 }] };
        let leaves = |lineage, committed_turn_count, is_stranded, remote: &Lineage, has_quorum| {
            let heartbeat = Heartbeat {
                lineage: remote.clone(),
                is_member: true,
                has_quorum,
                ..Default::default()
            };
            LocalHistory {
                lineage,
                epoch: 0,
                committed_turn_count,
                max_commit_lead: 25,
                is_stranded,
            }
            .should_leave_for(&heartbeat)
        };
        assert!(
            leaves(&fork, 900, false, &original, true)
                && !leaves(&fork, 900, false, &original, false)
        );
        assert!(
            !leaves(&original, 50, false, &fork, true)
                && !leaves(&original, 204, true, &fork, true)
        );
        assert!(leaves(&original, 56, true, &fork, true));
    }
}

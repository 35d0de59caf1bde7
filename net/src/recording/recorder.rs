//! Turns what a peer commits into storage tasks, and tracks their results.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;

use warstep_engine::{Game, Identity, Input, Seat, Setup};
use warstep_replays::{Header, KeyframePolicy};

use super::storage::{StorageResult, StorageTask};
use crate::replica::{CommittedTurn, Replica};
use crate::wire::{Lineage, MatchInfo};

/// A keyframe is skipped while this many wait for a slow disk, as each holds a whole state.
const MAX_PENDING_KEYFRAMES: usize = 2;

pub struct MatchRecorder<G: Game> {
    /// Lacks the match id and the setup.
    header: Header,
    /// The history of the replay, and of the replica once that has a state.
    lineage: Option<Lineage>,
    keyframe_policy: KeyframePolicy,
    /// Team chat, which goes into this peer's copy of the next turn.
    team_chat: Vec<(Seat, String)>,
    tasks: VecDeque<StorageTask<G>>,
    pending_task_count: usize,
    pending_keyframe_count: usize,
    /// The pending tasks up to the last that may change `missing`.
    unsettled_task_count: usize,
    path: Option<PathBuf>,
    missing: Vec<Range<u32>>,
}

impl<G: Game> MatchRecorder<G> {
    /// `earlier` is the history and the file of an earlier process's replay.
    pub fn new(
        identity: &Identity,
        info: &MatchInfo,
        local_seat: Option<Seat>,
        earlier: (Option<Lineage>, Option<PathBuf>),
    ) -> Self {
        let header = Header::from_start_time(identity, 0, info.start_unix_s, Setup::new(0, 0));
        Self {
            header: Header { first_turn: info.first_turn, local_seat, ..header },
            lineage: earlier.0,
            keyframe_policy: KeyframePolicy::default(),
            team_chat: Vec::new(),
            tasks: VecDeque::new(),
            pending_task_count: 0,
            pending_keyframe_count: 0,
            unsettled_task_count: 0,
            path: earlier.1,
            missing: Vec::new(),
        }
    }

    pub fn get_lineage(&self) -> Option<&Lineage> {
        self.lineage.as_ref()
    }

    pub fn get_path(&self) -> Option<&PathBuf> {
        self.path.as_ref()
    }

    /// The turns that the replay lacks, or `None` while a pending task may change them.
    pub fn get_missing_turns(&self) -> Option<&[Range<u32>]> {
        (self.unsettled_task_count == 0).then_some(&self.missing)
    }

    pub fn count_pending_tasks(&self) -> usize {
        self.pending_task_count
    }

    pub fn push_task(&mut self, task: StorageTask<G>) {
        self.pending_task_count += 1;
        if matches!(task, StorageTask::Enter { .. } | StorageTask::MergeExcerpts) {
            self.unsettled_task_count = self.pending_task_count;
        }
        self.tasks.push_back(task);
    }

    pub fn poll_task(&mut self) -> Option<StorageTask<G>> {
        self.tasks.pop_front()
    }

    /// Continues from the replica's committed state, which is of the history `lineage`.
    pub fn enter_history(&mut self, lineage: &Lineage, replica: &Replica<G>) {
        let origin_match_id = (!lineage.forks.is_empty()).then_some(lineage.origin_id);
        let header = Box::new(Header {
            match_id: lineage.get_match_id(),
            origin_match_id,
            ..self.header.clone()
        });
        let (setup, state) =
            (replica.get_setup().clone(), replica.get_committed_state().snapshot.clone());
        let previous = self.lineage.replace(lineage.clone());
        self.push_task(StorageTask::Enter {
            header,
            setup,
            lineage: lineage.clone(),
            previous,
            state,
        });
    }

    pub fn record_team_chat(&mut self, seat: Seat, text: String) {
        self.team_chat.push((seat, text));
    }

    pub fn record_turn(&mut self, committed: CommittedTurn<G>, turn_ticks: u8) {
        let CommittedTurn { number, mut inputs, checksum, statistics, state, is_forced_resync } =
            committed;
        inputs.inputs.extend(
            self.team_chat
                .drain(..)
                .map(|(seat, text)| (seat, Input::Chat { text, allies_only: true })),
        );
        inputs.inputs.sort_by_key(|&(seat, _)| seat);
        let is_due = self.keyframe_policy.add_turn(turn_ticks, state.info.unit_count);
        let has_keyframe =
            is_forced_resync || (is_due && self.pending_keyframe_count < MAX_PENDING_KEYFRAMES);
        self.pending_keyframe_count += usize::from(has_keyframe);
        let turn = warstep_replays::CommittedTurn::new(number, inputs, checksum);
        self.push_task(StorageTask::Append {
            turn,
            statistics,
            keyframe: has_keyframe.then_some(state.snapshot),
            is_forced_resync,
        });
    }

    /// Returns whether the replay's file has changed.
    pub fn handle_result(&mut self, result: &StorageResult) -> bool {
        self.pending_task_count -= 1;
        self.unsettled_task_count = self.unsettled_task_count.saturating_sub(1);
        self.pending_keyframe_count -= usize::from(result.has_written_keyframe);
        self.missing.clone_from(&result.missing);
        std::mem::replace(&mut self.path, result.path.clone()) != self.path
    }
}

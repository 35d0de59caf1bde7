//! What becomes of committed turns: they are announced and recorded, and gaps are backfilled.

use std::ops::Range;

use bytes::Bytes;
use warstep_engine::{Game, Input, Seat, Setup};
use web_time::Instant;

use super::network_view::NetworkView;
use crate::api::Event;
use crate::limits::{self, sanitize_line};
use crate::membership::Membership;
use crate::mesh::MeshCommand;
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::recording::{Backfill, BackfillOutput, MatchRecorder, StorageResult, StorageTask};
use crate::replica::{CommittedTurn, Replica};
use crate::wire::{Lineage, Message, PeerId};

/// No excerpt is requested while more storage jobs than this are pending.
const MAX_PENDING_TASKS: usize = 32;

pub struct MatchHistory<G: Game> {
    recorder: MatchRecorder<G>,
    backfill: Backfill,
    reports_every_turn: bool,
    /// The turns whose events the user has been told.
    announced_turn_count: u32,
    /// When the gaps last changed, or storage last served another peer.
    last_change_time: Option<Instant>,
    last_served_time: Option<Instant>,
    /// Rises whenever the replay's file or history changes.
    version: u32,
}

impl<G: Game> MatchHistory<G> {
    pub fn new(recorder: MatchRecorder<G>, reports_every_turn: bool) -> Self {
        Self {
            recorder,
            backfill: Backfill::default(),
            reports_every_turn,
            announced_turn_count: 0,
            last_change_time: None,
            last_served_time: None,
            version: 0,
        }
    }

    pub fn get_recorder(&self) -> &MatchRecorder<G> {
        &self.recorder
    }

    pub fn get_version(&self) -> u32 {
        self.version
    }

    pub fn push_task(&mut self, task: StorageTask<G>) {
        self.recorder.push_task(task);
    }

    /// Whether every storage job of this peer's own has finished.
    pub fn is_written(&self) -> bool {
        self.recorder.count_pending_tasks() <= self.backfill.count_served_requests()
    }

    pub fn has_gaps(&self) -> bool {
        self.recorder.get_missing_turns().is_none_or(|missing| !missing.is_empty())
    }

    /// When backfill last made progress, which is now while storage is working on it.
    pub fn get_last_progress_time(&self, now: Instant) -> Option<Instant> {
        let is_working = self.recorder.get_missing_turns().is_none();
        is_working
            .then_some(now)
            .or(self.backfill.get_last_progress_time().max(self.last_change_time))
    }

    pub fn get_last_served_time(&self) -> Option<Instant> {
        self.last_served_time
    }

    /// Continues from the replica's committed state, which is of the history `lineage`.
    pub fn enter_history(
        &mut self,
        lineage: &Lineage,
        replica: &Replica<G>,
        outputs: &mut Outputs<G>,
    ) {
        if let Some(previous) = self.recorder.get_lineage().filter(|&previous| previous != lineage)
        {
            self.announced_turn_count =
                self.announced_turn_count.min(previous.count_shared_turns(lineage));
            self.backfill.cancel_request();
            outputs.record_transition(Transition::HistoryChanged);
        }
        self.recorder.enter_history(lineage, replica);
        self.version += 1;
    }

    pub fn record_team_chat(
        &mut self,
        seat: Seat,
        text: String,
        setup: &Setup,
        outputs: &mut Outputs<G>,
    ) {
        outputs.push_event(create_chat_event(setup, seat, &text, true));
        self.recorder.record_team_chat(seat, text);
    }

    pub fn commit_turn(
        &mut self,
        committed: CommittedTurn<G>,
        setup: &Setup,
        membership: &Membership,
        outputs: &mut Outputs<G>,
    ) {
        let turn = committed.number;
        outputs.push_command(MeshCommand::AddTurnAllowance);
        if turn >= self.announced_turn_count {
            self.announced_turn_count = turn + 1;
            for event in &committed.inputs.events {
                let reason = membership
                    .get_last_removal_reason(event.seat)
                    .filter(|reason| reason.to_presence() == event.presence);
                outputs.push_event(Event::Seat {
                    seat: event.seat,
                    presence: event.presence,
                    turn,
                    reason: reason.map(|reason| reason.to_string()),
                });
            }
            for (seat, input) in &committed.inputs.inputs {
                if let Input::Chat { text, allies_only: false } = input {
                    outputs.push_event(create_chat_event(setup, *seat, text, false));
                }
            }
            if self.reports_every_turn {
                outputs.push_event(Event::Turn { turn, checksum: committed.checksum });
            }
        }
        self.recorder.record_turn(committed, setup.turn_ticks);
    }

    /// With `may_fetch`, asks for missing turns. A spectator is served no more than `released_turn_count`.
    pub fn update_backfill(
        &mut self,
        now: Instant,
        network: NetworkView<'_>,
        may_fetch: bool,
        released_turn_count: u32,
    ) {
        let Some(lineage) = self.recorder.get_lineage() else { return };
        if let Some(missing) = self
            .recorder
            .get_missing_turns()
            .filter(|_| may_fetch && self.recorder.count_pending_tasks() < MAX_PENDING_TASKS)
        {
            // The local history comes first. Another will do if it shares all the missing turns.
            let end_turn = missing.last().map_or(0, |turns| turns.end);
            let histories =
                network.iter_direct_heartbeats().map(|(_, heartbeat)| &heartbeat.lineage);
            let match_id = histories
                .filter(|remote| remote.count_shared_turns(lineage) >= end_turn)
                .min_by_key(|&remote| remote != lineage)
                .unwrap_or(lineage)
                .get_match_id();
            let sources = network.iter_direct_heartbeats().filter(|(_, heartbeat)| {
                !missing.is_empty() && heartbeat.lineage.get_match_id() == match_id
            });
            let sources =
                Vec::from_iter(sources.map(|(peer, _)| (peer, network.is_downloading(peer))));
            self.backfill.handle_timeout(now, match_id, missing, &sources);
        }
        while let Some((peer, match_id, mut turns)) = self
            .backfill
            .poll_remote_request(|peer| network.get_backlog(peer) < Some(limits::TURN_INPUT_BYTES))
        {
            if network.get_peers().get_seat(peer).is_none() {
                turns.end = turns.end.min(released_turn_count);
            }
            self.recorder.push_task(StorageTask::ReadExcerpt { peer, match_id, turns });
        }
    }

    pub fn handle_reconnect(&mut self, peer: PeerId) {
        self.backfill.handle_reconnect(peer);
    }

    pub fn handle_backfill_request(&mut self, peer: PeerId, match_id: u64, turns: Range<u32>) {
        self.backfill.handle_remote_request(peer, match_id, turns);
    }

    pub fn handle_excerpt(
        &mut self,
        now: Instant,
        peer: PeerId,
        turns: Range<u32>,
        payload: Bytes,
    ) {
        self.backfill.handle_excerpt(now, peer, turns, payload);
        if self.recorder.count_pending_tasks() < MAX_PENDING_TASKS {
            self.backfill.send_request(now);
        }
    }

    pub fn handle_storage_result(
        &mut self,
        now: Instant,
        result: StorageResult,
        outputs: &mut Outputs<G>,
    ) {
        self.last_change_time =
            self.recorder.get_missing_turns().is_none().then_some(now).or(self.last_change_time);
        self.version += u32::from(self.recorder.handle_result(&result));
        result.events.into_iter().for_each(|event| outputs.push_event(event));
        if let Some((peer, turns, payload)) = result.excerpt {
            self.last_served_time = (!turns.is_empty()).then_some(now).or(self.last_served_time);
            self.backfill.handle_served(peer);
            outputs.send_bulk(peer, Message::Excerpt { turns, payload });
        }
        if let Some(has_succeeded) = result.is_merged {
            self.backfill.handle_merged(now, has_succeeded);
            outputs.record_transition(Transition::BackfillMerged);
        }
    }

    pub fn flush_outputs(&mut self, outputs: &mut Outputs<G>) {
        for output in self.backfill.take_outputs() {
            match output {
                BackfillOutput::Send(peer, message) => outputs.send_urgent(peer, message),
                BackfillOutput::Spool(bytes) => {
                    self.recorder.push_task(StorageTask::SpoolExcerpt(bytes))
                }
                BackfillOutput::Merge => self.recorder.push_task(StorageTask::MergeExcerpts),
            }
        }
        while let Some(task) = self.recorder.poll_task() {
            outputs.push_storage_job(task);
        }
    }
}

fn create_chat_event(setup: &Setup, seat: Seat, text: &str, allies_only: bool) -> Event {
    let name = setup
        .players
        .get(seat.index())
        .map(|player| sanitize_line(&player.name))
        .unwrap_or_default();
    Event::Chat { seat: Some(seat), name, text: sanitize_line(text), allies_only }
}

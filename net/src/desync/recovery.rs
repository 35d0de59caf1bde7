//! After a desync is resolved: exchanges the states, reports the difference, and repairs.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Game, MAX_SEATS, Seat, Snapshot, Turn};
use web_time::Instant;

use super::resolution::MAX_DESYNCS;
use crate::api::Event;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{DesyncResolution, MembershipConfig, Message};

const REQUEST_INTERVAL: Duration = Duration::from_millis(250);
/// An attempt without progress for this long is replaced, by one to the next seat.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);

/// What a desync report is written from.
pub struct DesyncEvidence<G: Game> {
    pub resolution: DesyncResolution,
    pub inputs: Turn<EncodedCommand>,
    pub local_seat: Seat,
    pub local_state: Arc<Snapshot<G>>,
    /// The other side's seat and encoded state, if that could be fetched.
    pub remote: Option<(Seat, Bytes)>,
}

pub enum RecoveryOutput<G: Game> {
    Send(Seat, Message),
    /// To be answered with [`DesyncRecovery::handle_encoded`].
    Encode(u32, Arc<Snapshot<G>>),
    /// To be answered with [`DesyncRecovery::handle_reported`].
    Report(DesyncEvidence<G>),
    /// To be answered with [`DesyncRecovery::handle_repair_result`].
    Repair(DesyncResolution, Bytes),
    /// No seat has the authoritative state any more. Simulating again cures a transient fault.
    Resimulate(u32),
    Event(Event),
}

#[derive(PartialEq)]
enum RepairState {
    NotNeeded,
    Fetching,
    Fetched(Bytes),
    Loading,
}

#[derive(Clone, Copy, PartialEq)]
enum ReportState {
    Fetching,
    Writing,
    Written,
    /// The outcome of the repair has been announced too.
    Closed,
}

pub struct DesyncRecovery<G: Game> {
    resolution: DesyncResolution,
    seat: Seat,
    /// The resolution's epoch. A seat that is admitted after it has lost its state.
    epoch: u32,
    inputs: Turn<EncodedCommand>,
    /// The state after the turn, before any repair.
    local_state: Arc<Snapshot<G>>,
    /// `Some(None)` while a job encodes it.
    encoded_state: Option<Option<Bytes>>,
    served_attempts: [Option<u32>; MAX_SEATS],
    last_request_time: Instant,
    attempt: u32,
    attempt_deadline: Instant,
    request_deadline: Instant,
    last_progress_time: Instant,
    repair: RepairState,
    report: ReportState,
    outputs: Vec<RecoveryOutput<G>>,
}

impl<G: Game> DesyncRecovery<G> {
    pub fn new(
        now: Instant,
        seat: Seat,
        epoch: u32,
        resolution: DesyncResolution,
        inputs: Turn<EncodedCommand>,
        local_state: Arc<Snapshot<G>>,
    ) -> Self {
        let has_diverged = resolution.diverged_seats.contains(seat);
        Self {
            resolution,
            seat,
            epoch,
            inputs,
            local_state,
            encoded_state: None,
            served_attempts: [None; MAX_SEATS],
            last_request_time: now,
            attempt: 0,
            attempt_deadline: now + ATTEMPT_TIMEOUT,
            request_deadline: now,
            last_progress_time: now,
            repair: if has_diverged { RepairState::Fetching } else { RepairState::NotNeeded },
            report: ReportState::Fetching,
            outputs: Vec::new(),
        }
    }

    pub fn get_turn(&self) -> u32 {
        self.resolution.turn
    }

    /// Leaves the local state as it is, for a match that stops at a desync.
    pub fn cancel_repair(&mut self) {
        self.repair = RepairState::NotNeeded;
    }

    pub fn needs_repair(&self) -> bool {
        self.repair != RepairState::NotNeeded
    }

    /// Whether the repair is still to come, and is making progress.
    pub fn is_repairing(&self, now: Instant) -> bool {
        self.needs_repair()
            && (self.repair != RepairState::Fetching
                || now - self.last_progress_time < ATTEMPT_TIMEOUT)
    }

    pub fn is_reported(&self) -> bool {
        matches!(self.report, ReportState::Written | ReportState::Closed)
    }

    /// Whether another seat is still fetching the local state.
    pub fn is_serving(&self, now: Instant) -> bool {
        now - self.last_request_time < 4 * REQUEST_INTERVAL
    }

    pub fn take_outputs(&mut self) -> Vec<RecoveryOutput<G>> {
        std::mem::take(&mut self.outputs)
    }

    /// `downloading_seats` are those from which a long message is arriving.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        downloading_seats: SeatSet,
    ) {
        let DesyncResolution { turn, agreeing_seats, diverged_seats, .. } = self.resolution;
        let sources =
            if diverged_seats.contains(self.seat) { agreeing_seats } else { diverged_seats };
        let sources = sources.filter(|seat| {
            config.get_admission_epoch(seat).is_some_and(|epoch| epoch <= self.epoch)
        });
        if !downloading_seats.is_empty() {
            self.handle_pending(now, turn);
        }
        let is_fetching =
            self.report == ReportState::Fetching || self.repair == RepairState::Fetching;
        if is_fetching && now >= self.request_deadline {
            if now >= self.attempt_deadline {
                (self.attempt, self.attempt_deadline) = (self.attempt + 1, now + ATTEMPT_TIMEOUT);
            }
            self.request_deadline = now + REQUEST_INTERVAL;
            let source = sources.iter().cycle().nth(self.attempt as usize);
            self.outputs.extend(source.map(|seat| {
                RecoveryOutput::Send(seat, Message::StateRequest { turn, attempt: self.attempt })
            }));
        }
        if sources.is_empty() && self.repair == RepairState::Fetching {
            self.repair = RepairState::NotNeeded;
            self.outputs.push(RecoveryOutput::Resimulate(turn));
        }
        if sources.is_empty() || now - self.last_progress_time > TIMEOUTS.transfer {
            self.write_report(None);
        }
    }

    /// Starts the repair once the state is here. Call it only while the replica is idle.
    pub fn start_repair(&mut self) {
        if let RepairState::Fetched(payload) = &self.repair {
            self.outputs.push(RecoveryOutput::Repair(self.resolution, payload.clone()));
            self.repair = RepairState::Loading;
        }
    }

    pub fn handle_repair_result(&mut self, now: Instant, is_loaded: bool) {
        if self.repair == RepairState::Loading {
            self.repair = if is_loaded { RepairState::NotNeeded } else { RepairState::Fetching };
            self.attempt_deadline = now;
        }
    }

    /// Announces the repaired seats, after the report and once the desync's turn is committed.
    pub fn handle_commit(&mut self, committed_turn_count: u32, config: &MembershipConfig) {
        let DesyncResolution { turn, diverged_seats, .. } = self.resolution;
        if self.report == ReportState::Written && committed_turn_count > turn {
            self.report = ReportState::Closed;
            let repaired = (diverged_seats & config.get_members())
                .filter(|seat| config.desync_counters[seat.index()].count < MAX_DESYNCS);
            self.outputs.extend(
                repaired.iter().map(|seat| RecoveryOutput::Event(Event::Repaired { turn, seat })),
            );
        }
    }

    /// `has_backlog` says whether data still waits to be sent.
    pub fn handle_request(
        &mut self,
        now: Instant,
        seat: Seat,
        turn: u32,
        attempt: u32,
        has_backlog: bool,
    ) {
        if turn != self.resolution.turn {
            return;
        }
        self.last_request_time = now;
        let is_new = self.served_attempts[seat.index()].is_none_or(|served| attempt > served);
        let message = match &self.encoded_state {
            Some(Some(payload)) if is_new => {
                self.served_attempts[seat.index()] = Some(attempt);
                Message::State { turn, payload: payload.clone() }
            }
            Some(Some(_)) if !has_backlog => return,
            Some(_) => Message::StatePending { turn },
            None => {
                self.encoded_state = Some(None);
                return self.outputs.push(RecoveryOutput::Encode(turn, self.local_state.clone()));
            }
        };
        self.outputs.push(RecoveryOutput::Send(seat, message));
    }

    pub fn handle_encoded(&mut self, turn: u32, payload: Bytes) {
        if turn == self.resolution.turn {
            self.encoded_state = Some(Some(payload));
        }
    }

    pub fn handle_pending(&mut self, now: Instant, turn: u32) {
        if turn == self.resolution.turn {
            (self.last_progress_time, self.attempt_deadline) = (now, now + ATTEMPT_TIMEOUT);
        }
    }

    pub fn handle_state(&mut self, seat: Seat, turn: u32, payload: Bytes) {
        if turn != self.resolution.turn {
            return;
        }
        if self.repair == RepairState::Fetching {
            self.repair = RepairState::Fetched(payload.clone());
        }
        self.write_report(Some((seat, payload)));
    }

    /// Reports the desync unless that has been done, with the other state if there is one.
    pub fn write_report(&mut self, remote: Option<(Seat, Bytes)>) {
        if self.report == ReportState::Fetching {
            self.report = ReportState::Writing;
            let (inputs, local_state) = (self.inputs.clone(), self.local_state.clone());
            let evidence = DesyncEvidence {
                resolution: self.resolution,
                inputs,
                local_seat: self.seat,
                local_state,
                remote,
            };
            self.outputs.push(RecoveryOutput::Report(evidence));
        }
    }

    pub fn handle_reported(&mut self, turn: u32) {
        if turn == self.resolution.turn && self.report == ReportState::Writing {
            self.report = ReportState::Written;
        }
    }
}

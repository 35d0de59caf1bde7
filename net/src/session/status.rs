//! Builds what a window shows of a session.

use std::time::Duration;

use warstep_engine::{Game, Presence, Seat};
use web_time::Instant;

use super::history::MatchHistory;
use super::member::Member;
use super::role::{Conclusion, Role};
use crate::api::{MatchResult, Phase, Route, SeatStatus, StallCause, Status};
use crate::mesh::PeerTable;
use crate::replica::Replica;
use crate::wire::{MemberStatus, MembershipConfig};

const BUSY_PERCENT: u8 = 90;
/// A seat is named as the cause of a stall for this long after it.
const STALL_DISPLAY_TIME: Duration = Duration::from_secs(2);
/// A seat whose best link requires more lead time than this has a poor one.
const POOR_LINK_LEAD_MS: u16 = 500;

/// Sets the phase and the result. `is_settled` says that an ended session's files are complete.
pub fn fill_phase<G: Game>(
    status: &mut Status,
    role: &Role<G>,
    history: &MatchHistory<G>,
    is_settled: bool,
) {
    status.replay = history.get_recorder().get_path().cloned();
    status.phase = match role {
        Role::Ended(termination) if is_settled => {
            if let Conclusion::Complete(result) = &termination.conclusion {
                status.summary =
                    Some(MatchResult { replay: status.replay.clone(), ..result.clone() });
            }
            termination.failure.clone().map_or_else(
                || Phase::Over(status.summary.clone().unwrap_or_default()),
                Phase::Failed,
            )
        }
        Role::Ended(_) | Role::Playing(_) => Phase::Playing,
        Role::Following(_) if status.seat.is_none() => Phase::Playing,
        Role::Following(_) | Role::Joining(_) => Phase::CatchingUp,
    };
}

/// Sets what comes from the replica and the member's links.
pub fn fill_match<G: Game>(
    status: &mut Status,
    now: Instant,
    peers: &PeerTable,
    config: &MembershipConfig,
    replica: &Replica<G>,
    member: Option<&Member<G>>,
    cpu_percent: u8,
) {
    let info = replica.get_info();
    status.setup = Some(replica.get_setup().clone());
    (status.turn, status.turn_ms) = (replica.get_turn(), replica.get_config().get_turn_ms());
    (status.paused, status.speed_percent) = (info.is_paused, info.speed_percent);
    status.min_delay_turns = *replica.get_config().get_valid_delays().start();
    status.delay_turns = member.map_or(0, Member::get_delay);
    status.seats = Vec::from_iter(replica.get_setup().seats().map(|seat| {
        let presence = match config.get_status(seat) {
            MemberStatus::Bot => Some(Presence::Computer),
            MemberStatus::Removed { reason, .. } => Some(reason.to_presence()),
            MemberStatus::Active { .. } => None,
        };
        let link = member.map(|member| build_link_status(now, peers, member, seat, cpu_percent));
        SeatStatus { presence, ..link.unwrap_or_default() }
    }));
    if let Some(stall) = member.and_then(|member| member.get_clock().get_stall()) {
        status.stalled_ms = (now - stall.start_time).as_millis() as u32;
        status.waiting_for = stall.waiting_for.iter().collect();
    } else if status.no_quorum {
        status.waiting_for = (config.get_members() & peers.get_remote_seats()).iter().collect();
    }
}

fn build_link_status<G: Game>(
    now: Instant,
    peers: &PeerTable,
    member: &Member<G>,
    seat: Seat,
    local_cpu_percent: u8,
) -> SeatStatus {
    let (mut status, sync) = (SeatStatus::default(), member.get_sync());
    if seat == member.get_seat() {
        (status.delay_turns, status.cpu_percent) = (member.get_delay(), local_cpu_percent);
    }
    if let Some(link) = sync.get_link(seat) {
        status.route = match (
            peers.is_direct(now, seat),
            peers.get_by_seat(seat).is_some_and(|remote| remote.is_relayed),
        ) {
            (true, false) => Route::Direct,
            (true, true) => Route::Relayed,
            _ if peers.has_route(now, seat) => Route::Forwarded,
            _ => Route::Broken,
        };
        let quality = link.get_quality();
        status.ping_ms = link.get_round_trip().map(|round_trip| round_trip.as_millis() as u32);
        status.loss_percent = (link.get_loss() * 100.0).round() as u8;
        (status.delay_turns, status.cpu_percent) = (quality.delay_turns, quality.cpu_percent);
        // A seat that waits for a third one is not the cause, and nor is one that a busy CPU
        // elsewhere holds up between its messages.
        let is_awaited =
            sync.get_last_awaited_time(seat).is_some_and(|time| now - time < STALL_DISPLAY_TIME);
        let is_cause =
            is_awaited && sync.get_remote_stall(seat).without(member.get_seat()).is_empty();
        let is_anyone_busy =
            sync.iter_links().any(|link| link.get_quality().cpu_percent >= BUSY_PERCENT);
        let is_poor =
            quality.min_required_lead_ms > POOR_LINK_LEAD_MS || status.route == Route::Broken;
        status.lag = (is_poor || (is_cause && !is_anyone_busy)).then_some(StallCause::Link);
    }
    status.lag = (status.cpu_percent >= BUSY_PERCENT).then_some(StallCause::Cpu).or(status.lag);
    status
}

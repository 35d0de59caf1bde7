//! Decides which members are reachable, timed out or stalling the match.

use std::time::Duration;

use tracing::info;
use warstep_engine::{MAX_SEATS, Seat};
use web_time::Instant;

use crate::seat_set::SeatSet;
use crate::sync::Stall;
use crate::timeouts::TIMEOUTS;
use crate::wire::MembershipConfig;

/// After a suspend, messages in this first period may have been buffered since before it.
const STALE_MESSAGE_TIME: Duration = Duration::from_secs(1);

/// What the local member observes of one other seat.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeatObservation {
    pub idle_time: Duration,
    pub round_trip: Duration,
    pub is_heard_indirectly: bool,
    pub has_route: bool,
    pub has_sent_inputs: bool,
    /// It reports a stall of its own.
    pub is_waiting: bool,
    /// It reports progress in fetching a state for a repair.
    pub is_repairing: bool,
    pub is_in_other_history: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Observation {
    pub seats: [SeatObservation; MAX_SEATS],
    pub stall: Option<Stall>,
    pub max_round_trip: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Assessment {
    /// The members that can take part in a ballot, the local one included.
    pub reachable: SeatSet,
    pub timed_out: SeatSet,
    pub forked: SeatSet,
    pub stalling: SeatSet,
}

#[derive(Default)]
pub struct FailureDetector {
    /// When this process resumed after a suspend, and how long it may wait to hear a member.
    resume: Option<(Instant, Duration)>,
    last_repair_time: Option<Instant>,
    last_assessment: Assessment,
}

impl FailureDetector {
    /// This process did not run for `duration`, so the others' silence says nothing about them.
    pub fn handle_suspend(&mut self, now: Instant, duration: Duration) {
        let timeout =
            if duration > TIMEOUTS.resume_min { TIMEOUTS.resume_max } else { TIMEOUTS.resume_min };
        self.resume = Some((now, timeout));
    }

    pub fn is_resuming(&self) -> bool {
        self.resume.is_some()
    }

    pub fn get_last_assessment(&self) -> Assessment {
        self.last_assessment
    }

    pub fn assess_members(
        &mut self,
        now: Instant,
        config: &MembershipConfig,
        local_seat: Seat,
        observation: &Observation,
    ) -> Assessment {
        let others = config.get_members().without(local_seat);
        let find = |predicate: &dyn Fn(Seat, SeatObservation) -> bool| {
            others.filter(|seat| predicate(seat, observation.seats[seat.index()]))
        };
        self.resume.take_if(|&mut (time, timeout)| {
            let elapsed = now - time;
            let unheard = find(&|_, seen| {
                seen.idle_time + STALE_MESSAGE_TIME > elapsed || seen.is_in_other_history
            });
            elapsed >= timeout
                || (elapsed >= TIMEOUTS.resume_min && (others.is_empty() || unheard != others))
        });
        let mut assessment = Assessment {
            reachable: find(&|_, seen| seen.has_route && !seen.is_in_other_history)
                .with(local_seat),
            ..Default::default()
        };
        if !self.is_resuming() {
            assessment.forked = find(&|_, seen| seen.is_in_other_history);
            assessment.timed_out = find(&|seat, seen| {
                let is_starting =
                    config.get_admission_epoch(seat) == Some(0) && !seen.has_sent_inputs;
                let timeout = if is_starting {
                    TIMEOUTS.synchronization
                } else {
                    TIMEOUTS.disconnect.max(2 * seen.round_trip)
                };
                seen.idle_time >= timeout && !seen.is_heard_indirectly
            });
            self.last_repair_time = (!find(&|_, seen| seen.is_repairing).is_empty())
                .then_some(now)
                .or(self.last_repair_time);
            if let Some(Stall { start_time, waiting_for }) = observation.stall {
                let stall_time =
                    now - self.last_repair_time.map_or(start_time, |time| time.max(start_time));
                let is_cause = |seen: SeatObservation| match seen.has_route {
                    true => stall_time > TIMEOUTS.stall && !seen.is_waiting,
                    false => stall_time > TIMEOUTS.unreachable_stall,
                };
                assessment.stalling =
                    (find(&|_, seen| is_cause(seen)) & waiting_for) - assessment.timed_out;
            }
        }
        let previous = std::mem::replace(&mut self.last_assessment, assessment);
        for seat in (assessment.timed_out - previous.timed_out).iter() {
            let idle_ms = observation.seats[seat.index()].idle_time.as_millis();
            info!(seat = seat.0, idle_ms, "a member has timed out: no reachable peer hears it");
        }
        for seat in (assessment.stalling - previous.stalling).iter() {
            let stall_ms = observation.stall.map(|stall| (now - stall.start_time).as_millis());
            info!(
                seat = seat.0,
                stall_ms,
                has_route = assessment.reachable.contains(seat),
                "a member is stalling the match"
            );
        }
        assessment
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OTHER: Seat = Seat(1);

    fn assess(
        detector: &mut FailureDetector,
        now: Instant,
        seen: SeatObservation,
        stall_start: Option<Instant>,
    ) -> Assessment {
        let stall = stall_start
            .map(|start_time| Stall { start_time, waiting_for: SeatSet::from_seat(OTHER) });
        let observation = Observation {
            seats: [SeatObservation { has_sent_inputs: true, ..seen }; MAX_SEATS],
            stall,
            ..Default::default()
        };
        detector.assess_members(
            now,
            &MembershipConfig::new(1, SeatSet::from_seat(OTHER).with(Seat(0)), 0),
            Seat(0),
            &observation,
        )
    }

    #[test]
    fn an_idle_member_times_out_unless_another_hears_it_or_this_process_was_suspended() {
        let (mut detector, now) = (FailureDetector::default(), Instant::now());
        let idle = SeatObservation { idle_time: Duration::from_secs(900), ..Default::default() };
        assert!(assess(&mut detector, now, idle, None).timed_out.contains(OTHER));
        assert!(
            assess(&mut detector, now, SeatObservation { is_heard_indirectly: true, ..idle }, None)
                .timed_out
                .is_empty()
        );
        detector.handle_suspend(now, idle.idle_time);
        assert!(
            assess(&mut detector, now + TIMEOUTS.resume_max / 2, idle, None).timed_out.is_empty()
        );
        assert!(
            assess(&mut detector, now + TIMEOUTS.resume_max, idle, None).timed_out.contains(OTHER)
        );
    }

    #[test]
    fn a_stall_counts_from_the_last_progress_of_a_repair() {
        let (mut detector, start) = (FailureDetector::default(), Instant::now());
        let heard = SeatObservation { has_route: true, ..Default::default() };
        let mut is_stalling = |timeouts: u32, seen| {
            !assess(&mut detector, start + TIMEOUTS.stall * timeouts, seen, Some(start))
                .stalling
                .is_empty()
        };
        assert!(
            is_stalling(2, heard) && !is_stalling(2, SeatObservation { is_waiting: true, ..heard })
        );
        assert!(
            !is_stalling(3, SeatObservation { is_repairing: true, ..heard })
                && !is_stalling(4, heard)
                && is_stalling(5, heard)
        );
    }
}

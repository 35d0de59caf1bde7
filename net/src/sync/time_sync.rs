//! The tick schedule: when the match starts, when each tick is due, and stalls.

use std::time::Duration;

use web_time::Instant;

use super::link_stats::{LinkStats, to_ms};
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;

/// A peer with no other member does not make up for more lost time than this.
const MAX_SOLO_CATCH_UP: Duration = Duration::from_millis(250);
/// The first tick comes this long and a round trip after synchronization, so that all know when.
const START_COUNTDOWN: Duration = Duration::from_millis(150);
/// A tick is stretched or shortened by at most this share.
const MAX_STRETCH: f64 = 0.05;
/// An error in the arrival margin is corrected over about this long.
const CORRECTION_TIME_MS: f64 = 600.0;

/// A tick that is due and cannot run.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub start_time: Instant,
    pub waiting_for: SeatSet,
}

pub struct TimeSync {
    turn_ticks: u8,
    next_tick: u64,
    next_tick_deadline: Instant,
    tick_time: Duration,
    stall: Option<Stall>,
    /// Until then the match's first tick waits for every link to be measured.
    synchronization_deadline: Option<Instant>,
}

impl TimeSync {
    pub fn new(
        turn_ticks: u8,
        tick_time: Duration,
        next_tick: u64,
        next_tick_deadline: Instant,
    ) -> Self {
        Self {
            turn_ticks,
            next_tick,
            next_tick_deadline,
            tick_time,
            stall: None,
            synchronization_deadline: None,
        }
    }

    pub fn get_tick(&self) -> u64 {
        self.next_tick
    }

    /// Returns to an earlier tick, where the simulation has stopped.
    pub fn rewind_to(&mut self, tick: u64) {
        self.next_tick = self.next_tick.min(tick);
    }

    pub fn get_turn(&self) -> u32 {
        (self.next_tick / u64::from(self.turn_ticks)) as u32
    }

    pub fn is_first_tick_of_turn(&self) -> bool {
        self.next_tick.is_multiple_of(self.turn_ticks.into())
    }

    pub fn is_last_tick_of_turn(&self) -> bool {
        (self.next_tick + 1).is_multiple_of(self.turn_ticks.into())
    }

    pub fn get_tick_time(&self) -> Duration {
        self.tick_time
    }

    pub fn get_turn_time(&self) -> Duration {
        self.tick_time * u32::from(self.turn_ticks)
    }

    pub fn get_deadline(&self) -> Instant {
        self.next_tick_deadline
    }

    /// Waits for `deadline` without running a tick.
    pub fn postpone_tick(&mut self, deadline: Instant) {
        (self.next_tick_deadline, self.stall) = (deadline, None);
    }

    pub fn get_stall(&self) -> Option<Stall> {
        self.stall
    }

    /// How long after `now` a turn is to begin, in milliseconds.
    pub fn get_time_until_ms(&self, now: Instant, turn: u32) -> f64 {
        let tick_count =
            (u64::from(turn) * u64::from(self.turn_ticks)) as f64 - self.next_tick as f64;
        to_ms(self.next_tick_deadline - now) - to_ms(now - self.next_tick_deadline)
            + tick_count * to_ms(self.tick_time)
    }

    /// Starts the synchronization timeout, or restarts it.
    pub fn start_synchronization(&mut self, now: Instant) {
        self.synchronization_deadline = Some(now + TIMEOUTS.synchronization);
    }

    pub fn has_started(&self) -> bool {
        self.synchronization_deadline.is_none()
    }

    pub fn is_synchronizing<'a>(
        &self,
        now: Instant,
        mut links: impl Iterator<Item = &'a LinkStats>,
    ) -> bool {
        self.synchronization_deadline.is_some_and(|deadline| now < deadline)
            && !links.all(LinkStats::is_measured)
    }

    /// Postpones the first tick while links are being measured, as the delays come from that.
    pub fn update_start<'a>(
        &mut self,
        now: Instant,
        links: impl Iterator<Item = &'a LinkStats> + Clone,
    ) {
        if self.is_synchronizing(now, links.clone()) {
            let round_trip = links.filter_map(LinkStats::get_round_trip).max().unwrap_or_default();
            self.next_tick_deadline =
                self.next_tick_deadline.max(now + START_COUNTDOWN + round_trip);
        } else if now >= self.next_tick_deadline {
            self.synchronization_deadline = None;
        }
    }

    /// Another member will not run its first tick before `start_time`.
    pub fn handle_remote_start(&mut self, start_time: Instant) {
        if let Some(deadline) = self.synchronization_deadline {
            self.next_tick_deadline =
                self.next_tick_deadline.max(start_time.min(deadline + TIMEOUTS.synchronization));
        }
    }

    /// Records that the due tick cannot run. Returns the seats that it did not wait for before.
    pub fn record_stall(&mut self, now: Instant, waiting_for: SeatSet) -> SeatSet {
        let stall = self.stall.get_or_insert(Stall { start_time: now, waiting_for: SeatSet::NONE });
        waiting_for - std::mem::replace(&mut stall.waiting_for, waiting_for)
    }

    /// Schedules the tick after the one that starts now. Returns how long that one had stalled.
    pub fn start_tick(
        &mut self,
        now: Instant,
        tick_time: Duration,
        links: &mut [&mut LinkStats],
    ) -> Duration {
        let stall = self.stall.take();
        // A short stall is made up. A long one moves the clock, to where the others are.
        let max_catch_up =
            stall.map(|_| self.tick_time).or(links.is_empty().then_some(MAX_SOLO_CATCH_UP));
        let earliest = max_catch_up.and_then(|time| now.checked_sub(time));
        if let Some(earliest) = earliest.filter(|&earliest| earliest > self.next_tick_deadline) {
            self.shift_clock(to_ms(earliest - self.next_tick_deadline), links);
        }
        (self.next_tick, self.tick_time) = (self.next_tick + 1, tick_time);
        self.next_tick_deadline += tick_time;
        self.shift_clock(compute_stretch_ms(tick_time, links), links);
        stall.map_or(Duration::ZERO, |stall| now - stall.start_time)
    }

    fn shift_clock(&mut self, later_ms: f64, links: &mut [&mut LinkStats]) {
        let (shift, deadline) =
            (Duration::from_secs_f64(later_ms.abs() / 1000.0), self.next_tick_deadline);
        self.next_tick_deadline = if later_ms < 0.0 { deadline - shift } else { deadline + shift };
        links.iter_mut().for_each(|link| link.shift_margins(later_ms, shift >= self.tick_time));
    }
}

/// How much longer than `tick_time` the next tick takes, in milliseconds. It is negative when
/// another member lacks arrival margin that this one can spare.
///
/// The target margin is `min(2 * required_margin, (local_margin + remote_margin) / 2)`.
fn compute_stretch_ms(tick_time: Duration, links: &[&mut LinkStats]) -> f64 {
    let (mut surplus, mut remote_deficit) = (f64::MAX, 0.0f64);
    for link in links {
        let Some((local, remote)) = link.get_margins_ms() else { continue };
        let target = (2.0 * link.get_required_margin_ms()).min((local + remote) / 2.0);
        let noise = 1.0 + link.get_jitter_ms() / 4.0;
        surplus = surplus.min(local - target + noise);
        remote_deficit = remote_deficit.max(target - remote - noise);
    }
    let error_ms = if surplus < 0.0 { -surplus } else { -surplus.min(remote_deficit) };
    to_ms(tick_time) * (error_ms / CORRECTION_TIME_MS).clamp(-MAX_STRETCH, MAX_STRETCH)
}

#[cfg(test)]
mod tests {
    use warstep_engine::{Rng, Seat};

    use super::*;
    use crate::wire::InputMessage;

    const TICK_TIME: Duration = Duration::from_millis(50);

    #[test]
    fn two_clocks_converge_from_any_offset_within_the_stretch_limit() {
        for seed in 0..100 {
            let (mut rng, origin) = (Rng::new(seed), Instant::now());
            let offset = Duration::from_millis(rng.below(400).into());
            let mut clocks =
                [origin, origin + offset].map(|start| TimeSync::new(1, TICK_TIME, 0, start));
            let mut links = [LinkStats::new(origin), LinkStats::new(origin)];
            // The lead time less the latency: the margin of both sides when their clocks agree.
            let balanced_ms = f64::from(rng.below(15));
            for serial in 1..400 {
                let deadlines = clocks.each_ref().map(TimeSync::get_deadline);
                let lag_ms =
                    to_ms(deadlines[1] - deadlines[0]) - to_ms(deadlines[0] - deadlines[1]);
                let margins = [balanced_ms - lag_ms, balanced_ms + lag_ms];
                for (index, (clock, link)) in clocks.iter_mut().zip(&mut links).enumerate() {
                    let arrival_margin_ms = Some(margins[1 - index] as i16);
                    link.handle_message(
                        deadlines[index],
                        &InputMessage { serial, arrival_margin_ms, ..Default::default() },
                    );
                    link.add_margin_sample(margins[index], TICK_TIME);
                    clock.start_tick(deadlines[index], TICK_TIME, &mut [link]);
                    let stretch = (clock.get_deadline() - deadlines[index]).abs_diff(TICK_TIME);
                    assert!(
                        stretch <= TICK_TIME.mul_f64(MAX_STRETCH + 1e-6),
                        "seed {seed}: {stretch:?}"
                    );
                }
            }
            let [left, right] = clocks.each_ref().map(TimeSync::get_deadline);
            assert!((left - right).max(right - left) < Duration::from_millis(5), "seed {seed}");
        }
    }

    #[test]
    fn a_long_stall_moves_the_clock_instead_of_being_made_up() {
        let (start, seats) = (Instant::now(), SeatSet::from_seat(Seat(1)));
        let (mut clock, mut link) = (TimeSync::new(4, TICK_TIME, 0, start), LinkStats::new(start));
        assert_eq!(
            (clock.record_stall(start, seats), clock.record_stall(start, seats)),
            (seats, SeatSet::NONE)
        );
        let now = start + 40 * TICK_TIME;
        assert_eq!(clock.start_tick(now, TICK_TIME, &mut [&mut link]), 40 * TICK_TIME);
        assert_eq!((clock.get_tick(), clock.get_deadline()), (1, now));
    }

    #[test]
    fn the_start_waits_for_unmeasured_links_until_the_timeout() {
        let start = Instant::now();
        let (mut clock, link) = (TimeSync::new(4, TICK_TIME, 0, start), LinkStats::new(start));
        clock.start_synchronization(start);
        let mut now = start;
        while !clock.has_started() {
            now += TICK_TIME;
            clock.update_start(now, [&link].into_iter());
        }
        assert!(
            (TIMEOUTS.synchronization..TIMEOUTS.synchronization + 2 * START_COUNTDOWN)
                .contains(&(now - start))
        );
    }
}

//! Every timeout of the protocol, and a table of deadlines.

use std::collections::BTreeMap;
use std::time::Duration;

use web_time::Instant;

macro_rules! define_timeouts {
    ($($name:ident = $milliseconds:literal,)*) => {
        /// The protocol's timeouts and intervals. `docs/protocol.md` says what each one does.
        pub struct Timeouts {
            $(pub $name: Duration,)*
        }

        pub const TIMEOUTS: Timeouts = Timeouts { $($name: Duration::from_millis($milliseconds),)* };

        #[cfg(test)]
        pub const NAMED_TIMEOUTS: &[(&str, u64)] = &[$((stringify!($name), $milliseconds),)*];
    };
}

define_timeouts! {
    heartbeat_interval = 220,
    heartbeat_expiry = 1_200,
    direct_route = 700,
    connection_idle = 10_000,
    lobby_disconnect = 8_000,
    lobby_probe = 2_000,
    synchronization = 6_000,
    disconnect = 1_000,
    stall = 10_000,
    unreachable_stall = 3_000,
    ballot = 2_000,
    admission_lead = 400,
    source_response = 700,
    cut_off = 3_000,
    no_quorum = 30_000,
    fork_adoption = 2_000,
    spectator_source = 10_000,
    transfer = 10_000,
    team_chat = 10_000,
    desync_memory = 60_000,
    suspend_detection = 700,
    resume_min = 2_000,
    resume_max = 10_000,
    quit = 2_000,
    final_backfill = 3_000,
    linger = 10_000,
}

/// The deadlines of one component, by timer.
pub struct TimerTable<T> {
    deadlines: BTreeMap<T, Instant>,
}

impl<T: Copy + Ord> TimerTable<T> {
    /// A table in which each of `timers` is due at `now`.
    pub fn new(now: Instant, timers: impl IntoIterator<Item = T>) -> Self {
        Self { deadlines: timers.into_iter().map(|timer| (timer, now)).collect() }
    }

    pub fn set_deadline(&mut self, timer: T, deadline: Instant) {
        self.deadlines.insert(timer, deadline);
    }

    /// Stops `timer` and returns true if it has expired.
    pub fn take_expired(&mut self, timer: T, now: Instant) -> bool {
        let is_expired = self.deadlines.get(&timer).is_some_and(|&deadline| deadline <= now);
        is_expired && self.deadlines.remove(&timer).is_some()
    }

    /// Restarts `timer` with `interval` and returns true if it has expired.
    pub fn repeat_expired(&mut self, timer: T, now: Instant, interval: Duration) -> bool {
        let is_expired = self.take_expired(timer, now);
        if is_expired {
            self.set_deadline(timer, now + interval);
        }
        is_expired
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.deadlines.values().copied().min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_expires_once_and_the_earliest_deadline_is_polled() {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let mut timers = TimerTable::new(now, ['a']);
        timers.set_deadline('b', now + second);
        assert!(timers.repeat_expired('a', now, 2 * second) && !timers.take_expired('b', now));
        assert_eq!(timers.poll_timeout(), Some(now + second));
        assert!(timers.take_expired('b', now + second) && !timers.take_expired('b', now + second));
        assert_eq!(timers.poll_timeout(), Some(now + 2 * second));
    }
}

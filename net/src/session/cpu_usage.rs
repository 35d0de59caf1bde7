//! The share of the time in which a simulation job runs.

use std::time::Duration;

use web_time::Instant;

const SAMPLE_TIME: Duration = Duration::from_secs(1);

pub struct CpuUsageMeter {
    sample_start_time: Instant,
    last_update_time: Instant,
    busy_time: Duration,
    is_busy: bool,
    percent: u8,
}

impl CpuUsageMeter {
    pub fn new(now: Instant) -> Self {
        Self {
            sample_start_time: now,
            last_update_time: now,
            busy_time: Duration::ZERO,
            is_busy: false,
            percent: 0,
        }
    }

    /// `is_busy` holds from `now` until the next call.
    pub fn set_busy(&mut self, now: Instant, is_busy: bool) {
        let elapsed = now - std::mem::replace(&mut self.last_update_time, now);
        if std::mem::replace(&mut self.is_busy, is_busy) {
            self.busy_time += elapsed;
        }
        if now - self.sample_start_time >= SAMPLE_TIME {
            self.percent =
                (100.0 * self.busy_time.div_duration_f32(now - self.sample_start_time)) as u8;
            (self.sample_start_time, self.busy_time) = (now, Duration::ZERO);
        }
    }

    pub fn get_percent(&self) -> u8 {
        self.percent
    }
}

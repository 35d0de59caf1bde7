//! When the recorder writes a keyframe, and when statistics.

use std::time::Duration;

/// The work of a tick with no units, counted in units.
const EMPTY_TICK_WORK: u64 = 200;
/// The simulation that a seek may have to do, in ticks times units.
const KEYFRAME_WORK: u64 = 2_000_000;
/// A keyframe costs about a tick, so even the largest match gets no more than one in this many.
const KEYFRAME_MIN_TICKS: u64 = 100;

const STATISTICS_MIN_INTERVAL: Duration = Duration::from_secs(5);
/// The match time that pays for a byte of statistics: 240 bytes a minute.
const STATISTICS_TIME_PER_BYTE: Duration = Duration::from_millis(250);

/// What one tick of a match with this many units costs, in the unit of keyframe spacing.
pub(crate) fn estimate_tick_work(units: u32) -> u64 {
    u64::from(units) + EMPTY_TICK_WORK
}

/// Spaces keyframes by simulation work.
#[derive(Clone, Debug, Default)]
pub struct KeyframePolicy {
    ticks: u64,
    work: u64,
}

impl KeyframePolicy {
    /// Counts a turn of `ticks` ticks. Returns whether a keyframe is due after it, and if so starts
    /// the next interval.
    pub fn add_turn(&mut self, ticks: u8, unit_count: u32) -> bool {
        self.ticks += u64::from(ticks);
        self.work += u64::from(ticks) * estimate_tick_work(unit_count);
        let is_due = self.work >= KEYFRAME_WORK && self.ticks >= KEYFRAME_MIN_TICKS;
        if is_due {
            *self = Self::default();
        }
        is_due
    }
}

/// The match time until the statistics after ones of `byte_count` bytes.
pub(crate) fn get_statistics_interval(byte_count: usize) -> Duration {
    (STATISTICS_TIME_PER_BYTE * byte_count as u32).max(STATISTICS_MIN_INTERVAL)
}

//! Chooses a seat's input delay from its links.

use std::ops::RangeInclusive;
use std::time::Duration;

use web_time::Instant;

use super::link_stats::{LinkStats, to_ms};
use crate::config::{InputDelay, MatchConfig};

/// The delay starts to fall when a lower one would have sufficed for this long.
const DECREASE_TIME: Duration = Duration::from_secs(4);
/// Extra lead time for a seat on a clearly worse link, so that it stalls no other seat.
const BAD_LINK_RESERVE_MS: f64 = 100.0;

/// The delay rises at once and falls slowly, as a steady delay plays best.
pub struct InputDelayController {
    setting: InputDelay,
    delay_turns: u8,
    last_required_time: Instant,
    min_auto_turns: u8,
    valid_delays: RangeInclusive<u8>,
    turn_ticks: f64,
}

impl InputDelayController {
    pub fn new(now: Instant, setting: InputDelay, config: &MatchConfig) -> Self {
        let mut controller = Self {
            setting,
            delay_turns: 0,
            last_required_time: now,
            min_auto_turns: config.min_input_delay,
            valid_delays: config.get_valid_delays(),
            turn_ticks: config.setup.turn_ticks.into(),
        };
        controller.update_delay(now, config.min_input_delay, true);
        controller
    }

    pub fn get_delay(&self) -> u8 {
        self.delay_turns
    }

    pub fn is_fixed(&self) -> bool {
        self.setting != InputDelay::Auto
    }

    pub fn set_setting(&mut self, setting: InputDelay) {
        self.setting = setting;
    }

    /// What the best of a seat's links requires. It shows whether a bad link is this seat's own.
    pub fn get_min_required_lead_ms<'a>(links: impl Iterator<Item = &'a LinkStats>) -> f64 {
        links.filter_map(LinkStats::get_required_lead_ms).reduce(f64::min).unwrap_or(0.0)
    }

    /// The minimum delay that gives every link this seat's share of its required lead time.
    ///
    /// Two seats need only that their lead times add up to their round trip and margins. Where one
    /// has the clearly worse link, or the other has a fixed delay, it supplies all that is missing.
    pub fn compute_target<'a>(
        &self,
        tick_time: Duration,
        prediction_window: u8,
        links: impl Iterator<Item = &'a LinkStats> + Clone,
    ) -> u8 {
        let is_worse = |left: f64, right: f64| left > 2.0 * right + 100.0;
        let (tick_ms, local_best) =
            (to_ms(tick_time), Self::get_min_required_lead_ms(links.clone()));
        let get_lead_ms =
            |delay: u8| (f64::from(delay) * self.turn_ticks - (self.turn_ticks - 1.0)) * tick_ms;
        let get_share_ms = |link: &LinkStats| {
            let (quality, predicted_ms) =
                (link.get_quality(), 2.0 * f64::from(prediction_window) * tick_ms);
            let required = link.get_required_lead_ms()? - predicted_ms;
            let missing = required - get_lead_ms(quality.delay_turns);
            match f64::from(quality.min_required_lead_ms) {
                0.0 => None,
                remote_best if is_worse(local_best, remote_best) => {
                    Some(missing + BAD_LINK_RESERVE_MS)
                }
                _ if quality.is_delay_fixed => Some(missing),
                remote_best if is_worse(remote_best, local_best) => None,
                _ => Some(required / 2.0),
            }
        };
        let (target_ms, max) =
            (links.filter_map(get_share_ms).fold(0.0, f64::max), *self.valid_delays.end());
        (self.min_auto_turns..max)
            .find(|&delay| tick_time.is_zero() || get_lead_ms(delay) >= target_ms)
            .unwrap_or(max)
    }

    /// With `is_immediate`, as before the seat's first turn, the delay also falls at once.
    pub fn update_delay(&mut self, now: Instant, target: u8, is_immediate: bool) {
        if let InputDelay::Fixed(turns) = self.setting {
            self.delay_turns = turns.clamp(*self.valid_delays.start(), *self.valid_delays.end());
        } else if is_immediate || target >= self.delay_turns {
            (self.delay_turns, self.last_required_time) = (target, now);
        } else if now - self.last_required_time >= DECREASE_TIME {
            self.delay_turns -= ((self.delay_turns - target) / 4).max(1);
            self.last_required_time = now - DECREASE_TIME * 3 / 4;
        }
    }
}

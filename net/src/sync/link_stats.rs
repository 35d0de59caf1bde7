//! Estimates the round trip, jitter, loss and arrival margin of the link to one other member.

use std::collections::VecDeque;
use std::time::Duration;

use web_time::Instant;

use crate::wire::{InputMessage, QualityReport};

const ROUND_TRIP_SAMPLES: usize = 24;
const OUTAGE_TIME: Duration = Duration::from_secs(1);
/// The messages of this first time after an outage may have waited in a buffer throughout it.
const BACKLOG_TIME: Duration = Duration::from_millis(50);
/// Old losses count half after this long.
const LOSS_HALF_LIFE_S: f64 = 10.0;
/// Redundant transmissions are added until an input is lost in all of them no more often than this.
const ACCEPTED_LOSS: f64 = 0.00003;
const MAX_TRANSMISSIONS: u32 = 7;
/// The margin that each extra transmission needs, and the margin of a perfect link.
const TRANSMISSION_MARGIN_MS: f64 = 15.0;
const MIN_MARGIN_MS: f64 = 10.0;
/// The arrival margin is averaged over about this long.
const MARGIN_WINDOW_MS: f64 = 600.0;

pub fn to_ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub struct LinkStats {
    origin: Instant,
    sampling_start_time: Instant,
    next_serial: u16,
    /// The newest message: its serial, its sender's clock and when it came.
    newest: Option<(u16, u16, Instant)>,
    /// Which of the serials before the newest have come, the nearest in the lowest bit.
    seen: u64,
    expected: f64,
    received: f64,
    round_trips: VecDeque<u16>,
    /// The median round trip, and half the spread around it.
    round_trip_ms: Option<f64>,
    jitter_ms: f64,
    /// How early its inputs arrive here, and the local ones there.
    local_margin_ms: Option<f64>,
    remote_margin_ms: Option<f64>,
    quality: QualityReport,
}

impl LinkStats {
    pub fn new(now: Instant) -> Self {
        Self {
            origin: now,
            sampling_start_time: now,
            next_serial: 0,
            newest: None,
            seen: 0,
            expected: 0.0,
            received: 0.0,
            round_trips: VecDeque::new(),
            round_trip_ms: None,
            jitter_ms: 0.0,
            local_margin_ms: None,
            remote_margin_ms: None,
            quality: QualityReport::default(),
        }
    }

    fn get_clock_ms(&self, now: Instant) -> u16 {
        (now - self.origin).as_millis() as u16
    }

    /// A message with the fields that measure the link.
    pub fn create_message(&mut self, now: Instant) -> InputMessage {
        self.next_serial = self.next_serial.wrapping_add(1);
        let echo = |(_, sent, arrival_time): (u16, u16, Instant)| {
            sent.wrapping_add((now - arrival_time).as_millis() as u16)
        };
        InputMessage {
            serial: self.next_serial,
            sent_ms: self.get_clock_ms(now),
            echo_ms: self.newest.map(echo),
            arrival_margin_ms: self.local_margin_ms.map(|margin| margin.round() as i16),
            ..InputMessage::default()
        }
    }

    /// Measures a message, and says whether it is the newest so far.
    pub fn handle_message(&mut self, now: Instant, message: &InputMessage) -> bool {
        let (serial, _, arrival_time) =
            self.newest.unwrap_or((message.serial.wrapping_sub(1), 0, now));
        let ahead = message.serial.wrapping_sub(serial).cast_signed();
        if ahead <= 0 {
            let bit = 1u64.checked_shl(ahead.unsigned_abs().into()).unwrap_or(0);
            self.received += f64::from(u8::from(bit & !self.seen != 0));
            self.seen |= bit;
            return false;
        }
        // A long gap is an outage, which no redundancy would have crossed.
        let is_outage = now - arrival_time > OUTAGE_TIME;
        let gap = if is_outage { 1.0 } else { f64::from(ahead) };
        if is_outage {
            self.sampling_start_time = now + BACKLOG_TIME;
        }
        let decay = 0.5f64.powf((now - arrival_time).as_secs_f64() / LOSS_HALF_LIFE_S);
        self.expected = self.expected * decay + gap;
        self.received = self.received * decay + 1.0;
        self.seen = self.seen.checked_shl(ahead.unsigned_abs().into()).unwrap_or(0) | 1;
        self.newest = Some((message.serial, message.sent_ms, now));
        if let Some(echo) = message.echo_ms.filter(|_| now >= self.sampling_start_time) {
            self.add_round_trip(
                self.get_clock_ms(now).wrapping_sub(echo).cast_signed().max(0) as u16
            );
        }
        self.remote_margin_ms = message.arrival_margin_ms.map(f64::from);
        self.quality = message.quality.unwrap_or(self.quality);
        true
    }

    fn add_round_trip(&mut self, sample_ms: u16) {
        if self.round_trips.len() == ROUND_TRIP_SAMPLES {
            self.round_trips.pop_front();
        }
        self.round_trips.push_back(sample_ms);
        let mut sorted = Vec::from(self.round_trips.clone());
        sorted.sort_unstable();
        let quantile = |sixths: usize| f64::from(sorted[sorted.len() * sixths / 6]);
        self.round_trip_ms = Some(quantile(3));
        // The lower half shows the jitter, and is not moved by a few stalls of either process.
        self.jitter_ms = (quantile(3) - quantile(1)).min(quantile(5) - quantile(3)) * 1.5;
    }

    pub fn add_margin_sample(&mut self, sample_ms: f64, turn: Duration) {
        let weight = (to_ms(turn) / MARGIN_WINDOW_MS).min(1.0);
        let mean = self.local_margin_ms.unwrap_or(sample_ms);
        self.local_margin_ms = Some(mean + (sample_ms - mean) * weight);
    }

    /// The local and the remote arrival margin, once both are known.
    pub fn get_margins_ms(&self) -> Option<(f64, f64)> {
        self.local_margin_ms.zip(self.remote_margin_ms)
    }

    /// Accounts for a local clock that now runs `later_ms` later. A jump voids the local samples.
    pub fn shift_margins(&mut self, later_ms: f64, is_jump: bool) {
        self.local_margin_ms =
            self.local_margin_ms.filter(|_| !is_jump).map(|margin| margin + later_ms);
        self.remote_margin_ms = self.remote_margin_ms.map(|margin| margin - later_ms);
    }

    /// The remote member's latest report.
    pub fn get_quality(&self) -> QualityReport {
        self.quality
    }

    pub fn has_received(&self) -> bool {
        self.newest.is_some()
    }

    pub fn is_measured(&self) -> bool {
        self.round_trips.len() == ROUND_TRIP_SAMPLES
    }

    pub fn get_round_trip(&self) -> Option<Duration> {
        self.round_trip_ms.map(|ms| Duration::from_secs_f64(ms / 1000.0))
    }

    pub fn get_jitter_ms(&self) -> f64 {
        self.jitter_ms
    }

    /// The share of its messages that do not arrive.
    pub fn get_loss(&self) -> f64 {
        if self.expected > 0.0 { (1.0 - self.received / self.expected).max(0.0) } else { 0.0 }
    }

    /// How often each input is sent within its lead time. The worse direction decides, as few
    /// packets measure each.
    pub fn get_transmission_count(&self) -> u32 {
        match self.get_loss().max(f64::from(self.quality.loss) / 250.0) {
            ..0.003 => 1,
            loss => {
                ((ACCEPTED_LOSS.ln() / loss.min(0.9).ln()).ceil() as u32).min(MAX_TRANSMISSIONS)
            }
        }
    }

    /// The arrival margin that one direction needs.
    pub fn get_required_margin_ms(&self) -> f64 {
        MIN_MARGIN_MS
            + self.jitter_ms
            + TRANSMISSION_MARGIN_MS * f64::from(self.get_transmission_count() - 1)
    }

    /// What the two seats' input lead times must add up to.
    pub fn get_required_lead_ms(&self) -> Option<f64> {
        Some(self.round_trip_ms? + 2.0 * self.get_required_margin_ms())
    }

    /// The time between transmissions, which spreads them over the arrival margin, out of reach of one burst.
    pub fn get_transmission_interval(&self) -> Duration {
        let available_ms = self.remote_margin_ms.unwrap_or(self.get_required_margin_ms())
            - 1.5 * self.jitter_ms
            - 10.0;
        let spacing_ms = available_ms / f64::from((self.get_transmission_count() - 1).max(1));
        Duration::from_secs_f64(spacing_ms.clamp(8.0, 60.0) / 1000.0)
    }
}

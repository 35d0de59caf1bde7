//! Congestion control for bulk data.
//!
//! QUIC's own window stays fixed and wide, so that it never delays an input. This controller only
//! computes the rate and the window at which bulk data is handed to QUIC. It backs off on queueing
//! delay and on loss (RFC 8085, section 3.1), but not on loss that a lower rate does not reduce.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory};
use web_time::Instant;

const PACKET_BYTES: f64 = 1200.0;
const INITIAL_RATE: f64 = 160e3;
const MIN_RATE: f64 = 8e3;
const MAX_RATE: f64 = 200e6;
const MAX_BULK_WINDOW: f64 = 1e6;
/// What QUIC may have in flight beyond the bulk window.
const URGENT_WINDOW: u64 = 256 << 10;
const MIN_ROUND_TIME: Duration = Duration::from_millis(15);
/// More queueing delay than this is congestion.
const TARGET_QUEUE_DELAY: Duration = Duration::from_millis(15);
/// More loss than this, above the link's random loss, is congestion.
const TOLERATED_LOSS: f64 = 0.02;
const MAX_RANDOM_LOSS: f64 = 0.4;
const LOSS_SAMPLE_BYTES: f64 = 30.0 * PACKET_BYTES;
/// At a low rate, a sample without loss ends after this long.
const CLEAN_SAMPLE_TIME: Duration = Duration::from_secs(1);
/// The growth of the rate in the first round after congestion.
const MIN_GROWTH: f64 = 0.02;
/// The highest growth in a round, and the growth from which it rises only slowly.
const INITIAL_GROWTH: f64 = 0.7;
const FAST_GROWTH: f64 = 0.15;
/// A flow with no more than this in the queue did not cause it, as when acknowledgements are delayed.
const MIN_QUEUED_BYTES: f64 = 2.0 * PACKET_BYTES;
/// After this long without an acknowledgement, the rate grows as on a new connection.
const OUTAGE_TIME: Duration = Duration::from_millis(1500);
/// A delay that persists through this many rounds does not come from this flow.
const MAX_DELAYED_ROUNDS: u32 = 12;

pub struct BulkRateFactory;

impl ControllerFactory for BulkRateFactory {
    fn build(self: Arc<Self>, now: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(BulkRateController {
            rate: INITIAL_RATE,
            growth: INITIAL_GROWTH,
            recent_rtts: [Duration::ZERO; 8],
            jitter: Duration::ZERO,
            in_flight: 0,
            last_ack_time: now,
            min_rtt: None,
            round: Round::new(now),
            loss: LossSample::new(now),
            random_loss: 0.0,
            onset_rate: 0.0,
            onset_loss: 0.0,
            loss_reductions: 0,
            delayed_rounds: 0,
        })
    }
}

/// About one round trip of acknowledgements.
#[derive(Clone)]
struct Round {
    start_time: Instant,
    sent_bytes: f64,
    acked_bytes: f64,
    min_rtt: Duration,
}

impl Round {
    fn new(start_time: Instant) -> Self {
        Self { start_time, sent_bytes: 0.0, acked_bytes: 0.0, min_rtt: Duration::MAX }
    }
}

/// The fate of the packets sent since `start_time`.
#[derive(Clone)]
struct LossSample {
    start_time: Instant,
    first_ack_time: Option<Instant>,
    acked_bytes: f64,
    lost_bytes: f64,
}

impl LossSample {
    fn new(start_time: Instant) -> Self {
        Self { start_time, first_ack_time: None, acked_bytes: 0.0, lost_bytes: 0.0 }
    }
}

#[derive(Clone)]
pub struct BulkRateController {
    /// In bytes a second.
    rate: f64,
    /// The share by which the rate grows after a round without congestion.
    growth: f64,
    in_flight: u64,
    last_ack_time: Instant,
    min_rtt: Option<Duration>,
    recent_rtts: [Duration; 8],
    /// The mean difference between consecutive round trips, as in RFC 3550. A queue adds little to it.
    jitter: Duration,
    round: Round,
    loss: LossSample,
    /// The share of packets that is lost at any rate.
    random_loss: f64,
    /// The delivery rate and the loss when congestive loss last began.
    onset_rate: f64,
    onset_loss: f64,
    loss_reductions: u32,
    delayed_rounds: u32,
}

impl BulkRateController {
    pub fn get_rate(&self) -> f64 {
        self.rate
    }

    /// The bulk bytes that may be sent before more are acknowledged.
    pub fn get_free_window(&self) -> usize {
        let time = self.min_rtt.unwrap_or_default().mul_f64(1.25)
            + 2 * TARGET_QUEUE_DELAY
            + 3 * self.jitter;
        let window = (self.rate * time.as_secs_f64() + 6.0 * PACKET_BYTES).min(MAX_BULK_WINDOW);
        (window as u64).saturating_sub(self.in_flight) as usize
    }

    fn set_rate(&mut self, rate: f64) {
        self.rate = rate.clamp(MIN_RATE, MAX_RATE);
    }

    fn end_round(&mut self, now: Instant, min_rtt: Duration) {
        let round = std::mem::replace(&mut self.round, Round::new(now));
        let seconds = (now - round.start_time).as_secs_f64();
        tracing::trace!(
            rate = self.rate,
            acked_rate = round.acked_bytes / seconds,
            rtt = ?round.min_rtt,
            jitter = ?self.jitter,
            in_flight = self.in_flight,
            random_loss = self.random_loss,
            "a congestion round has ended"
        );
        if round.sent_bytes < self.rate * seconds / 3.0 && self.get_free_window() > 0 {
            // Too little was sent to say anything about the rate.
            return;
        }
        // The latest samples show a queue that has built up during the round.
        let rtt = round.min_rtt.max(self.recent_rtts.into_iter().min().unwrap_or_default());
        let delivery_rate = round.acked_bytes / seconds / (1.0 - self.random_loss);
        let queue_delay = rtt.saturating_sub(min_rtt);
        let is_delayed = queue_delay > min_rtt / 8 + TARGET_QUEUE_DELAY + 3 * self.jitter;
        self.delayed_rounds = if is_delayed { self.delayed_rounds + 1 } else { 0 };
        if self.delayed_rounds >= MAX_DELAYED_ROUNDS {
            (self.min_rtt, self.delayed_rounds) = (Some(round.min_rtt), 0);
        } else if is_delayed && delivery_rate * queue_delay.as_secs_f64() > MIN_QUEUED_BYTES {
            self.set_rate(self.rate.min(0.9 * delivery_rate).max(self.rate / 2.0));
            self.growth = MIN_GROWTH;
        } else if self.loss_reductions == 0 {
            // A policer gives no sign before it drops, so its known rate is approached slowly.
            let is_near_loss = (0.8..1.4).contains(&(self.rate / self.onset_rate));
            self.set_rate(self.rate * (1.0 + if is_near_loss { MIN_GROWTH } else { self.growth }));
            let increase = if self.growth < FAST_GROWTH { self.growth / 2.0 } else { MIN_GROWTH };
            self.growth = (self.growth + increase).min(INITIAL_GROWTH);
        }
    }

    /// Jitter of over a fifth of the round trip reorders packets, which QUIC then declares lost.
    fn estimate_spurious_loss(&self) -> f64 {
        let round_trip = self.min_rtt.unwrap_or_default().max(2 * TARGET_QUEUE_DELAY);
        (4.0 * (self.jitter.div_duration_f64(round_trip) - 0.2)).clamp(0.0, MAX_RANDOM_LOSS)
    }

    /// Reduces the rate after loss. If that delivers less and loses as much, the loss is random.
    fn evaluate_loss(&mut self, now: Instant) {
        let LossSample { acked_bytes, lost_bytes, start_time, first_ack_time } = self.loss;
        let (total_bytes, duration) =
            (acked_bytes + lost_bytes, now - first_ack_time.unwrap_or(now));
        // A loss is known later than an acknowledgement, so the sample after a reduction is longer.
        let min_duration =
            self.min_rtt.unwrap_or_default() * if self.loss_reductions > 0 { 3 } else { 1 } / 2;
        let is_clean = lost_bytes == 0.0 && duration > CLEAN_SAMPLE_TIME;
        if (total_bytes < LOSS_SAMPLE_BYTES && !is_clean) || duration <= min_duration {
            return;
        }
        let (loss, delivery_rate) =
            (lost_bytes / total_bytes, acked_bytes / duration.as_secs_f64());
        let deviation = (self.random_loss * PACKET_BYTES / total_bytes).sqrt();
        let is_tolerable = loss
            <= self.random_loss + 2.0 * deviation + TOLERATED_LOSS + self.estimate_spurious_loss()
            || lost_bytes < 1.5 * PACKET_BYTES;
        let is_slower = self.loss_reductions >= 2
            && (delivery_rate < 0.9 * self.onset_rate || self.rate <= MIN_RATE);
        self.loss = LossSample::new(start_time);
        if is_slower && (self.onset_loss / 3.0..MAX_RANDOM_LOSS).contains(&loss) {
            self.random_loss = loss.max(self.onset_loss).min(MAX_RANDOM_LOSS);
            self.rate = self.rate.max(std::mem::take(&mut self.onset_rate));
            (self.growth, self.loss_reductions) = (FAST_GROWTH, 0);
        } else if is_tolerable {
            // Only the test above raises it, or a policer's loss would creep in.
            self.random_loss -= (self.random_loss - loss).max(0.0) / 16.0;
            self.loss_reductions = 0;
        } else {
            self.loss_reductions += 1;
            // The first sample may include a policer's burst.
            if self.loss_reductions <= 2 {
                (self.onset_rate, self.onset_loss) = (delivery_rate, loss);
            }
            self.set_rate(
                (0.8 * delivery_rate / (1.0 - self.random_loss))
                    .clamp(0.3 * self.rate, 0.8 * self.rate),
            );
            (self.loss, self.growth) = (LossSample::new(now), MIN_GROWTH);
        }
    }
}

impl Controller for BulkRateController {
    fn on_sent(&mut self, _: Instant, bytes: u64, _: u64) {
        self.in_flight += bytes;
        self.round.sent_bytes += bytes as f64;
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, _: &RttEstimator) {
        if now - std::mem::replace(&mut self.last_ack_time, now) > OUTAGE_TIME {
            (self.rate, self.growth) = (self.rate.min(INITIAL_RATE), INITIAL_GROWTH);
            (self.round, self.loss, self.loss_reductions) =
                (Round::new(now), LossSample::new(now), 0);
        }
        let rtt = now - sent;
        let min_rtt = *self.min_rtt.insert(self.min_rtt.map_or(rtt, |min_rtt| min_rtt.min(rtt)));
        self.round.acked_bytes += bytes as f64;
        self.round.min_rtt = self.round.min_rtt.min(rtt);
        self.jitter = (self.jitter * 31 + rtt.abs_diff(self.recent_rtts[0]).min(min_rtt)) / 32;
        self.recent_rtts.rotate_right(1);
        self.recent_rtts[0] = rtt;
        if sent >= self.loss.start_time {
            self.loss.acked_bytes += bytes as f64;
            self.loss.first_ack_time.get_or_insert(now);
        }
        if sent >= self.round.start_time && now - self.round.start_time >= MIN_ROUND_TIME {
            self.evaluate_loss(now);
            self.end_round(now, min_rtt);
        }
    }

    fn on_end_acks(&mut self, _: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        self.in_flight = in_flight;
    }

    fn on_congestion_event(&mut self, _: Instant, sent: Instant, _: bool, lost_bytes: u64) {
        self.in_flight = self.in_flight.saturating_sub(lost_bytes);
        if sent >= self.loss.start_time {
            self.loss.lost_bytes += lost_bytes as f64;
        }
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        MAX_BULK_WINDOW as u64 + URGENT_WINDOW
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        self.window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

//! Turns what a peer did into the lab's metrics.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;

use crate::api::Status;
use crate::metrics::MetricEvent;

/// What one tick cost beyond itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TickSample {
    /// The ticks that were simulated again just before it.
    pub resimulated: u8,
    /// How long it was due and could not run.
    pub stalled_ms: u16,
}

/// The metrics of an experiment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LabReport {
    /// How many ticks had run at the first checksum that differed.
    pub desync_tick: Option<u64>,
    /// One for each peer.
    pub peers: Vec<PeerReport>,
}

/// One peer's metrics.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PeerReport {
    /// The share of the time that a tick was due and could not run.
    pub stall_share: f64,
    /// New ticks in a second.
    pub ticks_per_s: f64,
    /// Rollbacks in a second.
    pub rollbacks_per_s: f64,
    /// The mean depth of a rollback, in ticks.
    pub rollback_mean: f64,
    /// The max_depth rollback, in ticks.
    pub rollback_max: u64,
    /// The mean time from a click at any moment to the tick that runs it.
    pub click_to_action_ms: f64,
    /// What it sent, encrypted and with IP and UDP headers.
    pub wire_bytes_per_s: f64,
    /// Its delay at the end, in turns.
    pub delay: u8,
}

#[derive(Default)]
pub struct MetricsCollector {
    start_time: Duration,
    bytes_before: u64,
    pub samples: Vec<TickSample>,
    stalled: Duration,
    rollbacks: u64,
    resimulated: u64,
    max_depth: u64,
    next_sample: TickSample,
    input_time: Option<Duration>,
    /// For inputs that have not run: the turn, and the span of time whose clicks it holds.
    clicks: VecDeque<(u32, Duration, Duration)>,
    /// The waits of those clicks, each weighted by its span, and the sum of the spans.
    waited_s2: f64,
    spans_s: f64,
}

impl MetricsCollector {
    pub fn new(start_time: Duration, bytes_before: u64) -> Self {
        Self { start_time, bytes_before, ..Self::default() }
    }

    pub fn add_metric(&mut self, now: Duration, metric: MetricEvent, turn_ticks: u8) {
        match metric {
            MetricEvent::InputClosed { turn } => {
                self.clicks.extend(self.input_time.replace(now).map(|from| (turn, from, now)));
            }
            MetricEvent::Rollback { tick_count: ticks } => {
                self.rollbacks += 1;
                self.resimulated += ticks;
                self.max_depth = self.max_depth.max(ticks);
                self.next_sample.resimulated =
                    self.next_sample.resimulated.saturating_add(ticks as u8);
            }
            MetricEvent::Transition(_) | MetricEvent::MessageReceived(_) => {}
            MetricEvent::Tick { tick, stall_time: stalled } => {
                self.stalled += stalled;
                let stalled_ms = stalled.as_micros().div_ceil(1000).try_into().unwrap_or(u16::MAX);
                self.samples
                    .push(TickSample { stalled_ms, ..std::mem::take(&mut self.next_sample) });
                let turn = (tick / u64::from(turn_ticks)) as u32;
                while let Some((_, from, to)) = self.clicks.pop_front_if(|click| click.0 <= turn) {
                    let span_s = (to - from).as_secs_f64();
                    self.waited_s2 += (now - (from + to) / 2).as_secs_f64() * span_s;
                    self.spans_s += span_s;
                }
            }
        }
    }

    pub fn build_report(&self, now: Duration, sent_bytes: u64, status: &Status) -> PeerReport {
        let divide = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let to_rate = |count: f64| divide(count, (now - self.start_time).as_secs_f64());
        let stalled = self.stalled + Duration::from_millis(status.stalled_ms.into());
        PeerReport {
            stall_share: to_rate(stalled.as_secs_f64()),
            ticks_per_s: to_rate(self.samples.len() as f64),
            rollbacks_per_s: to_rate(self.rollbacks as f64),
            rollback_mean: divide(self.resimulated as f64, self.rollbacks as f64),
            rollback_max: self.max_depth,
            click_to_action_ms: divide(self.waited_s2, self.spans_s) * 1000.0,
            wire_bytes_per_s: to_rate((sent_bytes - self.bytes_before) as f64),
            delay: status.delay_turns,
        }
    }
}

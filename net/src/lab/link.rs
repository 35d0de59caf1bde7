//! A seeded model of one direction of a network path, for any datagrams.

use std::time::Duration;

use warstep_engine::Rng;

/// The bytes of IPv4 and UDP headers on each packet.
pub const HEADER_BYTES: usize = 28;

/// A capped link drops what would queue for longer than this.
const MAX_QUEUE_TIME: Duration = Duration::from_millis(300);
const POLICER_BURST_TIME: Duration = Duration::from_millis(50);

/// What a simulated path does to packets. The default is a perfect path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkConfig {
    /// The one-way travel time.
    pub latency_ms: u32,
    /// Each packet takes up to this much more or less, which also reorders them.
    pub jitter_ms: u32,
    /// The share of packets that is lost, from 0 to 100.
    pub loss_percent: f64,
    /// If not 0, losses come in outages of this length, and not one by one.
    pub burst_ms: u32,
    /// The share of packets that arrives twice, from 0 to 100.
    pub duplicate_percent: f64,
    /// If not 0, the most that the path carries. The rest queues, and then is dropped.
    pub bytes_per_s: u32,
    /// What exceeds `bytes_per_s` is dropped after a short burst, and never queues.
    pub is_policed: bool,
}

impl LinkConfig {
    /// No delay, no loss and no limit.
    pub const PERFECT: Self = Self {
        latency_ms: 0,
        jitter_ms: 0,
        loss_percent: 0.0,
        burst_ms: 0,
        duplicate_percent: 0.0,
        bytes_per_s: 0,
        is_policed: false,
    };
}

/// One direction of a simulated path: it decides when each packet arrives.
///
/// ```
/// use std::time::Duration;
/// use warstep_net::lab::{LinkConfig, SimulatedLink};
///
/// let link = LinkConfig { latency_ms: 50, ..LinkConfig::default() };
/// let arrivals: Vec<_> = SimulatedLink::new(1).send_packet(&link, Duration::ZERO, 100).collect();
/// assert_eq!(arrivals, [Duration::from_millis(50)]);
/// ```
#[derive(Clone, Debug)]
pub struct SimulatedLink {
    rng: Rng,
    /// When the current or next outage ends.
    outage_end: Duration,
    idle_time: Duration,
}

impl SimulatedLink {
    /// A path whose random choices repeat for the same seed.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::new(seed), outage_end: Duration::ZERO, idle_time: Duration::ZERO }
    }

    /// The times at which a payload of `bytes` that is sent at `now` arrives: none, one or two.
    pub fn send_packet(
        &mut self,
        link: &LinkConfig,
        now: Duration,
        bytes: usize,
    ) -> impl Iterator<Item = Duration> + use<> {
        let sent = self.enqueue_packet(link, now, bytes).filter(|_| !self.is_lost(link, now));
        let again = sent.filter(|_| self.sample_fraction() * 100.0 < link.duplicate_percent);
        [sent, again].map(|sent| Some(sent? + self.sample_latency(link))).into_iter().flatten()
    }

    fn enqueue_packet(
        &mut self,
        link: &LinkConfig,
        now: Duration,
        bytes: usize,
    ) -> Option<Duration> {
        if link.bytes_per_s == 0 {
            return Some(now);
        }
        if self.idle_time > now + if link.is_policed { POLICER_BURST_TIME } else { MAX_QUEUE_TIME }
        {
            return None;
        }
        let sending = Duration::from_secs((bytes + HEADER_BYTES) as u64) / link.bytes_per_s;
        self.idle_time = self.idle_time.max(now) + sending;
        Some(if link.is_policed { now } else { self.idle_time })
    }

    fn is_lost(&mut self, link: &LinkConfig, now: Duration) -> bool {
        let loss = link.loss_percent / 100.0;
        if link.burst_ms == 0 || !(0.0001..1.0).contains(&loss) {
            self.outage_end = now;
            return self.sample_fraction() < loss;
        }
        let outage = Duration::from_millis(link.burst_ms.into());
        while self.outage_end <= now {
            let mean_gap = outage.mul_f64((1.0 - loss) / loss);
            let gap = mean_gap.mul_f64(-(1.0 - self.sample_fraction()).ln());
            self.outage_end += gap + outage;
        }
        now + outage >= self.outage_end
    }

    fn sample_latency(&mut self, link: &LinkConfig) -> Duration {
        let jitter_ms = (self.sample_fraction() * 2.0 - 1.0) * f64::from(link.jitter_ms);
        Duration::from_secs_f64((f64::from(link.latency_ms) + jitter_ms).max(0.0) / 1000.0)
    }

    fn sample_fraction(&mut self) -> f64 {
        f64::from(self.rng.next_u32()) / 4_294_967_296.0
    }
}

//! Real peers on a simulated network, in virtual time: to measure, to watch, and to break.
//!
//! Everything here repeats exactly for the same seed.

pub(crate) mod cluster;
mod link;
mod metrics;
pub(crate) mod node;
mod soak;

use std::collections::BTreeMap;
use std::time::Duration;

use warstep_engine::{Crash, Game, Input, Seat};
use warstep_replays::InterpolatedView;

pub use link::{HEADER_BYTES, LinkConfig, SimulatedLink};
pub use metrics::{LabReport, PeerReport, TickSample};
pub use soak::{SoakRun, find_peer_counts, soak};

use crate::api::{Action, Event};
use crate::config::{DesyncPolicy, InputDelay, MatchConfig};
use crate::error::Error;
use crate::metrics::MetricEvent;
use crate::session::Session;
use cluster::Cluster;
use metrics::MetricsCollector;

/// An experiment: a match, and the links that it is played over.
#[derive(Clone, Debug)]
pub struct LabConfig {
    /// The match. Each seat that is not the computer's gets a peer.
    pub settings: MatchConfig,
    /// Every seat's delay.
    pub delay: InputDelay,
    /// Every path between two peers.
    pub link: LinkConfig,
    /// The paths to and from one peer, if they differ.
    pub bad_seat: Option<(Seat, LinkConfig)>,
    /// Seeds the network's random choices.
    pub seed: u64,
    /// Only every so many turns end in a checksum.
    pub checksum_every: u32,
    /// Options of the setup that the second peer alone has, to bring about a desync.
    pub setup_overrides: BTreeMap<String, String>,
}

impl LabConfig {
    /// These settings over perfect links.
    pub fn new(settings: MatchConfig) -> Self {
        Self {
            seed: settings.setup.seed,
            settings,
            delay: InputDelay::Auto,
            link: LinkConfig::default(),
            bad_seat: None,
            checksum_every: 1,
            setup_overrides: BTreeMap::new(),
        }
    }

    fn validate(&self) -> Result<(), Error> {
        let peers =
            self.settings.setup.players.iter().filter(|player| player.bot.is_none()).count();
        let links = [Some(self.link), self.bad_seat.map(|(_, link)| link)];
        let links = || links.iter().flatten();
        let problem = if links().any(|link| !(0.0..=50.0).contains(&link.loss_percent)) {
            "the loss is from 0 to 50 percent".into()
        } else if links().any(|link| link.latency_ms > 1000) {
            "the latency is from 0 to 1000 ms".into()
        } else if links().any(|link| link.jitter_ms > link.latency_ms) {
            "the jitter is from 0 to the latency".into()
        } else if links().any(|link| link.burst_ms > 1000) {
            "a burst is from 0 to 1000 ms long".into()
        } else if self.link.burst_ms > 0 && links().all(|link| link.loss_percent == 0.0) {
            "a burst needs a loss above 0 percent".into()
        } else if self.bad_seat.is_some_and(|(seat, _)| seat.index() >= peers) {
            format!("the bad seat is one from 0 to {}", peers.saturating_sub(1))
        } else if self.checksum_every == 0 {
            "checksums come every 1 turn or more".into()
        } else {
            return Ok(());
        };
        Err(Error::Setting(problem))
    }
}

/// A running experiment, which its caller steps.
///
/// ```
/// use std::time::Duration;
/// use warstep_arena::Arena;
/// use warstep_net::lab::{Lab, LabConfig};
/// use warstep_net::{Pace, MatchConfig};
///
/// let mut config = LabConfig::new(MatchConfig::new(warstep_arena::setup(1, 2)).with_pace(Pace::Rollback));
/// config.link.latency_ms = 50;
/// let mut lab = Lab::<Arena>::new(config)?;
/// lab.advance(Duration::from_secs(10));
/// let report = lab.build_report();
/// assert_eq!(report.desync_tick, None);
/// assert!(report.peers[0].rollbacks_per_s > 1.0);
/// # Ok::<(), warstep_net::Error>(())
/// ```
pub struct Lab<G: Game> {
    cluster: Cluster<G>,
    turn_ticks: u8,
    collectors: Vec<MetricsCollector>,
    received_messages: Vec<Vec<u8>>,
    desync: Option<Event>,
    crash: Option<Crash>,
}

impl<G: Game> Lab<G> {
    /// Connects the peers, and runs up to the first tick. The game's bot plays every seat.
    pub fn new(config: LabConfig) -> Result<Self, Error> {
        config.validate()?;
        let mut cluster = Cluster::new(config.seed, config.link);
        cluster.peer_config.delay = config.delay;
        if let Some((seat, link)) = config.bad_seat {
            (0..warstep_engine::MAX_SEATS)
                .for_each(|other| cluster.set_links(seat.index(), other, link));
        }
        let (desync_policy, checksum_every, turn_ticks) =
            (DesyncPolicy::Stop, config.checksum_every, config.settings.setup.turn_ticks);
        cluster.start_match(
            MatchConfig { desync_policy, checksum_every, ..config.settings },
            None,
            |cluster| {
                cluster.setup_overrides = if cluster.nodes.len() == 1 {
                    config.setup_overrides.clone()
                } else {
                    BTreeMap::new()
                };
            },
        )?;
        cluster.run_until(Duration::from_secs(60), |cluster| {
            cluster.nodes.iter().any(|node| !node.metrics.is_empty())
        });
        let collectors = cluster
            .nodes
            .iter()
            .map(|node| MetricsCollector::new(cluster.now, node.sent_bytes))
            .collect();
        Ok(Self {
            cluster,
            turn_ticks,
            collectors,
            received_messages: Vec::new(),
            desync: None,
            crash: None,
        })
    }

    /// Lets virtual time pass.
    pub fn advance(&mut self, duration: Duration) {
        self.cluster.run_for(duration);
        for (node, collector) in self.cluster.nodes.iter_mut().zip(&mut self.collectors) {
            for (time, metric) in node.metrics.drain(..) {
                match metric {
                    MetricEvent::MessageReceived(bytes) => {
                        self.received_messages.push(bytes.into())
                    }
                    metric => collector.add_metric(time, metric, self.turn_ticks),
                }
            }
            for (_, event) in node.events.drain(..) {
                match event {
                    Event::Crash { crash, .. } => _ = self.crash.get_or_insert(crash),
                    Event::Desync { .. } => _ = self.desync.get_or_insert(event),
                    _ => {}
                }
            }
            node.history.clear();
        }
    }

    /// The number of peers.
    pub fn count_peers(&self) -> usize {
        self.cluster.nodes.len()
    }

    /// What one peer shows, from its own seat. The first call has it make views from then on.
    pub fn get_view(&mut self, peer: usize) -> Option<InterpolatedView<G>> {
        let (now, peer) =
            (self.cluster.get_clock(peer), self.cluster.nodes.get_mut(peer)?.peer.as_mut()?);
        peer.get_session_mut().and_then(Session::get_replica_mut)?.enable_views();
        peer.get_view(now)
    }

    /// Says whether the bot plays a peer's seat.
    pub fn set_bot(&mut self, peer: usize, has_bot: bool) {
        self.cluster.send_action(peer, Action::SetBot(has_bot));
    }

    /// Gives a command for a peer's seat.
    pub fn send_command(&mut self, peer: usize, command: G::Command) {
        self.cluster.send_input(peer, Input::Command(command));
    }

    /// Changes every path but the bad seat's.
    pub fn set_link(&mut self, link: LinkConfig) {
        self.cluster.link = link;
    }

    /// Changes every seat's delay.
    pub fn set_delay(&mut self, delay: InputDelay) {
        (0..self.count_peers())
            .for_each(|peer| self.cluster.send_action(peer, Action::SetDelay(delay)));
    }

    /// Changes every peer's prediction window.
    pub fn set_rollback(&mut self, ticks: u8) {
        (0..self.count_peers())
            .for_each(|peer| self.cluster.send_action(peer, Action::SetRollback(ticks)));
    }

    /// For fuzzing: one peer sends another any bytes, as one message.
    #[doc(hidden)]
    pub fn inject_message(&mut self, sender: usize, receiver: usize, bytes: &[u8]) {
        self.cluster.inject_message(sender, receiver, bytes);
    }

    /// For fuzzing: the messages that the peers have received since the last call.
    #[doc(hidden)]
    pub fn take_received_messages(&mut self) -> Vec<Vec<u8>> {
        self.cluster.metric_filter = |_| true;
        std::mem::take(&mut self.received_messages)
    }

    /// One sample for each tick that a peer has run.
    pub fn get_samples(&self, peer: usize) -> &[TickSample] {
        &self.collectors[peer].samples
    }

    /// The [`Event::Desync`] that has stopped the match, if one has.
    pub fn get_desync(&self) -> Option<&Event> {
        self.desync.as_ref()
    }

    /// The crash of the rules that has stopped the match, if one has.
    pub fn get_crash(&self) -> Option<&Crash> {
        self.crash.as_ref()
    }

    /// The metrics since the first tick.
    pub fn build_report(&self) -> LabReport {
        let desync_tick = match self.desync {
            Some(Event::Desync { turn, .. }) => {
                Some(u64::from(turn + 1) * u64::from(self.turn_ticks))
            }
            _ => None,
        };
        let build = |(node, collector): (usize, &MetricsCollector)| {
            collector.build_report(
                self.cluster.now,
                self.cluster.nodes[node].sent_bytes,
                &self.cluster.get_status(node),
            )
        };
        LabReport { desync_tick, peers: self.collectors.iter().enumerate().map(build).collect() }
    }
}

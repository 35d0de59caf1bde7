//! Whole peers in virtual time. They are unit tests so that they can reach into the cluster.

mod crashes;
mod desyncs;
mod documentation;
mod forks;
mod invalid_input;
mod lab;
mod large_matches;
mod lobby;
mod membership;
mod privacy;
mod rejoin;
mod rules;
mod turns;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use warstep_engine::{Game, Input, Presence, Seat, Setup, SetupError, Tick};
use warstep_replays::{VerifyReport, verify};
use warstep_skirmish::{Choices, Scenario, Script, Skirmish};

use crate::lab::LinkConfig;
use crate::lab::cluster::Cluster;
use crate::metrics::MetricEvent;
use crate::replica::Replica;
use crate::{Event, MatchConfig, Pace, Phase, Status};

/// Notes the number of each command that runs, for each seat.
struct Tally;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Numbered(u32, #[serde(with = "serde_bytes")] Vec<u8>);

impl Game for Tally {
    const NAME: &'static str = "tally";
    const RULES_VERSION: u32 = 1;
    type State = Vec<Vec<u32>>;
    type Command = Numbered;
    type View = Vec<Vec<u32>>;
    type Effect = (Seat, u32);

    fn start(setup: &Setup) -> Result<(Self, Self::State), SetupError> {
        Ok((Self, vec![Vec::new(); setup.players.len()]))
    }

    fn step(&mut self, state: &mut Self::State, tick: &mut Tick<'_, Self>) {
        for &(seat, Numbered(number, _)) in tick.commands {
            state[seat.index()].push(number);
            tick.emit((seat, number));
        }
    }

    fn view(&mut self, state: &Self::State, _: Option<Seat>) -> Self::View {
        state.clone()
    }
}

const CUT: LinkConfig = LinkConfig { loss_percent: 100.0, ..create_link(0, 0.0) };

const fn create_link(latency_ms: u32, loss_percent: f64) -> LinkConfig {
    LinkConfig { latency_ms, jitter_ms: latency_ms / 5, loss_percent, ..LinkConfig::PERFECT }
}

fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn create_config(seats: u8, pace: Pace) -> MatchConfig {
    MatchConfig {
        spectator_delay_s: Some(0),
        ..MatchConfig::new(Setup::new(1, seats)).with_pace(pace)
    }
}

fn create_battle(seats: u8, pace: Pace) -> MatchConfig {
    let mut settings = create_config(seats, pace);
    let scenario = Some(Scenario { script: Script::Battle, units: 125 * u32::from(seats) });
    Choices { scenario, ..Choices::default() }.apply(&mut settings.setup).unwrap();
    settings
}

/// Prints the peers' logs if `RUST_LOG` is set.
fn init_logging() {
    use tracing_subscriber::prelude::*;
    if let Ok(filter) = std::env::var("RUST_LOG") {
        let layer = tracing_subscriber::fmt::layer().without_time().with_test_writer();
        let filter: tracing_subscriber::filter::Targets = filter.parse().unwrap();
        _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(layer).with(filter),
        );
    }
}

fn create_cluster<G: Game>(seed: u64, link: LinkConfig) -> Cluster<G> {
    init_logging();
    let mut cluster = Cluster::new(seed, link);
    cluster.is_recording = true;
    cluster
}

/// A match whose peers have all just begun to tick.
fn start_cluster<G: Game>(seed: u64, settings: MatchConfig, link: LinkConfig) -> Cluster<G> {
    let mut cluster = create_cluster(seed, link);
    cluster.start_playing(settings);
    cluster
}

fn start_tally(seats: u8, pace: Pace, link: LinkConfig) -> Cluster<Tally> {
    start_cluster(1, create_config(seats, pace), link)
}

fn start_skirmish(seats: u8, pace: Pace, link: LinkConfig) -> Cluster<Skirmish> {
    start_cluster(1, create_battle(seats, pace), link)
}

impl<G: Game> Cluster<G> {
    fn start_playing(&mut self, settings: MatchConfig) {
        self.start_match(settings, None, |_| {}).unwrap();
        self.wait_until(seconds(20), |cluster| {
            cluster.nodes.iter().all(|node| !node.metrics.is_empty())
        });
    }

    /// Gives the time that it took.
    #[track_caller]
    fn wait_until(&mut self, limit: Duration, is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let began = self.now;
        assert!(self.run_until(limit, is_done), "not within {limit:?}");
        self.now - began
    }

    fn get_replica(&self, node: usize) -> &Replica<G> {
        self.get_session(node).unwrap().get_replica().unwrap()
    }

    fn get_match_id(&self, node: usize) -> u64 {
        self.get_session(node).unwrap().get_membership().get_config().get_id().match_id
    }

    /// Cuts every path from `senders` to the other nodes, and with `is_two_way` back too.
    fn partition_nodes(&mut self, senders: &[usize], is_two_way: bool) {
        for (&sender, other) in senders
            .iter()
            .flat_map(|sender| (0..self.nodes.len()).map(move |other| (sender, other)))
        {
            let paths = [Some((sender, other)), is_two_way.then_some((other, sender))];
            self.links.extend(
                paths
                    .into_iter()
                    .flatten()
                    .filter(|_| !senders.contains(&other))
                    .map(|path| (path, CUT)),
            );
        }
    }

    /// From now on the nodes keep each message that they receive, instead of their other metrics.
    fn capture_messages(&mut self) {
        self.metric_filter = |metric| matches!(metric, MetricEvent::MessageReceived(_));
    }

    fn list_messages(&self, node: usize) -> Vec<bytes::Bytes> {
        let get_bytes = |(_, metric): &(Duration, MetricEvent)| {
            if let MetricEvent::MessageReceived(bytes) = metric {
                Some(bytes.clone())
            } else {
                None
            }
        };
        self.nodes[node].metrics.iter().filter_map(get_bytes).collect()
    }

    fn iter_events(&self, node: usize) -> impl Iterator<Item = &Event> {
        self.nodes[node].events.iter().map(|(_, event)| event)
    }

    fn list_seat_events(&self, node: usize) -> Vec<(u8, Presence)> {
        let of_seat = |event: &Event| match *event {
            Event::Seat { seat, presence, .. } => Some((seat.0, presence)),
            _ => None,
        };
        self.iter_events(node).filter_map(of_seat).collect()
    }

    /// Runs until `witness` has seen a seat change so once more.
    #[track_caller]
    fn wait_for_seat(
        &mut self,
        limit: Duration,
        witness: usize,
        change: (u8, Presence),
    ) -> Duration {
        let count =
            |it: &Self| it.list_seat_events(witness).iter().filter(|&&it| it == change).count();
        let before = count(self);
        self.wait_until(limit, |it| count(it) > before)
    }

    fn iter_stalls(&self, node: usize) -> impl Iterator<Item = Duration> {
        self.nodes[node].metrics.iter().filter_map(|(_, metric)| match *metric {
            MetricEvent::Tick { stall_time, .. } => Some(stall_time),
            _ => None,
        })
    }

    fn get_max_stall(&self, node: usize) -> Duration {
        self.iter_stalls(node).max().unwrap()
    }

    fn clear_records(&mut self) {
        for node in &mut self.nodes {
            (node.metrics, node.events) = Default::default();
        }
    }

    fn isolate_node(&mut self, node: usize) {
        (0..self.nodes.len()).for_each(|other| self.set_links(node, other, CUT));
    }

    fn verify_replay(&self, node: usize) -> VerifyReport {
        let verified = verify::<G>(self.nodes[node].log.as_ref().unwrap()).unwrap();
        assert_eq!(verified.missing, [], "peer {node}'s replay is not whole");
        verified
    }

    /// The running peers go on, with one checksum for each turn and replays that verify.
    #[track_caller]
    fn assert_healthy(&mut self) {
        let running = (0..self.nodes.len()).filter(|&node| self.nodes[node].peer.is_some());
        let running = Vec::from_iter(running.filter(|&node| self.get_failure(node).is_none()));
        let before = Vec::from_iter(running.iter().map(|&node| self.get_status(node).turn));
        self.run_for(seconds(4));
        let mut checksums = std::collections::BTreeMap::new();
        for (&node, before) in running.iter().zip(before) {
            assert_eq!(self.get_status(node).phase, Phase::Playing, "peer {node}");
            assert!(self.verify_replay(node).turns > before + 4, "peer {node} is stuck");
            let is_history_change =
                |event: &&Event| matches!(event, Event::Merged { .. } | Event::Fork { .. });
            let events = Vec::from_iter(self.iter_events(node));
            for event in events.into_iter().rev().take_while(|event| !is_history_change(event)) {
                if let Event::Turn { turn, checksum } = event {
                    assert_eq!(*checksums.entry(turn).or_insert(checksum), checksum);
                }
            }
        }
    }
}

impl Cluster<Tally> {
    fn give_command(&mut self, node: usize, number: u32, bytes: usize) {
        self.send_input(node, Input::Command(Numbered(number, vec![7; bytes])));
    }

    /// The numbers that have run for each seat, in a peer's last committed state.
    fn get_committed_commands(&self, node: usize) -> Vec<Vec<u32>> {
        self.get_replica(node).get_committed_state().snapshot.state().clone()
    }

    fn list_undelivered(&self, node: usize) -> Vec<u32> {
        let reports = self.iter_events(node).flat_map(|event| match event {
            Event::Undelivered { commands } => commands.as_slice(),
            _ => &[],
        });
        reports.map(|text| text.split(['(', ',']).nth(1).unwrap().parse().unwrap()).collect()
    }
}

fn count_rollbacks<G: Game>(cluster: &Cluster<G>, node: usize) -> usize {
    cluster.nodes[node]
        .metrics
        .iter()
        .filter(|(_, metric)| matches!(metric, MetricEvent::Rollback { .. }))
        .count()
}

//! One seed picks a match, its orders and its faults. Then the faults stop, and it must converge.

mod fault_injector;
mod invariant_checker;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use warstep_engine::{Game, Input, Rng, Setup, Simulation, catch_panic};
use warstep_replays::Replay;

use super::cluster::Cluster;
use super::link::LinkConfig;
use super::node::JobCosts;
use crate::api::{Action, Event, Phase};
use crate::config::{MatchConfig, Pace};
use crate::lobby::SavedGame;
use crate::metrics::{MetricEvent, Transition};
use crate::timeouts::TIMEOUTS;
use crate::wire::EpochId;
use fault_injector::FaultInjector;
use invariant_checker::InvariantChecker;

const STEP_TIME: Duration = Duration::from_millis(10);
/// Within this long of the last fault, every peer is seated and new commands run.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(15);
/// The length of a match that is played to its end.
const SHORT_MATCH_TIME: Duration = Duration::from_secs(40);
const PEER_COUNTS: [u8; 15] = [2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8];

/// Makes a setup the game's own.
type PrepareSetup<'a> = &'a dyn Fn(Setup) -> Result<Setup, String>;

/// How one seed went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SoakRun {
    /// What did not hold, if anything.
    pub fault: Option<String>,
    /// What was done to the peers and what they reported, in order of time.
    pub event_log: Vec<String>,
    /// How often each state and transition of the protocol was reached, those at 0 included.
    pub coverage: BTreeMap<&'static str, u64>,
}

/// The numbers of peers that the soak can try with a game, or why it refuses every one.
pub fn find_peer_counts<G: Game>(prepare: PrepareSetup<'_>) -> Result<Vec<u8>, String> {
    let check = |&count: &u8| {
        Simulation::<G>::new(&prepare(Setup::new(0, count))?)
            .map(drop)
            .map_err(|error| error.to_string())
    };
    let results = BTreeMap::from_iter((1..=8).map(|count| (count, check(&count))));
    let counts = Vec::from_iter(PEER_COUNTS.into_iter().filter(|count| results[count].is_ok()));
    match (&results[&1], &results[&2]) {
        _ if !counts.is_empty() => Ok(counts),
        (Ok(()), _) => Ok(vec![1]),
        (_, result) => result.clone().map(|()| counts),
    }
}

/// Plays one seeded match through loss, partitions, forks, crashes, slow machines and corruption.
///
/// It checks that no committed turn changes within a match id, that each command ran once or was
/// reported, that every replay verifies, and that the peers converge once the faults stop. `prepare`
/// makes a setup the game's own, and `peer_counts` comes from [`find_peer_counts`]. The same seed
/// always gives the same run.
///
/// ```
/// let run = warstep_net::lab::soak::<warstep_arena::Arena>(7, &Ok, &[2, 3]);
/// assert_eq!(run.fault, None);
/// ```
pub fn soak<G: Game>(seed: u64, prepare: PrepareSetup<'_>, peer_counts: &[u8]) -> SoakRun {
    let mut soak = Soak::<G>::new(seed);
    let result = catch_panic(|| soak.run_matches(seed, prepare, peer_counts));
    soak.into_run(result.unwrap_or_else(|message| Err(format!("a peer panicked: {message}"))).err())
}

struct Soak<G: Game> {
    cluster: Cluster<G>,
    rng: Rng,
    /// The nodes of the current match that have seats. Any after them watch.
    seated: Range<usize>,
    checker: InvariantChecker,
    max_commit_lead: u32,
    event_log: Vec<(Duration, String)>,
}

impl<G: Game> Soak<G> {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let latency_ms = rng.below(120);
        let link = LinkConfig {
            latency_ms,
            jitter_ms: rng.below(latency_ms / 2 + 1),
            ..LinkConfig::PERFECT
        };
        let mut cluster = Cluster::new(rng.next_u64(), link);
        cluster.is_recording = true;
        cluster.metric_filter = |metric| matches!(metric, MetricEvent::Transition(_));
        Self {
            cluster,
            rng,
            seated: 0..0,
            checker: InvariantChecker::default(),
            max_commit_lead: 0,
            event_log: Vec::new(),
        }
    }

    fn log_event(&mut self, text: String) {
        self.event_log.push((self.cluster.now, text));
    }

    fn run_matches(
        &mut self,
        seed: u64,
        prepare: PrepareSetup<'_>,
        peer_counts: &[u8],
    ) -> Result<(), String> {
        let peer_count = *self.rng.pick(peer_counts).ok_or("there is no number of peers to try")?;
        let pace = *self.rng.pick(&Pace::ALL).expect("there are some");
        let mut config = MatchConfig::new(prepare(Setup::new(seed, peer_count))?).with_pace(pace);
        config.spectator_delay_s = Some(self.rng.below(2) * self.rng.below(8));
        self.max_commit_lead = config.count_turns_in(Duration::from_secs(5));
        if self.rng.chance(1, 8) {
            let (tick, state_padding_bytes) = (
                config.get_normal_tick_time() * self.rng.below(6) / 10,
                (50_000 + self.rng.below(1_000_000)) as usize,
            );
            let [state, prepare, disk] =
                [400, 8000, 200].map(|max_ms| Duration::from_millis(self.rng.below(max_ms).into()));
            self.cluster.costs =
                JobCosts { tick, state, prepare, disk, state_padding_bytes, ..JobCosts::default() };
        }
        // A fault costs its length times the number of links to simulate, so most are short.
        let max_fault_time =
            Duration::from_secs(match self.rng.below(50 * u32::from(peer_count)) {
                ..2 => 600,
                2..36 => 70,
                _ => 8,
            });
        let (has_rematch, has_resume) = (self.rng.chance(1, 10), self.rng.chance(1, 10));
        config.turns = has_rematch.then(|| config.count_turns_in(SHORT_MATCH_TIME));
        self.log_event(format!(
            "{peer_count} peers, {pace} pace, {:?}, {:?}",
            self.cluster.link, self.cluster.costs
        ));
        self.start_match(config.clone(), None)?;
        let nodes = self.run_faults(max_fault_time)?;
        if has_rematch && nodes.len() == self.seated.len() {
            self.start_rematch()?;
            self.run_faults(Duration::from_secs(8))?;
        } else if let Some(saved) = self
            .rng
            .pick(&nodes)
            .filter(|_| has_resume && !has_rematch)
            .and_then(|&node| self.load_last_state(node))
        {
            self.log_event(format!(
                "every peer is killed, and the match is resumed at turn {}",
                saved.turn
            ));
            self.cluster.nodes.iter_mut().for_each(|node| node.kill_peer());
            self.start_match(config, Some(saved))?;
            self.run_faults(Duration::from_secs(8))?;
        }
        self.checker.check_all_replays(&self.cluster)
    }

    fn start_match(&mut self, config: MatchConfig, saved: Option<SavedGame>) -> Result<(), String> {
        let first_node = self.cluster.nodes.len();
        self.cluster.start_match(config, saved, |_| {}).map_err(|error| error.to_string())?;
        self.seated = first_node..self.cluster.nodes.len();
        if self.rng.chance(1, 4) {
            let inviter = first_node + self.rng.below(self.seated.len() as u32) as usize;
            self.cluster.add_guest(
                &self.cluster.get_status(inviter).watch_invite.ok_or("no watch invite")?,
            );
        }
        Ok(())
    }

    fn load_last_state(&self, node: usize) -> Option<SavedGame> {
        let replay = Replay::of(self.cluster.nodes[node].log.clone()?).ok()?;
        let simulation = replay
            .seek::<G>(replay.summary().turns)
            .ok()
            .filter(|simulation| simulation.outcome().is_none())?;
        let (state, origin_id) =
            (simulation.snapshot().to_bytes().into(), replay.header().get_origin_id());
        Some(SavedGame {
            state,
            turn: simulation.turn(),
            peer_count: self.seated.len(),
            origin_id,
            local_seat: None,
        })
    }

    fn start_rematch(&mut self) -> Result<(), String> {
        let seated = self.seated.clone();
        if !self.run_until(10 * SHORT_MATCH_TIME, |soak| {
            seated.clone().all(|node| soak.is_over(node))
        })? {
            return Err(format!("the match did not end: {}", self.describe_nodes()));
        }
        self.log_event("every peer asks for a rematch".into());
        for node in seated.clone() {
            self.cluster.send_action(node, Action::Rematch);
            self.checker.handle_process_exit(node);
        }
        let is_in_rematch =
            |soak: &Self, node| soak.cluster.is_playing(node) && !soak.is_over(node);
        if !self.run_until(2 * RECOVERY_TIMEOUT + 2 * self.cluster.costs.prepare, |soak| {
            seated.clone().all(|node| is_in_rematch(soak, node))
        })? {
            return Err(format!("the rematch did not start: {}", self.describe_nodes()));
        }
        Ok(())
    }

    /// Plays through faults, and returns the nodes that have converged, unless the match has ended.
    fn run_faults(&mut self, max_fault_time: Duration) -> Result<Vec<usize>, String> {
        let mut faults = FaultInjector::new(
            self.rng.next_u64(),
            &mut self.cluster,
            self.seated.clone(),
            max_fault_time,
        );
        let (order_odds, had_removal) = (5 + self.rng.below(100), self.checker.has_removal());
        let last_start_time =
            self.cluster.now + Duration::from_secs(6 + u64::from(self.rng.below(14)));
        let mut result = Ok(());
        while result.is_ok() && self.cluster.now < last_start_time.max(faults.get_end_time()) {
            // During a long outage, faults start at a lower rate until shortly before its end.
            let may_start = self.cluster.now < last_start_time
                || (self.cluster.now + max_fault_time / 2 < faults.get_end_time()
                    && self.rng.chance(1, 20));
            faults.update_faults(&mut self.cluster, &mut self.checker, may_start);
            if self.rng.chance(1, order_odds) {
                let node = self.seated.start + self.rng.below(self.seated.len() as u32) as usize;
                // Now and then there is more than a datagram holds.
                let (count, length) = if self.rng.chance(1, 10) { (12, 400) } else { (1, 0) };
                (0..count).for_each(|_| self.give_order(node, length));
            }
            result = self.run_step();
        }
        faults.stop_faults(&mut self.cluster, &mut self.checker);
        self.event_log.extend(faults.take_event_log());
        result?;
        let nodes = self.wait_for_convergence(&faults)?;
        if faults.is_calm() && self.checker.has_removal() && !had_removal {
            return Err("a seat was removed with no fault".into());
        }
        if !nodes.is_empty() {
            let is_incomplete = |soak: &Self, node| {
                soak.cluster.get_session(node).is_some_and(|session| session.has_gaps())
                    || soak.cluster.nodes[node].has_storage_jobs()
            };
            self.run_until(2 * RECOVERY_TIMEOUT, |soak| {
                !nodes.iter().any(|&node| is_incomplete(soak, node))
            })?;
            self.checker.check_converged_replays(
                &self.cluster,
                &nodes,
                faults.may_have_lost_turns() || nodes.len() < self.seated.len(),
            )?;
        }
        Ok(nodes)
    }

    /// Gives a numbered input, as chat, which any game carries.
    fn give_order(&mut self, node: usize, length: usize) {
        if self.cluster.nodes[node].stopped_until <= self.cluster.now
            && self.cluster.nodes[node].peer.is_some()
        {
            let text = format!("{:length$}", self.checker.add_order(node));
            self.cluster.send_input(node, Input::Chat { text, allies_only: false });
        }
    }

    fn run_step(&mut self) -> Result<(), String> {
        self.cluster.run_for(STEP_TIME);
        self.checker.check_progress(&mut self.cluster, self.max_commit_lead)
    }

    fn run_until(
        &mut self,
        timeout: Duration,
        is_done: impl Fn(&Self) -> bool,
    ) -> Result<bool, String> {
        let deadline = self.cluster.now + timeout;
        while !is_done(self) && self.cluster.now < deadline {
            self.run_step()?;
        }
        Ok(is_done(self))
    }

    fn is_over(&self, node: usize) -> bool {
        self.cluster.get_session(node).is_some_and(|session| !session.can_rejoin())
            && matches!(self.cluster.get_status(node).phase, Phase::Over(_))
    }

    /// The epoch in which `nodes` all play, if it has exactly them.
    fn find_converged_epoch(&self, nodes: &[usize]) -> Option<EpochId> {
        let get_config =
            |node: usize| Some(self.cluster.get_session(node)?.get_membership().get_config());
        let config = get_config(*nodes.first()?)?;
        let is_member =
            |&node: &usize| self.cluster.is_playing(node) && get_config(node) == Some(config);
        (config.get_members().len() as usize == nodes.len() && nodes.iter().all(is_member))
            .then(|| config.get_id())
    }

    /// Restarts each peer that has quit or given up. Returns those that must converge.
    fn restart_ended_nodes(&mut self, faults: &FaultInjector) -> Vec<usize> {
        for node in self.seated.clone().filter(|&node| !faults.is_retired(node)) {
            if self.cluster.get_session(node).is_some_and(|session| session.get_replica().is_none())
                && self.cluster.get_failure(node).is_some()
            {
                self.cluster.nodes[node].kill_peer();
            }
            if self.cluster.nodes[node].peer.is_none() {
                self.checker.handle_process_exit(node);
                self.cluster
                    .restart_node(node)
                    .then(|| self.log_event(format!("peer {node} restarts")));
            }
        }
        let must_converge = |&node: &usize| {
            self.cluster.nodes[node].peer.is_some()
                && !(faults.is_retired(node) && self.cluster.get_failure(node).is_some())
        };
        self.seated.clone().filter(must_converge).collect()
    }

    fn wait_for_convergence(&mut self, faults: &FaultInjector) -> Result<Vec<usize>, String> {
        let (start_time, costs) = (self.cluster.now, self.cluster.costs);
        let mut timeout = RECOVERY_TIMEOUT
            + if costs.state_padding_bytes > 0 {
                RECOVERY_TIMEOUT + costs.prepare
            } else {
                Duration::ZERO
            };
        let (mut probes, mut has_lacked_quorum): (Option<(Range<usize>, _)>, bool) = (None, false);
        while self.cluster.now < start_time + timeout {
            self.run_step()?;
            let nodes = self.restart_ended_nodes(faults);
            let has_ended = |node: usize| {
                self.cluster
                    .get_session(node)
                    .and_then(|session| session.get_replica())
                    .is_some_and(|replica| replica.is_over())
            };
            if nodes.iter().any(|&node| has_ended(node)) {
                self.seated.clone().for_each(|node| self.checker.excuse_orders(node));
                return Ok(Vec::new());
            }
            // A group without a quorum forks only after its timeout.
            if !has_lacked_quorum
                && self.cluster.now + STEP_TIME >= start_time + RECOVERY_TIMEOUT
                && nodes.iter().any(|&node| self.cluster.get_status(node).no_quorum)
            {
                (has_lacked_quorum, timeout) =
                    (true, timeout + TIMEOUTS.no_quorum + RECOVERY_TIMEOUT);
            }
            // A new epoch may have voided the probes.
            let epoch = self.find_converged_epoch(&nodes);
            probes.take_if(|(_, probed_epoch)| Some(*probed_epoch) != epoch);
            match (&probes, epoch) {
                (None, Some(epoch)) => {
                    let first = self.checker.count_orders();
                    nodes.iter().for_each(|&node| self.give_order(node, 0));
                    probes = Some((first..self.checker.count_orders(), epoch));
                }
                (Some((orders, _)), _) if self.checker.have_orders_run(orders.clone(), &nodes) => {
                    return Ok(nodes);
                }
                _ => {}
            }
        }
        Err(format!("no convergence in {timeout:?}: {}", self.describe_nodes()))
    }

    fn describe_nodes(&self) -> String {
        let describe = |node: usize| {
            let (status, config) = (
                self.cluster.get_status(node),
                self.cluster.get_session(node).map(|session| session.get_membership().get_config()),
            );
            let epoch = config.map(|config| {
                format!(
                    "{:04x}:{} {:?}",
                    config.get_id().match_id >> 48,
                    config.epoch,
                    config.get_members()
                )
            });
            let phase = if matches!(status.phase, Phase::Over(_)) {
                "Over".into()
            } else {
                format!("{:?}", status.phase)
            };
            format!(
                "peer {node} {phase} at turn {} in {} waiting for {:?}",
                status.turn,
                epoch.unwrap_or_default(),
                Vec::from_iter(status.waiting_for.iter().map(|seat| seat.0))
            )
        };
        Vec::from_iter(self.seated.clone().map(describe)).join("; ")
    }

    fn into_run(mut self, fault: Option<String>) -> SoakRun {
        let mut coverage = BTreeMap::from_iter(
            Transition::ALL.iter().map(|transition| (transition.get_name(), 0)),
        );
        for (index, node) in self.cluster.nodes.iter().enumerate() {
            let events = node.events.iter().filter(|(_, event)| {
                !matches!(
                    event,
                    Event::Turn { .. } | Event::Chat { .. } | Event::Undelivered { .. }
                )
            });
            self.event_log
                .extend(events.map(|(time, event)| (*time, format!("peer {index}: {event}"))));
            for (time, metric) in &node.metrics {
                let MetricEvent::Transition(transition) = metric else { continue };
                *coverage.entry(transition.get_name()).or_default() += 1;
                self.event_log.push((*time, format!("peer {index}: [{}]", transition.get_name())));
            }
        }
        self.event_log.sort_by_key(|&(time, _)| time);
        let event_log = self
            .event_log
            .iter()
            .map(|(time, text)| format!("{:7.3} s  {text}", time.as_secs_f64()))
            .collect();
        SoakRun { fault, event_log, coverage }
    }
}

//! What the soak does to the peers.

use std::ops::Range;
use std::time::Duration;

use warstep_engine::{Game, Input, Rng, Seat};

use super::invariant_checker::InvariantChecker;
use crate::api::Action;
use crate::config::InputDelay;
use crate::lab::cluster::Cluster;
use crate::lab::link::LinkConfig;

crate::macros::define_listed_enum! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum FaultKind {
        Partition,
        OneWayPartition,
        CutPair,
        CutOneWay,
        BlockSending,
        BlockReceiving,
        BadLink,
        LimitBandwidth,
        Stop,
        Suspend,
        ChangeAddress,
        Crash,
        CrashProposer,
        IsolateProposer,
        LoseReplay,
        FailDisk,
        Quit,
        Kick,
        Fork,
        Corrupt,
        ChangeDelay,
        Pause,
        SlowCpu,
        HangSimulation,
        SlowDisk,
    }
}

/// A peer is removed at its third desync, and would not come back.
const MAX_CORRUPTIONS: usize = 2;
const CUT: LinkConfig = LinkConfig { loss_percent: 100.0, ..LinkConfig::PERFECT };

/// Paths that are worse than the rest until `end_time`.
struct LinkFault {
    paths: Vec<(usize, usize)>,
    link: LinkConfig,
    end_time: Duration,
}

pub struct FaultInjector {
    rng: Rng,
    /// The nodes with seats, the first in seat 0.
    seated: Range<usize>,
    /// Each seed has only some kinds, so that rare combinations come up often.
    kinds: Vec<FaultKind>,
    /// One step in this many brings a fault.
    odds: u32,
    /// The longest that a fault lasts, and when the last one so far ends.
    max_duration: Duration,
    end_time: Duration,
    clean_link: LinkConfig,
    /// One peer keeps its address and its disk. Peers that have all moved cannot find each other.
    anchor: usize,
    link_faults: Vec<LinkFault>,
    /// When each slow node gets its own costs back.
    slowdowns: Vec<(usize, Duration)>,
    restarts: Vec<(usize, Duration)>,
    /// A fault for the next proposer, and one that is due for it in the middle of its ballot.
    proposer_fault: Option<FaultKind>,
    scheduled_fault: Option<(FaultKind, usize, Duration)>,
    /// The nodes that need not come back.
    retired_nodes: Vec<usize>,
    has_disk_fault: bool,
    event_log: Vec<(Duration, String)>,
}

impl FaultInjector {
    pub fn new<G: Game>(
        seed: u64,
        cluster: &mut Cluster<G>,
        seated: Range<usize>,
        max_duration: Duration,
    ) -> Self {
        let (mut rng, clean_link) = (Rng::new(seed), cluster.link);
        let is_calm = rng.chance(1, 12);
        let kinds = Vec::from_iter(
            FaultKind::ALL.iter().copied().filter(|_| !is_calm && rng.chance(3, 10)),
        );
        let (odds, anchor) =
            (40 + rng.below(300), seated.start + rng.below(seated.len() as u32) as usize);
        if !kinds.is_empty() {
            cluster.link = LinkConfig {
                loss_percent: f64::from(rng.below(2) * rng.below(20)),
                burst_ms: rng.below(2) * rng.below(200),
                duplicate_percent: f64::from(rng.below(2) * rng.below(10)),
                ..clean_link
            };
            seated
                .clone()
                .for_each(|node| cluster.set_drift(node, rng.between(-10_000, 10_000).into()));
        }
        Self {
            event_log: vec![(
                cluster.now,
                format!("faults of up to {max_duration:?}: {kinds:?}, {:?}", cluster.link),
            )],
            rng,
            seated,
            kinds,
            odds,
            max_duration,
            end_time: cluster.now,
            clean_link,
            anchor,
            link_faults: Vec::new(),
            slowdowns: Vec::new(),
            restarts: Vec::new(),
            proposer_fault: None,
            scheduled_fault: None,
            retired_nodes: Vec::new(),
            has_disk_fault: false,
        }
    }

    pub fn is_calm(&self) -> bool {
        self.kinds.is_empty()
    }

    pub fn get_end_time(&self) -> Duration {
        self.end_time
    }

    pub fn is_retired(&self, node: usize) -> bool {
        self.retired_nodes.contains(&node)
    }

    /// Whether a turn's only copy may have been destroyed.
    pub fn may_have_lost_turns(&self) -> bool {
        self.has_disk_fault || !self.retired_nodes.is_empty()
    }

    pub fn take_event_log(&mut self) -> Vec<(Duration, String)> {
        std::mem::take(&mut self.event_log)
    }

    /// Ends the faults whose time is up. With `may_start`, it may begin one.
    pub fn update_faults<G: Game>(
        &mut self,
        cluster: &mut Cluster<G>,
        checker: &mut InvariantChecker,
        may_start: bool,
    ) {
        let now = cluster.now;
        if self.link_faults.extract_if(.., |fault| fault.end_time <= now).count() > 0 {
            self.apply_link_faults(cluster);
        }
        for (node, _) in self.slowdowns.extract_if(.., |&mut (_, end_time)| end_time <= now) {
            cluster.nodes[node].costs = cluster.costs;
        }
        let is_due = |&mut (node, time): &mut (usize, Duration)| {
            time <= now && cluster.nodes[node].peer.is_none()
        };
        for (node, _) in Vec::from_iter(self.restarts.extract_if(.., is_due)) {
            self.event_log.push((now, format!("peer {node} restarts")));
            (node != self.anchor).then(|| cluster.change_address(node));
            checker.handle_process_exit(node);
            cluster.restart_node(node);
        }
        let is_proposing = |&node: &usize| {
            cluster.get_session(node).is_some_and(|session| session.get_membership().is_proposing())
        };
        if let Some((kind, node)) = self
            .proposer_fault
            .and_then(|kind| Some((kind, self.seated.clone().find(is_proposing)?)))
        {
            let delay =
                Duration::from_millis(self.rng.below(4 * self.clean_link.latency_ms + 1).into());
            (self.scheduled_fault, self.proposer_fault) = (Some((kind, node, now + delay)), None);
        }
        if let Some((kind, node, _)) =
            self.scheduled_fault.take_if(|(.., time)| may_start && *time <= now)
        {
            self.start_fault(cluster, checker, kind, node);
        }
        if let Some(&kind) =
            self.rng.pick(&self.kinds).filter(|_| may_start && self.rng.chance(1, self.odds))
        {
            let node = self.seated.start + self.rng.below(self.seated.len() as u32) as usize;
            self.start_fault(cluster, checker, kind, node);
        }
    }

    fn start_fault<G: Game>(
        &mut self,
        cluster: &mut Cluster<G>,
        checker: &mut InvariantChecker,
        kind: FaultKind,
        node: usize,
    ) {
        let (now, node_count) = (cluster.now, cluster.nodes.len());
        let max_ms = *self
            .rng
            .pick(&[600, 2000, 8000, self.max_duration.as_millis() as u32])
            .expect("there are some");
        let duration = Duration::from_millis(self.rng.below(max_ms).into());
        let (other, bits, end_time) = (
            self.seated.start + self.rng.below((node_count - self.seated.start) as u32) as usize,
            self.rng.next_u32(),
            now + duration,
        );
        let get_side = |node: usize| bits >> (node - self.seated.start) & 1;
        let is_running =
            cluster.nodes[node].peer.is_some() && cluster.nodes[node].stopped_until <= now;
        let is_staying = |other: usize| {
            !self.is_retired(other)
                && self.restarts.iter().all(|&(restarting, _)| restarting != other)
        };
        let has_successor = self
            .seated
            .clone()
            .any(|other| other != node && cluster.is_playing(other) && is_staying(other));
        let may_retire = has_successor
            && node != self.anchor
            && cluster.is_playing(self.anchor)
            && is_staying(self.anchor);
        let mut link_fault = None;
        let mut add_link_fault = |link: LinkConfig, is_hit: &dyn Fn(usize, usize) -> bool| {
            let nodes = self.seated.start..node_count;
            let paths = nodes.clone().flat_map(|from| nodes.clone().map(move |to| (from, to)));
            link_fault = Some(LinkFault {
                paths: paths.filter(|&(from, to)| is_hit(from, to)).collect(),
                link,
                end_time,
            });
        };
        match kind {
            FaultKind::Partition => add_link_fault(CUT, &|from, to| get_side(from) != get_side(to)),
            FaultKind::OneWayPartition => {
                add_link_fault(CUT, &|from, to| get_side(from) > get_side(to))
            }
            FaultKind::CutPair => add_link_fault(CUT, &|from, to| {
                [(node, other), (other, node)].contains(&(from, to))
            }),
            FaultKind::CutOneWay => add_link_fault(CUT, &|from, to| (from, to) == (node, other)),
            FaultKind::BlockSending => add_link_fault(CUT, &|from, _| from == node),
            FaultKind::BlockReceiving => add_link_fault(CUT, &|_, to| to == node),
            FaultKind::BadLink => {
                let (latency_ms, loss_percent) = (bits % 400, f64::from(bits >> 16 & 31));
                add_link_fault(
                    LinkConfig {
                        latency_ms,
                        jitter_ms: latency_ms / 2,
                        loss_percent,
                        ..LinkConfig::PERFECT
                    },
                    &|from, to| from == node || to == node,
                );
            }
            FaultKind::LimitBandwidth => {
                let link = LinkConfig {
                    bytes_per_s: 8000 << (bits % 6),
                    is_policed: bits >> 8 & 1 == 1,
                    ..self.clean_link
                };
                add_link_fault(link, &|from, to| from == node || to == node);
            }
            FaultKind::CrashProposer => self.proposer_fault = Some(FaultKind::Crash),
            FaultKind::IsolateProposer => self.proposer_fault = Some(FaultKind::BlockSending),
            _ if !is_running || !is_staying(node) => return,
            // The last member's token goes with it, and only the anchor can be found after a move.
            FaultKind::Quit if node == self.anchor && self.seated.len() > 2 => return,
            FaultKind::Crash | FaultKind::LoseReplay | FaultKind::Quit if has_successor => {
                if kind == FaultKind::Quit {
                    cluster.send_action(node, Action::Quit)
                } else {
                    cluster.nodes[node].kill_peer()
                }
                self.has_disk_fault |=
                    cluster.nodes[node].log.take_if(|_| kind == FaultKind::LoseReplay).is_some();
                self.restarts.push((node, end_time));
            }
            FaultKind::FailDisk if may_retire => {
                cluster.nodes[node].is_disk_failing = true;
                self.retired_nodes.push(node);
            }
            FaultKind::Kick if may_retire => {
                let seat = Seat((node - self.seated.start) as u8);
                let running = self.seated.clone().filter(|&other| {
                    cluster.nodes[other].peer.is_some() && cluster.nodes[other].stopped_until <= now
                });
                Vec::from_iter(running)
                    .into_iter()
                    .for_each(|other| cluster.send_action(other, Action::Kick(seat)));
                self.retired_nodes.push(node);
            }
            FaultKind::Fork if cluster.get_status(node).no_quorum => {
                cluster.send_action(node, Action::GoOnAlone)
            }
            FaultKind::Stop => cluster.nodes[node].stopped_until = end_time,
            FaultKind::Suspend => cluster.suspend_node(node, duration),
            FaultKind::ChangeAddress if node != self.anchor => cluster.change_address(node),
            FaultKind::Corrupt
                if checker.get_corruptions().len() < MAX_CORRUPTIONS
                    && cluster.is_playing(node) =>
            {
                let turn = cluster.get_status(node).turn + 2;
                let turn = turn
                    + u32::from(
                        checker.get_corruptions().iter().any(|&(_, other_turn)| other_turn == turn),
                    );
                cluster.corrupt_state(node, turn);
                checker.add_corruption(node, turn);
            }
            FaultKind::ChangeDelay => {
                let delay = if bits.is_multiple_of(3) {
                    InputDelay::Auto
                } else {
                    InputDelay::Fixed((bits >> 8) as u8 % 8)
                };
                cluster.send_action(node, Action::SetDelay(delay));
            }
            FaultKind::Pause => cluster.send_input(node, Input::Pause(bits.is_multiple_of(2))),
            FaultKind::SlowCpu | FaultKind::HangSimulation | FaultKind::SlowDisk => {
                let costs = &mut cluster.nodes[node].costs;
                match kind {
                    FaultKind::SlowCpu => {
                        costs.tick = Duration::from_millis((20 + bits % 200).into())
                    }
                    FaultKind::SlowDisk => {
                        (costs.disk, self.has_disk_fault) =
                            (Duration::from_millis((50 + bits % 3000).into()), true)
                    }
                    _ => costs.hang_end_time = end_time,
                }
                self.slowdowns.push((node, end_time));
            }
            _ => return,
        }
        self.end_time = self.end_time.max(end_time);
        self.event_log.push((
            now,
            format!("{kind:?}: peer {node}, other {other}, sides {:08b}, {duration:?}", bits as u8),
        ));
        self.link_faults.extend(link_fault);
        self.apply_link_faults(cluster);
    }

    fn apply_link_faults<G: Game>(&self, cluster: &mut Cluster<G>) {
        cluster.links = self
            .link_faults
            .iter()
            .flat_map(|fault| fault.paths.iter().map(|&path| (path, fault.link)))
            .collect();
    }

    /// Restores the links once every fault has ended, and kills the retired nodes.
    pub fn stop_faults<G: Game>(
        &mut self,
        cluster: &mut Cluster<G>,
        checker: &mut InvariantChecker,
    ) {
        self.update_faults(cluster, checker, false);
        cluster.link = self.clean_link;
        self.event_log.push((cluster.now, "the faults stop".into()));
        let has_state = |node: usize| {
            cluster.get_session(node).is_some_and(|session| session.get_replica().is_some())
        };
        // A retired node that holds the only state stays, so that the match can go on.
        if self.seated.clone().any(|node| {
            !self.is_retired(node)
                && has_state(node)
                && self.restarts.iter().all(|&(other, _)| other != node)
        }) {
            for &node in &self.retired_nodes {
                cluster.nodes[node].kill_peer();
                checker.handle_process_exit(node);
            }
        }
    }
}

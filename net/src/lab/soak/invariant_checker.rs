//! What must hold through any faults.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use warstep_engine::{EncodedCommand, Game, Turn};
use warstep_replays::{Error, Log, Record, verify};

use crate::api::Event;
use crate::lab::cluster::Cluster;
use crate::lab::node::HistoryRecord;
use crate::wire::Lineage;

const MAX_ADMISSION_TURNS: u32 = 20;

/// One numbered input.
#[derive(Default)]
struct Order {
    node: usize,
    /// Its process or its history ended, so it may be lost without a report.
    is_excused: bool,
    is_reported: bool,
    /// The nodes that have seen it run.
    seen_by: BTreeSet<usize>,
}

#[derive(Default)]
struct NodeRecord {
    read_event_count: usize,
    /// The history of the running process, and the turns that it has committed.
    position: Option<(Lineage, u32)>,
    last_match_id: Option<u64>,
    history_change_count: u32,
    /// A peer that plays alone has no witness, so its corrupted state stands.
    has_played_alone: bool,
}

#[derive(Default)]
pub struct InvariantChecker {
    /// Each committed turn, by the id of the history that first had it.
    turns: BTreeMap<(u64, u32), (u32, Turn<EncodedCommand>)>,
    orders: Vec<Order>,
    nodes: BTreeMap<usize, NodeRecord>,
    /// The nodes and turns of corrupted states.
    corruptions: Vec<(usize, u32)>,
    has_removal: bool,
}

fn parse_order(text: &str) -> Option<usize> {
    text.trim().parse().ok()
}

impl InvariantChecker {
    pub fn add_order(&mut self, node: usize) -> usize {
        self.orders.push(Order { node, ..Order::default() });
        self.orders.len() - 1
    }

    pub fn count_orders(&self) -> usize {
        self.orders.len()
    }

    pub fn get_corruptions(&self) -> &[(usize, u32)] {
        &self.corruptions
    }

    pub fn add_corruption(&mut self, node: usize, turn: u32) {
        self.corruptions.push((node, turn));
    }

    pub fn has_removal(&self) -> bool {
        self.has_removal
    }

    pub fn handle_process_exit(&mut self, node: usize) {
        self.nodes.entry(node).or_default().position = None;
        self.excuse_orders(node);
    }

    pub fn excuse_orders(&mut self, node: usize) {
        self.orders.iter_mut().for_each(|order| order.is_excused |= order.node == node);
    }

    pub fn have_orders_run(&self, orders: Range<usize>, nodes: &[usize]) -> bool {
        self.orders[orders]
            .iter()
            .all(|order| nodes.iter().all(|node| order.seen_by.contains(node)))
    }

    /// Reads what the peers have committed and reported since the last call. One member's commits
    /// can be `max_commit_lead` turns ahead of another's.
    pub fn check_progress<G: Game>(
        &mut self,
        cluster: &mut Cluster<G>,
        max_commit_lead: u32,
    ) -> Result<(), String> {
        for index in 0..cluster.nodes.len() {
            let session = cluster.get_session(index).filter(|session| session.is_playing());
            let is_alone = session.is_some_and(|session| {
                session.get_membership().get_config().get_members().len() == 1
            });
            let has_seat =
                cluster.get_session(index).is_some_and(|session| session.get_seat().is_some());
            let (node, record) = (&mut cluster.nodes[index], self.nodes.entry(index).or_default());
            record.has_played_alone |= is_alone;
            let first_event = std::mem::replace(&mut record.read_event_count, node.events.len());
            let max_lost_turns = if has_seat { max_commit_lead } else { u32::MAX };
            node.history
                .drain(..)
                .try_for_each(|record| self.check_record(index, record, max_lost_turns))?;
            node.events[first_event..]
                .iter()
                .try_for_each(|(_, event)| self.check_event(index, event))?;
        }
        Ok(())
    }

    fn check_record(
        &mut self,
        index: usize,
        record: HistoryRecord,
        max_lost_turns: u32,
    ) -> Result<(), String> {
        let node = self.nodes.entry(index).or_default();
        match (record, &mut node.position) {
            (HistoryRecord::Entered(lineage, turn), position) => {
                let match_id = lineage.get_match_id();
                let previous = position
                    .replace((lineage.clone(), turn))
                    .filter(|(previous, _)| previous.origin_id == lineage.origin_id);
                if let Some((previous, committed_count)) =
                    previous.filter(|(previous, _)| lineage.get_rank() > previous.get_rank())
                {
                    let shared_count = previous.count_shared_turns(&lineage);
                    if committed_count.saturating_sub(shared_count) > max_lost_turns {
                        return Err(format!(
                            "peer {index} went back from turn {committed_count} to {shared_count}, for a lesser fork"
                        ));
                    }
                }
                if node.last_match_id.replace(match_id).is_some_and(|last_id| last_id != match_id) {
                    node.history_change_count += 1;
                    self.excuse_orders(index);
                }
            }
            (
                HistoryRecord::Committed { turn, checksum, inputs },
                Some((lineage, committed_count)),
            ) => {
                *committed_count = turn + 1;
                let owner = lineage
                    .forks
                    .iter()
                    .rev()
                    .find(|fork| fork.turn <= turn)
                    .map_or(lineage.origin_id, |fork| fork.match_id);
                let (first_checksum, first_inputs) =
                    self.turns.entry((owner, turn)).or_insert_with(|| (checksum, inputs.clone()));
                if (*first_checksum, &*first_inputs) != (checksum, &inputs) {
                    return Err(format!(
                        "peer {index} committed another turn {turn} in match {owner:016x}"
                    ));
                }
            }
            (HistoryRecord::Committed { .. }, None) => {}
        }
        Ok(())
    }

    /// An admitted member's desync shows only after the turns that were committed without it.
    fn is_caused_by_corruption(&self, turn: u32) -> bool {
        let max_delay = if self.has_removal { MAX_ADMISSION_TURNS } else { 0 };
        self.corruptions
            .iter()
            .any(|&(_, corrupted)| (corrupted..=corrupted + max_delay).contains(&turn))
    }

    fn check_event(&mut self, node: usize, event: &Event) -> Result<(), String> {
        match event {
            Event::Desync { turn, .. } if !self.is_caused_by_corruption(*turn) => {
                return Err(format!("a desync at turn {turn}, where nothing was corrupted"));
            }
            Event::Chat { text, .. } => parse_order(text)
                .into_iter()
                .for_each(|number| _ = self.orders[number].seen_by.insert(node)),
            Event::Undelivered { commands } => commands
                .iter()
                .filter_map(|text| parse_order(text))
                .for_each(|number| self.orders[number].is_reported = true),
            Event::Seat { reason: Some(_), .. } => self.has_removal = true,
            _ => {}
        }
        Ok(())
    }

    /// Every replay that any node has written must verify.
    pub fn check_all_replays<G: Game>(&self, cluster: &Cluster<G>) -> Result<(), String> {
        let is_unwitnessed = |turn| {
            self.corruptions
                .iter()
                .any(|&(node, corrupted)| corrupted == turn && self.nodes[&node].has_played_alone)
        };
        for (index, node) in cluster.nodes.iter().enumerate() {
            for (match_id, log) in &node.logs {
                match verify::<G>(log) {
                    Ok(_) => {}
                    Err(Error::Mismatch { turn, .. }) if is_unwitnessed(turn) => {}
                    Err(error) => {
                        return Err(format!(
                            "peer {index}'s replay of match {match_id:016x}: {error}"
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// The replays of `nodes`, which have converged, must hold every turn and each order once. With
    /// `may_have_lost_turns` a turn may be missing from all of them.
    pub fn check_converged_replays<G: Game>(
        &mut self,
        cluster: &Cluster<G>,
        nodes: &[usize],
        may_have_lost_turns: bool,
    ) -> Result<(), String> {
        let read = |&node: &usize| {
            let log = cluster.nodes[node].log.as_ref().ok_or("it has none".to_owned());
            log.and_then(|log| read_orders(log).map_err(|error| error.to_string()))
                .map_err(|error| format!("peer {node}'s replay: {error}"))
        };
        let replays = nodes.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        if let Some(index) = replays.iter().position(|replay| *replay != replays[0]) {
            return Err(format!(
                "peer {}'s replay lacks turns {:?}, or holds other commands than peer {}'s, which lacks {:?}",
                nodes[index], replays[index].1, nodes[0], replays[0].1
            ));
        }
        let (ran, missing) = &replays[0];
        // A peer that returns to a history has only its kept file for the turns that it played there.
        let may_have_lost_turns =
            may_have_lost_turns || self.nodes.values().any(|node| node.history_change_count > 1);
        if !missing.is_empty() && !may_have_lost_turns {
            return Err(format!("every replay lacks turns {missing:?}"));
        }
        let mut last_of_node = BTreeMap::new();
        for &(turn, number) in ran {
            if last_of_node.insert(self.orders[number].node, number) >= Some(number) {
                return Err(format!("command {number} ran twice or out of order, in turn {turn}"));
            }
        }
        let ran = BTreeSet::from_iter(ran.iter().map(|&(_, number)| number));
        for (number, order) in self.orders.iter_mut().enumerate() {
            match (ran.contains(&number), order.is_reported) {
                _ if std::mem::replace(&mut order.is_excused, true) => {}
                (true, true) => return Err(format!("command {number} ran, but was reported lost")),
                (false, false) if missing.is_empty() => {
                    return Err(format!(
                        "command {number} of peer {} was lost in silence",
                        order.node
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The turn and the number of each order in a replay, and the turns that it lacks.
type ReplayContents = (Vec<(u32, usize)>, Vec<Range<u32>>);

fn read_orders(log: &Log) -> Result<ReplayContents, Error> {
    let (mut orders, mut missing, mut next_turn) =
        (Vec::new(), Vec::<Range<u32>>::new(), log.header()?.first_turn);
    for record in log.records::<EncodedCommand>()? {
        let Record::Turn(committed) = record? else { continue };
        missing.extend(Some(next_turn..committed.number).filter(|gap| !gap.is_empty()));
        next_turn = committed.number + 1;
        for (_, input) in committed.turn.inputs {
            if let warstep_engine::Input::Chat { text, .. } = input {
                orders.extend(parse_order(&text).map(|number| (committed.number, number)));
            }
        }
    }
    Ok((orders, missing))
}

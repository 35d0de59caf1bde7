//! The states in memory that make dragging quick, and the thread that makes them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use warstep_engine::{Game, Ruleset};

use super::Shared;
use crate::keyframe_policy::estimate_tick_work;
use crate::replay_cursor::{Checkpoint, ReplayCursor};
use crate::timeline::drop_every_second;
use crate::{Error, MAX_TIMELINE_STATISTICS, Replay, Statistics, Timeline};

/// The most memory that a playback's index takes. A match that would need more gets states that
/// are further apart.
pub const INDEX_BUDGET_BYTES: usize = 256 << 20;

/// The simulation between two states while memory allows, in ticks times units.
const MIN_WORK_INTERVAL: u64 = 20_000;

/// How often the window gets a finer timeline.
const TIMELINE_PERIOD: Duration = Duration::from_millis(250);

/// States of one match, in order and evenly spaced by simulation work.
pub(super) struct CheckpointCache {
    checkpoints: Vec<Arc<Checkpoint>>,
    work_interval: u64,
    budget_bytes: usize,
    bytes: usize,
}

impl CheckpointCache {
    pub fn new(budget_bytes: usize) -> Self {
        Self { checkpoints: Vec::new(), work_interval: MIN_WORK_INTERVAL, budget_bytes, bytes: 0 }
    }

    /// The last state at or before the one after `turns` turns.
    pub fn find_before(&self, turns: u32) -> Option<Arc<Checkpoint>> {
        self.checkpoints
            [..self.checkpoints.partition_point(|checkpoint| checkpoint.keyframe.turn <= turns)]
            .last()
            .cloned()
    }

    fn add(&mut self, checkpoint: Checkpoint, work_since_last: u64) {
        let size = |checkpoint: &Checkpoint| {
            checkpoint.keyframe.packed.len() + 2 * size_of::<Checkpoint>()
        };
        while self.bytes + size(&checkpoint) > self.budget_bytes {
            if self.checkpoints.len() <= 1 {
                self.work_interval = self.work_interval.saturating_mul(2);
                return;
            }
            drop_every_second(&mut self.checkpoints);
            self.work_interval = self.work_interval.max(work_since_last).saturating_mul(2);
            self.bytes = self.checkpoints.iter().map(|checkpoint| size(checkpoint)).sum();
        }
        self.bytes += size(&checkpoint);
        self.checkpoints.push(Arc::new(checkpoint));
    }
}

/// Plays the whole match once, for the index and for fine statistics.
pub(super) fn build_cache<G: Game>(
    shared: &Shared<G>,
    replay: &Replay,
    ruleset: &Ruleset<G>,
) -> Result<(), Error> {
    let mut cursor = ReplayCursor::new(replay.log(), ruleset)?;
    let (summary, setup) = (replay.summary(), &replay.header().setup);
    let turn_interval = u32::from(setup.tick_hz / u16::from(setup.turn_ticks))
        .max((summary.turns - summary.first_turn) / (MAX_TIMELINE_STATISTICS as u32 - 2) + 1);
    let mut statistics: Vec<Statistics> = Vec::new();
    let (mut work, mut work_interval, mut published_at) = (0, 0, Instant::now());
    let mut turns = summary.first_turn;
    replay.skip_towards(turns, &mut cursor)?;
    let result = loop {
        if let Err(error) = cursor.run_to(cursor.tick_of(turns)) {
            break Err(error);
        }
        let simulation = &cursor.simulation;
        turns = simulation.turn();
        let is_last = turns >= summary.turns;
        if is_last || statistics.last().is_none_or(|last| turns - last.turn >= turn_interval) {
            statistics.push(Statistics::from_snapshot(simulation, setup, simulation.snapshot()));
        }
        if is_last {
            break Ok(());
        }
        if published_at.elapsed() >= TIMELINE_PERIOD {
            publish_timeline(shared, replay, &statistics);
            published_at = Instant::now();
        }
        let checkpoint = (work >= work_interval).then(|| cursor.create_checkpoint());
        let mut state = shared.lock_state();
        if let Some(checkpoint) = checkpoint {
            state.checkpoints.add(checkpoint, std::mem::take(&mut work));
            (work_interval, state.status.index_bytes) =
                (state.checkpoints.work_interval, state.checkpoints.bytes);
        }
        state.status.indexed_to = cursor.tick();
        if state.is_closed {
            return Ok(());
        }
        work += u64::from(setup.turn_ticks) * estimate_tick_work(simulation.units());
        turns += 1;
    };
    publish_timeline(shared, replay, &statistics);
    let mut state = shared.lock_state();
    if let Err(error) = &result {
        state.end_at(cursor.tick_of(turns.saturating_sub(1)), error);
    }
    state.status.indexed_to = *state.status.ticks.end();
    result
}

/// Gives the window the fine statistics so far, and the log's own after them.
fn publish_timeline<G: Game>(shared: &Shared<G>, replay: &Replay, fine: &[Statistics]) {
    let recorded = replay.timeline();
    let is_later = |coarse: &&Statistics| fine.last().is_none_or(|last| last.turn < coarse.turn);
    let statistics = fine.iter().chain(recorded.statistics.iter().filter(is_later)).cloned();
    let timeline = Arc::new(Timeline { statistics: statistics.collect(), ..recorded.clone() });
    // The old timeline is freed only once the lock is.
    let old = shared.lock_state().timeline.replace(timeline);
    drop(old);
}

#[cfg(test)]
mod tests {
    use warstep_arena::Arena;

    use super::*;
    use crate::{Destination, Header, Log, Recorder};

    #[test]
    fn an_index_keeps_to_its_budget_and_stays_evenly_spaced() {
        let log = Log::memory();
        let header = Header::new::<Arena>(1, warstep_arena::setup(1, 2));
        Recorder::<Arena>::new(Destination::Log(log.clone()), header);
        let mut cursor = ReplayCursor::<Arena>::new(&log, &Ruleset::native()).unwrap();
        let (mut index, mut work) = (CheckpointCache::new(20_000), 0);
        for _ in 0..10_000 {
            cursor.simulation.run_turn(&Default::default());
            work += MIN_WORK_INTERVAL;
            if work >= index.work_interval {
                index.add(cursor.create_checkpoint(), std::mem::take(&mut work));
            }
            assert!(index.bytes <= 20_000);
        }
        let furthest =
            (1..10_000).map(|turn| turn - index.find_before(turn).unwrap().keyframe.turn);
        assert!(index.checkpoints.len() > 30);
        assert!(furthest.max().unwrap() < 2 * 10_000 / index.checkpoints.len() as u32);
    }
}

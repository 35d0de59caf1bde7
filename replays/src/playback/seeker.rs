//! Takes a cursor to any tick with the least simulation.

use std::sync::Arc;
use std::time::{Duration, Instant};

use warstep_engine::{Game, Ruleset};

use super::Shared;
use crate::replay_cursor::{Checkpoint, ReplayCursor};
use crate::{Error, Replay};

/// The most states that going backwards leaves behind.
const MAX_RECENT_CHECKPOINTS: usize = 16;

/// A seek reports its progress once it has taken this long.
const PROGRESS_DELAY: Duration = Duration::from_millis(200);

pub(super) struct Seeker<G: Game> {
    pub cursor: ReplayCursor<G>,
    pub replay: Arc<Replay>,
    shared: Arc<Shared<G>>,
    /// States 1, 2, 4, 8... turns before the last backward seek. With them, playing backwards
    /// simulates each tick only a few times, however far away the nearest keyframe is.
    recent_checkpoints: Vec<Arc<Checkpoint>>,
    /// Whether an error has left the cursor at a state that cannot be trusted.
    is_invalid: bool,
}

impl<G: Game> Seeker<G> {
    pub fn new(
        replay: Arc<Replay>,
        shared: Arc<Shared<G>>,
        ruleset: &Ruleset<G>,
    ) -> Result<Self, Error> {
        let cursor = ReplayCursor::new(replay.log(), ruleset)?;
        Ok(Self { cursor, replay, shared, recent_checkpoints: Vec::new(), is_invalid: false })
    }

    /// Runs one tick, or jumps one gap.
    pub fn step(&mut self) -> Result<(), Error> {
        self.cursor.simulation.keep_effects(true);
        self.cursor.run_to(self.cursor.tick() + 1).inspect_err(|_| self.is_invalid = true)
    }

    /// Goes to a tick. One in a gap is replaced by the gap's edge in the direction of the seek.
    pub fn seek_to(&mut self, tick: u64) -> Result<(), Error> {
        let is_back = tick < self.cursor.tick();
        let ticks_of = |turns| self.cursor.tick_of(turns);
        let mut gaps = self.replay.summary().missing.iter();
        let tick = match gaps.find(|gap| ticks_of(gap.start) < tick && tick < ticks_of(gap.end)) {
            Some(gap) => ticks_of(if is_back { gap.start } else { gap.end }),
            None => tick,
        };
        self.simulate_to(tick, is_back).inspect_err(|_| self.is_invalid = true)
    }

    fn simulate_to(&mut self, tick: u64, is_back: bool) -> Result<(), Error> {
        if std::mem::take(&mut self.is_invalid) {
            self.cursor.rewind(self.replay.log())?;
        }
        let turns = (tick / self.cursor.tick_of(1)) as u32;
        self.recent_checkpoints.retain(|checkpoint| checkpoint.keyframe.turn <= turns);
        let checkpoints = self.shared.lock_state().checkpoints.find_before(turns).into_iter();
        let checkpoint = checkpoints
            .chain(self.recent_checkpoints.last().cloned())
            .max_by_key(|checkpoint| checkpoint.keyframe.turn);
        if let Some(checkpoint) = checkpoint.filter(|checkpoint| {
            self.cursor.tick() > tick || checkpoint.keyframe.turn > self.cursor.simulation.turn()
        }) {
            self.cursor.restore(&checkpoint)?;
        }
        if !(self.cursor.has_started && self.cursor.simulation.turn() == turns)
            || self.cursor.tick() > tick
        {
            self.replay.skip_towards(turns, &mut self.cursor)?;
        }
        self.cursor.simulation.keep_effects(false);
        let (start_tick, start_time) = (self.cursor.tick(), Instant::now());
        let run_to = |cursor: &mut ReplayCursor<G>, target: u64| {
            let offset = cursor.tick().saturating_sub(start_tick);
            cursor.seek_forward(target, |done, _| {
                if start_time.elapsed() > PROGRESS_DELAY {
                    let share = (offset + done) as f32 / (tick - start_tick) as f32;
                    self.shared.lock_state().status.seek_progress = Some(share);
                }
            })
        };
        while is_back && self.cursor.simulation.turn() < turns {
            let halfway = self.cursor.tick_of(turns - (turns - self.cursor.simulation.turn()) / 2);
            run_to(&mut self.cursor, halfway)?;
            let excess = self.recent_checkpoints.len().saturating_sub(MAX_RECENT_CHECKPOINTS - 1);
            self.recent_checkpoints.drain(..excess);
            self.recent_checkpoints.push(Arc::new(self.cursor.create_checkpoint()));
        }
        run_to(&mut self.cursor, tick)
    }
}

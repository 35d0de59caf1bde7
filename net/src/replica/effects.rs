//! Keeps a rollback from delivering an effect twice, even if it has moved to another tick.

use std::collections::VecDeque;

pub struct EffectDeduplicator<E> {
    /// Those of the ticks that can still be undone.
    delivered: VecDeque<(u64, E)>,
    /// Those of undone ticks that have not happened again yet, the newest first.
    undone: Vec<(u64, E)>,
}

impl<E: Clone + PartialEq> EffectDeduplicator<E> {
    pub fn new() -> Self {
        Self { delivered: VecDeque::new(), undone: Vec::new() }
    }

    /// Appends to `output` those of a tick's `effects` that were not delivered before.
    pub fn add_tick<'a>(
        &mut self,
        tick: u64,
        window_ticks: u64,
        effects: impl Iterator<Item = &'a E>,
        output: &mut Vec<E>,
    ) where
        E: 'a,
    {
        for effect in effects {
            match self.undone.iter().rposition(|(_, undone)| undone == effect) {
                Some(index) => _ = self.undone.remove(index),
                None => output.push(effect.clone()),
            }
            if window_ticks > 0 {
                self.delivered.push_back((tick, effect.clone()));
            }
        }
        let oldest_tick = tick.saturating_sub(2 * window_ticks);
        self.delivered.drain(..self.delivered.partition_point(|&(tick, _)| tick < oldest_tick));
        self.undone.retain(|&(tick, _)| tick >= oldest_tick);
    }

    pub fn undo_from(&mut self, first_tick: u64) {
        let index = self.delivered.partition_point(|&(tick, _)| tick < first_tick);
        self.undone.extend(self.delivered.drain(index..).rev());
    }
}

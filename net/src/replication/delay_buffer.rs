//! Holds committed turns back from spectators, with states from which a new one can start.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use warstep_engine::{Game, Snapshot};

use crate::replica::SavedState;

struct BufferedTurn<G: Game> {
    /// The game's ticks after the turn. A pause does not advance them, so it releases nothing.
    game_ticks: u32,
    /// `None` for a turn that a stream cannot carry.
    record: Option<Bytes>,
    checkpoint: Option<Arc<Snapshot<G>>>,
}

pub struct DelayBuffer<G: Game> {
    delay_ticks: u32,
    held: VecDeque<BufferedTurn<G>>,
    last_checkpoint_ticks: u32,
    /// The newest released state, and the released records after it.
    released: Option<(Arc<Snapshot<G>>, Vec<Bytes>)>,
}

impl<G: Game> DelayBuffer<G> {
    /// `is_first_state` says that the match starts from `state`, which is then no secret.
    pub fn new(delay_ticks: u32, state: &SavedState<G>, is_first_state: bool) -> Self {
        let (game_ticks, snapshot) = (state.info.game_ticks, state.snapshot.clone());
        let mut buffer = Self {
            delay_ticks,
            held: VecDeque::new(),
            last_checkpoint_ticks: game_ticks,
            released: None,
        };
        if is_first_state {
            buffer.released = Some((snapshot, Vec::new()));
        } else {
            buffer.held.push_back(BufferedTurn {
                game_ticks,
                record: None,
                checkpoint: Some(snapshot),
            });
        }
        buffer
    }

    pub fn get_start(&self) -> Option<&(Arc<Snapshot<G>>, Vec<Bytes>)> {
        self.released.as_ref()
    }

    /// `state` follows `record`.
    pub fn push_record(&mut self, record: Option<Bytes>, state: &SavedState<G>) {
        let game_ticks = state.info.game_ticks;
        let has_checkpoint = record.is_none()
            || game_ticks.saturating_sub(self.last_checkpoint_ticks) > self.delay_ticks / 2;
        if has_checkpoint {
            self.last_checkpoint_ticks = game_ticks;
        }
        self.held.push_back(BufferedTurn {
            game_ticks,
            record,
            checkpoint: has_checkpoint.then(|| state.snapshot.clone()),
        });
    }

    /// Ends the delay, as there is nobody left to hide the match from.
    pub fn flush(&mut self) {
        self.delay_ticks = 0;
    }

    /// Releases the next record that is old enough. After `Some(None)` every stream must restart.
    pub fn poll_record(&mut self) -> Option<Option<Bytes>> {
        let newest_ticks = self.held.back()?.game_ticks;
        let turn = self.held.pop_front_if(|turn| {
            turn.game_ticks.saturating_add(self.delay_ticks) <= newest_ticks
        })?;
        match (turn.checkpoint, &mut self.released) {
            (Some(snapshot), released) => *released = Some((snapshot, Vec::new())),
            (None, Some((_, records))) => records.extend(turn.record.clone()),
            (None, None) => {}
        }
        Some(turn.record)
    }
}

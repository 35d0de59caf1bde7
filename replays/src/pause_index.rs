//! Counts the turns in which the game ran, for times that agree with the players' clock.

use warstep_engine::{Input, Turn};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pause {
    /// The first turn in which the game is paused.
    start: u32,
    /// The first in which it runs again.
    end: u32,
    /// In how many turns it had run by then.
    played: u32,
}

const NOT_ENDED: u32 = u32::MAX;

/// The pauses of a log, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PauseIndex(Vec<Pause>);

impl PauseIndex {
    pub fn add_turn<C>(&mut self, number: u32, turn: &Turn<C>) {
        let requested = turn.inputs.iter().rev().find_map(|(_, input)| match input {
            Input::Pause(paused) => Some(*paused),
            _ => None,
        });
        let played = self.played_before(number);
        match (requested, self.0.last_mut().filter(|last| last.end == NOT_ENDED)) {
            (Some(true), None) => self.0.push(Pause { start: number, end: NOT_ENDED, played }),
            (Some(false), Some(open)) => open.end = number,
            _ => {}
        }
    }

    /// In how many turns before `turn` the game ran.
    pub fn played_before(&self, turn: u32) -> u32 {
        let earlier = &self.0[..self.0.partition_point(|pause| pause.start < turn)];
        earlier.last().map_or(turn, |last| last.played + turn.saturating_sub(last.end))
    }

    /// The first turn before which the game ran in `played` turns.
    pub fn turn_after(&self, played: u32) -> u32 {
        let earlier = &self.0[..self.0.partition_point(|pause| pause.played < played)];
        earlier.last().map_or(played, |last| last.end.saturating_add(played - last.played))
    }
}

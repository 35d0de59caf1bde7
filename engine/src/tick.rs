//! What a game's `step` is given.

use crate::crash::CURRENT_SYSTEM;
use crate::{Game, Seat, SeatEvent, Workers};

/// Called after each system with its name and the state that it left.
pub type Probe<'a, G> = &'a mut dyn FnMut(&'static str, &<G as Game>::State);

/// One tick's inputs, and the place for its effects.
pub struct Tick<'a, G: Game> {
    /// How many ticks the game has run. Paused ticks do not count.
    pub number: u32,
    /// The commands to run now, in seat order. Only a turn's first tick has any.
    pub commands: &'a [(Seat, G::Command)],
    /// The changes of membership since the last tick.
    pub events: &'a [SeatEvent],
    /// Threads and SIMD, for work whose result does not depend on them.
    pub workers: &'a Workers,
    pub(crate) effects: Option<&'a mut Vec<G::Effect>>,
    pub(crate) probe: Probe<'a, G>,
}

impl<G: Game> Tick<'_, G> {
    /// Runs one named system, so that timings, crash reports and the determinism check can name it.
    #[inline]
    pub fn system(
        &mut self,
        name: &'static str,
        game: &mut G,
        state: &mut G::State,
        system: impl FnOnce(&mut G, &mut G::State, &mut Self),
    ) {
        let outer = CURRENT_SYSTEM.replace(Some(name));
        system(game, state, self);
        CURRENT_SYSTEM.set(outer);
        (self.probe)(name, state);
    }

    /// Gives the window something to show or sound. It is dropped when nobody is watching.
    #[inline]
    pub fn emit(&mut self, effect: G::Effect) {
        if let Some(effects) = &mut self.effects {
            effects.push(effect);
        }
    }
}

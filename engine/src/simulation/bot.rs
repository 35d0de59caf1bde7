//! A seat's bot, under any rules.

use super::{Backend, Simulation};
use crate::{Bot, EncodedCommand, Game, Seat};

/// Plays one seat with the [`Game::bot`] of whichever rules a simulation runs.
pub struct SeatBot<G: Game> {
    seat: Seat,
    seed: u64,
    /// Created on the first turn. A module keeps its own.
    native: Option<Box<dyn Bot<G>>>,
}

impl<G: Game> SeatBot<G> {
    /// The bot for `seat`, with a `seed` for its decisions.
    pub fn new(seat: Seat, seed: u64) -> Self {
        Self { seat, seed, native: None }
    }

    /// The commands to give now: none if the game has no bot. Call it once for each turn.
    pub fn think(&mut self, simulation: &mut Simulation<G>) -> Vec<EncodedCommand> {
        match &simulation.backend {
            Backend::Module(game) => return game.ask_bot(self.seat, self.seed),
            Backend::Native(game) => {
                self.native = self.native.take().or_else(|| game.bot(self.seat, self.seed));
            }
        }
        let commands = self.native.as_mut().map(|bot| bot.think(&simulation.view(Some(self.seat))));
        commands.iter().flatten().map(EncodedCommand::encode).collect()
    }
}

//! Queries about any snapshot of a match, such as the last committed one.

use super::{Backend, Simulation};
use crate::snapshot::GameState;
use crate::{Game, Outcome, Setup, Snapshot};

/// Answers queries about a snapshot of its match. A [`Simulation`] is one under any rules, and a
/// [`Game`] value is one for native snapshots.
pub trait SnapshotObserver<G: Game> {
    /// See [`Game::units`].
    fn count_units(&self, snapshot: &Snapshot<G>) -> u32;

    /// See [`Game::outcome`].
    fn get_outcome(&self, snapshot: &Snapshot<G>) -> Option<Outcome>;

    /// [`Game::statistics`] for each seat of the match's `setup`.
    fn get_statistics(&self, snapshot: &Snapshot<G>, setup: &Setup) -> Vec<Vec<(String, i64)>>;
}

impl<G: Game> SnapshotObserver<G> for G {
    fn count_units(&self, snapshot: &Snapshot<G>) -> u32 {
        self.units(snapshot.state())
    }

    fn get_outcome(&self, snapshot: &Snapshot<G>) -> Option<Outcome> {
        self.outcome(snapshot.state())
    }

    fn get_statistics(&self, snapshot: &Snapshot<G>, setup: &Setup) -> Vec<Vec<(String, i64)>> {
        setup.seats().map(|seat| self.statistics(snapshot.state(), seat)).collect()
    }
}

impl<G: Game> SnapshotObserver<G> for Simulation<G> {
    fn count_units(&self, snapshot: &Snapshot<G>) -> u32 {
        match &snapshot.game {
            GameState::Native(state) => self.game().units(state),
            GameState::Module(state) => state.units,
        }
    }

    fn get_outcome(&self, snapshot: &Snapshot<G>) -> Option<Outcome> {
        match &snapshot.game {
            GameState::Native(state) => self.game().outcome(state),
            GameState::Module(state) => state.outcome,
        }
    }

    fn get_statistics(&self, snapshot: &Snapshot<G>, setup: &Setup) -> Vec<Vec<(String, i64)>> {
        match &self.backend {
            Backend::Native(game) => game.get_statistics(snapshot, setup),
            Backend::Module(game) if std::ptr::eq(snapshot, &self.now) => game.get_statistics(None),
            Backend::Module(game) => game.get_statistics(Some(&snapshot.to_bytes())),
        }
    }
}

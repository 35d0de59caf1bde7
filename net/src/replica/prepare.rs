//! The job that prepares a match's map and first state.

use std::sync::Arc;

use bytes::Bytes;
use warstep_engine::{Game, Player, Ruleset, Seat, Setup, Workers};

use super::simulator::{SavedState, Simulator};
use crate::config::MatchConfig;
use crate::error::Error;

pub enum ConfigSource {
    Decoded(Arc<MatchConfig>),
    Packed(Bytes),
}

pub struct PrepareJob<G: Game> {
    pub ruleset: Ruleset<G>,
    pub source: ConfigSource,
    /// Replaces the players of the config.
    pub players: Vec<Player>,
    /// The snapshot of a resumed match.
    pub saved_state: Option<Bytes>,
    pub seat: Option<Seat>,
    pub workers: Workers,
    pub has_effects: bool,
}

pub struct PreparedMatch<G: Game> {
    pub config: Arc<MatchConfig>,
    pub setup: Arc<Setup>,
    pub simulator: Box<Simulator<G>>,
    pub state: SavedState<G>,
}

impl<G: Game> PrepareJob<G> {
    /// `adjust_setup` changes what the game starts from, and not what is recorded.
    pub fn run(self, adjust_setup: impl FnOnce(&mut Setup)) -> Result<PreparedMatch<G>, Error> {
        let mut config = match self.source {
            ConfigSource::Decoded(config) => Arc::unwrap_or_clone(config),
            ConfigSource::Packed(bytes) => {
                MatchConfig::unpack(&bytes).ok_or(Error::Malformed("settings"))?
            }
        };
        config.setup.players = self.players;
        let mut setup = config.setup.clone();
        adjust_setup(&mut setup);
        let mut simulation = self.ruleset.start(&setup)?;
        simulation.set_workers(self.workers);
        simulation.keep_effects(self.has_effects);
        if let Some(bytes) = self.saved_state {
            simulation.load(&bytes).map_err(|error| Error::Setting(error.to_string()))?;
        }
        let (setup, config) = (Arc::new(config.setup.clone()), Arc::new(config));
        let mut simulator = Box::new(Simulator::new(simulation, config.clone(), self.seat));
        Ok(PreparedMatch { config, setup, state: simulator.save_state(), simulator })
    }
}

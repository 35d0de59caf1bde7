//! What every screen shares: the player's settings, the speaker, and the ways to start a match.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};

use warstep_net::{Action, Error, Invite, Match, MatchConfig, PeerConfig};
use warstep_replays::DataDirectory;
use warstep_skirmish::Skirmish;

use crate::app::Screen;
use crate::play::Session;
use crate::preferences::Preferences;
use crate::sound::Speaker;
use crate::widgets;

pub struct Shell {
    pub home: DataDirectory,
    pub preferences: Preferences,
    pub speaker: Speaker,
    /// Shown over every screen until it is dismissed.
    pub problem: Option<String>,
    /// What the settings file holds. A file that cannot be read is never written over.
    saved: Option<Preferences>,
}

/// A seed that differs every time.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(()) % 1_000_000
}

impl Shell {
    pub fn new(home: DataDirectory) -> Self {
        let loaded = Preferences::load(&home);
        let problem = loaded.as_ref().err().map(|error| {
            format!(
                "{error}. Until that is mended, the usual settings apply and no change is kept."
            )
        });
        let saved = loaded.ok();
        let preferences = saved.clone().unwrap_or_default();
        Self { home, preferences, speaker: Speaker::silent(), problem, saved }
    }

    /// Writes the settings if they have changed.
    pub fn keep_preferences(&mut self) {
        if self.saved.as_ref().is_some_and(|saved| *saved != self.preferences) {
            let written = self.preferences.save(&self.home);
            self.saved = self.attempt(written).map(|()| self.preferences.clone());
        }
    }

    /// The value, or else nothing and the error on the screen.
    pub fn attempt<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.problem = Some(widgets::capitalised(error))).ok()
    }

    pub fn options(&self) -> PeerConfig {
        let name = self.preferences.name.trim().to_owned();
        PeerConfig { name, data_directory: Some(self.home.clone()), ..PeerConfig::default() }
    }

    pub fn host(&mut self, settings: MatchConfig, options: PeerConfig) -> Option<Screen> {
        let Preferences { listen, public_address, turn_server, .. } = &self.preferences;
        let started = Match::host(settings, PeerConfig { listen: *listen, ..options });
        // Asked for in the lobby, a remembered address that is wrong can be mended there.
        if let Ok(handle) = &started {
            handle.act(Action::Advertise(widgets::filled(public_address)));
            handle.act(Action::UseTurn(widgets::filled(turn_server)));
        }
        self.enter(started)
    }

    pub fn join(&mut self, invite: &str) -> Option<Screen> {
        self.enter(invite.parse().and_then(|invite: Invite| Match::join(&invite, self.options())))
    }

    /// The screen for a match that has started.
    pub fn enter(&mut self, started: Result<Match<Skirmish>, Error>) -> Option<Screen> {
        self.attempt(started).map(|handle| Screen::Session(Box::new(Session::new(handle))))
    }
}

//! What a match log begins with.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use warstep_engine::{Game, Identity, Seat, Setup};

/// The highest version of the file format that this release reads. Only a crash report needs it.
pub const FORMAT_VERSION: u32 = 2;

/// The format version of every other log, so that older readers can open it.
const REPLAY_FORMAT_VERSION: u32 = 1;

/// The last second of the year 9999, past which a date has no standard form.
const LAST_SECOND: u64 = 253_402_300_799;

/// What a match log begins with. Every release can read the header of every other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The lowest format version that defines all of the log's frames.
    pub format_version: u32,
    /// The game's [`Game::RELEASE`].
    pub release: String,
    /// The game's [`Game::NAME`].
    pub game: String,
    /// The game's [`Game::RULES_VERSION`].
    pub rules_version: u32,
    /// See [`Identity::toolkit_version`].
    #[serde(default = "get_first_toolkit_version")]
    pub toolkit_version: u32,
    /// See [`Identity::state_layout`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_layout: Option<u64>,
    /// The same in every peer's log of one match. A branch or a fork has a new one.
    pub match_id: u64,
    /// For a fork or a save, the id that the running match had when it began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin_match_id: Option<u64>,
    /// The seat of the peer that wrote the log, if it had one among other peers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_seat: Option<Seat>,
    /// When the match began, in seconds since 1970 UTC.
    pub started: u64,
    /// The match's first turn: 0, or the turn of the keyframe that a saved game starts from.
    pub first_turn: u32,
    /// Everything that the match starts from, its map and content included.
    pub setup: Setup,
}

/// A header without the key was written before any other version existed.
fn get_first_toolkit_version() -> u32 {
    1
}

impl Header {
    /// The header of a match that begins now, at turn 0, under the current rules.
    pub fn new<G: Game>(match_id: u64, setup: Setup) -> Self {
        Self::from_identity(&Identity::from_game::<G>(), match_id, setup)
    }

    /// Like [`Header::new`], under the given rules.
    pub fn from_identity(identity: &Identity, match_id: u64, setup: Setup) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        Self::from_start_time(identity, match_id, started, setup)
    }

    /// Like [`Header::from_identity`], without reading the clock.
    pub fn from_start_time(identity: &Identity, match_id: u64, started: u64, setup: Setup) -> Self {
        Self {
            format_version: REPLAY_FORMAT_VERSION,
            release: identity.release.clone(),
            game: identity.game.clone(),
            rules_version: identity.rules_version,
            toolkit_version: identity.toolkit_version,
            state_layout: identity.state_layout,
            match_id,
            origin_match_id: None,
            local_seat: None,
            started,
            first_turn: 0,
            setup,
        }
    }

    /// The id that the running match had when it began, which its forks and saves share.
    pub fn get_origin_id(&self) -> u64 {
        self.origin_match_id.unwrap_or(self.match_id)
    }

    /// When the match began, such as `2027-01-04T17:13:43Z`.
    pub fn started_utc(&self) -> String {
        let started = SystemTime::UNIX_EPOCH + Duration::from_secs(self.started.min(LAST_SECOND));
        humantime::format_rfc3339_seconds(started).to_string()
    }

    /// How long `turns` turns take at normal speed.
    pub fn duration(&self, turns: u32) -> Duration {
        let ticks = u64::from(turns) * u64::from(self.setup.turn_ticks);
        Duration::from_secs(ticks) / u32::from(self.setup.tick_hz.max(1))
    }

    /// The rules that recorded the log.
    pub fn identity(&self) -> Identity {
        Identity {
            game: self.game.clone(),
            release: self.release.clone(),
            rules_version: self.rules_version,
            toolkit_version: self.toolkit_version,
            state_layout: self.state_layout,
        }
    }
}

//! What two builds must share to compute the same match.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Game, state};

/// Raise it whenever a change to this crate gives any game other states or snapshot bytes.
pub const TOOLKIT_VERSION: u32 = 1;

/// Identifies one version of a game's rules, in replays, handshakes and modules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// [`Game::NAME`].
    pub game: String,
    /// [`Game::RELEASE`]. Two releases that agree on all the other parts are compatible.
    pub release: String,
    /// [`Game::RULES_VERSION`].
    pub rules_version: u32,
    /// [`TOOLKIT_VERSION`].
    pub toolkit_version: u32,
    /// The fingerprint of the layout of [`Game::State`], unless a file does not record it.
    pub state_layout: Option<u64>,
}

impl Identity {
    /// The identity of the rules that are compiled into this build.
    pub fn from_game<G: Game>() -> Self {
        Self {
            game: G::NAME.to_owned(),
            release: G::RELEASE.to_owned(),
            rules_version: G::RULES_VERSION,
            toolkit_version: TOOLKIT_VERSION,
            state_layout: Some(state::compute_layout_fingerprint::<G::State>()),
        }
    }

    /// Whether the two play the same inputs alike, as far as they record it.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.can_share_state_with(other)
            && self.rules_version == other.rules_version
            && self.toolkit_version == other.toolkit_version
    }

    /// Whether they are of one game, and no recorded state layout differs.
    pub fn can_share_state_with(&self, other: &Self) -> bool {
        let layouts = self.state_layout.zip(other.state_layout);
        self.game == other.game && layouts.is_none_or(|(first, second)| first == second)
    }

    /// Names the game and its release, and the parts in which `self` differs from `other`.
    fn format_against(&self, other: &Self) -> String {
        let mut parts = Vec::new();
        if self.game == other.game {
            if self.rules_version != other.rules_version {
                parts.push(format!("rules version {}", self.rules_version));
            }
            if self.toolkit_version != other.toolkit_version {
                parts.push(format!("toolkit version {}", self.toolkit_version));
            }
            match self.state_layout {
                layout if layout == other.state_layout => {}
                None => parts.push("an unrecorded state layout".to_owned()),
                Some(layout) => parts.push(format!("state layout {layout:016x}")),
            }
        }
        let name = format!("{} release {}", self.game.escape_debug(), self.release.escape_debug());
        if parts.is_empty() { name } else { format!("{name} with {}", parts.join(" and ")) }
    }
}

/// The identity that a file or a match requires, and the one that is available.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdentityMismatch {
    /// The identity of the file or the match.
    pub required: Identity,
    /// The identity of the rules in this build.
    pub available: Identity,
}

/// Completes a sentence such as "this replay needs …".
impl fmt::Display for IdentityMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let required = self.required.format_against(&self.available);
        write!(f, "{required}, but you have {}", self.available.format_against(&self.required))
    }
}

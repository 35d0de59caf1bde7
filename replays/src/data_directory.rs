//! The user's data directory for one game.

use std::path::{Path, PathBuf};
use std::time::Duration;

use warstep_engine::{Game, Seat};

use crate::listing::sort_newest_first;
use crate::{Error, Header, Listing, library};

/// The directory that all games shared before each had its own.
const SHARED_APPLICATION: &str = "Warstep";

/// A rejoin token expires this long after it was last written.
pub const REJOIN_TOKEN_LIFETIME: Duration = Duration::from_hours(24);

/// The directory for replays, reports, settings and keys. It is created on the first write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataDirectory {
    path: PathBuf,
    /// The shared directory, unless the user or the caller chose `path`.
    shared_path: Option<PathBuf>,
}

fn find_platform_directory(application: &str) -> Option<PathBuf> {
    let is_safe = |character: char| character.is_alphanumeric() || " -_".contains(character);
    let name = application.replace(|character| !is_safe(character), "_");
    let name = if name.trim().is_empty() { "_" } else { &name };
    Some(directories::ProjectDirs::from("", "", name)?.data_dir().to_owned())
}

impl DataDirectory {
    /// `WARSTEP_HOME`, or else the platform's directory for Warstep itself. See
    /// [`DataDirectory::for_game`].
    pub fn find() -> Result<Self, Error> {
        if let Some(path) = std::env::var_os("WARSTEP_HOME").filter(|path| !path.is_empty()) {
            return Ok(Self::at(path));
        }
        let path = find_platform_directory(SHARED_APPLICATION).ok_or(Error::NoDataDirectory)?;
        Ok(Self { shared_path: Some(path.clone()), path })
    }

    /// A directory that the caller chose.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), shared_path: None }
    }

    /// The platform's directory for [`Game::APPLICATION`]. A chosen directory stays as it is.
    #[must_use]
    pub fn for_game<G: Game>(self) -> Self {
        let path = self.shared_path.as_ref().and_then(|_| find_platform_directory(G::APPLICATION));
        Self { path: path.unwrap_or(self.path), ..self }
    }

    /// The directory itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where replays and saved games go.
    pub fn replays(&self) -> PathBuf {
        self.path.join("replays")
    }

    /// Where desync reports go.
    pub fn desync_reports(&self) -> PathBuf {
        self.path.join("desyncs")
    }

    /// Where crash reports go.
    pub fn crash_reports(&self) -> PathBuf {
        self.path.join("crashes")
    }

    /// Where each match's log of protocol events goes.
    pub fn logs(&self) -> PathBuf {
        self.path.join("logs")
    }

    /// Where the tokens for rejoining go.
    pub fn rejoin_tokens(&self) -> PathBuf {
        self.path.join("tickets")
    }

    /// The rejoin token of `seat` in the match that began with `origin_id`.
    pub fn get_rejoin_token_path(&self, origin_id: u64, seat: Seat) -> PathBuf {
        self.rejoin_tokens().join(format!("{origin_id:016x}-{seat}.ticket"))
    }

    /// The seat and the rejoin token of a log's writer, while it can still play in that match. Until
    /// then the log may show only what that seat sees.
    pub fn find_live_seat(&self, header: &Header) -> Option<(Seat, PathBuf)> {
        let path = self.get_rejoin_token_path(header.get_origin_id(), header.local_seat?);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (age <= REJOIN_TOKEN_LIFETIME).then_some((header.local_seat?, path))
    }

    /// Where the user installs rules modules.
    pub fn modules(&self) -> PathBuf {
        self.path.join("rules")
    }

    /// The replays and saves of `G`, newest first, including those in the shared directory. The
    /// unreadable files of this directory are listed too.
    pub fn list_replays<G: Game>(&self) -> Vec<Listing> {
        let is_of_game = |listing: &Listing| {
            listing.summary.as_ref().ok().map(|summary| summary.header.game == G::NAME)
        };
        let mut listings = library(&self.replays());
        listings.retain(|listing| is_of_game(listing) != Some(false));
        if let Some(shared_path) = self.shared_path.as_ref().filter(|path| **path != self.path) {
            let shared = library(&Self::at(shared_path).replays());
            listings.extend(shared.into_iter().filter(|listing| is_of_game(listing) == Some(true)));
            sort_newest_first(&mut listings);
        }
        listings
    }
}

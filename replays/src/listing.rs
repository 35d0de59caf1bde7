//! The recorded matches in a directory.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::{Error, Replay, Summary};

/// The extension of a replay, a saved game or a report.
pub const EXTENSION: &str = "wsr";

/// One file of a directory.
#[derive(Debug)]
pub struct Listing {
    /// The file.
    pub path: PathBuf,
    /// What it holds, or why it cannot be read.
    pub summary: Result<Summary, Error>,
}

/// The replays in a directory, newest first, with no simulation. A directory that is not there has none.
pub fn library(directory: &Path) -> Vec<Listing> {
    let paths = list_files(directory, EXTENSION).into_iter();
    let mut listings = Vec::from_iter(
        paths.map(|path| Listing { summary: Replay::open(&path).map(Replay::into_summary), path }),
    );
    sort_newest_first(&mut listings);
    listings
}

pub(crate) fn sort_newest_first(listings: &mut [Listing]) {
    listings.sort_by_cached_key(|Listing { path, summary }| {
        Reverse((summary.as_ref().ok().map(|summary| summary.header.started), path.clone()))
    });
}

/// The files with that extension, by name.
pub(crate) fn list_files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let has_extension =
        |path: &Path| path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension));
    let mut paths = Vec::from_iter(paths.filter(|path| has_extension(path) && path.is_file()));
    paths.sort();
    paths
}

//! The errors of the commands, and their exit statuses.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use warstep_engine::check::CheckError;
use warstep_engine::module::ModuleError;

/// Why a command failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file would show more than the user's seat sees, in a match that they can still play.
    #[error(
        "{} is of a match that you can still play as seat {seat}, so it shows only that seat's view; \
         to give the seat up, leave the match and delete {}",
        path.display(), token.display()
    )]
    LiveMatch {
        /// The file.
        path: PathBuf,
        /// The user's seat.
        seat: warstep_engine::Seat,
        /// The seat's rejoin token.
        token: PathBuf,
    },
    /// An option has an invalid value, or cannot apply together with the others.
    #[error("{0}")]
    Usage(String),
    /// A match cannot start.
    #[error(transparent)]
    Match(#[from] warstep_net::Error),
    /// A file cannot be read or written. The error names it.
    #[error(transparent)]
    Storage(#[from] warstep_replays::Error),
    /// A replay cannot be played.
    #[error("{}: {error}", path.display())]
    Replay {
        /// The file.
        path: PathBuf,
        /// The reason.
        error: warstep_replays::Error,
    },
    /// `replay diff` was given one file, which is not a desync report.
    #[error("{} is no desync report, so B is needed too", .0.display())]
    NotADesyncReport(PathBuf),
    /// The determinism check could not finish.
    #[error(transparent)]
    Check(#[from] CheckError),
    /// A rules module does not load, or differs from the native rules.
    #[error(transparent)]
    Module(#[from] ModuleError),
    /// A build tool failed.
    #[error("`{command}` failed: {reason}")]
    Build {
        /// The command.
        command: &'static str,
        /// The failure, with the usual remedy.
        reason: String,
    },
    /// A match needs a window, and the program or the machine has none.
    #[error("no window can be opened here: add --headless")]
    NoWindow,
    /// A replay needs a viewer, and the program has none.
    #[error("this program has no window")]
    NoViewer,
    /// The viewer stopped at an error, with this message.
    #[error("{0}")]
    Playback(String),
    /// The thread pool cannot be created.
    #[error("cannot start threads: {0}")]
    Threads(rayon::ThreadPoolBuildError),
    /// A write to standard output failed.
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
    /// One of the program's own callbacks failed.
    #[error("{0:#}")]
    Callback(anyhow::Error),
}

impl Error {
    /// Adds the file to an error that does not name one.
    pub(crate) fn from_replay(path: &Path, error: warstep_replays::Error) -> Self {
        use warstep_replays::Error::{Exists, File};
        match error {
            File { .. } | Exists(_) => Self::Storage(error),
            error => Self::Replay { path: path.to_owned(), error },
        }
    }

    fn is_usage_error(&self) -> bool {
        match self {
            Self::Usage(_) | Self::Match(warstep_net::Error::Setting(_)) => true,
            Self::Callback(error) => is_usage_error(error),
            _ => false,
        }
    }
}

/// Whether the exit status for `error` is 2 instead of 1.
pub(crate) fn is_usage_error(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(Error::is_usage_error)
        || matches!(error.downcast_ref(), Some(warstep_net::Error::Setting(_)))
}

pub(crate) fn to_exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

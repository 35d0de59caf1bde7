//! The errors of writing, reading and playing a match log.

use std::io;
use std::path::PathBuf;

use warstep_engine::module::ModuleError;
use warstep_engine::state::DecodeError;
use warstep_engine::{Crash, IdentityMismatch, SetupError};

use crate::FORMAT_VERSION;

/// Why a match log cannot be written, read or played.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing a file failed.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The system's error.
        error: io::Error,
    },
    /// Reading or writing a log that is not a file failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file exists, and overwriting was not requested.
    #[error("{} exists already: choose another name, or overwrite it with --force", .0.display())]
    Exists(PathBuf),
    /// The platform has no data directory for this user.
    #[error("there is no data directory for this user: set WARSTEP_HOME to one")]
    NoDataDirectory,
    /// The bytes do not begin with the magic.
    #[error("this is not a Warstep replay")]
    NotAReplay,
    /// The bytes are not the ones that were written. Every earlier turn plays.
    #[error(transparent)]
    Corrupt(#[from] Corruption),
    /// The replay has a format version above [`FORMAT_VERSION`].
    #[error(
        "this replay needs release {} (format version {format_version}); \
         this build reads up to format version {FORMAT_VERSION}",
        release.escape_debug()
    )]
    NewerFormat {
        /// The release that wrote it.
        release: String,
        /// Its format version.
        format_version: u32,
    },
    /// The replay is of another game.
    #[error("this is a replay of {recorded:?}, not of {expected:?}")]
    OtherGame {
        /// The replay's game.
        recorded: String,
        /// This program's game.
        expected: &'static str,
    },
    /// No available rules can run the replay.
    #[error("this replay needs {mismatch}{}", format_module_errors(broken_modules))]
    OtherRules {
        /// The replay's identity, and that of the native or the chosen rules.
        mismatch: Box<IdentityMismatch>,
        /// The modules that did not load, one of which may hold the required rules.
        broken_modules: Vec<ModuleError>,
    },
    /// The replay failed to play under rules with another identity than the recorded one.
    #[error("{}", format_other_rules(mismatch, error))]
    PlayedWithOtherRules {
        /// The replay's identity, and that of the rules that ran.
        mismatch: Box<IdentityMismatch>,
        /// The failure.
        error: Box<Error>,
    },
    /// Neither a module nor the native rules have the requested version.
    #[error(
        "there are no rules of version {version}: see `rules list`{}",
        format_module_errors(broken_modules)
    )]
    NoSuchRules {
        /// The requested rules version.
        version: u32,
        /// The modules that did not load.
        broken_modules: Vec<ModuleError>,
    },
    /// A rules module does not load.
    #[error(transparent)]
    Module(#[from] ModuleError),
    /// A rules module does not reproduce the replay.
    #[error("rules module {module}: {error}")]
    InModule {
        /// The module's file.
        module: String,
        /// The failure.
        error: Box<Error>,
    },
    /// The game refuses the replay's setup.
    #[error("the replay's match cannot start: {0}")]
    Setup(#[from] SetupError),
    /// The simulation does not give the recorded checksum. Every earlier turn does.
    #[error("checksum mismatch at turn {turn}: recorded {recorded:08x}, computed {computed:08x}")]
    Mismatch {
        /// The first turn that differs.
        turn: u32,
        /// The low 32 bits of the recorded checksum.
        recorded: u32,
        /// The low 32 bits of the simulation's.
        computed: u32,
    },
    /// A keyframe is intact, and the rules refuse its state.
    #[error("the keyframe before turn {turn} does not load: {reason}")]
    InvalidState {
        /// The keyframe's turn.
        turn: u32,
        /// The rules' reason.
        reason: DecodeError,
    },
    /// A turn is intact, and the rules cannot decode one of its commands.
    #[error("a command of turn {turn} does not decode: {reason}")]
    InvalidCommand {
        /// The turn.
        turn: u32,
        /// The decoder's message.
        reason: String,
    },
    /// The rules crashed in a tick.
    #[error(transparent)]
    Crash(Crash),
    /// The rules crashed outside a tick, with this message.
    #[error("the rules crashed: {0}")]
    Panic(String),
    /// The replay does not hold the requested turn.
    #[error("the replay has no turn {turn}: it holds {available}")]
    NoSuchTurn {
        /// The requested turn.
        turn: u32,
        /// A description of the turns that it holds.
        available: String,
    },
    /// A log to continue, or turns to add to one, belong to another match or to a fork.
    #[error("the recorded turns belong to another history of the match")]
    OtherHistory,
    /// A record does not follow the one before it.
    #[error("the log expects turn {expected}, and was given turn {actual}")]
    OutOfOrder {
        /// The record's turn.
        actual: u32,
        /// The log's next turn.
        expected: u32,
    },
    /// A value exceeds one of the format's limits.
    #[error("{subject} of {bytes} bytes is past the limit of {limit}")]
    TooLarge {
        /// What the value is.
        subject: &'static str,
        /// Its size.
        bytes: usize,
        /// The maximum size.
        limit: usize,
    },
}

fn format_module_errors(errors: &[ModuleError]) -> String {
    errors.iter().map(|error| format!("; {error}")).collect()
}

fn format_other_rules(mismatch: &IdentityMismatch, error: &Error) -> String {
    if mismatch.required.is_compatible_with(&mismatch.available) {
        format!("{error} (it was recorded by {mismatch})")
    } else {
        format!("this replay needs {mismatch}: {error}")
    }
}

/// Where and how a log is corrupt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the replay is corrupt at turn {turn}: {reason}")]
pub struct Corruption {
    /// The first turn that cannot be trusted.
    pub turn: u32,
    /// What is wrong there.
    pub reason: String,
}

impl Error {
    /// The turn at which playing stopped, if the error is about one.
    pub fn turn(&self) -> Option<u32> {
        match self {
            Self::Corrupt(Corruption { turn, .. })
            | Self::Crash(Crash { turn, .. })
            | Self::Mismatch { turn, .. }
            | Self::InvalidState { turn, .. }
            | Self::InvalidCommand { turn, .. } => Some(*turn),
            Self::PlayedWithOtherRules { error, .. } | Self::InModule { error, .. } => error.turn(),
            _ => None,
        }
    }

    /// Runs `work`, and returns a panic of the rules or a trap of their module as [`Error::Panic`].
    pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        warstep_engine::catch_panic(work).map_err(Self::Panic)?
    }

    pub(crate) fn corrupt(turn: u32, reason: impl ToString) -> Self {
        Corruption { turn, reason: reason.to_string() }.into()
    }

    /// Adds the file to an I/O error.
    pub(crate) fn in_file(self, path: impl Into<PathBuf>) -> Self {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Self::Exists(path.into())
            }
            Self::Io(error) => Self::File { path: path.into(), error },
            other => other,
        }
    }

    pub(crate) fn check_size(
        subject: &'static str,
        bytes: usize,
        limit: usize,
    ) -> Result<(), Self> {
        if bytes <= limit { Ok(()) } else { Err(Self::TooLarge { subject, bytes, limit }) }
    }
}

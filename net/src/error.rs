//! Why a match cannot be started or joined.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use warstep_engine::SetupError;
use warstep_replays::Corruption;

/// Why a match cannot be started or joined, in words for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting makes no sense. The text says which values do.
    #[error("{0}")]
    Setting(String),
    /// The game refuses the setup.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The socket cannot be opened.
    #[error("cannot listen on {address}: {error}")]
    Listen {
        /// Where it was to listen.
        address: SocketAddr,
        /// What the system said.
        error: io::Error,
    },
    /// The text is no invite.
    #[error("this is not a whole Warstep invite: copy all of it, from `warstep:` to its end")]
    Invite,
    /// No match that this user was in has left a rejoin token.
    #[error("there is no match to rejoin")]
    NoRejoinToken,
    /// A running process holds the rejoin token.
    #[error("another process is playing that seat: it has locked {}", .0.display())]
    RejoinTokenLocked(PathBuf),
    /// The rejoin token cannot be read, or cannot be updated.
    #[error("cannot use the rejoin token {}: {error}", path.display())]
    RejoinToken {
        /// The token's file, or its directory.
        path: PathBuf,
        /// The reason.
        error: io::Error,
    },
    /// The file to resume is of a match that this user can still play in.
    #[error(
        "{} is of a match that you are still playing as seat {seat}: leave that match first",
        path.display()
    )]
    LiveMatch {
        /// The file.
        path: PathBuf,
        /// The user's seat.
        seat: warstep_engine::Seat,
    },
    /// A replay or a saved game cannot be read or written.
    #[error(transparent)]
    Replay(#[from] warstep_replays::Error),
    /// The file to resume cannot be played to its end.
    #[error("{}: {error}", path.display())]
    Resume {
        /// The file.
        path: PathBuf,
        /// The reason.
        error: warstep_replays::Error,
    },
    /// The file to resume is corrupt after some turns that still play.
    #[error(
        "{0}: {corruption}; to continue from before it, run \
         `replay branch {0} --turn {1} --out SAVE` and resume SAVE",
        path.display(), corruption.turn - 1
    )]
    CorruptResume {
        /// The file.
        path: PathBuf,
        /// The first corruption, at a turn above 0.
        corruption: Corruption,
    },
    /// Neither this build nor any of its modules has the rules of the match.
    #[error("the match uses {0}")]
    OtherRules(String),
    /// Another peer sent something that cannot be decoded.
    #[error("a peer sent malformed {0}")]
    Malformed(&'static str),
    /// The system refused a thread or a file.
    #[error(transparent)]
    Io(#[from] io::Error),
}

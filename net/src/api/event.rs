//! What happens to a peer.

use std::fmt;
use std::path::PathBuf;

use warstep_engine::state::Difference;
use warstep_engine::{Crash, Presence, Seat};

use crate::limits::sanitize_line;

/// Something that happened once. Text from others holds no control characters.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// This peer has begun to play or to watch.
    Started {
        /// Its seat, or `None` for a spectator.
        seat: Option<Seat>,
        /// The time of a turn at normal speed.
        turn_ms: u32,
        /// Its delay in turns.
        delay: u8,
    },
    /// A turn is committed. Only a headless peer reports it.
    Turn {
        /// The turn.
        turn: u32,
        /// The checksum after it.
        checksum: u64,
    },
    /// A seat's peer has gone or come back.
    Seat {
        /// The seat.
        seat: Seat,
        /// What became of it.
        presence: Presence,
        /// The turn from which that holds.
        turn: u32,
        /// Why it is gone.
        reason: Option<String>,
    },
    /// Words that this peer's user may read.
    Chat {
        /// Who spoke.
        seat: Option<Seat>,
        /// The speaker's name.
        name: String,
        /// The words.
        text: String,
        /// Whether only allies are shown them.
        allies_only: bool,
    },
    /// The peers' states differ.
    Desync {
        /// The first turn after which they do.
        turn: u32,
        /// The diverged seats.
        seats: Vec<Seat>,
        /// The first field that differs, if the other state could be fetched.
        difference: Option<Difference>,
        /// The report's file.
        report: Option<PathBuf>,
    },
    /// A diverged seat has taken the agreed state.
    Repaired {
        /// The turn of the desync.
        turn: u32,
        /// The seat.
        seat: Seat,
    },
    /// These inputs of this peer will never run.
    Undelivered {
        /// Each one, in words.
        commands: Vec<String>,
    },
    /// The rules crashed, which ends the match before that turn.
    Crash {
        /// Where and why.
        crash: Crash,
        /// The report's file, from which `verify` reproduces the crash.
        report: Option<PathBuf>,
    },
    /// The match continues under a new id, without a quorum of its members.
    Fork {
        /// The first turn that may differ from the parent's.
        turn: u32,
        /// The fork's id.
        match_id: u64,
        /// The id of the history that it has left.
        parent_match_id: u64,
        /// Its members.
        seats: Vec<Seat>,
    },
    /// This peer has left the history that it played, and continues in another.
    Merged {
        /// The number of turns that both have in common.
        shared_turns: u32,
        /// The id that it continues under.
        match_id: u64,
        /// The id that it has left.
        previous_match_id: u64,
        /// The file that keeps the turns of the history that it has left.
        replay: Option<PathBuf>,
    },
    /// A spectator of any player has joined or left.
    Spectator {
        /// Its name, which may be empty.
        name: String,
        /// Whether it has joined, as opposed to left.
        has_joined: bool,
    },
    /// The match is saved in this file, which is on disk.
    Saved(PathBuf),
    /// Something failed that does not stop the match, such as writing the replay.
    Warning(String),
}

pub(super) fn format_seats(seats: &[Seat]) -> String {
    Vec::from_iter(seats.iter().map(Seat::to_string)).join(" and ")
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started { seat: None, .. } => write!(f, "Watching the match"),
            Self::Started { seat: Some(seat), turn_ms, delay } => {
                write!(f, "Playing seat {seat}: {turn_ms} ms a turn, delay {delay}")
            }
            Self::Turn { turn, checksum } => write!(f, "Turn {turn}: {checksum:016x}"),
            Self::Seat { seat, presence, turn, reason } => {
                let what = match presence {
                    Presence::Away => "is away",
                    Presence::Back => "is back",
                    Presence::Left => "has left",
                    Presence::Computer => "is the computer's",
                };
                write!(f, "Seat {seat} {what} from turn {turn}")?;
                reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
            }
            Self::Chat { name, text, allies_only: false, .. } => write!(f, "{name}: {text}"),
            Self::Chat { name, text, .. } => write!(f, "{name} (to allies): {text}"),
            Self::Desync { turn, seats, difference, report } => {
                let seats = format_seats(seats);
                write!(f, "Desync at turn {turn}: seat {seats} differs")?;
                difference
                    .iter()
                    .try_for_each(|field| write!(f, " in {}", sanitize_line(&field.to_string())))?;
                report.iter().try_for_each(|path| write!(f, " (report: {})", path.display()))
            }
            Self::Repaired { turn, seat } => write!(f, "Seat {seat} is repaired from turn {turn}"),
            Self::Undelivered { commands } => match commands.as_slice() {
                [command] => write!(f, "A command was not delivered: {command}"),
                _ => write!(f, "{} commands were not delivered", commands.len()),
            },
            Self::Crash { crash, report } => {
                write!(f, "The match has stopped: {}", sanitize_line(&crash.to_string()))?;
                report.iter().try_for_each(|path| write!(f, " (report: {})", path.display()))
            }
            Self::Fork { turn, match_id, seats, .. } => {
                write!(
                    f,
                    "The match has forked at turn {turn}: seat {} continues as match {match_id:016x}",
                    format_seats(seats)
                )
            }
            Self::Merged { shared_turns, match_id, replay, .. } => {
                write!(
                    f,
                    "Joining match {match_id:016x}, which differs from turn {shared_turns} on"
                )?;
                replay.iter().try_for_each(|path| {
                    write!(f, "; what you played is kept in {}", path.display())
                })
            }
            Self::Spectator { name, has_joined } => {
                let name = if name.is_empty() { "A spectator" } else { name };
                write!(
                    f,
                    "{name} {}",
                    if *has_joined { "is watching" } else { "has stopped watching" }
                )
            }
            Self::Saved(path) => write!(f, "Saved to {}", path.display()),
            Self::Warning(text) => f.write_str(text),
        }
    }
}

//! The trials of a check, and the ways in which they fail.

use std::fmt;

use crate::state::{DecodeError, Difference};
use crate::{Crash, SetupError};

/// The most fields that a fault names.
pub(super) const MAX_FIELDS: usize = 8;

/// One way to play a tick, which must give the same state as playing straight on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trial {
    /// Straight on, in a second copy of the game.
    Twin,
    /// With effects kept, and with every seat's view and statistics taken after each tick.
    Watched,
    /// With only the instructions that every CPU has.
    NoSimd,
    /// On that many threads.
    Threads(usize),
    /// After a trip through the snapshot's bytes.
    Bytes,
    /// After running ahead on right and wrong inputs, and going back.
    Rollback,
    /// In a new `Game` value that is given the snapshot's bytes, as a rejoin or a seek is.
    Cold,
    /// With extra commands: mutated, generated, stale, and from the wrong seat. The game must not
    /// panic, and its states must load and repeat.
    MutatedCommands,
}

impl Trial {
    /// From the plainest to the harshest, so that the first to fail says most about the cause.
    pub const ALL: [Self; 9] = [
        Self::Twin,
        Self::Watched,
        Self::NoSimd,
        Self::Threads(2),
        Self::Threads(8),
        Self::Bytes,
        Self::Rollback,
        Self::Cold,
        Self::MutatedCommands,
    ];

    /// What usually makes this trial the first to fail.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Twin => "hash order, a clock, a static, or random numbers from outside the state",
            Self::Watched => "a `view` that changes something that `step` reads",
            Self::NoSimd => "a kernel whose result depends on the width of its vectors",
            Self::Threads(_) => "work that depends on the number of threads, or on their order",
            Self::Bytes => "a `State` written by hand that leaves a field out",
            Self::Rollback | Self::Cold => {
                "something in the `Game` value that changes and belongs in the state, or a cache \
                 that outlives what it was built from"
            }
            Self::MutatedCommands => "a command that `step` applies without validating it",
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Twin => f.write_str("a second copy of the game"),
            Self::Watched => f.write_str("a copy that is watched"),
            Self::NoSimd => f.write_str("a copy without SIMD"),
            Self::Threads(threads) => write!(f, "a copy on {threads} threads"),
            Self::Bytes => f.write_str("a copy read back from its bytes"),
            Self::Rollback => f.write_str("a copy that rolls back"),
            Self::Cold => f.write_str("a new game given the snapshot"),
            Self::MutatedCommands => f.write_str("a copy given mutated commands"),
        }
    }
}

/// The first place where a trial differs from straight play.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The trial.
    pub trial: Trial,
    /// The tick, counted from 0.
    pub tick: u32,
    /// The first system after which the state differs: `"start"` for `Game::start`, `"restore"`
    /// for a snapshot that does not come back the same, or `None` for code after the last system.
    /// If the states agree, it is `"Game::outcome"`, `"Game::statistics"` or `"Game::view"`.
    pub system: Option<&'static str>,
    /// The first fields that differ there. `ours` is straight play's value.
    pub fields: Vec<Difference>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} differs at tick {}, ", self.trial, self.tick)?;
        match self.system {
            Some(method) if method.starts_with("Game::") => writeln!(f, "in `{method}`")?,
            Some(system) => writeln!(f, "in system `{system}`")?,
            None => writeln!(f, "outside any system")?,
        }
        self.fields.iter().try_for_each(|field| writeln!(f, "  {field}"))?;
        write!(f, "Look for {}.", self.trial.advice())
    }
}

/// Why a check did not pass.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The game is not deterministic.
    #[error("{0}")]
    Fault(Fault),
    /// The game refuses a snapshot of its own.
    #[error("the state before tick {tick} does not load: {cause}")]
    Load {
        /// The tick that would have run next.
        tick: u32,
        /// What [`State::read`](crate::State::read) or [`Game::validate`](crate::Game::validate) said.
        cause: DecodeError,
    },
    /// The game panicked.
    #[error("{crash}{}", format_commands(mutated_commands))]
    Crash {
        /// Where it panicked.
        crash: Crash,
        /// The mutated commands of that turn, if it had any.
        mutated_commands: Vec<String>,
    },
    /// Mutated commands gave a state that the game refuses to load.
    #[error(
        "the state after turn {turn} does not load: {cause}{}",
        format_commands(mutated_commands)
    )]
    LoadAfterMutation {
        /// The turn that gave the state.
        turn: u32,
        /// What [`State::read`](crate::State::read) or [`Game::validate`](crate::Game::validate) said.
        cause: DecodeError,
        /// The mutated commands of that turn.
        mutated_commands: Vec<String>,
    },
    /// The match cannot start.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The system gives no more threads.
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

fn format_commands(commands: &[String]) -> String {
    commands.iter().map(|command| format!("\n  after the mutated command of {command}")).collect()
}

impl CheckError {
    /// The fault, if that is what it is.
    pub fn fault(&self) -> Option<&Fault> {
        if let Self::Fault(fault) = self { Some(fault) } else { None }
    }
}

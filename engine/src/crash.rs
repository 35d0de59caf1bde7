//! Turns a panic in a game's rules into a value.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

thread_local! {
    /// The system that this thread is running. A panic leaves it set.
    pub(crate) static CURRENT_SYSTEM: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Where and why a game's `step` panicked, or its module trapped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Crash {
    /// The turn that was running.
    pub turn: u32,
    /// The tick, as in [`Tick::number`](crate::Tick::number).
    pub tick: u32,
    /// The system, if the panic was inside [`Tick::system`](crate::Tick::system).
    pub system: Option<String>,
    /// The panic message.
    pub message: String,
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rules crashed at turn {}, tick {}", self.turn, self.tick)?;
        self.system.iter().try_for_each(|system| write!(f, ", in system `{system}`"))?;
        write!(f, ": {}", self.message)
    }
}

/// Why a tick did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TickError {
    /// The rules crashed. The simulation is unusable until it is
    /// [restarted](crate::Simulation::restart).
    #[error(transparent)]
    Crash(#[from] Crash),
    /// A command does not decode as one of these rules. The simulation is unchanged.
    #[error("a command does not decode: {0}")]
    InvalidCommand(String),
}

/// A panic, or a module's trap, without the position in the match.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Panic {
    pub system: Option<String>,
    pub message: String,
}

impl Panic {
    /// Call it on the thread that panicked.
    pub fn from_payload(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self {
            system: CURRENT_SYSTEM.take().map(str::to_owned),
            message: text.unwrap_or("a panic with no message").to_owned(),
        }
    }

    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Self::from_payload(&*payload))
    }

    pub fn into_crash(self, turn: u32, tick: u32) -> Crash {
        Crash { turn, tick, system: self.system, message: self.message }
    }
}

/// Runs `work`, and returns the message of its panic as an error. Discard any simulation that
/// `work` was using when it panicked.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    Panic::catch(work).map_err(|panic| panic.message)
}

//! Passing events for the window to show and sound.

use serde::{Deserialize, Serialize};
use warstep_engine::{Seat, Vec2};

use crate::KindId;

/// Something that happened on one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    /// What happened.
    pub what: Happening,
    /// Where.
    pub at: Vec2,
    /// The owner of the unit that it happened to, or that fired.
    pub seat: Seat,
    /// The kind of that unit.
    pub kind: KindId,
}

/// The sorts of [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happening {
    /// A unit fired.
    Fired,
    /// A shot landed. The seat and the kind are the shooter's.
    Landed,
    /// A unit was hurt. Only its own team is told, for alerts.
    Hurt,
    /// A unit or a building was destroyed.
    Died,
    /// A unit was trained, or a building finished. Only its own team is told.
    Finished,
    /// A command could not be carried out. Only its own seat is told.
    Refused(Refusal),
}

/// Why something cannot be trained or built, in words for the player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("Not enough ore")]
    Ore,
    #[error("Not enough supply")]
    Supply,
    #[error("Another building is needed first")]
    Needs,
    #[error("The queue is full")]
    QueueFull,
    #[error("Cannot build there")]
    Blocked,
    #[error("Too near to ore")]
    NearOre,
}

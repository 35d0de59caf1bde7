//! What a seat can ask for.

use serde::{Deserialize, Serialize};
use warstep_engine::{Id, Ids, State, Vec2};

use crate::KindId;

/// The most orders that a unit keeps queued, and the most units in a building's queue.
pub const MAX_QUEUE: usize = 16;

/// What a seat can ask for. Any part that it has no right to, or that makes no sense, does nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Gives units an order.
    Order {
        /// The units. Those that cannot obey it, such as a tank told to mine, are left out.
        units: Ids,
        /// What they are to do.
        order: Order,
        /// Whether it waits behind the orders that they have.
        queued: bool,
    },
    /// Pays for a unit and queues it at whichever of the buildings has the shortest queue.
    Train {
        /// The buildings to choose from.
        buildings: Ids,
        /// The unit.
        kind: KindId,
    },
    /// Takes an item off a building's queue, or calls off an unfinished building. All is refunded.
    Cancel {
        /// The building.
        building: Id,
        /// The item's position in the queue.
        item: u8,
    },
    /// Sets where new units go. Workers that are sent to an ore field mine it.
    Rally {
        /// The buildings.
        buildings: Ids,
        /// The place.
        to: Vec2,
    },
    /// Gives up the match.
    Resign,
}

/// What a unit is told to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, State, Serialize, Deserialize)]
pub enum Order {
    /// Stand, chase enemies a short way, and come back.
    Stop,
    /// Stand and fire, and never move.
    Hold,
    /// Go there, whatever is on the way.
    Move(Vec2),
    /// Go there, and fight whatever is on the way.
    AttackMove(Vec2),
    /// Attack-move at the speed of the slowest unit, so that the formation holds.
    March(Vec2),
    /// Attack-move to and fro between here and there.
    Patrol(Vec2),
    /// Follow and fire at one enemy for as long as it is in sight.
    Attack(Id),
    /// Mine an ore field, and then those around it.
    Mine(Id),
    /// Have one worker start a building centred there. Its price is set aside at once.
    Build(KindId, Vec2),
}

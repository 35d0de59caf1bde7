//! What one seat, or an observer, sees at a tick.

use serde::{Deserialize, Serialize};
use warstep_engine::rts::Fog;
use warstep_engine::{Angle, Id, Outcome, Seat, Vec2};

use crate::{KindId, Order};

/// What one seat, or an observer, sees at a tick. Allies share their sight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Ticks that the game has run.
    pub tick: u32,
    /// Whose view it is. An observer sees everything.
    pub seat: Option<Seat>,
    /// The units and buildings in sight, and the enemy buildings that are remembered. Their order
    /// changes from tick to tick.
    pub units: Vec<UnitView>,
    /// More about the seat's own buildings, and about unfinished ones in sight.
    pub buildings: Vec<BuildingView>,
    /// The orders that wait behind the current one, for the seat's own units.
    pub queued: Vec<(Id, Vec<Order>)>,
    /// The ore fields, as last seen.
    pub ore: Vec<OreView>,
    /// The shots in flight.
    pub shots: Vec<ShotView>,
    /// The team's fog. An observer has none.
    pub fog: Option<Fog>,
    /// Every seat.
    pub seats: Vec<SeatView>,
    /// How the match ended, once it has.
    pub outcome: Option<Outcome>,
}

/// A unit or a building.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitView {
    /// Its name, which also gives its owner.
    pub id: Id,
    /// Its kind.
    pub kind: KindId,
    /// Its centre.
    pub position: Vec2,
    /// How far it moved in the last tick. Draw it from `position - step` to `position`.
    pub step: Vec2,
    /// Where it, or its gun, points.
    pub facing: Angle,
    /// Its health.
    pub health: u16,
    /// Its order, if it is the seat's own. An idle unit has [`Order::Stop`].
    pub order: Option<Order>,
    /// Whether it has a target in range.
    pub engaged: bool,
    /// Whether it is a worker with a load of ore.
    pub laden: bool,
    /// Whether it is a building out of sight, as last seen.
    pub remembered: bool,
}

/// The work of a building.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildingView {
    /// The building.
    pub id: Id,
    /// Whether it has been finished.
    pub finished: bool,
    /// Ticks spent on the building itself, or once finished on the first item of its queue.
    pub progress_ticks: u32,
    /// The units that it is to train.
    pub queue: Vec<KindId>,
    /// Where they go.
    pub rally: Option<Vec2>,
}

/// An ore field. It blocks one cell until it runs out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OreView {
    /// Its name, for [`Order::Mine`].
    pub id: Id,
    /// The centre of its cell.
    pub position: Vec2,
    /// The ore in it.
    pub left: u32,
}

/// A shot in flight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShotView {
    /// Who fired.
    pub seat: Seat,
    /// The kind that fired.
    pub kind: KindId,
    /// Where it was fired from.
    pub from: Vec2,
    /// Where it will land.
    pub to: Vec2,
    /// Ticks since it was fired.
    pub flown_ticks: u16,
    /// Ticks in its whole flight.
    pub flight_ticks: u16,
}

/// One seat's standing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatView {
    /// Seats with the same team are allies.
    pub team: u8,
    /// Whether it has lost or resigned.
    pub defeated: bool,
    /// Whether a bot inside the simulation plays it now.
    pub computer: bool,
    /// Its means, if it is the viewer or an ally.
    pub means: Option<Means>,
}

/// What a seat has to spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Means {
    /// The ore in hand, less what is set aside for buildings that workers are on their way to.
    pub ore: u32,
    /// The supply that its units take, queued ones included.
    pub supply: u32,
    /// The supply that its buildings give.
    pub supply_cap: u32,
}

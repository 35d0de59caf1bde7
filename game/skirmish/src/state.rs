//! Everything that changes in a match.

use std::collections::{BTreeMap, VecDeque};

use warstep_engine::rts::{Fog, Leg, Stance, Step};
use warstep_engine::{Id, Outcome, Rng, Seat, State, Vec2, World};

use crate::bot::Brain;
use crate::scenario::{Drill, Member};
use crate::{Content, KindId, Order};

/// Every unit and building has the first four. A building also has `Works`, and a unit of a stress
/// scenario has `Member`.
pub type Components = (Unit, Body, Drive, Mind, Works, Member);

/// Everything that changes in a match.
#[derive(Clone, Debug, State)]
pub struct MatchState {
    /// The units and buildings.
    pub world: World<Components>,
    pub(crate) rng: Rng,
    /// The tasks that wait behind units' current ones. Few units have any.
    pub(crate) queued: BTreeMap<Id, VecDeque<Task>>,
    pub(crate) shots: Vec<Shot>,
    /// One for each ore field of the map, in its order.
    pub(crate) ore: Vec<Ore>,
    pub(crate) seats: Vec<SeatState>,
    pub(crate) teams: Vec<Team>,
    pub(crate) drill: Drill,
    /// Ticks that have run.
    pub(crate) ticks: u32,
    /// The last tick on which anyone mined or was hurt.
    pub(crate) last_activity: u32,
    pub(crate) outcome: Option<Outcome>,
}

/// What an entity is.
#[derive(Clone, Copy, Debug, State)]
pub struct Unit {
    /// Its kind.
    pub kind: KindId,
    /// Its owner's team.
    pub team: u8,
    /// It dies at zero.
    pub health: u16,
}

/// Where an entity is.
#[derive(Clone, Copy, Debug, State)]
pub struct Body {
    /// Its centre.
    pub position: Vec2,
    /// Its move in the last tick.
    pub step: Step,
}

/// What an entity last decided, which it keeps doing until it thinks again.
#[derive(Clone, Copy, Debug, Default, State)]
pub struct Drive {
    pub(crate) want: Step,
    /// Any vector that points the way it faces.
    pub(crate) facing: Step,
    pub(crate) stance: Stance,
    /// Ticks until it thinks again.
    pub(crate) sleep_ticks: u8,
    /// Whether a wall has been in its way since it last thought.
    pub(crate) scraped: bool,
    /// Whether it has a target in range.
    pub(crate) engaged: bool,
}

/// What an entity needs only when it thinks.
#[derive(Clone, Copy, Debug, State)]
pub struct Mind {
    pub(crate) task: Task,
    pub(crate) leg: Option<Leg>,
    /// Where it stood before it began a chase.
    pub(crate) post: Option<Vec2>,
    /// The nearest that it has come to the end of its leg, in eighths of a cell.
    pub(crate) nearest: u16,
    /// For how long it has come no nearer.
    pub(crate) stalled_ticks: u8,
    /// For how much longer it starts no chase.
    pub(crate) calm_ticks: u8,
    /// The tick on which its weapon is loaded, or its digging done.
    pub(crate) ready_at: u32,
    pub(crate) cargo: Cargo,
}

/// What a worker holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, State)]
pub(crate) enum Cargo {
    Empty,
    Digging,
    Ore(u16),
}

/// An order, and one unit's part in it.
#[derive(Clone, Copy, Debug, PartialEq, State)]
pub(crate) struct Task {
    pub order: Order,
    /// Its place in the formation.
    pub offset: Vec2,
    /// The kind whose speed it keeps to.
    pub pace: Option<KindId>,
}

impl From<Order> for Task {
    fn from(order: Order) -> Self {
        Self { order, offset: Vec2::ZERO, pace: None }
    }
}

/// The work of a building.
#[derive(Clone, Debug, State)]
pub struct Works {
    pub(crate) finished: bool,
    /// Ticks spent on the building itself, or once finished on the first item of its queue.
    pub(crate) progress_ticks: u32,
    pub(crate) queue: VecDeque<KindId>,
    pub(crate) rally: Option<Vec2>,
}

#[derive(Clone, Copy, Debug, State)]
pub(crate) struct Shot {
    pub seat: Seat,
    pub kind: KindId,
    pub target: Id,
    pub from: Vec2,
    pub to: Vec2,
    pub flown_ticks: u16,
    pub flight_ticks: u16,
}

#[derive(Clone, Copy, Debug, State)]
pub(crate) struct Ore {
    pub left: u16,
    /// One worker digs at a time.
    pub free_at: u32,
}

#[derive(Clone, Debug, State)]
pub(crate) struct SeatState {
    pub team: u8,
    pub ore: u32,
    pub defeated: bool,
    /// The tick on which its peer went away.
    pub away_since: Option<u32>,
    /// The bot that plays it now.
    pub brain: Option<Brain>,
    pub mined: u32,
    /// How many of each kind it has made, and lost.
    pub made: Vec<u32>,
    pub lost: Vec<u32>,
}

/// What one team knows.
#[derive(Clone, Debug, State)]
pub(crate) struct Team {
    pub fog: Fog,
    /// Enemy buildings as last seen.
    pub remembered: BTreeMap<Id, (Unit, Vec2)>,
    /// The ore in each field as last seen.
    pub ore_seen: Vec<u16>,
}

impl Mind {
    pub(crate) fn new() -> Self {
        Self {
            task: Order::Stop.into(),
            leg: None,
            post: None,
            nearest: u16::MAX,
            stalled_ticks: 0,
            calm_ticks: 0,
            ready_at: 0,
            cargo: Cargo::Empty,
        }
    }

    /// Drops what the unit was doing. It takes up the new task when it next thinks.
    pub(crate) fn begin(&mut self, task: Task) {
        let cargo = if self.cargo == Cargo::Digging { Cargo::Empty } else { self.cargo };
        *self = Self { task, cargo, ready_at: self.ready_at, ..Self::new() };
    }
}

/// The components that every unit and building starts with.
pub(crate) fn basics(
    content: &Content,
    kind: KindId,
    team: u8,
    position: Vec2,
) -> (Unit, Body, Drive, Mind) {
    let stance = if content[kind].is_building() { Stance::Ghost } else { Stance::Yielding };
    (
        Unit { kind, team, health: content[kind].health },
        Body { position, step: Step::ZERO },
        Drive { stance, ..Drive::default() },
        Mind::new(),
    )
}

impl MatchState {
    /// Adds an idle unit, at no cost.
    pub fn spawn_unit(
        &mut self,
        content: &Content,
        seat: Seat,
        kind: KindId,
        position: Vec2,
    ) -> Id {
        self.world.spawn(seat, basics(content, kind, self.team_of(seat), position))
    }

    /// Adds a building, at no cost. An unfinished one starts with a tenth of its health, and gains
    /// the rest as it rises.
    pub fn spawn_building(
        &mut self,
        content: &Content,
        seat: Seat,
        kind: KindId,
        centre: Vec2,
        finished: bool,
    ) -> Id {
        let (mut unit, body, drive, mind) = basics(content, kind, self.team_of(seat), centre);
        if !finished {
            unit.health = unit.health.div_ceil(10);
        }
        let works = Works { finished, progress_ticks: 0, queue: VecDeque::new(), rally: None };
        self.world.spawn(seat, (unit, body, drive, mind, works))
    }

    pub(crate) fn remove(&mut self, id: Id) {
        self.world.despawn(id);
        self.queued.remove(&id);
    }

    /// Starts a task now, whatever is queued.
    pub(crate) fn assign(&mut self, id: Id, task: Task) {
        if let Some((mind, drive)) = self.world.query_one_mut::<(&mut Mind, &mut Drive)>(id) {
            mind.begin(task);
            drive.sleep_ticks = 0;
        }
    }

    pub(crate) fn team_of(&self, seat: Seat) -> u8 {
        self.seats[seat.index()].team
    }

    /// Whether a seat's team can see a place.
    pub(crate) fn sees(&self, seat: Seat, place: Vec2) -> bool {
        self.teams[usize::from(self.team_of(seat))].fog.visible.has(place.cell())
    }
}

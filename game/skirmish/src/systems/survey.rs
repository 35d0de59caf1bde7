//! What the systems look up about buildings, ore and a seat's means.

use warstep_engine::rts::Footprint;
use warstep_engine::{Id, Seat, Vec2, num, ratio};

use crate::state::{Body, MatchState, Mind, Unit, Works};
use crate::{Content, KindId, Means, Order, Refusal, Skirmish};

/// A building, as of the last survey.
#[derive(Clone, Copy, Debug)]
pub struct Building {
    pub id: Id,
    pub kind: KindId,
    pub footprint: Footprint,
    pub finished: bool,
}

impl Skirmish {
    /// Brings the list of buildings and the pathfinder up to date with the state.
    pub(crate) fn survey(&mut self, state: &MatchState) {
        self.buildings.clear();
        for (&id, unit, body, works) in &mut state.world.query::<(&Id, &Unit, &Body, &Works)>() {
            let footprint = Footprint::around(body.position, self.rules.content[unit.kind].size);
            self.buildings.push(Building {
                id,
                kind: unit.kind,
                footprint,
                finished: works.finished,
            });
        }
        let ore = self.fields(state).map(|(_, at)| Footprint::around(at, 1));
        let obstacles: Vec<_> =
            self.buildings.iter().map(|building| building.footprint).chain(ore).collect();
        self.paths.set_obstacles(&obstacles);
    }

    /// The fields that have ore left, and their centres.
    pub(crate) fn fields(&self, state: &MatchState) -> impl Iterator<Item = (Id, Vec2)> {
        let fields =
            state.ore.iter().zip(&self.rules.map.ore).zip(0..).filter(|((ore, _), _)| ore.left > 0);
        fields.map(|((_, &cell), index)| (Id::new(Seat::NEUTRAL, index), Vec2::cell_centre(cell)))
    }

    /// An open place beside a building, on the side that faces `towards`.
    pub(crate) fn door(&self, building: Footprint, towards: Vec2) -> Vec2 {
        let outwards = (towards - building.centre()).with_length(num(building.size.into()));
        let door =
            building.nearest(building.centre() + outwards) + outwards.with_length(ratio(3, 4));
        match self.paths.terrain().is_open(door.cell()) {
            true => door,
            false => self.paths.nearest_open(door, Some(towards)).unwrap_or(building.centre()),
        }
    }

    /// Whether a seat can pay for a kind, and has what it needs.
    pub(crate) fn check_means(
        &self,
        means: Means,
        seat: Seat,
        kind: KindId,
    ) -> Result<(), Refusal> {
        let has = |needed| {
            self.buildings
                .iter()
                .any(|it| it.kind == needed && it.finished && it.id.owner() == seat)
        };
        self.rules.check_price(means, kind, has)
    }
}

/// What each seat has to spend. It is worked out, not stored, so no refund can be forgotten.
pub fn means(content: &Content, state: &MatchState) -> Vec<Means> {
    let mut all: Vec<Means> =
        state.seats.iter().map(|seat| Means { ore: seat.ore, ..Means::default() }).collect();
    for (id, unit, mind, works) in &mut state.world.query::<(&Id, &Unit, &Mind, Option<&Works>)>() {
        let (means, kind) = (&mut all[id.owner().index()], &content[unit.kind]);
        means.supply += kind.supply;
        if let Some(works) = works.filter(|works| works.finished) {
            means.supply_cap = (means.supply_cap + kind.gives_supply).min(content.supply_limit);
            means.supply += works.queue.iter().map(|&queued| content[queued].supply).sum::<u32>();
        }
        if kind.mining.is_some() {
            for task in state.queued.get(id).into_iter().flatten().chain([&mind.task]) {
                if let Order::Build(planned, _) = task.order {
                    means.ore = means.ore.saturating_sub(content[planned].cost);
                }
            }
        }
    }
    all
}

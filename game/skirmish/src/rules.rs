//! What never changes in a match, and the checks that the window shares with the simulation.

use warstep_engine::rts::Footprint;
use warstep_engine::{Seat, Setup, SetupError, Vec2};

use crate::{
    Content, DEFAULT_CONTENT, FileError, KindId, MAPS, Map, Means, Refusal, Scenario, View,
};

/// How many cells a base keeps from ore, so that mining always takes a walk.
const ORE_CLEARANCE: u8 = 3;

/// What never changes in a match.
#[derive(Clone, Debug)]
pub struct Rules {
    /// The kinds of unit and building.
    pub content: Content,
    /// The map.
    pub map: Map,
    /// The stress scenario that takes the place of the skirmish, if any.
    pub scenario: Option<Scenario>,
}

/// Why the first bases cannot be placed.
pub(crate) struct PlacementError {
    /// The row of the start, unless the cause is the map as a whole.
    row: Option<usize>,
    pub cause: String,
}

impl Rules {
    /// Reads the map, the content and the scenario. A setup that names none gets the defaults.
    pub fn from_setup(setup: &Setup) -> Result<Self, SetupError> {
        let text = |role: &str| setup.files.get(role).map(String::as_str);
        let content = Content::parse(text("content").unwrap_or(DEFAULT_CONTENT));
        let content = content.map_err(|error| SetupError(format!("the content: {error}")))?;
        let scenario = Scenario::from_setup(setup)?;
        let map_text = || text("map").unwrap_or_else(|| default_map(setup.players.len()).1);
        let map = match scenario.and_then(|scenario| scenario.own_map(setup)) {
            Some(map) if text("map").is_none() => map,
            _ => Map::parse(map_text()).map_err(|error| SetupError(format!("the map: {error}")))?,
        };
        let rules = Self { content, map, scenario };
        if scenario.is_none() {
            rules.first_bases(setup.players.len()).map_err(|error| {
                let line = Map::find_line(map_text(), error.row);
                SetupError(FileError { line, cause: error.cause }.to_string())
            })?;
        }
        Ok(rules)
    }

    /// Where each seat's first base stands.
    pub(crate) fn first_bases(&self, seats: usize) -> Result<Vec<Footprint>, PlacementError> {
        let Map { name, starts, ore, .. } = &self.map;
        if starts.len() < seats {
            let cause =
                format!("the map {name:?} has {} starts, too few for {seats} seats", starts.len());
            return Err(PlacementError { row: None, cause });
        }
        let mut placed = Vec::new();
        for (&start, number) in starts.iter().zip(1..=seats) {
            let (centre, ore) =
                (Vec2::cell_centre(start), ore.iter().copied().map(Vec2::cell_centre));
            let site = self.check_ground(self.content.base, centre, placed.iter().copied(), ore);
            let no_room = |refusal| PlacementError {
                row: Some(start[1] as usize),
                cause: format!(
                    "there is no room for a base at start {number}, in column {}: {refusal}",
                    start[0] + 1
                ),
            };
            placed.push(site.map_err(no_room)?);
        }
        Ok(placed)
    }

    /// Whether the viewer can pay for a kind, and has what it needs.
    pub fn check_means(&self, view: &View, kind: KindId) -> Result<(), Refusal> {
        let means = view.seat.and_then(|seat| view.seats[seat.index()].means).unwrap_or_default();
        self.check_price(means, kind, |needed| {
            view.seat.is_some_and(|seat| view.has_finished(seat, needed))
        })
    }

    /// Where a building centred on `centre` would stand, if the viewer knows of nothing in the way.
    pub fn check_site(
        &self,
        view: &View,
        kind: KindId,
        centre: Vec2,
    ) -> Result<Footprint, Refusal> {
        let buildings = view.units.iter().filter(|unit| self.content[unit.kind].is_building());
        let buildings =
            buildings.map(|unit| Footprint::around(unit.position, self.content[unit.kind].size));
        self.check_ground(kind, centre, buildings, view.ore.iter().map(|field| field.position))
    }

    pub(crate) fn check_price(
        &self,
        means: Means,
        kind: KindId,
        has_finished: impl Fn(KindId) -> bool,
    ) -> Result<(), Refusal> {
        let kind = &self.content[kind];
        if !kind.needs.is_none_or(has_finished) {
            Err(Refusal::Needs)
        } else if means.ore < kind.cost {
            Err(Refusal::Ore)
        } else if kind.supply > 0 && means.supply + kind.supply > means.supply_cap {
            Err(Refusal::Supply)
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_ground(
        &self,
        kind: KindId,
        centre: Vec2,
        mut buildings: impl Iterator<Item = Footprint>,
        ore: impl Iterator<Item = Vec2>,
    ) -> Result<Footprint, Refusal> {
        let kind = &self.content[kind];
        let site = Footprint::around(centre, kind.size);
        if !site.cells().all(|cell| self.map.at(cell).is_open())
            || buildings.any(|other| other.overlaps(site))
        {
            return Err(Refusal::Blocked);
        }
        for field in ore.map(|position| Footprint::around(position, 1)) {
            if field.overlaps(site) {
                return Err(Refusal::Blocked);
            } else if kind.is_base && field.grown(ORE_CLEARANCE).overlaps(site) {
                return Err(Refusal::NearOre);
            }
        }
        Ok(site)
    }
}

impl View {
    fn has_finished(&self, seat: Seat, kind: KindId) -> bool {
        let mut owned =
            self.units.iter().filter(|unit| unit.kind == kind && unit.id.owner() == seat);
        owned.any(|unit| {
            self.buildings.iter().any(|building| building.id == unit.id && building.finished)
        })
    }
}

/// The first built-in map with room for that many seats, as its name and its text.
pub fn default_map(seats: usize) -> (&'static str, &'static str) {
    let has_room =
        |(_, text): &&(&str, &str)| Map::parse(text).is_ok_and(|map| map.starts.len() >= seats);
    *MAPS.iter().find(has_room).unwrap_or(&MAPS[0])
}

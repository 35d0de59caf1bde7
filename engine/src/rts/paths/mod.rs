//! Routes over a graph of sectors, with flow fields that all units with one goal share.

mod crossings;
mod field;
mod flow;
mod leg;
mod sectors;

use std::collections::BTreeSet;

use flow::Flow;
pub use leg::{Leg, Trip};
use sectors::Sectors;

use super::{Footprint, MAX_MAP_SIDE, Terrain};
use crate::{Vec2, Workers};

#[expect(clippy::disallowed_types, reason = "no result depends on the order of these caches")]
type Lookup<K, V> = rustc_hash::FxHashMap<K, V>;

/// A flow that goes unused for this many calls of [`Paths::next_legs`] is dropped.
const KEEP_FOR: u64 = 48;
const MOST_STAND_INS: usize = 1 << 16;
const JOB_TRIPS: usize = 256;

/// The terrain with its obstacles, and the sectors made from it.
#[derive(Clone, Debug)]
struct Ground {
    terrain: Terrain,
    sectors: Sectors,
}

/// Finds ways across a map. It is a cache: every answer depends only on the terrain, the
/// obstacles and the question, so it needs no saving and stays warm through a rollback.
///
/// ```
/// use warstep_engine::Vec2;
/// use warstep_engine::rts::{Paths, Terrain};
///
/// // A wall down the middle, with a gap at the bottom.
/// let mut paths = Paths::new(Terrain::new(40, 40, |[x, y]| x != 20 || y > 36));
/// let route = paths.route(Vec2::cell_centre([5, 5]), Vec2::cell_centre([35, 5])).unwrap();
/// assert!(route.windows(2).all(|leg| paths.terrain().is_clear(leg[0], leg[1])));
/// ```
#[derive(Clone, Debug)]
pub struct Paths {
    bare: Terrain,
    obstacles: Vec<Footprint>,
    ground: Ground,
    flows: Lookup<[i32; 2], Flow>,
    /// For a goal that a connected area cannot reach, that area's nearest cell.
    stand_ins: Lookup<([i32; 2], u32), [i32; 2]>,
    calls: u64,
    work: u64,
}

impl Paths {
    /// Prepares a map with no obstacles on it.
    pub fn new(terrain: Terrain) -> Self {
        Self {
            bare: terrain.clone(),
            obstacles: Vec::new(),
            ground: Ground { sectors: Sectors::new(&terrain), terrain },
            flows: Lookup::default(),
            stand_ins: Lookup::default(),
            calls: 0,
            work: 0,
        }
    }

    /// The terrain with the obstacles on it.
    #[inline]
    pub fn terrain(&self) -> &Terrain {
        &self.ground.terrain
    }

    /// Says where the buildings stand. Call it on each tick with the state's own list, so that a
    /// restore is noticed. Only the sectors and flows near a change are worked out again.
    pub fn set_obstacles(&mut self, obstacles: &[Footprint]) {
        if obstacles == self.obstacles {
            return;
        }
        let (old, new) = (BTreeSet::from_iter(&self.obstacles), BTreeSet::from_iter(obstacles));
        let mut changed = BTreeSet::new();
        for footprint in old.symmetric_difference(&new) {
            let around = footprint.grown(2);
            let near: Vec<_> =
                obstacles.iter().filter(|other| other.overlaps(around.grown(1))).collect();
            let (low, high) = (around.corner, around.corner.map(|c| c + i32::from(around.size)));
            self.ground.terrain.rebuild(low, high, |corner| {
                self.bare.is_open(corner)
                    && !near.iter().any(|it| it.overlaps(Footprint { corner, size: 1 }))
            });
            changed.extend(self.ground.sectors.covering(low, high));
        }
        self.obstacles = obstacles.to_vec();
        if !changed.is_empty() {
            self.flows.retain(|_, flow| !changed.iter().any(|&sector| flow.depends_on(sector)));
            self.stand_ins.clear();
            self.ground.sectors.rebuild(&self.ground.terrain, changed);
        }
    }

    /// The next leg of each trip. Call it once a tick, with as many trips as the tick can afford.
    pub fn next_legs(&mut self, trips: &[Trip], workers: &Workers) -> Vec<Leg> {
        self.calls += 1;
        if self.calls.is_multiple_of(KEEP_FOR / 4) {
            self.flows.retain(|_, flow| flow.used_at + KEEP_FOR > self.calls);
        }
        if self.stand_ins.len() > MOST_STAND_INS {
            self.stand_ins.clear();
        }
        let mut legs: Vec<Leg> =
            trips.iter().map(|trip| Leg { to: trip.from, last: true }).collect();
        let connected = workers.map(trips.chunks(JOB_TRIPS), |trips| {
            Vec::from_iter(trips.iter().map(|trip| self.connects(trip.from, trip.goal)))
        });
        let mut asked = Vec::with_capacity(trips.len());
        for ((index, &trip), connected) in trips.iter().enumerate().zip(connected.concat()) {
            let goal = if connected { Some(trip.goal) } else { self.stand_in(trip) };
            asked.extend(goal.map(|goal| (index, Trip { goal, ..trip })));
        }
        // From the top of the map down, which is how threads share the units too.
        asked.sort_by_cached_key(|(_, trip)| {
            let [x, y] = trip.goal.cell();
            y * MAX_MAP_SIDE as i32 + x
        });
        let groups = asked.chunk_by(|a, b| a.1.goal.cell() == b.1.goal.cell());
        let jobs: Vec<_> =
            groups.map(|group| (self.flows.remove(&group[0].1.goal.cell()), group)).collect();
        let answers = workers.map(jobs, |(mut flow, group)| {
            let legs = group.iter().map(|&(index, trip)| (index, self.ground.leg(&mut flow, trip)));
            (legs.collect::<Vec<_>>(), flow)
        });
        for (answered, flow) in answers {
            answered.into_iter().for_each(|(index, leg)| legs[index] = leg);
            if let Some(mut flow) = flow {
                self.work += std::mem::take(&mut flow.work);
                flow.used_at = self.calls;
                self.flows.insert(flow.goal, flow);
            }
        }
        legs
    }

    /// The corners of the way that a lone unit walks, with both ends, if there is a way.
    pub fn route(&mut self, from: Vec2, goal: Vec2) -> Option<Vec<Vec2>> {
        if !self.connects(from, goal) {
            return None;
        }
        let (mut flow, mut points) = (None, vec![from]);
        loop {
            let trip = Trip { from: points[points.len() - 1], goal, offset: Vec2::ZERO };
            let leg = self.ground.leg(&mut flow, trip);
            points.push(leg.to);
            if leg.last {
                return Some(points);
            }
        }
    }

    /// Whether a unit can walk from one place to the other.
    pub fn connects(&self, from: Vec2, to: Vec2) -> bool {
        self.area(from).is_some_and(|area| self.area(to) == Some(area))
    }

    /// The centre of the open cell nearest to `place`. With `connected_to`, only cells that can be
    /// reached from there count.
    pub fn nearest_open(&self, place: Vec2, connected_to: Option<Vec2>) -> Option<Vec2> {
        let area = connected_to.and_then(|from| self.area(from));
        self.ground
            .sectors
            .nearest_open(self.terrain(), self.on_map(place), area)
            .map(Vec2::cell_centre)
    }

    /// How many portals and cells [`Paths::next_legs`] has worked through. It depends on how warm
    /// the cache was, so it must not reach the state.
    pub fn work(&self) -> u64 {
        self.work
    }

    fn area(&self, place: Vec2) -> Option<u32> {
        self.terrain().is_open(place.cell()).then(|| self.ground.sectors.area(place.cell()))
    }

    fn on_map(&self, place: Vec2) -> [i32; 2] {
        [0, 1].map(|axis| place.cell()[axis].clamp(0, self.terrain().size()[axis] as i32 - 1))
    }

    /// The nearest place to the goal that can be reached. A unit inside a wall has none.
    fn stand_in(&mut self, trip: Trip) -> Option<Vec2> {
        let area = self.area(trip.from)?;
        let (goal, Ground { terrain, sectors }) = (self.on_map(trip.goal), &self.ground);
        let search = || {
            sectors.nearest_open(terrain, goal, Some(area)).expect("the unit stands in the area")
        };
        Some(Vec2::cell_centre(*self.stand_ins.entry((goal, area)).or_insert_with(search)))
    }
}

impl Ground {
    /// Goes straight where it can, and makes the flow only where it cannot.
    fn leg(&self, flow: &mut Option<Flow>, trip: Trip) -> Leg {
        let place = self.terrain.clip(trip.goal, trip.goal + trip.offset);
        if self.terrain.is_clear(trip.from, place) {
            return Leg { to: place, last: true };
        }
        flow.get_or_insert_with(|| Flow::new(self, trip.goal.cell(), trip.from.cell()))
            .leg(self, trip)
    }
}

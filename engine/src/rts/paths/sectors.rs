//! The map as a graph of sectors, joined by portals.

use std::ops::Range;

use super::crossings;
use super::field::{CELLS, Field, Moves, SIDE, local};
use crate::rts::Terrain;
use crate::rts::terrain::AROUND;

/// The widest portal. A route is costed through a portal's middle, so wider ones give worse routes.
const PORTAL_WIDTH: i32 = 8;

/// A run of cells on a sector's edge that are open on both sides of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Portal {
    /// The edge, as an index into `AROUND`.
    pub side: u8,
    start: u8,
    len: u8,
    pub region: u8,
}

/// The cell at a position along one edge of a sector.
fn on_edge(side: u8, along: i32) -> [i32; 2] {
    [[SIDE - 1, along], [0, along], [along, SIDE - 1], [along, 0]][usize::from(side)]
}

impl Portal {
    /// Its middle cell, counted from the sector's corner.
    pub fn middle(self) -> [i32; 2] {
        on_edge(self.side, (self.start + self.len / 2).into())
    }

    /// Each cell, and how many steps it is from the middle.
    pub fn cells(self) -> impl Iterator<Item = ([i32; 2], u32)> {
        (0..self.len).map(move |i| {
            (on_edge(self.side, (self.start + i).into()), i.abs_diff(self.len / 2).into())
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sector {
    /// Sorted by side, and then along it.
    pub portals: Vec<Portal>,
    side_starts: [u8; 4],
    /// The cost inside the sector between each two portals.
    costs: Vec<u16>,
    /// A region is a part of the sector that is connected inside it. Most sectors have just one.
    regions: Option<Box<[u8; CELLS]>>,
    region_count: u8,
    /// Where its regions start in `Sectors::areas`.
    first_region: u32,
}

impl Sector {
    fn new(terrain: &Terrain, [left, top]: [i32; 2]) -> Self {
        let is_open = |[x, y]: [i32; 2]| terrain.is_open([left + x, top + y]);
        let open: [bool; CELLS] =
            std::array::from_fn(|cell| is_open([cell as i32 % SIDE, cell as i32 / SIDE]));
        let moves = open.contains(&false).then(|| Moves::new(terrain, [left, top]));
        let mut sector = Self { region_count: 1, ..Self::default() };
        if let Some(moves) = &moves {
            sector.label_regions(moves, open);
        }
        for side in 0..4_u8 {
            sector.side_starts[usize::from(side)] = sector.portals.len() as u8;
            let [dx, dy] = AROUND[usize::from(side)];
            let mut joined = false;
            for along in 0..SIDE {
                let [x, y] = on_edge(side, along);
                let crossable = is_open([x, y]) && is_open([x + dx, y + dy]);
                let region = sector.region(local([x, y]));
                match sector.portals.last_mut() {
                    Some(portal) if crossable && joined && along % PORTAL_WIDTH != 0 => {
                        portal.len += 1
                    }
                    _ if crossable => {
                        sector.portals.push(Portal { side, start: along as u8, len: 1, region })
                    }
                    _ => {}
                }
                joined = crossable;
            }
        }
        let middles = Vec::from_iter(sector.portals.iter().map(|portal| portal.middle()));
        sector.costs = match &moves {
            Some(moves) => crossings::costs(moves, &middles),
            None => crossings::open_costs(&middles),
        };
        sector
    }

    fn label_regions(&mut self, moves: &Moves, mut unlabelled: [bool; CELLS]) {
        let mut regions = [0; CELLS];
        self.region_count = 0;
        while let Some(first) = unlabelled.iter().position(|&is| is) {
            let field = Field::towards(moves, first as u8);
            for cell in (first..CELLS).filter(|&cell| field.cost(cell as u8).is_some()) {
                (regions[cell], unlabelled[cell]) = (self.region_count, false);
            }
            self.region_count += 1;
        }
        self.regions = (self.region_count > 1).then(|| Box::new(regions));
    }

    #[inline]
    pub fn region(&self, cell: u8) -> u8 {
        self.regions.as_ref().map_or(0, |regions| regions[usize::from(cell)])
    }

    /// The cost from one portal to each of the others.
    #[inline]
    pub fn costs_from(&self, portal: usize) -> &[u16] {
        &self.costs[portal * self.portals.len()..][..self.portals.len()]
    }

    fn all_regions(&self) -> Range<usize> {
        self.first_region as usize..self.first_region as usize + usize::from(self.region_count)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Sectors {
    across: i32,
    down: i32,
    pub all: Vec<Sector>,
    /// For each region, a number that it shares with just those that it is connected to.
    areas: Vec<u32>,
}

impl Sectors {
    pub fn new(terrain: &Terrain) -> Self {
        let [across, down] = terrain.size().map(|cells| cells.div_ceil(SIDE as u32) as i32);
        let mut sectors = Self { across, down, all: Vec::new(), areas: Vec::new() };
        let all =
            (0..(across * down) as u32).map(|index| Sector::new(terrain, sectors.corner(index)));
        sectors.all = all.collect();
        sectors.label_areas();
        sectors
    }

    /// Works out some sectors again. Both sides of an edge that changed must be among them.
    pub fn rebuild(&mut self, terrain: &Terrain, changed: impl IntoIterator<Item = u32>) {
        for index in changed {
            self.all[index as usize] = Sector::new(terrain, self.corner(index));
        }
        self.label_areas();
    }

    fn label_areas(&mut self) {
        let mut regions = 0;
        for sector in &mut self.all {
            sector.first_region = regions;
            regions += u32::from(sector.region_count);
        }
        let mut parents: Vec<u32> = (0..regions).collect();
        let root = |parents: &mut [u32], mut region: u32| {
            while parents[region as usize] != region {
                parents[region as usize] = parents[parents[region as usize] as usize];
                region = parents[region as usize];
            }
            region
        };
        for (sector, index) in self.all.iter().zip(0..) {
            for (number, portal) in
                sector.portals.iter().enumerate().filter(|(_, it)| it.side % 2 == 1)
            {
                let (next, opposite) = self.opposite(index, number);
                let next = &self.all[next as usize];
                let ours = root(&mut parents, sector.first_region + u32::from(portal.region));
                let theirs = root(
                    &mut parents,
                    next.first_region + u32::from(next.portals[opposite].region),
                );
                parents[ours.max(theirs) as usize] = ours.min(theirs);
            }
        }
        self.areas = (0..regions).map(|region| root(&mut parents, region)).collect();
    }

    /// The sector of a cell on the map.
    #[inline]
    pub fn of(&self, [x, y]: [i32; 2]) -> u32 {
        (y / SIDE * self.across + x / SIDE) as u32
    }

    #[inline]
    pub fn corner(&self, sector: u32) -> [i32; 2] {
        [sector as i32 % self.across * SIDE, sector as i32 / self.across * SIDE]
    }

    /// The sectors that hold any cell from `low` to `high`.
    pub fn covering(&self, low: [i32; 2], high: [i32; 2]) -> impl Iterator<Item = u32> + use<> {
        let span = |axis: usize, count: i32| {
            (low[axis] / SIDE).max(0)..=(high[axis] / SIDE).min(count - 1)
        };
        let (across, columns) = (self.across, span(0, self.across));
        span(1, self.down).flat_map(move |y| columns.clone().map(move |x| (y * across + x) as u32))
    }

    /// The same portal as the next sector knows it.
    #[inline]
    pub fn opposite(&self, sector: u32, portal: usize) -> (u32, usize) {
        let ours = &self.all[sector as usize];
        let side = usize::from(ours.portals[portal].side);
        let next = sector.wrapping_add_signed(AROUND[side][0] + AROUND[side][1] * self.across);
        let along = portal - usize::from(ours.side_starts[side]);
        (next, usize::from(self.all[next as usize].side_starts[side ^ 1]) + along)
    }

    /// The connected area of an open cell.
    #[inline]
    pub fn area(&self, cell: [i32; 2]) -> u32 {
        let sector = &self.all[self.of(cell) as usize];
        self.areas[sector.first_region as usize + usize::from(sector.region(local(cell)))]
    }

    /// The open cell nearest to `goal`, in one connected area or in any.
    pub fn nearest_open(
        &self,
        terrain: &Terrain,
        goal: [i32; 2],
        area: Option<u32>,
    ) -> Option<[i32; 2]> {
        let wanted = |found: u32| area.is_none_or(|area| area == found);
        let squared = |[x, y]: [i32; 2]| (x - goal[0]).pow(2) + (y - goal[1]).pow(2);
        let mut best: Option<(i32, [i32; 2])> = None;
        let mut reach = SIDE / 4;
        // The square doubles until it holds the circle through the best cell, or the whole map.
        loop {
            let mut near: Vec<(i32, [i32; 2])> = (self
                .covering(goal.map(|c| c - reach), goal.map(|c| c + reach)))
            .filter(|&sector| {
                self.areas[self.all[sector as usize].all_regions()].iter().any(|&it| wanted(it))
            })
            .map(|sector| self.corner(sector))
            .map(|corner| {
                (squared([0, 1].map(|i| goal[i].clamp(corner[i], corner[i] + SIDE - 1))), corner)
            })
            .collect();
            near.sort_unstable();
            for (least, [left, top]) in near {
                if best.is_some_and(|(best, _)| best < least) {
                    break;
                }
                let cells = (0..CELLS as i32).map(|cell| [left + cell % SIDE, top + cell / SIDE]);
                let cells = cells.filter(|&cell| terrain.is_open(cell) && wanted(self.area(cell)));
                best = cells.map(|cell| (squared(cell), cell)).chain(best).min();
            }
            if best.is_some_and(|(best, _)| best <= reach * reach)
                || reach >= self.across.max(self.down) * SIDE
            {
                return best.map(|(_, cell)| cell);
            }
            reach *= 2;
        }
    }
}

//! The way to one goal from anywhere, worked out only where units ask.
//!
//! A search runs backwards from the goal over the portals, and stops and resumes as needed. It
//! settles exact costs whatever the order of the questions, so a warm flow and a cold one agree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::crossings::NO_WAY;
use super::field::{Field, Moves, STRAIGHT, Seed, local, open_cost};
use super::sectors::Sectors;
use super::{Ground, Lookup};

/// A sector has at most 32 portals, so a portal's name is its sector's and five more bits.
const PORTAL_BITS: u32 = 5;
const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Flow {
    pub goal: [i32; 2],
    /// Where the search heads. It changes only how much is searched.
    aim: [i32; 2],
    /// For each sector that the search has reached, where its portals start in `costs`.
    reached: Lookup<u32, u32>,
    costs: Vec<u32>,
    /// Portals by the cost of the whole trip from `aim`.
    frontier: BinaryHeap<Reverse<u64>>,
    /// For each region that was asked about, its field and the cost of that field's lowest seed.
    fields: Lookup<(u32, u8), (Box<Field>, u32)>,
    /// When it was last asked, for eviction.
    pub used_at: u64,
    /// Portals expanded and cells filled since this was last taken.
    pub work: u64,
}

impl Flow {
    pub fn new(ground: &Ground, goal: [i32; 2], aim: [i32; 2]) -> Self {
        let mut flow = Self {
            goal,
            aim,
            reached: Lookup::default(),
            costs: Vec::new(),
            frontier: BinaryHeap::new(),
            fields: Lookup::default(),
            used_at: 0,
            work: 0,
        };
        let sector = ground.sectors.of(goal);
        let field = Field::towards(
            &Moves::new(&ground.terrain, ground.sectors.corner(sector)),
            local(goal),
        );
        let portals = &ground.sectors.all[sector as usize].portals;
        flow.offer(
            &ground.sectors,
            sector,
            portals.iter().map(|portal| field.cost(local(portal.middle()))),
        );
        flow
    }

    /// Whether a change to a sector could change this flow.
    pub fn depends_on(&self, sector: u32) -> bool {
        self.reached.contains_key(&sector)
    }

    /// The cost to the goal from a cell that is connected to it.
    pub fn cost(&mut self, ground: &Ground, cell: [i32; 2]) -> u32 {
        let (field, base) = self.field(ground, cell);
        base + field.cost(local(cell)).expect("a field covers its region")
    }

    /// Fills `trail` with the cells that lead on from `cell`, and says how many there were before
    /// the goal or the end of `trail`.
    pub fn trace(&mut self, ground: &Ground, mut cell: [i32; 2], trail: &mut [[i32; 2]]) -> usize {
        let (goal, mut count) = (self.goal, 0);
        while cell != goal && count < trail.len() {
            let (sector, (field, _)) = (ground.sectors.of(cell), self.field(ground, cell));
            while cell != goal && count < trail.len() && ground.sectors.of(cell) == sector {
                let [dx, dy] = field.step(local(cell));
                cell = [cell[0] + dx, cell[1] + dy];
                trail[count] = cell;
                count += 1;
            }
        }
        count
    }

    fn field(&mut self, ground: &Ground, cell: [i32; 2]) -> &(Box<Field>, u32) {
        let sector = ground.sectors.of(cell);
        let key = (sector, ground.sectors.all[sector as usize].region(local(cell)));
        if !self.fields.contains_key(&key) {
            let (field, base) = self.build_field(ground, key);
            self.fields.insert(key, (Box::new(field), base));
        }
        &self.fields[&key]
    }

    /// A cell on a portal costs more than the cell across from it, so fields never form a loop.
    fn build_field(&mut self, ground: &Ground, (index, region): (u32, u8)) -> (Field, u32) {
        let sectors = &ground.sectors;
        let sector = &sectors.all[index as usize];
        let mut seeds = Vec::with_capacity(64);
        if sectors.of(self.goal) == index && sector.region(local(self.goal)) == region {
            seeds.push(Seed { cell: local(self.goal), cost: 0, direction: 0 });
        }
        for (number, portal) in
            sector.portals.iter().enumerate().filter(|(_, it)| it.region == region)
        {
            let beyond = self.settle(sectors, sectors.opposite(index, number));
            seeds.extend(portal.cells().map(|(cell, from_middle)| Seed {
                cell: local(cell),
                cost: beyond + STRAIGHT * (1 + from_middle),
                direction: portal.side,
            }));
        }
        let base =
            seeds.iter().map(|seed| seed.cost).min().expect("the region is connected to the goal");
        seeds.iter_mut().for_each(|seed| seed.cost -= base);
        // A wave that starts from the cheapest seeds has the least to correct.
        seeds.sort_unstable_by_key(|seed| seed.cost);
        self.work += 256;
        (Field::spread(&Moves::new(&ground.terrain, sectors.corner(index)), seeds), base)
    }

    /// Searches until nothing on the frontier could lower a portal's cost, and gives that cost.
    fn settle(&mut self, sectors: &Sectors, (sector, portal): (u32, usize)) -> u32 {
        let slot = self.slots(sectors, sector) + portal;
        let estimate = self.estimate(sectors, sectors.corner(sector), sector, portal);
        while let Some(&Reverse(next)) = self.frontier.peek()
            && ((next >> 32) as u32) < self.costs[slot].saturating_add(estimate)
        {
            self.frontier.pop();
            let (sector, portal) = (next as u32 >> PORTAL_BITS, next as usize % (1 << PORTAL_BITS));
            let cost = self.costs[self.reached[&sector] as usize + portal];
            if cost + self.estimate(sectors, sectors.corner(sector), sector, portal)
                == (next >> 32) as u32
            {
                let (sector, portal) = sectors.opposite(sector, portal);
                let inside = sectors.all[sector as usize].costs_from(portal).iter();
                self.offer(
                    sectors,
                    sector,
                    inside.map(|&c| (c != NO_WAY).then(|| cost + STRAIGHT + u32::from(c))),
                );
                self.work += 1;
            }
        }
        self.costs[slot]
    }

    /// Lowers the cost of each portal of a sector that is offered a better one.
    fn offer(&mut self, sectors: &Sectors, sector: u32, offers: impl Iterator<Item = Option<u32>>) {
        let (first, corner) = (self.slots(sectors, sector), sectors.corner(sector));
        for (portal, offer) in offers.enumerate() {
            if let Some(cost) = offer.filter(|&cost| cost < self.costs[first + portal]) {
                self.costs[first + portal] = cost;
                let total = cost + self.estimate(sectors, corner, sector, portal);
                self.frontier.push(Reverse(
                    u64::from(total) << 32 | u64::from(sector << PORTAL_BITS | portal as u32),
                ));
            }
        }
    }

    fn slots(&mut self, sectors: &Sectors, sector: u32) -> usize {
        *self.reached.entry(sector).or_insert_with(|| {
            let first = self.costs.len();
            self.costs.resize(first + sectors.all[sector as usize].portals.len(), UNREACHED);
            first as u32
        }) as usize
    }

    #[inline]
    fn estimate(
        &self,
        sectors: &Sectors,
        [left, top]: [i32; 2],
        sector: u32,
        portal: usize,
    ) -> u32 {
        let [x, y] = sectors.all[sector as usize].portals[portal].middle();
        open_cost([left + x, top + y], self.aim)
    }
}

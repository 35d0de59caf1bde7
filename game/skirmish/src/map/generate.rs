//! Makes a fair map from a seed: one slice is drawn, and turned or mirrored for every seat.

use warstep_engine::rts::Footprint;
use warstep_engine::{Angle, Rng, Vec2, num, ratio};

use super::{Ground, Map};

/// A cell, counted from the centre of the map.
type Offset = [i32; 2];

/// The room around a place for a base.
const CLEARING: i32 = 11;

impl Map {
    /// A map for 2, 4 or 8 seats, whichever is the least that holds `seats`. Every seat has the same
    /// ground, ore to expand to, a way through the middle and a way round each side.
    pub fn generate(seed: u64, seats: usize) -> Self {
        let mut rng = Rng::new(seed);
        // The start and then the expansions, in order round the centre.
        let (copies, half, sites): (usize, i32, &[Offset]) = match seats {
            0..=2 => (2, 64, &[[-45, -45], [-8, -49], [44, -44], [48, -8]]),
            3..=4 => (4, 80, &[[-61, -61], [-24, -65], [18, -44]]),
            _ => (8, 112, &[[-45, -94], [-18, -62], [-46, -62]]),
        };
        let side = 2 * half as u32 + 1;
        let mut canvas =
            Canvas { map: Self::open(&format!("Random {seed}"), side, side), half, copies };
        canvas.scatter(&mut rng);
        let sites: Vec<Offset> =
            sites.iter().map(|site| site.map(|c| c + rng.between(-3, 4))).collect();
        canvas.connect(&sites, &mut rng);
        for (index, &site) in sites.iter().enumerate() {
            canvas.disc(site, CLEARING + if index == 0 { 6 } else { 0 }, Ground::Grass, false);
            canvas.disc(site, 5, Ground::Sand, true);
            canvas.ore(site, if index == 0 { 8 } else { 6 });
        }
        canvas.remove_slivers();
        canvas.map.starts = canvas.images(sites[0]).collect();
        canvas.map.ore.sort_by_key(|&[x, y]| (y, x));
        canvas.map
    }
}

struct Canvas {
    map: Map,
    half: i32,
    copies: usize,
}

impl Canvas {
    /// The cells that stand for `offset` in each seat's slice. The first two are opposite.
    fn images(&self, [x, y]: Offset) -> impl Iterator<Item = [i32; 2]> + use<> {
        let all = [[x, y], [-x, -y], [-y, x], [y, -x], [-x, y], [x, -y], [y, x], [-y, -x]];
        let half = self.half;
        all.into_iter().take(self.copies).map(move |offset| offset.map(|c| c + half))
    }

    fn disc(&mut self, [x, y]: Offset, radius: i32, ground: Ground, over_open: bool) {
        for [dx, dy] in (Footprint { corner: [0, 0], size: 1 }).grown(radius as u8).cells() {
            if dx * dx + dy * dy <= radius * (radius + 1) {
                for cell in self.images([x + dx, y + dy]) {
                    if over_open || !self.map.at(cell).is_open() {
                        self.map.set(cell, ground);
                    }
                }
            }
        }
    }

    /// Ridges, lakes, woods and dunes, each a wandering line of discs.
    fn scatter(&mut self, rng: &mut Rng) {
        let blobs = self.half * self.half / 60 / self.copies as i32;
        for blob in 0..blobs + blobs / 3 {
            let blocking = [Ground::Rock, Ground::Water, Ground::Trees][blob as usize % 3];
            let ground = if blob < blobs / 3 { Ground::Sand } else { blocking };
            let mut place =
                Vec2::whole(rng.between(-self.half, self.half), rng.between(-self.half, self.half));
            let mut heading = Angle(rng.next_u32() as u16);
            for _ in 0..rng.between(3, 9) {
                self.disc(place.cell(), rng.between(2, 5), ground, true);
                heading = heading + Angle::of_turn(rng.between(-8, 9), 80);
                place += heading.direction() * 3;
            }
        }
    }

    /// A ring road through every site, and a road from each to the centre.
    fn connect(&mut self, sites: &[Offset], rng: &mut Rng) {
        let [x, y] = sites[0];
        let ring_ends = match self.copies {
            2 => vec![[-x, -y]],
            4 => vec![[-y, x]],
            _ => vec![[-60, -60], [x, y], [0, y]],
        };
        let ring: Vec<Offset> = sites.iter().copied().chain(ring_ends).collect();
        let spokes = sites.iter().step_by(2).map(|&site| [site, [0, 0]]);
        for [from, to] in ring.windows(2).map(|pair| [pair[0], pair[1]]).chain(spokes) {
            let (from, to) = (Vec2::cell_centre(from), Vec2::cell_centre(to));
            let bend = (to - from).perpendicular() * rng.num_between(ratio(-1, 7), ratio(1, 7));
            let radius = rng.between(3, 5);
            for step in 0..=60 {
                let place =
                    from + (to - from) * ratio(step, 60) + bend * Angle::of_turn(step, 120).sin();
                self.disc(place.cell(), radius, Ground::Sand, false);
            }
        }
        self.disc([0, 0], 9, Ground::Sand, false);
    }

    /// Clears the scraps that roads and clearings leave of what they cut through.
    fn remove_slivers(&mut self) {
        for _ in 0..3 {
            let before = self.map.clone();
            for corner in (Footprint { corner: [0, 0], size: before.width as u8 }).cells() {
                let around = Footprint { corner, size: 1 }.grown(1).cells();
                let open = around.filter(|&cell| before.at(cell).is_open()).count();
                if open > 4 && !before.at(corner).is_open() {
                    self.map.set(corner, Ground::Grass);
                }
            }
        }
    }

    /// An arc of fields behind a site, with gaps to walk through.
    fn ore(&mut self, site: Offset, fields: i32) {
        let outwards = Angle::of(Vec2::whole(site[0], site[1]));
        for field in 0..fields {
            let angle = outwards + Angle::of_turn(2 * field + 1 - fields, 42);
            let offset = (Vec2::cell_centre(site) + angle.direction() * num(8)).cell();
            for cell in self.images(offset) {
                self.map.set(cell, Ground::Sand);
                self.map.ore.push(cell);
            }
        }
    }
}

//! Which cells can be walked on, and what walls do to a moving unit.

use serde::{Deserialize, Serialize};

use crate::{State, Vec2};

/// The longest side of a map, in cells.
pub const MAX_MAP_SIDE: u32 = 8192;

/// How near a unit's centre comes to a wall, in 65,536ths of a cell. It fits a gap of one cell.
const MARGIN: i32 = 3 << 13;
const CELL: i32 = 1 << 16;

/// The eight neighbours of a cell: the four sides, then the four corners.
pub(super) const AROUND: [[i32; 2]; 8] =
    [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]];

/// A cell with walls all around is as good as a wall, so this mask stands for both.
const BLOCKED: u8 = u8::MAX;

/// A square of cells, such as a building stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, State, Serialize, Deserialize)]
pub struct Footprint {
    /// The cell with the least x and y.
    pub corner: [i32; 2],
    /// The length of a side.
    pub size: u8,
}

impl Footprint {
    /// The square whose centre is nearest to `centre`.
    pub fn around(centre: Vec2, size: u8) -> Self {
        let half = (i32::from(size) - 1) * (CELL / 2);
        Self { corner: (centre - Vec2::from_bits(half, half)).cell(), size }
    }

    /// The middle of the square.
    pub fn centre(self) -> Vec2 {
        let half = i32::from(self.size) * (CELL / 2);
        Vec2::whole(self.corner[0], self.corner[1]) + Vec2::from_bits(half, half)
    }

    /// The same square with `by` more cells on every side.
    pub fn grown(self, by: u8) -> Self {
        Self { corner: self.corner.map(|c| c - i32::from(by)), size: self.size + 2 * by }
    }

    /// Every cell of the square.
    pub fn cells(self) -> impl Iterator<Item = [i32; 2]> {
        let ([left, top], size) = (self.corner, i32::from(self.size));
        (top..top + size).flat_map(move |y| (left..left + size).map(move |x| [x, y]))
    }

    /// Whether the two squares share a cell.
    pub fn overlaps(self, other: Self) -> bool {
        let before =
            |a: Self, b: Self| (0..2).any(|i| a.corner[i] + i32::from(a.size) <= b.corner[i]);
        !before(self, other) && !before(other, self)
    }

    /// The point of the square that is nearest to `place`.
    pub fn nearest(self, place: Vec2) -> Vec2 {
        let ([left, top], size) = (self.corner, i32::from(self.size));
        let (low, high) = (Vec2::whole(left, top), Vec2::whole(left + size, top + size));
        Vec2::new(place.x.clamp(low.x, high.x), place.y.clamp(low.y, high.y))
    }
}

/// A grid of open and blocked cells. Everything off the map is blocked.
#[derive(Clone, Debug)]
pub struct Terrain {
    width: u32,
    height: u32,
    /// For each cell, one bit for each blocked neighbour, in the order of `AROUND`.
    walls: Vec<u8>,
}

impl Terrain {
    /// A map whose cell `[x, y]` can be walked on if `is_open` says so.
    ///
    /// # Panics
    /// If a side is 0 or over [`MAX_MAP_SIDE`].
    pub fn new(width: u32, height: u32, is_open: impl Fn([i32; 2]) -> bool) -> Self {
        assert!([width, height].iter().all(|side| (1..=MAX_MAP_SIDE).contains(side)));
        let mut terrain = Self { width, height, walls: vec![0; (width * height) as usize] };
        terrain.rebuild([0, 0], [width as i32, height as i32], is_open);
        terrain
    }

    /// Works out the cells from `low` up to `high` again. `is_open` is asked only about the map.
    pub(super) fn rebuild(
        &mut self,
        low: [i32; 2],
        high: [i32; 2],
        is_open: impl Fn([i32; 2]) -> bool,
    ) {
        let (left, right) = (low[0].max(0), high[0].min(self.width as i32));
        let (width, height) = (self.width, self.height);
        let blocked_row = |y: i32| -> Vec<u8> {
            let is_open = |x: i32| (x as u32) < width && (y as u32) < height && is_open([x, y]);
            (left - 1..=right).map(|x| u8::from(!is_open(x))).collect()
        };
        let top = low[1].max(0);
        let mut rows = [Vec::new(), blocked_row(top - 1), blocked_row(top)];
        for y in top..high[1].min(height as i32) {
            rows.rotate_left(1);
            rows[2] = blocked_row(y + 1);
            for x in left..right {
                let blocked =
                    |[dx, dy]: [i32; 2]| rows[(1 + dy) as usize][(x - left + 1 + dx) as usize];
                let mask = (0..8).fold(0, |mask, bit| mask | blocked(AROUND[bit]) << bit);
                self.walls[(y * width as i32 + x) as usize] = mask | (blocked([0, 0]) * BLOCKED);
            }
        }
    }

    /// The width and the height, in cells.
    #[inline]
    pub fn size(&self) -> [u32; 2] {
        [self.width, self.height]
    }

    /// Whether a place is on the map.
    #[inline]
    pub fn contains(&self, place: Vec2) -> bool {
        let [x, y] = place.cell();
        (x as u32) < self.width && (y as u32) < self.height
    }

    /// Whether a cell can be walked on.
    #[inline]
    pub fn is_open(&self, cell: [i32; 2]) -> bool {
        self.walls(cell) != BLOCKED
    }

    #[inline]
    pub(super) fn walls(&self, [x, y]: [i32; 2]) -> u8 {
        let inside = (x as u32) < self.width && (y as u32) < self.height;
        if inside { self.walls[y as usize * self.width as usize + x as usize] } else { BLOCKED }
    }

    /// Whether the straight line crosses only open cells and cuts no corner.
    #[inline]
    pub fn is_clear(&self, from: Vec2, to: Vec2) -> bool {
        self.last_open_cell(from, to).is_none()
    }

    /// How far the straight line gets: `to`, or the centre of the last open cell before a wall.
    pub fn clip(&self, from: Vec2, to: Vec2) -> Vec2 {
        self.last_open_cell(from, to).map_or(to, Vec2::cell_centre)
    }

    /// Walks the cells under a line, and gives the last one if a wall stops it.
    #[inline]
    fn last_open_cell(&self, from: Vec2, to: Vec2) -> Option<[i32; 2]> {
        let (mut cell, end) = (from.cell(), to.cell());
        let mut walls = self.walls(cell);
        if walls == BLOCKED {
            return Some(cell);
        }
        let ([x, y], [dx, dy]) = (from.to_bits(), (to - from).to_bits().map(i64::from));
        let to_edge = |at: i32, by: i64| {
            i64::from(if by < 0 { at & (CELL - 1) } else { CELL - (at & (CELL - 1)) })
        };
        // Negative while the line meets a side edge before a top or bottom one.
        let mut lead = to_edge(x, dx) * dy.abs() - to_edge(y, dy) * dx.abs();
        let (across, down) = (1 << u8::from(dx < 0), 4 << u8::from(dy < 0));
        let (step_x, step_y) = (dx.signum() as i32, dy.signum() as i32);
        let (row, mut index) = (self.width as i32, cell[1] * self.width as i32 + cell[0]);
        while cell != end {
            let sideways = (lead < 0) & (cell[0] != end[0]) | (cell[1] == end[1]);
            // Through the very corner of a cell, both of its sides must be open.
            let way = if lead == 0 && cell[0] != end[0] && !sideways {
                across | down
            } else if sideways {
                across
            } else {
                down
            };
            if walls & way != 0 {
                return Some(cell);
            }
            let (by_x, by_y) = if sideways { (step_x, 0) } else { (0, step_y) };
            lead += if sideways { dy.abs() << 16 } else { -(dx.abs() << 16) };
            cell = [cell[0] + by_x, cell[1] + by_y];
            index += by_x + by_y * row;
            walls = self.walls[index as usize];
        }
        None
    }

    /// Moves by `step`, which is under a cell long, sliding along walls and never into one. Also
    /// says whether a wall was in the way.
    #[inline]
    pub fn slide(&self, from: Vec2, step: Vec2) -> (Vec2, bool) {
        let ([x, y], [dx, dy]) = (from.to_bits(), step.to_bits());
        let to = Vec2::from_bits(x.wrapping_add(dx), y.wrapping_add(dy));
        if self.walls(to.cell()) == 0 {
            return (to, false);
        }
        let reached = self.slide_by_wall(from, to);
        (reached, reached != to)
    }

    fn slide_by_wall(&self, from: Vec2, to: Vec2) -> Vec2 {
        // One axis at a time, so that nothing slips between two corners.
        let mut place = from;
        for axis in [
            Vec2::new(to.x - from.x, Default::default()),
            Vec2::new(Default::default(), to.y - from.y),
        ] {
            if self.is_open((place + axis).cell()) {
                place += axis;
            }
        }
        let walls = self.walls(place.cell());
        if walls == BLOCKED {
            return from;
        }
        let [x, y] = place.to_bits();
        let margin = |bit: u8| if walls >> bit & 1 == 1 { MARGIN } else { 0 };
        let mut within = [
            (x & (CELL - 1)).clamp(margin(1), CELL - 1 - margin(0)),
            (y & (CELL - 1)).clamp(margin(3), CELL - 1 - margin(2)),
        ];
        // Corners are bevelled, so that units slip round them.
        for (corner, bit) in AROUND.iter().zip(0..).skip(4) {
            let distance =
                |axis: usize| if corner[axis] > 0 { CELL - 1 - within[axis] } else { within[axis] };
            let push = (margin(bit) - distance(0) - distance(1)).max(0) / 2;
            within = [within[0] - corner[0] * push, within[1] - corner[1] * push];
        }
        Vec2::from_bits(x & -CELL | within[0], y & -CELL | within[1])
    }
}

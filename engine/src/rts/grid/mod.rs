//! Finds units by place.
//!
//! Units are sorted into strips four cells high, and along each strip into buckets two cells wide.
//! A search reads one unbroken run of each strip that it touches, a SIMD vector of units at a time.

mod build;
mod search;

use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, prelude::*};
pub use search::{Found, MAX_SEARCH};

use super::Stance;
use super::steering::{Agent, Traffic};
use super::step::{Step, fine};
use crate::{Num, Vec2, num};

pub(super) const LANES: usize = 32;
/// Below this many units a band, threads cost more than they save.
pub(super) const BAND_UNITS: usize = 4096;
/// The height of a strip and the width of a bucket, as shifts of 1,024ths of a cell.
pub(super) const STRIP_SHIFT: u32 = 12;
const BUCKET_SHIFT: u32 = 11;
/// Blocks of 8 by 8 cells note which classes they hold, so most searches end without a scan.
const BLOCK_SHIFT: u32 = 13;
/// Empty room around the map, so that no search needs to mind its edge.
const BORDER: i32 = 16 << 10;

/// A unit as the grid knows it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// Its centre. A place off the map counts as the nearest one on it.
    pub position: Vec2,
    /// Its radius, up to 8 cells. Steering takes at most 0.75.
    pub radius: Num,
    /// From 0 to 15, such as its team. A search takes a mask with one bit for each class, and
    /// steering treats the units of one class as allies.
    pub class: u8,
    /// Its move in the last tick.
    pub step: Step,
    /// The move that it wants to make now.
    pub want: Step,
    /// How it behaves in a crowd.
    pub stance: Stance,
}

/// How a map is cut into buckets and blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// The last place on the map, in 1,024ths of a cell.
    last: [i32; 2],
    pub buckets_across: usize,
    blocks_across: usize,
}

impl Layout {
    #[inline(always)]
    pub fn locate(self, place: Vec2) -> [i32; 2] {
        [
            fine(place.x).max(0).min(self.last[0]) + BORDER,
            fine(place.y).max(0).min(self.last[1]) + BORDER,
        ]
    }

    #[inline(always)]
    fn bucket(self, [x, y]: [i32; 2]) -> usize {
        (y >> STRIP_SHIFT) as usize * self.buckets_across + (x >> BUCKET_SHIFT) as usize
    }

    #[inline(always)]
    pub fn block(self, [x, y]: [i32; 2]) -> usize {
        (y >> BLOCK_SHIFT) as usize * self.blocks_across + (x >> BLOCK_SHIFT) as usize
    }
}

/// Units sorted by place. It is a cache: rebuild it from the state on each tick.
///
/// ```
/// use warstep_engine::rts::{Grid, Mark, Stance, Step};
/// use warstep_engine::{Vec2, Workers, num, ratio};
///
/// let mark = |x| Mark {
///     position: Vec2::whole(x, 5),
///     radius: ratio(1, 2),
///     class: 0,
///     step: Step::ZERO,
///     want: Step::ZERO,
///     stance: Stance::Firm,
/// };
/// let mut grid = Grid::new([64, 64]);
/// grid.rebuild(&Workers::default(), [mark(9), mark(6)]);
/// let found = grid.nearest(Vec2::whole(4, 5), num(0)..num(10), 1 << 0).unwrap();
/// assert_eq!((found.index, found.offset), (1, Vec2::whole(2, 0)));
/// ```
#[derive(Debug)]
pub struct Grid {
    pub(super) layout: Layout,
    /// Where each bucket starts in the sorted columns.
    pub(super) starts: Vec<u32>,
    block_classes: Vec<u16>,
    pub(super) traffic: Vec<Traffic>,
    /// The marks in the order given, and the strip and the column of each one's bucket.
    unsorted: Vec<Agent>,
    keys: Vec<[u16; 2]>,
    /// For each mark, its place in the sorted columns. Each is written by just one thread.
    pub(super) slots: Vec<AtomicU32>,
    // The sorted columns. Coordinates wrap every 64 cells, which is farther than any search looks.
    pub(super) agents: Vec<Agent>,
    pub(super) x: Vec<i16>,
    pub(super) y: Vec<i16>,
    pub(super) bodies: Vec<i16>,
    class_bits: Vec<i16>,
    pub(super) buckets: Vec<u32>,
    indices: Vec<u32>,
    pub(super) steps: Vec<Step>,
    pub(super) level: Level,
}

impl Grid {
    /// An empty grid for a map of that size.
    pub fn new(map_size: [u32; 2]) -> Self {
        let last = map_size.map(|cells| fine(num(cells as i32)) - 1);
        let count = |axis: usize, shift: u32| ((last[axis] + 2 * BORDER) >> shift) as usize + 1;
        let layout = Layout {
            last,
            buckets_across: count(0, BUCKET_SHIFT),
            blocks_across: count(0, BLOCK_SHIFT),
        };
        Self {
            layout,
            starts: vec![0; 1 + layout.buckets_across * 2 * count(1, BLOCK_SHIFT)],
            block_classes: vec![0; layout.blocks_across * count(1, BLOCK_SHIFT)],
            traffic: vec![Traffic::default(); layout.blocks_across * count(1, BLOCK_SHIFT)],
            unsorted: Vec::new(),
            keys: Vec::new(),
            slots: Vec::new(),
            agents: Vec::new(),
            x: Vec::new(),
            y: Vec::new(),
            bodies: Vec::new(),
            class_bits: Vec::new(),
            buckets: Vec::new(),
            indices: Vec::new(),
            steps: Vec::new(),
            level: Level::baseline(),
        }
    }
}

/// One vector of a column. Columns are padded, so it may run past the last unit.
#[inline(always)]
pub(super) fn lanes<S: Simd, V: SimdInt<S, Element = i16>>(
    simd: S,
    column: &[i16],
    start: usize,
) -> V {
    V::from_slice(simd, &column[start..start + V::LEN])
}

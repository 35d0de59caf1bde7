//! Lanes for crowds that meet head-on.
//!
//! Two dense crowds that only dodge their nearest neighbours lock solid. So the map is ruled into
//! stripes along each of four axes, and a unit that sees a crowd coming keeps to the stripes of its
//! own direction. The other crowd, facing the other way, finds that it has the ones between.

use crate::Vec2;
use crate::rts::step::coarse;
use crate::rts::{Grid, Step};

/// The width of a stripe, and how far from its middle a unit may stray.
const STRIPE: i32 = 4 << 10;
const STRAY: i32 = 1536;
/// This many counted units coming through a block of the grid are a crowd.
const CROWD: u8 = 4;

/// The eight directions, in the order that makes each the opposite of the one four on.
const OCTANTS: [[i32; 2]; 8] =
    [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

/// How many units of a block of the grid are heading in each direction, a byte each.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::rts) struct Traffic(u64);

/// Which of `OCTANTS` a step is nearest to, or 8 for none.
#[inline(always)]
fn octant(step: Step) -> usize {
    let (x, y) = (i32::from(step.x), i32::from(step.y));
    let sign = |part: i32, other: i32| {
        1 + i32::from(part * 12 > other.abs() * 5) - i32::from(-part * 12 > other.abs() * 5)
    };
    [5, 6, 7, 4, 8, 0, 3, 2, 1][(sign(y, x) * 3 + sign(x, y)) as usize]
}

impl Traffic {
    /// One unit in this many is counted, which is enough to tell a crowd.
    pub const SAMPLE: usize = 2;

    #[inline(always)]
    pub fn add(&mut self, want: Step) {
        self.0 = self.0.wrapping_add(1_u64.unbounded_shl(8 * octant(want) as u32));
    }
}

impl Grid {
    /// The way to head for the next few ticks to keep in lane, if a crowd is coming the other way.
    #[inline]
    pub fn lane(&self, position: Vec2, want: Step) -> Option<Vec2> {
        let heading = octant(want);
        let [dx, dy] = *OCTANTS.get(heading)?;
        let [x, y] = self.layout.locate(position);
        let oncoming = |ahead: i32| {
            let Traffic(counts) = self.traffic[self.layout.block([x + dx * ahead, y + dy * ahead])];
            counts.rotate_right(8 * (heading as u32 + 4)) as u8
        };
        if oncoming(0).max(oncoming(8 << 10)) < CROWD {
            return None;
        }
        let off_middle = (y * dx - x * dy + STRIPE / 2).rem_euclid(2 * STRIPE) - STRIPE;
        let turn = (2 * (off_middle - off_middle.clamp(-STRAY, STRAY))).clamp(-2560, 2560);
        Some(coarse(dx * 1024 + dy * turn, dy * 1024 - dx * turn))
    }
}

//! Searches the grid for the nearest unit, or for all that are near.

use std::ops::Range;

use fearless_simd::{dispatch, i16x32, prelude::*};

use super::{BLOCK_SHIFT, Grid, LANES, STRIP_SHIFT, lanes};
use crate::rts::step::{coarse, fine};
use crate::{Num, Vec2, num};

/// The farthest that [`Grid::nearest`] and [`Grid::within`] look.
pub const MAX_SEARCH: Num = num(15);

/// A search reads at most this many vectors, which only a pile of units on one spot fills.
const MAX_VECTORS: usize = 64;

/// A unit that a search found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    /// How many marks came before it in [`Grid::rebuild`].
    pub index: usize,
    /// From the centre of the search to the unit.
    pub offset: Vec2,
    /// Its radius.
    pub radius: Num,
}

impl Grid {
    /// The nearest unit of one of `classes` whose centre is within `range` of `centre`, judged to
    /// an eighth of a cell.
    #[inline]
    pub fn nearest(&self, centre: Vec2, range: Range<Num>, classes: u16) -> Option<Found> {
        let ([x, y], reach) =
            (self.layout.locate(centre), fine(range.end.clamp(num(0), MAX_SEARCH)));
        let mut present = 0;
        for row in (y - reach) >> BLOCK_SHIFT..((y + reach) >> BLOCK_SHIFT) + 1 {
            // Four blocks hold any search but the widest, which may touch a fifth.
            let first = self.layout.block([x - reach, row << BLOCK_SHIFT]);
            let last = self.block_classes[self.layout.block([x + reach, row << BLOCK_SHIFT])];
            present |= self.block_classes[first..first + 4]
                .iter()
                .fold(last, |all, classes| all | classes);
        }
        if present & classes == 0 {
            return None;
        }
        let eighths = [fine(range.start).clamp(0, reach), reach].map(|length| (length >> 7) as i16);
        let slot = dispatch!(self.level, simd => self.scan_nearest(simd, [x, y], reach, eighths, classes))?;
        Some(self.found(slot, [x, y]))
    }

    #[inline(always)]
    fn scan_nearest<S: Simd>(
        &self,
        simd: S,
        centre: [i32; 2],
        reach: i32,
        [least, most]: [i16; 2],
        classes: u16,
    ) -> Option<usize> {
        let splat = |value: i16| i16x32::splat(simd, value);
        let lane = i16x32::from_fn(simd, |lane| lane as i16);
        // Each lane keeps its own best, and which vector that came from.
        let (mut best, mut best_vector) = (splat(most * most + 1), splat(0));
        let (mut starts, mut vectors) = ([0; MAX_VECTORS], 0);
        for run in self.runs(centre, reach) {
            let mut start = run.start;
            loop {
                let squared = self.squared_distances::<S, i16x32<S>, 7>(
                    simd,
                    start,
                    centre.map(|c| c as i16),
                );
                let better = (lanes::<S, i16x32<S>>(simd, &self.class_bits, start)
                    & classes as i16)
                    .simd_ne(splat(0))
                    & squared.simd_ge(splat(least * least))
                    & squared.simd_lt(best)
                    & lane.simd_lt(splat((run.end - start).min(LANES) as i16));
                (best, best_vector) = (
                    better.select(squared, best),
                    better.select(splat(vectors as i16), best_vector),
                );
                starts[vectors % MAX_VECTORS] = start as u32;
                (start, vectors) = (start + LANES, vectors + 1);
                if start >= run.end || vectors >= MAX_VECTORS - 9 {
                    break;
                }
            }
        }
        let least = best.reduce_min();
        let lane = best.simd_eq(splat(least)).to_bitmask().trailing_zeros() as usize % LANES;
        (least <= most * most)
            .then(|| starts[best_vector.as_slice()[lane] as usize] as usize + lane)
    }

    /// The squared distances to a vector of units, in steps of `1 << SHIFT`, with each axis cut
    /// to 127 steps.
    #[inline(always)]
    pub(in crate::rts) fn squared_distances<
        S: Simd,
        V: SimdInt<S, Element = i16>,
        const SHIFT: u32,
    >(
        &self,
        simd: S,
        start: usize,
        [x, y]: [i16; 2],
    ) -> V {
        let most = V::splat(simd, 127);
        let dx = ((lanes::<S, V>(simd, &self.x, start) - x).saturating_abs() >> SHIFT).min(most);
        let dy = ((lanes::<S, V>(simd, &self.y, start) - y).saturating_abs() >> SHIFT).min(most);
        dx * dx + dy * dy
    }

    /// The units of one of `classes` whose centres are within `range` of `centre`.
    pub fn within(&self, centre: Vec2, range: Num, classes: u16) -> impl Iterator<Item = Found> {
        let (centre, range) = (self.layout.locate(centre), range.clamp(num(0), MAX_SEARCH));
        (self.runs(centre, fine(range)).flatten())
            .filter(move |&slot| self.class_bits[slot] as u16 & classes != 0)
            .map(move |slot| self.found(slot, centre))
            .filter(move |found| found.offset.is_within(range, Vec2::ZERO))
    }

    /// Every unit's index, with those that are near each other close together.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.indices.iter().map(|&index| index as usize)
    }

    #[inline]
    fn found(&self, slot: usize, [x, y]: [i32; 2]) -> Found {
        let (dx, dy) = (self.x[slot].wrapping_sub(x as i16), self.y[slot].wrapping_sub(y as i16));
        let radius = coarse(self.agents[slot].radius(), 0).x;
        Found { index: self.indices[slot] as usize, offset: coarse(dx.into(), dy.into()), radius }
    }

    /// The slots of the units that may be within `reach`, a strip at a time.
    #[inline(always)]
    fn runs(&self, [x, y]: [i32; 2], reach: i32) -> impl Iterator<Item = Range<usize>> {
        ((y - reach) >> STRIP_SHIFT..((y + reach) >> STRIP_SHIFT) + 1).map(move |strip| {
            let bucket = |x: i32| self.layout.bucket([x, strip << STRIP_SHIFT]);
            self.starts[bucket(x - reach)] as usize..self.starts[bucket(x + reach) + 1] as usize
        })
    }
}

//! Crowd steering: turns the step that each unit wants into one that its neighbours allow.
//!
//! Neighbours are found with SIMD across the candidates of one unit. The rules in `contact` then
//! run with SIMD across a batch of units. Lengths are in 1,024ths of a cell.

mod agent;
mod contact;
mod traffic;
mod vector_width;

use std::sync::atomic::Ordering::Relaxed;

pub(super) use agent::Agent;
use agent::Agents;
use fearless_simd::{dispatch, prelude::*};
pub(super) use traffic::Traffic;
use vector_width::{BATCH, CANDIDATES, Candidates, Lanes};

use super::grid::{BAND_UNITS, LANES, STRIP_SHIFT, lanes};
use super::{Grid, Step};
use crate::{State, Workers};

/// A moving unit minds those within this gap, and a standing one only those that overlap it.
const MOVING_LOOK: i16 = 256;
const STANDING_LOOK: i16 = -64;
/// Only a pile has more neighbours than this, and the rest of them go unseen.
const MAX_NEIGHBOURS: usize = 24;
const JOB_UNITS: usize = 1024;

/// How a unit behaves in a crowd.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, State)]
pub enum Stance {
    /// It neither steers nor is steered round, like a building or a worker in a mining line.
    Ghost,
    /// It stands, and makes way for allies that move.
    #[default]
    Yielding,
    /// It stands its ground.
    Firm,
    /// It goes somewhere, round the others.
    Moving,
    /// It has been stuck for a while, so it shoves through allies.
    Squeezing,
}

/// What a unit has come to want since the grid was built.
#[derive(Clone, Copy, Debug)]
pub struct Intent {
    /// How many marks came before it in [`Grid::rebuild`].
    pub index: u32,
    /// The move that it wants to make now.
    pub want: Step,
    /// How it behaves in a crowd.
    pub stance: Stance,
}

impl Grid {
    /// Changes what some units want. Of two intents for one unit, the later stands.
    pub fn intend(&mut self, workers: &Workers, intents: &[Vec<Intent>]) {
        let band = self.slots.len().div_ceil(workers.threads()).max(BAND_UNITS);
        let count = self.slots.len();
        let bands = self.agents[..count].chunks_mut(band).zip(self.bodies.chunks_mut(band));
        workers.map(bands.zip((0..).step_by(band)), |((agents, bodies), first)| {
            for &Intent { index, want, stance } in intents.iter().flatten() {
                let slot = (self.slots[index as usize].load(Relaxed) as usize).wrapping_sub(first);
                if let Some(agent) = agents.get_mut(slot) {
                    agent.intend(want, stance);
                    bodies[slot] = agent.body();
                }
            }
        });
    }

    /// Works out every unit's step, for [`Grid::step`] to give.
    pub fn steer(&mut self, workers: &Workers) {
        let mut steps = std::mem::take(&mut self.steps);
        steps.resize(self.slots.len(), Step::ZERO);
        workers.map(steps.chunks_mut(JOB_UNITS).enumerate(), |(job, steps)| {
            dispatch!(self.level, simd => self.steer_job(simd, job * JOB_UNITS, steps));
        });
        self.steps = steps;
    }

    /// The step that [`Grid::steer`] gave a unit.
    #[inline]
    pub fn step(&self, index: usize) -> Step {
        self.steps[self.slots[index].load(Relaxed) as usize]
    }

    #[inline(always)]
    fn steer_job<S: Simd>(&self, simd: S, start: usize, steps: &mut [Step]) {
        let mut others = [[[0; 4]; BATCH]; MAX_NEIGHBOURS];
        for (steps, first) in steps.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
            let (mut near, mut bases, mut counts) =
                ([0_u64; BATCH], [[0_u32; 2]; BATCH], [0; BATCH]);
            for lane in 0..steps.len() {
                (near[lane], bases[lane]) = self.neighbours(simd, first + lane);
                counts[lane] = near[lane].count_ones() as i32;
            }
            let counts = Lanes::from_slice(simd, &counts);
            // Every lane fetches as many as the fullest, so that no branch depends on one unit.
            let others = &mut others[..(counts.reduce_max() as usize).min(MAX_NEIGHBOURS)];
            for (lane, (mut near, bases)) in near.into_iter().zip(bases).enumerate() {
                for others in others.iter_mut() {
                    let bit = near.trailing_zeros() as usize % 64;
                    near &= near.wrapping_sub(1);
                    others[lane] = self.agents[bases[bit / LANES] as usize + bit % LANES].0;
                }
            }
            let own = &self.agents[first..first + BATCH];
            let own = Agents::load(simd, &std::array::from_fn(|lane| own[lane].0));
            let [x, y] = contact::solve(simd, &own, others, counts, first as i32);
            for ((step, x), y) in steps.iter_mut().zip(x.to_array()).zip(y.to_array()) {
                *step = Step { x: x as i16, y: y as i16 };
            }
        }
    }

    /// Looks at one vector of the unit's own strip and one of the nearer strip beside it. Gives a
    /// bit for each unit that is near, and the slot at which each vector starts.
    #[inline(always)]
    fn neighbours<S: Simd>(&self, simd: S, slot: usize) -> (u64, [u32; 2]) {
        const WIDTH: u32 = LANES as u32;
        let (agent, own) = (self.agents[slot], self.buckets[slot] as usize);
        // A ghost has no neighbours. Only where vectors are slow is that worth a branch.
        if CANDIDATES < LANES && self.bodies[slot] < 0 {
            return (0, [0; 2]);
        }
        let place = agent.place();
        let reach = self.bodies[slot] + if agent.is_moving() { MOVING_LOOK } else { STANDING_LOOK };
        let in_lower_half = (place[1] >> (STRIP_SHIFT - 1) & 1) as usize;
        let beside =
            own - self.layout.buckets_across + in_lower_half * 2 * self.layout.buckets_across;
        let (mut near, mut bases) = (0, [0; 2]);
        for (half, bucket) in [own, beside].into_iter().enumerate() {
            // Where three buckets hold more than a vector, it is centred on the middle one.
            let starts = &self.starts[bucket - 1..bucket + 3];
            let middle = if half == 0 { slot as u32 } else { starts[1].midpoint(starts[2]) };
            let start = starts[0]
                .max(middle.saturating_sub(WIDTH / 2).min(starts[3].saturating_sub(WIDTH)));
            let count = (starts[3] - start).min(WIDTH);
            let mut close = 0;
            for offset in (0..LANES).step_by(CANDIDATES) {
                if CANDIDATES < LANES && offset >= count as usize {
                    break;
                }
                let first = start as usize + offset;
                let bodies = lanes::<S, Candidates<S>>(simd, &self.bodies, first);
                let limit = (bodies + reach).max(0) >> 4_u32;
                let distances = self.squared_distances::<S, Candidates<S>, 4>(simd, first, place);
                close |= distances.simd_lt(limit * limit).to_bitmask() << offset;
            }
            near |= (close & ((1 << count) - 1)) << (half * LANES);
            bases[half] = start;
        }
        (near & !(1 << (slot as u32 - bases[0])), bases)
    }
}

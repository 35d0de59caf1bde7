//! Sorts the units into the grid: a counting sort, with a band of the map for each thread.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::dispatch;

use super::{BAND_UNITS, BLOCK_SHIFT, BUCKET_SHIFT, Grid, LANES, Layout, Mark, STRIP_SHIFT};
use crate::Workers;
use crate::rts::steering::{Agent, Traffic};

const STRIPS_A_BLOCK: usize = 1 << (BLOCK_SHIFT - STRIP_SHIFT);
/// With more buckets than this for each unit, visiting only the occupied ones is faster.
const SPARSE_BUCKETS_PER_UNIT: usize = 16;

/// The part of the grid that covers some whole rows of blocks.
struct Band<'a> {
    first_strip: usize,
    first_slot: u32,
    /// Where each bucket ends, which is where the next one starts.
    ends: &'a mut [u32],
    block_classes: &'a mut [u16],
    traffic: &'a mut [Traffic],
    agents: &'a mut [Agent],
    buckets: &'a mut [u32],
    indices: &'a mut [u32],
    /// `x`, `y`, `bodies` and `class_bits`.
    columns: [&'a mut [i16]; 4],
}

fn take<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count.min(rest.len())).expect("the count fits")
}

/// Like `fill`, by copies that double in length: each is one instruction in WebAssembly.
fn fill_run(run: &mut [u32], value: u32) {
    let mut filled = if cfg!(target_family = "wasm") { run.len().min(8) } else { run.len() };
    run[..filled].fill(value);
    while filled < run.len() {
        let length = filled.min(run.len() - filled);
        run.copy_within(..length, filled);
        filled += length;
    }
}

impl Grid {
    /// Replaces the units.
    pub fn rebuild(&mut self, workers: &Workers, marks: impl IntoIterator<Item = Mark>) {
        self.rebuild_in_parts(workers, [Vec::from_iter(marks).into_iter()]);
    }

    /// Like [`Grid::rebuild`], with the marks in consecutive parts that threads can share.
    pub fn rebuild_in_parts<P>(&mut self, workers: &Workers, parts: impl IntoIterator<Item = P>)
    where
        P: ExactSizeIterator<Item = Mark> + Send,
    {
        let parts = Vec::from_iter(parts);
        self.level = workers.simd();
        self.resize(parts.iter().map(P::len).sum());
        let (layout, level) = (self.layout, self.level);
        let block_rows = self.block_classes.len() / layout.blocks_across;
        let bands = workers.threads().min(self.keys.len() / BAND_UNITS).max(1);
        let band_rows = block_rows.div_ceil(bands);
        let band_strips = band_rows * STRIPS_A_BLOCK;

        let (mut agents, mut keys) = (&mut self.unsorted[..], &mut self.keys[..]);
        let jobs = parts
            .into_iter()
            .map(|part| (take(&mut agents, part.len()), take(&mut keys, part.len()), part));
        let counts = workers.map(jobs, |(agents, keys, marks)| {
            for ((agent, key), mark) in agents.iter_mut().zip(&mut *keys).zip(marks) {
                let [x, y] = layout.locate(mark.position);
                (*agent, *key) = (
                    Agent::new([x, y], &mark),
                    [(y >> STRIP_SHIFT) as u16, (x >> BUCKET_SHIFT) as u16],
                );
            }
            let above = |band: usize| {
                keys.iter().filter(|key| key[0] < (band * band_strips) as u16).count()
            };
            Vec::from_iter((1..bands).map(above).chain([keys.len()]))
        });

        let (mut ends, mut classes, mut traffic) =
            (&mut self.starts[1..], &mut self.block_classes[..], &mut self.traffic[..]);
        let (mut agents, mut buckets, mut indices) =
            (&mut self.agents[..], &mut self.buckets[..], &mut self.indices[..]);
        let mut columns = [&mut self.x, &mut self.y, &mut self.bodies, &mut self.class_bits]
            .map(|it| &mut it[..]);
        let mut first_slot = 0;
        let jobs = (0..bands).map(|band| {
            let end: usize = counts.iter().map(|above| above[band]).sum();
            let count = end - first_slot;
            Band {
                first_strip: band * band_strips,
                first_slot: std::mem::replace(&mut first_slot, end) as u32,
                ends: take(&mut ends, band_strips * layout.buckets_across),
                block_classes: take(&mut classes, band_rows * layout.blocks_across),
                traffic: take(&mut traffic, band_rows * layout.blocks_across),
                agents: take(&mut agents, count),
                buckets: take(&mut buckets, count),
                indices: take(&mut indices, count),
                columns: columns.each_mut().map(|column| take(column, count)),
            }
        });
        workers.map(jobs, |mut band| {
            band.sort(layout, &self.keys, &self.unsorted, &self.slots);
            dispatch!(level, _ => band.split_columns());
        });
    }

    /// Numbers the units anew: unit `i` becomes what unit `order[i]` was.
    pub fn renumber(&mut self, order: &[u32]) {
        assert_eq!(order.len(), self.slots.len(), "the order must name each unit");
        let slots = order.iter().zip(0..).map(|(&old, new)| {
            let slot = self.slots[old as usize].load(Relaxed);
            self.indices[slot as usize] = new;
            AtomicU32::new(slot)
        });
        self.slots = slots.collect();
    }

    fn resize(&mut self, count: usize) {
        self.unsorted.resize(count, Agent::default());
        self.keys.resize(count, [0; 2]);
        self.slots.resize_with(count, AtomicU32::default);
        self.buckets.resize(count, 0);
        self.indices.resize(count, 0);
        self.agents.resize(count + LANES, Agent::default());
        for column in [&mut self.x, &mut self.y, &mut self.bodies, &mut self.class_bits] {
            column.resize(count + LANES, 0);
        }
    }
}

impl Band<'_> {
    /// Units keep their order within a bucket, so the number of bands changes nothing.
    fn sort(&mut self, layout: Layout, keys: &[[u16; 2]], unsorted: &[Agent], slots: &[AtomicU32]) {
        let (first_strip, strips) = (self.first_strip, self.ends.len() / layout.buckets_across);
        let own = keys.iter().enumerate().filter_map(|(index, &[strip, column])| {
            let strip = usize::from(strip).wrapping_sub(first_strip);
            (strip < strips).then_some((index, strip, usize::from(column)))
        });
        self.ends.fill(0);
        self.block_classes.fill(0);
        self.traffic.fill(Traffic::default());
        let buckets = own.clone().map(|(_, strip, column)| strip * layout.buckets_across + column);
        buckets.clone().for_each(|bucket| self.ends[bucket] += 1);
        if self.agents.len() * SPARSE_BUCKETS_PER_UNIT < self.ends.len() {
            self.sum_sparse_counts(buckets);
        } else {
            let mut next = self.first_slot;
            for end in self.ends.iter_mut() {
                next += std::mem::replace(end, next);
            }
        }
        own.for_each(|(index, strip, column)| {
            let (bucket, agent) = (strip * layout.buckets_across + column, unsorted[index]);
            let slot = self.ends[bucket];
            self.ends[bucket] = slot + 1;
            slots[index].store(slot, Relaxed);
            let slot = (slot - self.first_slot) as usize;
            self.agents[slot] = agent;
            self.buckets[slot] = (first_strip * layout.buckets_across + bucket) as u32;
            self.indices[slot] = index as u32;
            let block = strip / STRIPS_A_BLOCK * layout.blocks_across
                + (column >> (BLOCK_SHIFT - BUCKET_SHIFT));
            self.block_classes[block] |= 1 << agent.class();
            if index % Traffic::SAMPLE == 0 {
                self.traffic[block].add(agent.want());
            }
        });
    }

    /// Turns the counts into starts, with one fill for each run of empty buckets.
    fn sum_sparse_counts(&mut self, occupied_buckets: impl Iterator<Item = usize>) {
        let mut occupied = vec![0_u64; self.ends.len().div_ceil(64)];
        occupied_buckets.for_each(|bucket| occupied[bucket / 64] |= 1 << (bucket % 64));
        let (mut next, mut run_start) = (self.first_slot, 0);
        for (word_index, mut word) in occupied.into_iter().enumerate() {
            while word != 0 {
                let bucket = word_index * 64 + word.trailing_zeros() as usize;
                let count = self.ends[bucket];
                fill_run(&mut self.ends[run_start..=bucket], next);
                (next, run_start, word) = (next + count, bucket + 1, word & (word - 1));
            }
        }
        fill_run(&mut self.ends[run_start..], next);
    }

    #[inline(always)]
    fn split_columns(&mut self) {
        let [x, y, bodies, class_bits] = &mut self.columns;
        let columns =
            x.iter_mut().zip(y.iter_mut()).zip(bodies.iter_mut()).zip(class_bits.iter_mut());
        for ((((x, y), body), class_bit), agent) in columns.zip(self.agents.iter()) {
            ([*x, *y], *body, *class_bit) = (agent.place(), agent.body(), 1 << agent.class());
        }
    }
}

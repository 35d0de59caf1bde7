//! A flow field over one sector: for each cell, the cost to the goal and the way to step.

use crate::rts::Terrain;
use crate::rts::terrain::AROUND;

/// The side of a sector, in cells.
pub(super) const SIDE: i32 = 16;
pub(super) const CELLS: usize = (SIDE * SIDE) as usize;

/// The costs of a step to a side and to a corner.
pub(super) const STRAIGHT: u32 = 5;
pub(super) const DIAGONAL: u32 = 7;

/// A cell's index inside its sector.
#[inline]
pub(super) fn local([x, y]: [i32; 2]) -> u8 {
    (y % SIDE * SIDE + x % SIDE) as u8
}

/// The cost between two cells on open ground.
#[inline]
pub(super) fn open_cost(from: [i32; 2], to: [i32; 2]) -> u32 {
    let (dx, dy) = (from[0].abs_diff(to[0]), from[1].abs_diff(to[1]));
    dx.max(dy) * STRAIGHT + dx.min(dy) * (DIAGONAL - STRAIGHT)
}

/// For each cell of a sector, one bit for each step that stays inside it and cuts no corner.
pub(super) struct Moves([u8; CELLS]);

impl Moves {
    pub fn new(terrain: &Terrain, [left, top]: [i32; 2]) -> Self {
        Self(std::array::from_fn(|cell| {
            let (x, y) = (cell as i32 % SIDE, cell as i32 / SIDE);
            let edges = [x == SIDE - 1, x == 0, y == SIDE - 1, y == 0];
            let edges = (0..4).fold(0, |mask, side| mask | u8::from(edges[side]) << side);
            let open = !(terrain.walls([left + x, top + y]) | edges);
            let both = |a: u8, b: u8| open >> a & open >> b & 1;
            open & (15 | both(0, 2) << 4 | both(1, 3) << 5 | both(0, 3) << 6 | both(1, 2) << 7)
        }))
    }

    /// The cell that a step in one of the directions of `AROUND` leads to, and its cost, whether or
    /// not it is allowed.
    #[inline(always)]
    pub fn step(cell: u8, direction: usize) -> (u8, u16) {
        let [dx, dy] = AROUND[direction];
        let cost = if direction < 4 { STRAIGHT } else { DIAGONAL };
        (cell.wrapping_add((dx + dy * SIDE) as u8), cost as u16)
    }

    #[inline(always)]
    pub fn allows(&self, cell: u8, direction: usize) -> bool {
        self.0[usize::from(cell)] >> direction & 1 == 1
    }
}

/// Each cell's cost above the lowest seed's, and below that three bits of direction.
#[derive(Clone, Debug)]
pub(super) struct Field([u16; CELLS]);

/// A cell that a field flows into, its cost, and the direction that leads on from it.
pub(super) struct Seed {
    pub cell: u8,
    pub cost: u32,
    pub direction: u8,
}

impl Field {
    /// No path inside a sector costs this much, so a seed that does is never used.
    const MAX_SEED: u32 = 4096;

    pub fn spread(moves: &Moves, seeds: impl IntoIterator<Item = Seed>) -> Self {
        let mut field = [u16::MAX; CELLS];
        let (mut queue, mut queued) = ([0_u8; CELLS + 1], [false; CELLS]);
        let mut waiting = 0;
        for Seed { cell, cost, direction } in seeds {
            let entry = &mut field[usize::from(cell)];
            *entry = (*entry).min((cost.min(Self::MAX_SEED) as u16) << 3 | u16::from(direction));
            queue[waiting] = cell;
            waiting += usize::from(!std::mem::replace(&mut queued[usize::from(cell)], true));
        }
        // Costs are nearly even, so a plain queue revisits few cells and beats a heap.
        let mut next = 0_u8;
        while waiting > 0 {
            let cell = queue[usize::from(next)];
            (next, waiting) = (next.wrapping_add(1), waiting - 1);
            queued[usize::from(cell)] = false;
            let cost = field[usize::from(cell)] & !7;
            for direction in 0..AROUND.len() {
                let (to, step) = Moves::step(cell, direction);
                let offer = (cost + (step << 3)) | (direction as u16 ^ 1);
                let better = moves.allows(cell, direction) & (offer < field[usize::from(to)]);
                field[usize::from(to)] = if better { offer } else { field[usize::from(to)] };
                queue[usize::from(next.wrapping_add(waiting as u8))] = to;
                waiting += usize::from(better & !queued[usize::from(to)]);
                queued[usize::from(to)] |= better;
            }
        }
        Self(field)
    }

    /// The field that flows into one cell.
    pub fn towards(moves: &Moves, cell: u8) -> Self {
        Self::spread(moves, [Seed { cell, cost: 0, direction: 0 }])
    }

    #[inline]
    pub fn cost(&self, cell: u8) -> Option<u32> {
        let entry = self.0[usize::from(cell)];
        (entry != u16::MAX).then_some(u32::from(entry >> 3))
    }

    #[inline]
    pub fn step(&self, cell: u8) -> [i32; 2] {
        AROUND[usize::from(self.0[usize::from(cell)] & 7)]
    }
}

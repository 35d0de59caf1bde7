//! What it costs to cross a sector between each two of its portals.
//!
//! This is most of the work of loading a map, so one pass serves several portals, a SIMD lane each.

use std::array;

use super::field::{CELLS, Moves, local, open_cost};

pub(super) const NO_WAY: u16 = i16::MAX as u16;

/// What one vector holds on every platform.
const LANES: usize = 8;
/// The directions of `AROUND` that lead to an earlier cell, and to a later one.
const EARLIER: [usize; 4] = [3, 5, 6, 1];
const LATER: [usize; 4] = [2, 4, 7, 0];

type Lanes = [i16; LANES];

/// The cost from each of some open cells to each of them, or `NO_WAY`.
pub(super) fn costs(moves: &Moves, cells: &[[i32; 2]]) -> Vec<u16> {
    let mut costs = Vec::with_capacity(cells.len() * cells.len());
    for starts in cells.chunks(LANES) {
        let mut field = [[NO_WAY as i16; LANES]; CELLS];
        for (lane, &start) in starts.iter().enumerate() {
            field[usize::from(local(start))][lane] = 0;
        }
        sweep(&mut field, moves, 0..=u8::MAX, EARLIER);
        while sweep(&mut field, moves, (0..=u8::MAX).rev(), LATER)
            && sweep(&mut field, moves, 0..=u8::MAX, EARLIER)
        {}
        let ends = cells.iter().map(|&end| &field[usize::from(local(end))]);
        costs
            .extend((0..starts.len()).flat_map(|lane| ends.clone().map(move |it| it[lane] as u16)));
    }
    costs
}

/// The same for a sector with no walls.
pub(super) fn open_costs(cells: &[[i32; 2]]) -> Vec<u16> {
    cells.iter().flat_map(|&from| cells.iter().map(move |&to| open_cost(from, to) as u16)).collect()
}

/// Lowers each cell's costs by way of the neighbours that came before it, and says whether any fell.
#[inline(always)]
fn sweep(
    field: &mut [Lanes; CELLS],
    moves: &Moves,
    cells: impl Iterator<Item = u8>,
    directions: [usize; 4],
) -> bool {
    let before = *field;
    cells.for_each(|cell| {
        field[usize::from(cell)] =
            directions.iter().fold(field[usize::from(cell)], |best, &way| {
                let (next, cost) = Moves::step(cell, way);
                let cost = if moves.allows(cell, way) { cost } else { NO_WAY } as i16;
                array::from_fn(|lane| {
                    best[lane].min(field[usize::from(next)][lane].saturating_add(cost))
                })
            });
    });
    before != *field
}

#[cfg(test)]
mod tests {
    use super::super::field::{Field, SIDE};
    use super::*;
    use crate::Rng;
    use crate::rts::Terrain;

    #[test]
    fn costs_are_those_of_a_flow_field() {
        let (mut rng, mut without_a_way) = (Rng::new(1), 0);
        for round in 0..200 {
            let open = [(); CELLS].map(|()| rng.below(100) >= round % 50);
            let terrain = Terrain::new(16, 16, |cell| open[usize::from(local(cell))]);
            let anywhere = (0..20).map(|_| [0, 0].map(|_| rng.between(0, SIDE)));
            let cells = Vec::from_iter(anywhere.filter(|&cell| terrain.is_open(cell)));
            let moves = Moves::new(&terrain, [0, 0]);
            let expected = Vec::from_iter(cells.iter().flat_map(|&from| {
                let field = Field::towards(&moves, local(from));
                cells.iter().map(move |&to| field.cost(local(to)).map_or(NO_WAY, |it| it as u16))
            }));
            assert_eq!(costs(&moves, &cells), expected, "round {round}");
            without_a_way += expected.iter().filter(|&&cost| cost == NO_WAY).count();
        }
        assert!(without_a_way > 0);
    }
}

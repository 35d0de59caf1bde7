//! Sorts the units into the spatial grid.

use warstep_engine::Place;
use warstep_engine::rts::{Intent, Mark};

use super::{JOB_ROWS, Tick};
use crate::Skirmish;
use crate::state::{Body, Drive, MatchState, Unit};

/// How often rows are put in the grid's order, so that neighbours on the map stay close in memory.
const SORT_TICKS: u32 = 32;

/// Masks of the grid's classes. A unit's class is its team, and a building's is eight more.
pub const UNITS: u16 = 0x00ff;
pub const BUILDINGS: u16 = 0xff00;

pub fn enemies_of(team: u8) -> u16 {
    !(0x0101 << team)
}

/// The grid numbers the entities through all of the tables. This is each table's first number.
#[derive(Debug, Default)]
pub struct Numbering(Vec<usize>);

impl Numbering {
    #[inline]
    pub fn index(&self, place: Place) -> usize {
        self.0[place.table as usize] + place.row as usize
    }

    #[inline]
    pub fn intent(&self, place: Place, drive: &Drive) -> Intent {
        Intent { index: self.index(place) as u32, want: drive.want, stance: drive.stance }
    }

    #[inline]
    pub fn place(&self, index: usize) -> Place {
        let table = self.0.iter().filter(|&&first| first <= index).count() - 1;
        Place { table: table as u32, row: (index - self.0[table]) as u32 }
    }
}

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    rebuild(game, state, tick);
    if state.ticks % SORT_TICKS == SORT_TICKS - 3 && state.world.len() > JOB_ROWS {
        let mut order = Vec::with_capacity(state.world.len());
        for table in 0..state.world.tables().count() as u32 {
            let places = game.grid.indices().map(|index| game.numbering.place(index));
            let rows: Vec<_> =
                places.filter(|place| place.table == table).map(|place| place.row).collect();
            state.world.reorder(tick.workers, table, &rows);
            order.extend(rows.iter().map(|&row| game.numbering.index(Place { table, row }) as u32));
        }
        game.grid.renumber(&order);
    }
}

fn rebuild(game: &mut Skirmish, state: &MatchState, tick: &Tick<'_>) {
    let firsts = state
        .world
        .tables()
        .scan(0, |next, table| Some(std::mem::replace(next, *next + table.len())));
    game.numbering = Numbering(firsts.collect());
    let content = &game.rules.content;
    let tables: Vec<_> = state
        .world
        .tables()
        .map(|it| (it.column::<Unit>(), it.column::<Body>(), it.column::<Drive>()))
        .collect();
    let parts = tables.iter().flat_map(|(units, bodies, drives)| {
        units.chunks(JOB_ROWS).zip(bodies.chunks(JOB_ROWS)).zip(drives.chunks(JOB_ROWS))
    });
    let parts = parts.map(|((units, bodies), drives)| {
        units.iter().zip(bodies).zip(drives).map(|((unit, body), drive)| Mark {
            position: body.position,
            radius: content[unit.kind].radius,
            class: unit.team + 8 * u8::from(content[unit.kind].is_building()),
            step: body.step,
            want: drive.want,
            stance: drive.stance,
        })
    });
    game.grid.rebuild_in_parts(tick.workers, parts);
}

//! Moves every unit: round its neighbours, and along walls.

use warstep_engine::Place;
use warstep_engine::rts::Step;

use super::{JOB_ROWS, Tick};
use crate::Skirmish;
use crate::state::{Body, Drive, MatchState, Works};

pub fn steer(game: &mut Skirmish, _: &mut MatchState, tick: &mut Tick<'_>) {
    game.grid.intend(tick.workers, &std::mem::take(&mut game.deeds.intents));
    game.grid.steer(tick.workers);
}

pub fn walk(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let (grid, terrain) = (&game.grid, game.paths.terrain());
    for table in state.world.tables().filter(|table| !table.has::<Works>()) {
        let (mut bodies, mut drives) = (table.column_mut::<Body>(), table.column_mut::<Drive>());
        let starts =
            (game.numbering.index(Place { table: table.index(), row: 0 })..).step_by(JOB_ROWS);
        let jobs = bodies.chunks_mut(JOB_ROWS).zip(drives.chunks_mut(JOB_ROWS)).zip(starts);
        tick.workers.map(jobs, |((bodies, drives), start)| {
            for ((body, drive), index) in bodies.iter_mut().zip(drives).zip(start..) {
                body.step = grid.step(index);
                let (position, scraped) = terrain.slide(body.position, body.step.vector());
                if scraped {
                    (body.step, drive.scraped) = (Step::of(position - body.position), true);
                }
                body.position = position;
            }
        });
    }
}

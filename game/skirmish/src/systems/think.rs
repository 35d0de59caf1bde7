//! Lets each unit whose time has come decide what to do.
//!
//! Units think side by side on any number of threads. Each changes only itself, and leaves all
//! else as a deed for the later systems, in the order of the rows.

use warstep_engine::rts::Intent;
use warstep_engine::{Id, Place, Workers};

use super::actor::Actor;
use super::routes::Request;
use super::{JOB_ROWS, Tick, orders};
use crate::state::{Body, Drive, MatchState, Mind, Shot, Unit};
use crate::{Order, Skirmish};

/// What units have decided on one tick.
#[derive(Debug, Default)]
pub struct Deeds {
    /// How many units have been given an order.
    pub ordered: usize,
    /// The steps that units now want, a list for each job.
    pub intents: Vec<Vec<Intent>>,
    pub fired: Vec<Shot>,
    pub trips: Vec<Request>,
    /// Units that have finished their task.
    pub done: Vec<Id>,
    /// Workers that stand at their ore, their base or their building site.
    pub at_work: Vec<Id>,
}

/// What a thinking unit can read.
pub struct Surroundings<'a> {
    pub game: &'a Skirmish,
    pub state: &'a MatchState,
    tables: Vec<(&'a [Id], &'a [Unit], &'a [Body])>,
}

impl Surroundings<'_> {
    #[inline]
    pub fn entity(&self, place: Place) -> (Id, Unit, Body) {
        let ((ids, units, bodies), row) = (&self.tables[place.table as usize], place.row as usize);
        (ids[row], units[row], bodies[row])
    }
}

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let jobs = decide(game, state, tick);
    let deeds = &mut game.deeds;
    for job in jobs {
        deeds.intents.extend(job.intents);
        deeds.fired.extend(job.fired);
        deeds.trips.extend(job.trips);
        deeds.at_work.extend(job.at_work);
        job.done.into_iter().for_each(|id| orders::finish(state, id));
    }
}

fn decide(game: &Skirmish, state: &MatchState, tick: &Tick<'_>) -> Vec<Deeds> {
    let shared: Vec<_> = state
        .world
        .tables()
        .map(|table| (table.column(), table.column(), table.column()))
        .collect();
    let tables = shared.iter().map(|(ids, units, bodies)| (&**ids, &**units, &**bodies)).collect();
    let around = Surroundings { game, state, tables };
    for_each_run(state, tick.workers, |start, drives, minds| {
        // Who wakes is close to random, so it is found without a branch.
        let (mut awake, mut count) = ([0_u16; JOB_ROWS], 0);
        for (drive, row) in drives.iter_mut().zip(0..) {
            awake[count] = row;
            count += usize::from(drive.sleep_ticks <= 1);
            drive.sleep_ticks = drive.sleep_ticks.saturating_sub(1);
        }
        // Touching their minds in one go lets the cache misses overlap.
        let touch = |&row: &u16| {
            let mind = &minds[usize::from(row)];
            u8::from(matches!(mind.task.order, Order::Stop)) ^ mind.stalled_ticks
        };
        std::hint::black_box(awake[..count].iter().map(touch).fold(0, |a, b| a ^ b));
        let (mut deeds, mut intents) = (Deeds::default(), Vec::with_capacity(count));
        for &row in &awake[..count] {
            let place = Place { row: start.row + u32::from(row), ..start };
            let (drive, mind) = (&mut drives[usize::from(row)], &mut minds[usize::from(row)]);
            Actor::new(&around, place, drive, mind, &mut deeds).think();
            intents.push(game.numbering.intent(place, drive));
        }
        Deeds { intents: vec![intents], ..deeds }
    })
}

/// Shares the units among the threads. `work` gets the place of a run's first row, and the run.
pub fn for_each_run<R: Send>(
    state: &MatchState,
    workers: &Workers,
    work: impl Fn(Place, &mut [Drive], &mut [Mind]) -> R + Sync,
) -> Vec<R> {
    let mut columns: Vec<_> = state
        .world
        .tables()
        .map(|table| (table.column_mut::<Drive>(), table.column_mut::<Mind>()))
        .collect();
    let jobs = columns.iter_mut().zip(0..).flat_map(|((drives, minds), table)| {
        let starts = (0..).step_by(JOB_ROWS).map(move |row| Place { table, row });
        drives.chunks_mut(JOB_ROWS).zip(minds.chunks_mut(JOB_ROWS)).zip(starts)
    });
    workers.map(jobs, |((drives, minds), start)| work(start, drives, minds))
}

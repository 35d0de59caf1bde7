//! Gives the units that asked for it the next leg of their trip.

use warstep_engine::rts::{Step, Trip};
use warstep_engine::{Num, Place, Vec2};

use super::Tick;
use super::think::for_each_run;
use crate::Skirmish;
use crate::state::{Drive, MatchState};

/// A tick routes this many units, and one more for every `UNITS_A_TRIP`. The rest walk straight on
/// and ask again, so an order to a huge army costs several ticks a little instead of one a lot.
const TRIPS_A_TICK: usize = 512;
const UNITS_A_TRIP: usize = 32;
/// The first leg of an order often has a flow to work out, so it counts as this many.
const FIRST_LEG_COST: usize = 2;

/// A unit that needs the next leg of its trip.
#[derive(Debug)]
pub struct Request {
    pub place: Place,
    pub trip: Trip,
    pub speed: Num,
    pub is_first: bool,
}

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let (asked, ordered) = (&mut game.deeds.trips, std::mem::take(&mut game.deeds.ordered));
    // Handing out orders has used some of the tick already.
    let mut budget = TRIPS_A_TICK + state.world.len().saturating_sub(ordered) / UNITS_A_TRIP;
    if asked.len() > TRIPS_A_TICK / FIRST_LEG_COST {
        // The first to be served changes, so that nobody waits for ever.
        let first = state.rng.below(asked.len() as u32) as usize;
        asked.rotate_left(first);
        asked.retain(|request| {
            budget = budget.saturating_sub(if request.is_first { FIRST_LEG_COST } else { 1 });
            budget > 0
        });
        asked.sort_by_key(|request| request.place);
    }
    let trips: Vec<_> = asked.iter().map(|request| request.trip).collect();
    let legs = game.paths.next_legs(&trips, tick.workers);
    let numbering = &game.numbering;
    game.deeds.intents.extend(for_each_run(state, tick.workers, |start, drives, minds| {
        let end = Place { row: start.row + drives.len() as u32, ..start };
        let [first, last] = [start, end].map(|at| asked.partition_point(|it| it.place < at));
        let answers = asked[first..last].iter().zip(&legs[first..]);
        Vec::from_iter(answers.map(|(&Request { place, trip, speed, .. }, &leg)| {
            let row = (place.row - start.row) as usize;
            let (drive, mind) = (&mut drives[row], &mut minds[row]);
            if mind.leg != Some(leg) {
                (mind.leg, mind.nearest) = (Some(leg), eighths(trip.from.distance(leg.to)));
            }
            head_for(drive, leg.to - trip.from, speed);
            numbering.intent(place, drive)
        }))
    }));
    asked.clear();
}

/// A distance in eighths of a cell.
#[inline]
pub fn eighths(distance: Num) -> u16 {
    u16::try_from(distance.to_bits() >> 13).unwrap_or(u16::MAX)
}

/// Sets a unit walking along `way`, and wakes it by the time that it could be at the end.
#[inline]
pub fn head_for(drive: &mut Drive, way: Vec2, speed: Num) {
    let ticks = way.length().to_bits() / speed.to_bits().max(1);
    drive.want = Step::of(if ticks == 0 { way } else { way.with_length(speed) });
    drive.sleep_ticks = ticks.clamp(1, drive.sleep_ticks.max(1).into()) as u8;
    if ticks > 0 {
        drive.facing = drive.want;
    }
}

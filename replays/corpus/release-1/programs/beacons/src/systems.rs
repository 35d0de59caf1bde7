//! The steps of a tick.

use warstep_engine::rts::{Mark, Stance, Step, Trip};
use warstep_engine::{Id, Num, Seat, Vec2, num, ratio};

use crate::state::{Beacon, Errand, Field, Runner};
use crate::{Beacons, Command};

type Tick<'a> = warstep_engine::Tick<'a, Beacons>;

/// How near to a beacon a runner counts.
pub const REACH: Num = num(4);
const RADIUS: Num = ratio(2, 5);
const SPEED: Num = ratio(1, 4);
const SIGHT: Num = num(9);
const SCORE_TICKS: u32 = 20;
const RECRUIT_TICKS: u32 = 200;

/// Gives runners their errands, in rows of four. A seat can send only its own.
pub fn obey(_: &mut Beacons, field: &mut Field, tick: &mut Tick<'_>) {
    for (seat, Command::Send(runners, goal)) in tick.commands {
        for (&id, rank) in runners.iter().filter(|id| id.owner() == *seat).zip(0..) {
            let offset = Vec2::whole(rank % 4 - 2, rank / 4 - 1);
            field.world.insert(id, Errand { goal: *goal, offset });
        }
    }
}

/// Moves the runners round the walls and round each other.
pub fn walk(game: &mut Beacons, field: &mut Field, tick: &mut Tick<'_>) {
    let (mut marks, mut trips, mut walkers) = (Vec::new(), Vec::new(), Vec::new());
    for (&id, runner, errand) in field.world.query_mut::<(&Id, &Runner, Option<&Errand>)>() {
        let (position, step, class) = (runner.position, runner.step, id.owner().0);
        if let Some(&Errand { goal, offset }) = errand {
            trips.push(Trip { from: position, goal, offset });
            walkers.push((id, marks.len()));
        }
        let (want, stance) = (Step::ZERO, Stance::Yielding);
        marks.push(Mark { position, radius: RADIUS, class, step, want, stance });
    }

    let mut arrived = Vec::new();
    for ((id, index), leg) in walkers.into_iter().zip(game.paths.next_legs(&trips, tick.workers)) {
        let mark = &mut marks[index];
        mark.want = Step::of((leg.to - mark.position).clamp_length(SPEED));
        mark.stance = Stance::Moving;
        if leg.last && mark.position.is_within(RADIUS, leg.to) {
            arrived.push(id);
        }
    }

    game.grid.rebuild(tick.workers, marks);
    game.grid.steer(tick.workers);
    for (index, runner) in field.world.query_mut::<&mut Runner>().into_iter().enumerate() {
        runner.step = game.grid.step(index);
        (runner.position, _) = game.paths.terrain().slide(runner.position, runner.step.vector());
    }
    for id in arrived {
        field.world.remove::<Errand>(id);
    }
}

/// Hands each beacon to the seat with the most runners in reach.
pub fn capture(game: &mut Beacons, field: &mut Field, tick: &mut Tick<'_>) {
    for beacon in field.world.query_mut::<&mut Beacon>() {
        let near = |seat: u8| game.grid.within(beacon.position, REACH, 1 << seat).count() as u32;
        let leader = leader(&Vec::from_iter((0..field.scores.len() as u8).map(near)));
        if leader.is_some() && leader != beacon.holder {
            beacon.holder = leader;
            tick.emit(beacon.position);
        }
    }
}

/// Each beacon gives its holder a point a second.
pub fn score(_: &mut Beacons, field: &mut Field, tick: &mut Tick<'_>) {
    if tick.number.is_multiple_of(SCORE_TICKS) {
        for (seat, _) in held(field) {
            field.scores[seat.index()] = field.scores[seat.index()].saturating_add(1);
        }
    }
}

/// Each beacon gives its holder a runner every ten seconds.
pub fn recruit(_: &mut Beacons, field: &mut Field, tick: &mut Tick<'_>) {
    if tick.number.is_multiple_of(RECRUIT_TICKS) {
        for (seat, position) in held(field) {
            field.add_runner(seat, position);
        }
    }
}

/// Lifts each seat's fog around its runners.
pub fn look(game: &mut Beacons, field: &mut Field, _: &mut Tick<'_>) {
    for (seat, fog) in field.fogs.iter_mut().enumerate() {
        for (id, runner) in field.world.query_mut::<(&Id, &Runner)>() {
            if id.owner().index() == seat {
                game.watchers.add(runner.position, SIGHT);
            }
        }
        fog.reveal(&mut game.watchers);
    }
}

fn held(field: &Field) -> Vec<(Seat, Vec2)> {
    let mut beacons = field.world.query::<&Beacon>();
    beacons.iter().filter_map(|beacon| Some((beacon.holder?, beacon.position))).collect()
}

/// The seat that has some, and more than any other.
pub fn leader(counts: &[u32]) -> Option<Seat> {
    let most = counts.iter().max().filter(|&&most| most > 0)?;
    let mut leaders = (0..).zip(counts).filter(|(_, count)| *count == most);
    leaders.next().filter(|_| leaders.next().is_none()).map(|(seat, _)| Seat(seat))
}

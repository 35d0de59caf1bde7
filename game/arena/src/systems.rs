//! The four steps of a tick.

use warstep_engine::{Id, Rng, Seat, Tick, num, ratio};

use crate::rules::{radius, whole};
use crate::{Body, Effect, GOAL_MOUTH, Number, Pilot, Rink, Rules, SIZE, WALLS};

/// What a held button adds to the speed in a second.
const THRUST: i32 = 30;
/// How many times its speed a player's disc loses in a second.
const DRAG: i32 = 3;
/// The most speed along each axis.
const TOP_SPEED: i32 = 20;

type Step<'a, N> = Tick<'a, Rules<N>>;

pub(crate) fn steer<N: Number>(rules: &mut Rules<N>, rink: &mut Rink<N>, tick: &mut Step<'_, N>) {
    let tick_hz = whole::<N>(rules.tick_hz.into());
    for (id, pilot, body) in rink.world.query_mut::<(&Id, &mut Pilot, &mut Body<N>)>() {
        if let Some(&(_, held)) = tick.commands.iter().rfind(|(seat, _)| *seat == id.owner()) {
            pilot.held = held;
        }
        if tick.events.iter().any(|event| event.seat == id.owner()) {
            pilot.held = Default::default();
        }
        for (speed, push) in body.velocity.iter_mut().zip(pilot.held.push()) {
            *speed = *speed + (whole::<N>(THRUST * push) - whole::<N>(DRAG) * *speed) / tick_hz;
        }
    }
}

/// Moves each disc along one axis at a time, and turns it back from a wall.
pub(crate) fn travel<N: Number>(rules: &mut Rules<N>, rink: &mut Rink<N>, _: &mut Step<'_, N>) {
    let (tick_hz, top) = (whole(rules.tick_hz.into()), whole::<N>(TOP_SPEED));
    for (&id, body) in rink.world.query_mut::<(&Id, &mut Body<N>)>() {
        for axis in 0..2 {
            let speed = match body.velocity[axis] {
                speed if speed > top => top,
                speed if speed < -top => -top,
                speed => speed,
            };
            let mut moved = body.position;
            moved[axis] = moved[axis].advance(speed, tick_hz, rules.scaled);
            if is_blocked(id, moved) && !is_blocked(id, body.position) {
                body.velocity[axis] = -speed * N::of(ratio(7, 8));
            } else {
                (body.position, body.velocity[axis]) = (moved, speed);
            }
        }
    }
}

fn is_blocked<N: Number>(id: Id, centre: [N; 2]) -> bool {
    let reach = N::of(radius(id));
    let below = |axis: usize, edge: i32| centre[axis] - reach < whole(edge);
    let above = |axis: usize, edge: i32| centre[axis] + reach > whole(edge);
    let is_outside = |axis: usize| below(axis, 0) || above(axis, SIZE[axis]);
    let may_score =
        id.owner() == Seat::NEUTRAL && !below(1, GOAL_MOUTH[0]) && !above(1, GOAL_MOUTH[1]);
    (is_outside(0) && !may_score)
        || is_outside(1)
        || WALLS.iter().any(|wall| (0..2).all(|a| above(a, wall.min[a]) && below(a, wall.max[a])))
}

/// Discs that touch and are closing trade their speeds along the line between them.
pub(crate) fn bump<N: Number>(_: &mut Rules<N>, rink: &mut Rink<N>, tick: &mut Step<'_, N>) {
    let dot = |a: [N; 2], b: [N; 2]| a[0] * b[0] + a[1] * b[1];
    let minus = |a: [N; 2], b: [N; 2]| [a[0] - b[0], a[1] - b[1]];
    let mut discs = Vec::from_iter(rink.world.query_mut::<(&Id, &mut Body<N>)>());
    while let Some((&id, body)) = discs.pop() {
        for (other_id, other) in &mut discs {
            let apart = minus(other.position, body.position);
            let closing = dot(minus(body.velocity, other.velocity), apart);
            let (distance_squared, reach) = (dot(apart, apart), radius(id) + radius(**other_id));
            let touches =
                distance_squared < N::of(reach * reach) && distance_squared > N::of(ratio(1, 256));
            if touches && closing > whole(0) {
                let traded = apart.map(|part| part * closing / distance_squared);
                body.velocity = minus(body.velocity, traded);
                other.velocity = minus(other.velocity, traded.map(|part| -part));
                tick.emit(Effect::Bump(id, **other_id));
            }
        }
    }
}

pub(crate) fn score<N: Number>(_: &mut Rules<N>, rink: &mut Rink<N>, tick: &mut Step<'_, N>) {
    for ball in rink.world.query_mut::<&mut Body<N>>().without::<&Pilot>() {
        let x = ball.position[0];
        if let Some(side) = [x > whole(SIZE[0]), x < whole(0)].iter().position(|&is_in| is_in) {
            rink.score[side] = rink.score[side].saturating_add(1);
            *ball = serve(&mut rink.rng);
            tick.emit(Effect::Goal(side as u8));
        }
    }
}

/// The ball in the middle, on its way in a random direction.
pub(crate) fn serve<N: Number>(rng: &mut Rng) -> Body<N> {
    let velocity = [(); 2].map(|()| {
        let speed = rng.num_between(num(2), num(6));
        N::of(if rng.chance(1, 2) { speed } else { -speed })
    });
    Body { position: SIZE.map(|side| whole(side / 2)), velocity }
}

//! Flies the shots, and hurts what they land on.

use warstep_engine::rts::Leg;
use warstep_engine::{Id, Place, Vec2, num};

use super::Tick;
use super::index::enemies_of;
use crate::state::{Body, Drive, MatchState, Mind, Shot, Unit};
use crate::{Effect, Happening, Order, Skirmish};

/// How many landing shots make one job for a thread.
const JOB_SHOTS: usize = 256;

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let mut landed = Vec::new();
    state.shots.retain_mut(|shot| {
        shot.flown_ticks = shot.flown_ticks.saturating_add(1);
        let flying = shot.flown_ticks < shot.flight_ticks;
        if !flying {
            landed.push(*shot);
        }
        flying
    });
    let effect = |what, at, shot: &Shot| Effect { what, at, seat: shot.seat, kind: shot.kind };
    game.deeds.fired.iter().for_each(|shot| tick.emit(effect(Happening::Fired, shot.from, shot)));
    landed.iter().for_each(|shot| tick.emit(effect(Happening::Landed, shot.to, shot)));
    state.shots.append(&mut game.deeds.fired);
    let hits = tick.workers.map(landed.chunks(JOB_SHOTS), |shots| hits(game, state, shots));
    hurt(game, state, tick, hits.into_iter().flatten());
}

/// A shot, and one unit that it lands on.
struct Hit<'a> {
    shot: &'a Shot,
    place: Place,
    /// Whether the unit goes looking for an attacker that it cannot see.
    is_idle: bool,
}

fn hits<'a>(game: &Skirmish, state: &MatchState, landed: &'a [Shot]) -> Vec<Hit<'a>> {
    let content = &game.rules.content;
    let widest =
        game.buildings.iter().map(|building| content[building.kind].radius).fold(num(1), Ord::max);
    let mut hits = Vec::with_capacity(landed.len());
    for shot in landed {
        let Some(weapon) = &content[shot.kind].weapon else { continue };
        let hit = |place| Hit { shot, place, is_idle: false };
        if weapon.splash == num(0) {
            hits.extend(state.world.place(shot.target).map(hit));
        } else {
            let enemies = enemies_of(state.seats[shot.seat.index()].team);
            let near = game.grid.within(shot.to, weapon.splash + widest, enemies);
            let inside =
                near.filter(|it| it.offset.is_within(weapon.splash + it.radius, Vec2::ZERO));
            hits.extend(inside.map(|it| hit(game.numbering.place(it.index))));
        }
    }
    let tables =
        Vec::from_iter(state.world.tables().map(|it| (it.column::<Drive>(), it.column::<Mind>())));
    for Hit { place, is_idle, .. } in &mut hits {
        let ((drives, minds), row) = (&tables[place.table as usize], place.row as usize);
        *is_idle = !drives[row].engaged && minds[row].task.order == Order::Stop;
    }
    hits
}

fn hurt<'a>(
    game: &mut Skirmish,
    state: &mut MatchState,
    tick: &mut Tick<'_>,
    hits: impl Iterator<Item = Hit<'a>>,
) {
    let content = &game.rules.content;
    let mut tables = Vec::from_iter(state.world.tables().map(|it| {
        (it.column::<Id>(), it.column::<Body>(), it.column_mut::<Unit>(), it.column_mut::<Mind>())
    }));
    for Hit { shot, place, is_idle } in hits {
        let ((ids, bodies, units, minds), row) =
            (&mut tables[place.table as usize], place.row as usize);
        let (id, at, unit) = (ids[row], bodies[row].position, &mut units[row]);
        let Some(weapon) = content[shot.kind].weapon.as_ref().filter(|_| unit.health > 0) else {
            continue;
        };
        unit.health = unit.health.saturating_sub(weapon.damage_to(unit.kind));
        state.last_activity = state.ticks;
        tick.emit(Effect { what: Happening::Hurt, at, seat: id.owner(), kind: unit.kind });
        let mind = &mut minds[row];
        if unit.health == 0 {
            game.dead.push(id);
        } else if is_idle && content[unit.kind].is_fighter() && mind.post.is_none() {
            let to =
                game.paths.terrain().clip(at, at + (shot.from - at).clamp_length(content.chase));
            (mind.post, mind.leg, mind.nearest) =
                (Some(at), Some(Leg { to, last: true }), u16::MAX);
            (mind.calm_ticks, mind.stalled_ticks) = (0, 0);
        }
    }
}

//! Mining, building and training.

use warstep_engine::rts::Footprint;
use warstep_engine::{Id, Seat, Vec2, num};

use super::{Tick, orders};
use crate::state::{Body, Cargo, Drive, MatchState, Mind, Unit, Works};
use crate::{Effect, Happening, KindId, Order, Refusal, Skirmish};

/// How far a worker looks for another field when its own is taken, and when it has run out.
const NEXT_FREE_FIELD: i32 = 4;
const NEXT_FIELD: i32 = 16;

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    for worker in std::mem::take(&mut game.deeds.at_work) {
        let Some(order) = state.world.get::<Mind>(worker).map(|mind| mind.task.order) else {
            continue;
        };
        match order {
            Order::Mine(field) => mine(game, state, worker, field),
            Order::Build(kind, at) => {
                if let Err(refusal) = start_building(game, state, worker.owner(), kind, at) {
                    tick.emit(Effect {
                        what: Happening::Refused(refusal),
                        at,
                        seat: worker.owner(),
                        kind,
                    });
                }
                orders::finish(state, worker);
            }
            _ => {}
        }
    }
    produce(game, state, tick);
}

/// A worker at its field digs, and one at a base unloads.
fn mine(game: &Skirmish, state: &mut MatchState, worker: Id, field: Id) {
    let Some((unit, mind, drive)) =
        state.world.query_one_mut::<(&Unit, &mut Mind, &mut Drive)>(worker)
    else {
        return;
    };
    let index = field.serial() as usize;
    let (Some(mining), Some(ore)) =
        (game.rules.content[unit.kind].mining, state.ore.get_mut(index))
    else {
        return;
    };
    let now = state.ticks;
    let search = match mind.cargo {
        Cargo::Ore(load) => {
            let seat = &mut state.seats[worker.owner().index()];
            (seat.ore, seat.mined) =
                (seat.ore.saturating_add(load.into()), seat.mined.saturating_add(load.into()));
            (mind.cargo, drive.sleep_ticks, state.last_activity) = (Cargo::Empty, 0, now);
            (ore.left == 0).then_some(NEXT_FIELD)
        }
        Cargo::Digging if now >= mind.ready_at => {
            let load = mining.load.min(ore.left);
            ore.left -= load;
            (mind.cargo, drive.sleep_ticks) =
                (if load > 0 { Cargo::Ore(load) } else { Cargo::Empty }, 0);
            None
        }
        Cargo::Digging => {
            drive.sleep_ticks = (mind.ready_at - now).min(u8::MAX.into()) as u8;
            None
        }
        Cargo::Empty if ore.left == 0 => Some(NEXT_FIELD),
        Cargo::Empty if now < ore.free_at => Some(NEXT_FREE_FIELD),
        Cargo::Empty => {
            ore.free_at = now.saturating_add(mining.ticks.into());
            (mind.cargo, mind.ready_at) = (Cargo::Digging, ore.free_at);
            None
        }
    };
    let Some(reach) = search else { return };
    let here = Vec2::cell_centre(game.rules.map.ore[index]);
    let wait = |field: Id| state.ore[field.serial() as usize].free_at.saturating_sub(now);
    // A walk to the next field takes about a second, which is worth it only for a longer wait.
    let delay =
        |&(other, at): &(Id, Vec2)| wait(other).saturating_add((here.distance(at) * 8).to_num());
    match game.fields(state).filter(|&(_, at)| at.is_within(num(reach), here)).min_by_key(delay) {
        Some((other, _)) if other == field => {}
        Some((other, _)) => state.assign(worker, Order::Mine(other).into()),
        None => orders::finish(state, worker),
    }
}

fn start_building(
    game: &mut Skirmish,
    state: &mut MatchState,
    seat: Seat,
    kind: KindId,
    at: Vec2,
) -> Result<(), Refusal> {
    let buildings = game.buildings.iter().map(|building| building.footprint);
    let site =
        game.rules.check_ground(kind, at, buildings, game.fields(state).map(|(_, at)| at))?;
    let ore = &mut state.seats[seat.index()].ore;
    *ore = ore.checked_sub(game.rules.content[kind].cost).ok_or(Refusal::Ore)?;
    state.spawn_building(&game.rules.content, seat, kind, site.centre(), false);
    game.survey(state);
    // Whoever stands on the site steps off it.
    for body in state.world.query_mut::<&mut Body>().without::<&Works>() {
        if !game.paths.terrain().is_open(body.position.cell()) {
            body.position = game.paths.nearest_open(body.position, None).unwrap_or(body.position);
        }
    }
    Ok(())
}

fn produce(game: &Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let content = &game.rules.content;
    let mut made = Vec::new();
    for (id, unit, body, works) in state.world.query_mut::<(&Id, &mut Unit, &Body, &mut Works)>() {
        let Some(making) =
            (if works.finished { works.queue.front().copied() } else { Some(unit.kind) })
        else {
            continue;
        };
        let kind = &content[making];
        let before = works.progress_ticks.min(kind.build_ticks - 1);
        works.progress_ticks = before + 1;
        if !works.finished && unit.health > 0 {
            let grown = |ticks: u32| {
                (u32::from(kind.health - kind.health.div_ceil(10)) * ticks / kind.build_ticks)
                    as u16
            };
            unit.health = unit.health.saturating_add(grown(before + 1) - grown(before));
        }
        if works.progress_ticks == kind.build_ticks {
            works.queue.pop_front();
            (works.finished, works.progress_ticks) = (true, 0);
            made.push((
                id.owner(),
                making,
                Footprint::around(body.position, content[unit.kind].size),
                works.rally,
            ));
        }
    }
    for (seat, kind, building, rally) in made {
        let count = &mut state.seats[seat.index()].made[usize::from(kind.0)];
        *count = count.saturating_add(1);
        tick.emit(Effect { what: Happening::Finished, at: building.centre(), seat, kind });
        if !content[kind].is_building() {
            release(game, state, seat, kind, building, rally);
        }
    }
}

/// A new unit comes out on the side of its rally point. With none, a worker finds the nearest ore.
fn release(
    game: &Skirmish,
    state: &mut MatchState,
    seat: Seat,
    kind: KindId,
    building: Footprint,
    rally: Option<Vec2>,
) {
    let (content, map) = (&game.rules.content, &game.rules.map);
    let (near, reach) = rally.map_or((building.centre(), num(NEXT_FIELD)), |rally| (rally, num(2)));
    let fields = game
        .fields(state)
        .filter(|&(_, at)| content[kind].mining.is_some() && at.is_within(reach, near));
    let field = fields.min_by_key(|&(_, at)| (at - near).length_squared_bits());
    let door = game.door(building, field.map(|(_, at)| at).or(rally).unwrap_or(map.centre()));
    let id = state.spawn_unit(content, seat, kind, door);
    if let Some(order) = field.map(|(field, _)| Order::Mine(field)).or(rally.map(Order::Move)) {
        state.assign(id, order.into());
    }
}

#[cfg(test)]
mod tests {
    use warstep_engine::{Game, Setup, Simulation, Turn};

    use crate::Skirmish;

    #[test]
    fn a_loaded_state_whose_fields_are_busy_for_ever_overflows_nothing() {
        let setup = Setup::new(1, 2);
        let (game, mut state) = Skirmish::start(&setup).unwrap();
        state.ore.iter_mut().for_each(|ore| ore.free_at = u32::MAX);
        game.validate(&state).unwrap();
        let mut simulation = Simulation::from_parts(setup, game, state);
        (0..100).for_each(|_| simulation.run_turn(&Turn::default()));
        assert_eq!(simulation.state().seats[0].mined, 0);
    }
}

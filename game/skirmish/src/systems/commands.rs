//! Carries out each seat's commands. Whatever a seat has no right to does nothing.

use warstep_engine::{Id, Seat, Vec2};

use super::{Tick, orders, survey, victory};
use crate::state::{Body, MatchState, Mind, Unit, Works};
use crate::{Command, Effect, Happening, KindId, MAX_QUEUE, Order, Refusal, Skirmish};

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    for (seat, command) in tick.commands {
        obey(game, state, tick, *seat, command);
    }
}

pub fn obey(
    game: &mut Skirmish,
    state: &mut MatchState,
    tick: &mut Tick<'_>,
    seat: Seat,
    command: &Command,
) {
    if state.seats[seat.index()].defeated || state.outcome.is_some() {
        return;
    }
    let own = |ids: &[Id]| -> Vec<Id> {
        ids.iter().copied().filter(|&id| id.owner() == seat && state.world.contains(id)).collect()
    };
    let mut refuse = |kind: KindId, (refusal, at)| {
        tick.emit(Effect { what: Happening::Refused(refusal), at, seat, kind })
    };
    match *command {
        Command::Order { ref units, order: Order::Build(kind, at), queued } => {
            if let Err(refusal) = plan(game, state, &own(units), kind, at, queued) {
                refuse(kind, (refusal, at));
            }
        }
        Command::Order { ref units, order, queued } => {
            orders::give(game, state, &own(units), order, queued)
        }
        Command::Train { ref buildings, kind } => {
            if let Err(refused) = train(game, state, &own(buildings), kind) {
                refuse(kind, refused);
            }
        }
        Command::Cancel { building, item } if building.owner() == seat => {
            cancel(game, state, building, item)
        }
        Command::Rally { ref buildings, to } if game.paths.terrain().contains(to) => {
            for building in own(buildings) {
                if let Some(works) = state.world.get_mut::<Works>(building) {
                    works.rally = Some(to);
                }
            }
        }
        Command::Resign => victory::defeat(game, state, seat),
        Command::Cancel { .. } | Command::Rally { .. } => {}
    }
}

/// Sends one of the workers to build: the nearest that has no building to start already.
fn plan(
    game: &mut Skirmish,
    state: &mut MatchState,
    units: &[Id],
    kind: KindId,
    at: Vec2,
    queued: bool,
) -> Result<(), Refusal> {
    let content = &game.rules.content;
    let Some(building) = content.get(kind).filter(|kind| kind.is_building()) else { return Ok(()) };
    let able = units.iter().filter_map(|&id| {
        let (unit, body, mind) = state.world.query_one_mut::<(&Unit, &Body, &Mind)>(id)?;
        let busy = matches!(mind.task.order, Order::Build(..));
        (building.made_by == Some(unit.kind))
            .then(|| (busy, (body.position - at).length_squared_bits(), id))
    });
    let Some((_, _, worker)) = able.min().filter(|_| game.paths.terrain().contains(at)) else {
        return Ok(());
    };
    game.check_means(survey::means(content, state)[worker.owner().index()], worker.owner(), kind)?;
    // What else stands there may be hidden, so the worker finds that out when it arrives.
    let site = game.rules.check_ground(kind, at, [].into_iter(), [].into_iter())?;
    let mining = state.world.get::<Mind>(worker).map(|mind| mind.task.order);
    let mining = mining.filter(|order| matches!(order, Order::Mine(_)));
    orders::give(game, state, &[worker], Order::Build(kind, site.centre()), queued);
    if let Some(order) = mining {
        orders::give(game, state, &[worker], order, true);
    }
    Ok(())
}

fn train(
    game: &Skirmish,
    state: &mut MatchState,
    buildings: &[Id],
    kind: KindId,
) -> Result<(), (Refusal, Vec2)> {
    let Some(unit) = game.rules.content.get(kind) else { return Ok(()) };
    let able = buildings.iter().filter_map(|&id| {
        let (maker, body, works) = state.world.query_one_mut::<(&Unit, &Body, &Works)>(id)?;
        (works.finished && unit.made_by == Some(maker.kind)).then_some((
            works.queue.len(),
            id,
            body.position,
        ))
    });
    let Some((waiting, building, at)) = able.min_by_key(|&(waiting, id, _)| (waiting, id)) else {
        return Ok(());
    };
    let seat = building.owner();
    if waiting >= MAX_QUEUE {
        return Err((Refusal::QueueFull, at));
    }
    let means = survey::means(&game.rules.content, state)[seat.index()];
    game.check_means(means, seat, kind).map_err(|refusal| (refusal, at))?;
    state.seats[seat.index()].ore -= unit.cost;
    state.world.get_mut::<Works>(building).expect("it was just found").queue.push_back(kind);
    Ok(())
}

fn cancel(game: &mut Skirmish, state: &mut MatchState, building: Id, item: u8) {
    let Some((unit, works)) = state.world.query_one_mut::<(&Unit, &mut Works)>(building) else {
        return;
    };
    let refunded = if works.finished {
        let Some(kind) = works.queue.remove(item.into()) else { return };
        if item == 0 {
            works.progress_ticks = 0;
        }
        kind
    } else {
        let kind = unit.kind;
        state.remove(building);
        game.survey(state);
        kind
    };
    let ore = &mut state.seats[building.owner().index()].ore;
    *ore = ore.saturating_add(game.rules.content[refunded].cost);
}

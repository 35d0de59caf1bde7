//! Reads the state for those outside it: the view, and a seat's statistics.

use warstep_engine::{Angle, Id, Seat, Vec2};

use super::survey;
use crate::state::{Body, Cargo, Drive, MatchState, Mind, Unit, Works};
use crate::{BuildingView, Content, OreView, Rules, SeatView, ShotView, UnitView, View};

pub fn view(rules: &Rules, state: &MatchState, seat: Option<Seat>) -> View {
    let seat = seat.filter(|seat| seat.index() < state.seats.len());
    let team = seat.map(|seat| state.team_of(seat));
    let known = team.map(|team| &state.teams[usize::from(team)]);
    let is_own = |id: Id| seat.is_none_or(|seat| id.owner() == seat);
    let is_allied = |other: u8| team.is_none_or(|team| team == other);
    let sees = |place: Vec2| known.is_none_or(|known| known.fog.visible.has(place.cell()));

    let (mut units, mut buildings) = (Vec::with_capacity(state.world.len() / 2), Vec::new());
    let mut entities = state.world.query::<(&Id, &Unit, &Body, &Drive, &Mind, Option<&Works>)>();
    for (&id, unit, body, drive, mind, works) in &mut entities {
        if !is_allied(unit.team) && !sees(body.position) {
            continue;
        }
        units.push(UnitView {
            step: body.step.vector(),
            facing: Angle::of(drive.facing.vector()),
            order: is_own(id).then_some(mind.task.order),
            engaged: drive.engaged,
            laden: matches!(mind.cargo, Cargo::Ore(_)),
            remembered: false,
            ..remembered(id, unit, body.position)
        });
        buildings.extend(works.filter(|works| is_own(id) || !works.finished).map(|works| {
            BuildingView {
                id,
                finished: works.finished,
                progress_ticks: works.progress_ticks,
                queue: works.queue.iter().copied().collect(),
                rally: works.rally.filter(|_| is_own(id)),
            }
        }));
    }
    let out_of_sight =
        known.into_iter().flat_map(|known| &known.remembered).filter(|(_, (_, at))| !sees(*at));
    units.extend(out_of_sight.map(|(&id, (unit, at))| remembered(id, unit, *at)));

    let ore = rules.map.ore.iter().zip(0..).map(|(&cell, index)| OreView {
        id: Id::new(Seat::NEUTRAL, index),
        position: Vec2::cell_centre(cell),
        left: known
            .map_or(state.ore[index as usize].left, |known| known.ore_seen[index as usize])
            .into(),
    });
    let shots =
        state.shots.iter().filter(|shot| sees(shot.from) || sees(shot.to)).map(|shot| ShotView {
            seat: shot.seat,
            kind: shot.kind,
            from: shot.from,
            to: shot.to,
            flown_ticks: shot.flown_ticks,
            flight_ticks: shot.flight_ticks,
        });
    let seats =
        state.seats.iter().zip(survey::means(&rules.content, state)).map(|(seat, means)| {
            SeatView {
                team: seat.team,
                defeated: seat.defeated,
                computer: seat.brain.is_some(),
                means: is_allied(seat.team).then_some(means),
            }
        });
    let queued = state.queued.iter().filter(|&(&id, _)| is_own(id));
    View {
        tick: state.ticks,
        seat,
        units,
        buildings,
        queued: queued
            .map(|(&id, tasks)| (id, tasks.iter().map(|task| task.order).collect()))
            .collect(),
        ore: ore.filter(|field| field.left > 0).collect(),
        shots: shots.collect(),
        fog: known.map(|known| known.fog.clone()),
        seats: seats.collect(),
        outcome: state.outcome,
    }
}

fn remembered(id: Id, unit: &Unit, position: Vec2) -> UnitView {
    UnitView {
        id,
        kind: unit.kind,
        position,
        step: Vec2::ZERO,
        facing: Angle::default(),
        health: unit.health,
        order: None,
        engaged: false,
        laden: false,
        remembered: true,
    }
}

pub fn statistics(content: &Content, state: &MatchState, seat: Seat) -> Vec<(String, i64)> {
    let Some(totals) = state.seats.get(seat.index()) else { return Vec::new() };
    let (mut army, mut workers) = (0, 0);
    for (_, unit) in state.world.query::<(&Id, &Unit)>().iter().filter(|(id, _)| id.owner() == seat)
    {
        let kind = &content[unit.kind];
        army += i64::from(kind.cost) * i64::from(kind.is_fighter());
        workers += i64::from(kind.mining.is_some());
    }
    let lost = totals.lost.iter().copied().map(i64::from).sum();
    let whole =
        [("army", army), ("workers", workers), ("mined", totals.mined.into()), ("lost", lost)];
    let by_kind = content.kinds().flat_map(|(id, kind)| {
        let count = |counts: &[u32]| counts[usize::from(id.0)].into();
        [
            (format!("made {}", kind.name), count(&totals.made)),
            (format!("lost {}", kind.name), count(&totals.lost)),
        ]
    });
    whole.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(by_kind).collect()
}

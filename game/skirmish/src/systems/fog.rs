//! Works out what each team sees, and updates what it remembers.

use warstep_engine::{Id, Workers};

use super::Tick;
use crate::Skirmish;
use crate::state::{Body, MatchState, Unit, Works};

/// A unit crosses a fog tile in no fewer than six ticks, so more often would show little more.
const FOG_TICKS: u32 = 4;

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    if state.ticks % FOG_TICKS == 2 {
        reveal(game, state, tick.workers);
    }
}

pub fn reveal(game: &mut Skirmish, state: &mut MatchState, workers: &Workers) {
    for (unit, body) in state.world.query_mut::<(&Unit, &Body)>() {
        game.watchers[usize::from(unit.team)]
            .add(body.position, game.rules.content[unit.kind].sight);
    }
    workers.map(state.teams.iter_mut().zip(&mut game.watchers), |(team, watchers)| {
        team.fog.reveal(watchers)
    });
    for (team, number) in state.teams.iter_mut().zip(0..) {
        let visible = &team.fog.visible;
        team.remembered.retain(|&id, (_, at)| !visible.has(at.cell()) || state.world.contains(id));
        for (&id, unit, body) in state.world.query_mut::<(&Id, &Unit, &Body)>().with::<&Works>() {
            if unit.team != number && visible.has(body.position.cell()) {
                team.remembered.insert(id, (*unit, body.position));
            }
        }
        for ((seen, ore), &cell) in
            team.ore_seen.iter_mut().zip(&state.ore).zip(&game.rules.map.ore)
        {
            if visible.has(cell) {
                *seen = ore.left;
            }
        }
    }
}

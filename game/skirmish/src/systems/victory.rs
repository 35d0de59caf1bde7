//! A side loses with its last base. The last side left wins.

use warstep_engine::{Id, Outcome, Seat};

use super::Tick;
use crate::state::{MatchState, Unit, Works};
use crate::{Skirmish, TICK_HZ};

/// A match in which nobody has mined or been hurt for this long is a draw.
const STALEMATE_TICKS: u32 = 5 * 60 * TICK_HZ as u32;

pub fn run(game: &mut Skirmish, state: &mut MatchState, _: &mut Tick<'_>) {
    if state.outcome.is_some() {
        return;
    }
    let is_skirmish = game.rules.scenario.is_none();
    let mut with_a_base = 0_u8;
    for unit in state.world.query_mut::<&Unit>().with::<&Works>() {
        with_a_base |= u8::from(game.rules.content[unit.kind].is_base) << unit.team;
    }
    for seat in (0..state.seats.len() as u8).map(Seat) {
        if is_skirmish
            && !state.seats[seat.index()].defeated
            && with_a_base >> state.team_of(seat) & 1 == 0
        {
            defeat(game, state, seat);
        }
    }
    let teams = |defeated_too: bool| {
        let seats = state.seats.iter().filter(|seat| defeated_too || !seat.defeated);
        seats.fold(0_u8, |teams, seat| teams | 1 << seat.team)
    };
    let (all, standing) = (teams(true), teams(false));
    if standing.count_ones() == 1 && standing != all {
        state.outcome = Some(Outcome { winner: Some(standing.trailing_zeros() as u8) });
    } else if standing == 0
        || (is_skirmish && state.ticks.wrapping_sub(state.last_activity) >= STALEMATE_TICKS)
    {
        state.outcome = Some(Outcome { winner: None });
    }
}

/// Takes a seat out of the match, with all that it owns.
pub fn defeat(game: &mut Skirmish, state: &mut MatchState, seat: Seat) {
    state.seats[seat.index()].defeated = true;
    let owned: Vec<Id> = state
        .world
        .query_mut::<&Id>()
        .into_iter()
        .copied()
        .filter(|id| id.owner() == seat)
        .collect();
    owned.into_iter().for_each(|id| state.remove(id));
    for team in &mut state.teams {
        team.remembered.retain(|id, _| id.owner() != seat);
    }
    game.survey(state);
}

//! Lets the computer play its own seats, and those whose peers have gone.

use warstep_engine::{Presence, Seat};

use super::{Tick, commands, observe};
use crate::bot::{Brain, NORMAL};
use crate::state::MatchState;
use crate::{Skirmish, TICK_HZ};

/// For how long an absent player's units just keep their orders.
const TAKE_OVER_TICKS: u32 = 10 * TICK_HZ as u32;

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    let now = state.ticks;
    for event in tick.events {
        let seat = &mut state.seats[event.seat.index()];
        match event.presence {
            Presence::Away | Presence::Left => seat.away_since = seat.away_since.or(Some(now)),
            Presence::Computer => seat.away_since = Some(now.wrapping_sub(TAKE_OVER_TICKS)),
            Presence::Back => (seat.away_since, seat.brain) = (None, None),
        }
    }
    for seat in &mut state.seats {
        if seat.brain.is_none()
            && seat.away_since.is_some_and(|since| now.wrapping_sub(since) >= TAKE_OVER_TICKS)
        {
            seat.brain = Some(Brain::new(NORMAL, state.rng.next_u64()));
        }
    }
    // A scenario gives its own orders.
    if game.rules.scenario.is_some() || state.outcome.is_some() {
        return;
    }
    for seat in (0..state.seats.len() as u8).map(Seat) {
        let defeated = state.seats[seat.index()].defeated;
        if !defeated
            && state.seats[seat.index()].brain.as_ref().is_some_and(|brain| brain.is_due(now))
        {
            let view = observe::view(&game.rules, state, Some(seat));
            let orders = state.seats[seat.index()]
                .brain
                .as_mut()
                .map(|brain| brain.think(&game.rules, &view));
            for command in orders.iter().flatten() {
                commands::obey(game, state, tick, seat, command);
            }
        }
    }
}

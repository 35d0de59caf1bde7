//! Takes away the units and buildings that were killed on this tick.

use super::Tick;
use crate::scenario::{self, Member};
use crate::state::{Body, MatchState, Unit, Works};
use crate::{Effect, Happening, Skirmish};

pub fn run(game: &mut Skirmish, state: &mut MatchState, tick: &mut Tick<'_>) {
    for id in std::mem::take(&mut game.dead) {
        let found =
            state.world.query_one_mut::<(&Unit, &Body, Option<&Works>, Option<&Member>)>(id);
        let Some((&Unit { kind, .. }, body, works, member)) = found else { continue };
        tick.emit(Effect { what: Happening::Died, at: body.position, seat: id.owner(), kind });
        let seat = &mut state.seats[id.owner().index()];
        seat.lost[usize::from(kind.0)] = seat.lost[usize::from(kind.0)].saturating_add(1);
        for &queued in works.iter().flat_map(|works| &works.queue) {
            seat.ore = seat.ore.saturating_add(game.rules.content[queued].cost);
        }
        // The replacement comes first, and so takes the dead unit's row, among its neighbours.
        if let Some(member) = member.copied() {
            scenario::replace(game, state, member, kind);
        }
        state.remove(id);
    }
}

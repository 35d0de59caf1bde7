//! Two allied square blocks, six cells apart on open ground, walk through each other.

use warstep_engine::{Seat, SetupError, Vec2, num, ratio};

use crate::state::MatchState;
use crate::systems::orders;
use crate::{KindId, Map, Order, Skirmish};

const GAP_CELLS: i32 = 6;
const MARGIN_CELLS: i32 = 64;

/// The units along one side of a block, and how far it is from its first to its last.
fn block(units: u32) -> (i32, i32) {
    let side = (units.div_ceil(2) - 1).isqrt() as i32 + 1;
    (side, (side - 1) * 3 / 2 + 1)
}

pub fn map(units: u32) -> Map {
    let (_, width) = block(units);
    Map::open(
        "Cross",
        (2 * width + GAP_CELLS + 4 * MARGIN_CELLS) as u32,
        (width + 2 * MARGIN_CELLS) as u32,
    )
}

pub fn populate(
    game: &mut Skirmish,
    state: &mut MatchState,
    units: u32,
    kind: KindId,
) -> Result<(), SetupError> {
    if state.seats.len() < 2 || state.team_of(Seat(0)) != state.team_of(Seat(1)) {
        return Err(SetupError("the cross scenario needs seats 0 and 1 on one team".into()));
    }
    let (side, width) = block(units);
    let centre = game.rules.map.centre();
    for (seat, heading, count) in [(Seat(0), 1, units.div_ceil(2)), (Seat(1), -1, units / 2)] {
        let places = (0..count as i32).map(|number| {
            let back = num(GAP_CELLS / 2) + ratio(3, 2) * (number / side);
            centre + Vec2::new(-back * heading, ratio(3, 4) * (2 * (number % side) + 1 - side))
        });
        if places.clone().any(|place| !game.paths.terrain().is_open(place.cell())) {
            return Err(SetupError(
                "the cross scenario needs a map with open ground in its middle".into(),
            ));
        }
        let ids: Vec<_> =
            places.map(|place| state.spawn_unit(&game.rules.content, seat, kind, place)).collect();
        let goal = centre + Vec2::whole(heading * (width / 2 + MARGIN_CELLS), 0);
        orders::give(game, state, &ids, Order::Move(goal), false);
    }
    Ok(())
}

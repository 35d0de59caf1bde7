//! Groups of 200 walk between far, connected places of a map.

use std::collections::{BTreeSet, VecDeque};

use warstep_engine::{Id, Num, Seat, SetupError, Vec2, num};

use super::{Army, Member, enlist};
use crate::state::{Body, MatchState, Mind, Unit};
use crate::systems::orders;
use crate::{KindId, Order, Skirmish, TICK_HZ};

const GROUP_UNITS: u32 = 200;
/// A unit has arrived when it has stopped this near to the goal. A group is about 20 cells wide.
const ARRIVAL: Num = num(24);

pub fn populate(
    game: &mut Skirmish,
    state: &mut MatchState,
    units: u32,
    mix: &[KindId],
) -> Result<(), SetupError> {
    let mut taken = BTreeSet::new();
    for army in 0..units.div_ceil(GROUP_UNITS) {
        let count = GROUP_UNITS.min(units - army * GROUP_UNITS) as usize;
        let found = (0..1000).find_map(|_| {
            let (from, goal) = far_pair(game, state)?;
            Some((from, goal, standing_room(game, from, count, &taken)?))
        });
        let (from, goal, cells) = found
            .ok_or_else(|| SetupError(format!("the map has no room to march {units} units")))?;
        let route = game.paths.route(from, goal).expect("the places are connected");
        let route_cells =
            route.windows(2).map(|leg| i64::from(leg[0].distance(leg[1]).to_bits())).sum::<i64>()
                >> 16;
        state.drill.armies.push(Army {
            seat: Seat(0),
            goal,
            rear: from,
            route_cells: route_cells as u32,
        });
        let mut ids = Vec::new();
        for &cell in &cells {
            let kind = *state.rng.pick(mix).expect("the mix is not empty");
            ids.push(enlist(game, state, army, kind, Vec2::cell_centre(cell)));
        }
        taken.extend(cells);
        orders::give(game, state, &ids, Order::Move(goal), false);
    }
    Ok(())
}

/// Two connected places, at least half of the map's shorter side apart, if a try finds them.
fn far_pair(game: &Skirmish, state: &mut MatchState) -> Option<(Vec2, Vec2)> {
    let size = game.paths.terrain().size();
    let [from, goal] =
        [(); 2].map(|()| Vec2::cell_centre(size.map(|side| state.rng.below(side) as i32)));
    let far = num(size[0].min(size[1]) as i32 / 2);
    (!from.is_within(far, goal) && game.paths.connects(from, goal)).then_some((from, goal))
}

/// The nearest free cells to walk to from `from`, every other one as on a chessboard.
fn standing_room(
    game: &Skirmish,
    from: Vec2,
    count: usize,
    taken: &BTreeSet<[i32; 2]>,
) -> Option<Vec<[i32; 2]>> {
    let (mut seen, mut queue) = (BTreeSet::from([from.cell()]), VecDeque::from([from.cell()]));
    let mut cells = Vec::new();
    while cells.len() < count {
        let [x, y] = queue.pop_front().filter(|_| seen.len() < 16 * count + 64)?;
        if (x + y) % 2 == 0 && !taken.contains(&[x, y]) {
            cells.push([x, y]);
        }
        let next = [[x + 1, y], [x - 1, y], [x, y + 1], [x, y - 1]].into_iter();
        queue.extend(next.filter(|&cell| game.paths.terrain().is_open(cell) && seen.insert(cell)));
    }
    Some(cells)
}

/// Once a second, counts those who have arrived and strikes off those who are late.
pub fn run(game: &Skirmish, state: &mut MatchState) {
    if !state.ticks.is_multiple_of(TICK_HZ as u32) {
        return;
    }
    let mut finished = Vec::new();
    for (&id, unit, body, mind, member) in
        state.world.query_mut::<(&Id, &Unit, &Body, &Mind, &Member)>()
    {
        let army = state.drill.armies[member.army as usize];
        let speed = game.rules.content[unit.kind].speed.to_bits().max(1) as u64;
        let deadline = 2 * (u64::from(army.route_cells) << 16) / speed + 30 * TICK_HZ as u64;
        if u64::from(state.ticks) > deadline {
            finished.push(id);
        } else if mind.task.order == Order::Stop && body.position.is_within(ARRIVAL, army.goal) {
            state.drill.arrived = state.drill.arrived.saturating_add(1);
            finished.push(id);
        }
    }
    for id in finished {
        state.world.remove::<Member>(id);
    }
}

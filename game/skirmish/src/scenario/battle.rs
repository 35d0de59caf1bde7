//! Armies of 250 fight in facing pairs, on a map of 16 cells a unit with a tenth of it blocked.

use warstep_engine::rts::Footprint;
use warstep_engine::{Angle, Id, Rng, Seat, SetupError, Vec2, num, ratio};

use super::{Army, Member, enlist};
use crate::state::{Body, Drive, MatchState, Task};
use crate::systems::{THINK_TICKS, orders};
use crate::{Ground, KindId, Map, Order, Skirmish, TICK_HZ};

const ARMY_UNITS: u32 = 250;
const CELLS_A_UNIT: u32 = 16;
const ORDER_TICKS: u32 = 10 * TICK_HZ as u32;
/// An army starts in a line this many units wide, this far from the other.
const FILES: i32 = 36;
const APART_CELLS: i32 = 32;
const ORDER_CELLS: i32 = 44;
/// How far behind the middle of its army a replacement appears.
const REAR_CELLS: i32 = 13;

pub fn map(units: u32, seed: u64) -> Map {
    let side = (units * CELLS_A_UNIT).isqrt().max(80);
    let (mut map, mut rng) = (Map::open("Battle", side, side), Rng::new(seed));
    let mut blocked = 0;
    while blocked < (side * side).div_ceil(10) {
        let ground = [Ground::Rock, Ground::Water, Ground::Trees][rng.below(3) as usize];
        let (corner, radius) = ([0, 0].map(|_| rng.below(side) as i32), rng.between(1, 5));
        for [x, y] in (Footprint { corner, size: 1 }).grown(radius as u8).cells() {
            let inside = (x - corner[0]).pow(2) + (y - corner[1]).pow(2) <= radius * (radius + 1);
            if inside && map.at([x, y]).is_open() {
                map.set([x, y], ground);
                blocked += 1;
            }
        }
    }
    map
}

pub fn populate(
    game: &Skirmish,
    state: &mut MatchState,
    units: u32,
    mix: &[KindId],
) -> Result<(), SetupError> {
    let seats = state.seats.len() as u32;
    let pairs = ((units + ARMY_UNITS) / (2 * ARMY_UNITS)).max(seats.div_ceil(2));
    let rows = pairs.isqrt();
    let size = Vec2::whole(game.rules.map.width as i32, game.rules.map.height as i32);
    for pair in 0..pairs {
        // The pairs stand in rows that share the map evenly.
        let (row, column) = (pair % rows, pair / rows);
        let columns = (pairs - row).div_ceil(rows);
        let room = Vec2::new(size.x / columns as i32, size.y / rows as i32);
        let middle = Vec2::new(
            room.x * ratio(2 * column as i32 + 1, 2),
            room.y * ratio(2 * row as i32 + 1, 2),
        );
        let axis = if room.x <= room.y { Vec2::whole(0, 1) } else { Vec2::whole(1, 0) };
        let first = Seat((2 * pair % seats) as u8);
        let mut others = (1..seats).map(|step| Seat(((u32::from(first.0) + step) % seats) as u8));
        let second = others.find(|&seat| state.team_of(seat) != state.team_of(first));
        let second = second
            .ok_or_else(|| SetupError("a battle needs seats of at least two teams".into()))?;
        for (seat, forward) in [(first, axis), (second, -axis)] {
            let centre = middle - forward * APART_CELLS / 2;
            let army = state.drill.armies.len() as u32;
            state.drill.armies.push(Army { seat, goal: middle, rear: centre, route_cells: 0 });
            for number in 0..(units + 2 * pairs - 1 - army) / (2 * pairs) {
                let (rank, file) = (number as i32 / FILES, number as i32 % FILES);
                let spot = (forward * (3 - rank) + forward.perpendicular() * (file - FILES / 2))
                    * ratio(3, 2);
                let kind = *state.rng.pick(mix).expect("the mix is not empty");
                let position = open_place(game, &mut state.rng, centre + spot, centre);
                let id = enlist(game, state, army, kind, position);
                // As in a running match, they do not all think on one tick.
                if let Some(drive) = state.world.get_mut::<Drive>(id) {
                    drive.sleep_ticks = (id.serial() % u32::from(THINK_TICKS)) as u8;
                }
            }
        }
    }
    Ok(())
}

/// `wanted` if it is open, or else an open place around `centre`.
fn open_place(game: &Skirmish, rng: &mut Rng, wanted: Vec2, centre: Vec2) -> Vec2 {
    let mut tries = std::iter::once(wanted).chain((0..16).map(|_| centre + scatter(rng, 14)));
    let open = tries.find(|place| game.paths.terrain().is_open(place.cell()));
    open.or_else(|| game.paths.nearest_open(centre, None)).unwrap_or_default()
}

fn scatter(rng: &mut Rng, reach: i32) -> Vec2 {
    Vec2::new(rng.num_between(num(-reach), num(reach)), rng.num_between(num(-reach), num(reach)))
}

/// Every ten seconds, all on one tick, each army is sent through the other of its pair.
pub fn run(game: &mut Skirmish, state: &mut MatchState) {
    if !state.ticks.is_multiple_of(ORDER_TICKS) {
        return;
    }
    let mut armies = vec![(Vec::<Id>::new(), [0_i64; 2]); state.drill.armies.len()];
    for (&id, body, member) in state.world.query_mut::<(&Id, &Body, &Member)>() {
        let ((ids, sum), [x, y]) = (&mut armies[member.army as usize], body.position.to_bits());
        ids.push(id);
        *sum = [sum[0] + i64::from(x), sum[1] + i64::from(y)];
    }
    let middle = |(ids, sum): &(Vec<Id>, [i64; 2])| {
        let [x, y] = sum.map(|part| (part / ids.len().max(1) as i64) as i32);
        Vec2::from_bits(x, y)
    };
    for (index, army) in armies.iter().enumerate() {
        let (here, there) = (middle(army), armies.get(index ^ 1).map(middle).unwrap_or_default());
        let heading = Angle::of(there - here);
        // Near the map's edge the goal turns aside, by as little as it must.
        let turns =
            (0..16).flat_map(|step| [step, -step]).map(|step| heading + Angle::of_turn(step, 32));
        let mut goals = turns.map(|angle| here + angle.direction() * ORDER_CELLS);
        let goal = goals.find(|&goal| game.paths.terrain().contains(goal)).unwrap_or(there);
        let rear = here - heading.direction() * REAR_CELLS;
        state.drill.armies[index] = Army { goal, rear, ..state.drill.armies[index] };
        orders::give(game, state, &army.0, Order::AttackMove(goal), false);
    }
}

/// Replaces a dead unit behind its army's line.
pub fn replace(game: &Skirmish, state: &mut MatchState, member: Member, kind: KindId) {
    let Army { goal, rear, .. } = state.drill.armies[member.army as usize];
    let wanted = rear + scatter(&mut state.rng, 8);
    let position = open_place(game, &mut state.rng, wanted, rear);
    let id = enlist(game, state, member.army, kind, position);
    state.assign(id, Task { offset: position - rear, ..Order::AttackMove(goal).into() });
}

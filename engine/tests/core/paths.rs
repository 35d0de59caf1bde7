use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use warstep_engine::rts::{Footprint, Paths, Terrain, Trip};
use warstep_engine::{Rng, Vec2, Workers, ratio};

const SIZE: [i32; 2] = [107, 70];

fn cell(rng: &mut Rng) -> [i32; 2] {
    SIZE.map(|side| rng.between(0, side))
}

fn squares(rng: &mut Rng, count: u32, largest: i32) -> Vec<Footprint> {
    (0..count)
        .map(|_| Footprint { corner: cell(rng), size: rng.between(1, largest + 1) as u8 })
        .collect()
}

/// From scattered boulders to a maze of specks that cuts the map into pieces.
fn terrain(seed: u64) -> Terrain {
    let walls = squares(
        &mut Rng::new(seed),
        [40, 300, 2800][seed as usize % 3],
        [12, 5, 1][seed as usize % 3],
    );
    let walls = std::collections::BTreeSet::from_iter(walls.iter().flat_map(|wall| wall.cells()));
    Terrain::new(SIZE[0] as u32, SIZE[1] as u32, |cell| !walls.contains(&cell))
}

/// Dijkstra's algorithm over eight neighbours, in thousandths of a cell.
fn shortest(terrain: &Terrain, from: [i32; 2]) -> BTreeMap<[i32; 2], i32> {
    let (mut best, mut open) = (BTreeMap::new(), BinaryHeap::from([Reverse((0, from))]));
    while let Some(Reverse((cost, [x, y]))) = open.pop() {
        if terrain.is_open([x, y]) && !best.contains_key(&[x, y]) {
            best.insert([x, y], cost);
            for [dx, dy] in (Footprint { corner: [-1, -1], size: 3 }).cells() {
                if terrain.is_open([x + dx, y]) && terrain.is_open([x, y + dy]) {
                    open.push(Reverse((
                        cost + if dx * dy == 0 { 1000 } else { 1414 },
                        [x + dx, y + dy],
                    )));
                }
            }
        }
    }
    best
}

#[test]
fn every_route_is_found_legal_and_short() {
    let (mut ours, mut optimal, mut unreachable) = (0.0, 0.0, 0);
    for seed in 0..36 {
        let (mut paths, mut rng) = (Paths::new(terrain(seed)), Rng::new(seed + 99));
        let from = paths.nearest_open(Vec2::cell_centre(cell(&mut rng)), None).unwrap();
        let costs = shortest(paths.terrain(), from.cell());
        for to in (0..60).map(|_| cell(&mut rng)) {
            let route = paths.route(from, Vec2::cell_centre(to));
            assert_eq!(route.is_some(), costs.contains_key(&to), "seed {seed}, to {to:?}");
            let Some(route) = route else {
                unreachable += 1;
                continue;
            };
            for leg in route.windows(2) {
                let points = (0..=997).map(|step| leg[0] + (leg[1] - leg[0]) * ratio(step, 997));
                assert!(
                    points.into_iter().all(|it| paths.terrain().is_open(it.cell())),
                    "seed {seed}, to {to:?}"
                );
            }
            let length: f64 =
                route.windows(2).map(|leg| leg[0].distance(leg[1]).to_num::<f64>()).sum();
            let least = f64::from(costs[&to]) / 1000.0;
            assert!(
                length <= least * 1.15 + 2.0,
                "seed {seed}, to {to:?}: {length} against {least}"
            );
            (ours, optimal) = (ours + length, optimal + least);
        }
    }
    assert!(ours < optimal * 1.02 && unreachable > 100, "{ours} against {optimal}");
}

#[test]
fn a_warm_and_mended_pathfinder_answers_as_a_cold_one_does() {
    for seed in 0..12 {
        let (mut warm, mut rng) = (Paths::new(terrain(seed)), Rng::new(seed));
        let goals = [(); 4].map(|()| Vec2::cell_centre(cell(&mut rng)));
        let mut obstacles = squares(&mut rng, 10, 6);
        for _ in 0..12 {
            obstacles[rng.below(10) as usize] = squares(&mut rng, 1, 6)[0];
            let trips = Vec::from_iter((0..30).map(|_| Trip {
                from: Vec2::cell_centre(cell(&mut rng)),
                goal: *rng.pick(&goals).unwrap(),
                offset: Vec2::whole(rng.between(-4, 5), rng.between(-4, 5)),
            }));
            let mut cold = Paths::new(terrain(seed));
            cold.set_obstacles(&obstacles);
            warm.set_obstacles(&obstacles);
            let backwards = Vec::from_iter(trips.iter().rev().copied());
            let mut expected = cold.next_legs(&backwards, &Workers::default());
            expected.reverse();
            assert_eq!(warm.next_legs(&trips, &Workers::default()), expected, "seed {seed}");
        }
    }
}

#[test]
fn no_step_ends_in_a_wall_or_slips_through_one() {
    for seed in 0..9 {
        let (paths, mut rng) = (Paths::new(terrain(seed)), Rng::new(seed));
        let start = paths.nearest_open(Vec2::cell_centre(cell(&mut rng)), None).unwrap();
        let mut place = start;
        for _ in 0..3000 {
            let step = Vec2::from_bits(rng.between(-23_552, 23_552), rng.between(-23_552, 23_552));
            for _ in 0..12 {
                place = paths.terrain().slide(place, step).0;
                assert!(paths.connects(start, place), "seed {seed}: {place:?}");
            }
        }
    }
}

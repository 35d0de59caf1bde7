//! The ways in which crowds go wrong in other engines, each over many seeds.

use warstep_engine::{Id, Rng, Simulation, Turn, Vec2, num, ratio};
use warstep_skirmish::{Order, Script, Skirmish};

use crate::stage::{Play, Stage, at, scenario};

const SEEDS: std::ops::Range<u64> = 0..12;

fn assert_arrive_and_stand(play: &mut Play, units: &[Id], goal: Vec2, seconds: u32, seed: u64) {
    assert!(play.until(seconds, |play| play.are_idle(units)), "seed {seed}: still walking");
    play.seconds(3);
    let settled = play.units(units);
    assert!(
        settled.iter().all(|unit| unit.position.is_within(num(13), goal)),
        "seed {seed}: gave up"
    );
    play.seconds(3);
    assert_eq!(play.units(units), settled, "seed {seed}: not still");
}

#[test]
fn a_crowd_takes_a_narrow_bridge_and_not_the_far_way_round() {
    for seed in SEEDS {
        let mut stage =
            Stage::new(seed, |[x, y]| !(45..55).contains(&x) || (20..22).contains(&y) || y > 90);
        let units = stage.crowd(0, "Trooper", 100, [25, 14 + seed as i32]);
        let mut play = stage.play();
        play.order(&units, Order::Move(at(78, 20)));
        assert!(
            !play.until(30, |play| play.units(&units).iter().any(|unit| unit.position.y > num(45)))
        );
        assert_arrive_and_stand(&mut play, &units, at(78, 20), 20, seed);
    }
}

#[test]
fn a_crowd_settles_among_boulders_that_hide_its_places_from_the_goal() {
    for seed in SEEDS {
        let is_boulder = |x: i32, y: i32| Rng::new(seed << 16 | (y * 256 + x) as u64).below(6) == 0;
        let mut stage = Stage::new(seed, |[x, y]| x < 45 || y == 50 || !is_boulder(x, y));
        let units = stage.crowd(0, "Trooper", 100, [25, 50]);
        let mut play = stage.play();
        play.order(&units, Order::Move(at(70, 50)));
        assert!(play.until(90, |play| play.are_idle(&units)), "seed {seed}: still walking");
        play.seconds(6);
        let settled = play.units(&units);
        play.seconds(3);
        for (before, after) in settled.iter().zip(play.units(&units)) {
            assert!(after.position.is_within(num(13), at(70, 50)), "seed {seed}: gave up");
            // One that is wedged against a corner may shift by a thousandth of a cell.
            assert!(after.position.is_within(ratio(1, 256), before.position), "seed {seed}");
        }
    }
}

#[test]
fn allies_pass_each_other_in_a_corridor_that_holds_idle_ones() {
    for seed in SEEDS {
        let width = 3 + seed as i32 % 4;
        let mut stage =
            Stage::new(seed, |[x, y]| !(35..65).contains(&x) || (48..48 + width).contains(&y));
        let (east, west) =
            (stage.crowd(0, "Trooper", 50, [20, 50]), stage.crowd(0, "Tank", 50, [80, 50]));
        (0..20).for_each(|number| _ = stage.put(0, "Lancer", [40 + number, 48 + number % width]));
        let mut play = stage.play();
        play.order(&east, Order::Move(at(85, 50)));
        play.order(&west, Order::Move(at(15, 50)));
        assert_arrive_and_stand(&mut play, &east, at(85, 50), 70, seed);
        assert_arrive_and_stand(&mut play, &west, at(15, 50), 15, seed);
    }
}

#[test]
fn units_wait_out_a_blocked_way_and_then_all_arrive() {
    for seed in SEEDS {
        let mut stage = Stage::new(seed, |[x, y]| !(45..55).contains(&x) || (49..52).contains(&y));
        let units = stage.crowd(0, "Worker", 40, [35, 50]);
        let plug = [49, 50, 51].map(|y| stage.put(1, "Worker", [50, y]));
        let mut play = stage.play();
        play.order(&plug, Order::Hold);
        play.order(&units, Order::Move(at(80, 30)));
        play.seconds(9);
        assert!(
            play.units(&units).iter().all(|unit| unit.position.x < num(51)),
            "seed {seed}: not blocked"
        );
        play.order(&plug, Order::Move(at(95, 95)));
        assert_arrive_and_stand(&mut play, &units, at(80, 30), 40, seed);
    }
}

#[test]
fn nobody_is_pushed_out_of_a_sealed_slanted_pen() {
    let from_middle = |[x, y]: [i32; 2]| (x - 50).abs() + (y - 50).abs();
    for seed in 0..6 {
        let mut stage = Stage::new(seed, |cell| from_middle(cell) != 42);
        let units = stage.crowd(0, ["Raider", "Trooper"][seed as usize % 2], 1000, [50, 50]);
        let mut play = stage.play();
        let inside = Vec::from_iter(
            play.units(&units)
                .iter()
                .filter(|it| from_middle(it.position.cell()) < 42)
                .map(|it| it.id),
        );
        assert!(inside.len() > 990);
        for goal in [at(95, 5 + seed as i32 * 15), at(2, 50)] {
            play.order(&inside, Order::Move(goal));
            let is_out = |play: &mut Play| {
                play.units(&inside).iter().any(|it| from_middle(it.position.cell()) >= 42)
            };
            assert!(!play.until(20, is_out), "seed {seed}");
        }
    }
}

#[test]
fn an_unreachable_goal_costs_bounded_work_and_the_units_settle() {
    for seed in 0..6 {
        let is_wall =
            |[x, y]: [i32; 2]| (x - 80).abs().max((y - 50).abs()) == 4 || (x == 45 && y < 80);
        let mut stage = Stage::new(seed, |cell| !is_wall(cell));
        let units = stage.crowd(0, "Trooper", 500, [20, 30 + seed as i32 * 5]);
        let mut play = stage.play();
        play.order(&units, Order::Move(at(80, 50)));
        assert!(play.until(120, |play| play.are_idle(&units)), "seed {seed}");
        // One flow over the whole stage has fewer than 20,000 cells and portals.
        assert!((1..20_000).contains(&play.simulation.game().paths().work()), "seed {seed}");
    }
}

#[test]
fn a_group_crosses_open_ground_in_its_shape_and_not_in_single_file() {
    for seed in SEEDS {
        let mut stage = Stage::new(seed, |[x, y]| x != 30 || y > 40);
        let units = stage.crowd(0, "Trooper", 64, [12, 15]);
        let mut play = stage.play();
        let before = play.units(&units);
        play.order(&units, Order::Move(at(88, 60 + seed as i32)));
        assert!(
            play.until(40, |play| play.units(&units).iter().all(|unit| unit.position.x > num(55)))
        );
        let ys = Vec::from_iter(
            play.units(&units).iter().map(|unit| unit.position.y - unit.position.x / 3),
        );
        assert!(*ys.iter().max().unwrap() - *ys.iter().min().unwrap() > num(6), "seed {seed}");
        assert_arrive_and_stand(&mut play, &units, at(88, 60 + seed as i32), 25, seed);
        let moved = Vec::from_iter(
            play.units(&units).iter().zip(&before).map(|(now, then)| now.position - then.position),
        );
        let usual = moved.iter().fold(Vec2::ZERO, |sum, &it| sum + it) / 64;
        assert!(
            moved.iter().filter(|it| it.is_within(ratio(3, 2), usual)).count() >= 56,
            "seed {seed}"
        );
    }
}

#[test]
fn a_battle_costs_as_much_after_an_hour_as_when_it_is_fresh() {
    let mut simulation = Simulation::<Skirmish>::new(&scenario(Script::Battle, 200, 3)).unwrap();
    let mut cost_of = |minutes: u32| {
        let before = simulation.game().paths().work();
        (0..minutes * 300).for_each(|_| simulation.run_turn(&Turn::default()));
        (simulation.game().paths().work() - before, simulation.snapshot().to_bytes().len())
    };
    let (fresh, _, old) = (cost_of(5), cost_of(50), cost_of(5));
    assert!(old.0 < fresh.0 * 2 && old.1 < fresh.1 * 5 / 4, "{fresh:?} and then {old:?}");
}

use warstep_engine::{Seat, num};
use warstep_skirmish::{Happening, Order};

use crate::stage::{Stage, at};

const FIGHTERS: [&str; 5] = ["Trooper", "Lancer", "Raider", "Tank", "Artillery"];

/// Whether 2,400 ore of one kind beats as much of another.
fn beats(ours: &str, theirs: &str, seed: u64) -> bool {
    let (mut stage, rules) = (Stage::new(seed, |_| true), Stage::open().play());
    let count = |name| 2400 / rules.simulation.game().rules().content[rules.kind(name)].cost as i32;
    let armies = [
        stage.crowd(0, ours, count(ours), [30, 50]),
        stage.crowd(1, theirs, count(theirs), [70, 50]),
    ];
    let mut play = stage.play();
    for round in 0..8 {
        play.order(&armies[0], Order::AttackMove(at(70 - round % 2 * 20, 50)));
        play.order(&armies[1], Order::AttackMove(at(30 + round % 2 * 20, 50)));
        if play.until(20, |play| armies.iter().any(|army| play.units(army).is_empty())) {
            break;
        }
    }
    !play.units(&armies[0]).is_empty() && play.units(&armies[1]).is_empty()
}

#[test]
fn each_fighter_beats_one_kind_and_loses_to_another_at_equal_cost() {
    let counters = [
        ("Trooper", "Lancer"),
        ("Lancer", "Tank"),
        ("Tank", "Raider"),
        ("Raider", "Trooper"),
        ("Raider", "Artillery"),
        ("Artillery", "Trooper"),
    ];
    for name in FIGHTERS {
        assert!(counters.iter().any(|it| it.0 == name) && counters.iter().any(|it| it.1 == name));
    }
    let upsets =
        counters.iter().filter(|(winner, loser)| !(0..4).all(|seed| beats(winner, loser, seed)));
    assert_eq!(Vec::from_iter(upsets), [&("", ""); 0]);
}

#[test]
fn a_plain_move_ignores_enemies_and_an_attack_move_does_not() {
    for (order, fights) in [(Order::Move(at(80, 50)), false), (Order::AttackMove(at(80, 50)), true)]
    {
        let mut stage = Stage::open();
        let (tank, depot) = (stage.put(0, "Tank", [20, 50]), stage.put(1, "Depot", [50, 54]));
        let mut play = stage.play();
        play.order(&[tank], order);
        assert!(play.until(60, |play| play.are_idle(&[tank])));
        assert!(play.unit(tank).position.is_within(num(1), at(80, 50)));
        assert_eq!(
            (play.happened.contains(&Happening::Fired), play.units(&[depot]).is_empty()),
            (fights, fights)
        );
    }
}

#[test]
fn an_idle_unit_chases_a_short_way_and_goes_back_but_one_on_hold_stays() {
    for (order, least, most) in [(Order::Stop, 5, 13), (Order::Hold, 0, 0)] {
        let mut stage = Stage::open();
        let (guard, bait) = (stage.put(0, "Raider", [30, 50]), stage.put(1, "Tank", [39, 50]));
        let mut play = stage.play();
        play.order(&[guard], order);
        play.order(&[bait], Order::Move(at(95, 50)));
        let mut farthest = num(0);
        play.until(25, |play| {
            farthest = farthest.max(play.unit(guard).position.distance(at(30, 50)));
            false
        });
        assert!((num(least)..=num(most)).contains(&farthest), "{order:?} went {farthest}");
        assert!(play.unit(guard).position.is_within(num(1), at(30, 50)));
    }
}

#[test]
fn a_unit_returns_fire_on_artillery_that_it_cannot_see() {
    let mut stage = Stage::open();
    let (tank, gun) = (stage.put(0, "Tank", [30, 50]), stage.put(1, "Artillery", [41, 52]));
    let mut play = stage.play();
    assert!(play.until(20, |play| play.units(&[gun]).is_empty()));
    assert!(play.until(15, |play| play.unit(tank).position.is_within(num(1), at(30, 50))));
}

#[test]
fn an_attack_finds_its_way_round_a_wall_and_ends_with_its_target() {
    let mut stage = Stage::new(0, |[x, y]| !(40..48).contains(&x) || y > 70);
    let (raider, worker) = (stage.put(0, "Raider", [38, 50]), stage.put(1, "Worker", [49, 50]));
    stage.put(0, "Depot", [52, 42]);
    let mut play = stage.play();
    play.turn();
    play.order(&[raider], Order::Attack(worker));
    play.order(&[worker], Order::Hold);
    assert!(play.until(25, |play| play.units(&[worker]).is_empty()));
    assert!(play.until(1, |play| play.are_idle(&[raider])));
}

#[test]
fn a_unit_notices_a_target_within_eight_ticks() {
    let mut stage = Stage::open();
    let line = Vec::from_iter((0..16).map(|y| {
        (stage.put(0, "Tank", [30, 20 + 3 * y]), stage.put(1, "Tank", [35, 20 + 3 * y])).0
    }));
    let mut play = stage.play();
    play.turn();
    play.turn();
    assert!(play.units(&line).iter().all(|tank| tank.engaged));
}

#[test]
fn fog_hides_units_and_remembers_buildings_until_they_are_seen_gone() {
    let mut stage = Stage::open();
    let (scout, hidden) = (stage.put(0, "Raider", [20, 20]), stage.put(1, "Worker", [60, 28]));
    let mut play = stage.play();
    let depot = play.kind("Depot");
    play.order(&[hidden], Order::Build(depot, at(60, 25)));
    let enemies = |play: &mut crate::stage::Play| {
        let view = play.simulation.view(Some(Seat(0)));
        assert!(view.seats[1].means.is_none());
        let theirs = view.units.into_iter().filter(|unit| unit.id.owner() == Seat(1));
        Vec::from_iter(theirs.map(|unit| (unit.kind == depot, unit.remembered, unit.order)))
    };
    play.seconds(2);
    assert_eq!(enemies(&mut play), []);
    play.order(&[scout], Order::Move(at(52, 25)));
    assert!(play.until(8, |play| enemies(play).len() == 2));
    assert!(
        enemies(&mut play).iter().all(|&(_, remembered, order)| !remembered && order.is_none())
    );
    play.order(&[scout], Order::Move(at(20, 20)));
    play.seconds(6);
    let building = play.of_kind("Depot")[0].id;
    play.command(1, warstep_skirmish::Command::Cancel { building, item: 0 });
    play.order(&[hidden], Order::Move(at(95, 95)));
    play.seconds(5);
    assert_eq!((enemies(&mut play), play.of_kind("Depot").len()), (vec![(true, true, None)], 0));
    play.order(&[scout], Order::Move(at(55, 25)));
    play.seconds(8);
    assert_eq!(enemies(&mut play), []);
}

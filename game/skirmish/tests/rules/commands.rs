use warstep_engine::{Id, Num, Outcome, Rng, Seat, Vec2, num, state};
use warstep_skirmish::{Command, KindId, Order};

use crate::stage::{Stage, at};

#[test]
fn a_command_without_the_right_or_the_sense_changes_nothing() {
    let play = |commands: &dyn Fn(Id, Id, Id) -> Vec<Command>| {
        let mut stage = Stage::open();
        let (own, theirs, barracks) = (
            stage.put(0, "Worker", [10, 10]),
            stage.put(1, "Tank", [80, 80]),
            stage.put(1, "Barracks", [60, 60]),
        );
        let mut play = stage.play();
        commands(own, theirs, barracks).into_iter().for_each(|command| play.command(0, command));
        play.seconds(2);
        state::checksum(play.simulation.state())
    };
    let order =
        |id: Id, order| Command::Order { units: [id].into_iter().collect(), order, queued: false };
    let nonsense = |own, theirs, barracks: Id| {
        let (dead, buildings) = (Id::new(Seat(0), 999), || [barracks].into_iter().collect());
        vec![
            order(theirs, Order::Move(at(5, 5))),
            order(dead, Order::Move(at(5, 5))),
            order(own, Order::Move(at(-1, 5))),
            order(own, Order::AttackMove(Vec2::new(Num::MAX, Num::MIN))),
            order(own, Order::Attack(own)),
            order(own, Order::Attack(dead)),
            order(own, Order::Attack(theirs)),
            order(own, Order::Mine(Id::new(Seat::NEUTRAL, 77))),
            order(own, Order::Build(KindId(200), at(20, 20))),
            order(own, Order::Build(KindId(1), at(20, 20))),
            order(own, Order::Build(KindId(7), at(5000, 20))),
            Command::Train { buildings: buildings(), kind: KindId(1) },
            Command::Rally { buildings: buildings(), to: at(1, 1) },
            Command::Cancel { building: barracks, item: 0 },
        ]
    };
    assert_eq!(play(&nonsense), play(&|_, _, _| Vec::new()));
    assert_ne!(
        play(&|own, _, _| vec![order(own, Order::Move(at(5, 5)))]),
        play(&|_, _, _| Vec::new())
    );
}

#[test]
fn arbitrary_commands_leave_a_state_that_loads_with_nobody_in_a_wall() {
    for seed in 0..12 {
        let (mut stage, mut rng) =
            (Stage::new(seed, |[x, y]| (x / 3 + y / 7 * 5) % 11 != 0 || y < 40), Rng::new(seed));
        for (seat, name) in [0, 1]
            .into_iter()
            .flat_map(|seat| ["Worker", "Artillery", "Raider"].map(|it| (seat, it)))
        {
            stage.crowd(seat, name, 6, [rng.between(10, 90), rng.between(10, 30)]);
        }
        let mut play = stage.play();
        for _ in 0..600 {
            let seat = rng.below(2) as u8;
            let ids = Vec::from_iter(
                (0..9).map(|_| Id::new(Seat(*rng.pick(&[0, 1, seat, 15]).unwrap()), rng.below(30))),
            );
            let far = Vec2::from_bits(rng.next_u32() as i32, rng.next_u32() as i32);
            let place =
                if rng.chance(1, 9) { far } else { at(rng.between(-2, 102), rng.between(-2, 152)) };
            let (units, kind, id) =
                (ids.iter().copied().collect(), KindId(rng.below(13) as u8), ids[0]);
            let orders = [
                Order::Stop,
                Order::Hold,
                Order::Attack(id),
                Order::Mine(id),
                Order::Build(kind, place),
            ];
            let moves = [Order::Move, Order::AttackMove, Order::March, Order::Patrol]
                .map(|order| order(place));
            let order = *rng.pick(&[&orders[..], &moves].concat()).unwrap();
            let command = match rng.below(8) {
                0 => Command::Train { buildings: units, kind },
                1 => Command::Rally { buildings: units, to: place },
                2 => Command::Cancel { building: id, item: rng.below(3) as u8 },
                _ => Command::Order { units, order, queued: rng.chance(1, 2) },
            };
            play.command(seat, command);
            play.turn();
        }
        let (view, game) = (play.simulation.view(None), play.simulation.game());
        let mut units =
            view.units.iter().filter(|unit| !game.rules().content[unit.kind].is_building());
        assert!(
            units.all(|unit| game.paths().terrain().is_open(unit.position.cell())),
            "seed {seed}"
        );
        assert_eq!(
            play.simulation.load(&play.simulation.snapshot().to_bytes()),
            Ok(()),
            "seed {seed}"
        );
    }
}

#[test]
fn queued_orders_run_in_turn_and_a_patrol_repeats() {
    let mut stage = Stage::open();
    let unit = [stage.put(0, "Raider", [10, 10])];
    let mut play = stage.play();
    play.order(&unit, Order::Move(at(30, 10)));
    play.queue(&unit, Order::Move(at(30, 30)));
    play.queue(&unit, Order::Patrol(at(50, 30)));
    play.turn();
    assert_eq!(play.simulation.view(Some(Seat(0))).queued[0].1[0], Order::Move(at(30, 30)));
    for place in [at(30, 10), at(30, 30), at(50, 30), at(30, 30), at(50, 30), at(30, 30)] {
        assert!(
            play.until(6, |play| play.unit(unit[0]).position.is_within(num(1), place)),
            "{place:?}"
        );
    }
    play.order(&unit, Order::Stop);
    play.turn();
    assert_eq!((play.simulation.view(None).queued.len(), play.unit(unit[0]).step), (0, Vec2::ZERO));
}

#[test]
fn a_march_keeps_fast_units_with_slow_ones() {
    let gap = |order: fn(Vec2) -> Order| {
        let mut stage = Stage::open();
        let units = [stage.put(0, "Raider", [10, 10]), stage.put(0, "Artillery", [10, 12])];
        let mut play = stage.play();
        play.order(&units, order(at(90, 11)));
        play.seconds(10);
        play.unit(units[0]).position.distance(play.unit(units[1]).position)
    };
    assert!(gap(Order::March) < num(3) && gap(Order::AttackMove) > num(25));
}

#[test]
fn a_side_loses_by_resigning_or_with_its_last_base() {
    let mut play = Stage::open().play();
    play.command(0, Command::Resign);
    play.turn();
    assert_eq!(play.simulation.outcome(), Some(Outcome { winner: Some(1) }));

    let mut stage = Stage::open();
    stage.crowd(0, "Tank", 9, [78, 135]);
    stage.put(1, "Worker", [5, 5]);
    let mut play = stage.play();
    let tanks = Vec::from_iter(play.of_kind("Tank").iter().map(|tank| tank.id));
    play.order(&tanks, Order::AttackMove(at(90, 135)));
    assert!(play.until(60, |play| play.simulation.outcome() == Some(Outcome { winner: Some(0) })));
}

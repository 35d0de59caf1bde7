use warstep_engine::{Id, Ids, Presence, Seat, SeatEvent, Turn, num};
use warstep_skirmish::{Command, Happening, Order, Refusal};

use crate::stage::{Stage, at};

fn one(id: Id) -> Ids {
    [id].into_iter().collect()
}

#[test]
fn workers_mine_every_field_out_and_then_stand() {
    let mut stage = Stage::open();
    let workers = stage.crowd(0, "Worker", 5, [15, 142]);
    let mut play = stage.play();
    play.order(&workers, Order::Mine(Id::new(Seat::NEUTRAL, 0)));
    assert!(play.until(120, |play| play.are_idle(&workers)));
    assert_eq!((play.means().ore, play.simulation.view(None).ore.len()), (2300, 0));
    assert!(play.simulation.game().paths().terrain().is_open([6, 135]));
}

#[test]
fn a_queue_charges_refunds_keeps_to_the_supply_cap_and_rallies() {
    let mut stage = Stage::open();
    let factory = stage.put(0, "Factory", [20, 20]);
    let mut play = stage.play();
    let tank = play.kind("Tank");
    (0..6).for_each(|_| play.command(0, Command::Train { buildings: one(factory), kind: tank }));
    play.command(0, Command::Rally { buildings: one(factory), to: at(40, 30) });
    play.turn();
    assert_eq!((play.means().ore, play.means().supply), (1000, 15));
    assert_eq!(play.happened, [Happening::Refused(Refusal::Supply)]);
    (0..3).for_each(|_| play.command(0, Command::Cancel { building: factory, item: 1 }));
    play.seconds(70);
    assert_eq!((play.means().ore, play.means().supply), (1600, 6));
    let tanks = play.of_kind("Tank");
    assert!(
        tanks.len() == 2 && tanks.iter().all(|tank| tank.position.is_within(num(3), at(40, 30)))
    );
}

#[test]
fn a_building_sets_its_price_aside_blocks_the_way_and_can_be_called_off() {
    let mut stage =
        Stage::new(0, |[x, y]| !(48..53).contains(&x) || (49..52).contains(&y) || y > 90);
    let (worker, raider) = (stage.put(0, "Worker", [30, 50]), stage.put(0, "Raider", [50, 50]));
    let mut play = stage.play();
    let (barracks, factory) = (play.kind("Barracks"), play.kind("Factory"));
    play.order(&[worker], Order::Build(factory, at(20, 20)));
    play.order(&[worker], Order::Build(barracks, at(50, 20)));
    play.order(&[worker], Order::Build(barracks, at(50, 50)));
    play.turn();
    assert_eq!(play.happened, [Refusal::Needs, Refusal::Blocked].map(Happening::Refused));
    assert_eq!(play.means().ore, 1850);
    play.order(&[worker], Order::Stop);
    play.turn();
    assert_eq!(play.means().ore, 2000);

    play.order(&[worker], Order::Build(barracks, at(50, 50)));
    assert!(play.until(10, |play| !play.of_kind("Barracks").is_empty()));
    let stepped_off = play.unit(raider).position;
    assert!(play.simulation.game().paths().terrain().is_open(stepped_off.cell()));
    play.order(&[worker], Order::Move(at(70, 50)));
    assert!(play.until(20, |play| play.unit(worker).position.y > num(88)));
    let building = play.of_kind("Barracks")[0].id;
    play.command(0, Command::Cancel { building, item: 0 });
    play.turn();
    assert_eq!((play.means().ore, play.of_kind("Barracks").len()), (2000, 0));
}

#[test]
fn a_miner_puts_up_each_queued_building_and_goes_back_to_its_ore() {
    let mut stage = Stage::open();
    let worker = [stage.put(0, "Worker", [15, 142])];
    let mut play = stage.play();
    play.order(&worker, Order::Mine(Id::new(Seat::NEUTRAL, 0)));
    for x in [25, 30, 35] {
        play.queue(&worker, Order::Build(play.kind("Depot"), at(x, 135)));
    }
    play.seconds(40);
    assert_eq!(play.means().supply_cap, 15 + 3 * 12);
    assert!(matches!(play.unit(worker[0]).order, Some(Order::Mine(_))));
}

#[test]
fn a_bot_holds_an_absent_seat_after_ten_seconds_until_it_is_back() {
    let mut play = Stage::open().play();
    let event =
        |presence| Turn { events: vec![SeatEvent { seat: Seat(0), presence }], inputs: Vec::new() };
    play.simulation.run_turn(&event(Presence::Away));
    play.seconds(9);
    assert_eq!(play.means().ore, 2000);
    play.seconds(3);
    assert!(play.means().ore < 2000 && play.simulation.view(None).seats[0].computer);
    play.simulation.run_turn(&event(Presence::Back));
    assert!(!play.simulation.view(None).seats[0].computer);
}

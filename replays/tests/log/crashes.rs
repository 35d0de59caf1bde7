//! Crash reports, and replays in which the rules panic.

use warstep_engine::{Crash, Seat, Turn};
use warstep_replays::{
    CommittedTurn, CrashedTurn, Destination, Error, Log, Record, Summary, verify,
};

use crate::test_game::{Match, Order, PANIC_UNIT_COUNT, TestGame, order};

fn create_turn(unit_count: u32) -> Turn<Order> {
    Turn::of_commands([(Seat(1), order(Seat(1), unit_count))])
}

fn write_report(played: &Match, inputs: Turn<Order>) -> Log {
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..28);
    let crash = Crash { turn: 30, tick: 120, system: None, message: "recorded".into() };
    let to = Destination::Log(Log::memory());
    recorder.write_crash_report(to, &played.states[30], CrashedTurn { crash, inputs }).unwrap()
}

#[test]
fn verifying_a_report_reproduces_its_crash_until_that_is_fixed() {
    let played = Match::new(30);
    let report = write_report(&played, create_turn(PANIC_UNIT_COUNT));
    let Err(Error::Crash(crash)) = verify::<TestGame>(&report) else { panic!("no crash") };
    assert_eq!((crash.turn, crash.tick, crash.message.as_str()), (30, 120, "too many units"));
    let summary = Summary::of(&report).unwrap();
    assert_eq!((summary.header.format_version, summary.crash.unwrap().turn), (2, 30));

    let fixed = verify::<TestGame>(&write_report(&played, create_turn(1))).unwrap();
    assert_eq!((fixed.checksum, fixed.unreproduced_crash.unwrap().turn), (played.checksum(30), 30));
}

#[test]
fn a_panic_in_a_recorded_turn_is_an_error_that_names_the_turn() {
    let played = Match::new(200);
    let mut recorder = played.recorder();
    recorder.append(&Record::Turn(CommittedTurn::new(0, create_turn(PANIC_UNIT_COUNT), 0)));
    for number in 1..200 {
        recorder.append(&Record::Turn(CommittedTurn::<()>::new(number, Turn::default(), 0)));
    }
    let log = recorder.log().unwrap();
    assert!(matches!(verify::<TestGame>(log), Err(Error::Crash(Crash { turn: 0, .. }))));
    let sought = warstep_replays::Replay::of(log.clone()).unwrap().seek::<TestGame>(150);
    assert!(matches!(sought, Err(Error::Crash(Crash { turn: 0, .. }))));
}

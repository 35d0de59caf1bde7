//! Comparing replays and desync reports.

use warstep_engine::{Seat, Simulation, Turn};
use warstep_replays::{Destination, Desync, Keyframe, Log, Summary, diff, diff_report, verify};

use crate::test_game::{MANY, Match, TestGame, header, order, script};

#[test]
fn logs_of_one_match_agree_wherever_both_hold_turns() {
    let played = Match::new(100);
    let comparison =
        diff::<TestGame>(&played.finish(&mut played.recorder(), 39), &played.log()).unwrap();
    assert_eq!((comparison.equal_turns, comparison.divergence), (60, None));
}

#[test]
fn another_input_is_named_by_turn_seat_and_field() {
    let mut turns = script(100);
    turns[70] = Turn::of_commands([(Seat(3), order(Seat(3), 9))]);
    let other = Match::of(header(MANY), turns).log();
    let divergence = diff::<TestGame>(&Match::new(100).log(), &other).unwrap().divergence.unwrap();
    assert_eq!((divergence.turn, &divergence.seats[..]), (70, &[Seat(3)][..]));
    assert_eq!(divergence.fields[0].field, "moved[3]");
}

#[test]
fn a_report_is_a_replay_that_also_holds_both_states() {
    let played = Match::new(100);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..50);
    let mut odd = Simulation::<TestGame>::new(&played.header.setup).unwrap();
    odd.restore(&played.states[51]);
    odd.corrupt();
    let states =
        [Keyframe::from_snapshot(&played.states[51]), Keyframe::from_snapshot(odd.snapshot())];
    let [good, bad] = [0_u8, 1].map(|seat| {
        let desync = Desync {
            turn: 50,
            inputs: played.turns[50].clone(),
            diverged_seats: vec![Seat(1)],
            local_seat: Some(Seat(seat)),
            local_state: states[usize::from(seat)].clone(),
            remote_seat: Seat(1 - seat),
            remote_state: states[usize::from(1 - seat)].clone(),
        };
        recorder.write_desync_report(Destination::Log(Log::memory()), desync).unwrap()
    });
    assert_eq!(verify::<TestGame>(&bad).unwrap().turns, 50);
    assert_eq!(Summary::of(&bad).unwrap().desync, Some((50, vec![Seat(1)])));

    let between = |first, second| diff::<TestGame>(first, second).unwrap().divergence;
    let replay = played.log();
    let found =
        [between(&good, &bad), between(&replay, &bad), diff_report::<TestGame>(&good).unwrap()];
    for divergence in found.map(Option::unwrap) {
        assert_eq!((divergence.turn, divergence.fields.len()), (50, 1));
        assert_eq!(divergence.fields[0].field, "moved[2]");
    }
    assert_eq!(between(&good, &replay), None);
    assert_eq!(diff_report::<TestGame>(&replay).unwrap(), None);
}

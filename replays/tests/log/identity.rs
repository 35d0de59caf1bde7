//! A log of other rules is refused with the part of the identity that differs.

use warstep_replays::{CommittedTurn, Error, Header, Log, Record, Replay, Summary, verify};

use crate::test_game::{Match, TestGame, header, script};

/// A log whose checksums differ from turn 100, as after a change of the rules.
fn record_diverging_log(header: Header) -> Log {
    let played = Match::of(header, script(200));
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..100);
    for number in 100..200 {
        recorder.append(&Record::Turn(CommittedTurn::new(
            number,
            played.turns[number as usize].clone(),
            1,
        )));
    }
    recorder.log().unwrap().clone()
}

#[test]
fn another_state_layout_is_refused_before_anything_is_loaded() {
    let log = Match::of(Header { state_layout: Some(0xabc), ..header(0) }, script(30)).log();
    assert!(Summary::of(&log).unwrap().is_complete());
    let errors =
        [verify::<TestGame>(&log).err(), Replay::of(log).unwrap().seek::<TestGame>(0).err()];
    for error in errors.map(Option::unwrap) {
        assert!(matches!(error, Error::OtherRules { .. }));
        let expected =
            "this replay needs test_game release 0.1.0 with state layout 0000000000000abc, but";
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn other_versions_are_tried_and_named_when_a_checksum_differs() {
    let other_rules = Header { rules_version: 2, release: "0.0.9".into(), ..header(0) };
    for (header, expected) in [
        (
            other_rules,
            "release 0.0.9 with rules version 2, but you have test_game release 0.1.0 with rules version 3",
        ),
        (Header { toolkit_version: 0, ..header(0) }, "with toolkit version 0, but"),
        (Header { state_layout: None, ..header(0) }, "with an unrecorded state layout, but"),
    ] {
        assert!(verify::<TestGame>(&Match::of(header.clone(), script(30)).log()).unwrap().complete);
        let log = record_diverging_log(header);
        // A long seek skips checksums, and must still name the first turn that differs.
        for error in
            [verify::<TestGame>(&log).err(), Replay::of(log).unwrap().seek::<TestGame>(190).err()]
        {
            let error = error.unwrap();
            assert!(error.to_string().contains(expected), "{error}");
            assert_eq!(error.turn(), Some(100));
        }
    }
}

#[test]
fn other_rules_with_an_unrecorded_layout_are_not_tried() {
    let header = Header { rules_version: 2, state_layout: None, ..header(0) };
    let result = verify::<TestGame>(&Match::of(header, script(30)).log());
    assert!(matches!(result, Err(Error::OtherRules { .. })));
}

//! Compaction drops only the keyframes that can be computed again.

use warstep_replays::{
    CommittedTurn, Destination, Error, Log, Record, Replay, Summary, compact, verify,
};

use crate::test_game::{Match, TestGame};

fn compact_log(log: &Log) -> Result<Log, Error> {
    compact::<TestGame>(log, Destination::Log(Log::memory()), 2, || {})
}

#[test]
fn a_compact_copy_keeps_its_start_its_gaps_and_its_breaks() {
    let played = Match::new(200);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 9..70);
    recorder.record_break(&played.turns[70], &played.states[71]);
    let original = played.finish(&mut recorder, 120);
    let copy = compact_log(&original).unwrap();

    let [before, after] = [&original, &copy].map(|log| Summary::of(log).unwrap());
    assert!(before.keyframes > 4);
    assert_eq!((after.keyframes, after.breaks, after.header), (2, vec![70], before.header));
    assert_eq!(verify::<TestGame>(&copy).unwrap(), verify::<TestGame>(&original).unwrap());
    let [before, after] = [original, copy].map(|log| Replay::of(log).unwrap());
    assert_eq!(after.timeline(), before.timeline());
    for turns in [10, 60, 71, 121, 200] {
        assert_eq!(after.seek::<TestGame>(turns).unwrap().checksum(), played.checksum(turns));
    }
}

#[test]
fn a_log_whose_keyframes_do_not_follow_from_its_inputs_is_refused() {
    let played = Match::new(60);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..3);
    let without_command = CommittedTurn::<()>::new(3, Default::default(), played.checksum(4));
    recorder.append(&Record::Turn(without_command));
    assert_eq!(compact_log(&played.finish(&mut recorder, 4)).unwrap_err().turn(), Some(3));
}

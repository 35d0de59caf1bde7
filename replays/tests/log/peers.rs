//! Logs of peers that join late, drop out, crash or are repaired.

use warstep_engine::{Simulation, Turn};
use warstep_replays::{
    CommittedTurn, Error, ExcerptReader, Keyframe, Log, Record, Recorder, Replay, decode, encode,
    verify,
};

use crate::test_game::{MANY, Match, Order, TestGame, header, script};

/// Without team chat, which excerpts omit.
fn turns_of(log: &Log) -> Vec<Record<Order>> {
    let records = log.records().unwrap().map(Result::unwrap);
    let get_turn = |record| {
        let Record::Turn(mut committed) = record else { return None };
        Turn::remove_team_chat(&mut committed.turn);
        Some(Record::Turn(committed))
    };
    records.filter_map(get_turn).collect()
}

#[test]
fn a_keyframe_and_turns_reach_a_peer() {
    let played = Match::new(45);
    let turn =
        |n: u32| CommittedTurn::new(n, played.turns[n as usize].clone(), played.checksum(n + 1));
    let mut records = vec![Record::Keyframe(Keyframe::from_snapshot(&played.states[40]))];
    records.extend((40..45).map(turn).map(Record::Turn));
    let bytes = encode(&records).unwrap();

    let mut simulation = Simulation::<TestGame>::new(&played.header.setup).unwrap();
    for record in decode::<Order>(&bytes) {
        match record.unwrap() {
            Record::Keyframe(keyframe) => keyframe.load(&mut simulation).unwrap(),
            Record::Turn(turn) => simulation.run_turn(&turn.turn),
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(simulation.checksum(), played.checksum(45));
    assert!(decode::<Order>(&bytes[..bytes.len() - 1]).last().unwrap().is_err());
    records.remove(2);
    assert!(matches!(encode(&records), Err(Error::OutOfOrder { actual: 42, expected: 41 })));
}

#[test]
fn a_log_with_gaps_verifies_and_is_completed_from_excerpts() {
    let played = Match::new(200);
    let mut whole = played.recorder();
    played.finish(&mut whole, 0);
    let mut late = played.recorder();
    late.jump_to(&played.states[30]);
    played.record(&mut late, 30..60);
    late.jump_to(&played.states[140]);
    played.record(&mut late, 130..150);
    assert_eq!(late.missing(), [0..30, 60..140]);

    let replay = Replay::of(late.log().unwrap().clone()).unwrap();
    assert_eq!(verify::<TestGame>(replay.log()).unwrap().missing, late.missing());
    for turns in [30, 60, 140, 150] {
        assert_eq!(replay.seek::<TestGame>(turns).unwrap().checksum(), played.checksum(turns));
    }
    for turns in [29, 61, 139] {
        assert!(matches!(replay.seek::<TestGame>(turns), Err(Error::NoSuchTurn { .. })));
    }

    let mut rounds = 0;
    while let Some(gap) = late.missing().last().cloned() {
        late.fill([ExcerptReader::new(whole.log().unwrap().clone()).read(gap, 300).unwrap()])
            .unwrap();
        rounds += 1;
        assert!(rounds < 20);
    }
    assert!(rounds > 2, "an excerpt ends once it is large enough");
    let log = played.finish(&mut late, 150);
    assert!(verify::<TestGame>(&log).unwrap().complete);
    assert_eq!(turns_of(&log), turns_of(whole.log().unwrap()));
}

#[test]
fn a_finished_log_can_still_be_completed() {
    let played = Match::new(80);
    let (mut whole, mut late) = (played.recorder(), played.recorder());
    played.finish(&mut whole, 0);
    assert!(!verify::<TestGame>(&played.finish(&mut late, 50)).unwrap().complete);
    let excerpts = [0..20, 10..80].map(|turns| {
        ExcerptReader::new(whole.log().unwrap().clone()).read(turns, usize::MAX).unwrap()
    });
    late.fill(&excerpts).unwrap();
    assert!(verify::<TestGame>(late.log().unwrap()).unwrap().complete);
}

#[test]
fn turns_of_another_history_are_refused_and_nothing_is_lost() {
    let played = Match::new(80);
    let mut fork = played.recorder();
    Match::of(header(MANY), script(80).into_iter().rev().collect()).finish(&mut fork, 0);
    let mut late = played.recorder();
    late.jump_to(&played.states[45]);
    let excerpt = ExcerptReader::new(fork.log().unwrap().clone()).read(0..45, usize::MAX).unwrap();
    assert!(matches!(late.fill([excerpt]), Err(Error::OtherHistory)));
    let verified = verify::<TestGame>(&played.finish(&mut late, 45)).unwrap();
    assert_eq!((verified.turns, verified.missing.first()), (80, Some(&(0..45))));
}

#[test]
fn a_crashed_peer_resumes_its_file_at_any_byte_and_ends_with_the_whole_match() {
    let played = Match::new(70);
    let mut whole = played.recorder();
    played.finish(&mut whole, 0);
    let (bytes, lengths) = played.bytes();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("crashed.wsr");
    for cut in (lengths[0]..bytes.len()).step_by(7).chain([bytes.len()]) {
        std::fs::write(&path, &bytes[..cut]).unwrap();
        let mut back = Recorder::<TestGame>::resume(&Log::open(&path).unwrap(), 77).unwrap();
        back.jump_to(&played.states[60]);
        back.fill([ExcerptReader::new(whole.log().unwrap().clone())
            .read(0..60, usize::MAX)
            .unwrap()])
            .unwrap();
        played.finish(&mut back, 60);
        let log = Log::open(&path).unwrap();
        assert!(verify::<TestGame>(&log).unwrap().complete, "cut at {cut}");
        assert_eq!(turns_of(&log), turns_of(whole.log().unwrap()));
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn resuming_leaves_another_match_or_a_damaged_file_as_it_is() {
    let (mut bytes, lengths) = Match::new(70).bytes();
    bytes[lengths[10]] ^= 1;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("old.wsr");
    std::fs::write(&path, &bytes).unwrap();
    let resume =
        |match_id| Recorder::<TestGame>::resume(&Log::open(&path).unwrap(), match_id).err();
    assert!(matches!(resume(78), Some(Error::OtherHistory)));
    assert_eq!(resume(77).unwrap().turn(), Some(10));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_break_verifies_is_reported_and_travels_in_an_excerpt() {
    let played = Match::new(60);
    let mut simulation = Simulation::<TestGame>::new(&played.header.setup).unwrap();
    let (mut recorder, mut late) = (played.recorder(), played.recorder());
    let mut checksums = vec![simulation.checksum()];
    for (number, turn) in played.turns.iter().enumerate() {
        simulation.run_turn(turn);
        if number == 33 {
            simulation.corrupt();
            recorder.record_break(turn, simulation.snapshot());
        } else {
            recorder.record(simulation.game(), turn, simulation.checksum(), simulation.snapshot());
        }
        checksums.push(simulation.checksum());
    }
    late.finish(simulation.game(), simulation.snapshot());
    late.fill([ExcerptReader::new(recorder.log().unwrap().clone())
        .read(0..60, usize::MAX)
        .unwrap()])
        .unwrap();
    for log in [recorder.log().unwrap(), late.log().unwrap()] {
        let verified = verify::<TestGame>(log).unwrap();
        assert_eq!((verified.checksum, verified.breaks), (simulation.checksum(), vec![33]));
        let replay = Replay::of(log.clone()).unwrap();
        for turns in 0..=60 {
            assert_eq!(
                replay.seek::<TestGame>(turns).unwrap().checksum(),
                checksums[turns as usize]
            );
        }
    }
}

//! Seeking, branching, and what a log tells with no simulation.

use std::sync::Mutex;

use warstep_engine::{Input, Outcome, Rng, Seat, Workers};
use warstep_replays::{
    Destination, Error, Log, Recorder, Replay, Summary, branch, verify, verify_with,
};

use crate::test_game::{MANY, Match, TICKS_RUN, TestGame, header, order, script};

#[test]
fn random_seeks_match_straight_play_and_cost_no_more_in_a_longer_match() {
    for turns in [300, 3000] {
        let played = Match::new(turns);
        let replay = Replay::of(played.log()).unwrap();
        let mut rng = Rng::new(1);
        for turn in (0..100).map(|_| rng.below(turns)).chain([0, turns]) {
            TICKS_RUN.set(0);
            assert_eq!(replay.seek::<TestGame>(turn).unwrap().checksum(), played.checksum(turn));
            assert!(TICKS_RUN.get() < 100);
        }
        let error = replay.seek::<TestGame>(turns + 1).err().unwrap().to_string();
        assert_eq!(
            error,
            format!("the replay has no turn {turns}: it holds turns 0 to {}", turns - 1)
        );
    }
}

#[test]
fn a_small_match_has_hardly_any_keyframes() {
    let summary = Summary::of(&Match::of(header(50), script(6000)).log()).unwrap();
    assert_eq!((summary.keyframes, summary.duration().as_secs()), (3, 1200));
}

#[test]
fn a_branch_plays_on_differently_and_verifies() {
    let played = Match::new(100);
    let position = Replay::of(played.log()).unwrap().seek::<TestGame>(60).unwrap();
    let saved = Replay::of(branch(&position, Destination::Log(Log::memory())).unwrap()).unwrap();
    assert_ne!(saved.header().match_id, played.header.match_id);
    let verified = verify::<TestGame>(saved.log()).unwrap();
    assert_eq!((verified.turns, verified.checksum), (60, played.checksum(60)));
    assert!(verified.complete);
    assert!(matches!(saved.seek::<TestGame>(59), Err(Error::NoSuchTurn { turn: 58, .. })));

    let mut simulation = saved.seek::<TestGame>(saved.turns()).unwrap();
    let mut recorder = Recorder::new(Destination::Log(Log::memory()), saved.header().clone());
    recorder.jump_to(simulation.snapshot());
    for turn in script(40).iter().rev() {
        simulation.run_turn(turn);
        recorder.record(simulation.game(), turn, simulation.checksum(), simulation.snapshot());
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    let verified = verify::<TestGame>(recorder.log().unwrap()).unwrap();
    assert_eq!((verified.turns, verified.complete), (100, true));
    assert_ne!(verified.checksum, played.checksum(100));
}

#[test]
fn a_keyframe_at_turn_0_takes_the_place_of_the_start() {
    let mut played = Match::new(0);
    played.simulation.corrupt();
    let saved = branch(&played.simulation, Destination::Log(Log::memory())).unwrap();
    assert_eq!(verify::<TestGame>(&saved).unwrap().checksum, played.simulation.checksum());
    let start = Replay::of(saved).unwrap().seek::<TestGame>(0).unwrap();
    assert_eq!(start.checksum(), played.simulation.checksum());
}

#[test]
fn commands_held_in_a_pause_survive_a_keyframe() {
    let mut turns = script(80);
    turns[20].inputs.push((Seat(1), Input::Pause(true)));
    turns[22].inputs.push((Seat(1), Input::Command(order(Seat(1), 40))));
    turns[60].inputs.push((Seat(0), Input::Pause(false)));
    let played = Match::of(header(MANY), turns);
    let replay = Replay::of(played.log()).unwrap();
    assert_eq!(replay.seek::<TestGame>(70).unwrap().checksum(), played.checksum(70));

    let summary = replay.summary();
    for turn in 0..=replay.turns() {
        let time = summary.time_at(turn);
        assert_eq!(time.as_millis(), u128::from(played.states[turn as usize].state().ticks) * 50);
        assert_eq!(summary.turn_at(time), if (20..=60).contains(&turn) { 20 } else { turn });
    }
    assert_eq!(summary.turn_at(std::time::Duration::MAX), replay.turns());
}

#[test]
fn the_summary_and_the_timeline_need_no_simulation() {
    let played = Match::new(400);
    let log = played.log();
    TICKS_RUN.set(0);
    let replay = Replay::of(log).unwrap();
    let (summary, timeline) = (replay.summary(), replay.timeline());
    assert_eq!(TICKS_RUN.get(), 0);
    assert_eq!((&summary.header, summary.turns), (&played.header, 400));
    assert_eq!(summary.end.unwrap().outcome, Some(Outcome { winner: Some(1) }));
    assert_eq!(summary.commands.iter().sum::<u64>(), 60);
    let actions = timeline
        .actions
        .iter()
        .map(|actions| (actions.minute, actions.commands.iter().sum::<u32>()));
    assert_eq!(Vec::from_iter(actions), [(0, 45), (1, 15)]);
    assert_eq!(
        (timeline.chat.len(), &*timeline.chat[1].text, timeline.chat[1].turn),
        (20, "gl ☃", 27)
    );
    assert_eq!((timeline.seat_events.len(), timeline.seat_events[0].0), (20, 13));
    assert!(timeline.statistics.len() > 5);
    assert_eq!(timeline.statistics.last().unwrap().turn, 400);
    for statistics in &timeline.statistics {
        let field = played.states[statistics.turn as usize].state();
        assert_eq!(statistics.get(Seat(2), "moved"), i64::from(field.moved[2]));
        assert_eq!(statistics.get(Seat(0), "restless"), i64::from(field.ticks) * -3000);
    }
}

#[test]
fn threads_verify_each_turn_once_and_ignore_what_is_recorded_meanwhile() {
    let played = Match::new(2000);
    for threads in [1, 2, 8] {
        let mut recorder = played.recorder();
        played.record(&mut recorder, 0..1000);
        let log = recorder.log().unwrap().clone();
        let live = Mutex::new((recorder, 1000));
        let verified = verify_with::<TestGame>(&log, threads, &Workers::default(), || {
            let (recorder, next) = &mut *live.lock().unwrap();
            played.record(recorder, *next..*next + 1);
            *next += 1;
        });
        assert_eq!(verified.unwrap().checksum, played.checksum(1000));
        assert_eq!(live.into_inner().unwrap().1, 2000);
    }
}

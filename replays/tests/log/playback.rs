//! The handle that a window plays a replay through.

use std::time::{Duration, Instant};

use warstep_engine::{Rng, Seat, Turn};
use warstep_replays::{
    CommittedTurn, DataDirectory, Header, InterpolatedView, Log, Playback, PlaybackStatus, Record,
    ReplayOptions, verify,
};

use crate::test_game::{MANY, Match, TICKS_RUN, TestGame, header, order, script};

fn wait(playback: &Playback<TestGame>, until: impl Fn(&PlaybackStatus) -> bool) -> PlaybackStatus {
    let started = Instant::now();
    loop {
        let status = playback.status();
        if until(&status) {
            return status;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "stuck at {status:?}");
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn settled(playback: &Playback<TestGame>) -> InterpolatedView<TestGame> {
    wait(playback, |status| !status.seeking && !status.playing);
    playback.frame().unwrap()
}

fn indexed(playback: &Playback<TestGame>) -> PlaybackStatus {
    wait(playback, |status| !status.seeking && status.indexed_to == *status.ticks.end())
}

fn checksum(playback: &Playback<TestGame>) -> u64 {
    playback.query(|simulation| simulation.checksum()).recv().unwrap()
}

fn ticks_run(playback: &Playback<TestGame>) -> u64 {
    playback.query(|_| TICKS_RUN.take()).recv().unwrap()
}

#[test]
fn seeks_and_steps_either_way_give_the_states_of_straight_play() {
    let played = Match::new(500);
    let playback = Playback::<TestGame>::open(played.log());
    let mut rng = Rng::new(2);
    for _ in 0..100 {
        let turns = 1 + rng.below(499);
        let tick = u64::from(turns) * 4;
        playback.seek(tick);
        assert_eq!(checksum(&playback), played.checksum(turns));
        for (step, offset) in [(-1, -1), (1, 0), (1, 1), (1, 2), (-1, 1), (-1, 0)] {
            playback.step(step);
            let frame = settled(&playback);
            assert_eq!(frame.tick, tick.strict_add_signed(offset));
            assert_eq!((u64::from(frame.current.0), frame.blend), (frame.tick, 1.0));
        }
        assert_eq!(checksum(&playback), played.checksum(turns));
    }
    playback.seek(u64::MAX);
    assert_eq!(settled(&playback).tick, 2000);
    assert!(playback.take_effects().is_empty());
}

#[test]
fn once_indexed_a_seek_simulates_under_a_turn_and_statistics_come_every_second() {
    let playback = Playback::<TestGame>::open(Match::new(500).log());
    assert_eq!(indexed(&playback).ticks, 0..=2000);
    for tick in [1999, 7, 1203, 1198] {
        playback.seek(tick);
        assert!(ticks_run(&playback) < 4);
    }
    let turns = playback
        .timeline()
        .unwrap()
        .statistics
        .iter()
        .map(|statistics| statistics.turn)
        .collect::<Vec<_>>();
    assert_eq!(turns, Vec::from_iter((0..=500).step_by(5)));
}

#[test]
fn playing_gives_each_effect_once_and_stops_at_either_end() {
    let playback = Playback::<TestGame>::open(Match::new(100).log());
    for speed in [40.0, f64::INFINITY] {
        playback.set_speed(speed);
        playback.play();
        assert_eq!(settled(&playback).tick, 400);
        assert_eq!(playback.take_effects(), Vec::from_iter(1..=400));
        playback.set_speed(-speed);
        playback.play();
        let frame = settled(&playback);
        assert!(frame.tick == 0 && frame.previous.0 > 0);
        assert!(playback.take_effects().is_empty());
    }
}

#[test]
fn playing_is_no_faster_than_its_speed() {
    let playback = Playback::<TestGame>::open(Match::new(5).log());
    playback.set_speed(4.0);
    let started = Instant::now();
    playback.play();
    let frame = settled(&playback);
    assert!(started.elapsed() >= Duration::from_millis(18 * 50 / 4));
    assert!(frame.previous.0 < frame.current.0);
}

#[test]
fn a_frame_has_the_chosen_seats_view_and_the_last_three_seconds_of_commands() {
    let playback = Playback::<TestGame>::open(Match::new(100).log());
    playback.seek(4 * 24 + 1);
    playback.set_seat(Some(Seat(2)));
    let frame = settled(&playback);
    assert_eq!(
        (frame.seat, frame.current.1, frame.previous.1),
        (Some(Seat(2)), frame.seat, frame.seat)
    );
    let ticks = Vec::from_iter(frame.commands.iter().map(|&(tick, ..)| tick));
    assert_eq!(ticks, [4 * 11 + 1, 4 * 23 + 1, 4 * 24 + 1]);
}

#[test]
fn the_position_is_a_saved_game_and_the_playhead_stays() {
    let played = Match::new(100);
    let playback = Playback::<TestGame>::open(played.log());
    playback.seek(4 * 42 + 3);
    let saved = playback.position().recv().unwrap().unwrap();
    assert_eq!(verify::<TestGame>(&saved).unwrap().checksum, played.checksum(42));
    assert_eq!(playback.query(|simulation| simulation.game_ticks()).recv(), Ok(4 * 42 + 3));
}

#[test]
fn gaps_are_jumped_either_way() {
    let played = Match::new(100);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 9..30);
    let playback = Playback::<TestGame>::open(played.finish(&mut recorder, 69));
    assert_eq!((settled(&playback).tick, indexed(&playback).error), (40, None));
    playback.seek(120);
    for (step, tick) in [(1, 280), (-1, 120)] {
        playback.step(step);
        assert_eq!(settled(&playback).tick, tick);
    }
    playback.set_speed(f64::INFINITY);
    playback.play();
    assert_eq!(settled(&playback).tick, 400);
    assert_eq!(checksum(&playback), played.checksum(100));
}

#[test]
fn a_replay_plays_up_to_the_turn_that_differs_and_says_why() {
    let played = Match::new(100);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..30);
    let other = Turn::of_commands([(Seat(0), order(Seat(0), 2))]);
    recorder.append(&Record::Turn(CommittedTurn::new(30, other, played.checksum(31))));
    let playback = Playback::<TestGame>::open(played.finish(&mut recorder, 31));
    playback.seek(130);
    assert_eq!(checksum(&playback), played.checksum(30));
    let status = playback.status();
    assert_eq!(status.ticks, 0..=120);
    assert!(status.error.unwrap().starts_with("checksum mismatch at turn 30"));
}

#[test]
fn a_file_that_is_no_replay_gives_an_error_and_nobody_waits() {
    let playback = Playback::<TestGame>::open(Log::from_bytes(b"a shopping list".into()));
    let status = wait(&playback, |status| status.error.is_some());
    assert_eq!(status.error.unwrap(), "this is not a Warstep replay");
    assert!(playback.frame().is_none() && !status.seeking);
    assert!(playback.query(|_| ()).recv().is_err());
}

#[test]
fn a_log_shows_only_its_own_seat_while_its_rejoin_token_exists() {
    let directory = tempfile::tempdir().unwrap();
    let data_directory = DataDirectory::at(directory.path());
    let token = data_directory.get_rejoin_token_path(77, Seat(2));
    let options = ReplayOptions { data_directory: Some(data_directory), ..Default::default() };
    let played = Match::of(Header { local_seat: Some(Seat(2)), ..header(MANY) }, script(20));
    let get_shown_seat = |requested_seat| {
        let playback = Playback::<TestGame>::open(played.log().with_options(options.clone()));
        playback.set_seat(requested_seat);
        playback.seek(40);
        settled(&playback).current.1
    };
    assert_eq!([None, Some(Seat(1))].map(get_shown_seat), [None, Some(Seat(1))]);
    std::fs::create_dir_all(token.parent().unwrap()).unwrap();
    std::fs::write(token, "").unwrap();
    assert_eq!([None, Some(Seat(1))].map(get_shown_seat), [Some(Seat(2)); 2]);
}

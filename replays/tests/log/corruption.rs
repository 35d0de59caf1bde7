//! Files that are truncated, corrupt, malformed or from another release.

use serde::Serialize;
use warstep_engine::{Id, Rng, Seat, State, Turn, Workers, World};
use warstep_replays::{
    CommittedTurn, Destination, Error, Header, Keyframe, Log, Record, Recorder, Replay, Summary,
    decode, encode, verify, verify_with,
};

use crate::test_game::{MANY, Match, Order, TestGame, header};

#[test]
fn a_file_truncated_at_any_byte_plays_every_whole_turn() {
    let played = Match::new(60);
    let (bytes, lengths) = played.bytes();
    for length in 0..bytes.len() {
        let log = Log::from_bytes(bytes[..length].to_vec());
        let Some(written) = lengths.iter().rposition(|&end| end <= length) else {
            assert!(matches!(verify::<TestGame>(&log), Err(Error::NotAReplay | Error::Corrupt(_))));
            continue;
        };
        let verified = verify::<TestGame>(&log).unwrap();
        // A turn is whole before the keyframe or the statistics after it are.
        assert!(
            (written..=written + 1).contains(&(verified.turns as usize)),
            "truncated at {length}"
        );
        assert_eq!(
            (verified.checksum, verified.complete),
            (played.checksum(verified.turns), false)
        );
        let replay = Replay::of(log).unwrap();
        assert_eq!((replay.turns(), &replay.summary().corruption), (verified.turns, &None));
        assert_eq!(replay.seek::<TestGame>(verified.turns).unwrap().checksum(), verified.checksum);
    }
    assert!(verify::<TestGame>(&Log::from_bytes(bytes)).unwrap().complete);
}

#[test]
fn a_tail_of_zeros_from_any_byte_is_truncation() {
    let played = Match::new(60);
    let (bytes, lengths) = played.bytes();
    for length in lengths[0]..=bytes.len() {
        let expected =
            verify::<TestGame>(&Log::from_bytes(bytes[..length].to_vec())).unwrap().turns;
        for total_length in [bytes.len(), bytes.len() + 5000] {
            let mut zeroed = bytes[..length].to_vec();
            zeroed.resize(total_length, 0);
            let log = Log::from_bytes(zeroed);
            let turns = verify::<TestGame>(&log).unwrap().turns;
            // The last bytes of a record may have been zeros anyway.
            assert!((expected..=expected + 1).contains(&turns), "zeros from byte {length}");
            let (replay, summary) = (Replay::of(log.clone()).unwrap(), Summary::of(&log).unwrap());
            assert_eq!((replay.summary(), &summary.corruption), (&summary, &None));
            assert_eq!(replay.seek::<TestGame>(turns).unwrap().checksum(), played.checksum(turns));
        }
    }
    let mut with_hole = bytes;
    with_hole[lengths[10]..lengths[20]].fill(0);
    assert!(matches!(verify::<TestGame>(&Log::from_bytes(with_hole)), Err(Error::Corrupt(_))));
}

#[test]
fn any_changed_byte_is_named_by_its_turn_and_what_comes_before_it_plays() {
    let played = Match::new(60);
    let (bytes, lengths) = played.bytes();
    for offset in 0..bytes.len() {
        for change in (0..8).map(|bit| 1 << bit).chain([3, 7, 0xff]) {
            let mut changed = bytes.clone();
            changed[offset] ^= change;
            if changed[offset..] == [0] {
                // That is a tail of zeros.
                continue;
            }
            let log = Log::from_bytes(changed);
            let error = verify::<TestGame>(&log).expect_err("a change went unnoticed");
            let Some(written) = lengths.iter().rposition(|&length| length <= offset) else {
                assert!(matches!(error, Error::NotAReplay | Error::Corrupt(_)), "{error}");
                continue;
            };
            let turn = error.turn().unwrap();
            assert!((written..=written + 1).contains(&(turn as usize)), "byte {offset}: {error}");
            assert!(error.to_string().contains(&format!("corrupt at turn {turn}")));
            assert_eq!(Summary::of(&log).unwrap().corruption.unwrap().turn, turn);
            let replay = Replay::of(log).unwrap();
            assert_eq!(replay.seek::<TestGame>(turn).unwrap().checksum(), played.checksum(turn));
            match replay.seek::<TestGame>(60) {
                Ok(simulation) => assert_eq!(simulation.checksum(), played.checksum(60)),
                Err(error) => assert_eq!(error.turn(), Some(turn)),
            }
        }
    }
}

#[test]
fn a_turn_that_plays_differently_is_named() {
    let played = Match::new(60);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..30);
    let other = Turn::of_commands([(Seat(0), crate::test_game::order(Seat(0), 2))]);
    recorder.append(&Record::Turn(CommittedTurn::new(30, other, played.checksum(31))));
    let log = played.finish(&mut recorder, 31);
    assert!(matches!(verify::<TestGame>(&log), Err(Error::Mismatch { turn: 30, .. })));
    let replay = Replay::of(log).unwrap();
    assert!(matches!(replay.seek::<TestGame>(40), Err(Error::Mismatch { turn: 30, .. })));
}

#[test]
fn a_keyframe_that_is_not_the_state_of_its_turn_fails() {
    let mut played = Match::new(10);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..10);
    played.simulation.corrupt();
    recorder.append::<()>(&Record::Keyframe(Keyframe::from_snapshot(played.simulation.snapshot())));
    assert_eq!(verify::<TestGame>(recorder.log().unwrap()).unwrap_err().turn(), Some(9));
}

/// Writes frames as `docs/replay-format.md` says, with none of the crate's code.
#[derive(Default)]
struct Frames {
    bytes: Vec<u8>,
    crc: crc32fast::Hasher,
}

impl Frames {
    fn file(header: &impl Serialize) -> Self {
        let body = rmp_serde::to_vec_named(header).unwrap();
        let frames = Self { bytes: b"WARSTEP\0".into(), ..Self::default() };
        frames.frame(3, &lz4_flex::block::compress_prepend_size(&body))
    }

    fn checked(mut self, bytes: &[u8], check_bytes: usize) -> Self {
        self.crc.update(bytes);
        self.bytes.extend(bytes);
        self.bytes.extend(&self.crc.clone().finalize().to_le_bytes()[..check_bytes]);
        self
    }

    fn head(self, kind: u8, value: u32) -> Self {
        self.checked(&[&[kind][..], &value.to_le_bytes()].concat(), 2)
    }

    fn frame(self, kind: u8, body: &[u8]) -> Self {
        self.head(kind, body.len() as u32).checked(body, 4)
    }

    fn log(self) -> Log {
        Log::from_bytes(self.bytes)
    }
}

#[test]
fn a_file_written_from_the_specification_plays() {
    let speed = Turn { inputs: vec![(Seat(2), warstep_engine::Input::Speed(50))], events: vec![] };
    let played = Match::of(header(MANY), vec![Turn::default(), speed]);
    let turn = [&played.checksum(2).to_le_bytes()[..4], &[2, 2, 50]].concat();
    let log = Frames::file(&played.header).head(0, played.checksum(1) as u32).frame(1, &turn).log();
    assert_eq!(verify::<TestGame>(&log).unwrap().checksum, played.checksum(2));
}

#[test]
fn a_world_has_the_bytes_of_the_specification() {
    #[derive(Clone, Debug, State)]
    struct Health(u16);
    #[derive(Clone, Debug, State)]
    struct Target(Option<Id>);

    let mut world = World::<(Health, Target)>::default();
    let first = world.spawn(Seat(1), (Health(7),));
    world.spawn(Seat(1), (Health(9),));
    world.spawn(Seat::NEUTRAL, (Target(Some(first)),));
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let expected = [
        words(&[0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]),
        words(&[2]),
        words(&[0b011, 2, 1 << 28, 1 << 28 | 1]),
        vec![7, 0, 9, 0],
        words(&[0b101, 1, 15 << 28]),
        [vec![1], words(&[1 << 28])].concat(),
    ];
    assert_eq!(warstep_engine::state::to_bytes(&world), expected.concat());
}

#[test]
fn a_replay_from_a_newer_release_gives_its_summary_and_names_the_version() {
    #[derive(Serialize)]
    struct Newer {
        #[serde(flatten)]
        header: Header,
        weather: &'static str,
    }
    let header = Header { format_version: 3, release: "7.1.0".into(), ..header(0) };
    let newer = Newer { header: header.clone(), weather: "rain" };
    let log = Frames::file(&newer).head(0, 5).frame(99, b"new").frame(1, b"?").log();
    let summary = Summary::of(&log).unwrap();
    assert_eq!((summary.header, summary.turns, summary.corruption), (header, 2, None));
    let error = verify::<TestGame>(&log).unwrap_err().to_string();
    assert!(error.starts_with("this replay needs release 7.1.0 (format version 3); "), "{error}");
    let error = verify::<warstep_arena::Arena>(&log).unwrap_err().to_string();
    assert_eq!(error, "this is a replay of \"test_game\", not of \"arena\"");
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let get_error = |frames: Frames| verify::<TestGame>(&frames.log()).unwrap_err().to_string();
    let file = || Frames::file(&header(0));
    assert!(get_error(file().head(1, u32::MAX)).contains("past the limit of 16777216"));
    let bomb = [&(1_u32 << 30).to_le_bytes()[..], &[0x1f, 0, 1, 0, 255, 255]].concat();
    assert!(get_error(file().frame(4, &[0x92, 5, 0]).frame(5, &bomb)).contains("1073741824"));
    let deep = [&[0, 0, 0, 0, 0, 0][..], &[0x91; 1 << 20]].concat();
    assert!(Summary::of(&file().frame(1, &deep).log()).unwrap().corruption.is_some());

    let huge = Turn::of_commands([(Seat(0), "x".repeat(17 << 20))]);
    let error = encode([&Record::Turn(CommittedTurn::new(0, huge, 0))]).unwrap_err();
    assert!(matches!(error, Error::TooLarge { subject: "a turn", .. }));
}

/// The frames of a good file, each changed at random and given a right CRC, as an attacker would.
#[test]
fn no_frames_with_a_right_crc_cause_a_panic() {
    let played = Match::new(60);
    let mut recorder = played.recorder();
    played.record(&mut recorder, 0..30);
    recorder.record_break(&played.turns[30], &played.states[31]);
    let (bytes, start) =
        (played.finish(&mut recorder, 35).to_bytes().unwrap(), played.bytes().1[0]);
    let mut frames = Vec::new();
    let mut rest = &bytes[start..];
    while let Some((&[kind, a, b, c, d, ..], after)) = rest.split_first_chunk::<7>() {
        let value = u32::from_le_bytes([a, b, c, d]);
        let length = if kind == 0 { 0 } else { value as usize };
        frames.push((kind, value, after[..length].to_vec()));
        rest = &after[if kind == 0 { 0 } else { length + 4 }..];
    }
    let runs = std::env::var("WARSTEP_FUZZ_RUNS").map_or(5000, |runs| runs.parse().unwrap());
    let mut refused = 0;
    for seed in 0..runs {
        let (mut rng, mut frames) = (Rng::new(seed), frames.clone());
        for _ in 0..=rng.below(4) {
            let [one, other] = [(); 2].map(|()| rng.below(frames.len() as u32) as usize);
            let offset = rng.below(frames[one].2.len() as u32) as usize;
            let byte =
                *[0xff, 0xce, 0xdd, rng.next_u32() as u8].get(rng.below(4) as usize).unwrap();
            match rng.below(8) {
                0 => frames.swap(one, other),
                1 => frames[one].0 = rng.below(10) as u8,
                2 => frames[one].2.truncate(offset),
                3 => frames.insert(one, frames[other].clone()),
                4 => _ = frames[one].2.splice(offset..offset, [byte, 255, 255, 255, 255]),
                _ => {
                    frames[one].2.iter_mut().skip(offset).take(1).for_each(|target| *target = byte)
                }
            }
        }
        let write = |start: Frames| {
            frames.iter().fold(start, |out, (kind, value, body)| match kind {
                0 => out.head(0, *value),
                _ => out.frame(*kind, body),
            })
        };
        let log = write(Frames::file(&played.header)).log();
        let verified = verify::<TestGame>(&log).map_err(|error| error.turn());
        refused += u64::from(verified.is_err());
        if seed % 4 == 0 {
            let on_threads = verify_with::<TestGame>(&log, 3, &Workers::default(), || {})
                .map_err(|error| error.turn());
            assert_eq!(on_threads, verified, "seed {seed}");
        }
        let replay = Replay::of(log.clone()).unwrap();
        _ = replay.seek::<TestGame>(replay.turns());
        _ = Recorder::<TestGame>::resume(&log, played.header.match_id);

        let excerpt = write(Frames { bytes: vec![0; 4], ..Frames::default() }).bytes;
        decode::<Order>(&excerpt).for_each(drop);
        let mut late = Recorder::<TestGame>::new(Destination::Log(Log::memory()), header(MANY));
        late.jump_to(&played.states[28]);
        _ = late.fill([excerpt]);
        assert_eq!(Summary::of(late.log().unwrap()).unwrap().corruption, None);
    }
    assert!(refused > runs / 4);
}

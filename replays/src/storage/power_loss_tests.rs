//! Loses power at every write, sync and rename, and checks what the disk can then hold.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use warstep_arena::{Arena, Buttons};
use warstep_engine::{Seat, Simulation, Snapshot, Turn};

use super::file_system::{self, list_contents_after_power_loss};
use crate::{
    Destination, Error, Header, Keyframe, Log, Record, Recorder, branch, compact, save, verify,
};

/// Enough for a rewrite to take several writes.
const TURNS: u32 = 4000;

struct RecordedMatch {
    simulation: Simulation<Arena>,
    header: Header,
    /// The state before each turn, and after the last.
    states: Vec<Snapshot<Arena>>,
}

fn create_turn(number: u32) -> Turn<Buttons> {
    Turn::of_commands([0, 1].map(|seat| (Seat(seat), Buttons((number / 40 % 16) as u8))))
}

impl RecordedMatch {
    fn play() -> Self {
        let header = Header::new::<Arena>(1, warstep_arena::setup(1, 2));
        let mut simulation = Simulation::new(&header.setup).unwrap();
        let mut states = vec![simulation.snapshot().clone()];
        for number in 0..TURNS {
            simulation.run_turn(&create_turn(number));
            states.push(simulation.snapshot().clone());
        }
        Self { simulation, header, states }
    }

    fn record(&self, recorder: &mut Recorder<Arena>, turns: Range<u32>) {
        for number in turns {
            let after = &self.states[number as usize + 1];
            recorder.record(&self.simulation, &create_turn(number), after.checksum(), after);
        }
    }

    /// A finished log in memory, with a keyframe in the middle.
    fn record_in_memory(&self) -> Recorder<Arena> {
        let mut recorder = Recorder::new(Destination::Log(Log::memory()), self.header.clone());
        self.record(&mut recorder, 0..100);
        recorder.append::<()>(&Record::Keyframe(Keyframe::from_snapshot(&self.states[100])));
        self.record(&mut recorder, 100..TURNS);
        recorder.finish(&self.simulation, self.simulation.snapshot());
        recorder
    }
}

fn to_file(path: &Path) -> Destination {
    Destination::File { path: path.to_owned(), overwrite: true }
}

fn write_file(path: &Path, bytes: &[u8]) {
    save(path, true, |file| Ok(file.write_all(bytes)?)).unwrap();
}

/// Runs `operation` on a new disk for each point at which the power can fail, after `prepare`. The
/// file must be the old one or a new one that passes `is_new`, and only a new one after success.
fn check_every_power_loss<T>(
    prepare: impl Fn(&Path) -> T,
    operation: impl Fn(&Path, T) -> Result<(), Error>,
    is_new: impl Fn(&Log) -> bool,
) {
    for allowed_operations in 0.. {
        let path: PathBuf = file_system::mount_disk().join("new/directory/match.wsr");
        let prepared = prepare(&path);
        let old = list_contents_after_power_loss(&path);
        assert_eq!(old.len(), 1, "the old file is durable");
        file_system::lose_power_after(&path, allowed_operations);
        let result = operation(&path, prepared);
        let operations = file_system::list_operations(&path);
        for content in list_contents_after_power_loss(&path) {
            let is_old = content == old[0];
            let is_new = !is_old && content.is_some_and(|bytes| is_new(&Log::from_bytes(bytes)));
            assert!(is_new || is_old, "the file is neither old nor new after {operations:?}");
            assert!(is_new || result.is_err(), "success was reported early, after {operations:?}");
        }
        if result.is_ok() {
            for expected in ["write", "sync", "rename", "sync directory"] {
                assert!(operations.contains(&expected), "no {expected} in {operations:?}");
            }
            return;
        }
    }
}

fn is_whole_match(log: &Log) -> bool {
    verify::<Arena>(log).is_ok_and(|report| report.complete && report.turns == TURNS)
}

#[test]
fn a_save_is_atomic_and_durable() {
    let played = RecordedMatch::play();
    let save_game = |path: &Path, ()| branch(&played.simulation, to_file(path)).map(drop);
    check_every_power_loss(|_| (), save_game, is_whole_match);
    check_every_power_loss(|path| write_file(path, b"an older save"), save_game, is_whole_match);

    // A running match encodes its save in memory, and writes it on another thread.
    let in_memory = branch(&played.simulation, Destination::Log(Log::memory())).unwrap();
    let bytes = in_memory.to_bytes().unwrap();
    let write_bytes = |path: &Path, ()| save(path, false, |file| Ok(file.write_all(&bytes)?));
    check_every_power_loss(|_| (), write_bytes, is_whole_match);
}

#[test]
fn a_compaction_onto_its_own_file_is_atomic_and_durable() {
    let bytes = RecordedMatch::play().record_in_memory().log().unwrap().to_bytes().unwrap();
    check_every_power_loss(
        |path| write_file(path, &bytes),
        |path, ()| compact::<Arena>(&Log::open(path)?, to_file(path), 1, || {}).map(drop),
        |log| is_whole_match(log) && log.count_bytes().unwrap() < bytes.len() as u64,
    );
}

#[test]
fn a_backfill_is_atomic_and_durable() {
    let played = RecordedMatch::play();
    let excerpt = crate::ExcerptReader::new(played.record_in_memory().log().unwrap().clone())
        .read(10..TURNS - 10, usize::MAX)
        .unwrap();
    let record_with_gap = |path: &Path| {
        let mut recorder = Recorder::new(to_file(path), played.header.clone());
        played.record(&mut recorder, 0..10);
        played.record(&mut recorder, TURNS - 11..TURNS);
        recorder.finish(&played.simulation, played.simulation.snapshot());
        assert_eq!(recorder.missing().len(), 1);
        recorder
    };
    check_every_power_loss(
        record_with_gap,
        |_, mut recorder| recorder.fill([&excerpt]),
        is_whole_match,
    );
}

#[test]
fn a_recording_replaces_the_save_that_it_resumes_only_once_it_plays() {
    let played = RecordedMatch::play();
    let record_over = |path: &Path, ()| {
        let header = Header { first_turn: TURNS, ..played.header.clone() };
        let mut recorder = Recorder::<Arena>::new(to_file(path), header);
        recorder.jump_to(played.simulation.snapshot());
        recorder.take_error().map_or(Ok(()), Err)
    };
    let holds_state = |log: &Log| verify::<Arena>(log).is_ok_and(|report| report.turns == TURNS);
    check_every_power_loss(|path| write_file(path, b"the resumed save"), record_over, holds_state);
}

#[test]
fn a_running_recording_is_synced_in_the_background_and_plays_after_a_power_loss() {
    let (played, path) = (RecordedMatch::play(), file_system::mount_disk().join("match.wsr"));
    let mut recorder = Recorder::new(to_file(&path), played.header.clone());
    played.record(&mut recorder, 0..100);
    let expected = [Some(recorder.log().unwrap().to_bytes().unwrap())];
    let deadline = Instant::now() + Duration::from_secs(60);
    while list_contents_after_power_loss(&path) != expected {
        assert!(Instant::now() < deadline, "the recording was never synced");
        std::thread::sleep(Duration::from_millis(20));
    }
    played.record(&mut recorder, 100..200);
    for content in list_contents_after_power_loss(&path) {
        assert!(verify::<Arena>(&Log::from_bytes(content.unwrap())).unwrap().turns >= 100);
    }
}

#[test]
fn a_failed_sync_is_reported() {
    let (played, path) = (RecordedMatch::play(), file_system::mount_disk().join("match.wsr"));
    // The creation, the header and the footer succeed.
    file_system::lose_power_after(&path, 3);
    let mut recorder = Recorder::new(to_file(&path), played.header.clone());
    recorder.finish(&played.simulation, &played.states[0]);
    assert!(recorder.take_error().unwrap().to_string().contains("power loss"));
}

#[test]
fn a_device_is_never_replaced_by_a_file() {
    let path = file_system::mount_disk().join("device");
    assert!(save(&path, true, |_| Ok(())).is_err());
    assert_eq!(list_contents_after_power_loss(&path), [None]);
}

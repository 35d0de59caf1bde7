//! The metrics in `docs/replays.md`: `cargo run --release -p warstep-replays --example measure`.
//! Add the name of one of the `PARTS` to run it alone.

mod heap;
#[path = "../matches/mod.rs"]
mod matches;

use std::path::Path;
use std::time::{Duration, Instant};

use warstep_engine::{Rng, Seat, Setup, Simulation, Turn, Vec2, Workers};
use warstep_replays::{
    CommittedTurn, Destination, Error, Header, Log, Playback, PlaybackStatus, Record, Recorder,
    Replay, encode, verify, verify_with,
};
use warstep_skirmish::{Command, Order, Script, Skirmish};

/// Five turns a second at the classic pace.
const MINUTE: u32 = 300;

type Part = fn(&Path) -> Result<(), Error>;

const PARTS: [(&str, Part); 6] = [
    ("skirmish", skirmish),
    ("battle-seek", |path| cold_seeks(path, &battle(path)?)),
    ("battle-drag", |path| drag(path, &battle(path)?)),
    ("battle-verify", |path| battle(path).and_then(|_| verify_speed(path))),
    ("length", length),
    ("size", size),
];

fn main() -> Result<(), Error> {
    let directory = tempfile::tempdir()?;
    let expected = std::env::args().nth(1);
    for (name, part) in PARTS {
        if expected.as_ref().is_none_or(|expected| expected == name) {
            part(&directory.path().join("match.wsr"))?;
        }
    }
    Ok(())
}

fn skirmish(path: &Path) -> Result<(), Error> {
    // Most matches are over sooner, and one that is over would be cheap to play on.
    for seed in 1..=1000 {
        let checksums = record(path, &matches::skirmish(seed, 4), 20 * MINUTE)?;
        if checksums.len() > 20 * MINUTE as usize {
            println!("A 20-minute skirmish of 4 seats, seed {seed}:");
            describe(path)?;
            verify_speed(path)?;
            cold_seeks(path, &checksums)?;
            return drag(path, &checksums);
        }
    }
    panic!("no skirmish lasts 20 minutes");
}

fn battle(path: &Path) -> Result<Vec<u64>, Error> {
    println!("A 10-minute battle of 10,000 units:");
    let checksums = record(path, &matches::scenario(Script::Battle, 10_000), 10 * MINUTE)?;
    describe(path).map(|()| checksums)
}

fn length(path: &Path) -> Result<(), Error> {
    let setup = matches::scenario(Script::Battle, 1000);
    for minutes in [4, 40] {
        println!("A {minutes}-minute battle of 1,000 units:");
        let (recording, checksums) = heap::peak_kb(|| record(path, &setup, minutes * MINUTE));
        let (verifying, verified) = heap::peak_kb(|| verify::<Skirmish>(&Log::open(path)?));
        verified?;
        let own = checksums.as_ref().map_or(0, |checksums| checksums.capacity() * 8 / 1000);
        println!("  heap to play and record {} KB, to verify {verifying} KB", recording - own);
        cold_seeks(path, &checksums?)?;
    }
    Ok(())
}

fn size(path: &Path) -> Result<(), Error> {
    for seats in [2, 4, 8] {
        // Computer seats give no orders, and keep every statistic changing.
        let mut setup = matches::skirmish(1, seats);
        setup.players.iter_mut().for_each(|player| player.bot = Some(1));
        let turns = record(path, &setup, 6 * MINUTE)?.len() as u64 - 1;
        let minute = bytes_of_turns(path)? * u64::from(MINUTE) / turns;
        println!("{seats} seats with no orders: {minute} bytes a minute");
    }
    let setup = matches::scenario(Script::Battle, 1000);
    let mut simulation = Simulation::<Skirmish>::new(&setup)?;
    for minutes in [0, 5] {
        (0..minutes * MINUTE).for_each(|_| simulation.run_turn(&Turn::default()));
        let mut units = simulation.view(None).units;
        units.retain(|unit| unit.id.owner() == Seat(1));
        let centre = units[0].position;
        units.sort_by_key(|unit| (unit.position - centre).length_squared_bits());
        let units = units[..50].iter().map(|unit| unit.id).collect();
        let order = Order::Move(Vec2::cell_centre([100, 100]));
        let order = Turn::of_commands([(Seat(1), Command::Order { units, order, queued: false })]);
        let [with, without] = [order, Turn::default()].map(|turn| {
            let record = Record::Turn(CommittedTurn::new(0, turn, 0));
            encode([&record]).map(|bytes| bytes.len())
        });
        println!(
            "A move of 50 neighbours, {minutes} minutes into a battle: {} bytes",
            with? - without?
        );
    }
    Ok(())
}

/// The size of a file without its header and keyframes.
fn bytes_of_turns(path: &Path) -> Result<u64, Error> {
    let records = Log::open(path)?.records::<Command>()?.collect::<Result<Vec<_>, _>>()?;
    let kept = records.iter().filter(|record| !matches!(record, Record::Keyframe(_)));
    Ok(encode(kept)?.len() as u64)
}

/// Records a match, and gives its checksum before each turn and after the last.
fn record(path: &Path, setup: &Setup, turns: u32) -> Result<Vec<u64>, Error> {
    let destination = Destination::File { path: path.to_owned(), overwrite: true };
    let recorder =
        Recorder::<Skirmish>::new(destination, Header::new::<Skirmish>(1, setup.clone()));
    let (mut simulation, mut checksums) =
        (Simulation::new(setup)?, Vec::with_capacity(turns as usize + 1));
    matches::record(&mut simulation, recorder, turns, |before, _| {
        checksums.push(before.checksum())
    })?;
    checksums.push(simulation.checksum());
    Ok(checksums)
}

fn describe(path: &Path) -> Result<(), Error> {
    let (bytes, keyframes) = (path.metadata()?.len(), Replay::open(path)?.summary().keyframes);
    let turn_bytes = bytes_of_turns(path)?;
    println!("  {} KB, {} KB of it turns; {keyframes} keyframes", bytes / 1000, turn_bytes / 1000);
    Ok(())
}

fn verify_speed(path: &Path) -> Result<(), Error> {
    let duration = Replay::open(path)?.summary().duration();
    for threads in [1, 2] {
        let started = Instant::now();
        verify_with::<Skirmish>(&Log::open(path)?, threads, &Workers::default(), || {})?;
        let times = duration.div_duration_f64(started.elapsed());
        println!("  verify, threads = {threads}: {times:.0} times real time");
    }
    Ok(())
}

/// Opens the file anew for each seek. The turn just before a keyframe is the worst case.
fn cold_seeks(path: &Path, checksums: &[u64]) -> Result<(), Error> {
    let mut worst = Vec::new();
    for record in Log::open(path)?.records::<Command>()? {
        if let Record::Keyframe(keyframe) = record? {
            worst.push(keyframe.turn() - 1);
        }
    }
    worst.push(checksums.len() as u32 - 1);
    let mut times = Vec::new();
    for &turns in worst.iter().rev().step_by(worst.len().div_ceil(12)) {
        let started = Instant::now();
        let simulation = Replay::open(path)?.seek::<Skirmish>(turns)?;
        times.push(started.elapsed());
        assert_eq!(simulation.checksum(), checksums[turns as usize]);
    }
    report("open and seek to just before a keyframe", times);
    Ok(())
}

fn drag(path: &Path, checksums: &[u64]) -> Result<(), Error> {
    let started = Instant::now();
    let playback = Playback::<Skirmish>::open(Log::open(path)?);
    let wait = |until: fn(&PlaybackStatus) -> bool| {
        while !until(&playback.status()) {
            std::thread::sleep(Duration::from_micros(100));
        }
    };
    wait(|status| !status.seeking && status.indexed_to == *status.ticks.end());
    let megabytes = playback.status().index_bytes as f64 / 1e6;
    println!("  index: {:.1} s, {megabytes:.0} MB", started.elapsed().as_secs_f64());

    let mut rng = Rng::new(1);
    let timed = |command: &dyn Fn()| {
        let started = Instant::now();
        command();
        wait(|status| !status.seeking);
        started.elapsed()
    };
    let seeks = (0..200).map(|_| {
        let turns = rng.below(checksums.len() as u32);
        let time = timed(&|| playback.seek(u64::from(turns) * 4));
        assert_eq!(playback.query(Simulation::checksum).recv(), Ok(checksums[turns as usize]));
        time
    });
    report("a seek once indexed, with its view", seeks.collect());
    playback.seek(checksums.len() as u64 * 2);
    wait(|status| !status.seeking);
    report("a tick backwards", (0..200).map(|_| timed(&|| playback.step(-1))).collect());
    Ok(())
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, worst] =
        [times.len() / 2, times.len() - 1].map(|at| times[at].as_secs_f64() * 1e3);
    println!("  {what}: median {median:.1} ms, worst {worst:.1} ms of {}", times.len());
}

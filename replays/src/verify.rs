//! Simulates a whole log again.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use warstep_engine::{Crash, Game, Outcome, Workers};

use crate::replay_cursor::ReplayCursor;
use crate::{Error, Log, Record, Summary};

/// Each thread holds a whole simulation, so a huge match gets fewer of them.
const MAX_UNITS_AT_ONCE: u32 = 2_000_000;

/// Further than any log's runs go.
const NO_RUN: usize = usize::MAX / 2;

/// What a log gave when it was simulated again, with every checksum as recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyReport {
    /// The number of whole turns at the log's end.
    pub turns: u32,
    /// The simulation's checksum there.
    pub checksum: u64,
    /// How the match ended in the simulation, if it did.
    pub outcome: Option<Outcome>,
    /// Whether the log holds its whole match. One that was truncated verifies, but is not complete.
    pub complete: bool,
    /// The turns after which a repair replaced the state, so that their checksums prove nothing.
    pub breaks: Vec<u32>,
    /// The runs of turns that the log has jumped over.
    pub missing: Vec<Range<u32>>,
    /// The crash that the log reports, if it is a crash report whose last turn no longer crashes.
    pub unreproduced_crash: Option<Crash>,
}

/// Simulates a whole log again, and checks every byte, checksum and keyframe. Its memory does not
/// grow with the log. An error names the first turn that is corrupt or plays differently.
/// For a crash report it runs the turn that crashed, and returns [`Error::Crash`] if it still does.
pub fn verify<G: Game>(log: &Log) -> Result<VerifyReport, Error> {
    verify_with::<G>(log, 1, &Workers::default(), || {})
}

/// Like [`verify`] on up to `threads` threads, which share out the runs of turns between keyframes.
/// Each of them simulates with `workers`. It calls `progress` once for each turn.
pub fn verify_with<G: Game>(
    log: &Log,
    threads: usize,
    workers: &Workers,
    progress: impl Fn() + Sync,
) -> Result<VerifyReport, Error> {
    let (log, ruleset) = (log.limit_to_current_length()?, log.find_ruleset::<G>()?);
    let create_cursor = || Error::catch_panic(|| ReplayCursor::new(&log, &ruleset));
    let first = create_cursor()?;
    let threads = threads.min((MAX_UNITS_AT_ONCE / first.simulation.units().max(1)) as usize);
    let next_run = AtomicUsize::new(0);
    let work = |mut cursor: ReplayCursor<G>| {
        cursor.simulation.set_workers(workers.clone());
        // After an error only earlier runs matter, and they have all been taken.
        let result = Error::catch_panic(|| verify_runs(cursor, &next_run, &progress));
        result.inspect_err(|_| next_run.store(NO_RUN, SeqCst))
    };
    let results = thread::scope(|scope| {
        let helpers = Vec::from_iter((1..threads).map(|_| scope.spawn(|| work(create_cursor()?))));
        let mut results = vec![work(first)];
        results.extend(
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|payload| resume_unwind(payload))),
        );
        results
    });
    let errors_first = |result: &Result<VerifyReport, Error>| match result {
        Err(error) => (false, error.turn()),
        Ok(_) => (true, None),
    };
    let results = results.into_iter().filter_map(Result::transpose);
    results.min_by_key(errors_first).expect("some thread takes the last run")
}

/// Reads the whole log, and simulates each run that no other thread has taken. It gives the result
/// if it had the last one.
fn verify_runs<G: Game>(
    mut cursor: ReplayCursor<G>,
    next_run: &AtomicUsize,
    progress: impl Fn(),
) -> Result<Option<VerifyReport>, Error> {
    cursor.checks_keyframes = true;
    let mut summary = Summary::new(cursor.header.clone());
    let (mut run, mut own_run) = (0, next_run.fetch_add(1, SeqCst));
    while let Some(record) = cursor.read_record()? {
        summary.add_record(&record);
        let is_own = run == own_run;
        match record {
            Record::Keyframe(_) if is_own => {
                cursor.apply_record(record)?;
                (run, own_run) = (run + 1, next_run.fetch_add(1, SeqCst));
            }
            Record::Keyframe(keyframe) => {
                run += 1;
                if run == own_run {
                    cursor.load(&keyframe)?;
                }
            }
            Record::Turn(_) if is_own => {
                cursor.apply_record(record)?;
                cursor.finish_turn()?;
                progress();
            }
            Record::Crash(crashed) if is_own => cursor.try_crashed_turn(&crashed.inputs)?,
            _ if is_own => cursor.apply_record(record)?,
            _ => {}
        }
    }
    if run != own_run {
        return Ok(None);
    }
    cursor.run_to(0)?;
    Ok(Some(VerifyReport {
        turns: summary.turns,
        checksum: cursor.simulation.checksum(),
        outcome: cursor.simulation.outcome(),
        complete: summary.is_complete(),
        breaks: summary.breaks,
        missing: summary.missing,
        unreproduced_crash: summary.crash,
    }))
}

//! Copies a log without the keyframes that can be computed again.

use warstep_engine::{Game, Workers};

use crate::merge::{MergeWriter, copy_records};
use crate::{Destination, Error, Log, Record, verify_with};

/// Copies a log without the keyframes that only speed up seeking. It first verifies the log, on up
/// to `threads` threads and with a call of `progress` for each turn, as a state that does not
/// follow from the inputs would be lost. The destination may be the log's own file.
pub fn compact<G: Game>(
    log: &Log,
    to: Destination,
    threads: usize,
    progress: impl Fn() + Sync,
) -> Result<Log, Error> {
    let log = log.limit_to_current_length()?;
    verify_with::<G>(&log, threads, &Workers::default(), progress)?;
    let header = log.header()?;
    let is_needed = |merge: &MergeWriter, record: &Record<_>| match record {
        Record::Keyframe(keyframe) => {
            merge.checksum.is_none() || keyframe.turn > merge.writer.next_turn()
        }
        _ => true,
    };
    to.write_atomically(&header, |target| {
        copy_records(&log, target, &header, std::iter::empty(), is_needed).map(drop)
    })
}

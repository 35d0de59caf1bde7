//! Extracts ranges of turns from one log, and merges them into the gaps of another.

use std::ops::Range;

use warstep_engine::EncodedCommand;

use crate::format::Writer;
use crate::log::LogReader;
use crate::{Error, Header, Keyframe, Log};

type Record = crate::Record<EncodedCommand>;

/// Small records are gathered up to this size before they are written.
const BLOCK_BYTES: usize = 1 << 16;

/// The turn that runs next where a record stands.
pub(crate) fn get_record_turn<C>(record: &crate::Record<C>) -> Option<u32> {
    use crate::Record;
    match record {
        Record::Turn(turn) => Some(turn.number),
        Record::Keyframe(keyframe) => Some(keyframe.turn),
        Record::Statistics(statistics) => Some(statistics.turn),
        Record::End(end) => Some(end.turns),
        Record::Crash(crashed) => Some(crashed.crash.turn),
        Record::Desync(_) => None,
    }
}

/// Extracts ranges of turns from a log, for a peer's [`Recorder::fill`](crate::Recorder::fill) or
/// for [`decode`](crate::decode). A range that follows the previous one costs no scan of the log.
pub struct ExcerptReader {
    log: Log,
    reader: Option<LogReader>,
}

impl ExcerptReader {
    /// Reads `log`, which may still grow.
    pub fn new(log: Log) -> Self {
        Self { log, reader: None }
    }

    /// Those of `turns` that the log holds, with their keyframes and statistics and without team
    /// chat. It ends early, after a whole turn, once it is past `target_bytes`.
    pub fn read(&mut self, turns: Range<u32>, target_bytes: usize) -> Result<Vec<u8>, Error> {
        let mut reader = match self.reader.take().filter(|reader| reader.next_turn() == turns.start)
        {
            Some(reader) => reader,
            None => self.log.open_reader()?.1,
        };
        reader.states_from = turns.start;
        let mut writer = Writer::begin_excerpt(turns.start);
        let mut bytes = writer.take_bytes();
        while let Some(mut record) = reader.next()? {
            match get_record_turn(&record) {
                Some(turn) if turn < turns.start => continue,
                Some(turn) if turn < turns.end && !matches!(record, Record::End(_)) => {}
                _ => break,
            }
            if let Record::Turn(committed) = &mut record {
                committed.turn.remove_team_chat();
            }
            writer.write_record(&record)?;
            bytes.extend(writer.take_bytes());
            if bytes.len() >= target_bytes && matches!(record, Record::Turn(_)) {
                self.reader = Some(reader);
                break;
            }
        }
        Ok(bytes)
    }
}

/// Writes a log from the records of others.
pub(crate) struct MergeWriter {
    pub writer: Writer,
    pub missing: Vec<Range<u32>>,
    /// The checksum that the last turn or keyframe left.
    pub checksum: Option<u32>,
    block: Vec<u8>,
}

/// Copies the whole records of `source` to `target`, and fills its gaps from `others`. It omits the
/// records for which `keep` is false.
pub(crate) fn copy_records(
    source: &Log,
    target: &Log,
    header: &Header,
    others: impl Iterator<Item = Result<Record, Error>>,
    mut keep: impl FnMut(&MergeWriter, &Record) -> bool,
) -> Result<MergeWriter, Error> {
    let (_, mut reader) = source.open_reader()?;
    let writer = Writer::begin_file(header)?;
    let mut merge = MergeWriter { writer, missing: Vec::new(), checksum: None, block: Vec::new() };
    let mut others = others.peekable();
    while let Some(record) = reader.next()? {
        if let Record::Keyframe(keyframe) = &record {
            let is_earlier = |other: &Result<Record, Error>| match other {
                Ok(other) => get_record_turn(other).is_none_or(|turn| turn < keyframe.turn),
                Err(_) => true,
            };
            while let Some(other) = others.next_if(is_earlier) {
                merge.push_if_next(target, &other?)?;
            }
            merge.check_continuity(keyframe)?;
        }
        if keep(&merge, &record) {
            merge.push(target, &record)?;
        }
    }
    merge.block.extend(merge.writer.take_bytes());
    target.append(&std::mem::take(&mut merge.block))?;
    Ok(merge)
}

impl MergeWriter {
    /// Takes another peer's record if it is the one that comes next.
    fn push_if_next(&mut self, log: &Log, record: &Record) -> Result<(), Error> {
        let next_turn = self.writer.next_turn();
        let has_state = next_turn == 0 || self.checksum.is_some();
        match record {
            Record::Keyframe(keyframe) if keyframe.turn >= next_turn => {
                self.check_continuity(keyframe)?;
                self.push(log, record)
            }
            Record::Turn(_) | Record::Statistics(_)
                if has_state && get_record_turn(record) == Some(next_turn) =>
            {
                self.push(log, record)
            }
            _ => Ok(()),
        }
    }

    fn check_continuity(&self, keyframe: &Keyframe) -> Result<(), Error> {
        let differs = self.checksum.is_some_and(|checksum| checksum != keyframe.checksum as u32);
        if differs && keyframe.turn == self.writer.next_turn() {
            return Err(Error::OtherHistory);
        }
        Ok(())
    }

    fn push(&mut self, log: &Log, record: &Record) -> Result<(), Error> {
        let from = self.writer.next_turn();
        self.writer.write_record(record)?;
        match record {
            Record::Turn(turn) => self.checksum = Some(turn.checksum),
            Record::Keyframe(keyframe) => {
                self.missing.extend(Some(from..keyframe.turn).filter(|gap| !gap.is_empty()));
                self.checksum = Some(keyframe.checksum as u32);
            }
            _ => {}
        }
        self.block.extend(self.writer.take_bytes());
        if self.block.len() >= BLOCK_BYTES {
            log.append(&std::mem::take(&mut self.block))?;
        }
        Ok(())
    }
}

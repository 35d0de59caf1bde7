//! A log opened for seeking.

use std::path::Path;

use serde::de::IgnoredAny;
use warstep_engine::{Game, Simulation};

use crate::format::ReaderPosition;
use crate::replay_cursor::ReplayCursor;
use crate::{CommittedTurn, Error, Header, Log, Record, Summary, Timeline};

/// A log opened for seeking. Opening passes over the keyframes unread, so it is quick at any size.
/// A log that is truncated or corrupt opens too, and holds the turns before that point.
#[derive(Clone, Debug)]
pub struct Replay {
    log: Log,
    summary: Summary,
    timeline: Timeline,
    /// The turn of each keyframe, and the position before its record.
    keyframes: Vec<(u32, ReaderPosition)>,
}

impl Replay {
    /// Opens a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of(Log::open(path)?)
    }

    /// Opens what a log holds now.
    pub fn of(log: Log) -> Result<Self, Error> {
        Self::scan(log, u32::MAX)
    }

    pub(crate) fn scan(log: Log, states_from: u32) -> Result<Self, Error> {
        let (header, mut reader) = log.open_reader()?;
        reader.states_from = states_from;
        let (mut summary, mut timeline) = (Summary::new(header), Timeline::default());
        let mut keyframes = Vec::new();
        loop {
            let before = reader.position();
            let record = match reader.next::<IgnoredAny>() {
                Ok(Some(record)) => record,
                Ok(None) => break,
                Err(Error::Corrupt(corruption)) => {
                    summary.corruption = Some(corruption);
                    break;
                }
                Err(error) => return Err(error),
            };
            if let Record::Keyframe(keyframe)
            | Record::Turn(CommittedTurn { repair: Some(keyframe), .. }) = &record
            {
                keyframes.push((keyframe.turn, before));
            }
            summary.add_record(&record);
            timeline.add_record(&summary, record);
        }
        Ok(Self { log, summary, timeline, keyframes })
    }

    /// The log itself.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The log's header.
    pub fn header(&self) -> &Header {
        &self.summary.header
    }

    /// The number of whole turns at the log's end.
    pub fn turns(&self) -> u32 {
        self.summary.turns
    }

    /// What the log says about its match.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub(crate) fn into_summary(self) -> Summary {
        self.summary
    }

    /// The log's chat, seat events, actions and statistics.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The match once `turns` turns have run, under the rules that recorded it. It simulates from
    /// the last keyframe before that, and checks the result against the recorded checksum.
    pub fn seek<G: Game>(&self, turns: u32) -> Result<Simulation<G>, Error> {
        let ruleset = self.log.find_ruleset::<G>()?;
        self.summary.check_contains(turns)?;
        Error::catch_panic(|| {
            let mut cursor = ReplayCursor::new(&self.log, &ruleset)?;
            self.skip_towards(turns, &mut cursor)?;
            cursor.seek_forward(cursor.tick_of(turns), |done, total| {
                self.log.options().on_progress.iter().for_each(|callback| callback(done, total));
            })?;
            Ok(cursor.simulation)
        })
    }

    /// Takes the cursor to the last keyframe at or before `turns`, if that saves it any work. An
    /// earlier one replaces one that is corrupt.
    pub(crate) fn skip_towards<G: Game>(
        &self,
        turns: u32,
        cursor: &mut ReplayCursor<G>,
    ) -> Result<(), Error> {
        let mut is_positioned = cursor.has_state() && cursor.tick() <= cursor.tick_of(turns);
        let earlier = &self.keyframes[..self.keyframes.partition_point(|&(turn, _)| turn <= turns)];
        for &(turn, position) in earlier.iter().rev() {
            if is_positioned && cursor.has_started && turn <= cursor.simulation.turn() {
                break;
            }
            if cursor.load_keyframe_at(position).is_ok() {
                return Ok(());
            }
            is_positioned = false;
        }
        if is_positioned { Ok(()) } else { cursor.rewind(&self.log) }
    }
}

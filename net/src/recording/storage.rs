//! The files of one peer, as its storage jobs see them.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::SpooledTempFile;
use warstep_engine::{EncodedCommand, Game, Outcome, Ruleset, Setup, Snapshot};
use warstep_replays::{
    CommittedTurn, CrashedTurn, DataDirectory, Destination, Desync, Error, ExcerptReader, Header,
    Keyframe, Log, Record, Recorder, Statistics, Summary,
};

use crate::api::Event;
use crate::desync::DesyncEvidence;
use crate::replica::{SavedState, decode_keyframe};
use crate::seat_set::SeatSet;
use crate::wire::{Lineage, PeerId};

/// An excerpt ends once it is this long, so that it does not hold a replication stream up.
const EXCERPT_BYTES: usize = 256 << 10;
/// Fetched excerpts beyond this size wait in a temporary file.
const MAX_SPOOL_MEMORY_BYTES: usize = 32 << 20;
const MAX_EXCERPT_READERS: usize = 8;

pub enum StorageTask<G: Game> {
    /// Continues in the history `lineage`, from `state`. The header lacks only its setup.
    Enter {
        header: Box<Header>,
        setup: Arc<Setup>,
        lineage: Lineage,
        previous: Option<Lineage>,
        state: Arc<Snapshot<G>>,
    },
    Append {
        turn: CommittedTurn<EncodedCommand>,
        statistics: Option<Statistics>,
        keyframe: Option<Arc<Snapshot<G>>>,
        is_forced_resync: bool,
    },
    Finish {
        state: SavedState<G>,
        statistics: Statistics,
        crash: Option<CrashedTurn<EncodedCommand>>,
    },
    Save {
        path: PathBuf,
        match_id: u64,
        state: SavedState<G>,
    },
    ReportDesync(Ruleset<G>, Box<DesyncEvidence<G>>),
    ReadExcerpt {
        peer: PeerId,
        match_id: u64,
        turns: Range<u32>,
    },
    SpoolExcerpt(Bytes),
    MergeExcerpts,
    /// Finds the local seats in the replays of the match that began with this id.
    FindSeats(u64),
}

#[derive(Default)]
pub struct StorageResult {
    pub path: Option<PathBuf>,
    /// The turns that the replay lacks.
    pub missing: Vec<Range<u32>>,
    pub events: Vec<Event>,
    pub has_written_keyframe: bool,
    pub excerpt: Option<(PeerId, Range<u32>, Bytes)>,
    /// Whether a merge of excerpts succeeded.
    pub is_merged: Option<bool>,
    pub recorded_seats: Option<SeatSet>,
}

/// Where a peer's replays and reports go. Its driver runs each [`StorageJob`](crate::StorageJob)
/// on it, in order.
pub struct MatchStorage<G: Game> {
    create_destination: Box<dyn FnMut() -> Option<Destination> + Send>,
    data_directory: Option<DataDirectory>,
    earlier_log: Option<Log>,
    header: Option<Header>,
    recorder: Option<Recorder<G>>,
    excerpt_readers: VecDeque<(PeerId, ExcerptReader)>,
    spool: Option<(SpooledTempFile, Vec<usize>)>,
}

impl<G: Game> MatchStorage<G> {
    /// `create_destination` is called for each new replay. Reports go to `data_directory`.
    /// `earlier_log` is the replay that a rejoining peer's last process left.
    pub fn new(
        create_destination: impl FnMut() -> Option<Destination> + Send + 'static,
        data_directory: Option<DataDirectory>,
        earlier_log: Option<Log>,
    ) -> Self {
        let (create_destination, excerpt_readers) = (Box::new(create_destination), VecDeque::new());
        Self {
            create_destination,
            data_directory,
            earlier_log,
            header: None,
            recorder: None,
            excerpt_readers,
            spool: None,
        }
    }

    /// The current replay.
    pub fn get_log(&self) -> Option<&Log> {
        self.recorder.as_ref().and_then(Recorder::log).or(self.earlier_log.as_ref())
    }

    pub(crate) fn execute_task(&mut self, task: StorageTask<G>) -> StorageResult {
        let mut result = StorageResult::default();
        match task {
            StorageTask::Enter { mut header, setup, lineage, previous, state } => {
                header.setup = Arc::unwrap_or_clone(setup);
                result.events.extend(self.enter_history(*header, &lineage, previous));
                self.recorder.iter_mut().for_each(|recorder| recorder.jump_to(&state));
            }
            StorageTask::Append { turn, statistics, keyframe, is_forced_resync } => {
                result.has_written_keyframe = keyframe.is_some();
                if let Some(recorder) = &mut self.recorder {
                    let keyframe = keyframe.map(|snapshot| Keyframe::from_snapshot(&snapshot));
                    let (repair, keyframe) =
                        if is_forced_resync { (keyframe, None) } else { (None, keyframe) };
                    recorder.append_turn(CommittedTurn { repair, ..turn }, |_| statistics);
                    keyframe
                        .into_iter()
                        .for_each(|keyframe| recorder.append::<()>(&Record::Keyframe(keyframe)));
                }
            }
            StorageTask::Finish { state, statistics, crash } => {
                crash.into_iter().for_each(|crashed| {
                    self.report_crash(&state.snapshot, crashed, &mut result.events)
                });
                self.recorder.iter_mut().for_each(|recorder| {
                    recorder.finish_with(&state.snapshot, statistics.clone(), state.info.outcome)
                });
            }
            StorageTask::Save { path, match_id, state } => result.events.push(
                match self.write_save(&path, match_id, &state.snapshot, state.info.outcome) {
                    Ok(()) => Event::Saved(path),
                    Err(error) => Event::Warning(format!("The match cannot be saved: {error}")),
                },
            ),
            StorageTask::ReportDesync(ruleset, evidence) => {
                self.report_desync(&ruleset, *evidence, &mut result.events)
            }
            StorageTask::ReadExcerpt { peer, match_id, turns } => {
                let bytes = self.read_excerpt(peer, match_id, turns.clone()).unwrap_or_default();
                result.excerpt =
                    Some((peer, turns.start..find_end_turn(&bytes, turns.start), bytes.into()));
            }
            StorageTask::SpoolExcerpt(bytes) => {
                let (file, lengths) = self.spool.get_or_insert_with(|| {
                    (SpooledTempFile::new(MAX_SPOOL_MEMORY_BYTES), Vec::new())
                });
                match file.write_all(&bytes) {
                    Ok(()) => lengths.push(bytes.len()),
                    Err(error) => result
                        .events
                        .push(Event::Warning(format!("Fetched turns cannot be buffered: {error}"))),
                }
            }
            StorageTask::MergeExcerpts => {
                let error = self.merge_excerpts().err();
                result.is_merged = Some(error.is_none());
                result.events.extend(error.map(|error| {
                    Event::Warning(format!(
                        "The turns that the replay lacks cannot be added: {error}"
                    ))
                }));
            }
            StorageTask::FindSeats(origin_id) => {
                result.recorded_seats = Some(self.find_recorded_seats(origin_id))
            }
        }
        if let Some(recorder) = &mut self.recorder {
            let error = recorder.take_error();
            result.events.extend(error.map(|error| {
                Event::Warning(format!(
                    "The match goes on, but its replay cannot be written: {error}"
                ))
            }));
            (result.path, result.missing) =
                (recorder.path().map(PathBuf::from), recorder.missing().to_vec());
        }
        result
    }

    /// A replay with turns that `lineage` lacks is kept, and a new one starts with the shared turns.
    fn enter_history(
        &mut self,
        header: Header,
        lineage: &Lineage,
        previous: Option<Lineage>,
    ) -> Option<Event> {
        let is_same_match = |other: &Header| other.get_origin_id() == lineage.origin_id;
        let recorder = self.recorder.take().filter(|recorder| is_same_match(recorder.header()));
        let previous_header = self.header.replace(header.clone()).filter(is_same_match);
        if previous_header.as_ref().is_some_and(|previous| previous.match_id == header.match_id) {
            self.recorder = recorder;
            return None;
        }
        (self.excerpt_readers, self.spool) = Default::default();
        let log = recorder
            .as_ref()
            .and_then(|recorder| recorder.log().cloned())
            .or(self.earlier_log.take());
        let log_header = log.as_ref().and_then(|log| log.header().ok()).filter(is_same_match);
        let log = log.filter(|_| log_header.is_some());
        let previous_match_id = previous_header.or(log_header).map(|header| header.match_id);
        let old_lineage = previous_match_id.and_then(|id| {
            previous.iter().chain([lineage]).find_map(|known| known.find_ancestor(id))
        });
        let shared_turns = old_lineage.as_ref().map_or(0, |old| old.count_shared_turns(lineage));
        let count_turns = || {
            recorder
                .as_ref()
                .map_or_else(|| Some(Summary::of(log.as_ref()?).ok()?.turns), Recorder::next_turn)
        };
        let is_contained =
            shared_turns == u32::MAX || count_turns().is_some_and(|count| count <= shared_turns);
        if is_contained {
            self.recorder =
                recorder.or_else(|| Recorder::resume(log.as_ref()?, previous_match_id?).ok());
            let renamed = self
                .recorder
                .iter_mut()
                .filter(|recorder| recorder.header().match_id != header.match_id);
            renamed.for_each(|recorder| recorder.set_match_id(header.match_id));
        }
        let kept_log = log.filter(|_| self.recorder.is_none());
        if self.recorder.is_none() {
            self.recorder = (self.create_destination)()
                .map(|destination| Recorder::new(destination, header.clone()));
            // No other peer may hold the shared turns.
            self.recorder
                .iter_mut()
                .zip(&kept_log)
                .for_each(|(recorder, log)| recorder.copy_prefix(log, shared_turns));
        }
        let is_own_fork = is_contained && previous_match_id == lineage.get_parent_id();
        let previous_match_id =
            previous_match_id.filter(|&id| id != header.match_id && !is_own_fork)?;
        let replay = kept_log.and_then(|log| log.path().map(PathBuf::from));
        Some(Event::Merged { shared_turns, match_id: header.match_id, previous_match_id, replay })
    }

    fn write_save(
        &self,
        path: &std::path::Path,
        match_id: u64,
        state: &Snapshot<G>,
        outcome: Option<Outcome>,
    ) -> Result<(), Error> {
        let header = self.header.clone().ok_or(io::Error::other("the match has not started"))?;
        let header = Header {
            match_id,
            origin_match_id: Some(header.get_origin_id()),
            first_turn: state.turn(),
            ..header
        };
        let log = Log::memory();
        let mut recorder = Recorder::new(Destination::Log(log.clone()), header);
        recorder.finish_with(state, Statistics::default(), outcome);
        recorder.take_error().map_or(Ok(()), Err)?;
        warstep_replays::save(path, false, |file| Ok(file.write_all(&log.to_bytes()?)?))
    }

    /// Writes a report to a directory of the data directory, and returns its path.
    fn write_report(
        &self,
        get_directory: fn(&DataDirectory) -> PathBuf,
        events: &mut Vec<Event>,
        write: impl FnOnce(&Recorder<G>, Destination) -> Result<Log, Error>,
    ) -> Option<PathBuf> {
        let destination = Destination::Directory(get_directory(self.data_directory.as_ref()?));
        let report = write(self.recorder.as_ref()?, destination).inspect_err(|error| {
            events.push(Event::Warning(format!("The report cannot be written: {error}")))
        });
        report.ok()?.path().map(PathBuf::from)
    }

    fn report_crash(
        &self,
        state: &Snapshot<G>,
        crashed: CrashedTurn<EncodedCommand>,
        events: &mut Vec<Event>,
    ) {
        let crash = crashed.crash.clone();
        let report =
            self.write_report(DataDirectory::crash_reports, events, |recorder, destination| {
                recorder.write_crash_report(destination, state, crashed)
            });
        events.push(Event::Crash { crash, report });
    }

    fn report_desync(
        &self,
        ruleset: &Ruleset<G>,
        evidence: DesyncEvidence<G>,
        events: &mut Vec<Event>,
    ) {
        let DesyncEvidence { resolution, inputs, local_seat, local_state, remote } = evidence;
        let (turn, seats) = (resolution.turn, Vec::from_iter(resolution.diverged_seats.iter()));
        let remote = remote.and_then(|(seat, payload)| {
            Some((seat, decode_keyframe(&payload).filter(|state| state.turn() == turn + 1)?))
        });
        let difference = remote.as_ref().and_then(|(_, state)| {
            ruleset.compare_snapshots(&local_state.to_bytes(), &state.unpack().ok()?, 1).ok()?.pop()
        });
        let report = remote.and_then(|(remote_seat, remote_state)| {
            self.write_report(DataDirectory::desync_reports, events, |recorder, destination| {
                let (diverged_seats, local_seat, local_state) =
                    (seats.clone(), Some(local_seat), Keyframe::from_snapshot(&local_state));
                recorder.write_desync_report(
                    destination,
                    Desync {
                        turn,
                        inputs,
                        diverged_seats,
                        local_seat,
                        local_state,
                        remote_seat,
                        remote_state,
                    },
                )
            })
        });
        events.push(Event::Desync { turn, seats, difference, report });
    }

    fn read_excerpt(&mut self, peer: PeerId, match_id: u64, turns: Range<u32>) -> Option<Vec<u8>> {
        let log = self
            .recorder
            .as_ref()
            .filter(|recorder| recorder.header().match_id == match_id)?
            .log()?;
        let index = self.excerpt_readers.iter().position(|(owner, _)| *owner == peer);
        let cached = index.and_then(|index| self.excerpt_readers.remove(index));
        let (_, mut reader) = cached.unwrap_or_else(|| (peer, ExcerptReader::new(log.clone())));
        let bytes = reader.read(turns, EXCERPT_BYTES).ok();
        self.excerpt_readers.push_front((peer, reader));
        self.excerpt_readers.truncate(MAX_EXCERPT_READERS);
        bytes
    }

    fn merge_excerpts(&mut self) -> Result<(), Error> {
        let (Some((mut file, lengths)), Some(recorder)) = (self.spool.take(), &mut self.recorder)
        else {
            return Ok(());
        };
        self.excerpt_readers.clear();
        file.rewind()?;
        // An excerpt that cannot be read back stays missing, and is fetched again.
        recorder.fill(lengths.into_iter().map_while(|length| {
            let mut bytes = vec![0; length];
            file.read_exact(&mut bytes).ok().map(|()| bytes)
        }))
    }

    fn find_recorded_seats(&self, origin_id: u64) -> SeatSet {
        let Some(directory) = &self.data_directory else { return SeatSet::NONE };
        let entries = std::fs::read_dir(directory.replays()).into_iter().flatten().flatten();
        let headers = entries.filter_map(|entry| Log::open(entry.path()).ok()?.header().ok());
        headers
            .filter(|header| header.get_origin_id() == origin_id)
            .filter_map(|header| header.local_seat)
            .collect()
    }
}

/// The end of the last turn in an excerpt, which starts at `first_turn` and may have gaps.
fn find_end_turn(excerpt: &[u8], first_turn: u32) -> u32 {
    let records = warstep_replays::decode::<EncodedCommand>(excerpt).map_while(Result::ok);
    records.fold(first_turn, |end_turn, record| match record {
        Record::Turn(turn) => turn.number + 1,
        _ => end_turn,
    })
}

//! Writes a match log as the match is played.

use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use warstep_engine::{
    EncodedCommand, Game, Outcome, Setup, Simulation, Snapshot, SnapshotObserver, Turn,
};

use crate::format::Writer;
use crate::keyframe_policy::{KeyframePolicy, get_statistics_interval};
use crate::storage::{BackgroundSync, PendingFile};
use crate::{
    CommittedTurn, CrashedTurn, Destination, Desync, Error, FORMAT_VERSION, Footer, Header,
    Keyframe, Log, Record, Statistics, merge,
};

/// Writes the position of a simulation as a saved game: the log of a new match under the same
/// rules, which starts from a keyframe and has no turns yet. A file is on disk when it returns.
///
/// # Panics
/// If the simulation is in the middle of a turn.
pub fn branch<G: Game>(simulation: &Simulation<G>, to: Destination) -> Result<Log, Error> {
    assert_eq!(simulation.tick_in_turn(), 0, "a match branches between two turns");
    let (identity, match_id) = (simulation.ruleset().identity(), RandomState::new().hash_one(()));
    let header = Header::from_identity(identity, match_id, simulation.setup().clone());
    write_saved_game(simulation, simulation.snapshot(), header, to)
}

/// Like [`branch`], for any snapshot from between two turns, with the given header.
pub fn write_saved_game<G: Game>(
    game: &impl SnapshotObserver<G>,
    snapshot: &Snapshot<G>,
    header: Header,
    to: Destination,
) -> Result<Log, Error> {
    let header = Header { first_turn: snapshot.turn(), ..header };
    to.write_atomically(&header, |log| {
        let mut recorder = Recorder::new(Destination::Log(log.clone()), header.clone());
        recorder.finish(game, snapshot);
        recorder.error.map_or(Ok(()), Err)
    })
}

/// Writes a match log as the match is played.
///
/// Each turn reaches the system before `record` returns, so a killed process loses nothing, and a
/// background thread syncs the file every two seconds. Writing never fails the match: at its first
/// error the recorder stops, what it wrote still plays, and
/// [`Recorder::take_error`] tells the caller.
pub struct Recorder<G: Game> {
    header: Header,
    log: Option<Log>,
    /// `None` once the recorder has stopped.
    writer: Option<Writer>,
    /// A file that replaces an existing one, once it holds the state that it starts from.
    pending_file: Option<PendingFile>,
    background_sync: Option<BackgroundSync>,
    error: Option<Error>,
    keyframe_policy: KeyframePolicy,
    time_until_statistics: Duration,
    missing: Vec<Range<u32>>,
    /// Whether the log has neither a turn nor a keyframe yet.
    is_empty: bool,
    game: PhantomData<fn(G)>,
}

impl<G: Game> Recorder<G> {
    /// Begins a log. If it is not to start at turn 0, call [`Recorder::jump_to`] next.
    pub fn new(destination: Destination, header: Header) -> Self {
        let mut recorder = Self::create_stopped(header);
        recorder.error = recorder.begin(destination).err();
        recorder
    }

    /// Goes on with this peer's earlier log of the match, after its last whole turn. A log of
    /// another match, or a corrupt one, is refused and left as it is.
    pub fn resume(log: &Log, match_id: u64) -> Result<Self, Error> {
        let header = log.header()?;
        if header.game != G::NAME || header.match_id != match_id {
            return Err(Error::OtherHistory);
        }
        let mut recorder = Self::create_stopped(header);
        recorder.rewrite(log, std::iter::empty())?;
        Ok(recorder)
    }

    fn create_stopped(header: Header) -> Self {
        Self {
            header,
            log: None,
            writer: None,
            pending_file: None,
            background_sync: None,
            error: None,
            keyframe_policy: KeyframePolicy::default(),
            time_until_statistics: Duration::ZERO,
            missing: Vec::new(),
            is_empty: true,
            game: PhantomData,
        }
    }

    fn begin(&mut self, destination: Destination) -> Result<(), Error> {
        let mut writer = Writer::begin_file(&self.header)?;
        let (log, pending_file) = destination.create_log(&self.header)?;
        self.log.insert(log).append(&writer.take_bytes())?;
        (self.writer, self.pending_file) = (Some(writer), pending_file);
        self.make_durable()
    }

    /// Publishes a pending file as soon as it plays, and schedules a sync of the written bytes.
    fn make_durable(&mut self) -> Result<(), Error> {
        if self.is_empty && self.header.first_turn > 0 {
            return Ok(());
        }
        self.pending_file.take().map_or(Ok(()), |mut file| file.publish())?;
        if self.background_sync.is_none() {
            let file = self.log.as_ref().and_then(Log::file);
            self.background_sync = file.cloned().map(BackgroundSync::start).transpose()?;
        }
        self.background_sync.as_ref().map_or(Ok(()), BackgroundSync::mark_dirty)
    }

    /// Records a committed turn, given the snapshot after it and that snapshot's checksum. A turn that
    /// the log holds already is ignored. One past the next makes the log jump to `after`.
    pub fn record(
        &mut self,
        game: &impl SnapshotObserver<G>,
        turn: &Turn<G::Command>,
        checksum: u64,
        after: &Snapshot<G>,
    ) {
        let number = after.turn().saturating_sub(1);
        if self.next_turn() != Some(number) || (self.is_empty && number > 0) {
            return self.jump_to(after);
        }
        let turn = CommittedTurn::new(number, turn.clone(), checksum);
        self.append_turn(turn, |setup| Some(Statistics::from_snapshot(game, setup, after)));
        if self.keyframe_policy.add_turn(self.header.setup.turn_ticks, game.count_units(after)) {
            self.append::<()>(&Record::Keyframe(Keyframe::from_snapshot(after)));
        }
    }

    /// Writes the log's next turn, and ignores any other. If statistics are due after it, it calls
    /// `get_statistics`, and again after each later turn until that returns some.
    pub fn append_turn(
        &mut self,
        turn: CommittedTurn<impl Serialize>,
        get_statistics: impl FnOnce(&Setup) -> Option<Statistics>,
    ) {
        if self.next_turn() != Some(turn.number) {
            return;
        }
        self.append(&Record::Turn(turn));
        self.time_until_statistics =
            self.time_until_statistics.saturating_sub(self.header.duration(1));
        if self.time_until_statistics.is_zero()
            && let Some(statistics) = get_statistics(&self.header.setup)
        {
            self.write_statistics(statistics);
        }
    }

    /// Records a turn after which the peers took the state `after` to repair a desync that had no
    /// majority. A replay takes that state too, and `verify` reports the break.
    pub fn record_break(&mut self, turn: &Turn<impl Serialize + Clone>, after: &Snapshot<G>) {
        let repair = Keyframe::from_snapshot(after);
        let turn = CommittedTurn::new(repair.turn.saturating_sub(1), turn.clone(), repair.checksum);
        self.append(&Record::Turn(CommittedTurn { repair: Some(repair), ..turn }));
    }

    /// Goes on from a snapshot: a saved game's, or one from a peer. The turns that this passes over
    /// are [`Recorder::missing`]. It does nothing if the log has come that far.
    pub fn jump_to(&mut self, snapshot: &Snapshot<G>) {
        let Some(next_turn) = self.next_turn() else { return };
        if snapshot.turn() > next_turn || (snapshot.turn() == next_turn && self.is_empty) {
            self.append::<()>(&Record::Keyframe(Keyframe::from_snapshot(snapshot)));
        }
    }

    /// Writes a record as it is, such as a turn that has no snapshot. One that lies before the
    /// log's next turn is ignored.
    pub fn append<C: Serialize>(&mut self, record: &Record<C>) {
        let (Some(log), Some(writer)) = (&self.log, &mut self.writer) else { return };
        let from = writer.next_turn();
        if merge::get_record_turn(record).is_some_and(|turn| turn < from) {
            return;
        }
        let bytes = writer.write_record(record).map(|()| writer.take_bytes());
        match (bytes.and_then(|bytes| log.append(&bytes).map(|()| bytes.len())), record) {
            (Err(error), _) => return self.stop_with(error),
            (Ok(bytes), Record::Statistics(_)) => {
                self.time_until_statistics = get_statistics_interval(bytes);
            }
            (Ok(_), Record::Keyframe(keyframe)) => {
                self.missing.extend(Some(from..keyframe.turn).filter(|gap| !gap.is_empty()));
                self.is_empty = false;
                self.keyframe_policy = KeyframePolicy::default();
            }
            (Ok(_), Record::Turn(_)) => self.is_empty = false,
            (Ok(_), _) => {}
        }
        self.make_durable().unwrap_or_else(|error| self.stop_with(error));
    }

    fn stop_with(&mut self, error: Error) {
        (self.writer, self.pending_file, self.error) = (None, None, Some(error));
    }

    /// Ends the log gracefully, given the snapshot after the last committed turn, and syncs it.
    /// From then on the recorder writes nothing, but can still give excerpts and take missing turns.
    pub fn finish(&mut self, game: &impl SnapshotObserver<G>, last: &Snapshot<G>) {
        let statistics = Statistics::from_snapshot(game, &self.header.setup, last);
        self.finish_with(last, statistics, game.get_outcome(last));
    }

    /// Like [`Recorder::finish`], with what the game has already said about `last`.
    pub fn finish_with(
        &mut self,
        last: &Snapshot<G>,
        statistics: Statistics,
        outcome: Option<Outcome>,
    ) {
        self.jump_to(last);
        self.write_statistics(statistics);
        self.append::<()>(&Record::End(Footer {
            turns: last.turn(),
            checksum: last.checksum(),
            outcome,
        }));
        self.writer = None;
        if let Some(Err(error)) = self.background_sync.take().map(BackgroundSync::finish) {
            self.error.get_or_insert(error);
        }
    }

    fn write_statistics(&mut self, statistics: Statistics) {
        if statistics.metrics.is_empty() {
            self.time_until_statistics = get_statistics_interval(0);
        } else {
            self.append::<()>(&Record::Statistics(statistics));
        }
    }

    /// Why the recorder has stopped. It is given once, to tell the player.
    pub fn take_error(&mut self) -> Option<Error> {
        self.error.take()
    }

    /// The turn that the log takes next, or `None` once the recorder has stopped or finished.
    pub fn next_turn(&self) -> Option<u32> {
        self.writer.as_ref().map(Writer::next_turn)
    }

    /// The log's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The log so far, unless it could not be made. [`Recorder::fill`] puts a new one in its place.
    pub fn log(&self) -> Option<&Log> {
        self.log.as_ref()
    }

    /// The file, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.log.as_ref()?.path()
    }

    /// The runs of turns that the log has jumped over, in order.
    pub fn missing(&self) -> &[Range<u32>] {
        &self.missing
    }

    /// Takes whatever missing turns a peer's excerpts hold, in order. It writes the file anew, so
    /// gather the excerpts first. After an error the log is as it was, and recording goes on.
    pub fn fill(
        &mut self,
        excerpts: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<(), Error> {
        let Some(log) = self.log.clone() else { return Ok(()) };
        let decode = |bytes: &[u8]| Vec::from_iter(crate::decode(bytes));
        self.rewrite(&log, excerpts.into_iter().flat_map(|bytes| decode(bytes.as_ref())))
    }

    /// Continues the log as a fork of its match that has all of its turns. It writes the file anew.
    /// After an error the recorder stops, so that the old id never names the fork's turns.
    pub fn set_match_id(&mut self, match_id: u64) {
        self.header.origin_match_id = Some(self.header.get_origin_id());
        self.header.match_id = match_id;
        self.fill([[0; 0]; 0]).unwrap_or_else(|error| self.stop_with(error));
    }

    /// Appends the records of `source` up to its first `turn_count` turns, as far as they are
    /// readable.
    pub fn copy_prefix(&mut self, source: &Log, turn_count: u32) {
        let records = source.records::<EncodedCommand>().into_iter().flatten();
        for record in records.map_while(Result::ok) {
            match (&record, merge::get_record_turn(&record)) {
                (Record::Turn(_), Some(turn)) if turn < turn_count => {}
                (Record::Keyframe(_) | Record::Statistics(_), Some(turn)) if turn <= turn_count => {
                }
                _ => break,
            }
            self.append(&record);
        }
    }

    fn rewrite(
        &mut self,
        old: &Log,
        others: impl Iterator<Item = Result<Record<EncodedCommand>, Error>>,
    ) -> Result<(), Error> {
        let is_recording = self.writer.is_some() || self.log.is_none();
        let (log, merged, published) = old.rewrite(|new| {
            let keep =
                |_: &_, record: &Record<_>| !(is_recording && matches!(record, Record::End(_)));
            merge::copy_records(old, new, &self.header, others, keep)
        })?;
        (self.log, self.missing, self.background_sync) = (Some(log), merged.missing, None);
        self.is_empty = merged.checksum.is_none();
        self.writer = is_recording.then_some(merged.writer);
        published
    }

    /// Writes a desync report: the replay so far, and after it the two states.
    pub fn write_desync_report(
        &self,
        to: Destination,
        desync: Desync<impl Serialize>,
    ) -> Result<Log, Error> {
        self.write_report(to, &self.header, &[Record::Desync(desync)])
    }

    /// Writes a crash report: the replay so far, the state `before` the turn that crashed, and that
    /// turn's inputs. [`verify`](crate::verify) reproduces the crash from it.
    pub fn write_crash_report(
        &self,
        to: Destination,
        before: &Snapshot<G>,
        crashed: CrashedTurn<impl Serialize>,
    ) -> Result<Log, Error> {
        let header = Header { format_version: FORMAT_VERSION, ..self.header.clone() };
        let keyframe = Record::Keyframe(Keyframe::from_snapshot(before));
        self.write_report(to, &header, &[keyframe, Record::Crash(crashed)])
    }

    fn write_report<C: Serialize>(
        &self,
        to: Destination,
        header: &Header,
        records: &[Record<C>],
    ) -> Result<Log, Error> {
        to.write_atomically(header, |report| {
            let keep = |_: &_, record: &Record<_>| !matches!(record, Record::End(_));
            let mut writer = match self.log.as_ref().filter(|log| log.header().is_ok()) {
                Some(log) => {
                    merge::copy_records(log, report, header, std::iter::empty(), keep)?.writer
                }
                None => Writer::begin_file(header)?,
            };
            records.iter().try_for_each(|record| writer.write_record(record))?;
            report.append(&writer.take_bytes())
        })
    }
}

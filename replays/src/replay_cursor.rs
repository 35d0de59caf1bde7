//! Runs a log's turns through a simulation, and checks each against its recorded checksum.

use warstep_engine::{
    EncodedCommand, Game, IdentityMismatch, Ruleset, Simulation, TickError, Turn,
};

use crate::format::ReaderPosition;
use crate::log::LogReader;
use crate::{CommittedTurn, Error, Header, Keyframe, Log, Record};

/// Skipping the checksums of fewer turns than this does not pay for a copy of the state.
const MIN_UNCHECKED_TURNS: u32 = 64;

/// A state in memory, and the position in the log that continues from it.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub keyframe: Keyframe,
    position: ReaderPosition,
}

/// A simulation at some tick of a log.
pub(crate) struct ReplayCursor<G: Game> {
    pub simulation: Simulation<G>,
    pub header: Header,
    reader: LogReader,
    /// The turn that is running.
    running: Option<CommittedTurn<EncodedCommand>>,
    /// Whether a turn or a keyframe has been taken. A keyframe before any is the match's start.
    pub has_started: bool,
    /// Whether to read and load the keyframes that only repeat the simulation's state.
    pub checks_keyframes: bool,
    /// The turns before this one are not checked: a wrong state stays wrong, so a later checksum
    /// detects it too.
    first_checked_turn: u32,
}

impl<G: Game> ReplayCursor<G> {
    pub fn new(log: &Log, ruleset: &Ruleset<G>) -> Result<Self, Error> {
        let (header, reader) = log.open_reader()?;
        let started = ruleset.start(&header.setup);
        let simulation =
            started.map_err(|error| add_rules_context(&header, ruleset, error.into()))?;
        Ok(Self {
            simulation,
            header,
            reader,
            running: None,
            has_started: false,
            checks_keyframes: false,
            first_checked_turn: 0,
        })
    }

    /// Goes back to before the first record.
    pub fn rewind(&mut self, log: &Log) -> Result<(), Error> {
        Self::new(log, self.simulation.ruleset()).map(|start| *self = start)
    }

    /// Whether the simulation is at a state of this match.
    pub fn has_state(&self) -> bool {
        self.has_started || self.header.first_turn == 0
    }

    /// How many ticks have run, paused ones included.
    pub fn tick(&self) -> u64 {
        self.tick_of(self.simulation.turn()) + u64::from(self.simulation.tick_in_turn())
    }

    /// The tick at which `turns` turns have run.
    pub fn tick_of(&self, turns: u32) -> u64 {
        u64::from(turns) * u64::from(self.header.setup.turn_ticks)
    }

    pub fn run_to(&mut self, tick: u64) -> Result<(), Error> {
        while self.tick() < tick || !self.has_state() {
            if !self.step()? {
                return Err(Error::corrupt(self.reader.next_turn(), "it is truncated"));
            }
        }
        Ok(())
    }

    /// Like [`ReplayCursor::run_to`], but it checks only the last whole turn unless that fails.
    /// After each turn it reports the ticks done and the total.
    pub fn seek_forward(&mut self, tick: u64, report: impl Fn(u64, u64)) -> Result<(), Error> {
        if self.running.is_some() || !self.has_state() {
            self.run_to(
                tick.min(self.tick_of(self.simulation.turn() + u32::from(self.running.is_some()))),
            )?;
        }
        if tick < self.tick() + self.tick_of(MIN_UNCHECKED_TURNS) {
            return self.run_to_with_progress(tick, report);
        }
        let (start, position) = (self.simulation.snapshot().clone(), self.reader.position());
        self.first_checked_turn = (tick / self.tick_of(1)) as u32 - 1;
        let result = self.run_to_with_progress(tick, &report);
        self.first_checked_turn = 0;
        if result.is_ok() {
            return result;
        }
        // Repeat it with every check, so that the error names the first turn that fails.
        self.simulation.restart()?;
        self.simulation.restore(&start);
        self.reader.jump(position)?;
        self.running = None;
        self.run_to_with_progress(tick, report)
    }

    fn run_to_with_progress(&mut self, tick: u64, report: impl Fn(u64, u64)) -> Result<(), Error> {
        let start = self.tick();
        while self.tick() + self.tick_of(1) < tick {
            self.run_to(self.tick() + self.tick_of(1))?;
            report(self.tick().min(tick) - start, tick - start);
        }
        self.run_to(tick)
    }

    /// Runs one tick, or jumps one gap. It gives `false` at the end of the log.
    pub fn step(&mut self) -> Result<bool, Error> {
        let before = (self.tick(), self.has_state());
        while self.running.is_none() {
            let Some(record) = self.read_record()? else { return Ok(false) };
            self.apply_record(record)?;
            if (self.tick(), self.has_state()) != before {
                return Ok(true);
            }
        }
        self.run_tick().map(|()| true)
    }

    /// The next record. Pass it to [`ReplayCursor::apply_record`].
    pub fn read_record(&mut self) -> Result<Option<Record<EncodedCommand>>, Error> {
        let repeats = self.has_started && !self.checks_keyframes;
        self.reader.states_from =
            if repeats { self.reader.next_turn().saturating_add(1) } else { 0 };
        self.reader.next()
    }

    /// Starts a turn, or loads or checks a state.
    pub fn apply_record(&mut self, record: Record<EncodedCommand>) -> Result<(), Error> {
        match record {
            Record::Turn(_) | Record::End(_) if !self.has_state() => {
                let reason = "the keyframe that it starts from is missing";
                return Err(Error::corrupt(self.header.first_turn, reason));
            }
            Record::Turn(turn) => (self.running, self.has_started) = (Some(turn), true),
            Record::Keyframe(keyframe) => {
                let repeats = self.has_started && keyframe.turn == self.simulation.turn();
                if repeats {
                    self.check_checksum(keyframe.checksum as u32)?;
                }
                if !repeats || self.checks_keyframes {
                    self.load(&keyframe)?;
                }
            }
            Record::End(end) => self.check_checksum(end.checksum as u32)?,
            Record::Statistics(_) | Record::Desync(_) | Record::Crash(_) => {}
        }
        Ok(())
    }

    /// Runs what is left of the turn that has been started, if one has.
    pub fn finish_turn(&mut self) -> Result<(), Error> {
        while self.running.is_some() {
            self.run_tick()?;
        }
        Ok(())
    }

    fn run_tick(&mut self) -> Result<(), Error> {
        if let Some(running) = &self.running {
            let result = self.simulation.try_tick(&running.turn);
            result.map_err(|error| self.convert_tick_error(error))?;
        }
        match self.running.take_if(|_| self.simulation.tick_in_turn() == 0) {
            Some(CommittedTurn { repair: Some(keyframe), .. }) => self.load(&keyframe),
            Some(turn) if turn.number >= self.first_checked_turn => {
                self.check_checksum(turn.checksum)
            }
            _ => Ok(()),
        }
    }

    /// Runs the inputs of a crash report's last turn. If they no longer crash, it undoes them.
    pub fn try_crashed_turn(&mut self, inputs: &Turn<EncodedCommand>) -> Result<(), Error> {
        let before = self.simulation.snapshot().clone();
        while self.simulation.turn() == before.turn() && before.turn() < u32::MAX {
            self.simulation.try_tick(inputs).map_err(|error| self.convert_tick_error(error))?;
        }
        self.simulation.restore(&before);
        Ok(())
    }

    fn convert_tick_error(&self, error: TickError) -> Error {
        match error {
            TickError::Crash(crash) => Error::Crash(crash),
            TickError::InvalidCommand(reason) => {
                self.add_context(Error::InvalidCommand { turn: self.simulation.turn(), reason })
            }
        }
    }

    fn add_context(&self, error: Error) -> Error {
        add_rules_context(&self.header, self.simulation.ruleset(), error)
    }

    fn check_checksum(&self, recorded: u32) -> Result<(), Error> {
        let (turn, computed) = (self.simulation.turn(), self.simulation.checksum() as u32);
        if computed != recorded {
            return Err(self.add_context(Error::Mismatch {
                turn: turn.saturating_sub(1),
                recorded,
                computed,
            }));
        }
        Ok(())
    }

    pub fn load(&mut self, keyframe: &Keyframe) -> Result<(), Error> {
        keyframe.load(&mut self.simulation).map_err(|error| self.add_context(error))?;
        (self.running, self.has_started) = (None, true);
        Ok(())
    }

    /// Goes to the keyframe or the break that comes next after a position.
    pub fn load_keyframe_at(&mut self, position: ReaderPosition) -> Result<(), Error> {
        self.reader.jump(position)?;
        self.reader.states_from = 0;
        match self.reader.next::<EncodedCommand>()? {
            Some(
                Record::Keyframe(keyframe)
                | Record::Turn(CommittedTurn { repair: Some(keyframe), .. }),
            ) => self.load(&keyframe),
            _ => {
                Err(Error::corrupt(position.next_turn, "the file has changed since it was opened"))
            }
        }
    }

    /// Saves the position, which must be between two turns.
    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            keyframe: Keyframe::from_snapshot(self.simulation.snapshot()),
            position: self.reader.position(),
        }
    }

    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        self.reader.jump(checkpoint.position)?;
        self.load(&checkpoint.keyframe)
    }
}

/// Adds to an error how the rules that ran may differ from those that recorded the log.
fn add_rules_context<G: Game>(header: &Header, ruleset: &Ruleset<G>, error: Error) -> Error {
    let (required, available) = (header.identity(), ruleset.identity().clone());
    let error = match (ruleset.module(), error) {
        (_, error @ Error::Corrupt(_)) => return error,
        (Some(module), error @ (Error::Mismatch { .. } | Error::InvalidState { .. })) => {
            Error::InModule { module: module.name().to_owned(), error: Box::new(error) }
        }
        (_, error) => error,
    };
    // An unrecorded layout can explain a failure of the state, but not a refused setup.
    let is_setup_error = matches!(error, Error::Setup(_));
    if required == available || (is_setup_error && required.is_compatible_with(&available)) {
        return error;
    }
    let mismatch = Box::new(IdentityMismatch { required, available });
    Error::PlayedWithOtherRules { mismatch, error: Box::new(error) }
}

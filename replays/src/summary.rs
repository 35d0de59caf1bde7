//! What a log says about its match, with no simulation.

use std::ops::Range;
use std::time::Duration;

use warstep_engine::{Crash, MAX_SEATS, Seat};

use crate::pause_index::PauseIndex;
use crate::{Corruption, Error, Footer, Header, Log, Record, Replay};

/// What a log says about its match. It needs no simulation, and not even the same game or release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The log's header.
    pub header: Header,
    /// The first turn that the log can play.
    pub first_turn: u32,
    /// The number of whole turns at the log's end, those before `first_turn` included.
    pub turns: u32,
    /// The runs of the match's turns that this log has jumped over.
    pub missing: Vec<Range<u32>>,
    /// The turns after which a repair replaced the state.
    pub breaks: Vec<u32>,
    /// How many commands each seat gave.
    pub commands: [u64; MAX_SEATS],
    /// How many keyframes there are.
    pub keyframes: u32,
    /// The log's end, if its writer stopped gracefully.
    pub end: Option<Footer>,
    /// The turn and the diverged seats, if the log is a desync report.
    pub desync: Option<(u32, Vec<Seat>)>,
    /// The crash, if the log is a crash report.
    pub crash: Option<Crash>,
    /// The first corruption. All else here is about what comes before it.
    pub corruption: Option<Corruption>,
    has_turns: bool,
    pauses: PauseIndex,
}

impl Summary {
    /// Reads a log, and checks every byte of it.
    pub fn of(log: &Log) -> Result<Self, Error> {
        Ok(Replay::scan(log.clone(), 0)?.into_summary())
    }

    pub(crate) fn new(header: Header) -> Self {
        Self {
            first_turn: header.first_turn,
            turns: header.first_turn,
            header,
            missing: Vec::new(),
            breaks: Vec::new(),
            commands: [0; MAX_SEATS],
            keyframes: 0,
            end: None,
            desync: None,
            crash: None,
            corruption: None,
            has_turns: false,
            pauses: PauseIndex::default(),
        }
    }

    pub(crate) fn add_record<C>(&mut self, record: &Record<C>) {
        match record {
            Record::Turn(turn) => {
                for (seat, _) in turn.turn.commands().filter(|(seat, _)| seat.index() < MAX_SEATS) {
                    self.commands[seat.index()] += 1;
                }
                self.pauses.add_turn(turn.number, &turn.turn);
                self.breaks.extend(turn.repair.as_ref().map(|_| turn.number));
                (self.turns, self.end, self.has_turns) = (turn.number + 1, None, true);
            }
            Record::Keyframe(keyframe) => {
                self.missing.extend(Some(self.turns..keyframe.turn).filter(|gap| !gap.is_empty()));
                (self.turns, self.end) = (keyframe.turn, None);
                self.keyframes = self.keyframes.saturating_add(1);
                if !self.has_turns {
                    self.first_turn = keyframe.turn;
                }
            }
            Record::End(end) => (self.turns, self.end) = (end.turns, Some(*end)),
            Record::Desync(desync) => {
                self.desync = Some((desync.turn, desync.diverged_seats.clone()))
            }
            Record::Crash(crashed) => self.crash = Some(crashed.crash.clone()),
            Record::Statistics(_) => {}
        }
    }

    /// Whether the log holds its whole match, from the first turn to an end gracefully.
    pub fn is_complete(&self) -> bool {
        self.end.is_some() && self.missing.is_empty() && self.corruption.is_none()
    }

    /// The game's time at the log's end. See [`Summary::time_at`].
    pub fn duration(&self) -> Duration {
        self.time_at(self.turns)
    }

    /// The game's time as `turn` begins: at normal speed, and without the pauses in this log.
    pub fn time_at(&self, turn: u32) -> Duration {
        self.header.duration(self.pauses.played_before(turn))
    }

    /// The first turn that begins at `time` or later, and at most the log's end.
    pub fn turn_at(&self, time: Duration) -> u32 {
        let setup = &self.header.setup;
        let turn_nanos = 1_000_000_000 * u128::from(setup.turn_ticks.max(1));
        let played = (time.as_nanos() * u128::from(setup.tick_hz)).div_ceil(turn_nanos);
        self.pauses.turn_after(played.try_into().unwrap_or(u32::MAX)).min(self.turns)
    }

    /// The missing turns that stand between the log and the state after `turns` turns.
    pub(crate) fn gap_at(&self, turns: u32) -> Option<&Range<u32>> {
        self.missing.iter().find(|gap| gap.start < turns && turns < gap.end)
    }

    /// Says why the log cannot give the state after `turns` turns, if it cannot.
    pub(crate) fn check_contains(&self, turns: u32) -> Result<(), Error> {
        let available = match (&self.corruption, self.gap_at(turns)) {
            (Some(corruption), _) if turns > self.turns => return Err(corruption.clone().into()),
            (_, Some(gap)) => format!("nothing of turns {} to {}", gap.start, gap.end - 2),
            _ if (self.first_turn..=self.turns).contains(&turns) => return Ok(()),
            _ if self.turns == 0 => "no turns".to_owned(),
            _ => format!("turns {} to {}", self.first_turn.saturating_sub(1), self.turns - 1),
        };
        Err(Error::NoSuchTurn { turn: turns.saturating_sub(1), available })
    }
}

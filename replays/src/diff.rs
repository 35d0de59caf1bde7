//! Finds the first difference between two logs.

use std::cmp::Ordering;

use warstep_engine::state::Difference;
use warstep_engine::{EncodedCommand, Game, Ruleset, Seat, Setup};

use crate::{CommittedTurn, Desync, Error, Keyframe, Log, Record, Replay};

/// The most fields that a comparison names.
const MAX_FIELDS: usize = 20;

/// How two logs compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The parts of the two setups that differ, such as `seed` or `rules`.
    pub setup: Vec<String>,
    /// How many turns both logs hold alike, before any that differs.
    pub equal_turns: u32,
    /// The first turn that differs, among those that both hold.
    pub divergence: Option<Divergence>,
}

/// The first turn that differs between two logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    /// Its number.
    pub turn: u32,
    /// The low 32 bits of each log's checksum after it.
    pub checksums: [u32; 2],
    /// The seats whose inputs or events differ in it.
    pub seats: Vec<Seat>,
    /// Whether each log's state after it is available, from a report or by simulation.
    pub has_state: [bool; 2],
    /// The first fields that differ, if both states are available.
    pub fields: Vec<Difference>,
}

/// Compares the recorded turns of two replays, and the writers' own states in desync reports.
pub fn diff<G: Game>(first: &Log, second: &Log) -> Result<Comparison, Error> {
    let sides = [Side::<G>::open(first)?, Side::<G>::open(second)?];
    let (equal_turns, recorded) = compare_turns(first, second)?;
    let get_states = |turn| sides.each_ref().map(|side| side.get_state_after(turn));
    let reported = sides.iter().filter_map(|side| side.desync.as_ref());
    let reported = reported.map(|desync| desync.local_state.turn.saturating_sub(1)).min();
    let in_reports = reported
        .filter(|&turn| recorded.as_ref().is_none_or(|recorded| turn < recorded.turn))
        .and_then(|turn| {
            let states = get_states(turn);
            let [first, second] = &states;
            Some((Divergence::from_states(turn, first.as_ref()?, second.as_ref()?)?, states))
        });
    let found = in_reports.or_else(|| {
        recorded.map(|recorded| {
            let states = get_states(recorded.turn);
            (Divergence { has_state: states.each_ref().map(Option::is_some), ..recorded }, states)
        })
    });
    let [first_rules, second_rules] = sides.each_ref().map(|side| side.ruleset.identity());
    let divergence = match found {
        Some((divergence, [Some(first), Some(second)]))
            if first_rules.can_share_state_with(second_rules) =>
        {
            Some(Divergence { fields: sides[0].compare_states(&first, &second)?, ..divergence })
        }
        found => found.map(|(divergence, _)| divergence),
    };
    let [first, second] = sides.each_ref().map(|side| side.replay.header());
    let mut setup = find_setup_differences(&first.setup, &second.setup);
    setup.extend(
        (!first.identity().is_compatible_with(&second.identity())).then(|| "rules".to_owned()),
    );
    Ok(Comparison { setup, equal_turns, divergence })
}

/// Compares the two states inside one desync report. It returns `None` for any other log.
pub fn diff_report<G: Game>(report: &Log) -> Result<Option<Divergence>, Error> {
    let side = Side::<G>::open(report)?;
    let Some(Desync { turn, local_state, remote_state, .. }) = &side.desync else {
        return Ok(None);
    };
    let fields = side.compare_states(local_state, remote_state)?;
    let divergence = Divergence::from_states(*turn, local_state, remote_state);
    Ok(divergence.map(|divergence| Divergence { fields, ..divergence }))
}

impl Divergence {
    fn from_states(turn: u32, first: &Keyframe, second: &Keyframe) -> Option<Self> {
        (first.checksum != second.checksum).then(|| Self {
            turn,
            checksums: [first, second].map(|state| state.checksum as u32),
            seats: Vec::new(),
            has_state: [true; 2],
            fields: Vec::new(),
        })
    }

    fn from_turns<C: PartialEq>(first: &CommittedTurn<C>, second: &CommittedTurn<C>) -> Self {
        let turns = [&first.turn, &second.turn];
        let differs = |&seat: &Seat| {
            let [first_inputs, second_inputs] =
                turns.map(|turn| turn.inputs.iter().filter(move |(sender, _)| *sender == seat));
            let [first_events, second_events] =
                turns.map(|turn| turn.events.iter().filter(move |event| event.seat == seat));
            first_inputs.ne(second_inputs) || first_events.ne(second_events)
        };
        Self {
            turn: first.number,
            checksums: [first.checksum, second.checksum],
            seats: (0..=u8::MAX).map(Seat).filter(differs).collect(),
            has_state: [false; 2],
            fields: Vec::new(),
        }
    }
}

/// One of the compared logs.
struct Side<G: Game> {
    replay: Replay,
    ruleset: Ruleset<G>,
    desync: Option<Desync<EncodedCommand>>,
}

impl<G: Game> Side<G> {
    fn open(log: &Log) -> Result<Self, Error> {
        let (replay, ruleset) = (Replay::of(log.clone())?, log.find_ruleset()?);
        let mut desync = None;
        if replay.summary().desync.is_some() {
            for record in log.records()? {
                if let Record::Desync(found) = record? {
                    desync = Some(found);
                }
            }
        }
        Ok(Self { replay, ruleset, desync })
    }

    fn get_state_after(&self, turn: u32) -> Option<Keyframe> {
        match &self.desync {
            Some(desync) if desync.local_state.turn == turn + 1 => Some(desync.local_state.clone()),
            _ => Error::catch_panic(|| {
                Ok(Keyframe::from_snapshot(self.replay.seek::<G>(turn + 1)?.snapshot()))
            })
            .ok(),
        }
    }

    fn compare_states(
        &self,
        first: &Keyframe,
        second: &Keyframe,
    ) -> Result<Vec<Difference>, Error> {
        Error::catch_panic(|| {
            let fields =
                self.ruleset.compare_snapshots(&first.unpack()?, &second.unpack()?, MAX_FIELDS);
            fields.map_err(|reason| Error::InvalidState { turn: first.turn, reason })
        })
    }
}

fn compare_turns(first: &Log, second: &Log) -> Result<(u32, Option<Divergence>), Error> {
    let read_turns = |log: &Log| {
        let records = log.records::<EncodedCommand>()?;
        Ok::<_, Error>(records.filter_map(|record| match record {
            Ok(Record::Turn(mut committed)) => {
                committed.turn.remove_team_chat();
                Some(Ok(committed))
            }
            other => other.err().map(Err),
        }))
    };
    let (mut first_turns, mut second_turns) = (read_turns(first)?, read_turns(second)?);
    let (mut first, mut second) =
        (first_turns.next().transpose()?, second_turns.next().transpose()?);
    let mut equal_turns = 0;
    while let (Some(left), Some(right)) = (&first, &second) {
        let order = left.number.cmp(&right.number);
        if order == Ordering::Equal {
            if (left.checksum, &left.turn) != (right.checksum, &right.turn) {
                return Ok((equal_turns, Some(Divergence::from_turns(left, right))));
            }
            equal_turns += 1;
        }
        if order.is_le() {
            first = first_turns.next().transpose()?;
        }
        if order.is_ge() {
            second = second_turns.next().transpose()?;
        }
    }
    Ok((equal_turns, None))
}

fn find_setup_differences(first: &Setup, second: &Setup) -> Vec<String> {
    let parts = [
        ("seed", first.seed != second.seed),
        ("pace", (first.tick_hz, first.turn_ticks) != (second.tick_hz, second.turn_ticks)),
        ("players", first.players != second.players),
        ("files", first.files != second.files),
        ("options", first.options != second.options),
    ];
    parts.into_iter().filter(|&(_, differs)| differs).map(|(part, _)| part.to_owned()).collect()
}

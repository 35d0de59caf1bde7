//! What a game reports about a state: its outcome, statistics and views.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rmpv::Value;
use serde::Serialize;

use crate::state::Difference;
use crate::{Game, Outcome, Seat, Simulation, SnapshotObserver};

/// The observer's or a seat's view, with its compact encoding for a fast comparison.
type EncodedView<G> = (Option<Seat>, <G as Game>::View, Option<Vec<u8>>);

pub(super) struct Observation<G: Game> {
    outcome: Option<Outcome>,
    /// By seat and name, so that the order in which the game lists them does not matter.
    statistics: BTreeMap<(Seat, String), i64>,
    views: Vec<EncodedView<G>>,
}

impl<G: Game> Observation<G> {
    pub fn take(simulation: &mut Simulation<G>) -> Self {
        let setup = simulation.setup();
        let by_seat = setup.seats().zip(simulation.get_statistics(simulation.snapshot(), setup));
        let statistics = by_seat.flat_map(|(seat, metrics)| {
            metrics.into_iter().map(move |(name, value)| ((seat, name), value))
        });
        let (outcome, statistics) = (simulation.outcome(), statistics.collect());
        let views = [None].into_iter().chain(setup.seats().map(Some)).map(|seat| {
            let view = simulation.view(seat);
            let bytes = rmp_serde::to_vec(&view).ok();
            (seat, view, bytes)
        });
        Self { outcome, statistics, views: views.collect() }
    }

    /// The first method of `Game` whose result differs in `actual`, and the difference.
    pub fn find_difference(&self, actual: &Self) -> Option<(&'static str, Difference)> {
        if self.outcome != actual.outcome {
            return Some((
                "Game::outcome",
                describe("outcome".into(), &self.outcome, &actual.outcome),
            ));
        }
        for key @ (seat, name) in self.statistics.keys().chain(actual.statistics.keys()) {
            let (expected, actual) = (self.statistics.get(key), actual.statistics.get(key));
            if expected != actual {
                let field = format!("statistics of seat {seat}: {name}");
                return Some(("Game::statistics", describe(field, &expected, &actual)));
            }
        }
        let mut pairs =
            self.views.iter().zip(&actual.views).filter(|(first, second)| first.2 != second.2);
        pairs.find_map(|((seat, expected, _), (_, actual, _))| {
            let path = seat.map_or("view".to_owned(), |seat| format!("view of seat {seat}"));
            Some(("Game::view", compare_values(path, &to_value(expected), &to_value(actual))?))
        })
    }
}

fn describe(field: String, expected: &dyn Debug, actual: &dyn Debug) -> Difference {
    let format = |value: &dyn Debug| format!("{value:?}").chars().take(200).collect();
    Difference { entity: None, field, ours: format(expected), theirs: format(actual) }
}

fn to_value(view: &impl Serialize) -> Value {
    let bytes = rmp_serde::to_vec_named(view).unwrap_or_default();
    rmpv::decode::read_value(&mut &bytes[..]).unwrap_or(Value::Nil)
}

/// Text that is equal for two values that differ only in the order of their items. A view may hold
/// a hash set or a hash map, as nothing in it flows back into the state.
fn format_unordered(value: &Value) -> String {
    let mut items: Vec<String> = match value {
        Value::Array(items) => items.iter().map(format_unordered).collect(),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| format!("{key}: {}", format_unordered(value)))
            .collect(),
        scalar => return scalar.to_string(),
    };
    items.sort_unstable();
    format!("[{}]", items.join(", "))
}

/// The first difference below `path`.
fn compare_values(path: String, expected: &Value, actual: &Value) -> Option<Difference> {
    if format_unordered(expected) == format_unordered(actual) {
        return None;
    }
    let nested = match (expected, actual) {
        (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
            let mut items = expected.iter().zip(actual).enumerate();
            items.find_map(|(index, (expected, actual))| {
                compare_values(format!("{path}[{index}]"), expected, actual)
            })
        }
        (Value::Map(expected), Value::Map(actual)) => {
            expected.iter().find_map(|(key, expected)| {
                let (_, actual) = actual.iter().find(|(other, _)| other == key)?;
                let name = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
                compare_values(format!("{path}.{name}"), expected, actual)
            })
        }
        _ => None,
    };
    nested.or_else(|| Some(describe(path, &format_args!("{expected}"), &format_args!("{actual}"))))
}

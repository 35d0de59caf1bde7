//! Formats values for terminals, spreadsheets and JSON.

use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};
use warstep_engine::state::Difference;
use warstep_engine::{Crash, Identity};

/// Sanitises each line of text from a file or a peer, which a terminal could otherwise execute.
pub(crate) fn sanitize_lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(|line| warstep_replays::sanitize_text(line, usize::MAX)))
        .join("\n")
}

/// A spreadsheet takes a cell that starts with anything but a letter for a formula, a number or a
/// date, unless an apostrophe comes first.
pub fn escape_csv_text(text: &str) -> String {
    let is_safe = text.chars().next().is_none_or(char::is_alphabetic);
    format!("{}{text}", if is_safe { "" } else { "'" })
}

pub(crate) fn format_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// Such as `0 to 29, 60 to 139`.
pub(crate) fn format_turn_ranges(ranges: &[Range<u32>]) -> String {
    format_list(ranges.iter().map(|range| format!("{} to {}", range.start, range.end - 1)))
}

/// Such as `9:40`.
pub(crate) fn format_time(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

pub(crate) fn differences_to_json(differences: &[Difference]) -> Value {
    let to_json = |difference: &Difference| {
        let (entity, values) =
            (difference.entity.map(|id| id.to_string()), [&difference.ours, &difference.theirs]);
        json!({ "entity": entity, "field": difference.field, "values": values })
    };
    differences.iter().map(to_json).collect()
}

pub(crate) fn crash_to_json(crash: &Crash) -> Value {
    json!({ "turn": crash.turn, "tick": crash.tick, "system": crash.system, "message": crash.message })
}

pub(crate) fn identity_to_json(identity: &Identity) -> Value {
    json!({
        "game": identity.game,
        "release": identity.release,
        "rules_version": identity.rules_version,
        "toolkit_version": identity.toolkit_version,
        "state_layout": identity.state_layout.map(|layout| format!("{layout:016x}")),
    })
}

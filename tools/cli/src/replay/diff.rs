//! `replay diff`: where two replays or desync reports first differ.

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use warstep_engine::Game;
use warstep_replays::{Comparison, Divergence, ReplayOptions, Summary, diff, diff_report};

use super::with_log;
use crate::error::to_exit_code;
use crate::rules::RulesArgs;
use crate::text::{differences_to_json, format_list};
use crate::{Error, Output};

pub(super) fn print_diff<G: Game>(
    first: &Path,
    second: Option<&Path>,
    rules: &RulesArgs,
    output: Output,
) -> Result<ExitCode, Error> {
    let comparison = match second {
        Some(second) => compare_files::<G>(first, second, rules, output)?,
        None => {
            let divergence =
                with_log(first, rules.to_replay_options(), |log| diff_report::<G>(&log))?;
            let divergence = divergence.ok_or_else(|| Error::NotADesyncReport(first.to_owned()))?;
            Comparison {
                setup: Vec::new(),
                equal_turns: divergence.turn,
                divergence: Some(divergence),
            }
        }
    };
    let Comparison { setup, equal_turns, divergence } = &comparison;
    let mut lines = Vec::new();
    if !setup.is_empty() {
        lines.push(format!("The setups differ in their {}.", format_list(setup)));
    }
    lines.push(match (divergence, equal_turns) {
        (Some(divergence), _) => format_divergence(divergence),
        (None, 0) => "They have no turn in common.".to_owned(),
        (None, _) => format!("They agree on all {equal_turns} turns that both hold."),
    });
    let fields = divergence.as_ref().map_or(&[][..], |divergence| &divergence.fields);
    let is_same = setup.is_empty() && divergence.is_none();
    let result = json!({
        "same": is_same,
        "setup": setup,
        "equal_turns": equal_turns,
        "turn": divergence.as_ref().map(|divergence| divergence.turn),
        "checksums": divergence.as_ref().map(|divergence| divergence.checksums.map(|sum| format!("{sum:08x}"))),
        "seats": divergence.as_ref().map(|divergence| &divergence.seats),
        "entity": fields.first().and_then(|difference| difference.entity).map(|id| id.to_string()),
        "field": fields.first().map(|difference| &difference.field),
        "differences": differences_to_json(fields),
    });
    output.print_event("result", result, lines.join("\n"));
    Ok(to_exit_code(is_same))
}

fn compare_files<G: Game>(
    first: &Path,
    second: &Path,
    rules: &RulesArgs,
    output: Output,
) -> Result<Comparison, Error> {
    let (_progress_bar, on_progress) = output.create_seek_progress();
    let options = ReplayOptions { on_progress, ..rules.to_replay_options() };
    // Each is read alone first, so that an error names its file.
    let open = |path| {
        with_log(path, options.clone(), |log| {
            log.find_ruleset::<G>()?;
            Summary::of(&log)?.corruption.map_or(Ok(log), |corruption| Err(corruption.into()))
        })
    };
    Ok(diff::<G>(&open(first)?, &open(second)?)?)
}

fn format_divergence(divergence: &Divergence) -> String {
    let Divergence { turn, checksums: [first, second], seats, has_state, fields } = divergence;
    let mut text = format!("They first differ at turn {turn}: {first:08x} against {second:08x}.");
    if !seats.is_empty() {
        text += &format!("\nThe inputs differ for seat {}.", format_list(seats));
    }
    for (name, _) in ["A", "B"].iter().zip(has_state).filter(|(_, has_state)| !**has_state) {
        text +=
            &format!("\n{name} does not play here as it was recorded, so no field can be named.");
    }
    fields.iter().fold(text, |text, field| format!("{text}\n  {field}"))
}

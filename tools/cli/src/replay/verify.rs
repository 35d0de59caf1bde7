//! `replay verify`: simulates files again, on all cores.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rayon::prelude::*;
use serde_json::{Value, json};
use warstep_engine::{Game, Workers};
use warstep_replays::{Log, Replay, Summary, VerifyReport, verify_with};

use crate::error::to_exit_code;
use crate::output::print_error;
use crate::rules::RulesArgs;
use crate::text::{crash_to_json, format_list, format_turn_ranges};
use crate::{Error, Output};

/// A file's report, and the module that ran it.
type FileResult = Result<(VerifyReport, Option<String>), warstep_replays::Error>;

pub(super) fn verify_files<G: Game>(
    files: &[PathBuf],
    rules: &RulesArgs,
    output: Output,
) -> ExitCode {
    let progress = output.create_progress_bar("verifying", 0);
    if !progress.is_hidden() {
        let replays = files.iter().filter_map(|file| Replay::open(file).ok());
        progress.set_length(replays.map(|replay| count_recorded_turns(replay.summary())).sum());
    }
    let threads = rayon::current_num_threads().div_ceil(files.len().max(1));
    let verify_file = |file: &PathBuf| {
        let result = Log::open(file).and_then(|log| {
            let log = log.with_options(rules.to_replay_options());
            let module = log.find_ruleset::<G>()?.module().map(|module| module.name().to_owned());
            Ok((verify_with::<G>(&log, threads, &Workers::default(), || progress.inc(1))?, module))
        });
        progress.suspend(|| report_file(file, result, output))
    };
    let reports: Vec<Value> = files.par_iter().with_max_len(1).map(verify_file).collect();
    drop(progress);

    let failed = reports.iter().filter(|report| report["ok"] == false).count();
    // The peers' replays of one match agree on these, and other files give null.
    let mut result = reports.first().cloned().unwrap_or_else(|| json!({}));
    for (key, value) in result.as_object_mut().into_iter().flatten() {
        if reports.iter().any(|report| report[key] != *value) {
            *value = Value::Null;
        }
    }
    result["complete"] = reports.iter().all(|report| report["complete"] == true).into();
    result["ok"] = (failed == 0).into();
    (result["files"], result["failed"]) = (files.len().into(), failed.into());
    output.print_json("result", result);
    if files.len() > 1 {
        output.print_text(format_args!("{} of {} files verify", files.len() - failed, files.len()));
    }
    to_exit_code(failed == 0)
}

/// The number of turns that verifying simulates.
pub(super) fn count_recorded_turns(summary: &Summary) -> u64 {
    let missing: usize = summary.missing.iter().map(ExactSizeIterator::len).sum();
    u64::from(summary.turns).saturating_sub(u64::from(summary.header.first_turn) + missing as u64)
}

fn report_file(path: &Path, result: FileResult, output: Output) -> Value {
    let file = path.display().to_string();
    let fields = match result {
        Ok((verified, module)) => {
            let suffix = module.as_ref().map(|module| format!("; in rules module {module}"));
            output.print_text(format!(
                "{file}: {}{}",
                format_report(&verified),
                suffix.unwrap_or_default()
            ));
            json!({
                "file": file,
                "ok": true,
                "turns": verified.turns,
                "checksum": format!("{:016x}", verified.checksum),
                "complete": verified.complete,
                "winner": verified.outcome.and_then(|outcome| outcome.winner),
                "breaks": verified.breaks,
                "missing": verified.missing,
                "module": module,
            })
        }
        Err(error) => {
            let crash = match &error {
                warstep_replays::Error::Crash(crash) => Some(crash_to_json(crash)),
                _ => None,
            };
            let fields = json!({
                "file": file,
                "ok": false,
                "turns": error.turn().unwrap_or(0),
                "checksum": null,
                "complete": false,
                "turn": error.turn(),
                "error": error.to_string(),
                "crash": crash,
            });
            print_error(&Error::from_replay(path, error).to_string());
            fields
        }
    };
    output.print_json("file", fields.clone());
    fields
}

fn format_report(verified: &VerifyReport) -> String {
    let mut text = format!("{} turns verify, checksum {:016x}", verified.turns, verified.checksum);
    if !verified.missing.is_empty() {
        text += &format!("; it lacks turns {}", format_turn_ranges(&verified.missing));
    } else if !verified.complete {
        text += "; the recording stops before the end";
    }
    if !verified.breaks.is_empty() {
        text +=
            &format!("; a repair replaced the state after turn {}", format_list(&verified.breaks));
    }
    if let Some(crash) = &verified.unreproduced_crash {
        text += &format!("; its crash at turn {} no longer occurs", crash.turn);
    }
    text
}

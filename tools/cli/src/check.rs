//! The `check` command.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use warstep_engine::check::{Check, CheckError, Fault, bots};
use warstep_engine::{Game, Setup};

use crate::error::to_exit_code;
use crate::output::print_error;
use crate::text::{crash_to_json, differences_to_json};
use crate::{Error, Output};

/// Check maps and content files; with none, check that the game is deterministic
#[derive(Clone, Debug, clap::Args)]
pub struct CheckArgs {
    /// Maps and content files
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Ticks to play in the determinism check
    #[arg(long, default_value_t = 3600, conflicts_with = "files")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub ticks: u32,
    /// The seed of that match
    #[arg(long, default_value_t = 1, conflicts_with = "files")]
    pub seed: u64,
    /// Ticks between two restores into a new game; raise it if starting a game is slow
    #[arg(long, value_name = "TICKS", default_value_t = 1, conflicts_with = "files")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub cold_every: u32,
}

/// Runs `check`. `create_setup` makes the match for a seed. `check_file` says in a few words what a good
/// file holds, or fails with what is wrong in it.
pub fn run<G: Game>(
    args: &CheckArgs,
    output: Output,
    create_setup: impl FnOnce(u64) -> anyhow::Result<Setup>,
    check_file: impl Fn(&Path) -> anyhow::Result<String>,
) -> Result<ExitCode, Error> {
    if args.files.is_empty() {
        return check_determinism::<G>(
            args,
            output,
            &create_setup(args.seed).map_err(Error::Callback)?,
        );
    }
    let mut failed = 0;
    for path in &args.files {
        let file = path.display().to_string();
        match check_file(path) {
            Ok(description) => {
                let fields = json!({ "file": file, "ok": true, "holds": description });
                output.print_event("file", fields, format!("{file}: {description}"));
            }
            Err(error) => {
                let error = format!("{error:#}");
                output.print_json("file", json!({ "file": file, "ok": false, "error": error }));
                print_error(&error);
                failed += 1;
            }
        }
    }
    let files = args.files.len();
    output.print_json("result", json!({ "ok": failed == 0, "files": files, "failed": failed }));
    Ok(to_exit_code(failed == 0))
}

fn check_determinism<G: Game>(
    args: &CheckArgs,
    output: Output,
    setup: &Setup,
) -> Result<ExitCode, Error> {
    let check = Check { cold_ticks: args.cold_every, ..Check::new(args.ticks) };
    let (progress, mut bots) = (output.create_progress_bar("checking", args.ticks.into()), bots());
    let result = check.run_with::<G>(setup, |simulation| {
        progress.set_position(simulation.game_ticks().into());
        bots(simulation)
    });
    drop(progress);
    match result {
        Ok(passed) => {
            let (ticks, commands) = (passed.ticks, passed.commands);
            let checksum = format!("{:016x}", passed.checksum);
            let text = format!(
                "{} is deterministic: {ticks} ticks with {commands} commands gave the same states \
                 in {} trials",
                G::NAME,
                check.trials.len()
            );
            let fields =
                json!({ "ok": true, "ticks": ticks, "commands": commands, "checksum": checksum });
            output.print_event("result", fields, text);
            Ok(ExitCode::SUCCESS)
        }
        Err(CheckError::Fault(fault)) => {
            report_fault(output, &fault);
            Ok(ExitCode::FAILURE)
        }
        Err(ref error @ CheckError::Crash { ref crash, ref mutated_commands }) => {
            let mut fields = crash_to_json(crash);
            (fields["ok"], fields["error"]) = (false.into(), error.to_string().into());
            fields["mutated_commands"] = json!(mutated_commands);
            output.print_json("result", fields);
            print_error(&error.to_string());
            Ok(ExitCode::FAILURE)
        }
        Err(error) => Err(error.into()),
    }
}

fn report_fault(output: Output, fault: &Fault) {
    let first = fault.fields.first();
    let fields = json!({
        "ok": false,
        "trial": fault.trial.to_string(),
        "tick": fault.tick,
        "system": fault.system,
        "entity": first.and_then(|field| field.entity).map(|id| id.to_string()),
        "field": first.map(|field| &field.field),
        "differences": differences_to_json(&fault.fields),
    });
    output.print_json("result", fields);
    print_error(&fault.to_string());
}

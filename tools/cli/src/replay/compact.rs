//! `replay compact`: a copy without the keyframes that can be computed again.

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use warstep_engine::Game;
use warstep_replays::{Replay, compact};

use super::verify::count_recorded_turns;
use super::{OutputFile, with_log};
use crate::rules::RulesArgs;
use crate::{Error, Output};

pub(super) fn compact_file<G: Game>(
    file: &Path,
    out: &OutputFile<'_>,
    rules: &RulesArgs,
    output: Output,
) -> Result<ExitCode, Error> {
    if out.path.exists() && !out.path.is_file() {
        return Err(Error::Usage(format!("--out {} is not a regular file", out.path.display())));
    }
    let [(old_bytes, old_keyframes), (bytes, keyframes)] =
        with_log(file, rules.to_replay_options(), |log| {
            let measure = |replay: &Replay| {
                replay.log().count_bytes().map(|bytes| (bytes, replay.summary().keyframes))
            };
            let replay = Replay::of(log)?;
            let before = measure(&replay)?;
            let bar =
                output.create_progress_bar("verifying", count_recorded_turns(replay.summary()));
            let copy = compact::<G>(
                replay.log(),
                out.to_destination(),
                rayon::current_num_threads(),
                || bar.inc(1),
            )?;
            Ok([before, measure(&Replay::of(copy)?)?])
        })?;
    let (out, removed) = (out.path.display().to_string(), old_keyframes - keyframes);
    let text = format!(
        "Wrote {out}: {bytes} bytes in place of {old_bytes}, with {removed} fewer keyframes"
    );
    let fields = json!({ "out": out, "bytes": bytes, "original_bytes": old_bytes, "keyframes": keyframes, "removed_keyframes": removed });
    output.print_event("result", fields, text);
    Ok(ExitCode::SUCCESS)
}

//! `replay list`: the game's replays and saves in the data directory.

use std::process::ExitCode;

use serde_json::json;
use warstep_engine::Game;
use warstep_replays::{DataDirectory, Listing};

use super::info::summary_to_json;
use crate::text::{format_list, format_time};
use crate::{Error, Output};

pub(super) fn print_list<G: Game>(output: Output) -> Result<ExitCode, Error> {
    let directory = DataDirectory::find()?.for_game::<G>();
    let listings = directory.list_replays::<G>();
    for Listing { path, summary } in &listings {
        let (mut fields, text) = match summary {
            Ok(summary) => {
                let names = format_list(
                    summary.header.setup.players.iter().map(|player| player.name.escape_debug()),
                );
                (summary_to_json(summary), format!("{}, {names}", format_time(summary.duration())))
            }
            Err(error) => (json!({ "error": error.to_string() }), error.to_string()),
        };
        fields["file"] = path.display().to_string().into();
        output.print_event("file", fields, format!("{}: {text}", path.display()));
    }
    let (count, directory) = (listings.len(), directory.replays().display().to_string());
    let text = format!("{count} files; new ones go to {directory}");
    output.print_event("result", json!({ "files": count, "directory": directory }), text);
    Ok(ExitCode::SUCCESS)
}

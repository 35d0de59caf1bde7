//! `replay state` and `replay branch`: the match after one turn.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use warstep_engine::{Game, Simulation};
use warstep_replays::{Header, Replay, ReplayOptions, write_saved_game};

use super::{OutputFile, with_log};
use crate::rules::RulesArgs;
use crate::{Error, Output};

pub(super) fn print_state<G: Game>(
    file: &Path,
    turn: Option<u32>,
    rules: &RulesArgs,
    output: Output,
) -> Result<ExitCode, Error> {
    let (fields, text) = describe_position(&seek_in_file::<G>(file, turn, rules, output)?);
    output.print_event("result", fields, text);
    Ok(ExitCode::SUCCESS)
}

pub(super) fn write_branch<G: Game>(
    file: &Path,
    turn: Option<u32>,
    out: &OutputFile<'_>,
    rules: &RulesArgs,
    output: Output,
) -> Result<ExitCode, Error> {
    let simulation = seek_in_file::<G>(file, turn, rules, output)?;
    // The branch stays restricted for as long as its source is.
    let source = with_log(file, ReplayOptions::default(), |log| log.header())?;
    let header = Header {
        origin_match_id: source.local_seat.map(|_| source.get_origin_id()),
        local_seat: source.local_seat,
        ..Header::from_identity(
            simulation.ruleset().identity(),
            RandomState::new().hash_one(()),
            source.setup,
        )
    };
    warstep_replays::Error::catch_panic(|| {
        write_saved_game(&simulation, simulation.snapshot(), header, out.to_destination())
    })?;
    let (mut fields, text) = describe_position(&simulation);
    fields["out"] = out.path.display().to_string().into();
    output.print_event("result", fields, format!("{text}\nSaved as {}", out.path.display()));
    Ok(ExitCode::SUCCESS)
}

fn seek_in_file<G: Game>(
    file: &Path,
    turn: Option<u32>,
    rules: &RulesArgs,
    output: Output,
) -> Result<Simulation<G>, Error> {
    let (_progress_bar, on_progress) = output.create_seek_progress();
    with_log(file, ReplayOptions { on_progress, ..rules.to_replay_options() }, |log| {
        let replay = Replay::of(log)?;
        let simulation = match (turn, &replay.summary().corruption) {
            (Some(turn), _) => replay.seek(turn.saturating_add(1))?,
            (None, Some(corruption)) => return Err(corruption.clone().into()),
            (None, None) => replay.seek(replay.turns())?,
        };
        // A module that cannot give its state fails here, where the error gets the file's name.
        simulation.snapshot();
        Ok(simulation)
    })
}

fn describe_position<G: Game>(simulation: &Simulation<G>) -> (Value, String) {
    let (turn, units, ruleset) =
        (simulation.turn().checked_sub(1), simulation.units(), simulation.ruleset());
    let checksum = format!("{:016x}", simulation.checksum());
    let when = turn.map_or("At the start".to_owned(), |turn| format!("After turn {turn}"));
    let text = format!("{when}: checksum {checksum}, {units} units");
    let (rules_version, module) =
        (ruleset.identity().rules_version, ruleset.module().map(|module| module.name()));
    (
        json!({ "turn": turn, "checksum": checksum, "units": units, "rules_version": rules_version, "module": module }),
        text,
    )
}

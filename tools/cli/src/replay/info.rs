//! `replay info`: what a file says about its match.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use warstep_engine::{Game, IdentityMismatch, Outcome, Ruleset};
use warstep_replays::{Header, ReplayOptions, Summary};

use super::with_log;
use crate::error::to_exit_code;
use crate::output::print_error;
use crate::text::{crash_to_json, format_list, format_time, format_turn_ranges, identity_to_json};
use crate::{Error, Output};

pub(super) fn print_info<G: Game>(file: &Path, output: Output) -> Result<ExitCode, Error> {
    let (summary, ruleset) = with_log(file, ReplayOptions::default(), |log| {
        Ok((Summary::of(&log)?, log.find_ruleset::<G>()))
    })?;
    let (mut lines, mut fields) = (format_lines(&summary), summary_to_json(&summary));
    let (required, module) =
        (summary.header.identity(), ruleset.as_ref().ok().and_then(Ruleset::module));
    let needs = match &ruleset {
        Ok(ruleset) if ruleset.identity().is_compatible_with(&required) => None,
        Ok(ruleset) => {
            let mismatch = IdentityMismatch { required, available: ruleset.identity().clone() };
            Some(("May differ", format!("this replay needs {mismatch}")))
        }
        Err(error) => Some(("Cannot play", error.to_string())),
    };
    lines.extend(module.map(|module| ("Module", module.name().to_owned())));
    lines.extend(needs.clone());
    fields["module"] = module.map(|module| module.name()).into();
    fields["playable"] = needs.is_none().into();
    fields["needs"] = needs.map(|(_, text)| text).into();
    let text = lines.iter().map(|(label, value)| format!("{label:<12}{value}"));
    output.print_event("result", fields, Vec::from_iter(text).join("\n"));
    if let Some(corruption) = &summary.corruption {
        print_error(&format!("{}: {corruption}", file.display()));
    }
    Ok(to_exit_code(summary.corruption.is_none()))
}

pub(super) fn summary_to_json(summary: &Summary) -> Value {
    let (header, setup) = (&summary.header, &summary.header.setup);
    let players = setup.players.iter().zip(summary.commands).enumerate().map(|(seat, (player, command_count))| {
        json!({ "seat": seat, "name": player.name, "team": player.team, "bot": player.bot, "commands": command_count })
    });
    let files = setup.files.iter().map(|(role, text)| (role.clone(), Value::from(text.len())));
    let outcome = summary.end.and_then(|end| end.outcome);
    json!({
        "game": header.game,
        "release": header.release,
        "format_version": header.format_version,
        "rules_version": header.rules_version,
        "toolkit_version": header.toolkit_version,
        "state_layout": identity_to_json(&header.identity())["state_layout"],
        "match_id": format!("{:016x}", header.match_id),
        "started": header.started_utc(),
        "seed": setup.seed,
        "tick_hz": setup.tick_hz,
        "turn_ticks": setup.turn_ticks,
        "options": setup.options,
        "file_bytes": Value::from_iter(files),
        "players": Value::from_iter(players),
        "first_turn": summary.first_turn,
        "turns": summary.turns,
        "seconds": summary.duration().as_secs_f64(),
        "commands": summary.commands.iter().sum::<u64>(),
        "keyframes": summary.keyframes,
        "breaks": summary.breaks,
        "missing": summary.missing,
        "checksum": summary.end.map(|end| format!("{:016x}", end.checksum)),
        "decided": outcome.is_some(),
        "winner": outcome.and_then(|outcome| outcome.winner),
        "complete": summary.is_complete(),
        "desync": summary.desync.as_ref().map(|(turn, seats)| json!({ "turn": turn, "seats": seats })),
        "crash": summary.crash.as_ref().map(crash_to_json),
        "error": summary.corruption.as_ref().map(ToString::to_string),
    })
}

fn format_lines(summary: &Summary) -> Vec<(&'static str, String)> {
    let Header { game, rules_version, release, setup, .. } = &summary.header;
    let (game, release) = (game.escape_debug(), release.escape_debug());
    let mut length = format!("{}, {} turns", format_time(summary.duration()), summary.turns);
    if summary.first_turn > 0 {
        length += &format!(", recorded from turn {}", summary.first_turn);
    }
    let options =
        setup.options.iter().map(|(key, text)| format!("{} {text:?}", key.escape_debug()));
    let pace = format!("{} ticks a second, {} a turn", setup.tick_hz, setup.turn_ticks);
    let mut lines = vec![
        ("Game", format!("{game} (rules version {rules_version}, release {release})")),
        ("Started", summary.header.started_utc()),
        ("Setup", format_list([format!("seed {}", setup.seed), pace].into_iter().chain(options))),
        ("Length", length),
    ];
    for (seat, (player, command_count)) in setup.players.iter().zip(summary.commands).enumerate() {
        let who = player.bot.map_or(format!("{command_count} commands"), |_| "computer".to_owned());
        lines.push(("Seat", format!("{seat}: {:?}, team {}, {who}", player.name, player.team)));
    }
    lines.push(("Result", format_result(summary)));
    let notes = [
        ("Missing", "turns", format_turn_ranges(&summary.missing)),
        ("Repaired", "after turn", format_list(&summary.breaks)),
    ];
    let notes = notes.into_iter().filter(|(.., turns)| !turns.is_empty());
    lines.extend(notes.map(|(label, words, turns)| (label, format!("{words} {turns}"))));
    if let Some((turn, seats)) = &summary.desync {
        lines.push(("Desync", format!("at turn {turn}; diverged seats: {}", format_list(seats))));
    }
    lines.extend(summary.crash.as_ref().map(|crash| ("Crash", crash.to_string())));
    lines
}

fn format_result(summary: &Summary) -> String {
    match summary.end.map(|end| end.outcome) {
        Some(Some(Outcome { winner: Some(team) })) => format!("team {team} won"),
        Some(Some(Outcome { winner: None })) => "a draw".to_owned(),
        Some(None) => "undecided".to_owned(),
        None => "unknown: the recording stops before the end".to_owned(),
    }
}

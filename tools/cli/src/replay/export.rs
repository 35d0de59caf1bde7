//! `replay export`: a match's commands, chat, seat events and statistics as one table.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};
use warstep_engine::{EncodedCommand, Game, Input, Presence, Ruleset, Seat};
use warstep_replays::{Error, Header, Log, Record, Summary, save};

use super::info::summary_to_json;
use super::{OutputFile, with_log};
use crate::Output;
use crate::error::to_exit_code;
use crate::output::print_error;
use crate::rules::RulesArgs;
use crate::text::escape_csv_text;

/// What `replay export` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// One object, with lists of commands, events and statistics
    Json,
    /// One table, with a row for each command, event and metric
    Csv,
}

impl Format {
    pub(super) fn from_path(path: &Path) -> Self {
        let is_csv =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        if is_csv { Self::Csv } else { Self::Json }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    turn: u32,
    seconds: f64,
    seat: Seat,
    player: &'a str,
    kind: RowKind,
    name: String,
    value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum RowKind {
    Command,
    Event,
    Statistic,
}

pub(super) fn export_file<G: Game>(
    file: &Path,
    format: Format,
    out: &OutputFile<'_>,
    rules: &RulesArgs,
    output: Output,
) -> Result<ExitCode, crate::Error> {
    if out
        .path
        .canonicalize()
        .is_ok_and(|target| file.canonicalize().is_ok_and(|source| source == target))
    {
        return Err(crate::Error::Usage(format!(
            "--out would replace the replay {} itself",
            file.display()
        )));
    }
    let (summary, row_count) = with_log(file, rules.to_replay_options(), |log| {
        // Nothing is simulated, so the current rules can name the commands of unavailable ones.
        let ruleset = match log.find_ruleset::<G>() {
            Err(Error::OtherRules { .. }) if rules.is_default() => Ruleset::native(),
            ruleset => ruleset?,
        };
        let table = Table { summary: Summary::of(&log)?, log, ruleset };
        let row_count = save(out.path, out.overwrite, |file| match format {
            Format::Json => write_json(&table, file),
            Format::Csv => write_csv(&table, file),
        })?;
        Ok((table.summary, row_count))
    })?;
    let (out, error) = (
        out.path.display().to_string(),
        summary.corruption.map(|corruption| corruption.to_string()),
    );
    let fields = json!({ "out": out, "rows": row_count, "turns": summary.turns, "error": error });
    output.print_event("result", fields, format!("Wrote {row_count} rows to {out}"));
    if let Some(error) = &error {
        print_error(&format!("{}: {error}; the export ends there", file.display()));
    }
    Ok(to_exit_code(error.is_none()))
}

/// The source of the rows.
struct Table<G> {
    log: Log,
    summary: Summary,
    ruleset: Ruleset<G>,
}

fn write_json<G: Game>(table: &Table<G>, mut out: impl Write) -> Result<u64, Error> {
    write!(out, "{{\"match\":{}", summary_to_json(&table.summary))?;
    let mut count = 0;
    let lists = [
        ("commands", RowKind::Command),
        ("events", RowKind::Event),
        ("statistics", RowKind::Statistic),
    ];
    for (key, kind) in lists {
        write!(out, ",\n\"{key}\":[")?;
        let mut separator = "\n";
        for row in read_rows(table, Some(kind))? {
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            serde_json::to_writer(&mut out, &row?).map_err(io::Error::from)?;
            count += 1;
        }
        write!(out, "]")?;
    }
    writeln!(out, "}}")?;
    out.flush()?;
    Ok(count)
}

fn write_csv<G: Game>(table: &Table<G>, out: impl Write) -> Result<u64, Error> {
    let mut writer = csv::Writer::from_writer(out);
    let columns = ["turn", "seconds", "seat", "player", "kind", "name", "value"];
    writer.write_record(columns).map_err(io::Error::from)?;
    let mut count = 0;
    for row in read_rows(table, None)? {
        let Row { turn, seconds, seat, player, kind, name, value } = row?;
        let value = match value {
            Value::Null => String::new(),
            Value::String(text) => escape_csv_text(&text),
            other => other.to_string(),
        };
        let cells =
            (turn, seconds, seat, escape_csv_text(player), kind, escape_csv_text(&name), value);
        writer.serialize(cells).map_err(io::Error::from)?;
        count += 1;
    }
    writer.flush()?;
    Ok(count)
}

/// The rows of the log, or of one kind, up to any corruption, which the summary has found already.
fn read_rows<'a, G: Game>(
    Table { log, summary, ruleset }: &'a Table<G>,
    only: Option<RowKind>,
) -> Result<impl Iterator<Item = Result<Row<'a>, Error>>, Error> {
    let is_known = |error: &Error| matches!(error, Error::Corrupt(corruption) if summary.corruption.as_ref() == Some(corruption));
    let records = log.records::<EncodedCommand>()?;
    let intact = records.filter(move |record| !record.as_ref().is_err_and(is_known));
    Ok(intact.flat_map(move |record| match record {
        Ok(record) => {
            convert_record(&summary.header, ruleset, &record, only).into_iter().map(Ok).collect()
        }
        Err(error) => vec![Err(error)],
    }))
}

fn convert_record<'a, G: Game>(
    header: &'a Header,
    ruleset: &Ruleset<G>,
    record: &Record<EncodedCommand>,
    only: Option<RowKind>,
) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut add = |turn, seat: Seat, kind, cells: &dyn Fn() -> (String, Value)| {
        if only.is_none_or(|only| only == kind) {
            let player = header.setup.players.get(seat.index()).map_or("", |player| &player.name);
            let (seconds, (name, value)) = (header.duration(turn).as_secs_f64(), cells());
            rows.push(Row { turn, seconds, seat, player, kind, name, value });
        }
    };
    match record {
        Record::Turn(turn) => {
            for event in &turn.turn.events {
                let presence = match event.presence {
                    Presence::Away => "away",
                    Presence::Back => "back",
                    Presence::Left => "left",
                    Presence::Computer => "computer",
                };
                add(turn.number, event.seat, RowKind::Event, &|| ("seat".into(), presence.into()));
            }
            for (seat, input) in &turn.turn.inputs {
                let kind = if matches!(input, Input::Command(_)) {
                    RowKind::Command
                } else {
                    RowKind::Event
                };
                add(turn.number, *seat, kind, &|| convert_input(ruleset, input));
            }
        }
        Record::Statistics(statistics) => {
            for (name, values) in &statistics.metrics {
                for (seat, &value) in header.setup.seats().zip(values) {
                    add(statistics.turn, seat, RowKind::Statistic, &|| {
                        (name.clone(), value.into())
                    });
                }
            }
        }
        _ => {}
    }
    rows
}

/// An input's name and value. A command that is an enum is named for its variant.
fn convert_input<G: Game>(ruleset: &Ruleset<G>, input: &Input<EncodedCommand>) -> (String, Value) {
    // A command that the rules cannot decode is exported as it is stored.
    let to_json = |command| {
        ruleset
            .describe_command(command)
            .map_or_else(|| serde_json::to_value(command), serde_json::to_value)
    };
    let (name, value) = match input {
        Input::Command(command) => match to_json(command) {
            Ok(Value::String(variant)) => return (variant, Value::Null),
            Ok(Value::Object(variant)) if variant.len() == 1 => {
                return variant.into_iter().next().expect("it has one entry");
            }
            Ok(value) => ("command", value),
            Err(error) => ("command", format!("no JSON form: {error}").into()),
        },
        Input::Pause(paused) => ("pause", Value::from(*paused)),
        Input::Speed(percent) => ("speed", Value::from(*percent)),
        Input::Chat { text, allies_only: false } => ("chat", text.as_str().into()),
        Input::Chat { text, allies_only: true } => ("team chat", text.as_str().into()),
    };
    (name.to_owned(), value)
}

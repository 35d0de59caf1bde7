//! The `replay` commands.

mod compact;
mod diff;
mod export;
mod info;
mod list;
mod state;
mod verify;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

pub use export::Format;
use serde_json::json;
use warstep_engine::Game;
use warstep_replays::{Log, ReplayOptions};

use crate::rules::RulesArgs;
use crate::{Error, Output};

/// Watch, check and take apart recorded matches
#[derive(Clone, Debug, clap::Subcommand)]
pub enum ReplayCommand {
    /// Watch a replay in the window
    Watch {
        /// The replay
        file: PathBuf,
        /// Open at this match time, such as 4:30, 1:02:00, 270 or 4m30s
        #[arg(long, value_name = "TIME", value_parser = watch::parse_time)]
        at: Option<Duration>,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// List the replays and saves in the data directory
    List,
    /// Show the players, length and result, with no simulation
    Info {
        /// The replay, from any release
        file: PathBuf,
    },
    /// Simulate replays again on all cores, and check every checksum
    Verify {
        /// The replays
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// Seek to the end of a turn, and show its checksum and unit count
    State {
        /// The replay
        file: PathBuf,
        /// The last turn to run, counted from 0 [default: the replay's last]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// Find where two replays or desync reports first differ
    Diff {
        /// A replay or a desync report
        #[arg(value_name = "A")]
        first: PathBuf,
        /// Another; with none, the two states inside the report A are compared
        #[arg(value_name = "B")]
        second: Option<PathBuf>,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// Write the commands, chat and statistics as JSON or CSV
    Export {
        /// The replay
        file: PathBuf,
        /// The format [default: csv if PATH ends in .csv, or else json]
        #[arg(long)]
        format: Option<Format>,
        /// The file to write
        #[arg(long, value_name = "PATH")]
        out: PathBuf,
        /// Overwrite that file if it exists
        #[arg(long)]
        force: bool,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// Write the position at the end of a turn as a saved game, to play on from
    Branch {
        /// The replay
        file: PathBuf,
        /// The last turn to run, counted from 0 [default: the replay's last]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
        /// The saved game to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Overwrite that file if it exists
        #[arg(long)]
        force: bool,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
    /// Verify a replay, and copy it without the keyframes that can be computed again
    Compact {
        /// The replay
        file: PathBuf,
        /// The copy to write; with --force it may be the replay itself
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Overwrite that file if it exists
        #[arg(long)]
        force: bool,
        /// The rules to run.
        #[command(flatten)]
        rules: RulesArgs,
    },
}

impl ReplayCommand {
    /// The game whose replay the command is given, for a program that holds several. `None` if the
    /// file cannot be read, which running the command then explains.
    pub fn game(&self) -> Option<String> {
        let file = match self {
            Self::List => return None,
            Self::Verify { files, .. } => files.first()?,
            Self::Diff { first: file, .. }
            | Self::Watch { file, .. }
            | Self::Compact { file, .. }
            | Self::Info { file }
            | Self::State { file, .. }
            | Self::Export { file, .. }
            | Self::Branch { file, .. } => file,
        };
        Some(Log::open(file).ok()?.header().ok()?.game)
    }
}

/// Runs a `replay` command. `watch` shows a log that `G` can play, and its error is returned
/// unchanged. Every other error is an [`Error`].
pub fn run<G: Game>(
    command: &ReplayCommand,
    output: Output,
    watch: impl FnOnce(Log) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    Ok(match command {
        ReplayCommand::Watch { file, at, rules } => {
            watch(watch::open_for_viewer::<G>(file, *at, rules)?)?;
            output.print_json("result", json!({ "file": file.display().to_string() }));
            ExitCode::SUCCESS
        }
        ReplayCommand::List => list::print_list::<G>(output)?,
        ReplayCommand::Info { file } => info::print_info::<G>(file, output)?,
        ReplayCommand::Verify { files, rules } => verify::verify_files::<G>(files, rules, output),
        ReplayCommand::State { file, turn, rules } => {
            state::print_state::<G>(file, *turn, rules, output)?
        }
        ReplayCommand::Diff { first, second, rules } => {
            diff::print_diff::<G>(first, second.as_deref(), rules, output)?
        }
        ReplayCommand::Export { file, format, out, force, rules } => {
            if let Some((seat, token)) =
                Log::open(file).ok().and_then(|log| log.find_live_seat::<G>())
            {
                return Err(Error::LiveMatch { path: file.clone(), seat, token }.into());
            }
            let format = format.unwrap_or_else(|| Format::from_path(out));
            export::export_file::<G>(file, format, &OutputFile::new(out, *force)?, rules, output)?
        }
        ReplayCommand::Branch { file, turn, out, force, rules } => {
            state::write_branch::<G>(file, *turn, &OutputFile::new(out, *force)?, rules, output)?
        }
        ReplayCommand::Compact { file, out, force, rules } => {
            compact::compact_file::<G>(file, &OutputFile::new(out, *force)?, rules, output)?
        }
    })
}

/// The values of `--out` and `--force`.
struct OutputFile<'a> {
    path: &'a Path,
    overwrite: bool,
}

impl<'a> OutputFile<'a> {
    /// Refuses an existing file before any work is done.
    fn new(path: &'a Path, overwrite: bool) -> Result<Self, Error> {
        if !overwrite {
            warstep_replays::ensure_absent(path)?;
        }
        Ok(Self { path, overwrite })
    }

    fn to_destination(&self) -> warstep_replays::Destination {
        warstep_replays::Destination::File { path: self.path.to_owned(), overwrite: self.overwrite }
    }
}

/// Opens a file for `work`, and names it in any error.
fn with_log<T>(
    path: &Path,
    options: ReplayOptions,
    work: impl FnOnce(Log) -> Result<T, warstep_replays::Error>,
) -> Result<T, Error> {
    let result =
        warstep_replays::Error::catch_panic(|| work(Log::open(path)?.with_options(options)));
    result.map_err(|error| Error::from_replay(path, error))
}

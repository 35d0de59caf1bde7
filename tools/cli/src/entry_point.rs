//! A whole command line for one game.

use std::cell::Cell;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use serde_json::json;
use warstep_engine::{Game, Setup};
use warstep_net::MatchConfig;

use crate::check::{self, CheckArgs};
use crate::error::is_usage_error;
use crate::lab::LabArgs;
use crate::matches::{HostArgs, JoinArgs, PlayArgs, RejoinArgs, Window};
use crate::output::{print_error, record_write_result};
use crate::replay::{self, ReplayCommand};
use crate::rules::RulesCommand;
use crate::soak::SoakArgs;
use crate::{Error, Output, Stage, game_handle};

/// A game on the Warstep engine: play it, host it, replay it and test it.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    Play(PlayArgs),
    Host(HostArgs),
    Join(JoinArgs),
    Rejoin(RejoinArgs),
    #[command(subcommand)]
    Replay(ReplayCommand),
    #[command(subcommand)]
    Rules(RulesCommand),
    Lab(LabArgs),
    Soak(SoakArgs),
    Check(CheckArgs),
    Completions(CompletionsArgs),
}

/// Print a shell's completions
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct CompletionsArgs {
    /// The shell
    pub shell: clap_complete::Shell,
}

impl CompletionsArgs {
    /// Prints the completions of a program's command line.
    pub fn run(self, mut command: clap::Command, output: Output) -> Result<ExitCode, Error> {
        if output.json {
            return Err(Error::Usage(
                "--json does not apply to `completions`, which prints a script".into(),
            ));
        }
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        record_write_result(std::io::Write::write_all(&mut std::io::stdout(), &script));
        Ok(ExitCode::SUCCESS)
    }
}

/// Parses the process's arguments. For help, the version or a usage error it prints that, and
/// returns the exit status.
pub fn parse_arguments<T: Parser>() -> Result<T, ExitCode> {
    T::try_parse().map_err(|error| {
        let (printed, output) = (
            error.print(),
            Output { json: std::env::args_os().any(|argument| argument == "--json"), verbosity: 0 },
        );
        if !error.use_stderr() {
            record_write_result(printed);
            return finish(Ok(ExitCode::SUCCESS), Output::default());
        }
        output.print_json("result", json!({ "ok": false, "error": error.to_string().trim() }));
        ExitCode::from(2)
    })
}

/// Turns a command's error into a message and an exit status: 2 for a usage error, and 1 for
/// anything else, which includes output that could not be written.
pub fn finish(result: anyhow::Result<ExitCode>, output: Output) -> ExitCode {
    let result = result.and_then(|code| Ok(output.check_written().map(|()| code)?));
    result.unwrap_or_else(|error| {
        let text = format!("{error:#}");
        output.print_json("result", json!({ "ok": false, "error": text }));
        print_error(&text);
        ExitCode::from(if is_usage_error(&error) { 2 } else { 1 })
    })
}

/// Gives a game's binary `play`, `host`, `join`, `rejoin`, `replay`, `rules`, `lab`, `soak` and
/// `check`.
///
/// `prepare` makes the settings the game's own: its ticks a second, its pace, its files. `window`
/// shows a match or a replay until its user has had enough; without one, matches need `--headless`.
///
/// ```no_run
/// use warstep_net::Pace;
///
/// fn main() -> std::process::ExitCode {
///     warstep_cli::main::<warstep_arena::Arena>(
///         |mut settings| {
///             settings.setup.tick_hz = 60;
///             settings.with_pace(Pace::Rollback)
///         },
///         None,
///     )
/// }
/// ```
pub fn main<G: Game>(
    prepare: fn(MatchConfig) -> MatchConfig,
    window: Option<fn(Stage<G>)>,
) -> ExitCode {
    let Arguments { mut command, output } = match parse_arguments() {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    let _log_guard = crate::start_logging(output);
    if let Command::Play(PlayArgs { peer, .. })
    | Command::Host(HostArgs { peer, .. })
    | Command::Join(JoinArgs { peer, .. })
    | Command::Rejoin(RejoinArgs { peer, .. }) = &mut command
    {
        peer.is_staged = true;
    }
    let create_setup = |seed| Ok(prepare(MatchConfig::new(Setup::new(seed, 2))).setup);
    let prepare = &|settings: &mut MatchConfig| {
        *settings = prepare(settings.clone());
        Ok(())
    };
    let staged_code = &Cell::new(None);
    let show = window.map(|window| {
        move |game| {
            staged_code.set(Some(game_handle::show_match(game, output, window)));
            Ok(())
        }
    });
    let show: Window<'_, G> = show.as_ref().map(|show| show as _);
    let result = match command {
        Command::Play(args) => args.run(output, prepare, show),
        Command::Host(args) => args.run(output, prepare, show),
        Command::Join(args) => args.run(output, show),
        Command::Rejoin(args) => args.run(output, show),
        Command::Replay(command) => replay::run::<G>(&command, output, |log| {
            Ok(game_handle::show_replay(log, window.ok_or(Error::NoViewer)?)?)
        })
        .map_err(Error::Callback),
        Command::Rules(command) => command.run::<G>(output, create_setup),
        Command::Lab(args) => {
            args.build_config(prepare).and_then(|config| args.run::<G>(config, output))
        }
        Command::Soak(args) => args.run::<G>(output, prepare),
        Command::Check(args) => check::run::<G>(&args, output, create_setup, |_| {
            anyhow::bail!("this game reads no files")
        }),
        Command::Completions(args) => args.run(Arguments::command().name(G::NAME), output),
    };
    finish(result.map(|code| staged_code.get().unwrap_or(code)).map_err(Into::into), output)
}

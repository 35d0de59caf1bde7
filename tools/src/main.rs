//! The `warstep` command line.

mod demo;
mod lab;
mod paths;
mod rules;
mod skirmish_args;
mod stress;
mod window;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use warstep_arena::{Arena, FloatArena};
use warstep_cli::check::{self, CheckArgs};
use warstep_cli::matches::{HostArgs, JoinArgs, PeerArgs, PlayArgs, RejoinArgs};
use warstep_cli::replay::{self, ReplayCommand};
use warstep_cli::soak::SoakArgs;
use warstep_cli::{CompletionsArgs, Output};
use warstep_engine::Game;
use warstep_skirmish::Skirmish;

use lab::GameName;
use skirmish_args::SkirmishArgs;

const EXAMPLES: &str = "\
Examples:
  warstep                                   open the window
  warstep play --bots 3 --map random        play against three bots
  warstep host --players 2                  host a match, and print its invite
  warstep join warstep:lZKB...              join it
  warstep rejoin                            take your seat back after a crash
  warstep replay verify match.wsr           simulate a replay again, and check it
  warstep stress --scenario battle --units 10000
  warstep lab --latency 80 --loss 5 --watch

WARSTEP_HOME moves the directory for replays, settings and the rejoin ticket.";

/// A deterministic RTS: play, replay, stress-test and study lockstep and rollback.
///
/// With no command it opens the window, or with no display runs `demo`.
#[derive(Parser)]
#[command(name = "warstep", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    Demo(demo::Args),
    /// Play against bots
    Play {
        #[command(flatten)]
        args: PlayArgs,
        #[command(flatten)]
        choices: SkirmishArgs,
    },
    /// Host a match, and print its invite
    Host {
        #[command(flatten)]
        args: HostArgs,
        #[command(flatten)]
        choices: SkirmishArgs,
    },
    Join(JoinArgs),
    Rejoin(RejoinArgs),
    #[command(subcommand)]
    Replay(ReplayCommand),
    Rules(rules::Args),
    Stress(stress::Args),
    Paths(paths::Args),
    /// Run real peers on a simulated network, in virtual time
    Lab(lab::Args),
    /// Play seeded matches through faults, and check that they survive
    Soak {
        /// The game that the peers play
        #[arg(long, default_value = "arena")]
        game: GameName,
        #[command(flatten)]
        args: SoakArgs,
    },
    Check(CheckArgs),
    Completions(CompletionsArgs),
}

fn main() -> ExitCode {
    let Arguments { command, output } = match warstep_cli::parse_arguments() {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    let _log_guard = warstep_cli::start_logging(output);
    let result = match command {
        Some(command) => run(command, output),
        None if window::for_matches().is_some() => window::menu().map(|()| {
            output.print_json("result", serde_json::json!({}));
            ExitCode::SUCCESS
        }),
        None => demo::run(&demo::Args::default(), output),
    };
    warstep_cli::finish(result, output)
}

fn run(mut command: Command, output: Output) -> anyhow::Result<ExitCode> {
    if let Some(peer) = get_new_peer(&mut command).filter(|peer| !peer.headless) {
        peer.name = peer.name.take().or_else(window::preferred_name);
    }
    let window = window::for_matches();
    Ok(match command {
        Command::Demo(args) => demo::run(&args, output)?,
        Command::Play { args, choices } => {
            args.settings.refuse_on_resume(&choices.list_options())?;
            args.run(output, &|settings| choices.apply(&mut settings.setup), window)?
        }
        Command::Host { args, choices } => {
            args.settings.refuse_on_resume(&choices.list_options())?;
            args.run(output, &|settings| choices.apply(&mut settings.setup), window)?
        }
        Command::Join(args) => args.run(output, window)?,
        Command::Rejoin(args) => args.run(output, window)?,
        Command::Replay(command) => run_replay(&command, output)?,
        Command::Rules(args) => rules::run(args, output)?,
        Command::Stress(args) => stress::run(&args, output)?,
        Command::Paths(args) => paths::run(&args, output).map(|()| ExitCode::SUCCESS)?,
        Command::Lab(args) => lab::run(&args, output)?,
        Command::Soak { game: GameName::Arena, args } => args.run::<Arena>(output, &|_| Ok(()))?,
        Command::Soak { game: GameName::Skirmish, args } => args
            .run::<Skirmish>(output, &|settings| {
                SkirmishArgs::default().apply(&mut settings.setup)
            })?,
        Command::Check(args) => {
            check::run::<Skirmish>(&args, output, skirmish_args::create_check_setup, |path| {
                Ok(skirmish_args::check_file(path, &args.files)?)
            })?
        }
        Command::Completions(args) => args.run(Arguments::command(), output)?,
    })
}

/// The options of a peer that is about to choose its name. A rejoining one keeps its seat's.
fn get_new_peer(command: &mut Command) -> Option<&mut PeerArgs> {
    match command {
        Command::Play { args, .. } => Some(&mut args.peer),
        Command::Host { args, .. } => Some(&mut args.peer),
        Command::Join(args) => Some(&mut args.peer),
        _ => None,
    }
}

fn run_replay(command: &ReplayCommand, output: Output) -> anyhow::Result<ExitCode> {
    let no_viewer = |_| anyhow::bail!("the viewer shows only the skirmish");
    match command.game().as_deref() {
        Some(Arena::NAME) => replay::run::<Arena>(command, output, no_viewer),
        Some(FloatArena::NAME) => replay::run::<FloatArena>(command, output, no_viewer),
        _ => replay::run::<Skirmish>(command, output, |log| window::replay(&log)),
    }
}

//! The `rules` commands, for each of the games that this program holds.

use std::process::ExitCode;

use warstep_arena::Arena;
use warstep_cli::rules::{RulesCommand, print_rules, print_totals};
use warstep_cli::{Error, Output};
use warstep_engine::Game;
use warstep_replays::rules::load_module_file;
use warstep_skirmish::Skirmish;

use crate::lab::GameName;
use crate::skirmish_args::create_check_setup;

/// List, install and freeze the rules that play the replays of each release
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// The game [default: both for list, the module's for install, and skirmish for freeze]
    #[arg(long, global = true)]
    game: Option<GameName>,
    #[command(subcommand)]
    command: RulesCommand,
}

pub fn run(Args { game, mut command }: Args, output: Output) -> Result<ExitCode, Error> {
    let game = match (game, &command) {
        (Some(game), _) => game,
        (None, RulesCommand::List) => {
            let results = [print_rules::<Skirmish>(output), print_rules::<Arena>(output)];
            return Ok(print_totals(&results.concat(), output));
        }
        (None, RulesCommand::Install { file, .. })
            if load_module_file(file)?.identity().game == Arena::NAME =>
        {
            GameName::Arena
        }
        (None, _) => GameName::Skirmish,
    };
    if let RulesCommand::Freeze(args) = &mut command {
        let package = if game == GameName::Arena { "warstep-arena" } else { "warstep-skirmish" };
        args.package.get_or_insert_with(|| package.to_owned());
    }
    match game {
        GameName::Arena => command.run::<Arena>(output, |seed| Ok(warstep_arena::setup(seed, 2))),
        GameName::Skirmish => command.run::<Skirmish>(output, create_check_setup),
    }
}

//! The `lab` command, for each of the games that this program holds.

use std::process::ExitCode;

use warstep_arena::{Arena, FLOAT_ORDER, FLOAT_ORDERS, FloatArena};
use warstep_cli::Output;
use warstep_cli::lab::LabArgs;
use warstep_net::lab::{Lab, LabConfig};
use warstep_net::{Error, MatchConfig, Pace};
use warstep_skirmish::Skirmish;

use crate::skirmish_args::SkirmishArgs;
use crate::window::{self, Watched};

/// Each seat orders 100 units at a time, so it needs some more than that.
const UNITS_A_SEAT: u32 = 125;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum GameName {
    /// Held buttons at 60 Hz, with rollback
    Arena,
    /// The RTS; in the lab, a battle in which each seat orders 100 units every 5 s
    Skirmish,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// The game [default: arena, or skirmish with any of its options]
    #[arg(long)]
    game: Option<GameName>,
    /// Keep the arena's positions in floats, which two peers work out in different orders
    #[arg(long)]
    float_order: bool,
    /// Show each peer's copy side by side, with live sliders and keyboard play
    #[arg(long, conflicts_with_all = ["plot", "seconds"])]
    watch: bool,
    #[command(flatten)]
    lab: LabArgs,
    #[command(flatten)]
    choices: SkirmishArgs,
}

pub fn run(args: &Args, output: Output) -> anyhow::Result<ExitCode> {
    let SkirmishArgs { map, units, .. } = &args.choices;
    let has_choices = args.choices.list_options().iter().any(|&(_, is_given)| is_given);
    let arena = |settings: &mut MatchConfig| {
        let setup = warstep_arena::setup(settings.setup.seed, args.lab.peers);
        *settings = MatchConfig::new(setup).with_pace(Pace::Rollback);
        Ok(())
    };
    match (args.game, has_choices, args.float_order) {
        (None | Some(GameName::Arena), false, false) => {
            start::<Arena>(args, args.lab.build_config(&arena)?, output)
        }
        (None | Some(GameName::Arena), false, true) => {
            let mut config = args.lab.build_config(&arena)?;
            config.settings.setup.options.insert(FLOAT_ORDER.into(), FLOAT_ORDERS[0].into());
            config.setup_overrides.insert(FLOAT_ORDER.into(), FLOAT_ORDERS[1].into());
            start::<FloatArena>(args, config, output)
        }
        (None | Some(GameName::Skirmish), _, false) => {
            let usual = map.is_none().then_some(UNITS_A_SEAT * u32::from(args.lab.peers));
            let choices = SkirmishArgs { units: units.or(usual), ..args.choices.clone() };
            start::<Skirmish>(
                args,
                args.lab.build_config(&|it| choices.apply(&mut it.setup))?,
                output,
            )
        }
        _ => {
            let text = "--float-order is the arena's; --map, --content, --scenario and --units are the skirmish's";
            Err(Error::Setting(text.into()).into())
        }
    }
}

fn start<G: Watched>(args: &Args, config: LabConfig, output: Output) -> anyhow::Result<ExitCode> {
    if !args.watch {
        return Ok(args.lab.run::<G>(config, output)?);
    }
    window::lab(Lab::<G>::new(config.clone())?, &config)?;
    output.print_json("result", serde_json::json!({}));
    Ok(ExitCode::SUCCESS)
}

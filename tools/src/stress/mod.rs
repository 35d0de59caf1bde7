//! The `stress` command: times the skirmish's own systems on many units.

mod run;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use peak_alloc::PeakAlloc;
use warstep_cli::Output;
use warstep_cli::escape_csv_text;
use warstep_cli::matches::generate_seed;
use warstep_engine::{Setup, Simulation, Turn, Workers};
use warstep_net::{Match, MatchConfig, PeerConfig};
use warstep_replays::{Destination, Header, Recorder, ensure_absent, save};
use warstep_skirmish::{MAX_UNITS, Script, Skirmish};

use crate::skirmish_args::SkirmishArgs;
use crate::window;
use run::BenchmarkResult;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Long enough for the armies to meet and get a second order.
const FIND_MAX_TICKS: u32 = 240;

/// Time a scenario with many units, on the game's own rules and systems
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// battle, cross or march
    #[arg(long, value_name = "NAME", default_value = "battle")]
    scenario: Script,
    /// How many units; a list runs each in turn
    #[arg(long, value_name = "N", default_value = "10000", value_delimiter = ',', num_args = 1..)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_UNITS)))]
    units: Vec<u32>,
    /// [default: 1200 for battle, 400 for cross, and for march until all have arrived or are late]
    #[arg(long, value_name = "T")]
    ticks: Option<u32>,
    /// Threads never change the result
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// Use only the instructions that every CPU of this kind has, which never changes the result
    #[arg(long)]
    no_simd: bool,
    /// Seeds the map and the game
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// A built-in map or a map file [default: the scenario's own]
    #[arg(long, value_name = "NAME|FILE")]
    map: Option<PathBuf>,
    /// A file of units and buildings, in place of the built-in ones
    #[arg(long, value_name = "FILE")]
    content: Option<PathBuf>,
    /// Write the units at the end as CSV: id,seat,kind,x,y,health
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    dump: Option<PathBuf>,
    /// Write a replay
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Replace the files of --dump and --record if they exist
    #[arg(long)]
    force: bool,
    /// Show the scenario in the window instead of timing it
    #[arg(long)]
    watch: bool,
    /// Find the most units that this machine holds in real time, starting from --units
    #[arg(long, conflicts_with_all = ["watch", "dump", "record"])]
    find_max: bool,
    /// Exit with 1 if the 99th percentile of a tick is longer
    #[arg(long, value_name = "MS", conflicts_with = "watch")]
    max_p99_ms: Option<f64>,
}

pub fn run(args: &Args, output: Output) -> anyhow::Result<ExitCode> {
    args.check_options()?;
    args.dump
        .iter()
        .chain(&args.record)
        .filter(|_| !args.force)
        .try_for_each(|path| ensure_absent(path))?;
    if args.watch {
        args.watch()?;
        output.print_json("result", serde_json::json!({}));
        return Ok(ExitCode::SUCCESS);
    }
    let mut slowest = 0.0_f64;
    for &units in &args.units {
        let figures =
            if args.find_max { args.find_max(units, output)? } else { args.time(units, output)? };
        output.print_event("result", figures.fields(args.scenario), figures.table(args.scenario));
        slowest = slowest.max(figures.tick_ms(99));
    }
    match args.max_p99_ms {
        Some(limit) if slowest > limit => {
            eprintln!(
                "error: the 99th percentile of a tick is {slowest:.3} ms, past the limit of {limit} ms"
            );
            Ok(ExitCode::FAILURE)
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

impl Args {
    fn check_options(&self) -> Result<(), warstep_cli::Error> {
        let has_files = self.dump.is_some() || self.record.is_some();
        let [dump, record] =
            [&self.dump, &self.record].map(|path| std::path::absolute(path.as_ref()?).ok());
        let problem = if self.units.len() > 1 && (self.watch || self.find_max || has_files) {
            "--dump, --record, --watch and --find-max take one number of units"
        } else if self.force && !has_files {
            "--force needs --dump or --record"
        } else if dump.is_some() && dump == record {
            "--dump and --record name the same file"
        } else if self.max_p99_ms.is_some_and(|limit| limit.is_nan() || limit < 0.0) {
            "--max-p99-ms must be a number from 0"
        } else {
            return Ok(());
        };
        Err(warstep_cli::Error::Usage(problem.into()))
    }

    fn setup(&self, units: u32) -> anyhow::Result<Setup> {
        let mut setup = Setup::new(self.seed, 2);
        let (map, content) = (self.map.clone(), self.content.clone());
        SkirmishArgs { map, content, scenario: Some(self.scenario), units: Some(units) }
            .apply(&mut setup)?;
        Ok(setup)
    }

    fn workers(&self) -> anyhow::Result<Workers> {
        let workers = Workers::with_threads(self.threads.into())?;
        Ok(if self.no_simd { workers.without_simd() } else { workers })
    }

    fn time(&self, units: u32, output: Output) -> anyhow::Result<BenchmarkResult> {
        HEAP.reset_peak_usage();
        let mut simulation = Simulation::<Skirmish>::new(&self.setup(units)?)?;
        simulation.set_workers(self.workers()?);
        let mut recorder = self.record.clone().map(|path| {
            let header = Header::new::<Skirmish>(generate_seed(), simulation.setup().clone());
            Recorder::new(Destination::File { path, overwrite: self.force }, header)
        });
        let usual = match self.scenario {
            _ if self.find_max => Some(FIND_MAX_TICKS),
            Script::Battle => Some(1200),
            Script::Cross => Some(400),
            Script::March => None,
        };
        let figures = run::time(
            &mut simulation,
            self.ticks.or(usual),
            self.threads,
            recorder.as_mut(),
            output,
        );
        if let Some(path) = &self.dump {
            self.dump(&mut simulation, path)?;
        }
        if let Some(mut recorder) = recorder {
            // A replay holds whole turns.
            if simulation.tick_in_turn() != 0 {
                simulation.run_turn(&Turn::default());
                recorder.record(
                    simulation.game(),
                    &Turn::default(),
                    simulation.checksum(),
                    simulation.snapshot(),
                );
            }
            recorder.finish(simulation.game(), simulation.snapshot());
            recorder.take_error().map_or(Ok(()), Err)?;
        }
        Ok(figures)
    }

    /// The cost of a unit changes slowly, so each run predicts the next. Gives the largest that held.
    fn find_max(&self, mut units: u32, output: Output) -> anyhow::Result<BenchmarkResult> {
        let (mut held, mut too_many) = (None::<BenchmarkResult>, MAX_UNITS + 1);
        for _ in 0..8 {
            let figures = self.time(units, output)?;
            let load = figures.load();
            output.print_event(
                "attempt",
                figures.fields(self.scenario),
                format_args!("{units} units take {:.0}% of real time", load * 100.0),
            );
            if load <= 1.0 {
                held = Some(figures)
            } else {
                too_many = units
            }
            let least = held.as_ref().map_or(1, |held| held.units);
            units = ((f64::from(units) * 0.98 / load) as u32).min(too_many - 1).max(2);
            if f64::from(units) < f64::from(least) * 1.03 {
                break;
            }
        }
        held.context("no number of units ran in real time")
    }

    fn dump(&self, simulation: &mut Simulation<Skirmish>, path: &Path) -> anyhow::Result<()> {
        let mut units = simulation.view(None).units;
        units.sort_unstable_by_key(|unit| unit.id);
        let content = &simulation.game().rules().content;
        Ok(save(path, self.force, |file| {
            let mut table = csv::Writer::from_writer(file);
            table
                .write_record(["id", "seat", "kind", "x", "y", "health"])
                .map_err(io::Error::from)?;
            for unit in units {
                let (x, y) = (unit.position.x.to_num::<f64>(), unit.position.y.to_num::<f64>());
                let kind = escape_csv_text(&content[unit.kind].name);
                table
                    .serialize((unit.id.to_bits(), unit.id.owner(), kind, x, y, unit.health))
                    .map_err(io::Error::from)?;
            }
            Ok(table.flush()?)
        })?)
    }

    fn watch(&self) -> anyhow::Result<()> {
        let Some(window) = window::for_matches() else {
            bail!("--watch needs a display, and a build with the window")
        };
        let mut settings = MatchConfig::new(self.setup(self.units[0])?);
        settings.setup.players[1].bot = Some(0);
        settings.turns = self.ticks.map(|ticks| ticks.div_ceil(settings.setup.turn_ticks.into()));
        let options = PeerConfig {
            workers: self.workers()?,
            record: self.record.clone(),
            overwrite: self.force,
            ..PeerConfig::default()
        };
        window(Match::solo(settings, options)?)
    }
}

//! The `soak` command.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde_json::json;
use warstep_engine::{Game, Setup};
use warstep_net::MatchConfig;
use warstep_net::lab::{find_peer_counts, soak};

use crate::error::to_exit_code;
use crate::output::print_error;
use crate::{Error, Output};

/// A soak of this many seeds, with three peers or more, must reach every state and transition.
const MIN_COVERAGE_RUNS: u64 = 1000;

/// Play seeded matches through faults, and check that they survive
#[derive(Clone, Debug, clap::Args)]
pub struct SoakArgs {
    /// The seeds, from A up to but not including B; or one seed, whose event log is then printed
    #[arg(long, value_name = "A..B", default_value = "0..100", value_parser = parse_seeds)]
    pub seeds: Range<u64>,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let parse = || match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().and_then(|seed: u64| Some(seed..seed.checked_add(1)?)),
    };
    parse().filter(|seeds| !seeds.is_empty()).ok_or("expected one seed, or A..B with A below B")
}

impl SoakArgs {
    /// Runs `soak`, on every core.
    pub fn run<G: Game>(
        &self,
        output: Output,
        prepare: &(dyn Fn(&mut MatchConfig) -> anyhow::Result<()> + Sync),
    ) -> Result<ExitCode, Error> {
        let setup = |setup: Setup| {
            let mut config = MatchConfig::new(setup);
            prepare(&mut config).map(|()| config.setup).map_err(|error| format!("{error:#}"))
        };
        let peer_counts = find_peer_counts::<G>(&setup).map_err(|reason| {
            Error::Callback(anyhow::anyhow!("the match cannot start: {reason}"))
        })?;
        let run_count = self.seeds.end - self.seeds.start;
        let (bar, coverage) =
            (output.create_progress_bar("seeds", run_count), Mutex::new(BTreeMap::<_, u64>::new()));
        let run_seed = |seed: u64| {
            let run = soak::<G>(seed, &setup, &peer_counts);
            bar.inc(1);
            if run_count == 1 {
                run.event_log.iter().for_each(|line| output.print_text(line));
            }
            let mut coverage = coverage.lock().unwrap_or_else(PoisonError::into_inner);
            run.coverage
                .into_iter()
                .for_each(|(name, count)| *coverage.entry(name).or_default() += count);
            let fault = run.fault?;
            output.print_json("failure", json!({ "seed": seed, "error": fault }));
            bar.suspend(|| print_error(&format!("seed {seed}: {fault}")));
            Some(seed)
        };
        let failures: Vec<u64> = self.seeds.clone().into_par_iter().filter_map(run_seed).collect();
        drop(bar);
        let coverage = coverage.into_inner().unwrap_or_else(PoisonError::into_inner);
        coverage
            .iter()
            .filter(|_| run_count > 1)
            .for_each(|(name, count)| output.print_text(format!("{count:9}  {name}")));
        let unreached = Vec::from_iter(
            coverage.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name),
        );
        let must_cover =
            run_count >= MIN_COVERAGE_RUNS && peer_counts.iter().any(|&count| count >= 3);
        let lacks_coverage = must_cover && !unreached.is_empty();
        if lacks_coverage {
            print_error(&format!("never reached: {}", unreached.join(", ")));
        }
        let fields = json!({ "runs": run_count, "failures": failures, "coverage": coverage, "unreached": unreached });
        output.print_event(
            "result",
            fields,
            format!("{run_count} runs, {} failures", failures.len()),
        );
        Ok(to_exit_code(failures.is_empty() && !lacks_coverage))
    }
}

//! The `lab` command.

mod plot;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use warstep_engine::{Game, Seat, Setup};
use warstep_net::lab::{Lab, LabConfig, LabReport, LinkConfig};
use warstep_net::{InputDelay, MatchConfig};

use crate::error::to_exit_code;
use crate::matches::{PaceArgs, Prepare};
use crate::{Error, Output};

/// Run real peers on a simulated network, in virtual time
#[derive(Clone, Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct LabArgs {
    /// Peers, each with a seat
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(2..=8))]
    pub peers: u8,
    /// How soon commands run.
    #[command(flatten)]
    pub pace: PaceArgs,
    /// Ticks in a second [default: the game's]
    #[arg(long, value_name = "H")]
    pub hz: Option<u16>,
    /// Ticks in a turn [default: the pace's]
    #[arg(long, value_name = "K")]
    pub turn_ticks: Option<u8>,
    /// Every seat's delay in turns
    #[arg(long, value_name = "D|auto", default_value = "auto")]
    pub delay: InputDelay,
    /// One-way latency
    #[arg(long, value_name = "MS", default_value_t = 50)]
    pub latency: u32,
    /// Each packet takes up to this much more or less
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub jitter: u32,
    /// Lost packets
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    pub loss: f64,
    /// Losses come in bursts of this length
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub burst: u32,
    /// Give one seat's links their own latency and loss
    #[arg(long, value_name = "SEAT:MS:PERCENT", value_parser = parse_bad_seat)]
    pub bad_seat: Option<(u8, u32, f64)>,
    /// Virtual time to run for
    #[arg(long, value_name = "S", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=86_400))]
    pub seconds: u32,
    /// Seeds the game and the network
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Compare checksums only every N turns
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub checksum_every: u32,
    /// Draw each peer's ticks: a bar for those simulated again, red for a stall
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Let --plot replace a file
    #[arg(long, requires = "plot")]
    pub force: bool,
}

fn parse_bad_seat(text: &str) -> Result<(u8, u32, f64), &'static str> {
    let parse = || {
        let [seat, latency, loss] = Vec::from_iter(text.split(':'))[..] else { return None };
        Some((seat.parse().ok()?, latency.parse().ok()?, loss.parse().ok()?))
    };
    parse().ok_or("expected a seat, a latency and a loss, such as 7:600:5")
}

impl LabArgs {
    /// The experiment that the options describe.
    pub fn build_config(&self, prepare: Prepare<'_>) -> Result<LabConfig, Error> {
        let mut settings = MatchConfig::new(Setup::new(self.seed, self.peers));
        prepare(&mut settings).map_err(Error::Callback)?;
        let mut settings = self.pace.apply(settings);
        settings.setup.tick_hz = self.hz.unwrap_or(settings.setup.tick_hz);
        settings.setup.turn_ticks = self.turn_ticks.unwrap_or(settings.setup.turn_ticks);
        settings.setup.validate().map_err(|error| Error::Usage(error.0))?;
        if settings.rollback == 0 || settings.setup.turn_ticks > 1 {
            settings.set_turn_ticks(settings.setup.turn_ticks);
        }
        let link = LinkConfig {
            latency_ms: self.latency,
            jitter_ms: self.jitter,
            loss_percent: self.loss,
            burst_ms: self.burst,
            ..LinkConfig::default()
        };
        let bad_seat = self.bad_seat.map(|(seat, latency_ms, loss_percent)| {
            (Seat(seat), LinkConfig { latency_ms, loss_percent, ..link })
        });
        let (delay, checksum_every) = (self.delay, self.checksum_every);
        Ok(LabConfig { delay, link, bad_seat, checksum_every, ..LabConfig::new(settings) })
    }

    /// Runs the experiment, and reports its metrics. A desync ends it early, as a failure.
    pub fn run<G: Game>(&self, config: LabConfig, output: Output) -> Result<ExitCode, Error> {
        if let Some(path) = self.plot.as_deref().filter(|_| !self.force) {
            warstep_replays::ensure_absent(path)?;
        }
        let mut lab = Lab::<G>::new(config)?;
        let bar = output.create_progress_bar("seconds", self.seconds.into());
        for _ in 0..self.seconds {
            lab.advance(Duration::from_secs(1));
            bar.inc(1);
            if lab.get_desync().is_some() || lab.get_crash().is_some() {
                break;
            }
        }
        drop(bar);
        if let Some(path) = &self.plot {
            let svg = plot::render_svg(&Vec::from_iter(
                (0..lab.count_peers()).map(|peer| lab.get_samples(peer)),
            ));
            warstep_replays::save(path, self.force, |file| Ok(file.write_all(svg.as_bytes())?))?;
        }
        if let Some(crash) = lab.get_crash() {
            return Err(warstep_replays::Error::Crash(crash.clone()).into());
        }
        let report = lab.build_report();
        lab.get_desync().into_iter().for_each(|desync| output.print_text(desync));
        output.print_event("result", json!(report), format_table(&report));
        Ok(to_exit_code(report.desync_tick.is_none()))
    }
}

fn format_table(report: &LabReport) -> String {
    let mut lines = vec![
        "peer  stalled  ticks/s  rollbacks/s  mean  deepest  delay  click ms  sent B/s".to_owned(),
    ];
    lines.extend(report.peers.iter().enumerate().map(|(peer, metrics)| {
        format!(
            "{peer:4} {:7.2}% {:8.2} {:12.2} {:5.1} {:8} {:6} {:9.0} {:9.0}",
            metrics.stall_share * 100.0,
            metrics.ticks_per_s,
            metrics.rollbacks_per_s,
            metrics.rollback_mean,
            metrics.rollback_max,
            metrics.delay,
            metrics.click_to_action_ms,
            metrics.wire_bytes_per_s,
        )
    }));
    lines.extend(report.desync_tick.map(|tick| format!("The checksums differ at tick {tick}")));
    lines.join("\n")
}

//! Times one run of a scenario.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use warstep_cli::Output;
use warstep_engine::{Simulation, Turn};
use warstep_replays::Recorder;
use warstep_skirmish::{Script, Skirmish, TICK_HZ};

/// What one run measured.
pub struct BenchmarkResult {
    pub units: u32,
    pub threads: u16,
    pub peak_bytes: usize,
    /// Every tick's time, from the quickest to the slowest.
    ticks: Vec<Duration>,
    systems: Vec<(&'static str, Duration)>,
    unit_ticks: u64,
    engaged_ticks: u64,
    deaths: u64,
    arrived: u32,
    checksum: u64,
}

/// Runs `ticks` ticks, or with `None` a march until every unit has arrived or is late.
pub fn time(
    simulation: &mut Simulation<Skirmish>,
    ticks: Option<u32>,
    threads: u16,
    mut recorder: Option<&mut Recorder<Skirmish>>,
    output: Output,
) -> BenchmarkResult {
    let (units, turn) = (simulation.units(), Turn::default());
    let (mut times, mut systems) = (Vec::new(), Vec::new());
    let (mut unit_ticks, mut engaged_ticks) = (0, 0);
    let progress =
        output.create_progress_bar(&format!("{units} units"), ticks.unwrap_or(units).into());
    while ticks
        .map_or_else(|| simulation.state().marching() > 0, |ticks| simulation.game_ticks() < ticks)
    {
        let began = Instant::now();
        let (mut last, mut index) = (began, 0);
        let mut lap = |name: &'static str| {
            if index == systems.len() {
                systems.push((name, Duration::ZERO));
            }
            let now = Instant::now();
            systems[index].1 += now - last;
            (last, index) = (now, index + 1);
        };
        simulation.tick_probed(&turn, &mut |name, _| lap(name));
        let checksum = (simulation.tick_in_turn() == 0).then(|| simulation.checksum());
        lap("checksum");
        times.push(last - began);

        if let (Some(recorder), Some(checksum)) = (&mut recorder, checksum) {
            recorder.record(simulation.game(), &turn, checksum, simulation.snapshot());
        }
        unit_ticks += u64::from(simulation.units());
        engaged_ticks += simulation.state().engaged() as u64;
        progress.set_position(
            ticks.map_or(simulation.state().arrived(), |_| simulation.game_ticks()).into(),
        );
    }
    times.sort_unstable();
    BenchmarkResult {
        units,
        threads,
        peak_bytes: super::HEAP.peak_usage(),
        ticks: times,
        systems,
        unit_ticks,
        engaged_ticks,
        deaths: simulation.state().deaths(),
        arrived: simulation.state().arrived(),
        checksum: simulation.checksum(),
    }
}

impl BenchmarkResult {
    /// The time that this many in a hundred of the ticks stayed within.
    pub fn tick_ms(&self, percentile: usize) -> f64 {
        let rank = (self.ticks.len() * percentile).div_ceil(100);
        self.ticks.get(rank.saturating_sub(1)).map_or(0.0, |time| time.as_secs_f64() * 1e3)
    }

    /// The share of real time that the ticks took.
    pub fn load(&self) -> f64 {
        self.total().as_secs_f64() * f64::from(TICK_HZ) / self.ticks.len().max(1) as f64
    }

    fn total(&self) -> Duration {
        self.ticks.iter().sum()
    }

    fn ns_a_unit(&self, time: Duration) -> f64 {
        time.as_secs_f64() * 1e9 / self.unit_ticks.max(1) as f64
    }

    fn engaged_share(&self) -> f64 {
        self.engaged_ticks as f64 / self.unit_ticks.max(1) as f64
    }

    fn arrived_share(&self) -> f64 {
        f64::from(self.arrived) / f64::from(self.units)
    }

    pub fn fields(&self, script: Script) -> Value {
        let systems =
            self.systems.iter().map(|&(name, time)| (name.to_owned(), self.ns_a_unit(time).into()));
        json!({
            "scenario": script.to_string(),
            "units": self.units,
            "threads": self.threads,
            "peak_bytes": self.peak_bytes,
            "ticks": self.ticks.len(),
            "unit_ticks": self.unit_ticks,
            "ns_per_unit_tick": self.ns_a_unit(self.total()),
            "tick_ms_p50": self.tick_ms(50),
            "tick_ms_p99": self.tick_ms(99),
            "tick_ms_max": self.tick_ms(100),
            "engaged_share": self.engaged_share(),
            "deaths": self.deaths,
            "arrived_share": (script == Script::March).then(|| self.arrived_share()),
            "checksum": format!("{:016x}", self.checksum),
            "systems": Map::from_iter(systems),
        })
    }

    pub fn table(&self, script: Script) -> String {
        let Self { units, threads, deaths, checksum, .. } = *self;
        let (ticks, total) = (self.ticks.len(), self.ns_a_unit(self.total()));
        let mut lines = vec![format!("{script}: {units} units, {ticks} ticks, threads: {threads}")];
        for &(name, time) in &self.systems {
            let ns = self.ns_a_unit(time);
            lines.push(format!("  {name:<10}{ns:7.1} ns {:4.0}%", ns * 100.0 / total));
        }
        let [median, p99, worst] = [50, 99, 100].map(|percentile| self.tick_ms(percentile));
        lines.push(format!(
            "  {:<10}{total:7.1} ns a unit a tick, {:.1}% of real time",
            "all",
            self.load() * 100.0
        ));
        lines.push(format!(
            "  a tick: median {median:.2} ms, 99th percentile {p99:.2} ms, worst {worst:.2} ms"
        ));
        lines.push(match script {
            Script::Battle => format!(
                "  {:.0}% had a target in range; {deaths} died",
                self.engaged_share() * 100.0
            ),
            Script::March => format!("  {:.2}% arrived in time", self.arrived_share() * 100.0),
            Script::Cross => "  --dump gives the places that they reached".into(),
        });
        lines.push(format!(
            "  {:.1} MB of heap at most; checksum {checksum:016x}",
            self.peak_bytes as f64 / 1e6
        ));
        lines.join("\n")
    }
}

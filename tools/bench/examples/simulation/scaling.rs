//! How a battle's cost and memory grow with its units, and how even its ticks are.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use peak_alloc::PeakAlloc;
use plotters::prelude::*;
use warstep_engine::rts::{Fog, Footprint, Grid, Paths};
use warstep_engine::{Rng, Simulation, Turn, Workers};
use warstep_skirmish::{Script, Skirmish};

use crate::scenarios::start_with;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Long enough for two mass orders after the first.
const TICKS: u32 = 440;
const SIZES: [u32; 7] = [1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000];

/// Each tick's time in milliseconds.
struct Ticks(Vec<f64>);

impl Ticks {
    fn of(simulation: &mut Simulation<Skirmish>) -> Self {
        Self(Vec::from_iter((0..TICKS).map(|_| {
            let began = Instant::now();
            simulation.tick(&Turn::default());
            black_box((simulation.tick_in_turn() == 0).then(|| simulation.checksum()));
            began.elapsed().as_secs_f64() * 1e3
        })))
    }

    /// Runs of one seed do the same work in each tick, so any more than the least is the machine's.
    fn least(self, other: Self) -> Self {
        Self(self.0.into_iter().zip(other.0).map(|(a, b)| a.min(b)).collect())
    }

    fn ns_a_unit(&self, units: u32) -> f64 {
        self.0.iter().sum::<f64>() * 1e6 / f64::from(TICKS) / f64::from(units)
    }

    fn spread(&self) -> String {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let [median, p99, worst] =
            [50, 99, 100].map(|percent| sorted[(sorted.len() * percent).div_ceil(100) - 1]);
        format!("median {median:.2} ms, p99 {:.2}x, worst {:.2}x", p99 / median, worst / median)
    }
}

/// Times three battles for each number of threads, taking turns.
fn time<const N: usize>(units: u32, threads: [usize; N]) -> [Ticks; N] {
    let run = |threads: usize| {
        let mut simulation = start_with(Script::Battle, units);
        simulation.set_workers(Workers::with_threads(threads).expect("the threads start"));
        Ticks::of(&mut simulation)
    };
    let mut rounds = [(); 3].map(|()| threads.map(run).into_iter());
    [(); N].map(|()| {
        rounds.iter_mut().flat_map(Iterator::next).reduce(Ticks::least).expect("there are rounds")
    })
}

/// What the map takes with no unit on it: its cells, sectors, empty grid and two teams' fog.
fn map_bytes(units: u32) -> usize {
    let simulation = start_with(Script::Battle, units);
    let (map, before) = (&simulation.game().rules().map, HEAP.current_usage());
    let size = [map.width, map.height];
    let _held = black_box((
        map.clone(),
        Paths::new(map.terrain()),
        Grid::new(size),
        [size; 2].map(Fog::new),
    ));
    HEAP.current_usage() - before
}

/// The longest time, in milliseconds, to mend a battle's paths for a building that comes or goes.
fn mending_ms(units: u32) -> f64 {
    let mut simulation = start_with(Script::Battle, units);
    Ticks::of(&mut simulation);
    let (mut paths, mut rng) = (simulation.game().paths().clone(), Rng::new(1));
    let size = paths.terrain().size();
    let mut mend = |obstacles: &[Footprint]| {
        let began = Instant::now();
        paths.set_obstacles(obstacles);
        began.elapsed().as_secs_f64() * 1e3
    };
    let sites =
        (0..100).map(|_| Footprint { corner: size.map(|side| rng.below(side) as i32), size: 4 });
    sites.map(|site| mend(&[site]).max(mend(&[]))).fold(0.0, f64::max)
}

pub fn report(dodgy_ns: f64, plot: &Path) -> anyhow::Result<()> {
    let mut costs = Vec::new();
    for units in SIZES {
        let floor = HEAP.current_usage() + map_bytes(units);
        HEAP.reset_peak_usage();
        let [ticks] = time(units, [1]);
        let (ns, bytes) = (ticks.ns_a_unit(units), (HEAP.peak_usage() - floor) / units as usize);
        println!(
            "{units:7} units {ns:6.1} ns a unit, {bytes} B beyond the map; {}",
            ticks.spread()
        );
        costs.push((f64::from(units), ns));
    }
    let [one, two] = time(100_000, [1, 2]);
    println!(
        "100000 units on two threads: {:.2}x; {}",
        one.ns_a_unit(1) / two.ns_a_unit(1),
        two.spread()
    );
    println!("a building placed or lost among 100000 units: at most {:.2} ms", mending_ms(100_000));
    draw(&costs, dodgy_ns, plot)
}

fn draw(costs: &[(f64, f64)], dodgy_ns: f64, path: &Path) -> anyhow::Result<()> {
    let picture = SVGBackend::new(path, (720, 380)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut chart = (ChartBuilder::on(&picture).margin(30).set_left_and_bottom_label_area_size(50))
        .build_cartesian_2d((1e3..1e6).log_scale(), 0.0..dodgy_ns * 1.15)?;
    let (font, whole) = (("sans-serif", 16), |value: &f64| format!("{value:.0}"));
    (chart.configure_mesh().max_light_lines(0).label_style(font))
        .x_desc("units")
        .y_desc("ns a unit a tick, one thread")
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .draw()?;
    let peer = vec![(1e3, dodgy_ns), (1e6, dodgy_ns)];
    for (name, points, colour) in [
        ("dodgy_2d: avoidance alone, as measured at 10,000 units", peer, RGBColor(213, 94, 0)),
        ("Warstep: the whole tick of a battle", costs.to_vec(), RGBColor(0, 114, 178)),
    ] {
        let above = (1.1e3, points[0].1 + dodgy_ns / 10.0);
        chart.draw_series([Text::new(name, above, font.into_font().color(&colour))])?;
        chart.draw_series(LineSeries::new(points, colour.stroke_width(3)))?;
    }
    Ok(picture.present()?)
}

//! The simulation beside its peers. Every figure is a ratio of two timings from this one run.

mod avoidance;
mod routes;
mod scaling;
mod scenarios;
mod snapshots;

use std::path::PathBuf;

use clap::Parser;
use warstep_skirmish::Script;

/// Times Warstep's simulation beside dodgy_2d, hecs with rmp-serde, and pathfinding
#[derive(Parser)]
struct Args {
    /// Moving AI maps to route on, each with its `.scen` file beside it
    maps: Vec<PathBuf>,
    /// Also time battles of up to a million units, and plot their cost in this SVG file
    #[arg(long, value_name = "FILE")]
    scaling: Option<PathBuf>,
}

/// The quickest of three runs, as noise only ever adds time.
fn best<T>(mut run: impl FnMut() -> (f64, T)) -> (f64, T) {
    (0..3).map(|_| run()).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three runs")
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let (dodgy, quality) =
        best(|| avoidance::cross(&scenarios::places(&mut scenarios::start(Script::Cross))));
    println!("dodgy_2d, avoidance alone   {dodgy:7.1} ns a unit           {quality}");
    let (cross, quality) = best(scenarios::cross);
    println!(
        "cross, the whole tick       {cross:7.1} ns a unit  {:5.2}x   {quality}",
        dodgy / cross
    );
    let (battle, ()) = best(|| (scenarios::run(&mut scenarios::start(Script::Battle), 1200), ()));
    println!("battle, the whole tick      {battle:7.1} ns a unit  {:5.2}x", dodgy / battle);
    println!("an 8-tick rollback          {:7.2} ordinary ticks", scenarios::rollback());
    let ((ours, ()), (theirs, ())) =
        (best(|| (snapshots::ours(), ())), best(|| (snapshots::theirs(), ())));
    println!("hecs through rmp-serde      {theirs:7.1} µs");
    println!("save, restore and checksum  {ours:7.1} µs         {:5.2}x", theirs / ours);
    args.maps.iter().try_for_each(|map| routes::compare(map))?;
    args.scaling.map_or(Ok(()), |plot| scaling::report(dodgy, &plot))
}

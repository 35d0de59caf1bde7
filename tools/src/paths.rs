//! `warstep paths`: routes from the units' own pathfinder, for a Moving AI map and its queries.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use warstep_cli::Output;
use warstep_engine::Vec2;
use warstep_engine::rts::Paths;
use warstep_skirmish::{Map, Query};

use crate::skirmish_args::read_source;

/// Print the routes that units take, for a map and a file of queries
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A map: Warstep's text format, or a Moving AI `.map`
    map: PathBuf,
    /// A Moving AI `.scen` file of queries
    scenario: PathBuf,
}

pub fn run(args: &Args, output: Output) -> anyhow::Result<()> {
    let map = read_source(&args.map)?.parse(Map::parse)?;
    let queries = read_source(&args.scenario)?.parse(|text| Query::parse_all(text, &map))?;
    let mut paths = Paths::new(map.terrain());
    let (mut spent, mut found, mut length, mut optimal) = (Duration::ZERO, 0, 0.0, Some(0.0));
    let progress = output.create_progress_bar("routes", queries.len() as u64);
    for query in &queries {
        let began = Instant::now();
        let route = paths.route(Vec2::cell_centre(query.from), Vec2::cell_centre(query.to));
        spent += began.elapsed();
        if let Some(route) = &route {
            found += 1;
            length +=
                route.windows(2).map(|leg| leg[0].distance(leg[1]).to_num::<f64>()).sum::<f64>();
            optimal = optimal.zip(query.optimal).map(|(sum, length)| sum + length);
        }
        let cells = |point: &Vec2| [point.x.to_num::<f64>(), point.y.to_num()];
        output.print_json(
            "path",
            json!({ "points": route.map(|route| route.iter().map(cells).collect::<Vec<_>>()) }),
        );
        progress.inc(1);
    }
    drop(progress);
    let comparison =
        optimal.map(|optimal| format!(", where the file gives {optimal:.0}")).unwrap_or_default();
    let us_per_query = spent.as_secs_f64() * 1e6 / queries.len().max(1) as f64;
    output.print_event(
        "result",
        json!({ "us_per_query": us_per_query, "queries": queries.len(), "found": found }),
        format_args!(
            "{found} of {} routes found, at {us_per_query:.0} µs each: {length:.0} cells{comparison}",
            queries.len()
        ),
    );
    Ok(())
}

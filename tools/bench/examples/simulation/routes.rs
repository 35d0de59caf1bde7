//! The units' pathfinder beside the `pathfinding` crate's A*, on a Moving AI map and its queries.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, ensure};
use pathfinding::prelude::astar;
use warstep_engine::Vec2;
use warstep_engine::rts::{Paths, Terrain};
use warstep_skirmish::{Map, Query};

pub fn compare(file: &Path) -> anyhow::Result<()> {
    let read = |path: &Path| fs::read_to_string(path).with_context(|| path.display().to_string());
    let map = Map::parse(&read(file)?)?;
    let queries = Query::parse_all(&read(&file.with_extension("map.scen"))?, &map)?;
    let began = Instant::now();
    let mut paths = Paths::new(map.terrain());
    let routes: Vec<_> = queries
        .iter()
        .map(|it| paths.route(Vec2::cell_centre(it.from), Vec2::cell_centre(it.to)))
        .collect();
    let ours = began.elapsed().as_secs_f64() * 1e6 / queries.len() as f64;

    let terrain = paths.terrain();
    let (mut ratios, mut too_long) = (Vec::new(), 0);
    for (route, query) in routes.iter().zip(&queries) {
        let route = route.as_ref().context("a route was not found")?;
        ensure!(
            route.windows(2).all(|leg| terrain.is_clear(leg[0], leg[1])),
            "a route crosses a wall"
        );
        let length: f64 = route.windows(2).map(|leg| leg[0].distance(leg[1]).to_num::<f64>()).sum();
        let optimal: f64 = query.optimal.unwrap_or_default();
        too_long += usize::from(length > optimal * 1.15 + 2.0);
        ratios.extend((optimal > 0.0).then_some(length / optimal));
    }
    let began = Instant::now();
    let sample = queries.iter().step_by(5);
    sample.clone().for_each(|query| _ = black_box(search(terrain, query)));
    let theirs = began.elapsed().as_secs_f64() * 1e6 / sample.count() as f64;
    println!("{}", file.file_name().unwrap_or_default().display());
    println!("  pathfinding's A*          {theirs:7.1} µs");
    println!(
        "  a route, set-up included  {ours:7.1} µs         {:5.2}x   mean {:.4} of optimal, worst {:.3}, {too_long} too long",
        theirs / ours,
        ratios.iter().sum::<f64>() / ratios.len() as f64,
        ratios.iter().copied().fold(0.0, f64::max),
    );
    Ok(())
}

fn search(terrain: &Terrain, query: &Query) -> Option<u32> {
    const STEPS: [[i32; 2]; 8] =
        [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]];
    let successors = |&[x, y]: &[i32; 2]| {
        let allowed = move |&[dx, dy]: &[i32; 2]| {
            [[x + dx, y + dy], [x + dx, y], [x, y + dy]].iter().all(|&it| terrain.is_open(it))
        };
        STEPS
            .into_iter()
            .filter(allowed)
            .map(move |[dx, dy]| ([x + dx, y + dy], if dx * dy == 0 { 1000 } else { 1414 }))
    };
    let estimate = |&[x, y]: &[i32; 2]| {
        let (dx, dy) = (x.abs_diff(query.to[0]), y.abs_diff(query.to[1]));
        dx.max(dy) * 1000 + dx.min(dy) * 414
    };
    astar(&query.from, successors, estimate, |&cell| cell == query.to).map(|(_, cost)| cost)
}

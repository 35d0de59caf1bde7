//! `stress` and `paths`.

use std::fs;

use serde_json::json;

use super::*;

#[test]
fn stress_gives_one_checksum_on_any_threads_and_its_replay_has_it_too() {
    let home = TempDir::new().unwrap();
    let run = |arguments: &str| Process::start(home.path(), arguments).finish(0);
    let alone = run("stress --units 9000 --ticks 40 --record battle.wsr");
    assert_eq!(alone["unit_ticks"], 9000 * 40);
    assert!(alone["systems"]["steering"].as_f64() > Some(0.0));
    let shared = run("stress --units 9000 --ticks 40 --threads 3 --no-simd");
    assert_eq!(shared["checksum"], alone["checksum"]);
    assert_eq!(run("replay verify battle.wsr")["checksum"], alone["checksum"]);
    assert_ne!(run("stress --units 9000 --ticks 40 --seed 2")["checksum"], alone["checksum"]);
}

#[test]
fn stress_dumps_the_units_and_overwrites_nothing() {
    let home = TempDir::new().unwrap();
    let dump = "stress --scenario cross --units 50 --ticks 0 --dump units.csv";
    Process::start(home.path(), dump).finish(0);
    let table = fs::read_to_string(home.path().join("units.csv")).unwrap();
    assert_eq!(
        (table.lines().next(), table.lines().count()),
        (Some("id,seat,kind,x,y,health"), 51)
    );
    let refused = Process::start(home.path(), dump).finish(1);
    assert!(refused["error"].to_string().contains("exists already"));
    Process::start(home.path(), "stress --units 500 --ticks 5 --max-p99-ms 0").finish(1);
}

#[test]
fn paths_goes_round_a_wall_and_gives_null_where_there_is_no_way() {
    let home = TempDir::new().unwrap();
    let map = "type octile\nheight 3\nwidth 7\nmap\n..@..@.\n..@..@.\n.....@.\n";
    let queries = "version 1\n0 a.map 7 3 0 0 4 0 6.83\n0 a.map 7 3 0 0 6 0 0\n";
    fs::write(home.path().join("a.map"), map).unwrap();
    fs::write(home.path().join("a.scen"), queries).unwrap();
    let mut paths = Process::start(home.path(), "paths a.map a.scen");
    assert_eq!(paths.finish(0)["found"], 1);
    let points = paths.events[0]["points"].as_array().unwrap();
    assert_eq!([&points[0], &points[points.len() - 1]], [&json!([0.5, 0.5]), &json!([4.5, 0.5])]);
    assert!(points.iter().any(|point| point[1] == 2.5));
    assert!(paths.events[1]["points"].is_null());
}

//! The tutorial's games play, and its page shows their real code.

#[path = "../examples/tug.rs"]
#[expect(dead_code, reason = "only the game is tested here, not its command line")]
mod tug;

use std::time::Duration;

use warstep_engine::check::Check;
use warstep_engine::{Game, Id, Seat, Setup, Simulation, Turn, Vec2};
use warstep_net::lab::{Lab, LabConfig, LinkConfig};
use warstep_net::{Match, MatchConfig, MatchResult, Pace, PeerConfig, Phase, Speed};
use warstep_replays::{Log, verify};
use warstep_tutorial::{Beacons, Command, View};

const PAGE: &str = include_str!("../../../docs/tutorial.md");
const SOURCES: [&str; 7] = [
    include_str!("../examples/tug.rs"),
    include_str!("../outside/src/main.rs"),
    include_str!("../src/bot.rs"),
    include_str!("../src/lib.rs"),
    include_str!("../src/state.rs"),
    include_str!("../src/systems.rs"),
    include_str!("tutorial.rs"),
];

#[test]
fn beacons_is_deterministic() {
    let passed = Check::new(600).run::<Beacons>(&Setup::new(1, 2)).unwrap();
    assert!(passed.commands > 0);
}

#[test]
fn runners_go_through_the_gates_lift_the_fog_and_take_a_beacon() {
    let mut simulation = Simulation::<Beacons>::new(&Setup::new(1, 2)).unwrap();
    let (everyone, far_beacon) = (simulation.view(None), Vec2::cell_centre([51, 24]));
    let send = Command::Send(everyone.runners.keys().copied().collect(), far_beacon);
    simulation.run_turn(&Turn::of_commands([(Seat(0), send)]));
    let sees_beacon = |view: View| view.fog.unwrap().visible.has(far_beacon.cell());
    assert!(!sees_beacon(simulation.view(Some(Seat(0)))));

    (0..100).for_each(|_| simulation.run_turn(&Turn::default()));
    let view = simulation.view(None);
    for (id, start) in everyone.runners {
        let place = if id.owner() == Seat(0) { far_beacon } else { start };
        assert!(view.runners[&id].is_within(warstep_tutorial::REACH, place), "{id}");
    }
    assert!(view.beacons.contains(&(far_beacon, Some(Seat(0)))));
    assert!(view.scores[0] > 0 && view.scores[1] == 0);
    assert!(sees_beacon(simulation.view(Some(Seat(0)))));
}

#[test]
fn a_command_from_a_hostile_peer_does_no_harm() {
    let mut simulation = Simulation::<Beacons>::new(&Setup::new(1, 8)).unwrap();
    for bits in [i32::MIN, -1, i32::MAX] {
        let ids = (0..16).flat_map(|seat| (0..99).map(move |serial| Id::new(Seat(seat), serial)));
        let send = Command::Send(ids.collect(), Vec2::from_bits(bits, bits));
        simulation.run_turn(&Turn::of_commands([(Seat(7), send)]));
        (0..100).for_each(|_| simulation.run_turn(&Turn::default()));
    }
    assert!(simulation.view(None).runners.values().all(|it| warstep_tutorial::is_open(it.cell())));
}

fn rollback(seed: u64) -> MatchConfig {
    MatchConfig::new(Setup::new(seed, 2)).with_pace(Pace::Rollback)
}

fn rolls_back_and_agrees<G: Game>() {
    let link = LinkConfig { latency_ms: 80, ..LinkConfig::default() };
    let mut lab = Lab::<G>::new(LabConfig { link, ..LabConfig::new(rollback(1)) }).unwrap();
    lab.advance(Duration::from_secs(20));
    assert_eq!(lab.get_desync(), None);
    assert!(lab.build_report().peers.iter().any(|peer| peer.rollbacks_per_s > 0.0));
}

/// Two peers play to a win over loopback, and each one's replay gives the same end.
fn is_won_and_replayed<G: Game>() {
    let folder = tempfile::tempdir().unwrap();
    let options = |name: &str| PeerConfig {
        listen: "127.0.0.1:0".parse().ok(),
        record: Some(folder.path().join(name)),
        data_directory: None,
        headless: true,
        auto_start: true,
        ..PeerConfig::default()
    };
    let mut settings = rollback(2);
    settings.speed = Speed::Max;
    let host = Match::<G>::host(settings, options("host")).unwrap();
    let guest = Match::<G>::join(&wait_for(|| host.status().invite.clone()), options("guest"));
    let ends = [&host, &guest.unwrap()].map(|peer| {
        wait_for(|| match &peer.status().phase {
            Phase::Over(summary) => Some(summary.clone()),
            Phase::Failed(reason) => panic!("{reason}"),
            _ => None,
        })
    });
    for MatchResult { replay, outcome, .. } in &ends {
        let verified = verify::<G>(&Log::open(replay.as_ref().unwrap()).unwrap()).unwrap();
        assert_eq!((verified.checksum, verified.outcome), (ends[0].checksum, *outcome));
        assert!(verified.complete && outcome.is_some());
    }
}

fn wait_for<T>(poll: impl Fn() -> Option<T>) -> T {
    let polls = (0..12_000).inspect(|_| std::thread::sleep(Duration::from_millis(5)));
    polls.filter_map(|_| poll()).next().expect("it happens within a minute")
}

#[test]
fn beacons_plays_over_a_network() {
    rolls_back_and_agrees::<Beacons>();
    is_won_and_replayed::<Beacons>();
}

#[test]
fn tug_plays_over_a_network_in_sixty_lines() {
    assert!(SOURCES[0].lines().count() <= 60);
    rolls_back_and_agrees::<tug::Tug>();
    is_won_and_replayed::<tug::Tug>();
}

#[test]
fn the_page_shows_the_real_code() {
    let flat = |code: &str| Vec::from_iter(code.lines().map(str::trim)).join("\n");
    let blocks =
        Vec::from_iter(PAGE.split("```rust").skip(1).filter_map(|it| it.split_once("```")));
    assert!(!blocks.is_empty());
    for (code, _) in blocks {
        let code = flat(code.trim());
        assert!(SOURCES.iter().any(|source| flat(source).contains(&code)), "not found:\n{code}");
    }
}

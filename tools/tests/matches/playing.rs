//! Matches in which nothing goes wrong.

use super::*;

#[test]
fn eight_processes_agree_on_each_of_1500_turns() {
    let mut party = Party::start("--turns 1500 --speed max --seed 1", &[""; 7]);
    party.assert_all_finish(1500);
    for peer in &mut party.peers {
        assert_eq!(peer.checksums().len(), 1500);
        assert!(peer.event("result")["commands"].as_u64() > Some(100));
    }
}

#[test]
fn a_lone_host_gets_another_side_for_its_battle() {
    Party::start("--scenario battle --units 500 --turns 20 --speed max", &[]).assert_all_finish(20);
}

#[test]
fn the_demo_fights_and_checks_its_replay() {
    let home = TempDir::new().unwrap();
    let result = Process::start(home.path(), "demo --turns 300").finish(0);
    assert_eq!(result["turns"], 300);
    assert!(Path::new(result["replay"].as_str().unwrap()).is_file());
}

#[test]
fn a_spectator_joins_a_running_match_at_the_rollback_pace() {
    let mut party = Party::start(
        "--turns 300 --speed 4 --pace rollback --bots 1 --spectator-delay 0",
        &["--delay 1"],
    );
    assert_eq!(party.peers[1].event("start")["delay"], 1);
    party.peers[1].reach_turn(40);
    let invite = party.peers[1].text("watch", "watch_invite");
    party.add(&format!("join {invite}"));
    assert!(party.peers[2].event("start")["seat"].is_null());
    party.assert_all_finish(300);
}

#[test]
fn a_saved_match_goes_on_under_another_host_with_a_bot_in_the_empty_seat() {
    let mut party = Party::start("--turns 100 --speed max", &["--name Ada --record saved.wsr", ""]);
    let seat = party.peers.iter_mut().position(|peer| peer.finish(0)["replay"] == "saved.wsr");
    let mut party =
        Party::start_in(party.home, "--resume saved.wsr --name Ada --turns 200 --speed max", &[""]);
    party.assert_all_finish(200);
    let host = party.peers.iter_mut().find(|peer| peer.events[0]["event"] == "invite").unwrap();
    assert_eq!(host.event("start")["seat"], seat.unwrap());
    assert_eq!(host.checksums().first_key_value().unwrap().0, &100);
}

#[test]
fn a_nameless_guest_resumes_in_its_own_seat_with_an_invite_from_a_file() {
    let directories = [(); 3].map(|()| TempDir::new().unwrap());
    let start_peers = |host_options: &str, guests: [(usize, &str); 2]| {
        let command =
            format!("host --headless --listen 127.0.0.1:0 --players 3 --speed max {host_options}");
        let mut peers = vec![Process::start(directories[0].path(), &command)];
        let text = format!("\u{feff}{}\r\n", peers[0].text("invite", "invite"));
        for (index, options) in guests {
            let directory = directories[index].path();
            std::fs::write(directory.join("invite.txt"), &text).unwrap();
            peers.push(Process::start(directory, &format!("join invite.txt --headless {options}")));
        }
        peers.iter_mut().for_each(|peer| drop(peer.finish(0)));
        Vec::from_iter(peers.iter_mut().map(|peer| peer.event("start")["seat"].as_u64().unwrap()))
    };
    let guests = [(1, "--seat 0"), (2, "--seat 1")];
    assert_eq!(start_peers("--turns 20 --seat 2 --record saved.wsr", guests), [2, 0, 1]);
    assert_eq!(start_peers("--turns 40 --resume saved.wsr", [(2, ""), (1, "")]), [2, 1, 0]);
}

#[test]
fn the_lab_reports_and_plots() {
    let home = TempDir::new().unwrap();
    let result =
        Process::start(home.path(), "lab --delay 0 --seconds 10 --plot strip.svg").finish(0);
    assert!(
        result["desync_tick"].is_null() && result["peers"][1]["rollback_max"].as_u64() > Some(2)
    );
    assert!(
        std::fs::read_to_string(home.path().join("strip.svg")).unwrap().matches("<rect").count()
            > 20
    );
    let result = Process::start(home.path(), "lab --float-order --checksum-every 30").finish(1);
    assert_eq!(result["desync_tick"], 30);
    let result = Process::start(home.path(), "soak --seeds 0..3 --game skirmish").finish(0);
    assert_eq!((&result["runs"], &result["failures"]), (&3.into(), &Value::Array(vec![])));
}

/// A window that is hidden stops asking for frames, effects and events.
#[test]
fn a_match_goes_on_while_nobody_looks() {
    use warstep_net::{Match, MatchConfig, PeerConfig, Speed};
    let mut settings = MatchConfig::new(warstep_arena::setup(1, 2));
    (settings.turns, settings.speed) = (Some(3600), Speed::Max);
    let game = Match::<warstep_arena::Arena>::solo(
        settings,
        PeerConfig { data_directory: None, ..PeerConfig::default() },
    )
    .unwrap();
    let began = std::time::Instant::now();
    while game.status().summary.is_none() && began.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(game.frame().unwrap().tick, 3600);
}

//! Crashes and desyncs.

use super::*;

fn is_seat(event: &Value, seat: u8, state: &str) -> bool {
    event["event"] == "seat" && event["seat"] == seat && event["state"] == state
}

#[test]
fn the_host_is_killed_and_rejoins_on_a_new_port_with_its_replay_made_whole() {
    let mut party = Party::start("--turns 140 --speed 4 --scenario battle --units 600", &[""; 3]);
    party.peers[0].reach_turn(10);
    party.peers.remove(0);
    party.peers[0].wait_for(|event| is_seat(event, 0, "away"));
    party.add("rejoin --listen 127.0.0.1:0");
    party.peers[0].wait_for(|event| is_seat(event, 0, "back"));
    party.assert_all_finish(140);
    let replays = std::fs::read_dir(party.home.path().join("replays")).unwrap();
    assert_eq!(replays.count(), 4);
    assert_eq!(
        Process::start(party.home.path(), "rejoin --headless").finish(1)["error"],
        "there is no match to rejoin"
    );
}

#[test]
fn the_guest_of_a_1v1_waits_until_its_host_rejoins() {
    let mut party = Party::start("--turns 90 --speed 4", &[""]);
    party.peers[0].reach_turn(10);
    party.peers.remove(0);
    assert_eq!(party.peers[0].event("waiting")["seats"][0], 0);
    party.add("rejoin");
    party.assert_all_finish(90);
}

#[test]
fn a_corrupted_peer_is_named_and_repaired() {
    let mut party = Party::start("--turns 60 --speed 8", &["--corrupt-at 20"]);
    party.assert_all_finish(60);
    for peer in &mut party.peers {
        let desync = peer.event("desync");
        assert_eq!((&desync["turn"], &desync["seats"][0]), (&20.into(), &1.into()));
        assert!(desync["entity"].is_string() && desync["field"].is_string());
        assert!(Path::new(desync["report"].as_str().unwrap()).is_file());
        assert_eq!(peer.event("repaired")["seat"], 1);
    }
}

#[test]
fn with_stop_a_desync_ends_every_peer_with_its_replay() {
    let mut party = Party::start("--speed 8 --on-desync stop --corrupt-at 20", &["", ""]);
    for seat in 0..3 {
        let result = party.peers[seat].finish(1);
        assert_eq!(party.peers[seat].event("desync")["seats"][0], 0);
        assert_eq!(party.verify(&result)["turns"], 20);
    }
}

#[test]
fn the_log_says_why_a_peer_was_removed_and_holds_no_secret() {
    let mut party = Party::start("--turns 60 --speed 4", &[""]);
    let invites = ["invite", "watch_invite"].map(|key| party.peers[0].text("invite", key));
    party.peers[1].reach_turn(10);
    party.peers.remove(1);
    party.peers[0].finish(0);
    let files = std::fs::read_dir(party.home.path().join("logs")).unwrap();
    let logs =
        String::from_iter(files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()));
    assert!(logs.contains("no reachable peer hears it seat=1 idle_ms="), "{logs}");
    assert!(logs.contains("a member was removed: it went silent seat=1"), "{logs}");
    assert!(
        !logs.contains("warstep:") && invites.iter().all(|invite| !logs.contains(&invite[20..40]))
    );
}

#[test]
fn rejoin_names_a_token_that_is_in_use_or_corrupt() {
    let mut party = Party::start("--speed 4", &[""]);
    party.peers[1].reach_turn(5);
    let get_error = |home| Process::start(home, "rejoin --headless").finish(1)["error"].to_string();
    let error = get_error(party.home.path());
    assert!(error.contains("another process"), "{error}");
    party.peers.clear();
    for entry in std::fs::read_dir(party.home.path().join("tickets")).unwrap() {
        std::fs::write(entry.unwrap().path(), "not a token").unwrap();
    }
    let error = get_error(party.home.path());
    assert!(error.contains(".ticket") && error.contains("corrupt"), "{error}");
}

#[test]
fn a_running_match_cannot_be_exported_until_its_end() {
    let mut party = Party::start("--turns 100 --speed 4 --record live.wsr", &[""]);
    party.peers[1].reach_turn(10);
    party.peers.remove(1);
    party.peers[0].kill();
    let command = "replay export live.wsr --out turns.csv";
    let error = Process::start(party.home.path(), command).finish(1)["error"].to_string();
    assert!(error.contains("seat 0"), "{error}");
    party.peers.clear();
    party.add("host --players 1 --listen 127.0.0.1:0 --resume live.wsr --turns 40 --speed max");
    party.peers[0].finish(0);
    Process::start(party.home.path(), command).finish(0);
}

//! What a user gets wrong.

use std::net::UdpSocket;

use super::*;

#[test]
fn each_mistake_is_named_with_the_right_exit_status() {
    let (home, taken) = (TempDir::new().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    std::fs::write(home.path().join("notes.txt"), "no replay").unwrap();
    let host = "host --players 2 --headless --listen 127.0.0.1:0";
    for (arguments, status, cause) in [
        (
            format!("host --players 2 --headless --listen {}", taken.local_addr().unwrap()),
            1,
            "cannot listen on 127.0.0.1:",
        ),
        ("join warstep:abcd --headless".into(), 1, "not a whole Warstep invite"),
        ("rejoin --headless".into(), 1, "no match to rejoin"),
        (format!("{host} --map missing.map"), 1, "missing.map: no such file"),
        (format!("{host} --content missing.toml"), 1, "missing.toml"),
        (format!("{host} --resume notes.txt"), 1, "not a Warstep replay"),
        (format!("{host} --record notes.txt"), 1, "notes.txt exists already"),
        (format!("{host} --bots 7"), 2, "8 seats together"),
        (format!("{host} --delay 0"), 2, "from 1 to 120 turns"),
        (format!("{host} --rollback 200"), 2, "from 0 to 60 ticks"),
        (format!("{host} --turn-server example"), 2, "turn:USER:PASSWORD@HOST"),
        (format!("{host} --advertise a/b"), 2, "not a host name"),
        ("lab --loss 101".into(), 2, "from 0 to 50 percent"),
        ("lab --hz 0".into(), 2, "from 1 to 240"),
        ("lab --bad-seat 5:600:5".into(), 2, "from 0 to 1"),
    ] {
        let error = Process::start(home.path(), &arguments).finish(status)["error"].to_string();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
    assert_eq!(std::fs::read_to_string(home.path().join("notes.txt")).unwrap(), "no replay");
}

#[test]
fn random_datagrams_do_not_disturb_a_match() {
    let mut party = Party::start("--turns 60 --speed 8", &[""]);
    let address = party.peers[0].event("invite")["addresses"][0].as_str().unwrap().to_owned();
    let (socket, mut rng) = (UdpSocket::bind("127.0.0.1:0").unwrap(), warstep_engine::Rng::new(1));
    for _ in 0..3000 {
        let bytes = Vec::from_iter((0..rng.below(3000)).map(|_| rng.next_u32() as u8));
        socket.send_to(&bytes, &address).unwrap();
    }
    party.assert_all_finish(60);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_told_and_the_match_goes_on() {
    let home = TempDir::new().unwrap();
    let mut play = Process::start(
        home.path(),
        "play --headless --turns 50 --speed max --record /dev/full --force",
    );
    assert_eq!(play.finish(0)["turns"], 50);
    assert!(play.text("warning", "text").contains("replay cannot be written"));
}

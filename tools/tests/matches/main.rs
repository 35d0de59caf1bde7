//! Real processes on loopback.

mod benchmarks;
mod corpus;
mod errors;
mod fault_tolerance;
mod files;
mod playing;
mod rules;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Only a test that has already failed waits this long.
const TIMEOUT: Duration = Duration::from_secs(90);

/// A running `warstep`, which is killed if the test ends first.
struct Process {
    child: Child,
    lines: Receiver<Value>,
    events: Vec<Value>,
}

impl Process {
    fn start(home: &Path, arguments: &str) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_warstep"))
            .args(arguments.split_whitespace())
            .arg("--json")
            .current_dir(home)
            .env("WARSTEP_HOME", home)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, lines) = channel();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        std::thread::spawn(move || {
            output
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self { child, lines, events: Vec::new() }
    }

    #[track_caller]
    fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + TIMEOUT;
        while !self.events.iter().any(&is_it) {
            let Ok(event) =
                self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!("it did not come; the last event was {:?}", self.events.last());
            };
            self.events.push(event);
        }
        self.events.iter().find(|event| is_it(event)).unwrap().clone()
    }

    #[track_caller]
    fn event(&mut self, name: &str) -> Value {
        self.wait_for(|event| event["event"] == name)
    }

    #[track_caller]
    fn text(&mut self, event: &str, key: &str) -> String {
        self.event(event)[key].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn reach_turn(&mut self, turn: u64) {
        self.wait_for(|event| event["event"] == "turn" && event["turn"].as_u64() >= Some(turn));
    }

    /// Its `result`, after it has ended with this exit status.
    #[track_caller]
    fn finish(&mut self, status: i32) -> Value {
        let result = self.event("result");
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{result}");
        result
    }

    fn kill(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }

    fn checksums(&self) -> BTreeMap<u64, &str> {
        let turns = self.events.iter().filter(|event| event["event"] == "turn");
        turns.map(|it| (it["turn"].as_u64().unwrap(), it["checksum"].as_str().unwrap())).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The processes of one match, which share a home as two windows of one user would.
struct Party {
    peers: Vec<Process>,
    home: TempDir,
}

impl Party {
    /// The host has `arguments`, and each guest its own. `peers` is in the order of the seats.
    fn start(arguments: &str, guests: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), arguments, guests)
    }

    fn start_in(home: TempDir, arguments: &str, guests: &[&str]) -> Self {
        let mut party = Self { peers: Vec::new(), home };
        party.add(&format!("host --listen 127.0.0.1:0 --players {} {arguments}", guests.len() + 1));
        let invite = party.peers[0].text("invite", "invite");
        guests.iter().for_each(|guest| party.add(&format!("join {invite} {guest}")));
        party.peers.iter_mut().for_each(|peer| drop(peer.event("start")));
        let seat = |peer: &Process| {
            peer.events.iter().find(|it| it["event"] == "start").unwrap()["seat"].as_u64()
        };
        party.peers.sort_by_key(seat);
        party
    }

    fn add(&mut self, arguments: &str) {
        self.peers.push(Process::start(self.home.path(), &format!("{arguments} --headless")));
    }

    fn verify(&self, result: &Value) -> Value {
        let replay = Path::new(result["replay"].as_str().unwrap());
        let replay = replay.strip_prefix(self.home.path()).unwrap_or(replay);
        Process::start(self.home.path(), &format!("replay verify {}", replay.display())).finish(0)
    }

    /// Every peer ends well after `turns`, agrees on each turn that it saw, and has a whole replay.
    #[track_caller]
    fn assert_all_finish(&mut self, turns: u64) {
        let results = Vec::from_iter(self.peers.iter_mut().map(|peer| peer.finish(0)));
        let mut checksums = BTreeMap::new();
        for (peer, result) in self.peers.iter().zip(&results) {
            assert_eq!(
                (&result["turns"], &result["checksum"]),
                (&turns.into(), &results[0]["checksum"])
            );
            for (turn, checksum) in peer.checksums() {
                assert_eq!(*checksums.entry(turn).or_insert(checksum), checksum);
            }
            let verified = self.verify(result);
            assert_eq!(
                (&verified["checksum"], &verified["complete"]),
                (&result["checksum"], &true.into())
            );
        }
    }
}

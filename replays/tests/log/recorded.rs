//! The matches under `recorded/`, which show any change in how the skirmish plays.

use std::path::Path;

use warstep_engine::Rng;
use warstep_replays::{Log, Playback, Record, Replay, library, verify};
use warstep_skirmish::Skirmish;

const ADVICE: &str = "If the rules were meant to change, record the matches anew with \
                      `cargo run -p warstep-replays --example record`.";

fn directory() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/recorded"))
}

#[test]
fn every_recorded_match_plays_as_it_did() {
    let listings = library(directory());
    assert_eq!(listings.len(), 7);
    for listing in listings {
        let (log, summary) = (Log::open(&listing.path).unwrap(), listing.summary.unwrap());
        let verified = verify::<Skirmish>(&log);
        let name = listing.path.display();
        let verified = verified.unwrap_or_else(|error| panic!("{name}: {error}\n{ADVICE}"));
        let end = summary.end.unwrap();
        assert_eq!((verified.checksum, verified.outcome), (end.checksum, end.outcome), "{name}");
        assert!(verified.complete, "{name}");
    }
}

#[test]
fn random_seeks_in_a_skirmish_match_straight_play() {
    let replay = Replay::open(directory().join("teams.wsr")).unwrap();
    let playback = Playback::<Skirmish>::open(replay.log().clone());
    let mut straight = replay.seek::<Skirmish>(0).unwrap();
    let mut checksums = vec![straight.checksum()];
    for record in replay.log().records().unwrap() {
        if let Record::Turn(turn) = record.unwrap() {
            straight.run_turn(&turn.turn);
            checksums.push(straight.checksum());
        }
    }
    let mut rng = Rng::new(3);
    for seek in 0..100 {
        let turns = rng.below(replay.turns());
        playback.seek(u64::from(turns) * 4);
        let checksum = playback.query(|simulation| simulation.checksum()).recv().unwrap();
        assert_eq!(checksum, checksums[turns as usize], "turn {turns}. {ADVICE}");
        if seek % 10 == 0 {
            assert_eq!(replay.seek::<Skirmish>(turns).unwrap().checksum(), checksum);
        }
    }
}

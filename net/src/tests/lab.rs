//! The lab's figures, which are exact as they are in virtual time, and the soak.

use warstep_arena::{Arena, FLOAT_ORDER, FLOAT_ORDERS, FloatArena};

use super::*;
use crate::InputDelay;
use crate::lab::{Lab, LabConfig, LabReport, PeerReport, soak};

fn measure<G: Game>(config: LabConfig) -> LabReport {
    let mut lab = Lab::<G>::new(config).unwrap();
    lab.advance(seconds(30));
    lab.build_report()
}

fn arena(rollback: u8, delay: u8) -> LabConfig {
    let settings = MatchConfig { rollback, ..MatchConfig::new(warstep_arena::setup(1, 2)) };
    let link = LinkConfig { latency_ms: 50, ..LinkConfig::default() };
    LabConfig { delay: InputDelay::Fixed(delay), link, ..LabConfig::new(settings) }
}

#[track_caller]
fn assert_each<G: Game>(config: LabConfig, holds: fn(&PeerReport) -> bool) {
    let report = measure::<G>(config);
    assert!(report.desync_tick.is_none() && report.peers.iter().all(holds), "{report:#?}");
}

#[test]
fn delay_is_the_dial_between_waiting_and_rolling_back() {
    assert_each::<Arena>(arena(0, 0), |it| it.ticks_per_s < 21.0);
    assert_each::<Arena>(arena(0, 4), |it| it.ticks_per_s > 59.9 && it.stall_share < 0.005);
    assert_each::<Arena>(arena(8, 0), |it| {
        let is_shallow = it.rollback_mean <= 4.0 && it.rollback_max <= 5;
        is_shallow && it.stall_share == 0.0 && (2.0..3.2).contains(&it.rollbacks_per_s)
    });
    assert_each::<Arena>(arena(8, 2), |it| it.rollback_mean <= 2.0);
    assert_each::<Arena>(arena(8, 4), |it| it.rollbacks_per_s < 0.1);
}

#[test]
fn floats_in_another_order_are_caught_at_the_first_check() {
    let mut config = LabConfig { checksum_every: 30, ..arena(8, 0) };
    config.setup_overrides.insert(FLOAT_ORDER.into(), FLOAT_ORDERS[1].into());
    assert_eq!(measure::<FloatArena>(config.clone()).desync_tick, Some(30));
    assert_eq!(measure::<Arena>(config).desync_tick, None);
}

#[test]
fn eight_peers_hold_their_pace_through_loss_and_pay_nothing_on_a_clean_link() {
    let eight = |pace, link| LabConfig { link, ..LabConfig::new(create_battle(8, pace)) };
    let clean = LinkConfig { latency_ms: 50, ..LinkConfig::default() };
    assert_each::<Skirmish>(eight(Pace::Classic, clean), |it| it.wire_bytes_per_s <= 4300.0);
    assert_each::<Skirmish>(eight(Pace::Quick, clean), |it| it.click_to_action_ms <= 130.0);
    let lossy =
        LabConfig { delay: InputDelay::Fixed(2), ..eight(Pace::Classic, create_link(100, 20.0)) };
    assert_each::<Skirmish>(lossy, |it| {
        it.stall_share <= 0.005 && it.ticks_per_s >= 19.9 && it.wire_bytes_per_s < 30_000.0
    });
}

#[test]
fn the_soak_finds_nothing() {
    for seed in 0..60 {
        assert_eq!(soak::<Arena>(seed, &Ok, &[2, 3, 3, 4, 5]).fault, None, "seed {seed}");
    }
}

/// Each of these has found a fault.
#[test]
fn regression_seeds_pass() {
    let peer_counts = crate::lab::find_peer_counts::<Arena>(&Ok).unwrap();
    for seed in [2820, 3632, 5258, 6382, 9115, 18664, 19337] {
        assert_eq!(soak::<Arena>(seed, &Ok, &peer_counts).fault, None, "seed {seed}");
    }
}

#[test]
fn a_soak_seed_repeats_exactly() {
    for seed in 0..6 {
        assert_eq!(soak::<Arena>(seed, &Ok, &[3]), soak::<Arena>(seed, &Ok, &[3]));
    }
}

#[test]
fn a_setup_that_the_game_refuses_is_reported_as_such_and_the_soak_avoids_it() {
    let prepare = |setup: Setup| {
        if (2..=4).contains(&setup.players.len()) { Ok(setup) } else { Err("2 to 4 seats".into()) }
    };
    let counts = crate::lab::find_peer_counts::<Tally>(&prepare).unwrap();
    assert_eq!((counts.first(), counts.last()), (Some(&2), Some(&4)));
    let mut config = create_config(5, Pace::Classic);
    config.setup.options.insert("scenario".into(), "unknown".into());
    let error = Lab::<Skirmish>::new(LabConfig::new(config)).err().unwrap().to_string();
    assert!(error.contains("cannot start") && error.contains("unknown"), "{error}");
}

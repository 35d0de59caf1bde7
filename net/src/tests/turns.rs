//! Commands, delays, clocks and rollbacks.

use warstep_engine::Rng;

use super::*;
use crate::{Action, InputDelay, StallCause, limits};

#[test]
fn each_command_runs_once_and_in_order_while_delays_change() {
    for pace in Pace::ALL {
        let rough = LinkConfig { jitter_ms: 50, duplicate_percent: 10.0, ..create_link(60, 15.0) };
        let (mut cluster, mut rng) = (start_tally(3, pace, rough), Rng::new(3));
        for number in 0..600 {
            (0..3).for_each(|node| cluster.give_command(node, number, 0));
            if rng.chance(1, 6) {
                let delay = InputDelay::Fixed(rng.below(9) as u8);
                cluster.send_action(rng.below(3) as usize, Action::SetDelay(delay));
            }
            cluster.run_for(ms(rng.below(70).into()));
        }
        let all = vec![Vec::from_iter(0..600); 3];
        cluster.wait_until(seconds(10), |it| {
            (0..3).all(|node| it.get_committed_commands(node) == all)
        });
        cluster.assert_healthy();
    }
}

/// The network itself refuses any packet over 1,200 bytes.
#[test]
fn seven_big_orders_in_one_turn_arrive_through_loss() {
    let mut cluster = start_tally(8, Pace::Classic, create_link(50, 10.0));
    (1..8).for_each(|node| cluster.give_command(node, 1, 2000 * 8));
    cluster.wait_until(seconds(4), |it| {
        (0..8).all(|node| it.get_committed_commands(node)[1..] == [[1]; 7])
    });
    assert_eq!(cluster.list_seat_events(0), []);
}

#[test]
fn an_order_up_to_the_limit_arrives_and_one_past_it_is_reported() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(20, 0.0));
    cluster.give_command(0, 1, limits::TURN_INPUT_BYTES - 100);
    cluster.give_command(0, 2, limits::TURN_INPUT_BYTES);
    cluster.give_command(0, 3, limits::TURN_INPUT_BYTES / 2);
    cluster.wait_until(seconds(10), |cluster| cluster.get_committed_commands(1)[0] == [1, 3]);
    assert_eq!(cluster.list_undelivered(0), [2]);
}

#[test]
fn a_bad_link_slows_only_its_own_seat() {
    for bad in [0, 7] {
        let mut cluster = create_cluster::<Tally>(2, create_link(50, 0.0));
        (0..8).for_each(|other| cluster.set_links(bad, other, create_link(600, 5.0)));
        cluster.start_playing(create_config(8, Pace::Classic));
        cluster.run_for(seconds(40));
        for node in (0..8).filter(|&node| node != bad) {
            assert!(cluster.iter_stalls(node).sum::<Duration>() < ms(200), "peer {node} stalled");
            assert_eq!(cluster.get_status(node).delay_turns, 2);
        }
        assert!(cluster.get_status(bad).delay_turns >= 6);
    }
}

#[test]
fn a_delay_rises_quickly_and_falls_slowly() {
    let mut cluster = start_tally(2, Pace::Quick, create_link(20, 0.0));
    assert_eq!(cluster.get_status(0).delay_turns, 1);
    cluster.link = create_link(200, 0.0);
    cluster.wait_until(seconds(3), |cluster| cluster.get_status(0).delay_turns >= 5);
    cluster.link = create_link(20, 0.0);
    assert!(
        cluster.wait_until(seconds(30), |cluster| cluster.get_status(0).delay_turns == 1)
            > seconds(5)
    );
}

#[test]
fn rollbacks_even_out_after_a_late_start_and_with_drift() {
    let mut settings = MatchConfig::new(warstep_arena::setup(1, 2)).with_pace(Pace::Rollback);
    settings.rollback = 30;
    let mut cluster = start_cluster::<warstep_arena::Arena>(1, settings, create_link(50, 0.0));
    cluster.set_drift(0, 10_000);
    cluster.nodes[1].clock.stop_until(cluster.now, cluster.now + ms(300));
    let mean_depth = |cluster: &Cluster<_>, node: usize| {
        let depths = cluster.nodes[node].metrics.iter().filter_map(|(_, metric)| match metric {
            MetricEvent::Rollback { tick_count: ticks } => Some(*ticks as f64),
            _ => None,
        });
        depths.clone().sum::<f64>() / depths.count().max(1) as f64
    };
    cluster.run_for(seconds(2));
    assert!(mean_depth(&cluster, 0) > mean_depth(&cluster, 1) + 8.0);
    cluster.run_for(seconds(10));
    cluster.clear_records();
    cluster.run_for(seconds(30));
    let depths = [0, 1].map(|node| mean_depth(&cluster, node));
    assert!((depths[0] - depths[1]).abs() < 1.5 && depths[0] < 5.0, "{depths:?}");
}

#[test]
fn a_slow_cpu_and_a_bad_link_are_both_named() {
    let mut cluster = start_tally(4, Pace::Classic, create_link(20, 0.0));
    cluster.nodes[1].costs.tick = ms(70);
    (0..4).for_each(|other| cluster.set_links(2, other, create_link(350, 10.0)));
    cluster.run_for(seconds(15));
    for witness in [0, 3] {
        let lags = Vec::from_iter(cluster.get_status(witness).seats.iter().map(|seat| seat.lag));
        assert_eq!(lags, [None, Some(StallCause::Cpu), Some(StallCause::Link), None]);
    }
    assert_eq!(cluster.list_seat_events(0), []);
}

#[test]
fn no_effect_is_shown_twice_or_never_after_rollbacks() {
    let mut cluster = create_cluster::<Tally>(1, create_link(120, 5.0));
    cluster.peer_config.headless = false;
    cluster.start_playing(create_config(2, Pace::Rollback));
    for number in 0..200 {
        (0..2).for_each(|node| cluster.give_command(node, number, 0));
        cluster.run_for(ms(35));
    }
    cluster.run_for(seconds(2));
    assert!(count_rollbacks(&cluster, 0) > 50);
    let mut shown = cluster.get_peer_mut(0).take_effects();
    shown.sort();
    assert_eq!(
        shown,
        Vec::from_iter((0..2).flat_map(|seat| (0..200).map(move |it| (Seat(seat), it))))
    );
}

#[test]
fn pause_and_speed_set_everyones_pace() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(30, 0.0));
    cluster.send_input(1, Input::Speed(200));
    cluster.send_input(0, Input::Pause(true));
    cluster.run_for(seconds(2));
    cluster.give_command(0, 1, 0);
    let before = cluster.get_status(1).turn;
    cluster.run_for(seconds(5));
    assert!((48..=52).contains(&(cluster.get_status(1).turn - before)));
    assert!(cluster.get_status(1).paused && cluster.get_committed_commands(1)[0].is_empty());
    cluster.send_input(1, Input::Pause(false));
    cluster.wait_until(seconds(2), |cluster| cluster.get_committed_commands(1)[0] == [1]);
}

#[test]
fn every_peer_ends_on_the_last_turn_through_loss() {
    for (seed, pace) in (0..12).zip(Pace::ALL.into_iter().cycle()) {
        let settings = MatchConfig { turns: Some(30), ..create_config(3, pace) };
        let mut cluster = start_cluster::<Tally>(seed, settings, create_link(80, 20.0));
        // Each leaves as soon as it sees the end.
        cluster.wait_until(seconds(15), |it| {
            for node in 0..3 {
                let is_over =
                    |peer: &crate::peer::Peer<_>| matches!(peer.get_status().phase, Phase::Over(_));
                if it.nodes[node].peer.as_ref().is_some_and(is_over) {
                    it.send_action(node, Action::Quit);
                }
            }
            it.nodes.iter().all(|node| node.peer.is_none())
        });
        for node in &cluster.nodes {
            let verified = verify::<Tally>(node.log.as_ref().unwrap()).unwrap();
            assert_eq!((verified.turns, verified.complete), (30, true));
        }
    }
}

#[test]
fn one_peer_plays_the_seat_of_a_bot_that_the_game_does_not_simulate_and_another_takes_over() {
    let mut config = MatchConfig::new(warstep_arena::setup(1, 4));
    config.setup.players[3].bot = Some(1);
    let mut cluster = start_cluster::<warstep_arena::Arena>(1, config, create_link(20, 0.0));
    let count_commands = |cluster: &Cluster<_>| {
        warstep_replays::Summary::of(cluster.nodes[2].log.as_ref().unwrap()).unwrap().commands[3]
    };
    cluster.run_for(seconds(10));
    let before = count_commands(&cluster);
    cluster.nodes[0].kill_peer();
    cluster.run_for(seconds(10));
    assert!(before > 5 && count_commands(&cluster) > before + 5, "{before}");
    cluster.assert_healthy();
}

//! States that differ, and states that only seem to.

use warstep_arena::{FLOAT_ORDER, FLOAT_ORDERS, FloatArena};

use super::*;
use crate::{Action, DesyncPolicy, InputDelay};

fn desyncs<G: Game>(cluster: &Cluster<G>, node: usize) -> Vec<Event> {
    cluster
        .iter_events(node)
        .filter(|event| matches!(event, Event::Desync { .. }))
        .cloned()
        .collect()
}

#[test]
fn a_corrupted_field_is_named_and_repaired() {
    for (peers, odd, pace) in
        [(2, 0, Pace::Classic), (2, 1, Pace::Rollback), (4, 0, Pace::Quick), (4, 2, Pace::Classic)]
    {
        let mut cluster = start_skirmish(peers, pace, create_link(40, 2.0));
        cluster.corrupt_state(odd, 12);
        cluster.wait_until(seconds(5), |cluster| cluster.get_status(odd).turn > 12);
        let repaired = Event::Repaired { turn: 12, seat: Seat(odd as u8) };
        let peers = 0..usize::from(peers);
        cluster.wait_until(seconds(2), |it| {
            peers.clone().all(|node| it.iter_events(node).any(|it| *it == repaired))
        });
        cluster.assert_healthy();
        for node in peers {
            let [Event::Desync { turn: 12, seats, difference: Some(difference), .. }] =
                &desyncs(&cluster, node)[..]
            else {
                panic!("{:?}", desyncs(&cluster, node));
            };
            assert_eq!(seats, &[Seat(odd as u8)]);
            assert!(difference.entity.is_some() && difference.field.contains("health"));
            assert_ne!(difference.ours, difference.theirs);
            assert_eq!(
                (cluster.verify_replay(node).breaks, cluster.list_seat_events(node)),
                (vec![], vec![])
            );
        }
    }
}

#[test]
fn with_stop_every_peer_ends_before_the_turn_and_keeps_its_replay() {
    let settings =
        MatchConfig { desync_policy: DesyncPolicy::Stop, ..create_battle(3, Pace::Classic) };
    let mut cluster = start_cluster::<Skirmish>(1, settings, create_link(40, 5.0));
    cluster.corrupt_state(1, 9);
    cluster.wait_until(seconds(6), |it| (0..3).all(|node| it.get_failure(node).is_some()));
    for node in 0..3 {
        assert!(matches!(
            desyncs(&cluster, node)[..],
            [Event::Desync { turn: 9, difference: Some(_), .. }]
        ));
        assert_eq!(cluster.verify_replay(node).turns, 9);
    }
}

fn float_match(peers: u8) -> Cluster<FloatArena> {
    let mut cluster = create_cluster(1, create_link(30, 0.0));
    let odd_one = |cluster: &mut Cluster<_>| {
        let order = FLOAT_ORDERS[usize::from(cluster.nodes.len() == 1)];
        cluster.setup_overrides.insert(FLOAT_ORDER.into(), order.into());
    };
    cluster.start_match(MatchConfig::new(warstep_arena::setup(1, peers)), None, odd_one).unwrap();
    cluster
}

#[test]
fn a_peer_that_keeps_diverging_is_removed_with_the_reason() {
    let mut cluster = float_match(3);
    cluster.wait_for_seat(seconds(10), 0, (1, Presence::Left));
    assert!(
        cluster
            .iter_events(2)
            .chain(cluster.iter_events(0))
            .any(|it| it.to_string().contains("keeps diverging"))
    );
    cluster.wait_until(seconds(2), |cluster| {
        cluster.get_failure(1).is_some_and(|it| it.contains("keeps diverging"))
    });
    cluster.assert_healthy();
}

#[test]
fn when_two_stand_by_their_results_the_lowest_wins_and_the_log_has_a_break() {
    let mut cluster = float_match(2);
    cluster.wait_for_seat(seconds(5), 0, (1, Presence::Left));
    let Event::Desync { turn, .. } = desyncs(&cluster, 1)[0] else { unreachable!() };
    assert_eq!(cluster.verify_replay(0).breaks[0], turn);
}

/// The replay is simulated straight, so it also shows that mispredicted spawns and deaths leave no
/// metric in ids or order.
#[test]
fn constant_mispredictions_raise_no_false_alarm() {
    let mut cluster = create_cluster::<Skirmish>(1, create_link(150, 3.0));
    cluster.peer_config.delay = InputDelay::Fixed(0);
    cluster.peer_config.headless = false;
    cluster.start_playing(create_battle(2, Pace::Rollback));
    cluster.run_for(ms(100));
    for _ in 0..300 {
        for node in 0..2 {
            let view = cluster
                .get_replica(node)
                .get_views()
                .unwrap()
                .interpolate_at(cluster.get_clock(node))
                .current;
            let ours = view.units.iter().filter(|unit| unit.id.owner() == Seat(node as u8));
            let enemy = view.units.iter().find(|unit| unit.id.owner() != Seat(node as u8));
            let target = enemy.or(view.units.first()).unwrap();
            let order = warstep_skirmish::Order::AttackMove(target.position);
            let units = ours.map(|unit| unit.id).collect();
            cluster.send_input(
                node,
                Input::Command(warstep_skirmish::Command::Order { units, order, queued: false }),
            );
        }
        cluster.run_for(ms(100));
    }
    assert!(count_rollbacks(&cluster, 0) > 250);
    cluster.assert_healthy();
    assert_eq!([desyncs(&cluster, 0), desyncs(&cluster, 1)], [[], []]);
}

#[test]
fn a_peer_that_makes_views_agrees_with_a_headless_one() {
    let mut cluster = create_cluster::<Skirmish>(1, create_link(30, 0.0));
    cluster
        .start_match(create_battle(2, Pace::Classic), None, |cluster| {
            cluster.peer_config.headless = cluster.nodes.is_empty()
        })
        .unwrap();
    cluster.run_for(seconds(10));
    assert_eq!([0, 1].map(|node| cluster.get_replica(node).get_views().is_some()), [false, true]);
    cluster.assert_healthy();
    assert_eq!(desyncs(&cluster, 0), []);
}

#[test]
fn a_peer_that_has_played_a_match_agrees_with_a_fresh_one() {
    let mut cluster = start_cluster::<Skirmish>(
        1,
        MatchConfig { turns: Some(60), ..create_battle(2, Pace::Classic) },
        create_link(30, 0.0),
    );
    cluster.wait_until(seconds(15), |it| matches!(it.get_status(0).phase, Phase::Over(_)));
    cluster.nodes[1].kill_peer();
    cluster.clear_records();
    cluster.send_action(0, Action::Rematch);
    cluster.wait_until(seconds(3), |cluster| cluster.get_status(0).phase == Phase::Lobby);
    let fresh = cluster.add_guest(&cluster.get_status(0).invite.unwrap());
    cluster.wait_until(seconds(5), |cluster| cluster.get_status(fresh).turn > 5);
    cluster.assert_healthy();
    assert_eq!(desyncs(&cluster, 0), []);
}

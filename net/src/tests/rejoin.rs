//! Seats that come back.

use super::*;
use crate::Action;

const BACK: Presence = Presence::Back;

fn crash_and_return(cluster: &mut Cluster<Tally>, node: usize) -> Duration {
    cluster.nodes[node].kill_peer();
    cluster.run_for(seconds(3));
    cluster.clear_records();
    cluster.change_address(node);
    cluster.restart_node(node);
    cluster.wait_for_seat(seconds(3), 0, (node as u8, BACK))
}

#[test]
fn a_return_takes_as_long_at_minute_2_as_at_minute_120_and_nobody_waits_for_it() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(20, 0.0));
    let times = [2, 118].map(|minutes| {
        cluster.run_for(seconds(60 * minutes));
        let time = crash_and_return(&mut cluster, 1);
        cluster.assert_healthy();
        assert_eq!(cluster.get_max_stall(0), Duration::ZERO);
        time
    });
    assert!(times[0].abs_diff(times[1]) < ms(300), "{times:?}");
}

#[test]
fn a_seat_returns_after_the_first_host_has_gone() {
    let mut cluster = start_tally(4, Pace::Quick, create_link(30, 2.0));
    cluster.nodes[3].kill_peer();
    cluster.run_for(seconds(3));
    cluster.nodes[0].kill_peer();
    cluster.run_for(seconds(3));
    cluster.change_address(3);
    cluster.restart_node(3);
    cluster.wait_for_seat(seconds(4), 1, (3, BACK));
    cluster.assert_healthy();
}

#[test]
fn returning_works_while_the_game_is_paused() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(30, 0.0));
    cluster.send_input(0, Input::Pause(true));
    cluster.run_for(seconds(1));
    crash_and_return(&mut cluster, 2);
    assert!(cluster.get_status(2).paused);
    cluster.send_input(2, Input::Pause(false));
    cluster.wait_until(seconds(2), |it| !it.get_status(0).paused);
}

#[test]
fn orders_given_in_an_outage_are_reported_and_flood_nobody() {
    let narrow = LinkConfig { bytes_per_s: 125_000, ..create_link(30, 0.0) };
    let mut cluster = start_tally(3, Pace::Classic, narrow);
    for number in 0..200 {
        match number {
            20 => cluster.isolate_node(2),
            90 => {
                cluster.links.clear();
                cluster.nodes.iter_mut().for_each(|node| node.metrics.clear());
            }
            _ => {}
        }
        cluster.give_command(2, number, 600);
        cluster.run_for(ms(100));
    }
    cluster.assert_healthy();
    let (ran, undelivered) =
        (cluster.get_committed_commands(0)[2].clone(), cluster.list_undelivered(2));
    let mut all = [&ran[..], &undelivered].concat();
    all.sort();
    assert_eq!(all, Vec::from_iter(0..200));
    assert!(undelivered.len() >= 70 && ran.contains(&150));
    assert_eq!([0, 1].map(|node| cluster.get_max_stall(node)), [Duration::ZERO; 2]);
}

#[test]
fn a_stopped_process_returns_by_itself() {
    for (peers, node) in [(2, 1), (3, 0), (4, 3)] {
        let mut cluster = start_tally(peers, Pace::Classic, create_link(20, 0.0));
        cluster.nodes[node].stopped_until = cluster.now + seconds(7);
        cluster.wait_for_seat(seconds(11), usize::from(node == 0), (node as u8, BACK));
        cluster.assert_healthy();
    }
}

/// Its handshakes span the stop, so they measure round trips of many seconds.
#[test]
fn a_peer_that_is_stopped_while_the_others_dial_it_is_admitted_soon() {
    let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
    cluster.start_match(create_config(4, Pace::Rollback), None, |_| {}).unwrap();
    cluster.nodes[2].stopped_until = cluster.now + seconds(8);
    cluster.run_for(seconds(8));
    cluster.wait_for_seat(seconds(9), 0, (2, BACK));
}

#[test]
fn a_laptop_wakes_after_15_minutes_on_a_new_address_and_returns() {
    for (peers, node) in [(3, 0), (3, 2), (2, 0)] {
        let mut cluster = start_tally(peers, Pace::Classic, create_link(20, 0.0));
        cluster.run_for(seconds(2));
        cluster.nodes[node].stopped_until = cluster.now + seconds(900);
        cluster.run_for(seconds(5));
        cluster.change_address(node);
        cluster.run_for(seconds(895));
        cluster.clear_records();
        cluster.wait_for_seat(seconds(6), usize::from(node == 0), (node as u8, BACK));
        cluster.assert_healthy();
    }
}

#[test]
fn a_rejoin_with_nobody_left_learns_that_the_match_is_over() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(20, 0.0));
    (0..2).for_each(|node| cluster.nodes[node].kill_peer());
    cluster.restart_node(1);
    cluster.wait_until(seconds(40), |cluster| {
        cluster.get_failure(1).is_some_and(|it| it.contains("it is over"))
    });
}

fn guest_whose_host_has_died() -> Cluster<Tally> {
    let mut cluster = create_cluster(1, create_link(30, 0.0));
    cluster.peer_config.headless = false;
    cluster.start_playing(create_config(2, Pace::Classic));
    cluster.run_for(seconds(3));
    cluster.nodes[0].kill_peer();
    cluster.run_for(seconds(60));
    let status = cluster.get_status(1);
    assert!(status.no_quorum && status.waiting_for == [Seat(0)] && status.turn < 20);
    cluster.change_address(0);
    cluster
}

#[test]
fn the_guest_of_a_1v1_goes_on_when_its_host_rejoins() {
    let mut cluster = guest_whose_host_has_died();
    cluster.restart_node(0);
    cluster.wait_for_seat(seconds(4), 1, (0, BACK));
    cluster.assert_healthy();
}

#[test]
fn a_guest_goes_on_alone_and_its_fork_honours_the_old_ticket() {
    let mut cluster = guest_whose_host_has_died();
    cluster.send_action(1, Action::GoOnAlone);
    cluster.wait_for_seat(seconds(1), 1, (0, Presence::Away));
    cluster.run_for(seconds(5));
    cluster.restart_node(0);
    cluster.wait_for_seat(seconds(4), 1, (0, BACK));
    cluster.assert_healthy();
}

#[test]
fn a_laptop_whose_clock_stopped_removes_nobody_and_joins_what_the_others_played() {
    for (peer_count, duration) in [(2, 6), (2, 900), (3, 900)] {
        let mut cluster = start_tally(peer_count, Pace::Classic, create_link(20, 0.0));
        cluster.run_for(seconds(2));
        cluster.suspend_node(0, seconds(duration));
        cluster.run_for(seconds(duration));
        let turn = cluster.get_status(1).turn;
        // Its network is back some seconds after it wakes.
        cluster.isolate_node(0);
        cluster.run_for(seconds(4));
        cluster.links.clear();
        cluster.run_for(seconds(8));
        cluster.assert_healthy();
        assert!(
            !cluster.list_seat_events(0).contains(&(1, Presence::Away))
                && cluster.get_status(0).turn > turn
        );
        assert!(!cluster.iter_events(1).any(|event| matches!(event, Event::Merged { .. })));
    }
}

#[test]
fn of_two_processes_with_one_token_the_later_keeps_the_seat_and_the_earlier_is_told() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(20, 0.0));
    cluster.run_for(seconds(2));
    let copy = cluster.add_guest(&cluster.get_status(0).watch_invite.unwrap());
    cluster.nodes[copy].kill_peer();
    cluster.nodes[copy].token = cluster.nodes[2].token.clone();
    cluster.restart_node(copy);
    cluster.wait_until(seconds(10), |cluster| {
        cluster.get_failure(2).is_some_and(|reason| reason.contains("another process"))
    });
    cluster.wait_until(seconds(10), |cluster| cluster.is_playing(copy));
    cluster.assert_healthy();
}

#[test]
fn a_host_and_a_guest_that_have_rejoined_enter_the_rematch() {
    let config = MatchConfig { turns: Some(100), ..create_config(3, Pace::Classic) };
    let mut cluster = start_cluster::<Tally>(1, config, create_link(20, 0.0));
    for node in [0, 2] {
        cluster.nodes[node].kill_peer();
        cluster.change_address(node);
        cluster.restart_node(node);
        cluster.wait_for_seat(seconds(10), 1, (node as u8, BACK));
    }
    cluster.wait_until(seconds(30), |cluster| {
        (0..3).all(|node| cluster.get_status(node).summary.is_some())
    });
    cluster.clear_records();
    (0..3).for_each(|node| cluster.send_action(node, Action::Rematch));
    cluster.wait_until(seconds(10), |cluster| {
        (0..3).all(|node| (1..20).contains(&cluster.get_status(node).turn))
    });
    cluster.assert_healthy();
}

#[test]
fn messages_that_waited_for_a_stopped_process_do_not_raise_its_delay() {
    let mut cluster = start_tally(2, Pace::Quick, create_link(30, 0.0));
    cluster.run_for(seconds(2));
    let delay = cluster.get_status(0).delay_turns;
    cluster.nodes[0].stopped_until = cluster.now + seconds(6);
    cluster.run_for(seconds(7));
    assert!(cluster.get_status(0).delay_turns <= delay + 1, "{:?}", cluster.get_status(0));
}

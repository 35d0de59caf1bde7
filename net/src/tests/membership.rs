//! Seats that go, and spectators.

use super::*;
use crate::{Action, Route};

#[test]
fn a_drop_leaves_one_history_when_the_last_entries_reached_only_some() {
    for (offset, pace) in (0..24).zip(Pace::ALL.into_iter().cycle()) {
        let (victim, mut cluster) = (offset % 4, start_tally(4, pace, create_link(30, 0.0)));
        cluster.run_for(ms(1000 + 17 * offset as u64));
        let (told, untold) =
            ((victim + 1 + offset / 4 % 3) % 4, |told, node| node != told && node != victim);
        (0..4)
            .filter(|&node| untold(told, node))
            .for_each(|node| cluster.set_links(victim, node, CUT));
        cluster.give_command(victim, 9, 0);
        cluster.run_for(ms(260));
        cluster.nodes[victim].kill_peer();
        cluster.wait_for_seat(seconds(3), told, (victim as u8, Presence::Away));
        cluster.assert_healthy();
        for node in (0..4).filter(|&node| node != victim) {
            assert_eq!(cluster.get_committed_commands(node)[victim], [9]);
        }
    }
}

#[test]
fn a_peer_that_dies_before_turn_0_is_left_out() {
    for (victim, wait_ms) in [(0, 150), (0, 400), (2, 0), (2, 150), (2, 400)] {
        let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
        cluster.start_match(create_config(3, Pace::Classic), None, |_| {}).unwrap();
        cluster.run_for(ms(wait_ms));
        cluster.nodes[victim].kill_peer();
        cluster.wait_for_seat(seconds(9), 1, (victim as u8, Presence::Away));
        cluster.assert_healthy();
    }
}

#[test]
fn the_others_pause_briefly_for_a_dead_host_and_finish_the_battle() {
    let settings = MatchConfig { turns: Some(90), ..create_battle(4, Pace::Classic) };
    let mut cluster = start_cluster::<Skirmish>(1, settings, create_link(30, 0.0));
    cluster.run_for(seconds(3));
    cluster.nodes[0].kill_peer();
    cluster.wait_until(seconds(20), |it| (1..4).all(|node| it.get_status(node).summary.is_some()));
    for node in 1..4 {
        assert!(cluster.get_max_stall(node) < ms(1500));
        assert_eq!(
            cluster.verify_replay(node).checksum,
            cluster.get_status(1).summary.unwrap().checksum
        );
    }
}

#[test]
fn a_quit_is_a_vote_so_the_last_peer_goes_on() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(30, 0.0));
    cluster.send_action(0, Action::Quit);
    cluster.wait_for_seat(seconds(1), 1, (0, Presence::Left));
    cluster.wait_until(seconds(1), |cluster| cluster.nodes[0].peer.is_none());
    cluster.assert_healthy();
}

#[test]
fn only_the_lowest_seat_kicks_and_the_kicked_stay_out() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(30, 0.0));
    cluster.send_action(2, Action::Kick(Seat(1)));
    cluster.run_for(seconds(2));
    cluster.send_action(0, Action::Kick(Seat(2)));
    cluster.wait_for_seat(seconds(2), 1, (2, Presence::Left));
    cluster.wait_until(seconds(3), |cluster| {
        cluster.get_failure(2).is_some_and(|it| it.contains("kicked"))
    });
    cluster.nodes[2].kill_peer();
    cluster.restart_node(2);
    cluster.wait_until(seconds(3), |cluster| {
        cluster.get_failure(2).is_some_and(|it| it.contains("kicked"))
    });
    cluster.assert_healthy();
    assert_eq!(cluster.list_seat_events(0), [(2, Presence::Left)]);
}

#[test]
fn a_seat_that_is_heard_but_never_ticks_is_removed_after_ten_seconds() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(30, 0.0));
    cluster.run_for(seconds(1));
    cluster.nodes[0].costs.hang_end_time = cluster.now + seconds(600);
    assert!(cluster.wait_for_seat(seconds(13), 1, (0, Presence::Away)) > seconds(10));
}

#[test]
fn a_minority_waits_and_only_the_majority_goes_on() {
    let mut cluster = start_tally(5, Pace::Classic, create_link(30, 0.0));
    for (one, other) in [0, 1].into_iter().flat_map(|one| (2..5).map(move |other| (one, other))) {
        cluster.set_links(one, other, CUT);
    }
    cluster.run_for(seconds(10));
    let (cut_off, going) = (cluster.get_status(0), cluster.get_status(2));
    assert!(cut_off.no_quorum && cut_off.turn < 5 && !going.no_quorum && going.turn > 35);
    assert_eq!(cut_off.waiting_for, [2, 3, 4].map(Seat));
    cluster.links.clear();
    cluster.wait_until(seconds(8), |cluster| {
        cluster.get_status(2).seats.iter().all(|seat| seat.presence.is_none())
    });
    cluster.assert_healthy();
}

#[test]
fn guests_who_cannot_reach_each_other_play_through_the_host() {
    let mut cluster = create_cluster::<Tally>(1, create_link(30, 2.0));
    cluster.set_links(1, 2, CUT);
    cluster.start_playing(create_config(3, Pace::Classic));
    cluster.give_command(1, 5, 20_000);
    cluster.run_for(seconds(20));
    assert_eq!(
        (cluster.get_committed_commands(2)[1].clone(), cluster.list_seat_events(0)),
        (vec![5], vec![])
    );
    assert_eq!(cluster.get_status(1).seats[2].route, Route::Forwarded);
    cluster.assert_healthy();
}

#[test]
fn a_frozen_spectator_among_32_hurts_nobody() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(30, 0.0));
    cluster.run_for(seconds(5));
    let invite = cluster.get_status(1).watch_invite.unwrap();
    (0..32).for_each(|_| _ = cluster.add_guest(&invite));
    cluster.wait_until(seconds(5), |cluster| {
        cluster.get_status(1).spectators.len() == 32
            && cluster.get_status(2).phase == Phase::Playing
    });
    cluster.nodes[2].stopped_until = cluster.now + seconds(30);
    let frozen = cluster.get_peer_mut(2).get_id();
    for number in 0..30 {
        cluster.give_command(0, number, 2000);
        cluster.run_for(seconds(1));
        assert!(
            cluster.get_peer_mut(1).get_mesh_mut().get_transport().get_backlog(frozen) < 100_000
        );
    }
    assert_eq!(cluster.get_status(1).spectators.len(), 31);
    cluster.wait_until(seconds(10), |cluster| cluster.get_committed_commands(2)[0].len() == 30);
    cluster.assert_healthy();
    assert_eq!([0, 1].map(|node| cluster.get_max_stall(node)), [Duration::ZERO; 2]);
}

#[test]
fn a_spectator_finds_another_peer_when_its_own_dies_and_sees_the_end() {
    let mut cluster = start_cluster::<Tally>(
        1,
        MatchConfig { turns: Some(80), ..create_config(3, Pace::Classic) },
        create_link(30, 2.0),
    );
    let spectator = cluster.add_guest(&cluster.get_status(0).watch_invite.unwrap());
    cluster.run_for(seconds(4));
    cluster.nodes[0].kill_peer();
    cluster.wait_until(seconds(20), |it| matches!(it.get_status(spectator).phase, Phase::Over(_)));
    assert_eq!(cluster.verify_replay(spectator), cluster.verify_replay(1));
}

//! Partitions that outlast the quorum's timeout.

use super::*;
use crate::{Action, InputDelay};

fn list_forks(cluster: &Cluster<Tally>, node: usize) -> Vec<(u64, u64, Vec<Seat>)> {
    let get_fork = |event: &Event| match event {
        Event::Fork { match_id, parent_match_id, seats, .. } => {
            Some((*match_id, *parent_match_id, seats.clone()))
        }
        _ => None,
    };
    cluster.iter_events(node).filter_map(get_fork).collect()
}

fn has_gone_back(cluster: &Cluster<Tally>, node: usize) -> bool {
    let turns = cluster
        .iter_events(node)
        .filter_map(|event| if let Event::Turn { turn, .. } = event { Some(turn) } else { None });
    !turns.is_sorted_by(|earlier, later| earlier < later)
}

#[track_caller]
fn wait_for_one_history(cluster: &mut Cluster<Tally>, timeout: Duration) {
    cluster.links.clear();
    let turn = cluster.get_status(0).turn;
    let is_in = |cluster: &Cluster<Tally>, node| {
        cluster.is_playing(node)
            && cluster.get_match_id(node) == cluster.get_match_id(0)
            && cluster.get_status(node).turn.abs_diff(turn) > 5
    };
    cluster
        .wait_until(timeout, |cluster| (0..cluster.nodes.len()).all(|node| is_in(cluster, node)));
    cluster.assert_healthy();
}

#[test]
fn the_side_with_a_quorum_never_goes_back_and_the_fork_returns_with_its_file() {
    let sides: [(u8, &[usize]); 5] = [(2, &[1]), (3, &[2]), (3, &[0]), (4, &[2, 3]), (4, &[0])];
    for (((peer_count, minority), is_two_way), duration) in sides
        .into_iter()
        .flat_map(|side| [(side, false), (side, true)])
        .zip([38, 40, 300].into_iter().cycle())
    {
        let mut cluster = start_tally(peer_count, Pace::Classic, create_link(30, 0.0));
        cluster.run_for(seconds(10));
        let original_id = cluster.get_match_id(0);
        cluster.partition_nodes(minority, is_two_way);
        cluster.run_for(seconds(duration));
        let fork_ids = Vec::from_iter(minority.iter().map(|&node| cluster.get_match_id(node)));
        wait_for_one_history(&mut cluster, seconds(8));
        for node in (0..cluster.nodes.len()).filter(|node| !minority.contains(node)) {
            assert!(
                cluster.get_match_id(node) == original_id
                    && !has_gone_back(&cluster, node)
                    && list_forks(&cluster, node).is_empty()
            );
        }
        for (&node, fork_id) in minority.iter().zip(fork_ids) {
            assert!(
                list_forks(&cluster, node)
                    .iter()
                    .any(|&(id, parent_id, _)| (id, parent_id) == (fork_id, original_id))
            );
            let kept = verify::<Tally>(&cluster.nodes[node].logs[&fork_id]).unwrap();
            assert!(
                kept.missing.is_empty() && u64::from(kept.turns) > 5 * (duration - 25),
                "{kept:?}"
            );
            assert!(cluster.iter_events(node).any(
                |event| matches!(event, Event::Merged { match_id, .. } if *match_id == original_id)
            ));
        }
    }
}

#[test]
fn going_on_alone_at_once_takes_nobody_back() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(30, 0.0));
    cluster.partition_nodes(&[2], false);
    cluster.wait_until(seconds(8), |cluster| cluster.get_status(2).no_quorum);
    cluster.send_action(2, Action::GoOnAlone);
    cluster.run_for(seconds(2));
    assert_eq!(list_forks(&cluster, 2).len(), 1);
    wait_for_one_history(&mut cluster, seconds(6));
    assert!(!has_gone_back(&cluster, 0) && !has_gone_back(&cluster, 1));
}

#[test]
fn groups_that_all_lack_a_quorum_end_in_one_history() {
    for duration in [20, 31, 33, 60] {
        let mut cluster = start_tally(5, Pace::Classic, create_link(30, 0.0));
        cluster.run_for(seconds(3));
        [&[0, 1][..], &[2, 3], &[4]]
            .into_iter()
            .for_each(|group| cluster.partition_nodes(group, true));
        cluster.run_for(seconds(duration));
        wait_for_one_history(&mut cluster, seconds(10));
        cluster
            .nodes
            .iter()
            .flat_map(|node| node.logs.values())
            .for_each(|log| drop(verify::<Tally>(log).unwrap()));
    }
}

#[test]
fn two_survivors_of_four_fork_together() {
    for seed in 0..10 {
        let mut cluster =
            start_cluster::<Tally>(seed, create_config(4, Pace::Classic), create_link(50, 0.0));
        (0..2).for_each(|node| cluster.nodes[node].kill_peer());
        cluster.wait_until(seconds(35), |cluster| {
            (2..4).all(|node| !list_forks(cluster, node).is_empty())
        });
        cluster.assert_healthy();
        assert_eq!(list_forks(&cluster, 2), list_forks(&cluster, 3));
        assert_eq!(list_forks(&cluster, 2)[0].2, [Seat(2), Seat(3)]);
    }
}

#[test]
fn a_restarted_host_joins_the_fork_and_both_of_its_replays_verify() {
    for delays in [[6, 2], [2, 6]] {
        let mut cluster = start_tally(2, Pace::Classic, create_link(30, 0.0));
        (0..2).for_each(|node| {
            cluster.send_action(node, Action::SetDelay(InputDelay::Fixed(delays[node])))
        });
        for number in 0..30 {
            (number == 20).then(|| cluster.isolate_node(0));
            (0..2).for_each(|node| cluster.give_command(node, number, 0));
            cluster.run_for(ms(100));
        }
        cluster.run_for(seconds(34));
        let (original_id, own_turns) = (cluster.get_match_id(0), cluster.verify_replay(0).turns);
        cluster.nodes[0].kill_peer();
        cluster.restart_node(0);
        wait_for_one_history(&mut cluster, seconds(8));
        assert_ne!(cluster.get_match_id(0), original_id);
        assert_eq!(verify::<Tally>(&cluster.nodes[0].logs[&original_id]).unwrap().turns, own_turns);
    }
}

#[test]
fn a_member_that_loses_its_quorum_does_not_go_back_to_an_old_fork() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(30, 0.0));
    cluster.isolate_node(2);
    cluster.run_for(seconds(60));
    cluster.nodes[0].kill_peer();
    cluster.links.clear();
    cluster.wait_for_seat(seconds(45), 1, (2, Presence::Back));
    cluster.assert_healthy();
    assert!(!has_gone_back(&cluster, 1));
}

#[test]
fn a_returning_peer_forks_once_if_the_last_member_quits() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(30, 0.0));
    cluster.run_for(seconds(2));
    cluster.nodes[1].kill_peer();
    cluster.wait_for_seat(seconds(3), 0, (1, Presence::Away));
    cluster.costs.prepare = seconds(1);
    cluster.nodes[1].costs = cluster.costs;
    cluster.restart_node(1);
    cluster.run_for(ms(600));
    cluster.send_action(0, Action::Quit);
    cluster
        .wait_until(seconds(5), |cluster| cluster.is_playing(1) && cluster.nodes[0].peer.is_none());
    cluster.assert_healthy();
    assert_eq!(list_forks(&cluster, 1).len(), 1);
}

//! Large states, slow machines and narrow links.

use super::*;
use crate::Loading;
use crate::lab::node::JobCosts;

const STATE_BYTES: usize = 6_000_000;

/// 10 Mbit/s with a round trip of 50 ms.
const NARROW_LINK: LinkConfig =
    LinkConfig { latency_ms: 25, bytes_per_s: 1_250_000, ..LinkConfig::PERFECT };

fn start_large_match(peer_count: u8, link: LinkConfig, costs: JobCosts) -> Cluster<Tally> {
    let mut cluster = create_cluster(1, link);
    cluster.costs = JobCosts { state_padding_bytes: STATE_BYTES, ..costs };
    cluster.start_playing(create_config(peer_count, Pace::Classic));
    cluster.run_for(seconds(3));
    cluster
}

/// Has a spectator fetch the state from node 0. Returns the transfer's rate and what node 0 sent
/// meanwhile, as shares of the link's rate.
fn measure_transfer(cluster: &mut Cluster<Tally>) -> (f64, f64) {
    let spectator = cluster.add_guest(&cluster.get_status(0).watch_invite.unwrap());
    cluster.wait_until(seconds(20), |cluster| {
        matches!(cluster.get_status(spectator).loading, Some(Loading::Download { .. }))
    });
    let sent_before = cluster.nodes[0].sent_bytes;
    let time = cluster
        .wait_until(seconds(200), |cluster| cluster.get_status(spectator).phase == Phase::Playing);
    let capacity = time.as_secs_f64() * f64::from(cluster.link.bytes_per_s);
    (STATE_BYTES as f64 / capacity, (cluster.nodes[0].sent_bytes - sent_before) as f64 / capacity)
}

#[test]
fn a_snapshot_fills_a_narrow_link_and_backs_off_behind_a_policer() {
    for (link, min_share) in [
        (NARROW_LINK, 0.8),
        (LinkConfig { bytes_per_s: 125_000, ..NARROW_LINK }, 0.8),
        (LinkConfig { is_policed: true, ..NARROW_LINK }, 0.6),
        (LinkConfig { is_policed: true, latency_ms: 1, bytes_per_s: 125_000, ..NARROW_LINK }, 0.6),
        (LinkConfig { loss_percent: 10.0, ..NARROW_LINK }, 0.4),
        (LinkConfig { jitter_ms: 10, ..NARROW_LINK }, 0.6),
        (LinkConfig { latency_ms: 90, jitter_ms: 45, ..NARROW_LINK }, 0.15),
    ] {
        let (useful_share, sent_share) =
            measure_transfer(&mut start_large_match(2, link, JobCosts::default()));
        println!("{link:?}: {useful_share:.2} useful, {sent_share:.2} sent");
        assert!(
            useful_share > min_share && sent_share < 1.1,
            "{link:?}: {useful_share} {sent_share}"
        );
    }
}

#[test]
fn a_desync_of_a_large_state_is_repaired_over_a_slow_link_and_nobody_is_removed() {
    for (peer_count, bytes_per_s) in [(2, 1_250_000), (3, 250_000)] {
        let costs =
            JobCosts { tick: ms(30), state: ms(1500), disk: ms(1500), ..JobCosts::default() };
        let mut cluster =
            start_large_match(peer_count, LinkConfig { bytes_per_s, ..NARROW_LINK }, costs);
        let turn = cluster.get_status(1).turn + 5;
        cluster.corrupt_state(1, turn);
        let nodes = 0..usize::from(peer_count);
        cluster.wait_until(seconds(60), |cluster| {
            nodes.clone().all(|node| {
                cluster
                    .iter_events(node)
                    .any(|event| *event == Event::Repaired { turn, seat: Seat(1) })
            })
        });
        cluster.assert_healthy();
        for node in nodes {
            assert!(
                cluster
                    .iter_events(node)
                    .any(|event| matches!(event, Event::Desync { difference: Some(_), .. }))
            );
            assert_eq!(cluster.list_seat_events(node), []);
        }
    }
}

#[test]
fn a_rejoin_with_a_slow_map_state_and_disk_is_admitted_once_and_nobody_waits_for_it() {
    check_rejoin(
        NARROW_LINK,
        JobCosts { tick: ms(30), state: ms(500), prepare: seconds(8), ..JobCosts::default() },
    );
}

#[test]
fn nobody_waits_for_a_rejoining_peer_that_barely_gains_on_the_match() {
    check_rejoin(
        create_link(1, 0.0),
        JobCosts { tick: ms(49), state: ms(200), ..JobCosts::default() },
    );
}

#[track_caller]
fn check_rejoin(link: LinkConfig, costs: JobCosts) {
    let mut cluster = start_large_match(3, link, costs);
    cluster.nodes[2].kill_peer();
    cluster.wait_for_seat(seconds(3), 0, (2, Presence::Away));
    cluster.clear_records();
    cluster.restart_node(2);
    cluster.wait_for_seat(seconds(30), 0, (2, Presence::Back));
    cluster.assert_healthy();
    assert_eq!(
        (cluster.list_seat_events(0), [0, 1].map(|node| cluster.get_max_stall(node))),
        (vec![(2, Presence::Back)], [Duration::ZERO; 2])
    );
}

#[test]
fn the_start_waits_for_a_guest_that_prepares_the_map_for_a_minute() {
    let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
    cluster.add_host(create_config(2, Pace::Classic), None).unwrap();
    cluster.costs.prepare = seconds(60);
    cluster.add_guest(&cluster.get_status(0).invite.unwrap());
    cluster.run_for(seconds(50));
    assert_eq!(
        [0, 1].map(|node| cluster.get_status(node).loading),
        [Some(Loading::Peers { seats: vec![Seat(1)] }), Some(Loading::Prepare)]
    );
    cluster.run_for(seconds(13));
    cluster.assert_healthy();
    assert_eq!((cluster.list_seat_events(0), cluster.get_max_stall(0)), (vec![], Duration::ZERO));
}

#[test]
fn a_tick_of_five_seconds_and_a_slow_disk_delay_no_heartbeat() {
    let mut cluster = start_tally(3, Pace::Classic, create_link(20, 0.0));
    cluster.nodes[1].costs = JobCosts {
        hang_end_time: cluster.now + seconds(5),
        disk: seconds(3),
        ..JobCosts::default()
    };
    cluster.run_for(seconds(6));
    cluster.nodes[2].kill_peer();
    cluster.wait_for_seat(seconds(15), 0, (2, Presence::Away));
    cluster.assert_healthy();
    assert_eq!(cluster.list_seat_events(0), [(2, Presence::Away)]);
}

//! What must not reach an opponent or a spectator under default settings.

use super::*;
use crate::wire::Message;
use crate::{Action, Invite};

/// Seats 0 and 2 against seat 1, with the default spectator delay.
fn start_teams(turns: Option<u32>) -> Cluster<Tally> {
    let mut config = MatchConfig { turns, ..MatchConfig::new(Setup::new(1, 3)) };
    config.setup.players[2].team = 0;
    start_cluster(1, config, create_link(20, 3.0))
}

fn contains_text(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn team_chat_reaches_no_other_process_by_stream_backfill_or_forwarding() {
    let mut cluster = start_teams(Some(150));
    cluster.capture_messages();
    cluster.send_input(0, Input::Chat { text: "left flank".into(), allies_only: true });
    cluster.nodes[1].kill_peer();
    cluster.run_for(seconds(4));
    cluster.restart_node(1);
    cluster.wait_for_seat(seconds(5), 0, (1, Presence::Back));
    cluster.set_links(0, 2, CUT);
    cluster.run_for(seconds(2));
    cluster.send_input(0, Input::Chat { text: "right flank".into(), allies_only: true });
    let spectator = cluster.add_guest(&cluster.get_status(0).watch_invite.unwrap());
    cluster.wait_until(seconds(40), |cluster| {
        (0..4).all(|node| cluster.get_status(node).summary.is_some())
    });
    assert_eq!([1, spectator].map(|node| cluster.verify_replay(node).turns), [150; 2]);
    let has_received =
        |node: usize| cluster.list_messages(node).iter().any(|bytes| contains_text(bytes, "flank"));
    let has_recorded = |node: usize| {
        contains_text(&cluster.nodes[node].log.as_ref().unwrap().to_bytes().unwrap(), "left flank")
    };
    assert_eq!(
        ([1, 2, 3].map(has_received), [0, 1, 2, 3].map(has_recorded)),
        ([false, true, false], [true, false, true, false])
    );
    assert!(
        cluster
            .iter_events(0)
            .any(|event| event.to_string().contains("not delivered: right flank (to seats [2])"))
    );
    let [first, second] = [0, 1].map(|node| cluster.nodes[node].log.clone().unwrap());
    assert_eq!(warstep_replays::diff::<Tally>(&first, &second).unwrap().divergence, None);
}

#[test]
fn a_spectator_is_a_minute_behind_through_a_pause_is_listed_to_all_and_sees_the_end() {
    let mut cluster = start_teams(Some(1000));
    cluster.run_for(seconds(100));
    cluster.peer_config.name = "Eve".into();
    let spectator = cluster.add_guest(&cluster.get_status(1).watch_invite.unwrap());
    cluster.wait_until(seconds(5), |cluster| {
        (0..3).all(|node| cluster.get_status(node).spectators == ["Eve"])
    });
    assert!(
        cluster
            .iter_events(0)
            .any(|event| *event == Event::Spectator { name: "Eve".into(), has_joined: true })
    );
    cluster.run_for(seconds(10));
    let recorded_turns = cluster.verify_replay(spectator).turns;
    assert!((300..310).contains(&(cluster.get_status(0).turn - recorded_turns)));
    cluster.send_input(1, Input::Pause(true));
    cluster.run_for(seconds(70));
    assert!(cluster.verify_replay(spectator).turns < recorded_turns + 15);
    cluster.send_input(1, Input::Pause(false));
    cluster.wait_until(seconds(40), |cluster| cluster.get_status(spectator).summary.is_some());
    assert_eq!(cluster.verify_replay(spectator), cluster.verify_replay(0));
}

#[test]
fn a_spectator_cannot_backfill_past_its_delay_and_learns_no_address() {
    let mut cluster = start_teams(None);
    cluster.run_for(seconds(70));
    cluster.capture_messages();
    let spectator = cluster.add_guest(&cluster.get_status(0).watch_invite.unwrap());
    cluster.run_for(seconds(3));
    let request =
        Message::BackfillRequest { match_id: cluster.get_match_id(0), turns: 1..u32::MAX };
    assert!(cluster.inject_message(spectator, 0, &crate::wire::encode(&request)));
    cluster.run_for(seconds(1));
    let messages =
        Vec::from_iter(cluster.list_messages(spectator).iter().filter_map(Message::from_bytes));
    assert!(messages.iter().any(|message| matches!(message, Message::Excerpt { turns, .. } if turns.start == 1 && (30..75).contains(&turns.end))));
    let peer_id = cluster.get_peer_mut(1).get_id();
    assert_eq!(cluster.get_peer_mut(spectator).get_mesh_mut().get_contact(peer_id).addresses, []);
    assert!(!messages.iter().any(|message| matches!(message, Message::Directory(_))));
}

#[test]
fn a_watch_invite_holds_no_turn_password_and_ends_with_its_revocation_or_its_match() {
    let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
    cluster.peer_config.turn_server = Some("turn:user:hunter2@turn.example".into());
    cluster.start_playing(MatchConfig { turns: Some(60), ..create_config(2, Pace::Classic) });
    let get_invite = |cluster: &Cluster<Tally>, node| -> Invite {
        cluster.get_status(node).watch_invite.unwrap()
    };
    assert_eq!([0, 1].map(|node| get_invite(&cluster, node).turn_server), [None, None]);
    let assert_refused = |cluster: &mut Cluster<Tally>, invite: &Invite| {
        let node = cluster.add_guest(invite);
        cluster.wait_until(seconds(2), |cluster| {
            cluster.get_failure(node).is_some_and(|reason| reason.contains("not one of this match"))
        });
    };
    let revoked = get_invite(&cluster, 0);
    let spectator = cluster.add_guest(&revoked);
    cluster.wait_until(seconds(3), |cluster| cluster.get_status(spectator).phase == Phase::Playing);
    cluster.send_action(0, Action::RevokeWatchInvite);
    cluster.wait_until(seconds(2), |cluster| {
        cluster.get_failure(spectator).is_some_and(|reason| reason.contains("revoked"))
    });
    assert_refused(&mut cluster, &revoked);
    let expired = [0, 1].map(|node| get_invite(&cluster, node));
    cluster.wait_until(seconds(20), |cluster| {
        (0..2).all(|node| cluster.get_status(node).summary.is_some())
    });
    (0..2).for_each(|node| cluster.send_action(node, Action::Rematch));
    cluster.wait_until(seconds(10), |cluster| (1..20).contains(&cluster.get_status(1).turn));
    expired.iter().for_each(|invite| assert_refused(&mut cluster, invite));
}

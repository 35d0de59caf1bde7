//! Before the match.

use super::*;
use crate::{Action, Invite, Lobby};

fn create_lobby(seats: u8, names: &[&str]) -> Cluster<Tally> {
    let mut cluster = create_cluster(1, create_link(25, 5.0));
    (cluster.peer_config.headless, cluster.peer_config.auto_start) = (false, false);
    cluster.add_host(create_config(seats, Pace::Classic), None).unwrap();
    for name in names {
        cluster.peer_config.name = (*name).into();
        let guest = cluster.add_guest(&cluster.get_status(0).invite.unwrap());
        cluster
            .wait_until(seconds(5), |cluster| cluster.get_status(guest).phase != Phase::Connecting);
    }
    cluster
}

fn run_action(cluster: &mut Cluster<Tally>, node: usize, action: Action) -> Lobby {
    cluster.send_action(node, action);
    cluster.run_for(seconds(2));
    cluster.get_status(1).lobby.unwrap()
}

#[test]
fn the_lobby_is_the_same_for_everyone_and_starts_when_all_are_ready() {
    let mut cluster = create_lobby(4, &["Ada\x1b[2J\n", "Bø"]);
    run_action(&mut cluster, 1, Action::TakeSeat(Seat(3)));
    run_action(&mut cluster, 1, Action::SetTeam(Seat(3), 0));
    run_action(&mut cluster, 1, Action::SetTeam(Seat(2), 0));
    run_action(&mut cluster, 0, Action::SetColour(Seat(2), 6));
    run_action(&mut cluster, 2, Action::Say("hello\x07".into()));
    run_action(&mut cluster, 1, Action::Ready(true));
    let lobby = run_action(&mut cluster, 0, Action::Start);
    let players =
        lobby.settings.setup.players.iter().map(|it| (it.name.as_str(), it.team, it.colour));
    assert!(players.eq([("Player 1", 0, 0), ("Player 2", 1, 1), ("Bø", 2, 6), ("Ada [2J", 0, 3)]));
    assert!(!lobby.can_start && lobby.seats[3].ping_ms.is_some_and(|ms| (30..80).contains(&ms)));
    assert!(cluster.iter_events(1).any(|event| event.to_string() == "Bø: hello "));

    assert!(run_action(&mut cluster, 2, Action::Ready(true)).can_start);
    cluster.send_action(0, Action::Start);
    cluster.wait_until(seconds(5), |cluster| cluster.get_status(1).turn > 0);
    let status = cluster.get_status(1);
    assert_eq!((status.seat, status.setup.unwrap().players[1].bot), (Some(Seat(3)), Some(1)));

    cluster.send_input(0, Input::Chat { text: "left flank".into(), allies_only: true });
    cluster.assert_healthy();
    let has_read = |node| cluster.iter_events(node).any(|it| it.to_string().contains("left flank"));
    assert_eq!([0, 1, 2].map(has_read), [true, true, false]);
}

#[test]
fn new_settings_keep_the_people_and_clear_their_readiness() {
    let mut cluster = create_lobby(4, &["Ada"]);
    run_action(&mut cluster, 1, Action::TakeSeat(Seat(3)));
    run_action(&mut cluster, 1, Action::Ready(true));
    let lobby = run_action(&mut cluster, 0, Action::Configure(create_config(2, Pace::Quick)));
    assert_eq!(
        (lobby.settings.pace(), &*lobby.settings.setup.players[1].name),
        (Pace::Quick, "Ada")
    );
    assert!(!lobby.can_start);
    assert_eq!(
        run_action(&mut cluster, 0, Action::Configure(create_config(1, Pace::Quick))).seats.len(),
        2
    );
    assert!(cluster.iter_events(0).any(|event| event.to_string().contains("need a seat each")));
}

#[test]
fn a_full_lobby_a_kick_and_a_lost_host_are_each_explained() {
    let mut cluster = create_lobby(3, &["Ada", "Bø", "Cy"]);
    assert_eq!(cluster.get_failure(3).unwrap(), "every seat is taken");
    assert!(!run_action(&mut cluster, 0, Action::Kick(Seat(2))).seats[2].taken);
    assert_eq!(cluster.get_failure(2).unwrap(), "the host has kicked you");
    cluster.nodes[0].kill_peer();
    cluster.wait_until(seconds(10), |cluster| {
        cluster.get_failure(1).is_some_and(|it| it.contains("no longer answers"))
    });
}

#[test]
fn a_rematch_seats_the_same_peers_with_a_new_seed() {
    let settings = MatchConfig { turns: Some(40), ..create_config(3, Pace::Classic) };
    let mut cluster = start_cluster::<Tally>(1, settings, create_link(25, 5.0));
    cluster.wait_until(seconds(12), |it| (0..3).all(|node| it.get_status(node).summary.is_some()));
    cluster.clear_records();
    for node in [1, 0, 2] {
        cluster.send_action(node, Action::Rematch);
        cluster.run_for(seconds(if node == 2 { 0 } else { 12 }));
    }
    cluster.wait_until(seconds(5), |it| {
        (0..3).all(|node| (1..20).contains(&it.get_status(node).turn))
    });
    cluster.assert_healthy();
    assert_ne!(cluster.get_status(1).setup.unwrap().seed, 1);
}

#[test]
fn an_invite_survives_pasting_and_any_damage_is_noticed() {
    let mut cluster = create_lobby(2, &[]);
    assert!(cluster.get_status(0).lan_only);
    cluster.send_action(0, Action::Advertise(Some("games.example".into())));
    let invite = cluster.get_status(0).invite.unwrap();
    assert_eq!(invite.addresses(), ["10.0.0.1:7000", "games.example:7000"]);
    assert!(!invite.is_lan_only());
    let text = invite.to_string();
    let (head, tail) = text.split_at(40);
    for pasted in [format!("  \"{text}\"\r\n"), format!("“{head}\n  {tail}”"), format!("<{text}>")]
    {
        assert_eq!(pasted.parse::<Invite>().unwrap(), invite);
    }
    for at in 0..text.len() {
        let other = if &text[at..=at] == "A" { "g" } else { "A" };
        assert!(text[..at].parse::<Invite>().is_err());
        assert!(format!("{}{other}{}", &text[..at], &text[at + 1..]).parse::<Invite>().is_err());
    }
}

#[test]
fn a_guest_that_is_killed_and_starts_again_has_one_seat_and_locks_nobody_out() {
    let mut cluster = create_cluster::<Tally>(1, create_link(25, 0.0));
    cluster.add_host(create_config(3, Pace::Classic), None).unwrap();
    let invite = cluster.get_status(0).invite.unwrap();
    cluster.add_guest(&invite);
    cluster.wait_until(seconds(2), |cluster| cluster.get_status(1).phase == Phase::Lobby);
    cluster.nodes[1].kill_peer();
    let restarted = cluster.add_guest(&invite);
    cluster.run_for(seconds(4));
    assert_eq!(
        (cluster.get_status(0).phase, cluster.get_status(restarted).seat),
        (Phase::Lobby, Some(Seat(1)))
    );
    let third = cluster.add_guest(&invite);
    cluster.wait_until(seconds(3), |cluster| cluster.is_playing(third));
    cluster.assert_healthy();
    assert_eq!(cluster.list_seat_events(0), []);
}

#[test]
fn the_start_is_cancelled_when_a_ready_guest_has_died() {
    let mut cluster = create_lobby(3, &["Ada", "Bo"]);
    (1..3).for_each(|node| drop(run_action(&mut cluster, node, Action::Ready(true))));
    cluster.nodes[2].kill_peer();
    run_action(&mut cluster, 0, Action::Start);
    cluster.wait_until(seconds(1), |cluster| {
        cluster.iter_events(0).any(|event| event.to_string().contains("seat 2 no longer answers"))
    });
    assert!(!cluster.get_status(0).lobby.unwrap().seats[2].taken);
}

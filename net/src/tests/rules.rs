//! The handshake's identity check, and matches under a rules module.

use warstep_arena::{Buttons, Effect, View};
use warstep_engine::{Identity, Modules};
use warstep_replays::RulesChoice;

use super::*;

/// The arena of a later release, whose native rules cannot play version 1.
struct LaterArena;

impl Game for LaterArena {
    const NAME: &'static str = "arena";
    const RULES_VERSION: u32 = 99;
    const MODULES: Modules<Self> = warstep_engine::modules!["../game/arena/rules/arena-1.wasm"];
    type State = u8;
    type Command = Buttons;
    type View = View;
    type Effect = Effect;

    fn start(_: &Setup) -> Result<(Self, u8), SetupError> {
        Err(SetupError("the native rules must not run".into()))
    }

    fn step(&mut self, _: &mut u8, _: &mut Tick<'_, Self>) {}

    fn view(&mut self, _: &u8, _: Option<Seat>) -> View {
        View { discs: Vec::new(), score: [0; 2] }
    }
}

#[test]
fn guests_switch_to_the_hosts_module_and_roll_back_repair_and_rejoin_in_it() {
    let mut cluster = create_cluster::<LaterArena>(1, create_link(40, 2.0));
    cluster.ruleset = RulesChoice::Version(1).select_for_new_match().unwrap();
    let config = MatchConfig::new(warstep_arena::setup(1, 3)).with_pace(Pace::Rollback);
    cluster.start_playing(MatchConfig { spectator_delay_s: Some(1), ..config });
    cluster.add_guest(&cluster.get_status(1).watch_invite.unwrap());
    cluster.corrupt_state(2, 200);
    cluster.wait_until(seconds(10), |cluster| {
        cluster.iter_events(2).any(|event| matches!(event, Event::Repaired { .. }))
    });
    let field = cluster.iter_events(2).find_map(|event| match event {
        Event::Desync { difference, .. } => Some(difference.clone()?.field),
        _ => None,
    });
    assert_eq!(field.as_deref(), Some("Body.position[0]"));
    assert!(
        cluster.nodes[0]
            .metrics
            .iter()
            .any(|(_, metric)| matches!(metric, MetricEvent::Rollback { .. }))
    );

    cluster.nodes[1].kill_peer();
    cluster.wait_for_seat(seconds(10), 0, (1, Presence::Away));
    cluster.restart_node(1);
    cluster.wait_for_seat(seconds(10), 0, (1, Presence::Back));
    cluster.run_for(seconds(3));
    cluster.assert_healthy();
}

#[test]
fn a_guest_without_the_hosts_rules_is_told_the_part_that_differs_and_gets_no_seat() {
    let native = Identity::from_game::<Tally>();
    for (identity, expected) in [
        (Identity { rules_version: 7, ..native.clone() }, "with rules version 7, but you have"),
        (Identity { toolkit_version: 0, ..native.clone() }, "with toolkit version 0, but you have"),
        (
            Identity { state_layout: Some(0xabc), ..native.clone() },
            "with state layout 0000000000000abc, but",
        ),
    ] {
        let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
        let host = cluster.add_host(create_config(2, Pace::Classic), None).unwrap();
        let now = cluster.get_clock(host);
        cluster.get_peer_mut(host).get_mesh_mut().set_identity(now, identity);
        let guest = cluster.add_guest(&cluster.get_status(host).invite.unwrap());
        cluster.wait_until(seconds(2), |cluster| cluster.get_failure(guest).is_some());
        assert!(
            cluster.get_failure(guest).unwrap().contains(expected),
            "{:?}",
            cluster.get_failure(guest)
        );
        assert!(!cluster.get_status(host).lobby.unwrap().seats[1].taken);
    }
}

#[test]
fn a_release_with_the_same_rules_is_admitted() {
    let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
    let host = cluster.add_host(create_config(2, Pace::Classic), None).unwrap();
    let (now, identity) = (
        cluster.get_clock(host),
        Identity { release: "9.9".into(), ..Identity::from_game::<Tally>() },
    );
    cluster.get_peer_mut(host).get_mesh_mut().set_identity(now, identity);
    cluster.add_guest(&cluster.get_status(host).invite.unwrap());
    cluster.run_for(seconds(3));
    cluster.assert_healthy();
}

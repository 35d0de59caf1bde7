//! A game whose `step` panics.

use warstep_engine::Crash;
use warstep_replays::{DataDirectory, Error, Log};

use super::*;

/// Panics in the tick after a `Fire` that no seat's `Shield` preceded.
struct Fragile;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Shield,
    Fire,
}

impl Game for Fragile {
    const NAME: &'static str = "fragile";
    const RULES_VERSION: u32 = 1;
    /// Whether a shield is up, and the number of shots.
    type State = (bool, u32);
    type Command = Order;
    type View = u32;
    type Effect = ();

    fn start(_: &Setup) -> Result<(Self, Self::State), SetupError> {
        Ok((Self, (false, 0)))
    }

    fn step(&mut self, state: &mut Self::State, tick: &mut Tick<'_, Self>) {
        tick.system("damage", self, state, |_, &mut (is_shielded, shot_count), _| {
            assert!(is_shielded || shot_count == 0, "no shield");
        });
        for (_, order) in tick.commands {
            match order {
                Order::Shield => state.0 = true,
                Order::Fire => state.1 += 1,
            }
        }
    }

    fn view(&mut self, state: &Self::State, _: Option<Seat>) -> u32 {
        state.1
    }
}

fn find_crash(
    cluster: &Cluster<Fragile>,
    node: usize,
) -> Option<(Crash, Option<std::path::PathBuf>)> {
    cluster.iter_events(node).find_map(|event| match event {
        Event::Crash { crash, report } => Some((crash.clone(), report.clone())),
        _ => None,
    })
}

#[test]
fn every_peer_keeps_the_match_and_writes_a_report_that_reproduces_the_panic() {
    for (seed, pace) in (0..12).zip(Pace::ALL.into_iter().cycle()) {
        let directory = tempfile::tempdir().unwrap();
        let mut cluster = create_cluster::<Fragile>(seed, create_link(40, 10.0));
        cluster.peer_config.data_directory = Some(DataDirectory::at(directory.path()));
        cluster.start_playing(create_config(3, pace));
        let spectator = cluster.add_guest(&cluster.get_status(1).watch_invite.unwrap());
        cluster.wait_until(seconds(20), |cluster| {
            cluster.get_status(spectator).phase == Phase::Playing
        });
        cluster.run_for(seconds(3));
        cluster.send_input(1, Input::Command(Order::Fire));
        cluster.wait_until(seconds(20), |cluster| {
            (0..4).all(|node| cluster.get_failure(node).is_some())
        });

        let (expected, _) = find_crash(&cluster, 0).unwrap();
        assert_eq!(
            (expected.system.as_deref(), expected.message.as_str()),
            (Some("damage"), "no shield")
        );
        for node in 0..4 {
            let (crash, report) = find_crash(&cluster, node).unwrap();
            let reproduced = verify::<Fragile>(&Log::open(report.unwrap()).unwrap());
            assert!(
                matches!(&reproduced, Err(Error::Crash(actual)) if *actual == expected),
                "{reproduced:?}"
            );
            let replay = cluster.verify_replay(node);
            assert_eq!(
                (crash, replay.turns, replay.complete),
                (expected.clone(), expected.turn, true)
            );
        }
    }
}

#[test]
fn a_panic_on_a_misprediction_is_rolled_back() {
    let mut cluster =
        start_cluster::<Fragile>(1, create_config(2, Pace::Rollback), create_link(150, 0.0));
    cluster.run_for(seconds(2));
    cluster.send_input(0, Input::Command(Order::Shield));
    cluster.run_for(ms(50));
    cluster.send_input(1, Input::Command(Order::Fire));
    cluster.wait_until(seconds(1), |cluster| cluster.get_replica(1).is_at_end());
    cluster.assert_healthy();
    for node in 0..2 {
        assert_eq!(find_crash(&cluster, node), None);
        assert_eq!(cluster.get_replica(node).get_committed_state().snapshot.state().1, 1);
    }
}

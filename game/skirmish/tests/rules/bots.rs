use warstep_engine::{Seat, Setup, Simulation, Turn};
use warstep_skirmish::{Choices, MAPS, Map, Skirmish, Source};

fn start(map: &str, seed: u64, levels: &[u8]) -> Simulation<Skirmish> {
    let mut setup = Setup::new(seed, levels.len() as u8);
    for ((player, &level), seat) in setup.players.iter_mut().zip(levels).zip(0..) {
        (player.bot, player.team) = (Some(level), seat % 2);
    }
    Choices { map: Source::named_map(map, &setup), ..Choices::default() }
        .apply(&mut setup)
        .unwrap();
    Simulation::new(&setup).unwrap()
}

fn winner(mut simulation: Simulation<Skirmish>) -> Option<u8> {
    while simulation.outcome().is_none() {
        assert!(simulation.turn() < 45 * 300, "the match does not end");
        simulation.run_turn(&Turn::default());
    }
    simulation.outcome().and_then(|outcome| outcome.winner)
}

#[test]
fn each_level_mostly_beats_the_one_below() {
    for (map, levels, better) in [("fords", [2, 1], 0), ("highlands", [0, 1], 1)] {
        let wins = (0..6).filter(|&seed| winner(start(map, seed, &levels)) == Some(better)).count();
        assert!(wins >= 4, "{levels:?} on {map}: {wins}");
    }
}

#[test]
fn team_matches_end_on_the_large_maps() {
    assert!(winner(start("crossroads", 1, &[2, 1, 2, 1])).is_some());
    assert!(winner(start("octagon", 1, &[2, 0, 2, 0, 2, 0, 2, 0])).is_some());
}

#[test]
fn the_sides_meet_within_two_minutes_on_every_map() {
    for (name, text) in MAPS {
        let mut simulation = start(name, 2, &vec![1; Map::parse(text).unwrap().starts.len()]);
        let has_met = (0..600).any(|_| {
            simulation.run_turn(&Turn::default());
            simulation.view(Some(Seat(0))).units.iter().any(|unit| unit.id.owner().0 % 2 == 1)
        });
        assert!(has_met, "{name}");
    }
}

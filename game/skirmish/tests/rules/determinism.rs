use warstep_engine::check::Check;
use warstep_engine::{Game, Seat, Setup, Simulation, Turn, Workers};
use warstep_skirmish::{Choices, Script, Skirmish};

use crate::stage::scenario;

fn checksums(simulation: &mut Simulation<Skirmish>, turns: u32) -> Vec<u64> {
    (0..turns).map(|_| (simulation.run_turn(&Turn::default()), simulation.checksum()).1).collect()
}

fn bot_match(seed: u64) -> Setup {
    let mut setup = Setup::new(seed, 2);
    (setup.players[0].bot, setup.players[1].bot) = (Some(2), Some(1));
    Choices::default().apply(&mut setup).unwrap();
    setup
}

#[test]
fn the_determinism_check_passes() {
    for (setup, ticks) in [(bot_match(1), 3000), (scenario(Script::Battle, 500, 1), 260)] {
        let result = Check { cold_ticks: 50, ..Check::new(ticks) }.run::<Skirmish>(&setup);
        assert!(result.is_ok(), "{}", result.err().unwrap());
    }
}

#[test]
fn threads_and_simd_change_nothing_in_a_battle_big_enough_to_split() {
    let run = |workers: Workers| {
        let mut simulation =
            Simulation::<Skirmish>::new(&scenario(Script::Battle, 9000, 2)).unwrap();
        simulation.set_workers(workers);
        checksums(&mut simulation, 55)
    };
    let expected = run(Workers::default());
    assert_eq!(run(Workers::with_threads(2).unwrap()), expected);
    assert_eq!(run(Workers::with_threads(8).unwrap().without_simd()), expected);
}

#[test]
fn a_cold_game_restored_with_paths_pending_matches_for_a_thousand_ticks() {
    for (setup, turns) in [(scenario(Script::March, 3000, 5), 1), (bot_match(3), 1700)] {
        let [mut original, mut restored] =
            [(); 2].map(|()| Simulation::<Skirmish>::new(&setup).unwrap());
        checksums(&mut original, turns);
        restored.load(&original.snapshot().to_bytes()).unwrap();
        assert_eq!(checksums(&mut restored, 250), checksums(&mut original, 250));
    }
}

#[test]
fn looking_at_the_game_does_not_change_it() {
    let [mut watched, mut headless] =
        [(); 2].map(|()| Simulation::<Skirmish>::new(&bot_match(4)).unwrap());
    watched.keep_effects(true);
    for _ in 0..4000 {
        watched.tick(&Turn::default());
        for seat in [None, Some(Seat(0)), Some(Seat(1))] {
            let (view, rules) = (watched.view(seat), watched.game().rules());
            let _ = rules.check_site(&view, rules.content.base, view.units[0].position);
            watched.state().world.inspect(view.units[0].id).unwrap();
            watched.game().statistics(watched.state(), Seat(1));
        }
    }
    assert_eq!(checksums(&mut headless, 1000).pop(), Some(watched.checksum()));
}

//! The stress scenarios do what their figures are said to measure.

use warstep_engine::{Simulation, Turn, ratio};
use warstep_skirmish::{Ground, Script, Skirmish};

use crate::stage::scenario;

#[test]
fn a_battle_is_a_real_fight_on_rough_ground() {
    for (units, seed) in [(1000, 1), (3001, 2)] {
        let mut simulation =
            Simulation::<Skirmish>::new(&scenario(Script::Battle, units, seed)).unwrap();
        let ground = &simulation.game().rules().map.ground;
        assert_eq!((ground.len() as u32 + units / 2) / units, 16);
        assert_eq!(
            ground.iter().filter(|&&it| it != Ground::Grass).count() * 100 / ground.len(),
            10
        );
        let mut engaged = 0;
        for second in 0..60 {
            let deaths = simulation.state().deaths();
            (0..5).for_each(|_| simulation.run_turn(&Turn::default()));
            engaged += simulation.state().engaged() as u32;
            assert_eq!(simulation.units(), units);
            assert!(
                second < 8 || simulation.state().deaths() - deaths >= u64::from(units / 100),
                "second {second}"
            );
        }
        assert!(engaged >= 60 * units / 4, "{engaged}");
    }
}

#[test]
fn two_blocks_cross_without_overlapping() {
    let mut simulation = Simulation::<Skirmish>::new(&scenario(Script::Cross, 1800, 1)).unwrap();
    let ahead = |simulation: &mut Simulation<Skirmish>| -> f64 {
        let units = simulation.view(None).units;
        units
            .iter()
            .map(|it| it.position.x.to_num::<f64>() * (1.0 - 2.0 * f64::from(it.id.owner().0)))
            .sum()
    };
    let start = ahead(&mut simulation);
    for _ in 0..10 {
        (0..10).for_each(|_| simulation.run_turn(&Turn::default()));
        let units = simulation.view(None).units;
        let near = |place| {
            units.iter().filter(|it| it.position.is_within(ratio(9, 10), place)).count() > 1
        };
        assert!(units.iter().filter(|unit| near(unit.position)).count() <= 18);
    }
    assert!((ahead(&mut simulation) - start) / 1800.0 > 50.0);
}

#[test]
fn a_march_arrives_with_nobody_ever_in_a_wall() {
    for seed in 0..3 {
        let mut simulation =
            Simulation::<Skirmish>::new(&scenario(Script::March, 1000, seed)).unwrap();
        while simulation.state().marching() > 0 {
            simulation.tick(&Turn::default());
            let mut bodies = simulation.state().world.query::<&warstep_skirmish::Body>();
            assert!(
                bodies.iter().all(|it| simulation
                    .game()
                    .rules()
                    .map
                    .at(it.position.cell())
                    .is_open())
            );
        }
        assert!(
            simulation.state().arrived() >= 990,
            "seed {seed}: {}",
            simulation.state().arrived()
        );
    }
}

//! The arena, played by its bots.

use warstep_arena::{
    Arena, Buttons, FLOAT_ORDER, FLOAT_ORDERS, FloatArena, GOALS_TO_WIN, SIZE, View, WALLS, setup,
};
use warstep_engine::{Game, Seat, Setup, Simulation, Turn, num, ratio};

/// Plays up to `turns` turns, and gives them with the view after each.
fn play(setup: &Setup, turns: u32) -> (Simulation<Arena>, Vec<(Turn<Buttons>, View)>) {
    let mut simulation = Simulation::<Arena>::new(setup).unwrap();
    let bot = |seat| (seat, simulation.game().bot(seat, setup.seed).unwrap());
    let mut bots = Vec::from_iter(setup.seats().map(bot));
    let mut played = Vec::new();
    while simulation.turn() < turns && simulation.outcome().is_none() {
        let view = simulation.view(None);
        let turn =
            Turn::of_commands(bots.iter_mut().map(|(seat, bot)| (*seat, bot.think(&view)[0])));
        simulation.run_turn(&turn);
        played.push((turn, simulation.view(None)));
    }
    (simulation, played)
}

#[test]
fn a_bot_changes_its_buttons_2_6_times_a_second_at_any_pace() {
    for (tick_hz, turn_ticks) in [(60, 1), (120, 1), (20, 2)] {
        let turns = 600 * u32::from(tick_hz) / u32::from(turn_ticks);
        let (_, played) = play(&Setup { tick_hz, turn_ticks, ..setup(1, 2) }, turns);
        let changes = played.windows(2).filter(|pair| pair[0].0.inputs[0] != pair[1].0.inputs[0]);
        let changes = changes.count();
        assert!((1520..1600).contains(&changes), "{changes} changes in 600 s at {tick_hz} Hz");
    }
}

#[test]
fn no_disc_enters_a_wall_or_leaves_the_rink() {
    for seed in 0..8 {
        let (_, played) = play(&setup(seed, 1 + seed as u8), 10_000);
        for disc in played.iter().flat_map(|(_, view)| &view.discs) {
            let centre = [disc.position.x, disc.position.y];
            let is_in = |min: [i32; 2], max: [i32; 2]| {
                (0..2).all(|axis| (num(min[axis])..=num(max[axis])).contains(&centre[axis]))
            };
            assert!(is_in([0, 0], SIZE), "seed {seed}: {disc:?}");
            assert!(!WALLS.iter().any(|wall| is_in(wall.min, wall.max)), "seed {seed}: {disc:?}");
        }
    }
}

#[test]
fn the_first_side_to_the_goals_wins() {
    for seed in 0..8 {
        let mut setup = setup(seed, 2);
        setup.options.insert(GOALS_TO_WIN.into(), "3".into());
        let (mut simulation, _) = play(&setup, 100_000);
        let winner = simulation.outcome().unwrap().winner.unwrap();
        assert_eq!(simulation.view(None).score[usize::from(winner)], 3);
    }
}

#[test]
fn a_missing_turn_is_guessed_to_hold_the_last_buttons() {
    assert_eq!(Arena::guess(&[Buttons::UP, Buttons::LEFT]), [Buttons::LEFT]);
    assert_eq!(Arena::guess(&[]), []);
}

fn both_orders<G: Game<Command = Buttons>>(seed: u64) -> [Simulation<G>; 2] {
    let (_, played) = play(&setup(seed, 2), 30);
    FLOAT_ORDERS.map(|order| {
        let mut setup = setup(seed, 2);
        setup.options.insert(FLOAT_ORDER.into(), order.into());
        let mut simulation = Simulation::new(&setup).unwrap();
        played.iter().for_each(|(turn, _)| simulation.run_turn(turn));
        simulation
    })
}

#[test]
fn two_float_formulas_look_the_same_and_differ_by_tick_30() {
    for seed in 0..1000 {
        let [mut direct, mut scaled] = both_orders::<FloatArena>(seed);
        assert_ne!(direct.checksum(), scaled.checksum(), "seed {seed}");
        let (direct, scaled) = (direct.view(Some(Seat(0))), scaled.view(Some(Seat(1))));
        for (ours, theirs) in direct.discs.iter().zip(&scaled.discs) {
            assert!(ours.position.is_within(ratio(1, 1000), theirs.position), "seed {seed}");
        }
        let [direct, scaled] = both_orders::<Arena>(seed);
        assert_eq!(direct.checksum(), scaled.checksum());
    }
}

#[test]
fn a_senseless_option_is_refused_with_the_values_that_work() {
    let mut setup = setup(0, 2);
    setup.options.insert(FLOAT_ORDER.into(), "odd".into());
    let error = Simulation::<FloatArena>::new(&setup).err().unwrap();
    assert_eq!(error.0, "float-order must be direct or scaled, not \"odd\"");
}

#[test]
fn the_arena_is_deterministic() {
    let passed = warstep_engine::check::Check::new(1200).run::<Arena>(&setup(1, 4)).unwrap();
    assert_eq!((passed.ticks, passed.commands), (1200, 4800));
}

/// A change here breaks old replays, and calls for a new rules version.
#[test]
fn a_match_ends_in_the_same_checksum_on_every_platform() {
    assert_eq!(play(&setup(1, 2), 1200).0.checksum(), 0xf8cc_a342_5052_03f4);
}

//! Plays seeded bot matches on the 2-seat maps: `tournament [MATCHES [MAP [LEVEL LEVEL]]]`.

use warstep_engine::{Setup, SetupError, Simulation, Turn};
use warstep_skirmish::{BOT_LEVELS, Choices, Skirmish, Source};

const TURNS_A_MINUTE: u32 = 300;
const MOST_MINUTES: u32 = 60;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let matches = arguments.first().map_or(Ok(100), |text| text.parse())?;
    let maps = arguments.get(1).map_or(vec!["fords", "highlands"], |map| vec![map]);
    let pairings = match arguments.get(2..4) {
        Some([first, second]) => vec![[first.parse()?, second.parse()?]],
        _ => vec![[2, 1], [1, 0], [2, 2], [1, 1], [0, 0]],
    };
    for (map, levels) in
        maps.iter().flat_map(|map| pairings.iter().map(move |levels| (map, *levels)))
    {
        let (mut wins, mut unfinished, mut minutes) = ([0; 2], 0, Vec::new());
        for seed in 0..matches {
            // Unequal bots change sides after each match.
            let swap = usize::from(levels[0] != levels[1] && seed % 2 == 1);
            let played = play(map, seed, [levels[swap], levels[1 - swap]])?;
            match played.outcome().map(|outcome| outcome.winner) {
                Some(Some(team)) => wins[usize::from(team) ^ swap] += 1,
                Some(None) => {}
                None => unfinished += 1,
            }
            minutes.push(played.turn() / TURNS_A_MINUTE);
        }
        minutes.sort_unstable();
        let [first, second] = levels.map(|level| BOT_LEVELS[usize::from(level)]);
        let spread = [0, 1, 5, 9, 10].map(|tenth| minutes[(minutes.len() - 1) * tenth / 10]);
        println!(
            "{map}: {first} {} to {} {second}, {unfinished} unfinished; minutes (least, 10%, median, 90%, most) {spread:?}",
            wins[0], wins[1]
        );
    }
    Ok(())
}

fn play(map: &str, seed: u64, levels: [u8; 2]) -> Result<Simulation<Skirmish>, SetupError> {
    let mut setup = Setup::new(seed, 2);
    (setup.players[0].bot, setup.players[1].bot) = (Some(levels[0]), Some(levels[1]));
    let map = Source::named_map(map, &setup)
        .ok_or_else(|| SetupError(format!("no map is called {map}")))?;
    Choices { map: Some(map), ..Choices::default() }.apply(&mut setup)?;
    let mut simulation = Simulation::new(&setup)?;
    while simulation.outcome().is_none() && simulation.turn() < MOST_MINUTES * TURNS_A_MINUTE {
        simulation.run_turn(&Turn::default());
    }
    Ok(simulation)
}

//! The files that people write. One that is accepted must also play.

use warstep_engine::{Setup, Simulation, Turn};
use warstep_skirmish::{Choices, DEFAULT_CONTENT, Map, Query, Skirmish, Source};

use crate::Target;
use crate::rules::small_map;

pub const MAP: Target = Target {
    run: |input| {
        let map = source(input);
        let Ok(parsed) = Map::parse(&map.text) else { return };
        let again = Map::parse(&parsed.to_string()).expect("a map that was written can be read");
        assert_eq!((again.width, again.height), (parsed.width, parsed.height));
        assert_eq!((again.starts, again.ore), (parsed.starts, parsed.ore));
        play(Choices { map: Some(map), ..Choices::default() }, 15);
    },
    seeds: || {
        let moving_ai = "type octile\nheight 3\nwidth 4\nmap\n.G@O\nSTW.\n....\n";
        vec![small_map().text.into(), moving_ai.into()]
    },
};

pub const QUERIES: Target = Target {
    run: |input| _ = Query::parse_all(&source(input).text, &Map::open("small", 4, 3)),
    seeds: || vec!["version 1\n0\tsmall.map\t4\t3\t0\t0\t3\t2\t3.83\n".into()],
};

pub const CONTENT: Target = Target {
    run: |input| {
        play(Choices { map: Some(small_map()), content: Some(source(input)), scenario: None }, 60)
    },
    seeds: || vec![DEFAULT_CONTENT.into()],
};

fn source(input: &[u8]) -> Source {
    Source { name: "input".into(), text: String::from_utf8_lossy(input).into() }
}

fn play(choices: Choices, turns: u32) {
    let mut setup = Setup::new(1, 2);
    setup.players.iter_mut().for_each(|player| player.bot = Some(2));
    if choices.apply(&mut setup).is_err() {
        return;
    }
    let Ok(mut simulation) = Simulation::<Skirmish>::new(&setup) else { return };
    (0..turns).for_each(|_| simulation.run_turn(&Turn::default()));
    crate::rules::assert_sound(&mut simulation);
}

//! Map and content files: as people save them, and with mistakes.

use warstep_engine::rts::{Footprint, Paths};
use warstep_engine::{Setup, Simulation, Vec2, num, ratio};
use warstep_skirmish::{Choices, Content, DEFAULT_CONTENT, MAPS, Map, Skirmish, Source};

fn as_saved(text: &str) -> [String; 4] {
    [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace('\n', "  \n\n"),
        text.trim_end().to_owned(),
    ]
}

#[test]
fn files_as_people_save_them_read_as_clean_ones_do() {
    for text in as_saved(DEFAULT_CONTENT) {
        assert_eq!(Content::parse(&text), Content::parse(DEFAULT_CONTENT));
    }
    for text in as_saved(MAPS[0].1) {
        assert_eq!(Map::parse(&text), Map::parse(MAPS[0].1));
    }
    let chase = |written: &str| {
        Content::parse(&DEFAULT_CONTENT.replace("chase = ", &format!("chase = {written} # ")))
            .unwrap()
            .chase
    };
    assert_eq!(
        ["2", "2.0", "2.50", "25e-1", "+2"].map(chase),
        [num(2), num(2), ratio(5, 2), ratio(5, 2), num(2)]
    );
    assert!(Content::parse(&DEFAULT_CONTENT.replace("Worker", "Ouvrière 工人")).is_ok());
}

#[test]
fn a_mistake_in_the_content_is_named_with_its_file_and_line() {
    let cases = [
        ("health = 50", "helth = 50", "unknown field `helth`"),
        ("health = 50", "health = 50.5", "expected a whole number, found 50.5"),
        ("health = 50", "health = \"lots\"", "expected a number from 1 to 30000, found \"lots\""),
        ("radius = 0.4", "radius = 4", "expected a number from 0.25 to 0.75, found 4"),
        ("made_by = \"Base\"", "made_by = \"Bse\"", "\"Bse\": no kind has that name"),
        ("made_by = \"Base\"", "made_by = \"Tank\"", "a unit is made by a building"),
        ("{ heavy =", "{ hevy =", "no kind has \"hevy\" armour"),
        ("shape = \"tank\"", "shape = \"blimp\"", "unknown variant `blimp`"),
        ("cost = 400", "cost = ", ""),
    ];
    for (right, wrong, cause) in cases {
        let line = DEFAULT_CONTENT.lines().position(|line| line.contains(right)).unwrap() + 1;
        let content = Some(Source {
            name: "mod.toml".into(),
            text: DEFAULT_CONTENT.replacen(right, wrong, 1),
        });
        let message =
            Choices { content, ..Choices::default() }.apply(&mut Setup::new(0, 2)).unwrap_err().0;
        assert!(
            message.starts_with(&format!("mod.toml: line {line}: ")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_mistake_in_a_map_is_named_with_its_line() {
    let cases = [
        ("map\n...\n..\n", "line 3: this row has 2 cells, and the first has 3"),
        ("map\n.\u{1b}.\n", "line 2: '\\u{1b}' in column 2 is none of . , # ~ T * 1-8"),
        ("nmae X\nmap\n.\n", "line 1: expected `name`, `width`, `height` or `map`, found `nmae`"),
        ("width 9\nmap\n...\n", "line 1: the width is 3, not 9"),
        ("map\n1.1\n", "line 2: start 1 is there twice"),
        ("map\n1.3\n", "start 2 is missing"),
        ("", "the line `map` is missing"),
        (
            &format!("map\n{}", ".".repeat(9000)),
            "line 2: a map can be at most 8192 cells on a side",
        ),
    ];
    for (text, message) in cases {
        assert_eq!(Map::parse(text).unwrap_err().to_string(), message);
    }
    let cramped = Some(Source { name: "tiny.map".into(), text: "map\n1..2\n".into() });
    let mut setup = Setup::new(0, 2);
    let started = Choices { map: cramped, ..Choices::default() }.apply(&mut setup);
    assert!(
        started
            .unwrap_err()
            .0
            .starts_with("tiny.map: line 2: there is no room for a base at start 1")
    );
}

#[test]
fn every_map_is_the_same_for_each_seat_and_has_more_than_one_route() {
    let built_in = MAPS.iter().map(|(_, text)| Map::parse(text).unwrap());
    for map in built_in.chain((0..12).map(|seed| Map::generate(seed, 2 << (seed % 3)))) {
        assert_eq!(Map::parse(&map.to_string()).as_ref(), Ok(&map));
        let places =
            |cells: &[[i32; 2]]| Vec::from_iter(cells.iter().copied().map(Vec2::cell_centre));
        let (starts, ore) = (places(&map.starts), places(&map.ore));
        let surroundings = |start: Vec2| {
            let walls =
                (0..map.height as i32).flat_map(|y| (0..map.width as i32).map(move |x| [x, y]));
            let walls = walls.filter(|&cell| !map.at(cell).is_open()).map(Vec2::cell_centre);
            [walls.collect(), ore.clone(), starts.clone()].map(|places: Vec<Vec2>| {
                let mut distances =
                    Vec::from_iter(places.iter().map(|&it| (it - start).length_squared_bits()));
                distances.sort_unstable();
                distances
            })
        };
        assert!(
            starts.iter().all(|&start| surroundings(start) == surroundings(starts[0])),
            "{}",
            map.name
        );
        let mut paths = Paths::new(map.terrain());
        assert!(
            starts.iter().chain(&ore).all(|&place| paths.connects(starts[0], place)),
            "{}",
            map.name
        );
        paths.set_obstacles(&[Footprint::around(map.centre(), 40)]);
        assert!(starts.iter().all(|&start| paths.connects(starts[0], start)), "{}", map.name);

        let mut setup = Setup::new(0, starts.len() as u8);
        setup.files.insert("map".into(), map.to_string());
        assert!(Simulation::<Skirmish>::new(&setup).is_ok(), "{}", map.name);
    }
}

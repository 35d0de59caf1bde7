//! The changes that a host can make to a match before it starts.

use std::path::Path;

use warstep_engine::{MAX_SEATS, Player, Seat, Setup, SetupError};
use warstep_net::{MatchConfig, Pace};
use warstep_skirmish::{BOT_LEVELS, Choices, Map, Source, default_map};

use crate::shell::fresh_seed;
use crate::widgets;

const EASY: u8 = 0;
pub const NORMAL: u8 = 1;

/// The option that marks a generated map, which is made again when it needs more starts.
const GENERATED: &str = "generated";

/// Two open seats on the first map.
pub fn for_two() -> MatchConfig {
    let mut setup = Setup::new(fresh_seed(), 2);
    Choices::default().apply(&mut setup).expect("the built-in map and content are sound");
    MatchConfig::new(setup)
}

/// With nobody to wait for, commands may as well run at once.
pub fn against_a_bot() -> MatchConfig {
    let mut settings = for_two().with_pace(Pace::Quick);
    set_bot(&mut settings.setup, Seat(1), Some(EASY));
    settings
}

pub fn bot_name(level: u8) -> String {
    widgets::capitalised(format!(
        "{} bot",
        BOT_LEVELS[usize::from(level).min(BOT_LEVELS.len() - 1)]
    ))
}

/// Gives a seat to a bot, or opens it.
pub fn set_bot(setup: &mut Setup, seat: Seat, level: Option<u8>) {
    let player = &mut setup.players[seat.index()];
    player.bot = level;
    player.name = match level {
        Some(level) => format!("{} {}", bot_name(level), seat.0 + 1),
        None => Player::new(seat).name,
    };
}

/// Adds a bot on a team and in a colour of its own, on a larger map if this one is full.
pub fn add_seat(setup: &mut Setup, map: &Map) -> Result<(), SetupError> {
    let unused = |of: fn(&Player) -> u8| {
        (0..MAX_SEATS as u8)
            .find(|&free| setup.players.iter().all(|it| of(it) != free))
            .unwrap_or(0)
    };
    let seat = Seat(setup.players.len() as u8);
    let (team, colour) = (unused(|it| it.team), unused(|it| it.colour));
    setup.players.push(Player { team, colour, ..Player::new(seat) });
    set_bot(setup, seat, Some(NORMAL));
    match setup.players.len() {
        seats if seats <= map.starts.len() => Ok(()),
        _ if setup.options.contains_key(GENERATED) => generate_map(setup),
        seats => set_named_map(setup, default_map(seats).0, 0),
    }
}

pub fn generate_map(setup: &mut Setup) -> Result<(), SetupError> {
    setup.seed = fresh_seed();
    set_named_map(setup, "random", 0)?;
    setup.options.insert(GENERATED.into(), "yes".into());
    Ok(())
}

pub fn set_named_map(setup: &mut Setup, name: &str, kept: usize) -> Result<(), SetupError> {
    set_map(setup, Source::named_map(name, setup).expect("the name is a built-in one"), kept)
}

/// Changes the map. The seats that it has no room for go, but never the first `kept`.
fn set_map(setup: &mut Setup, map: Source, kept: usize) -> Result<(), SetupError> {
    setup.players.truncate(map.parse(Map::parse)?.starts.len().max(kept).max(2));
    setup.options.remove(GENERATED);
    Choices { map: Some(map), content: current(setup, "content"), scenario: None }.apply(setup)
}

/// Uses a file of the player's: as the content if its name ends in `.toml`, and else as the map.
pub fn use_file(setup: &mut Setup, path: &Path, kept: usize) -> Result<(), SetupError> {
    let file = Source::read(&path.display().to_string(), std::fs::File::open(path))?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) {
        Choices { map: current(setup, "map"), content: Some(file), scenario: None }.apply(setup)
    } else {
        set_map(setup, file, kept)
    }
}

fn current(setup: &Setup, role: &str) -> Option<Source> {
    Some(Source { name: format!("the {role}"), text: setup.files.get(role)?.clone() })
}

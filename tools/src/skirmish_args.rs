//! The skirmish's own options: its map, its content and its scenarios.

use std::fs::File;
use std::path::{Path, PathBuf};

use warstep_engine::{Player, Seat, Setup, SetupError};
use warstep_skirmish::{Choices, Content, MAPS, MAX_UNITS, Map, Scenario, Script, Source};

const DEFAULT_UNITS: u32 = 1000;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "The skirmish")]
pub struct SkirmishArgs {
    /// A built-in map, `random`, or a map file [default: one with room for the seats]
    #[arg(long, value_name = "NAME|FILE")]
    pub map: Option<PathBuf>,
    /// A file of units and buildings, in place of the built-in ones
    #[arg(long, value_name = "FILE")]
    pub content: Option<PathBuf>,
    /// A stress scenario in place of the skirmish: battle, cross or march
    #[arg(long, value_name = "NAME")]
    pub scenario: Option<Script>,
    /// The scenario's units; with no --scenario, a battle's [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_UNITS)))]
    pub units: Option<u32>,
}

impl SkirmishArgs {
    /// Each option's name, and whether it was given.
    pub fn list_options(&self) -> [(&'static str, bool); 4] {
        [
            ("--map", self.map.is_some()),
            ("--content", self.content.is_some()),
            ("--scenario", self.scenario.is_some()),
            ("--units", self.units.is_some()),
        ]
    }

    pub fn apply(&self, setup: &mut Setup) -> anyhow::Result<()> {
        let script = self.scenario.or(self.units.map(|_| Script::Battle));
        if script.is_some() && setup.players.len() == 1 {
            // A scenario has two sides.
            setup.players.push(Player {
                name: "Bot 1".into(),
                bot: Some(0),
                ..Player::new(Seat(1))
            });
        }
        let choices = Choices {
            map: self.map.as_deref().map(|map| find_map(map, setup)).transpose()?,
            content: self.content.as_deref().map(read_source).transpose()?,
            scenario: script
                .map(|script| Scenario { script, units: self.units.unwrap_or(DEFAULT_UNITS) }),
        };
        Ok(choices.apply(setup)?)
    }
}

/// A built-in map of this name, or else the file.
pub fn find_map(name: &Path, setup: &Setup) -> anyhow::Result<Source> {
    match name.to_str().and_then(|name| Source::named_map(name, setup)) {
        Some(map) => Ok(map),
        None if name.exists() => Ok(read_source(name)?),
        None => {
            let known = Vec::from_iter(MAPS.iter().map(|(name, _)| *name)).join(", ");
            anyhow::bail!(
                "{}: no such file, and none of the maps {known} or random",
                name.display()
            )
        }
    }
}

pub fn read_source(path: &Path) -> Result<Source, SetupError> {
    Source::read(&path.display().to_string(), File::open(path))
}

/// The match of the determinism check: two peers and two computer players.
pub fn create_check_setup(seed: u64) -> anyhow::Result<Setup> {
    let mut setup = Setup::new(seed, 4);
    (setup.players[2].bot, setup.players[3].bot) = (Some(1), Some(2));
    SkirmishArgs::default().apply(&mut setup)?;
    Ok(setup)
}

/// A `.toml` file is content, and any other a map.
fn is_content_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Starts a match with the file. A map is tried with each valid content file among `all_files`, and
/// content alone is tried on the built-in map.
pub fn check_file(path: &Path, all_files: &[PathBuf]) -> Result<String, SetupError> {
    let source = read_source(path)?;
    if is_content_file(path) {
        let kind_count = source.parse(Content::parse)?.kinds().count();
        if all_files.iter().all(|file| is_content_file(file)) {
            Choices { content: Some(source), ..Choices::default() }.check_playable()?;
        }
        return Ok(format!("content with {kind_count} kinds"));
    }
    let map = source.parse(Map::parse)?;
    let description =
        format!("a map of {} seats, {} x {}", map.starts.len(), map.width, map.height);
    if map.starts.is_empty() && Map::is_benchmark(&source.text) {
        return Ok(description);
    }
    let contents = all_files
        .iter()
        .filter(|file| is_content_file(file))
        .filter_map(|file| read_source(file).ok());
    let mut contents =
        Vec::from_iter(contents.filter(|content| Content::parse(&content.text).is_ok()).map(Some));
    if contents.is_empty() {
        contents.push(None);
    }
    for content in contents {
        Choices { map: Some(source.clone()), content, scenario: None }.check_playable()?;
    }
    Ok(description)
}

//! Puts a host's choice of map, content and scenario into a setup.

use std::io::{self, Read};

use warstep_engine::{MAX_SETUP_FILE_BYTES, Setup, SetupError, Simulation};

use crate::{
    Content, DEFAULT_CONTENT, FileError, MAPS, Map, Rules, Scenario, Script, Skirmish, default_map,
};

/// The text of a file, and the name to call it by in a message.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file's name.
    pub name: String,
    /// What is in it.
    pub text: String,
}

impl Source {
    /// Reads the file that was opened under `name`. Every map, content and query file enters here.
    pub fn read(name: &str, file: io::Result<impl Read>) -> Result<Self, SetupError> {
        let mut bytes = Vec::new();
        let read = file
            .and_then(|file| file.take(MAX_SETUP_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        let fail = |cause: String| SetupError(format!("{name}: {cause}"));
        if read.map_err(|error| fail(error.to_string()))? > MAX_SETUP_FILE_BYTES {
            return Err(fail(format!(
                "the file is over the limit of {MAX_SETUP_FILE_BYTES} bytes"
            )));
        }
        let text = String::from_utf8(bytes).map_err(|error| fail(format!("not UTF-8: {error}")))?;
        Ok(Self { name: name.to_owned(), text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }

    /// A built-in map by its name, or for `random` one made from the setup's seed.
    pub fn named_map(name: &str, setup: &Setup) -> Option<Self> {
        let text = match MAPS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, text)) => (*text).to_owned(),
            None if name == "random" => Map::generate(setup.seed, setup.players.len()).to_string(),
            None => return None,
        };
        Some(Self { name: name.to_owned(), text })
    }

    /// Parses the text, with this file's name in any error.
    pub fn parse<T>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, FileError>,
    ) -> Result<T, SetupError> {
        parse(&self.text).map_err(|error| SetupError(format!("{}: {error}", self.name)))
    }
}

/// What a host chooses for a match. What it leaves out has a default.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The map.
    pub map: Option<Source>,
    /// The content.
    pub content: Option<Source>,
    /// A stress scenario in place of the skirmish.
    pub scenario: Option<Scenario>,
}

impl Choices {
    /// Checks the files and puts their whole text in the setup, so that peers and replays get them.
    pub fn apply(&self, setup: &mut Setup) -> Result<(), SetupError> {
        setup.files.clear();
        setup.options.retain(|key, _| !["map", "scenario", "units"].contains(&key.as_str()));
        let content = self
            .content
            .as_ref()
            .map(|file| file.parse(Content::parse).map(|_| file.text.as_str()));
        setup
            .files
            .insert("content".into(), content.transpose()?.unwrap_or(DEFAULT_CONTENT).into());
        let script = self.scenario.map(|scenario| scenario.script);
        if let Some(file) = &self.map {
            file.parse(Map::parse)?;
            setup.files.insert("map".into(), file.text.clone());
        } else if script.is_none_or(|script| script == Script::March) {
            let seats = if script.is_some() { 8 } else { setup.players.len() };
            setup.files.insert("map".into(), default_map(seats).1.into());
        }
        if let Some(Scenario { script, units }) = self.scenario {
            setup.options.insert("scenario".into(), script.to_string());
            setup.options.insert("units".into(), units.to_string());
            if script != Script::Battle {
                setup.players.iter_mut().for_each(|player| player.team = 0);
            }
        }
        setup.validate()?;
        let rules = Rules::from_setup(setup).map_err(|error| self.add_file_name(error))?;
        setup.options.insert("map".into(), rules.map.name);
        Ok(())
    }

    /// Starts a match with a seat at every start of the map, and at least two, so that it refuses
    /// whatever files any match would.
    pub fn check_playable(&self) -> Result<(), SetupError> {
        let map = self.map.as_ref().map(|file| file.parse(Map::parse)).transpose()?;
        let mut setup = Setup::new(1, map.map_or(0, |map| map.starts.len() as u8).max(2));
        self.apply(&mut setup)?;
        Simulation::<Skirmish>::new(&setup).map(drop).map_err(|error| self.add_file_name(error))
    }

    fn add_file_name(&self, error: SetupError) -> SetupError {
        match (&self.map, &self.content) {
            (Some(map), _) => SetupError(format!("{}: {error}", map.name)),
            (None, Some(content)) => {
                SetupError(format!("{}: on the built-in map, {error}", content.name))
            }
            (None, None) => error,
        }
    }
}

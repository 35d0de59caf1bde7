//! What the player has set, and the file that keeps it.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warstep_replays::DataDirectory;

use crate::keys::Keys;

pub const VOLUME: RangeInclusive<u16> = 0..=100;
pub const SCALE: RangeInclusive<u16> = 50..=300;
pub const SCROLL_SPEED: RangeInclusive<u16> = 25..=300;

/// The numbers are percentages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preferences {
    pub name: String,
    pub volume: u16,
    pub scale: u16,
    pub scroll_speed: u16,
    pub edge_scrolling: bool,
    pub all_health_bars: bool,
    pub full_screen: bool,
    /// Where a host listens, in place of every interface at the usual port.
    pub listen: Option<SocketAddr>,
    pub public_address: String,
    pub turn_server: String,
    pub keys: Keys,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            name: String::new(),
            volume: 80,
            scale: 100,
            scroll_speed: 100,
            edge_scrolling: true,
            all_health_bars: false,
            full_screen: false,
            listen: None,
            public_address: String::new(),
            turn_server: String::new(),
            keys: Keys::default(),
        }
    }
}

impl Preferences {
    fn path(home: &DataDirectory) -> PathBuf {
        home.path().join("settings.toml")
    }

    /// Reads the file. Where there is none, everything is as usual.
    pub fn load(home: &DataDirectory) -> Result<Self, String> {
        let path = Self::path(home);
        let read = match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.to_string()),
        };
        read.map_err(|cause| format!("{}: {cause}", path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let read: Self = toml::from_str(text).map_err(|error| {
            let before = &text[..error.span().unwrap_or_default().start];
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        let numbers = [
            ("volume", read.volume, VOLUME),
            ("scale", read.scale, SCALE),
            ("scroll_speed", read.scroll_speed, SCROLL_SPEED),
        ];
        match numbers.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => {
                Err(format!("`{name}` is from {} to {}, not {value}", range.start(), range.end()))
            }
            None => Ok(read),
        }
    }

    pub fn save(&self, home: &DataDirectory) -> Result<(), warstep_replays::Error> {
        let text = toml::to_string(self).expect("every setting has a form in TOML");
        // The server's address holds its password.
        if self.turn_server.is_empty() {
            warstep_replays::save(&Self::path(home), true, |file| {
                Ok(file.write_all(text.as_bytes())?)
            })
        } else {
            warstep_replays::save_private(&Self::path(home), text.as_bytes())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = Preferences::parse("name = \"Zoë\"\n[keys.actions]\nattack = \"Q\"\n").unwrap();
        let saved = "\u{feff}name = \"Zoë\"  \r\n\r\n[keys.actions]\r\nattack = \"q\" \r\n";
        assert_eq!(Preferences::parse(saved), Ok(clean));
    }

    #[test]
    fn the_settings_of_release_1_load_and_are_written_back_unchanged() {
        let text = include_str!("../../../replays/corpus/release-1/settings.toml");
        let preferences = Preferences::parse(text).unwrap();
        assert_eq!((preferences.name.as_str(), preferences.scale), ("Zoë", 125));
        let [stored, written] = [text, &toml::to_string(&preferences).unwrap()]
            .map(|text| text.parse::<toml::Table>().unwrap());
        assert_eq!(stored.len(), 11);
        stored.iter().for_each(|(key, value)| assert_eq!(written.get(key), Some(value), "{key}"));
    }

    #[cfg(unix)]
    #[test]
    fn only_its_owner_can_read_a_file_with_a_password() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let (home, mut preferences) = (DataDirectory::at(folder.path()), Preferences::default());
        let path = Preferences::path(&home);
        preferences.save(&home).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
        preferences.turn_server = "turn:zoe:secret@127.0.0.1".into();
        preferences.save(&home).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(Preferences::load(&home), Ok(preferences));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, words) in [
            ("\nvolum = 3", "line 2: unknown field `volum`"),
            ("scale = 0", "`scale` is from 50 to 300, not 0"),
            ("[keys.actions]\nattack = \"Hyper\"", "line 2: no key is called \"Hyper\""),
        ] {
            let error = Preferences::parse(text).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}

//! Finds the rules that play a log: the native ones, or a module of an earlier release.

mod interpreter;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

pub use interpreter::{MAX_MODULE_MEMORY_BYTES, load_module};
use warstep_engine::module::{ModuleError, ModuleFile, RulesModule};
use warstep_engine::{Game, Identity, IdentityMismatch, Ruleset};

use crate::listing::list_files;
use crate::{DataDirectory, Error, FORMAT_VERSION, Header};

/// The extension of a module's file.
pub const MODULE_EXTENSION: &str = "wasm";
/// The largest module file.
pub const MAX_MODULE_BYTES: usize = 64 << 20;

/// Which rules to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RulesChoice {
    /// Those that recorded the log: native if they match, else a module that does, else native if
    /// the state layout matches. For a new match, the native rules.
    #[default]
    Recorded,
    /// The native rules.
    Current,
    /// The module of this rules version, even if the native rules have it too.
    Version(u32),
    /// The module in this file.
    File(PathBuf),
}

impl FromStr for RulesChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "recorded" => Self::Recorded,
            "current" => Self::Current,
            _ => text.parse().map_or_else(|_| Self::File(text.into()), Self::Version),
        })
    }
}

/// Where a module comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleOrigin {
    /// [`Game::MODULES`].
    BuiltIn,
    /// [`DataDirectory::modules`].
    Installed,
}

/// The modules of `G`, built-in ones first. Each is loaded when the iterator reaches it.
pub fn list_modules<G: Game>()
-> impl Iterator<Item = (ModuleOrigin, Result<Ruleset<G>, ModuleError>)> {
    let built_in =
        G::MODULES.files().iter().map(|file| (ModuleOrigin::BuiltIn, load_built_in::<G>(file)));
    let directory = DataDirectory::find().ok().map(|directory| directory.for_game::<G>().modules());
    let paths =
        directory.into_iter().flat_map(|directory| list_files(&directory, MODULE_EXTENSION));
    let installed = paths.map(|path| (ModuleOrigin::Installed, load_module_file(&path)));
    // With `WARSTEP_HOME`, games share one directory.
    let installed = installed.filter(|(_, module)| {
        !module.as_ref().is_ok_and(|module| module.identity().game != G::NAME)
    });
    built_in
        .chain(installed)
        .map(|(origin, module)| (origin, module.and_then(Ruleset::from_module)))
}

/// Loads each built-in module once in a process.
fn load_built_in<G: Game>(file: &ModuleFile) -> Result<RulesModule, ModuleError> {
    type Cache = BTreeMap<(&'static str, &'static str), Result<RulesModule, ModuleError>>;
    static CACHE: Mutex<Cache> = Mutex::new(BTreeMap::new());
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    cache.entry((G::NAME, file.path)).or_insert_with(|| load_module(file.path, file.bytes)).clone()
}

/// Reads the bytes of a module's file, up to [`MAX_MODULE_BYTES`].
pub fn read_module_file(path: &Path) -> Result<Vec<u8>, ModuleError> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    let file = std::fs::File::open(path);
    match file.and_then(|file| file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Ok(..=MAX_MODULE_BYTES) => Ok(bytes),
        Ok(_) => Err(ModuleError::new(
            &name,
            format!("it is over the limit of {MAX_MODULE_BYTES} bytes"),
        )),
        Err(error) => Err(ModuleError::new(&name, error)),
    }
}

/// Loads a module from a file.
pub fn load_module_file(path: &Path) -> Result<RulesModule, ModuleError> {
    load_module(&path.display().to_string(), &read_module_file(path)?)
}

/// The first module that passes `is_match`, or the errors of those that did not load.
fn find_module<G: Game>(
    is_match: impl Fn(&Identity) -> bool,
) -> Result<Ruleset<G>, Vec<ModuleError>> {
    let mut errors = Vec::new();
    for (_, ruleset) in list_modules::<G>() {
        match ruleset {
            Ok(ruleset) if is_match(ruleset.identity()) => return Ok(ruleset),
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
    }
    Err(errors)
}

fn create_mismatch_error(
    required: &Identity,
    available: &Identity,
    broken_modules: Vec<ModuleError>,
) -> Error {
    let mismatch =
        Box::new(IdentityMismatch { required: required.clone(), available: available.clone() });
    Error::OtherRules { mismatch, broken_modules }
}

/// The rules that are compatible with `required`: the native ones if they are, or else a module.
pub fn find_compatible_rules<G: Game>(required: &Identity) -> Result<Ruleset<G>, Error> {
    let native = Ruleset::native();
    if native.identity().is_compatible_with(required) {
        return Ok(native);
    }
    find_module(|identity| identity.is_compatible_with(required))
        .map_err(|errors| create_mismatch_error(required, native.identity(), errors))
}

impl RulesChoice {
    /// The rules for a new match.
    pub fn select_for_new_match<G: Game>(&self) -> Result<Ruleset<G>, Error> {
        self.select(|_| true)
    }

    /// Among modules of one version, it prefers one that passes `is_preferred`.
    fn select<G: Game>(
        &self,
        is_preferred: impl Fn(&Identity) -> bool,
    ) -> Result<Ruleset<G>, Error> {
        match *self {
            Self::Recorded | Self::Current => Ok(Ruleset::native()),
            Self::File(ref path) => Ok(Ruleset::from_module(load_module_file(path)?)?),
            Self::Version(version) => {
                let has_version = |identity: &Identity| identity.rules_version == version;
                let preferred =
                    find_module(|identity| has_version(identity) && is_preferred(identity));
                match preferred.or_else(|_| find_module(has_version)) {
                    Ok(ruleset) => Ok(ruleset),
                    Err(errors) if errors.is_empty() && version == G::RULES_VERSION => {
                        Ok(Ruleset::native())
                    }
                    Err(broken_modules) => Err(Error::NoSuchRules { version, broken_modules }),
                }
            }
        }
    }

    /// The rules for a log. Unless their identity is compatible with the header's, only the
    /// recorded checksums can show that they play it.
    pub fn select_for_header<G: Game>(&self, header: &Header) -> Result<Ruleset<G>, Error> {
        if header.game != G::NAME {
            return Err(Error::OtherGame { recorded: header.game.clone(), expected: G::NAME });
        } else if header.format_version > FORMAT_VERSION {
            let (release, format_version) = (header.release.clone(), header.format_version);
            return Err(Error::NewerFormat { release, format_version });
        }
        let required = header.identity();
        if *self != Self::Recorded {
            let ruleset = self.select::<G>(|identity| identity.is_compatible_with(&required))?;
            if !ruleset.identity().can_share_state_with(&required) {
                return Err(create_mismatch_error(&required, ruleset.identity(), Vec::new()));
            }
            return Ok(ruleset);
        }
        find_compatible_rules(&required).or_else(|error| {
            // Without a recorded layout, only an equal rules version vouches for a keyframe's meaning.
            let is_layout_known = required.state_layout.is_some() || required.rules_version == G::RULES_VERSION;
            let native = Ruleset::native();
            let are_modules_intact = matches!(&error, Error::OtherRules { broken_modules, .. } if broken_modules.is_empty());
            let can_try = is_layout_known && native.identity().can_share_state_with(&required);
            if can_try && are_modules_intact { Ok(native) } else { Err(error) }
        })
    }
}

//! The `rules` commands, and the `--rules` option.

mod freeze;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use freeze::FreezeArgs;
use serde_json::json;
use warstep_engine::module::RulesModule;
use warstep_engine::{Game, Identity, Ruleset, Setup};
use warstep_replays::rules::{
    MODULE_EXTENSION, ModuleOrigin, list_modules, load_module, read_module_file,
};
use warstep_replays::{DataDirectory, ReplayOptions, RulesChoice, save};

use crate::error::to_exit_code;
use crate::output::print_error;
use crate::text::identity_to_json;
use crate::{Error, Output};

/// The `--rules` option.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct RulesArgs {
    /// The rules to run: those that recorded the file, this build's own, or a module by its rules
    /// version or its file
    #[arg(long, value_name = "recorded|current|N|FILE", default_value = "recorded")]
    pub rules: RulesChoice,
}

impl RulesArgs {
    pub(crate) fn is_default(&self) -> bool {
        self.rules == RulesChoice::Recorded
    }

    pub(crate) fn to_replay_options(&self) -> ReplayOptions {
        ReplayOptions { rules: self.rules.clone(), ..ReplayOptions::default() }
    }
}

/// List, install and freeze the rules that play the replays of each release
#[derive(Clone, Debug, clap::Subcommand)]
pub enum RulesCommand {
    /// List the rules versions that this program plays, native or as modules
    List,
    /// Copy a module into the data directory, where it plays the files that it matches
    Install {
        /// The module
        file: PathBuf,
        /// Replace an installed module of the same version and state layout
        #[arg(long)]
        force: bool,
    },
    /// Keep the current rules as a module; run it in the game's source directory
    Freeze(FreezeArgs),
}

impl RulesCommand {
    /// Runs the command. `create_setup` makes, for a seed, the match that tests a new module.
    pub fn run<G: Game>(
        &self,
        output: Output,
        create_setup: impl FnOnce(u64) -> anyhow::Result<Setup>,
    ) -> Result<ExitCode, Error> {
        match self {
            Self::List => Ok(print_totals(&print_rules::<G>(output), output)),
            Self::Install { file, force } => install_module::<G>(file, *force, output),
            Self::Freeze(args) => args.run::<G>(&create_setup(1).map_err(Error::Callback)?, output),
        }
    }
}

/// Prints one line for each version of the rules of `G`, and returns whether each one loads.
pub fn print_rules<G: Game>(output: Output) -> Vec<bool> {
    print_version(Ruleset::<G>::native().identity(), "native", None, output);
    let results = list_modules::<G>().map(|(origin, ruleset)| {
        let source = match origin {
            ModuleOrigin::BuiltIn => "built-in",
            ModuleOrigin::Installed => "installed",
        };
        match &ruleset {
            Ok(ruleset) => print_version(ruleset.identity(), source, ruleset.module(), output),
            Err(error) => {
                output.print_json(
                    "rules",
                    json!({ "source": source, "module": error.module, "error": error.reason }),
                );
                print_error(&error.to_string());
            }
        }
        ruleset.is_ok()
    });
    [true].into_iter().chain(results).collect()
}

/// Ends `rules list`, given the results of [`print_rules`].
pub fn print_totals(results: &[bool], output: Output) -> ExitCode {
    let failed = results.iter().filter(|&&has_loaded| !has_loaded).count();
    output.print_json(
        "result",
        json!({ "ok": failed == 0, "rules": results.len() - failed, "failed": failed }),
    );
    to_exit_code(failed == 0)
}

fn print_version(identity: &Identity, source: &str, module: Option<&RulesModule>, output: Output) {
    let Identity { game, release, rules_version, toolkit_version, state_layout } = identity;
    let location =
        module.map_or(source.to_owned(), |module| format!("{source} module {}", module.name()));
    let text = format!(
        "{game} rules version {rules_version} (release {release}, toolkit version {toolkit_version}, \
         state layout {:016x}): {location}",
        state_layout.unwrap_or_default()
    );
    let mut fields = identity_to_json(identity);
    (fields["source"], fields["module"]) = (source.into(), module.map(RulesModule::name).into());
    output.print_event("rules", fields, text);
}

/// Such as `beacons-1`.
fn format_file_stem(identity: &Identity) -> String {
    let game = identity.game.replace(|character: char| !character.is_alphanumeric(), "-");
    format!("{game}-{}", identity.rules_version)
}

fn install_module<G: Game>(
    file: &Path,
    overwrite: bool,
    output: Output,
) -> Result<ExitCode, Error> {
    let bytes = read_module_file(file)?;
    let ruleset = Ruleset::<G>::from_module(load_module(&file.display().to_string(), &bytes)?)?;
    let identity = ruleset.identity();
    let (stem, layout) = (format_file_stem(identity), identity.state_layout.unwrap_or_default());
    let name = format!("{stem}-{}-{layout:016x}.{MODULE_EXTENSION}", identity.toolkit_version);
    let path = DataDirectory::find()?.for_game::<G>().modules().join(name);
    save(&path, overwrite, |file| Ok(file.write_all(&bytes)?))?;
    let mut fields = identity_to_json(identity);
    fields["module"] = path.display().to_string().into();
    output.print_event("result", fields, format!("Installed as {}", path.display()));
    Ok(ExitCode::SUCCESS)
}

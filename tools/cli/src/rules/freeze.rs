//! `rules freeze`: builds the game's library as a module, tests it, and stores it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde_json::Value;
use warstep_engine::check::check_module;
use warstep_engine::{Game, Setup};
use warstep_replays::rules::{MODULE_EXTENSION, load_module, read_module_file};
use warstep_replays::save;

use super::format_file_stem;
use crate::text::identity_to_json;
use crate::{Error, Output};

const TARGET: &str = "wasm32-unknown-unknown";
/// The length of the match in which a new module must agree with the native rules.
const TEST_TICKS: u32 = 1200;
const BUILD_ADVICE: &str = "it needs `rustup target add wasm32-unknown-unknown`, and a library with \
    `export_module!` whose native-only dependencies, such as warstep-cli, are under \
    `[target.'cfg(not(target_family = \"wasm\"))'.dependencies]`";

/// The options of `rules freeze`.
#[derive(Clone, Debug, clap::Args)]
pub struct FreezeArgs {
    /// The Cargo package whose library has `export_module!` [default: the current one]
    #[arg(long, short, value_name = "NAME")]
    pub package: Option<String>,
    /// The module to write [default: rules/GAME-VERSION.wasm in that package]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long)]
    pub force: bool,
    /// More arguments for `cargo rustc`
    #[arg(last = true, value_name = "CARGO_ARGUMENT")]
    pub cargo_arguments: Vec<OsString>,
}

impl FreezeArgs {
    pub(super) fn run<G: Game>(&self, setup: &Setup, output: Output) -> Result<ExitCode, Error> {
        let (built_path, package_directory) = self.build_module()?;
        let bytes = read_module_file(&built_path)?;
        let module = load_module(&built_path.display().to_string(), &bytes)?;
        check_module::<G>(&module, setup, TEST_TICKS)?;
        let relative_path =
            format!("rules/{}.{MODULE_EXTENSION}", format_file_stem(module.identity()));
        let path = self.out.clone().unwrap_or_else(|| package_directory.join(&relative_path));
        save(&path, self.force, |file| Ok(file.write_all(&bytes)?))?;

        let absolute_path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        let registered_path =
            absolute_path.strip_prefix(&package_directory).unwrap_or(&absolute_path);
        let text = format!(
            "Wrote {} ({} bytes). Register it in `impl Game`, beside any earlier ones:\n    \
             const MODULES: warstep_engine::Modules<Self> = warstep_engine::modules![{registered_path:?}];",
            path.display(),
            bytes.len()
        );
        let mut fields = identity_to_json(module.identity());
        (fields["module"], fields["bytes"]) =
            (path.display().to_string().into(), bytes.len().into());
        output.print_event("result", fields, text);
        Ok(ExitCode::SUCCESS)
    }

    /// Returns the built file, and the directory of its package.
    fn build_module(&self) -> Result<(PathBuf, PathBuf), Error> {
        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--release", "--lib", "--crate-type", "cdylib", "--target", TARGET]);
        cargo.arg("--message-format=json-render-diagnostics");
        cargo.args(self.package.iter().flat_map(|package| ["--package", package]));
        cargo.args(&self.cargo_arguments).args([
            "--",
            "--cfg",
            "warstep_module",
            "--check-cfg",
            "cfg(warstep_module)",
        ]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", list_compiler_flags()?.join("\x1f"));
        for (key, value) in [("LTO", "true"), ("CODEGEN_UNITS", "1"), ("STRIP", "true")] {
            cargo.env(format!("CARGO_PROFILE_RELEASE_{key}"), value);
        }
        let messages = run_tool("cargo rustc", &mut cargo)?;
        let find_artifact = |line: &str| {
            let message: Value = serde_json::from_str(line).ok()?;
            let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
            let file = files.find(|file| file.ends_with(".wasm"))?;
            Some((file.into(), Path::new(message["manifest_path"].as_str()?).parent()?.to_owned()))
        };
        let reason = || "it built no .wasm file".to_owned();
        messages
            .lines()
            .rev()
            .find_map(find_artifact)
            .ok_or_else(|| Error::Build { command: "cargo rustc", reason: reason() })
    }
}

/// The module holds no path of the machine that built it, so another machine gets the same bytes.
fn list_compiler_flags() -> Result<Vec<String>, Error> {
    let sysroot = run_tool("rustc", Command::new("rustc").args(["--print", "sysroot"]))?;
    let version = run_tool("rustc", Command::new("rustc").arg("-vV"))?;
    let commit =
        version.lines().find_map(|line| line.strip_prefix("commit-hash: ")).unwrap_or_default();
    let home = std::env::home_dir();
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(home.as_ref()?.join(".cargo")));
    // A later prefix takes precedence.
    let prefixes = [
        (home, "~".to_owned()),
        (cargo_home, "/cargo".to_owned()),
        (Some(Path::new(sysroot.trim()).join("lib/rustlib/src/rust")), format!("/rustc/{commit}")),
    ];
    let remaps = prefixes
        .into_iter()
        .filter_map(|(from, to)| Some(format!("--remap-path-prefix={}={to}", from?.display())));
    // A call costs far more in an interpreter than the default threshold assumes.
    let speed_flags = ["-Ctarget-feature=+simd128", "-Cllvm-args=-inline-threshold=1000"];
    Ok(speed_flags.map(str::to_owned).into_iter().chain(remaps).collect())
}

/// Returns the tool's standard output. Its diagnostics go to standard error.
fn run_tool(name: &'static str, command: &mut Command) -> Result<String, Error> {
    let reason = match command.stderr(Stdio::inherit()).output() {
        Ok(result) if result.status.success() => {
            return Ok(String::from_utf8_lossy(&result.stdout).into_owned());
        }
        Ok(result) => format!("{}; {BUILD_ADVICE}", result.status),
        Err(error) => error.to_string(),
    };
    Err(Error::Build { command: name, reason })
}

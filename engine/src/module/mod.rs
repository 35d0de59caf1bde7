//! Rules modules: a released version of a game's rules, kept as WebAssembly.
//!
//! [`export_module!`](crate::export_module) makes a game's library buildable as a module, and
//! [`modules!`](crate::modules) registers the results with the game. This crate defines both sides
//! of the calls into a module; `warstep-replays` supplies the interpreter.

pub(crate) mod abi;
#[doc(hidden)]
pub mod guest;
pub(crate) mod host;

pub use host::{Executable, Instance, ModuleError, RulesModule, Trap};
use serde::de::DeserializeOwned;

use crate::Game;

/// A module that is built into the program.
#[derive(Clone, Copy, Debug)]
pub struct ModuleFile {
    /// The path that it was included from.
    pub path: &'static str,
    /// The WebAssembly binary.
    pub bytes: &'static [u8],
}

type Decode<T> = fn(&[u8]) -> Result<T, rmp_serde::decode::Error>;

/// Decodes the views and effects of a module, as [`Game`] does not require them to deserialise.
pub(crate) struct Decoders<G: Game> {
    pub view: Decode<G::View>,
    /// Each effect comes with a bit for each seat that may see it.
    pub effects: Decode<Vec<(u8, G::Effect)>>,
}

/// The value of [`Game::MODULES`]. Make one with [`modules!`](crate::modules).
pub struct Modules<G: Game> {
    files: &'static [ModuleFile],
    pub(crate) decoders: Option<Decoders<G>>,
}

impl<G: Game> Modules<G> {
    /// For a game that runs no modules.
    pub const NONE: Self = Self { files: &[], decoders: None };

    /// For a game that has these modules built in, and also runs those that a user installs.
    pub const fn new(files: &'static [ModuleFile]) -> Self
    where
        G::View: DeserializeOwned,
        G::Effect: DeserializeOwned,
    {
        let decoders = Decoders {
            view: |bytes| rmp_serde::from_slice(bytes),
            effects: |bytes| rmp_serde::from_slice(bytes),
        };
        Self { files, decoders: Some(decoders) }
    }

    /// The built-in modules.
    pub const fn files(&self) -> &'static [ModuleFile] {
        self.files
    }
}

/// Registers a game's released rules, given paths relative to its `Cargo.toml`. Inside `impl Game`:
///
/// ```text
/// const MODULES: Modules<Self> = warstep_engine::modules!["rules/beacons-1.wasm"];
/// ```
///
/// The game's `View` and `Effect` must implement `Deserialize`.
#[macro_export]
macro_rules! modules {
    ($($path:literal),* $(,)?) => {
        $crate::Modules::new(&[$($crate::module::ModuleFile {
            path: $path,
            bytes: include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)),
        }),*])
    };
}

/// Lets `rules freeze` build the calling library as a module of the given [`Game`], whose `Effect`
/// must implement `Serialize`. Any other build only checks that.
#[macro_export]
macro_rules! export_module {
    ($game:ty) => {
        #[allow(unexpected_cfgs, dead_code)]
        const _: () = {
            ::std::thread_local! {
                static GUEST: ::std::cell::RefCell<$crate::module::guest::Guest<$game>> =
                    ::std::default::Default::default();
            }

            // SAFETY: the names are exported only when this library is the whole module, so no
            // other symbol has them.
            #[cfg_attr(warstep_module, unsafe(no_mangle))]
            extern "C" fn warstep_reserve_request(length: u32) -> u32 {
                GUEST.with_borrow_mut(|guest| guest.reserve_request(length))
            }

            #[cfg_attr(warstep_module, unsafe(no_mangle))]
            extern "C" fn warstep_handle_request() -> u64 {
                GUEST.with_borrow_mut(|guest| guest.handle_request())
            }

            #[cfg_attr(warstep_module, unsafe(no_mangle))]
            extern "C" fn warstep_get_panic() -> u64 {
                $crate::module::guest::get_panic()
            }
        };
    };
}

//! One version of a game's rules: the native one, or a module.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;

use crate::module::abi::Request;
use crate::module::{ModuleError, RulesModule};
use crate::state::{DecodeError, Difference};
use crate::{EncodedCommand, Game, Identity, Setup, SetupError, Simulation, Snapshot};

/// One version of the rules of `G`: the compiled one, or a module. It starts simulations and
/// converts commands, so that its callers need not know which it is.
///
/// A module that traps makes a method unwind with a message that names it, as a native game's
/// panic would. See [`catch_panic`](crate::catch_panic).
pub struct Ruleset<G> {
    identity: Arc<Identity>,
    module: Option<RulesModule>,
    game: PhantomData<fn() -> G>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ReadableCommand<C> {
    Native(C),
    Module(EncodedCommand),
}

impl<G: Game> Ruleset<G> {
    /// The rules that are compiled into this build.
    pub fn native() -> Self {
        Self { identity: Arc::new(Identity::from_game::<G>()), module: None, game: PhantomData }
    }

    /// The rules of a module of the same game.
    pub fn from_module(module: RulesModule) -> Result<Self, ModuleError> {
        let identity = module.identity();
        let reason = if identity.game != G::NAME {
            format!("it holds the rules of {:?}, not of {:?}", identity.game, G::NAME)
        } else if G::MODULES.decoders.is_none() {
            format!("{:?} runs no modules, as it does not set `Game::MODULES`", G::NAME)
        } else {
            return Ok(Self::from_module_unchecked(module));
        };
        Err(ModuleError::new(module.name(), reason))
    }

    pub(crate) fn from_module_unchecked(module: RulesModule) -> Self {
        Self {
            identity: Arc::new(module.identity().clone()),
            module: Some(module),
            game: PhantomData,
        }
    }

    /// Which rules they are.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The module, unless the rules are native.
    pub fn module(&self) -> Option<&RulesModule> {
        self.module.as_ref()
    }

    /// Starts a match at turn 0.
    pub fn start(&self, setup: &Setup) -> Result<Simulation<G>, SetupError> {
        match self.module.clone().zip(G::MODULES.decoders) {
            Some((module, decoders)) => {
                Simulation::from_module(self.clone(), module, decoders, setup)
            }
            None => Simulation::new(setup),
        }
    }

    /// Encodes a command for these rules, or returns `None` if they lack it or a field that it uses.
    pub fn encode_command(&self, command: &G::Command) -> Option<EncodedCommand> {
        let Some(module) = &self.module else { return Some(EncodedCommand::encode(command)) };
        let request = Request::EncodeCommand(EncodedCommand::encode_named(command));
        let encoded = module.convert_command(&request)?;
        (self.decode_command(&encoded).as_ref() == Some(command)).then_some(encoded)
    }

    /// Decodes a command of these rules, unless it is invalid or the current type lacks it.
    pub fn decode_command(&self, command: &EncodedCommand) -> Option<G::Command> {
        let Some(module) = &self.module else { return command.decode().ok() };
        let request = Request::DecodeCommand { command: command.clone(), human_readable: false };
        module.convert_command(&request)?.decode().ok()
    }

    /// A command of these rules as a value for JSON, or `None` if it is invalid.
    pub fn describe_command(&self, command: &EncodedCommand) -> Option<impl Serialize + use<G>> {
        let Some(module) = &self.module else {
            return command.decode::<G::Command>().ok().map(ReadableCommand::Native);
        };
        let request = Request::DecodeCommand { command: command.clone(), human_readable: true };
        module.convert_command(&request).map(ReadableCommand::Module)
    }

    /// See [`Game::guess`].
    pub fn guess(&self, last: Vec<EncodedCommand>) -> Vec<EncodedCommand> {
        if let Some(module) = &self.module {
            return module.guess(last);
        }
        let last = Vec::from_iter(last.iter().filter_map(|command| command.decode().ok()));
        G::guess(&last).iter().map(EncodedCommand::encode).collect()
    }

    /// The first `limit` fields that differ between the bytes of two snapshots.
    pub fn compare_snapshots(
        &self,
        first: &[u8],
        second: &[u8],
        limit: usize,
    ) -> Result<Vec<Difference>, DecodeError> {
        match &self.module {
            Some(module) => module.compare_snapshots(first, second, limit),
            None => Ok(Snapshot::<G>::from_bytes(first)?
                .differences(&Snapshot::from_bytes(second)?, limit)),
        }
    }
}

impl<G> Clone for Ruleset<G> {
    fn clone(&self) -> Self {
        Self { identity: self.identity.clone(), module: self.module.clone(), game: PhantomData }
    }
}

impl<G> fmt::Debug for Ruleset<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ruleset").field(&self.identity).field(&self.module).finish()
    }
}

//! The program's side of the calls into a module.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;

use super::abi::Request;
use crate::crash::Panic;
use crate::state::{DecodeError, Difference};
use crate::{EncodedCommand, Identity};

/// A module that an interpreter has loaded.
pub trait Executable: Send + Sync {
    /// Creates an instance with a memory of its own.
    fn instantiate(&self) -> Result<Box<dyn Instance>, Trap>;
}

/// One running copy of a module.
pub trait Instance: Send {
    /// Passes it an encoded request, and returns the encoded response.
    fn call(&mut self, request: &[u8]) -> Result<Vec<u8>, Trap>;
}

/// Why an instance stopped.
#[derive(Clone, Debug)]
pub struct Trap {
    /// The interpreter's reason, such as a limit.
    pub reason: String,
    /// What the module's `warstep_get_panic` located. It is empty if the module did not panic.
    pub encoded_panic: Vec<u8>,
}

impl From<String> for Trap {
    fn from(reason: String) -> Self {
        Self { reason, encoded_panic: Vec::new() }
    }
}

/// Why a module cannot be loaded or has stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rules module {module}: {reason}")]
pub struct ModuleError {
    /// The module's file.
    pub module: String,
    /// The failure.
    pub reason: String,
    /// The system that was running, if the module panicked in one.
    pub system: Option<String>,
}

impl ModuleError {
    /// An error outside any system.
    pub fn new(module: &str, reason: impl fmt::Display) -> Self {
        Self { module: module.to_owned(), reason: reason.to_string(), system: None }
    }

    /// Unwinds as a native game's panic would, for the calls that return no `Result`.
    pub(crate) fn unwind<T>(self) -> T {
        std::panic::resume_unwind(Box::new(self.to_string()))
    }
}

/// An instance that is created on its first call, and again after a trap.
pub(crate) struct Connection {
    name: Arc<str>,
    executable: Arc<dyn Executable>,
    instance: Mutex<Option<Box<dyn Instance>>>,
}

impl Connection {
    fn new(name: Arc<str>, executable: Arc<dyn Executable>) -> Self {
        Self { name, executable, instance: Mutex::new(None) }
    }

    pub fn call_raw(&self, request: &Request<'_>) -> Result<Vec<u8>, ModuleError> {
        let request = rmp_serde::to_vec_named(request).expect("a request serialises");
        let mut slot = self.instance.lock().unwrap_or_else(PoisonError::into_inner);
        let instance = slot.take().map_or_else(|| self.executable.instantiate(), Ok);
        let response = instance.and_then(|mut instance| {
            let response = instance.call(&request)?;
            *slot = Some(instance);
            Ok(response)
        });
        response.map_err(|trap| match rmp_serde::from_slice(&trap.encoded_panic) {
            Ok(Panic { system, message }) => ModuleError { system, ..self.fail(message) },
            Err(_) => self.fail(trap.reason),
        })
    }

    pub fn call_with<T>(
        &self,
        request: &Request<'_>,
        decode: impl FnOnce(&[u8]) -> Result<T, rmp_serde::decode::Error>,
    ) -> Result<T, ModuleError> {
        decode(&self.call_raw(request)?)
            .map_err(|error| self.fail(format_args!("its response does not decode: {error}")))
    }

    pub fn try_call<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T, ModuleError> {
        self.call_with(request, |bytes| rmp_serde::from_slice(bytes))
    }

    pub fn call<T: DeserializeOwned>(&self, request: &Request<'_>) -> T {
        self.try_call(request).unwrap_or_else(ModuleError::unwind)
    }

    pub fn fail(&self, reason: impl fmt::Display) -> ModuleError {
        ModuleError::new(&self.name, reason)
    }
}

/// A loaded module. A clone shares it.
#[derive(Clone)]
pub struct RulesModule {
    identity: Arc<Identity>,
    /// Answers the requests that need no match.
    shared: Arc<Connection>,
}

impl RulesModule {
    /// Asks a module for its identity. `name` is its file, for errors.
    pub fn new(name: &str, executable: impl Executable + 'static) -> Result<Self, ModuleError> {
        let shared = Arc::new(Connection::new(name.into(), Arc::new(executable)));
        Ok(Self { identity: shared.try_call(&Request::Identify)?, shared })
    }

    /// Its file.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The rules that it holds.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// A connection to an instance of its own, for one simulation.
    pub(crate) fn connect(&self) -> Connection {
        Connection::new(self.shared.name.clone(), self.shared.executable.clone())
    }

    pub(crate) fn convert_command(&self, request: &Request<'_>) -> Option<EncodedCommand> {
        self.shared.call::<Option<[EncodedCommand; 1]>>(request).map(|[command]| command)
    }

    pub(crate) fn guess(&self, last: Vec<EncodedCommand>) -> Vec<EncodedCommand> {
        self.shared.call(&Request::Guess(last))
    }

    pub(crate) fn compare_snapshots(
        &self,
        first: &[u8],
        second: &[u8],
        limit: usize,
    ) -> Result<Vec<Difference>, DecodeError> {
        let request =
            Request::Compare { first, second, limit: limit.try_into().unwrap_or(u32::MAX) };
        self.shared.call::<Result<_, String>>(&request).map_err(DecodeError::Module)
    }
}

impl fmt::Debug for RulesModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RulesModule").field(&self.name()).finish()
    }
}

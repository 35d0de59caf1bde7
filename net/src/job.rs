//! Work that grows with the state, the map or a file. A peer emits it, and its driver runs it.

use std::sync::Arc;

use bytes::Bytes;
use warstep_engine::{Game, Identity, Ruleset, Setup, Snapshot};

use crate::config::MatchConfig;
use crate::error::Error;
use crate::recording::{MatchStorage, StorageResult, StorageTask};
use crate::rejoin_token::RejoinToken;
use crate::replica::{PrepareJob, PreparedMatch, SimulationJob, SimulationResult, encode_keyframe};

/// Work for a driver. Jobs of different variants may run at the same time. Each result goes to
/// [`Peer::handle_job_result`](crate::Peer::handle_job_result).
pub enum Job<G: Game> {
    /// Runs the game. There is one at a time, and the match waits for it.
    Simulation(ComputeJob<G>),
    /// Encodes or decodes. These may run in any order.
    Background(ComputeJob<G>),
    /// Reads or writes a replay or a report. These must run in order.
    Storage(StorageJob<G>),
    /// Stores the rejoin token. There is one at a time, and the peer's votes wait for it.
    Token(TokenJob),
}

/// A job that needs only a processor.
pub struct ComputeJob<G: Game> {
    pub(crate) generation: u32,
    pub(crate) task: ComputeTask<G>,
}

/// A job on a peer's files.
pub struct StorageJob<G: Game> {
    pub(crate) generation: u32,
    pub(crate) task: StorageTask<G>,
}

/// A job that stores or deletes the rejoin token.
pub struct TokenJob {
    pub(crate) generation: u32,
    pub(crate) version: u64,
    pub(crate) token: Option<Box<RejoinToken>>,
}

/// What a job gives back to its peer.
pub struct JobResult<G: Game> {
    /// Results for a match that the peer has left are dropped.
    pub(crate) generation: u32,
    pub(crate) output: JobOutput<G>,
}

/// Who waits for an encoded state.
#[derive(Clone, Copy)]
pub struct EncodeTarget {
    /// Tells one period as a member from the next.
    pub member_id: u64,
    pub turn: u32,
    pub is_for_desync: bool,
}

pub enum ComputeTask<G: Game> {
    Simulate(Box<SimulationJob<G>>),
    Prepare(Box<PrepareJob<G>>),
    EncodeState(EncodeTarget, Arc<Snapshot<G>>),
    PackConfig(u64, Arc<MatchConfig>),
    UnpackConfig(u64, Bytes),
    FindRules(Box<Identity>),
}

pub enum JobOutput<G: Game> {
    Simulated(Box<SimulationResult<G>>),
    Prepared(Result<PreparedMatch<G>, Error>),
    StateEncoded(EncodeTarget, Result<Bytes, warstep_replays::Error>),
    ConfigPacked(u64, Bytes),
    ConfigUnpacked(u64, Option<Box<MatchConfig>>),
    RulesFound(Result<Ruleset<G>, Error>),
    Stored(Box<StorageResult>),
    TokenStored(u64, Result<(), Error>),
}

impl<G: Game> ComputeJob<G> {
    /// Does the work.
    pub fn run(self) -> JobResult<G> {
        self.run_with_setup(|_| {})
    }

    /// See [`PrepareJob::run`].
    pub(crate) fn run_with_setup(self, adjust_setup: impl FnOnce(&mut Setup)) -> JobResult<G> {
        let output = match self.task {
            ComputeTask::Simulate(job) => JobOutput::Simulated(Box::new(job.run())),
            ComputeTask::Prepare(job) => JobOutput::Prepared(job.run(adjust_setup)),
            ComputeTask::EncodeState(target, snapshot) => {
                JobOutput::StateEncoded(target, encode_keyframe(&snapshot))
            }
            ComputeTask::PackConfig(id, config) => JobOutput::ConfigPacked(id, config.pack()),
            ComputeTask::UnpackConfig(id, bytes) => {
                JobOutput::ConfigUnpacked(id, MatchConfig::unpack(&bytes).map(Box::new))
            }
            ComputeTask::FindRules(identity) => JobOutput::RulesFound(find_match_rules(&identity)),
        };
        JobResult { generation: self.generation, output }
    }
}

impl<G: Game> StorageJob<G> {
    /// Does the work.
    pub fn run(self, storage: &mut MatchStorage<G>) -> JobResult<G> {
        JobResult {
            generation: self.generation,
            output: JobOutput::Stored(Box::new(storage.execute_task(self.task))),
        }
    }
}

impl TokenJob {
    /// `store` must make the token durable, or with `None` delete it. If it fails it must not leave
    /// an older token, which could vote against this peer's later promises.
    pub fn run<G: Game>(
        self,
        store: impl FnOnce(Option<&RejoinToken>) -> Result<(), Error>,
    ) -> JobResult<G> {
        JobResult {
            generation: self.generation,
            output: JobOutput::TokenStored(self.version, store(self.token.as_deref())),
        }
    }
}

/// The native rules or a module, as a running match requires.
pub fn find_match_rules<G: Game>(required: &Identity) -> Result<Ruleset<G>, Error> {
    warstep_replays::rules::find_compatible_rules(required).map_err(|error| match error {
        warstep_replays::Error::OtherRules { mismatch, broken_modules } => {
            let modules =
                String::from_iter(broken_modules.iter().map(|error| format!("; {error}")));
            Error::OtherRules(format!("{mismatch}{modules}"))
        }
        error => error.into(),
    })
}

//! One thread for each kind of job.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use mio::Waker;
use warstep_engine::{Game, catch_panic};

use super::rejoin_token_store::RejoinTokenStore;
use crate::job::{ComputeJob, Job, JobResult, StorageJob, TokenJob};
use crate::recording::MatchStorage;

/// A job's result, or the message of its panic.
type Completion<G> = Result<JobResult<G>, String>;

/// The threads end when this is dropped, each after its current job.
pub struct JobWorkers<G: Game> {
    simulation: Sender<ComputeJob<G>>,
    background: Sender<ComputeJob<G>>,
    storage: Sender<StorageJob<G>>,
    token: Sender<TokenJob>,
    completions: Receiver<Completion<G>>,
}

impl<G: Game> JobWorkers<G> {
    pub fn new(
        waker: &Arc<Waker>,
        mut storage: MatchStorage<G>,
        mut token_store: Option<RejoinTokenStore>,
    ) -> io::Result<Self> {
        let (sender, completions) = mpsc::channel();
        let store_token = move |job: TokenJob| {
            job.run(|token| token_store.as_mut().map_or(Ok(()), |store| store.write_token(token)))
        };
        Ok(Self {
            simulation: spawn_worker("simulation", waker, &sender, ComputeJob::run)?,
            background: spawn_worker("background", waker, &sender, ComputeJob::run)?,
            storage: spawn_worker("storage", waker, &sender, move |job: StorageJob<G>| {
                job.run(&mut storage)
            })?,
            token: spawn_worker("token", waker, &sender, store_token)?,
            completions,
        })
    }

    pub fn submit_job(&self, job: Job<G>) {
        let is_sent = match job {
            Job::Simulation(job) => self.simulation.send(job).is_ok(),
            Job::Background(job) => self.background.send(job).is_ok(),
            Job::Storage(job) => self.storage.send(job).is_ok(),
            Job::Token(job) => self.token.send(job).is_ok(),
        };
        assert!(is_sent, "a worker lives as long as its sender");
    }

    pub fn poll_completion(&self) -> Option<Completion<G>> {
        self.completions.try_recv().ok()
    }
}

fn spawn_worker<G: Game, J: Send + 'static>(
    name: &str,
    waker: &Arc<Waker>,
    completions: &Sender<Completion<G>>,
    mut run: impl FnMut(J) -> JobResult<G> + Send + 'static,
) -> io::Result<Sender<J>> {
    let ((sender, jobs), waker, completions) =
        (mpsc::channel(), waker.clone(), completions.clone());
    std::thread::Builder::new().name(name.into()).spawn(move || {
        for job in jobs {
            // Both fail only once the match's thread has ended.
            let _ = (completions.send(catch_panic(|| run(job))), waker.wake());
        }
    })?;
    Ok(sender)
}

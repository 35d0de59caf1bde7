//! One simulated machine: its clock, its disk, and the jobs of the process on it.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::Duration;

use warstep_engine::{EncodedCommand, Game, Turn};
use warstep_replays::{DataDirectory, Destination, Log};

use crate::api::Event;
use crate::job::{ComputeJob, ComputeTask, Job, JobOutput, JobResult};
use crate::metrics::MetricEvent;
use crate::peer::Peer;
use crate::recording::{MatchStorage, StorageTask};
use crate::rejoin_token::RejoinToken;
use crate::replica::Task;
use crate::wire::Lineage;

const MILLION: u128 = 1_000_000;

/// What a machine's clock read at some true time, and its rate in millionths.
#[derive(Clone, Copy)]
pub struct Clock {
    set_time: Duration,
    reading: Duration,
    rate: u128,
}

impl Clock {
    pub const TRUE: Self =
        Self { set_time: Duration::ZERO, reading: Duration::ZERO, rate: MILLION };

    pub fn read_at(self, now: Duration) -> Duration {
        self.reading
            + Duration::from_nanos(
                (now.saturating_sub(self.set_time).as_nanos() * self.rate / MILLION) as u64,
            )
    }

    pub fn to_true_time(self, reading: Duration) -> Duration {
        self.set_time
            + Duration::from_nanos(
                (reading.saturating_sub(self.reading).as_nanos() * MILLION).div_ceil(self.rate)
                    as u64,
            )
    }

    pub fn set_drift(&mut self, now: Duration, drift_ppm: i128) {
        *self = Self {
            set_time: now,
            reading: self.read_at(now),
            rate: MILLION.saturating_add_signed(drift_ppm),
        };
    }

    pub fn stop_until(&mut self, now: Duration, end_time: Duration) {
        *self = Self { set_time: end_time, reading: self.read_at(now), rate: self.rate };
    }
}

/// The virtual time that jobs take.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobCosts {
    pub tick: Duration,
    /// Encoding or loading a state.
    pub state: Duration,
    pub prepare: Duration,
    /// Any access to the disk but the append of a turn.
    pub disk: Duration,
    /// Added to each encoded state, so that a small game loads the links as a large one does.
    pub state_padding_bytes: usize,
    /// No simulation job finishes before this time.
    pub hang_end_time: Duration,
}

/// What a peer gives its storage, which is all that it commits.
pub enum HistoryRecord {
    /// The state is the one before this turn.
    Entered(Lineage, u32),
    Committed {
        turn: u32,
        checksum: u32,
        inputs: Turn<EncodedCommand>,
    },
}

pub struct Node<G: Game> {
    pub peer: Option<Peer<G>>,
    pub address: SocketAddr,
    pub inbox: Vec<(SocketAddr, Vec<u8>)>,
    pub wake_time: Duration,
    /// The process does not run before this time.
    pub stopped_until: Duration,
    /// The length of the suspend that ends then.
    pub suspend_time: Option<Duration>,
    pub clock: Clock,
    pub costs: JobCosts,
    /// Options of the setup that only this node's game gets, to cause a desync.
    pub setup_overrides: BTreeMap<String, String>,
    pub is_disk_failing: bool,
    pub token: Option<RejoinToken>,
    /// The current replay, and the last one of every match id.
    pub log: Option<Log>,
    pub logs: BTreeMap<u64, Log>,
    pub events: Vec<(Duration, Event)>,
    pub metrics: Vec<(Duration, MetricEvent)>,
    pub history: Vec<HistoryRecord>,
    pub sent_bytes: u64,
    storage: MatchStorage<G>,
    /// One queue for each variant of `Job`, with the time at which each job finishes.
    jobs: [VecDeque<(Duration, Job<G>)>; 4],
    simulated_tick: u64,
}

impl<G: Game> Node<G> {
    pub fn new(
        address: SocketAddr,
        costs: JobCosts,
        setup_overrides: BTreeMap<String, String>,
    ) -> Self {
        Self {
            peer: None,
            address,
            inbox: Vec::new(),
            wake_time: Duration::ZERO,
            stopped_until: Duration::ZERO,
            suspend_time: None,
            clock: Clock::TRUE,
            costs,
            setup_overrides,
            is_disk_failing: false,
            token: None,
            log: None,
            logs: BTreeMap::new(),
            events: Vec::new(),
            metrics: Vec::new(),
            history: Vec::new(),
            sent_bytes: 0,
            storage: MatchStorage::new(|| None, None, None),
            jobs: Default::default(),
            simulated_tick: 0,
        }
    }

    /// Starts a process, which continues the replay that the last one left.
    pub fn launch_peer(
        &mut self,
        now: Duration,
        peer: Peer<G>,
        is_recording: bool,
        data_directory: Option<DataDirectory>,
    ) {
        let create_destination = move || is_recording.then(|| Destination::Log(Log::memory()));
        self.storage = MatchStorage::new(create_destination, data_directory, self.log.clone());
        (self.peer, self.wake_time, self.suspend_time) = (Some(peer), now, None);
    }

    /// Kills the process. What its finished jobs wrote stays.
    pub fn kill_peer(&mut self) {
        (self.peer, self.inbox, self.jobs) = Default::default();
    }

    pub fn submit_job(&mut self, now: Duration, job: Job<G>, turn_ticks: u8) {
        let (index, cost) = match &job {
            Job::Simulation(job) => (
                0,
                self.get_compute_cost(job, turn_ticks)
                    + self.costs.hang_end_time.saturating_sub(now),
            ),
            Job::Background(job) => (1, self.get_compute_cost(job, turn_ticks)),
            Job::Storage(job) => (2, self.observe_storage_task(&job.task)),
            Job::Token(_) => (3, self.costs.disk),
        };
        let start_time = self.jobs[index].back().map_or(now, |&(end_time, _)| end_time.max(now));
        self.jobs[index].push_back((start_time + cost, job));
    }

    fn get_compute_cost(&mut self, job: &ComputeJob<G>, turn_ticks: u8) -> Duration {
        let job = match &job.task {
            ComputeTask::Simulate(job) => job,
            ComputeTask::Prepare(_) => return self.costs.prepare,
            ComputeTask::EncodeState(..) => return self.costs.state,
            _ => return Duration::ZERO,
        };
        let to_tick = |turn: u32| u64::from(turn) * u64::from(turn_ticks);
        let start_tick =
            job.restore.as_ref().map_or(self.simulated_tick, |snapshot| to_tick(snapshot.turn()));
        let (end_tick, cost) = match &job.task {
            Task::Run(request) => (request.target_tick, None),
            Task::Recheck(turns) => (start_tick + to_tick(turns.len() as u32), None),
            &Task::Load { turn, .. } => (to_tick(turn), Some(self.costs.state)),
            Task::Conclude => (start_tick, None),
        };
        self.simulated_tick = end_tick;
        cost.unwrap_or(self.costs.tick * end_tick.saturating_sub(start_tick) as u32)
    }

    fn observe_storage_task(&mut self, task: &StorageTask<G>) -> Duration {
        match task {
            StorageTask::Append { turn, keyframe, .. } => {
                let mut inputs = turn.turn.clone();
                inputs.remove_team_chat();
                self.history.push(HistoryRecord::Committed {
                    turn: turn.number,
                    checksum: turn.checksum,
                    inputs,
                });
                return if keyframe.is_some() { self.costs.disk } else { Duration::ZERO };
            }
            StorageTask::Enter { lineage, state, .. } => {
                self.history.push(HistoryRecord::Entered(lineage.clone(), state.turn()))
            }
            _ => {}
        }
        self.costs.disk
    }

    pub fn has_storage_jobs(&self) -> bool {
        self.jobs.iter().flatten().any(|(_, job)| matches!(job, Job::Storage(_)))
    }

    pub fn get_next_job_time(&self) -> Option<Duration> {
        self.jobs.iter().filter_map(|queue| Some(queue.front()?.0)).min()
    }

    /// Runs a job whose time is up.
    pub fn poll_job_result(&mut self, now: Duration) -> Option<JobResult<G>> {
        let (_, job) = self
            .jobs
            .iter_mut()
            .find_map(|queue| queue.pop_front_if(|(end_time, _)| *end_time <= now))?;
        Some(match job {
            Job::Simulation(job) | Job::Background(job) => {
                let mut result =
                    job.run_with_setup(|setup| setup.options.extend(self.setup_overrides.clone()));
                if let JobOutput::StateEncoded(_, Ok(payload)) = &mut result.output {
                    *payload =
                        [&payload[..], &vec![0; self.costs.state_padding_bytes]].concat().into();
                }
                result
            }
            Job::Storage(job) => {
                let may_replace_log =
                    matches!(job.task, StorageTask::Enter { .. } | StorageTask::MergeExcerpts);
                let result = job.run(&mut self.storage);
                if let Some(log) = self.storage.get_log().filter(|_| may_replace_log) {
                    self.logs
                        .extend(log.header().ok().map(|header| (header.match_id, log.clone())));
                    self.log = Some(log.clone());
                }
                result
            }
            Job::Token(job) => job.run(|token| {
                self.token = token.filter(|_| !self.is_disk_failing).cloned();
                if self.is_disk_failing {
                    Err(std::io::Error::other("the disk has failed").into())
                } else {
                    Ok(())
                }
            }),
        })
    }
}

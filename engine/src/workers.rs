//! Threads and SIMD: ways to go faster that never change a result.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Takes an item from one end of a queue.
type Pop<T> = fn(&mut VecDeque<T>) -> Option<T>;

/// The threads and the instruction set that a simulation uses. The default is one thread, with
/// the best SIMD that the CPU has.
#[derive(Clone, Debug)]
pub struct Workers {
    /// The threads beside the caller's own.
    pool: Option<Arc<ThreadPool>>,
    level: Level,
}

impl Default for Workers {
    fn default() -> Self {
        Self { pool: None, level: Level::new() }
    }
}

impl Workers {
    /// Uses `threads` threads.
    pub fn with_threads(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let pool = (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads - 1).build());
        Ok(Self { pool: pool.transpose()?.map(Arc::new), ..Self::default() })
    }

    /// Uses only the instructions that every CPU of this architecture has.
    pub fn without_simd(self) -> Self {
        Self { level: Level::baseline(), ..self }
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, |pool| pool.current_num_threads() + 1)
    }

    /// The instruction set for `fearless_simd` kernels.
    pub fn simd(&self) -> Level {
        self.level
    }

    /// Runs `work` on every job, in any order, and gives the results in the order of the jobs.
    pub fn map<J: Send, R: Send>(
        &self,
        jobs: impl IntoIterator<Item = J>,
        work: impl Fn(J) -> R + Sync,
    ) -> Vec<R> {
        let Some(pool) = &self.pool else { return jobs.into_iter().map(work).collect() };
        let waiting = VecDeque::from_iter(jobs.into_iter().enumerate());
        let helpers = pool.current_num_threads().min(waiting.len().saturating_sub(1));
        let (waiting, done) = (Mutex::new(waiting), Mutex::new(Vec::new()));
        // The caller works from the front and the helpers from the back, so from one call to the
        // next a thread meets the same units, which are still in its cache.
        let take_jobs = |next: Pop<(usize, J)>| {
            let jobs = std::iter::from_fn(|| next(&mut *waiting.lock().ok()?));
            let results = Vec::from_iter(jobs.map(|(index, job)| (index, work(job))));
            done.lock().expect("no job runs under the lock").extend(results);
        };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| take_jobs(VecDeque::pop_back)));
            take_jobs(VecDeque::pop_front);
        });
        let mut done = done.into_inner().expect("no job runs under the lock");
        done.sort_unstable_by_key(|&(index, _)| index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

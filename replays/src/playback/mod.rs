//! Plays a replay for a window, on threads of its own.
//!
//! One thread follows the controls and makes the views. Another runs through the whole match once,
//! and leaves an index of states in memory, so that a seek has little left to simulate.

mod checkpoint_cache;
mod seeker;
mod worker;

use std::ops::RangeInclusive;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use checkpoint_cache::CheckpointCache;
pub use checkpoint_cache::INDEX_BUDGET_BYTES;
use seeker::Seeker;
use warstep_engine::{Game, Seat, Simulation};

use crate::{Destination, Error, InterpolatedView, Log, Summary, Timeline, branch};

/// How far back an [`InterpolatedView`]'s commands go.
pub const RECENT_COMMANDS: Duration = Duration::from_secs(3);

/// The slowest speed, either way.
const MIN_SPEED: f64 = 1.0 / 64.0;

/// Where a [`Playback`] stands.
#[derive(Clone, Debug, PartialEq)]
pub struct PlaybackStatus {
    /// The tick that it is at, or on its way to.
    pub tick: u64,
    /// The first and the last tick that can be shown.
    pub ticks: RangeInclusive<u64>,
    /// Whether it is playing. It pauses by itself at either end.
    pub playing: bool,
    /// The multiple of normal speed. A negative one plays backwards.
    pub speed: f64,
    /// Whether the frame has yet to catch up with a seek or a change of seat.
    pub seeking: bool,
    /// During a long seek, the share of its ticks that has been simulated.
    pub seek_progress: Option<f32>,
    /// Seeks up to this tick are served from memory.
    pub indexed_to: u64,
    /// The memory that the index takes: at most [`INDEX_BUDGET_BYTES`].
    pub index_bytes: usize,
    /// The user can still play this seat in the log's match, so only its view and its commands are
    /// shown, and there is no timeline, query or position.
    pub live_seat: Option<Seat>,
    /// Why the replay does not play, or not to its end, in words for the user.
    pub error: Option<String>,
}

type Query<G> = Box<dyn FnOnce(&mut Seeker<G>) + Send>;

/// All that the handle and the two threads share. Nobody holds its lock while simulating.
struct PlaybackState<G: Game> {
    status: PlaybackStatus,
    seat: Option<Seat>,
    /// Whether a seek or a change of seat waits to be taken up.
    has_pending_seek: bool,
    is_closed: bool,
    queries: Vec<Query<G>>,
    /// The last frame, when it was made, and how long it takes to blend in.
    frame: Option<(InterpolatedView<G>, Instant, Duration)>,
    effects: Vec<G::Effect>,
    summary: Option<Arc<Summary>>,
    timeline: Option<Arc<Timeline>>,
    checkpoints: CheckpointCache,
}

struct Shared<G: Game> {
    state: Mutex<PlaybackState<G>>,
    condvar: Condvar,
}

impl<G: Game> Shared<G> {
    fn lock_state(&self) -> MutexGuard<'_, PlaybackState<G>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on a thread, and shows the user how it failed if it does.
    fn spawn(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<(), Error> + Send + 'static,
    ) {
        let shared = Arc::clone(self);
        std::thread::spawn(move || {
            let error = Error::catch_panic(|| work(&shared)).err().map(|error| error.to_string());
            let status = &mut shared.lock_state().status;
            status.error = status.error.take().or(error);
        });
    }
}

/// Plays a replay for a window. No call waits for the simulation or the disk.
pub struct Playback<G: Game>(Arc<Shared<G>>);

impl<G: Game> Playback<G> {
    /// Starts paused at the log's first tick or its [`start_time`](crate::ReplayOptions), with an
    /// observer's view. If the log cannot be played, [`PlaybackStatus::error`] soon says why.
    pub fn open(log: Log) -> Self {
        let live_seat = log.find_live_seat::<G>().map(|(seat, _)| seat);
        let status = PlaybackStatus {
            live_seat,
            tick: 0,
            ticks: 0..=0,
            playing: false,
            speed: 1.0,
            seeking: true,
            seek_progress: None,
            indexed_to: 0,
            index_bytes: 0,
            error: None,
        };
        let state = PlaybackState {
            status,
            seat: live_seat,
            has_pending_seek: true,
            is_closed: false,
            queries: Vec::new(),
            frame: None,
            effects: Vec::new(),
            summary: None,
            timeline: None,
            checkpoints: CheckpointCache::new(INDEX_BUDGET_BYTES),
        };
        let shared = Arc::new(Shared { state: Mutex::new(state), condvar: Condvar::new() });
        shared.spawn(|shared| worker::run_worker(shared, log));
        Self(shared)
    }

    /// Plays on at the set speed.
    pub fn play(&self) {
        self.update_state(|state| state.status.playing = true);
    }

    /// Stops at the current tick.
    pub fn pause(&self) {
        self.update_state(|state| state.status.playing = false);
    }

    /// Sets the multiple of normal speed. A negative one plays backwards, and `f64::INFINITY` as
    /// fast as the machine can.
    pub fn set_speed(&self, speed: f64) {
        self.update_state(|state| state.status.speed = speed.abs().max(MIN_SPEED).copysign(speed));
    }

    /// Pauses, and moves by that many ticks.
    pub fn step(&self, ticks: i64) {
        self.update_state(|state| {
            state.status.playing = false;
            state.move_to(state.status.tick.saturating_add_signed(ticks));
        });
    }

    /// Goes to a tick, or to the nearest that there is. Call it on every frame of a drag: only the
    /// latest call is served.
    pub fn seek(&self, tick: u64) {
        self.update_state(|state| state.move_to(tick));
    }

    /// Shows what a seat saw, or with `None` everything.
    pub fn set_seat(&self, seat: Option<Seat>) {
        self.update_state(|state| {
            if state.status.live_seat.is_none() && std::mem::replace(&mut state.seat, seat) != seat
            {
                state.move_to(state.status.tick);
            }
        });
    }

    /// What to draw now, once there is anything.
    pub fn frame(&self) -> Option<InterpolatedView<G>> {
        let (frame, made, span) = self.0.lock_state().frame.clone()?;
        Some(InterpolatedView { blend: made.elapsed().div_duration_f32(span).min(1.0), ..frame })
    }

    /// The effects since the last call. Only playing forwards makes any.
    pub fn take_effects(&self) -> Vec<G::Effect> {
        std::mem::take(&mut self.0.lock_state().effects)
    }

    /// Where it stands.
    pub fn status(&self) -> PlaybackStatus {
        self.0.lock_state().status.clone()
    }

    /// What the log says about its match, once it has been read.
    pub fn summary(&self) -> Option<Arc<Summary>> {
        self.0.lock_state().summary.clone()
    }

    /// The log's timeline. Where the index has passed, it has statistics for every second.
    pub fn timeline(&self) -> Option<Arc<Timeline>> {
        let state = self.0.lock_state();
        state.timeline.clone().filter(|_| state.status.live_seat.is_none())
    }

    /// Asks something of the simulation at the current tick, such as a unit's fields.
    pub fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Simulation<G>) -> T + Send + 'static,
    ) -> mpsc::Receiver<T> {
        self.submit_query(|seeker| query(&seeker.cursor.simulation))
    }

    /// The start of the current turn as a saved game in memory, to play on from.
    pub fn position(&self) -> mpsc::Receiver<Result<Log, Error>> {
        self.submit_query(|seeker| {
            let (tick, cursor) = (seeker.cursor.tick(), &seeker.cursor);
            seeker.seek_to(cursor.tick_of(cursor.simulation.turn()))?;
            let saved = branch(&seeker.cursor.simulation, Destination::Log(Log::memory()));
            seeker.seek_to(tick).and(saved)
        })
    }

    fn submit_query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Seeker<G>) -> T + Send + 'static,
    ) -> mpsc::Receiver<T> {
        let (sender, receiver) = mpsc::channel();
        self.update_state(|state| {
            if !state.is_closed && state.status.live_seat.is_none() {
                state.queries.push(Box::new(move |seeker| _ = sender.send(query(seeker))));
            }
        });
        receiver
    }

    fn update_state(&self, change: impl FnOnce(&mut PlaybackState<G>)) {
        change(&mut self.0.lock_state());
        self.0.condvar.notify_one();
    }
}

impl<G: Game> Drop for Playback<G> {
    fn drop(&mut self) {
        self.update_state(|state| state.is_closed = true);
    }
}

impl<G: Game> PlaybackState<G> {
    fn move_to(&mut self, tick: u64) {
        let ticks = &self.status.ticks;
        let is_open = self.summary.is_some();
        self.status.tick = if is_open { tick.clamp(*ticks.start(), *ticks.end()) } else { tick };
        (self.has_pending_seek, self.status.seeking) = (true, !self.is_closed);
    }

    /// Ends the replay at the last tick that plays as it was recorded.
    fn end_at(&mut self, tick: u64, error: &Error) {
        let (first, last) = self.status.ticks.clone().into_inner();
        self.status.ticks = first..=tick.clamp(first, last);
        self.status.error = Some(error.to_string());
    }
}

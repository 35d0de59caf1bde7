//! The thread that follows a playback's controls and makes its frames.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use warstep_engine::{EncodedCommand, Game, Seat};

use super::{Query, RECENT_COMMANDS, Seeker, Shared, checkpoint_cache};
use crate::{Error, Log, Record, Replay};

/// No more than one view is made in this time, however fast the replay plays.
const FRAME_INTERVAL: Duration = Duration::from_micros(16_000);
/// What the fastest speed means backwards, where there is nothing to run flat out.
const MAX_REVERSE_SPEED: f64 = 256.0;
/// Effects that nobody takes are dropped past this many.
const MAX_EFFECTS: usize = 1 << 14;

enum Job<G: Game> {
    /// The queries wait for the seek, because they may be about where it leads.
    Seek(u64, Vec<Query<G>>),
    Play {
        speed: f64,
    },
    Answer(Vec<Query<G>>),
}

struct PlaybackWorker<'a, G: Game> {
    shared: &'a Shared<G>,
    seeker: Seeker<G>,
    /// Every command of the match, with the tick that ran it.
    commands: Vec<(u64, Seat, G::Command)>,
    seat: Option<Seat>,
    /// When the next frame of play is due.
    next_frame_deadline: Instant,
}

/// Closes the playback when its thread ends, so that nobody waits for a frame or an answer.
struct ShutdownGuard<'a, G: Game>(&'a Shared<G>);

impl<G: Game> Drop for ShutdownGuard<'_, G> {
    fn drop(&mut self) {
        let mut state = self.0.lock_state();
        (state.is_closed, state.status.playing, state.status.seeking) = (true, false, false);
        state.queries.clear();
    }
}

pub(super) fn run_worker<G: Game>(shared: &Arc<Shared<G>>, log: Log) -> Result<(), Error> {
    let _shutdown_guard = ShutdownGuard(shared);
    let (ruleset, start_time) = (log.find_ruleset::<G>()?, log.options().start_time);
    let replay = Arc::new(Replay::of(log)?);
    let seeker = Seeker::new(Arc::clone(&replay), Arc::clone(shared), &ruleset)?;
    let summary = Arc::new(replay.summary().clone());
    let timeline = Arc::new(replay.timeline().clone());
    let commands = read_commands(&seeker)?;
    {
        let mut state = shared.lock_state();
        let tick_of = |turns| seeker.cursor.tick_of(turns);
        state.status.ticks = tick_of(summary.first_turn)..=tick_of(summary.turns);
        state.status.error = summary.corruption.as_ref().map(ToString::to_string);
        let start_time = start_time.filter(|_| state.status.tick == 0);
        let tick = start_time.map_or(state.status.tick, |time| tick_of(summary.turn_at(time)));
        (state.summary, state.timeline) = (Some(summary), Some(timeline));
        state.move_to(tick);
    }
    shared.spawn(move |shared| checkpoint_cache::build_cache(shared, &replay, &ruleset));
    let mut worker = PlaybackWorker {
        shared,
        seeker,
        commands,
        seat: None,
        next_frame_deadline: Instant::now(),
    };
    while let Some(job) = worker.next_job() {
        worker.run_job(job)?;
    }
    Ok(())
}

fn read_commands<G: Game>(seeker: &Seeker<G>) -> Result<Vec<(u64, Seat, G::Command)>, Error> {
    let (_, mut reader) = seeker.replay.log().open_reader()?;
    reader.states_from = u32::MAX;
    let mut commands = Vec::new();
    // Playing reports any corruption when it comes to it.
    while let Ok(Some(record)) = reader.next::<EncodedCommand>() {
        if let Record::Turn(turn) = record {
            let tick = seeker.cursor.tick_of(turn.number) + 1;
            let ruleset = seeker.cursor.simulation.ruleset();
            commands.extend(turn.turn.commands().filter_map(|(seat, command)| {
                Some((tick, seat, ruleset.decode_command(command)?))
            }));
        }
    }
    Ok(commands)
}

impl<G: Game> PlaybackWorker<'_, G> {
    fn next_job(&mut self) -> Option<Job<G>> {
        let mut state = self.shared.lock_state();
        while !state.is_closed {
            let players = self.seeker.cursor.header.setup.players.len();
            self.seat = state.seat.filter(|seat| seat.index() < players);
            if std::mem::take(&mut state.has_pending_seek) {
                return Some(Job::Seek(state.status.tick, std::mem::take(&mut state.queries)));
            }
            if !state.queries.is_empty() {
                return Some(Job::Answer(std::mem::take(&mut state.queries)));
            }
            let wait = self.next_frame_deadline.saturating_duration_since(Instant::now());
            state = match state.status.playing {
                true if wait.is_zero() => return Some(Job::Play { speed: state.status.speed }),
                true => {
                    let woken = self.shared.condvar.wait_timeout(state, wait);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
                false => self.shared.condvar.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
        None
    }

    fn run_job(&mut self, job: Job<G>) -> Result<(), Error> {
        let mut effects = Vec::new();
        let (moved, mut queries) = match job {
            Job::Seek(tick, queries) => {
                (Some(self.seeker.seek_to(tick).map(|()| Duration::ZERO)), queries)
            }
            Job::Play { speed } => (Some(self.advance_frame(speed, &mut effects)), Vec::new()),
            Job::Answer(queries) => (None, queries),
        };
        self.shared.lock_state().status.seek_progress = None;
        match moved {
            Some(Ok(span)) => self.publish_frame(span, effects),
            Some(Err(error)) => {
                self.shared.lock_state().queries.append(&mut queries);
                self.end_before_error(error)?;
            }
            None => {}
        }
        queries.into_iter().for_each(|query| query(&mut self.seeker));
        Ok(())
    }

    /// Moves by the ticks of one frame, and gives how long that frame should last.
    fn advance_frame(
        &mut self,
        speed: f64,
        effects: &mut Vec<G::Effect>,
    ) -> Result<Duration, Error> {
        let tick_hz = f64::from(self.seeker.cursor.header.setup.tick_hz);
        let rate = tick_hz * speed.max(-MAX_REVERSE_SPEED).abs();
        let ticks = (rate * FRAME_INTERVAL.as_secs_f64()).ceil() as u64;
        let (first, last) = self.shared.lock_state().status.ticks.clone().into_inner();
        let started = Instant::now();
        if speed < 0.0 {
            self.seeker.seek_to(self.seeker.cursor.tick().saturating_sub(ticks).max(first))?;
        } else {
            let mut left = ticks;
            while left > 0 && self.seeker.cursor.tick() < last {
                self.seeker.step()?;
                let simulation = &self.seeker.cursor.simulation;
                effects.extend(simulation.effects(self.seat).cloned());
                // Paused ticks are skipped.
                left -= u64::from(!simulation.is_paused());
                if started.elapsed() >= FRAME_INTERVAL {
                    break;
                }
            }
        }
        let (tick, mut state) = (self.seeker.cursor.tick(), self.shared.lock_state());
        if !state.has_pending_seek && if speed < 0.0 { tick <= first } else { tick >= last } {
            state.status.playing = false;
        }
        let span = Duration::from_secs_f64(ticks as f64 / rate);
        // A machine that falls behind slows the replay down, and does not race to catch up later.
        self.next_frame_deadline = if self.next_frame_deadline + FRAME_INTERVAL < started {
            started
        } else {
            self.next_frame_deadline
        } + span;
        Ok(span)
    }

    /// Ends the replay before the turn that failed, and goes there.
    fn end_before_error(&mut self, error: Error) -> Result<(), Error> {
        let mut state = self.shared.lock_state();
        let (first, last) = state.status.ticks.clone().into_inner();
        let Some(turn) = error.turn().filter(|_| first < last) else { return Err(error) };
        // The index may have found this error and moved the end while the work was under way.
        let was_past_end =
            state.status.tick > last || (state.status.playing && self.seeker.cursor.tick() > last);
        let end = if was_past_end { last } else { last - 1 };
        state.end_at(self.seeker.cursor.tick_of(turn).min(end), &error);
        state.status.playing = false;
        state.move_to(u64::MAX);
        Ok(())
    }

    fn publish_frame(&mut self, span: Duration, effects: Vec<G::Effect>) {
        let tick = self.seeker.cursor.tick();
        let current = Arc::new(self.seeker.cursor.simulation.view(self.seat));
        let tick_hz = u64::from(self.seeker.cursor.header.setup.tick_hz);
        let up_to = |tick| self.commands.partition_point(|&(ran, ..)| ran <= tick);
        let recent = up_to(tick.saturating_sub(RECENT_COMMANDS.as_secs() * tick_hz))..up_to(tick);
        let live_seat = self.shared.lock_state().status.live_seat;
        let commands = self.commands[recent]
            .iter()
            .filter(|&&(_, seat, _)| live_seat.is_none_or(|live| live == seat))
            .cloned()
            .collect();
        let now = Instant::now();

        let mut state = self.shared.lock_state();
        let before = state.frame.take().map(|(frame, ..)| frame);
        let previous = match &before {
            Some(before) if !span.is_zero() && before.seat == self.seat => &before.current,
            _ => &current,
        };
        let (previous, seat) = (Arc::clone(previous), self.seat);
        state.frame = Some((
            crate::InterpolatedView {
                previous,
                current,
                blend: 1.0,
                tick,
                rollbacks: 0,
                seat,
                commands,
            },
            now,
            span,
        ));
        let capacity = MAX_EFFECTS - state.effects.len();
        state.effects.extend(effects.into_iter().take(capacity));
        if !state.has_pending_seek {
            (state.status.tick, state.status.seeking) = (tick, false);
        }
        // The old views are freed only once the lock is.
        drop(state);
    }
}

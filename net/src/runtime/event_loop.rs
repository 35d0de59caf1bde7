//! The protocol's thread: moves datagrams, requests and job results in and out of a peer.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use mio::{Events, Poll};
use warstep_engine::{Game, Input, Ruleset};

use super::socket::Socket;
use super::workers::JobWorkers;
use crate::api::{Action, Event, Phase, Status};
use crate::job::Job;
use crate::peer::Peer;
use crate::replica::ViewBuffer;
use crate::timeouts::TIMEOUTS;

const STATUS_INTERVAL: Duration = Duration::from_millis(20);
/// With nobody to take them, the oldest events and effects are dropped past this many.
const MAX_QUEUE_LENGTH: usize = 1 << 16;
/// No more reads than this are made between two calls of `handle_timeout`.
const MAX_READS_PER_STEP: usize = 64;

pub enum Request<C> {
    Input(Input<C>),
    Action(Action),
}

/// What the thread leaves for the handle. The lock is held only to swap or move values.
pub struct Shared<G: Game> {
    pub status: Arc<Status>,
    pub views: Option<ViewBuffer<G>>,
    pub ruleset: Option<Ruleset<G>>,
    pub effects: VecDeque<G::Effect>,
    pub events: VecDeque<Event>,
}

pub fn lock_shared<G: Game>(shared: &Mutex<Shared<G>>) -> MutexGuard<'_, Shared<G>> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn extend_bounded<T>(queue: &mut VecDeque<T>, items: impl IntoIterator<Item = T>) {
    queue.extend(items);
    queue.drain(..queue.len().saturating_sub(MAX_QUEUE_LENGTH));
}

/// Detects a suspend on the systems where `Instant` stops during one, by the wall clock.
struct SuspendDetector(Instant, SystemTime);

impl SuspendDetector {
    fn poll_suspend(&mut self, now: Instant, wall_time: SystemTime) -> Option<Duration> {
        let Self(last, last_wall_time) = std::mem::replace(self, Self(now, wall_time));
        let duration = wall_time.duration_since(last_wall_time).ok()?.checked_sub(now - last)?;
        (duration > TIMEOUTS.suspend_detection).then_some(duration)
    }
}

pub struct EventLoop<G: Game> {
    pub peer: Peer<G>,
    pub poll: Poll,
    /// `None` for a solo match, which sends no heartbeats and so simulates on this thread.
    pub socket: Option<Socket>,
    pub workers: JobWorkers<G>,
    pub requests: Receiver<Request<G::Command>>,
    pub shared: Arc<Mutex<Shared<G>>>,
}

impl<G: Game> EventLoop<G> {
    /// An error is the message of a job's panic.
    pub fn run(mut self) -> Result<(), String> {
        let mut readiness = Events::with_capacity(4);
        let mut suspend_detector = SuspendDetector(Instant::now(), SystemTime::now());
        let mut status_deadline = Instant::now();
        // A solo match begins here, so that it takes the inputs that are waiting.
        self.socket.is_none().then(|| self.advance_peer());
        while !self.peer.has_left() {
            if let Some(duration) = suspend_detector.poll_suspend(Instant::now(), SystemTime::now())
            {
                self.peer.handle_suspend(Instant::now(), duration);
            }
            let has_more = self.receive_datagrams();
            while let Some(completion) = self.workers.poll_completion() {
                self.peer.handle_job_result(Instant::now(), completion?);
            }
            let has_action = self.receive_requests();
            self.socket.iter_mut().for_each(|socket| socket.update_turn_client(&mut self.peer));
            self.advance_peer();
            let now = Instant::now();
            let has_status = has_action || now >= status_deadline || self.peer.has_left();
            status_deadline = if has_status { now + STATUS_INTERVAL } else { status_deadline };
            self.publish_outputs(has_status);
            let deadline = self
                .socket
                .as_ref()
                .and_then(Socket::poll_timeout)
                .into_iter()
                .chain((!has_status).then_some(status_deadline));
            let deadline = deadline.fold(self.peer.poll_timeout(), Instant::min);
            if !has_more && deadline > now && !self.peer.has_left() {
                // An interrupted wait only ends early.
                let _ = self.poll.poll(&mut readiness, Some(deadline - now));
            }
        }
        self.socket.iter_mut().for_each(Socket::release_allocation);
        Ok(())
    }

    /// Returns whether more may be waiting.
    fn receive_datagrams(&mut self) -> bool {
        let Some(socket) = &mut self.socket else { return false };
        (0..MAX_READS_PER_STEP).all(|_| {
            socket.receive_datagrams(|source, local_ip, bytes| {
                self.peer.handle_datagram(Instant::now(), source, local_ip, bytes)
            })
        })
    }

    /// Returns whether there was an action among them.
    fn receive_requests(&mut self) -> bool {
        let mut has_action = false;
        for request in self.requests.try_iter() {
            has_action |= matches!(request, Request::Action(_));
            match request {
                Request::Input(input) => self.peer.handle_input(Instant::now(), input),
                Request::Action(action) => self.peer.handle_action(Instant::now(), action),
            }
        }
        has_action
    }

    fn advance_peer(&mut self) {
        self.peer.handle_timeout(Instant::now());
        while let Some(job) = self.peer.poll_job() {
            match job {
                Job::Simulation(job) if self.socket.is_none() => {
                    let result = job.run();
                    self.peer.handle_job_result(Instant::now(), result);
                }
                job => self.workers.submit_job(job),
            }
        }
        while let Some(transmit) = self.peer.poll_transmit() {
            self.socket.iter_mut().for_each(|socket| socket.send_datagram(&transmit));
        }
    }

    fn publish_outputs(&mut self, has_status: bool) {
        let (effects, views) = (self.peer.take_effects(), self.peer.get_view_buffer().cloned());
        let status = has_status.then(|| Arc::new(self.build_status()));
        let mut shared = lock_shared(&self.shared);
        if shared.ruleset.is_none() {
            shared.ruleset = self.peer.get_ruleset().cloned();
        }
        extend_bounded(&mut shared.effects, effects);
        extend_bounded(&mut shared.events, std::iter::from_fn(|| self.peer.poll_event()));
        // What is replaced is freed after the lock is, as a view can be large.
        let _replaced = (
            std::mem::replace(&mut shared.views, views),
            status.map(|status| std::mem::replace(&mut shared.status, status)),
        );
        drop(shared);
    }

    fn build_status(&self) -> Status {
        let mut status = self.peer.get_status();
        if self.socket.as_ref().is_some_and(Socket::is_learning_addresses) {
            (status.invite, status.watch_invite) = (None, None);
        }
        if self.socket.is_none() && status.phase == Phase::Lobby {
            (status.phase, status.lobby) = (Phase::Connecting, None);
        }
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wall_clock_that_runs_ahead_of_the_monotonic_one_is_a_suspend() {
        let (now, wall_time, minute) = (Instant::now(), SystemTime::now(), Duration::from_secs(60));
        let mut detector = SuspendDetector(now, wall_time);
        assert_eq!(detector.poll_suspend(now + minute, wall_time + minute), None);
        assert_eq!(detector.poll_suspend(now + minute, wall_time + 16 * minute), Some(15 * minute));
        assert_eq!(detector.poll_suspend(now + 2 * minute, wall_time), None);
    }
}

//! The write-only queues through which a lobby or a session acts on the outside.

use std::collections::VecDeque;

use tracing::{debug, info, warn};
use warstep_engine::{Game, Seat};

use crate::api::Event;
use crate::job::{ComputeJob, ComputeTask, Job, StorageJob, TokenJob};
use crate::mesh::MeshCommand;
use crate::metrics::{MetricEvent, Transition};
use crate::recording::StorageTask;
use crate::rejoin_token::RejoinToken;
use crate::seat_set::SeatSet;
use crate::transport::StreamPriority;
use crate::wire::{Message, PeerId};

pub struct Outputs<G: Game> {
    /// Marks the jobs of the current lobby and its match.
    generation: u32,
    commands: VecDeque<MeshCommand>,
    events: VecDeque<Event>,
    jobs: VecDeque<Job<G>>,
    /// `None` unless a driver reads them.
    metrics: VecDeque<MetricEvent>,
    has_metrics: bool,
}

impl<G: Game> Outputs<G> {
    pub fn new() -> Self {
        Self {
            generation: 0,
            commands: VecDeque::new(),
            events: VecDeque::new(),
            jobs: VecDeque::new(),
            metrics: VecDeque::new(),
            has_metrics: false,
        }
    }

    pub fn push_command(&mut self, command: MeshCommand) {
        self.commands.push_back(command);
    }

    /// Sends a message that may be lost, by any route.
    pub fn send_to_seat(&mut self, seat: Seat, message: Message) {
        self.push_command(MeshCommand::Send { seat, forwarders: SeatSet::ALL, message });
    }

    pub fn send_urgent(&mut self, peer: PeerId, message: Message) {
        self.push_command(MeshCommand::SendReliably(peer, StreamPriority::Urgent, message));
    }

    pub fn send_bulk(&mut self, peer: PeerId, message: Message) {
        self.push_command(MeshCommand::SendReliably(peer, StreamPriority::Bulk, message));
    }

    /// Also logs the event, unless it holds a player's words.
    pub fn push_event(&mut self, event: Event) {
        match &event {
            Event::Turn { .. } | Event::Chat { .. } => {}
            Event::Undelivered { commands } => {
                info!(count = commands.len(), "inputs were not delivered")
            }
            Event::Warning(_) | Event::Desync { .. } | Event::Crash { .. } => warn!("{event}"),
            _ => info!("{event}"),
        }
        self.events.push_back(event);
    }

    pub fn push_warning(&mut self, text: String) {
        self.push_event(Event::Warning(text));
    }

    pub fn push_compute_job(&mut self, task: ComputeTask<G>) {
        let is_simulation = matches!(task, ComputeTask::Simulate(_) | ComputeTask::Prepare(_));
        let job = ComputeJob { generation: self.generation, task };
        self.jobs.push_back(if is_simulation {
            Job::Simulation(job)
        } else {
            Job::Background(job)
        });
    }

    pub fn push_storage_job(&mut self, task: StorageTask<G>) {
        self.jobs.push_back(Job::Storage(StorageJob { generation: self.generation, task }));
    }

    pub fn push_token_job(&mut self, version: u64, token: Option<Box<RejoinToken>>) {
        self.jobs.push_back(Job::Token(TokenJob { generation: self.generation, version, token }));
    }

    pub fn push_metric(&mut self, create_metric: impl FnOnce() -> MetricEvent) {
        if self.has_metrics {
            self.metrics.push_back(create_metric());
        }
    }

    pub fn record_transition(&mut self, transition: Transition) {
        debug!(transition = transition.get_name());
        // The first can come from a constructor, before a driver can enable metrics.
        if self.has_metrics || self.metrics.is_empty() {
            self.metrics.push_back(MetricEvent::Transition(transition));
        }
    }

    pub fn enable_metrics(&mut self) {
        self.has_metrics = true;
    }

    pub fn get_generation(&self) -> u32 {
        self.generation
    }

    pub fn start_generation(&mut self) {
        self.generation += 1;
    }

    pub fn poll_command(&mut self) -> Option<MeshCommand> {
        self.commands.pop_front()
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn poll_job(&mut self) -> Option<Job<G>> {
        self.jobs.pop_front()
    }

    pub fn poll_metric(&mut self) -> Option<MetricEvent> {
        self.metrics.pop_front()
    }
}

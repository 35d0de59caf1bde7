//! One peer's part in one running match: routes messages, timers and job results to the components.
//!
//! Everyone but the host begins as a follower, and a removed member becomes one again, so joining,
//! watching and rejoining are one path.

mod contacts;
mod cpu_usage;
mod history;
mod job_results;
mod maintenance;
mod member;
mod messages;
mod network_view;
mod playing;
mod progress;
mod requests;
mod role;
mod status;
mod transitions;
mod undelivered;

use std::time::Duration;

use bytes::Bytes;
use tracing::info;
use warstep_engine::{Game, Input, Ruleset, Seat, SeatEvent};
use web_time::Instant;

pub use undelivered::describe_input;

use crate::api::Event;
use crate::config::PeerConfig;
use crate::job::ComputeTask;
use crate::membership::{HeartbeatTable, Membership, MembershipOutput, VoterState};
use crate::mesh::Mesh;
use crate::metrics::Transition;
use crate::outputs::Outputs;
use crate::recording::MatchRecorder;
use crate::replica::{ConfigSource, PrepareJob, PreparedMatch, Replica};
use crate::replication::{Follower, FollowerOutput, SpectatorRegistry};
use crate::sync::InputQueues;
use crate::timeouts::TimerTable;
use crate::wire::{Lineage, MatchDescriptor, MatchInfo, Message, PeerId, SecretRng};
use cpu_usage::CpuUsageMeter;
use history::MatchHistory;
use network_view::NetworkView;
use role::{Conclusion, Role, Termination};

const MAINTENANCE_INTERVAL: Duration = Duration::from_millis(55);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Maintenance,
    Heartbeat,
    Quit,
}

/// The history and the file of the replay that an earlier process wrote.
type EarlierReplay = (Option<Lineage>, Option<std::path::PathBuf>);

/// What a session is created from.
pub struct SessionInit<G: Game> {
    pub ruleset: Ruleset<G>,
    pub peer_config: PeerConfig,
    pub descriptor: MatchDescriptor,
    pub packed_config: Option<Bytes>,
    /// What an earlier process of this seat left.
    pub restored: Option<(VoterState, EarlierReplay)>,
    pub rng: SecretRng,
}

pub struct Session<G: Game> {
    ruleset: Ruleset<G>,
    peer_config: PeerConfig,
    info: MatchInfo,
    seat: Option<Seat>,
    packed_config: Option<Bytes>,
    role: Role<G>,
    /// `None` until the map is prepared.
    replica: Option<Replica<G>>,
    membership: Membership,
    heartbeats: HeartbeatTable,
    history: MatchHistory<G>,
    spectators: SpectatorRegistry,
    timers: TimerTable<Timer>,
    cpu_usage: CpuUsageMeter,
    creation_time: Instant,
    rng: SecretRng,
    /// The uncommitted inputs from before a step-down, until it is known which of them run.
    unsettled_inputs: Vec<(u32, Bytes)>,
    /// How long the rejoin token last took to store.
    persist_time: Duration,
    directory_version: u32,
    has_bot: bool,
    has_started: bool,
    is_quitting: bool,
}

impl<G: Game> Session<G> {
    /// A session in the joining role. The mesh must have its seats.
    pub fn new(now: Instant, init: SessionInit<G>, outputs: &mut Outputs<G>) -> Self {
        let mut session = Self::create_joining(now, init);
        session
            .packed_config
            .clone()
            .into_iter()
            .for_each(|packed| session.start_prepare(packed, outputs));
        session
    }

    fn create_joining(now: Instant, init: SessionInit<G>) -> Self {
        let SessionInit { ruleset, peer_config, descriptor, packed_config, restored, mut rng } =
            init;
        let MatchDescriptor { info, seat, membership, directory } = descriptor;
        info!(match_id = format_args!("{:016x}", membership.get_id().match_id), seat = seat.map(|seat| seat.0), members = ?membership.get_members(), is_rejoin = restored.is_some(), "entering a match");
        let (voter, earlier_replay) = restored.unzip();
        let recorded_seat = seat.filter(|_| directory.iter().flatten().count() > 1);
        let recorder = MatchRecorder::new(
            ruleset.identity(),
            &info,
            recorded_seat,
            earlier_replay.unwrap_or_default(),
        );
        Self {
            role: Role::Joining(create_follower(now, &mut rng, seat, &info)),
            replica: None,
            membership: Membership::new(now, seat, membership, voter, rng.split_off()),
            heartbeats: HeartbeatTable::default(),
            history: MatchHistory::new(recorder, peer_config.headless),
            spectators: SpectatorRegistry::default(),
            timers: TimerTable::new(now, [Timer::Maintenance, Timer::Heartbeat]),
            cpu_usage: CpuUsageMeter::new(now),
            creation_time: now,
            unsettled_inputs: Vec::new(),
            persist_time: Duration::ZERO,
            directory_version: 0,
            has_bot: peer_config.headless,
            has_started: false,
            is_quitting: false,
            ruleset,
            peer_config,
            info,
            seat,
            packed_config,
            rng,
        }
    }

    /// The host's session, which plays at once. `events` are in the first turn.
    pub fn new_host(
        now: Instant,
        init: SessionInit<G>,
        prepared: PreparedMatch<G>,
        events: Vec<SeatEvent>,
        outputs: &mut Outputs<G>,
    ) -> Self {
        let mut session = Self::create_joining(now, init);
        let is_paused = prepared.state.info.is_paused;
        let queues =
            InputQueues::new(session.info.first_turn, session.membership.get_config(), events);
        session.set_replica(prepared, outputs);
        session.start_playing(now, queues, now, outputs);
        is_paused.then(|| session.handle_input(now, Input::Pause(false), outputs));
        session
    }

    fn start_prepare(&mut self, packed_config: Bytes, outputs: &mut Outputs<G>) {
        outputs.push_compute_job(ComputeTask::Prepare(Box::new(PrepareJob {
            ruleset: self.ruleset.clone(),
            source: ConfigSource::Packed(self.packed_config.insert(packed_config).clone()),
            players: self.info.players.clone(),
            saved_state: None,
            seat: self.seat,
            workers: self.peer_config.workers.clone(),
            has_effects: !self.peer_config.headless,
        })));
    }

    pub fn get_seat(&self) -> Option<Seat> {
        self.seat
    }

    pub fn get_membership(&self) -> &Membership {
        &self.membership
    }

    /// The replica, once it has a state of the match.
    pub fn get_replica(&self) -> Option<&Replica<G>> {
        let is_stateless = matches!(
            self.role,
            Role::Joining(_) | Role::Ended(Termination { conclusion: Conclusion::Unavailable, .. })
        );
        self.replica.as_ref().filter(|_| !is_stateless)
    }

    pub fn get_replica_mut(&mut self) -> Option<&mut Replica<G>> {
        self.replica.as_mut()
    }

    pub fn is_playing(&self) -> bool {
        self.role.get_playing().is_some()
    }

    pub fn has_gaps(&self) -> bool {
        self.history.has_gaps()
    }

    pub fn send_welcome(&self, mesh: &Mesh, peer: PeerId, outputs: &mut Outputs<G>) {
        contacts::send_welcome(
            mesh,
            peer,
            &self.info,
            self.membership.get_config(),
            self.role.get_termination().is_none(),
            outputs,
        );
    }

    /// Runs the maintenance and sends heartbeats at the next step.
    fn expire_timers(&mut self, now: Instant) {
        self.timers.set_deadline(Timer::Maintenance, now);
        self.timers.set_deadline(Timer::Heartbeat, now);
    }

    pub fn handle_suspend(&mut self, now: Instant, duration: Duration) {
        self.membership.handle_suspend(now, duration);
        self.role
            .get_follower_mut()
            .into_iter()
            .for_each(|follower| follower.reset_no_source_time(now));
    }

    /// Does whatever is due, or has become possible.
    pub fn handle_timeout(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        self.advance_role(now, mesh, outputs);
        if self.timers.repeat_expired(Timer::Maintenance, now, MAINTENANCE_INTERVAL) {
            self.run_maintenance(now, mesh, outputs);
        }
        if self.timers.take_expired(Timer::Quit, now) {
            self.end_session(now, None, outputs);
        }
        while let Some(output) = self.membership.poll_output() {
            match output {
                MembershipOutput::Send(seat, Message::Paxos(epoch, message))
                    if Some(seat) == self.seat =>
                {
                    self.handle_paxos(now, mesh, seat, epoch, *message)
                }
                MembershipOutput::Send(seat, message) => outputs.send_to_seat(seat, message),
                MembershipOutput::Decided(config) => {
                    self.handle_decision(now, mesh, *config, true, outputs)
                }
                MembershipOutput::Transition(transition) => outputs.record_transition(transition),
            }
        }
        self.advance_role(now, mesh, outputs);
        if self.timers.take_expired(Timer::Heartbeat, now) {
            let (network, heartbeat) =
                (NetworkView::new(now, mesh, &self.heartbeats), self.create_heartbeat(now, mesh));
            self.timers.set_deadline(
                Timer::Heartbeat,
                contacts::send_heartbeats(now, network, &self.role, &heartbeat, outputs),
            );
        }
        self.history.flush_outputs(outputs);
        self.cpu_usage
            .set_busy(now, self.replica.as_ref().is_some_and(|replica| !replica.is_idle()));
        if let Some(job) = self.replica.as_mut().and_then(Replica::poll_job) {
            outputs.push_compute_job(ComputeTask::Simulate(Box::new(job)));
        }
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        let replica = self.replica.as_ref();
        let playing = self
            .role
            .get_playing()
            .zip(replica)
            .and_then(|(playing, replica)| playing.get_member().poll_timeout(replica));
        let following = self
            .role
            .get_follower()
            .filter(|_| replica.is_some_and(Replica::is_idle))
            .and_then(Follower::poll_timeout);
        [self.timers.poll_timeout(), playing, following].into_iter().flatten().min()
    }

    /// Commits what it can, and starts the next simulation job.
    fn advance_role(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        self.advance_follower(now, mesh, outputs);
        let Some(replica) = &mut self.replica else { return };
        let has_started = match &mut self.role {
            Role::Playing(playing) | Role::Ended(Termination { playing: Some(playing), .. }) => {
                let (config, cpu_percent) =
                    (self.membership.get_config(), self.cpu_usage.get_percent());
                playing.commit_turns(replica, &self.membership, &mut self.history, outputs);
                playing.flush_outputs(now, &self.ruleset, replica, &mut self.history, outputs);
                let drives_bots =
                    !G::SIMULATES_BOTS && config.get_members().get_lowest() == self.seat;
                let bot_seats = config
                    .get_bot_seats()
                    .filter(|seat| drives_bots && seat.index() < self.info.players.len());
                let (bot_seats, is_halted) = (
                    bot_seats | self.seat.filter(|_| self.has_bot).into_iter().collect(),
                    playing.is_halted(),
                );
                let member = playing.get_member_mut();
                // Before the next job, which would otherwise defer them again on a busy processor.
                (!replica.is_idle()
                    || now
                        >= member.get_clock().get_deadline() + member.get_clock().get_tick_time())
                .then(|| member.send_inputs(now, mesh.get_peers(), cpu_percent, outputs));
                member.run_due_tick(now, replica, bot_seats, is_halted, outputs);
                member.send_inputs(now, mesh.get_peers(), cpu_percent, outputs);
                member.get_clock().has_started().then(|| member.get_delay())
            }
            Role::Following(_) if self.seat.is_none() => Some(0),
            _ => None,
        };
        if let Some(delay) = has_started.filter(|_| !std::mem::replace(&mut self.has_started, true))
        {
            outputs.push_event(Event::Started {
                seat: self.seat,
                turn_ms: replica.get_config().get_turn_ms(),
                delay,
            });
        }
        match &mut self.role {
            Role::Playing(playing) if replica.is_over() || playing.get_halt_turn().is_some() => {
                let failure = playing
                    .get_halt_turn()
                    .map(|turn| format!("the peers' states differ after turn {turn}"));
                self.end_session(now, failure, outputs);
            }
            Role::Ended(Termination { conclusion: conclusion @ Conclusion::Pending, .. })
                if replica.is_idle() =>
            {
                *conclusion = Conclusion::Running;
                replica.start_conclusion();
            }
            _ => {}
        }
    }

    fn advance_follower(&mut self, now: Instant, mesh: &Mesh, outputs: &mut Outputs<G>) {
        while let Some(follower) = self.role.get_follower_mut() {
            if let Some(replica) = self.replica.as_mut().filter(|replica| replica.is_idle()) {
                follower.advance_replica(now, replica, self.peer_config.headless);
            }
            let follower_outputs = follower.take_outputs();
            if follower_outputs.is_empty() {
                return;
            }
            for output in follower_outputs {
                match (output, &mut self.replica) {
                    (FollowerOutput::Send(peer, message), _) => outputs.send_urgent(peer, message),
                    (FollowerOutput::SourceLost, _) => {
                        outputs.record_transition(Transition::SourceLost)
                    }
                    (FollowerOutput::Commit, Some(replica)) => self.history.commit_turn(
                        replica.commit_turn(false),
                        replica.get_setup(),
                        &self.membership,
                        outputs,
                    ),
                    (FollowerOutput::Commit, None) => {}
                    (FollowerOutput::Mismatch(text), _) => outputs.push_warning(text),
                    (FollowerOutput::TakeSeat(transfer, deadline), _) => {
                        self.take_seat(now, mesh, *transfer, deadline, outputs)
                    }
                    (FollowerOutput::End, _) => self.handle_end_of_stream(now, mesh, outputs),
                }
            }
        }
    }

    /// The votes up to `version` are durable, which took `persist_time`.
    pub fn handle_persisted(&mut self, version: u64, persist_time: Duration) {
        self.membership.handle_persisted(version);
        self.persist_time = persist_time;
    }
}

fn create_follower(
    now: Instant,
    rng: &mut SecretRng,
    seat: Option<Seat>,
    info: &MatchInfo,
) -> Follower {
    Follower::new(
        now,
        rng.generate_u64() as u32,
        seat.is_none(),
        Duration::from_secs(info.spectator_delay_s.into()),
    )
}

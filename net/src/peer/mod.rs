//! One peer from its lobby to the end of its match, with no I/O.

mod construction;
mod status;
mod transitions;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tracing::warn;
use warstep_engine::{Game, Input, Ruleset};
use warstep_replays::InterpolatedView;
use web_time::Instant;

use crate::api::{Action, Event};
use crate::config::{MatchConfig, PeerConfig};
use crate::invite::{TurnServerUrl, validate_host_name};
use crate::job::{ComputeTask, Job, JobOutput, JobResult};
use crate::lobby::{LobbyClient, LobbyHost};
use crate::mesh::{Mesh, MeshEvent};
use crate::metrics::{MetricEvent, Transition};
use crate::outputs::Outputs;
use crate::rejoin_token::{JoinMethod, RejoinToken};
use crate::replica::{ConfigSource, PrepareJob, Replica, ViewBuffer};
use crate::session::{Session, describe_input};
use crate::timeouts::TIMEOUTS;
use crate::token_sync::TokenSync;
use crate::transport::Transmit;
use crate::wire::{CloseCode, CloseReason, Message, PeerId, SecretRng};

const CLEANUP_INTERVAL: Duration = Duration::from_millis(500);

/// What every [`Peer`] is created from.
pub struct PeerInit {
    /// The driver's monotonic clock.
    pub now: Instant,
    /// The time since 1970 UTC at `now`.
    pub unix_time: Duration,
    /// Random bytes, from which every key and secret is derived.
    pub seed: [u8; 32],
    /// The peer reads none of its paths and addresses, which are for the driver.
    pub config: PeerConfig,
}

enum PeerState<G: Game> {
    Hosting(Box<LobbyHost>),
    Visiting(Box<LobbyClient>),
    InMatch(Box<Session<G>>),
    /// It never came to a match: for this reason, or because the user left.
    Closed(Option<String>),
}

/// The whole protocol as a state machine, which uses no socket, thread, file or clock.
///
/// A driver passes datagrams, inputs, job results and the time to the `handle_*` methods. It calls
/// [`Peer::handle_timeout`] whenever [`Peer::poll_timeout`] has passed, and then drains the other
/// `poll_*` methods. [`Match`](crate::Match) is such a driver.
///
/// ```
/// use warstep_arena::Arena;
/// use warstep_engine::Ruleset;
/// use warstep_net::{Job, MatchConfig, MatchStorage, Peer, PeerConfig, PeerInit, Phase};
///
/// let mut now = std::time::Instant::now();
/// let init = PeerInit { now, unix_time: Default::default(), seed: [7; 32], config: PeerConfig::default() };
/// let mut config = MatchConfig::new(warstep_arena::setup(7, 2));
/// config.turns = Some(60);
/// let mut peer = Peer::<Arena>::solo(init, Ruleset::native(), config, None)?;
/// let mut storage = MatchStorage::new(|| None, None, None);
/// while !matches!(peer.get_status().phase, Phase::Over(_)) {
///     now = now.max(peer.poll_timeout());
///     peer.handle_timeout(now);
///     while let Some(job) = peer.poll_job() {
///         let result = match job {
///             Job::Simulation(job) | Job::Background(job) => job.run(),
///             Job::Storage(job) => job.run(&mut storage),
///             Job::Token(job) => job.run(|_| Ok(())),
///         };
///         peer.handle_job_result(now, result);
///     }
/// }
/// assert_eq!(peer.get_status().summary.unwrap().turns, 60);
/// # Ok::<(), warstep_net::Error>(())
/// ```
pub struct Peer<G: Game> {
    state: PeerState<G>,
    mesh: Mesh,
    outputs: Outputs<G>,
    config: PeerConfig,
    /// The rules of the match. A guest has the native ones until its inviter requires others.
    ruleset: Ruleset<G>,
    join_method: JoinMethod,
    /// What a host's last lobby started, for a rematch.
    hosted_config: Option<std::sync::Arc<MatchConfig>>,
    key_seed: [u8; 32],
    token_sync: TokenSync,
    rng: SecretRng,
    now: Instant,
    /// A time on the driver's clock, and the time since 1970 then.
    time_origin: (Instant, Duration),
    cleanup_deadline: Instant,
    /// Something has come in since the last [`Peer::handle_timeout`].
    is_dirty: bool,
    previous_origin_id: Option<u64>,
    is_rematch_requested: bool,
    is_quitting: bool,
    has_left: bool,
}

impl<G: Game> Peer<G> {
    fn set_time(&mut self, now: Instant) {
        let elapsed = now.saturating_duration_since(self.now);
        (self.now, self.is_dirty) = (self.now + elapsed, true);
        if elapsed > TIMEOUTS.suspend_detection {
            self.handle_suspend(now, elapsed);
        }
    }

    /// Says that the machine slept for `duration`. A driver must call it where its clock stops
    /// during a suspend. A jump of the clock itself is noticed.
    pub fn handle_suspend(&mut self, now: Instant, duration: Duration) {
        warn!(duration_ms = duration.as_millis(), "this process did not run");
        (self.now, self.is_dirty) = (self.now.max(now), true);
        self.outputs.record_transition(Transition::SuspendDetected);
        match &mut self.state {
            PeerState::InMatch(session) => session.handle_suspend(self.now, duration),
            _ => self.mesh.reset_idle_timers(self.now),
        }
    }

    /// Sets where other peers can reach this one.
    pub fn set_addresses(&mut self, now: Instant, addresses: Vec<SocketAddr>) {
        self.set_time(now);
        self.mesh.set_addresses(self.now, addresses);
    }

    /// Takes a UDP payload that `source` sent to `local_ip`.
    pub fn handle_datagram(
        &mut self,
        now: Instant,
        source: SocketAddr,
        local_ip: Option<IpAddr>,
        bytes: &[u8],
    ) {
        self.set_time(now);
        self.mesh.get_transport_mut().handle_datagram(self.now, source, local_ip, bytes);
        self.handle_mesh_events();
    }

    fn handle_mesh_events(&mut self) {
        let now = self.now;
        while let Some(event) = self.mesh.poll_event(now, |bytes| {
            self.outputs.push_metric(|| MetricEvent::MessageReceived(bytes.clone()))
        }) {
            match (&mut self.state, event) {
                (PeerState::InMatch(session), event) => {
                    session.handle_mesh_event(now, &self.mesh, event, &mut self.outputs)
                }
                (PeerState::Hosting(lobby), event) => {
                    lobby.handle_mesh_event(now, &self.mesh, event, &mut self.outputs)
                }
                (
                    PeerState::Visiting(lobby),
                    MeshEvent::Message(peer, Message::Welcome(descriptor)),
                ) if peer == lobby.get_inviter() => {
                    let packed_config = lobby.get_packed_config(descriptor.info.config_id);
                    self.handle_welcome(*descriptor, packed_config);
                }
                (
                    PeerState::Visiting(lobby),
                    MeshEvent::Message(peer, Message::RequiredRules(identity)),
                ) if peer == lobby.get_inviter() => {
                    (!self.ruleset.identity().is_compatible_with(&identity))
                        .then(|| self.outputs.push_compute_job(ComputeTask::FindRules(identity)));
                }
                (PeerState::Visiting(lobby), event) => {
                    let result = lobby.handle_mesh_event(now, event, &mut self.outputs);
                    self.close_on_error(result);
                }
                (PeerState::Closed(_), _) => {}
            }
            self.execute_commands();
        }
    }

    fn execute_commands(&mut self) {
        while let Some(command) = self.outputs.poll_command() {
            self.mesh.execute_command(self.now, command);
        }
    }

    /// Does whatever is due.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.set_time(now);
        let now = self.now;
        self.mesh.get_transport_mut().handle_timeout(now);
        self.handle_mesh_events();
        self.is_dirty = false;
        if now >= self.cleanup_deadline {
            self.cleanup_deadline = now + CLEANUP_INTERVAL;
            self.mesh.remove_stale_peers(now);
        }
        match &mut self.state {
            PeerState::Hosting(lobby) => {
                if lobby.handle_timeout(now, &self.mesh, &mut self.outputs) {
                    let (start, seat) =
                        (lobby.create_start(), lobby.get_seat(self.mesh.get_local_id()));
                    self.outputs.push_compute_job(ComputeTask::Prepare(Box::new(PrepareJob {
                        ruleset: self.ruleset.clone(),
                        source: ConfigSource::Decoded(start.config),
                        players: start.players,
                        saved_state: start.saved_state,
                        seat,
                        workers: self.config.workers.clone(),
                        has_effects: !self.config.headless,
                    })));
                }
            }
            PeerState::Visiting(lobby) => {
                let result = lobby.handle_timeout(now, &self.mesh, &mut self.outputs);
                self.close_on_error(result);
            }
            PeerState::InMatch(session) => {
                session.handle_timeout(now, &self.mesh, &mut self.outputs);
                self.update_token();
            }
            PeerState::Closed(_) => {}
        }
        self.execute_commands();
        let is_finished = || {
            self.token_sync.is_idle()
                && self.get_session().is_none_or(|session| session.is_finished(now, &self.mesh))
        };
        if self.is_quitting && !self.has_left && is_finished() {
            let is_host = matches!(self.join_method, JoinMethod::Hosted(_));
            let reason = if is_host {
                CloseCode::Departed.into()
            } else {
                CloseReason { code: CloseCode::Departed, text: "the inviter has left".into() }
            };
            self.mesh.get_transport_mut().close_all(now, &reason);
            self.has_left = true;
        } else if self.is_rematch_requested && is_finished() {
            self.start_rematch();
        }
    }

    fn update_token(&mut self) {
        let PeerState::InMatch(session) = &mut self.state else { return };
        let version = session.get_record_version();
        if !self.token_sync.is_enabled() {
            session.handle_persisted(u64::MAX, Duration::ZERO);
        } else if let Some(is_store) = self.token_sync.poll_write(
            self.now,
            (version, self.mesh.get_watch_secret()),
            session.can_rejoin(),
        ) {
            let token = is_store.then(|| RejoinToken {
                identity: self.ruleset.identity().clone(),
                key_seed: self.key_seed,
                join_method: self.join_method.clone(),
                watch_secret: self.mesh.get_watch_secret(),
                turn_server: self.config.turn_server.clone(),
                spectator_turn_server: self.config.spectator_turn_server.clone(),
                session: session.create_record(&self.mesh),
            });
            self.outputs.push_token_job(version.0, token.map(Box::new));
        }
    }

    /// Takes the result of a job from [`Peer::poll_job`].
    pub fn handle_job_result(&mut self, now: Instant, result: JobResult<G>) {
        self.set_time(now);
        let now = self.now;
        match (&mut self.state, result.output) {
            _ if result.generation != self.outputs.get_generation() => {}
            (PeerState::InMatch(session), JobOutput::TokenStored(version, result)) => {
                session
                    .handle_persisted(version, self.token_sync.handle_written(now, result.is_ok()));
                result.unwrap_or_else(|error| {
                    self.outputs.push_warning(format!(
                        "This match cannot be rejoined after a crash: {error}"
                    ))
                });
            }
            (PeerState::InMatch(session), output) => {
                session.handle_job_output(now, &self.mesh, output, &mut self.outputs)
            }
            (PeerState::Hosting(lobby), JobOutput::ConfigPacked(config_id, packed)) => {
                lobby.handle_packed(config_id, packed, &mut self.outputs)
            }
            (PeerState::Hosting(_), JobOutput::Prepared(Ok(prepared))) => {
                self.start_match(prepared)
            }
            (PeerState::Hosting(_), JobOutput::Prepared(Err(error))) if self.config.auto_start => {
                self.close_on_error(Err(format!("the match cannot start: {error}")))
            }
            (PeerState::Hosting(lobby), JobOutput::Prepared(Err(error))) => {
                lobby.cancel_start();
                self.outputs.push_warning(format!("The match cannot start: {error}"));
            }
            (PeerState::Visiting(lobby), JobOutput::ConfigUnpacked(config_id, config)) => {
                let result =
                    lobby.handle_unpacked(config_id, config, &self.config, &mut self.outputs);
                self.close_on_error(result);
            }
            (PeerState::Visiting(lobby), JobOutput::Stored(result)) => lobby.handle_recorded_seats(
                now,
                result.recorded_seats.unwrap_or_default(),
                &mut self.outputs,
            ),
            (PeerState::Visiting(lobby), JobOutput::RulesFound(Ok(ruleset))) => {
                self.mesh.set_identity(now, ruleset.identity().clone());
                self.ruleset = ruleset;
                lobby.send_enter(now, &mut self.outputs);
            }
            (PeerState::Visiting(_), JobOutput::RulesFound(Err(error))) => {
                self.close_on_error(Err(error.to_string()))
            }
            _ => {}
        }
        self.execute_commands();
    }

    /// Gives an input for this seat. It runs once on every peer, or is [`Event::Undelivered`].
    pub fn handle_input(&mut self, now: Instant, input: Input<G::Command>) {
        self.set_time(now);
        match &mut self.state {
            PeerState::InMatch(session) => session.handle_input(self.now, input, &mut self.outputs),
            _ => self
                .outputs
                .push_event(Event::Undelivered { commands: vec![describe_input(&input)] }),
        }
    }

    /// Asks for something that is no input of the game.
    pub fn handle_action(&mut self, now: Instant, action: Action) {
        self.set_time(now);
        self.is_quitting |= matches!(action, Action::Quit);
        if let Action::SetDelay(delay) = action {
            let replica = self.get_session().and_then(Session::get_replica);
            if let Some(Err(error)) =
                replica.map(|replica| replica.get_config().validate_delay(delay))
            {
                return self.outputs.push_warning(format!("The delay is unchanged: {error}"));
            }
            self.config.delay = delay;
        }
        match (&mut self.state, action) {
            (_, Action::Advertise(name)) => match name.as_deref().map(validate_host_name) {
                Some(Err(error)) => self.outputs.push_warning(error.to_string()),
                _ => self.config.advertise = name,
            },
            (_, Action::RevokeWatchInvite) if self.mesh.get_watch_secret().is_some() => {
                self.mesh.set_watch_secret(self.now, self.rng.generate_secret())
            }
            (PeerState::Hosting(_), Action::UseTurn(url)) => {
                match url.as_deref().map(str::parse::<TurnServerUrl>) {
                    Some(Err(error)) => self.outputs.push_warning(error.to_string()),
                    _ => self.config.turn_server = url,
                }
            }
            (PeerState::InMatch(session), Action::Rematch) => {
                self.is_rematch_requested = !session.can_rejoin()
            }
            (PeerState::InMatch(session), action) => {
                session.handle_action(self.now, &self.mesh, action, &mut self.outputs)
            }
            (PeerState::Hosting(_) | PeerState::Visiting(_), Action::Quit) => {
                self.state = PeerState::Closed(None)
            }
            (PeerState::Hosting(lobby), action) => {
                lobby.handle_action(self.now, &self.mesh, action, &mut self.outputs)
            }
            (PeerState::Visiting(lobby), action) => lobby.handle_action(action, &mut self.outputs),
            (PeerState::Closed(_), _) => {}
        }
        self.execute_commands();
    }

    /// When [`Peer::handle_timeout`] is next due.
    pub fn poll_timeout(&mut self) -> Instant {
        let state_deadline = match &self.state {
            _ if self.is_dirty => return self.now,
            PeerState::Hosting(lobby) => lobby.poll_timeout(),
            PeerState::Visiting(lobby) => lobby.poll_timeout(),
            PeerState::InMatch(session) => session.poll_timeout(),
            PeerState::Closed(_) => None,
        };
        state_deadline
            .into_iter()
            .chain(self.mesh.get_transport_mut().poll_timeout())
            .fold(self.cleanup_deadline, Instant::min)
    }

    /// The next datagram to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.mesh.get_transport_mut().poll_transmit(self.now)
    }

    /// The next event for the user.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.outputs.poll_event()
    }

    /// The next job to run. Every job must be run.
    pub fn poll_job(&mut self) -> Option<Job<G>> {
        self.outputs.poll_job()
    }

    /// The effects since the last call. A rollback never gives one again.
    pub fn take_effects(&mut self) -> Vec<G::Effect> {
        self.get_session_mut()
            .and_then(Session::get_replica_mut)
            .map(Replica::take_effects)
            .unwrap_or_default()
    }

    /// What to draw at `now`, once the match has begun. A headless peer has nothing.
    pub fn get_view(&self, now: Instant) -> Option<InterpolatedView<G>> {
        Some(self.get_view_buffer()?.interpolate_at(now))
    }

    /// The rules of the match, once it has begun.
    pub fn get_ruleset(&self) -> Option<&Ruleset<G>> {
        self.get_session().and(Some(&self.ruleset))
    }

    /// The TURN server on which the driver is to keep an allocation.
    pub fn get_turn_server(&self) -> Option<&str> {
        self.config.turn_server.as_deref()
    }

    /// Whether the user has quit and nobody needs this peer, so that the driver can stop once it
    /// has sent the last datagrams.
    pub fn has_left(&self) -> bool {
        self.has_left
    }

    pub(crate) fn get_view_buffer(&self) -> Option<&ViewBuffer<G>> {
        self.get_session()?.get_replica()?.get_views()
    }

    pub(crate) fn get_session(&self) -> Option<&Session<G>> {
        if let PeerState::InMatch(session) = &self.state { Some(session) } else { None }
    }

    pub(crate) fn get_session_mut(&mut self) -> Option<&mut Session<G>> {
        if let PeerState::InMatch(session) = &mut self.state { Some(session) } else { None }
    }

    pub(crate) fn get_mesh_mut(&mut self) -> &mut Mesh {
        &mut self.mesh
    }

    pub(crate) fn get_outputs_mut(&mut self) -> &mut Outputs<G> {
        &mut self.outputs
    }

    pub(crate) fn get_id(&self) -> PeerId {
        self.mesh.get_local_id()
    }
}

//! The handle through which a renderer, or a command line, takes part in a match.

use std::net::SocketAddr;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

use mio::{Poll, Token, Waker};
use warstep_engine::{Game, Input, Ruleset, catch_panic};
use warstep_replays::{DataDirectory, Destination, InterpolatedView, Log};

use super::event_loop::{EventLoop, Request, Shared, lock_shared};
use super::match_log;
use super::rejoin_token_store::RejoinTokenStore;
use super::resume::prepare_host;
use super::socket::{Socket, resolve_name};
use super::workers::JobWorkers;
use crate::api::{Action, Event, Phase, Status};
use crate::config::{DEFAULT_PORT, MatchConfig, PeerConfig};
use crate::error::Error;
use crate::invite::{Invite, TurnServerUrl, validate_host_name};
use crate::job::find_match_rules;
use crate::limits::sanitize_name;
use crate::peer::{Peer, PeerInit};
use crate::recording::MatchStorage;

/// What a match's thread is given, beside its peer.
struct Resources {
    poll: Poll,
    socket: Option<Socket>,
    /// What a rejoining peer's last process left.
    token_store: Option<RejoinTokenStore>,
    earlier_log: Option<Log>,
}

/// A match that runs on threads of its own, so that it goes on when frames stop.
///
/// No method waits for the simulation or the network. Dropping the handle leaves the match
/// gracefully, which takes a moment if others still need this peer.
///
/// ```
/// use warstep_arena::{Arena, Buttons};
/// use warstep_net::{Match, PeerConfig, Phase, MatchConfig, Speed};
///
/// let mut settings = MatchConfig::new(warstep_arena::setup(7, 1));
/// (settings.turns, settings.speed) = (Some(120), Speed::Max);
/// let game = Match::<Arena>::solo(settings, PeerConfig { data_directory: None, ..PeerConfig::default() })?;
/// let summary = loop {
///     game.command(Buttons::RIGHT);
///     if let Some(frame) = game.frame() {
///         // Draw `frame.previous` and `frame.current`, mixed by `frame.blend`.
///         assert!(frame.tick <= 120);
///     }
///     if let Phase::Over(summary) = &game.status().phase {
///         break summary.clone();
///     }
///     std::thread::sleep(std::time::Duration::from_millis(1));
/// };
/// assert_eq!(summary.turns, 120);
/// # Ok::<(), warstep_net::Error>(())
/// ```
pub struct Match<G: Game> {
    requests: Sender<Request<G::Command>>,
    waker: Arc<Waker>,
    shared: Arc<Mutex<Shared<G>>>,
    thread: Option<JoinHandle<()>>,
}

impl<G: Game> Match<G> {
    /// Plays alone, with no socket and no lobby. Bots take every other seat.
    pub fn solo(config: MatchConfig, peer_config: PeerConfig) -> Result<Self, Error> {
        let init = create_init::<G>(peer_config)?;
        let (plan, peer_config) =
            (prepare_host::<G>(config, &init.config, Some(1))?, init.config.clone());
        let peer = plan.create_peer(init, Peer::solo)?;
        let resources =
            Resources { poll: Poll::new()?, socket: None, token_store: None, earlier_log: None };
        Self::spawn(resources, &peer_config, Status::default(), move || peer)
    }

    /// Opens a lobby. [`Status::invite`] lets others in.
    pub fn host(config: MatchConfig, peer_config: PeerConfig) -> Result<Self, Error> {
        let (init, poll) = (create_init::<G>(peer_config)?, Poll::new()?);
        let (plan, peer_config) =
            (prepare_host::<G>(config, &init.config, None)?, init.config.clone());
        // A TURN server holds the port of a crashed run for minutes, and refuses it meanwhile.
        let is_any_port = peer_config.turn_server.is_some() && peer_config.advertise.is_none();
        let socket = Socket::for_host(
            &poll,
            peer_config.listen,
            if is_any_port { 0 } else { DEFAULT_PORT },
        )?;
        let peer = plan.create_peer(init, Peer::host)?;
        let resources =
            Resources { poll, socket: Some(socket), token_store: None, earlier_log: None };
        Self::spawn(resources, &peer_config, peer.get_status(), move || peer)
    }

    /// Takes a seat in a lobby, or with a watch invite follows a match as a spectator.
    pub fn join(invite: &Invite, peer_config: PeerConfig) -> Result<Self, Error> {
        let (init, poll, invite) = (create_init::<G>(peer_config)?, Poll::new()?, invite.clone());
        let is_local = invite.name.is_none() && invite.turn_server.is_none();
        let socket = Socket::for_guest(
            &poll,
            init.config.listen,
            if is_local { &invite.addresses } else { &[] },
            0,
        )?;
        let resources =
            Resources { poll, socket: Some(socket), token_store: None, earlier_log: None };
        Self::spawn(resources, &init.config.clone(), Status::default(), move || {
            let resolved = invite.name.as_deref().map_or(Ok(Vec::new()), resolve_name);
            let mut peer = Peer::join(
                PeerInit { now: Instant::now(), ..init },
                &invite,
                resolved.as_deref().unwrap_or_default(),
            );
            resolved
                .err()
                .into_iter()
                .for_each(|error| peer.get_outputs_mut().push_warning(error.to_string()));
            peer
        })
    }

    /// Takes this user's seat back in the last match that they crashed out of or left.
    pub fn rejoin(mut peer_config: PeerConfig) -> Result<Self, Error> {
        let directory =
            peer_config.data_directory.clone().ok_or(Error::NoRejoinToken)?.for_game::<G>();
        let (token_store, token) = RejoinTokenStore::open_newest(directory, G::NAME)?;
        let (ruleset, requested_name, (_, seat)) = (
            find_match_rules(token.get_identity())?,
            sanitize_name(&peer_config.name),
            token.get_seat(),
        );
        if let Some(name) = token
            .get_seat_name()
            .filter(|&name| !requested_name.is_empty() && name != requested_name)
        {
            return Err(Error::Setting(format!(
                "the seat's name is {name:?}, and cannot change during a match"
            )));
        }
        peer_config.record.take_if(|record| Some(record.as_path()) == token.get_replay_path());
        let earlier_log = token
            .get_replay_path()
            .filter(|_| peer_config.record.is_none())
            .and_then(|path| Log::open(path).ok());
        let targets = Vec::from_iter(token.iter_addresses().map(|(_, address)| address));
        let own_address =
            token.iter_addresses().find(|&(owner, _)| owner == seat && token.turn_server.is_none());
        let (init, poll) = (create_init::<G>(peer_config)?, Poll::new()?);
        let socket = Socket::for_guest(
            &poll,
            init.config.listen,
            &targets,
            own_address.map_or(0, |(_, address)| SocketAddr::port(&address)),
        )?;
        let resources =
            Resources { poll, socket: Some(socket), token_store: Some(token_store), earlier_log };
        let status = Status { phase: Phase::CatchingUp, seat: Some(seat), ..Status::default() };
        Self::spawn(resources, &init.config.clone(), status, move || {
            Peer::rejoin(init, ruleset, token)
        })
    }

    fn spawn(
        resources: Resources,
        config: &PeerConfig,
        status: Status,
        create_peer: impl FnOnce() -> Peer<G> + Send + 'static,
    ) -> Result<Self, Error> {
        let Resources { poll, socket, token_store, earlier_log } = resources;
        let (waker, directory) =
            (Arc::new(Waker::new(poll.registry(), Token(1))?), config.data_directory.clone());
        // The file that the user named takes only the first replay.
        let mut named = config
            .record
            .clone()
            .map(|path| Destination::File { path, overwrite: config.overwrite });
        let default =
            directory.as_ref().map(|directory| Destination::Directory(directory.replays()));
        let storage = MatchStorage::new(
            move || named.take().or_else(|| default.clone()),
            directory.clone(),
            earlier_log,
        );
        let workers = JobWorkers::new(
            &waker,
            storage,
            token_store.or_else(|| directory.clone().map(RejoinTokenStore::new)),
        )?;
        let log_nonce = u32::from_le_bytes(generate_random_bytes()?);
        let log =
            directory.map(|directory| match_log::create_subscriber(directory.logs(), log_nonce));
        let (sender, requests) = mpsc::channel();
        let (effects, events) = Default::default();
        let shared = Arc::new(Mutex::new(Shared {
            status: Arc::new(status),
            views: None,
            ruleset: None,
            effects,
            events,
        }));
        let thread_shared = shared.clone();
        let thread = std::thread::Builder::new().name("match".into()).spawn(move || {
            let _subscriber =
                log.as_ref().map(|(dispatch, _)| tracing::dispatcher::set_default(dispatch));
            let event_loop = EventLoop {
                peer: create_peer(),
                poll,
                socket,
                workers,
                requests,
                shared: thread_shared.clone(),
            };
            if let Err(message) = catch_panic(|| event_loop.run()).flatten() {
                tracing::error!(message, "the match has panicked");
                Arc::make_mut(&mut lock_shared(&thread_shared).status).phase =
                    Phase::Failed(format!("the match's thread panicked: {message}"));
            }
        })?;
        Ok(Self { requests: sender, waker, shared, thread: Some(thread) })
    }

    /// What to draw now, once the match has begun. A headless peer has nothing.
    pub fn frame(&self) -> Option<InterpolatedView<G>> {
        Some(lock_shared(&self.shared).views.as_ref()?.interpolate_at(Instant::now()))
    }

    /// The effects since the last call. A rollback never gives one again.
    pub fn effects(&self) -> Vec<G::Effect> {
        std::mem::take(&mut lock_shared(&self.shared).effects).into()
    }

    /// Where the peer stands. It is cheap to call on every frame.
    pub fn status(&self) -> Arc<Status> {
        lock_shared(&self.shared).status.clone()
    }

    /// The rules of the match, once it has begun. [`Ruleset::encode_command`] tells which commands
    /// they have.
    pub fn ruleset(&self) -> Option<Ruleset<G>> {
        lock_shared(&self.shared).ruleset.clone()
    }

    /// The events since the last call. Those that led to a [`Status`] are here before it is.
    pub fn events(&self) -> Vec<Event> {
        std::mem::take(&mut lock_shared(&self.shared).events).into()
    }

    /// Gives a command for this seat. It runs once on every peer, or is [`Event::Undelivered`].
    pub fn command(&self, command: G::Command) {
        self.input(Input::Command(command));
    }

    /// Like [`Match::command`], for any input: a pause, a speed or chat as well.
    pub fn input(&self, input: Input<G::Command>) {
        self.send_request(Request::Input(input));
    }

    /// Asks for something that is no input of the game.
    pub fn act(&self, action: Action) {
        self.send_request(Request::Action(action));
    }

    fn send_request(&self, request: Request<G::Command>) {
        // Once the thread has ended, the status says why.
        if self.requests.send(request).is_ok() {
            let _ = self.waker.wake();
        }
    }
}

impl<G: Game> Drop for Match<G> {
    fn drop(&mut self) {
        self.act(Action::Quit);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn generate_random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    let result = ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes);
    result.map_err(|_| std::io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}

/// Validates `config`, and moves it to the game's own data directory.
fn create_init<G: Game>(mut config: PeerConfig) -> Result<PeerInit, Error> {
    config.data_directory = config.data_directory.map(DataDirectory::for_game::<G>);
    config.advertise.as_deref().map(validate_host_name).transpose()?;
    let parse_server = |url: &Option<String>| {
        url.as_deref()
            .map(|url| url.parse().map(|url: TurnServerUrl| url.host_and_port))
            .transpose()
    };
    let (server, spectator_server) =
        (parse_server(&config.turn_server)?, parse_server(&config.spectator_turn_server)?);
    if spectator_server.is_some() && spectator_server != server {
        return Err(Error::Setting(
            "the spectators' TURN server must be the players' server, with another credential"
                .into(),
        ));
    }
    if let Some(path) = config.record.as_deref().filter(|_| !config.overwrite) {
        warstep_replays::ensure_absent(path)?;
    }
    let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(PeerInit { now: Instant::now(), unix_time, seed: generate_random_bytes()?, config })
}

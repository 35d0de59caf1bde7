//! The `play`, `host`, `join` and `rejoin` commands.

mod reporter;
mod secrets;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use warstep_engine::{Game, MAX_SEATS, Seat, Setup, Workers};
use warstep_net::{
    DesyncPolicy, InputDelay, Invite, Match, MatchConfig, Pace, PeerConfig, Speed, limits,
};
use warstep_replays::{Log, ReplayOptions};

pub use reporter::{get_result_fields, report_match};

use crate::output::print_diagnostic;
use crate::rules::RulesArgs;
use crate::{Error, Output};

/// Makes settings into ones of a game. They come with their seed and their players.
pub type Prepare<'a> = &'a dyn Fn(&mut MatchConfig) -> anyhow::Result<()>;

/// Shows a match until its user closes the window. It is `None` where no window can be opened.
pub type Window<'a, G> = Option<&'a dyn Fn(Match<G>) -> anyhow::Result<()>>;

/// The level of the bots of `--bots`.
const BOT_LEVEL: u8 = 1;

/// The options that each peer has for itself.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "This peer")]
pub struct PeerArgs {
    /// No window: a bot gives this seat's commands
    #[arg(long)]
    pub headless: bool,
    /// The name that the others see
    #[arg(long)]
    pub name: Option<String>,
    /// This seat's delay in turns; a number holds it there
    #[arg(long, value_name = "D|auto", default_value = "auto")]
    pub delay: InputDelay,
    /// Where the replay goes [default: the replays directory]
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Let --record replace a file
    #[arg(long, requires = "record")]
    pub force: bool,
    /// Inject a desync: change one field of one unit at this turn, on this peer only
    #[arg(long, value_name = "TURN")]
    pub corrupt_at: Option<u32>,
    /// Threads for the simulation
    #[arg(long, value_name = "K", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: u16,
    /// The window is a [`Stage`](crate::Stage): it has no lobby, and reports its own result.
    #[arg(skip)]
    pub is_staged: bool,
}

/// Where a peer listens.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Network")]
pub struct ListenArgs {
    /// The UDP address to listen on [default: every interface; for a host, port 47620]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
    /// A public name or address that reaches this peer, for its invites
    #[arg(long, value_name = "HOST[:PORT]")]
    pub advertise: Option<String>,
}

/// The pace, as a match and the lab take it.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct PaceArgs {
    /// How soon commands run: classic, quick or rollback
    #[arg(long, value_name = "P")]
    pub pace: Option<Pace>,
    /// The ticks that may run on a prediction; 0 is lockstep
    #[arg(long, value_name = "W")]
    pub rollback: Option<u8>,
}

impl PaceArgs {
    /// A window with no pace means the rollback pace.
    fn get_requested_pace(self) -> Option<Pace> {
        self.pace.or(self.rollback.filter(|&ticks| ticks > 0).map(|_| Pace::Rollback))
    }

    pub(crate) fn apply(self, mut settings: MatchConfig) -> MatchConfig {
        if let Some(pace) = self.get_requested_pace() {
            settings = settings.with_pace(pace);
        }
        settings.rollback = self.rollback.unwrap_or(settings.rollback);
        settings
    }
}

/// The options that the host sets for everyone.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "The match")]
pub struct SettingsArgs {
    /// Seeds the game [default: a random one]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,
    /// How soon commands run.
    #[command(flatten)]
    pub pace: PaceArgs,
    /// What the peers do when their states differ; `stop` is for hunting a bug
    #[arg(long, value_name = "repair|stop", default_value = "repair")]
    pub on_desync: DesyncPolicy,
    /// End after N turns
    #[arg(long, value_name = "N")]
    pub turns: Option<u32>,
    /// X times real time; `max` is as fast as the peers can go
    #[arg(long, value_name = "X|max", default_value = "1")]
    pub speed: Speed,
    /// Play on from the end of a saved game or a replay
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// The rules to play under.
    #[command(flatten)]
    pub rules: RulesArgs,
    /// The seat to take [default: your own in a resumed match, or else the first that is open]
    #[arg(long, value_name = "N")]
    pub seat: Option<u8>,
}

/// Play against bots
#[derive(Clone, Debug, clap::Args)]
pub struct PlayArgs {
    /// Computer players [default: 1]
    #[arg(long, value_name = "N")]
    pub bots: Option<u8>,
    /// What the host would set.
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// This peer's own options.
    #[command(flatten)]
    pub peer: PeerArgs,
}

/// Host a match, and print its invite
#[derive(Clone, Debug, clap::Args)]
pub struct HostArgs {
    /// Seats for peers, this one included; a headless host starts when they are full
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8))]
    pub players: u8,
    /// Computer players [default: 0]
    #[arg(long, value_name = "N")]
    pub bots: Option<u8>,
    /// What the host sets for everyone.
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// This peer's own options.
    #[command(flatten)]
    pub peer: PeerArgs,
    /// Where it listens.
    #[command(flatten)]
    pub network: ListenArgs,
    /// Lets players behind NAT meet: `turn:USER:PASSWORD@HOST[:PORT]`, a file that holds it, or `-`
    /// for standard input
    #[arg(long, value_name = "URL", help_heading = "Network")]
    #[arg(env = "WARSTEP_TURN_SERVER", hide_env_values = true)]
    pub turn_server: Option<String>,
    /// The same server with a credential for spectators, in the same forms [default: none]
    #[arg(long, value_name = "URL", help_heading = "Network", requires = "turn_server")]
    #[arg(env = "WARSTEP_SPECTATOR_TURN_SERVER", hide_env_values = true)]
    pub spectator_turn_server: Option<String>,
    /// How far behind spectators are, in game time; 0 is live [default: 60 if players oppose each other]
    #[arg(long, value_name = "SECONDS", help_heading = "The match")]
    pub spectator_delay: Option<u32>,
}

/// Join a match; a watch invite joins as a spectator
#[derive(Clone, Debug, clap::Args)]
pub struct JoinArgs {
    /// What the host printed, from `warstep:` on; a file that holds it; or `-` for standard input
    #[arg(env = "WARSTEP_INVITE", hide_env_values = true)]
    pub invite: String,
    /// The seat to take [default: your own in a resumed match, or else the first that is open]
    #[arg(long, value_name = "N")]
    pub seat: Option<u8>,
    /// This peer's own options.
    #[command(flatten)]
    pub peer: PeerArgs,
    /// Where it listens.
    #[command(flatten)]
    pub network: ListenArgs,
}

/// Take your seat back in the last match
#[derive(Clone, Debug, clap::Args)]
pub struct RejoinArgs {
    /// This peer's own options.
    #[command(flatten)]
    pub peer: PeerArgs,
    /// Where it listens.
    #[command(flatten)]
    pub network: ListenArgs,
}

/// A seed that differs from run to run.
pub fn generate_seed() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(0) >> 32
}

impl PeerArgs {
    fn build_options<G: Game>(
        &self,
        output: Output,
        window: Window<'_, G>,
    ) -> Result<PeerConfig, Error> {
        if !self.headless && window.is_none() {
            return Err(Error::NoWindow);
        }
        let name = self.name.clone().unwrap_or_default();
        if name.trim().chars().count() > limits::NAME_CHARS {
            let text = format!("--name is truncated to {} characters", limits::NAME_CHARS);
            print_diagnostic("warning", &text);
            output.print_json("warning", serde_json::json!({ "text": text }));
        }
        Ok(PeerConfig {
            name,
            record: self.record.clone(),
            overwrite: self.force,
            delay: self.delay,
            headless: self.headless,
            auto_start: self.headless || self.is_staged,
            corrupt_at: self.corrupt_at,
            workers: Workers::with_threads(self.threads.into()).map_err(Error::Threads)?,
            ..PeerConfig::default()
        })
    }

    fn run_match<G: Game>(
        &self,
        game: Match<G>,
        turns: Option<u32>,
        output: Output,
        window: Window<'_, G>,
    ) -> Result<ExitCode, Error> {
        match window.filter(|_| !self.headless) {
            Some(window) if self.is_staged => {
                window(game).map(|()| ExitCode::SUCCESS).map_err(Error::Callback)
            }
            Some(window) => reporter::show_in_window(game, output, window),
            None => Ok(report_match(&game, turns, output)),
        }
    }
}

impl ListenArgs {
    fn apply(&self, options: PeerConfig) -> PeerConfig {
        PeerConfig { listen: self.listen, advertise: self.advertise.clone(), ..options }
    }
}

impl SettingsArgs {
    /// With `--resume`, refuses the first of the named options that was given: the file has the
    /// setup that they would change.
    pub fn refuse_on_resume(&self, options: &[(&str, bool)]) -> Result<(), Error> {
        match options.iter().find(|(_, is_given)| *is_given && self.resume.is_some()) {
            Some((name, _)) => Err(Error::Usage(format!(
                "{name} cannot be used with --resume: the match keeps the setup of its file"
            ))),
            None => Ok(()),
        }
    }

    /// A resumed match keeps its ticks a turn, as its turn numbers count them.
    fn check_resumed_pace(&self, path: &Path, settings: &MatchConfig) -> Result<(), Error> {
        let Some(pace) = self.pace.get_requested_pace() else { return Ok(()) };
        let header = Log::open(path).and_then(|log| log.header());
        let recorded = header.map_err(|error| Error::from_replay(path, error))?.setup.turn_ticks;
        if recorded == settings.setup.turn_ticks {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "--pace {pace} has turn_ticks {}, and cannot resume {}, which has {recorded}",
            settings.setup.turn_ticks,
            path.display()
        )))
    }

    /// Calls `start` with this peer's options, and shows the progress of loading a resumed match.
    fn start_match<G: Game>(
        &self,
        options: PeerConfig,
        output: Output,
        start: impl FnOnce(PeerConfig) -> Result<Match<G>, warstep_net::Error>,
    ) -> Result<Match<G>, Error> {
        let (_progress_bar, on_progress) = output.create_seek_progress();
        let replay = ReplayOptions { on_progress, ..self.rules.to_replay_options() };
        Ok(start(PeerConfig {
            resume: self.resume.clone(),
            replay,
            seat: self.seat.map(Seat),
            ..options
        })?)
    }

    fn build_settings(
        &self,
        peer_count: u8,
        bot_count: u8,
        prepare: Prepare<'_>,
    ) -> Result<MatchConfig, Error> {
        let seat_count = usize::from(peer_count) + usize::from(bot_count);
        if seat_count > MAX_SEATS {
            return Err(Error::Usage(format!(
                "players and bots have {MAX_SEATS} seats together, not {seat_count}"
            )));
        }
        self.refuse_on_resume(&[("--seed", self.seed.is_some())])?;
        let mut setup = Setup::new(self.seed.unwrap_or_else(generate_seed), peer_count + bot_count);
        for (number, player) in (1..).zip(&mut setup.players[peer_count.into()..]) {
            (player.name, player.bot) = (format!("Bot {number}"), Some(BOT_LEVEL));
        }
        let mut settings = MatchConfig::new(setup);
        prepare(&mut settings).map_err(Error::Callback)?;
        (settings.desync_policy, settings.turns, settings.speed) =
            (self.on_desync, self.turns, self.speed);
        let settings = self.pace.apply(settings);
        self.resume.iter().try_for_each(|path| self.check_resumed_pace(path, &settings))?;
        Ok(settings)
    }
}

impl PlayArgs {
    /// Runs `play`.
    pub fn run<G: Game>(
        &self,
        output: Output,
        prepare: Prepare<'_>,
        window: Window<'_, G>,
    ) -> Result<ExitCode, Error> {
        self.settings.refuse_on_resume(&[("--bots", self.bots.is_some())])?;
        let settings = self.settings.build_settings(1, self.bots.unwrap_or(1), prepare)?;
        let options = self.peer.build_options(output, window)?;
        let game =
            self.settings.start_match(options, output, |options| Match::solo(settings, options))?;
        self.peer.run_match(game, self.settings.turns, output, window)
    }
}

impl HostArgs {
    /// Runs `host`.
    pub fn run<G: Game>(
        &self,
        output: Output,
        prepare: Prepare<'_>,
        window: Window<'_, G>,
    ) -> Result<ExitCode, Error> {
        self.settings.refuse_on_resume(&[("--bots", self.bots.is_some())])?;
        let mut settings =
            self.settings.build_settings(self.players, self.bots.unwrap_or(0), prepare)?;
        settings.spectator_delay_s = self.spectator_delay;
        let read_url = |url: &Option<String>| {
            url.as_deref().map(|url| secrets::read_secret(url, "turn:")).transpose()
        };
        let options = PeerConfig {
            turn_server: read_url(&self.turn_server)?,
            spectator_turn_server: read_url(&self.spectator_turn_server)?,
            ..self.network.apply(self.peer.build_options(output, window)?)
        };
        let game =
            self.settings.start_match(options, output, |options| Match::host(settings, options))?;
        reporter::announce_invite(&game, output);
        // Without its invite a host would wait for ever.
        output.check_written()?;
        self.peer.run_match(game, self.settings.turns, output, window)
    }
}

impl JoinArgs {
    /// Runs `join`.
    pub fn run<G: Game>(&self, output: Output, window: Window<'_, G>) -> Result<ExitCode, Error> {
        let invite: Invite = secrets::read_secret(&self.invite, "warstep:")?.parse()?;
        let options = self.network.apply(self.peer.build_options(output, window)?);
        let game = Match::join(&invite, PeerConfig { seat: self.seat.map(Seat), ..options })?;
        self.peer.run_match(game, None, output, window)
    }
}

impl RejoinArgs {
    /// Runs `rejoin`.
    pub fn run<G: Game>(&self, output: Output, window: Window<'_, G>) -> Result<ExitCode, Error> {
        let game = Match::rejoin(self.network.apply(self.peer.build_options(output, window)?))?;
        self.peer.run_match(game, None, output, window)
    }
}

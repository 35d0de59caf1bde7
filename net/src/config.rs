//! What the host decides for a match, and what each peer decides for itself.

use std::fmt;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use warstep_engine::{Game, Seat, Setup, Workers};
use warstep_replays::{DataDirectory, ReplayOptions};

use crate::error::Error;
use crate::seat_set::SeatSet;
use crate::{limits, wire};

/// The spectators' delay when players oppose each other, unless the host sets another.
const DEFAULT_SPECTATOR_DELAY_S: u32 = 60;

/// The UDP port that a host listens on unless it is told another.
pub const DEFAULT_PORT: u16 = 47_620;

/// How soon commands run, and what is paid for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// Turns of four ticks, two turns ahead: steady, and light on the network.
    #[default]
    Classic,
    /// One tick a turn, with the minimum delay that the link allows.
    Quick,
    /// No delay: missing inputs are predicted for up to eight ticks.
    Rollback,
}

impl Pace {
    /// Every pace, from the steadiest to the most immediate.
    pub const ALL: [Self; 3] = [Self::Classic, Self::Quick, Self::Rollback];
}

impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["classic", "quick", "rollback"][*self as usize])
    }
}

impl FromStr for Pace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let pace = Self::ALL.into_iter().find(|pace| pace.to_string() == text);
        pace.ok_or_else(|| Error::Setting("the pace is classic, quick or rollback".into()))
    }
}

/// How many turns after it is given a seat's command runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputDelay {
    /// As the link calls for. It rises quickly and falls slowly.
    #[default]
    Auto,
    /// Held at this many turns.
    Fixed(u8),
}

impl FromStr for InputDelay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let max = limits::DELAY_TURNS;
        match text.parse() {
            Ok(turns) if turns <= max => Ok(Self::Fixed(turns)),
            _ if text == "auto" => Ok(Self::Auto),
            _ => Err(Error::Setting(format!("the delay is `auto`, or from 0 to {max} turns"))),
        }
    }
}

/// What the peers do when their states differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DesyncPolicy {
    /// Write a report, load the agreed state and play on.
    #[default]
    Repair,
    /// Write a report and end the match.
    Stop,
}

impl FromStr for DesyncPolicy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "repair" => Ok(Self::Repair),
            "stop" => Ok(Self::Stop),
            _ => Err(Error::Setting(format!(
                "invalid desync policy {text:?}: expected `repair` or `stop`"
            ))),
        }
    }
}

/// How fast the match runs against real time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Speed {
    /// 100 is real time.
    Percent(u32),
    /// As fast as the peers can go.
    Max,
}

impl Speed {
    const PERCENT: RangeInclusive<u32> = 10..=100_000;
    const HINT: &str = "the speed is `max`, or from 0.1 to 1000 times real time";
}

impl FromStr for Speed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse().map(|times: f64| (times * 100.0).round() as u32) {
            Ok(percent) if Self::PERCENT.contains(&percent) => Ok(Self::Percent(percent)),
            _ if text == "max" => Ok(Self::Max),
            _ => Err(Error::Setting(Self::HINT.into())),
        }
    }
}

/// What the host decides for a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchConfig {
    /// What the game starts from. A player with no bot is a seat for a peer.
    pub setup: Setup,
    /// How many ticks may run on a prediction. 0 is lockstep.
    pub rollback: u8,
    /// The delay of a seat on a perfect link, in turns.
    pub min_input_delay: u8,
    /// What the peers do when their states differ.
    pub desync_policy: DesyncPolicy,
    /// The match ends after this many turns.
    pub turns: Option<u32>,
    /// How fast it runs.
    pub speed: Speed,
    /// How far behind the players a spectator is, in seconds of game time. By default it is 60 if
    /// two peers' seats are on different teams, and otherwise 0.
    pub spectator_delay_s: Option<u32>,
    /// Only every so many turns end in a checksum. It is 1 outside the lab.
    #[serde(deserialize_with = "deserialize_nonzero")]
    pub(crate) checksum_every: u32,
}

fn deserialize_nonzero<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    Ok(u32::deserialize(input)?.max(1))
}

impl MatchConfig {
    /// Lockstep at the setup's own ticks and turns, in real time, until the game ends.
    pub fn new(setup: Setup) -> Self {
        Self {
            rollback: 0,
            min_input_delay: Self::get_default_delay(setup.turn_ticks),
            desync_policy: DesyncPolicy::Repair,
            turns: None,
            speed: Speed::Percent(100),
            spectator_delay_s: None,
            checksum_every: 1,
            setup,
        }
    }

    /// Sets the ticks in a turn, the minimum delay and the prediction window.
    #[must_use]
    pub fn with_pace(mut self, pace: Pace) -> Self {
        self.rollback = if pace == Pace::Rollback { 8 } else { 0 };
        self.set_turn_ticks(if pace == Pace::Classic { 4 } else { 1 });
        self
    }

    /// Sets the ticks in a turn, and the minimum delay that suits them and the prediction window.
    pub fn set_turn_ticks(&mut self, turn_ticks: u8) {
        self.setup.turn_ticks = turn_ticks;
        let is_immediate = self.rollback > 0 && turn_ticks == 1;
        self.min_input_delay = if is_immediate { 0 } else { Self::get_default_delay(turn_ticks) };
    }

    /// A turn's commands run on its first tick, so a turn of several ticks cannot carry its own.
    fn get_min_valid_delay(turn_ticks: u8) -> u8 {
        u8::from(turn_ticks > 1)
    }

    /// The minimum valid delay, and one turn for the network.
    fn get_default_delay(turn_ticks: u8) -> u8 {
        Self::get_min_valid_delay(turn_ticks) + 1
    }

    /// The delays that these settings can run with, in turns.
    pub fn get_valid_delays(&self) -> RangeInclusive<u8> {
        Self::get_min_valid_delay(self.setup.turn_ticks)..=limits::DELAY_TURNS
    }

    pub(crate) fn get_spectator_delay_s(&self, members: SeatSet) -> u32 {
        let mut teams = members.iter().map(|seat| self.setup.players[seat.index()].team);
        let first_team = teams.next();
        let has_opponents = teams.any(|team| Some(team) != first_team);
        self.spectator_delay_s.unwrap_or(if has_opponents { DEFAULT_SPECTATOR_DELAY_S } else { 0 })
    }

    pub(crate) fn pack(&self) -> Bytes {
        lz4_flex::block::compress_prepend_size(&wire::encode(self)).into()
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Option<Self> {
        let (size, packed) = lz4_flex::block::uncompressed_size(bytes).ok()?;
        let decompress = || lz4_flex::block::decompress(packed, size).ok();
        let bytes = (size <= limits::SETTINGS_BYTES).then(decompress)??;
        wire::decode(&bytes).filter(|config: &Self| config.validate().is_ok())
    }

    /// Like [`MatchConfig::validate`], with the game's range of seats.
    pub fn validate_for<G: Game>(&self) -> Result<(), Error> {
        self.setup.validate_for::<G>()?;
        self.validate()
    }

    /// The pace that these settings are nearest to.
    pub fn pace(&self) -> Pace {
        match (self.rollback, self.setup.turn_ticks) {
            (1.., _) => Pace::Rollback,
            (_, 1) => Pace::Quick,
            _ => Pace::Classic,
        }
    }

    /// Refuses settings that make no sense, and says which values do.
    pub fn validate(&self) -> Result<(), Error> {
        self.setup.validate()?;
        self.validate_delay(InputDelay::Fixed(self.min_input_delay))?;
        let problem = if self.rollback > limits::ROLLBACK_TICKS {
            format!("the rollback window is from 0 to {} ticks", limits::ROLLBACK_TICKS)
        } else if matches!(self.speed, Speed::Percent(percent) if !Speed::PERCENT.contains(&percent))
        {
            Speed::HINT.into()
        } else if let Some(delay_s) =
            self.spectator_delay_s.filter(|&delay_s| delay_s > limits::SPECTATOR_DELAY_S)
        {
            format!(
                "the spectator delay is from 0 to {} seconds, not {delay_s}",
                limits::SPECTATOR_DELAY_S
            )
        } else if self.turns == Some(0) {
            "a match lasts 1 turn or more".into()
        } else {
            return Ok(());
        };
        Err(Error::Setting(problem))
    }

    /// Refuses a delay that these settings cannot run with.
    pub fn validate_delay(&self, delay: InputDelay) -> Result<(), Error> {
        let (min, max) = self.get_valid_delays().into_inner();
        match delay {
            InputDelay::Fixed(turns) if !(min..=max).contains(&turns) => {
                Err(Error::Setting(format!(
                    "with {} ticks a turn the delay is from {min} to {max} turns, not {turns}",
                    self.setup.turn_ticks
                )))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a peer's option that could have no effect in this match, from `first_turn` on.
    pub(crate) fn validate_peer_config(
        &self,
        options: &PeerConfig,
        first_turn: u32,
    ) -> Result<(), Error> {
        self.validate_delay(options.delay)?;
        let problem = match (options.corrupt_at, self.turns) {
            (Some(turn), _) if turn < first_turn => {
                format!("cannot corrupt turn {turn}: this peer starts at turn {first_turn}")
            }
            (Some(turn), Some(turns)) if turn >= turns => {
                format!("cannot corrupt turn {turn}: the match ends after turn {}", turns - 1)
            }
            _ => return Ok(()),
        };
        Err(Error::Setting(problem))
    }

    /// The time of a tick at normal speed.
    pub(crate) fn get_normal_tick_time(&self) -> Duration {
        Duration::from_nanos(1_000_000_000u64.div_ceil(self.setup.tick_hz.into()))
    }

    /// The time of a turn at normal speed.
    pub(crate) fn get_turn_ms(&self) -> u32 {
        (f64::from(self.setup.turn_ticks) * 1000.0 / f64::from(self.setup.tick_hz)).round() as u32
    }

    /// The time of a tick when the players have set `players_percent`.
    pub(crate) fn get_tick_time(&self, players_percent: u16) -> Duration {
        match self.speed {
            Speed::Percent(percent) => {
                self.get_normal_tick_time() * 10_000 / (percent * u32::from(players_percent))
            }
            Speed::Max => Duration::ZERO,
        }
    }

    /// How many turns `time` holds at normal speed, rounded up.
    pub(crate) fn count_turns_in(&self, time: Duration) -> u32 {
        let turn = self.get_normal_tick_time() * u32::from(self.setup.turn_ticks);
        time.as_nanos().div_ceil(turn.as_nanos()) as u32
    }
}

/// What one peer decides for itself.
#[derive(Clone)]
pub struct PeerConfig {
    /// The name that others see. If it is empty, the seat keeps the name that the setup gives it.
    pub name: String,
    /// The directory for replays, reports, logs and the rejoin token. Without one, none is kept. The
    /// default is the game's own.
    pub data_directory: Option<DataDirectory>,
    /// Where the replay goes, instead of the data directory.
    pub record: Option<PathBuf>,
    /// Whether `record` may replace a file.
    pub overwrite: bool,
    /// This seat's delay.
    pub delay: InputDelay,
    /// By default a host listens on every interface at [`DEFAULT_PORT`], and a guest on any port.
    pub listen: Option<SocketAddr>,
    /// A public `HOST[:PORT]` that reaches this peer, for its invites.
    pub advertise: Option<String>,
    /// A TURN server for a host's match: `turn:USER:PASSWORD@HOST[:PORT]`.
    pub turn_server: Option<String>,
    /// The same server with a credential for spectators, which the watch invite then holds.
    pub spectator_turn_server: Option<String>,
    /// A replay or saved game to play on from its end. Its setup replaces that of the settings.
    pub resume: Option<PathBuf>,
    /// Chooses the rules of a hosted or solo match, and receives the progress of loading `resume`.
    /// A guest uses the host's rules.
    pub replay: ReplayOptions,
    /// The seat to take. By default it is this player's own in a resumed match, and otherwise the
    /// first that is open.
    pub seat: Option<Seat>,
    /// Nobody watches: the game's bot plays, no views are made, and each committed turn is an event.
    pub headless: bool,
    /// A host starts as soon as every seat is taken.
    pub auto_start: bool,
    /// Injects a desync: changes one field of the state at the end of this turn, on this peer only.
    pub corrupt_at: Option<u32>,
    /// The threads and SIMD of the simulation.
    pub workers: Workers,
}

impl Default for PeerConfig {
    fn default() -> Self {
        Self {
            name: String::new(),
            data_directory: DataDirectory::find().ok(),
            record: None,
            overwrite: false,
            delay: InputDelay::Auto,
            listen: None,
            advertise: None,
            turn_server: None,
            spectator_turn_server: None,
            resume: None,
            replay: ReplayOptions::default(),
            seat: None,
            headless: false,
            auto_start: false,
            corrupt_at: None,
            workers: Workers::default(),
        }
    }
}

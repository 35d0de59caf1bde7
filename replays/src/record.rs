//! The records that a match log holds after its header.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use warstep_engine::{
    Crash, Game, MAX_SEATS, Outcome, Seat, Setup, Simulation, Snapshot, SnapshotObserver, Turn,
};

use crate::Error;
use crate::format::{self, MAX_METRIC_NAME_BYTES, MAX_METRICS, MAX_STATE_BYTES};

/// One record of a match log. `C` is the game's command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<C> {
    /// The next turn.
    Turn(CommittedTurn<C>),
    /// The state before the next turn. If it is of a later turn, the log goes on from there.
    Keyframe(Keyframe),
    /// The seats' metrics before the next turn.
    Statistics(Statistics),
    /// The match is over, or this peer has left it.
    End(Footer),
    /// What makes a replay a desync report.
    Desync(Desync<C>),
    /// What makes a replay a crash report.
    Crash(CrashedTurn<C>),
}

/// A turn that every peer agreed on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommittedTurn<C> {
    /// Counted from 0.
    pub number: u32,
    /// Its inputs and membership events.
    pub turn: Turn<C>,
    /// The low 32 bits of the checksum after it.
    pub checksum: u32,
    /// Marks a break: after a desync the peers took this state, whatever the turn gave them.
    pub repair: Option<Keyframe>,
}

impl<C> CommittedTurn<C> {
    /// Turn `number`, which ended in `checksum`.
    pub fn new(number: u32, turn: Turn<C>, checksum: u64) -> Self {
        Self { number, turn, checksum: checksum as u32, repair: None }
    }
}

/// A compressed [`Snapshot`] from between two turns.
#[derive(Clone, PartialEq, Eq)]
pub struct Keyframe {
    pub(crate) turn: u32,
    pub(crate) checksum: u64,
    pub(crate) packed: Vec<u8>,
}

impl Keyframe {
    /// Compresses a snapshot.
    pub fn from_snapshot<G: Game>(snapshot: &Snapshot<G>) -> Self {
        let packed = format::pack(&snapshot.to_bytes());
        Self { turn: snapshot.turn(), checksum: snapshot.checksum(), packed }
    }

    /// The turn that runs next.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    /// The snapshot's checksum.
    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    /// Takes a simulation of the same match to this keyframe, which may come from anyone. After an
    /// error the simulation's state is valid, but may not be the one that it had.
    pub fn load<G: Game>(&self, simulation: &mut Simulation<G>) -> Result<(), Error> {
        simulation
            .load(&self.unpack()?)
            .map_err(|reason| Error::InvalidState { turn: self.turn, reason })?;
        let actual = (simulation.turn(), simulation.tick_in_turn(), simulation.checksum());
        if actual == (self.turn, 0, self.checksum) {
            Ok(())
        } else {
            Err(Error::corrupt(self.turn, "a keyframe does not match its turn and checksum"))
        }
    }

    /// The bytes of the snapshot.
    pub fn unpack(&self) -> Result<Vec<u8>, Error> {
        format::unpack(&self.packed, MAX_STATE_BYTES)
            .map_err(|reason| Error::corrupt(self.turn, reason))
    }
}

impl fmt::Debug for Keyframe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Keyframe {:016x} before turn {}", self.checksum, self.turn)
    }
}

/// Every seat's [`Game::statistics`] at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The turn that runs next.
    pub turn: u32,
    /// Each metric's value for each seat. One that is 0 for every seat is left out.
    pub metrics: BTreeMap<String, [i64; MAX_SEATS]>,
}

impl Statistics {
    /// Asks the game for its metrics. Those past the format's limits on names are left out.
    pub fn from_snapshot<G: Game>(
        game: &impl SnapshotObserver<G>,
        setup: &Setup,
        snapshot: &Snapshot<G>,
    ) -> Self {
        let mut metrics = BTreeMap::<String, [i64; MAX_SEATS]>::new();
        for (seat, seat_metrics) in setup.seats().zip(game.get_statistics(snapshot, setup)) {
            for (name, value) in seat_metrics {
                let fits = metrics.len() < MAX_METRICS || metrics.contains_key(&name);
                if value != 0 && fits && name.len() <= MAX_METRIC_NAME_BYTES {
                    metrics.entry(name).or_default()[seat.index()] = value;
                }
            }
        }
        Self { turn: snapshot.turn(), metrics }
    }

    /// One seat's metric, or 0 if there is none of that name.
    pub fn get(&self, seat: Seat, name: &str) -> i64 {
        self.metrics.get(name).and_then(|values| values.get(seat.index())).copied().unwrap_or(0)
    }
}

/// How a log ends when its writer stops gracefully.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footer {
    /// The number of whole turns, those before the log's first included.
    pub turns: u32,
    /// The checksum after the last of them.
    pub checksum: u64,
    /// How the match ended, or `None` if it was left or stopped before that.
    pub outcome: Option<Outcome>,
}

/// What the peers actual when their checksums differed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Desync<C> {
    /// The first turn whose checksums differ.
    pub turn: u32,
    /// That turn's inputs. It was never committed, so the replay does not hold it.
    pub inputs: Turn<C>,
    /// The seats whose states differ from the agreed one.
    pub diverged_seats: Vec<Seat>,
    /// The seat that wrote the report, or `None` for a spectator.
    pub local_seat: Option<Seat>,
    /// That peer's state after the turn.
    pub local_state: Keyframe,
    /// A seat whose state differs.
    pub remote_seat: Seat,
    /// That seat's state after the turn.
    pub remote_state: Keyframe,
}

/// The turn in which the rules crashed. It was never committed, so the replay does not hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrashedTurn<C> {
    /// Where and why they crashed. Its turn is the log's next.
    pub crash: Crash,
    /// That turn's inputs.
    pub inputs: Turn<C>,
}

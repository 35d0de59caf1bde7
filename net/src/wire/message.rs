//! The messages.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use warstep_engine::{Identity, MAX_SEATS, Player, Seat, SeatEvent};

use super::codec::{decode_next, deserialize_bounded_vec, encode};
use super::ids::{PeerId, Secret};
use super::membership::{
    EpochId, InputBatch, Lineage, MAX_BATCH_TURNS, MembershipConfig, MembershipRequest,
    PaxosMessage,
};
use crate::limits::{ADDRESSES, VISITORS};
use crate::seat_set::SeatSet;

/// Raise it whenever a released message changes. The first message, which holds it, never does.
pub const PROTOCOL_VERSION: u32 = 2;

/// A `payload` follows the MessagePack value as raw bytes, so that it is never copied as a whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// The first on a connection. `payload` is a [`HelloPayload`] if the versions agree.
    Hello {
        protocol: u32,
        game: String,
        rules: u32,
        payload: Bytes,
    },
    /// Answers a hello with other rules. Its sender is admitted once it sends one with these.
    RequiredRules(Box<Identity>),
    /// Asks the receiver to forward a message to a seat.
    #[serde(rename = "v")]
    Forward(Seat, Bytes),
    /// A message from a seat, which the sender forwards.
    #[serde(rename = "f")]
    Forwarded(Seat, Bytes),
    /// Each seat's current addresses.
    Directory(
        #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
        Vec<Option<PeerAddresses>>,
    ),
    Lobby(LobbyMessage),
    /// The packed `MatchConfig`.
    Config {
        config_id: u64,
        #[serde(skip)]
        payload: Bytes,
    },
    /// The match has begun.
    Welcome(Box<MatchDescriptor>),
    #[serde(rename = "b")]
    Input(InputMessage),
    /// Inputs that did not fit in an [`InputMessage`].
    #[serde(rename = "e")]
    Inputs {
        epoch_tag: EpochTag,
        admission_epoch: u32,
        batch: InputBatch,
    },
    #[serde(rename = "p")]
    Heartbeat(Heartbeat),
    Paxos(EpochId, Box<PaxosMessage>),
    Decided(Box<MembershipConfig>),
    /// Asks for the config, or else for a replication stream, which begins by repeating `serial`.
    Follow {
        serial: u32,
        needs_config: bool,
    },
    Unfollow,
    /// The state before `turn` as a keyframe record, or no bytes at turn 0.
    InstallSnapshot {
        serial: u32,
        turn: u32,
        membership: Box<MembershipConfig>,
        #[serde(skip)]
        payload: Bytes,
    },
    /// Committed turns, in the log's encoding.
    #[serde(rename = "t")]
    Turns(Bytes),
    /// The stream has delivered the last turn that there will be.
    EndOfStream,
    MemberState(Box<MemberStateTransfer>),
    /// Asks for the state after a desync's turn. It is sent once for each `attempt`.
    StateRequest {
        turn: u32,
        attempt: u32,
    },
    /// The requested state is being encoded or sent.
    StatePending {
        turn: u32,
    },
    State {
        turn: u32,
        #[serde(skip)]
        payload: Bytes,
    },
    /// Asks for turns that the sender's replay lacks.
    BackfillRequest {
        match_id: u64,
        turns: Range<u32>,
    },
    Excerpt {
        turns: Range<u32>,
        #[serde(skip)]
        payload: Bytes,
    },
    TeamChat {
        id: u64,
        text: String,
    },
    TeamChatAck {
        id: u64,
    },
    /// The spectators that are connected to the sender.
    Spectators(
        #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, VISITORS>")] Vec<Spectator>,
    ),
}

impl Message {
    fn get_raw_payload(&mut self) -> Option<&mut Bytes> {
        match self {
            Self::Config { payload, .. }
            | Self::InstallSnapshot { payload, .. }
            | Self::State { payload, .. }
            | Self::Excerpt { payload, .. } => Some(payload),
            _ => None,
        }
    }

    /// The MessagePack value, and the raw bytes that follow it.
    pub fn into_parts(mut self) -> [Bytes; 2] {
        [encode(&self), self.get_raw_payload().map(std::mem::take).unwrap_or_default()]
    }

    pub fn from_bytes(bytes: &Bytes) -> Option<Self> {
        let mut rest = &bytes[..];
        let mut message: Self = decode_next(&mut rest)?;
        match message.get_raw_payload() {
            Some(payload) => *payload = bytes.slice_ref(rest),
            None if !rest.is_empty() => return None,
            None => {}
        }
        Some(message)
    }
}

/// Orders the processes that have held one seat's key: the later start wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId {
    pub start_unix_ms: u64,
    pub nonce: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HelloPayload {
    pub identity: Identity,
    pub secret: Secret,
    pub process: ProcessId,
    pub name: String,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, ADDRESSES>")]
    pub addresses: Vec<SocketAddr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerAddresses {
    pub peer: PeerId,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, ADDRESSES>")]
    pub addresses: Vec<SocketAddr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spectator {
    pub name: String,
    pub contact: PeerAddresses,
}

/// One seat of a [`Lobby`](crate::Lobby).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LobbySeat {
    /// Whether a person has it.
    pub taken: bool,
    /// Whether that person is ready.
    pub ready: bool,
    /// The round trip to the host.
    pub ping_ms: Option<u32>,
}

/// What identifies a player's seat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeatClaim {
    pub name: String,
    pub seat: Option<Seat>,
    /// Its seats in its own replays of the resumed match, once it has looked.
    pub recorded_seats: Option<SeatSet>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LobbyMessage {
    /// A guest asks for a seat, or a spectator for the match.
    Enter(SeatClaim),
    /// Asks for a claim with the recorded seats in this match.
    Resuming {
        origin_id: u64,
    },
    /// The guest's claim fits each of these seats.
    AmbiguousSeat(SeatSet),
    /// `is_loading` says that the host is preparing the map.
    Heartbeat {
        is_loading: bool,
    },
    /// A liveness check, and its reply with the config that the guest has.
    Probe {
        serial: u32,
    },
    ProbeReply {
        serial: u32,
        config_id: Option<u64>,
    },
    SetName(String),
    Ready(bool),
    TakeSeat(Seat),
    Say(String),
    SetTeam(Seat, u8),
    SetColour(Seat, u8),
    Seats {
        #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
        seats: Vec<(Player, LobbySeat)>,
        local_seat: Seat,
        is_resumed: bool,
    },
    Chat {
        seat: Seat,
        name: String,
        text: String,
    },
}

/// What is fixed when a match starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchInfo {
    pub start_unix_s: u64,
    pub first_turn: u32,
    /// The lobby's packed config, whose players `players` replaces.
    pub config_id: u64,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
    pub players: Vec<Player>,
    pub spectator_delay_s: u32,
}

/// What a peer needs to find a running match, and its seat in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchDescriptor {
    pub info: MatchInfo,
    pub seat: Option<Seat>,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_SEATS>")]
    pub directory: Vec<Option<PeerAddresses>>,
    pub membership: MembershipConfig,
}

/// An epoch number, and in the high bits a hash of a fork's match id. It is one byte on the wire
/// in most matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochTag(u64);

impl EpochTag {
    pub fn from_config(config: &MembershipConfig) -> Self {
        let fork_bits = config.lineage.forks.last().map_or(0, |fork| (fork.match_id | 1) << 32);
        Self(fork_bits | u64::from(config.epoch))
    }

    pub fn get_epoch(self) -> u32 {
        self.0 as u32
    }

    pub fn is_same_history(self, other: Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }
}

/// What members send each other on every turn. Offsets count from `end_turn`, to stay short.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputMessage {
    pub serial: u16,
    /// The sender's clock, and the receiver's as the sender last knew it, for the round trip.
    pub sent_ms: u16,
    pub echo_ms: Option<u16>,
    pub epoch_tag: EpochTag,
    pub admission_epoch: u32,
    /// The first turn for which the sender has no input yet.
    pub end_turn: u32,
    /// Its last inputs, which the receiver has not acknowledged.
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_BATCH_TURNS>")]
    pub inputs: Vec<Bytes>,
    /// How long ago its last input was due, if that was sent on schedule.
    pub age_ms: Option<u16>,
    /// The first of the receiver's turns that the sender lacks.
    pub ack_offset: i32,
    /// The first turn that the sender has not confirmed, and the digest of the checksums before.
    pub confirmed_offset: i32,
    pub digest: u32,
    /// How early the receiver's inputs reach the sender.
    pub arrival_margin_ms: Option<i16>,
    pub heard_seats: SeatSet,
    pub waiting_for: SeatSet,
    pub quality: Option<QualityReport>,
}

/// What changes slowly, and is sent about once a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QualityReport {
    /// The receiver's input messages that the sender misses, in 250ths.
    pub loss: u8,
    pub delay_turns: u8,
    pub is_delay_fixed: bool,
    /// The total input lead time that the sender's best link requires.
    pub min_required_lead_ms: u16,
    pub cpu_percent: u8,
    /// The sender has committed the match's last turn.
    pub is_done: bool,
    /// The sender is still synchronizing, and will not run the first tick before this.
    pub starts_in_ms: Option<u16>,
}

/// For peers that exchange no input messages, and for what those do not carry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heartbeat {
    pub lineage: Lineage,
    pub epoch: u32,
    pub heard_seats: SeatSet,
    /// The sender is a member, so it can serve a replication stream.
    pub is_member: bool,
    /// The sender has a state of the match, from which it could fork.
    pub has_state: bool,
    /// The sender reaches a quorum of its own configuration.
    pub has_quorum: bool,
    /// The serial of the stream that the sender serves the receiver.
    pub stream_serial: Option<u32>,
    /// The sender lacks turns, so the others should not exit yet.
    pub needs_turns: bool,
    /// The sender has a job or a transfer in progress that it needs in order to play.
    pub is_loading: bool,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, 32>")]
    pub requests: Vec<MembershipRequest>,
}

impl Heartbeat {
    pub fn get_epoch_id(&self) -> EpochId {
        EpochId { match_id: self.lineage.get_match_id(), epoch: self.epoch }
    }
}

/// The uncommitted inputs and events of every seat.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputQueuesSnapshot {
    pub batches: [InputBatch; MAX_SEATS],
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_BATCH_TURNS>")]
    pub events: Vec<(u32, SeatEvent)>,
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, MAX_BATCH_TURNS>")]
    pub forced_resyncs: Vec<(u32, u64)>,
}

/// All that an admitted follower needs to play on from the end of its stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberStateTransfer {
    pub membership: MembershipConfig,
    pub committed_turn_count: u32,
    pub digest: u64,
    pub queues: InputQueuesSnapshot,
    /// The sender's next tick, and the time until it is due.
    pub tick: u64,
    pub time_until_tick: Duration,
}

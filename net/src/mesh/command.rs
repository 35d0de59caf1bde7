//! What goes into the mesh, and what comes out.

use std::time::Duration;

use warstep_engine::Seat;

use crate::seat_set::SeatSet;
use crate::transport::StreamPriority;
use crate::wire::{CloseReason, Message, PeerAddresses, PeerId, RemovalReason};

pub enum MeshCommand {
    /// Sends a message that may be lost, directly or through one of `forwarders`.
    Send {
        seat: Seat,
        forwarders: SeatSet,
        message: Message,
    },
    /// Like `Send`, for a peer that may have no seat.
    SendToPeer(PeerId, Message),
    /// Sends a message that arrives, in order, unless the connection ends.
    SendReliably(PeerId, StreamPriority, Message),
    /// Dials a peer that is not heard directly, with a pause after each round of its addresses.
    Dial(PeerId, Duration),
    /// Dials another seat's spectator, which needs no secret.
    DialSpectator(PeerAddresses),
    Close(PeerId),
    /// Closes with a reason, and forgets a peer that has no seat.
    Reject(PeerId, CloseReason),
    /// Accepts nothing more from a peer. It is told why whenever it connects.
    Ban(PeerId, CloseReason),
    /// Takes new addresses for the seats that are not heard directly.
    MergeDirectory(Vec<Option<PeerAddresses>>),
    /// Raises every rate limit by the messages of one turn, however fast the match runs.
    AddTurnAllowance,
}

pub enum MeshEvent {
    /// Messages now go on a new connection. Earlier ones may have been lost.
    Connected(PeerId),
    Message(PeerId, Message),
    /// It violated the protocol, and is banned.
    ProtocolViolation(PeerId, RemovalReason),
    Closed(PeerId, CloseReason),
    /// A dial was answered by a peer with another key.
    WrongKey,
}

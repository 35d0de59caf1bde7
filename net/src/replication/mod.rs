//! Streams of committed turns, from a member to a spectator or a peer on its way to a seat.

mod delay_buffer;
mod follower;
mod source;
mod spectators;

pub use follower::{Follower, FollowerOutput, SourceCandidate};
pub use source::{ReplicationSource, SourceOutput};
pub use spectators::{SpectatorOutput, SpectatorRegistry};

//! Everything that peers send each other. No type is recursive, and every list is bounded.

mod close;
mod codec;
mod ids;
mod membership;
mod message;

pub use close::{CloseCode, CloseReason};
pub use codec::{decode, decode_next, deserialize_bounded_vec, encode};
pub use ids::{PeerId, Secret, SecretRng, hash, is_relayed, to_relayed_address};
pub use membership::*;
pub use message::*;

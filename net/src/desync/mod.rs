//! Resolving a desync, and recovering from it.

mod recovery;
mod resolution;

pub use recovery::{DesyncEvidence, DesyncRecovery, RecoveryOutput};
pub use resolution::{MAX_DESYNCS, count_desyncs, resolve_desync};

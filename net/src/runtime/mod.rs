//! Drives a peer with a real socket, the real clock, and threads for its jobs.

mod event_loop;
mod handle;
mod match_log;
mod rejoin_token_store;
mod resume;
mod socket;
mod turn_client;
mod workers;

pub use handle::Match;
pub use rejoin_token_store::can_rejoin;

//! What a peer tells its user, and what the user can ask of it.

mod action;
mod event;
mod status;

pub use action::Action;
pub use event::Event;
pub use status::{Loading, Lobby, MatchResult, Phase, Route, SeatStatus, StallCause, Status};

//! A session's state.

use warstep_engine::Game;
use web_time::Instant;

use super::playing::Playing;
use crate::api::MatchResult;
use crate::replication::Follower;

pub enum Role<G: Game> {
    /// It has no state of the match yet.
    Joining(Follower),
    /// It is served committed turns: as a spectator, or until it is admitted.
    Following(Follower),
    Playing(Box<Playing<G>>),
    Ended(Termination<G>),
}

/// The match has ended for this peer, which may linger for the others.
pub struct Termination<G: Game> {
    pub time: Instant,
    pub failure: Option<String>,
    /// Kept if the match has ended for everyone, to serve those who have not seen the end.
    pub playing: Option<Box<Playing<G>>>,
    pub conclusion: Conclusion,
}

pub enum Conclusion {
    /// There is no state to conclude.
    Unavailable,
    /// The replica has yet to run its last job.
    Pending,
    Running,
    Complete(MatchResult),
}

impl<G: Game> Role<G> {
    pub fn get_follower(&self) -> Option<&Follower> {
        match self {
            Self::Joining(follower) | Self::Following(follower) => Some(follower),
            _ => None,
        }
    }

    pub fn get_follower_mut(&mut self) -> Option<&mut Follower> {
        match self {
            Self::Joining(follower) | Self::Following(follower) => Some(follower),
            _ => None,
        }
    }

    pub fn get_playing(&self) -> Option<&Playing<G>> {
        match self {
            Self::Playing(playing) | Self::Ended(Termination { playing: Some(playing), .. }) => {
                Some(playing)
            }
            _ => None,
        }
    }

    pub fn get_playing_mut(&mut self) -> Option<&mut Playing<G>> {
        match self {
            Self::Playing(playing) | Self::Ended(Termination { playing: Some(playing), .. }) => {
                Some(playing)
            }
            _ => None,
        }
    }

    pub fn get_termination(&self) -> Option<&Termination<G>> {
        if let Self::Ended(termination) = self { Some(termination) } else { None }
    }
}

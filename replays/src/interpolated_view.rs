//! What a renderer draws, in a match and in a replay.

use std::sync::Arc;

use warstep_engine::{Game, Seat};

/// The last two views, and the interpolation factor between them.
pub struct InterpolatedView<G: Game> {
    /// The view that was current before.
    pub previous: Arc<G::View>,
    /// The view at `tick`.
    pub current: Arc<G::View>,
    /// From 0 at `previous` to 1 at `current`.
    pub blend: f32,
    /// How many ticks have run, paused ones included.
    pub tick: u64,
    /// In a match, rises whenever `current` corrects what an earlier view showed.
    pub rollbacks: u64,
    /// Whose views they are, or `None` for an observer's.
    pub seat: Option<Seat>,
    /// In a replay, the commands of the last [`RECENT_COMMANDS`](crate::RECENT_COMMANDS), each with
    /// the tick that ran it.
    pub commands: Arc<[(u64, Seat, G::Command)]>,
}

impl<G: Game> Clone for InterpolatedView<G> {
    fn clone(&self) -> Self {
        let (previous, current) = (self.previous.clone(), self.current.clone());
        Self { previous, current, commands: self.commands.clone(), ..*self }
    }
}

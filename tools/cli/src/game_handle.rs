//! What a game's own renderer is given: a match or a replay, behind one handle.

use std::process::ExitCode;
use std::sync::Arc;

use warstep_engine::{Game, Seat};
use warstep_net::{Action, InterpolatedView, Match, Phase};
use warstep_replays::{Log, Playback};

use crate::matches::report_match;
use crate::{Error, Output};

/// A match or a replay to draw. It is `Send`, no method waits, and turns go on when frames stop.
///
/// [`main`](crate::main) gives one to the game's window. The match is left when that returns.
pub enum Stage<G: Game> {
    /// A match, with its lobby, chat and links. The command line takes and prints its events.
    Match(Arc<Match<G>>),
    /// A replay, which can be paused, sought and sped up.
    Replay(Arc<Playback<G>>),
}

impl<G: Game> Stage<G> {
    /// The last two views and the blend between them, once there are any.
    pub fn frame(&self) -> Option<InterpolatedView<G>> {
        match self {
            Self::Match(game) => game.frame(),
            Self::Replay(playback) => playback.frame(),
        }
    }

    /// The effects since the last call. A rollback never gives one again.
    pub fn effects(&self) -> Vec<G::Effect> {
        match self {
            Self::Match(game) => game.effects(),
            Self::Replay(playback) => playback.take_effects(),
        }
    }

    /// The user's seat. Someone who only watches has none.
    pub fn seat(&self) -> Option<Seat> {
        match self {
            Self::Match(game) => game.status().seat,
            Self::Replay(_) => None,
        }
    }

    /// Gives a command for the user's seat. A replay ignores it.
    pub fn command(&self, command: G::Command) {
        if let Self::Match(game) = self {
            game.command(command);
        }
    }

    /// Whether the match has ended or failed, or the replay has stopped at its end or at an error.
    pub fn is_over(&self) -> bool {
        match self {
            Self::Match(game) => matches!(game.status().phase, Phase::Over(_) | Phase::Failed(_)),
            Self::Replay(playback) => {
                let status = playback.status();
                !status.playing && (status.tick == *status.ticks.end() || status.error.is_some())
            }
        }
    }
}

/// Runs the window on this thread, as some platforms demand, and reports the match from another.
pub(crate) fn show_match<G: Game>(
    game: Match<G>,
    output: Output,
    window: fn(Stage<G>),
) -> ExitCode {
    let game = Arc::new(game);
    let reporter = std::thread::spawn({
        let game = game.clone();
        move || report_match(&game, None, output)
    });
    window(Stage::Match(game.clone()));
    game.act(Action::Quit);
    reporter.join().unwrap_or(ExitCode::FAILURE)
}

pub(crate) fn show_replay<G: Game>(log: Log, window: fn(Stage<G>)) -> Result<(), Error> {
    let playback = Arc::new(Playback::open(log));
    playback.play();
    window(Stage::Replay(playback.clone()));
    playback.status().error.map_or(Ok(()), |error| Err(Error::Playback(error)))
}

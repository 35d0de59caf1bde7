//! Chooses a host's rules, and loads the saved game that it resumes.

use std::path::{Path, PathBuf};
use std::time::Instant;

use warstep_engine::{Game, IdentityMismatch, Ruleset, Seat, Simulation};
use warstep_replays::{Header, Log, Replay, ReplayOptions, RulesChoice, Summary};

use super::rejoin_token_store::delete_token;
use crate::config::{MatchConfig, PeerConfig};
use crate::error::Error;
use crate::lobby::SavedGame;
use crate::peer::{Peer, PeerInit};

/// What a host's peer is created from.
pub struct HostPlan<G: Game> {
    config: MatchConfig,
    saved: Option<SavedGame>,
    ruleset: Ruleset<G>,
    warnings: Vec<String>,
    /// The resumed file, and the seat and the rejoin token with which its match can still be played.
    live_match: Option<(PathBuf, Seat, PathBuf)>,
}

impl<G: Game> HostPlan<G> {
    /// Resuming shows any seat's view, so it ends the user's part in the file's own match.
    pub fn create_peer(
        mut self,
        init: PeerInit,
        create: impl FnOnce(
            PeerInit,
            Ruleset<G>,
            MatchConfig,
            Option<SavedGame>,
        ) -> Result<Peer<G>, Error>,
    ) -> Result<Peer<G>, Error> {
        let mut peer = create(
            PeerInit { now: Instant::now(), ..init },
            self.ruleset,
            self.config,
            self.saved,
        )?;
        if let Some((path, seat, token_path)) = self.live_match {
            self.warnings.push(format!("{} is resumed as a new match, so seat {seat} of the old one can no longer be rejoined", path.display()));
            delete_token(&token_path).map_err(|error| {
                if matches!(error, Error::RejoinTokenLocked(_)) {
                    Error::LiveMatch { path, seat }
                } else {
                    error
                }
            })?;
        }
        self.warnings.into_iter().for_each(|text| peer.get_outputs_mut().push_warning(text));
        Ok(peer)
    }
}

/// A resumed match waits for `peer_count` peers, or else for those of `config`.
pub fn prepare_host<G: Game>(
    mut config: MatchConfig,
    peer_config: &PeerConfig,
    peer_count: Option<usize>,
) -> Result<HostPlan<G>, Error> {
    let Some(path) = &peer_config.resume else {
        let ruleset = peer_config.replay.rules.select_for_new_match()?;
        return Ok(HostPlan {
            config,
            saved: None,
            ruleset,
            warnings: Vec::new(),
            live_match: None,
        });
    };
    let (simulation, warning) = load_last_state::<G>(path, &peer_config.replay)?;
    let (name, turn, seat_count) =
        (path.display(), simulation.turn(), simulation.setup().players.len());
    let peer_count = peer_count.unwrap_or_else(|| {
        config.setup.players.iter().filter(|player| player.bot.is_none()).count()
    });
    let problem = match config.turns {
        _ if simulation.outcome().is_some() => {
            Some(format!("the match in {name} is over: resume an earlier turn of it"))
        }
        Some(limit) if limit <= turn => Some(format!(
            "`turns` ({limit}) must be greater than the {turn} turns recorded in {name}"
        )),
        _ => (peer_count > seat_count)
            .then(|| format!("{name} has {seat_count} seats, too few for {peer_count} players")),
    };
    problem.map_or(Ok(()), |text| Err(Error::Setting(text)))?;
    if config.setup.turn_ticks != simulation.setup().turn_ticks {
        config.set_turn_ticks(simulation.setup().turn_ticks);
    }
    config.setup = simulation.setup().clone();
    let header: Header = Log::open(path)?.header()?;
    let live_seat =
        peer_config.data_directory.as_ref().and_then(|directory| directory.find_live_seat(&header));
    let state =
        warstep_replays::Error::catch_panic(|| Ok(simulation.snapshot().to_bytes()))?.into();
    Ok(HostPlan {
        config,
        saved: Some(SavedGame {
            state,
            turn,
            peer_count,
            origin_id: header.get_origin_id(),
            local_seat: header.local_seat,
        }),
        ruleset: simulation.ruleset().clone(),
        warnings: Vec::from_iter(warning),
        live_match: live_seat.map(|(seat, token_path)| (path.clone(), seat, token_path)),
    })
}

/// The state at the end of a file under the chosen rules, and a warning if the rules are not the
/// recorded ones although those were chosen.
fn load_last_state<G: Game>(
    path: &Path,
    options: &ReplayOptions,
) -> Result<(Simulation<G>, Option<String>), Error> {
    let add_path = |error| Error::Resume { path: path.to_owned(), error };
    // Only the recorded rules can replay the turns after the last keyframe.
    let is_conversion = options.rules == RulesChoice::Current;
    let rules = if is_conversion { RulesChoice::Recorded } else { options.rules.clone() };
    let log = Log::open(path)?.with_options(ReplayOptions { rules, ..options.clone() });
    let summary = Summary::of(&log).map_err(add_path)?;
    match summary.corruption {
        Some(corruption) if corruption.turn > summary.first_turn => {
            return Err(Error::CorruptResume { path: path.to_owned(), corruption });
        }
        Some(corruption) => return Err(add_path(corruption.into())),
        None => {}
    }
    let simulation =
        Replay::of(log).and_then(|replay| replay.seek::<G>(summary.turns)).map_err(add_path)?;
    if is_conversion {
        return Ok((convert_to_current_rules(&simulation).map_err(add_path)?, None));
    }
    let (required, available) =
        (summary.header.identity(), simulation.ruleset().identity().clone());
    let is_fallback =
        options.rules == RulesChoice::Recorded && !required.is_compatible_with(&available);
    let warning = is_fallback.then(|| {
        let mismatch = IdentityMismatch { required, available };
        format!(
            "{} was recorded by {mismatch}: it continues under the current rules",
            path.display()
        )
    });
    Ok((simulation, warning))
}

fn convert_to_current_rules<G: Game>(
    recorded: &Simulation<G>,
) -> Result<Simulation<G>, warstep_replays::Error> {
    use warstep_replays::Error;
    let (required, available) =
        (recorded.ruleset().identity().clone(), Ruleset::<G>::native().identity().clone());
    if !required.can_share_state_with(&available) {
        let mismatch = Box::new(IdentityMismatch { required, available });
        return Err(Error::OtherRules { mismatch, broken_modules: Vec::new() });
    }
    Error::catch_panic(|| {
        let mut simulation = Simulation::new(recorded.setup())?;
        let loaded = simulation.load(&recorded.snapshot().to_bytes());
        loaded
            .map(|()| simulation)
            .map_err(|reason| Error::InvalidState { turn: recorded.turn(), reason })
    })
}

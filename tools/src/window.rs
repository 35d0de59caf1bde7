//! The ways into the window, which a build may leave out.

pub use entry::*;

#[cfg(feature = "window")]
mod entry {
    use warstep_cli::matches::Window;
    use warstep_client::{Start, run};
    pub use warstep_client::{Watched, preferred_name};
    use warstep_net::lab::{Lab, LabConfig};
    use warstep_replays::Log;
    use warstep_skirmish::Skirmish;

    pub fn for_matches() -> Window<'static, Skirmish> {
        let show: Window<'static, Skirmish> = Some(&|game| Ok(run(Start::Match(game))?));
        show.filter(|_| warstep_client::has_display())
    }

    pub fn menu() -> anyhow::Result<()> {
        Ok(run(Start::Menu)?)
    }

    pub fn replay(log: &Log) -> anyhow::Result<()> {
        Ok(run(Start::Replay(log.clone()))?)
    }

    pub fn lab<G: Watched>(lab: Lab<G>, config: &LabConfig) -> anyhow::Result<()> {
        Ok(warstep_client::watch_lab(lab, config)?)
    }
}

#[cfg(not(feature = "window"))]
mod entry {
    use warstep_cli::matches::Window;
    use warstep_engine::Game;
    use warstep_net::lab::{Lab, LabConfig};
    use warstep_replays::Log;
    use warstep_skirmish::Skirmish;

    const MISSING: &str = "this build has no window";

    pub trait Watched: Game {}

    impl<G: Game> Watched for G {}

    pub fn for_matches() -> Window<'static, Skirmish> {
        None
    }

    pub fn preferred_name() -> Option<String> {
        None
    }

    pub fn menu() -> anyhow::Result<()> {
        anyhow::bail!(MISSING)
    }

    pub fn replay(_: &Log) -> anyhow::Result<()> {
        anyhow::bail!(MISSING)
    }

    pub fn lab<G: Watched>(_: Lab<G>, _: &LabConfig) -> anyhow::Result<()> {
        anyhow::bail!(MISSING)
    }
}

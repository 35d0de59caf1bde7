//! Matches between bots, for the examples to record.

use warstep_engine::{Game, Setup, Simulation, Turn, check};
use warstep_replays::{Error, Recorder};
use warstep_skirmish::{Choices, Scenario, Script};

/// A skirmish on the default map for that many seats.
pub fn skirmish(seed: u64, seats: u8) -> Setup {
    apply(Choices::default(), Setup::new(seed, seats))
}

/// A stress scenario for two seats.
pub fn scenario(script: Script, units: u32) -> Setup {
    let scenario = Some(Scenario { script, units });
    apply(Choices { scenario, ..Choices::default() }, Setup::new(1, 2))
}

fn apply(choices: Choices, mut setup: Setup) -> Setup {
    choices.apply(&mut setup).expect("the built-in files are sound");
    setup
}

/// Plays on and records until `turns` turns have run or the match ends. Bots give the peers'
/// commands, and `edit` sees the simulation before each turn and may change that turn.
pub fn record<G: Game>(
    simulation: &mut Simulation<G>,
    mut recorder: Recorder<G>,
    turns: u32,
    mut edit: impl FnMut(&Simulation<G>, &mut Turn<G::Command>),
) -> Result<(), Error> {
    let mut bots = check::bots();
    while simulation.turn() < turns && simulation.outcome().is_none() {
        let mut turn = bots(simulation);
        edit(simulation, &mut turn);
        simulation.run_turn(&turn);
        recorder.record(simulation.game(), &turn, simulation.checksum(), simulation.snapshot());
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    recorder.take_error().map_or(Ok(()), Err)
}

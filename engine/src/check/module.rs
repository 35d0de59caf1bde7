//! Checks that a new module is the native rules.

use super::bots;
use crate::module::{Decoders, ModuleError, RulesModule};
use crate::{Game, IdentityMismatch, Ruleset, Setup, Simulation, Turn, catch_panic};

/// Plays up to `ticks` ticks between bots natively and in `module`, and compares their identities
/// and the checksum after each turn.
pub fn check_module<G: Game>(
    module: &RulesModule,
    setup: &Setup,
    ticks: u32,
) -> Result<(), ModuleError> {
    let result = catch_panic(|| compare_with_native::<G>(module, setup, ticks)).flatten();
    result.map_err(|reason| ModuleError::new(module.name(), reason))
}

fn compare_with_native<G: Game>(
    module: &RulesModule,
    setup: &Setup,
    ticks: u32,
) -> Result<(), String> {
    let mut native = Simulation::<G>::new(setup).map_err(|error| error.0)?;
    let (required, available) = (module.identity().clone(), native.ruleset().identity().clone());
    if required != available {
        return Err(format!("it holds {}", IdentityMismatch { required, available }));
    }
    // A game has no decoders until it registers its first module, and this check needs none.
    let decoders = Decoders {
        view: |_| unreachable!("the check takes no views"),
        effects: |_| unreachable!("the check keeps no effects"),
    };
    let ruleset = Ruleset::from_module_unchecked(module.clone());
    let mut frozen = Simulation::from_module(ruleset, module.clone(), decoders, setup)
        .map_err(|error| error.0)?;
    let mut next_turn = bots();
    loop {
        if native.checksum() != frozen.checksum() {
            let difference = native.snapshot().differences(frozen.snapshot(), 1).pop();
            let field =
                difference.map(|difference| format!(" in {difference}")).unwrap_or_default();
            return Err(format!(
                "after {} turns it differs from the native rules{field}",
                native.turn()
            ));
        }
        if native.game_ticks() >= ticks || native.outcome().is_some() {
            return Ok(());
        }
        let turn: Turn<G::Command> = next_turn(&mut native);
        native.run_turn(&turn);
        frozen.run_turn(&turn);
    }
}

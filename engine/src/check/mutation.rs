//! Plays a match again with extra commands that a lagging or modified peer could send.

use rmpv::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::arbitrary::Generator;
use super::fault::{CheckError, Fault, MAX_FIELDS, Trial};
use super::observation::Observation;
use crate::crash::Panic;
use crate::{EncodedCommand, Game, Input, Rng, Seat, Setup, Simulation, Turn};

const COMMANDS_PER_TURN: usize = 4;
/// Mutated commands soon end a match or a seat's part in it, so the mutated copy returns to the
/// original's state after this many turns on average.
const MEAN_TURNS_BETWEEN_RESETS: u32 = 32;

/// `turns` are the inputs of the original match.
pub(super) fn check_mutated_commands<G: Game>(
    setup: &Setup,
    turns: &[Turn<G::Command>],
) -> Result<(), CheckError> {
    let start = || Simulation::<G>::new(setup);
    let (mut original, mut mutated, mut reloaded) = (start()?, start()?, start()?);
    let mut mutator = Mutator { rng: Rng::new(setup.seed), history: Vec::new() };
    for (turn, turn_number) in turns.iter().zip(0..) {
        if mutated.outcome().is_some() || mutator.rng.chance(1, MEAN_TURNS_BETWEEN_RESETS) {
            mutated.restore(original.snapshot());
            reloaded.restore(original.snapshot());
        }
        original.run_turn(turn);
        mutator.history.extend(turn.commands());
        let extra = (0..COMMANDS_PER_TURN).filter_map(|_| mutator.create_command(setup));
        let extra = Vec::from_iter(extra);
        let describe =
            || extra.iter().map(|(seat, command)| format!("seat {seat}: {command:?}")).collect();
        let mut turn = turn.clone();
        turn.inputs
            .extend(extra.iter().map(|(seat, command)| (*seat, Input::Command(command.clone()))));
        turn.inputs.sort_by_key(|&(seat, _)| seat);

        let result = Panic::catch(|| {
            mutated.run_turn(&turn);
            Observation::take(&mut mutated);
            reloaded.run_turn(&turn);
        });
        let tick = mutated.game_ticks();
        result.map_err(|panic| CheckError::Crash {
            crash: panic.into_crash(turn_number, tick),
            mutated_commands: describe(),
        })?;
        if mutated.checksum() != reloaded.checksum() {
            let fields = mutated.snapshot().differences(reloaded.snapshot(), MAX_FIELDS);
            let (trial, tick) = (Trial::MutatedCommands, tick.saturating_sub(1));
            return Err(CheckError::Fault(Fault { trial, tick, system: None, fields }));
        }
        reloaded.load(&mutated.snapshot().to_bytes()).map_err(|cause| {
            CheckError::LoadAfterMutation { turn: turn_number, cause, mutated_commands: describe() }
        })?;
    }
    Ok(())
}

struct Mutator<'a, C> {
    rng: Rng,
    /// The original commands so far. The older ones name units that have died since.
    history: Vec<(Seat, &'a C)>,
}

impl<C: Clone + Serialize + DeserializeOwned> Mutator<'_, C> {
    /// Returns `None` if the result does not decode, as no peer would accept it.
    fn create_command(&mut self, setup: &Setup) -> Option<(Seat, C)> {
        let random_seat = Seat(self.rng.below(setup.players.len() as u32) as u8);
        match (self.rng.pick(&self.history).copied(), self.rng.below(4)) {
            (Some((seat, command)), 0) => Some((seat, command.clone())),
            (Some((_, command)), 1) => Some((random_seat, command.clone())),
            (Some((seat, command)), 2) => {
                let mut value: Value = EncodedCommand::encode(command).decode().ok()?;
                self.mutate_value(&mut value);
                let seat = if self.rng.chance(1, 4) { random_seat } else { seat };
                Some((seat, EncodedCommand::encode(&value).decode().ok()?))
            }
            _ => Some((random_seat, Deserialize::deserialize(&mut Generator(&mut self.rng)).ok()?)),
        }
    }

    /// Changes one scalar, or the length of one list.
    fn mutate_value(&mut self, value: &mut Value) {
        let rng = &mut self.rng;
        match value {
            Value::Boolean(flag) => *flag ^= true,
            Value::Integer(integer) => {
                let bits = 8 << rng.below(4);
                let replacement = match (integer.as_i64(), rng.below(3)) {
                    (Some(old), 0) => old.wrapping_add(rng.between(-2, 2).into()),
                    (_, 1) => {
                        (Generator(rng).generate_integer(bits) & u64::MAX >> (64 - bits)) as i64
                    }
                    _ => {
                        (Generator(rng).generate_integer(bits) << (64 - bits)) as i64 >> (64 - bits)
                    }
                };
                *integer = replacement.into();
            }
            Value::Array(items) if !items.is_empty() => {
                let index = rng.below(items.len() as u32) as usize;
                match rng.below(8) {
                    0 => items.truncate(index),
                    1 => items.push(items[index].clone()),
                    _ => self.mutate_value(&mut items[index]),
                }
            }
            Value::Map(entries) if !entries.is_empty() => {
                let index = rng.below(entries.len() as u32) as usize;
                self.mutate_value(&mut entries[index].1);
            }
            _ => {}
        }
    }
}

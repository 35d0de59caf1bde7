//! Tells a player of the inputs that will never run.

use std::fmt::Debug;

use bytes::Bytes;
use warstep_engine::{Game, Input, Ruleset, Seat};

use crate::api::Event;
use crate::limits::sanitize_line;
use crate::sync::{WireInput, decode_turn_input};

pub fn describe_input<C: Debug>(input: &Input<C>) -> String {
    match input {
        Input::Command(command) => sanitize_line(&format!("{command:?}")),
        Input::Chat { text, .. } => sanitize_line(text),
        Input::Pause(is_paused) => (if *is_paused { "pause" } else { "resume" }).into(),
        Input::Speed(percent) => format!("speed {percent}%"),
    }
}

/// The event for a player's own among these encoded inputs, if there are any.
pub fn report_undelivered<G: Game>(
    ruleset: &Ruleset<G>,
    encoded: impl Iterator<Item = Bytes>,
) -> Option<Event> {
    let inputs = encoded.filter_map(|bytes| decode_turn_input(&bytes)).flatten();
    let describe = |input: WireInput| {
        let input = input
            .into_input(Seat(0))
            .1
            .try_map_command(|command| ruleset.decode_command(command).ok_or(()));
        input.map_or_else(|()| "a command of older rules".into(), |input| describe_input(&input))
    };
    let commands = Vec::from_iter(
        inputs.filter(|input| !matches!(input, WireInput::BotCommand(..))).map(describe),
    );
    (!commands.is_empty()).then_some(Event::Undelivered { commands })
}

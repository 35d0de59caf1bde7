//! What the simulation takes in: one turn's inputs and membership events.

use serde::{Deserialize, Serialize};

use crate::Seat;

/// One thing that a seat sends. `C` is the game's command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input<C> {
    /// A command for the game's rules.
    Command(C),
    /// Stops or resumes the game. Turns go on, and commands wait until it resumes.
    Pause(bool),
    /// Sets the speed, as a percentage within [`SPEED_PERCENT`](crate::SPEED_PERCENT).
    Speed(u16),
    /// Words for the other players. The rules never see them.
    Chat {
        /// The user's text.
        text: String,
        /// Whether only allies are shown it.
        allies_only: bool,
    },
}

impl<C> Input<C> {
    /// The same input with its command converted, if it is one.
    pub fn try_map_command<D, E>(
        &self,
        convert: impl FnOnce(&C) -> Result<D, E>,
    ) -> Result<Input<D>, E> {
        Ok(match self {
            Self::Command(command) => Input::Command(convert(command)?),
            &Self::Pause(paused) => Input::Pause(paused),
            &Self::Speed(percent) => Input::Speed(percent),
            Self::Chat { text, allies_only } => {
                Input::Chat { text: text.clone(), allies_only: *allies_only }
            }
        })
    }
}

/// What happened to a seat's peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    /// It went silent, and may return.
    Away,
    /// It has returned.
    Back,
    /// It quit or was removed.
    Left,
    /// The seat is the computer's from now on, as when a save is resumed with it empty.
    Computer,
}

/// A change of membership that every peer agreed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeatEvent {
    /// The seat.
    pub seat: Seat,
    /// What became of it.
    pub presence: Presence,
}

/// All that enters the simulation on the first tick of one turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn<C> {
    /// Changes of membership, which come before the inputs.
    pub events: Vec<SeatEvent>,
    /// The inputs in seat order, and within a seat in the order given.
    pub inputs: Vec<(Seat, Input<C>)>,
}

impl<C> Default for Turn<C> {
    fn default() -> Self {
        Self { events: Vec::new(), inputs: Vec::new() }
    }
}

impl<C> Turn<C> {
    /// A turn of game commands alone.
    pub fn of_commands(commands: impl IntoIterator<Item = (Seat, C)>) -> Self {
        let inputs = commands.into_iter().map(|(seat, command)| (seat, Input::Command(command)));
        Self { events: Vec::new(), inputs: inputs.collect() }
    }

    /// The same turn with each command converted, or the first error of `convert`.
    pub fn try_map_commands<D, E>(
        &self,
        mut convert: impl FnMut(&C) -> Result<D, E>,
    ) -> Result<Turn<D>, E> {
        let inputs = self.inputs.iter();
        let inputs = inputs.map(|(seat, input)| Ok((*seat, input.try_map_command(&mut convert)?)));
        Ok(Turn { events: self.events.clone(), inputs: inputs.collect::<Result<_, E>>()? })
    }

    /// Removes the chat that only allies may read, which differs between the peers' logs.
    pub fn remove_team_chat(&mut self) {
        self.inputs.retain(|(_, input)| !matches!(input, Input::Chat { allies_only: true, .. }));
    }

    /// The game commands among the inputs.
    pub fn commands(&self) -> impl Iterator<Item = (Seat, &C)> {
        self.inputs.iter().filter_map(|(seat, input)| match input {
            Input::Command(command) => Some((*seat, command)),
            _ => None,
        })
    }
}

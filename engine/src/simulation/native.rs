//! Runs a [`Game`] that is compiled into this build.

use std::ops::RangeInclusive;

use crate::snapshot::{Clock, GameState};
use crate::state::DecodeError;
use crate::{Game, Input, Probe, Seat, Setup, Snapshot, Tick, Turn, Workers};

/// The speeds that [`Input::Speed`] can set, as percentages of normal.
pub const SPEED_PERCENT: RangeInclusive<u16> = 25..=400;

/// Past this many bytes of commands, a paused game runs one tick, so that none is lost.
const MAX_HELD_BYTES: usize = 1 << 20;

/// The parts of a simulation that one native tick works on.
pub(super) struct NativeTick<'a, G: Game> {
    pub game: &'a mut G,
    pub now: &'a mut Snapshot<G>,
    pub setup: &'a Setup,
    pub workers: &'a Workers,
    pub effects: Option<&'a mut Vec<G::Effect>>,
}

impl<G: Game> NativeTick<'_, G> {
    pub fn run(mut self, turn: &Turn<G::Command>, probe: Probe<'_, G>) {
        if let Some(effects) = &mut self.effects {
            effects.clear();
        }
        let empty = Turn::default();
        let turn = if self.now.clock.tick_in_turn == 0 { turn } else { &empty };
        self.set_clock(turn);
        if self.now.clock.paused {
            self.hold_commands(turn);
            if self.now.clock.held.iter().map(Vec::len).sum::<usize>() > MAX_HELD_BYTES {
                self.step_game(&empty, probe);
            }
        } else {
            self.step_game(turn, probe);
        }
        let clock = &mut self.now.clock;
        clock.tick_in_turn = (clock.tick_in_turn + 1) % self.setup.turn_ticks;
        clock.turn = clock.turn.saturating_add(u32::from(clock.tick_in_turn == 0));
    }

    fn set_clock(&mut self, turn: &Turn<G::Command>) {
        for (_, input) in &turn.inputs {
            match *input {
                Input::Pause(paused) => self.now.clock.paused = paused,
                Input::Speed(percent) if SPEED_PERCENT.contains(&percent) => {
                    self.now.clock.speed_percent = percent;
                }
                _ => {}
            }
        }
    }

    fn hold_commands(&mut self, turn: &Turn<G::Command>) {
        let held = Turn { events: turn.events.clone(), ..Turn::of_commands(turn.commands()) };
        if held != Turn::default() {
            self.now.clock.held.push(rmp_serde::to_vec(&held).expect("a command serialises"));
        }
    }

    fn step_game(&mut self, turn: &Turn<G::Command>, probe: Probe<'_, G>) {
        let clock = &mut self.now.clock;
        let held: Vec<Turn<G::Command>> =
            clock.held.drain(..).filter_map(|bytes| rmp_serde::from_slice(&bytes).ok()).collect();
        let seated = |seat: Seat| seat.index() < self.setup.players.len();
        let (mut events, mut commands) = (Vec::new(), Vec::new());
        for turn in held.iter().chain([turn]) {
            events.extend(turn.events.iter().filter(|event| seated(event.seat)));
            let given = turn.commands().filter(|&(seat, _)| seated(seat));
            commands.extend(given.map(|(seat, command)| (seat, command.clone())));
        }
        let mut tick = Tick {
            number: clock.game_ticks,
            commands: &commands,
            events: &events,
            workers: self.workers,
            effects: self.effects.as_deref_mut(),
            probe: &mut |name, state| probe(name, state),
        };
        self.game.step(self.now.game.as_native_mut(), &mut tick);
        clock.game_ticks = clock.game_ticks.wrapping_add(1);
        clock.commands_run = clock.commands_run.wrapping_add(commands.len() as u64);
    }
}

pub(super) fn create_first_snapshot<G: Game>(state: G::State) -> Snapshot<G> {
    let clock = Clock {
        turn: 0,
        tick_in_turn: 0,
        game_ticks: 0,
        commands_run: 0,
        paused: false,
        speed_percent: 100,
        held: Vec::new(),
    };
    Snapshot { clock, game: GameState::Native(state) }
}

/// Decodes bytes from any source, and refuses a state that `game` could not run.
pub(super) fn decode_snapshot<G: Game>(
    game: &G,
    setup: &Setup,
    bytes: &[u8],
) -> Result<Snapshot<G>, DecodeError> {
    let snapshot = Snapshot::<G>::from_bytes(bytes)?;
    let clock = &snapshot.clock;
    if clock.tick_in_turn >= setup.turn_ticks || !SPEED_PERCENT.contains(&clock.speed_percent) {
        return Err(DecodeError::Invalid("clock"));
    }
    if clock.held.iter().any(|bytes| rmp_serde::from_slice::<Turn<G::Command>>(bytes).is_err()) {
        return Err(DecodeError::Invalid("command that waits for the end of a pause"));
    }
    game.validate(snapshot.state())?;
    Ok(snapshot)
}

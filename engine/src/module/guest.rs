//! The code inside a module, which [`export_module!`](crate::export_module) exports.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Once;

use serde::Serialize;

use super::abi::{Request, Status};
use crate::crash::Panic;
use crate::{
    EncodedCommand, Game, Ruleset, Seat, SeatBot, Simulation, Snapshot, SnapshotObserver, State,
};

thread_local! {
    static ENCODED_PANIC: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The state of one instance of a module.
pub struct Guest<G: Game> {
    request: Vec<u8>,
    response: Vec<u8>,
    ruleset: Ruleset<G>,
    simulation: Option<Simulation<G>>,
    bots: BTreeMap<(Seat, u64), SeatBot<G>>,
}

impl<G: Game> Default for Guest<G> {
    fn default() -> Self {
        let (request, response, simulation, bots) = Default::default();
        Self { request, response, ruleset: Ruleset::native(), simulation, bots }
    }
}

/// The address of `bytes` in the high half, and their length in the low half.
fn pack_slice(bytes: &[u8]) -> u64 {
    (bytes.as_ptr().addr() as u64) << 32 | bytes.len() as u64
}

/// After a trap, locates the encoded panic. It is empty if the trap was no panic.
pub fn get_panic() -> u64 {
    ENCODED_PANIC.with_borrow(|bytes| pack_slice(bytes))
}

fn write_compact(out: &mut Vec<u8>, value: &impl Serialize) {
    rmp_serde::encode::write(out, value).expect("a response serialises");
}

fn write_named(out: &mut Vec<u8>, value: &impl Serialize) {
    rmp_serde::encode::write_named(out, value).expect("a response serialises");
}

fn get_status<G: Game>(simulation: &Simulation<G>) -> Status {
    Status {
        turn: simulation.turn(),
        tick_in_turn: simulation.tick_in_turn(),
        game_ticks: simulation.game_ticks(),
        commands_run: simulation.commands_run(),
        paused: simulation.is_paused(),
        speed_percent: simulation.speed_percent(),
        units: simulation.units(),
        outcome: simulation.outcome(),
        has_effects: simulation.effects(None).next().is_some(),
    }
}

impl<G: Game<Effect: Serialize>> Guest<G> {
    /// Returns the address at which the program writes a request of `length` bytes.
    pub fn reserve_request(&mut self, length: u32) -> u32 {
        self.request.resize(length as usize, 0);
        self.request.as_mut_ptr().expose_provenance() as u32
    }

    /// Answers the request, and locates the response.
    pub fn handle_request(&mut self) -> u64 {
        static PANIC_HOOK: Once = Once::new();
        PANIC_HOOK.call_once(|| {
            std::panic::set_hook(Box::new(|info| {
                let panic = Panic::from_payload(info.payload());
                ENCODED_PANIC.with_borrow_mut(|bytes| write_compact(bytes, &panic));
            }));
        });
        let request = std::mem::take(&mut self.request);
        let response = pack_slice(self.respond(&request));
        self.request = request;
        response
    }

    /// Answers an encoded request.
    pub fn respond(&mut self, request: &[u8]) -> &[u8] {
        self.response.clear();
        let (ruleset, out) = (&self.ruleset, &mut self.response);
        match rmp_serde::from_slice(request).expect("the module knows the request") {
            Request::Identify => write_named(out, ruleset.identity()),
            Request::EncodeCommand(named) => {
                write_compact(out, &ruleset.decode_command(&named).map(|command| [command]));
            }
            Request::DecodeCommand { command, human_readable } => {
                let encode = |command: G::Command| match human_readable {
                    true => [EncodedCommand::encode_human_readable(&command)],
                    false => [EncodedCommand::encode_named(&command)],
                };
                write_compact(out, &ruleset.decode_command(&command).map(encode));
            }
            Request::Guess(last) => write_compact(out, &ruleset.guess(last)),
            Request::Compare { first, second, limit } => {
                let result = ruleset.compare_snapshots(first, second, limit as usize);
                write_named(out, &result.map_err(|error| error.to_string()));
            }
            Request::Start(setup) => {
                let started = Simulation::new(&setup).map_err(|error| error.0);
                write_compact(out, &started.as_ref().map(get_status));
                self.simulation = started.ok();
            }
            request => self.respond_in_match(request),
        }
        &self.response
    }

    fn respond_in_match(&mut self, request: Request<'_>) {
        let simulation = self.simulation.as_mut().expect("the match has started");
        let out = &mut self.response;
        let changed: Result<(), String> = match request {
            Request::Tick { turn, keep_effects } => {
                simulation.keep_effects(keep_effects);
                let turn = turn.unwrap_or_default().try_map_commands(EncodedCommand::decode);
                turn.map(|turn| simulation.tick(&turn)).map_err(|error| error.to_string())
            }
            Request::Load(bytes) => simulation.load(bytes).map_err(|error| error.to_string()),
            Request::Corrupt => {
                simulation.corrupt();
                Ok(())
            }
            Request::Save => return simulation.snapshot().write(out),
            Request::View(seat) => return write_named(out, &simulation.view(seat)),
            Request::Effects => {
                let add_seats = |effect| {
                    let seats = simulation.setup().seats();
                    let seats = seats
                        .filter(|&seat| simulation.game().shows(simulation.state(), seat, effect));
                    (seats.fold(0_u8, |mask, seat| mask | 1 << seat.0), effect)
                };
                return write_named(out, &Vec::from_iter(simulation.effects(None).map(add_seats)));
            }
            Request::Statistics(bytes) => {
                let given = bytes.map(|bytes| Snapshot::from_bytes(bytes).expect("it was saved"));
                let snapshot = given.as_ref().unwrap_or(simulation.snapshot());
                return write_compact(
                    out,
                    &simulation.get_statistics(snapshot, simulation.setup()),
                );
            }
            Request::Inspect(id) => return write_compact(out, &simulation.inspect(id)),
            Request::Think { seat, seed } => {
                let bot = self.bots.entry((seat, seed)).or_insert_with(|| SeatBot::new(seat, seed));
                return write_compact(out, &bot.think(simulation));
            }
            _ => unreachable!("`respond` answers the requests that need no match"),
        };
        write_compact(out, &changed.map(|()| get_status(simulation)));
    }
}

//! Runs a match in an instance of a rules module.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::module::abi::{Request, Status};
use crate::module::host::Connection;
use crate::module::{Decoders, ModuleError, RulesModule};
use crate::snapshot::{Clock, GameState, ModuleState};
use crate::state::DecodeError;
use crate::{EncodedCommand, Game, Id, Seat, Setup, SetupError, Snapshot, Turn};

/// A change of the module's state: the new snapshot, or the rules' reason for refusing it.
type Change<G> = Result<Snapshot<G>, String>;

pub(super) struct ModuleGame<G: Game> {
    module: RulesModule,
    connection: Connection,
    decoders: Decoders<G>,
    /// The last tick's effects, each with a bit for each seat that may see it.
    effects: Vec<(u8, G::Effect)>,
}

impl<G: Game> ModuleGame<G> {
    pub fn start(
        module: RulesModule,
        decoders: Decoders<G>,
        setup: &Setup,
    ) -> Result<(Self, Snapshot<G>), SetupError> {
        let mut game = Self { connection: module.connect(), module, decoders, effects: Vec::new() };
        let started = game.change_state(&Request::Start(Cow::Borrowed(setup)));
        let first = started.unwrap_or_else(|error| Err(error.to_string())).map_err(SetupError)?;
        Ok((game, first))
    }

    fn change_state(&mut self, request: &Request<'_>) -> Result<Change<G>, ModuleError> {
        let status = match self.connection.try_call::<Result<Status, String>>(request)? {
            Ok(status) => status,
            Err(reason) => return Ok(Err(reason)),
        };
        self.effects.clear();
        if status.has_effects {
            self.effects = self.connection.call_with(&Request::Effects, self.decoders.effects)?;
        }
        let Status { turn, tick_in_turn, game_ticks, commands_run, paused, speed_percent, .. } =
            status;
        let held = Vec::new();
        let clock =
            Clock { turn, tick_in_turn, game_ticks, commands_run, paused, speed_percent, held };
        let (module, units, outcome) = (self.module.clone(), status.units, status.outcome);
        let state = ModuleState { module, bytes: OnceLock::new(), units, outcome };
        Ok(Ok(Snapshot { clock, game: GameState::Module(state) }))
    }

    pub fn run_tick(
        &mut self,
        now: &Snapshot<G>,
        turn: &Turn<EncodedCommand>,
        keep_effects: bool,
    ) -> Result<Change<G>, ModuleError> {
        let has_inputs = now.clock.tick_in_turn == 0 && *turn != Turn::default();
        let turn = has_inputs.then_some(Cow::Borrowed(turn));
        let change = self.change_state(&Request::Tick { turn, keep_effects })?;
        // A module whose clock stood still would keep its callers in a loop.
        let position = |snapshot: &Snapshot<G>| (snapshot.turn(), snapshot.clock.tick_in_turn);
        if change.as_ref().is_ok_and(|next| position(next) <= position(now)) {
            return Err(self.connection.fail("a tick does not advance its clock"));
        }
        Ok(change)
    }

    pub fn load_snapshot(&mut self, bytes: &[u8]) -> Result<Snapshot<G>, DecodeError> {
        let change = self.change_state(&Request::Load(bytes)).unwrap_or_else(ModuleError::unwind);
        change.map_err(DecodeError::Module)
    }

    pub fn corrupt_state(&mut self) -> Snapshot<G> {
        let change = self.change_state(&Request::Corrupt);
        let snapshot = change.and_then(|change| change.map_err(|why| self.connection.fail(why)));
        snapshot.unwrap_or_else(ModuleError::unwind)
    }

    /// Fetches the bytes of the current snapshot, unless it has them.
    pub fn fetch_bytes(&self, now: &Snapshot<G>) {
        if let GameState::Module(state) = &now.game {
            let fetch = || self.connection.call_raw(&Request::Save);
            state.bytes.get_or_init(|| fetch().unwrap_or_else(ModuleError::unwind).into());
        }
    }

    pub fn build_view(&self, seat: Option<Seat>) -> G::View {
        let view = self.connection.call_with(&Request::View(seat), self.decoders.view);
        view.unwrap_or_else(ModuleError::unwind)
    }

    pub fn get_effects(&self, seat: Option<Seat>) -> impl Iterator<Item = &G::Effect> {
        let is_shown =
            move |mask: u8| seat.is_none_or(|seat| mask.unbounded_shr(seat.0.into()) & 1 == 1);
        self.effects.iter().filter(move |&&(mask, _)| is_shown(mask)).map(|(_, effect)| effect)
    }

    /// For the bytes of a snapshot, or with `None` for the current state.
    pub fn get_statistics(&self, bytes: Option<&[u8]>) -> Vec<Vec<(String, i64)>> {
        self.connection.call(&Request::Statistics(bytes))
    }

    pub fn inspect_entity(&self, id: Id) -> Option<Vec<(String, String)>> {
        self.connection.call(&Request::Inspect(id))
    }

    pub fn ask_bot(&self, seat: Seat, seed: u64) -> Vec<EncodedCommand> {
        self.connection.call(&Request::Think { seat, seed })
    }
}

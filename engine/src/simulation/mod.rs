//! Runs a game: turns go in, and states, checksums and views come out.

mod bot;
mod module;
mod native;
mod observer;

pub use bot::SeatBot;
use module::ModuleGame;
use native::NativeTick;
pub use native::SPEED_PERCENT;
pub use observer::SnapshotObserver;

use crate::crash::Panic;
use crate::module::{Decoders, RulesModule};
use crate::state::DecodeError;
use crate::{
    EncodedCommand, Game, Id, Input, Outcome, Probe, Ruleset, Seat, Setup, SetupError, Snapshot,
    State, TickError, Turn, Workers,
};

enum Backend<G: Game> {
    Native(G),
    Module(ModuleGame<G>),
}

/// One copy of a match. Solo play, peers, replays and tests all run the game through it.
///
/// It runs the compiled [`Game`] or a rules module, as its [`Ruleset`] does. Only
/// [`Simulation::game`] and [`Simulation::state`] need the compiled one.
pub struct Simulation<G: Game> {
    ruleset: Ruleset<G>,
    backend: Backend<G>,
    now: Snapshot<G>,
    setup: Setup,
    workers: Workers,
    /// `None` unless effects are kept. A module backend holds its own.
    effects: Option<Vec<G::Effect>>,
}

impl<G: Game> Simulation<G> {
    /// Starts a match at turn 0, under the current rules.
    pub fn new(setup: &Setup) -> Result<Self, SetupError> {
        setup.validate_for::<G>()?;
        let (game, state) = G::start(setup)?;
        Ok(Self::from_parts(setup.clone(), game, state))
    }

    /// Starts from what [`Game::start`] gave, which a test may have changed to stage a position.
    pub fn from_parts(setup: Setup, game: G, state: G::State) -> Self {
        let (ruleset, now) = (Ruleset::native(), native::create_first_snapshot(state));
        let (backend, workers) = (Backend::Native(game), Workers::default());
        Self { ruleset, backend, now, setup, workers, effects: None }
    }

    pub(crate) fn from_module(
        ruleset: Ruleset<G>,
        module: RulesModule,
        decoders: Decoders<G>,
        setup: &Setup,
    ) -> Result<Self, SetupError> {
        setup.validate()?;
        let (game, now) = ModuleGame::start(module, decoders, setup)?;
        let (backend, workers) = (Backend::Module(game), Workers::default());
        Ok(Self { ruleset, backend, now, setup: setup.clone(), workers, effects: None })
    }

    /// Returns to turn 0 with a new game, as a crash may have left the old one's caches invalid.
    pub fn restart(&mut self) -> Result<(), SetupError> {
        let Self { backend, now, .. } = self.ruleset.start(&self.setup)?;
        (self.backend, self.now) = (backend, now);
        self.keep_effects(self.effects.is_some());
        Ok(())
    }

    /// Chooses the threads and SIMD. They never change the result. A module uses one thread.
    pub fn set_workers(&mut self, workers: Workers) {
        self.workers = workers;
    }

    /// Says whether anyone wants [`Simulation::effects`]. At first nobody does.
    pub fn keep_effects(&mut self, keep: bool) {
        self.effects = keep.then(Vec::new);
    }

    /// Runs the ticks that are left of the current turn.
    pub fn run_turn(&mut self, turn: &Turn<G::Command>) {
        self.tick(turn);
        while self.now.clock.tick_in_turn != 0 {
            self.tick(turn);
        }
    }

    /// Runs one tick of the current turn. Only a turn's first tick reads `turn`. A command that
    /// older rules lack does nothing.
    pub fn tick(&mut self, turn: &Turn<G::Command>) {
        self.tick_probed(turn, &mut |_, _| {});
    }

    /// Like [`Simulation::tick`], and calls `probe` after each system of a native game.
    pub fn tick_probed(&mut self, turn: &Turn<G::Command>, probe: Probe<'_, G>) {
        let Self { ruleset, backend, now, setup, workers, effects } = self;
        if let Backend::Native(game) = backend {
            return NativeTick { game, now, setup, workers, effects: effects.as_mut() }
                .run(turn, probe);
        }
        let encode = |input: &Input<_>| {
            input.try_map_command(|command| ruleset.encode_command(command).ok_or(())).ok()
        };
        let inputs = turn.inputs.iter().filter_map(|(seat, input)| Some((*seat, encode(input)?)));
        let turn = Turn { events: turn.events.clone(), inputs: inputs.collect() };
        self.try_tick(&turn).unwrap_or_else(|error| panic!("{error}"));
    }

    /// Like [`Simulation::tick`], for commands from a log or a peer. A panic becomes an error.
    pub fn try_tick(&mut self, turn: &Turn<EncodedCommand>) -> Result<(), TickError> {
        let (turn_number, tick_number) = (self.turn(), self.game_ticks());
        let result = match &mut self.backend {
            Backend::Native(_) => {
                let turn = match self.tick_in_turn() {
                    0 => turn.try_map_commands(EncodedCommand::decode),
                    _ => Ok(Turn::default()),
                };
                let turn = turn.map_err(|error| TickError::InvalidCommand(error.to_string()))?;
                Panic::catch(|| self.tick(&turn))
            }
            Backend::Module(game) => match game.run_tick(&self.now, turn, self.effects.is_some()) {
                Ok(change) => {
                    self.now = change.map_err(TickError::InvalidCommand)?;
                    Ok(())
                }
                Err(error) => Err(Panic { message: error.to_string(), system: error.system }),
            },
        };
        Ok(result.map_err(|panic| panic.into_crash(turn_number, tick_number))?)
    }

    /// The state now. Clone it to save it, or save into an old one with [`State::copy_from`].
    pub fn snapshot(&self) -> &Snapshot<G> {
        if let Backend::Module(game) = &self.backend {
            game.fetch_bytes(&self.now);
        }
        &self.now
    }

    /// Goes to a snapshot of this match, taken under the same rules.
    pub fn restore(&mut self, snapshot: &Snapshot<G>) {
        if let Backend::Module(game) = &mut self.backend {
            game.load_snapshot(&snapshot.to_bytes()).expect("the rules load their own snapshot");
        }
        self.now.copy_from(snapshot);
    }

    /// Goes to the bytes of a snapshot, which may come from anyone. An error changes nothing.
    pub fn load(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        self.now = match &mut self.backend {
            Backend::Native(game) => native::decode_snapshot(game, &self.setup, bytes)?,
            Backend::Module(game) => game.load_snapshot(bytes)?,
        };
        Ok(())
    }

    /// Changes one field of the state, for a desync drill.
    pub fn corrupt(&mut self) {
        match &mut self.backend {
            Backend::Native(game) => {
                if !game.corrupt(self.now.game.as_native_mut()) {
                    self.now.clock.commands_run ^= 1 << 40;
                }
            }
            Backend::Module(game) => self.now = game.corrupt_state(),
        }
    }

    /// The checksum of the state now. After turn *n* has run, it is turn *n*'s checksum.
    pub fn checksum(&self) -> u64 {
        self.snapshot().checksum()
    }

    /// What `seat` sees, or with `None` what an observer does.
    pub fn view(&mut self, seat: Option<Seat>) -> G::View {
        match &mut self.backend {
            Backend::Native(game) => game.view(self.now.state(), seat),
            Backend::Module(game) => game.build_view(seat),
        }
    }

    /// The last tick's effects that `seat` may see. See [`Simulation::keep_effects`].
    pub fn effects(&self, seat: Option<Seat>) -> impl Iterator<Item = &G::Effect> {
        let is_shown = move |effect: &&G::Effect| {
            seat.is_none_or(|seat| self.game().shows(self.state(), seat, effect))
        };
        let from_module = match &self.backend {
            Backend::Native(_) => None,
            Backend::Module(game) => Some(game.get_effects(seat)),
        };
        self.effects.iter().flatten().filter(is_shown).chain(from_module.into_iter().flatten())
    }

    /// How the match ended, once it has.
    pub fn outcome(&self) -> Option<Outcome> {
        self.get_outcome(&self.now)
    }

    /// The number of units.
    pub fn units(&self) -> u32 {
        self.count_units(&self.now)
    }

    /// Each component of an entity as its name and its fields. See [`Game::inspect`].
    pub fn inspect(&self, id: Id) -> Option<Vec<(String, String)>> {
        match &self.backend {
            Backend::Native(game) => {
                let components = game.inspect(self.state(), id)?.into_iter();
                Some(components.map(|(name, fields)| (name.to_owned(), fields)).collect())
            }
            Backend::Module(game) => game.inspect_entity(id),
        }
    }

    /// Which rules it runs.
    pub fn ruleset(&self) -> &Ruleset<G> {
        &self.ruleset
    }

    /// The compiled rules.
    ///
    /// # Panics
    /// If it runs a module.
    pub fn game(&self) -> &G {
        let Backend::Native(game) = &self.backend else {
            panic!("the simulation runs a rules module, so it has no `Game` value")
        };
        game
    }

    /// The game's state.
    ///
    /// # Panics
    /// If it runs a module. [`Simulation::view`] and [`Simulation::inspect`] work under any rules.
    pub fn state(&self) -> &G::State {
        self.now.state()
    }

    /// What the match started from.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The turn that runs next, or is running: the number of whole turns so far.
    pub fn turn(&self) -> u32 {
        self.now.clock.turn
    }

    /// How many ticks of the current turn have run.
    pub fn tick_in_turn(&self) -> u8 {
        self.now.clock.tick_in_turn
    }

    /// How many ticks the game has run. Paused ticks do not count.
    pub fn game_ticks(&self) -> u32 {
        self.now.clock.game_ticks
    }

    /// How many game commands have run, from all seats.
    pub fn commands_run(&self) -> u64 {
        self.now.clock.commands_run
    }

    /// Whether the game is paused.
    pub fn is_paused(&self) -> bool {
        self.now.clock.paused
    }

    /// The speed that the players have set, as a percentage of normal.
    pub fn speed_percent(&self) -> u16 {
        self.now.clock.speed_percent
    }
}

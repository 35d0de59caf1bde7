//! A newer build of a game drives an older one through the module interface, without WebAssembly.

use serde::{Deserialize, Serialize};
use warstep_engine::module::guest::Guest;
use warstep_engine::module::{Executable, Instance, RulesModule, Trap};
use warstep_engine::{
    Game, Modules, Ruleset, Seat, Setup, SetupError, Simulation, SnapshotObserver, Tick, Turn,
    check,
};

struct OldGame;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum OldCommand {
    Add { amount: u32 },
}

#[derive(Clone, Serialize)]
struct OldView {
    total: u32,
}

impl Game for OldGame {
    const NAME: &'static str = "counter";
    const RULES_VERSION: u32 = 1;
    type State = u32;
    type Command = OldCommand;
    type View = OldView;
    type Effect = Seat;

    fn start(_: &Setup) -> Result<(Self, u32), SetupError> {
        Ok((Self, 0))
    }

    fn step(&mut self, total: &mut u32, tick: &mut Tick<'_, Self>) {
        for &(seat, OldCommand::Add { amount }) in tick.commands {
            *total += amount;
            tick.emit(seat);
        }
    }

    fn view(&mut self, total: &u32, _: Option<Seat>) -> OldView {
        OldView { total: *total }
    }

    fn shows(&self, _: &u32, seat: Seat, effect: &Seat) -> bool {
        seat == *effect
    }

    fn statistics(&self, total: &u32, _: Seat) -> Vec<(String, i64)> {
        vec![("total".into(), (*total).into())]
    }
}

struct NewGame;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum NewCommand {
    Reset,
    Add {
        #[serde(default)]
        is_doubled: bool,
        amount: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct NewView {
    #[serde(default)]
    record: u32,
    total: u32,
}

impl Game for NewGame {
    const NAME: &'static str = "counter";
    const RULES_VERSION: u32 = 2;
    const MODULES: Modules<Self> = warstep_engine::modules![];
    type State = (u32, u32);
    type Command = NewCommand;
    type View = NewView;
    type Effect = Seat;

    fn start(_: &Setup) -> Result<(Self, Self::State), SetupError> {
        Ok((Self, (0, 0)))
    }

    fn step(&mut self, _: &mut Self::State, _: &mut Tick<'_, Self>) {}

    fn view(&mut self, &(record, total): &Self::State, _: Option<Seat>) -> NewView {
        NewView { record, total }
    }
}

struct InProcess(Guest<OldGame>);

impl Instance for InProcess {
    fn call(&mut self, request: &[u8]) -> Result<Vec<u8>, Trap> {
        Ok(self.0.respond(request).to_vec())
    }
}

struct Loader;

impl Executable for Loader {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Trap> {
        Ok(Box::new(InProcess(Guest::default())))
    }
}

fn load_old_rules() -> Ruleset<NewGame> {
    Ruleset::from_module(RulesModule::new("counter-1", Loader).unwrap()).unwrap()
}

#[test]
fn commands_take_the_old_encoding_unless_the_old_rules_lack_them() {
    let (ruleset, add) = (load_old_rules(), NewCommand::Add { is_doubled: false, amount: 3 });
    let encoded = ruleset.encode_command(&add).unwrap();
    assert_eq!(encoded.decode::<OldCommand>().unwrap(), OldCommand::Add { amount: 3 });
    assert_eq!(ruleset.decode_command(&encoded), Some(add));
    assert_eq!(ruleset.encode_command(&NewCommand::Reset), None);
    assert_eq!(ruleset.encode_command(&NewCommand::Add { is_doubled: true, amount: 3 }), None);
}

#[test]
fn a_simulation_of_old_rules_has_their_states_and_the_new_view() {
    let setup = Setup::new(1, 2);
    let mut native = Simulation::<OldGame>::new(&setup).unwrap();
    let mut frozen = load_old_rules().start(&setup).unwrap();
    let first = frozen.snapshot().clone();
    frozen.keep_effects(true);
    native.tick(&Turn::of_commands([(Seat(1), OldCommand::Add { amount: 3 })]));
    frozen.tick(&Turn::of_commands([(Seat(1), NewCommand::Add { is_doubled: false, amount: 3 })]));

    assert_eq!(frozen.snapshot().to_bytes(), native.snapshot().to_bytes());
    assert_eq!(frozen.view(None), NewView { record: 0, total: 3 });
    assert_eq!(
        [None, Some(Seat(0)), Some(Seat(1))].map(|seat| frozen.effects(seat).count()),
        [1, 0, 1]
    );
    assert_eq!(
        [&first, frozen.snapshot()].map(|state| frozen.get_statistics(state, &setup)[1][0].1),
        [0, 3]
    );
    assert_eq!(first.differences(frozen.snapshot(), 1)[0].theirs, "3");
    assert!(frozen.load(b"no snapshot").is_err());
    frozen.restore(&first);
    assert_eq!((frozen.view(None).total, frozen.tick_in_turn()), (0, 0));
}

#[test]
fn only_a_module_of_the_native_rules_passes_the_module_check() {
    let (module, setup) = (RulesModule::new("counter-1", Loader).unwrap(), Setup::new(1, 2));
    check::check_module::<OldGame>(&module, &setup, 40).unwrap();
    let error = check::check_module::<NewGame>(&module, &setup, 40).unwrap_err();
    assert!(error.to_string().contains("with rules version 1 and state layout"), "{error}");
}

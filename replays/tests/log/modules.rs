//! Rules modules in the interpreter: the built-in ones, and faulty ones.

use std::path::{Path, PathBuf};

use warstep_arena::{Arena, Buttons, Effect, View};
use warstep_engine::{Game, Identity, Modules, Seat, Setup, SetupError, Tick};
use warstep_replays::rules::{list_modules, load_module};
use warstep_replays::{
    Destination, Log, Playback, Replay, ReplayOptions, RulesChoice, branch, verify,
};
use warstep_skirmish::Skirmish;

fn get_corpus_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/release-1").join(name)
}

fn open_with_rules(name: &str, rules: RulesChoice) -> Log {
    Log::open(get_corpus_path(name))
        .unwrap()
        .with_options(ReplayOptions { rules, ..Default::default() })
}

/// The arena of a later release, which shares nothing with version 1 but its commands and views.
struct LaterArena;

impl Game for LaterArena {
    const NAME: &'static str = "arena";
    const RULES_VERSION: u32 = 99;
    const MODULES: Modules<Self> = warstep_engine::modules!["../game/arena/rules/arena-1.wasm"];
    type State = u8;
    type Command = Buttons;
    type View = View;
    type Effect = Effect;

    fn start(_: &Setup) -> Result<(Self, u8), SetupError> {
        Err(SetupError("the native rules must not run".into()))
    }

    fn step(&mut self, _: &mut u8, _: &mut Tick<'_, Self>) {}

    fn view(&mut self, _: &u8, _: Option<Seat>) -> View {
        View { discs: Vec::new(), score: [0; 2] }
    }
}

#[test]
fn a_later_release_finds_the_module_of_a_replay_and_of_its_branch() {
    let log = open_with_rules("arena.wsr", RulesChoice::Recorded);
    let (replay, report) = (Replay::of(log.clone()).unwrap(), verify::<LaterArena>(&log).unwrap());
    assert_eq!(report.checksum, replay.summary().end.unwrap().checksum);

    let mut simulation = replay.seek::<LaterArena>(500).unwrap();
    let save = branch(&simulation, Destination::Log(Log::memory())).unwrap();
    assert_eq!(save.header().unwrap().rules_version, 1);
    assert_eq!(verify::<LaterArena>(&save).unwrap().checksum, simulation.checksum());

    let playback = Playback::<LaterArena>::open(log);
    playback.seek(500);
    playback.query(|_| ()).recv().unwrap();
    let frame = playback.frame().unwrap();
    assert_eq!((frame.current.discs.len(), &*frame.current), (3, &simulation.view(None)));
    assert!(!frame.commands.is_empty());
}

/// A change of the state or the toolkit needs a new rules version once the old one is frozen.
#[test]
fn a_module_with_the_current_rules_version_has_the_current_identity() {
    fn check_modules<G: Game>() {
        let modules = Vec::from_iter(list_modules::<G>().map(|(_, ruleset)| ruleset.unwrap()));
        assert!(!modules.is_empty());
        for module in
            modules.iter().filter(|module| module.identity().rules_version == G::RULES_VERSION)
        {
            assert!(
                module.identity().is_compatible_with(&Identity::from_game::<G>()),
                "{module:?}"
            );
        }
    }
    check_modules::<Skirmish>();
    check_modules::<Arena>();
}

/// A module that identifies itself as the arena's version 1, and runs `body` for any other request.
fn create_faulty_module(body: &str) -> Vec<u8> {
    let identity =
        Identity { rules_version: 1, toolkit_version: 1, ..Identity::from_game::<Arena>() };
    let identity = rmp_serde::to_vec_named(&identity).unwrap();
    let data = String::from_iter(identity.iter().map(|byte| format!("\\{byte:02x}")));
    let text = format!(
        r#"(module
            (memory (export "memory") 1)
            (global $length (mut i32) (i32.const 0))
            (data (i32.const 0) "{data}")
            (func (export "warstep_reserve_request") (param i32) (result i32)
                (global.set $length (local.get 0)) (i32.const 1024))
            (func (export "warstep_get_panic") (result i64) (i64.const 0))
            (func $handle (export "warstep_handle_request") (result i64)
                (if (i32.gt_u (global.get $length) (i32.const 16)) (then {body}))
                (i64.const {length})))"#,
        length = identity.len()
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn a_faulty_module_fails_with_its_name_and_leaves_the_file_untouched() {
    let directory = tempfile::tempdir().unwrap();
    let (module, replay) =
        (directory.path().join("faulty.wasm"), directory.path().join("match.wsr"));
    let original = std::fs::read(get_corpus_path("arena.wsr")).unwrap();
    std::fs::write(&replay, &original).unwrap();
    let intact = Arena::MODULES.files()[0].bytes;
    for (bytes, reason) in [
        (intact[..intact.len() / 2].to_vec(), "it is truncated"),
        (Vec::new(), "it is truncated"),
        (create_faulty_module("(loop br 0)"), "did not return within its limit"),
        (
            create_faulty_module("(drop (memory.grow (i32.const 60000)))"),
            "more than the limit of 2147483648 bytes",
        ),
        (create_faulty_module("(drop (call $handle))"), "it trapped"),
        (create_faulty_module("unreachable"), "it trapped"),
        (create_faulty_module("(return (i64.const -1))"), "it trapped"),
        (create_faulty_module("nop"), "its response does not decode"),
        (wat::parse_str(r#"(module (memory 60000))"#).unwrap(), "cannot be instantiated"),
        (
            wat::parse_str(r#"(module (import "host" "open" (func)))"#).unwrap(),
            "cannot be instantiated",
        ),
    ] {
        std::fs::write(&module, bytes).unwrap();
        let options =
            ReplayOptions { rules: RulesChoice::File(module.clone()), ..Default::default() };
        let log = Log::open(&replay).unwrap().with_options(options);
        let in_place = Destination::File { path: replay.clone(), overwrite: true };
        let error =
            warstep_replays::compact::<Arena>(&log, in_place, 1, || {}).unwrap_err().to_string();
        assert!(error.contains(&format!("rules module {}: ", module.display())), "{error}");
        assert!(error.contains(reason), "{error}");
        assert_eq!(std::fs::read(&replay).unwrap(), original);
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_module_that_is_truncated_anywhere_does_not_load() {
    let bytes = Arena::MODULES.files()[0].bytes;
    for length in (0..bytes.len()).step_by(bytes.len() / 50).chain([8, bytes.len() - 1]) {
        assert!(load_module("arena-1.wasm", &bytes[..length]).is_err(), "at {length} bytes");
    }
}

#[test]
fn a_module_of_another_game_or_version_is_refused() {
    let arena = Path::new(env!("CARGO_MANIFEST_DIR")).join("../game/arena/rules/arena-1.wasm");
    let error =
        verify::<Skirmish>(&open_with_rules("save.wsr", RulesChoice::File(arena))).unwrap_err();
    assert!(error.to_string().contains(r#"the rules of "arena", not of "skirmish""#), "{error}");
    let error =
        verify::<Skirmish>(&open_with_rules("save.wsr", RulesChoice::Version(0))).unwrap_err();
    assert!(error.to_string().starts_with("there are no rules of version 0"), "{error}");
}

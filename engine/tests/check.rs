//! The determinism check, against a game with one planted bug at a time.

use std::sync::atomic::{AtomicU32, Ordering};

use warstep_engine::check::{Check, CheckError, Trial};
use warstep_engine::state::{DecodeError, Diff, Reader, Sink};
use warstep_engine::{Game, Id, Outcome, Rng, Seat, Setup, SetupError, State, Tick, Turn, World};

/// The tick from which a bug shows.
const PLANTED: u32 = 37;

#[derive(Clone, Debug, State)]
struct Health {
    points: u32,
}

/// Leaves `owed` out of its bytes.
#[derive(Clone, Debug)]
struct Forgetful {
    owed: u32,
}

impl State for Forgetful {
    fn write(&self, _: &mut impl Sink) {}

    fn read(_: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { owed: 0 })
    }

    fn diff(&self, _: &Self, _: &mut Diff) {}
}

#[derive(Clone, Debug, State)]
struct Camp {
    world: World<(Health,)>,
    rng: Rng,
    treasury: u32,
    ledger: Forgetful,
}

struct Buggy {
    bug: String,
    rng: Rng,
    views: u32,
    remembered: Option<u32>,
}

static OUTSIDE: AtomicU32 = AtomicU32::new(0);
static PAIRS: AtomicU32 = AtomicU32::new(0);

impl Buggy {
    fn has(&self, bug: &str, tick: &Tick<'_, Self>) -> bool {
        self.bug == bug && tick.number >= PLANTED
    }

    fn wound(&mut self, camp: &mut Camp, tick: &mut Tick<'_, Self>) {
        let mut ids = Vec::from_iter(camp.world.query_mut::<&Id>().into_iter().copied());
        if self.has("hash order", tick) {
            #[expect(clippy::disallowed_types, reason = "it is the planted bug")]
            let set = std::collections::HashSet::<Id>::from_iter(ids);
            ids = Vec::from_iter(set);
        }
        for id in ids {
            let rng = if self.has("rng in the game", tick) { &mut self.rng } else { &mut camp.rng };
            let mut points = rng.next_u32();
            if self.has("outside random", tick) {
                points ^= OUTSIDE.fetch_add(1, Ordering::Relaxed);
            }
            camp.world.get_mut::<Health>(id).unwrap().points = points;
        }
    }

    fn tax(&mut self, camp: &mut Camp, tick: &mut Tick<'_, Self>) {
        camp.treasury += tick.commands.iter().map(|&(_, paid)| u32::from(paid)).sum::<u32>();
        if self.bug == "remembered" && tick.number == 5 {
            self.remembered = Some(9);
        }
        if self.bug == "guess remembered" && tick.number == 36 && tick.commands.is_empty() {
            self.remembered = Some(9);
        }
        camp.treasury += match self.bug.as_str() {
            _ if tick.number < PLANTED => 0,
            "view" => self.views,
            "lucky twin" => PAIRS.fetch_add(1, Ordering::Relaxed) / 2,
            "threads" => tick.workers.threads() as u32 / 8,
            "forgetful" => camp.ledger.owed,
            _ => self.remembered.unwrap_or(0),
        };
        camp.ledger.owed = 1;
    }
}

impl Game for Buggy {
    const NAME: &'static str = "buggy";
    const RULES_VERSION: u32 = 1;
    type State = Camp;
    type Command = u8;
    type View = ();
    type Effect = ();

    fn start(setup: &Setup) -> Result<(Self, Camp), SetupError> {
        let bug = setup.options["bug"].clone();
        let mut world = World::default();
        (0..30).for_each(|points| _ = world.spawn(Seat(0), (Health { points },)));
        let treasury = if bug == "start" { OUTSIDE.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let camp = Camp { world, rng: Rng::new(1), treasury, ledger: Forgetful { owed: 0 } };
        Ok((Self { bug, rng: Rng::new(2), views: 0, remembered: None }, camp))
    }

    fn step(&mut self, camp: &mut Camp, tick: &mut Tick<'_, Self>) {
        tick.system("wound", self, camp, Self::wound);
        tick.system("tax", self, camp, Self::tax);
        if self.has("no system", tick) {
            camp.treasury += OUTSIDE.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn view(&mut self, _: &Camp, _: Option<Seat>) {
        self.views += 1;
    }

    fn validate(&self, camp: &Camp) -> Result<(), DecodeError> {
        let is_refused = self.bug == "strict" && camp.treasury > 5;
        if is_refused { Err(DecodeError::Invalid("treasury")) } else { Ok(()) }
    }
}

fn check(bug: &str) -> Result<warstep_engine::check::Passed, CheckError> {
    let mut setup = Setup::new(1, 2);
    setup.options.insert("bug".into(), bug.into());
    Check::new(100).run_with::<Buggy>(&setup, |_| Turn::of_commands([(Seat(1), 3)]))
}

#[test]
fn a_sound_game_passes() {
    let passed = check("none").unwrap();
    assert_eq!((passed.ticks, passed.commands), (100, 25));
}

#[test]
fn each_planted_bug_is_named_by_its_tick_system_and_field() {
    let cases = [
        ("outside random", Trial::Twin, PLANTED, Some("wound"), "Health.points"),
        ("hash order", Trial::Twin, PLANTED, Some("wound"), "Health.points"),
        ("lucky twin", Trial::Twin, PLANTED, Some("tax"), "treasury"),
        ("no system", Trial::Twin, PLANTED, None, "treasury"),
        ("start", Trial::Twin, 0, Some("start"), "treasury"),
        ("view", Trial::Watched, PLANTED, Some("tax"), "treasury"),
        ("threads", Trial::Threads(8), PLANTED, Some("tax"), "treasury"),
        ("forgetful", Trial::Bytes, PLANTED, Some("tax"), "treasury"),
        ("rng in the game", Trial::Rollback, PLANTED, Some("wound"), "Health.points"),
        ("guess remembered", Trial::Rollback, PLANTED, Some("tax"), "treasury"),
        ("remembered", Trial::Cold, PLANTED, Some("tax"), "treasury"),
    ];
    for (bug, trial, tick, system, field) in cases {
        let error = check(bug).expect_err(bug);
        let fault = error.fault().unwrap();
        let found = (fault.trial, fault.tick, fault.system, fault.fields[0].field.as_str());
        assert_eq!(found, (trial, tick, system, field), "{bug}");
        assert_eq!(fault.fields[0].entity.is_some(), field == "Health.points");
    }
}

#[test]
fn a_fault_reads_as_a_sentence_with_both_values() {
    let message = check("remembered").unwrap_err().to_string();
    let expected = "a new game given the snapshot differs at tick 37, in system `tax`\n  \
                    treasury: 39 against 30\nLook for something in the `Game` value";
    assert!(message.starts_with(expected), "{message}");
}

#[test]
fn a_game_that_refuses_its_own_state_fails() {
    assert!(matches!(check("strict"), Err(CheckError::Load { tick: 5, .. })));
}

/// Has one bug outside its state's checksum, in a query or in the handling of a command.
struct Outpost {
    bug: String,
    tick_count: u32,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Order {
    Heal(Id),
    Dismiss(Id),
    Fortify { wall: u8 },
}

impl Game for Outpost {
    const NAME: &'static str = "outpost";
    const RULES_VERSION: u32 = 1;
    type State = World<(Health,)>;
    type Command = Order;
    type View = (Vec<u32>, u32);
    type Effect = ();

    fn start(setup: &Setup) -> Result<(Self, Self::State), SetupError> {
        let mut world = World::default();
        (0..40).for_each(|points| _ = world.spawn(Seat(0), (Health { points },)));
        Ok((Self { bug: setup.options["bug"].clone(), tick_count: 0 }, world))
    }

    fn step(&mut self, world: &mut Self::State, tick: &mut Tick<'_, Self>) {
        self.tick_count += 1;
        tick.system("orders", self, world, |game, world, tick| {
            for (seat, order) in tick.commands {
                match *order {
                    Order::Dismiss(id) if id.owner() == *seat => {
                        assert!(world.despawn(id) || game.bug != "dead unit", "no unit {id}");
                    }
                    Order::Heal(id) if world.contains(id) => {
                        assert!(id.owner() == *seat || game.bug != "wrong seat", "not its unit");
                    }
                    Order::Fortify { wall } => assert!(wall < 4 || game.bug != "range", "no wall"),
                    _ => {}
                }
            }
        });
    }

    fn view(&mut self, _: &Self::State, seat: Option<Seat>) -> Self::View {
        #[expect(clippy::disallowed_types, reason = "a view may be in hash order")]
        let unordered = std::collections::HashSet::<u32>::from_iter(0..20);
        let is_affected = self.bug == "view" && seat == Some(Seat(1));
        (Vec::from_iter(unordered), if is_affected { self.tick_count } else { 0 })
    }

    fn outcome(&self, _: &Self::State) -> Option<Outcome> {
        (self.bug == "outcome" && self.tick_count >= 50).then_some(Outcome { winner: Some(0) })
    }

    fn statistics(&self, _: &Self::State, _: Seat) -> Vec<(String, i64)> {
        vec![("age".into(), if self.bug == "statistics" { self.tick_count.into() } else { 0 })]
    }
}

fn check_outpost(bug: &str) -> Result<warstep_engine::check::Passed, CheckError> {
    let mut setup = Setup::new(1, 2);
    setup.options.insert("bug".into(), bug.into());
    Check::new(120).run_with::<Outpost>(&setup, |simulation| {
        let [healed, dismissed] = [39, simulation.turn()].map(|serial| Id::new(Seat(0), serial));
        Turn::of_commands(
            [Order::Heal(healed), Order::Dismiss(dismissed)].map(|order| (Seat(0), order)),
        )
    })
}

#[test]
fn a_query_that_reads_the_game_value_is_a_fault() {
    check_outpost("none").unwrap();
    for (bug, method, field) in [
        ("outcome", "Game::outcome", "outcome"),
        ("statistics", "Game::statistics", "statistics of seat 0: age"),
        ("view", "Game::view", "view of seat 1[1]"),
    ] {
        let error = check_outpost(bug).expect_err(bug);
        let fault = error.fault().unwrap();
        let actual = (fault.trial, fault.system, fault.fields[0].field.as_str());
        assert_eq!(actual, (Trial::Rollback, Some(method), field));
    }
}

#[test]
fn a_panic_on_a_command_that_no_player_gave_is_found() {
    for (bug, message, command) in [
        ("dead unit", "no unit", "Dismiss"),
        ("wrong seat", "not its unit", "Heal"),
        ("range", "no wall", "Fortify"),
    ] {
        let Err(CheckError::Crash { crash, mutated_commands }) = check_outpost(bug) else {
            panic!("the {bug} bug was not found");
        };
        assert!(crash.message.starts_with(message), "{crash}");
        assert_eq!(crash.system.as_deref(), Some("orders"));
        // A dead unit may also be one that an earlier mutated command dismissed.
        assert!(
            bug == "dead unit" || mutated_commands.concat().contains(command),
            "{mutated_commands:?}"
        );
    }
}

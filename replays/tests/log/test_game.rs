//! A small game that claims to be large, so that a short match has keyframes, and matches of it.

use serde::{Deserialize, Serialize};
use warstep_engine::{
    Game, Id, Ids, Input, Outcome, Presence, Rng, Seat, SeatEvent, Setup, SetupError, Simulation,
    Snapshot, State, Tick, Turn, Vec2,
};
use warstep_replays::{Destination, Header, Log, Recorder};

thread_local! {
    /// How many ticks this thread has simulated.
    pub static TICKS_RUN: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// Enough units for a keyframe every 25 turns.
pub const MANY: u32 = 20_000;

/// An order for this many units makes `step` panic.
pub const PANIC_UNIT_COUNT: u32 = 777;

pub struct TestGame {
    units: u32,
}

#[derive(Clone, Debug, State)]
pub struct Field {
    pub rng: Rng,
    pub ticks: u32,
    pub moved: [u32; 8],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Move { units: Ids, to: Vec2 },
}

impl Game for TestGame {
    const NAME: &'static str = "test_game";
    const RULES_VERSION: u32 = 3;
    type State = Field;
    type Command = Order;
    type View = (u32, Option<Seat>, [u32; 8]);
    type Effect = u32;

    fn start(setup: &Setup) -> Result<(Self, Field), SetupError> {
        let units = setup.options.get("units").map_or(0, |text| text.parse().unwrap());
        Ok((Self { units }, Field { rng: Rng::new(setup.seed), ticks: 0, moved: [0; 8] }))
    }

    fn step(&mut self, field: &mut Field, tick: &mut Tick<'_, Self>) {
        TICKS_RUN.set(TICKS_RUN.get() + 1);
        for (seat, Order::Move { units, .. }) in tick.commands {
            assert!(units.len() as u32 != PANIC_UNIT_COUNT, "too many units");
            field.moved[seat.index()] += units.len() as u32;
        }
        field.rng.next_u32();
        field.ticks += 1;
        tick.emit(field.ticks);
    }

    fn view(&mut self, field: &Field, seat: Option<Seat>) -> Self::View {
        (field.ticks, seat, field.moved)
    }

    fn outcome(&self, field: &Field) -> Option<Outcome> {
        (field.ticks >= 400).then_some(Outcome { winner: Some(1) })
    }

    fn units(&self, _: &Field) -> u32 {
        self.units
    }

    fn statistics(&self, field: &Field, seat: Seat) -> Vec<(String, i64)> {
        let restless = i64::from(field.ticks) * (i64::from(seat.0) - 3) * 1000;
        let metrics = [("moved", field.moved[seat.index()].into()), ("restless", restless)];
        metrics.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn corrupt(&self, field: &mut Field) -> bool {
        field.moved[2] += 1;
        true
    }
}

pub fn setup(units: u32) -> Setup {
    let mut setup = Setup::new(9, 4);
    setup.options.insert("units".into(), units.to_string());
    setup.files.insert("map".into(), "..##..\n".repeat(4));
    setup
}

pub fn header(units: u32) -> Header {
    Header::new::<TestGame>(77, setup(units))
}

pub fn order(seat: Seat, units: u32) -> Order {
    let units = (0..units).map(|unit| Id::new(seat, 1000 + 3 * unit)).collect();
    Order::Move { units, to: Vec2::cell_centre([200, 300]) }
}

/// Turns with every kind of input, and many with none.
pub fn script(turns: u32) -> Vec<Turn<Order>> {
    let mut rng = Rng::new(4);
    let turn = |number| {
        let mut turn = Turn::default();
        let seat = Seat(rng.below(4) as u8);
        match number % 20 {
            3 | 4 | 11 => turn = Turn::of_commands([(seat, order(seat, 1 + rng.below(5)))]),
            7 => turn.inputs.push((seat, Input::Chat { text: "gl ☃".into(), allies_only: true })),
            13 => turn.events.push(SeatEvent { seat, presence: Presence::Away }),
            17 => turn.inputs.push((seat, Input::Speed(200))),
            _ => {}
        }
        turn
    };
    (0..turns).map(turn).collect()
}

/// A match played straight through, with its state before each turn and after the last.
pub struct Match {
    pub header: Header,
    pub simulation: Simulation<TestGame>,
    pub turns: Vec<Turn<Order>>,
    pub states: Vec<Snapshot<TestGame>>,
}

impl Match {
    pub fn new(turns: u32) -> Self {
        Self::of(header(MANY), script(turns))
    }

    pub fn of(header: Header, turns: Vec<Turn<Order>>) -> Self {
        let mut simulation = Simulation::new(&header.setup).unwrap();
        let mut states = vec![simulation.snapshot().clone()];
        for turn in &turns {
            simulation.run_turn(turn);
            states.push(simulation.snapshot().clone());
        }
        Self { header, simulation, turns, states }
    }

    pub fn checksum(&self, turns: u32) -> u64 {
        self.states[turns as usize].checksum()
    }

    pub fn recorder(&self) -> Recorder<TestGame> {
        Recorder::new(Destination::Log(Log::memory()), self.header.clone())
    }

    pub fn record(&self, recorder: &mut Recorder<TestGame>, turns: std::ops::Range<usize>) {
        for number in turns {
            let after = &self.states[number + 1];
            recorder.record(self.simulation.game(), &self.turns[number], after.checksum(), after);
        }
    }

    /// Records the turns from `first` on, and the end.
    pub fn finish(&self, recorder: &mut Recorder<TestGame>, first: usize) -> Log {
        self.record(recorder, first..self.turns.len());
        recorder.finish(self.simulation.game(), self.simulation.snapshot());
        assert!(recorder.take_error().is_none());
        recorder.log().unwrap().clone()
    }

    pub fn log(&self) -> Log {
        self.finish(&mut self.recorder(), 0)
    }

    /// The file's bytes, and its length after the header and after each turn.
    pub fn bytes(&self) -> (Vec<u8>, Vec<usize>) {
        let mut recorder = self.recorder();
        let length =
            |recorder: &Recorder<TestGame>| recorder.log().unwrap().to_bytes().unwrap().len();
        let mut lengths = vec![length(&recorder)];
        for number in 0..self.turns.len() {
            self.record(&mut recorder, number..number + 1);
            lengths.push(length(&recorder));
        }
        (self.finish(&mut recorder, 0).to_bytes().unwrap(), lengths)
    }
}

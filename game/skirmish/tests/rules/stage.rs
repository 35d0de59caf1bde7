//! Sets up a position to play from.

use warstep_engine::{Game, Id, Rng, Seat, Setup, Simulation, Turn, Vec2, ratio};
use warstep_skirmish::{
    Choices, Command, DEFAULT_CONTENT, Ground, Happening, KindId, Map, MatchState, Means, Order,
    Scenario, Script, Skirmish, Source, UnitView,
};

pub const SIDE: i32 = 100;

/// Two enemy seats with 2,000 ore, on a field of `SIDE` cells. Their bases stand far below it,
/// behind a lake, and seat 0's has three ore fields.
pub struct Stage {
    setup: Setup,
    game: Skirmish,
    state: MatchState,
    rng: Rng,
}

impl Stage {
    pub fn open() -> Self {
        Self::new(0, |_| true)
    }

    pub fn new(seed: u64, is_open: impl Fn([i32; 2]) -> bool) -> Self {
        let mut map = Map::open("Stage", SIDE as u32, SIDE as u32 + 50);
        for cell in (0..SIDE + 20).flat_map(|y| (0..SIDE).map(move |x| [x, y])) {
            if cell[1] >= SIDE || !is_open(cell) {
                map.set(cell, Ground::Water);
            }
        }
        (map.starts, map.ore) = (vec![[15, 135], [90, 135]], vec![[6, 133], [6, 135], [6, 137]]);
        let content = DEFAULT_CONTENT.replace("starting_workers =", "starting_workers = 0 #");
        let content = content.replace("starting_ore =", "starting_ore = 2000 #");
        let content = content.replace("ore_in_a_field =", "ore_in_a_field = 100 #");
        let source = |text| Some(Source { name: "stage".into(), text });
        let mut setup = Setup::new(seed, 2);
        Choices { map: source(map.to_string()), content: source(content), scenario: None }
            .apply(&mut setup)
            .unwrap();
        let (game, state) = Skirmish::start(&setup).unwrap();
        Self { setup, game, state, rng: Rng::new(seed) }
    }

    pub fn put(&mut self, seat: u8, name: &str, [x, y]: [i32; 2]) -> Id {
        self.put_at(seat, name, Vec2::cell_centre([x, y]))
    }

    fn put_at(&mut self, seat: u8, name: &str, at: Vec2) -> Id {
        let (content, kind) = (&self.game.rules().content, kind(&self.game, name));
        match content[kind].is_building() {
            true => self.state.spawn_building(content, Seat(seat), kind, at, true),
            false => self.state.spawn_unit(content, Seat(seat), kind, at),
        }
    }

    /// A roughly square crowd, a little different for each seed.
    pub fn crowd(&mut self, seat: u8, name: &str, count: i32, centre: [i32; 2]) -> Vec<Id> {
        let side = (count - 1).isqrt() + 1;
        let spacing = self.game.rules().content[kind(&self.game, name)].radius * 2 + ratio(1, 5);
        let mut place = |number: i32| {
            let jitter = Vec2::whole(self.rng.between(-8, 9), self.rng.between(-8, 9)) / 64;
            let spot = Vec2::whole(number % side - side / 2, number / side - side / 2) * spacing;
            self.put_at(seat, name, Vec2::cell_centre(centre) + spot + jitter)
        };
        (0..count).map(&mut place).collect()
    }

    pub fn play(self) -> Play {
        let mut simulation = Simulation::from_parts(self.setup, self.game, self.state);
        simulation.keep_effects(true);
        Play { simulation, pending: Vec::new(), happened: Vec::new() }
    }
}

pub fn kind(game: &Skirmish, name: &str) -> KindId {
    game.rules().content.kinds().find(|(_, kind)| kind.name == name).unwrap().0
}

pub fn at(x: i32, y: i32) -> Vec2 {
    Vec2::cell_centre([x, y])
}

pub fn scenario(script: Script, units: u32, seed: u64) -> Setup {
    let mut setup = Setup::new(seed, 2);
    Choices { scenario: Some(Scenario { script, units }), ..Choices::default() }
        .apply(&mut setup)
        .unwrap();
    setup
}

pub struct Play {
    pub simulation: Simulation<Skirmish>,
    pending: Vec<(Seat, Command)>,
    pub happened: Vec<Happening>,
}

impl Play {
    pub fn command(&mut self, seat: u8, command: Command) {
        self.pending.push((Seat(seat), command));
    }

    pub fn order(&mut self, units: &[Id], order: Order) {
        self.command(
            units[0].owner().0,
            Command::Order { units: units.iter().copied().collect(), order, queued: false },
        );
    }

    pub fn queue(&mut self, units: &[Id], order: Order) {
        self.command(
            units[0].owner().0,
            Command::Order { units: units.iter().copied().collect(), order, queued: true },
        );
    }

    pub fn turn(&mut self) {
        let turn = Turn::of_commands(self.pending.drain(..));
        for _ in 0..4 {
            self.simulation.tick(&turn);
            self.happened.extend(self.simulation.effects(None).map(|effect| effect.what));
        }
    }

    pub fn seconds(&mut self, seconds: u32) {
        (0..seconds * 5).for_each(|_| self.turn());
    }

    /// Plays until `holds`, and says whether that was within `seconds`.
    pub fn until(&mut self, seconds: u32, mut holds: impl FnMut(&mut Self) -> bool) -> bool {
        (0..seconds * 5).any(|_| {
            self.turn();
            holds(self)
        })
    }

    /// Those of `ids` that are alive, in that order.
    pub fn units(&mut self, ids: &[Id]) -> Vec<UnitView> {
        let all: std::collections::BTreeMap<_, _> =
            self.simulation.view(None).units.into_iter().map(|it| (it.id, it)).collect();
        ids.iter().filter_map(|id| all.get(id).copied()).collect()
    }

    pub fn unit(&mut self, id: Id) -> UnitView {
        self.units(&[id])[0]
    }

    pub fn of_kind(&mut self, name: &str) -> Vec<UnitView> {
        let kind = self.kind(name);
        self.simulation.view(None).units.into_iter().filter(|unit| unit.kind == kind).collect()
    }

    pub fn kind(&self, name: &str) -> KindId {
        kind(self.simulation.game(), name)
    }

    pub fn are_idle(&mut self, ids: &[Id]) -> bool {
        self.units(ids).iter().all(|unit| unit.order == Some(Order::Stop))
    }

    pub fn means(&mut self) -> Means {
        self.simulation.view(Some(Seat(0))).seats[0].means.unwrap()
    }
}

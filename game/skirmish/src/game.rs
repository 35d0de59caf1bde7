//! The skirmish as a [`Game`]: its start, and its tick as a list of systems.

use std::collections::BTreeMap;

use warstep_engine::rts::{Fog, Grid, Paths, Watchers};
use warstep_engine::state::DecodeError;
use warstep_engine::{
    Bot, Game, Id, Modules, Outcome, Rng, Seat, Setup, SetupError, Tick, Vec2, World, num,
};

use crate::bot::{Brain, NORMAL, Outsider};
use crate::scenario::{self, Drill, DrillBot};
use crate::state::{MatchState, Ore, SeatState, Team, Unit};
use crate::systems::{self, Building, Deeds, Numbering};
use crate::{BOT_LEVELS, Command, Effect, Happening, Order, Rules, View};

/// The rules of the skirmish, with their caches.
#[derive(Debug)]
pub struct Skirmish {
    pub(crate) rules: Rules,
    pub(crate) seats: usize,
    pub(crate) paths: Paths,
    pub(crate) grid: Grid,
    pub(crate) numbering: Numbering,
    /// The buildings, as of the last survey.
    pub(crate) buildings: Vec<Building>,
    /// What units have decided on this tick, for the later systems to carry out.
    pub(crate) deeds: Deeds,
    /// Those who have been killed on this tick.
    pub(crate) dead: Vec<Id>,
    pub(crate) watchers: Vec<Watchers>,
}

impl Skirmish {
    /// The map and the content.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The pathfinder, with the buildings as of the last tick.
    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    /// Gives each seat a base, and workers that are already on their way to the ore.
    fn place_seats(&mut self, state: &mut MatchState, setup: &Setup) -> Result<(), SetupError> {
        let placed =
            self.rules.first_bases(setup.players.len()).map_err(|error| SetupError(error.cause))?;
        let content = &self.rules.content;
        for (seat, site) in setup.seats().zip(&placed) {
            state.spawn_building(content, seat, content.base, site.centre(), true);
        }
        self.survey(state);
        for (seat, site) in setup.seats().zip(placed) {
            let mut fields: Vec<_> =
                self.fields(state).filter(|(_, at)| at.is_within(num(15), site.centre())).collect();
            fields.sort_by_key(|(_, at)| (*at - site.centre()).length_squared_bits());
            for worker in 0..self.rules.content.starting_workers as usize {
                let field = fields.get(worker % fields.len().max(1));
                let door = self.door(site, field.map_or(Vec2::ZERO, |&(_, at)| at));
                let id =
                    state.spawn_unit(&self.rules.content, seat, self.rules.content.worker, door);
                state
                    .assign(id, field.map_or(Order::Stop, |&(field, _)| Order::Mine(field)).into());
            }
        }
        Ok(())
    }
}

fn empty_state(rules: &Rules, setup: &Setup) -> MatchState {
    let Rules { content, map, scenario } = rules;
    let mut rng = Rng::new(setup.seed);
    let seats = setup.players.iter().map(|player| SeatState {
        team: player.team,
        ore: content.starting_ore,
        defeated: false,
        away_since: None,
        brain: player.bot.map(|level| Brain::new(level, rng.next_u64())),
        mined: 0,
        made: vec![0; content.kinds().count()],
        lost: vec![0; content.kinds().count()],
    });
    let seats: Vec<_> = seats.collect();
    let full = if scenario.is_some() { 0 } else { content.ore_in_a_field as u16 };
    let team = Team {
        fog: Fog::new([map.width, map.height]),
        remembered: BTreeMap::new(),
        ore_seen: vec![full; map.ore.len()],
    };
    MatchState {
        world: World::default(),
        rng,
        queued: BTreeMap::new(),
        shots: Vec::new(),
        ore: vec![Ore { left: full, free_at: 0 }; map.ore.len()],
        teams: vec![team; seats.iter().map(|seat| usize::from(seat.team) + 1).max().unwrap_or(0)],
        seats,
        drill: Drill::default(),
        ticks: 0,
        last_activity: 0,
        outcome: None,
    }
}

impl Game for Skirmish {
    const NAME: &'static str = "skirmish";
    const RULES_VERSION: u32 = 1;
    const APPLICATION: &'static str = "Warstep";
    const SIMULATES_BOTS: bool = true;
    const MODULES: Modules<Self> = warstep_engine::modules!["rules/skirmish-1.wasm"];

    type State = MatchState;
    type Command = Command;
    type View = View;
    type Effect = Effect;

    fn start(setup: &Setup) -> Result<(Self, MatchState), SetupError> {
        if setup
            .players
            .iter()
            .any(|player| player.bot.is_some_and(|level| usize::from(level) >= BOT_LEVELS.len()))
        {
            return Err(SetupError(format!(
                "a bot's level must be one of {}",
                BOT_LEVELS.join(", ")
            )));
        }
        let rules = Rules::from_setup(setup)?;
        let mut state = empty_state(&rules, setup);
        let size = [rules.map.width, rules.map.height];
        let mut game = Self {
            seats: setup.players.len(),
            paths: Paths::new(rules.map.terrain()),
            grid: Grid::new(size),
            numbering: Numbering::default(),
            buildings: Vec::new(),
            deeds: Deeds::default(),
            dead: Vec::new(),
            watchers: vec![Watchers::new(size); state.teams.len()],
            rules,
        };
        match game.rules.scenario {
            Some(scenario) => scenario.populate(&mut game, &mut state)?,
            None => game.place_seats(&mut state, setup)?,
        }
        game.deeds = Deeds::default();
        systems::fog::reveal(&mut game, &mut state, &Default::default());
        Ok((game, state))
    }

    fn step(&mut self, state: &mut MatchState, tick: &mut Tick<'_, Self>) {
        self.survey(state);
        tick.system("commands", self, state, systems::commands::run);
        tick.system("bots", self, state, systems::bots::run);
        tick.system("scenario", self, state, scenario::run);
        tick.system("grid", self, state, systems::index::run);
        tick.system("think", self, state, systems::think::run);
        tick.system("paths", self, state, systems::routes::run);
        tick.system("steering", self, state, systems::movement::steer);
        tick.system("movement", self, state, systems::movement::walk);
        tick.system("shots", self, state, systems::shots::run);
        tick.system("economy", self, state, systems::economy::run);
        tick.system("deaths", self, state, systems::deaths::run);
        tick.system("fog", self, state, systems::fog::run);
        tick.system("victory", self, state, systems::victory::run);
        state.ticks = state.ticks.wrapping_add(1);
    }

    fn view(&mut self, state: &MatchState, seat: Option<Seat>) -> View {
        systems::observe::view(&self.rules, state, seat)
    }

    fn outcome(&self, state: &MatchState) -> Option<Outcome> {
        state.outcome
    }

    fn shows(&self, state: &MatchState, seat: Seat, effect: &Effect) -> bool {
        let allied = state.team_of(seat) == state.team_of(effect.seat);
        match effect.what {
            Happening::Refused(_) => seat == effect.seat,
            Happening::Hurt | Happening::Finished => allied,
            Happening::Died => allied || state.sees(seat, effect.at),
            Happening::Fired | Happening::Landed => state.sees(seat, effect.at),
        }
    }

    fn validate(&self, state: &MatchState) -> Result<(), DecodeError> {
        crate::validate::state(self, state)
    }

    fn units(&self, state: &MatchState) -> u32 {
        state.world.len() as u32
    }

    fn statistics(&self, state: &MatchState, seat: Seat) -> Vec<(String, i64)> {
        systems::observe::statistics(&self.rules.content, state, seat)
    }

    fn inspect(&self, state: &MatchState, id: Id) -> Option<Vec<(&'static str, String)>> {
        state.world.inspect(id)
    }

    fn bot(&self, seat: Seat, seed: u64) -> Option<Box<dyn Bot<Self>>> {
        Some(match self.rules.scenario {
            Some(_) => Box::new(DrillBot::new(&self.rules.map, seat, seed)),
            None => Box::new(Outsider::new(self.rules.clone(), Brain::new(NORMAL, seed))),
        })
    }

    fn corrupt(&self, state: &mut MatchState) -> bool {
        let sturdiest =
            state.world.query_mut::<&mut Unit>().into_iter().max_by_key(|unit| unit.health);
        sturdiest.filter(|unit| unit.health > 1).map(|unit| unit.health -= 1).is_some()
    }
}

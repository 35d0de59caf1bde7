//! The computer player: a function from a view and its own memory to commands.

mod army;
mod counters;
mod economy;
mod sites;

use std::collections::BTreeMap;

use warstep_engine::{Bot, Id, Rng, Seat, State, Vec2};

use crate::{BuildingView, Command, Kind, KindId, Means, Order, Rules, Skirmish, UnitView, View};

/// The names of the levels that [`Player::bot`](warstep_engine::Player::bot) can have.
pub const BOT_LEVELS: [&str; 3] = ["easy", "normal", "hard"];
pub(crate) const NORMAL: u8 = 1;

/// How well a level plays. No level sees or is given more than a person would be.
struct Skill {
    think_ticks: u32,
    workers: usize,
    /// The most bases with ore that it runs at once.
    mines: usize,
    /// How many workers keep one production building busy.
    workers_a_producer: usize,
    /// How many times in a hundred it picks a unit to counter what it has seen.
    counters_percent: u32,
    /// Whether it leaves a fight that it is losing, and puts its army first when it is behind.
    is_careful: bool,
    /// The least worth of the army with which it first attacks.
    attack_worth: u32,
}

const SKILLS: [Skill; 3] = [
    Skill {
        think_ticks: 60,
        workers: 9,
        mines: 1,
        workers_a_producer: 7,
        counters_percent: 10,
        is_careful: false,
        attack_worth: 1800,
    },
    Skill {
        think_ticks: 30,
        workers: 15,
        mines: 1,
        workers_a_producer: 7,
        counters_percent: 40,
        is_careful: true,
        attack_worth: 2400,
    },
    Skill {
        think_ticks: 15,
        workers: 29,
        mines: 2,
        workers_a_producer: 6,
        counters_percent: 60,
        is_careful: true,
        attack_worth: 3600,
    },
];

/// A bot's memory.
#[derive(Clone, Debug, State)]
pub(crate) struct Brain {
    level: u8,
    rng: Rng,
    next_thought: u32,
    /// The enemy fighters that it has seen, and when.
    sightings: BTreeMap<Id, (KindId, u32)>,
    scouted: bool,
    /// What it is saving up to train.
    next_unit: Option<KindId>,
    attacking: bool,
    /// The place that its attack goes by, and the tick on which it gives up on that.
    detour: Option<(Vec2, u32)>,
    /// The worth of the army with which it next attacks.
    attack_worth: u32,
    /// Where it last sent its army, and when.
    last_order: (Vec2, u32),
    /// Where it looks for the enemy when it knows of no building.
    search: Option<Vec2>,
}

impl Brain {
    pub fn new(level: u8, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        Self {
            level,
            next_thought: rng.below(15),
            sightings: BTreeMap::new(),
            scouted: false,
            next_unit: None,
            attacking: false,
            detour: None,
            attack_worth: SKILLS[usize::from(level)].attack_worth + rng.below(1200),
            last_order: (Vec2::ZERO, 0),
            search: None,
            rng,
        }
    }

    pub fn is_sound(&self) -> bool {
        usize::from(self.level) < SKILLS.len()
    }

    pub fn is_due(&self, tick: u32) -> bool {
        tick >= self.next_thought
    }

    pub fn think(&mut self, rules: &Rules, view: &View) -> Vec<Command> {
        let skill = &SKILLS[usize::from(self.level)];
        self.next_thought = view.tick.saturating_add(skill.think_ticks);
        let Some(mut plan) = Plan::new(self, skill, rules, view) else { return Vec::new() };
        plan.note_sightings();
        plan.scout();
        plan.mine();
        plan.spend();
        plan.command_army();
        plan.commands
    }
}

/// One round of thought: the view sorted out, and the commands so far.
struct Plan<'a> {
    brain: &'a mut Brain,
    skill: &'a Skill,
    rules: &'a Rules,
    view: &'a View,
    seat: Seat,
    /// What is left to spend after the commands so far.
    means: Means,
    /// The oldest base, or any building once that is gone.
    home: Vec2,
    workers: Vec<&'a UnitView>,
    army: Vec<&'a UnitView>,
    buildings: Vec<(&'a UnitView, &'a BuildingView)>,
    enemies: Vec<&'a UnitView>,
    commands: Vec<Command>,
}

impl<'a> Plan<'a> {
    fn new(
        brain: &'a mut Brain,
        skill: &'a Skill,
        rules: &'a Rules,
        view: &'a View,
    ) -> Option<Self> {
        let seat = view.seat?;
        let (means, team) = (view.seats[seat.index()].means?, view.seats[seat.index()].team);
        let mut own: Vec<_> = view.units.iter().filter(|unit| unit.id.owner() == seat).collect();
        own.sort_unstable_by_key(|unit| unit.id);
        let those = |is: fn(&Kind) -> bool| {
            own.iter().copied().filter(move |unit| is(&rules.content[unit.kind]))
        };
        let works = |unit: &'a UnitView| {
            Some((unit, view.buildings.iter().find(|building| building.id == unit.id)?))
        };
        Some(Self {
            home: those(|kind| kind.is_base).chain(own.iter().copied()).next()?.position,
            workers: those(|kind| kind.mining.is_some()).collect(),
            army: those(Kind::is_fighter).collect(),
            buildings: those(Kind::is_building).filter_map(works).collect(),
            enemies: view
                .units
                .iter()
                .filter(|unit| view.seats[unit.id.owner().index()].team != team)
                .collect(),
            commands: Vec::new(),
            brain,
            skill,
            rules,
            view,
            seat,
            means,
        })
    }

    fn kind(&self, unit: &UnitView) -> &'a Kind {
        &self.rules.content[unit.kind]
    }

    fn map_centre(&self) -> Vec2 {
        self.rules.map.centre()
    }

    fn order(&mut self, units: impl IntoIterator<Item = &'a UnitView>, order: Order, queued: bool) {
        let units: warstep_engine::Ids = units.into_iter().map(|unit| unit.id).collect();
        if !units.is_empty() {
            self.commands.push(Command::Order { units, order, queued });
        }
    }
}

fn nearest<T>(
    items: impl IntoIterator<Item = T>,
    to: Vec2,
    place: impl Fn(&T) -> Vec2,
) -> Option<T> {
    items.into_iter().min_by_key(|item| (place(item) - to).length_squared_bits())
}

/// A brain that plays a peer's seat from outside the simulation.
pub(crate) struct Outsider {
    rules: Rules,
    brain: Brain,
}

impl Outsider {
    pub fn new(rules: Rules, brain: Brain) -> Self {
        Self { rules, brain }
    }
}

impl Bot<Skirmish> for Outsider {
    fn think(&mut self, view: &View) -> Vec<Command> {
        if self.brain.is_due(view.tick) { self.brain.think(&self.rules, view) } else { Vec::new() }
    }
}

//! The stress scenarios. They run the game's own rules and systems, with nothing switched off.

mod battle;
mod cross;
mod drill_bot;
mod march;

use std::fmt;
use std::str::FromStr;

pub use battle::replace;
pub use drill_bot::DrillBot;
use warstep_engine::{Id, Seat, Setup, SetupError, State, Vec2};

use crate::state::{Body, Drive, MatchState, Mind, Unit, basics};
use crate::systems::Tick;
use crate::{Content, KindId, Map, Skirmish};

/// The most units in a scenario.
pub const MAX_UNITS: u32 = 4_000_000;

/// What the units of a scenario do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    /// Armies of 250 fight in facing pairs, and the dead are replaced.
    Battle,
    /// Two allied blocks walk through each other.
    Cross,
    /// Groups of 200 walk between far places of a map.
    March,
}

impl FromStr for Script {
    type Err = SetupError;

    fn from_str(name: &str) -> Result<Self, SetupError> {
        let known = [Self::Battle, Self::Cross, Self::March]
            .into_iter()
            .find(|script| script.to_string() == name);
        known.ok_or_else(|| {
            SetupError(format!("the scenario must be battle, cross or march, not {name:?}"))
        })
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["battle", "cross", "march"][*self as usize])
    }
}

/// A stress scenario that takes the place of the skirmish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// What the units do.
    pub script: Script,
    /// How many there are.
    pub units: u32,
}

impl Scenario {
    pub(crate) fn from_setup(setup: &Setup) -> Result<Option<Self>, SetupError> {
        let Some(name) = setup.options.get("scenario") else { return Ok(None) };
        let units = setup.options.get("units").map_or("1000", String::as_str);
        match units.parse() {
            Ok(units @ 2..=MAX_UNITS) => Ok(Some(Self { script: name.parse()?, units })),
            _ => Err(SetupError(format!("the units must be from 2 to {MAX_UNITS}, not {units:?}"))),
        }
    }

    /// The map that the scenario makes for itself, unless it is given one.
    pub(crate) fn own_map(self, setup: &Setup) -> Option<Map> {
        match self.script {
            Script::Battle => Some(battle::map(self.units, setup.seed)),
            Script::Cross => Some(cross::map(self.units)),
            Script::March => None,
        }
    }

    pub(crate) fn populate(
        self,
        game: &mut Skirmish,
        state: &mut MatchState,
    ) -> Result<(), SetupError> {
        let mix = mix(&game.rules.content);
        if mix.is_empty() {
            return Err(SetupError(
                "a scenario needs content with a unit that moves and fights".into(),
            ));
        }
        // One more, for a replacement.
        state.world.reserve::<(Id, Unit, Body, Drive, Mind, Member)>(self.units + 1);
        match self.script {
            Script::Battle => battle::populate(game, state, self.units, &mix),
            Script::Cross => cross::populate(game, state, self.units, mix[0]),
            Script::March => march::populate(game, state, self.units, &mix),
        }
    }
}

/// Each fighting kind, more often the less supply it takes.
fn mix(content: &Content) -> Vec<KindId> {
    let fighters = content.kinds().filter(|(_, kind)| kind.is_fighter());
    fighters.flat_map(|(id, kind)| vec![id; (6 / kind.supply.clamp(1, 6)) as usize]).collect()
}

/// Says which army or group of a scenario a unit belongs to.
#[derive(Clone, Copy, Debug, State)]
pub struct Member {
    army: u32,
}

#[derive(Clone, Copy, Debug, State)]
struct Army {
    seat: Seat,
    goal: Vec2,
    /// In a battle, where replacements appear.
    rear: Vec2,
    /// In a march, the length of its route in cells.
    route_cells: u32,
}

/// The state of a scenario.
#[derive(Clone, Debug, Default, State)]
pub(crate) struct Drill {
    armies: Vec<Army>,
    arrived: u32,
}

impl Drill {
    pub fn is_sound(&self, seats: usize) -> bool {
        self.armies.iter().all(|army| army.seat.index() < seats)
    }

    pub fn has(&self, member: Member) -> bool {
        (member.army as usize) < self.armies.len()
    }
}

pub(crate) fn run(game: &mut Skirmish, state: &mut MatchState, _: &mut Tick<'_>) {
    match game.rules.scenario.map(|scenario| scenario.script) {
        Some(Script::Battle) => battle::run(game, state),
        Some(Script::March) => march::run(game, state),
        Some(Script::Cross) | None => {}
    }
}

fn enlist(game: &Skirmish, state: &mut MatchState, army: u32, kind: KindId, position: Vec2) -> Id {
    let seat = state.drill.armies[army as usize].seat;
    let (unit, body, drive, mind) =
        basics(&game.rules.content, kind, state.team_of(seat), position);
    state.world.spawn(seat, (unit, body, drive, mind, Member { army }))
}

/// Figures that say whether a scenario is doing what it claims.
impl MatchState {
    /// How many units have a target in range.
    pub fn engaged(&self) -> usize {
        self.world.query::<&Drive>().iter().filter(|drive| drive.engaged).count()
    }

    /// How many units and buildings have been killed.
    pub fn deaths(&self) -> u64 {
        self.seats.iter().flat_map(|seat| &seat.lost).copied().map(u64::from).sum()
    }

    /// How many units of a march have arrived within twice the time of their route, plus 30 s.
    pub fn arrived(&self) -> u32 {
        self.drill.arrived
    }

    /// How many units of a march are still on their way and not yet late.
    pub fn marching(&self) -> usize {
        self.world.query::<&Member>().iter().len()
    }
}

//! Beacons: runners race through the fog to hold beacons, which give points and more runners.

#![warn(clippy::float_arithmetic)]

mod bot;
mod state;
mod systems;
mod view;

use serde::{Deserialize, Serialize};
use warstep_engine::rts::{Grid, Paths, Terrain, Watchers};
use warstep_engine::state::DecodeError;
use warstep_engine::{Bot, Game, Ids, Outcome, Seat, Setup, SetupError, Tick, Vec2};

pub use state::Field;
pub use systems::REACH;
pub use view::View;

/// The map's width and height, in cells.
pub const SIZE: [u32; 2] = [64, 48];
/// The points that win.
pub const GOAL: u32 = 200;

/// Whether a cell can be walked on. Two walls cross the map, each with three gates.
pub fn is_open([x, y]: [i32; 2]) -> bool {
    !matches!((x, y % 16), (20..22 | 42..44, 0..5 | 11..))
}

/// What a seat can ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Sends runners to a place.
    Send(Ids, Vec2),
}

/// The rules. They hold only what never changes, and caches.
pub struct Beacons {
    teams: Vec<u8>,
    paths: Paths,
    grid: Grid,
    watchers: Watchers,
}

warstep_engine::export_module!(Beacons);

impl Game for Beacons {
    const NAME: &'static str = "beacons";
    const RULES_VERSION: u32 = 1;
    type State = Field;
    type Command = Command;
    type View = View;
    /// Where a beacon has just changed hands.
    type Effect = Vec2;

    fn start(setup: &Setup) -> Result<(Self, Field), SetupError> {
        let game = Self {
            teams: setup.players.iter().map(|player| player.team).collect(),
            paths: Paths::new(Terrain::new(SIZE[0], SIZE[1], is_open)),
            grid: Grid::new(SIZE),
            watchers: Watchers::new(SIZE),
        };
        Ok((game, Field::new(setup)))
    }

    fn step(&mut self, field: &mut Field, tick: &mut Tick<'_, Self>) {
        tick.system("obey", self, field, systems::obey);
        tick.system("walk", self, field, systems::walk);
        tick.system("capture", self, field, systems::capture);
        tick.system("score", self, field, systems::score);
        tick.system("recruit", self, field, systems::recruit);
        tick.system("look", self, field, systems::look);
    }

    fn view(&mut self, field: &Field, seat: Option<Seat>) -> View {
        View::of(field, seat)
    }

    fn outcome(&self, field: &Field) -> Option<Outcome> {
        let winner = systems::leader(&field.scores).map(|seat| self.teams[seat.index()]);
        field.scores.iter().any(|&score| score >= GOAL).then_some(Outcome { winner })
    }

    fn shows(&self, field: &Field, seat: Seat, place: &Vec2) -> bool {
        field.fogs[seat.index()].visible.has(place.cell())
    }

    fn validate(&self, field: &Field) -> Result<(), DecodeError> {
        field.is_sound(self.teams.len()).then_some(()).ok_or(DecodeError::Invalid("field"))
    }

    fn bot(&self, seat: Seat, seed: u64) -> Option<Box<dyn Bot<Self>>> {
        Some(Box::new(bot::new(seat, seed)))
    }
}

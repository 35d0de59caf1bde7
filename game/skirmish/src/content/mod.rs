//! The kinds of unit and building, and the other numbers of the rules.

mod file;

use std::ops::Index;

use serde::{Deserialize, Serialize};
use warstep_engine::{Num, State};

use crate::FileError;

/// The text of the content that a match uses unless the host gives another.
pub const DEFAULT_CONTENT: &str = include_str!("../../content/default.toml");

/// Names a [`Kind`] by its position in the content file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, State, Serialize, Deserialize,
)]
pub struct KindId(pub u8);

/// Everything in a content file, in cells and ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    /// The ore that each seat starts with.
    pub starting_ore: u32,
    /// The workers that each seat starts with.
    pub starting_workers: u32,
    /// The most supply that a seat's buildings can give.
    pub supply_limit: u32,
    /// The ore in each field at the start.
    pub ore_in_a_field: u32,
    /// How far an idle unit follows an enemy before it goes back.
    pub chase: Num,
    /// The kind that each seat starts with one of.
    pub base: KindId,
    /// The kind of the starting workers.
    pub worker: KindId,
    kinds: Vec<Kind>,
}

impl Content {
    /// Reads a content file.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        file::parse(text)
    }

    /// Every kind, in the order of the file.
    pub fn kinds(&self) -> impl Iterator<Item = (KindId, &Kind)> + Clone {
        self.kinds.iter().zip(0..).map(|(kind, index)| (KindId(index), kind))
    }

    /// The kind with that id, if there is one. Indexing panics instead.
    pub fn get(&self, id: KindId) -> Option<&Kind> {
        self.kinds.get(usize::from(id.0))
    }

    /// The kinds that `maker` trains or builds.
    pub fn made_by(&self, maker: KindId) -> impl Iterator<Item = (KindId, &Kind)> {
        self.kinds().filter(move |(_, kind)| kind.made_by == Some(maker))
    }
}

impl Index<KindId> for Content {
    type Output = Kind;

    #[inline]
    fn index(&self, id: KindId) -> &Kind {
        &self.kinds[usize::from(id.0)]
    }
}

/// A kind of unit or building.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Its name. It is the file author's text.
    pub name: String,
    /// A line for its tooltip.
    pub about: String,
    /// How it is drawn.
    pub shape: Shape,
    /// The default key that makes one.
    pub key: Option<char>,
    /// The building that trains it, or the worker that builds it.
    pub made_by: Option<KindId>,
    /// A finished building that the seat must have first.
    pub needs: Option<KindId>,
    /// Its price in ore.
    pub cost: u32,
    /// The supply that it takes.
    pub supply: u32,
    /// The supply that it gives once finished.
    pub gives_supply: u32,
    /// The time to train or build it.
    pub build_ticks: u32,
    /// Its full health.
    pub health: u16,
    /// The class of armour that weapons' bonuses name.
    pub armour: String,
    /// How far it sees.
    pub sight: Num,
    /// The radius of a unit, or half the side of a building.
    pub radius: Num,
    /// Cells in a tick. Zero for a building.
    pub speed: Num,
    /// The side of a building in cells. Zero for a unit.
    pub size: u8,
    /// Whether it takes in ore and keeps its side in the match.
    pub is_base: bool,
    /// How it mines, if it is a worker.
    pub mining: Option<Mining>,
    /// What it fires.
    pub weapon: Option<Weapon>,
}

impl Kind {
    /// Whether it stands on a footprint and never moves.
    #[inline]
    pub fn is_building(&self) -> bool {
        self.size > 0
    }

    /// Whether it belongs in an army: it moves, has a weapon and does not mine.
    #[inline]
    pub fn is_fighter(&self) -> bool {
        !self.is_building() && self.weapon.is_some() && self.mining.is_none()
    }
}

/// The silhouettes that the window can draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is named for what it looks like")]
pub enum Shape {
    Worker,
    Infantry,
    Lancer,
    Raider,
    Tank,
    Artillery,
    Base,
    Depot,
    Barracks,
    Factory,
    Turret,
}

/// How a worker mines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mining {
    /// The ore that it carries on one trip.
    pub load: u16,
    /// The time to dig one load.
    pub ticks: u16,
}

/// A weapon. Ranges run from the shooter's centre to the target's edge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weapon {
    /// The damage of one hit before any bonus.
    pub damage: u16,
    /// How far it reaches.
    pub range: Num,
    /// It cannot fire at anything nearer than this.
    pub min_range: Num,
    /// The time between shots.
    pub reload_ticks: u16,
    /// Cells that a shot flies in a tick.
    pub shot_speed: Num,
    /// The radius of the blast. A shot with none follows its target.
    pub splash: Num,
    damage_by_kind: Vec<u16>,
}

impl Weapon {
    /// The damage of one hit on a kind, with its bonus.
    #[inline]
    pub fn damage_to(&self, kind: KindId) -> u16 {
        self.damage_by_kind[usize::from(kind.0)]
    }
}

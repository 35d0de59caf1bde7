//! Maps: the ground, the ore fields and where each seat starts.

mod generate;
mod queries;
mod text;

pub use queries::Query;
use warstep_engine::Vec2;
use warstep_engine::rts::Terrain;

/// The maps that come with the game, as a name for `--map` and the text, from the smallest up.
pub const MAPS: &[(&str, &str)] = &[
    ("fords", include_str!("../../maps/fords.map")),
    ("highlands", include_str!("../../maps/highlands.map")),
    ("crossroads", include_str!("../../maps/crossroads.map")),
    ("octagon", include_str!("../../maps/octagon.map")),
];

/// What covers one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    /// Open.
    Grass,
    /// Open. It only looks different.
    Sand,
    /// Blocked.
    Rock,
    /// Blocked.
    Water,
    /// Blocked.
    Trees,
}

impl Ground {
    /// Whether units can walk and build on it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Grass | Self::Sand)
    }
}

/// A map. Its `Display` is the text that [`Map::parse`] reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map {
    /// Its name. It is the file author's text.
    pub name: String,
    /// The width in cells.
    pub width: u32,
    /// The height in cells.
    pub height: u32,
    /// Each cell, a row at a time.
    pub ground: Vec<Ground>,
    /// The cell at the middle of each seat's first base.
    pub starts: Vec<[i32; 2]>,
    /// The cell of each ore field.
    pub ore: Vec<[i32; 2]>,
}

impl Map {
    /// Open grass, with no starts and no ore.
    pub fn open(name: &str, width: u32, height: u32) -> Self {
        let ground = vec![Ground::Grass; (width * height) as usize];
        Self { name: name.to_owned(), width, height, ground, starts: Vec::new(), ore: Vec::new() }
    }

    /// The middle of the map.
    pub fn centre(&self) -> Vec2 {
        Vec2::whole(self.width as i32, self.height as i32) / 2
    }

    /// What covers a cell. Off the map it is rock.
    #[inline]
    pub fn at(&self, cell: [i32; 2]) -> Ground {
        self.index(cell).map_or(Ground::Rock, |index| self.ground[index])
    }

    /// Covers a cell, if it is on the map.
    pub fn set(&mut self, cell: [i32; 2], ground: Ground) {
        if let Some(index) = self.index(cell) {
            self.ground[index] = ground;
        }
    }

    /// The open and blocked cells, before any building or ore field.
    pub fn terrain(&self) -> Terrain {
        Terrain::new(self.width, self.height, |cell| self.at(cell).is_open())
    }

    #[inline]
    fn index(&self, cell: [i32; 2]) -> Option<usize> {
        let [x, y] = cell.map(|c| c as u32);
        (x < self.width && y < self.height).then(|| (y * self.width + x) as usize)
    }
}

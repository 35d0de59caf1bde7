//! What each team can see, and what it has seen.

use serde::{Deserialize, Serialize};

use crate::{Num, State, Vec2};

/// The side of a fog tile, in cells.
pub const FOG_TILE: u32 = 2;

/// The longest sight, in tiles.
const MAX_RADIUS: usize = 16;

/// One bit for each fog tile of a map.
#[derive(Clone, Debug, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Tiles {
    row_words: u32,
    words: Vec<u64>,
}

impl Tiles {
    fn new(map_size: [u32; 2]) -> Self {
        let [columns, rows] = map_size.map(|cells| cells.div_ceil(FOG_TILE));
        let row_words = columns.div_ceil(64);
        Self { row_words, words: vec![0; (row_words * rows) as usize] }
    }

    #[inline]
    fn locate(&self, cell: [i32; 2]) -> (usize, u64) {
        let [x, y] = cell.map(|c| u64::from(c as u32 / FOG_TILE));
        let word = if x / 64 < u64::from(self.row_words) {
            y * u64::from(self.row_words) + x / 64
        } else {
            u64::MAX
        };
        (word.try_into().unwrap_or(usize::MAX), 1 << (x % 64))
    }

    /// Whether the tile that holds a map cell is set.
    #[inline]
    pub fn has(&self, cell: [i32; 2]) -> bool {
        let (word, bit) = self.locate(cell);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// Sets a disc around each tile of one word, all 64 at once.
    fn set_discs(&mut self, word: usize, centres: u64, radius: usize) {
        let row_words = self.row_words as usize;
        let (row, column) = (word / row_words, word % row_words);
        let (mut spread, mut half_width) = (u128::from(centres) << 32, 0);
        for dy in (0..=radius).rev() {
            while (half_width + 1) * (half_width + 1) + dy * dy <= radius * (radius + 1) {
                spread |= spread << 1 | spread >> 1;
                half_width += 1;
            }
            for y in [row.checked_sub(dy), Some(row + dy)].into_iter().flatten() {
                let Some(words) = self.words.get_mut(y * row_words..(y + 1) * row_words) else {
                    continue;
                };
                words[column] |= (spread >> 32) as u64;
                if column > 0 {
                    words[column - 1] |= (spread << 32) as u64;
                }
                if let Some(next) = words.get_mut(column + 1) {
                    *next |= (spread >> 96) as u64;
                }
            }
        }
    }
}

/// What one team sees and has seen. Walls do not block sight.
#[derive(Clone, Debug, PartialEq, Eq, State, Serialize, Deserialize)]
pub struct Fog {
    /// The tiles in sight.
    pub visible: Tiles,
    /// The tiles that have ever been in sight.
    pub explored: Tiles,
}

impl Fog {
    /// Fog over the whole of a map.
    pub fn new(map_size: [u32; 2]) -> Self {
        Self { visible: Tiles::new(map_size), explored: Tiles::new(map_size) }
    }

    /// Whether this is the fog of a map of that size, for [`Game::validate`](crate::Game::validate).
    pub fn fits(&self, map_size: [u32; 2]) -> bool {
        let shape = |tiles: &Tiles| (tiles.row_words, tiles.words.len());
        [&self.visible, &self.explored].map(shape) == [shape(&Tiles::new(map_size)); 2]
    }

    /// Makes visible just what the watchers see, and forgets them.
    pub fn reveal(&mut self, watchers: &mut Watchers) {
        self.visible.words.fill(0);
        for (radius, tiles) in watchers.by_radius.iter_mut().enumerate() {
            for (word, centres) in tiles.iter_mut().flat_map(|tiles| &mut tiles.words).enumerate() {
                if *centres != 0 {
                    self.visible.set_discs(word, std::mem::take(centres), radius);
                }
            }
        }
        for (explored, visible) in self.explored.words.iter_mut().zip(&self.visible.words) {
            *explored |= visible;
        }
    }
}

/// The eyes of one team, gathered for [`Fog::reveal`]. It is scratch space, not state.
#[derive(Clone, Debug)]
pub struct Watchers {
    map_size: [u32; 2],
    by_radius: [Option<Tiles>; MAX_RADIUS + 1],
}

impl Watchers {
    /// Nobody watching a map of that size.
    pub fn new(map_size: [u32; 2]) -> Self {
        Self { map_size, by_radius: Default::default() }
    }

    /// Adds eyes that see for `sight` cells, up to 32.
    #[inline]
    pub fn add(&mut self, place: Vec2, sight: Num) {
        let radius =
            ((sight.to_bits().max(0) as u32).div_ceil(FOG_TILE << 16) as usize).min(MAX_RADIUS);
        let tiles = self.by_radius[radius].get_or_insert_with(|| Tiles::new(self.map_size));
        let (word, bit) = tiles.locate(place.cell());
        if let Some(word) = tiles.words.get_mut(word) {
            *word |= bit;
        }
    }
}

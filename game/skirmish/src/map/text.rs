//! The map as text: a few header lines, the line `map`, then one character for each cell.
//!
//! The Moving AI benchmark format is a special case of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use warstep_engine::rts::MAX_MAP_SIDE;

use super::{Ground, Map};
use crate::FileError;

const MAX_ORE_FIELDS: usize = 4096;

/// The characters of each ground. The first is the one that is written.
const LEGEND: [(Ground, &str); 5] = [
    (Ground::Grass, ".G"),
    (Ground::Sand, ",S"),
    (Ground::Rock, "#@O"),
    (Ground::Water, "~W"),
    (Ground::Trees, "T"),
];

/// The lines that are neither blank nor comments, each with its number.
pub(super) fn split_lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with("//"))
}

impl Map {
    /// Whether a map file has the header of a Moving AI benchmark, which has no starts.
    pub fn is_benchmark(text: &str) -> bool {
        split_lines(text).next().is_some_and(|(line, _)| line.starts_with("type"))
    }

    /// The number of the line of a map file that holds `row`, or with `None` of the line `map`.
    pub(crate) fn find_line(text: &str, row: Option<usize>) -> Option<usize> {
        let mut lines = split_lines(text).skip_while(|&(line, _)| line != "map");
        lines.nth(row.map_or(0, |row| row + 1)).map(|(_, number)| number)
    }

    /// Reads a map file.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let mut lines = split_lines(text);
        let mut map = Self::open("Unnamed", 0, 0);
        let mut stated = Vec::new();
        loop {
            let (line, number) =
                lines.next().ok_or_else(|| FileError::whole("the line `map` is missing"))?;
            match line.split_once(char::is_whitespace).unwrap_or((line, "")) {
                ("map", "") => break,
                ("name", name) => map.name = name.trim().chars().take(60).collect(),
                ("type", _) => {}
                (side @ ("width" | "height"), cells) => stated.push((side, cells.trim(), number)),
                (key, _) => {
                    let cause =
                        format!("expected `name`, `width`, `height` or `map`, found `{key:.20}`");
                    return Err(FileError::at(number, cause));
                }
            }
        }
        let mut starts = BTreeMap::new();
        for (row, number) in lines {
            map.read_row(row, &mut starts).map_err(|cause| FileError::at(number, cause))?;
        }
        if map.height == 0 {
            return Err(FileError::whole("there are no rows after the line `map`"));
        }
        for (side, cells, number) in stated {
            let real = if side == "width" { map.width } else { map.height };
            if cells.parse() != Ok(real) {
                return Err(FileError::at(
                    number,
                    format!("the {side} is {real}, not {cells:.20}"),
                ));
            }
        }
        if let Some((_, missing)) = starts.keys().zip('1'..).find(|(digit, next)| *digit != next) {
            return Err(FileError::whole(format!("start {missing} is missing")));
        }
        map.starts = starts.into_values().collect();
        Ok(map)
    }

    fn read_row(&mut self, row: &str, starts: &mut BTreeMap<char, [i32; 2]>) -> Result<(), String> {
        if row.len() > MAX_MAP_SIDE as usize || self.height == MAX_MAP_SIDE {
            return Err(format!("a map can be at most {MAX_MAP_SIDE} cells on a side"));
        }
        for (character, x) in row.chars().zip(0..) {
            let cell = [x, self.height as i32];
            let ground = match character {
                '*' if self.ore.len() == MAX_ORE_FIELDS => {
                    return Err(format!("a map can have at most {MAX_ORE_FIELDS} ore fields"));
                }
                '*' => {
                    self.ore.push(cell);
                    Ground::Sand
                }
                '1'..='8' if starts.insert(character, cell).is_some() => {
                    return Err(format!("start {character} is there twice"));
                }
                '1'..='8' => Ground::Sand,
                _ => match LEGEND.iter().find(|(_, characters)| characters.contains(character)) {
                    Some(&(ground, _)) => ground,
                    None => {
                        return Err(format!(
                            "{character:?} in column {} is none of . , # ~ T * 1-8",
                            x + 1
                        ));
                    }
                },
            };
            self.ground.push(ground);
        }
        if self.height > 0 && row.len() != self.width as usize {
            return Err(format!(
                "this row has {} cells, and the first has {}",
                row.len(),
                self.width
            ));
        }
        (self.width, self.height) = (row.len() as u32, self.height + 1);
        Ok(())
    }
}

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// . grass   , sand   # rock   ~ water   T trees   * ore   1-8 starts")?;
        writeln!(f, "name {}\nmap", self.name)?;
        let ore: BTreeSet<_> = self.ore.iter().collect();
        for y in 0..self.height as i32 {
            for cell in (0..self.width as i32).map(|x| [x, y]) {
                match self.starts.iter().position(|&start| start == cell) {
                    Some(seat) => write!(f, "{}", seat + 1)?,
                    None if ore.contains(&cell) => f.write_char('*')?,
                    None => f.write_str(&LEGEND[self.at(cell) as usize].1[..1])?,
                }
            }
            f.write_char('\n')?;
        }
        Ok(())
    }
}

//! Reads the route queries of a Moving AI `.scen` file.

use super::Map;
use super::text::split_lines;
use crate::FileError;

/// One route to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Query {
    /// The cell that it starts in.
    pub from: [i32; 2],
    /// The cell that it ends in.
    pub to: [i32; 2],
    /// The length of the shortest way by steps to the eight neighbours, if the file gives it.
    pub optimal: Option<f64>,
}

impl Query {
    /// Reads every query of a file for `map`.
    pub fn parse_all(text: &str, map: &Map) -> Result<Vec<Self>, FileError> {
        let lines = split_lines(text).filter(|(line, _)| !is_version_line(line));
        let queries = lines.map(|(line, number)| {
            Self::parse(line, map).map_err(|cause| FileError::at(number, cause))
        });
        let queries: Vec<Self> = queries.collect::<Result<_, _>>()?;
        if queries.is_empty() {
            Err(FileError::whole("the file has no queries"))
        } else {
            Ok(queries)
        }
    }

    /// The map's name may hold spaces and digits, and the length may be absent, so the fields are
    /// located from the end of the line and from the map's size.
    fn parse(line: &str, map: &Map) -> Result<Self, String> {
        let fields = Vec::from_iter(line.split_whitespace());
        let is_map_size = |width: &str, height: &str| {
            (width.parse(), height.parse()) == (Ok(map.width), Ok(map.height))
        };
        let is_size = |field: &str| field.parse::<u32>().is_ok();
        let (cells, length) = match fields[..] {
            [.., width, height, a, b, c, d, length] if is_map_size(width, height) => {
                ([a, b, c, d], Some(length))
            }
            [.., width, height, a, b, c, d] if is_map_size(width, height) => ([a, b, c, d], None),
            [a, b, c, d, length] => ([a, b, c, d], Some(length)),
            [.., width, height, _, _, _, _, _] if is_size(width) && is_size(height) => {
                let (map_width, map_height) = (map.width, map.height);
                return Err(format!(
                    "the query is for a map of {width} x {height} cells, and the map has {map_width} x {map_height}"
                ));
            }
            _ => {
                return Err(format!(
                    "expected a line that ends in: map width ({}), map height ({}), from x, from y, to x, to y, length",
                    map.width, map.height
                ));
            }
        };
        let parse_cell = |x: &str, y: &str| match (x.parse(), y.parse()) {
            (Ok(x), Ok(y)) if map.index([x, y]).is_some() => Ok([x, y]),
            _ => Err(format!(
                "({x:.20}, {y:.20}) is not a cell of the {} x {} map",
                map.width, map.height
            )),
        };
        let parse_length = |text: &str| {
            let length =
                text.parse().ok().filter(|length: &f64| length.is_finite() && *length >= 0.0);
            length.ok_or_else(|| format!("the length `{text:.20}` is not a number from 0"))
        };
        let (from, to) = (parse_cell(cells[0], cells[1])?, parse_cell(cells[2], cells[3])?);
        Ok(Self { from, to, optimal: length.map(parse_length).transpose()? })
    }
}

fn is_version_line(line: &str) -> bool {
    line.starts_with("version") && line.split_whitespace().count() <= 2
}

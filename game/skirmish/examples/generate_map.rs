//! Prints a generated map to start editing from: `generate_map SEED SEATS`.

use warstep_skirmish::Map;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, seed, seats] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: generate_map SEED SEATS".into());
    };
    print!("{}", Map::generate(seed.parse()?, seats.parse()?));
    Ok(())
}

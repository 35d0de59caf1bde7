//! `docs/protocol.md` against the code.

use crate::metrics::Transition;
use crate::timeouts::NAMED_TIMEOUTS;

const PAGE: &str = include_str!("../../../docs/protocol.md");

#[test]
fn the_table_has_every_timeout_with_its_value() {
    let section = PAGE.split("## Timeouts").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
    let documented = Vec::from_iter(
        rows.map(|(name, rest)| (name, rest.split(" s |").next().unwrap().to_owned())),
    );
    let actual = Vec::from_iter(
        NAMED_TIMEOUTS
            .iter()
            .map(|&(name, milliseconds)| (name, (milliseconds as f64 / 1000.0).to_string())),
    );
    assert_eq!(documented, actual);
}

#[test]
fn the_diagram_has_every_change_of_role() {
    let mut actual = Vec::from_iter(
        Transition::ALL.iter().filter_map(|transition| transition.get_name().split_once(" -> ")),
    );
    let arrows = PAGE.lines().filter_map(|line| line.trim().split(':').next()?.split_once(" --> "));
    let mut documented = Vec::from_iter(arrows);
    documented.sort();
    documented.dedup();
    actual.sort();
    assert_eq!(documented, actual);
}

//! How large a log is.

use warstep_engine::{Seat, Setup, Turn};
use warstep_replays::Header;

use crate::test_game::{Match, TestGame, order};

fn bytes_after_header(turns: Vec<Turn<crate::test_game::Order>>) -> usize {
    let (bytes, lengths) = Match::of(Header::new::<TestGame>(1, Setup::new(1, 8)), turns).bytes();
    bytes.len() - lengths[0]
}

#[test]
fn a_minute_with_no_orders_takes_at_most_2500_bytes_even_with_restless_statistics() {
    assert!(bytes_after_header(vec![Turn::default(); 5 * 300]) <= 5 * 2500);
}

#[test]
fn a_move_of_50_units_takes_at_most_100_bytes() {
    let with = Turn::of_commands([(Seat(7), order(Seat(7), 50))]);
    let lengths =
        Match::of(Header::new::<TestGame>(1, Setup::new(1, 8)), vec![Turn::default(), with]);
    let lengths = lengths.bytes().1;
    assert!(lengths[2] - lengths[1] <= 100, "{lengths:?}");
}

//! Finds a player's own seat in a resumed match.

use warstep_engine::Player;

use crate::limits::sanitize_name;
use crate::seat_set::SeatSet;
use crate::wire::SeatClaim;

/// The seats that fit `claim` best, and whether that identifies one. A claim that does may take one
/// of `contestable_seats`, whose occupants could not be identified.
pub fn find_claimed_seats(
    players: &[Player],
    claim: &SeatClaim,
    open_seats: SeatSet,
    contestable_seats: SeatSet,
) -> (SeatSet, bool) {
    let available = open_seats | contestable_seats;
    if let Some(seat) = claim.seat {
        return (available & SeatSet::from_seat(seat), true);
    }
    let name = sanitize_name(&claim.name);
    let named = available
        .filter(|seat| !name.is_empty() && sanitize_name(&players[seat.index()].name) == name);
    let recorded = available & claim.recorded_seats.unwrap_or_default();
    if let Some(seats) =
        [named, named & recorded, recorded].into_iter().find(|seats| seats.len() == 1)
    {
        return (seats, true);
    }
    let people = open_seats.filter(|seat| players[seat.index()].bot.is_none());
    let candidates =
        [named & recorded, named, recorded, people, open_seats].map(|seats| seats & open_seats);
    (candidates.into_iter().find(|seats| !seats.is_empty()).unwrap_or_default(), false)
}

#[cfg(test)]
mod tests {
    use warstep_engine::Seat;

    use super::*;

    #[test]
    fn a_unique_name_and_then_the_recorded_seat_identify_a_player() {
        let long_name = "x".repeat(40);
        let players = ["Ada", "Bo", "Bo", &long_name]
            .map(|name| Player { name: name.into(), ..Player::new(Seat(0)) });
        let find = |name: &str, recorded: Option<u8>| {
            let claim = SeatClaim {
                name: name.into(),
                seat: None,
                recorded_seats: Some(recorded.map(Seat).into_iter().collect()),
            };
            let (seats, is_identified) =
                find_claimed_seats(&players, &claim, (0..4).map(Seat).collect(), SeatSet::NONE);
            (Vec::from_iter(seats.iter().map(|seat| seat.0)), is_identified)
        };
        assert_eq!(
            [find("Ada", Some(1)), find("", Some(1)), find("Bo", Some(2)), find(&long_name, None)],
            [0, 1, 2, 3].map(|seat| (vec![seat], true))
        );
        assert_eq!(
            [find("Bo", None), find("", None)],
            [(vec![1, 2], false), (vec![0, 1, 2, 3], false)]
        );
    }
}

//! A player for headless peers, the lab and the check.

use warstep_engine::{Bot, Rng, Seat};

use crate::{Beacons, Command, View};

/// Now and then, sends about half of its runners to a beacon that it does not see as its own.
pub fn new(seat: Seat, seed: u64) -> impl Bot<Beacons> {
    let mut rng = Rng::new(seed ^ u64::from(seat.0));
    move |view: &View| {
        let wanted = Vec::from_iter(view.beacons.iter().filter(|beacon| beacon.1 != Some(seat)));
        let Some(&&(goal, _)) = rng.pick(&wanted).filter(|_| rng.chance(1, 60)) else {
            return Vec::new();
        };
        let runners = view.runners.keys().filter(|id| id.owner() == seat && rng.chance(1, 2));
        vec![Command::Send(runners.copied().collect(), goal)]
    }
}

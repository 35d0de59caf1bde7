//! Everything that changes in a match.

use warstep_engine::rts::{Fog, Step};
use warstep_engine::{Id, Rng, Seat, Setup, State, Vec2, World};

use crate::SIZE;

const BEACONS: [[i32; 2]; 5] = [[32, 6], [32, 24], [32, 41], [12, 24], [51, 24]];
const CAMPS: [[i32; 2]; 8] =
    [[5, 6], [58, 41], [58, 6], [5, 41], [14, 6], [49, 41], [49, 6], [14, 41]];
const FIRST_RUNNERS: usize = 12;

#[derive(Clone, Debug, State)]
pub struct Runner {
    pub position: Vec2,
    pub step: Step,
}

/// A runner has one while it is on its way.
#[derive(Clone, Debug, State)]
pub struct Errand {
    pub goal: Vec2,
    pub offset: Vec2,
}

#[derive(Clone, Debug, State)]
pub struct Beacon {
    pub position: Vec2,
    pub holder: Option<Seat>,
}

/// The state of a match.
#[derive(Clone, Debug, State)]
pub struct Field {
    pub(crate) world: World<(Runner, Errand, Beacon)>,
    pub(crate) scores: Vec<u32>,
    pub(crate) fogs: Vec<Fog>,
    pub(crate) rng: Rng,
}

impl Field {
    pub(crate) fn new(setup: &Setup) -> Self {
        let seats = setup.players.len();
        let mut field = Self {
            world: World::default(),
            scores: vec![0; seats],
            fogs: vec![Fog::new(SIZE); seats],
            rng: Rng::new(setup.seed),
        };
        for position in BEACONS.map(Vec2::cell_centre) {
            field.world.spawn(Seat::NEUTRAL, (Beacon { position, holder: None },));
        }
        for (seat, camp) in setup.seats().zip(CAMPS) {
            (0..FIRST_RUNNERS).for_each(|_| field.add_runner(seat, Vec2::cell_centre(camp)));
        }
        field
    }

    pub(crate) fn add_runner(&mut self, seat: Seat, near: Vec2) {
        let position = near + Vec2::whole(self.rng.between(-3, 3), self.rng.between(-3, 3));
        self.world.spawn(seat, (Runner { position, step: Step::ZERO },));
    }

    /// Whether the systems can run it. A saved game or another peer could send anything.
    pub(crate) fn is_sound(&self, seats: usize) -> bool {
        let is_seat = |seat: Seat| seat.index() < seats;
        [self.scores.len(), self.fogs.len()] == [seats; 2]
            && self.fogs.iter().all(|fog| fog.fits(SIZE))
            && self.world.query::<(&Id, &Runner)>().iter().all(|(id, _)| is_seat(id.owner()))
            && self.world.query::<&Beacon>().iter().all(|it| it.holder.is_none_or(is_seat))
    }
}

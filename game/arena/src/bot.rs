//! A player for the lab, whose fingers are about as busy as a person's.

use warstep_engine::{Bot, Rng, Seat, num};

use crate::{Buttons, Number, Rules, View};

/// The mean time between two changes of the buttons: 2.6 changes a second.
const HOLD_MICROS: i32 = 10_000_000 / 26;

/// Holds its buttons for a while, then heads for the ball again.
pub(crate) struct Chaser {
    seat: Seat,
    rng: Rng,
    turn_micros: u32,
    hold_micros: i32,
    held: Buttons,
}

impl Chaser {
    pub fn new(seat: Seat, seed: u64, turn_micros: u32) -> Self {
        let mut rng = Rng::new(seed ^ u64::from(seat.0) << 56);
        let hold_micros = rng.between(0, HOLD_MICROS);
        Self { seat, rng, turn_micros, hold_micros, held: Buttons::NONE }
    }

    fn towards_ball(&self, view: &View) -> Option<Buttons> {
        let place = |seat| Some(view.discs.iter().find(|disc| disc.seat == seat)?.position);
        let way = place(None)? - place(Some(self.seat))?;
        let along = |part, less, more| match part {
            _ if part < -num(1) => less,
            _ if part > num(1) => more,
            _ => Buttons::NONE,
        };
        Some(along(way.x, Buttons::LEFT, Buttons::RIGHT) | along(way.y, Buttons::UP, Buttons::DOWN))
    }
}

impl<N: Number> Bot<Rules<N>> for Chaser {
    fn think(&mut self, view: &View) -> Vec<Buttons> {
        self.hold_micros = self.hold_micros.saturating_sub_unsigned(self.turn_micros);
        if self.hold_micros < 0 {
            let hold = self.rng.between(HOLD_MICROS / 2, HOLD_MICROS * 3 / 2);
            self.hold_micros = (self.hold_micros + hold).max(0);
            let wanted = self.towards_ball(view).unwrap_or_default();
            self.held = if wanted == self.held { wanted | Buttons::DASH } else { wanted };
        }
        vec![self.held]
    }
}

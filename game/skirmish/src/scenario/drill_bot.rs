//! The player of a headless seat in a scenario.

use warstep_engine::{Bot, Rng, Seat, Vec2};

use crate::{Command, Map, Order, Skirmish, TICK_HZ, View};

const ORDER_TICKS: u32 = 5 * TICK_HZ as u32;
const ORDER_UNITS: usize = 100;

/// Attack-moves 100 of its seat's units every five seconds.
#[derive(Debug)]
pub struct DrillBot {
    seat: Seat,
    map_size: [i32; 2],
    rng: Rng,
    next_order: u32,
}

impl DrillBot {
    pub fn new(map: &Map, seat: Seat, seed: u64) -> Self {
        let mut rng = Rng::new(seed ^ u64::from(seat.0) << 32);
        Self {
            seat,
            map_size: [map.width as i32, map.height as i32],
            next_order: rng.below(ORDER_TICKS),
            rng,
        }
    }
}

impl Bot<Skirmish> for DrillBot {
    fn think(&mut self, view: &View) -> Vec<Command> {
        if view.tick < self.next_order {
            return Vec::new();
        }
        self.next_order += ((view.tick - self.next_order) / ORDER_TICKS + 1) * ORDER_TICKS;
        let mut own: Vec<_> =
            view.units.iter().filter(|unit| unit.id.owner() == self.seat).collect();
        let Some(middle) = self.rng.pick(&own).map(|unit| unit.position) else { return Vec::new() };
        own.sort_by_cached_key(|unit| (unit.position - middle).length_squared_bits());
        let goal = [0, 1].map(|axis| {
            (middle.cell()[axis] + self.rng.between(-30, 31)).clamp(0, self.map_size[axis] - 1)
        });
        let units = own.iter().take(ORDER_UNITS).map(|unit| unit.id).collect();
        vec![Command::Order {
            units,
            order: Order::AttackMove(Vec2::cell_centre(goal)),
            queued: false,
        }]
    }
}

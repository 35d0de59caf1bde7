//! Turns a flow into straight lines for a unit to walk.

use super::Ground;
use super::field::STRAIGHT;
use super::flow::Flow;
use crate::{Num, State, Vec2, num};

/// How many cells of the flow a unit looks along.
const LOOK_AHEAD: usize = 32;
/// The farthest that a unit swings out from the shortest way.
const WIDEST: Num = num(12);

/// A unit's question: which way from here?
#[derive(Clone, Copy, Debug)]
pub struct Trip {
    /// Where the unit is.
    pub from: Vec2,
    /// Where its group is going. Units with the same goal share one flow.
    pub goal: Vec2,
    /// Its place in the group's formation, which it keeps wherever the ground allows.
    pub offset: Vec2,
}

/// The next straight stretch of a [`Trip`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, State)]
pub struct Leg {
    /// Its end, which can be seen from its start.
    pub to: Vec2,
    /// Whether that is the end of the trip, or as near to it as there is a way.
    pub last: bool,
}

impl Flow {
    /// The next leg of a trip whose goal is in this flow's cell.
    pub(super) fn leg(&mut self, ground: &Ground, Trip { from, goal, offset }: Trip) -> Leg {
        let in_group = offset != Vec2::ZERO;
        if in_group && let Some(to) = self.in_formation(ground, from, offset) {
            return Leg { to, last: false };
        }
        // Its place is out of sight, and it is no farther from the goal than that place is. Were it
        // to press on, all such units would pile up on the goal.
        let place_cost = ((offset.length() + num(1)) * STRAIGHT as i32).to_num::<u32>();
        if in_group && self.cost(ground, from.cell()) <= place_cost {
            return Leg { to: from, last: true };
        }
        let to = self.farthest_in_sight(ground, from);
        if to.cell() == self.goal && ground.terrain.is_clear(from, goal) {
            return Leg { to: goal, last: !in_group };
        }
        let abreast = in_group.then(|| self.abreast(ground, from, to, offset)).flatten();
        Leg { to: abreast.unwrap_or(to), last: false }
    }

    /// Follows the flow as the middle of the group would, at this unit's offset from it.
    fn in_formation(&mut self, ground: &Ground, from: Vec2, offset: Vec2) -> Option<Vec2> {
        let mut trail = [[0; 2]; LOOK_AHEAD];
        let count = self.trace(ground, ground.terrain.clip(from, from - offset).cell(), &mut trail);
        let to = Vec2::cell_centre(*trail[..count].last()?) + offset;
        self.is_progress(ground, from, to, count as u32 * STRAIGHT / 2).then_some(to)
    }

    /// Moves a point of the way sideways, so that a group takes a corner or a gap on a wide front
    /// instead of one by one. The part of the group that would be inside a wall is folded back out.
    fn abreast(&mut self, ground: &Ground, from: Vec2, to: Vec2, offset: Vec2) -> Option<Vec2> {
        let right = (to - from).perpendicular().with_length(num(1));
        let wanted = offset.dot(right).clamp(-WIDEST, WIDEST);
        let room = |side: i32| {
            (ground.terrain.clip(to, to + right * (wanted.abs() * side)) - to).dot(right)
        };
        let (low, high) = (room(-1).min(num(0)), room(1).max(num(0)));
        let span = (high - low).to_bits().max(1);
        let folded = ((wanted - low).to_bits() + span).rem_euclid(2 * span) - span;
        let shift = low + Num::from_bits(folded.abs());
        [shift, shift / 2]
            .map(|shift| to + right * shift)
            .into_iter()
            .find(|&to| self.is_progress(ground, from, to, STRAIGHT))
    }

    /// The flow's cost must fall along every leg, or a unit could circle in a side pocket.
    fn is_progress(&mut self, ground: &Ground, from: Vec2, to: Vec2, least_gain: u32) -> bool {
        ground.terrain.is_clear(from, to)
            && self.cost(ground, to.cell()) + least_gain < self.cost(ground, from.cell())
    }

    fn farthest_in_sight(&mut self, ground: &Ground, from: Vec2) -> Vec2 {
        let mut trail = [from.cell(); LOOK_AHEAD];
        let count = self.trace(ground, from.cell(), &mut trail);
        // The first cell of the trail is always in sight.
        let (mut seen, mut hidden, mut next) = (0, count, count.saturating_sub(1));
        while next > seen {
            if ground.terrain.is_clear(from, Vec2::cell_centre(trail[next])) {
                seen = next;
            } else {
                hidden = next;
            }
            next = seen.midpoint(hidden);
        }
        Vec2::cell_centre(trail[seen])
    }
}

//! Gives each unit of a group its own place around the goal.

use warstep_engine::{Id, Num, Place, Vec2, num, ratio};

use crate::{Content, KindId};

/// One unit of a group that is sent somewhere.
pub struct Marcher {
    pub id: Id,
    pub place: Place,
    pub kind: KindId,
    pub from: Vec2,
    pub offset: Vec2,
}

/// Sets each offset, and gives the middle of the group as it stands.
///
/// A group that stands together keeps its shape. One that is scattered, or is sent into its own
/// midst, forms ranks that face the goal, with each unit on the side that it comes from.
pub fn arrange(content: &Content, group: &mut [Marcher], goal: Vec2) -> Vec2 {
    let count = group.len().max(1) as i64;
    let mean = |value: &dyn Fn(&Marcher) -> Num| {
        Num::from_bits(
            (group.iter().map(|marcher| i64::from(value(marcher).to_bits())).sum::<i64>() / count)
                as i32,
        )
    };
    let middle = Vec2::new(mean(&|marcher| marcher.from.x), mean(&|marcher| marcher.from.y));
    let spacing = mean(&|marcher| content[marcher.kind].radius) * 2 + ratio(1, 4);
    let files = (count - 1).isqrt() as i32 + 1;
    let spread =
        group.iter().map(|marcher| marcher.from - middle).max_by_key(|it| it.length_squared_bits());
    let spread = spread.unwrap_or_default().length();
    if spread <= spacing * files && !goal.is_within(spread, middle) {
        group.iter_mut().for_each(|marcher| marcher.offset = marcher.from - middle);
        return middle;
    }
    let forward = if goal.is_within(ratio(1, 8), middle) {
        Vec2::whole(1, 0)
    } else {
        (goal - middle).with_length(num(1))
    };
    let right = forward.perpendicular();
    group.sort_by_cached_key(|marcher| -(marcher.from - middle).dot(forward));
    let ranks = group.len().div_ceil(files as usize) as i32;
    for (rank, row) in group.chunks_mut(files as usize).zip(0..) {
        rank.sort_by_cached_key(|marcher| (marcher.from - middle).dot(right));
        let width = rank.len() as i32;
        for (marcher, file) in rank.iter_mut().zip(0..) {
            marcher.offset =
                (forward * (ranks - 1 - 2 * row) + right * (2 * file + 1 - width)) * (spacing / 2);
        }
    }
    middle
}

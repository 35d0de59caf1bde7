//! The rules of steering, for a batch of units at once.
//!
//! A moving unit may close only part of the gap to each neighbour in a tick, and more if that
//! neighbour is moving off. It slides along those limits instead of pushing, so a crowd builds no
//! pressure. A standing unit is moved only by those that overlap it.

use fearless_simd::prelude::*;

use super::agent::{Agents, low_half};
use super::vector_width::{BATCH, Lanes};
use super::{MAX_NEIGHBOURS, Stance};
use crate::rts::Step;

type Vector<S> = [Lanes<S>; 2];

/// The sixteenths of a gap that a unit may close in a tick, and of a neighbour's retreat.
const CLOSE: i32 = 6;
const FOLLOW: i32 = 14;
/// The sixteenths of its last step that a unit in a crowd keeps, which stops it trembling.
const INERTIA: i32 = 5;
/// How far moving units may overlap, and standing ones.
const MOVING_GIVE: i32 = 32;
const STANDING_GIVE: i32 = 96;
/// The fastest that a moving unit backs out of another, and that a standing one is shoved.
const BACK_OFF: i32 = 48;
const SHOVE: i32 = 128;
/// A standing unit ignores a shove this small, or a packed crowd would creep for minutes.
const FRICTION: i32 = 8;
const NO_LIMIT: i32 = 1 << 20;

#[inline(always)]
fn dot<S: Simd>(a: Vector<S>, b: Vector<S>) -> Lanes<S> {
    a[0] * b[0] + a[1] * b[1]
}

/// Positive where `b` lies to the right of `a`.
#[inline(always)]
fn cross<S: Simd>(a: Vector<S>, b: Vector<S>) -> Lanes<S> {
    a[0] * b[1] - a[1] * b[0]
}

/// Drops ten bits, to the nearest.
#[inline(always)]
fn rounded<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    (value + 512) >> 10_u32
}

/// The direction to a neighbour, 1,024 long, and the gap between the two.
#[inline(always)]
fn measure<S: Simd>(me: &Agents<S>, other: &Agents<S>, scatter: Lanes<S>) -> (Vector<S>, Lanes<S>) {
    let (dx, dy) = (low_half(other.place[0] - me.place[0]), low_half(other.place[1] - me.place[1]));
    // Units on one spot each pick a direction of their own.
    let same_spot = (dx.abs() + dy.abs()).simd_lt(48);
    let delta = [
        same_spot.select(scatter >> 24_u32, dx),
        same_spot.select((scatter << 8_u32) >> 24_u32, dy),
    ];
    // Two Newton steps towards 1 / distance, with 12 fractional bits. They never overshoot.
    let squared = dot(delta, delta) >> 8_u32;
    let mut inverse = (-((squared * 9) >> 4_u32) + 6700).max(2500);
    for _ in 0..2 {
        let error = (((squared * inverse) >> 12_u32) * inverse) >> 12_u32;
        inverse = (inverse * (-error + (3 << 12))) >> 13_u32;
    }
    let normal = [(delta[0] * inverse) >> 12_u32, (delta[1] * inverse) >> 12_u32];
    (normal, ((squared * inverse) >> 14_u32) - me.radius - other.radius)
}

/// How far a moving unit may overlap a neighbour.
#[inline(always)]
fn give<S: Simd>(simd: S, me: &Agents<S>, other: &Agents<S>, agreement: Lanes<S>) -> Lanes<S> {
    let (ally, eighth) = (me.class.simd_eq(other.class), (me.radius + other.radius) >> 3_u32);
    // Allies make way if they stand, or are much slower.
    let is_slower = (dot(other.want, other.want) * 2).simd_lt(dot(me.want, me.want));
    let makes_way = is_slower & !other.are(Stance::Firm) | other.are(Stance::Yielding);
    let give = (ally & makes_way).select(eighth * 3, Lanes::splat(simd, MOVING_GIVE));
    // A queue only packs closer, or it would become a pile. Those who cross pass through.
    let same_way = agreement.simd_gt(cross(me.want, other.want).abs());
    let squeezing = me.are(Stance::Squeezing) | (other.are(Stance::Squeezing) & !same_way);
    (ally & squeezing).select(same_way.select(eighth * 3, eighth * 7), give)
}

/// The step of each unit of a batch. Lane `i` has `counts[i]` real neighbours in `others`.
#[inline(always)]
pub(super) fn solve<S: Simd>(
    simd: S,
    me: &Agents<S>,
    others: &[[[i32; 4]; BATCH]],
    counts: Lanes<S>,
    first_slot: i32,
) -> Vector<S> {
    let splat = |value: i32| Lanes::splat(simd, value);
    let zero = splat(0);
    let scatter = (Lanes::from_fn(simd, |lane| lane as i32) + first_slot) * 0x9e37_79b9_u32 as i32;
    let mut limits = [([zero; 2], [zero; 2]); MAX_NEIGHBOURS];
    let (mut turn, mut push, mut pressed) = (zero, [zero; 2], zero.simd_gt(0));
    for ((other, slot), index) in others.iter().zip(&mut limits).zip(0..) {
        let (other, real) = (Agents::load(simd, other), counts.simd_gt(index));
        let (normal, gap) = measure(me, &other, scatter);
        let agreement = dot(me.want, other.want);
        let retreat = (dot(other.step, normal) >> 10_u32).max(0);
        let limit = ((gap + give(simd, me, &other, agreement)) * CLOSE + retreat * FOLLOW) >> 4_u32;
        let limit = real.select(limit.max(-BACK_OFF), splat(NO_LIMIT));
        let is_solid = other.are(Stance::Firm) | me.class.simd_ne(other.class);
        pressed |= is_solid & limit.simd_lt(-8);
        *slot = (normal, [limit, is_solid.select(limit, splat(NO_LIMIT))]);

        // Turn away from whoever is in the way, most from one who stands. Pass oncomers on the right.
        let blocked = ((dot(me.want, normal) >> 10_u32) - limit).max(0);
        let away = cross(me.want, normal).simd_gt(0).select(-blocked, blocked);
        turn += agreement.simd_eq(0).select(away * 8, away)
            + agreement.simd_lt(0).select(blocked * 3, zero);

        // A standing unit is shoved away, and out of the path of one that moves.
        let shoved = real & (me.are(Stance::Yielding) | other.are(Stance::Firm));
        let overlap = shoved.select((-gap - STANDING_GIVE).max(0), zero);
        let aside = cross(other.step, normal).simd_gt(0).select(splat(-6), splat(6));
        push[0] -= (normal[0] + other.step[1] * aside) * overlap;
        push[1] -= (normal[1] - other.step[0] * aside) * overlap;
    }

    // Up to 45°, at about the same speed.
    let turn = (turn >> 1_u32).clamp(-1024, 1024);
    let ahead = -rounded(rounded(turn * turn) * 300) + 1024;
    let sideways = rounded(turn * ahead);
    let mut step = [
        rounded(me.want[0] * ahead - me.want[1] * sideways),
        rounded(me.want[1] * ahead + me.want[0] * sideways),
    ];
    let inertia = counts.simd_gt(0).select(splat(INERTIA << 6), zero);
    step = [
        step[0] + rounded((me.step[0] - step[0]) * inertia),
        step[1] + rounded((me.step[1] - step[1]) * inertia),
    ];
    // A unit that overlaps something solid only backs off. Were it to slide on, a wall could turn
    // that slide into a way through.
    step = [pressed.select(zero, step[0]), pressed.select(zero, step[1])];
    // Sliding along one limit can break another, so all are applied twice. Those of enemies and of
    // units that stand firm come once more, so that no crowd pushes anyone through them.
    for solid_only in [0, 0, 1] {
        for &(normal, limit) in &limits[..others.len()] {
            let excess = ((dot(step, normal) >> 10_u32) - limit[solid_only]).max(0);
            step = [step[0] - rounded(normal[0] * excess), step[1] - rounded(normal[1] * excess)];
        }
    }
    let (stands, most) = (me.are(Stance::Yielding) | me.are(Stance::Firm), i32::from(Step::MAX));
    let choose = |axis: usize| {
        let shove = rounded((push[axis] * 5) >> 4_u32).clamp(-SHOVE, SHOVE);
        let shove = shove.abs().simd_gt(FRICTION).select(shove, zero);
        stands.select(shove, step[axis].clamp(-most, most))
    };
    [choose(0), choose(1)]
}

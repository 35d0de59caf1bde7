//! A unit as steering stores it: one at a time, and a batch side by side.

use fearless_simd::prelude::*;

use super::Stance;
use super::vector_width::{BATCH, Lanes, Mask};
use crate::rts::step::fine;
use crate::rts::{Mark, Step};

const MAX_RADIUS: i32 = 768;

/// A unit as four words, so that one load fetches a neighbour: its place, its last step, its wanted
/// step, and its radius with its stance and class.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::rts) struct Agent(pub [i32; 4]);

#[inline(always)]
fn pack(low: i16, high: i16) -> i32 {
    i32::from(low as u16) | i32::from(high) << 16
}

impl Agent {
    #[inline(always)]
    pub fn new([x, y]: [i32; 2], mark: &Mark) -> Self {
        let traits =
            pack(fine(mark.radius).clamp(0, 8 << 10) as i16, i16::from(mark.class & 15) << 8);
        let mut agent = Self([pack(x as i16, y as i16), pack(mark.step.x, mark.step.y), 0, traits]);
        agent.intend(mark.want, mark.stance);
        agent
    }

    #[inline(always)]
    pub fn intend(&mut self, want: Step, stance: Stance) {
        self.0[2] = pack(want.x, want.y);
        self.0[3] = self.0[3] & !0xff_0000 | (stance as i32) << 16;
    }

    #[inline(always)]
    pub fn place(self) -> [i16; 2] {
        [self.0[0] as i16, (self.0[0] >> 16) as i16]
    }

    #[inline(always)]
    pub fn want(self) -> Step {
        Step { x: self.0[2] as i16, y: (self.0[2] >> 16) as i16 }
    }

    #[inline(always)]
    pub fn radius(self) -> i32 {
        self.0[3] & 0xffff
    }

    #[inline(always)]
    pub fn is_moving(self) -> bool {
        self.stance() >= Stance::Moving as i32
    }

    #[inline(always)]
    fn stance(self) -> i32 {
        self.0[3] >> 16 & 0xff
    }

    #[inline(always)]
    pub fn class(self) -> i32 {
        self.0[3] >> 24 & 15
    }

    /// The radius that others keep clear of. A ghost's is so negative that nobody is near it.
    #[inline(always)]
    pub fn body(self) -> i16 {
        if self.stance() == Stance::Ghost as i32 {
            -4096
        } else {
            self.radius().min(MAX_RADIUS) as i16
        }
    }
}

/// A batch of agents, a field at a time.
pub(super) struct Agents<S: Simd> {
    pub place: [Lanes<S>; 2],
    pub step: [Lanes<S>; 2],
    pub want: [Lanes<S>; 2],
    pub radius: Lanes<S>,
    pub class: Lanes<S>,
    stance: Lanes<S>,
}

/// The low 16 bits, with their sign.
#[inline(always)]
pub(super) fn low_half<S: Simd>(word: Lanes<S>) -> Lanes<S> {
    (word << 16_u32) >> 16_u32
}

impl<S: Simd> Agents<S> {
    #[inline(always)]
    pub fn load(simd: S, words: &[[i32; 4]; BATCH]) -> Self {
        let quarter =
            |index: usize| Lanes::from_slice(simd, &words.as_flattened()[index * BATCH..][..BATCH]);
        let ((a, b), (c, d)) =
            (quarter(0).deinterleave(quarter(1)), quarter(2).deinterleave(quarter(3)));
        let ((place, want), (step, traits)) = (a.deinterleave(c), b.deinterleave(d));
        let halves = |word: Lanes<S>| [low_half(word), word >> 16_u32];
        Self {
            place: halves(place),
            step: halves(step),
            want: halves(want),
            radius: (traits & 0xffff).min(MAX_RADIUS),
            class: traits >> 24_u32,
            stance: (traits >> 16_u32) & 0xff,
        }
    }

    #[inline(always)]
    pub fn are(&self, stance: Stance) -> Mask<S> {
        self.stance.simd_eq(stance as i32)
    }
}

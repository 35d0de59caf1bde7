//! Random numbers that are part of the state.

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng as _;

use super::Num;
use crate::{NotDeterministic, State};

/// A PCG generator. Ranges come from its raw output, so no library update can change them.
///
/// ```
/// let mut rng = warstep_engine::Rng::new(7);
/// assert!(rng.below(6) < 6);
/// ```
#[derive(Clone, Debug, PartialEq, State)]
pub struct Rng {
    // `rand_pcg` shows its two integers only through `serde`.
    generator: NotDeterministic<Pcg32>,
}

impl Rng {
    /// A generator that repeats for the same seed.
    pub fn new(seed: u64) -> Self {
        Self { generator: NotDeterministic(Pcg32::new(seed, 0x5741_5253_5445_5021)) }
    }

    /// 32 random bits.
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        self.generator.0.next_u32()
    }

    /// 64 random bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) << 32 | u64::from(self.next_u32())
    }

    /// A number from 0 up to but not including `end`; 0 if `end` is.
    #[inline]
    pub fn below(&mut self, end: u32) -> u32 {
        ((u64::from(self.next_u32()) * u64::from(end)) >> 32) as u32
    }

    /// A number from `low` up to but not including `high`.
    #[inline]
    pub fn between(&mut self, low: i32, high: i32) -> i32 {
        low.wrapping_add_unsigned(self.below(high.max(low).abs_diff(low)))
    }

    /// A fixed-point number from `low` up to but not including `high`.
    #[inline]
    pub fn num_between(&mut self, low: Num, high: Num) -> Num {
        Num::from_bits(self.between(low.to_bits(), high.to_bits()))
    }

    /// True `times` in `out_of`.
    #[inline]
    pub fn chance(&mut self, times: u32, out_of: u32) -> bool {
        self.below(out_of) < times
    }

    /// One of `items`, if there are any.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u32) as usize)
    }
}

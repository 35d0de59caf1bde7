//! The vector widths of steering, which never change its result.
//!
//! WebAssembly has 128-bit vectors, and an interpreter pays for every lane, so there the kernels
//! take one vector at a time and stop after the last lane in use.

#[cfg(target_family = "wasm")]
pub(super) use fearless_simd::{i16x8 as Candidates, i32x4 as Lanes, mask32x4 as Mask};
#[cfg(not(target_family = "wasm"))]
pub(super) use fearless_simd::{i16x32 as Candidates, i32x16 as Lanes, mask32x16 as Mask};

/// How many units are steered at once: the lanes of `Lanes`.
pub(super) const BATCH: usize = if cfg!(target_family = "wasm") { 4 } else { 16 };
/// How many possible neighbours are tested at once: the lanes of `Candidates`.
pub(super) const CANDIDATES: usize = 2 * BATCH;

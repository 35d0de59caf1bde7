//! Fixed-point numbers, vectors and angles, and random numbers that live in the state.

mod angle;
mod num;
mod rng;
mod vector;

pub use angle::Angle;
pub use num::{Num, num, ratio};
pub use rng::Rng;
pub use vector::Vec2;

//! A member's inputs: their queues, their exchange, and the clock that schedules them.

mod input_delay;
mod input_protocol;
mod input_queues;
mod link_stats;
mod local_input;
mod time_sync;
mod turn_input;

pub use input_delay::InputDelayController;
pub use input_protocol::{InputSync, SendContext};
pub use input_queues::InputQueues;
pub use local_input::LocalInput;
pub use time_sync::{Stall, TimeSync};
pub use turn_input::{WireInput, decode_turn_input};

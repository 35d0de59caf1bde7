//! The local seat's encoded inputs that are in no turn yet.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::limits;

#[derive(Default)]
pub struct LocalInput {
    inputs: VecDeque<Bytes>,
    byte_count: usize,
}

impl LocalInput {
    /// Returns false if `input` exceeds a limit.
    pub fn push_input(&mut self, input: Bytes) -> bool {
        let fits = input.len() <= limits::TURN_INPUT_BYTES
            && self.byte_count + input.len() <= limits::PENDING_BYTES;
        if fits {
            self.byte_count += input.len();
            self.inputs.push_back(input);
        }
        fits
    }

    /// Takes the inputs for one turn, given the bytes that are sent and not yet committed.
    pub fn take_turn_input(&mut self, uncommitted_bytes: usize) -> Bytes {
        let capacity =
            limits::PENDING_BYTES.saturating_sub(uncommitted_bytes).min(limits::TURN_INPUT_BYTES);
        let mut bytes = Vec::new();
        for _ in 0..limits::TURN_INPUT_COUNT {
            let fits = |input: &mut Bytes| bytes.len() + input.len() <= capacity;
            let Some(input) = self.inputs.pop_front_if(fits) else { break };
            bytes.extend_from_slice(&input);
        }
        self.byte_count -= bytes.len();
        bytes.into()
    }

    pub fn iter(&self) -> impl Iterator<Item = Bytes> {
        self.inputs.iter().cloned()
    }
}

//! Chat for allies only. It bypasses the shared turns, so that no other peer ever receives it.

use std::collections::VecDeque;
use std::time::Duration;

use warstep_engine::{MAX_SEATS, Seat};
use web_time::Instant;

use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::Message;

const RETRANSMISSION_INTERVAL: Duration = Duration::from_millis(200);
const MAX_PENDING_MESSAGES: usize = 64;

struct PendingMessage {
    id: u64,
    text: String,
    recipients: SeatSet,
    deadline: Instant,
}

/// Each ally gets one message at a time, until it acknowledges that one.
#[derive(Default)]
pub struct TeamChat {
    pending: VecDeque<PendingMessage>,
    /// The last message sent to each seat and when, and the last one received from it.
    last_sent: [Option<(u64, Instant)>; MAX_SEATS],
    last_received: [Option<u64>; MAX_SEATS],
}

impl TeamChat {
    /// `id` rises with each message of one process. Returns false if too many are pending.
    pub fn push_message(
        &mut self,
        now: Instant,
        id: u64,
        text: String,
        recipients: SeatSet,
    ) -> bool {
        let has_capacity = self.pending.len() < MAX_PENDING_MESSAGES;
        self.pending.extend(has_capacity.then_some(PendingMessage {
            id,
            text,
            recipients,
            deadline: now + TIMEOUTS.team_chat,
        }));
        has_capacity
    }

    pub fn poll_messages(&mut self, now: Instant) -> Vec<(Seat, Message)> {
        let mut messages = Vec::new();
        for (seat, last_sent) in SeatSet::ALL.iter().zip(&mut self.last_sent) {
            let Some(PendingMessage { id, text, .. }) =
                self.pending.iter().find(|message| message.recipients.contains(seat))
            else {
                continue;
            };
            if last_sent.is_none_or(|(last_id, time)| {
                last_id != *id || now - time >= RETRANSMISSION_INTERVAL
            }) {
                *last_sent = Some((*id, now));
                messages.push((seat, Message::TeamChat { id: *id, text: text.clone() }));
            }
        }
        messages
    }

    /// Drops the finished messages, and returns each that timed out with the allies that lack it.
    pub fn poll_undelivered(&mut self, now: Instant) -> Option<(String, SeatSet)> {
        self.pending.retain(|message| !message.recipients.is_empty());
        self.pending
            .pop_front_if(|message| now >= message.deadline)
            .map(|message| (message.text, message.recipients))
    }

    pub fn handle_ack(&mut self, seat: Seat, id: u64) {
        let acknowledged = self.pending.iter_mut().filter(|message| message.id == id);
        acknowledged.for_each(|message| message.recipients = message.recipients.without(seat));
    }

    /// Returns whether the message is new. An id far below the last one is of a new process.
    pub fn handle_message(&mut self, seat: Seat, id: u64) -> bool {
        let last_id = &mut self.last_received[seat.index()];
        let is_new = last_id.is_none_or(|last_id| last_id.wrapping_sub(id) > u64::from(u32::MAX));
        *last_id = if is_new { Some(id) } else { *last_id };
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_go_in_order_once_and_a_timeout_names_the_allies_without_them() {
        let (mut chat, now, allies) =
            (TeamChat::default(), Instant::now(), SeatSet::from_seat(Seat(2)));
        assert!((1..3).all(|id| chat.push_message(now, id, id.to_string(), allies)));
        assert!(matches!(
            chat.poll_messages(now)[..],
            [(Seat(2), Message::TeamChat { id: 1, .. })]
        ));
        assert!(chat.poll_messages(now).is_empty());
        chat.handle_ack(Seat(2), 1);
        assert!(matches!(
            chat.poll_messages(now)[..],
            [(Seat(2), Message::TeamChat { id: 2, .. })]
        ));
        assert_eq!(chat.poll_undelivered(now + TIMEOUTS.team_chat), Some(("2".into(), allies)));
        assert_eq!(
            [7, 7, 8, 7, 1 << 60].map(|id| chat.handle_message(Seat(2), id)),
            [true, false, true, false, true]
        );
    }
}

//! Reliable messages on one connection: two streams, each message after its length.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use quinn_proto::{Connection, Dir, StreamId};
use web_time::Instant;

use super::congestion::BulkRateController;

/// Chooses a stream. Its messages arrive in order for as long as the connection lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamPriority {
    /// Sent at once: the lobby, large orders, votes.
    Urgent,
    /// Under congestion control, so that inputs never queue behind it: maps, states, turns.
    Bulk,
}

/// The stream data that fits in one packet.
const PACKET_DATA_BYTES: usize = 1160;
/// The pacer accumulates this much sending time, or two packets.
const MAX_BURST_TIME: Duration = Duration::from_millis(5);
const MAX_DEBT_BYTES: f64 = 8.0 * PACKET_DATA_BYTES as f64;
const MIN_PACING_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Default)]
struct SendQueue {
    stream: Option<StreamId>,
    parts: VecDeque<Bytes>,
    byte_count: usize,
}

impl SendQueue {
    /// Hands at most `max_bytes` to QUIC, and returns how many it took.
    fn write_to(&mut self, connection: &mut Connection, max_bytes: usize) -> usize {
        let mut written = 0;
        while let Some(front) = self.parts.front_mut().filter(|_| written < max_bytes) {
            self.stream = self.stream.or_else(|| connection.streams().open(Dir::Uni));
            let Some(stream) = self.stream else { break };
            let part = &front[..front.len().min(max_bytes - written)];
            let Ok(count) = connection.send_stream(stream).write(part) else { break };
            front.advance(count);
            written += count;
            if front.is_empty() {
                self.parts.pop_front();
            }
        }
        self.byte_count -= written;
        written
    }
}

/// The other end announced a message that is longer than it may send, or opened a third stream.
pub struct Oversized;

pub struct MessageStreams {
    urgent: SendQueue,
    bulk: SendQueue,
    /// The pacer's token bucket, in bytes, and when it was last filled.
    tokens: f64,
    fill_time: Instant,
    rate: f64,
    /// The packets that may be sent whatever the tokens, as they hold urgent data.
    urgent_packet_count: usize,
    /// `None` while bulk data waits for an acknowledgement.
    pacing_deadline: Option<Instant>,
    incoming: BTreeMap<StreamId, BytesMut>,
    last_read_time: Option<Instant>,
}

impl MessageStreams {
    pub fn new(now: Instant) -> Self {
        Self {
            urgent: SendQueue::default(),
            bulk: SendQueue::default(),
            tokens: 0.0,
            fill_time: now,
            rate: 1.0,
            urgent_packet_count: 0,
            pacing_deadline: None,
            incoming: BTreeMap::new(),
            last_read_time: None,
        }
    }

    pub fn push_message(&mut self, priority: StreamPriority, parts: [Bytes; 2]) {
        let queue =
            if priority == StreamPriority::Urgent { &mut self.urgent } else { &mut self.bulk };
        let length = parts[0].len() + parts[1].len();
        queue.byte_count += 4 + length;
        queue.parts.push_back(Bytes::copy_from_slice(&(length as u32).to_be_bytes()));
        // An empty write makes QUIC send packets without end.
        queue.parts.extend(parts.into_iter().filter(|part| !part.is_empty()));
    }

    /// The bytes that QUIC has not taken yet.
    pub fn get_backlog(&self) -> usize {
        self.urgent.byte_count + self.bulk.byte_count
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.pacing_deadline
    }

    /// Writes what is due, and returns whether there was anything.
    pub fn write_to(&mut self, now: Instant, connection: &mut Connection) -> bool {
        let urgent_bytes = self.urgent.write_to(connection, usize::MAX);
        self.add_urgent_packets(urgent_bytes.div_ceil(PACKET_DATA_BYTES));
        urgent_bytes + self.write_bulk(now, connection) > 0
    }

    pub fn add_urgent_packets(&mut self, packet_count: usize) {
        self.urgent_packet_count += packet_count;
    }

    /// Charges a sent packet to the pacer. Returns when the next may be sent, if that is later.
    /// QUIC would otherwise retransmit lost bulk data in bursts, at any rate.
    pub fn charge_packet(&mut self, byte_count: usize) -> Option<Instant> {
        if self.urgent_packet_count > 0 {
            self.urgent_packet_count -= 1;
            return None;
        }
        self.tokens = (self.tokens - byte_count as f64).max(-MAX_DEBT_BYTES);
        (self.bulk.byte_count > 0 && self.tokens < -(PACKET_DATA_BYTES as f64))
            .then(|| self.fill_time + Duration::from_secs_f64(-self.tokens / self.rate))
    }

    /// QUIC has no more packets to send.
    pub fn handle_drained(&mut self) {
        self.urgent_packet_count = 0;
    }

    fn write_bulk(&mut self, now: Instant, connection: &mut Connection) -> usize {
        if self.bulk.byte_count == 0 {
            return 0;
        }
        let controller = connection.congestion_state().clone_box().into_any();
        let controller: &BulkRateController =
            controller.downcast_ref().expect("the config has this controller");
        let rate = controller.get_rate();
        let max_tokens = (rate * MAX_BURST_TIME.as_secs_f64()).max(2.0 * PACKET_DATA_BYTES as f64);
        self.tokens = max_tokens.min(self.tokens + rate * (now - self.fill_time).as_secs_f64());
        (self.fill_time, self.rate) = (now, rate);
        let free_window = controller.get_free_window();
        let allowed = free_window.min(self.tokens as usize) / PACKET_DATA_BYTES * PACKET_DATA_BYTES;
        let written = self.bulk.write_to(connection, allowed);
        // After a full window or flow control, an incoming packet resumes the stream.
        let is_paced = self.bulk.byte_count > 0
            && written == allowed
            && free_window - written >= PACKET_DATA_BYTES;
        let wait = Duration::from_secs_f64(
            ((written + PACKET_DATA_BYTES) as f64 - self.tokens).max(0.0) / rate,
        );
        self.pacing_deadline = is_paced.then_some(now + wait.max(MIN_PACING_INTERVAL));
        written
    }

    /// Buffers what has arrived, and returns whether there was anything.
    pub fn read_from(&mut self, now: Instant, connection: &mut Connection) -> bool {
        while let Some(stream) = connection.streams().accept(Dir::Uni) {
            self.incoming.insert(stream, BytesMut::new());
        }
        let mut has_read = false;
        for (&stream, buffer) in &mut self.incoming {
            let mut stream = connection.recv_stream(stream);
            let Ok(mut chunks) = stream.read(true) else { continue };
            while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
                buffer.extend_from_slice(&chunk.bytes);
                has_read = true;
            }
            let _ = chunks.finalize();
        }
        self.last_read_time = has_read.then_some(now).or(self.last_read_time);
        has_read
    }

    /// The next whole message.
    pub fn poll_message(&mut self, max_bytes: usize) -> Result<Option<Bytes>, Oversized> {
        if self.incoming.len() > 2 {
            return Err(Oversized);
        }
        for buffer in self.incoming.values_mut() {
            let Some(length) = peek_length(buffer) else { continue };
            if length > max_bytes {
                return Err(Oversized);
            }
            if buffer.len() >= 4 + length {
                buffer.advance(4);
                return Ok(Some(buffer.split_to(length).freeze()));
            }
            // One allocation, with room for the next messages, so that the buffer is never moved.
            if buffer.capacity() < 4 + length {
                buffer.reserve(4 + length + length / 4 - buffer.len());
            }
        }
        Ok(None)
    }

    /// The longest message that has arrived in part.
    pub fn get_download(&self) -> Option<Download> {
        let partial =
            self.incoming.values().filter_map(|buffer| Some((peek_length(buffer)?, buffer.len())));
        let (length, received) = partial.max()?;
        let percent = (100 * received as u64 / (length as u64 + 4)).min(100) as u8;
        Some(Download { percent, last_progress_time: self.last_read_time? })
    }
}

fn peek_length(buffer: &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(*buffer.first_chunk()?) as usize)
}

#[derive(Clone, Copy, Debug)]
pub struct Download {
    pub percent: u8,
    pub last_progress_time: Instant,
}

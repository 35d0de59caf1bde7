//! The addresses, rate limit and dial state of one other peer.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use web_time::Instant;

use crate::limits;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{CloseReason, ProcessId, is_relayed};

/// A long message is identified by its length and this much of its start.
const HASHED_BYTES: usize = 64 << 10;
const REDIAL_INTERVAL: Duration = Duration::from_secs(1);
/// Earlier addresses are better ones, so each is dialled this long before the next.
const ADDRESS_INTERVAL: Duration = Duration::from_millis(200);
/// A long message goes on a stream, so it is not sent again sooner than this.
const REPEAT_INTERVAL: Duration = Duration::from_secs(2);
const MESSAGE_BURST: u32 = 4 * limits::MESSAGES_PER_S;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerRole {
    /// It has a seat in the match, or is the inviter.
    Known,
    /// It showed the invite to a seat.
    Guest,
    /// It showed the watch invite.
    Spectator,
}

impl PeerRole {
    pub(super) fn get_message_limit(self) -> usize {
        if self == Self::Known { limits::MESSAGE_BYTES } else { limits::VISITOR_MESSAGE_BYTES }
    }
}

pub struct RemotePeer {
    pub role: PeerRole,
    pub addresses: Vec<SocketAddr>,
    /// The seats that it last said it hears directly.
    pub heard_seats: SeatSet,
    pub ban: Option<CloseReason>,
    /// The name in its hello.
    pub name: String,
    process: ProcessId,
    /// Whether it was heard shortly before its current connection began.
    was_alive_at_reconnect: bool,
    /// When it was last heard by any route, or when its silence began to count.
    pub last_heard_time: Instant,
    last_direct_time: Option<Instant>,
    /// Messages that it may still send.
    allowance: u32,
    allowance_time: Instant,
    dial_deadline: Instant,
    dial_index: usize,
    /// Whether its connection goes through the TURN server, and the tries at a direct one so far.
    pub is_relayed: bool,
    hole_punch_count: u32,
    long_messages: Vec<(u64, Instant)>,
}

impl RemotePeer {
    pub fn new(now: Instant, role: PeerRole) -> Self {
        Self {
            role,
            addresses: Vec::new(),
            heard_seats: SeatSet::NONE,
            ban: None,
            name: String::new(),
            process: ProcessId::default(),
            was_alive_at_reconnect: false,
            last_heard_time: now,
            last_direct_time: None,
            allowance: MESSAGE_BURST,
            allowance_time: now,
            dial_deadline: now,
            dial_index: 0,
            is_relayed: false,
            hole_punch_count: 0,
            long_messages: Vec::new(),
        }
    }

    /// Adds addresses, before or after the known ones, and says whether any was new.
    pub fn add_addresses(&mut self, addresses: &[SocketAddr], first: bool) -> bool {
        let usable = |address: &&SocketAddr| {
            let ip = address.ip();
            !(ip.is_multicast() || ip.is_unspecified() || ip == std::net::Ipv4Addr::BROADCAST)
        };
        let new =
            addresses.iter().filter(usable).filter(|address| !self.addresses.contains(address));
        let new = Vec::from_iter(new.copied().take(limits::ADDRESSES));
        let before = self.addresses.clone();
        let index = if first { 0 } else { self.addresses.len().min(limits::ADDRESSES - new.len()) };
        self.addresses.splice(index..index, new);
        self.addresses.truncate(limits::ADDRESSES);
        self.addresses.sort_by_key(|&address| is_relayed(address));
        self.addresses != before
    }

    /// The address that works goes first. Says whether it was new.
    pub fn handle_connected(&mut self, now: Instant, address: SocketAddr) -> bool {
        let has_moved = !self.addresses.contains(&address);
        self.is_relayed = is_relayed(address);
        self.addresses.retain(|&known| known != address);
        self.add_addresses(&[address], true);
        self.long_messages.clear();
        self.was_alive_at_reconnect =
            self.last_direct_time.is_some_and(|time| now - time < 2 * REDIAL_INTERVAL);
        (self.dial_deadline, self.dial_index) = (now + 2 * REDIAL_INTERVAL, 0);
        has_moved
    }

    /// Returns false for a process whose successor with the same key is alive.
    pub fn accept_process(&mut self, process: ProcessId) -> bool {
        let is_superseded = process < self.process && self.was_alive_at_reconnect;
        if !is_superseded {
            self.process = process;
        }
        !is_superseded
    }

    /// Counts a message, and says whether it is to be read.
    pub fn count_direct_message(&mut self, now: Instant) -> bool {
        let each = Duration::from_secs(1) / limits::MESSAGES_PER_S;
        let earned = (now - self.allowance_time).as_nanos() / each.as_nanos();
        if earned > 0 {
            self.add_allowance(earned.min(MESSAGE_BURST.into()) as u32);
            self.allowance_time = now;
        }
        if self.allowance == 0 || self.ban.is_some() {
            return false;
        }
        self.allowance -= 1;
        (self.last_heard_time, self.last_direct_time) = (now, Some(now));
        true
    }

    pub fn add_turn_allowance(&mut self) {
        self.add_allowance(64);
    }

    fn add_allowance(&mut self, messages: u32) {
        self.allowance = (self.allowance + messages).min(MESSAGE_BURST);
    }

    pub fn get_idle_time(&self, now: Instant) -> Duration {
        now - self.last_heard_time
    }

    pub fn is_heard_directly(&self, now: Instant) -> bool {
        self.ban.is_none()
            && self.last_direct_time.is_some_and(|time| now - time < TIMEOUTS.direct_route)
    }

    /// The address to dial now, if any. While the relay carries the connection, both ends dial the
    /// other addresses now and then, which hole_punch_count a hole where the NATs allow one.
    pub fn poll_dial(
        &mut self,
        now: Instant,
        connected: bool,
        pause: Duration,
    ) -> Option<SocketAddr> {
        let is_working =
            connected && self.last_direct_time.is_some_and(|time| now - time < REDIAL_INTERVAL);
        if self.hole_punch_count > 0 && !is_working {
            (self.hole_punch_count, self.dial_deadline) = (0, now);
        }
        if (is_working && !self.is_relayed) || self.ban.is_some() || now < self.dial_deadline {
            return None;
        }
        let address = self.addresses.get(self.dial_index).copied();
        self.dial_index += 1;
        self.dial_deadline = now + ADDRESS_INTERVAL;
        if self.dial_index >= self.addresses.len() {
            self.hole_punch_count += u32::from(is_working);
            let pause = pause + REDIAL_INTERVAL / 2 * (1 << self.hole_punch_count.min(6));
            (self.dial_deadline, self.dial_index) = (now + pause, 0);
        }
        address.filter(|&address| !(is_working && is_relayed(address)))
    }

    /// Whether a long message is worth sending: not while the same one may be on its way.
    pub fn is_new_message(&mut self, now: Instant, parts: &[Bytes; 2], backlog: usize) -> bool {
        if backlog == 0 {
            self.long_messages.retain(|&(_, time)| now - time < REPEAT_INTERVAL);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(
            parts.each_ref().map(|part| (part.len(), &part[..part.len().min(HASHED_BYTES)])),
        );
        let is_new = self.long_messages.iter().all(|&(sent, _)| sent != hash);
        if is_new {
            self.long_messages.push((hash, now));
        }
        is_new
    }
}

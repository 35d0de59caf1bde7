//! Serves followers: a snapshot, then each committed turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Game, Snapshot};
use warstep_replays::Record;

use super::delay_buffer::DelayBuffer;
use crate::limits;
use crate::replica::{CommittedTurn, SavedState};
use crate::wire::{MembershipConfig, Message, PeerId};

/// A follower is disconnected when this much more than its snapshot waits to be sent to it.
const MAX_BACKLOG_BYTES: usize = 4 * limits::PENDING_BYTES;

pub enum SourceOutput<G: Game> {
    Send(PeerId, Message),
    /// To be answered with [`ReplicationSource::handle_encoded`].
    Encode(u32, Arc<Snapshot<G>>),
    Close(PeerId),
}

enum StreamState {
    /// The follower has asked only for the config.
    Config,
    /// No state is old enough for a spectator yet.
    AwaitingRelease(Box<MembershipConfig>),
    /// A job encodes the state before this turn. The messages follow it.
    Encoding(u32, Box<MembershipConfig>, Vec<Message>),
    Open {
        max_backlog: usize,
    },
}

struct ReplicationStream {
    serial: u32,
    is_delayed: bool,
    state: StreamState,
}

pub struct ReplicationSource<G: Game> {
    streams: BTreeMap<PeerId, ReplicationStream>,
    delay_buffer: Option<DelayBuffer<G>>,
    /// The last encoded state, and its turn.
    cache: Option<(u32, Bytes)>,
    /// What follows the last turn, once there will be no more.
    final_messages: Vec<Message>,
    outputs: Vec<SourceOutput<G>>,
}

impl<G: Game> ReplicationSource<G> {
    /// Spectators are `delay_ticks` behind. `state` is the committed one.
    pub fn new(delay_ticks: u32, state: &SavedState<G>, is_first_state: bool) -> Self {
        let delay_buffer =
            (delay_ticks > 0).then(|| DelayBuffer::new(delay_ticks, state, is_first_state));
        Self {
            streams: BTreeMap::new(),
            delay_buffer,
            cache: None,
            final_messages: Vec::new(),
            outputs: Vec::new(),
        }
    }

    pub fn take_outputs(&mut self) -> Vec<SourceOutput<G>> {
        std::mem::take(&mut self.outputs)
    }

    pub fn get_serial(&self, peer: PeerId) -> Option<u32> {
        Some(self.streams.get(&peer)?.serial)
    }

    pub fn iter_followers(&self) -> impl Iterator<Item = PeerId> {
        self.streams.keys().copied()
    }

    /// The turns that a spectator may be given from the replay.
    pub fn count_released_turns(&self) -> u32 {
        let count = |buffer: &DelayBuffer<G>| {
            buffer
                .get_start()
                .map_or(0, |(snapshot, records)| snapshot.turn() + records.len() as u32)
        };
        self.delay_buffer.as_ref().map_or(u32::MAX, count)
    }

    pub fn close_stream(&mut self, peer: PeerId) {
        self.streams.remove(&peer);
    }

    /// Has every follower request a new snapshot.
    pub fn close_all_streams(&mut self) {
        self.streams.clear();
    }

    /// Nobody waits for a follower: one that cannot keep up is disconnected, and may start again.
    /// `get_backlog` returns `None` for a peer that is not connected.
    pub fn remove_stale_streams(&mut self, get_backlog: impl Fn(PeerId) -> Option<usize>) {
        self.streams.retain(|&peer, stream| match (get_backlog(peer), &stream.state) {
            (Some(backlog), &StreamState::Open { max_backlog }) if backlog > max_backlog => {
                self.outputs.push(SourceOutput::Close(peer));
                false
            }
            (backlog, _) => backlog.is_some(),
        });
        self.cache.take_if(|_| self.streams.is_empty());
    }

    pub fn send_config(&mut self, peer: PeerId, serial: u32, config: Message) {
        self.streams.insert(
            peer,
            ReplicationStream { serial, is_delayed: false, state: StreamState::Config },
        );
        self.outputs.push(SourceOutput::Send(peer, config));
    }

    pub fn open_stream(
        &mut self,
        peer: PeerId,
        serial: u32,
        is_spectator: bool,
        config: &MembershipConfig,
        committed: &SavedState<G>,
    ) {
        let config =
            Box::new(if is_spectator { config.clone_without_decision() } else { config.clone() });
        let is_delayed = is_spectator && self.delay_buffer.is_some();
        self.streams.insert(
            peer,
            ReplicationStream { serial, is_delayed, state: StreamState::AwaitingRelease(config) },
        );
        if is_delayed {
            self.start_delayed_streams();
        } else {
            self.start_stream(peer, committed.snapshot.clone(), Vec::new());
        }
    }

    fn start_delayed_streams(&mut self) {
        let waiting = self
            .streams
            .iter()
            .filter(|(_, stream)| matches!(stream.state, StreamState::AwaitingRelease(_)));
        for peer in Vec::from_iter(waiting.map(|(&peer, _)| peer)) {
            let Some((snapshot, records)) =
                self.delay_buffer.as_ref().and_then(DelayBuffer::get_start).cloned()
            else {
                return;
            };
            self.start_stream(peer, snapshot, records);
        }
    }

    fn start_stream(&mut self, peer: PeerId, snapshot: Arc<Snapshot<G>>, records: Vec<Bytes>) {
        let turn = snapshot.turn();
        let is_encoding = self.streams.values().any(
            |stream| matches!(stream.state, StreamState::Encoding(other, ..) if other == turn),
        );
        let Some(ReplicationStream { state, .. }) = self.streams.get_mut(&peer) else { return };
        let StreamState::AwaitingRelease(config) = std::mem::replace(state, StreamState::Config)
        else {
            return;
        };
        let messages =
            records.into_iter().map(Message::Turns).chain(self.final_messages.iter().cloned());
        *state = StreamState::Encoding(turn, config, messages.collect());
        match self.cache.clone().filter(|&(cached_turn, _)| cached_turn == turn) {
            Some((_, payload)) => self.handle_encoded(turn, payload),
            None if turn == 0 => self.handle_encoded(turn, Bytes::new()),
            None if !is_encoding => self.outputs.push(SourceOutput::Encode(turn, snapshot)),
            None => {}
        }
    }

    pub fn handle_encoded(&mut self, turn: u32, payload: Bytes) {
        for (&peer, stream) in &mut self.streams {
            let StreamState::Encoding(_, membership, messages) = &mut stream.state else {
                continue;
            };
            let (membership, messages) = (membership.clone(), messages.clone());
            if matches!(stream.state, StreamState::Encoding(awaited_turn, ..) if awaited_turn == turn)
            {
                let install = Message::InstallSnapshot {
                    serial: stream.serial,
                    turn,
                    membership,
                    payload: payload.clone(),
                };
                self.outputs.extend(
                    [install]
                        .into_iter()
                        .chain(messages)
                        .map(|message| SourceOutput::Send(peer, message)),
                );
                stream.state = StreamState::Open { max_backlog: payload.len() + MAX_BACKLOG_BYTES };
            }
        }
        self.cache = Some((turn, payload));
    }

    /// Appends a message to one follower's stream.
    pub fn send_message(&mut self, peer: PeerId, message: Message) {
        match self.streams.get_mut(&peer).map(|stream| &mut stream.state) {
            Some(StreamState::Encoding(_, _, messages)) => messages.push(message),
            Some(StreamState::Open { .. }) => self.outputs.push(SourceOutput::Send(peer, message)),
            _ => {}
        }
    }

    /// Without a message, the streams restart from a snapshot.
    fn broadcast_message(&mut self, is_delayed: bool, message: Option<Message>) {
        let is_receiver = |stream: &ReplicationStream| {
            stream.is_delayed == is_delayed
                && matches!(stream.state, StreamState::Encoding(..) | StreamState::Open { .. })
        };
        let Some(message) = message else {
            return self.streams.retain(|_, stream| !is_receiver(stream));
        };
        for peer in Vec::from_iter(
            self.streams.iter().filter(|(_, stream)| is_receiver(stream)).map(|(&peer, _)| peer),
        ) {
            self.send_message(peer, message.clone());
        }
    }

    /// A forced resync restarts every stream, and followers backfill its turn.
    pub fn push_turn(&mut self, turn: &CommittedTurn<G>) {
        if self.streams.is_empty() && self.delay_buffer.is_none() {
            return;
        }
        let record = Record::Turn(warstep_replays::CommittedTurn::new(
            turn.number,
            turn.inputs.clone(),
            turn.checksum,
        ));
        let bytes = encode_record(&record).filter(|_| !turn.is_forced_resync);
        self.broadcast_message(false, bytes.clone().map(Message::Turns));
        self.delay_buffer
            .iter_mut()
            .for_each(|buffer| buffer.push_record(bytes.clone(), &turn.state));
        self.release_turns();
    }

    fn release_turns(&mut self) {
        while let Some(record) = self.delay_buffer.as_mut().and_then(DelayBuffer::poll_record) {
            self.broadcast_message(true, record.map(Message::Turns));
        }
        self.start_delayed_streams();
    }

    /// Releases every turn, then `last_record`, and ends the streams.
    pub fn finish(&mut self, last_record: Option<Record<EncodedCommand>>) {
        self.delay_buffer.iter_mut().for_each(DelayBuffer::flush);
        self.release_turns();
        let last = last_record.as_ref().and_then(encode_record).map(Message::Turns);
        self.final_messages = last.into_iter().chain([Message::EndOfStream]).collect();
        for message in self.final_messages.clone() {
            [false, true]
                .into_iter()
                .for_each(|is_delayed| self.broadcast_message(is_delayed, Some(message.clone())));
        }
    }
}

fn encode_record(record: &Record<EncodedCommand>) -> Option<Bytes> {
    warstep_replays::encode([record]).ok().map(Bytes::from)
}

//! Records to bytes.

use serde::Serialize;
use warstep_engine::{Input, Seat, Turn};

use super::frame::RunningCrc;
use super::statistics::StatisticsDeltaCodec;
use super::{
    MAGIC, MAX_HEADER_BYTES, MAX_STATE_BYTES, MAX_TURN_BYTES, item, kind, pack, write_value,
};
use crate::{CommittedTurn, Desync, Error, Header, Keyframe, Record};

/// Encodes one log. It refuses whatever a [`Reader`](super::Reader) would.
#[derive(Default)]
pub(crate) struct Writer {
    out: Vec<u8>,
    running_crc: RunningCrc,
    metrics: StatisticsDeltaCodec,
    next_turn: u32,
}

impl Writer {
    /// Begins a file.
    pub fn begin_file(header: &Header) -> Result<Self, Error> {
        let body = rmp_serde::to_vec_named(header).expect("a header serialises");
        Error::check_size("a header", body.len(), MAX_HEADER_BYTES)?;
        let mut writer =
            Self { out: MAGIC.to_vec(), next_turn: header.first_turn, ..Self::default() };
        writer.write_frame(kind::HEADER, &pack(&body));
        Ok(writer)
    }

    /// Begins records for a peer.
    pub fn begin_excerpt(first_turn: u32) -> Self {
        Self { out: first_turn.to_le_bytes().to_vec(), next_turn: first_turn, ..Self::default() }
    }

    pub fn next_turn(&self) -> u32 {
        self.next_turn
    }

    /// The bytes since the last call.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }

    pub fn write_record<C: Serialize>(&mut self, record: &Record<C>) -> Result<(), Error> {
        match record {
            Record::Turn(turn) => self.write_turn(turn)?,
            Record::Keyframe(keyframe) => {
                self.expect_turn(keyframe.turn.min(self.next_turn))?;
                self.write_keyframe(keyframe)?;
                self.next_turn = keyframe.turn;
            }
            Record::Statistics(statistics) => {
                self.expect_turn(statistics.turn)?;
                let body = self.metrics.encode(statistics);
                self.write_frame(kind::STATISTICS, &body);
            }
            Record::End(end) => {
                self.expect_turn(end.turns)?;
                self.write_frame(
                    kind::END,
                    &rmp_serde::to_vec_named(end).expect("an end serialises"),
                );
            }
            Record::Desync(desync) => self.write_desync(desync)?,
            Record::Crash(crashed) => {
                self.expect_turn(crashed.crash.turn)?;
                let mut body = Vec::new();
                write_value(&mut body, &crashed.crash);
                write_items(&mut body, &crashed.inputs)?;
                self.write_frame(kind::CRASH, &body);
            }
        }
        Ok(())
    }

    fn write_turn<C: Serialize>(&mut self, turn: &CommittedTurn<C>) -> Result<(), Error> {
        self.expect_turn(turn.number)?;
        let next_turn = turn.number.saturating_add(1);
        let mut body = turn.checksum.to_le_bytes().to_vec();
        write_items(&mut body, &turn.turn)?;
        match &turn.repair {
            Some(repair) if repair.turn != next_turn => {
                return Err(Error::OutOfOrder { actual: repair.turn, expected: next_turn });
            }
            Some(repair) => {
                self.write_frame(kind::BREAK, &body);
                self.write_keyframe(repair)?;
            }
            None if body.len() == size_of::<u32>() => {
                self.running_crc.write_empty_turn(&mut self.out, turn.checksum);
            }
            None => self.write_frame(kind::TURN, &body),
        }
        self.next_turn = next_turn;
        Ok(())
    }

    fn write_keyframe(&mut self, keyframe: &Keyframe) -> Result<(), Error> {
        let size = lz4_flex::block::uncompressed_size(&keyframe.packed).map_or(0, |(size, _)| size);
        Error::check_size("a keyframe", size, MAX_STATE_BYTES)?;
        let mut body = Vec::new();
        write_value(&mut body, &(keyframe.turn, keyframe.checksum));
        self.write_frame(kind::KEYFRAME, &body);
        self.write_frame(kind::STATE, &keyframe.packed);
        Ok(())
    }

    fn write_desync<C: Serialize>(&mut self, desync: &Desync<C>) -> Result<(), Error> {
        let mut body = Vec::new();
        write_value(
            &mut body,
            &(desync.turn, &desync.diverged_seats, desync.local_seat, desync.remote_seat),
        );
        write_items(&mut body, &desync.inputs)?;
        self.write_frame(kind::DESYNC, &body);
        self.write_keyframe(&desync.local_state)?;
        self.write_keyframe(&desync.remote_state)
    }

    fn expect_turn(&self, actual: u32) -> Result<(), Error> {
        let expected = self.next_turn;
        if actual == expected { Ok(()) } else { Err(Error::OutOfOrder { actual, expected }) }
    }

    fn write_frame(&mut self, kind: u8, body: &[u8]) {
        self.running_crc.write_frame(&mut self.out, kind, body);
    }
}

fn write_items<C: Serialize>(body: &mut Vec<u8>, turn: &Turn<C>) -> Result<(), Error> {
    fn write_item(body: &mut Vec<u8>, item: u8, seat: Seat, value: &impl Serialize) {
        body.extend([item, seat.0]);
        write_value(body, value);
    }
    for event in &turn.events {
        write_item(body, item::PRESENCE, event.seat, &event.presence);
    }
    for (seat, input) in &turn.inputs {
        match input {
            Input::Command(command) => write_item(body, item::COMMAND, *seat, command),
            Input::Pause(paused) => write_item(body, item::PAUSE, *seat, paused),
            Input::Speed(percent) => write_item(body, item::SPEED, *seat, percent),
            Input::Chat { text, allies_only } => {
                write_item(body, item::CHAT, *seat, &(text, allies_only));
            }
        }
    }
    Error::check_size("a turn", body.len(), MAX_TURN_BYTES)
}

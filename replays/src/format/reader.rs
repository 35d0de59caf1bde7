//! Bytes to records.

use std::io::{Read, Seek, SeekFrom};

use serde::de::DeserializeOwned;
use warstep_engine::{Crash, Input, Seat, SeatEvent, Turn};

use super::frame::{FrameError, Frames, RunningCrc};
use super::statistics::StatisticsDeltaCodec;
use super::{MAGIC, MAX_HEADER_BYTES, MAX_TURN_BYTES, item, kind, read_value, unpack};
use crate::{
    CommittedTurn, CrashedTurn, Desync, Error, FORMAT_VERSION, Footer, Header, Keyframe, Record,
};

/// A position between two records, from which reading can go on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReaderPosition {
    offset: u64,
    running_crc: RunningCrc,
    pub next_turn: u32,
}

/// Decodes one log, a record at a time.
pub(crate) struct Reader<R> {
    frames: Frames<R>,
    next_turn: u32,
    /// `None` after a jump, because statistics build on all the earlier ones.
    metrics: Option<StatisticsDeltaCodec>,
    /// Whether a later release wrote the log, which may hold frames that this one does not know.
    is_newer: bool,
    is_truncated: bool,
    /// Keyframes of earlier turns come without their states, which are passed over unread.
    pub states_from: u32,
}

impl<R: Read + Seek> Reader<R> {
    fn new(input: R) -> Self {
        Self {
            frames: Frames { input, offset: 0, running_crc: RunningCrc::default() },
            next_turn: 0,
            metrics: Some(StatisticsDeltaCodec::default()),
            is_newer: false,
            is_truncated: false,
            states_from: 0,
        }
    }

    /// Begins a file.
    pub fn open_file(input: R) -> Result<(Header, Self), Error> {
        let mut reader = Self::new(input);
        match reader.frames.read_array() {
            Ok(MAGIC) => {}
            Err(FrameError::Io(error)) => return Err(error.into()),
            _ => return Err(Error::NotAReplay),
        }
        let header = reader.read_header().map_err(|error| match error {
            FrameError::Truncated => Error::corrupt(0, "it is truncated inside its header"),
            FrameError::Corrupt(reason) => Error::corrupt(0, format!("in its header, {reason}")),
            FrameError::Io(error) => error.into(),
        })?;
        reader.next_turn = header.first_turn;
        reader.is_newer = header.format_version > FORMAT_VERSION;
        Ok((header, reader))
    }

    /// Begins records from a peer.
    pub fn open_excerpt(input: R) -> Result<Self, Error> {
        let mut reader = Self::new(input);
        let first_turn =
            reader.frames.read_array().map_err(|_| Error::corrupt(0, "it is truncated"))?;
        reader.next_turn = u32::from_le_bytes(first_turn);
        Ok(reader)
    }

    pub fn next_turn(&self) -> u32 {
        self.next_turn
    }

    /// Whether the bytes ended inside a record.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    pub fn position(&self) -> ReaderPosition {
        ReaderPosition {
            offset: self.frames.offset,
            running_crc: self.frames.running_crc,
            next_turn: self.next_turn,
        }
    }

    /// Goes to a position. From then on the reader gives no statistics.
    pub fn jump(&mut self, to: ReaderPosition) -> Result<(), Error> {
        self.metrics = None;
        self.seek_to(to)
    }

    /// The next whole record. At the end or at an error the reader stays where it is.
    pub fn next<C: DeserializeOwned>(&mut self) -> Result<Option<Record<C>>, Error> {
        loop {
            let start = self.position();
            let result = match self.read_record() {
                Ok(None) => continue,
                Ok(record) => return Ok(record),
                Err(FrameError::Truncated) => {
                    self.is_truncated = self.frames.input.seek(SeekFrom::End(0))? > start.offset;
                    Ok(None)
                }
                Err(FrameError::Corrupt(reason)) => Err(Error::corrupt(start.next_turn, reason)),
                Err(FrameError::Io(error)) => Err(error.into()),
            };
            self.seek_to(start)?;
            return result;
        }
    }

    fn seek_to(&mut self, to: ReaderPosition) -> Result<(), Error> {
        self.frames.input.seek(SeekFrom::Start(to.offset))?;
        (self.frames.offset, self.frames.running_crc, self.next_turn) =
            (to.offset, to.running_crc, to.next_turn);
        Ok(())
    }

    fn read_header(&mut self) -> Result<Header, FrameError> {
        let length = self.frames.expect_head(kind::HEADER)?;
        let packed = self.frames.read_body(length, 2 * MAX_HEADER_BYTES)?;
        Ok(read_value(&mut &unpack(&packed, MAX_HEADER_BYTES)?[..])?)
    }

    /// The next record, or `None` for a frame that gives none.
    fn read_record<C: DeserializeOwned>(&mut self) -> Result<Option<Record<C>>, FrameError> {
        let (kind, value) = self.frames.read_head()?;
        if kind == kind::EMPTY_TURN {
            return self.create_turn_record(Turn::default(), value, None).map(Some);
        }
        if self.is_newer && kind != kind::END {
            self.frames.skip_body(value)?;
            let is_turn = matches!(kind, kind::TURN | kind::BREAK);
            return is_turn.then(|| self.create_turn_record(Turn::default(), 0, None)).transpose();
        }
        let body = self.frames.read_body(value, MAX_TURN_BYTES)?;
        Ok(Some(match kind {
            kind::TURN | kind::BREAK => {
                let (checksum, items) = body.split_first_chunk().ok_or("a turn has no checksum")?;
                let turn = read_items(items)?;
                let repair = (kind == kind::BREAK).then(|| self.next_keyframe()).transpose()?;
                self.create_turn_record(turn, u32::from_le_bytes(*checksum), repair)?
            }
            kind::KEYFRAME => {
                let keyframe = self.read_keyframe(&body)?;
                if keyframe.turn < self.next_turn {
                    return Err("a keyframe is of an earlier turn".into());
                }
                self.next_turn = keyframe.turn;
                Record::Keyframe(keyframe)
            }
            kind::STATISTICS => match &mut self.metrics {
                Some(metrics) => Record::Statistics(metrics.decode(self.next_turn, &body)?),
                None => return Ok(None),
            },
            kind::END => match read_value::<Footer>(&mut &body[..])? {
                end if end.turns == self.next_turn || self.is_newer => Record::End(end),
                _ => return Err("the end is of another turn".into()),
            },
            kind::DESYNC => Record::Desync(self.read_desync(&body)?),
            kind::CRASH => {
                let mut body = &body[..];
                let crash: Crash = read_value(&mut body)?;
                if crash.turn != self.next_turn {
                    return Err("the crash is of another turn".into());
                }
                Record::Crash(CrashedTurn { crash, inputs: read_items(body)? })
            }
            _ => return Err(format!("a frame is of the unknown kind {kind}").into()),
        }))
    }

    fn create_turn_record<C>(
        &mut self,
        turn: Turn<C>,
        checksum: u32,
        repair: Option<Keyframe>,
    ) -> Result<Record<C>, FrameError> {
        let number = self.next_turn;
        self.next_turn = number.checked_add(1).ok_or("there are too many turns")?;
        let after = (self.next_turn, checksum);
        if repair.as_ref().is_some_and(|state| (state.turn, state.checksum as u32) != after) {
            return Err("a break's keyframe is of another turn".into());
        }
        Ok(Record::Turn(CommittedTurn { number, turn, checksum, repair }))
    }

    fn next_keyframe(&mut self) -> Result<Keyframe, FrameError> {
        let length = self.frames.expect_head(kind::KEYFRAME)?;
        let body = self.frames.read_body(length, MAX_TURN_BYTES)?;
        self.read_keyframe(&body)
    }

    fn read_keyframe(&mut self, mut body: &[u8]) -> Result<Keyframe, FrameError> {
        let (turn, checksum) = read_value(&mut body)?;
        let length = self.frames.expect_head(kind::STATE)?;
        let packed = if turn < self.states_from {
            self.frames.skip_body(length)?;
            Vec::new()
        } else {
            self.frames.read_body(length, usize::MAX)?
        };
        Ok(Keyframe { turn, checksum, packed })
    }

    fn read_desync<C: DeserializeOwned>(
        &mut self,
        mut body: &[u8],
    ) -> Result<Desync<C>, FrameError> {
        let (turn, diverged_seats, local_seat, remote_seat) = read_value(&mut body)?;
        let inputs = read_items(body)?;
        let (local_state, remote_state) = (self.next_keyframe()?, self.next_keyframe()?);
        Ok(Desync {
            turn,
            inputs,
            diverged_seats,
            local_seat,
            local_state,
            remote_seat,
            remote_state,
        })
    }
}

fn read_items<C: DeserializeOwned>(mut body: &[u8]) -> Result<Turn<C>, String> {
    let mut turn = Turn::default();
    while !body.is_empty() {
        let (&[item, seat], rest) = body.split_first_chunk().ok_or("an input has no seat")?;
        let seat = Seat(seat);
        body = rest;
        let input = match item {
            item::COMMAND => Input::Command(read_value(&mut body)?),
            item::PAUSE => Input::Pause(read_value(&mut body)?),
            item::SPEED => Input::Speed(read_value(&mut body)?),
            item::CHAT => {
                let (text, allies_only) = read_value(&mut body)?;
                Input::Chat { text, allies_only }
            }
            item::PRESENCE => {
                turn.events.push(SeatEvent { seat, presence: read_value(&mut body)? });
                continue;
            }
            _ => return Err(format!("an input is of the unknown kind {item}")),
        };
        turn.inputs.push((seat, input));
    }
    Ok(turn)
}

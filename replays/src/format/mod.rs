//! Records as bytes, the same in a file and on the wire. `docs/replay-format.md` specifies them.

mod frame;
mod reader;
mod statistics;
mod writer;

use std::io::Cursor;

use lz4_flex::block as lz4;
pub(crate) use lz4_flex::block::compress_prepend_size as pack;
pub(crate) use reader::{Reader, ReaderPosition};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use writer::Writer;

use crate::{Error, Record};

const MAGIC: [u8; 8] = *b"WARSTEP\0";

/// The most bytes in a header, before compression. It holds the map and the content files.
pub const MAX_HEADER_BYTES: usize = warstep_engine::MAX_SETUP_FILE_BYTES + (1 << 20);
/// The most bytes in one turn.
pub const MAX_TURN_BYTES: usize = 16 << 20;
/// The most bytes in a keyframe, before compression.
pub const MAX_STATE_BYTES: usize = 1 << 30;
/// The most names of metrics in one log's statistics.
pub const MAX_METRICS: usize = 256;
/// The most bytes in the name of a metric.
pub const MAX_METRIC_NAME_BYTES: usize = 64;

/// The first byte of a frame.
mod kind {
    pub const EMPTY_TURN: u8 = 0;
    pub const TURN: u8 = 1;
    pub const BREAK: u8 = 2;
    pub const HEADER: u8 = 3;
    pub const KEYFRAME: u8 = 4;
    pub const STATE: u8 = 5;
    pub const STATISTICS: u8 = 6;
    pub const END: u8 = 7;
    pub const DESYNC: u8 = 8;
    pub const CRASH: u8 = 9;
}

/// The first byte of each item in a turn.
mod item {
    pub const COMMAND: u8 = 0;
    pub const PAUSE: u8 = 1;
    pub const SPEED: u8 = 2;
    pub const CHAT: u8 = 3;
    pub const PRESENCE: u8 = 4;
}

/// Encodes records for a peer, as a file would hold them. Their turns must follow one another.
///
/// ```
/// use warstep_engine::{Seat, Turn};
/// use warstep_replays::{CommittedTurn, Record, decode, encode};
///
/// let turn = Record::Turn(CommittedTurn::new(40, Turn::of_commands([(Seat(1), 7_u8)]), 0xfeed));
/// let bytes = encode([&turn])?;
/// assert_eq!(decode::<u8>(&bytes).collect::<Result<Vec<_>, _>>()?, [turn]);
/// # Ok::<(), warstep_replays::Error>(())
/// ```
pub fn encode<'a, C: Serialize + 'a>(
    records: impl IntoIterator<Item = &'a Record<C>>,
) -> Result<Vec<u8>, Error> {
    let mut records = records.into_iter().peekable();
    let first_turn = match records.peek() {
        Some(Record::Turn(turn)) => turn.number,
        Some(Record::Statistics(statistics)) => statistics.turn,
        Some(Record::End(end)) => end.turns,
        Some(Record::Crash(crashed)) => crashed.crash.turn,
        _ => 0,
    };
    let mut writer = Writer::begin_excerpt(first_turn);
    records.try_for_each(|record| writer.write_record(record))?;
    Ok(writer.take_bytes())
}

/// Decodes what [`encode`] or an [`ExcerptReader`](crate::ExcerptReader) gave. The bytes may
/// come from anyone. Nothing follows an error.
pub fn decode<C: DeserializeOwned>(bytes: &[u8]) -> impl Iterator<Item = Result<Record<C>, Error>> {
    let mut reader = Some(Reader::open_excerpt(Cursor::new(bytes)));
    std::iter::from_fn(move || {
        let next = reader.take()?.and_then(|mut open| match open.next()? {
            None if open.is_truncated() => Err(Error::corrupt(open.next_turn(), "it is truncated")),
            record => {
                reader = record.is_some().then_some(Ok(open));
                Ok(record)
            }
        });
        next.transpose()
    })
}

pub(crate) fn unpack(packed: &[u8], limit: usize) -> Result<Vec<u8>, String> {
    // This also refuses a size that the block is too short to reach.
    let (size, _) = lz4::uncompressed_size(packed).map_err(|error| error.to_string())?;
    if size > limit {
        return Err(format!("a compressed block claims {size} bytes, past the limit of {limit}"));
    }
    lz4::decompress_size_prepended(packed).map_err(|error| error.to_string())
}

/// Appends one MessagePack value.
fn write_value(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    rmp_serde::encode::write(out, value).expect("a command or a record serialises");
}

/// Takes one MessagePack value off the front.
fn read_value<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, String> {
    rmp_serde::from_read(bytes).map_err(|error| error.to_string().escape_debug().to_string())
}

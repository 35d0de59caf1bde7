//! A state's bytes: writing them, hashing them and reading them back.

use std::hash::Hasher;

use twox_hash::XxHash3_64;

use super::State;

/// Where [`State::write`] puts its bytes.
pub trait Sink {
    /// Appends `bytes`.
    fn put(&mut self, bytes: &[u8]);

    /// Appends the length of a collection, as 32 bits on every platform.
    #[inline]
    fn put_len(&mut self, len: usize) {
        let len = u32::try_from(len).expect("a collection in the state has under 2^32 items");
        self.put(&len.to_le_bytes());
    }
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Sink for &mut dyn Sink {
    fn put(&mut self, bytes: &[u8]) {
        (**self).put(bytes);
    }
}

const BLOCK_BYTES: usize = 8192;

/// Gathers small writes into blocks, because the hasher is fast only on long runs.
struct Blocks<'a, S> {
    block: [u8; BLOCK_BYTES],
    used: usize,
    out: &'a mut S,
}

impl<'a, S: Sink> Blocks<'a, S> {
    fn new(out: &'a mut S) -> Self {
        Self { block: [0; BLOCK_BYTES], used: 0, out }
    }

    fn flush(&mut self) {
        self.out.put(&self.block[..self.used]);
        self.used = 0;
    }
}

impl<S: Sink> Sink for Blocks<'_, S> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        if let Some(room) = self.block.get_mut(self.used..self.used + bytes.len()) {
            room.copy_from_slice(bytes);
            self.used += bytes.len();
        } else {
            self.flush();
            self.out.put(bytes);
        }
    }
}

/// Room for one value of bounded size, so that the compiler can drop the bounds checks.
struct Window<'a> {
    room: &'a mut [u8],
    used: usize,
}

impl Sink for Window<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.room[self.used..][..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
    }
}

/// Writes every item, with no length before them.
#[inline]
pub fn write_all<T: State>(items: &[T], out: &mut impl Sink) {
    if items.len() < 32 {
        items.iter().for_each(|item| item.write(out));
    } else {
        write_many(items, out);
    }
}

#[inline(never)]
fn write_many<T: State>(items: &[T], mut out: &mut dyn Sink) {
    let mut blocks = Blocks::new(&mut out);
    match T::MAX_SIZE {
        Some(size @ 1..=BLOCK_BYTES) => {
            for run in items.chunks(BLOCK_BYTES / size) {
                let mut used = 0;
                for item in run {
                    let mut window = Window { room: &mut blocks.block[used..][..size], used: 0 };
                    item.write(&mut window);
                    used += window.used;
                }
                blocks.used = used;
                blocks.flush();
            }
        }
        _ => {
            items.iter().for_each(|item| item.write(&mut blocks));
            blocks.flush();
        }
    }
}

struct Digest(XxHash3_64);

impl Sink for Digest {
    fn put(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }
}

/// The xxh3 hash of [`to_bytes`], computed without keeping the bytes.
pub fn checksum(value: &impl State) -> u64 {
    let mut digest = Digest(XxHash3_64::new());
    value.write(&mut digest);
    digest.0.finish()
}

/// The value's bytes, the same on every platform.
pub fn to_bytes(value: &impl State) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write(&mut bytes);
    bytes
}

/// Reads a value that fills `bytes` exactly.
pub fn from_bytes<T: State>(bytes: &[u8]) -> Result<T, DecodeError> {
    let mut input = Reader { rest: bytes };
    let value = T::read(&mut input)?;
    if input.rest.is_empty() { Ok(value) } else { Err(DecodeError::Trailing) }
}

/// Why bytes are not a state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end inside a value.
    #[error("the state is truncated")]
    Short,
    /// Bytes follow the value.
    #[error("the state has bytes left over")]
    Trailing,
    /// A value of the named kind is impossible.
    #[error("the state holds an impossible {0}")]
    Invalid(&'static str),
    /// A rules module refused the bytes, with this message.
    #[error("{0}")]
    Module(String),
}

/// The bytes that [`State::read`] has yet to read.
#[derive(Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Takes `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(DecodeError::Short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Takes what [`Sink::put_len`] wrote. A count past the bytes left is refused, so a few bytes
    /// cannot ask for much memory or time.
    #[inline]
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        let count = u32::read(self)? as usize;
        if count <= self.rest.len() { Ok(count) } else { Err(DecodeError::Short) }
    }

    /// Takes a length and that many bytes.
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let count = self.count()?;
        let (bytes, rest) = self.rest.split_at(count);
        self.rest = rest;
        Ok(bytes)
    }
}

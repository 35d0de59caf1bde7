//! Frames and their running CRC.
//!
//! A frame's head has a fixed size and a check of its own. A changed byte therefore never passes
//! for a file that was truncated, whatever it does to a length.

use std::io::{self, Read, Seek, SeekFrom};

use super::{MAX_STATE_BYTES, kind};

const HEAD_BYTES: usize = 7;
const CRC_BYTES: usize = 4;

/// LZ4 makes the worst input a little larger.
const MAX_BODY_BYTES: usize = MAX_STATE_BYTES + MAX_STATE_BYTES / 128;

/// The CRC-32 of every byte of every frame so far, the checks themselves aside.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunningCrc(u32);

impl RunningCrc {
    fn add(&mut self, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.0);
        hasher.update(bytes);
        self.0 = hasher.finalize();
        self.0
    }

    fn encode_head(&mut self, kind: u8, value: u32) -> [u8; HEAD_BYTES] {
        let [a, b, c, d] = value.to_le_bytes();
        let [low, high, ..] = self.add(&[kind, a, b, c, d]).to_le_bytes();
        [kind, a, b, c, d, low, high]
    }

    /// Appends the one frame that has no body.
    pub fn write_empty_turn(&mut self, out: &mut Vec<u8>, checksum: u32) {
        out.extend(self.encode_head(kind::EMPTY_TURN, checksum));
    }

    /// Appends any other frame.
    pub fn write_frame(&mut self, out: &mut Vec<u8>, kind: u8, body: &[u8]) {
        out.extend(self.encode_head(kind, body.len() as u32));
        out.extend_from_slice(body);
        out.extend(self.add(body).to_le_bytes());
    }
}

/// Why there is no next frame.
#[derive(Debug)]
pub enum FrameError {
    /// The bytes end, or only zeros remain.
    Truncated,
    Corrupt(String),
    Io(io::Error),
}

impl From<io::Error> for FrameError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Io(error) }
    }
}

impl From<String> for FrameError {
    fn from(reason: String) -> Self {
        Self::Corrupt(reason)
    }
}

impl From<&str> for FrameError {
    fn from(reason: &str) -> Self {
        Self::Corrupt(reason.to_owned())
    }
}

/// Reads frames.
pub struct Frames<R> {
    pub input: R,
    /// Where the next read begins.
    pub offset: u64,
    pub running_crc: RunningCrc,
}

impl<R: Read + Seek> Frames<R> {
    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N], FrameError> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        self.offset += N as u64;
        Ok(bytes)
    }

    /// The next frame's kind, and its checksum or the length of its body.
    pub fn read_head(&mut self) -> Result<(u8, u32), FrameError> {
        let stored @ [kind, a, b, c, d, ..] = self.read_array::<HEAD_BYTES>()?;
        let value = u32::from_le_bytes([a, b, c, d]);
        // Zeros pass a 16-bit check once in 65,536 files.
        if stored.ends_with(&[0; 3]) && self.is_rest_zero()? {
            return Err(FrameError::Truncated);
        }
        let expected = self.running_crc.encode_head(kind, value);
        self.check_crc(&stored[5..], &expected[5..]).map(|()| (kind, value))
    }

    /// The length of the next frame's body, which must be of that kind.
    pub fn expect_head(&mut self, expected: u8) -> Result<u32, FrameError> {
        match self.read_head()? {
            (kind, length) if kind == expected => Ok(length),
            (kind, _) => Err(format!("expected a frame of kind {expected}, found {kind}").into()),
        }
    }

    pub fn read_body(&mut self, length: u32, limit: usize) -> Result<Vec<u8>, FrameError> {
        let limit = limit.min(MAX_BODY_BYTES);
        if length as usize > limit {
            return Err(format!("a frame of {length} bytes is past the limit of {limit}").into());
        }
        // Past this, memory grows only with the bytes that are really there.
        let mut body = Vec::with_capacity((length as usize).min(1 << 20));
        self.offset += (&mut self.input).take(length.into()).read_to_end(&mut body)? as u64;
        if body.len() < length as usize {
            return Err(FrameError::Truncated);
        }
        let (stored, expected) = (self.read_array::<CRC_BYTES>()?, self.running_crc.add(&body));
        self.check_crc(&stored, &expected.to_le_bytes()).map(|()| body)
    }

    /// Skips a body unread, and takes the running CRC from the bytes after it.
    pub fn skip_body(&mut self, length: u32) -> Result<(), FrameError> {
        let start = self.offset;
        self.input.seek_relative(length.into())?;
        self.offset += u64::from(length);
        let stored = self.read_array::<CRC_BYTES>()?;
        if stored.ends_with(&[0]) && self.is_rest_zero()? {
            // A tail of zeros may begin inside the body, which only its CRC can tell.
            self.offset = self.input.seek(SeekFrom::Start(start))?;
            return self.read_body(length, usize::MAX).map(drop);
        }
        self.running_crc = RunningCrc(u32::from_le_bytes(stored));
        Ok(())
    }

    /// After a power loss a file can have its full length, with zeros for the data that never
    /// reached the disk. That is truncation if all that precedes the zeros is as expected.
    fn check_crc(&mut self, stored: &[u8], expected: &[u8]) -> Result<(), FrameError> {
        if stored == expected {
            return Ok(());
        }
        let mut from_mismatch =
            stored.iter().zip(expected).skip_while(|(stored, expected)| stored == expected);
        if from_mismatch.all(|(&stored, _)| stored == 0) && self.is_rest_zero()? {
            return Err(FrameError::Truncated);
        }
        Err("its bytes do not match their CRC".into())
    }

    fn is_rest_zero(&mut self) -> io::Result<bool> {
        let mut block = [0; 4096];
        let is_zero = loop {
            match self.input.read(&mut block)? {
                0 => break true,
                length if block[..length].iter().any(|&byte| byte != 0) => break false,
                _ => {}
            }
        };
        self.input.seek(SeekFrom::Start(self.offset))?;
        Ok(is_zero)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A CRC is linear, so what holds for one head and running CRC holds for all.
    #[test]
    fn sixteen_bits_catch_every_changed_byte_of_a_head_or_of_the_crc_before_it() {
        let check = |running_crc: u32, kind: u8, value: u32| {
            RunningCrc(running_crc).encode_head(kind, value)[5..].to_vec()
        };
        for change in 1..=u8::MAX {
            assert_ne!(check(0, change, 0), check(0, 0, 0));
            for word in (0..4).map(|byte| u32::from(change) << (8 * byte)) {
                assert_ne!(check(0, 0, word), check(0, 0, 0));
                assert_ne!(check(word, 0, 0), check(0, 0, 0));
            }
        }
    }
}

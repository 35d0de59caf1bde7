//! MessagePack, with limits on what a short message can allocate.

use std::marker::PhantomData;

use bytes::Bytes;
use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

pub fn encode(value: &impl Serialize) -> Bytes {
    rmp_serde::to_vec(value).expect("a message serialises").into()
}

/// Reads a value that fills `bytes` exactly.
pub fn decode<T: DeserializeOwned>(mut bytes: &[u8]) -> Option<T> {
    decode_next(&mut bytes).filter(|_| bytes.is_empty())
}

/// Reads a value from the front of `bytes`.
pub fn decode_next<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let mut deserializer = rmp_serde::Deserializer::new(bytes);
    deserializer.set_max_depth(32);
    T::deserialize(&mut deserializer).ok()
}

/// Reads a list of at most `MAX_LENGTH` items.
pub fn deserialize_bounded_vec<'de, D, T, const MAX_LENGTH: usize>(
    input: D,
) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    struct BoundedVisitor<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for BoundedVisitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "at most {} items", self.0)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            match items.size_hint() {
                Some(length) if length > self.0 => Err(de::Error::invalid_length(length, &self)),
                _ => std::iter::from_fn(|| items.next_element().transpose()).collect(),
            }
        }
    }

    input.deserialize_seq(BoundedVisitor(MAX_LENGTH, PhantomData))
}

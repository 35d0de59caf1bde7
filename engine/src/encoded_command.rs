//! A command as MessagePack, which a log or a peer can carry without knowing its type.

use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One command in the encoding of the rules that run it, which may be an older release's. It
/// serialises as the command itself would. A [`Ruleset`](crate::Ruleset) converts it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedCommand(Arc<[u8]>);

impl EncodedCommand {
    /// Encodes a command of the current rules, with structs as arrays.
    pub fn encode(command: &impl Serialize) -> Self {
        Self(rmp_serde::to_vec(command).expect("a command serialises").into())
    }

    /// Encodes a command with named fields, so that another version of its type can decode it.
    pub(crate) fn encode_named(command: &impl Serialize) -> Self {
        Self(rmp_serde::to_vec_named(command).expect("a command serialises").into())
    }

    /// Encodes a command in the form that it has in JSON.
    pub(crate) fn encode_human_readable(command: &impl Serialize) -> Self {
        let mut bytes = Vec::new();
        let serializer = rmp_serde::Serializer::new(&mut bytes);
        let result = command.serialize(&mut serializer.with_struct_map().with_human_readable());
        result.expect("a command serialises");
        Self(bytes.into())
    }

    /// Decodes it as `C`.
    pub fn decode<C: DeserializeOwned>(&self) -> Result<C, rmp_serde::decode::Error> {
        rmp_serde::from_slice(&self.0)
    }
}

impl Serialize for EncodedCommand {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_transcode::transcode(&mut rmp_serde::Deserializer::from_read_ref(&self.0), serializer)
    }
}

impl<'de> Deserialize<'de> for EncodedCommand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bytes = Vec::new();
        serde_transcode::transcode(deserializer, &mut rmp_serde::Serializer::new(&mut bytes))
            .map_err(D::Error::custom)?;
        Ok(Self(bytes.into()))
    }
}

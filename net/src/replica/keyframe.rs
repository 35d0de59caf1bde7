//! A snapshot as a message's payload.

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Game, Snapshot};
use warstep_replays::{Error, Keyframe, Record};

pub fn encode_keyframe<G: Game>(snapshot: &Snapshot<G>) -> Result<Bytes, Error> {
    let record = Record::<EncodedCommand>::Keyframe(Keyframe::from_snapshot(snapshot));
    warstep_replays::encode([&record]).map(Bytes::from)
}

pub fn decode_keyframe(payload: &[u8]) -> Option<Keyframe> {
    match warstep_replays::decode::<EncodedCommand>(payload).next()? {
        Ok(Record::Keyframe(keyframe)) => Some(keyframe),
        _ => None,
    }
}

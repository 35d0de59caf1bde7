//! The one way to put a float or a hash map into the state.

use std::fmt::Debug;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{DecodeError, Diff, Layout, Reader, Sink, State, get_short_type_name};

/// Puts any `serde` value into the state, at the author's risk.
///
/// The value is still saved, checksummed and compared. Keeping it the same on every peer is up to
/// the game: float results depend on the order of operations, and hash order on the process.
/// The layout fingerprint covers the name of `T`, and not its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NotDeterministic<T>(pub T);

impl<T: Serialize> NotDeterministic<T> {
    fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec(&self.0).expect("a value in the state serialises")
    }
}

impl<T> State for NotDeterministic<T>
where
    T: Serialize + DeserializeOwned + Clone + Debug + Send + Sync + 'static,
{
    fn describe(layout: &mut Layout) {
        layout.add_name("serde");
        layout.add_name(get_short_type_name::<T>());
    }

    fn write(&self, out: &mut impl Sink) {
        self.encode().write(out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let value = rmp_serde::from_slice(input.bytes()?);
        value.map(Self).map_err(|_| DecodeError::Invalid("serialised value"))
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        if self.encode() != other.encode() {
            diff.values(&self.0, &other.0);
        }
    }
}

//! The state is a value: one declaration gives its snapshot, its checksum and its field diff.

mod bytes;
mod diff;
mod impls;
mod layout;
mod unchecked;

use std::fmt::Debug;

pub use bytes::{DecodeError, Reader, Sink, checksum, from_bytes, to_bytes, write_all};
pub use diff::{Diff, Difference, differences};
pub(crate) use layout::get_short_type_name;
pub use layout::{Layout, compute_layout_fingerprint};
pub use unchecked::NotDeterministic;

/// Part of a game's state. Derive it, and every field is saved, checksummed and compared.
///
/// ```
/// use warstep_engine::{State, state};
///
/// #[derive(Clone, Debug, State)]
/// struct Health { points: u16, shielded: bool }
///
/// let (ours, theirs) = (Health { points: 9, shielded: true }, Health { points: 8, shielded: true });
/// assert_eq!(state::to_bytes(&ours), [9, 0, 1]);
/// assert_ne!(state::checksum(&ours), state::checksum(&theirs));
/// assert_eq!(state::differences(&ours, &theirs, 1)[0].field, "points");
/// ```
///
/// Floats, `usize` and hash maps can differ between machines, so they do not compile:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Debug, warstep_engine::State)]
/// struct Speed(f32);
/// ```
///
/// ```compile_fail,E0277
/// #[derive(Clone, Debug, warstep_engine::State)]
/// struct Scores(std::collections::HashMap<u8, u8>);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a deterministic state",
    note = "add #[derive(State)] to your own types",
    note = "use `Num` for a float, `u32` for a `usize` and `BTreeMap` for a hash map",
    note = "to opt out of this check, wrap the value in `NotDeterministic`"
)]
pub trait State: Clone + Debug + Send + Sync + 'static {
    /// The most bytes that `write` gives, if there is a bound. It makes columns fast to write.
    const MAX_SIZE: Option<usize> = None;

    /// The version of the crate that derived this type, for [`Game::RELEASE`](crate::Game::RELEASE).
    #[doc(hidden)]
    const CRATE_VERSION: Option<&'static str> = None;

    /// Describes what `write` writes, for the layout fingerprint. The default gives only the
    /// type's name, so a hand-written implementation should list its fields.
    fn describe(layout: &mut Layout) {
        layout.add_name(get_short_type_name::<Self>());
    }

    /// Writes the value as little-endian bytes, the same on every platform.
    fn write(&self, out: &mut impl Sink);

    /// Reads what `write` wrote. The bytes may come from anyone.
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError>;

    /// Reports each field that differs from `other`.
    fn diff(&self, other: &Self, diff: &mut Diff);

    /// Becomes a copy of `other`, reusing memory.
    #[inline]
    fn copy_from(&mut self, other: &Self) {
        self.clone_from(other);
    }
}

/// The size bound of values written one after another.
#[doc(hidden)]
pub const fn sum_of(sizes: &[Option<usize>]) -> Option<usize> {
    match sizes {
        [] => Some(0),
        [first, rest @ ..] => match (first, sum_of(rest)) {
            (Some(first), Some(rest)) => Some(*first + rest),
            _ => None,
        },
    }
}

/// The size bound of a tag byte and one of several values.
#[doc(hidden)]
pub const fn tagged(mut sizes: &[Option<usize>]) -> Option<usize> {
    let mut largest = 0;
    while let [first, rest @ ..] = sizes {
        match *first {
            None => return None,
            Some(size) if size > largest => largest = size,
            Some(_) => {}
        }
        sizes = rest;
    }
    Some(largest + 1)
}

/// Copies equally long slices, as one block of memory where the values own none.
pub(crate) fn copy_all<T: State>(to: &mut [T], from: &[T]) {
    if std::mem::needs_drop::<T>() {
        to.iter_mut().zip(from).for_each(|(to, from)| to.copy_from(from));
    } else {
        to.clone_from_slice(from);
    }
}

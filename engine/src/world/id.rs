//! The names of entities, and lists of them that are small on the wire.

use std::fmt;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Seat, State};

/// Names an entity by its owner and a serial number.
///
/// Each owner counts its own serials, so a wrong guess about one seat cannot hand another seat's
/// id to a different entity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, State, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id {
    bits: u32,
}

impl Id {
    pub(super) const OWNERS: usize = 16;
    pub(super) const SERIALS: u32 = 1 << 28;

    /// The id of `owner`'s entity with that serial number.
    #[inline]
    pub const fn new(owner: Seat, serial: u32) -> Self {
        Self::from_bits((owner.0 as u32) << 28 | (serial % Self::SERIALS))
    }

    /// The inverse of [`Id::to_bits`].
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self { bits }
    }

    /// The id as one number.
    #[inline]
    pub const fn to_bits(self) -> u32 {
        self.bits
    }

    /// The seat that the entity was spawned for, or [`Seat::NEUTRAL`].
    #[inline]
    pub const fn owner(self) -> Seat {
        Seat((self.bits >> 28) as u8)
    }

    /// How many entities its owner spawned before it.
    #[inline]
    pub const fn serial(self) -> u32 {
        self.bits % Self::SERIALS
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.owner(), self.serial())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A sorted set of ids for a command. On the wire it is the gaps between them: a byte or so each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ids(Vec<Id>);

impl std::ops::Deref for Ids {
    type Target = [Id];

    fn deref(&self) -> &[Id] {
        &self.0
    }
}

impl FromIterator<Id> for Ids {
    fn from_iter<I: IntoIterator<Item = Id>>(ids: I) -> Self {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }
}

impl Serialize for Ids {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        let mut last = 0;
        serializer
            .collect_seq(self.0.iter().map(|id| id.bits - std::mem::replace(&mut last, id.bits)))
    }
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Vec::deserialize(deserializer).map(Self::from_iter);
        }
        let mut last = 0_u32;
        let ids = Vec::<u32>::deserialize(deserializer)?.into_iter().map(|gap| {
            last =
                last.checked_add(gap).ok_or_else(|| D::Error::custom("an id is out of range"))?;
            Ok(Id::from_bits(last))
        });
        ids.collect()
    }
}

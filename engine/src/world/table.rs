//! Whole columns of the entities that have the same components.

use hecs::{Archetype, ArchetypeColumn, ArchetypeColumnMut};

use super::column;
use crate::State;

/// The entities that have one set of components. Borrows of its columns are checked at run time.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub(super) archetype: &'a Archetype,
    pub(super) index: u32,
}

impl<'a> Table<'a> {
    /// The number that a [`Place`](super::Place) gives for this table.
    pub fn index(self) -> u32 {
        self.index
    }

    /// The number of rows.
    pub fn len(self) -> usize {
        self.archetype.len() as usize
    }

    /// Whether there are no rows.
    pub fn is_empty(self) -> bool {
        self.archetype.is_empty()
    }

    /// Whether these entities have a `T`.
    pub fn has<T: State>(self) -> bool {
        self.archetype.has::<T>()
    }

    /// Every row's `T`, as a slice.
    ///
    /// # Panics
    /// If the table has no `T`, or that column is borrowed for writing.
    pub fn column<T: State>(self) -> ArchetypeColumn<'a, T> {
        column::shared(self.archetype)
    }

    /// Every row's `T`, to change.
    ///
    /// # Panics
    /// If the table has no `T`, or that column is borrowed.
    pub fn column_mut<T: State>(self) -> ArchetypeColumnMut<'a, T> {
        column::unique(self.archetype)
    }
}

//! What the world does to a whole column of one component, with the type erased.

use std::any::TypeId;
use std::ops::Range;

use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType};

use super::Id;
use crate::state::{self, DecodeError, Diff, Layout, Reader, Sink, State, get_short_type_name};

/// One row of one archetype.
pub(super) type Row<'a> = (&'a Archetype, usize);

/// The operations on a column of one component type.
#[doc(hidden)]
pub struct Column {
    pub(super) type_id: fn() -> TypeId,
    pub(super) describe: fn(&mut Layout),
    pub(super) declare: fn(&mut ColumnBatchType),
    pub(super) write: fn(&Archetype, &mut dyn Sink),
    pub(super) read: fn(&mut Reader<'_>, usize, &ColumnBatchBuilder) -> Result<(), DecodeError>,
    pub(super) copy: fn(&Archetype, &Archetype, usize),
    pub(super) append: fn(&Archetype, Range<usize>, &ColumnBatchBuilder),
    pub(super) swap_rows: fn(&Archetype, &[u32]),
    pub(super) diff: fn(Row<'_>, Row<'_>, &mut Diff),
    pub(super) inspect: fn(Row<'_>) -> (&'static str, String),
}

pub(super) fn shared<T: State>(archetype: &Archetype) -> hecs::ArchetypeColumn<'_, T> {
    archetype
        .get::<&T>()
        .unwrap_or_else(|| panic!("the table has no {}", get_short_type_name::<T>()))
}

pub(super) fn unique<T: State>(archetype: &Archetype) -> hecs::ArchetypeColumnMut<'_, T> {
    archetype
        .get::<&mut T>()
        .unwrap_or_else(|| panic!("the table has no {}", get_short_type_name::<T>()))
}

fn fill<T: State>(
    batch: &ColumnBatchBuilder,
    values: impl Iterator<Item = Result<T, DecodeError>>,
) -> Result<(), DecodeError> {
    let mut writer = batch.writer::<T>().expect("the batch declares the column");
    for value in values {
        writer.push(value?).expect("the batch has room for the column");
    }
    Ok(())
}

impl Column {
    const fn of<T: State>() -> Self {
        Self {
            type_id: TypeId::of::<T>,
            describe: |layout| layout.add_field::<T>(get_short_type_name::<T>()),
            declare: |types| _ = types.add::<T>(),
            write: |archetype, mut out| state::write_all(&shared::<T>(archetype), &mut out),
            read: |input, rows, batch| fill(batch, (0..rows).map(|_| T::read(input))),
            copy: |to, from, rows| {
                state::copy_all(&mut unique::<T>(to)[..rows], &shared::<T>(from)[..rows])
            },
            append: |from, rows, batch| {
                _ = fill(batch, shared::<T>(from)[rows].iter().cloned().map(Ok))
            },
            swap_rows: |archetype, partners| {
                let column = &mut *unique::<T>(archetype);
                (0..).zip(partners).for_each(|(row, &partner)| column.swap(row, partner as usize));
            },
            diff: |ours, theirs, diff| {
                let value = |(archetype, row): Row<'_>| Some(archetype.get::<&T>()?[row].clone());
                diff.field(get_short_type_name::<T>(), &value(ours), &value(theirs));
            },
            inspect: |(archetype, row)| {
                (get_short_type_name::<T>(), format!("{:#?}", shared::<T>(archetype)[row]))
            },
        }
    }
}

/// The components of a [`World`](super::World): a tuple of up to 24 [`State`] types.
pub trait Components: 'static {
    /// The id's column, then each component's.
    #[doc(hidden)]
    const COLUMNS: &'static [Column];
}

macro_rules! components {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: State, $($rest: State),*> Components for ($first, $($rest,)*) {
            const COLUMNS: &'static [Column] =
                &[Column::of::<Id>(), Column::of::<$first>(), $(Column::of::<$rest>()),*];
        }
        components!($($rest)*);
    };
}

components!(A B C D E F G H I J K L M N O P Q R S T U V W X);

//! The world as a value: copied, written, read and compared a column at a time.

use std::fmt;

use hecs::{ColumnBatchBuilder, ColumnBatchType};

use super::{Components, Id, Place, Rows, World, archetype, column};
use crate::state::{DecodeError, Diff, Layout, Reader, Sink, State};

impl<C: Components> World<C> {
    fn batch(mask: u32, rows: usize) -> ColumnBatchBuilder {
        let mut types = ColumnBatchType::new();
        Self::columns(mask).for_each(|column| (column.declare)(&mut types));
        types.into_batch(rows as u32)
    }

    /// Appends rows to a table, which may be the next new one.
    fn append(&mut self, table: usize, mask: u32, batch: ColumnBatchBuilder) {
        if table == self.rows.len() {
            self.rows.push(Rows { mask, handles: Vec::new() });
        }
        let batch = batch.build().expect("every column is filled");
        self.rows[table].handles.extend(self.ecs.spawn_column_batch(batch));
    }

    fn ids(&self) -> Vec<Id> {
        self.query::<&Id>().iter().copied().collect()
    }

    fn masks(&self) -> Vec<u32> {
        self.rows.iter().map(|rows| rows.mask).collect()
    }
}

impl<C: Components> State for World<C> {
    fn describe(layout: &mut Layout) {
        layout.add_name("world");
        C::COLUMNS.iter().for_each(|column| (column.describe)(layout));
    }

    fn write(&self, out: &mut impl Sink) {
        self.next_serials.write(out);
        out.put_len(self.rows.len());
        for (rows, archetype) in self.rows.iter().zip(self.archetypes()) {
            rows.mask.write(out);
            out.put_len(rows.handles.len());
            Self::columns(rows.mask).for_each(|column| (column.write)(archetype, out));
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut world = Self { next_serials: State::read(input)?, ..Self::default() };
        let mut masks = std::collections::BTreeSet::new();
        for table in 0..input.count()? {
            let mask = u32::read(input)?;
            if mask & 1 == 0 || mask >> C::COLUMNS.len() != 0 || !masks.insert(mask) {
                return Err(DecodeError::Invalid("set of components"));
            }
            let rows = input.count()?;
            let batch = Self::batch(mask, rows);
            Self::columns(mask).try_for_each(|column| (column.read)(input, rows, &batch))?;
            world.append(table, mask, batch);
            let table = table as u32;
            world.places.reserve(rows);
            for (&id, row) in column::shared::<Id>(archetype(&world.ecs, table)).iter().zip(0..) {
                if world.places.insert(id, Place { table, row }).is_some() {
                    return Err(DecodeError::Invalid("pair of entities with one id"));
                }
            }
        }
        Ok(world)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        let (our_ids, their_ids) = (self.ids(), other.ids());
        let only_theirs = their_ids.iter().filter(|&&id| !self.contains(id));
        for &id in our_ids.iter().chain(only_theirs) {
            if diff.is_full() {
                return;
            }
            diff.entity(id, |diff| match (self.place(id), other.place(id)) {
                (Some(ours), Some(theirs)) => {
                    let (ours, theirs) = (self.row(ours), other.row(theirs));
                    C::COLUMNS.iter().for_each(|column| (column.diff)(ours, theirs, diff));
                }
                (ours, theirs) => diff.field("exists", &ours.is_some(), &theirs.is_some()),
            });
        }
        diff.field("next_serials", &self.next_serials, &other.next_serials);
        diff.field("tables", &self.masks(), &other.masks());
        if let Some((ours, theirs)) =
            our_ids.iter().zip(&their_ids).find(|(ours, theirs)| ours != theirs)
        {
            diff.field("order", &ours.to_string(), &theirs.to_string());
        }
    }

    fn copy_from(&mut self, other: &Self) {
        // `hecs` never drops an archetype, so a table too many means starting again.
        if !other.masks().starts_with(&self.masks()) {
            *self = Self::default();
        }
        for (table, (theirs, source)) in other.rows.iter().zip(other.archetypes()).enumerate() {
            let wanted = theirs.handles.len();
            let kept = self.rows.get_mut(table).map(|ours| {
                let kept = ours.handles.len().min(wanted);
                for handle in ours.handles.drain(kept..).rev() {
                    self.ecs.despawn(handle).expect("a row's handle is live");
                }
                let target = archetype(&self.ecs, table as u32);
                Self::columns(theirs.mask).for_each(|column| (column.copy)(target, source, kept));
                kept
            });
            if kept != Some(wanted) {
                let missing = kept.unwrap_or(0)..wanted;
                let batch = Self::batch(theirs.mask, missing.len());
                Self::columns(theirs.mask)
                    .for_each(|column| (column.append)(source, missing.clone(), &batch));
                self.append(table, theirs.mask, batch);
            }
        }
        self.places.clone_from(&other.places);
        self.next_serials = other.next_serials;
    }
}

impl<C: Components> Clone for World<C> {
    fn clone(&self) -> Self {
        let mut world = Self::default();
        world.copy_from(self);
        world
    }
}

impl<C: Components> fmt::Debug for World<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World of {} entities", self.len())
    }
}

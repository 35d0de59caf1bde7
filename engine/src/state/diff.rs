//! Names the fields in which two states differ.

use std::fmt::{self, Debug, Display, Write};

use serde::{Deserialize, Serialize};

use super::State;
use crate::Id;

/// One field that differs between two states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// The entity that holds the field, if one does.
    pub entity: Option<Id>,
    /// The path to the field, such as `Body.position.x`: from the entity, or else from the state.
    pub field: String,
    /// The value in the first state.
    pub ours: String,
    /// The value in the second state.
    pub theirs: String,
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(entity) = self.entity {
            write!(f, "entity {entity}, ")?;
        }
        write!(f, "{}: {} against {}", self.field, self.ours, self.theirs)
    }
}

/// The first `limit` fields that differ, in the order of declaration.
pub fn differences<T: State>(ours: &T, theirs: &T, limit: usize) -> Vec<Difference> {
    let mut diff = Diff { entity: None, path: String::new(), found: Vec::new(), limit };
    ours.diff(theirs, &mut diff);
    diff.found
}

/// Collects differences while [`State::diff`] walks two states.
#[derive(Debug)]
pub struct Diff {
    entity: Option<Id>,
    path: String,
    found: Vec<Difference>,
    limit: usize,
}

impl Diff {
    /// Compares a named field.
    pub fn field<T: State>(&mut self, name: &str, ours: &T, theirs: &T) {
        let start = self.path.len();
        if start > 0 {
            self.path.push('.');
        }
        self.path.push_str(name);
        self.descend(start, ours, theirs);
    }

    /// Compares one item of a collection.
    pub fn item<T: State>(&mut self, key: impl Debug, ours: &T, theirs: &T) {
        let start = self.path.len();
        let _ = write!(self.path, "[{key:?}]");
        self.descend(start, ours, theirs);
    }

    /// Reports that the values at the current path differ.
    pub fn values(&mut self, ours: &dyn Debug, theirs: &dyn Debug) {
        if !self.is_full() {
            let show = |value: &dyn Debug| format!("{value:?}").chars().take(200).collect();
            self.found.push(Difference {
                entity: self.entity,
                field: self.path.clone(),
                ours: show(ours),
                theirs: show(theirs),
            });
        }
    }

    /// Attributes what `compare` finds to an entity.
    pub(crate) fn entity(&mut self, id: Id, compare: impl FnOnce(&mut Self)) {
        let outer = (self.entity.replace(id), std::mem::take(&mut self.path));
        compare(self);
        (self.entity, self.path) = outer;
    }

    /// Adds the differences that `compare` finds, given the remaining capacity.
    pub(crate) fn extend_with(&mut self, compare: impl FnOnce(usize) -> Vec<Difference>) {
        self.found.extend(compare(self.limit.saturating_sub(self.found.len())));
    }

    pub(crate) fn is_full(&self) -> bool {
        self.found.len() >= self.limit
    }

    fn descend<T: State>(&mut self, start: usize, ours: &T, theirs: &T) {
        if !self.is_full() {
            ours.diff(theirs, self);
        }
        self.path.truncate(start);
    }
}

//! The fingerprint of a state's layout: the names, order and types of its fields.

use std::any::{TypeId, type_name};

use super::{State, checksum};

/// Collects a description of a type while [`State::describe`] visits its fields.
#[derive(Debug)]
pub struct Layout {
    text: String,
    /// The types that are being described, so that a recursive one terminates.
    open_types: Vec<TypeId>,
}

impl Layout {
    /// Adds the name of the type, or of one of its variants.
    pub fn add_name(&mut self, name: &str) {
        self.text.extend([name, " "]);
    }

    /// Adds a field of type `T`.
    pub fn add_field<T: State>(&mut self, name: &str) {
        self.text.extend([name, "("]);
        match self.open_types.iter().position(|&open| open == TypeId::of::<T>()) {
            Some(depth) => self.add_name(&depth.to_string()),
            None => {
                self.open_types.push(TypeId::of::<T>());
                T::describe(self);
                self.open_types.pop();
            }
        }
        self.text.push(')');
    }
}

/// A hash that changes when a field of `T` is added, removed, moved, renamed or retyped, at any
/// depth. It is the same on every platform.
pub fn compute_layout_fingerprint<T: State>() -> u64 {
    let mut layout = Layout { text: String::new(), open_types: Vec::new() };
    layout.add_field::<T>("");
    checksum(&layout.text)
}

/// The name of `T` without its module path and its parameters.
pub(crate) fn get_short_type_name<T>() -> &'static str {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default()
}

//! Macros that several modules use.

/// Defines an enum without fields, and `ALL`, which lists its variants in order.
macro_rules! define_listed_enum {
    ($(#[$attribute:meta])* $visibility:vis enum $name:ident { $($variant:ident,)* }) => {
        $(#[$attribute])*
        $visibility enum $name {
            $($variant,)*
        }

        impl $name {
            $visibility const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

pub(crate) use define_listed_enum;

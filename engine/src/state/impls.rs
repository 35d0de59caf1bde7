//! `State` for the integers, fixed-point numbers and ordered collections.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fixed::types::extra::{LeEqU16, LeEqU32, LeEqU64};
use fixed::{FixedI16, FixedI32, FixedI64, FixedU16, FixedU32, FixedU64};

use super::{DecodeError, Diff, Layout, Reader, Sink, State, copy_all, sum_of, tagged, write_all};

macro_rules! diff_as_a_whole {
    () => {
        fn diff(&self, other: &Self, diff: &mut Diff) {
            if self != other {
                diff.values(self, other);
            }
        }
    };
}

macro_rules! describe_as {
    ($name:expr $(, $item:ty)*) => {
        fn describe(layout: &mut Layout) {
            layout.add_name($name);
            $(layout.add_field::<$item>("");)*
        }
    };
}

macro_rules! numbers {
    ($($number:ident $(<$fraction:ident: $bound:ident>)?),*) => {$(
        impl$(<$fraction: $bound + Send + Sync>)? State for $number$(<$fraction>)? {
            const MAX_SIZE: Option<usize> = Some(size_of::<Self>());

            fn describe(layout: &mut Layout) {
                layout.add_name(stringify!($number));
                $(layout.add_name(&$fraction::U32.to_string());)?
            }

            #[inline(always)]
            fn write(&self, out: &mut impl Sink) {
                out.put(&self.to_le_bytes());
            }

            #[inline]
            fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
                input.array().map(Self::from_le_bytes)
            }

            diff_as_a_whole!();
        }
    )*};
}

numbers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
numbers!(FixedI16<F: LeEqU16>, FixedI32<F: LeEqU32>, FixedI64<F: LeEqU64>);
numbers!(FixedU16<F: LeEqU16>, FixedU32<F: LeEqU32>, FixedU64<F: LeEqU64>);

impl State for bool {
    const MAX_SIZE: Option<usize> = Some(1);

    #[inline(always)]
    fn write(&self, out: &mut impl Sink) {
        out.put(&[u8::from(*self)]);
    }

    #[inline]
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::try_from(u8::read(input)?).map_err(|_| DecodeError::Invalid("bool"))
    }

    diff_as_a_whole!();
}

impl State for String {
    describe_as!("string");

    fn write(&self, out: &mut impl Sink) {
        out.put_len(self.len());
        out.put(self.as_bytes());
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::from_utf8(input.bytes()?.to_vec()).map_err(|_| DecodeError::Invalid("string"))
    }

    diff_as_a_whole!();
}

impl<T: State> State for Option<T> {
    const MAX_SIZE: Option<usize> = tagged(&[T::MAX_SIZE]);

    describe_as!("option", T);

    #[inline(always)]
    fn write(&self, out: &mut impl Sink) {
        self.is_some().write(out);
        if let Some(value) = self {
            value.write(out);
        }
    }

    #[inline]
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        bool::read(input)?.then(|| T::read(input)).transpose()
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        match (self, other) {
            (Some(ours), Some(theirs)) => ours.diff(theirs, diff),
            (None, None) => {}
            _ => diff.values(self, other),
        }
    }
}

fn read_items<T: State, C: FromIterator<T>>(input: &mut Reader<'_>) -> Result<C, DecodeError> {
    (0..input.count()?).map(|_| T::read(input)).collect()
}

fn diff_items<'a, T: State, I: ExactSizeIterator<Item = &'a T>>(
    ours: I,
    theirs: I,
    diff: &mut Diff,
) {
    diff.field("len", &(ours.len() as u64), &(theirs.len() as u64));
    for (index, (ours, theirs)) in ours.zip(theirs).enumerate() {
        diff.item(index, ours, theirs);
    }
}

impl<T: State> State for Vec<T> {
    describe_as!("list", T);

    #[inline]
    fn write(&self, out: &mut impl Sink) {
        out.put_len(self.len());
        write_all(self, out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        read_items(input)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        diff_items(self.iter(), other.iter(), diff);
    }

    #[inline]
    fn copy_from(&mut self, other: &Self) {
        self.truncate(other.len());
        let (shared, extra) = other.split_at(self.len());
        copy_all(self, shared);
        self.extend_from_slice(extra);
    }
}

impl<T: State> State for VecDeque<T> {
    describe_as!("list", T);

    fn write(&self, out: &mut impl Sink) {
        out.put_len(self.len());
        let (front, back) = self.as_slices();
        write_all(front, out);
        write_all(back, out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        read_items(input)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        diff_items(self.iter(), other.iter(), diff);
    }
}

impl<T: State + Ord> State for BTreeSet<T> {
    describe_as!("set", T);

    fn write(&self, out: &mut impl Sink) {
        out.put_len(self.len());
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        read_items(input)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        diff_items(self.iter(), other.iter(), diff);
    }
}

impl<K: State + Ord, V: State> State for BTreeMap<K, V> {
    describe_as!("map", K, V);

    fn write(&self, out: &mut impl Sink) {
        out.put_len(self.len());
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        read_items::<(K, V), _>(input)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        let only_theirs = other.keys().filter(|key| !self.contains_key(key));
        for key in self.keys().chain(only_theirs) {
            diff.item(key, &self.get(key).cloned(), &other.get(key).cloned());
        }
    }
}

impl<T: State, const N: usize> State for [T; N] {
    const MAX_SIZE: Option<usize> = match T::MAX_SIZE {
        Some(size) => Some(size * N),
        None => None,
    };

    describe_as!(&format!("array {N}"), T);

    #[inline(always)]
    fn write(&self, out: &mut impl Sink) {
        write_all(self, out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let items: Vec<T> = (0..N).map(|_| T::read(input)).collect::<Result<_, _>>()?;
        items.try_into().map_err(|_| DecodeError::Short)
    }

    fn diff(&self, other: &Self, diff: &mut Diff) {
        diff_items(self.iter(), other.iter(), diff);
    }

    #[inline]
    fn copy_from(&mut self, other: &Self) {
        copy_all(self, other);
    }
}

macro_rules! tuple {
    ($($name:ident $index:tt),*) => {
        impl<$($name: State),*> State for ($($name,)*) {
            const MAX_SIZE: Option<usize> = sum_of(&[$($name::MAX_SIZE),*]);

            describe_as!("tuple" $(, $name)*);

            #[inline(always)]
            fn write(&self, out: &mut impl Sink) {
                $(self.$index.write(out);)*
            }

            #[inline]
            fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Ok(($($name::read(input)?,)*))
            }

            fn diff(&self, other: &Self, diff: &mut Diff) {
                $(diff.field(stringify!($index), &self.$index, &other.$index);)*
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

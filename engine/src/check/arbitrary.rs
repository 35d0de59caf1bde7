//! Generates random values of any deserialisable type, so that commands that no bot gives are
//! tested too.

use serde::de::value::{Error, U32Deserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use crate::Rng;

/// The longest generated list, map or string.
const MAX_LENGTH: u32 = 4;

/// A deserialiser whose input is a random number generator.
pub(super) struct Generator<'a>(pub &'a mut Rng);

impl Generator<'_> {
    /// The low `bits` bits are small, at a boundary of the signed or unsigned range, or random.
    pub fn generate_integer(&mut self, bits: u32) -> u64 {
        let (rng, sign_bit) = (&mut *self.0, 1_u64 << (bits - 1));
        match rng.below(8) {
            0..3 => rng.below(16).into(),
            3 => [u64::MAX, sign_bit, sign_bit - 1][rng.below(3) as usize],
            // The id of an early entity of any owner.
            4 => u64::from(rng.below(16) << 28 | rng.below(32)),
            _ => rng.next_u64() >> (64 - 1 - rng.below(bits)),
        }
    }

    fn create_items(&mut self, remaining: usize) -> Items<'_> {
        Items { generator: Generator(self.0), remaining }
    }

    fn generate_length(&mut self) -> usize {
        self.0.below(MAX_LENGTH + 1) as usize
    }
}

macro_rules! generate_numbers {
    ($($method:ident $visit:ident $bits:literal $number:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.generate_integer($bits) as $number)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Generator<'_> {
    type Error = Error;

    generate_numbers!(
        deserialize_u8 visit_u8 8 u8, deserialize_i8 visit_i8 8 i8,
        deserialize_u16 visit_u16 16 u16, deserialize_i16 visit_i16 16 i16,
        deserialize_u32 visit_u32 32 u32, deserialize_i32 visit_i32 32 i32,
        deserialize_u64 visit_u64 64 u64, deserialize_i64 visit_i64 64 i64,
        deserialize_u128 visit_u128 64 u128, deserialize_i128 visit_i128 64 i128,
        deserialize_f32 visit_f32 32 f32, deserialize_f64 visit_f64 64 f64,
        deserialize_any visit_u64 64 u64, deserialize_ignored_any visit_u64 64 u64,
        deserialize_identifier visit_u64 8 u64
    );

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.0.chance(1, 2))
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_char(char::from(self.generate_integer(8) as u8))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.generate_length();
        visitor.visit_string((0..length).map(|_| char::from(self.0.below(256) as u8)).collect())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.generate_length();
        visitor.visit_byte_buf((0..length).map(|_| self.generate_integer(8) as u8).collect())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.chance(1, 4) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.generate_length();
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.create_items(length))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.generate_length();
        visitor.visit_map(self.create_items(length))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let index = self.0.below(variants.len() as u32);
        visitor.visit_enum(Variant { generator: Generator(self.0), index })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The items of a list, a map or a struct.
struct Items<'a> {
    generator: Generator<'a>,
    remaining: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        seed.deserialize(&mut self.generator).map(Some)
    }
}

impl<'de> MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut self.generator)
    }
}

/// One variant of an enum.
struct Variant<'a> {
    generator: Generator<'a>,
    index: u32,
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.index))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut self.generator)
    }

    fn tuple_variant<V: Visitor<'de>>(
        mut self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.generator.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.tuple_variant(fields.len(), visitor)
    }
}

//! From the guest's values to a Rust value.

use super::reading::{Keys, Reading, index_at};
use crate::error::{Error, Result};
use crate::language::Embed;
use crate::object::Object;
use crate::value::Value;
use perigord_runtime::number::exact_integer;
use serde::de::{self, DeserializeSeed, Error as _, Visitor};
use std::sync::Arc;

pub(super) struct Deserializer<'a, L: Embed> {
    value: Value<L>,
    reading: &'a Reading<'a, L>,
}

impl<'a, L: Embed> Deserializer<'a, L> {
    pub fn new(value: Value<L>, reading: &'a Reading<'a, L>) -> Self {
        Deserializer { value, reading }
    }

    fn visit_list<'de, V: Visitor<'de>>(
        &self,
        list: &Object<L>,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        let (reading, mut offsets) = (self.reading, 0..length);
        let elements = Elements(list, &mut offsets, reading);
        let value = reading.nested(|| visitor.visit_seq(elements))??;
        match offsets.is_empty() {
            true => Ok(value),
            false => Err(Error::invalid_length(length, &"fewer elements")),
        }
    }

    fn visit_map<'de, V: Visitor<'de>>(&self, map: &Object<L>, visitor: V) -> Result<V::Value> {
        let entries = Entries {
            map,
            cursor: 0,
            current: None,
            reading: self.reading,
        };
        self.reading.nested(|| visitor.visit_map(entries))?
    }
}

/// A float that is whole counts as an integer, where one is wanted.
macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.value.as_number().and_then(exact_integer) {
                Some(integer) => visitor.visit_i64(integer),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de, L: Embed> de::Deserializer<'de> for Deserializer<'_, L> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            Value::Integer(integer) => visitor.visit_i64(*integer),
            Value::Number(float) => visitor.visit_f64(*float),
            Value::String(string) => match string.to_str() {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(string.as_bytes()),
            },
            Value::Object(object) => match self.reading.list_length(object)? {
                Some(length) => self.visit_list(object, length, visitor),
                None => self.visit_map(object, visitor),
            },
            other if self.reading.is_null(other) => visitor.visit_unit(),
            other => Err(Error::invalid_type(
                de::Unexpected::Other(other.type_name()),
                &visitor,
            )),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.reading.is_null(&self.value) {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    /// Holes are nil, as long as they are not most of the list.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Value::Object(object) = &self.value else {
            return self.deserialize_any(visitor);
        };
        match self.reading.keys(object)? {
            Keys::None => self.visit_list(object, 0, visitor),
            Keys::Indices { count, length } if length <= 2 * count + 8 => {
                self.visit_list(object, length, visitor)
            }
            _ => Err(Error::invalid_type(de::Unexpected::Map, &visitor)),
        }
    }

    /// Nils at its end leave no entry.
    fn deserialize_tuple<V: Visitor<'de>>(self, wanted: usize, visitor: V) -> Result<V::Value> {
        let Value::Object(object) = &self.value else {
            return self.deserialize_any(visitor);
        };
        match self.reading.keys(object)? {
            Keys::None => self.visit_list(object, wanted, visitor),
            Keys::Indices { length, .. } => self.visit_list(object, length.max(wanted), visitor),
            Keys::Other => Err(Error::invalid_type(de::Unexpected::Map, &visitor)),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Object(object) => self.visit_map(object, visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    /// serde would take a number for the position of a field.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Integer(number) => visitor.visit_string(number.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let reading = self.reading;
        let (name, content) = match self.value {
            Value::Object(object) => {
                let mut entries = object.entries();
                match (entries.next(), entries.next()) {
                    (Some(only), None) => only?,
                    _ => return Err(Error::custom("a variant has exactly one key")),
                }
            }
            name => (name, Value::Nil),
        };
        reading.count(&content)?;
        let variant = Variant(name, Deserializer::new(content, reading));
        reading.nested(|| visitor.visit_enum(variant))?
    }

    /// What is ignored is not read, and so may be anything.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct
    }
}

/// Puts `key` in front of the path of an error.
#[cold]
fn within<L: Embed>(key: &Value<L>, error: Error) -> Error {
    let step = match key {
        Value::String(name) => name.to_string(),
        other => format!("[{other:?}]"),
    };
    let (name, cause) = match error {
        Error::Terminated(_) => return error,
        Error::BadField { name, cause } if name.starts_with('[') => (step + &name, cause),
        Error::BadField { name, cause } => (format!("{step}.{name}"), cause),
        other => (step, Arc::new(other)),
    };
    Error::BadField { name, cause }
}

/// A list, and the offsets that have yet to be read.
struct Elements<'a, L: Embed>(
    &'a Object<L>,
    &'a mut std::ops::Range<usize>,
    &'a Reading<'a, L>,
);

impl<'de, L: Embed> de::SeqAccess<'de> for Elements<'_, L> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Elements(list, offsets, reading) = self;
        let Some(offset) = offsets.next() else {
            return Ok(None);
        };
        let element = Deserializer::new(reading.element(list, offset)?, reading);
        let key = || Value::<L>::Integer(index_at::<L>(offset));
        (seed.deserialize(element).map(Some)).map_err(|error| within(&key(), error))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.1.len())
    }
}

struct Entries<'a, L: Embed> {
    map: &'a Object<L>,
    cursor: usize,
    /// The entry whose key has been read.
    current: Option<(Value<L>, Value<L>)>,
    reading: &'a Reading<'a, L>,
}

impl<'de, L: Embed> de::MapAccess<'de> for Entries<'_, L> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.map.next_entry(self.reading.guest, &mut self.cursor)?;
        let Some((key, value)) = &self.current else {
            return Ok(None);
        };
        self.reading.count(key).and(self.reading.count(value))?;
        (seed.deserialize(Deserializer::new(key.clone(), self.reading))).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, value) = self.current.take().expect("serde reads a key first");
        (seed.deserialize(Deserializer::new(value, self.reading))).map_err(|it| within(&key, it))
    }
}

/// The name of a variant, and its data.
struct Variant<'a, L: Embed>(Value<L>, Deserializer<'a, L>);

impl<'de, L: Embed> de::EnumAccess<'de> for Variant<'_, L> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        let name = Deserializer::new(self.0.clone(), self.1.reading);
        Ok((seed.deserialize(name)?, self))
    }
}

impl<'de, L: Embed> de::VariantAccess<'de> for Variant<'_, L> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        de::Deserialize::deserialize(self.1).map_err(|error| within(&self.0, error))
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self.1)
            .map_err(|error| within(&self.0, error))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_tuple(self.1, length, visitor)
            .map_err(|it| within(&self.0, it))
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_map(self.1, visitor).map_err(|it| within(&self.0, it))
    }
}

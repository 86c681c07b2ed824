//! From a Rust value to the guest's.

use crate::convert::IntoGuest;
use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::language::Embed;
use crate::object::Object;
use crate::value::Value;
use serde::ser::{self, Serialize};

pub(super) struct Serializer<'a, L: Embed> {
    guest: &'a Guest<L>,
    /// Whether nil would lose the value's place, as in a list.
    needs_null: bool,
}

impl<'a, L: Embed> Serializer<'a, L> {
    pub fn new(guest: &'a Guest<L>) -> Self {
        let needs_null = false;
        Serializer { guest, needs_null }
    }

    fn for_entry(guest: &'a Guest<L>) -> Self {
        let needs_null = true;
        Serializer { guest, needs_null }
    }

    fn begin(self, object: Object<L>, variant: Option<&'static str>) -> Compound<'a, L> {
        Compound {
            guest: self.guest,
            object,
            variant,
            key: Value::Nil,
            count: 0,
        }
    }

    fn begin_list(self, length: usize, variant: Option<&'static str>) -> Result<Compound<'a, L>> {
        crate::object::first_index::<L>()?;
        let list = self.guest.create_object_with_capacity(length, 0)?;
        Ok(self.begin(list, variant))
    }

    fn begin_map(self, length: usize, variant: Option<&'static str>) -> Result<Compound<'a, L>> {
        let map = self.guest.create_object_with_capacity(0, length)?;
        Ok(self.begin(map, variant))
    }
}

macro_rules! convert {
    ($($method:ident: $type:ty,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<Value<L>> {
            value.into_guest(self.guest)
        }
    )*};
}

impl<'a, L: Embed> ser::Serializer for Serializer<'a, L> {
    type Ok = Value<L>;
    type Error = Error;
    type SerializeSeq = Compound<'a, L>;
    type SerializeTuple = Compound<'a, L>;
    type SerializeTupleStruct = Compound<'a, L>;
    type SerializeTupleVariant = Compound<'a, L>;
    type SerializeMap = Compound<'a, L>;
    type SerializeStruct = Compound<'a, L>;
    type SerializeStructVariant = Compound<'a, L>;

    convert! {
        serialize_bool: bool, serialize_f32: f32, serialize_f64: f64, serialize_char: char,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128,
    }

    fn serialize_str(self, text: &str) -> Result<Value<L>> {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value<L>> {
        self.guest.create_string(bytes).map(Value::String)
    }

    fn serialize_none(self) -> Result<Value<L>> {
        Ok(match self.needs_null {
            true => self.guest.null(),
            false => Value::Nil,
        })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value<L>> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value<L>> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value<L>> {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Result<Value<L>> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<Value<L>> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value<L>> {
        let content = value.serialize(Serializer::for_entry(self.guest))?;
        (self.guest.create_object_from([(variant, content)])).map(Value::Object)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Compound<'a, L>> {
        self.begin_list(length.unwrap_or(0), None)
    }

    fn serialize_tuple(self, length: usize) -> Result<Compound<'a, L>> {
        self.begin_list(length, None)
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<Compound<'a, L>> {
        self.begin_list(length, None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Compound<'a, L>> {
        self.begin_list(length, Some(variant))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Compound<'a, L>> {
        self.begin_map(length.unwrap_or(0), None)
    }

    fn serialize_struct(self, _: &'static str, length: usize) -> Result<Compound<'a, L>> {
        self.begin_map(length, None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Compound<'a, L>> {
        self.begin_map(length, Some(variant))
    }
}

/// A list or a map that is being filled.
pub(super) struct Compound<'a, L: Embed> {
    guest: &'a Guest<L>,
    object: Object<L>,
    /// The variant whose data it is.
    variant: Option<&'static str>,
    /// The key of a map that waits for its value.
    key: Value<L>,
    /// How many elements a list has.
    count: i64,
}

impl<L: Embed> Compound<'_, L> {
    fn add_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let index = crate::object::first_index::<L>()? + self.count;
        self.count += 1;
        let value = value.serialize(Serializer::for_entry(self.guest))?;
        self.object.store(self.guest, index, value, false)
    }

    fn add_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
        let value = value.serialize(Serializer::new(self.guest))?;
        self.object.store(self.guest, name, value, false)
    }

    fn finish_list(self) -> Result<Value<L>> {
        if self.count == 0 {
            self.guest.note_empty_list(&self.object)?;
        }
        self.finish()
    }

    fn finish(self) -> Result<Value<L>> {
        Ok(Value::Object(match self.variant {
            Some(variant) => self.guest.create_object_from([(variant, self.object)])?,
            None => self.object,
        }))
    }
}

macro_rules! compounds {
    ($($name:ident: $method:ident($($key:ident)?) $add:ident $finish:ident;)*) => {$(
        impl<L: Embed> ser::$name for Compound<'_, L> {
            type Ok = Value<L>;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<()> {
                self.$add($($key,)? value)
            }

            fn end(self) -> Result<Value<L>> {
                self.$finish()
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element() add_element finish_list;
    SerializeTuple: serialize_element() add_element finish_list;
    SerializeTupleStruct: serialize_field() add_element finish_list;
    SerializeTupleVariant: serialize_field() add_element finish_list;
    SerializeStruct: serialize_field(name) add_field finish;
    SerializeStructVariant: serialize_field(name) add_field finish;
}

impl<L: Embed> ser::SerializeMap for Compound<'_, L> {
    type Ok = Value<L>;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = key.serialize(Serializer::for_entry(self.guest))?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = value.serialize(Serializer::for_entry(self.guest))?;
        self.object.store(self.guest, &self.key, value, false)
    }

    fn end(self) -> Result<Value<L>> {
        self.finish()
    }
}

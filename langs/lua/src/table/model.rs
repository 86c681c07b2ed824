//! How Lua's values and tables fit the framework's objects, lists and maps.

use super::inherit::find_inherited;
use super::meta::Meta;
use super::{Extras, Parts, Tables};
use crate::value::{Str, Value};
use perigord::shape::{self, ExtendedModel, Inherited};
use perigord::{Float, Gc, lift};
use perigord_runtime::list::{self, ListValue};
use perigord_runtime::map::{self, MapKey, scatter};
use perigord_runtime::string::Text;

/// The fields and the metatable of some tables.
pub type Shape = shape::Shape<Tables>;

/// A table constructor.
pub type Origin = shape::Origin<Tables>;

/// A table's array. Its mark is where `#` last found a border.
pub type Elements = list::Elements<Value>;

/// A table's hash part.
pub(super) type Hash = map::Entries<Value>;

pub(super) type Entry = map::Entry<Value>;

/// The most fields that a shape lists.
pub const MAX_FIELDS: usize = 48;

impl ExtendedModel for Tables {
    /// A short string.
    type Key = Text;
    type Value = Value;
    type Class = Meta;
    type Head = Parts;
    type Rare = Extras;

    const MOST_KEYS: usize = MAX_FIELDS;

    #[inline(always)]
    fn hash(name: Gc<Text>) -> u32 {
        Str::from_text(name).short_hash()
    }

    #[inline(always)]
    fn same_key(first: Gc<Text>, second: Gc<Text>) -> bool {
        first == second
    }

    fn inherit(shape: Gc<Shape>, name: Gc<Text>) -> Inherited<Value> {
        find_inherited(shape, None, Str::from_text(name))
    }
}

#[lift]
impl ListValue for Value {
    #[inline(always)]
    fn as_integer(self) -> Option<i64> {
        match self {
            Value::Int(integer) => Some(integer),
            _ => None,
        }
    }

    #[inline(always)]
    fn from_integer(integer: i64) -> Value {
        Value::Int(integer)
    }

    #[inline(always)]
    fn as_float(self) -> Option<Float> {
        match self {
            Value::Float(float) => Some(float),
            _ => None,
        }
    }

    #[inline(always)]
    fn from_float(float: Float) -> Value {
        Value::Float(float)
    }
}

/// No table is smaller than 32 bytes. Without those bits of their addresses, tables that were made one
/// after another get entries near one another, as consecutive integers do.
#[lift]
#[inline(always)]
pub(super) fn hash_of_table(table: Value) -> u32 {
    scatter(table.payload() >> 5)
}

/// A table normalises a key itself, since that decides which of its parts has it.
#[lift]
impl MapKey for Value {
    #[inline(always)]
    fn has_contents(self) -> bool {
        matches!(self, Value::Str(text) if !text.is_short())
    }

    #[inline(always)]
    fn same_contents(self, other: Value) -> bool {
        self.raw_equals(other)
    }

    #[inline(always)]
    fn hash_code(self) -> u32 {
        match self {
            Value::Str(text) => text.hash(),
            Value::Table(_) => hash_of_table(self),
            _ => scatter(self.payload()),
        }
    }

    /// A box stays too, since shapes have it.
    #[inline(always)]
    fn can_vanish(self) -> bool {
        !matches!(self, Value::Str(_) | Value::Boxed(_))
    }
}

//! Guest values.

use super::numbers::Big;
use crate::Sl;
use perigord::shape::ObjectModel;
use perigord::{CallTarget, Gc, Lift, State, Trace, lift};
use perigord_embed::Hosted;
use perigord_runtime::list::{self, ListValue};
use perigord_runtime::string::{Rope, Text};
use std::fmt;

/// A value of SimpleLanguage.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    /// What a local holds before it is assigned. It never leaves its slot: a read gives `Null`.
    Unset,
    Null,
    False,
    True,
    Integer(i64),
    /// A number that does not fit `Integer`.
    Big(Gc<Big>),
    String(Rope),
    Function(Gc<Function>),
    Object(Gc<Object>),
    /// A value of an embedder's.
    Host(Gc<Hosted<Sl>>),
    Type(Type),
    /// What an object holds under `Sl::elements_key`. No program sees one.
    Elements(Elements),
}

/// An object's values by index. The mark counts its properties whose names are natural numbers.
pub type Elements = list::Elements<Value>;

#[lift]
impl ListValue for Value {
    #[inline(always)]
    fn as_integer(self) -> Option<i64> {
        match self {
            Value::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    #[inline(always)]
    fn from_integer(integer: i64) -> Value {
        Value::Integer(integer)
    }
}

pub type Object = perigord::shape::Object<Sl>;

impl ObjectModel for Sl {
    type Key = Text;
    type Value = Value;
    type Class = ();

    const CACHE_LIMIT: usize = 6;
    const IGNORES_START_UP: bool = true;
}

/// The one value for a global name. It keeps its identity when it is redefined.
#[derive(Trace)]
pub struct Function {
    pub name: String,
    /// Compiled code assumes that this stays as it is, and is invalidated by a redefinition.
    pub target: State<Option<Gc<CallTarget<Sl>>>>,
}

/// What `typeOf` gives: an index into `TYPE_NAMES`.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Type {
    pub index: usize,
}

const TYPE_NAMES: [&str; 6] = ["NULL", "Boolean", "Number", "String", "Function", "Object"];

impl Type {
    pub fn name(self) -> &'static str {
        TYPE_NAMES[self.index]
    }
}

#[lift]
impl Value {
    #[inline(always)]
    pub fn boolean(truth: bool) -> Value {
        if truth { Value::True } else { Value::False }
    }

    /// A type value has no type.
    pub fn type_of(self) -> Option<Type> {
        let index = match self {
            Value::Unset | Value::Null => 0,
            Value::False | Value::True => 1,
            Value::Integer(_) | Value::Big(_) => 2,
            Value::String(_) => 3,
            Value::Function(_) => 4,
            Value::Object(_) | Value::Host(_) => 5,
            Value::Type(_) | Value::Elements(_) => return None,
        };
        Some(Type { index })
    }
}

/// As `println` shows it.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Unset | Value::Null => formatter.write_str("NULL"),
            Value::False => formatter.write_str("false"),
            Value::True => formatter.write_str("true"),
            Value::Integer(number) => number.fmt(formatter),
            Value::Big(big) => big.fmt(formatter),
            Value::String(text) => text.fmt(formatter),
            Value::Function(function) => formatter.write_str(&function.name),
            Value::Object(_) | Value::Elements(_) => formatter.write_str("Object"),
            Value::Host(hosted) => formatter.write_str(hosted.name()),
            Value::Type(of) => formatter.write_str(of.name()),
        }
    }
}

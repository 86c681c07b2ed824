//! The guest's values as a host holds them.

use crate::error::Error;
use crate::function::Function;
use crate::handle::Handle;
use crate::host::HostObject;
use crate::language::Embed;
use crate::object::Object;
use crate::string::GuestString;
use std::fmt;

/// Any value. All but the first five sorts are handles: a clone is the same object, and `==` compares
/// identity.
#[derive(Default)]
pub enum Value<L: Embed> {
    /// The value that stands for no other.
    #[default]
    Nil,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A string.
    String(GuestString),
    /// Something with keys and values.
    Object(Object<L>),
    /// Something that can be called.
    Function(Function<L>),
    /// A Rust value.
    HostObject(HostObject<L>),
    /// Anything else, and the name of its type. It can be compared, and passed back.
    Other(Handle<L>, &'static str),
}

impl<L: Embed> Value<L> {
    /// What messages call its type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Boolean(_) => "boolean",
            Value::Integer(_) | Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Object(_) => L::OBJECT_NAME,
            Value::Function(_) => "function",
            Value::HostObject(_) => L::HOST_OBJECT_NAME,
            Value::Other(_, name) => name,
        }
    }

    /// The error for a conversion that wanted something else.
    pub fn mismatch(&self, expected: &'static str) -> Error {
        Error::mismatch(expected, self.type_name())
    }

    /// Whether it is nil.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }
}

/// Writes the methods that give what one variant of a value type holds.
#[doc(hidden)]
#[macro_export]
macro_rules! accessors {
    ($($name:ident: $pattern:pat => $result:expr, $type:ty, $what:literal;)*) => {$(
        #[doc = concat!($what, ", if it is one.")]
        #[inline]
        pub fn $name(&self) -> Option<$type> {
            match self {
                $pattern => $result,
                _ => None,
            }
        }
    )*};
}

impl<L: Embed> Value<L> {
    accessors! {
        as_boolean: Value::Boolean(it) => Some(*it), bool, "The boolean";
        as_integer: Value::Integer(it) => Some(*it), i64, "The whole number";
        as_number: Value::Number(it) => Some(*it), f64, "The number that is not whole";
        as_string: Value::String(it) => Some(it), &GuestString, "The string";
        as_str: Value::String(it) => it.to_str().ok(), &str, "The string of UTF-8";
        as_object: Value::Object(it) => Some(it), &Object<L>, "The object";
        as_function: Value::Function(it) => Some(it), &Function<L>, "The function";
        as_host_object: Value::HostObject(it) => Some(it), &HostObject<L>, "The host object";
    }
}

impl<L: Embed> Clone for Value<L> {
    fn clone(&self) -> Self {
        match self {
            Value::Nil => Value::Nil,
            Value::Boolean(it) => Value::Boolean(*it),
            Value::Integer(it) => Value::Integer(*it),
            Value::Number(it) => Value::Number(*it),
            Value::String(it) => Value::String(it.clone()),
            Value::Object(it) => Value::Object(it.clone()),
            Value::Function(it) => Value::Function(it.clone()),
            Value::HostObject(it) => Value::HostObject(it.clone()),
            Value::Other(it, name) => Value::Other(it.clone(), name),
        }
    }
}

impl<L: Embed> PartialEq for Value<L> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Nil, Value::Nil) => true,
            (Value::Boolean(left), Value::Boolean(right)) => left == right,
            (Value::Integer(left), Value::Integer(right)) => left == right,
            (Value::Number(left), Value::Number(right)) => left == right,
            (Value::String(left), Value::String(right)) => left == right,
            (Value::Object(left), Value::Object(right)) => left == right,
            (Value::Function(left), Value::Function(right)) => left == right,
            (Value::HostObject(left), Value::HostObject(right)) => left == right,
            (Value::Other(left, _), Value::Other(right, _)) => left == right,
            _ => false,
        }
    }
}

impl<L: Embed> fmt::Debug for Value<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let handle = match self {
            Value::Nil => return formatter.write_str("nil"),
            Value::Boolean(it) => return it.fmt(formatter),
            Value::Integer(it) => return it.fmt(formatter),
            Value::Number(it) => return it.fmt(formatter),
            Value::String(it) => return it.fmt(formatter),
            Value::Object(it) => it.handle(),
            Value::Function(it) => it.handle(),
            Value::HostObject(it) => it.handle(),
            Value::Other(it, _) => it,
        };
        write!(formatter, "{}: {handle:?}", self.type_name())
    }
}

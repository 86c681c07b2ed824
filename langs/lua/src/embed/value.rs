//! Lua's values as the host holds them.

use super::state::{Handle, Lua};
use super::{AnyUserData, Error, Function, Result, Table, Thread};
use crate::value::{Str, Value as Raw};
use std::fmt;

/// Any Lua value. Objects are handles: a clone is the same object, and `==` compares identity.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// A float.
    Number(f64),
    /// A string.
    String(LuaString),
    /// A table.
    Table(Table),
    /// A function.
    Function(Function),
    /// A coroutine.
    Thread(Thread),
    /// A full userdata.
    UserData(AnyUserData),
    /// A light userdata: a number that Lua can only compare.
    LightUserData(usize),
}

impl Value {
    /// What Lua's `type` says of it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Boolean(_) => "boolean",
            Value::Integer(_) | Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Table(_) => "table",
            Value::Function(_) => "function",
            Value::Thread(_) => "thread",
            Value::UserData(_) | Value::LightUserData(_) => "userdata",
        }
    }

    /// Whether it is `nil`.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }

    /// The error for a conversion that wanted something else.
    pub fn mismatch(&self, expected: &'static str) -> Error {
        Error::Conversion {
            expected,
            found: self.type_name(),
        }
    }

    /// Call it inside `lua`'s engine.
    pub(super) fn from_raw(raw: Raw, lua: &Lua) -> Value {
        let handle = || Handle::new(raw, lua);
        match raw {
            Raw::False | Raw::True => Value::Boolean(raw.is_truthy()),
            Raw::Int(int) => Value::Integer(int),
            Raw::Float(float) => Value::Number(float.get()),
            Raw::Str(text) => Value::String(text[..].into()),
            Raw::Table(_) => Value::Table(Table(handle())),
            Raw::Function(_) => Value::Function(Function(handle())),
            Raw::Thread(_) => Value::Thread(Thread(handle())),
            Raw::Userdata(userdata) => Value::UserData(AnyUserData::new(handle(), userdata)),
            Raw::Pointer(address) => Value::LightUserData(address),
            _ => Value::Nil,
        }
    }

    /// Call it inside an engine.
    pub(super) fn to_raw(&self) -> Result<Raw> {
        Ok(match self {
            Value::Nil => Raw::Nil,
            Value::Boolean(flag) => Raw::boolean(*flag),
            Value::Integer(int) => Raw::Int(*int),
            Value::Number(float) => Raw::float(*float),
            Value::String(text) => {
                let copy = Str::build(text.0.len(), |bytes| bytes.copy_from_slice(&text.0));
                copy.ok_or_else(|| Error::external("not enough memory"))?
                    .into()
            }
            Value::Table(Table(handle))
            | Value::Function(Function(handle))
            | Value::Thread(Thread(handle)) => handle.raw()?,
            Value::UserData(userdata) => userdata.handle.raw()?,
            Value::LightUserData(address) => Raw::Pointer(*address),
        })
    }
}

/// A copy of a Lua string, whose bytes need not be UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LuaString(Vec<u8>);

impl LuaString {
    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Its bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl<T: Into<Vec<u8>>> From<T> for LuaString {
    fn from(bytes: T) -> LuaString {
        LuaString(bytes.into())
    }
}

impl fmt::Display for LuaString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(formatter)
    }
}

impl fmt::Debug for LuaString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.0.escape_ascii())
    }
}

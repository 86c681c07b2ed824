//! Conversions between Rust's types and Lua's values, with Lua's coercions between numbers and
//! strings. None loses information silently, but for rounding to a float.

use super::{AnyUserData, Error, Function, Lua, LuaString, Result, Table, Thread, UserData, Value};
use crate::text::number::{self, Number};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};

/// A type that can become one Lua value.
pub trait IntoLua {
    /// Converts it.
    fn into_lua(self, lua: &Lua) -> Result<Value>;
}

/// A type that can be made from one Lua value.
pub trait FromLua: Sized {
    /// Converts `value`.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;
}

/// A type that can become a list of arguments or results.
pub trait IntoLuaMulti {
    /// Converts it.
    fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>>;
}

/// A type that can be made from a list of arguments or results. As in Lua, missing values are
/// `nil` and extra ones are dropped.
pub trait FromLuaMulti: Sized {
    /// Converts `values`.
    fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self>;
}

/// Any number of arguments or results. In a tuple it comes last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variadic<T>(pub Vec<T>);

impl<T> Deref for Variadic<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Variadic<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

macro_rules! into_lua {
    ($($source:ty => $convert:expr,)*) => {$(
        impl IntoLua for $source {
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok($convert(self))
            }
        }
    )*};
}

into_lua! {
    Value => |value| value,
    &Value => Value::clone,
    bool => Value::Boolean,
    f64 => Value::Number,
    f32 => |float: f32| Value::Number(float.into()),
    LuaString => Value::String,
    String => |text: String| Value::String(text.into()),
    &str => |text: &str| Value::String(text.into()),
}

macro_rules! handles {
    ($($handle:ident, $variant:ident, $name:literal;)*) => {$(
        into_lua! {
            $handle => Value::$variant,
            &$handle => |handle: &$handle| Value::$variant(handle.clone()),
        }

        impl FromLua for $handle {
            fn from_lua(value: Value, _: &Lua) -> Result<Self> {
                match value {
                    Value::$variant(handle) => Ok(handle),
                    other => Err(other.mismatch($name)),
                }
            }
        }
    )*};
}

handles! {
    Table, Table, "table";
    Function, Function, "function";
    Thread, Thread, "thread";
    AnyUserData, UserData, "userdata";
}

fn to_number(value: &Value) -> Result<Number> {
    match value {
        Value::Integer(int) => Some(Number::Integer(*int)),
        Value::Number(float) => Some(Number::Float(*float)),
        Value::String(text) => number::parse(text.as_bytes()),
        _ => None,
    }
    .ok_or_else(|| value.mismatch("number"))
}

fn to_integer<T: TryFrom<i64>>(value: &Value, expected: &'static str) -> Result<T> {
    let int = match to_number(value)? {
        Number::Integer(int) => Some(int),
        Number::Float(float) => number::float_to_integer(float),
    };
    let found = if int.is_some() {
        "integer out of range"
    } else {
        "number with no integer representation"
    };
    int.and_then(|int| int.try_into().ok())
        .ok_or(Error::Conversion { expected, found })
}

fn from_integer(int: impl TryInto<i64>) -> Result<Value> {
    let too_large = Error::Conversion {
        expected: "Lua integer",
        found: "integer out of range",
    };
    int.try_into().map(Value::Integer).or(Err(too_large))
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl IntoLua for $integer {
            fn into_lua(self, _: &Lua) -> Result<Value> {
                from_integer(self)
            }
        }

        impl FromLua for $integer {
            fn from_lua(value: Value, _: &Lua) -> Result<Self> {
                to_integer(&value, stringify!($integer))
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl FromLua for Value {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        Ok(value)
    }
}

/// Whether the value is neither `nil` nor `false`.
impl FromLua for bool {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        Ok(!matches!(value, Value::Nil | Value::Boolean(false)))
    }
}

impl FromLua for f64 {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        Ok(match to_number(&value)? {
            Number::Integer(int) => int as f64,
            Number::Float(float) => float,
        })
    }
}

impl FromLua for f32 {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        f64::from_lua(value, lua).map(|float| float as f32)
    }
}

impl FromLua for LuaString {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        let mut text = Vec::new();
        match value {
            Value::String(text) => return Ok(text),
            Value::Integer(int) => number::write_integer(&mut text, int),
            Value::Number(float) => number::write_float(&mut text, float),
            other => return Err(other.mismatch("string")),
        }
        Ok(text.into())
    }
}

impl FromLua for String {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        let bytes = LuaString::from_lua(value, lua)?.into_bytes();
        String::from_utf8(bytes).or(Err(Error::Conversion {
            expected: "UTF-8 text",
            found: "other bytes",
        }))
    }
}

impl<T: UserData> IntoLua for T {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_userdata(self).map(Value::UserData)
    }
}

impl<T: IntoLua> IntoLua for Option<T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        self.map_or(Ok(Value::Nil), |value| value.into_lua(lua))
    }
}

impl<T: FromLua> FromLua for Option<T> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        (!value.is_nil())
            .then(|| T::from_lua(value, lua))
            .transpose()
    }
}

impl<T: IntoLua> IntoLua for Vec<T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_sequence_from(self).map(Value::Table)
    }
}

impl<T: IntoLua, const LENGTH: usize> IntoLua for [T; LENGTH] {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_sequence_from(self).map(Value::Table)
    }
}

impl<T: FromLua> FromLua for Vec<T> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        Table::from_lua(value, lua)?.sequence_values().collect()
    }
}

impl<K: IntoLua, V: IntoLua, S> IntoLua for HashMap<K, V, S> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_table_from(self).map(Value::Table)
    }
}

impl<K: FromLua + Eq + Hash, V: FromLua, S: BuildHasher + Default> FromLua for HashMap<K, V, S> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        Table::from_lua(value, lua)?.pairs().collect()
    }
}

impl<K: IntoLua, V: IntoLua> IntoLua for BTreeMap<K, V> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_table_from(self).map(Value::Table)
    }
}

impl<K: FromLua + Ord, V: FromLua> FromLua for BTreeMap<K, V> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        Table::from_lua(value, lua)?.pairs().collect()
    }
}

impl<T: IntoLua> IntoLuaMulti for T {
    fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>> {
        Ok(vec![self.into_lua(lua)?])
    }
}

impl<T: FromLua> FromLuaMulti for T {
    fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self> {
        T::from_lua(values.into_iter().next().unwrap_or_default(), lua)
            .map_err(|error| error.at_position(1))
    }
}

impl<T: IntoLua> IntoLuaMulti for Variadic<T> {
    fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>> {
        self.0
            .into_iter()
            .map(|value| value.into_lua(lua))
            .collect()
    }
}

impl<T: FromLua> FromLuaMulti for Variadic<T> {
    fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self> {
        let convert = |(value, position)| {
            T::from_lua(value, lua).map_err(|error| error.at_position(position))
        };
        values
            .into_iter()
            .zip(1..)
            .map(convert)
            .collect::<Result<_>>()
            .map(Variadic)
    }
}

impl IntoLuaMulti for () {
    fn into_lua_multi(self, _: &Lua) -> Result<Vec<Value>> {
        Ok(Vec::new())
    }
}

impl FromLuaMulti for () {
    fn from_lua_multi(_: Vec<Value>, _: &Lua) -> Result<Self> {
        Ok(())
    }
}

/// Converts the values that follow the first `taken`.
fn remainder<T: FromLuaMulti>(values: Vec<Value>, taken: usize, lua: &Lua) -> Result<T> {
    T::from_lua_multi(values, lua).map_err(|error| match error {
        Error::BadValue { position, cause } => Error::BadValue {
            position: position + taken,
            cause,
        },
        other => other,
    })
}

/// In a tuple, each element is one value, and the last is all the rest.
macro_rules! tuples {
    ($(($($element:ident $index:tt)*; $last:tt))*) => {$(
        impl<$($element: IntoLua,)* Last: IntoLuaMulti> IntoLuaMulti for ($($element,)* Last,) {
            fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>> {
                let mut values = vec![$(self.$index.into_lua(lua)?),*];
                values.extend(self.$last.into_lua_multi(lua)?);
                Ok(values)
            }
        }

        impl<$($element: FromLua,)* Last: FromLuaMulti> FromLuaMulti for ($($element,)* Last,) {
            fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self> {
                let mut values = values.into_iter();
                Ok((
                    $($element::from_lua(values.next().unwrap_or_default(), lua)
                        .map_err(|error| error.at_position($index + 1))?,)*
                    remainder(values.collect(), $last, lua)?,
                ))
            }
        }
    )*};
}

tuples! {
    (A 0; 1)
    (A 0 B 1; 2)
    (A 0 B 1 C 2; 3)
    (A 0 B 1 C 2 D 3; 4)
    (A 0 B 1 C 2 D 3 E 4; 5)
    (A 0 B 1 C 2 D 3 E 4 F 5; 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6; 7)
}

//! Conversions through serde.

use super::convert::{GuestValue, Via};
use super::{Lua, Result, Table, Value};
use serde::de::DeserializeOwned;
use serde::ser::{Error as _, Serialize, Serializer};

impl Lua {
    /// A copy of `value`, as Lua's tables. `None` is `nil`, but in a list or a map [`Value::NULL`].
    pub fn to_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<Value> {
        self.0.convert(self.0.to_value(value)?).map(Via::get)
    }

    /// A `T` made from `value`. An error gives the path to the value at fault. The limits are those of
    /// [`Guest::from_value`](perigord_embed::Guest::from_value).
    pub fn from_value<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        self.0.from_value(self.0.convert(Via(value))?)
    }
}

/// Its own entries are written, without metamethods.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// A function, a coroutine or a userdata is an error.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data = match self {
            Value::Nil | Value::LightUserData(0) => GuestValue::Nil,
            Value::Boolean(flag) => GuestValue::Boolean(*flag),
            Value::Integer(int) => GuestValue::Integer(*int),
            Value::Number(float) => GuestValue::Number(*float),
            Value::String(string) => GuestValue::String(string.clone()),
            Value::Table(table) => return table.serialize(serializer),
            _ => return Err(S::Error::custom(self.mismatch("data"))),
        };
        data.serialize(serializer)
    }
}

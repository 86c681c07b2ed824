//! Writing the guest's values in any format, such as JSON.

use super::reading::Reading;
use crate::language::Embed;
use crate::object::Object;
use crate::value::Value;
use serde::ser::{Error as _, Serialize, SerializeMap, SerializeSeq, Serializer};

/// It has the limits of [`Guest::from_value`](crate::Guest::from_value). A function or a host object is
/// an error.
impl<L: Embed> Serialize for Value<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Nil => serializer.serialize_unit(),
            Value::Boolean(flag) => serializer.serialize_bool(*flag),
            Value::Integer(integer) => serializer.serialize_i64(*integer),
            Value::Number(float) => serializer.serialize_f64(*float),
            Value::String(string) => match string.to_str() {
                Ok(text) => serializer.serialize_str(text),
                Err(_) => serializer.serialize_bytes(string.as_bytes()),
            },
            Value::Object(object) => object.serialize(serializer),
            Value::Other(handle, _) if handle.guest().is_ok_and(|it| it.null() == *self) => {
                serializer.serialize_unit()
            }
            _ => Err(S::Error::custom(self.mismatch("data"))),
        }
    }
}

impl<L: Embed> Serialize for Object<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let guest = self.handle.guest().map_err(S::Error::custom)?;
        Part(Value::Object(self.clone()), &Reading::new(&guest)).serialize(serializer)
    }
}

/// A value inside the one that is being written.
struct Part<'a, L: Embed>(Value<L>, &'a Reading<'a, L>);

impl<L: Embed> Serialize for Part<'_, L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Part(Value::Object(object), reading) = self else {
            return self.0.serialize(serializer);
        };
        let written = reading.nested(|| write_object(object, reading, serializer));
        written.map_err(S::Error::custom)?
    }
}

fn write_object<L: Embed, S: Serializer>(
    object: &Object<L>,
    reading: &Reading<L>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if let Some(length) = reading.list_length(object).map_err(S::Error::custom)? {
        let mut list = serializer.serialize_seq(Some(length))?;
        for offset in 0..length {
            let element = reading.element(object, offset).map_err(S::Error::custom)?;
            list.serialize_element(&Part(element, reading))?;
        }
        return list.end();
    }
    // Binary formats need the count first.
    let mut map = serializer.serialize_map(Some(object.entries::<bool, bool>().count()))?;
    for entry in object.entries() {
        let (key, value) = entry.map_err(S::Error::custom)?;
        (reading.count(&key).and(reading.count(&value))).map_err(S::Error::custom)?;
        map.serialize_entry(&Part(key, reading), &Part(value, reading))?;
    }
    map.end()
}

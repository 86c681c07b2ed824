//! Lua's coercions between numbers and strings, and conversions from Rust's types.

use super::{Function, Str, Userdata, Value};
use crate::table::Table;
use crate::text::number::{self, Number};
use perigord_runtime::number::exact_integer;

impl Value {
    /// A string. Panics if the heap has no room: for a length that the program chooses, use
    /// [`Str::try_new`].
    pub fn string(bytes: impl AsRef<[u8]>) -> Value {
        Value::Str(Str::new(bytes))
    }

    /// The number that it is, or that it spells.
    #[inline]
    pub fn to_number(self) -> Option<Number> {
        match self {
            Value::Int(int) => Some(Number::Integer(int)),
            Value::Float(float) => Some(Number::Float(float.get())),
            Value::Str(text) => number::parse(&text),
            _ => None,
        }
    }

    /// Like [`Value::to_number`], as a float.
    #[inline]
    pub fn to_float(self) -> Option<f64> {
        self.to_number().map(|number| match number {
            Number::Integer(int) => int as f64,
            Number::Float(float) => float,
        })
    }

    /// Like [`Value::to_number`], if that has an exact integer value.
    #[inline(always)]
    pub fn to_integer(self) -> Option<i64> {
        match self {
            Value::Int(int) => Some(int),
            _ => self.convert_to_integer(),
        }
    }

    #[inline(never)]
    fn convert_to_integer(self) -> Option<i64> {
        match self.to_number()? {
            Number::Integer(int) => Some(int),
            Number::Float(float) => exact_integer(float),
        }
    }

    /// The string that it is, or the text of a number.
    #[inline(always)]
    pub fn to_str(self) -> Option<Str> {
        match self {
            Value::Str(text) => Some(text),
            _ => self.number_to_str(),
        }
    }

    #[inline(never)]
    fn number_to_str(self) -> Option<Str> {
        match self {
            Value::Int(int @ 0..) => Some(Str::new(number::digits(&mut [0; _], int as u64, 10))),
            Value::Int(_) | Value::Float(_) => {
                let mut text = Vec::with_capacity(number::LONGEST_TEXT);
                self.write_text(&mut text).then(|| Str::new(text))
            }
            _ => None,
        }
    }

    /// Appends a string or the text of a number. Returns false for any other value.
    #[inline]
    pub fn write_text(self, output: &mut Vec<u8>) -> bool {
        match self {
            Value::Str(text) => output.extend_from_slice(&text),
            Value::Int(int) => number::write_integer(output, int),
            Value::Float(float) => number::write_float(output, float.get()),
            _ => return false,
        }
        true
    }
}

macro_rules! conversions {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(source: $source) -> Value {
                $convert(source)
            }
        }
    )*};
}

conversions! {
    bool => Value::boolean,
    i64 => Value::Int,
    f64 => Value::float,
    &str => Value::string,
    Str => Value::Str,
    Table => Value::Table,
    Function => Value::Function,
    Userdata => Value::Userdata,
    Number => |number| match number {
        Number::Integer(int) => Value::Int(int),
        Number::Float(float) => Value::float(float),
    },
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Value {
        source.map_or(Value::Nil, T::into)
    }
}

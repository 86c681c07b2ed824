//! Objects as arrays. Properties whose names are small, dense natural numbers lie in one array, which
//! the object holds under a name that no program can spell.
//!
//! Invariant: an element that is not `Unset` is the property's value. Otherwise the property may be
//! an ordinary one, written before the array reached that far.

use crate::Sl;
use crate::runtime::errors::granted;
use crate::runtime::strings::to_text;
use crate::runtime::{Elements, Object, Value};
use perigord::shape::ReadProperty;
use perigord::{BranchProfile, Trace, boundary, language, lift};
use perigord_runtime::list::{ReadElement, WriteElement};
use perigord_runtime::string::Str;

/// An array grows to reach an index while one place in this many would be used.
const SPARSENESS: usize = 4;
const FIRST_LENGTH: usize = 8;

/// The part of a node that tries a key as an index.
#[derive(Debug, Default, Trace)]
pub struct Indexing {
    array: ReadProperty<Sl>,
    reads: ReadElement<Value>,
    writes: WriteElement<Value>,
    sees_indices: BranchProfile,
    writes_beyond: BranchProfile,
}

#[lift]
impl Indexing {
    /// The element that `key` names, if the object has one.
    #[inline(always)]
    pub fn read(&self, object: &Object, key: Value) -> Option<Value> {
        let index = self.index_of(key)?;
        match self.reads.read(self.array_of(object)?, index)? {
            Value::Unset => None,
            value => Some(value),
        }
    }

    /// Writes the property if `key` is a natural number, and returns whether it is.
    #[inline(always)]
    pub fn write(&self, object: &Object, key: Value, value: Value) -> bool {
        let Some(index) = self.index_of(key) else {
            return false;
        };
        if let Some(array) = self.array_of(object) {
            let is_new = matches!(self.reads.read(array, index), None | Some(Value::Unset));
            if self.writes.write(array, index, value) {
                if is_new {
                    array.set_mark(array.mark() + 1);
                }
                return true;
            }
        }
        self.writes_beyond.enter();
        write_beyond(object, index, value);
        true
    }

    #[inline(always)]
    fn index_of(&self, key: Value) -> Option<usize> {
        let number = match key {
            Value::Integer(number) => number,
            Value::String(text) => {
                let text = language::<Sl>().strings.to_str(text);
                let starts_with_digit = text.length() > 0 && matches!(text.byte(0), b'0'..=b'9');
                if starts_with_digit {
                    number_in(text)
                } else {
                    -1
                }
            }
            _ => -1,
        };
        if number < 0 {
            return None;
        }
        self.sees_indices.enter();
        Some(number as usize)
    }

    #[inline(always)]
    fn array_of(&self, object: &Object) -> Option<Elements> {
        match self.array.read(object, language::<Sl>().elements_key) {
            Some(Value::Elements(array)) => Some(array),
            _ => None,
        }
    }
}

/// The natural number that prints as `text`, or -1.
#[boundary(pure)]
fn number_in(text: Str) -> i64 {
    let digits = str::from_utf8(&text).ok();
    let digits = digits.filter(|digits| *digits == "0" || !digits.starts_with('0'));
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(-1)
}

/// Writes a property that the object's array, if it has one, cannot take as it is.
#[boundary(writes)]
fn write_beyond(object: &Object, index: usize, value: Value) {
    let key = language::<Sl>().elements_key;
    let old = match object.get_property(key) {
        Some(Value::Elements(array)) => array,
        _ => Elements::holes(0),
    };
    let (count, length) = (old.mark(), old.capacity());
    if index >= length && index >= count * SPARSENESS + FIRST_LENGTH {
        let name = to_text(Value::Integer(index as i64)).text();
        old.set_mark(count + usize::from(object.get_property(name).is_none()));
        object.set_named_property(key, Value::Elements(old));
        return object.set_property(name, value);
    }
    let roomy = match index < length {
        true => Ok(old),
        false => old.resized((length * 2).max(index + 1).max(FIRST_LENGTH), value),
    };
    let is_new = matches!(old.get(index), None | Some(Value::Unset));
    if let Some(array) = granted(roomy.and_then(|array| array.with(index, value))) {
        array.set_mark(count + usize::from(is_new));
        object.set_named_property(key, Value::Elements(array));
    }
}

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

/// The cursors of a traversal below this one are those of elements.
const FIRST_NAMED_CURSOR: usize = 1 << 48;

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
        write_element(object, index, value);
        true
    }

    #[inline(always)]
    fn index_of(&self, key: Value) -> Option<usize> {
        let index = natural_number(key)?;
        self.sees_indices.enter();
        Some(index)
    }

    #[inline(always)]
    fn array_of(&self, object: &Object) -> Option<Elements> {
        match self.array.read(object, language::<Sl>().elements_key) {
            Some(Value::Elements(array)) => Some(array),
            _ => None,
        }
    }
}

/// The natural number that a key is, or spells.
#[lift]
#[inline(always)]
pub fn natural_number(key: Value) -> Option<usize> {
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
    (number >= 0).then_some(number as usize)
}

fn elements_of(object: &Object) -> Elements {
    match object.get_property(language::<Sl>().elements_key) {
        Some(Value::Elements(array)) => array,
        _ => Elements::holes(0),
    }
}

/// Reads an element without a cache.
pub fn element(object: &Object, index: usize) -> Option<Value> {
    element_in(elements_of(object), index)
}

fn element_in(array: Elements, index: usize) -> Option<Value> {
    array.get(index).filter(|it| !matches!(it, Value::Unset))
}

/// The first property from `cursor` on, elements first: the cursor that follows it, its key and its
/// value. A name that is a natural number comes as that number.
pub fn entry_from(object: &Object, cursor: usize) -> Option<(usize, Value, Value)> {
    let array = elements_of(object);
    let entry = |at: usize| Some((at + 1, Value::Integer(at as i64), element_in(array, at)?));
    let mut position = cursor.saturating_sub(FIRST_NAMED_CURSOR);
    let mut named = || loop {
        let (next, name, value) = object.property_from(position)?;
        position = next;
        let name = Value::String(Str::from_text(name).into());
        let key = match natural_number(name) {
            _ if matches!(value, Value::Elements(_)) => continue,
            // The element is newer, by the module's invariant.
            Some(index) if element_in(array, index).is_some() => continue,
            Some(index) => Value::Integer(index as i64),
            None => name,
        };
        return Some((FIRST_NAMED_CURSOR + next, key, value));
    };
    (cursor..array.capacity())
        .find_map(entry)
        .or_else(&mut named)
}

/// The natural number that prints as `text`, or -1.
#[boundary(pure)]
fn number_in(text: Str) -> i64 {
    let digits = str::from_utf8(&text).ok();
    let digits = digits.filter(|digits| *digits == "0" || !digits.starts_with('0'));
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(-1)
}

/// Writes an element without a cache. It grows the array, or else writes an ordinary property.
#[boundary(writes)]
pub fn write_element(object: &Object, index: usize, value: Value) {
    let (key, old) = (language::<Sl>().elements_key, elements_of(object));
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

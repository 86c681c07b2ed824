//! Traversal: the array, then the slots, then the hash part.
//!
//! A cursor counts entries from the start of its part, and says which part in its high bits. Any
//! cursor is safe to use, however the table has changed since.

use super::{Table, hash, normalize, unbox};
use crate::runtime::operation_error;
use crate::value::{Res, Value};
use perigord::lift;

const SLOTS: usize = 1 << 48;
const HASH: usize = 2 << 48;

#[lift]
impl Table {
    /// The first entry from `cursor` on that is not `nil`: the cursor that follows it, its key and
    /// its value. At the end the key is `nil`. A traversal starts at zero.
    #[boundary(allocates)]
    pub fn entry_from(self, cursor: usize) -> (usize, Value, Value) {
        let array = self.array();
        for index in cursor..array.len() {
            let value = array[index].get();
            if !value.is_nil() {
                return (index + 1, Value::Int(index as i64 + 1), value);
            }
        }
        let names = self.shape().names;
        for slot in cursor.saturating_sub(SLOTS)..names.len() {
            let value = unbox(self.slot(slot));
            if !value.is_nil() {
                return (SLOTS + slot + 1, Value::Str(names[slot]), value);
            }
        }
        if let Some(hash) = self.hash_part() {
            for index in cursor.saturating_sub(HASH)..hash.len() {
                let value = unbox(hash[index].value.get());
                if !value.is_nil() {
                    return (HASH + index + 1, hash[index].key(), value);
                }
            }
        }
        (cursor, Value::Nil, Value::Nil)
    }

    /// Where a traversal goes on after `key`, unless that is no key of it.
    #[boundary(allocates)]
    pub fn cursor_after(self, key: Value) -> Option<usize> {
        let key = normalize(key);
        match key {
            Value::Nil => return Some(0),
            Value::Int(key @ 1..) if key as usize <= self.array().len() => {
                return Some(key as usize);
            }
            Value::Str(name) if name.is_short() => {
                if let Some(slot) = self.shape().slot_of(name) {
                    return Some(SLOTS + slot + 1);
                }
            }
            _ => {}
        }
        let index = hash::find(self.hash_part()?, key)?;
        Some(HASH + index + 1)
    }
}

impl Table {
    /// The key and value that follow `key`, or come first for `nil`.
    pub fn next(self, key: Value) -> Res<Option<(Value, Value)>> {
        let invalid = || operation_error("invalid key to 'next'");
        let (_, key, value) = self.entry_from(self.cursor_after(key).ok_or_else(invalid)?);
        Ok((!key.is_nil()).then_some((key, value)))
    }

    /// Its keys and values.
    pub fn entries(self) -> impl Iterator<Item = (Value, Value)> {
        let mut cursor = 0;
        std::iter::from_fn(move || {
            let (following, key, value) = self.entry_from(cursor);
            cursor = following;
            (!key.is_nil()).then_some((key, value))
        })
    }
}

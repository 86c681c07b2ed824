//! Traversal: the array, then the slots, then the hash part.
//!
//! A cursor counts entries from the start of its part, and says which part in its high bits. Any
//! cursor is safe to use, however the table has changed since.

use super::model::{Entry, Hash};
use super::{Table, normalize, unbox};
use crate::value::{Str, Value};
use perigord::lift;

const SLOTS: usize = 1 << 48;
const HASH: usize = 2 << 48;

/// The first entry from `cursor` on in a part whose cursors start at `start`.
#[inline(always)]
fn first_live(entries: &[Entry], start: usize, cursor: usize) -> Option<(usize, Value, Value)> {
    let mut index = cursor.saturating_sub(start);
    loop {
        index += entries.get(index..)?.iter().position(Entry::is_live)? + 1;
        let (key, stored) = entries[index - 1].pair()?;
        if !unbox(stored).is_nil() {
            return Some((start + index, key, unbox(stored)));
        }
    }
}

#[lift]
impl Table {
    /// The first entry from `cursor` on that is not `nil`: the cursor that follows it, its key and
    /// its value. At the end the key is `nil`. A traversal starts at zero.
    #[boundary(allocates)]
    pub fn entry_from(self, cursor: usize) -> (usize, Value, Value) {
        let array = self.array();
        for index in cursor..array.capacity() {
            if let Some(value) = array.get(index).filter(|it| !it.is_nil()) {
                return (index + 1, Value::Int(index as i64 + 1), value);
            }
        }
        let shape = self.shape();
        for slot in cursor.saturating_sub(SLOTS)..shape.key_count() {
            let value = unbox(self.0.slot(slot));
            if !value.is_nil() {
                return (
                    SLOTS + slot + 1,
                    Str::from_text(shape.key(slot)).into(),
                    value,
                );
            }
        }
        let hashed = |hash: Hash| first_live(&hash, HASH, cursor);
        let found = match (self.own_hash(), self.weak_part()) {
            (Some(own), _) => hashed(own),
            (None, None) => None,
            (None, Some(weak)) => {
                let (elements, slots) = weak.elements_and_slots();
                first_live(elements, 0, cursor)
                    .or_else(|| first_live(slots, SLOTS, cursor))
                    .or_else(|| hashed(weak.hash()))
            }
        };
        found.unwrap_or((cursor, Value::Nil, Value::Nil))
    }

    /// Where a traversal goes on after `key`, unless that is no key of it.
    #[boundary(allocates)]
    pub fn cursor_after(self, key: Value) -> Option<usize> {
        let key = normalize(key);
        match key {
            Value::Nil => return Some(0),
            Value::Int(key @ 1..) if key as usize <= self.array().capacity() => {
                return Some(key as usize);
            }
            Value::Str(name) if name.is_short() => {
                if let Some(slot) = self.shape().slot_of(name.text()) {
                    return Some(SLOTS + slot + 1);
                }
            }
            _ => {}
        }
        if let Some(weak) = self.weak_part()
            && let Some(index) = weak.find_displaced(key)
        {
            let slot = index.checked_sub(weak.elements_and_slots().0.len());
            return Some(slot.map_or(index, |slot| SLOTS + slot) + 1);
        }
        let index = self.hash_part()?.find(key)?;
        Some(HASH + index + 1)
    }
}

impl Table {
    /// Visits its keys and values, faster than [`Table::entries`] would. `visit` must not change it.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(Value, Value)) {
        let mut cursor = 0;
        let hash = loop {
            if let Some(hash) = self.own_hash().filter(|_| cursor >= HASH) {
                break hash;
            }
            let (following, key, value) = self.entry_from(cursor);
            if key.is_nil() {
                return;
            }
            visit(key, value);
            cursor = following;
        };
        for (key, stored) in hash[cursor - HASH..].iter().filter_map(Entry::pair) {
            if !unbox(stored).is_nil() {
                visit(key, unbox(stored));
            }
        }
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

//! The hash part: open addressing with linear probing.
//!
//! Invariant: at least one entry has never been used, so every probe ends. An entry whose value is
//! `nil` keeps its key, so that `next` can go on from it, but does not keep that key alive: such a
//! key may be compared by its bits, and never followed.
#![allow(unsafe_code)]

use crate::value::Value;
use perigord::heap::{Contents, Tracer, Zeroable};
use perigord::{Gc, GuestValue, Tailed, Trace, Var};
use std::cell::Cell;

/// The head counts the entries that may still be used.
pub(super) type Hash = Tailed<Cell<usize>, Entry>;

pub(super) struct Entry {
    pub key: Var<Value>,
    pub value: Var<Value>,
}

// SAFETY: both fields are then `nil`.
unsafe impl Zeroable for Entry {}

// SAFETY: the module's invariant. Whoever revives an entry writes its key again.
unsafe impl Trace for Entry {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if !self.value.get().is_nil() {
            self.key.trace(tracer);
            self.value.trace(tracer);
        }
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}

/// An empty hash part with room for `count` keys.
pub(super) fn with_room(count: usize) -> Gc<Hash> {
    let size = (count + count.div_ceil(3)).next_power_of_two().max(2);
    Tailed::zeroed(Cell::new(size - size.div_ceil(4)), size)
}

/// The entries in the order in which they are probed for `key`, without end.
#[inline(always)]
fn probes(hash: &Hash, key: Value) -> impl Iterator<Item = (usize, &Entry)> {
    let start = match key {
        Value::Str(text) => text.hash() as usize,
        _ => {
            let bits = key.payload() ^ key.payload() >> 32 ^ key.tag();
            (bits.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
        }
    };
    let mask = hash.len() - 1;
    (start..).map(move |index| (index & mask, &hash[index & mask]))
}

/// The index of the entry for a normalised key, or else of the unused one where it would go.
#[inline(always)]
pub(super) fn find(hash: &Hash, key: Value) -> Result<usize, usize> {
    if matches!(key, Value::Str(text) if !text.is_short()) {
        return find_long_string(hash, key);
    }
    for (index, entry) in probes(hash, key) {
        match entry.key.get() {
            stored if stored.is_identical(key) => return Ok(index),
            Value::Nil => return Err(index),
            _ => {}
        }
    }
    unreachable!("probes never run out")
}

/// An equal string may have been inserted after this very one was removed, so a live entry wins.
#[inline(never)]
fn find_long_string(hash: &Hash, key: Value) -> Result<usize, usize> {
    let mut removed = None;
    for (index, entry) in probes(hash, key) {
        let stored = entry.key.get();
        if stored.is_nil() {
            return removed.ok_or(index);
        } else if !entry.value.get().is_nil() {
            if stored.raw_equals(key) {
                return Ok(index);
            }
        } else if stored.is_identical(key) {
            removed = Some(index);
        }
    }
    unreachable!("probes never run out")
}

/// What is stored under a normalised key.
#[inline(always)]
pub(super) fn get(hash: &Hash, key: Value) -> Value {
    find(hash, key).map_or(Value::Nil, |index| hash[index].value.get())
}

/// Stores a value under a normalised key. Returns false if that needs room which it lacks.
#[inline]
pub(super) fn insert(hash: &Hash, key: Value, value: Value) -> bool {
    let index = match find(hash, key) {
        Ok(index) => index,
        Err(_) if hash.head.get() == 0 => return false,
        Err(index) => {
            hash.head.update(|room| room - 1);
            index
        }
    };
    hash[index].key.set(key);
    hash[index].value.set(value);
    true
}

/// The keys and values of the entries that are not `nil`.
pub(super) fn live(hash: &Hash) -> impl Iterator<Item = (Value, Value)> {
    let entries = hash.iter().filter(|entry| !entry.value.get().is_nil());
    entries.map(|entry| (entry.key.get(), entry.value.get()))
}

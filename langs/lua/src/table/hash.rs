//! The hash part: chains of entries within one array, which may run into one another.
//!
//! Invariant: an entry is on the chain that starts at its key's home, and chains have no cycle. An
//! entry whose value is `nil` keeps its key, so that `next` can go on from it, but does not keep that
//! key alive: such a key may be compared by its bits, and never followed.
#![allow(unsafe_code)]

use crate::value::Value;
use perigord::heap::{Contents, Tracer, Zeroable};
use perigord::{Gc, GuestValue, Tailed, Trace, Var};
use std::cell::Cell;

/// Every entry from the head on has been used. The size is a power of two.
pub(super) type Hash = Tailed<Cell<usize>, Entry>;

pub(super) struct Entry {
    pub key: Var<Value>,
    pub value: Var<Value>,
    /// One more than the index of the next entry of the chain, or zero.
    next: Cell<usize>,
}

// SAFETY: it is then `nil`, and ends its chain.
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

/// How many bytes a hash part with room for `count` keys takes.
pub(super) fn bytes_for(count: usize) -> usize {
    count.next_power_of_two() * size_of::<Entry>()
}

/// An empty hash part with room for `count` keys.
pub(super) fn with_room(count: usize) -> Gc<Hash> {
    let size = count.next_power_of_two();
    Tailed::zeroed(Cell::new(size), size)
}

/// Where the chain of a normalised key starts.
#[inline(always)]
fn home(hash: &Hash, key: Value) -> usize {
    // Keys in arithmetic progression, as integers and addresses often are, spread evenly.
    let scatter = |bits: u64| {
        let product = u128::from(bits.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * hash.len() as u128;
        (product >> 64) as usize
    };
    match key {
        Value::Str(text) => text.hash() as usize & (hash.len() - 1),
        Value::Int(int) => scatter(int as u64),
        _ => scatter(key.payload() ^ key.payload() >> 32 ^ key.tag()),
    }
}

/// The index of the first entry on the chain of `key` that `is_wanted`.
#[inline(always)]
fn search(hash: &Hash, key: Value, is_wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
    let mut index = home(hash, key);
    loop {
        let entry = hash.get(index)?;
        if is_wanted(entry) {
            return Some(index);
        }
        index = entry.next.get().wrapping_sub(1);
    }
}

/// The index of the entry for a normalised key.
#[inline(always)]
pub(super) fn find(hash: &Hash, key: Value) -> Option<usize> {
    match key {
        Value::Str(text) if !text.is_short() => find_long_string(hash, key),
        Value::Str(text) => search(
            hash,
            key,
            |entry| matches!(entry.key.get(), Value::Str(stored) if stored.is(text)),
        ),
        Value::Int(int) => search(
            hash,
            key,
            |entry| matches!(entry.key.get(), Value::Int(stored) if stored == int),
        ),
        _ => search(hash, key, |entry| entry.key.get().is_identical(key)),
    }
}

/// An equal string may have been inserted after this very one was removed, so a live entry wins.
#[inline(never)]
fn find_long_string(hash: &Hash, key: Value) -> Option<usize> {
    let is_equal = |entry: &Entry| !entry.value.get().is_nil() && entry.key.get().raw_equals(key);
    search(hash, key, is_equal)
        .or_else(|| search(hash, key, |entry| entry.key.get().is_identical(key)))
}

/// What is stored under a normalised key.
#[inline(always)]
pub(super) fn get(hash: &Hash, key: Value) -> Value {
    match find(hash, key) {
        Some(index) => hash[index].value.get(),
        None => Value::Nil,
    }
}

/// Stores a value under a normalised key. Returns false if that needs room which it lacks.
#[inline]
pub(super) fn insert(hash: &Hash, key: Value, value: Value) -> bool {
    let Some(index) = find(hash, key).or_else(|| claim(hash, key)) else {
        return false;
    };
    hash[index].key.set(key);
    hash[index].value.set(value);
    true
}

/// Like [`insert`], for a key that it does not have and has room for.
#[inline]
pub(super) fn add(hash: &Hash, key: Value, value: Value) {
    let entry = &hash[claim(hash, key).expect("it has room")];
    entry.key.set(key);
    entry.value.set(value);
}

/// An entry for a new key: one on its chain whose value is `nil`, or else an unused one that joins
/// the chain.
#[inline(always)]
fn claim(hash: &Hash, key: Value) -> Option<usize> {
    search(hash, key, |entry| entry.value.get().is_nil()).or_else(|| {
        let unused = hash[..hash.head.get()]
            .iter()
            .rposition(|entry| entry.key.get().is_nil());
        hash.head.set(unused.unwrap_or(0));
        let (index, home) = (unused?, &hash[home(hash, key)]);
        hash[index].next.set(home.next.replace(index + 1));
        Some(index)
    })
}

/// The keys and values of the entries that are not `nil`.
pub(super) fn live(hash: &Hash) -> impl Iterator<Item = (Value, Value)> {
    let entries = hash.iter().filter(|entry| !entry.value.get().is_nil());
    entries.map(|entry| (entry.key.get(), entry.value.get()))
}

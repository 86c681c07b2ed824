//! The hash part: chains of entries within one array, which may run into one another.
//!
//! Invariant: an entry is on the chain that starts at its key's home, and chains have no cycle. An
//! entry whose value is `nil` keeps its key, so that `next` can go on from it, but does not keep that
//! key alive: such a key may be compared by its bits, and never followed.
#![allow(unsafe_code)]

use crate::value::Value;
use perigord::heap::{Contents, OutOfMemory, Tracer, WeakContainer, Zeroable};
use perigord::{Gc, GuestValue, Tailed, Trace, Var, lift};
use std::cell::Cell;

/// Every entry from the head on has been used. The size is a power of two.
pub(super) type Hash = Tailed<Cell<usize>, Entry>;

/// The key lies in two fields, so that the link fits beside its tag.
pub(super) struct Entry {
    key_bits: Cell<u64>,
    key_tag: Cell<u16>,
    /// Whether it is, or was until that was replaced, in the hash part of a weak table.
    is_weak: Cell<bool>,
    /// One more than the index of the next entry of the chain, or zero.
    next: Cell<u32>,
    pub value: Var<Value>,
}

impl Entry {
    #[inline(always)]
    pub fn key(&self) -> Value {
        let words = [u64::from(self.key_tag.get()), self.key_bits.get()];
        // SAFETY: they are the tag and the payload of a value, or zeros.
        unsafe { std::mem::transmute::<[u64; 2], Value>(words) }
    }

    /// The value's barrier serves the key too, since an entry is traced as a whole.
    #[inline(always)]
    pub fn fill(&self, key: Value, value: Value) {
        self.key_tag.set(key.tag() as u16);
        self.key_bits.set(key.payload());
        self.value.set(value);
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        !self.value.get().is_nil()
    }
}

// SAFETY: it is then `nil`, and ends its chain.
unsafe impl Zeroable for Entry {}

// SAFETY: the module's invariant. Whoever revives an entry writes its key again. A weak entry is
// cleared unless all that it refers to survives.
unsafe impl Trace for Entry {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if !self.is_live() {
            return;
        }
        // Only a word on a stack leads a full collection here, and must not make the table strong.
        if self.is_weak.get() && tracer.is_full_collection() {
            return tracer.visit_weak(self);
        }
        Var::new(self.key()).trace(tracer);
        self.value.trace(tracer);
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}

impl WeakContainer for Entry {
    fn clear_keys(&self, tracer: &mut Tracer) {
        if self.is_live() && !tracer.is_live(&(self.key(), self.value.get())) {
            self.value.set(Value::Nil);
        }
    }
}

/// Says whether it belongs to a weak table.
pub(super) fn set_weak(hash: &Hash, is_weak: bool) {
    hash.iter().for_each(|entry| entry.is_weak.set(is_weak));
}

/// An empty hash part with room for `count` keys.
#[inline]
pub(super) fn with_room(count: usize) -> Gc<Hash> {
    let size = count.next_power_of_two();
    Tailed::zeroed(Cell::new(size), size)
}

/// Like [`with_room`], for a count that the program chooses.
#[inline]
pub(super) fn try_with_room(count: usize) -> Result<Gc<Hash>, OutOfMemory> {
    let size = count.next_power_of_two();
    Tailed::try_zeroed(Cell::new(size), size)
}

/// The hash of any key but a string. Keys in arithmetic progression, as integers and addresses often
/// are, spread evenly.
#[lift]
#[inline(always)]
pub(super) fn scatter(bits: u64) -> u32 {
    (((bits ^ (bits >> 32)) * 0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

/// The index of the entry whose key is identical to `key`, which has the hash `code`. If there is
/// none, an index beyond the last.
#[lift]
#[inline(always)]
pub(super) fn position(hash: Gc<Hash>, key: Value, code: u32) -> usize {
    let (tag, bits) = (key.tag() as u16, key.payload());
    let mut index = code as usize & (hash.len() - 1);
    while index < hash.len() {
        let entry = &hash[index];
        if entry.key_bits.get() == bits && entry.key_tag.get() == tag {
            break;
        }
        index = entry.next.get() as usize - 1;
    }
    index
}

#[inline(always)]
fn code_of(key: Value) -> u32 {
    match key {
        Value::Str(text) => text.hash(),
        _ => scatter(key.payload()),
    }
}

/// The first entry on the chain from `home` that `is_wanted`.
#[inline(always)]
fn search(hash: &Hash, home: usize, is_wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
    let mut index = home;
    loop {
        let entry = hash.get(index)?;
        if is_wanted(entry) {
            return Some(index);
        }
        index = (entry.next.get() as usize).wrapping_sub(1);
    }
}

/// Where the chain of a normalised key starts.
#[inline(always)]
fn home(hash: &Hash, key: Value) -> usize {
    code_of(key) as usize & (hash.len() - 1)
}

/// The index of the entry for a normalised key.
#[inline(always)]
pub(super) fn find(hash: Gc<Hash>, key: Value) -> Option<usize> {
    if let Value::Str(text) = key
        && !text.is_short()
        && let Some(index) = find_equal_string(&hash, key)
    {
        return Some(index);
    }
    let index = position(hash, key, code_of(key));
    (index < hash.len()).then_some(index)
}

/// An equal string may have been inserted after this very one was removed, so a live entry wins.
#[inline(never)]
fn find_equal_string(hash: &Hash, key: Value) -> Option<usize> {
    let is_equal = |entry: &Entry| entry.is_live() && entry.key().raw_equals(key);
    search(hash, home(hash, key), is_equal)
}

/// What is stored under a normalised key.
#[inline(always)]
pub(super) fn get(hash: Gc<Hash>, key: Value) -> Value {
    match find(hash, key) {
        Some(index) => hash[index].value.get(),
        None => Value::Nil,
    }
}

/// Stores a value under a normalised key that has no entry. It takes one on the key's chain whose
/// value is `nil`, or else an unused one that joins the chain. Returns false if there is neither.
#[inline(always)]
pub(super) fn add(hash: &Hash, key: Value, value: Value) -> bool {
    let home = home(hash, key);
    if let Some(index) = search(hash, home, |entry| !entry.is_live()) {
        hash[index].fill(key, value);
        return true;
    }
    let is_unused = |entry: &Entry| entry.key_tag.get() == 0;
    let unused = hash[..hash.head.get()].iter().rposition(is_unused);
    hash.head.set(unused.unwrap_or(0));
    let Some(index) = unused else {
        return false;
    };
    hash[index]
        .next
        .set(hash[home].next.replace(index as u32 + 1));
    hash[index].fill(key, value);
    true
}

/// The keys and values of the entries that are not `nil`.
pub(super) fn live(hash: &Hash) -> impl Iterator<Item = (Value, Value)> {
    let entries = hash.iter().filter(|entry| entry.is_live());
    entries.map(|entry| (entry.key(), entry.value.get()))
}

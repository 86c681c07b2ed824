//! The storage of a map: chains of entries within one array, which may run into one another.
//!
//! Invariant: an entry is on the chain that starts at its key's home, and chains have no cycle. An
//! entry whose value is nothing keeps its key, so that a traversal can go on from it, but does not keep
//! that key alive: such a key may be compared by its bits, and never followed.
#![allow(unsafe_code)]

use super::key::MapKey;
use super::weak::Weakness;
use perigord::heap::{Contents, OutOfMemory, Tracer, Zeroable};
use perigord::{Gc, Lift, Tailed, Trace, Var, lift};
use std::cell::Cell;

/// A key and its value. The key lies in two fields, so that the link fits beside its tag.
pub struct Entry<V> {
    key_bits: Cell<u64>,
    key_tag: Cell<u16>,
    /// That of the map whose storage it is in, or was in until that was replaced.
    pub(super) weakness: Cell<Weakness>,
    /// One more than the index of the next entry of the chain, or zero.
    next: Cell<u32>,
    value: Var<V>,
}

#[lift]
impl<V: MapKey> Entry<V> {
    /// Its value, which is nothing if it is unused or was removed.
    #[inline(always)]
    pub fn value(&self) -> V {
        self.value.get()
    }

    /// Whether it has a value.
    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.value.get().tag() != 0
    }

    /// Replaces its value, if it has one, and returns whether it did. Nothing removes the key.
    #[inline(always)]
    pub fn overwrite(&self, value: V) -> bool {
        let is_live = self.is_live();
        if is_live {
            self.value.set(value);
        }
        is_live
    }
}

impl<V: MapKey> Entry<V> {
    /// Its key and its value, if it has one.
    #[inline(always)]
    pub fn pair(&self) -> Option<(V, V)> {
        let words = [u64::from(self.key_tag.get()), self.key_bits.get()];
        // SAFETY: a guest value is a tag and a payload. These are those of one, which a live entry
        // keeps alive.
        (self.is_live()).then(|| (unsafe { std::mem::transmute_copy(&words) }, self.value()))
    }

    /// Whether it has or had the key with these very bits.
    #[inline(always)]
    pub fn has_key(&self, key: V) -> bool {
        self.key_bits.get() == key.payload() && self.key_tag.get() == key.tag() as u16
    }

    /// Gives it a key and a value. In an entry that is to be found by hashing, the key must be the
    /// one that it had. The value's barrier serves the key too, since an entry is traced as a whole.
    #[inline(always)]
    pub fn fill(&self, key: V, value: V) {
        self.key_tag.set(key.tag() as u16);
        self.key_bits.set(key.payload());
        self.value.set(value);
    }

    /// Removes its value for the collector, without a barrier that would have it traced again.
    pub(super) fn clear(&self) {
        // SAFETY: a `Var` is a cell that holds just its value, and this one holds no reference.
        unsafe {
            std::ptr::from_ref(&self.value)
                .cast::<V>()
                .cast_mut()
                .write(V::ZERO)
        }
    }
}

// SAFETY: it then holds nothing, and ends its chain.
unsafe impl<V: MapKey> Zeroable for Entry<V> {}

// SAFETY: the module's invariant. Whoever revives an entry writes its key again. A weak entry is
// cleared unless all that it refers to survives.
unsafe impl<V: MapKey> Trace for Entry<V> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        let Some((key, _)) = self.pair() else {
            return;
        };
        if self.weakness.get() != Weakness::default() {
            return self.trace_weakly(key, tracer);
        }
        Var::new(key).trace(tracer);
        self.value.trace(tracer);
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}

/// A fixed number of entries. Outside lifted code it dereferences to them. Its methods take
/// [normalised](MapKey::normalized) keys.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Entries<V: MapKey>(
    /// Every entry from the head on has been used.
    pub(super) Gc<Tailed<Cell<usize>, Entry<V>>>,
);

#[lift]
impl<V: MapKey> Entries<V> {
    /// The entry that has or had the key with these very bits, whose [hash](MapKey::hash_code) is `code`.
    #[inline(always)]
    pub fn probe(&self, key: V, code: u32) -> Option<&Entry<V>> {
        self.0.as_slice().get(self.position(key, code))
    }

    /// The index of that entry, or else an index beyond the last.
    #[inline(always)]
    fn position(self, key: V, code: u32) -> usize {
        let (tag, bits) = (key.tag() as u16, key.payload());
        let mut index = code as usize & (self.0.len() - 1);
        while index < self.0.len() {
            let entry = &self.0.as_slice()[index];
            if entry.key_bits.get() == bits && entry.key_tag.get() == tag {
                break;
            }
            index = entry.next.get() as usize - 1;
        }
        index
    }
}

impl<V: MapKey> Entries<V> {
    /// Empty ones, with room for `count` keys.
    #[inline]
    pub fn with_room(count: usize) -> Self {
        let size = count.next_power_of_two();
        Entries(Tailed::zeroed(Cell::new(size), size))
    }

    /// Like [`Entries::with_room`], for a count that the program chooses.
    #[inline]
    pub fn try_with_room(count: usize) -> Result<Self, OutOfMemory> {
        let size = count.next_power_of_two();
        Tailed::try_zeroed(Cell::new(size), size).map(Entries)
    }

    /// Exactly `count` empty ones, which are to be [filled](Entry::fill) and found by their position,
    /// and never by hashing.
    pub fn unhashed(count: usize) -> Self {
        Entries(Tailed::zeroed(Cell::new(0), count))
    }

    /// The first entry on the chain from `home` that `is_wanted`.
    #[inline(always)]
    fn search(self, home: usize, is_wanted: impl Fn(&Entry<V>) -> bool) -> Option<usize> {
        let mut index = home;
        loop {
            let entry = self.0.get(index)?;
            if is_wanted(entry) {
                return Some(index);
            }
            index = (entry.next.get() as usize).wrapping_sub(1);
        }
    }

    /// Where the chain of a key starts.
    #[inline(always)]
    fn home(self, key: V) -> usize {
        key.hash_code() as usize & (self.0.len() - 1)
    }

    /// The index of the entry that has or had a key.
    #[inline(always)]
    pub fn find(self, key: V) -> Option<usize> {
        if key.has_contents()
            && let Some(index) = self.find_equal(key)
        {
            return Some(index);
        }
        let index = self.position(key, key.hash_code());
        (index < self.0.len()).then_some(index)
    }

    /// An equal key may have been inserted after this very one was removed, so a live entry wins.
    #[inline(never)]
    fn find_equal(self, key: V) -> Option<usize> {
        let is_equal = |entry: &Entry<V>| entry.pair().is_some_and(|it| key.same_contents(it.0));
        self.search(self.home(key), is_equal)
    }

    /// What is stored under a key.
    #[inline(always)]
    pub fn value_of(self, key: V) -> V {
        self.find(key)
            .map_or(V::ZERO, |index| self.0[index].value())
    }

    /// Stores a value under a key that has no entry. It takes one on the key's chain that has no
    /// value, or else an unused one that joins the chain. Returns false if there is neither.
    #[inline(always)]
    pub fn add(self, key: V, value: V) -> bool {
        let (entries, home) = (self.0, self.home(key));
        if let Some(index) = self.search(home, |entry| !entry.is_live()) {
            entries[index].fill(key, value);
            return true;
        }
        let is_unused = |entry: &Entry<V>| entry.key_tag.get() == 0;
        let unused = entries[..entries.head.get()].iter().rposition(is_unused);
        entries.head.set(unused.unwrap_or(0));
        let Some(index) = unused else {
            return false;
        };
        let after_home = entries[home].next.replace(index as u32 + 1);
        entries[index].next.set(after_home);
        entries[index].fill(key, value);
        true
    }

    /// The keys and values of those that have a value.
    #[inline]
    pub fn pairs(&self) -> impl Iterator<Item = (V, V)> {
        self.0.iter().filter_map(Entry::pair)
    }
}

impl<V: MapKey> std::ops::Deref for Entries<V> {
    type Target = [Entry<V>];

    #[inline(always)]
    fn deref(&self) -> &[Entry<V>] {
        self.0.as_slice()
    }
}

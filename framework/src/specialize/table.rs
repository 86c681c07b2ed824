//! The hash table of a shared cache, and the keys that it hashes.
//!
//! It maps a hash to at most one entry, and the case's guard decides whether that entry fits. So the
//! table may forget an entry at any time, and two keys with one hash only cost time.
//!
//! Invariant: an entry lies in the first bucket with its hash, among the [`PROBES`] buckets from
//! the hash's home.

use super::inline_cache::{CaseEntry, is_usable};
use crate::cell::{CacheEntry, Var};
use crate::heap::{Array, Gc, Trace, Tracer, WeakContainer, write_barrier};
use crate::lifted::Lift;
use perigord_macros::lift;
use std::cell::Cell;

/// How many buckets a search looks at. More would let a table be fuller, and make a miss slower.
const PROBES: usize = 8;

const FEWEST_BUCKETS: usize = 16;

/// A table of this size evicts entries instead of growing. That bounds a node which meets endless
/// different operands to 128 KiB of buckets, and still holds the classes of a large program.
const MOST_BUCKETS: usize = 8192;

/// An operand that a `shared` case can look its entries up by.
///
/// Integers, `bool`, `char`, `f64`, `Gc` and options of these implement it. For an enum without
/// fields, implement it as `self as u64`, under `#[lift]`.
#[lift]
pub trait CacheKey: Lift + Copy {
    /// A word that is the same for the same key, and seldom for different ones.
    fn key_bits(self) -> u64;
}

macro_rules! cast_keys {
    ($($key:ty)*) => {$(
        #[lift]
        impl CacheKey for $key {
            #[inline(always)]
            #[allow(clippy::unnecessary_cast)]
            fn key_bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

cast_keys!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize bool char);

#[lift]
impl CacheKey for f64 {
    #[inline(always)]
    fn key_bits(self) -> u64 {
        self.to_bits()
    }
}

#[lift]
impl<T: ?Sized + 'static> CacheKey for Gc<T> {
    /// The heap moves nothing, so an address lasts as long as its object.
    #[inline(always)]
    fn key_bits(self) -> u64 {
        Gc::address(self) as u64
    }
}

#[lift]
impl<K: CacheKey> CacheKey for Option<K> {
    #[inline(always)]
    fn key_bits(self) -> u64 {
        match self {
            Some(key) => key.key_bits(),
            None => u64::MAX,
        }
    }
}

/// Adds a key to a hash that starts as zero. Multiplying by 2^64 over the golden ratio spreads
/// nearby keys over the top bits, which choose the bucket.
#[lift]
#[inline(always)]
pub fn hash_key<K: CacheKey>(hash: u64, key: K) -> u64 {
    (hash.rotate_left(29) ^ key.key_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

struct Bucket<E> {
    hash: Cell<u64>,
    /// Written by [`Bucket::fill`], and cleared by the collector.
    entry: Cell<Option<Gc<E>>>,
}

impl<E> Bucket<E> {
    fn fill(&self, hash: u64, entry: Gc<E>) {
        self.hash.set(hash);
        self.entry.set(Some(entry));
        write_barrier(self.entry.as_ptr() as usize);
    }
}

impl<E: CacheEntry> WeakContainer for Bucket<E> {
    fn clear_values(&self, tracer: &mut Tracer) {
        if (self.entry.get()).is_some_and(|entry| !tracer.keep_if_harmless(entry, E::is_part)) {
            self.entry.set(None);
        }
    }

    fn is_observable(&self) -> bool {
        false
    }
}

#[allow(unsafe_code)]
// SAFETY: its one reference is written behind a barrier, and is either traced or cleared.
unsafe impl<E: CacheEntry> Trace for Bucket<E> {
    fn trace(&self, tracer: &mut Tracer) {
        match self.entry.get() {
            Some(entry) if tracer.is_full_collection() => tracer.visit_weak_holding(self, &entry),
            entry => entry.trace(tracer),
        }
    }
}

/// Changing it discards no compiled code.
#[derive(Trace)]
pub(super) struct Table<E: CacheEntry> {
    /// Their number is a power of two.
    buckets: Var<Gc<Array<Bucket<E>>>>,
    /// Chooses the next victim, so that no bucket is always the one.
    evictions: Cell<usize>,
}

/// The index of the bucket that a search for `hash` looks at in this step, out of `count`.
#[lift]
#[inline(always)]
fn probe(hash: u64, step: usize, count: usize) -> usize {
    let home = ((hash >> 32) as usize * count) >> 32;
    (home + step) & (count - 1)
}

#[lift]
impl<E: CaseEntry + CacheEntry> Table<E> {
    /// The entry for this hash. Its assumptions may have ended.
    #[inline]
    pub fn find(&self, hash: u64) -> Option<Gc<E>> {
        let buckets = self.buckets.get();
        // Collections leave gaps, so an empty bucket does not end the search.
        for step in 0..PROBES {
            let bucket = &buckets[probe(hash, step, buckets.len())];
            if bucket.hash.get() == hash {
                return bucket.entry.get();
            }
        }
        None
    }
}

impl<E: CaseEntry + CacheEntry> Table<E> {
    pub fn new() -> Self {
        Table {
            buckets: Var::new(Self::empty_buckets(FEWEST_BUCKETS)),
            evictions: Cell::new(0),
        }
    }

    fn empty_buckets(count: usize) -> Gc<Array<Bucket<E>>> {
        Array::from_fn((), count, |_| Bucket {
            hash: Cell::new(0),
            entry: Cell::new(None),
        })
    }

    /// Makes `entry` the one for this hash.
    pub fn insert(&self, hash: u64, entry: Gc<E>) {
        let buckets = self.buckets.get();
        let bucket = |step| &buckets[probe(hash, step, buckets.len())];
        let nearby = || (0..PROBES).map(bucket);
        let same = nearby().find(|bucket| bucket.hash.get() == hash);
        if let Some(free) = same.or_else(|| nearby().find(|it| !is_usable(it.entry.get()))) {
            free.fill(hash, entry);
        } else if buckets.len() < MOST_BUCKETS {
            self.grow();
            self.insert(hash, entry);
        } else {
            self.evictions.update(|count| count.wrapping_add(1));
            bucket(self.evictions.get() % PROBES).fill(hash, entry);
        }
    }

    fn grow(&self) {
        let old = self.buckets.get();
        self.buckets.set(Self::empty_buckets(old.len() * 2));
        for bucket in old.iter() {
            if let Some(entry) = bucket.entry.get().filter(|entry| entry.is_valid()) {
                self.insert(bucket.hash.get(), entry);
            }
        }
    }

    pub fn entry_count(&self) -> usize {
        let buckets = self.buckets.get();
        (buckets.iter().filter(|it| is_usable(it.entry.get()))).count()
    }
}

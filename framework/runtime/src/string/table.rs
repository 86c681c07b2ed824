//! Making strings.
//!
//! Invariant: every live short `Str` is in `single_bytes` or in `interned`, and no two members of
//! those have the same bytes.

use super::flat::{
    Contents, HASHER, JOINED, MAX_SHORT_LENGTH, Str, Text, UNHASHED, long_hash, same_bytes,
};
use hashbrown::DefaultHashBuilder;
use perigord::heap::{OutOfMemory, WeakSet};
use perigord::{Array, Gc, Tailed, Trace, lift};
use std::cell::Cell;
use std::hash::BuildHasher;

/// Makes an engine's strings, and finds the interned ones. It does not keep those alive.
///
/// An engine must have only one, in a field of the language's instance: strings from two of them may
/// compare as unequal although their bytes are the same.
#[derive(Trace)]
pub struct Strings {
    interned: WeakSet<Text>,
    single_bytes: Gc<Array<Str>>,
    #[trace(skip)]
    hasher: DefaultHashBuilder,
}

/// `hashbrown` takes the bucket from a hash's low bits and the tag from its top seven, so the 32 bits
/// go in both halves.
#[inline(always)]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline(always)]
fn short_hash(hasher: &DefaultHashBuilder, bytes: &[u8]) -> u32 {
    (hasher.hash_one(bytes) as u32).max(JOINED + 1)
}

impl Default for Strings {
    fn default() -> Strings {
        Strings::new()
    }
}

impl Strings {
    /// A table that holds just the strings of one byte.
    pub fn new() -> Strings {
        let hasher = HASHER.clone();
        let hash = |byte| Cell::new(short_hash(&hasher, &[byte]));
        let single = |byte| Str::from_contents(Tailed::from_slice(hash(byte), &[byte]));
        Strings {
            interned: WeakSet::new(|text| widen(text.0.head.get())),
            single_bytes: Array::of((0..=u8::MAX).map(single)),
            hasher,
        }
    }

    /// The string with these bytes. If it passes the heap's limit, the next poll fails.
    #[inline]
    pub fn get(&self, bytes: impl AsRef<[u8]>) -> Str {
        match bytes.as_ref() {
            [byte] => self.of_byte(*byte),
            bytes if bytes.len() <= MAX_SHORT_LENGTH => self.intern_short(bytes),
            bytes => Str::from_contents(Tailed::from_slice(Cell::new(UNHASHED), bytes)),
        }
    }

    /// Like [`Strings::get`], for a length that a guest program chooses.
    #[inline]
    pub fn try_get(&self, bytes: &[u8]) -> Result<Str, OutOfMemory> {
        if bytes.len() <= MAX_SHORT_LENGTH {
            return Ok(self.get(bytes));
        }
        Tailed::try_from_slice(Cell::new(UNHASHED), bytes).map(Str::from_contents)
    }

    /// The interned string with these bytes, however many: for literals and names.
    pub fn intern(&self, bytes: impl AsRef<[u8]>) -> Str {
        match bytes.as_ref() {
            bytes if bytes.len() <= MAX_SHORT_LENGTH => self.get(bytes),
            bytes => self.find_or_insert(long_hash(bytes), bytes),
        }
    }

    /// A string of `length` bytes, which `fill` writes in place. `fill` may poll.
    #[inline]
    pub fn build(&self, length: usize, fill: impl FnOnce(&mut [u8])) -> Result<Str, OutOfMemory> {
        if length > MAX_SHORT_LENGTH {
            let built = Tailed::try_build(Cell::new(UNHASHED), length, |_, bytes| fill(bytes));
            return built.map(Str::from_contents);
        }
        let mut bytes = [0; MAX_SHORT_LENGTH];
        fill(&mut bytes[..length]);
        Ok(self.get(&bytes[..length]))
    }

    fn intern_short(&self, bytes: &[u8]) -> Str {
        self.find_or_insert(short_hash(&self.hasher, bytes), bytes)
    }

    /// Interns the short result of a join. If its bytes are new, this very cell becomes the `Str`.
    pub(super) fn intern_joined(&self, cell: Gc<Contents>) -> Str {
        if let [byte] = cell[..] {
            return self.of_byte(byte);
        }
        let hash = short_hash(&self.hasher, &cell);
        self.find(hash, &cell).unwrap_or_else(|| {
            cell.head.set(hash);
            self.insert(cell)
        })
    }

    #[inline(always)]
    fn find_or_insert(&self, hash: u32, bytes: &[u8]) -> Str {
        self.find(hash, bytes)
            .unwrap_or_else(|| self.insert(Tailed::from_slice(Cell::new(hash), bytes)))
    }

    #[inline(always)]
    fn find(&self, hash: u32, bytes: &[u8]) -> Option<Str> {
        let found = self.interned.find(widen(hash), |it| same_bytes(it, bytes));
        found.map(Str::from_text)
    }

    #[inline(always)]
    fn insert(&self, cell: Gc<Contents>) -> Str {
        let string = Str::from_contents(cell);
        self.interned.insert(string.text());
        string
    }
}

#[lift]
impl Strings {
    /// The string of this one byte.
    #[inline(always)]
    pub fn of_byte(&self, byte: u8) -> Str {
        self.single_bytes[byte as usize]
    }

    /// The bytes of `string` from `start` up to `end`. Panics if it has no such range.
    #[boundary(allocates)]
    pub fn slice(&self, string: Str, start: usize, end: usize) -> Str {
        self.get(&string[start..end])
    }

    /// The interned string that equals `string`: for a name that a program has computed.
    #[inline(always)]
    pub fn to_interned(&self, string: Str) -> Str {
        if string.is_interned() {
            string
        } else {
            self.intern_long(string)
        }
    }

    #[boundary(allocates)]
    fn intern_long(&self, string: Str) -> Str {
        self.find_or_insert(string.hash(), &string)
    }
}

//! Byte strings.
//!
//! Invariant: no two live strings of at most [`MAX_SHORT_LENGTH`] bytes have the same bytes.

use super::Res;
use crate::runtime::{lua, make_room, out_of_memory};
use perigord::heap::WeakSet;
use perigord::{Array, Gc, Lift, Tailed, Trace, lift};
use std::cell::Cell;
use std::hash::BuildHasher;

/// The length of the longest string that is interned.
pub const MAX_SHORT_LENGTH: usize = 40;

/// The most bytes that are copied between two polls.
pub const BYTES_PER_POLL: usize = 1 << 20;

/// Copies bytes, however many, without holding up a limit or an interrupt.
#[inline]
pub fn copy_polling(target: &mut [u8], source: &[u8]) -> Res<()> {
    if source.len() <= BYTES_PER_POLL {
        target.copy_from_slice(source);
        return Ok(());
    }
    let pieces = source.chunks(BYTES_PER_POLL);
    for (target, source) in target.chunks_mut(BYTES_PER_POLL).zip(pieces) {
        perigord::poll()?;
        target.copy_from_slice(source);
    }
    Ok(())
}

/// The head is the hash. That of a long string is zero until it is first asked for.
type Contents = Tailed<Cell<u32>, u8>;

/// An immutable byte string. Outside lifted code it dereferences to its bytes.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Str(Gc<Contents>);

/// An engine's short strings.
#[derive(Trace)]
pub struct Strings {
    interned: WeakSet<Contents>,
    single_bytes: Gc<Array<Str>>,
    #[trace(skip)]
    hasher: hashbrown::DefaultHashBuilder,
}

/// The set looks at both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Compares a word at a time, which for a few bytes costs far less than a call of `memcmp`.
#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (bytes.first_chunk(), bytes.last_chunk())
    }
    match left.len() {
        length if length != right.len() => false,
        1 => left[0] == right[0],
        2..4 => ends::<2>(left) == ends(right),
        4..8 => ends::<4>(left) == ends(right),
        8..16 => ends::<8>(left) == ends(right),
        16..=32 => ends::<16>(left) == ends(right),
        _ => left == right,
    }
}

impl Strings {
    /// A set that holds just the strings of one byte.
    pub fn new() -> Strings {
        let hasher = hashbrown::DefaultHashBuilder::default();
        let hash = |byte| Cell::new(hasher.hash_one([byte]) as u32);
        let single = |byte| Str(Tailed::from_slice(hash(byte), &[byte]));
        Strings {
            interned: WeakSet::new(|string| widen(string.head.get())),
            single_bytes: Array::of((0..=u8::MAX).map(single)),
            hasher,
        }
    }

    /// The string with these bytes.
    #[inline]
    pub fn get(&self, bytes: &[u8]) -> Str {
        match bytes {
            [byte] => self.single_bytes[usize::from(*byte)],
            _ if bytes.len() > MAX_SHORT_LENGTH => Str(Tailed::from_slice(Cell::new(0), bytes)),
            _ => self.intern(bytes),
        }
    }

    fn intern(&self, bytes: &[u8]) -> Str {
        let hash = self.hasher.hash_one(bytes) as u32;
        let found = self.interned.find(widen(hash), |it| same_bytes(it, bytes));
        Str(found.unwrap_or_else(|| {
            let string = Tailed::from_slice(Cell::new(hash), bytes);
            self.interned.insert(string);
            string
        }))
    }
}

impl Str {
    /// The string with these bytes. Panics if the heap has no room.
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Str {
        lua().strings.get(bytes.as_ref())
    }

    /// The string with these bytes, or a memory error.
    #[inline]
    pub fn try_new(bytes: &[u8]) -> Res<Str> {
        if bytes.len() <= MAX_SHORT_LENGTH {
            return Ok(Str::new(bytes));
        }
        Tailed::try_from_slice(Cell::new(0), bytes)
            .map(Str)
            .map_err(|_| out_of_memory())
    }

    /// A string of `length` bytes that `fill` writes in place, or `None` if there is no room.
    /// `fill` may poll.
    #[inline]
    pub fn build(length: usize, fill: impl FnOnce(&mut [u8])) -> Option<Str> {
        if length > MAX_SHORT_LENGTH {
            return Tailed::try_build(Cell::new(0), length, |_, bytes| fill(bytes))
                .ok()
                .map(Str);
        }
        let mut bytes = [0; MAX_SHORT_LENGTH];
        fill(&mut bytes[..length]);
        Some(Str::new(&bytes[..length]))
    }

    /// Like [`Str::build`], for a builtin: it may collect to make room, and `fill` may fail.
    #[inline]
    pub fn try_build(length: usize, fill: impl FnOnce(&mut [u8]) -> Res<()>) -> Res<Str> {
        make_room(length)?;
        let mut outcome = Ok(());
        let text = Str::build(length, |bytes| outcome = fill(bytes));
        outcome?;
        text.ok_or_else(out_of_memory)
    }

    /// A hash of its bytes, whatever its length.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        match self.0.head.get() {
            0 if !self.is_short() => self.hash_long(),
            hash => hash,
        }
    }

    #[cold]
    fn hash_long(self) -> u32 {
        let hash = (lua().strings.hasher.hash_one(&*self) as u32).max(1);
        self.0.head.set(hash);
        hash
    }

    /// Its bytes as text, for messages.
    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self)
    }
}

#[lift]
impl Str {
    /// The string of this one byte.
    #[inline]
    pub fn of_byte(byte: u8) -> Str {
        lua().strings.single_bytes[byte as usize]
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.len()
    }

    /// The byte at `index`, counted from 0.
    #[inline(always)]
    pub fn byte(self, index: usize) -> u8 {
        self.0[index]
    }

    /// The bytes from `start` up to `end`, counted from 0.
    #[boundary(allocates)]
    pub fn slice(self, start: usize, end: usize) -> Str {
        Str::new(&self[start..end])
    }

    /// Whether it is interned.
    #[inline(always)]
    pub fn is_short(self) -> bool {
        self.0.len() <= MAX_SHORT_LENGTH
    }

    /// The hash of a short string.
    #[inline(always)]
    pub fn short_hash(self) -> u32 {
        self.0.head.get()
    }

    /// Whether both are the same cell. If either is short, that is whether they are equal.
    #[inline(always)]
    pub fn is(self, other: Str) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }

    /// Whether both have the same bytes. A constant belongs on the right.
    #[inline(always)]
    pub fn equals(self, other: Str) -> bool {
        if other.is_short() {
            self.is(other)
        } else {
            self.has_bytes_of(other)
        }
    }

    #[boundary(pure)]
    fn has_bytes_of(self, other: Str) -> bool {
        self.is(other) || *self == *other
    }

    /// Negative, zero or positive, as it sorts before, with or after `other`.
    #[boundary(pure)]
    pub fn compare(self, other: Str) -> i64 {
        match (self.first(), other.first()) {
            (Some(left), Some(right)) if left != right => i64::from(*left) - i64::from(*right),
            _ => self[..].cmp(&other[..]) as i64,
        }
    }
}

impl std::ops::Deref for Str {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0.as_slice()
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

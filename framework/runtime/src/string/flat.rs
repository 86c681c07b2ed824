//! Strings whose bytes lie in one cell.
//!
//! Invariant: a cell's head is its hash if it is interned. The head also says what kind of string it
//! is, so that no string needs a byte for that:
//!
//! | Length | Head | Meaning |
//! |---|---|---|
//! | Any | [`JOINED`] | A rope that is no `Str` |
//! | Short | Any other | Interned |
//! | Long | Odd | Interned |
//! | Long | [`UNHASHED`] | Not interned, and nothing has asked for its hash |
//! | Long | Any other | Not interned. The hash is this with the lowest bit set |
#![allow(unsafe_code)]

use hashbrown::DefaultHashBuilder;
use perigord::{Gc, Lift, Tailed, Trace, is_constant, lift};
use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

/// The length up to which every string is interned. It is Lua's: most keys are shorter, and hashing
/// this much costs about as much as allocating it.
pub const MAX_SHORT_LENGTH: usize = 40;

pub(super) const UNHASHED: u32 = 0;
pub(super) const JOINED: u32 = 2;
const INTERNED_BIT: u32 = 1;

/// Seeded at random for each process, so that a guest program cannot choose keys that collide.
pub(super) static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);

/// The hash of a long string. Without its lowest bit it is neither `UNHASHED` nor `JOINED`.
pub(super) fn long_hash(bytes: &[u8]) -> u32 {
    (HASHER.hash_one(bytes) as u32).max(JOINED + 2) | INTERNED_BIT
}

pub(super) type Contents = Tailed<Cell<u32>, u8>;

/// The cell of a [`Str`]. `==` and `Hash` go by its bytes, and take constant time if it is interned.
#[derive(Trace)]
#[repr(transparent)]
pub struct Text(pub(super) Contents);

/// An immutable string. Outside lifted code it dereferences to its bytes.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Str(Gc<Text>);

/// Whether two slices are equal. For a few bytes this costs far less than a call of `memcmp`.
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

/// Copies a slice to another of the same length. For a few bytes this costs far less than a call of
/// `memcpy`.
#[inline(always)]
pub fn copy_bytes(target: &mut [u8], source: &[u8]) {
    #[inline(always)]
    fn copy_ends<const N: usize>(target: &mut [u8], source: &[u8]) {
        let last = source.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..].copy_from_slice(&source[last..]);
    }
    assert_eq!(target.len(), source.len());
    match source.len() {
        0 => {}
        length @ 1..4 => {
            for index in [0, length / 2, length - 1] {
                target[index] = source[index];
            }
        }
        4..8 => copy_ends::<4>(target, source),
        8..=16 => copy_ends::<8>(target, source),
        _ => target.copy_from_slice(source),
    }
}

#[lift]
impl Text {
    /// A hash of its bytes. It is computed once.
    #[inline(always)]
    pub fn cached_hash(&self) -> u32 {
        if self.0.len() <= MAX_SHORT_LENGTH {
            self.0.head.get()
        } else {
            self.hash_of_long()
        }
    }

    /// Pure, because lifted code cannot tell whether the hash has been stored yet.
    #[boundary(pure)]
    #[inline(never)]
    fn hash_of_long(&self) -> u32 {
        if self.0.head.get() == UNHASHED {
            self.0.head.set(long_hash(&self.0) & !INTERNED_BIT);
        }
        self.0.head.get() | INTERNED_BIT
    }
}

/// Whether a cell with this length and head is interned. That can change only from false to true, so
/// an old answer is safe.
#[lift]
#[inline(always)]
pub(super) fn is_interned(length: usize, head: &Cell<u32>) -> bool {
    let head = read_head(head);
    if length <= MAX_SHORT_LENGTH {
        head != JOINED
    } else {
        head & INTERNED_BIT != 0
    }
}

/// Reads a head. Compiled code takes that of a constant string as it was when it was compiled.
#[lift]
#[inline(always)]
pub(super) fn read_head(head: &Cell<u32>) -> u32 {
    if is_constant(head) {
        constant_head(head)
    } else {
        head.get()
    }
}

/// A load from a `Cell` would not fold, and this call does.
#[perigord::boundary(pure)]
fn constant_head(head: &Cell<u32>) -> u32 {
    head.get()
}

#[lift]
impl Str {
    /// The string in this cell.
    #[inline(always)]
    pub fn from_text(text: Gc<Text>) -> Str {
        Str(text)
    }

    /// Its cell.
    #[inline(always)]
    pub fn text(self) -> Gc<Text> {
        self.0
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.0.len()
    }

    /// The byte at `index`. Panics if there is none.
    #[inline(always)]
    pub fn byte(self, index: usize) -> u8 {
        self.0.0[index]
    }

    /// Whether it has at most [`MAX_SHORT_LENGTH`] bytes.
    #[inline(always)]
    pub fn is_short(self) -> bool {
        self.0.0.len() <= MAX_SHORT_LENGTH
    }

    /// Whether it is interned.
    #[inline(always)]
    pub fn is_interned(self) -> bool {
        self.is_short() || is_interned(self.0.0.len(), &self.0.0.head)
    }

    /// A hash of its bytes. It is computed once.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        self.0.cached_hash()
    }

    /// [`Str::hash`] in one load, for a string that is known to be interned.
    #[inline(always)]
    pub fn interned_hash(self) -> u32 {
        self.0.0.head.get()
    }

    /// Whether both are the same cell. For interned strings, that is whether they are equal.
    #[inline(always)]
    pub fn is(self, other: Str) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }

    /// Whether both have the same bytes. It is fastest with a constant on the right.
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
        *self.0 == *other.0
    }

    /// Negative, zero or positive, as its bytes sort before, with or after those of `other`.
    #[boundary(pure)]
    pub fn compare(self, other: Str) -> i64 {
        match (self.first(), other.first()) {
            (Some(left), Some(right)) if left != right => i64::from(*left) - i64::from(*right),
            _ => self[..].cmp(&other[..]) as i64,
        }
    }
}

impl Str {
    #[inline(always)]
    pub(super) fn from_contents(contents: Gc<Contents>) -> Str {
        // SAFETY: the cell is live, and a `Text` is laid out as its contents.
        Str(unsafe { Gc::from_raw(Gc::as_ptr(contents).cast()) })
    }

    /// Its bytes as text, unless they are not UTF-8.
    pub fn to_str(&self) -> Option<&str> {
        str::from_utf8(self).ok()
    }

    /// Its bytes as text, with U+FFFD for any that are not UTF-8. It copies only in that case.
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }
}

impl std::ops::Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0.as_slice()
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Text) -> bool {
        let are_interned = || {
            self.len() <= MAX_SHORT_LENGTH
                || self.0.head.get() & other.0.head.get() & INTERNED_BIT != 0
        };
        std::ptr::eq(self, other)
            || (self.len() == other.len() && !are_interned() && self[..] == other[..])
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.cached_hash());
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self).fmt(formatter)
    }
}

impl std::ops::Deref for Str {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Str) -> bool {
        self.equals(*other)
    }
}

impl Eq for Str {}

impl Hash for Str {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0.cached_hash());
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.lossy())
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self.0).fmt(formatter)
    }
}

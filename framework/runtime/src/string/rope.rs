//! Strings that are cheap to join. A short join copies its parts. A long one refers to them, and is
//! copied once, when its bytes are first needed. So building a string piece by piece takes linear time.
//! No join hashes anything.
//!
//! Invariant: a rope's cell is a `Str` unless its head is `JOINED`. It is then either short and holds
//! its bytes, or a [`Join`] that is longer than `LONGEST_COPY` and has no empty part.
#![allow(unsafe_code)]

use super::flat::{Contents, JOINED, MAX_SHORT_LENGTH, Str, UNHASHED};
use super::flat::{is_interned, read_head, same_bytes};
use super::table::Strings;
use perigord::heap::{Heap, Mutable, OutOfMemory};
use perigord::{Gc, Lift, Tailed, Termination, Trace, Unwind, deoptimize};
use perigord::{lift, poll, terminate};
use std::cell::Cell;
use std::fmt;

/// Joins up to this length are copied at once, which costs no more than making and tracing a `Join`.
const LONGEST_COPY: usize = 128;

/// What both kinds of cell start with: the length in bytes, and the head.
type Prefix = Tailed<Cell<u32>, ()>;

/// Its elements take no room. Their number is the length of the string.
type Join = Tailed<JoinHead, ()>;

#[derive(Trace)]
#[repr(C)]
struct JoinHead {
    marker: Cell<u32>,
    parts: Mutable<Parts>,
}

#[derive(Clone, Copy, Trace)]
enum Parts {
    Two(Rope, Rope),
    Copied(RopeBytes),
}

/// An immutable string that may be a join of two others. It is one word, so a value type needs only
/// one variant for its strings. [`Strings::join`] joins two.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Rope(Gc<Prefix>);

#[lift]
impl Rope {
    /// The same string. This copies nothing.
    #[inline(always)]
    pub fn new(string: Str) -> Rope {
        // SAFETY: the cell is live, and `Tailed` is `repr(C)`, so a `Text` starts with a `Prefix`.
        Rope(unsafe { Gc::from_raw(Gc::as_ptr(string.text()).cast()) })
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.len()
    }

    /// Whether both have the same bytes. It reads them only if the two are of one length, and not
    /// both interned.
    #[inline(always)]
    pub fn equals(self, other: Rope) -> bool {
        let length = other.length();
        Gc::ptr_eq(self.0, other.0)
            || (self.length() == length
                && !(is_interned(length, &other.0.head) && is_interned(length, &self.0.head))
                && self.has_bytes_of(other))
    }

    /// Lifted code never reads the parts of a join, so to the compiler this only allocates.
    #[boundary(allocates)]
    fn has_bytes_of(self, other: Rope) -> bool {
        match (self.try_flat(), other.try_flat()) {
            (Ok(own), Ok(others)) => same_bytes(&own, &others),
            _ => self.bytes().eq(other.bytes()),
        }
    }
}

/// The bytes of a [`Rope`], to which it dereferences.
#[derive(Clone, Copy, Trace)]
pub struct RopeBytes(Gc<Contents>);

impl std::ops::Deref for RopeBytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0.as_slice()
    }
}

impl Rope {
    /// Its bytes, in one piece. If there is no room to copy them, the result is empty and the next
    /// poll fails.
    #[inline(always)]
    pub fn flat(self) -> RopeBytes {
        self.try_flat().unwrap_or_else(|_| {
            Heap::current().fail_at_next_poll();
            RopeBytes(Contents::from_slice(Cell::new(JOINED), b""))
        })
    }

    /// Its bytes as they lie, in order: for writing it out, which then needs no room for a copy. The
    /// collector does not see the iterator, so it must not be kept across a poll.
    pub fn pieces(self) -> impl Iterator<Item = RopeBytes> {
        let (mut first, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let mut rope = first.take().or_else(|| pending.pop())?;
            loop {
                match rope.parts() {
                    Parts::Copied(bytes) => return Some(bytes),
                    Parts::Two(left, right) => {
                        pending.push(right);
                        rope = left;
                    }
                }
            }
        })
    }

    fn bytes(self) -> impl Iterator<Item = u8> {
        (self.pieces()).flat_map(|piece| (0..piece.len()).map(move |index| piece[index]))
    }

    /// Its bytes, in one piece, unless there is no room to copy them.
    #[inline(always)]
    pub fn try_flat(self) -> Result<RopeBytes, OutOfMemory> {
        match self.parts() {
            Parts::Copied(bytes) => Ok(bytes),
            Parts::Two(..) => self.copy_join(),
        }
    }

    #[inline(never)]
    fn copy_join(self) -> Result<RopeBytes, OutOfMemory> {
        let head = Cell::new(UNHASHED);
        let copy = Contents::try_build(head, self.length(), |_, it| self.copy_into(it))?;
        if let Some(join) = self.as_join() {
            *join.head.parts.borrow_mut() = Parts::Copied(RopeBytes(copy));
        }
        Ok(RopeBytes(copy))
    }

    #[inline(always)]
    fn as_join(self) -> Option<Gc<Join>> {
        let is_join = self.0.len() > LONGEST_COPY && self.0.head.get() == JOINED;
        // SAFETY: the module's invariant.
        is_join.then(|| unsafe { Gc::from_address(Gc::address(self.0)) })
    }

    #[inline(always)]
    fn parts(self) -> Parts {
        match self.as_join() {
            Some(join) => *join.head.parts.borrow(),
            // SAFETY: the module's invariant.
            None => Parts::Copied(RopeBytes(unsafe { Gc::from_address(Gc::address(self.0)) })),
        }
    }

    /// A copy of `left` followed by `right`: for a short join of which one side is no string yet, such
    /// as the digits of a number.
    #[inline(always)]
    pub fn concatenate(left: &[u8], right: &[u8]) -> Result<Rope, OutOfMemory> {
        let length = left.len() + right.len();
        let head = if length <= MAX_SHORT_LENGTH {
            JOINED
        } else {
            UNHASHED
        };
        let cell = Contents::try_build(Cell::new(head), length, |_, bytes| {
            let (front, back) = bytes.split_at_mut(left.len());
            copy_bytes(front, left);
            copy_bytes(back, right);
        })?;
        // SAFETY: the cell is live, and `Tailed` is `repr(C)`, so it starts with a `Prefix`.
        Ok(Rope(unsafe { Gc::from_address(Gc::address(cell)) }))
    }

    /// Fills `bytes` from the end, so that a rope built by appending needs no long worklist.
    fn copy_into(self, bytes: &mut [u8]) {
        let mut pending = vec![self];
        let mut end = bytes.len();
        while let Some(part) = pending.pop() {
            match part.parts() {
                Parts::Two(left, right) => pending.extend([left, right]),
                Parts::Copied(string) => {
                    bytes[end - string.len()..end].copy_from_slice(&string);
                    end -= string.len();
                }
            }
        }
    }
}

#[lift]
impl Strings {
    /// The same string as a [`Str`]: for indexing it, or for a key. It is empty after a failure like
    /// that of [`Rope::flat`].
    #[inline(always)]
    pub fn to_str(&self, rope: Rope) -> Str {
        // A cell that has become a `Str` stays one, so an old head is safe.
        if read_head(&rope.0.head) == JOINED {
            return self.joined_to_str(rope);
        }
        // SAFETY: the module's invariant.
        Str::from_text(unsafe { Gc::from_raw(Gc::as_ptr(rope.0).cast()) })
    }

    #[inline(never)]
    #[boundary(allocates)]
    fn joined_to_str(&self, rope: Rope) -> Str {
        let RopeBytes(cell) = rope.flat();
        match cell.head.get() {
            JOINED => self.intern_joined(cell),
            _ => Str::from_contents(cell),
        }
    }

    /// `left` followed by `right`. It fails as a poll would if the heap cannot hold the result, even
    /// after a collection.
    #[inline(always)]
    pub fn join(&self, left: Rope, right: Rope) -> Result<Rope, Unwind> {
        match self.try_join(left, right) {
            Some(joined) => Ok(joined),
            None => {
                deoptimize();
                self.join_after_collecting(left, right)
            }
        }
    }

    /// `left` followed by `right`, or `None` if the heap has no room for all its bytes.
    #[inline]
    #[boundary(allocates)]
    pub fn try_join(&self, left: Rope, right: Rope) -> Option<Rope> {
        if left.length() <= LONGEST_COPY && right.length() <= LONGEST_COPY - left.length() {
            return Rope::concatenate(&left.flat(), &right.flat()).ok();
        }
        self.join_long(left, right)
    }

    #[inline(never)]
    #[boundary(allocates)]
    fn join_long(&self, left: Rope, right: Rope) -> Option<Rope> {
        if left.length() == 0 || right.length() == 0 {
            return Some(if left.length() == 0 { right } else { left });
        }
        let length = left.length().checked_add(right.length())?;
        Heap::current().check_room(length).ok()?;
        let head = JoinHead {
            marker: Cell::new(JOINED),
            parts: Mutable::new(Parts::Two(left, right)),
        };
        let join = Join::zeroed(head, length);
        // SAFETY: the cell is live, and both types are `repr(C)`, so a `Join` starts with a `Prefix`.
        Some(Rope(unsafe { Gc::from_address(Gc::address(join)) }))
    }

    #[boundary]
    #[cold]
    fn join_after_collecting(&self, left: Rope, right: Rope) -> Result<Rope, Unwind> {
        let heap = Heap::current();
        let room = heap.make_room(left.length().saturating_add(right.length()));
        if let Some(joined) = room.ok().and_then(|()| self.try_join(left, right)) {
            return Ok(joined);
        }
        heap.fail_at_next_poll();
        poll()?;
        Err(terminate(Termination::OutOfMemory))
    }
}

/// Copies a few bytes as two words that overlap, which costs less than a call of `memcpy`.
#[inline(always)]
fn copy_bytes(target: &mut [u8], source: &[u8]) {
    #[inline(always)]
    fn ends<const N: usize>(target: &mut [u8], source: &[u8]) {
        let last = source.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..][..N].copy_from_slice(&source[last..]);
    }
    match source.len() {
        1 => target[0] = source[0],
        2..4 => ends::<2>(target, source),
        4..8 => ends::<4>(target, source),
        8..=16 => ends::<8>(target, source),
        _ => target.copy_from_slice(source),
    }
}

impl From<Str> for Rope {
    fn from(string: Str) -> Rope {
        Rope::new(string)
    }
}

impl fmt::Display for Rope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(&self.flat()))
    }
}

impl fmt::Debug for Rope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&String::from_utf8_lossy(&self.flat()), formatter)
    }
}

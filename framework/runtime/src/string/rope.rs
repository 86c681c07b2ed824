//! Strings that are cheap to join. A short join copies its parts. A long one refers to them, and is
//! copied once, when its bytes are first needed. So building a string piece by piece takes linear time.
//!
//! Invariant: a rope's cell is a [`Join`] if it is long and its head is `JOINED`, and otherwise a
//! [`Text`](super::Text). Neither part of a join is empty.
#![allow(unsafe_code)]

use super::flat::{Contents, JOINED, MAX_SHORT_LENGTH, Str, UNHASHED, says_interned};
use super::table::{Strings, build_long};
use perigord::heap::{Heap, Mutable, OutOfMemory};
use perigord::{Gc, Lift, Tailed, Termination, Trace, Unwind, deoptimize, lift, poll, terminate};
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
    Copied(Str),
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

    #[inline(always)]
    fn is_join(self) -> bool {
        self.0.len() > MAX_SHORT_LENGTH && self.0.head.get() == JOINED
    }

    /// The same string with its bytes together. If there is no room to copy them, the result is
    /// empty and the next poll fails.
    #[inline(always)]
    pub fn flat(self) -> Str {
        if self.is_join() {
            return self.copy_join();
        }
        // SAFETY: the module's invariant.
        Str::from_text(unsafe { Gc::from_raw(Gc::as_ptr(self.0).cast()) })
    }

    /// Lifted code never reads the parts of a join, so to the compiler this only allocates.
    #[boundary(allocates)]
    #[inline(never)]
    fn copy_join(self) -> Str {
        if let Parts::Copied(string) = self.parts() {
            return string;
        }
        let Ok(string) = build_long(self.length(), |bytes| self.copy_into(bytes)) else {
            Heap::current().fail_at_next_poll();
            return Str::from_contents(Contents::from_slice(Cell::new(UNHASHED), b""));
        };
        if let Some(join) = self.as_join() {
            *join.head.parts.borrow_mut() = Parts::Copied(string);
        }
        string
    }

    /// Whether both have the same bytes. It reads them only if the two are long, of one length, and
    /// not both interned. It is fastest with a constant on the right.
    #[inline(always)]
    pub fn equals(self, other: Rope) -> bool {
        if other.length() <= MAX_SHORT_LENGTH {
            return Gc::ptr_eq(self.0, other.0);
        }
        Gc::ptr_eq(self.0, other.0)
            || (self.length() == other.length()
                && !(says_interned(&other.0.head) && says_interned(&self.0.head))
                && self.has_bytes_of(other))
    }

    #[boundary(allocates)]
    fn has_bytes_of(self, other: Rope) -> bool {
        self.flat() == other.flat()
    }
}

impl Rope {
    #[inline(always)]
    fn as_join(self) -> Option<Gc<Join>> {
        let address = Gc::address(self.0);
        // SAFETY: the module's invariant.
        self.is_join().then(|| unsafe { Gc::from_address(address) })
    }

    #[inline(always)]
    fn parts(self) -> Parts {
        match self.as_join() {
            Some(join) => *join.head.parts.borrow(),
            None => Parts::Copied(self.flat()),
        }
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
    #[boundary(allocates)]
    pub fn try_join(&self, left: Rope, right: Rope) -> Option<Rope> {
        let length = left.length().checked_add(right.length())?;
        if left.length() == 0 || right.length() == 0 {
            return Some(if left.length() == 0 { right } else { left });
        }
        if length <= LONGEST_COPY {
            return self.concatenate(&left.flat(), &right.flat()).ok();
        }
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

impl Strings {
    /// A copy of `left` followed by `right`: for joining what is not yet a string, such as digits,
    /// where both are short.
    #[inline]
    pub fn concatenate(&self, left: &[u8], right: &[u8]) -> Result<Rope, OutOfMemory> {
        let joined = self.build(left.len() + right.len(), |bytes| {
            let (front, back) = bytes.split_at_mut(left.len());
            front.copy_from_slice(left);
            back.copy_from_slice(right);
        });
        joined.map(Rope::new)
    }
}

impl From<Str> for Rope {
    fn from(string: Str) -> Rope {
        Rope::new(string)
    }
}

impl fmt::Display for Rope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.flat(), formatter)
    }
}

impl fmt::Debug for Rope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.flat(), formatter)
    }
}

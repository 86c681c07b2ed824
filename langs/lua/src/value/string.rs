//! Byte strings: the runtime's, made through the running state's table.

use super::Res;
use crate::state::{lua, make_room, out_of_memory, poll};
use perigord::{Gc, Lift, Trace, lift};
use perigord_runtime::string::{self, MAX_SHORT_LENGTH, Text, copy_bytes};

/// The most bytes that are copied between two polls.
pub const BYTES_PER_POLL: usize = 1 << 20;

/// Copies bytes, however many, without holding up a limit or an interrupt.
#[inline(always)]
pub fn copy_polling(target: &mut [u8], source: &[u8]) -> Res<()> {
    if source.len() > BYTES_PER_POLL {
        return copy_in_pieces(target, source);
    }
    copy_bytes(target, source);
    Ok(())
}

#[cold]
fn copy_in_pieces(target: &mut [u8], source: &[u8]) -> Res<()> {
    let pieces = source.chunks(BYTES_PER_POLL);
    for (target, source) in target.chunks_mut(BYTES_PER_POLL).zip(pieces) {
        poll()?;
        target.copy_from_slice(source);
    }
    Ok(())
}

/// An immutable byte string. Outside lifted code it dereferences to its bytes.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Str(pub string::Str);

impl Str {
    /// The string with these bytes. Panics if the heap has no room.
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Str {
        Str(lua().strings.get(bytes.as_ref()))
    }

    /// The string with these bytes, or a memory error.
    #[inline]
    pub fn try_new(bytes: &[u8]) -> Res<Str> {
        let text = lua().strings.try_get(bytes);
        text.map(Str).map_err(|_| out_of_memory())
    }

    /// A string of `length` bytes that `fill` writes in place, or `None` if there is no room.
    /// `fill` may poll.
    #[inline]
    pub fn build(length: usize, fill: impl FnOnce(&mut [u8])) -> Option<Str> {
        lua().strings.build(length, fill).ok().map(Str)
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

    /// Its bytes as text, for messages.
    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        self.0.lossy()
    }
}

#[lift]
impl Str {
    /// The string in this cell.
    #[inline(always)]
    pub fn from_text(text: Gc<Text>) -> Str {
        Str(string::Str::from_text(text))
    }

    /// Its cell.
    #[inline(always)]
    pub fn text(self) -> Gc<Text> {
        self.0.text()
    }

    /// The string of this one byte.
    #[inline]
    pub fn of_byte(byte: u8) -> Str {
        Str(lua().strings.of_byte(byte))
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.length()
    }

    /// The byte at `index`, counted from 0.
    #[inline(always)]
    pub fn byte(self, index: usize) -> u8 {
        self.0.byte(index)
    }

    /// The bytes from `start` up to `end`, counted from 0.
    #[boundary(allocates)]
    pub fn slice(self, start: usize, end: usize) -> Str {
        Str::new(&self[start..end])
    }

    /// Whether it is short, and so interned. Lua interns no long string.
    #[inline(always)]
    pub fn is_short(self) -> bool {
        self.0.length() <= MAX_SHORT_LENGTH
    }

    /// A hash of its bytes, whatever its length.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        self.0.hash()
    }

    /// The hash of a short string.
    #[inline(always)]
    pub fn short_hash(self) -> u32 {
        self.0.interned_hash()
    }

    /// Whether both are the same cell. If either is short, that is whether they are equal.
    #[inline(always)]
    pub fn is(self, other: Str) -> bool {
        self.0.is(other.0)
    }

    /// Whether both have the same bytes. A constant belongs on the right.
    #[inline(always)]
    pub fn equals(self, other: Str) -> bool {
        self.0.equals(other.0)
    }

    /// Negative, zero or positive, as it sorts before, with or after `other`.
    #[inline(always)]
    pub fn compare(self, other: Str) -> i64 {
        self.0.compare(other.0)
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

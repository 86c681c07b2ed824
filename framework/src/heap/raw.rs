//! The heap as data and erased functions, for compilers and for lifted code. Version-locked.
//!
//! To allocate a value of `bytes` bytes inline, with `class = size_class(bytes)`:
//!
//! ```text
//! cell = [machine + cursor_offset(class)]
//! next = cell + CELL_BYTES[class]
//! if next > [machine + limit_offset(class)] { value = allocate(header, bytes) }
//! else { [machine + cursor_offset(class)] = next; [cell] = header; value = cell + HEADER_BYTES }
//! ```
//!
//! The barrier is `byte [[machine + CARDS_OFFSET] + (address >> CARD_SHIFT & CARD_MASK)] = CARD_DIRTY`.

use super::HeapState;
use super::allocate::Cursor;
use std::mem::offset_of;

pub use super::barrier::{CARD_DIRTY, CARD_MASK, CARD_SHIFT, write_barrier, write_barrier_range};
pub use super::class::{
    CELL_BYTES, CLASS_BY_WORDS, CLASS_COUNT, HEADER_BYTES, LARGEST_SMALL_VALUE, size_class,
};
pub use super::record::{header_of, type_name_of};
pub use super::state::current_machine;

/// Where the address of the card table lies, from the machine. That address never changes.
pub const CARDS_OFFSET: usize = offset_of!(HeapState, cards);

/// Where the address of a class's next free cell lies, from the machine.
pub const fn cursor_offset(class: usize) -> usize {
    offset_of!(HeapState, cursors) + class * size_of::<Cursor>() + offset_of!(Cursor, next)
}

/// Where the end of a class's run of free cells lies, from the machine.
pub const fn limit_offset(class: usize) -> usize {
    offset_of!(HeapState, cursors) + class * size_of::<Cursor>() + offset_of!(Cursor, limit)
}

/// The address of a zeroed value of any size in the current heap. Never collects, and panics if
/// there is no room. `header` comes from [`header_of`]; no destructor will run.
#[inline]
pub extern "C-unwind" fn allocate(header: usize, bytes: usize) -> usize {
    HeapState::current().allocate(header, bytes)
}

#[doc(hidden)]
impl HeapState {
    /// Whether `address` is that of an allocated value.
    pub fn is_object(&self, address: usize) -> bool {
        self.cell_containing(address) == Some(address)
    }

    /// Whether a collection is in progress. A signal handler may ask.
    #[doc(hidden)]
    pub fn is_collecting(&self) -> bool {
        self.policy.collecting.get()
    }

    /// The address of the allocated value whose cell `address` lies in.
    pub fn cell_containing(&self, address: usize) -> Option<usize> {
        self.space.borrow().cell_containing(address)
    }
}

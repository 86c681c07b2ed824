//! The write barrier: it dirties the card of the slot that was written.
//!
//! The card table is indexed by a hash of the address, so any address may be passed, on the heap or
//! not. A card that is dirty by coincidence costs a little scanning and nothing else.
#![allow(unsafe_code)]

use super::{Contents, HeapState, Trace, Tracer};
use std::cell::{Ref, RefCell, RefMut};
use std::ops::{Deref, DerefMut};

/// A card covers `1 << CARD_SHIFT` bytes.
pub const CARD_SHIFT: u32 = 9;

/// The card of an address is `(address >> CARD_SHIFT) & CARD_MASK`. The table covers 2 GiB, beyond
/// which each store has further blocks scanned. A larger one would take more address space for each engine.
pub const CARD_MASK: usize = (1 << 22) - 1;

/// What the barrier stores in a card's byte. A clean card is zero.
pub const CARD_DIRTY: u8 = 1;

impl HeapState {
    #[inline(always)]
    pub(super) fn dirty_card(&self, address: usize) {
        let card = (address >> CARD_SHIFT) & CARD_MASK;
        // SAFETY: the table has `CARD_MASK + 1` bytes and lives as long as the heap.
        unsafe { self.cards.add(card).write(CARD_DIRTY) }
    }
}

/// Records that a heap reference may have been stored at `address`. Any address within the same
/// field or element serves. It must run before the next poll.
#[inline(always)]
pub fn write_barrier(address: usize) {
    if let Some(heap) = HeapState::try_current() {
        heap.dirty_card(address);
    }
}

/// The write barrier for every slot in the `bytes` bytes from `address`.
#[inline]
pub fn write_barrier_range(address: usize, bytes: usize) {
    if let Some(heap) = HeapState::try_current()
        && bytes > 0
    {
        for card in address >> CARD_SHIFT..=(address + bytes - 1) >> CARD_SHIFT {
            heap.dirty_card(card << CARD_SHIFT);
        }
    }
}

/// A `RefCell` with a write barrier, for a `Vec`, a map or other Rust data that holds references.
/// Its owner is traced again only after a mutable borrow. Lifted code cannot look inside.
#[derive(Debug, Default)]
pub struct Mutable<T>(RefCell<T>);

/// A mutable borrow of a [`Mutable`].
pub struct MutableGuard<'a, T>(RefMut<'a, T>);

impl<T> Mutable<T> {
    /// Wraps `value`.
    pub const fn new(value: T) -> Self {
        Mutable(RefCell::new(value))
    }

    /// Borrows the value. Panics if it is mutably borrowed.
    #[inline]
    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.borrow()
    }

    /// Borrows the value to change it. Panics if it is borrowed.
    #[inline]
    pub fn borrow_mut(&self) -> MutableGuard<'_, T> {
        write_barrier(std::ptr::from_ref(self) as usize);
        MutableGuard(self.0.borrow_mut())
    }
}

impl<T> Deref for MutableGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for MutableGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

// SAFETY: each mutable borrow dirties a card, and one that outlasts a collection is traced again.
unsafe impl<T: Trace> Trace for Mutable<T> {
    fn trace(&self, tracer: &mut Tracer) {
        if self.0.try_borrow().is_err() {
            tracer.trace_every_time();
        }
        // SAFETY: a borrower is stopped at a poll while the collector reads the value.
        unsafe { &*self.0.as_ptr() }.trace(tracer);
    }

    #[inline(always)]
    fn contents() -> Contents {
        match T::contents() {
            Contents::Plain => Contents::Plain,
            _ => Contents::Barriered,
        }
    }
}

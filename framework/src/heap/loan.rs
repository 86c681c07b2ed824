//! Immutable bytes of the heap, lent to a host that may keep them anywhere and for any time.
//!
//! Invariant: while a loan has a holder, its bytes stay where they are. The heap keeps their cell
//! alive, and when it is dropped it leaves their pages to the loan.
#![allow(unsafe_code)]

use super::chunks::Chunks;
use super::{HeapState, Tracer};
use crate::compilation::hook::Words;
use crate::guest::value::GuestValue;
use perigord_platform::memory::Region;
use std::cell::RefCell;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

struct Loan {
    bytes: Range<usize>,
    /// The guest value whose bytes they are.
    owner: Words,
    /// The mapping that they lie in, once the heap is gone.
    mapping: OnceLock<Arc<Region>>,
}

/// The bytes of a guest value, such as a string, in place. It dereferences to them on any thread, and
/// after the engine has been dropped.
#[derive(Clone)]
pub struct LentBytes(Arc<Loan>);

impl LentBytes {
    /// Keeps `owner` and its `bytes` alive. Gives `None` unless both lie in the running engine's heap.
    ///
    /// # Safety
    /// The bytes never change.
    pub unsafe fn new<V: GuestValue>(owner: V, bytes: &[u8]) -> Option<LentBytes> {
        let (heap, start) = (HeapState::open(), bytes.as_ptr() as usize);
        if V::REFERENCE_TAGS >> owner.tag() & 1 == 0 || !heap.holds(start) {
            return None;
        }
        let loan = Arc::new(Loan {
            bytes: start..start + bytes.len(),
            owner: owner.to_words(),
            mapping: OnceLock::new(),
        });
        heap.loans.add(loan.clone());
        Some(LentBytes(loan))
    }

    /// The value that was given to [`LentBytes::new`], if its engine is the one that is running.
    ///
    /// # Safety
    /// `V` is the value type of the running engine, as it was of the one that lent these bytes.
    pub unsafe fn owner<V: GuestValue>(&self) -> Option<V> {
        // No other heap can have their address for as long as the loan lasts.
        let is_own = HeapState::open().holds(self.0.bytes.start);
        // SAFETY: the caller's promise, and the loan has kept the value alive.
        is_own.then(|| unsafe { V::from_words(self.0.owner) })
    }
}

impl Deref for LentBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let bytes = &self.0.bytes;
        // SAFETY: the module's invariant, and the promise made to `new`.
        unsafe { std::slice::from_raw_parts(bytes.start as *const u8, bytes.len()) }
    }
}

impl HeapState {
    fn holds(&self, address: usize) -> bool {
        self.space.borrow().block_at(address).is_some()
    }
}

/// The loans of one heap, with some that have lost their last holder.
#[derive(Default)]
pub(super) struct Loans(RefCell<Vec<Arc<Loan>>>);

/// Unlike a look at the count, `get_mut` waits for the reads of a holder on another thread.
fn has_holder(loan: &mut Arc<Loan>) -> bool {
    Arc::get_mut(loan).is_none()
}

impl Loans {
    fn add(&self, loan: Arc<Loan>) {
        let loans = &mut *self.0.borrow_mut();
        if loans.len() == loans.capacity() {
            loans.retain_mut(has_holder);
            loans.reserve(loans.len());
        }
        loans.push(loan);
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        let loans = &mut *self.0.borrow_mut();
        loans.retain_mut(has_holder);
        for loan in loans {
            // SAFETY: the payload is a reference, which every collection since has kept alive.
            unsafe { tracer.visit_value_at(loan.owner[1] as usize) };
            tracer.visit_interior(loan.bytes.start);
        }
    }

    /// Takes the mappings that hold lent bytes from a heap that is being dropped, and gives all their
    /// other memory back to the system.
    pub fn outlive(&mut self, chunks: &mut Chunks) {
        let loans = self.0.get_mut();
        loans.retain_mut(has_holder);
        loans.sort_unstable_by_key(|loan| loan.bytes.start);
        let mut loans = loans.drain(..).peekable();
        while let Some(first) = loans.peek() {
            let slot = chunks.first_slot_of(first.bytes.start);
            let mapping = Arc::new(chunks.remove(slot.expect("lent bytes lie in the heap")));
            // SAFETY: the heap is gone, and the callers leave out all lent bytes.
            let release = |gap: Range<usize>| gap.is_empty() || unsafe { mapping.release(gap) };
            let Range { mut start, end } = mapping.range();
            while let Some(loan) = loans.next_if(|loan| loan.bytes.start < end) {
                release(start..loan.bytes.start);
                start = start.max(loan.bytes.end);
                loan.mapping.get_or_init(|| mapping.clone());
            }
            release(start..end);
        }
    }
}

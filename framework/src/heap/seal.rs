//! Sealing: while a host's code runs inside an engine, it can get no reference into the heap.
//!
//! A `Gc` is safe to use only under the promise that a language makes, and a host has made none.
//!
//! Invariant: the open heap is null or the current one. Whatever makes a `Gc` for its caller, or
//! finds one, goes through [`HeapState::open`].
#![allow(unsafe_code)]

use super::state::{HeapState, no_engine};
use crate::stack::Finally;
use std::cell::Cell;

thread_local! {
    static OPEN: Cell<*const HeapState> = const { Cell::new(std::ptr::null()) };
}

#[inline(always)]
fn with_open<R>(heap: *const HeapState, body: impl FnOnce() -> R) -> R {
    // `LocalKey::set` goes through a function that is not always inlined.
    let before = OPEN.with(|open| open.replace(heap));
    let _restore = Finally(move || OPEN.with(|open| open.set(before)));
    body()
}

/// Runs a host's code, such as a callback. Whatever would give it a [`Gc`](super::Gc) panics.
#[inline(always)]
pub fn sealed<R>(body: impl FnOnce() -> R) -> R {
    with_open(std::ptr::null(), body)
}

/// Undoes [`sealed`] while `body` runs. It is for creating a
/// [sealed language](crate::Language::IS_SEALED), whose methods use
/// [`Language::unseal`](crate::Language::unseal).
///
/// # Safety
/// `body` keeps the promise of [`Language`](crate::Language), and its caller can reach no `Gc`
/// through what it returns.
#[inline(always)]
pub unsafe fn unsealed<R>(body: impl FnOnce() -> R) -> R {
    HeapState::current().opened(body)
}

impl HeapState {
    /// The current heap, for a caller that is about to get a reference into it.
    ///
    /// # Panics
    /// If there is none, or it is sealed.
    #[inline(always)]
    pub(crate) fn open<'a>() -> &'a HeapState {
        // SAFETY: the module's invariant.
        match unsafe { OPEN.get().as_ref() } {
            Some(heap) => heap,
            None => refuse(),
        }
    }

    /// Runs `body` with this heap open. It is the current one.
    #[inline(always)]
    pub(crate) fn opened<R>(&self, body: impl FnOnce() -> R) -> R {
        with_open(self, body)
    }
}

#[cold]
#[inline(never)]
fn refuse() -> ! {
    if HeapState::try_current().is_none() {
        no_engine();
    }
    panic!(
        "a host asked for a `Gc`, which could outlive its engine: only the language's own code may \
         hold one, so use the handles of the language's API"
    )
}

//! Stack storage of a size known only at run time, for frames, lists of arguments and the registers of
//! interpreted IR.
//!
//! The collector does not look at it. Whoever takes it says what it holds.
#![allow(unsafe_code)]

use crate::guest::value::GuestValue;
use crate::heap::HeapState;
use perigord_platform::processor::{stack_pointer, with_stack_space};
use std::mem::MaybeUninit;

/// This many words are taken without a look at the limit: the headroom covers them.
const UNCHECKED_WORDS: usize = 4096;

/// Whether [`with_scratch`] can take this many words. Large sizes need a running engine.
#[inline(always)]
pub(crate) fn has_room_for(words: usize) -> bool {
    words <= UNCHECKED_WORDS
        || words < stack_pointer().saturating_sub(HeapState::current().stack_floor()) / 8
}

/// Calls `body` with `words` uninitialised words.
///
/// # Panics
/// If they would take the stack more than halfway into its headroom.
#[inline(always)]
pub fn with_scratch<R>(words: usize, body: impl FnOnce(&mut [MaybeUninit<u64>]) -> R) -> R {
    assert!(has_room_for(words), "the stack has no room for a frame");
    // SAFETY: the size is a multiple of 16 and fits. Nothing else uses the words during this call.
    unsafe {
        with_stack_space((words * 8 + 15) & !15, |start| {
            body(std::slice::from_raw_parts_mut(start as *mut _, words))
        })
    }
}

/// Calls `body` with the address of `words` zeroed words.
#[inline(always)]
pub fn with_zeroed_scratch<R>(words: usize, body: impl FnOnce(*mut u64) -> R) -> R {
    with_scratch(words, |scratch| {
        scratch.fill(MaybeUninit::new(0));
        body(scratch.as_mut_ptr().cast())
    })
}

/// Lends `body` a copy of `first` and then `rest` that lies on the stack, or gives `None` if the stack
/// has no room for it. It is for long lists of arguments, which in the heap would soon cause a collection.
///
/// The copy keeps nothing alive by itself. A guest function that gets it as its arguments does.
///
/// # Panics
/// If the list is long, and no engine is running on this thread.
#[inline(always)]
pub fn with_joined<V: GuestValue, R>(
    first: &[V],
    rest: &[V],
    body: impl FnOnce(&[V]) -> R,
) -> Option<R> {
    let words = (size_of_val(first) + size_of_val(rest)) / 8;
    has_room_for(words).then(|| {
        with_scratch(words, |scratch| {
            let values = scratch.as_mut_ptr().cast::<V>();
            // SAFETY: a guest value is two words, so the scratch is aligned and has room for both parts.
            unsafe {
                values.copy_from_nonoverlapping(first.as_ptr(), first.len());
                (values.add(first.len())).copy_from_nonoverlapping(rest.as_ptr(), rest.len());
                body(std::slice::from_raw_parts(values, first.len() + rest.len()))
            }
        })
    })
}

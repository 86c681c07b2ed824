//! Storage of a size known only at run time, for frames and argument lists.
//!
//! Invariant: it does not move, and the collector scans it conservatively for as long as it lasts. It
//! is stack space if that is safe to take, and otherwise a heap cell that the stack refers to.
#![allow(unsafe_code)]

use super::x86_64::{stack_pointer, with_stack_space};
use crate::heap::{Heap, Tailed, Trace, Tracer, Zeroable};
use std::mem::MaybeUninit;

/// This many words are taken without a look at the limit: the headroom covers them.
const UNCHECKED_WORDS: usize = 256;

/// Calls `body` with `words` uninitialised words. Large sizes need a running engine.
#[inline(always)]
pub fn with_scratch<R>(words: usize, body: impl FnOnce(&mut [MaybeUninit<u64>]) -> R) -> R {
    let (bytes, cell) = if words <= UNCHECKED_WORDS {
        ((words * 8 + 15) & !15, 0)
    } else {
        place_large(words)
    };
    let call = |stack: usize| {
        let start = if cell == 0 { stack } else { keep(stack, cell) };
        // SAFETY: either place has `words` aligned words that nothing else uses during this call.
        body(unsafe { std::slice::from_raw_parts_mut(start as *mut _, words) })
    };
    // SAFETY: the size is a multiple of 16, and is small or has been checked against the limit.
    unsafe { with_stack_space(bytes, call) }
}

/// Calls `body` with the address of `words` zeroed words.
#[inline(always)]
pub fn with_zeroed_scratch<R>(words: usize, body: impl FnOnce(*mut u64) -> R) -> R {
    with_scratch(words, |scratch| {
        scratch.fill(MaybeUninit::new(0));
        body(scratch.as_mut_ptr().cast())
    })
}

/// How many bytes of stack to take, and the address of a cell's words if those are used instead.
#[cold]
fn place_large(words: usize) -> (usize, usize) {
    let room = stack_pointer().saturating_sub(Heap::current().stack_limit());
    if words < room / 8 {
        return ((words * 8).next_multiple_of(16), 0);
    }
    let cell = Tailed::<Unbarriered, Word>::zeroed(Unbarriered, words);
    (16, cell.as_ptr() as usize)
}

/// Puts the address of a cell's words on the stack, whatever the optimiser does with other copies.
#[inline(always)]
fn keep(stack: usize, cell: usize) -> usize {
    // SAFETY: `place_large` asked for stack space for this.
    unsafe { (stack as *mut usize).write_volatile(cell) };
    cell
}

struct Unbarriered;

// SAFETY: it holds nothing, and has its cell traced at every collection.
unsafe impl Trace for Unbarriered {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.trace_every_time();
    }
}

#[repr(transparent)]
struct Word(std::cell::UnsafeCell<MaybeUninit<u64>>);

// SAFETY: any bytes are valid.
unsafe impl Zeroable for Word {}

// SAFETY: it reports whatever the word may point to.
unsafe impl Trace for Word {
    fn trace(&self, tracer: &mut Tracer) {
        let address = self.0.get() as usize;
        // SAFETY: the word is aligned and readable.
        unsafe { tracer.visit_memory(address..address + 8) };
    }
}

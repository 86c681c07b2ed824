//! The stacks that guest code runs on: an engine's own, and those of its coroutines.
//!
//! Each is a large range of address space that takes memory only as deep as it has been used. Polls
//! compare the stack pointer with a limit, below which there is headroom for code that does not poll.
//!
//! Invariant: a destructor on a coroutine's stack restores only what switches with that stack. A
//! suspended coroutine is unwound when it is found dead, out of turn with every other stack, so what
//! it saved of the engine's shared state would be stale by then.

mod coroutine;
mod pool;
mod scratch;
mod switch;
mod x86_64;

pub use coroutine::{Coroutine, CoroutineStatus, NotInCoroutine, ResumeError};
#[doc(hidden)]
pub use pool::{DEFAULT_STACK_BYTES, HEADROOM_BYTES};
#[doc(hidden)]
pub use scratch::{with_scratch, with_zeroed_scratch};
pub(crate) use switch::{Duty, Finally, Stacks};
#[doc(hidden)]
pub use x86_64::stack_pointer;

/// Zeroes the dead stack just below the caller. What earlier calls left there could otherwise show
/// through the uninitialised parts of later frames, and keep dead values alive.
///
/// The collector does this after each collection. Call it before code whose purpose is to see a value
/// collected, as near the start of that statement as can be.
#[crate::boundary(allocates)]
pub fn clear_dead_stack() {
    crate::heap::Heap::current().stacks.scrub();
}

/// Zeroes the frames of a shallow call that has just returned.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn clear_last_call() {
    const BYTES: usize = if cfg!(debug_assertions) { 2048 } else { 384 };
    // SAFETY: any call may take that much stack.
    unsafe { x86_64::zero_dead_stack(BYTES) };
}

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

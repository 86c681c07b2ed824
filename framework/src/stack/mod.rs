//! The stacks that guest code runs on: an engine's own, and those of its coroutines.
//!
//! Polls compare the stack pointer with a limit, below which there is headroom for code that does
//! not poll.
//!
//! Invariant: a destructor on a coroutine's stack restores only what switches with that stack. A
//! suspended coroutine is unwound when it is found dead, out of turn with every other stack, so what
//! it saved of the engine's shared state would be stale by then.

pub(crate) mod anchor;
mod coroutine;
mod fiber;
#[doc(hidden)]
pub mod held;
mod home;
mod image;
mod roots;
mod scratch;
mod switch;
mod task;

#[doc(hidden)]
pub use anchor::{anchored, in_region, without_region};
pub use anchor::{scanned, unscanned};
pub use coroutine::{Coroutine, CoroutineStatus, NotInCoroutine, ResumeError};
#[doc(hidden)]
pub use fiber::View;
pub(crate) use fiber::Word;
#[doc(hidden)]
pub use held::Held;
#[doc(hidden)]
pub use home::{DEFAULT_STACK_BYTES, HEADROOM_BYTES};
#[doc(hidden)]
pub use perigord_platform::processor::stack_pointer;
pub(crate) use roots::ValueType;
#[doc(hidden)]
pub use roots::{Pointee, StackTracer};
pub(crate) use scratch::has_room_for;
pub use scratch::with_joined;
#[doc(hidden)]
pub use scratch::{with_scratch, with_zeroed_scratch};
pub(crate) use switch::{Duty, Finally, Stacks};
pub use task::{MovableFrames, ParkError, Task};

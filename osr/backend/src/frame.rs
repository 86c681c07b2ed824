//! Stopped frames, as deoptimisation, the stack walker and the collector read them.
#![allow(unsafe_code)]

use crate::location::Location;

/// A frame of generated code that is waiting for a call or a trap to return.
///
/// Its memory lies between its stack pointer and its base. Those are the addresses that it had when
/// it ran, even if its stack has been moved since.
pub trait StoppedFrame: Copy {
    /// Its lowest address.
    fn stack_pointer(&self) -> usize;

    /// The stack pointer plus the frame size of its code.
    fn base(&self) -> usize;

    /// Where it will go on.
    fn return_address(&self) -> usize;

    /// The `exit_sp` from which [`Backend::frames`](crate::Backend::frames) gives the older frames
    /// alone.
    fn caller_stack_pointer(&self) -> usize;

    /// The value at `location`.
    ///
    /// # Safety
    /// The frame is still stopped, and `location` is recorded for the place where it is.
    unsafe fn read(&self, location: Location) -> u64;

    /// The `count` that [`Backend::enter`](crate::Backend::enter) was given.
    ///
    /// # Safety
    /// The frame is still stopped, and `enter` called it.
    unsafe fn entry_count(&self) -> usize;
}

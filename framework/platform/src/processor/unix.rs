//! The stubs of Linux and macOS. Neither system needs to be told of a change of stacks, so one routine
//! draws a line and goes to another stack.

use crate::stack::Stack;
use routines::draw_line;
use std::cell::Cell;

#[cfg_attr(target_arch = "x86_64", path = "x86_64_unix.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64_unix.rs")]
mod routines;

pub use routines::{reserve_and_call, start, switch};

#[inline(always)]
pub unsafe fn beyond_line<const BEFORE: usize, const AFTER: usize>(
    call: *mut (),
    enter: *const (),
    line: &Cell<usize>,
) {
    // SAFETY: the promise made to `call_beyond_line`.
    unsafe { draw_line::<BEFORE, AFTER>(call, enter, line.as_ptr(), 0) }
}

#[inline(always)]
pub unsafe fn on_stack(
    call: *mut (),
    enter: *const (),
    line: &Cell<usize>,
    _: Option<&Stack>,
    stack: &Stack,
) {
    // SAFETY: the promise made to `call_on_stack`.
    unsafe { draw_line::<0, 0>(call, enter, line.as_ptr(), stack.base()) }
}

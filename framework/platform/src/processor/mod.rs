//! What stacks and the collector need of a processor, and Rust has no way to say.
//!
//! A module for each instruction set has the single instructions, and one for each calling convention
//! the *stubs*: the routines that move the stack pointer.

use crate::stack::Stack;
use std::arch::asm;
use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::atomic::AtomicUsize;

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod instructions;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "x86_64_windows.rs")]
mod stubs;
#[cfg(test)]
mod tests;

#[cfg(windows)]
pub(crate) use stubs::running_bounds;

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    instructions::stack_pointer()
}

/// Starts to fetch the cache line of `address`, which need not be mapped.
#[inline(always)]
pub fn prefetch(address: usize) {
    instructions::prefetch(address);
}

/// The word before `address`. Unoptimised code would leave that word's own address in its frame,
/// where the collector takes it for the end of the value that lies before.
///
/// # Safety
/// The word is readable.
#[inline(always)]
pub unsafe fn word_before(address: *const usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        match cfg!(debug_assertions) {
            true => instructions::word_before(address),
            false => address.sub(1).read(),
        }
    }
}

/// Returns `address`, and hides how it was computed, so that the optimiser keeps this very word.
#[inline(always)]
pub fn opaque(mut address: usize) -> usize {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags)) };
    address
}

/// Does nothing, in a way that keeps the optimiser from removing the branch which leads here.
#[inline(always)]
pub fn keep_branch() {
    // SAFETY: there is no instruction.
    unsafe { asm!("", options(nomem, nostack, preserves_flags)) };
}

/// Writes the low 48 bits of `word`, which are all that an address has, and leaves the others alone.
/// So what another thread stores in those is never lost, and that takes no locked instruction, which
/// would cost more than the rest of a switch.
#[inline(always)]
pub fn store_address_bits(word: &AtomicUsize, address: usize) {
    debug_assert!(address >> 48 == 0);
    instructions::store_address_bits(word, address);
}

/// A closure on its way through a stub, and room for its result.
struct Call<F, R> {
    body: ManuallyDrop<F>,
    result: MaybeUninit<R>,
}

impl<F: FnOnce(usize) -> R, R> Call<F, R> {
    /// `stub` must pass its pointer to [`Call::enter`] exactly once.
    #[inline(always)]
    unsafe fn through(body: F, stub: impl FnOnce(*mut Self)) -> R {
        let mut call = Call {
            body: ManuallyDrop::new(body),
            result: MaybeUninit::uninit(),
        };
        stub(&raw mut call);
        // SAFETY: the stub has returned, so the closure has too.
        unsafe { call.result.assume_init() }
    }

    unsafe extern "C-unwind" fn enter(call: *mut Self, argument: usize) {
        // SAFETY: the pointer is to a live `Call`, whose closure is taken only here.
        unsafe {
            let result = ManuallyDrop::take(&mut (*call).body)(argument);
            (*call).result.write(result);
        }
    }

    /// The address of [`Call::enter`], for a stub that is not generic.
    #[inline(always)]
    fn entry(_: *mut Self) -> *const () {
        Self::enter as *const ()
    }
}

/// Calls `body` with the address of `bytes` bytes of stack.
///
/// # Safety
/// `bytes` is a multiple of 16, and the stack has that much room.
#[inline(always)]
pub unsafe fn with_stack_space<F: FnOnce(usize) -> R, R>(bytes: usize, body: F) -> R {
    // SAFETY: the stub enters the call once; and the caller's promise.
    unsafe { Call::through(body, |call| stubs::reserve_and_call(call, bytes)) }
}

/// Calls `body` beyond a line across the stack, whose address is first stored in `line`. All that
/// the callers keep, in registers too, lies at or above the line, and `body` starts with none of
/// it in its registers. So many bytes below the line are zeroed `BEFORE` and `AFTER` the call.
///
/// # Safety
/// Both sizes are multiples of 32, and the stack has room for what is zeroed.
#[inline(always)]
pub unsafe fn call_beyond_line<const BEFORE: usize, const AFTER: usize, R>(
    line: &Cell<usize>,
    body: impl FnOnce() -> R,
) -> R {
    // SAFETY: the stub enters the call once; and the caller's promise.
    unsafe {
        Call::through(
            |_| body(),
            |call| stubs::beyond_line::<BEFORE, AFTER>(call.cast(), Call::entry(call), line),
        )
    }
}

/// Like [`call_beyond_line`], but nothing is zeroed, and `body` runs from the base of `stack`. Nothing
/// below the line is used meanwhile. A panic passes to the caller.
///
/// # Safety
/// Nothing else uses `stack`. `running` is the stack of the caller, or `None` for the thread's own.
#[inline(always)]
pub unsafe fn call_on_stack<R>(
    line: &Cell<usize>,
    running: Option<&Stack>,
    stack: &Stack,
    body: impl FnOnce() -> R,
) -> R {
    // The unwinder of Windows cannot pass from one stack to another.
    #[cfg(windows)]
    let body = || std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
    // SAFETY: the stub enters the call once; and the caller's promise.
    let result = unsafe {
        Call::through(
            |_| body(),
            |call| stubs::on_stack(call.cast(), Call::entry(call), line, running, stack),
        )
    };
    #[cfg(windows)]
    let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    result
}

/// Work that has to be done between two stacks, since it overwrites the frames of the first.
pub struct Interlude {
    /// It runs below this address, and below the frames of the stack that is left.
    pub below: usize,
    /// The work.
    pub run: unsafe extern "C" fn(argument: *const ()),
    /// What it is given.
    pub argument: *const (),
}

/// Pauses the code that runs on `from`, with its stack pointer in `paused`, and goes on with that which
/// paused at `next`, on `to`. Returns when another switch comes back.
///
/// # Safety
/// `next` comes from another `switch`, or points to [`first_words`] just below the base of `to`. The
/// frames there are in place, or `interlude` puts them in place.
#[inline(always)]
pub unsafe fn switch(
    paused: &Cell<usize>,
    next: usize,
    [from, to]: [&Stack; 2],
    interlude: Option<&Interlude>,
) {
    let interlude = interlude.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the caller's promise.
    unsafe { stubs::switch(paused.as_ptr(), next, [from, to], interlude) }
}

/// What the top of a stack holds so that a [`switch`] to it calls `main`.
#[inline]
pub fn first_words(main: extern "C" fn() -> !) -> [usize; 2] {
    [stubs::start as *const () as usize, main as usize]
}

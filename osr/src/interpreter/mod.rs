//! The IR interpreter: runs lifted methods where native Rust frames cannot be had.
//!
//! Invariant: registers, frames and reserved memory lie on the stack, and an anchor describes them
//! during each call. Words pass through other storage only while nothing can poll.
#![allow(unsafe_code)]

mod activation;
pub(crate) mod memory;
mod roots;

pub(crate) use activation::{Activation, ChainGuard};

use crate::host;
use perigord::lifted::Function;
use perigord::stack::unscanned;
use smallvec::SmallVec;

/// The flattened results of a method.
pub(crate) type Results = SmallVec<[u64; 8]>;

/// Why a method is interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// To finish it after deoptimisation. It calls the native halves of other functions.
    Resumed,
    /// To test twins. It runs the lifted functions that it calls as IR too.
    Lifted,
    /// Likewise, for the body of a loop unit. That iterates only in compiled code, so this one
    /// method is told that it is.
    LiftedLoop,
}

/// Runs the twin of `function`, and of every lifted function that it calls, on flattened arguments.
///
/// # Safety
/// The arguments must be valid values of the function's parameter types. An engine must be entered
/// if the function uses the heap, frames or polls.
///
/// # Panics
/// If `function` is a boundary, or where its native half would.
pub unsafe fn run(function: Function, arguments: &[u64]) -> Vec<u64> {
    // SAFETY: the caller's promise.
    unsafe { unscanned(|| run_twin(function, arguments, Mode::Lifted)) }.into_vec()
}

/// See [`run`].
pub(crate) unsafe fn run_twin(function: Function, arguments: &[u64], mode: Mode) -> Results {
    let method = function.method().expect("a boundary has no twin to run");
    assert_eq!(
        arguments.len(),
        method.parameters as usize,
        "wrong number of argument words for {}",
        method.name
    );
    host::with_scratch(method.registers.len(), |registers| {
        let activation = Activation::new(method, registers, mode);
        for (register, &word) in (0..).zip(arguments) {
            activation.set(register, word);
        }
        // SAFETY: the parameters hold valid values, and a method reads no other register unwritten.
        unsafe { activation.run_from(0) }
    })
}

//! Polls: the only places where the heap is collected and where a run is stopped from outside.
//!
//! Invariant: whatever a slow path leaves undone, it leaves a poll requested for.

use super::context::{Context, context};
use crate::primitives::{poll_due, poll_due_at_entry};
use crate::{Termination, Unwind, boundary, lift, terminate};

/// How much more stack the handler of a stack overflow may use.
const HANDLER_BYTES: usize = 4 << 20;

/// Lets the engine collect, run finalisers, and enforce its limits. Calls and loops do this by
/// themselves; native code that loops or recurses for long should too.
#[lift]
#[inline(always)]
pub fn poll() -> Result<(), Unwind> {
    if poll_due() { answer_poll() } else { Ok(()) }
}

#[lift]
#[inline(always)]
pub(crate) fn poll_at_entry() -> Result<(), Unwind> {
    if poll_due_at_entry() {
        answer_poll()
    } else {
        Ok(())
    }
}

#[cold]
#[inline(never)]
#[boundary]
fn answer_poll() -> Result<(), Unwind> {
    let context = context();
    let heap = &context.heap;
    context.acknowledge_poll();
    heap.collect_if_due();
    let result = context.answer_requests();
    if context.has_requests() {
        heap.request_poll();
    }
    result
}

/// The part of a [`poll`] that enforces the limits and answers an interrupt. It does not collect, so a
/// `#[boundary(allocates)]` may call it, if [`Language::interrupted`](crate::Language::interrupted) runs
/// no guest code.
pub fn check_limits() -> Result<(), Unwind> {
    let context = context();
    context.check_limits()?;
    context.answer_interrupt()
}

/// Answers a poll in compiled code as far as a collection can. Returns whether more is due, in which
/// case the code leaves for the interpreter, and that polls again.
pub fn poll_for_collection() -> bool {
    let context = context();
    let heap = &context.heap;
    context.acknowledge_poll();
    // Compiled code may hold a value that it loaded from a weak reference which is now cleared.
    let observable = heap.collect_if_due();
    let requests = context.has_requests();
    if requests {
        heap.request_poll();
    }
    observable || requests || heap.is_stack_exhausted()
}

impl Context {
    fn acknowledge_poll(&self) {
        self.heap.acknowledge_poll();
        if let Some(compiler) = self.compiler() {
            compiler.at_poll();
        }
    }

    fn has_requests(&self) -> bool {
        self.termination.get().is_some()
            || self.heap.limit_exceeded()
            || self.heap.has_due_finalizers()
            || self.interrupts.timed_out()
            || self.interrupts.is_interrupted()
    }

    fn answer_requests(&self) -> Result<(), Unwind> {
        self.check_limits()?;
        if self.heap.is_stack_exhausted() {
            return Err(self.overflow());
        }
        self.answer_interrupt()?;
        self.heap.run_finalizers();
        self.check_limits()
    }

    fn answer_interrupt(&self) -> Result<(), Unwind> {
        match self.interrupts.take_interrupt() {
            true => (self.instance().interrupted)(),
            false => Ok(()),
        }
    }

    fn check_limits(&self) -> Result<(), Unwind> {
        if self.termination.get().is_some() {
            Err(Unwind)
        } else if self.heap.take_limit_exceeded() {
            Err(terminate(Termination::HeapLimit))
        } else if self.interrupts.timed_out() {
            Err(terminate(Termination::TimeLimit))
        } else {
            Ok(())
        }
    }

    /// Has the language throw its error, with the limit lowered to make room for its handler.
    fn overflow(&self) -> Unwind {
        struct Restore<'a>(&'a Context, usize, usize);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                let Restore(context, limit, outer_overflow) = *self;
                context.heap.set_stack_limit(limit);
                context.overflow_limit.set(outer_overflow);
            }
        }
        crate::stack::Coroutine::require_unwinding();
        let limit = self.heap.stack_limit();
        if limit == self.overflow_limit.get() {
            return (self.instance().stack_overflow)(true);
        }
        self.heap.set_stack_limit(limit - HANDLER_BYTES);
        let outer_overflow = self.overflow_limit.replace(self.heap.stack_limit());
        let _restore = Restore(self, limit, outer_overflow);
        // A handler that yields can lose the record above; it then gets no more room than there is.
        (self.instance().stack_overflow)(self.heap.stack_limit() == limit)
    }
}

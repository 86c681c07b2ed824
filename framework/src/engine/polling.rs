//! Polls: the only places where the heap is collected and where a run is stopped from outside.
//!
//! Invariant: if a poll's slow path returns with work left to do, another poll has been requested.
#![allow(unsafe_code)]

use super::context::{Context, context};
use crate::compilation::primitives::{poll_due, poll_due_at_entry, poll_due_in_loop};
use crate::guest::value::Unwind;
use crate::stack::{Duty, Finally, scanned};
use perigord_macros::{boundary, lift};

/// How much more stack the handler of a stack overflow may use.
const HANDLER_BYTES: usize = 4 << 20;

/// Lets the engine collect, run finalisers, and enforce its limits. Calls and loops do this by
/// themselves; native code that loops or recurses for long should too. In lifted code, a
/// poll stays where it is written, so an error that is due reaches the handler around it.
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

#[lift]
#[inline(always)]
pub(crate) fn poll_in_loop() -> Result<(), Unwind> {
    if poll_due_in_loop() {
        answer_poll()
    } else {
        Ok(())
    }
}

// SAFETY: it holds no reference.
#[cold]
#[inline(never)]
#[boundary(unsafe(unscanned))]
fn answer_poll() -> Result<(), Unwind> {
    let context = context();
    let heap = &context.heap;
    context.acknowledge_poll();
    heap.collect_if_due();
    let result = heap.opened(|| scanned(|| context.answer_requests()));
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
    context.answer_alarms();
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

/// Throws the language's error for a call whose frame the stack has no room for.
#[cold]
pub(crate) fn overflow_stack() -> Unwind {
    scanned(|| context().overflow())
}

impl Context {
    fn acknowledge_poll(&self) {
        self.heap.acknowledge_poll();
        self.answer_alarms();
        if let Some(compiler) = self.compiler() {
            compiler.at_poll();
        }
    }

    #[inline]
    fn answer_alarms(&self) {
        self.heap.watch_alarms();
        self.time_long_run();
        self.flush_output_if_due();
    }

    fn has_requests(&self) -> bool {
        self.is_asked_to_stop()
            || self.interrupts.is_summoned()
            || self.heap.has_shortage()
            || self.heap.has_due_finalizers()
    }

    fn answer_requests(&self) -> Result<(), Unwind> {
        self.check_limits()?;
        if self.heap.is_stack_exhausted() {
            return Err(self.overflow());
        }
        self.check_memory()?;
        self.answer_interrupt()?;
        if self.interrupts.take_summons() {
            (self.instance().summoned)()?;
        }
        self.heap.run_finalizers();
        self.check_limits()
    }

    fn answer_interrupt(&self) -> Result<(), Unwind> {
        match self.interrupts.take_interrupt() {
            true => self.heap.opened(self.instance().interrupted),
            false => Ok(()),
        }
    }

    /// Has the language throw its error, with the limit lowered to make room for its handler.
    fn overflow(&self) -> Unwind {
        let (heap, throw) = (&self.heap, self.instance().stack_overflow);
        if heap.stacks.is_doing(Duty::HandlingOverflow) {
            return throw(true);
        }
        let limit = heap.stack_limit();
        heap.set_stack_limit(limit - HANDLER_BYTES);
        let _restore = Finally(|| heap.retract_reach(limit));
        let has_no_room = heap.stack_limit() == limit;
        (heap.stacks).doing(Duty::HandlingOverflow, || throw(has_no_room))
    }
}

//! Which stack is running, and which others wait for it.
//!
//! Invariant: every stack of an engine that holds live frames is running, belongs to a suspended
//! coroutine, or is *parked*: on a chain that says which part of it to scan. A stack is parked while
//! it waits for a coroutine, for another engine, or for the collector.
//!
//! `Machine::stack_limit` is the running stack's limit, or `usize::MAX` if a poll has been requested.
//! That limit starts near the base and moves as polls come to it, which tells how much is in use.
#![allow(unsafe_code)]

use super::Coroutine;
use super::pool::{HEADROOM_BYTES, Pool, Stack};
use super::x86_64::{Registers, stack_pointer, zero_dead_stack};
use crate::heap::{Gc, Heap, Tracer};
use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering;

/// How much dead stack is zeroed after a collection.
const SCRUB_BYTES: usize = if cfg!(debug_assertions) {
    64 * 1024
} else {
    8 * 1024
};

/// How much below the running frames stays resident after a major collection.
const RESIDENT_MARGIN: usize = 1 << 20;

/// A poll that finds less than this before the end of the stack's reach doubles that.
const REACH_MARGIN: usize = 8 * 1024;

/// A stack holds no more calls than if each took this much. Compiled ones can be so small that
/// unwinding a stack full of them would take many seconds.
const BYTES_PER_CALL: usize = 512;

/// Calls are counted only in a stack that has reached this far.
const COUNTED_REACH: usize = 1 << 20;

/// What switches with the stack, besides the chain of activations.
#[derive(Clone, Copy)]
pub(super) struct Running {
    pub stack: Stack,
    pub limit: usize,
    pub coroutine: Option<Gc<Coroutine>>,
    /// One bit for each [`Duty`] that this stack is in the middle of. It is a whole word, because
    /// padding on a stack would show the collector most of some stale pointer.
    pub duties: usize,
}

impl Running {
    /// A stack that has nothing on it yet.
    pub fn new(stack: Stack, coroutine: Option<Gc<Coroutine>>) -> Running {
        Running {
            stack,
            limit: stack.reached_limit(),
            coroutine,
            duties: 0,
        }
    }
}

/// Guest code that the engine itself calls, and that must not be started again inside itself.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    HandlingOverflow = 1,
    Finalizing = 2,
}

struct Parked {
    older: *const Parked,
    registers: Registers,
    base: usize,
    coroutine: Option<Gc<Coroutine>>,
    duties: usize,
}

pub(crate) struct Stacks {
    pub(super) running: Cell<Running>,
    parked: Cell<*const Parked>,
    /// How many coroutines are running or waiting for another.
    pub(super) depth: Cell<usize>,
    pub(super) pool: RefCell<Pool>,
    /// The coroutines that have a stack, or had one at the last collection; the old ones first.
    pub(super) started: RefCell<Vec<Gc<Coroutine>>>,
    pub(super) old_started: Cell<usize>,
}

/// Runs a closure when dropped.
pub(crate) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}

impl Stacks {
    pub fn new(stack_bytes: usize) -> Stacks {
        Stacks {
            running: Cell::new(Running {
                stack: Stack::default(),
                limit: 0,
                coroutine: None,
                duties: 0,
            }),
            parked: Cell::new(std::ptr::null()),
            depth: Cell::new(0),
            pool: RefCell::new(Pool::new(stack_bytes)),
            started: RefCell::default(),
            old_started: Cell::new(0),
        }
    }

    /// Parks the running stack while `body` runs. What only `body` refers to is not kept alive.
    #[inline(never)]
    pub fn park<R>(&self, body: impl FnOnce() -> R) -> R {
        self.park_caller(body)
    }

    /// `park`, for a function that is never inlined. After a switch of stacks the processor
    /// mispredicts every return, so a frame saved there is worth having.
    #[inline(always)]
    pub(super) fn park_caller<R>(&self, body: impl FnOnce() -> R) -> R {
        let running = self.running.get();
        let parked = Parked {
            older: self.parked.get(),
            registers: Registers::capture(),
            base: running.stack.base,
            coroutine: running.coroutine,
            duties: running.duties,
        };
        self.parked.set(&parked);
        let _unpark = Finally(|| self.parked.set(parked.older));
        body()
    }

    /// Innermost first.
    fn parked(&self) -> impl Iterator<Item = &Parked> {
        // SAFETY: each entry lies in the frame of a function that is parking.
        let follow = |next: *const Parked| unsafe { next.as_ref() };
        std::iter::successors(follow(self.parked.get()), move |it| follow(it.older))
    }

    /// Runs `body` with the running stack marked. If that stack is suspended, the mark goes with it.
    pub fn doing<R>(&self, duty: Duty, body: impl FnOnce() -> R) -> R {
        Coroutine::require_unwinding();
        let mark = |duties| self.running.update(|it| Running { duties, ..it });
        let before = self.running.get().duties;
        mark(before | duty as usize);
        let _unmark = Finally(|| mark(before));
        body()
    }

    /// Whether the running stack is in the middle of `duty`.
    pub fn is_doing(&self, duty: Duty) -> bool {
        self.running.get().duties & duty as usize != 0
    }

    /// Whether the running stack is, or one that waits for it.
    pub fn is_any_doing(&self, duty: Duty) -> bool {
        self.is_doing(duty) || self.parked().any(|it| it.duties & duty as usize != 0)
    }

    pub fn trace_parked(&self, tracer: &mut Tracer) {
        for parked in self.parked() {
            // SAFETY: the function that parked it captured the registers.
            unsafe { parked.registers.trace(parked.base, tracer) };
            tracer.visit_word(parked.coroutine.map_or(0, Gc::address));
        }
    }

    /// Zeroes the stack just below the caller, where stale references would otherwise show through
    /// the uninitialised parts of later frames.
    #[inline(always)]
    pub fn scrub(&self) {
        let stack = self.running.get().stack;
        if stack_pointer() > stack.poll_limit() - HEADROOM_BYTES / 2 {
            // SAFETY: half the headroom is left.
            unsafe { zero_dead_stack(SCRUB_BYTES) };
        }
    }

    /// Returns to the system what deep recursion has left behind.
    pub fn release_idle_memory(&self) {
        let mut pool = self.pool.borrow_mut();
        pool.trim();
        // SAFETY: this runs on that stack, and the margin is far more than these calls need.
        unsafe { pool.release_below(self.running.get().stack, stack_pointer() - RESIDENT_MARGIN) };
    }
}

#[doc(hidden)]
impl Heap {
    /// Runs `body` with this heap current, on its own stack. If it is current already, just calls it.
    ///
    /// The collector does not see the caller's stack, so references that `body` borrows from there,
    /// or returns, need a `Root`.
    pub fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        match Heap::try_current() {
            Some(_) if self.is_current() => body(),
            Some(outer) => {
                // `body` may fork, and only the innermost engine is told of that.
                let _watch = Finally(|| outer.watch_alarms());
                outer.stacks.park(|| self.run_on_own_stack(body))
            }
            None => self.run_on_own_stack(body),
        }
    }

    fn run_on_own_stack<R>(&self, body: impl FnOnce() -> R) -> R {
        let stack = self.stacks.pool.borrow_mut().take_guarded();
        let stack = stack.expect("no address space for the engine's stack");
        let outer = self.switch_to(Running::new(stack, None));
        let _leave = Finally(|| {
            self.switch_to(outer);
            self.stacks.pool.borrow_mut().give_back_guarded(stack);
        });
        // The closure moves onto the new stack, where the collector sees what it has captured.
        self.as_current(|| corosensei::on_stack(stack, body))
    }

    /// The running stack's limit, whether or not a poll has been requested.
    #[inline]
    pub fn stack_limit(&self) -> usize {
        self.stacks.running.get().limit
    }

    /// Moves the running stack's limit, as for the handler of a stack overflow. It stays within the
    /// upper half of the headroom.
    pub fn set_stack_limit(&self, limit: usize) {
        let running = self.stacks.running.get();
        let limit = limit.max(running.stack.poll_limit() - HEADROOM_BYTES / 2);
        self.switch_to(Running { limit, ..running });
    }

    /// Whether the stack pointer is below [`Heap::stack_limit`], which cannot move any further.
    #[inline]
    pub fn is_stack_exhausted(&self) -> bool {
        if stack_pointer() < self.stack_limit() + REACH_MARGIN {
            self.reach_further();
        }
        stack_pointer() < self.stack_limit()
    }

    #[cold]
    fn reach_further(&self) {
        let running = self.stacks.running.get();
        let mut stack = running.stack;
        let most_calls = (stack.bytes - HEADROOM_BYTES) / BYTES_PER_CALL;
        if running.limit <= stack.poll_limit()
            || stack.reach >= COUNTED_REACH && crate::walk::is_deeper_than(most_calls)
        {
            return;
        }
        let needed = stack.base - stack_pointer() + REACH_MARGIN;
        stack.reach = (needed.next_power_of_two().max(2 * stack.reach)).min(stack.bytes);
        self.switch_to(Running {
            stack,
            limit: stack.reached_limit(),
            ..running
        });
    }

    /// Makes the next poll take its slow path.
    #[inline]
    pub fn request_poll(&self) {
        self.machine
            .stack_limit
            .store(usize::MAX, Ordering::Relaxed);
    }

    /// Withdraws the request for a poll. Call it before looking at what was requested, so that a
    /// request from another thread is never lost.
    #[inline]
    pub fn acknowledge_poll(&self) {
        self.machine
            .stack_limit
            .store(self.stack_limit(), Ordering::SeqCst);
    }

    /// Records that another stack is about to run, and returns what ran before.
    #[inline]
    pub(super) fn switch_to(&self, next: Running) -> Running {
        let before = self.stacks.running.replace(next);
        // It fails if a poll has been requested, and the request then stands.
        let (limit, order) = (&self.machine.stack_limit, Ordering::Relaxed);
        let _ = limit.compare_exchange(before.limit, next.limit, order, order);
        before
    }
}

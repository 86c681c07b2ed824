//! Stackful coroutines, as heap values.
//!
//! Invariant: a suspended coroutine's stack is traced from its cell, whose card is dirtied whenever
//! it suspends. The stack of one that is running or waiting is parked, like the engine's own.
#![allow(unsafe_code)]

use super::pool::Stack;
use super::switch::{Finally, Running, Stacks};
use super::x86_64::Registers;
use crate::heap::{ExternalBytes, Gc, Heap, Trace, Tracer, write_barrier};
use crate::hook::Link;
use corosensei::Yielder;
use std::cell::{Cell, UnsafeCell};
use std::ptr::null;

/// How many coroutines may wait for one another.
const DEEPEST_NESTING: usize = 200;

type Fiber = corosensei::Coroutine<(), (), (), Stack>;

/// Where a coroutine is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineStatus {
    /// It has never been resumed, and has no stack.
    Fresh,
    /// It is in [`Coroutine::suspend`].
    Suspended,
    /// It is the one that is running.
    Running,
    /// It has resumed another, and waits for that.
    Waiting,
    /// Its body has returned, or it has been abandoned.
    Finished,
}

/// Why a coroutine was not resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResumeError {
    /// It is running, or waits for another.
    #[error("the coroutine is already running")]
    Active,
    /// It has finished.
    #[error("the coroutine has finished")]
    Finished,
    /// 200 coroutines already wait for one another.
    #[error("coroutines are nested too deeply")]
    TooDeep,
    /// The system has no address space for its stack.
    #[error("not enough memory for the coroutine's stack")]
    OutOfMemory,
}

/// [`Coroutine::suspend`] was called on the engine's own stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no coroutine is running")]
pub struct NotInCoroutine;

/// The ends of a stack's chain of activations, as in `Machine`.
type Activations = (*const Link, usize);

/// A computation with a stack of its own, which it can leave at any depth and come back to.
///
/// No values pass through a switch: both sides share the cell given to [`Coroutine::new`]. One that
/// dies while suspended has its Rust frames unwound, and runs no guest code.
///
/// That happens in a later collection, in the middle of whatever else is running. So a destructor
/// on its stack may free what it owns, but must not restore state that other stacks share. Save
/// and restore such state around [`Coroutine::resume`] instead.
pub struct Coroutine {
    state: Gc<()>,
    body: fn(Gc<()>),
    status: Cell<CoroutineStatus>,
    /// Present from its start until it finishes. Borrowed while it runs or waits.
    fiber: UnsafeCell<Option<Fiber>>,
    yielder: Cell<*const Yielder<(), ()>>,
    /// Its stack, once it has started.
    context: Cell<Option<Running>>,
    /// As of when it last suspended.
    registers: Cell<Registers>,
    /// Its own while it is suspended, and its resumer's while it runs or waits.
    activations: Cell<Activations>,
    /// While it runs or waits, who resumed it. `None` is the engine's own stack.
    resumer: Cell<Option<Gc<Coroutine>>>,
    /// Whether its frames may own something that has to be dropped.
    needs_unwinding: Cell<bool>,
    /// The reach of its stack when it last suspended.
    resident: ExternalBytes,
}

impl Coroutine {
    /// A coroutine that calls `body(state)` when it is first resumed. It keeps `state` alive.
    pub fn new<T>(state: Gc<T>, body: fn(Gc<T>)) -> Gc<Coroutine> {
        Gc::new(Coroutine {
            state: Gc::erase(state),
            // SAFETY: all thin `Gc`s are passed alike, and it is called only with `state`.
            body: unsafe { std::mem::transmute::<fn(Gc<T>), fn(Gc<()>)>(body) },
            status: Cell::new(CoroutineStatus::Fresh),
            fiber: UnsafeCell::new(None),
            yielder: Cell::new(null()),
            context: Cell::new(None),
            registers: Cell::default(),
            activations: Cell::new((null(), 0)),
            resumer: Cell::new(None),
            needs_unwinding: Cell::new(true),
            resident: ExternalBytes::new(0),
        })
    }

    /// Lets it die while suspended without being unwound, which takes microseconds.
    ///
    /// # Safety
    /// Whenever it suspends, none of the language's Rust frames on its stack has a destructor that
    /// must run, unless [`Coroutine::require_unwinding`] has been called since.
    pub unsafe fn skip_unwinding(&self) {
        self.needs_unwinding.set(false);
    }

    /// Undoes [`Coroutine::skip_unwinding`] for the coroutine that is running, if any is.
    #[inline]
    pub fn require_unwinding() {
        if let Some(running) = Coroutine::current() {
            running.needs_unwinding.set(true);
        }
    }

    /// The coroutine that is running, or `None` on the engine's own stack.
    #[inline]
    pub fn current() -> Option<Gc<Coroutine>> {
        Heap::current().stacks.running.get().coroutine
    }

    /// The cell given to [`Coroutine::new`], if it is a `T`.
    #[inline]
    pub fn state<T: 'static>(&self) -> Option<Gc<T>> {
        Gc::downcast(self.state)
    }

    /// Where it is in its life.
    #[inline]
    pub fn status(&self) -> CoroutineStatus {
        self.status.get()
    }

    /// Runs it until it suspends or finishes, and says which. A panic in it passes to the caller.
    #[inline(never)]
    pub fn resume(&self) -> Result<CoroutineStatus, ResumeError> {
        let heap = Heap::current();
        match self.status() {
            CoroutineStatus::Running | CoroutineStatus::Waiting => return Err(ResumeError::Active),
            CoroutineStatus::Finished => return Err(ResumeError::Finished),
            _ if heap.stacks.depth.get() >= DEEPEST_NESTING => return Err(ResumeError::TooDeep),
            CoroutineStatus::Fresh => self.start(heap)?,
            CoroutineStatus::Suspended => {}
        }
        self.switch_into(heap, |fiber| _ = fiber.resume(()));
        Ok(self.status())
    }

    /// Leaves the running coroutine for its resumer, and returns when it is next resumed.
    #[inline(never)]
    pub fn suspend() -> Result<(), NotInCoroutine> {
        let this = Coroutine::current().ok_or(NotInCoroutine)?;
        this.registers.set(Registers::capture());
        this.status.set(CoroutineStatus::Suspended);
        // SAFETY: the yielder lies at the base of this stack, which is running.
        unsafe { &*this.yielder.get() }.suspend(());
        Ok(())
    }

    /// Finishes a fresh or suspended coroutine without running any more of its guest code. Its Rust
    /// frames are unwound, unless that is skipped. Any other coroutine is left as it is.
    #[inline(never)]
    pub fn abandon(&self) {
        match self.status() {
            CoroutineStatus::Fresh => self.status.set(CoroutineStatus::Finished),
            CoroutineStatus::Suspended if !self.needs_unwinding.get() => {
                // SAFETY: it is suspended, so the fiber is not borrowed. The framework's frames only
                // restore this stack's own state, and `skip_unwinding` was promised the rest.
                unsafe {
                    (*self.fiber.get())
                        .as_mut()
                        .expect("it has started")
                        .force_reset()
                };
                let context = self.context.get().expect("it has started");
                self.finish(Heap::current(), context.stack);
            }
            CoroutineStatus::Suspended => self.switch_into(Heap::current(), Fiber::force_unwind),
            _ => {}
        }
    }

    /// `Machine::top` and `Machine::exit_sp` of a coroutine's stack, or with `None` of the engine's
    /// own. `top` is null for a stack without activations.
    #[doc(hidden)]
    pub fn activations(target: Option<Gc<Coroutine>>) -> Activations {
        let machine = &Heap::current().machine;
        let mut activations = (machine.top.get(), machine.exit_sp.get());
        let mut stack = Coroutine::current();
        while stack != target {
            match stack {
                Some(inner) => {
                    (stack, activations) = (inner.resumer.get(), inner.activations.get())
                }
                None => {
                    let suspended = target.filter(|it| it.status() == CoroutineStatus::Suspended);
                    return suspended.map_or((null(), 0), |it| it.activations.get());
                }
            }
        }
        activations
    }

    /// Has the stack of a suspended coroutine traced again, after a frame on it has been written to.
    #[doc(hidden)]
    #[inline]
    pub fn remember(&self) {
        write_barrier(std::ptr::from_ref(self) as usize);
    }

    #[inline(never)]
    fn start(&self, heap: &Heap) -> Result<(), ResumeError> {
        let stack = heap.stacks.pool.borrow_mut().take();
        let stack = stack.map_err(|_| ResumeError::OutOfMemory)?;
        // SAFETY: `new` is the only constructor, and it makes a cell.
        let this = unsafe { Gc::from_raw(self) };
        let fiber = Fiber::with_stack(stack, move |yielder, ()| {
            this.yielder.set(yielder);
            (this.body)(this.state);
        });
        // SAFETY: it is fresh, so the fiber is not borrowed.
        unsafe { *self.fiber.get() = Some(fiber) };
        self.context.set(Some(Running::new(stack, Some(this))));
        self.resident.set(stack.reach);
        heap.stacks.started.borrow_mut().push(this);
        Ok(())
    }

    /// Makes this the running coroutine around `run`, which switches to its stack.
    #[inline(always)]
    fn switch_into(&self, heap: &Heap, run: impl FnOnce(&mut Fiber)) {
        heap.stacks.park_caller(|| {
            let context = self.context.get().expect("it has started");
            let outer = heap.switch_to(context);
            self.exchange(heap, outer.coroutine, CoroutineStatus::Waiting);
            self.resumer.set(outer.coroutine);
            self.status.set(CoroutineStatus::Running);
            heap.stacks.depth.update(|depth| depth + 1);
            let _leave = Finally(|| self.leave(heap, outer));
            // SAFETY: its status now keeps everything else from the fiber.
            run(unsafe { &mut *self.fiber.get() }
                .as_mut()
                .expect("it has started"));
        });
    }

    #[inline(always)]
    fn leave(&self, heap: &Heap, outer: Running) {
        let context = heap.switch_to(outer);
        self.exchange(heap, self.resumer.take(), CoroutineStatus::Running);
        heap.stacks.depth.update(|depth| depth - 1);
        if self.status() == CoroutineStatus::Suspended {
            let before = self.context.replace(Some(context));
            if before.is_some_and(|before| before.stack.reach != context.stack.reach) {
                self.resident.set(context.stack.reach);
            }
            if context.duties != 0 {
                // The finalisers that it was running are left to the next poll.
                heap.request_poll();
            }
            self.remember();
        } else {
            self.finish(heap, context.stack);
        }
    }

    #[inline(never)]
    fn finish(&self, heap: &Heap, stack: Stack) {
        // SAFETY: the switch that borrowed the fiber has returned or unwound.
        unsafe { *self.fiber.get() = None };
        self.status.set(CoroutineStatus::Finished);
        self.resident.set(0);
        heap.stacks.pool.borrow_mut().give_back(stack);
    }

    /// Swaps chains of activations with the resumer, and gives that its new status.
    #[inline]
    fn exchange(&self, heap: &Heap, resumer: Option<Gc<Coroutine>>, status: CoroutineStatus) {
        let (top, exit_sp) = self.activations.get();
        let machine = &heap.machine;
        self.activations
            .set((machine.top.replace(top), machine.exit_sp.replace(exit_sp)));
        if let Some(resumer) = resumer {
            resumer.status.set(status);
        }
    }
}

// SAFETY: the module's invariant. A resumer is kept alive by its parked stack.
unsafe impl Trace for Coroutine {
    fn trace(&self, tracer: &mut Tracer) {
        self.state.trace(tracer);
        if let (CoroutineStatus::Suspended, Some(context)) = (self.status(), self.context.get()) {
            // SAFETY: it is in `suspend`, which captured the registers.
            unsafe { self.registers.get().trace(context.stack.base, tracer) };
        }
    }
}

impl Stacks {
    /// Unwinds the suspended coroutines that are dead, while all that their frames borrow is intact.
    pub fn unwind_coroutines(&self, major: bool, is_live: impl Fn(usize) -> bool) {
        let first = if major { 0 } else { self.old_started.get() };
        let is_over = |coroutine: &mut Gc<Coroutine>| {
            coroutine.status() == CoroutineStatus::Finished || !is_live(Gc::address(*coroutine))
        };
        let over: Vec<_> = self
            .started
            .borrow_mut()
            .extract_if(first.., is_over)
            .collect();
        self.old_started.set(self.started.borrow().len());
        for coroutine in over {
            coroutine.abandon();
        }
    }
}

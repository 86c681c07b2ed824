//! Stackful coroutines, as heap values.
//!
//! Invariant: a suspended or [parked](super::Task::park) coroutine's stack is traced from its cell,
//! whose card is dirtied whenever it suspends. The stack of any other that is running or waiting is a
//! root, like the engine's own.
#![allow(unsafe_code)]

use super::anchor::{outside_regions, scanned};
use super::fiber::{Fiber, Position, View};
use super::{Duty, Stacks};
use crate::heap::{ExternalBytes, Gc, HeapState, Trace, Tracer, write_barrier};
use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How many coroutines may wait for one another.
const DEEPEST_NESTING: usize = 200;

/// How much of its stack a coroutine may use before a poll takes notice.
const FIRST_REACH: usize = 16 * 1024;

/// The payload of the panic that unwinds an abandoned coroutine.
struct Abandoned;

/// Where a coroutine is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineStatus {
    /// It has never been resumed, and has no stack.
    Fresh,
    /// It is in [`Coroutine::suspend`].
    Suspended,
    /// It is the one that is running.
    Running,
    /// It has resumed another and waits for that, or it waits with its [task](super::Task).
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
    /// It has run, and meanwhile the [task](super::Task) of its resumer was cancelled. The resumer
    /// should unwind.
    #[error("the call was cancelled")]
    Cancelled,
}

/// [`Coroutine::suspend`] was called on the engine's own stack, or under a host's call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no coroutine is running")]
pub struct NotInCoroutine;

/// A computation with a stack of its own, which it can leave at any depth and come back to.
///
/// No values pass through a switch: both sides share the cell given to [`Coroutine::new`]. One that
/// dies while suspended has its Rust frames unwound, and runs no guest code.
///
/// That happens in a later collection, in the middle of whatever else is running. So a destructor
/// on its stack may free what it owns, but must not restore state that other stacks share. Save
/// and restore such state around [`Coroutine::resume`] instead.
///
/// Coroutines share address space, and the frames of one that is not running may be moved away and
/// back. So nothing outside a coroutine may borrow its locals across a switch, as a scoped thread
/// would.
pub struct Coroutine {
    state: Gc<()>,
    body: fn(Gc<()>),
    status: Cell<CoroutineStatus>,
    /// Whether its frames may own something that has to be dropped.
    needs_unwinding: Cell<bool>,
    /// Whether it has been resumed only to be unwound.
    is_abandoned: Cell<bool>,
    /// While it is parked: the coroutine that it has resumed, which is parked too.
    parked_callee: Cell<Option<Gc<Coroutine>>>,
    /// Whether it is a task that has been cancelled.
    pub(super) is_cancelled: Cell<bool>,
    pub(super) fiber: Fiber,
    frames: ExternalBytes,
}

thread_local! {
    /// A panic on its way from a coroutine to its resumer.
    static PANIC: Cell<*mut Box<dyn Any + Send>> = const { Cell::new(std::ptr::null_mut()) };
}

impl Coroutine {
    /// A coroutine that calls `body(state)` when it is first resumed. It keeps `state` alive.
    pub fn new<T>(state: Gc<T>, body: fn(Gc<T>)) -> Gc<Coroutine> {
        let this = Gc::new(Coroutine {
            state: Gc::erase(state),
            // SAFETY: all thin `Gc`s are passed alike, and it is called only with `state`.
            body: unsafe { std::mem::transmute::<fn(Gc<T>), fn(Gc<()>)>(body) },
            status: Cell::new(CoroutineStatus::Fresh),
            needs_unwinding: Cell::new(true),
            is_abandoned: Cell::new(false),
            parked_callee: Cell::new(None),
            is_cancelled: Cell::new(false),
            fiber: Fiber::new(),
            frames: ExternalBytes::new(0),
        });
        this.fiber.coroutine.set(Some(this));
        this.fiber.guest_coroutine.set(Some(this));
        this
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
        HeapState::open().stacks.coroutine.get()
    }

    /// The running coroutine, then the one that has resumed it, and so on.
    pub fn active() -> Vec<Gc<Coroutine>> {
        let fibers = HeapState::open().stacks.active();
        fibers.map_while(|it| it.guest_coroutine.get()).collect()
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
    #[inline(always)]
    pub fn resume(&self) -> Result<CoroutineStatus, ResumeError> {
        let heap = HeapState::current();
        match self.status() {
            CoroutineStatus::Running | CoroutineStatus::Waiting => return Err(ResumeError::Active),
            CoroutineStatus::Finished => return Err(ResumeError::Finished),
            _ if heap.stacks.depth.get() >= DEEPEST_NESTING => return Err(ResumeError::TooDeep),
            CoroutineStatus::Fresh => self.start(heap)?,
            CoroutineStatus::Suspended => {}
        }
        // It is inlined, because the processor mispredicts each return that follows a switch.
        outside_regions(
            #[inline(always)]
            || self.switch_into(heap),
        );
        match self.status() {
            CoroutineStatus::Waiting => self.park_behind(heap),
            status => Ok(status),
        }
    }

    /// It has parked, so its resumer does the same, and lets it go on afterwards.
    #[cold]
    #[inline(never)]
    fn park_behind(&self, heap: &HeapState) -> Result<CoroutineStatus, ResumeError> {
        let resumer = (heap.stacks.running().coroutine.get()).expect("a task lies below");
        while self.is_parked() {
            resumer.parked_callee.set(self.fiber.coroutine.get());
            resumer.park();
            resumer.parked_callee.set(None);
            outside_regions(|| self.switch_into(heap));
        }
        let is_cancelled = |it: &Fiber| it.coroutine.get().is_some_and(|it| it.is_cancelled.get());
        match heap.stacks.innermost_root().is_some_and(is_cancelled) {
            true => Err(ResumeError::Cancelled),
            false => Ok(self.status()),
        }
    }

    /// Leaves this coroutine, which is running, as one step towards suspending its task.
    pub(super) fn park(&self) {
        self.needs_unwinding.set(true);
        self.leave(match self.fiber.guest_coroutine.get() {
            Some(_) => CoroutineStatus::Waiting,
            None => CoroutineStatus::Suspended,
        });
    }

    #[inline]
    fn is_parked(&self) -> bool {
        self.status() == CoroutineStatus::Waiting && self.fiber.caller.get().is_null()
    }

    /// Whether it has frames, and is not among the engine's active stacks.
    #[inline]
    fn is_set_aside(&self) -> bool {
        self.status() == CoroutineStatus::Suspended || self.is_parked()
    }

    /// Leaves the running coroutine for its resumer, and returns when it is next resumed.
    #[inline]
    pub fn suspend() -> Result<(), NotInCoroutine> {
        let is_free = |it: &Gc<Coroutine>| it.fiber.duties.get() & Duty::Hosting as u8 == 0;
        let this = Coroutine::current().filter(is_free).ok_or(NotInCoroutine)?;
        this.leave(CoroutineStatus::Suspended);
        Ok(())
    }

    #[inline(always)]
    fn leave(&self, status: CoroutineStatus) {
        outside_regions(
            #[inline(always)]
            || self.switch_out(status),
        );
        if self.is_abandoned.get() {
            resume_unwind(Box::new(Abandoned));
        }
    }

    /// Finishes a fresh or suspended coroutine without running any more of its guest code. Its Rust
    /// frames are unwound, unless that is skipped. Any other coroutine is left as it is.
    pub fn abandon(&self) {
        if !self.is_parked() {
            self.discard();
        }
    }

    /// Like [`Coroutine::abandon`], also for a parked one.
    #[inline(never)]
    fn discard(&self) {
        if self.is_set_aside() && self.needs_unwinding.get() {
            self.is_abandoned.set(true);
            // Its frames may catch the panic, and suspend again.
            while self.is_set_aside() {
                outside_regions(|| self.switch_into(HeapState::current()));
            }
        } else if matches!(
            self.status(),
            CoroutineStatus::Fresh | CoroutineStatus::Suspended
        ) {
            self.finish();
        }
    }

    /// The newest link and `Machine::exit_sp` of a coroutine's stack, or with `None` of the engine's
    /// own, and how to read that stack. The link is null for a stack without activations.
    #[doc(hidden)]
    pub fn activations(
        target: Option<Gc<Coroutine>>,
    ) -> (*const crate::compilation::hook::Link, usize, View) {
        let heap = HeapState::current();
        let fiber = match &target {
            None => heap.stacks.innermost_root(),
            Some(coroutine) => match coroutine.status() {
                CoroutineStatus::Fresh | CoroutineStatus::Finished => None,
                _ => Some(&coroutine.fiber),
            },
        };
        let (position, view) = fiber.map_or((Position::EMPTY, View::EMPTY), |it| heap.locate(it));
        (position.top, position.exit_sp, view)
    }

    /// Has the stack of a suspended coroutine traced again, after a frame on it has been written to.
    #[doc(hidden)]
    #[inline]
    pub fn remember(&self) {
        write_barrier(std::ptr::from_ref(self) as usize);
    }

    #[inline(never)]
    fn start(&self, heap: &HeapState) -> Result<(), ResumeError> {
        let stacks = &heap.stacks;
        let home = stacks.pool.choose_shared(stacks.bytes);
        let home = home.map_err(|_| ResumeError::OutOfMemory)?;
        (self.fiber.limit).set(home.poll_limit.max(home.base - FIRST_REACH));
        self.fiber.settle_in(home);
        self.fiber.prepare(Coroutine::main);
        (stacks.started.borrow_mut()).push(std::ptr::from_ref(self) as usize);
        Ok(())
    }

    /// The first function on each coroutine's stack.
    extern "C" fn main() -> ! {
        let running = HeapState::current().stacks.running();
        let this = running.coroutine.get().expect("a coroutine is starting");
        let body = AssertUnwindSafe(|| scanned(|| (this.body)(this.state)));
        if let Err(payload) = catch_unwind(body)
            && !payload.is::<Abandoned>()
        {
            PANIC.set(Box::into_raw(Box::new(payload)));
        }
        this.fiber.discard_frames();
        this.switch_out(CoroutineStatus::Finished);
        unreachable!("a finished coroutine was resumed")
    }

    /// Runs it until it switches out. No region is open.
    #[inline(always)]
    fn switch_into(&self, heap: &HeapState) {
        let (stacks, resumer) = (&heap.stacks, heap.stacks.running());
        let set_resumer = |status| resumer.coroutine.get().map(|it| it.status.set(status));
        set_resumer(CoroutineStatus::Waiting);
        self.status.set(CoroutineStatus::Running);
        self.fiber.caller.set(resumer);
        stacks.depth.update(|depth| depth + 1);
        heap.pause(resumer);
        heap.go_on_with(&self.fiber);
        // SAFETY: the resumer is running, and this coroutine was fresh or suspended.
        unsafe { resumer.switch_to(&self.fiber) };
        heap.pause(&self.fiber);
        heap.go_on_with(resumer);
        stacks.depth.update(|depth| depth - 1);
        self.fiber.caller.set(std::ptr::null());
        set_resumer(CoroutineStatus::Running);
        // The resumer may have moved into the same home, below these frames.
        if !self.fiber.is_in_home_of(resumer.lender()) {
            // SAFETY: no other fiber has frames in the home.
            unsafe { stacks.trim(&self.fiber, self.fiber.stack_pointer.get()) };
        }
        match self.status() {
            CoroutineStatus::Finished => self.finish(),
            _ => self.note_suspension(heap),
        }
    }

    #[inline(always)]
    fn switch_out(&self, status: CoroutineStatus) {
        self.status.set(status);
        // SAFETY: this coroutine is running, so its resumer is paused in `switch_into`.
        unsafe { self.fiber.switch_to(&*self.fiber.caller.get()) };
    }

    #[inline(always)]
    fn note_suspension(&self, heap: &HeapState) {
        if self.fiber.used_bytes() > FIRST_REACH {
            self.count_frames();
        }
        if self.fiber.duties.get() != 0 {
            // The finalisers that it was running are left to the next poll.
            heap.request_poll();
        }
        self.remember();
    }

    /// Counts the memory of its frames towards the heap. Callers skip this for shallow frames that
    /// are in place, because the home that holds them takes that memory in any case.
    #[inline]
    pub(super) fn count_frames(&self) {
        let in_place = usize::from(self.fiber.is_in_place()) * self.fiber.used_bytes();
        self.frames.set(self.fiber.evicted_bytes().max(in_place));
    }

    #[inline(never)]
    fn finish(&self) {
        self.status.set(CoroutineStatus::Finished);
        self.fiber.vacate();
        self.frames.set(0);
        if !PANIC.get().is_null() {
            // SAFETY: `main` has just left the box there.
            resume_unwind(*unsafe { Box::from_raw(PANIC.take()) });
        }
    }
}

// SAFETY: the module's invariant. The fiber's reference to its coroutine is to this cell itself.
unsafe impl Trace for Coroutine {
    fn trace(&self, tracer: &mut Tracer) {
        self.state.trace(tracer);
        if self.is_set_aside() {
            self.parked_callee.get().trace(tracer);
            HeapState::current().trace_fiber(&self.fiber, tracer);
        }
    }
}

impl Stacks {
    /// Finishes a coroutine that the collector has found dead.
    pub fn abandon_dead(&self, coroutine: Gc<Coroutine>) {
        let must_run = coroutine.is_set_aside() && coroutine.needs_unwinding.get();
        // An engine that is being dropped is not entered, and so has no stack to switch from.
        match self.running.get().is_null() && must_run {
            true => HeapState::current().run_on_own_stack(|| coroutine.discard()),
            false => coroutine.discard(),
        }
    }
}

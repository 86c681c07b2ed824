//! Which of an engine's stacks is running, which others wait for it, and their limits.
//!
//! Invariant: every stack of an engine that holds live frames is running, is among the callers of
//! the running one, or belongs to a suspended coroutine.
//!
//! `Machine::stack_limit` is the running stack's limit, unless a poll has been requested. A request
//! stores `usize::MAX`, and stands for as long as the bits above those of an address are set.
#![allow(unsafe_code)]

use super::anchor::{Anchors, outside_regions, scanned, without_region};
use super::fiber::{Fiber, Position, View};
use super::home::{Pool, RESIDENT_MARGIN, WARM_REACH};
use super::roots::{ValueType, trace_stack};
use super::{Coroutine, Held};
use crate::compilation::declared::start_checking;
use crate::heap::{Cohorts, Gc, HeapState, Trace, Tracer};
use perigord_platform::processor::{call_on_stack, stack_pointer, store_address_bits};
use std::cell::{Cell, RefCell};
use std::io;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::Ordering;

/// How much of an engine's own stack may be used before a poll takes notice.
const FIRST_ENGINE_REACH: usize = 1 << 20;

/// A stack's *reach* is how much of it may be used before a poll takes notice. A poll that finds less
/// than this margin left doubles the reach.
const REACH_MARGIN: usize = 8 * 1024;

/// The number of calls on a stack is limited to its size divided by this. Compiled frames can be so
/// small that unwinding a stack full of them would take many seconds.
const BYTES_PER_CALL: usize = 512;

/// About the least stack that a guest call takes, where a function is inlined into itself.
const BYTES_PER_INLINED_CALL: usize = 16;

/// Calls are counted only in a stack that has reached this far.
const COUNTED_REACH: usize = 1 << 20;

/// Room for more words of an evicted stack than this is not kept for the next.
const LARGEST_SPARE_WORDS: usize = 1 << 16;

/// Guest code that something other than the guest has called. The first two must not be started again
/// inside themselves.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    HandlingOverflow = 1,
    Finalizing = 2,
    /// Serving a host whose frames lie on the same stack.
    Hosting = 4,
}

pub(crate) struct Stacks {
    /// Null unless the engine is entered.
    pub(super) running: Cell<*const Fiber>,
    /// The running stack's coroutine, unless that is a task's.
    pub(super) coroutine: Cell<Option<Gc<Coroutine>>>,
    /// The running stack's limit.
    limit: Cell<usize>,
    /// How many coroutines are running or waiting for another.
    pub(super) depth: Cell<usize>,
    /// How large each stack may become.
    pub(super) bytes: usize,
    pub(super) pool: Rc<Pool>,
    /// Known once the engine has a function.
    pub values: Cell<Option<ValueType>>,
    /// The coroutines that have a stack, or had one at the last collection.
    pub started: RefCell<Cohorts>,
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
    /// Fails unless there is a stack on which to enter the engine.
    pub fn new(bytes: usize) -> io::Result<Stacks> {
        let pool = Pool::of_this_thread();
        pool.give_back(pool.take_private(bytes)?);
        Ok(Stacks {
            running: Cell::new(std::ptr::null()),
            coroutine: Cell::new(None),
            limit: Cell::new(0),
            depth: Cell::new(0),
            bytes,
            pool,
            values: Cell::new(None),
            started: RefCell::default(),
        })
    }

    /// The running stack, and then each that waits for the one before.
    pub(super) fn active(&self) -> impl Iterator<Item = &Fiber> {
        // SAFETY: a fiber lasts for as long as it runs or waits.
        let follow = |next: *const Fiber| unsafe { next.as_ref() };
        std::iter::successors(follow(self.running.get()), move |it| {
            follow(it.caller.get())
        })
    }

    #[inline]
    pub(super) fn running(&self) -> &Fiber {
        self.active().next().expect("the engine is not entered")
    }

    /// The nearest active stack that is no guest coroutine's: the engine's own, or a task's.
    pub(super) fn innermost_root(&self) -> Option<&Fiber> {
        self.active().find(|it| it.guest_coroutine.get().is_none())
    }

    /// Runs `body` with the running stack marked. If that stack is suspended, the mark goes with it.
    pub fn doing<R>(&self, duty: Duty, body: impl FnOnce() -> R) -> R {
        Coroutine::require_unwinding();
        let duties = &self.running().duties;
        let before = duties.replace(duties.get() | duty as u8);
        let _unmark = Finally(|| duties.set(before));
        body()
    }

    /// Whether the running stack is in the middle of `duty`.
    pub fn is_doing(&self, duty: Duty) -> bool {
        self.running().duties.get() & duty as u8 != 0
    }

    /// Whether the running stack is, or one that waits for it.
    pub fn is_any_doing(&self, duty: Duty) -> bool {
        self.active().any(|it| it.duties.get() & duty as u8 != 0)
    }

    /// Returns to the system what deep recursion has left behind on the running stack, and in the
    /// warm home if nothing has needed that lately.
    pub fn release_idle_memory(&self) {
        let heap = HeapState::current();
        let fiber = self.running();
        fiber.limit.set(self.limit.get());
        // SAFETY: this runs on that stack.
        unsafe { self.trim(fiber, stack_pointer()) };
        heap.move_limit(fiber.limit.get());
        if !self.pool.is_warm_in_demand.take() {
            self.pool.cool_down();
        }
    }

    /// Gives back the depths of a fiber's home, if the thread holds too much of such memory.
    ///
    /// # Safety
    /// Nothing in the home below `stack_pointer` is in use.
    #[inline(always)]
    pub(super) unsafe fn trim(&self, fiber: &Fiber, stack_pointer: usize) {
        let home = fiber.home();
        let (reach, kept) = (
            home.base - fiber.limit.get(),
            home.base - stack_pointer + RESIDENT_MARGIN,
        );
        self.pool.note_reach(home, reach);
        let has_gone_deep =
            reach >= WARM_REACH.start.max(4 * kept) && fiber.coroutine.get().is_some();
        if fiber.duties.get() & Duty::HandlingOverflow as u8 == 0
            && (has_gone_deep && self.pool.keep_warm(home)
                // SAFETY: the caller's promise.
                || self.pool.is_over_budget(home) && unsafe { self.pool.release_below(home, stack_pointer) })
        {
            fiber.limit.set(home.poll_limit.max(home.base - kept));
        }
    }
}

impl HeapState {
    /// Where the running stack is. Only right while this heap is current.
    #[inline(always)]
    fn position(&self) -> Position {
        Position {
            top: self.machine.top.get(),
            exit_sp: self.machine.exit_sp.get(),
            anchors: Anchors::current(),
        }
    }

    /// Where one of this engine's stacks is, and how to read it.
    pub(super) fn locate(&self, fiber: &Fiber) -> (Position, View) {
        match std::ptr::eq(fiber, self.stacks.running.get()) {
            true => (self.position(), fiber.running_view()),
            false => (fiber.position.get(), fiber.view()),
        }
    }

    /// Tells the running stack from others that run at the same addresses.
    #[doc(hidden)]
    pub fn running_view(&self) -> View {
        self.stacks.running().running_view()
    }

    /// Traces the stacks that are running or waiting. No region is open.
    pub(crate) fn trace_active_stacks(&self, tracer: &mut Tracer) {
        for fiber in self.stacks.active() {
            fiber.coroutine.get().trace(tracer);
            self.trace_fiber(fiber, tracer);
        }
    }

    pub(super) fn trace_fiber(&self, fiber: &Fiber, tracer: &mut Tracer) {
        let (stacks, mut room) = (&self.stacks, self.stacks.pool.spare_words.take());
        let (position, view) = match std::ptr::eq(fiber, stacks.running.get()) {
            true => self.locate(fiber),
            false => (fiber.position.get(), fiber.view_in(&mut room)),
        };
        // SAFETY: every stack closes its region before it is left, or the heap is collected.
        unsafe { trace_stack(position, view, stacks.values.get(), tracer) };
        if room.capacity() <= LARGEST_SPARE_WORDS {
            stacks.pool.spare_words.set(room);
        }
    }

    /// Records in the running stack's fiber what switches with it.
    #[inline(always)]
    pub(super) fn pause(&self, fiber: &Fiber) {
        fiber.position.set(self.position());
        fiber.limit.set(self.stacks.limit.get());
    }

    /// Records that `fiber` is about to run, or has just come back.
    #[inline(always)]
    pub(super) fn go_on_with(&self, fiber: &Fiber) {
        let position = fiber.position.get();
        self.machine.top.set(position.top);
        self.machine.exit_sp.set(position.exit_sp);
        position.anchors.install();
        self.stacks.running.set(fiber);
        self.stacks.pool.running.set(fiber);
        self.stacks.coroutine.set(fiber.guest_coroutine.get());
        self.move_limit(fiber.limit.get());
    }

    #[inline]
    fn move_limit(&self, limit: usize) {
        // A poll that follows these narrow stores has to wait for them, and an engine that is entered
        // again and again has the same limit each time.
        if self.stacks.limit.replace(limit) != limit {
            store_address_bits(&self.machine.stack_limit, limit);
        }
    }
}

/// An engine's own stack, for as long as the engine is entered on it.
struct Entered<'a> {
    heap: &'a HeapState,
    fiber: ManuallyDrop<Box<Fiber>>,
    /// The stack that the thread was running on, or null for the host's.
    outer: *const Fiber,
    outer_anchors: Anchors,
    was_checking: bool,
}

impl<'a> Entered<'a> {
    #[inline(always)]
    fn new(heap: &'a HeapState) -> Entered<'a> {
        let (stacks, outer) = (&heap.stacks, heap.stacks.pool.running.get());
        let fiber = stacks.pool.take_private(stacks.bytes);
        let fiber = ManuallyDrop::new(fiber.expect("no address space for the engine's stack"));
        let home = fiber.home();
        (fiber.limit).set(home.poll_limit.max(home.base - FIRST_ENGINE_REACH));
        fiber.position.set(Position::EMPTY);
        fiber.caller.set(stacks.running.get());
        fiber.lender.set(stacks.pool.movable());
        let outer_anchors = Anchors::current();
        heap.go_on_with(&fiber);
        Entered {
            heap,
            fiber,
            outer,
            outer_anchors,
            was_checking: start_checking(heap.is_under_stress()),
        }
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Entered<'_> {
    /// It is called once.
    #[inline(always)]
    fn leave(&mut self) {
        let stacks = &self.heap.stacks;
        // SAFETY: the fiber is taken only here. The call has left its stack, and a caller waits for it.
        unsafe {
            let fiber = ManuallyDrop::take(&mut self.fiber);
            fiber.limit.set(stacks.limit.get());
            stacks.trim(&fiber, fiber.home().base);
            match fiber.caller.get().as_ref() {
                Some(caller) => self.heap.go_on_with(caller),
                None => stacks.running.set(std::ptr::null()),
            }
            stacks.pool.give_back(fiber);
        }
        stacks.pool.running.set(self.outer);
        self.outer_anchors.install();
        start_checking(self.was_checking);
    }
}

#[doc(hidden)]
impl HeapState {
    /// Runs `body` with this heap current, on a stack of its own. If it is current already, just
    /// calls it.
    ///
    /// The collector does not see the caller's stack, so references that `body` borrows from there,
    /// or returns, need a `Root`.
    pub fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        match self.is_current() {
            true => self.opened(|| scanned(body)),
            false => self.run_on_own_stack(|| scanned(body)),
        }
    }

    /// Like `enter`, but no region is open in `body`, and the stack cannot be suspended under it.
    #[inline(always)]
    pub(crate) fn enter_for_host<R>(&self, body: impl FnOnce() -> R) -> R {
        // Each layer would copy a large closure that is passed by value.
        let mut body = Some(body);
        let body = || body.take().expect("it is called once")();
        if !self.is_current() {
            return self.run_on_own_stack(body);
        }
        let duties = &self.stacks.running().duties;
        let before = duties.replace(duties.get() | Duty::Hosting as u8);
        let _unmark = Finally(|| duties.set(before));
        self.opened(|| outside_regions(body))
    }

    /// Runs `body` with this heap current and no region open. Another engine may be running.
    #[inline(always)]
    pub(super) fn run_on_own_stack<R>(&self, body: impl FnOnce() -> R) -> R {
        match HeapState::try_current().filter(|it| !it.stacks.running.get().is_null()) {
            Some(outer) => self.interrupt_other(outer, body),
            None => self.switch_to_own_stack(body),
        }
    }

    #[cold]
    #[inline(never)]
    fn interrupt_other<R>(&self, outer: &HeapState, body: impl FnOnce() -> R) -> R {
        // `body` may fork, and only the innermost engine is told of that.
        let _watch = Finally(|| outer.watch_alarms());
        without_region(Held::NOTHING, || {
            outer.pause(outer.stacks.running());
            self.switch_to_own_stack(body)
        })
    }

    #[inline(always)]
    fn switch_to_own_stack<R>(&self, body: impl FnOnce() -> R) -> R {
        let entered = Entered::new(self);
        let unrecorded = Cell::new(0);
        // SAFETY: the fiber that the thread was running on lasts for as long as this call.
        let outer = unsafe { entered.outer.as_ref() };
        let line = outer.map_or(&unrecorded, |it| &it.stack_pointer);
        let (running, stack) = (
            outer.map(|it| &it.home().stack),
            &entered.fiber.home().stack,
        );
        // SAFETY: nothing else uses the home.
        let result = self.as_current(|| unsafe { call_on_stack(line, running, stack, body) });
        // The destructor, which does the same, is never inlined.
        ManuallyDrop::new(entered).leave();
        result
    }

    /// Whether the next poll takes its slow path, however little stack is in use.
    #[inline(always)]
    pub fn is_poll_requested(&self) -> bool {
        (self.machine.stack_limit.load(Ordering::Relaxed) as isize) < 0
    }

    /// The running stack's limit, whether or not a poll has been requested.
    #[inline]
    pub fn stack_limit(&self) -> usize {
        self.stacks.limit.get()
    }

    /// The lowest address that any guest frame may reach: the middle of the headroom.
    pub(crate) fn stack_floor(&self) -> usize {
        let home = self.stacks.running().home();
        home.poll_limit - home.headroom / 2
    }

    /// Moves the running stack's limit, as for the handler of a stack overflow. It stays within the
    /// upper half of the headroom.
    pub fn set_stack_limit(&self, limit: usize) {
        self.move_limit(limit.max(self.stack_floor()));
    }

    /// Follows a stack overflow at `limit`. Calls are counted only when the reach grows, and the next
    /// deep recursion may be compiled, with many more calls in the same space. So the reach starts afresh.
    pub(crate) fn retract_reach(&self, limit: usize) {
        let home = self.stacks.running().home();
        self.stacks.pool.note_reach(home, home.base - limit);
        self.move_limit(limit.max(home.base.saturating_sub(COUNTED_REACH)));
    }

    /// Whether the stack pointer is below [`HeapState::stack_limit`], which cannot move any further.
    #[inline]
    pub fn is_stack_exhausted(&self) -> bool {
        if stack_pointer() < self.stack_limit() + REACH_MARGIN {
            self.reach_further();
        }
        stack_pointer() < self.stack_limit()
    }

    #[cold]
    fn reach_further(&self) {
        let home = self.stacks.running().home();
        let reach = home.base - self.stack_limit();
        let most_calls = (home.base - home.poll_limit) / BYTES_PER_CALL;
        if self.stack_limit() <= home.poll_limit {
            return;
        }
        let needed = home.base - stack_pointer() + REACH_MARGIN;
        let mut further = needed.max(2 * reach).next_power_of_two();
        if reach >= COUNTED_REACH {
            let calls = crate::execution::walk::count_calls(most_calls + 1);
            let Some(calls_left) = most_calls.checked_sub(calls) else {
                return;
            };
            // The calls to come may be inlined, and take far less stack than those so far. If the reach
            // just doubled, millions too many could start before the next count.
            let step = (calls_left * BYTES_PER_INLINED_CALL).max(COUNTED_REACH);
            further = further.min(needed.max(reach) + step.next_multiple_of(COUNTED_REACH));
        }
        self.move_limit(home.poll_limit.max(home.base.saturating_sub(further)));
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
}

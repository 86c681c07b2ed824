//! The heap itself, and the thread's pointer to the one whose engine is running.
//!
//! Invariant: the current heap is null or alive, because only a scope that borrows a heap makes it
//! current, and that scope restores the previous one on every way out.
#![allow(unsafe_code)]

use super::alarm::Alarms;
use super::allocate::Cursor;
use super::class::CLASS_COUNT;
use super::cohorts::Cohorts;
use super::collect::{Collection, Pause};
use super::effort::Effort;
use super::finalize::Finalizers;
use super::limit::Limit;
use super::loan::Loans;
use super::policy::Policy;
use super::quarantine::Quarantine;
use super::roots::Roots;
use super::space::Space;
use super::tracer::Worklists;
use super::weak_set::Purgeable;
use crate::compilation::hook::Machine;
use crate::stack::{DEFAULT_STACK_BYTES, Stacks};
use std::cell::{Cell, RefCell};
use std::io;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;

thread_local! {
    static CURRENT: Cell<*const HeapState> = const { Cell::new(std::ptr::null()) };
}

/// How to make a [`Heap`](super::Heap).
#[derive(Clone, Debug)]
pub struct HeapOptions {
    /// The most bytes that may survive a full collection without ending the run.
    pub limit: Option<usize>,
    /// Collect very often, poison dead cells and check the heap.
    pub stress: bool,
    /// The size of the engine's stack, and of each coroutine's.
    pub stack_bytes: usize,
    /// Whether its addresses may serve the next heap as soon as it is dropped.
    pub may_recycle: bool,
}

impl Default for HeapOptions {
    fn default() -> Self {
        HeapOptions {
            limit: None,
            stress: false,
            stack_bytes: DEFAULT_STACK_BYTES,
            may_recycle: false,
        }
    }
}

/// An engine's heap and stacks. Languages reach it through [`Heap`](super::Heap), which documents
/// the methods that they share.
#[doc(hidden)]
#[repr(C)]
pub struct HeapState {
    /// Comes first, so that the address of a heap is that of its machine.
    #[doc(hidden)]
    pub machine: Machine,
    pub(super) cards: *mut u8,
    pub(super) cursors: [Cursor; CLASS_COUNT],
    pub(crate) stacks: Stacks,
    pub(crate) alarms: Alarms,
    pub(super) limit: Limit,
    pub(super) policy: Policy,
    pub(super) roots: Roots,
    pub(super) loans: Loans,
    /// The cells that have a destructor.
    pub(super) destructors: RefCell<Cohorts>,
    /// The sets that may still have dead members.
    pub(super) unpurged_sets: RefCell<Vec<Rc<dyn Purgeable>>>,
    /// The collection in progress, between its pauses.
    pub(super) collection: RefCell<Option<Collection>>,
    pub(super) finalizers: Finalizers,
    pub(super) worklists: Cell<Worklists>,
    pub(super) space: RefCell<Space>,
    _pinned: PhantomPinned,
}

impl HeapState {
    /// Reserves the first few megabytes of address space for a heap, and takes next to no memory.
    ///
    /// # Safety
    /// Once the heap has been entered, it stays at its address until it is dropped.
    #[doc(hidden)]
    pub unsafe fn new(options: &HeapOptions) -> io::Result<HeapState> {
        let is_checked = cfg!(debug_assertions) || options.stress;
        let quarantine = is_checked.then(|| Quarantine::new(options.stress));
        let space = Space::new(quarantine, options.may_recycle)?;
        let limit = Limit::new(options.limit);
        let stacks = Stacks::new(options.stack_bytes)?;
        Ok(HeapState {
            machine: Machine {
                stack_limit: AtomicUsize::new(0),
                exit_sp: Cell::new(0),
                top: Cell::new(std::ptr::null()),
                reserved: Default::default(),
                context: Cell::new(std::ptr::null()),
            },
            cards: space.cards.start() as *mut u8,
            cursors: std::array::from_fn(|_| Cursor::default()),
            stacks,
            alarms: Alarms::default(),
            policy: Policy::new(options, &limit),
            limit,
            roots: Roots::default(),
            loans: Loans::default(),
            destructors: RefCell::default(),
            unpurged_sets: RefCell::default(),
            collection: RefCell::default(),
            finalizers: Finalizers::default(),
            worklists: Cell::default(),
            space: RefCell::new(space),
            _pinned: PhantomPinned,
        })
    }

    /// A heap without an engine, for tests.
    #[doc(hidden)]
    pub fn standalone(options: &HeapOptions) -> Pin<Box<HeapState>> {
        // SAFETY: it is pinned at once.
        Box::pin(unsafe { HeapState::new(options) }.expect("no address space for a heap"))
    }

    /// The heap of the engine that is running on this thread. The caller does not keep the reference
    /// after it returns.
    ///
    /// # Panics
    /// If none is.
    #[inline(always)]
    pub fn current<'a>() -> &'a HeapState {
        match HeapState::try_current() {
            Some(heap) => heap,
            None => no_engine(),
        }
    }

    /// The heap of the engine that is running on this thread, if any is.
    #[inline(always)]
    #[doc(hidden)]
    pub fn try_current<'a>() -> Option<&'a HeapState> {
        // SAFETY: the module's invariant.
        unsafe { CURRENT.get().as_ref() }
    }

    /// Whether this heap's engine is the one that is running.
    #[doc(hidden)]
    #[inline]
    pub fn is_current(&self) -> bool {
        std::ptr::eq(CURRENT.get(), self)
    }

    /// Runs `body` with this heap current, on whichever stack is in use.
    #[inline(always)]
    pub(crate) fn as_current<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Restore(*const HeapState);
        impl Drop for Restore {
            #[inline(always)]
            fn drop(&mut self) {
                CURRENT.with(|current| current.set(self.0));
            }
        }
        let _restore = Restore(CURRENT.with(|current| current.replace(self)));
        self.opened(body)
    }
}

impl Drop for HeapState {
    fn drop(&mut self) {
        let mut pause = Pause::new(Effort::UNLIMITED);
        self.as_current(|| {
            self.stacks.started.borrow_mut().doubt(true);
            self.unwind_coroutines(&mut pause.effort, |_| false);
            self.destructors.borrow_mut().doubt(true);
            self.run_destructors(&mut pause, |_| false);
        });
        self.cancel_alarms();
        self.loans.outlive(&mut self.space.get_mut().chunks);
        self.pass_memory_on();
        if let Some(panic) = pause.panic
            && !std::thread::panicking()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

/// The running engine's machine, which is also the start of its context, or null.
#[inline(always)]
pub fn current_machine() -> *const Machine {
    CURRENT.get().cast()
}

#[cold]
#[inline(never)]
pub(super) fn no_engine() -> ! {
    panic!("no Perigord engine is running on this thread")
}

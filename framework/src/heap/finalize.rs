//! What happens when a value dies: Rust destructors, and a guest language's finalisers.
//!
//! Invariant: the finalisers are in order of registration, and whatever precedes the index `old` has
//! survived a collection, so that a minor collection looks only at the rest.
#![allow(unsafe_code)]

use super::collect::Pause;
use super::record::TypeRecord;
use super::{Gc, HeapState, Tracer};
use crate::stack::{Duty, Held, scanned, without_region};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::catch_unwind;

#[derive(Clone, Copy)]
struct Finalizer {
    cell: Gc<()>,
    run: fn(Gc<()>),
}

impl Finalizer {
    fn new<T>(value: Gc<T>, run: fn(Gc<T>)) -> Finalizer {
        Finalizer {
            cell: Gc::erase(value),
            // SAFETY: all thin `Gc`s are passed alike, and it is called only with `value`.
            run: unsafe { std::mem::transmute::<fn(Gc<T>), fn(Gc<()>)>(run) },
        }
    }
}

#[derive(Default)]
pub(super) struct Finalizers {
    registered: RefCell<Vec<Finalizer>>,
    old: Cell<usize>,
    /// Those whose cells the collection in progress has found dead. They become due when it has
    /// marked all that those cells refer to.
    resurrected: RefCell<Vec<Finalizer>>,
    due: RefCell<VecDeque<Finalizer>>,
    /// These become due at the next full collection, whether or not their cells are dead.
    awaiting_full: RefCell<Vec<Finalizer>>,
    closed: Cell<bool>,
}

impl Finalizers {
    pub fn any_registered(&self) -> bool {
        !self.registered.borrow().is_empty()
    }

    /// Keeps alive the cells whose finalisers are due, or wait for a full collection. Once the
    /// collection `has_resurrected`, it is too late for cells that were registered since, too.
    pub fn trace_waiting(&self, has_resurrected: bool, tracer: &mut Tracer) {
        let (due, awaiting_full) = (self.due.borrow(), self.awaiting_full.borrow());
        let registered = self.registered.borrow();
        let late = registered[self.old.get()..].iter();
        let late = late.take_while(|_| has_resurrected);
        for finalizer in due.iter().chain(awaiting_full.iter()).chain(late) {
            tracer.visit_address(Gc::address(finalizer.cell));
        }
    }

    /// Queues the unmarked cells that have finalisers, and returns how many there are.
    pub fn resurrect(&self, major: bool, tracer: &mut Tracer) -> usize {
        let mut registered = self.registered.borrow_mut();
        let first = if major { 0 } else { self.old.get() };
        let is_dead = |finalizer: &mut Finalizer| !tracer.is_marked(Gc::address(finalizer.cell));
        let mut dead: Vec<_> = registered.extract_if(first.., is_dead).collect();
        if major {
            dead.append(&mut self.awaiting_full.borrow_mut());
        }
        self.old.set(registered.len());
        for finalizer in &dead {
            tracer.visit_address(Gc::address(finalizer.cell));
        }
        let count = dead.len();
        self.resurrected.replace(dead);
        count
    }

    /// Makes their finalisers due, newest first. Returns whether there were any.
    pub fn make_resurrected_due(&self) -> bool {
        let dead = self.resurrected.take();
        self.due.borrow_mut().extend(dead.iter().rev());
        !dead.is_empty()
    }
}

impl HeapState {
    pub fn add_finalizer<T>(&self, value: Gc<T>, finalizer: fn(Gc<T>)) {
        if self.finalizers.closed.get() {
            return;
        }
        let finalizer = Finalizer::new(value, finalizer);
        self.finalizers.registered.borrow_mut().push(finalizer);
        self.expect_weak_references();
    }

    pub fn after_full_collection<T>(&self, value: Gc<T>, run: fn(Gc<T>)) {
        let call = Finalizer::new(value, run);
        self.finalizers.awaiting_full.borrow_mut().push(call);
        self.expect_weak_references();
    }

    /// Whether [`Heap::run_finalizers`] has anything to do.
    pub(crate) fn has_due_finalizers(&self) -> bool {
        !self.finalizers.due.borrow().is_empty() && !self.is_finalizing()
    }

    pub fn is_finalizing(&self) -> bool {
        self.stacks.is_any_doing(Duty::Finalizing)
    }

    pub fn run_finalizers(&self) {
        assert!(
            self.is_current(),
            "finalisers run only while their heap is entered"
        );
        if self.has_due_finalizers() {
            self.run_due_finalizers();
        }
    }

    fn run_due_finalizers(&self) {
        let next = || self.finalizers.due.borrow_mut().pop_front();
        // Each finaliser gets a region of its own, so that none keeps the last one's value alive.
        let run_all = || {
            while let Some(finalizer) = next() {
                self.opened(|| scanned(|| (finalizer.run)(finalizer.cell)));
            }
        };
        (self.stacks).doing(Duty::Finalizing, || without_region(Held::NOTHING, run_all));
    }

    pub fn finalize_all(&self) {
        self.finalizers.closed.set(true);
        self.finalizers.old.set(0);
        self.finalizers.make_resurrected_due();
        let registered = self.finalizers.registered.take();
        self.finalizers
            .due
            .borrow_mut()
            .extend(registered.iter().rev());
        self.run_due_finalizers();
    }

    #[inline]
    pub(super) fn drop_when_dead(&self, cell: usize) {
        self.destructors.borrow_mut().push(cell);
    }

    /// Drops dead values until the effort is spent, and returns whether none is left. No dead cell has
    /// been reused or poisoned yet. If destructors panic, the rest still run.
    pub(super) fn run_destructors(
        &self,
        pause: &mut Pause,
        is_live: impl Fn(usize) -> bool,
    ) -> bool {
        let mut next = || (self.destructors.borrow_mut()).next_dead(&mut pause.effort, &is_live);
        while let Some(cell) = next() {
            // SAFETY: the value is intact and unreachable, and it has just left the list.
            let outcome = catch_unwind(|| unsafe { (TypeRecord::of(cell).drop)(cell) });
            pause.panic = pause.panic.take().or(outcome.err());
        }
        !self.destructors.borrow().has_doubts()
    }
}

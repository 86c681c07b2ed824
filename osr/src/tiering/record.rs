//! What the runtime remembers of one unit.
#![allow(unsafe_code)]

use crate::code::Code;
use crate::host;
use perigord::heap::{Gc, Trace, Tracer};
use perigord::hook::Unit;
use std::cell::{Cell, RefCell};

/// A collector cell that its unit keeps alive, made when the unit's countdown first expires.
pub(crate) struct Record {
    /// The current compilation, finished or not. Never a discarded one.
    code: Cell<Option<Gc<Code>>>,
    /// How many compilations have been discarded.
    pub(super) attempts: Cell<u32>,
    /// How many runs beyond its threshold it has been made to wait.
    pub(super) waited: Cell<u32>,
    /// Whether the unit stays in the interpreter for good.
    pub(super) is_abandoned: Cell<bool>,
    pub(super) inlining_budget: Cell<u32>,
    /// For a loop, how many entries in a row have found other tags than the code expects.
    pub(super) mismatches: Cell<u32>,
    /// For a loop, a bit for each tag that each slot has held at a compilation or a mismatch.
    pub(super) tags: RefCell<Vec<u64>>,
}

impl Record {
    /// The record of `unit`, which is made if need be.
    #[inline]
    pub(super) fn of(unit: &Unit) -> &Record {
        if unit.attachment.get() == 0 {
            Record::attach(unit);
        }
        // SAFETY: only `attach` writes the attachment, and the unit keeps that cell alive.
        unsafe { &*(unit.attachment.get() as *const Record) }
    }

    #[cold]
    fn attach(unit: &Unit) {
        let options = perigord_pe::evaluator::Options::default();
        let record = Gc::new(Record {
            code: Cell::new(None),
            attempts: Cell::new(0),
            waited: Cell::new(0),
            is_abandoned: Cell::new(false),
            inlining_budget: Cell::new(options.inlining_budget),
            mismatches: Cell::new(0),
            tags: RefCell::default(),
        });
        unit.attachment.set(std::ptr::from_ref(&*record) as usize);
        host::barrier(unit.attachment.as_ptr() as u64);
    }

    pub(super) fn code(&self) -> Option<Gc<Code>> {
        self.code.get()
    }

    pub(super) fn set_code(&self, code: Option<Gc<Code>>) {
        self.code.set(code);
        host::barrier(self.code.as_ptr() as u64);
    }
}

// SAFETY: `code` is its only reference, and `set_code` runs the barrier.
unsafe impl Trace for Record {
    fn trace(&self, tracer: &mut Tracer) {
        self.code.get().trace(tracer);
    }
}

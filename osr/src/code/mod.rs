//! Code objects: one compilation of one unit, from partial evaluation until no stack returns into it.
//!
//! Invariant: a [`Code`] is a collector cell that keeps its unit and every constant alive. Its unit
//! keeps it alive until it is discarded, and after that only return addresses do. Discarded code is
//! never entered again, and its activations leave it as soon as their calls return.

mod exits;
mod registry;

pub(crate) use exits::{Contents, Exits, MethodState};
pub(crate) use registry::Registry;

use crate::compilation::{Job, Summary};
use crate::deopt::FrameEdits;
use crate::host::{self, UnitPointer};
use crate::lower::Compiled;
use perigord::heap::{ExternalBytes, Heap, Trace, Tracer};
use perigord::hook::{Arity, Unit};
use perigord_x64::Installed;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// The entries that a compilation serves.
pub(crate) enum Specialization {
    /// Calls with so many arguments.
    Function(Arity),
    /// Frames of this function whose listed slots hold these tags.
    Loop {
        function: *const Unit,
        entry_tags: Vec<(u32, u64)>,
    },
}

/// Installed code, and how to leave it.
pub(crate) struct MachineCode {
    installed: Installed,
    /// Its `bytes` have been given up.
    pub(crate) compiled: Compiled,
    pub(crate) exits: Exits,
    _footprint: ExternalBytes,
}

impl MachineCode {
    pub(crate) fn address(&self) -> usize {
        self.installed.address()
    }

    /// Whether the stack has room for its frame. If not, the interpreter's poll makes room or finds
    /// out why. A requested poll leaves none: the code's own check would send the call back here.
    pub(crate) fn fits_on_stack(&self) -> bool {
        let (stack_pointer, limit) = host::stack_extent();
        let fits = self.compiled.fits(stack_pointer, limit);
        if !fits {
            Heap::current().request_poll();
        }
        fits
    }
}

pub(crate) struct Code {
    pub(crate) unit: UnitPointer,
    pub(crate) specialization: Specialization,
    pub(crate) summary: Summary,
    /// The compiler thread's work, until that is installed or cancelled.
    pub(crate) job: RefCell<Option<Arc<Job>>>,
    /// The site of each speculation that has failed in this code, once for each time.
    pub(crate) failures: RefCell<Vec<u64>>,
    /// What the stack walker has done to activations that have yet to leave this code.
    pub(crate) edits: RefCell<Vec<FrameEdits>>,
    pub(crate) has_run: Cell<bool>,
    constants: Vec<usize>,
    /// Emptied when the code is discarded.
    dependencies: RefCell<Vec<usize>>,
    is_discarded: Cell<bool>,
    machine_code: OnceCell<MachineCode>,
    registry: Rc<Registry>,
    _footprint: ExternalBytes,
}

impl Code {
    pub(crate) fn is_loop(&self) -> bool {
        matches!(self.specialization, Specialization::Loop { .. })
    }

    pub(crate) fn is_discarded(&self) -> bool {
        self.is_discarded.get()
    }

    /// `None` until it is installed.
    pub(crate) fn machine_code(&self) -> Option<&MachineCode> {
        self.machine_code.get()
    }

    /// Stops compiling, and makes each activation trap when its call returns.
    pub(crate) fn discard(&self) {
        self.is_discarded.set(true);
        self.withdraw();
        if let Some(code) = self.machine_code() {
            self.registry.patch(code);
        }
    }

    fn withdraw(&self) {
        self.registry.forget_dependencies(self);
        if let Some(job) = self.job.take() {
            job.cancel();
        }
    }
}

#[allow(unsafe_code)]
// SAFETY: the unit, the constants and the edits are all the references that it holds. The
// function of a loop is only compared, but is among the constants so that its address stays its own.
unsafe impl Trace for Code {
    fn trace(&self, tracer: &mut Tracer) {
        let edits = self.edits.borrow();
        let edited = edits.iter().flat_map(FrameEdits::words);
        for word in self.constants.iter().copied().chain(edited) {
            tracer.visit_word(word);
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.withdraw();
        if let Some(code) = self.machine_code.take() {
            self.registry.free(code.installed);
        }
    }
}

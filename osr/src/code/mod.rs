//! Code objects: one compilation of one unit, from partial evaluation until no stack returns into it.
//!
//! Invariant: a [`Code`] is a collector cell. Its unit keeps it alive until it is discarded, and after
//! that only its activations do. Discarded code is never entered again, and its activations leave it
//! as soon as their calls return.
//!
//! Code does not keep alive what it has folded, or compiling would change what a collection frees.
//! It is discarded when any of that dies.

mod dependents;
mod exits;
mod registry;
mod stops;

pub(crate) use exits::{Contents, Exits, MethodState};
pub(crate) use registry::{Registry, Reliance};
pub(crate) use stops::{Located, Stop, Stops};

use crate::backend::{Frame, Installed};
use crate::compilation::{Job, Summary};
use crate::deopt::{FrameEdits, FrameOutline};
use crate::first;
use crate::host::{self, UnitPointer};
use hashbrown::HashMap;
use perigord::heap::{ExternalBytes, HeapState, Trace, Tracer, WeakContainer};
use perigord::hook::{Arity, FrameHeader, Unit};
use perigord::lifted::Tier;
use perigord_backend::{InstalledCode, LARGE_FRAME, StoppedFrame};
use perigord_pe::evaluator::Root;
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

impl Specialization {
    pub(crate) fn of(root: Root, entry_tags: Vec<(u32, u64)>) -> Specialization {
        match root {
            Root::Function { arity, .. } => Specialization::Function(arity),
            Root::Loop { frame, .. } => Specialization::Loop {
                function: frame.link.unit,
                entry_tags,
            },
        }
    }
}

/// Installed code, and how to leave it.
pub(crate) struct MachineCode {
    pub(crate) installed: Installed,
    /// How far the stack pointer is below the frame base.
    pub(crate) frame_size: u32,
    pub(crate) stops: Stops,
    _footprint: ExternalBytes,
}

impl MachineCode {
    pub(crate) fn address(&self) -> usize {
        self.installed.address()
    }

    /// Where a frame that will return to this address has stopped.
    pub(crate) fn stop_at(&self, return_address: usize) -> Stop<'_> {
        let stop = self.stops.at((return_address - self.address()) as u32);
        stop.expect("a frame stops only where it has a snapshot")
    }

    /// Whether the stack has room for its frame. If not, the interpreter's poll makes room or finds
    /// out why. A requested poll leaves none: the code's own check would send the call back here.
    pub(crate) fn fits_on_stack(&self) -> bool {
        if self.frame_size <= LARGE_FRAME {
            return true;
        }
        let (stack_pointer, limit) = host::stack_extent();
        let fits = stack_pointer.saturating_sub((self.frame_size + LARGE_FRAME) as usize) >= limit;
        if !fits {
            HeapState::current().request_poll();
        }
        fits
    }
}

pub(crate) struct Code {
    pub(crate) unit: UnitPointer,
    pub(crate) tier: Tier,
    pub(crate) specialization: Specialization,
    pub(crate) summary: Summary,
    /// The compiler thread's work, until that is installed or cancelled.
    pub(crate) job: RefCell<Option<Arc<Job>>>,
    /// The site of each speculation that has failed in this code, once for each time.
    pub(crate) failures: RefCell<Vec<u64>>,
    /// What the stack walker has done to activations that have yet to leave this code.
    pub(crate) edits: RefCell<Vec<FrameEdits>>,
    /// The guest frames of each stop that the stack walker has met, by its return address.
    pub(crate) outlines: RefCell<HashMap<usize, Rc<[FrameOutline]>>>,
    pub(crate) has_run: Cell<bool>,
    /// Its unit, and what folded calls have made for it alone.
    owned: Vec<usize>,
    constants: Vec<usize>,
    /// Sorted. Emptied when the code is discarded.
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

    /// The function on whose frames it runs. A loop's is known only until the code is discarded.
    #[allow(unsafe_code)]
    pub(crate) fn function(&self) -> Option<&Unit> {
        match self.specialization {
            Specialization::Function(_) => Some(&self.unit),
            Specialization::Loop { function, .. } => {
                // SAFETY: it is among the code's constants, so its death would have discarded the code.
                (!self.is_discarded()).then(|| unsafe { &*function })
            }
        }
    }

    /// The guest frame that a stopped `frame` of this code runs on, if it is first-tier code.
    #[allow(unsafe_code)]
    pub(crate) fn first_tier_frame(&self, frame: Frame) -> Option<*const FrameHeader> {
        let address = match self.specialization {
            _ if self.tier != Tier::First => return None,
            Specialization::Function(_) => frame.base() - first::frame_bytes(&self.unit),
            // SAFETY: only `enter` calls a loop's code, and this frame has yet to return to it.
            Specialization::Loop { .. } => unsafe { frame.entry_count() },
        };
        Some(address as *const FrameHeader)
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
// SAFETY: it reports what it owns and the edits. It uses no other constant once that has died: the
// runtime discards it before anything is freed, and an activation reports those that it needs.
unsafe impl Trace for Code {
    fn trace(&self, tracer: &mut Tracer) {
        let edits = self.edits.borrow();
        let edited = edits.iter().flat_map(FrameEdits::words);
        for word in self.owned.iter().copied().chain(edited) {
            tracer.visit_interior(word);
        }
        if !self.is_discarded() {
            tracer.visit_weak(self);
        }
    }
}

impl WeakContainer for Code {
    fn clear_keys(&self, tracer: &mut Tracer) {
        let dependencies = self.dependencies.borrow();
        let mut folded = self.constants.iter().chain(dependencies.iter());
        if folded.any(|&word| tracer.is_interior_dead(word)) {
            self.registry.note_outdated(self);
        }
    }

    fn is_observable(&self) -> bool {
        false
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

//! Finding code: by return address, and by the address of a cell that it folded.
//!
//! Invariant: the tables do not keep code alive, and code takes itself out of them when it is
//! dropped. The collector drops dead cells before it reuses any memory, so every entry is intact. But
//! the program may run between the pause that finds code dead and the one that drops it, and then
//! nothing may be done to that code. Each cell that live code depends on is live, or the code would
//! have been discarded.

use super::dependents::Dependents;
use super::{Code, MachineCode, Specialization, Stops};
use crate::backend::{Cache, Installed};
use crate::compilation::Summary;
use crate::host::UnitPointer;
use hashbrown::HashMap;
use perigord::heap::{ExternalBytes, Gc, HeapState};
use perigord::hook::Unit;
use perigord::lifted::Tier;
use perigord_backend::{CacheError, CodeCache, InstalledCode};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Registry {
    cache: RefCell<Cache>,
    /// Installed code and its end, by its start.
    by_address: RefCell<BTreeMap<usize, (usize, Gc<Code>)>>,
    /// The answers of [`Registry::code_at`] since that last changed. A stack is walked again and again.
    recent: RefCell<HashMap<usize, Option<Gc<Code>>>>,
    dependents: RefCell<Dependents>,
    live_bytes: Cell<usize>,
    /// Live code of which the collection in progress has found a constant dead.
    outdated: RefCell<Vec<Gc<Code>>>,
}

/// What some code has taken from the heap.
pub(crate) struct Reliance {
    /// The address of each `State` and `Stable` that was folded.
    pub(crate) dependencies: Vec<usize>,
    /// The code is wrong once a cell that one of these lies in has died.
    pub(crate) constants: Vec<usize>,
    /// What folded calls have given, which may be cells that nothing else refers to.
    pub(crate) owned: Vec<usize>,
}

fn without_repeats(mut addresses: Vec<usize>) -> Vec<usize> {
    addresses.sort_unstable();
    addresses.dedup();
    addresses.shrink_to_fit();
    addresses
}

impl Registry {
    /// Makes the code object of a unit that has just been evaluated.
    pub(crate) fn create(
        self: &Rc<Self>,
        unit: &Unit,
        tier: Tier,
        specialization: Specialization,
        summary: Summary,
        mut reliance: Reliance,
    ) -> Gc<Code> {
        reliance.owned.push(std::ptr::from_ref(unit) as usize);
        if let Specialization::Loop { function, .. } = specialization {
            reliance.constants.push(function as usize);
        }
        let [dependencies, constants, owned] =
            [reliance.dependencies, reliance.constants, reliance.owned].map(without_repeats);
        let code = Gc::new(Code {
            unit: UnitPointer::new(unit),
            tier,
            specialization,
            summary,
            job: RefCell::default(),
            failures: RefCell::default(),
            edits: RefCell::default(),
            outlines: RefCell::default(),
            has_run: Cell::new(false),
            _footprint: ExternalBytes::new(
                2 * size_of_val(&dependencies[..]) + size_of_val(&constants[..]),
            ),
            owned,
            constants,
            dependencies: RefCell::new(dependencies),
            is_discarded: Cell::new(false),
            machine_code: OnceCell::new(),
            registry: Rc::clone(self),
        });
        (self.dependents.borrow_mut()).add(&*code, &code.dependencies.borrow());
        code
    }

    /// Makes `code` executable. `name` is for profilers.
    pub(crate) fn install(
        &self,
        code: Gc<Code>,
        bytes: &[u8],
        frame_size: u32,
        stops: Stops,
        name: impl FnOnce() -> String,
    ) -> Result<(), CacheError> {
        let installed = self.cache.borrow_mut().install(bytes, name)?;
        let range = installed.address()..installed.address() + installed.bytes();
        let footprint = bytes.len() + stops.footprint();
        self.live_bytes.update(|live| live + bytes.len());
        self.recent.borrow_mut().clear();
        self.by_address
            .borrow_mut()
            .insert(range.start, (range.end, code));
        code.machine_code.get_or_init(|| MachineCode {
            installed,
            frame_size,
            stops,
            _footprint: ExternalBytes::new(footprint),
        });
        Ok(())
    }

    /// The code that a call returns into.
    #[inline]
    pub(crate) fn code_at(&self, return_address: usize) -> Option<Gc<Code>> {
        let mut recent = self.recent.borrow_mut();
        *recent.entry(return_address).or_insert_with(|| {
            let by_address = self.by_address.borrow();
            let (_, &(end, code)) = by_address.range(..return_address).next_back()?;
            (return_address <= end).then_some(code)
        })
    }

    /// The code that folded the cell at `address`, oldest first. Valid until the next poll.
    #[allow(unsafe_code)]
    pub(crate) fn dependents_of(&self, address: usize) -> Vec<&Code> {
        let dependents = self.dependents.borrow();
        // Most changes are to new nodes, of which no code knows.
        if !dependents.has_candidates(address) {
            return Vec::new();
        }
        // SAFETY: every entry is intact, by the module's invariant.
        let borrow = |key: *const Code| unsafe { &*key };
        let has_folded = |code: &&Code| code.dependencies.borrow().binary_search(&address).is_ok();
        let is_live = |key: &*const Code| !HeapState::current().is_dead(*key as usize);
        let near = dependents.candidates(address).filter(is_live).map(borrow);
        let mut codes: Vec<_> = near.filter(has_folded).collect();
        codes.sort_unstable_by_key(|code| (code.tier as u8, code.summary.serial));
        codes
    }

    #[allow(unsafe_code)]
    pub(super) fn note_outdated(&self, code: &Code) {
        // SAFETY: only `create` makes a `Code`, as a cell.
        (self.outdated.borrow_mut()).push(unsafe { Gc::from_raw(code) });
    }

    pub(crate) fn take_outdated(&self) -> Vec<Gc<Code>> {
        self.outdated.take()
    }

    pub(crate) fn live_bytes(&self) -> usize {
        self.live_bytes.get()
    }

    pub(super) fn forget_dependencies(&self, code: &Code) {
        (self.dependents.borrow_mut()).remove(code, &code.dependencies.take());
    }

    pub(super) fn patch(&self, code: &MachineCode) {
        let points = code.stops.patch_points();
        let patched = self.cache.borrow_mut().patch(&code.installed, points);
        // Going on in code that is known to be wrong would be worse.
        patched.expect("invalid code cannot be stopped");
    }

    pub(super) fn free(&self, installed: Installed) {
        self.by_address.borrow_mut().remove(&installed.address());
        self.recent.borrow_mut().clear();
        self.live_bytes.update(|live| live - installed.bytes());
        self.cache.borrow_mut().free(installed);
    }
}

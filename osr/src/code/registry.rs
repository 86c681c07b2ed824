//! Finding code: by return address, and by the address of a cell that it folded.
//!
//! Invariant: the tables do not keep code alive, and code takes itself out of them when it is
//! dropped. The collector drops dead cells before it reuses any memory, so every entry is live. So is
//! each cell that an entry depends on, or the code would have been discarded.

use super::{Code, Exits, MachineCode, Specialization};
use crate::compilation::Summary;
use crate::host::UnitPointer;
use crate::lower::Compiled;
use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use perigord::heap::{ExternalBytes, Gc};
use perigord::hook::Unit;
use perigord_x64::{CacheError, CodeCache, Installed};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Registry {
    cache: RefCell<CodeCache>,
    /// Installed code and its end, by its start.
    by_address: RefCell<BTreeMap<usize, (usize, Gc<Code>)>>,
    dependents: RefCell<HashMap<usize, Dependents>>,
    live_bytes: Cell<usize>,
    /// Live code of which the collection in progress has found a constant dead.
    outdated: RefCell<Vec<Gc<Code>>>,
}

/// The code that folded one cell. Nearly every cell has one or two, and a few have thousands.
enum Dependents {
    Few(smallvec::SmallVec<[CodeKey; 2]>),
    Many(Box<HashSet<CodeKey>>),
}

type CodeKey = *const Code;

impl Dependents {
    const FEW: usize = 16;

    fn insert(&mut self, code: CodeKey) {
        match self {
            Dependents::Few(few) if few.len() < Self::FEW => few.push(code),
            Dependents::Few(few) => {
                *self = Dependents::Many(Box::new(few.iter().copied().chain([code]).collect()));
            }
            Dependents::Many(many) => _ = many.insert(code),
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, code: CodeKey) -> bool {
        match self {
            Dependents::Few(few) => {
                few.retain(|other| *other != code);
                few.is_empty()
            }
            Dependents::Many(many) => {
                many.remove(&code);
                many.is_empty()
            }
        }
    }

    fn to_vec(&self) -> Vec<CodeKey> {
        match self {
            Dependents::Few(few) => few.to_vec(),
            Dependents::Many(many) => many.iter().copied().collect(),
        }
    }
}

impl Registry {
    /// Makes the code object of a graph that has just been built.
    pub(crate) fn create(
        self: &Rc<Self>,
        unit: &Unit,
        specialization: Specialization,
        summary: Summary,
        mut dependencies: Vec<usize>,
        mut constants: Vec<usize>,
        mut owned: Vec<usize>,
    ) -> Gc<Code> {
        dependencies.sort_unstable();
        dependencies.dedup();
        owned.push(std::ptr::from_ref(unit) as usize);
        constants.extend(&dependencies);
        if let Specialization::Loop { function, .. } = specialization {
            constants.push(function as usize);
        }
        constants.sort_unstable();
        constants.dedup();
        constants.shrink_to_fit();
        let code = Gc::new(Code {
            unit: UnitPointer::new(unit),
            specialization,
            summary,
            job: RefCell::default(),
            failures: RefCell::default(),
            edits: RefCell::default(),
            has_run: Cell::new(false),
            _footprint: ExternalBytes::new(3 * size_of_val(&constants[..])),
            owned,
            constants,
            dependencies: RefCell::new(dependencies),
            is_discarded: Cell::new(false),
            machine_code: OnceCell::new(),
            registry: Rc::clone(self),
        });
        let mut dependents = self.dependents.borrow_mut();
        for &address in code.dependencies.borrow().iter() {
            let none = || Dependents::Few(smallvec::SmallVec::new());
            let entry = dependents.entry(address).or_insert_with(none);
            entry.insert(std::ptr::from_ref(&*code));
        }
        drop(dependents);
        code
    }

    /// Makes `code` executable. `name` is for profilers.
    pub(crate) fn install(
        &self,
        code: Gc<Code>,
        mut compiled: Compiled,
        exits: Exits,
        name: impl FnOnce() -> String,
    ) -> Result<(), CacheError> {
        let bytes = std::mem::take(&mut compiled.bytes);
        let installed = self.cache.borrow_mut().install(&bytes, name)?;
        let range = installed.address()..installed.address() + installed.bytes();
        let footprint = bytes.len() + compiled.footprint() + exits.footprint();
        self.live_bytes.update(|live| live + bytes.len());
        self.by_address
            .borrow_mut()
            .insert(range.start, (range.end, code));
        code.machine_code.get_or_init(|| MachineCode {
            installed,
            compiled,
            exits,
            _footprint: ExternalBytes::new(footprint),
        });
        Ok(())
    }

    /// The code that a call returns into.
    pub(crate) fn code_at(&self, return_address: usize) -> Option<Gc<Code>> {
        let by_address = self.by_address.borrow();
        let (_, &(end, code)) = by_address.range(..return_address).next_back()?;
        (return_address <= end).then_some(code)
    }

    /// The code that folded the cell at `address`, oldest first. Valid until the next poll.
    #[allow(unsafe_code)]
    pub(crate) fn dependents_of(&self, address: usize) -> Vec<&Code> {
        let dependents = self.dependents.borrow();
        let keys = dependents.get(&address).map(Dependents::to_vec);
        // SAFETY: every entry is live, by the module's invariant.
        let borrow = |key: CodeKey| unsafe { &*key };
        let mut codes: Vec<_> = keys.into_iter().flatten().map(borrow).collect();
        codes.sort_unstable_by_key(|code| code.summary.serial);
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
        let mut dependents = self.dependents.borrow_mut();
        for address in code.dependencies.take() {
            if let Entry::Occupied(mut entry) = dependents.entry(address)
                && entry.get_mut().remove(code)
            {
                entry.remove();
            }
        }
    }

    pub(super) fn patch(&self, code: &MachineCode) {
        let points = code.compiled.patch_points();
        let patched = self.cache.borrow_mut().patch(&code.installed, points);
        // Going on in code that is known to be wrong would be worse.
        patched.expect("invalid code cannot be stopped");
    }

    pub(super) fn free(&self, installed: Installed) {
        self.by_address.borrow_mut().remove(&installed.address());
        self.live_bytes.update(|live| live - installed.bytes());
        self.cache.borrow_mut().free(installed);
    }
}

//! What the runtime remembers of one unit.
#![allow(unsafe_code)]

use super::policy::{Ledger, NEVER};
use crate::code::Code;
use crate::compilation::unit_of;
use crate::host;
use perigord::heap::{Gc, Trace, Tracer};
use perigord::hook::Unit;
use perigord::lifted::Tier;
use perigord_pe::evaluator::Root;
use std::cell::{Cell, RefCell};
use std::time::Instant;

/// A collector cell that its unit keeps alive, made when the compiler is first asked about the unit.
pub(crate) struct Record {
    /// By [`Tier`].
    tiers: [TierRecord; 2],
    /// While it has no first-tier code: how many runs that is to wait beyond the countdown.
    pub(super) first_wait: Cell<u32>,
    /// Whether errors have left its first-tier code so often that the next is to handle them.
    pub(crate) compiles_errors: Cell<bool>,
    /// For a function, whether one of its loops has been due for the optimising tier by itself.
    pub(crate) has_hot_loop: Cell<bool>,
    /// Whether the unit is no longer optimised.
    pub(super) is_abandoned: Cell<bool>,
    pub(super) inlining_budget: Cell<u32>,
    pub(super) ledger: Cell<Ledger>,
    /// For a loop, how often it has waited for the unit around it to be optimised.
    pub(super) deferrals: Cell<u8>,
    /// For a loop, how many entries in a row have found other tags than the code expects.
    pub(super) mismatches: Cell<u32>,
    /// For a loop, a bit for each tag that each slot has held at a compilation or a mismatch.
    pub(super) tags: RefCell<Vec<u64>>,
}

#[derive(Default)]
struct TierRecord {
    /// The current compilation, finished or not. Never a discarded one.
    code: Cell<Option<Gc<Code>>>,
    /// How many compilations have been discarded.
    attempts: Cell<u32>,
    /// How many runs beyond its threshold the next has been made to wait.
    waited: Cell<u32>,
    /// The time before which there is to be no next one.
    paid_off_at: Cell<Option<Instant>>,
}

impl Record {
    /// The record of `unit`, which is made if need be.
    #[inline]
    pub(crate) fn of(unit: &Unit) -> &Record {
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
            tiers: Default::default(),
            first_wait: Cell::new(0),
            compiles_errors: Cell::new(false),
            has_hot_loop: Cell::new(false),
            is_abandoned: Cell::new(false),
            inlining_budget: Cell::new(options.inlining_budget),
            ledger: Cell::default(),
            deferrals: Cell::new(0),
            mismatches: Cell::new(0),
            tags: RefCell::default(),
        });
        unit.attachment.set(std::ptr::from_ref(&*record) as usize);
        host::barrier(unit.attachment.as_ptr() as u64);
    }

    #[inline]
    pub(super) fn code(&self, tier: Tier) -> Option<Gc<Code>> {
        self.tiers[tier as usize].code.get()
    }

    /// Its optimised code, if that is installed.
    #[inline]
    pub(super) fn optimized_code(&self) -> Option<Gc<Code>> {
        (self.code(Tier::Optimizing)).filter(|code| code.machine_code().is_some())
    }

    /// The code to run, unless there is none or something has to be decided first.
    #[inline]
    pub(super) fn runnable_code(&self, heat: Heat) -> Option<Gc<Code>> {
        (self.optimized_code()).or_else(|| self.code(Tier::First).filter(|_| !heat.is_due()))
    }

    pub(super) fn set_code(&self, tier: Tier, code: Option<Gc<Code>>) {
        let cell = &self.tiers[tier as usize].code;
        cell.set(code);
        host::barrier(cell.as_ptr() as u64);
    }

    pub(crate) fn attempts(&self, tier: Tier) -> u32 {
        self.tiers[tier as usize].attempts.get()
    }

    pub(super) fn waited(&self, tier: Tier) -> &Cell<u32> {
        &self.tiers[tier as usize].waited
    }

    pub(super) fn paid_off_at(&self, tier: Tier) -> &Cell<Option<Instant>> {
        &self.tiers[tier as usize].paid_off_at
    }

    /// Stops counting the compilations of a tier that have been discarded so far.
    pub(super) fn pardon(&self, tier: Tier) {
        self.tiers[tier as usize].attempts.set(0);
    }

    /// Counts a compilation that has come to nothing, and gives how many have.
    pub(super) fn fail(&self, tier: Tier) -> u32 {
        let TierRecord {
            attempts, waited, ..
        } = &self.tiers[tier as usize];
        waited.set(0);
        attempts.update(|count| count.saturating_add(1));
        attempts.get()
    }
}

// SAFETY: the codes are its only references, and `set_code` runs the barrier.
unsafe impl Trace for Record {
    fn trace(&self, tracer: &mut Tracer) {
        for tier in &self.tiers {
            tier.code.get().trace(tracer);
        }
    }
}

/// How much a unit has run outside optimised code: a function's calls, or a loop's iterations.
#[derive(Clone, Copy)]
pub(super) struct Heat<'a> {
    pub(super) unit: &'a Unit,
    pub(super) is_loop: bool,
}

impl<'a> Heat<'a> {
    #[inline]
    pub(super) fn of(unit: &'a Unit, is_loop: bool) -> Heat<'a> {
        Heat { unit, is_loop }
    }

    pub(super) fn of_root(root: Root<'a>) -> Heat<'a> {
        let (unit, is_loop) = unit_of(root);
        Heat::of(unit, is_loop)
    }

    #[inline]
    fn count(self) -> &'a Cell<u32> {
        match self.is_loop {
            true => &self.unit.iterations,
            false => &self.unit.runs,
        }
    }

    pub(super) fn runs(self) -> u32 {
        self.count().get()
    }

    #[inline]
    pub(super) fn is_due(self) -> bool {
        self.until_review() == 0
    }

    #[inline]
    pub(super) fn until_review(self) -> u32 {
        self.unit.review_at.get().saturating_sub(self.count().get())
    }

    pub(super) fn review_in(self, runs: u32) {
        // A count that is this high has to make room, or first-tier code could not count on.
        self.count().update(|count| count.min(u32::MAX - NEVER));
        (self.unit.review_at).set(self.count().get() + runs.min(NEVER));
    }
}

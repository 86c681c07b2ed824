//! The node behind an [`InstructionLoop`](super::InstructionLoop), and its list of entries.
//!
//! Invariant: a `Dispatcher` that runs is a collector cell of its own, and a `Unit` whose class is
//! `Dispatcher::<I>::CLASS` is the start of one.
#![allow(unsafe_code)]

use super::compiled::run_from_anywhere;
use super::entry::{BACKWARD, Entry, Key};
use super::{Instructions, ProgramCounter};
use crate::cell::{State, Var};
use crate::compilation::hook::{Unit, UnitClass};
use crate::compilation::unit::{UNCOMPILED, loop_class, new_unit};
use crate::execution::frame::Frame;
use crate::function_of;
use crate::guest::source::Location;
use crate::heap::{Array, Gc, Trace};
use crate::lifted::raw::cast;
use crate::node::{Children, FreshCopy, Node, NodeClass, SourcePlace};
use std::cell::Cell;

type OptionalEntry<I> = State<Option<Gc<Entry<I>>>>;

#[derive(Trace)]
#[repr(C)]
pub(super) struct Dispatcher<I: Instructions> {
    /// The first tier compiles this, with a way in at every entry. It is never optimised, since
    /// optimised code keeps the frame in registers, and so has one way in.
    pub unit: Unit,
    pub instructions: I,
    /// By index. Each is set once.
    pub entries: Gc<Array<OptionalEntry<I>>>,
    pub newest_entry: Var<Option<Gc<Entry<I>>>>,
    /// The entry that a computed jump has last reached for the first time.
    pub newest_computed: OptionalEntry<I>,
    /// Passes the counter from one tier to another. No guest code runs between a write and its read.
    pub resume_at: Cell<Key>,
    /// The highest score of any entry. Each arrival adds one to its entry's score, so this rises as
    /// fast as the hottest loop iterates, however many loops there are.
    pub top_score: Cell<u64>,
    /// The top score when the compiler was last asked. Every entry goes on from at least this.
    pub least_score: Cell<u64>,
    pub location: Option<Location>,
}

impl<I: Instructions> Dispatcher<I> {
    pub const CLASS: UnitClass = UnitClass {
        keys: |unit| Self::of(unit).keys(),
        // The interpreter dispatches at each instruction, so the first tier saves more than on a tree.
        haste: 8,
        ..loop_class::<I::Language>(
            || function_of!(run_from_anywhere::<I>),
            |unit| Self::of(unit),
            |unit, _| Self::of(unit).location.clone(),
        )
    };

    pub fn new(instructions: I, location: Option<Location>) -> Self {
        let length = instructions.length();
        let unit = new_unit(&Self::CLASS, None);
        unit.review_at.set(UNCOMPILED);
        Dispatcher {
            unit,
            instructions,
            entries: Array::zeroed((), length as usize),
            newest_entry: Var::new(None),
            newest_computed: State::new(None),
            resume_at: Cell::new(0),
            top_score: Cell::new(0),
            least_score: Cell::new(0),
            location,
        }
    }

    fn of(unit: &Unit) -> &Self {
        // SAFETY: the module's invariant; only `CLASS` calls this.
        unsafe { cast::<Unit, Self>(unit) }
    }

    pub fn all_entries(&self) -> impl Iterator<Item = Gc<Entry<I>>> {
        std::iter::successors(self.newest_entry.get(), |entry| entry.older)
    }

    fn keys(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for entry in self.all_entries() {
            keys.push(entry.key);
            keys.extend((entry.is_backward_target.get()).then_some(entry.key | BACKWARD));
        }
        keys
    }

    /// The entry for `counter`, which is made if need be. There is none for an index that is out of
    /// range, or that was first reached with another depth.
    #[inline(always)]
    pub fn entry(
        &self,
        frame: &Frame<I::Language>,
        counter: ProgramCounter,
    ) -> Option<Gc<Entry<I>>> {
        let place = self.entries.get(counter.index as usize)?;
        let entry = (place.get()).unwrap_or_else(|| self.add_entry(frame, counter));
        (entry.key == counter.key()).then_some(entry)
    }

    #[cold]
    #[inline(never)]
    fn add_entry(&self, frame: &Frame<I::Language>, counter: ProgramCounter) -> Gc<Entry<I>> {
        // SAFETY: the module's invariant; and a call target is a cell of its own too.
        let (this, function) = unsafe {
            (
                Gc::from_address(std::ptr::from_ref(self) as usize),
                Gc::from_address(std::ptr::from_ref(frame.target()) as usize),
            )
        };
        let entry = Gc::new(Entry::new(this, counter.key(), function));
        self.entries[counter.index as usize].set(Some(entry));
        self.newest_entry.set(Some(entry));
        entry
    }
}

impl<I: Instructions> Children for Dispatcher<I> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        visit(self);
    }

    fn fresh_copy(&self) -> Self {
        Dispatcher::new(self.instructions.fresh_copy(), self.location.clone())
    }
}

impl<I: Instructions> Node for Dispatcher<I> {
    fn node_class(&self) -> &'static NodeClass {
        &const { NodeClass::new("InstructionLoop", &["instructions"], &[]) }
    }

    fn visit_children(&self, visit: &mut dyn FnMut(&'static str, &dyn Node)) {
        visit("instructions", &self.instructions);
    }

    fn visit_states(&self, _: &mut dyn FnMut(&'static str, Option<String>)) {}

    fn as_node(&self) -> &dyn Node {
        self
    }

    fn allocate_fresh_copy(&self) -> FreshCopy {
        FreshCopy::of(self)
    }

    fn source_place(&self) -> Option<SourcePlace> {
        Some(SourcePlace::Span(self.location.as_ref()?.span))
    }

    fn visit_instructions(&self, visit: &mut dyn FnMut(u64)) {
        (0..self.entries.len() as u32).for_each(|index| visit(self.instructions.site(index)));
    }

    fn weight(&self) -> u32 {
        1 + self.entries.len() as u32
    }
}

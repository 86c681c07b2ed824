//! Entries: the instructions at which a running loop can move into compiled code.
//!
//! Invariant: a `Unit` whose class is `Entry::<I>::CLASS` is the start of an `Entry<I>`.
#![allow(unsafe_code)]

use super::compiled::run_from_entry;
use super::dispatcher::Dispatcher;
use super::{Instructions, ProgramCounter};
use crate::call::CallTarget;
use crate::cell::State;
use crate::compilation::hook::{Unit, UnitClass};
use crate::compilation::unit::{loop_class, new_unit};
use crate::function_of;
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::heap::{Gc, Trace};
use crate::lifted::raw::cast;
use perigord_macros::lift;
use std::cell::Cell;

/// A program counter in one word, as the compilers know it. Keys sort as their indexes do.
pub(super) type Key = u64;

/// Added to a key, this stands for the end of a backward jump to it, where the loop polls and counts.
/// So compiled code does both in one place, however many jumps there are.
pub(super) const BACKWARD: Key = 1;

/// Stands for the choice among the targets of computed jumps. No instruction has this key.
pub(super) const CHOOSING: Key = !BACKWARD;

/// The index of the instruction that a key of an [`InstructionLoop`](super::InstructionLoop) stands for.
pub fn instruction_at(key: u64) -> Option<usize> {
    (key != CHOOSING).then(|| ProgramCounter::of(key).index as usize)
}

#[lift]
impl ProgramCounter {
    #[inline(always)]
    pub(super) fn key(self) -> Key {
        (self.index as u64) << 32 | (self.depth << 1) as u64
    }

    /// Its key, as a jump from the instruction at `origin` reaches it.
    #[inline(always)]
    pub(super) fn key_after(self, origin: ProgramCounter) -> Key {
        self.key() | (self.index <= origin.index) as u64
    }

    #[inline(always)]
    pub(super) fn of(key: Key) -> ProgramCounter {
        ProgramCounter {
            index: (key >> 32) as u32,
            depth: key as u32 >> 1,
        }
    }
}

/// An instruction at which the loop has started, which a backward or a computed jump has reached, or
/// at which compiled code has left it. The optimising tier compiles its unit.
#[derive(Trace)]
#[repr(C)]
pub(super) struct Entry<I: Instructions> {
    /// Its iterations count the arrivals here.
    pub unit: Unit,
    pub dispatcher: Gc<Dispatcher<I>>,
    /// Without [`BACKWARD`].
    pub key: Key,
    /// The function in which it was first reached.
    function: Gc<CallTarget<I::Language>>,
    /// The entry that was made before it.
    pub older: Option<Gc<Entry<I>>>,
    /// If computed jumps reach it, the entry that they reached before.
    pub older_computed: State<Option<Gc<Entry<I>>>>,
    pub is_computed_target: Cell<bool>,
    pub is_backward_target: Cell<bool>,
    /// See [`Dispatcher::top_score`].
    pub score: Cell<u64>,
}

impl<I: Instructions> Entry<I> {
    const CLASS: UnitClass = loop_class::<I::Language>(
        || function_of!(run_from_entry::<I>),
        |unit| &*Self::of(unit).dispatcher,
        |unit, _| Self::of(unit).location(),
    );

    pub fn new(
        dispatcher: Gc<Dispatcher<I>>,
        key: Key,
        function: Gc<CallTarget<I::Language>>,
    ) -> Entry<I> {
        Entry {
            unit: new_unit(&Self::CLASS, None),
            dispatcher,
            key,
            function,
            older: dispatcher.newest_entry.get(),
            older_computed: State::new(None),
            is_computed_target: Cell::new(false),
            is_backward_target: Cell::new(false),
            score: Cell::new(0),
        }
    }

    fn of(unit: &Unit) -> &Self {
        // SAFETY: the module's invariant; only `CLASS` calls this.
        unsafe { cast::<Unit, Self>(unit) }
    }

    fn location(&self) -> Option<Location> {
        let index = ProgramCounter::of(self.key).index;
        match self.dispatcher.instructions.site(index) {
            0 => self.dispatcher.location.clone(),
            site => I::Language::locate(self.function.info(), site),
        }
    }

    /// How many more arrivals it takes until the compiler is asked about it. Zero while it has code.
    pub fn until_review(&self) -> u32 {
        (self.unit.review_at.get()).saturating_sub(self.unit.iterations.get())
    }
}

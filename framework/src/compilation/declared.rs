//! Holds boundaries to the effects that they declare, in a debug build and under GC stress.
//!
//! Compiled code believes a declaration, so a false one gives wrong answers there, and only once
//! the code is hot. The checks here panic in the interpreter, on the first run.
#![allow(unsafe_code)]

use crate::heap::HeapState;
use crate::lifted::{Effects, Lift, PointerSort, Shape};
use crate::stack::Finally;
use crate::stack::anchor::{declaration, declaring};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::ops::Range;

/// How many results of pure functions are remembered at once.
const REMEMBERED_RESULTS: usize = 4096;

type Words = SmallVec<[u64; 6]>;

/// What pure functions have returned, by function and arguments.
type Results = HashMap<(TypeId, Words), Words>;

thread_local! {
    static IS_UNDER_STRESS: Cell<bool> = const { Cell::new(false) };
    static RESULTS: RefCell<Results> = RefCell::default();
    /// The cells that the boundaries in progress have allocated, and so may write.
    static FRESH_CELLS: RefCell<Vec<Range<usize>>> = const { RefCell::new(Vec::new()) };
}

/// A `#[boundary]` that declares fewer effects than all.
pub struct Declaration {
    /// Such as `Clock::now`.
    pub name: &'static str,
    /// What it declares.
    pub effects: Effects,
}

/// Whether declarations are checked.
#[inline(always)]
pub fn is_checking() -> bool {
    cfg!(debug_assertions) || IS_UNDER_STRESS.get()
}

/// Says that the thread changes engines, and whether the next is under stress. Returns whether the
/// last one was.
#[inline(always)]
pub(crate) fn start_checking(is_under_stress: bool) -> bool {
    if is_checking() {
        forget_results();
    }
    IS_UNDER_STRESS.with(|flag| flag.replace(is_under_stress))
}

#[cold]
fn forget_results() {
    _ = RESULTS.try_with(|results| results.borrow_mut().clear());
}

impl Declaration {
    #[cold]
    fn broken(&self, deed: &str, remedy: &str) -> ! {
        let declared = match self.effects {
            Effects::Pure => "pure",
            Effects::Allocates => "allocates",
            Effects::Writes | Effects::All => "writes",
        };
        let name = self.name;
        panic!("`{name}` is declared `#[boundary({declared})]`, but {deed}: declare it `{remedy}`")
    }

    pub(crate) fn refuse_guest_code(&self) {
        let deed = "it runs guest code, polls, collects or walks the stack";
        self.broken(deed, "#[boundary]");
    }

    /// Runs the boundary's body, and panics if that does more than it has declared.
    #[cold]
    #[inline(never)]
    pub fn check<R>(&'static self, body: impl FnOnce() -> R) -> R {
        let _forget = declaration()
            .is_none()
            .then(|| Finally(|| _ = FRESH_CELLS.try_with(|cells| cells.borrow_mut().clear())));
        declaring(self, body)
    }

    /// Like [`Declaration::check`], and also panics if equal arguments have given another result.
    /// `arguments` come from [`comparable`].
    #[cold]
    #[inline(never)]
    pub fn check_pure<R: Lift, F: FnOnce() -> R>(
        &'static self,
        arguments: &[Option<Words>],
        body: F,
    ) -> R {
        let result = self.check(body);
        if arguments.iter().all(Option::is_some) {
            let arguments = arguments.iter().flatten().flatten().copied().collect();
            let mut words = flattened(&result);
            // Each call may allocate its result anew.
            R::TYPE.for_each_pointer(&flattened(&result), &mut |of, at| {
                words[at..at + of.words].fill(0);
            });
            self.compare((typeid::of::<F>(), arguments), words);
        }
        result
    }

    fn compare(&self, call: (TypeId, Words), result: Words) {
        let earlier = RESULTS.try_with(|results| {
            let results = &mut *results.borrow_mut();
            if results.len() >= REMEMBERED_RESULTS {
                results.clear();
            }
            results.insert(call, result.clone())
        });
        if earlier.is_ok_and(|earlier| earlier.is_some_and(|earlier| earlier != result)) {
            let deed = "it has given two results for the same arguments";
            self.broken(deed, "#[boundary(allocates)]");
        }
    }
}

fn flattened<T: Lift>(value: &T) -> Words {
    let mut words = smallvec![0; T::WORDS];
    // SAFETY: there is room for the words, and a `Lift` type has no destructor to run twice.
    unsafe { std::ptr::read(value).flatten(words.as_mut_ptr()) };
    words
}

/// The words of an argument, unless equal words could stand for different contents.
pub fn comparable<T: Lift>(argument: &T) -> Option<Words> {
    let (mut words, mut is_comparable, mut has_address) = (flattened(argument), true, false);
    T::TYPE.for_each_pointer(&words, &mut |of, at| {
        let is_raw = matches!(
            of.shape,
            Shape::Pointer {
                sort: PointerSort::Raw,
                ..
            }
        );
        let is_in = |heap: &HeapState| heap.cell_containing(words[at] as usize).is_some();
        is_comparable &= !is_raw && HeapState::try_current().is_some_and(is_in);
        has_address = true;
    });
    if is_comparable && has_address {
        // An address means the same value only until the next collection.
        words.push(HeapState::current().statistics().collections);
    }
    is_comparable.then_some(words)
}

/// Panics inside a boundary that may not run guest code or walk the stack.
#[inline(always)]
pub(crate) fn note_guest_code() {
    if is_checking()
        && let Some(declaration) = declaration()
    {
        declaration.refuse_guest_code();
    }
}

/// Panics inside a boundary that may not read cells. This and the next two are on the hottest
/// paths, so only a debug build has them.
#[inline(always)]
pub(crate) fn note_read() {
    if cfg!(debug_assertions)
        && let Some(declaration) = declaration()
        && declaration.effects == Effects::Pure
        && FRESH_CELLS.with_borrow(Vec::is_empty)
    {
        declaration.broken("it reads a cell", "#[boundary(allocates)]");
    }
}

/// Panics inside a boundary that may not write the cell at `address`.
#[inline(always)]
pub(crate) fn note_write(address: usize) {
    let is_fresh = |cells: &Vec<Range<usize>>| cells.iter().rev().any(|it| it.contains(&address));
    if cfg!(debug_assertions)
        && let Some(declaration) = declaration()
        && declaration.effects < Effects::Writes
        && HeapState::try_current().is_some_and(|heap| heap.cell_containing(address).is_some())
        && !FRESH_CELLS.with_borrow(is_fresh)
    {
        declaration.broken(
            "it changes a cell that was there before",
            "#[boundary(writes)]",
        );
    }
}

/// Records a new cell.
#[inline(always)]
pub(crate) fn note_allocation(address: usize, bytes: usize) {
    if cfg!(debug_assertions) && declaration().is_some() {
        FRESH_CELLS.with_borrow_mut(|cells| cells.push(address..address + bytes));
    }
}

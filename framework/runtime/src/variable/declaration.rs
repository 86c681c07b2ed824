//! The declarations of captured variables.
//!
//! Most declarations that closures refer to, such as those at the top of a file, run just once.
//! Compiled code then takes the one cell or value for a constant, whichever closure it is running.
//!
//! Invariant: while a declaration has run `Once`, every closure and frame that has its variable has
//! the same cell, or a copy of the same value.

use perigord::{CacheEntry, CacheState, Gc, GuestValue, Lift, Stable, State, Trace, WeakState};
use perigord::{deoptimize, is_constant, lift};

#[derive(Clone, Copy, PartialEq, Eq, Lift, Trace)]
enum Runs {
    Never,
    Once,
    Several,
}

#[derive(Trace)]
struct OnlyValue<V>(V);

impl<V: GuestValue> CacheEntry for OnlyValue<V> {}

/// The declaration of a captured variable, which all code that uses the variable shares.
/// [`Variables`](super::Variables) makes one for each captured local.
#[derive(Trace)]
pub struct Declaration<V: GuestValue> {
    pub(super) has_cell: bool,
    runs: State<Runs>,
    /// Each of these two is forgotten when no closure or frame needs it any more.
    only_cell: WeakState<Stable<V>>,
    only_value: CacheState<OnlyValue<V>>,
}

impl<V: GuestValue> Declaration<V> {
    pub(super) fn new(has_cell: bool) -> Gc<Declaration<V>> {
        Gc::new(Declaration {
            has_cell,
            runs: State::new(Runs::Never),
            only_cell: WeakState::default(),
            only_value: CacheState::default(),
        })
    }

    /// Stands for a variable that the host has made, and that an outermost function captures.
    pub fn of_cell(cell: Gc<Stable<V>>) -> Gc<Declaration<V>> {
        let declaration = Declaration::new(true);
        declaration.note_cell(cell);
        declaration
    }

    /// Its variable is no constant from now on. Call this before giving a closure another cell in the
    /// variable's place, as a debugger may.
    pub fn generalize(&self) {
        if self.runs.get() != Runs::Several {
            self.runs.set(Runs::Several);
            self.only_cell.set(None);
            self.only_value.set(None);
        }
    }

    /// Returns whether this is the first run.
    fn count_run(&self) -> bool {
        let is_first = self.runs.get() == Runs::Never;
        match is_first {
            true => self.runs.set(Runs::Once),
            false => self.generalize(),
        }
        is_first
    }
}

#[lift]
impl<V: GuestValue> Declaration<V> {
    /// It has run, and made this cell.
    #[inline(always)]
    pub(super) fn note_cell(&self, cell: Gc<Stable<V>>) {
        if self.runs.get() != Runs::Several {
            deoptimize();
            self.record_cell(cell);
        }
    }

    /// It has run, and closures will copy this value.
    #[inline(always)]
    pub(super) fn note_value(&self, value: V) {
        if self.runs.get() != Runs::Several {
            deoptimize();
            self.record_value(value);
        }
    }

    #[cold]
    #[boundary(writes)]
    fn record_cell(&self, cell: Gc<Stable<V>>) {
        if self.count_run() {
            self.only_cell.set(Some(cell));
        }
    }

    #[cold]
    #[boundary(writes)]
    fn record_value(&self, value: V) {
        if self.count_run() {
            self.only_value.set(Some(Gc::new(OnlyValue(value))));
        }
    }

    #[inline(always)]
    pub(super) fn has_run_once(&self) -> bool {
        self.runs.get() == Runs::Once
    }

    /// In compiled code, its only cell.
    #[inline(always)]
    pub(super) fn constant_cell(&self) -> Option<Gc<Stable<V>>> {
        if is_constant(self) && self.has_run_once() {
            self.only_cell.get()
        } else {
            None
        }
    }

    /// In compiled code, its only value.
    #[inline(always)]
    pub(super) fn constant_value(&self) -> Option<V> {
        if is_constant(self)
            && self.has_run_once()
            && let Some(only) = self.only_value.get()
        {
            Some(only.0)
        } else {
            None
        }
    }
}

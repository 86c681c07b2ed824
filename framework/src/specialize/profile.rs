//! Profiles and assumptions: what the interpreter remembers so that compiled code can do less.
//!
//! Invariant: each only ever moves towards the general case, and each move is a write to a
//! [`State`], so code compiled before it is invalidated.

use crate::cell::{State, WeakState};
use crate::compilation::intrinsics::deoptimize;
use crate::compilation::primitives::{count_branch, in_first_tier, rarely, when_compiled};
use crate::guest::value::GuestValue;
use crate::heap::{Gc, Trace};
use crate::lifted::Lift;
use perigord_macros::lift;
use std::cell::Cell;
use std::fmt;

/// A fact that holds until someone says otherwise. Compiled code takes it for granted, and is
/// invalidated with it, even while it runs. Copies stand for the same fact.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Assumption {
    valid: Gc<State<bool>>,
}

impl Assumption {
    /// An assumption that holds.
    pub fn new() -> Assumption {
        Assumption {
            valid: Gc::new(State::new(true)),
        }
    }
}

#[lift]
impl Assumption {
    /// Whether it still holds. Free in compiled code, if the assumption itself is a constant there.
    #[inline]
    pub fn is_valid(self) -> bool {
        self.valid.get()
    }

    /// Ends it for good.
    #[inline]
    pub fn invalidate(self) {
        if self.valid.get() {
            self.valid.set(false);
        }
    }
}

impl Default for Assumption {
    fn default() -> Self {
        Assumption::new()
    }
}

impl fmt::Debug for Assumption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.is_valid() { "valid" } else { "invalid" })
    }
}

/// Keeps a path out of compiled code until it has been taken.
#[derive(Default, Trace)]
pub struct BranchProfile {
    entered: State<bool>,
}

#[lift]
impl BranchProfile {
    /// Call this at the start of the path.
    #[inline(always)]
    pub fn enter(&self) {
        if in_first_tier() {
            self.enter_without_leaving();
        } else if !self.entered.get() {
            deoptimize();
            self.record();
        }
    }

    /// Like [`BranchProfile::enter`], but the first tier leaves the path out too, and discards its code
    /// if it is taken after all: for a long path in a common node, which few such nodes ever take.
    #[inline(always)]
    pub fn exclude_until_entered(&self) {
        if !self.entered.get() {
            deoptimize();
            self.record();
        }
    }

    /// The first tier keeps every path, so that taking a new one does not discard its code.
    #[inline(always)]
    fn enter_without_leaving(&self) {
        let entered = self.entered.as_cell();
        if !when_compiled(entered) {
            rarely();
            if !entered.get() {
                self.record();
            }
        }
    }

    /// Whether the path has been taken.
    #[inline(always)]
    pub fn was_entered(&self) -> bool {
        self.entered.get()
    }

    #[cold]
    #[boundary(writes)]
    fn record(&self) {
        self.entered.set(true);
    }
}

impl fmt::Debug for BranchProfile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.was_entered() { "seen" } else { "unseen" })
    }
}

/// Counts the outcomes of a condition.
#[derive(Default, Trace)]
pub struct ConditionProfile {
    /// How often it was false, and how often true.
    counts: [Cell<u32>; 2],
    when_false: BranchProfile,
    when_true: BranchProfile,
}

#[lift]
impl ConditionProfile {
    /// Returns `condition`. Compiled code leaves out an outcome that has never happened, and lays
    /// out the others by their frequency.
    #[inline(always)]
    pub fn profile(&self, condition: bool) -> bool {
        if self.count(condition) {
            self.when_true.enter();
            true
        } else {
            self.when_false.enter();
            false
        }
    }

    /// Returns `condition`, and keeps both outcomes in compiled code. This is for the exit of a
    /// loop, which is sure to be taken in the end.
    #[inline(always)]
    pub fn count(&self, condition: bool) -> bool {
        count_branch(condition, &self.counts)
    }
}

impl fmt::Debug for ConditionProfile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [when_false, when_true] = self.counts.each_ref().map(Cell::get);
        write!(formatter, "{when_true}:{when_false}")
    }
}

/// Makes an object a constant in compiled code, for as long as it has always been the same one.
/// It does not keep the object alive.
#[derive(Trace)]
pub struct ValueProfile<T: 'static> {
    only: WeakState<T>,
    has_seen_one: Cell<bool>,
    varies: State<bool>,
}

#[lift]
impl<T: Trace + 'static> ValueProfile<T> {
    /// Returns `object`.
    #[inline]
    pub fn profile(&self, object: Gc<T>) -> Gc<T> {
        if !self.varies.get() {
            if let Some(only) = self.only.get()
                && Gc::ptr_eq(only, object)
            {
                return only;
            }
            deoptimize();
            self.record(object);
        }
        object
    }

    #[cold]
    #[boundary(writes)]
    fn record(&self, object: Gc<T>) {
        self.varies.set(self.has_seen_one.replace(true));
        self.only.set((!self.varies.get()).then_some(object));
    }
}

impl<T: Trace> Default for ValueProfile<T> {
    fn default() -> Self {
        ValueProfile {
            only: WeakState::default(),
            has_seen_one: Cell::new(false),
            varies: State::new(false),
        }
    }
}

impl<T: Trace> fmt::Debug for ValueProfile<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match (self.varies.get(), self.has_seen_one.get()) {
            (true, _) => "varies",
            (false, true) => "constant",
            (false, false) => "unseen",
        })
    }
}

/// Makes the variant of a guest value known to compiled code, for as long as it has always been the
/// same one. Whatever uses the value then tests nothing, and storing a number takes no write barrier.
#[derive(Trace)]
pub struct TagProfile {
    /// A tag, or one of the two constants, which no value type has.
    only: State<u8>,
}

#[lift]
impl TagProfile {
    const UNSEEN: u8 = u8::MAX;
    const VARIES: u8 = u8::MAX - 1;

    /// Returns the [tag](GuestValue::tag) of `value`.
    #[inline(always)]
    pub fn profile<V: GuestValue>(&self, value: V) -> u64 {
        let only = self.only.get();
        if value.tag() == only as u64 {
            return only as u64;
        } else if only != Self::VARIES {
            deoptimize();
            self.record(value.tag());
        }
        value.tag()
    }

    /// Whether [`TagProfile::profile`] would have nothing to learn from `value`. This is for a
    /// shortcut that leaves all else to the full path.
    #[inline(always)]
    pub fn covers<V: GuestValue>(&self, value: V) -> bool {
        let only = self.only.get();
        value.tag() == only as u64 || only == Self::VARIES
    }

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn record(&self, tag: u64) {
        let is_first = self.only.get() == Self::UNSEEN;
        (self.only).set(if is_first { tag as u8 } else { Self::VARIES });
    }
}

impl Default for TagProfile {
    fn default() -> Self {
        TagProfile {
            only: State::new(TagProfile::UNSEEN),
        }
    }
}

impl fmt::Debug for TagProfile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.only.get() {
            TagProfile::UNSEEN => formatter.write_str("unseen"),
            TagProfile::VARIES => formatter.write_str("varies"),
            tag => write!(formatter, "tag {tag}"),
        }
    }
}

//! Any number of results, passed as one value.
//!
//! One result is itself. None, and two or more, each have a variant of the value type. Where the call
//! is inlined, compiled code allocates nothing for them.

use perigord::{Array, BranchProfile, Gc, GuestValue, Lift, State, Trace, Unwind};
use perigord::{deoptimize, lift, with_values};

/// A value type that can also stand for a list of results. A missing result reads as its first variant.
#[lift]
pub trait HasResults: GuestValue {
    /// The variant for no results.
    fn nothing() -> Self;

    /// The variant for two or more.
    fn from_several(values: Gc<Array<Self>>) -> Self;

    /// The inverse of `from_several`.
    fn as_several(self) -> Option<Gc<Array<Self>>>;

    /// Whether it is an ordinary value. This is one comparison if the other variants come last.
    fn is_single(self) -> bool;

    /// The first of these results.
    #[inline(always)]
    fn first(self) -> Self {
        if self.is_single() {
            return self;
        }
        match self.as_several() {
            Some(values) => values[0],
            None => <Self as GuestValue>::ZERO,
        }
    }

    /// The result with this index, counted from 0.
    #[inline(always)]
    fn nth(self, index: usize) -> Self {
        match self.as_several() {
            Some(values) if index < values.len() => values[index],
            _ if index == 0 && self.is_single() => self,
            _ => <Self as GuestValue>::ZERO,
        }
    }

    /// How many results it stands for.
    #[inline(always)]
    fn count(self) -> usize {
        match self.as_several() {
            Some(values) => values.len(),
            None => self.is_single() as usize,
        }
    }

    /// Two results.
    #[inline]
    fn pair(first: Self, second: Self) -> Self {
        Self::from_several(Array::from_fn((), 2, |index| {
            if index == 0 { first } else { second }
        }))
    }

    /// Any number of results.
    #[inline(always)]
    fn many(values: &[Self]) -> Self {
        match values.len() {
            0 => Self::nothing(),
            1 => values[0],
            count => Self::from_several(Array::from_fn((), count, |index| values[index])),
        }
    }

    /// `head`, and then these results.
    #[inline]
    fn preceded_by(self, head: Self) -> Self {
        match self.as_several() {
            Some(rest) => Self::from_several(Array::from_fn((), rest.len() + 1, |index| {
                if index == 0 { head } else { rest[index - 1] }
            })),
            None if self.is_single() => Self::pair(head, self),
            None => head,
        }
    }
}

/// The numbers of results, other than one, that a [`Spread`] has met.
#[derive(Clone, Copy, Default, PartialEq, Eq, Lift, Trace)]
enum Counts {
    #[default]
    Unseen,
    Fixed,
    Varying,
}

/// Puts all results of the last expression of a list in its place, as in `f(a, g())`. While their
/// number stays the same, the list's length is a constant in compiled code. Hold it as a `#[state]`.
#[derive(Default, Trace)]
pub struct Spread {
    sees_one: BranchProfile,
    counts: State<Counts>,
    /// The number, while that is `Fixed`.
    count: State<usize>,
}

#[lift]
impl Spread {
    /// Lends `body` the values, of which the last may stand for any number.
    ///
    /// # Panics
    /// If there are none.
    #[inline(always)]
    pub fn with<V: HasResults>(
        &self,
        values: &[V],
        body: impl Fn(&[V]) -> Result<V, Unwind>,
    ) -> Result<V, Unwind> {
        let fixed = values.len() - 1;
        let last = values[fixed];
        if last.is_single() {
            self.sees_one.exclude_until_entered();
            return body(values);
        }
        with_values(
            fixed + self.profile(last.count()),
            |index| {
                Ok(if index < fixed {
                    values[index]
                } else {
                    last.nth(index - fixed)
                })
            },
            |values| body(values),
        )
    }

    #[inline(always)]
    fn profile(&self, count: usize) -> usize {
        if self.counts.get() != Counts::Varying {
            if self.counts.get() == Counts::Fixed && count == self.count.get() {
                return self.count.get();
            }
            deoptimize();
            self.record(count);
        }
        count
    }

    #[cold]
    #[boundary(writes)]
    fn record(&self, count: usize) {
        self.counts.set(match self.counts.get() {
            Counts::Unseen => Counts::Fixed,
            _ => Counts::Varying,
        });
        self.count.set(count);
    }
}

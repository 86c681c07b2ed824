//! Any number of results, passed as one value.
//!
//! One result is itself. None, and two or more, each have a variant of the value type. Where the call
//! is inlined, compiled code allocates nothing for them.

use perigord::{Array, BranchProfile, Gc, GuestValue, Lift, State, Trace, Unwind};
use perigord::{boundary, deoptimize, is_constant, lift, with_values};

/// A list with more values than this is copied as a block, by a native call. A shorter one is copied
/// value by value, which compiled code does in line.
pub const LONGEST_SHORT_LIST: usize = 12;

/// A copy of `values` in a cell of its own. With a constant length, compiled code may never allocate it.
#[lift]
#[inline(always)]
pub fn copy_values<V: GuestValue>(values: &[V]) -> Gc<Array<V>> {
    if is_constant(values.len()) || values.len() <= LONGEST_SHORT_LIST {
        Array::from_fn((), values.len(), |index| values[index])
    } else {
        join_values(&values[..0], values)
    }
}

/// `first` and then `rest`, copied as blocks into a cell of their own.
#[boundary(allocates)]
pub fn join_values<V: GuestValue>(first: &[V], rest: &[V]) -> Gc<Array<V>> {
    let length = first.len() + rest.len();
    let list = Array::try_build((), length, |_, values: &mut [V]| {
        values[..first.len()].copy_from_slice(first);
        values[first.len()..].copy_from_slice(rest);
    });
    // This cannot fail, so at the heap's limit it goes on, and the next poll notices.
    list.unwrap_or_else(|_| {
        Array::from_fn((), length, |index| match index.checked_sub(first.len()) {
            None => first[index],
            Some(index) => rest[index],
        })
    })
}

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
            _ => Self::from_several(copy_values(values)),
        }
    }

    /// `head`, and then these results.
    #[inline]
    fn preceded_by(self, head: Self) -> Self {
        match self.as_several() {
            Some(rest) if !is_constant(rest.len()) && rest.len() > LONGEST_SHORT_LIST => {
                Self::from_several(join_values(&[head], rest.as_slice()))
            }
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
    sees_long: BranchProfile,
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
        let count = self.profile(last.count());
        if let Some(all) = self.join_long(values, count) {
            return body(all.as_slice());
        }
        with_values(
            fixed + count,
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

    /// The values as a list of results. The last may stand for any number.
    ///
    /// # Panics
    /// If there are none.
    #[inline(always)]
    pub fn results<V: HasResults>(&self, values: &[V]) -> V {
        let fixed = values.len() - 1;
        let last = values[fixed];
        if last.is_single() {
            self.sees_one.exclude_until_entered();
            return V::many(values);
        }
        let count = self.profile(last.count());
        if let Some(all) = self.join_long(values, count) {
            return V::from_several(all);
        }
        match fixed + count {
            0 => V::nothing(),
            1 => values[0],
            length => V::from_several(Array::from_fn((), length, |index| {
                if index < fixed {
                    values[index]
                } else {
                    last.nth(index - fixed)
                }
            })),
        }
    }

    /// All the values in one list, if the last stands for many. `count` is their number.
    #[inline(always)]
    fn join_long<V: HasResults>(&self, values: &[V], count: usize) -> Option<Gc<Array<V>>> {
        if count <= LONGEST_SHORT_LIST {
            return None;
        }
        self.sees_long.exclude_until_entered();
        let fixed = values.len() - 1;
        Some(join_values(
            &values[..fixed],
            values[fixed].as_several()?.as_slice(),
        ))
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

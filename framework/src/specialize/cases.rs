//! The set of active cases of a `#[specialize]` method: one bit for each, in the narrowest integer
//! that has enough.

use crate::cell::{State, Stored};
use perigord_macros::lift;
use std::fmt;
use std::ops::{BitAnd, BitOr, Not};

/// Returns `is_active`, and keeps the native compiler from merging that test with the ones after it.
/// It would otherwise compute the pattern and the guard of every inactive case to save a branch.
#[lift(intrinsic = Reinterpret)]
#[inline(always)]
pub fn test_first(is_active: bool) -> bool {
    if is_active {
        perigord_platform::processor::keep_branch();
        return true;
    }
    false
}

/// Turns on the case `bit`, and off the cases that it replaces. Returns whether the method had
/// already needed another case.
pub fn activate<B>(state: &State<B>, bit: B, replaced: B) -> bool
where
    B: Stored + Default + PartialEq + BitAnd<Output = B> + BitOr<Output = B> + Not<Output = B>,
{
    let (active, none) = (state.get(), B::default());
    state.set(active & !replaced | bit);
    active != none && active & bit == none
}

/// Lists the active cases, as `[small, cached(2)]`. Each case has a name and, if it has a cache, a
/// summary of that.
pub fn describe(
    formatter: &mut fmt::Formatter<'_>,
    active: u32,
    cases: &[(&str, Option<&dyn fmt::Debug>)],
) -> fmt::Result {
    let mut list = formatter.debug_list();
    for (index, (name, cache)) in cases.iter().enumerate() {
        match (active >> index & 1, cache) {
            (0, _) => &mut list,
            (_, None) => list.entry(&format_args!("{name}")),
            (_, Some(cache)) => list.entry(&format_args!("{name}({cache:?})")),
        };
    }
    list.finish()
}

//! Reaching a number in either kind of storage.

use super::elements::{Elements, ListValue};
use perigord::{BranchProfile, Float, Trace, lift};

/// Which kinds of storage a node has found its numbers in.
///
/// A list of numbers starts in storage for any values, and moves as it grows. So a node should have
/// one case for each type of number, which uses this. The first tier's code then outlasts the move,
/// and optimised code has only the kinds that have been seen.
#[derive(Debug, Default, Trace)]
pub struct StorageProfile {
    values: BranchProfile,
    numbers: BranchProfile,
}

#[lift]
impl StorageProfile {
    /// The integer at `index`, if there is one.
    #[inline(always)]
    pub fn integer_at<V: ListValue>(&self, elements: Elements<V>, index: usize) -> Option<i64> {
        if let Some(value) = elements.value_at(index) {
            let integer = value.as_integer()?;
            self.values.enter();
            return Some(integer);
        }
        let integer = elements.integer_at(index)?;
        self.numbers.enter();
        Some(integer)
    }

    /// The float at `index`, if there is one.
    #[inline(always)]
    pub fn float_at<V: ListValue>(&self, elements: Elements<V>, index: usize) -> Option<Float> {
        if let Some(value) = elements.value_at(index) {
            let float = value.as_float()?;
            self.values.enter();
            return Some(float);
        }
        let float = elements.float_at(index)?;
        self.numbers.enter();
        Some(float)
    }

    /// As [`Elements::set`], for an integer.
    #[inline(always)]
    pub fn set_integer<V: ListValue>(
        &self,
        elements: Elements<V>,
        index: usize,
        integer: i64,
    ) -> bool {
        self.set(elements, index, V::from_integer(integer), || {
            elements.set_integer(index, integer)
        })
    }

    /// As [`Elements::set`], for a float.
    #[inline(always)]
    pub fn set_float<V: ListValue>(
        &self,
        elements: Elements<V>,
        index: usize,
        float: Float,
    ) -> bool {
        self.set(elements, index, V::from_float(float), || {
            elements.set_float(index, float)
        })
    }

    /// As [`Elements::set`], for a hole.
    #[inline(always)]
    pub fn clear<V: ListValue>(&self, elements: Elements<V>, index: usize) -> bool {
        self.set(elements, index, V::ZERO, || elements.clear_number(index))
    }

    #[inline(always)]
    fn set<V: ListValue>(
        &self,
        elements: Elements<V>,
        index: usize,
        value: V,
        set_number: impl FnOnce() -> bool,
    ) -> bool {
        if index < elements.value_count() {
            self.values.enter();
            return elements.set_value(index, value);
        }
        let is_stored = set_number();
        if is_stored {
            self.numbers.enter();
        }
        is_stored
    }
}

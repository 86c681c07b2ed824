//! What a node learns of the types of the lists that it uses.

use super::elements::{Elements, ListValue};
use super::profile::StorageProfile;
use perigord::{BranchProfile, Specialization, Trace, lift, specialize};
use std::fmt;
use std::marker::PhantomData;

/// A `#[state]` field of a node that reads elements.
#[derive(Trace)]
pub struct ReadElement<V> {
    cases: ReadCases,
    storage: StorageProfile,
    #[trace(skip)]
    values: PhantomData<V>,
}

#[specialize(ReadCases, no_splitting)]
impl<V: ListValue> ReadElement<V> {
    /// What a place holds. It is `None` beyond the last place, and may be for a hole.
    #[inline(always)]
    pub fn read(&self, elements: Elements<V>, index: usize) -> Option<V> {
        match index {
            #[case(integer, inline)]
            _ if let Some(integer) = self.storage.integer_at(elements, index) => {
                Some(V::from_integer(integer))
            }
            #[case(float, inline, independent)]
            _ if let Some(float) = self.storage.float_at(elements, index) => {
                Some(V::from_float(float))
            }
            #[case(value, inline, independent)]
            _ if let Some(value) = elements.value_at(index) => Some(value),
            #[case(nothing, independent)]
            _ if !elements.has_element_at(index) => None,
            _ => unreachable!("an element is a value or a number"),
        }
    }
}

/// Like [`ReadElement`], for a loop that reads on until there is no element. That end is no surprise
/// to its compiled code, which may be made before the loop has ever ended.
#[derive(Debug, Default, Trace)]
pub struct ScanElements {
    numbers: BranchProfile,
    integers: BranchProfile,
    floats: BranchProfile,
}

#[lift]
impl ScanElements {
    /// As [`ReadElement::read`].
    #[inline(always)]
    pub fn read<V: ListValue>(&self, elements: Elements<V>, index: usize) -> Option<V> {
        if let Some(value) = elements.value_at(index) {
            return Some(value);
        } else if !elements.has_numbers() {
            return None;
        }
        self.numbers.enter();
        self.read_number(elements, index)
    }

    #[inline]
    fn read_number<V: ListValue>(&self, elements: Elements<V>, index: usize) -> Option<V> {
        if let Some(integer) = elements.integer_at(index) {
            self.integers.exclude_until_entered();
            return Some(V::from_integer(integer));
        }
        let float = elements.float_at(index)?;
        self.floats.exclude_until_entered();
        Some(V::from_float(float))
    }
}

/// A `#[state]` field of a node that writes elements.
#[derive(Trace)]
pub struct WriteElement<V> {
    cases: WriteCases,
    storage: StorageProfile,
    #[trace(skip)]
    values: PhantomData<V>,
}

#[specialize(WriteCases, no_splitting)]
impl<V: ListValue> WriteElement<V> {
    /// As [`Elements::set`].
    #[inline(always)]
    pub fn write(&self, elements: Elements<V>, index: usize, value: V) -> bool {
        match value {
            #[case(integer, inline)]
            _ if matches!(value.as_integer(), Some(it) if self.storage.set_integer(elements, index, it)) => {
                true
            }
            #[case(float, inline, independent)]
            _ if matches!(value.as_float(), Some(it) if self.storage.set_float(elements, index, it)) => {
                true
            }
            #[case(hole, inline, independent)]
            _ if value.tag() == 0 && self.storage.clear(elements, index) => true,
            #[case(value, inline, independent)]
            _ if elements.set_value(index, value) => true,
            #[case(beyond, independent)]
            _ if index >= elements.capacity() => false,
            #[case(other_type)]
            _ => false,
        }
    }
}

macro_rules! element_state {
    ($name:ident) => {
        impl<V> Default for $name<V> {
            fn default() -> Self {
                $name {
                    cases: Default::default(),
                    storage: StorageProfile::default(),
                    values: PhantomData,
                }
            }
        }

        impl<V> Specialization for $name<V> {
            fn is_generic(&self) -> bool {
                self.cases.is_generic()
            }

            fn generality(&self) -> perigord::Generality {
                self.cases.generality()
            }
        }

        impl<V> fmt::Debug for $name<V> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.cases.fmt(formatter)
            }
        }
    };
}

element_state!(ReadElement);
element_state!(WriteElement);

//! What a node learns of the types of the lists that it uses.

use super::elements::{Elements, ListValue};
use perigord::{BranchProfile, Specialization, Trace, lift, specialize};
use std::fmt;
use std::marker::PhantomData;

/// A `#[state]` field of a node that reads elements.
#[derive(Trace)]
pub struct ReadElement<V> {
    cases: ReadCases,
    #[trace(skip)]
    values: PhantomData<V>,
}

#[specialize(ReadCases, no_splitting)]
impl<V: ListValue> ReadElement<V> {
    /// What a place holds. It is `None` beyond the last place, and may be for a hole.
    #[inline(always)]
    pub fn read(&self, elements: Elements<V>, index: usize) -> Option<V> {
        match index {
            #[case(values, inline)]
            _ if let Some(value) = elements.value_at(index) => Some(value),
            #[case(integers, inline, independent)]
            _ if let Some(integer) = elements.integer_at(index) => Some(V::from_integer(integer)),
            #[case(floats, inline, independent)]
            _ if let Some(float) = elements.float_at(index) => Some(V::from_float(float)),
            #[case(beyond_values, inline, independent)]
            _ if elements.is_beyond_values(index) => None,
            #[case(no_number)]
            _ => None,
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
        self.numbers.exclude_until_entered();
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
    #[trace(skip)]
    values: PhantomData<V>,
}

#[specialize(WriteCases, no_splitting)]
impl<V: ListValue> WriteElement<V> {
    /// As [`Elements::set`].
    #[inline(always)]
    pub fn write(&self, elements: Elements<V>, index: usize, value: V) -> bool {
        match value {
            #[case(values, inline)]
            _ if elements.set_value(index, value) => true,
            #[case(integers, inline, independent)]
            _ if matches!(value.as_integer(), Some(it) if elements.set_integer(index, it)) => true,
            #[case(floats, inline, independent)]
            _ if matches!(value.as_float(), Some(it) if elements.set_float(index, it)) => true,
            #[case(holes, independent)]
            _ if value.tag() == 0 && elements.clear_number(index) => true,
            #[case(beyond_values, independent)]
            _ if elements.is_beyond_values(index) => false,
            #[case(refused_by_numbers)]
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
                    values: PhantomData,
                }
            }
        }

        impl<V> Specialization for $name<V> {
            fn is_generic(&self) -> bool {
                self.cases.is_generic()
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

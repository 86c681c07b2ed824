//! `#`: finding a border, which is a key with a value whose successor has none.

use super::Table;
use perigord::{BranchProfile, Trace, lift, specialize};

/// A border of an array within one of `hint`, where appending and popping keep it. With
/// `is_all`, the table has no key beyond the array.
#[lift]
#[inline(always)]
fn border_near(
    hint: usize,
    size: usize,
    is_present: impl Fn(usize) -> bool,
    is_all: impl Fn() -> bool,
) -> Option<usize> {
    let mut border = hint;
    if border < size && is_present(border) {
        border += 1;
    } else if border > 0 && !is_present(border - 1) {
        border -= 1;
        if border > 0 && !is_present(border - 1) {
            return None;
        }
    }
    let is_last = if border < size {
        !is_present(border)
    } else {
        is_all()
    };
    if is_last { Some(border) } else { None }
}

#[lift]
impl Table {
    /// A border near the last one, for a table whose array holds any values.
    #[inline(always)]
    fn near_border_of_values(self) -> Option<usize> {
        let array = self.array();
        border_near(
            array.mark(),
            array.value_count(),
            |index| matches!(array.value_at(index), Some(value) if !value.is_nil()),
            || self.is_unhashed(),
        )
    }

    /// A border near the last one, for a table whose array holds numbers alone.
    #[inline]
    fn near_border_of_numbers(self) -> Option<usize> {
        let array = self.array();
        border_near(
            array.mark(),
            array.number_count(),
            |index| array.has_number_at(index),
            || self.is_unhashed(),
        )
    }

    #[inline(always)]
    fn keep_border(self, border: usize) -> i64 {
        self.array().set_mark(border);
        border as i64
    }

    /// A border, as `#` gives it. Any value of the array's mark is right, so compiled code need not
    /// know that this changes it.
    #[boundary(allocates)]
    pub fn length(self) -> i64 {
        let near = match self.array().has_numbers() {
            true => self.near_border_of_numbers(),
            false => self.near_border_of_values(),
        };
        let border = near.map_or_else(|| self.search_border(), |border| border as i64);
        let array = self.array();
        array.set_mark(array.capacity().min(border as usize));
        border
    }
}

impl Table {
    /// Finds a border by bisection, when the last one is no longer near.
    fn search_border(self) -> i64 {
        let array = self.array();
        let size = array.capacity() as i64;
        let is_nil = |key: i64| match key <= size {
            true => !array.has_element_at(key as usize - 1),
            false => self.get_hashed_int(key).is_nil(),
        };
        let (mut present, mut absent) = (0, size);
        if size == 0 || !is_nil(size) {
            (present, absent) = (size, size + 1);
            while !is_nil(absent) {
                if absent == i64::MAX {
                    return absent;
                }
                (present, absent) = (absent, absent.saturating_mul(2));
            }
        }
        while absent - present > 1 {
            let middle = present + (absent - present) / 2;
            match is_nil(middle) {
                true => absent = middle,
                false => present = middle,
            }
        }
        present
    }
}

/// A `#[state]` field of a node that takes the raw length of tables.
#[derive(Debug, Default, Trace)]
pub struct RawLength {
    cases: LengthCases,
    has_numbers: BranchProfile,
    has_values: BranchProfile,
}

#[specialize(LengthCases, no_splitting)]
impl RawLength {
    /// As [`Table::length`].
    #[inline(always)]
    pub fn of(&self, table: Table) -> i64 {
        match table {
            #[case(near, inline)]
            _ if let Some(border) = self.near_border(table) => table.keep_border(border),
            #[case(searched)]
            _ => table.length(),
        }
    }
}

#[lift]
impl RawLength {
    #[inline(always)]
    fn near_border(&self, table: Table) -> Option<usize> {
        if table.array().has_numbers() {
            self.has_numbers.enter();
            return table.near_border_of_numbers();
        }
        self.has_values.enter();
        table.near_border_of_values()
    }
}

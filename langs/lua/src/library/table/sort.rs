//! `table.sort`.
//!
//! Programs come to depend on the order that ties get, so wherever that could show, this is
//! Sedgewick's median-of-three quicksort, whose order is stock Lua's. It works on the list itself,
//! so a comparison may do anything to it. Input that defeats the pivots is finished by heapsort.

use super::partition::Splitter;
use super::{CHANGE, List};
use crate::runtime::{Arguments, call_yieldable, less_than, nested};
use crate::table::Table;
use crate::value::{Function, HasResults, Res, Value};
use perigord::stack::{scanned, unscanned};
use std::cmp::Ordering;

/// The most keys that are sorted between two polls.
const KEYS_PER_POLL: usize = 1 << 17;

/// The longest string among so many keys.
const LONGEST_KEY: usize = 256;

/// A comparison may drop any value and collect, so these frames must keep nothing alive by accident.
#[allow(unsafe_code)]
pub(super) fn sort(arguments: Arguments) -> Res {
    // SAFETY: the builtin's own frame holds the list and the comparison, whose definition holds the
    // step that splits. Only heapsort keeps an element across a call, and it is scanned.
    unsafe { unscanned(|| sort_list(arguments)) }
}

#[inline(never)]
fn sort_list(arguments: Arguments) -> Res {
    let list = List::from_argument(arguments, 1, CHANGE)?;
    let length = list.length()?;
    if length < 2 {
        return Ok(Value::Nothing);
    }
    arguments.ensure(length < i32::MAX.into(), 1, "array too big")?;
    let comparison = arguments.optional(2, Arguments::check_function)?;
    if let (None, Some(table)) = (comparison, list.plain())
        && sort_uniform(table, length)?
    {
        return Ok(Value::Nothing);
    }
    let sorter = Sorter {
        list,
        comparison,
        splitter: Splitter::new(list.0, comparison),
    };
    nested(|| sorter.quicksort(1, length, 4 * length.ilog2() + 32))?;
    Ok(Value::Nothing)
}

/// Sorts a list of only integers, only floats or only strings, whose ties cannot be told apart.
/// Gives false for any other list.
fn sort_uniform(table: Table, length: i64) -> Res<bool> {
    let integer = |value| {
        if let Value::Int(int) = value {
            Some(int)
        } else {
            None
        }
    };
    let float = |value| match value {
        Value::Float(float)
            if !float.get().is_nan() && float.get().to_bits() != (-0.0_f64).to_bits() =>
        {
            Some(float.get())
        }
        _ => None,
    };
    let string = |value| {
        if let Value::Str(text) = value
            && text.len() <= LONGEST_KEY
        {
            Some((prefix(&text), text))
        } else {
            None
        }
    };
    match table.get_int(1) {
        Value::Int(_) => sort_copy(table, length, integer, i64::cmp, Value::Int),
        Value::Float(_) => sort_copy(table, length, float, f64::total_cmp, Value::float),
        // The copy is invisible to the collector, so it must be done with before any poll.
        Value::Str(_) if length as usize <= KEYS_PER_POLL => sort_copy(
            table,
            length,
            string,
            |left, right| left.0.cmp(&right.0).then_with(|| left.1[..].cmp(&right.1)),
            |(_, text)| text.into(),
        ),
        _ => Ok(false),
    }
}

/// The first bytes of a string, as a number that sorts as they do.
fn prefix(text: &[u8]) -> u64 {
    let (mut bytes, length) = ([0; 8], text.len().min(8));
    bytes[..length].copy_from_slice(&text[..length]);
    u64::from_be_bytes(bytes)
}

fn sort_copy<Key>(
    table: Table,
    length: i64,
    to_key: impl Fn(Value) -> Option<Key>,
    compare: impl Fn(&Key, &Key) -> Ordering + Copy,
    to_value: impl Fn(Key) -> Value,
) -> Res<bool> {
    let mut keys = Vec::with_capacity(table.array().capacity().min(length as usize));
    for index in 1..=length {
        let Some(key) = to_key(table.get_int(index)) else {
            return Ok(false);
        };
        keys.push(key);
    }
    sort_keys(&mut keys, compare)?;
    for (key, index) in keys.into_iter().zip(1..) {
        table.set_int(index, to_value(key));
    }
    Ok(true)
}

fn sort_keys<Key>(keys: &mut [Key], compare: impl Fn(&Key, &Key) -> Ordering + Copy) -> Res<()> {
    if keys.len() <= KEYS_PER_POLL {
        keys.sort_unstable_by(compare);
        return Ok(());
    }
    let (low, _, high) = keys.select_nth_unstable_by(keys.len() / 2, compare);
    for half in [low, high] {
        perigord::poll()?;
        sort_keys(half, compare)?;
    }
    Ok(())
}

struct Sorter {
    list: List,
    comparison: Option<Function>,
    splitter: Splitter,
}

impl Sorter {
    fn precedes(&self, left: Value, right: Value) -> Res<bool> {
        perigord::poll()?;
        match self.comparison {
            Some(function) => Ok(call_yieldable(&[function.into(), left, right])?
                .first()
                .is_truthy()),
            None => less_than(left, right),
        }
    }

    fn swap(&self, first: i64, second: i64) -> Res<()> {
        let values = (self.list.get(first)?, self.list.get(second)?);
        self.list.set(first, values.1)?;
        self.list.set(second, values.0)
    }

    /// Swaps the two elements if the one at `late` must come first, and tells whether it did.
    fn order_pair(&self, early: i64, late: i64) -> Res<bool> {
        let values = (self.list.get(early)?, self.list.get(late)?);
        let is_inverted = self.precedes(values.1, values.0)?;
        if is_inverted {
            self.list.set(early, values.1)?;
            self.list.set(late, values.0)?;
        }
        Ok(is_inverted)
    }

    /// Sorts `low..=high`. It recurses into the smaller part only, and splits at most `budget` times
    /// on the way to any element.
    fn quicksort(&self, mut low: i64, mut high: i64, mut budget: u32) -> Res<()> {
        while low < high {
            if budget == 0 {
                return scanned(|| self.heapsort(low, high - low + 1));
            }
            budget -= 1;
            let Some(split) = self.splitter.split(low, high)? else {
                break;
            };
            if split - low < high - split {
                self.quicksort(low, split - 1, budget)?;
                low = split + 1;
            } else {
                self.quicksort(split + 1, high, budget)?;
                high = split - 1;
            }
        }
        Ok(())
    }

    fn heapsort(&self, base: i64, count: i64) -> Res<()> {
        for root in (0..count / 2).rev() {
            self.sift_down(base, root, count)?;
        }
        for end in (1..count).rev() {
            self.swap(base, base + end)?;
            self.sift_down(base, 0, end)?;
        }
        Ok(())
    }

    fn sift_down(&self, base: i64, mut parent: i64, count: i64) -> Res<()> {
        while 2 * parent + 1 < count {
            let mut child = 2 * parent + 1;
            if child + 1 < count
                && self.precedes(
                    self.list.get(base + child)?,
                    self.list.get(base + child + 1)?,
                )?
            {
                child += 1;
            }
            if !self.order_pair(base + child, base + parent)? {
                break;
            }
            parent = child;
        }
        Ok(())
    }
}

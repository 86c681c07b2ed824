//! The `table` library. Every function honours `__index`, `__newindex` and `__len`.

mod inline;
mod partition;
mod sort;

use super::buffer::Buffer;
use super::{pace, plain_results, register_attempted, results_from, table_of};
use crate::nodes::inline;
use crate::runtime::{Arguments, error, from_builtin, metafield};
use crate::state::poll;
use crate::table::{Elements, Table};
use crate::value::{BYTES_PER_POLL, Function, Res, Str, Value, copy_polling};
use std::ops::Range;

/// The most elements that are moved between two polls.
const MOVED_AT_ONCE: i64 = 1 << 20;

const READ: &[&str] = &["__index"];
const WRITE: &[&str] = &["__newindex"];
const READ_ALL: &[&str] = &["__index", "__len"];
const CHANGE: &[&str] = &["__index", "__newindex", "__len"];

pub(super) fn open() -> Table {
    let library = table_of(&[("move", move_), ("sort", sort::sort)]);
    register_attempted! { library, "concat" => concat, }
    library.set_field(
        "insert",
        Function::with_inline(insert, inline!(inline::Insert)),
    );
    library.set_field("pack", Function::with_inline(pack, inline!(inline::Pack)));
    library.set_field(
        "remove",
        Function::with_inline(remove, inline!(inline::Remove)),
    );
    library.set_field(
        "unpack",
        Function::with_inline(unpack, inline!(inline::Unpack)),
    );
    library
}

/// A value used as a list.
#[derive(Clone, Copy)]
struct List(Value);

impl List {
    /// A table, or any value that has all the metamethods in `needed`.
    #[inline]
    fn from_argument(arguments: Arguments, position: usize, needed: &[&str]) -> Res<List> {
        let value = arguments.get(position);
        if matches!(value, Value::Table(_))
            || needed.iter().all(|name| !metafield(value, name).is_nil())
        {
            return Ok(List(value));
        }
        Err(arguments.type_error(position, "table"))
    }

    /// The table, if it has no metatable.
    #[inline]
    fn plain(self) -> Option<Table> {
        match self.0 {
            Value::Table(table) if table.is_plain() => Some(table),
            _ => None,
        }
    }

    #[inline]
    fn length(self) -> Res<i64> {
        match self.plain() {
            Some(table) => Ok(table.length()),
            None => from_builtin::length(self.0)?
                .to_integer()
                .ok_or_else(|| error("object length is not an integer")),
        }
    }

    #[inline(always)]
    fn get(self, index: i64) -> Res {
        if let Value::Table(table) = self.0
            && let value = table.get_int(index)
            && !value.is_nil()
        {
            return Ok(value);
        }
        from_builtin::index(self.0, Value::Int(index))
    }

    #[inline(always)]
    fn set(self, index: i64, value: Value) -> Res<()> {
        match self.0 {
            Value::Table(table) if table.is_plain() || !table.get_int(index).is_nil() => {
                table.set_int(index, value)
            }
            _ => from_builtin::set_index(self.0, Value::Int(index), value)?,
        }
        Ok(())
    }

    /// Copies the elements at `from + step` to `to + step` in `target`, for each of `steps`.
    fn copy(
        self,
        from: i64,
        target: List,
        to: i64,
        mut steps: Range<i64>,
        order: Order,
    ) -> Res<()> {
        while !self.copy_at_once(from, target, to, &steps) {
            let step = match order {
                Order::Upwards => steps.next(),
                Order::Downwards => steps.next_back(),
            };
            let Some(step) = step else { break };
            target.set(to.wrapping_add(step), self.get(from.wrapping_add(step))?)?;
            pace(step)?;
        }
        Ok(())
    }

    /// Does the same if all the elements lie in arrays, and returns whether it did.
    #[inline]
    fn copy_at_once(self, from: i64, target: List, to: i64, steps: &Range<i64>) -> bool {
        let (Some(source), Some(target)) = (self.plain(), target.plain()) else {
            return false;
        };
        let count = steps.end.wrapping_sub(steps.start);
        let index = |base: i64| base.wrapping_add(steps.start).wrapping_sub(1) as usize;
        count <= MOVED_AT_ONCE
            && (target.array()).copy_from(index(to), source.array(), index(from), count as usize)
    }
}

#[derive(Clone, Copy)]
enum Order {
    Upwards,
    Downwards,
}

fn insert(arguments: Arguments) -> Res {
    let list = List::from_argument(arguments, 1, CHANGE)?;
    let end = list.length()?.wrapping_add(1);
    let position = match arguments.count() {
        2 => end,
        3 => {
            let position = arguments.check_integer(2)?;
            arguments.ensure(
                (position.wrapping_sub(1) as u64) < end as u64,
                2,
                "position out of bounds",
            )?;
            list.copy(0, list, 1, position..end, Order::Downwards)?;
            position
        }
        _ => return Err(error("wrong number of arguments to 'insert'")),
    };
    list.set(position, arguments.get(arguments.count()))?;
    Ok(Value::Nothing)
}

fn remove(arguments: Arguments) -> Res {
    let list = List::from_argument(arguments, 1, CHANGE)?;
    let length = list.length()?;
    let position = arguments.optional_integer(2, length)?;
    let is_valid = position == length || position.wrapping_sub(1) as u64 <= length as u64;
    arguments.ensure(is_valid, 2, "position out of bounds")?;
    let removed = list.get(position)?;
    list.copy(1, list, 0, position..length, Order::Upwards)?;
    list.set(position.max(length), Value::Nil)?;
    Ok(removed)
}

fn move_(arguments: Arguments) -> Res {
    let (first, last, to) = (
        arguments.check_integer(2)?,
        arguments.check_integer(3)?,
        arguments.check_integer(4)?,
    );
    let source = List::from_argument(arguments, 1, READ)?;
    let target = List::from_argument(
        arguments,
        if arguments.get(5).is_nil() { 1 } else { 5 },
        WRITE,
    )?;
    if first > last {
        return Ok(target.0);
    }
    let count = last.checked_sub(first).and_then(|span| span.checked_add(1));
    let count = count.ok_or_else(|| arguments.error(3, "too many elements to move"))?;
    arguments.ensure(
        to.checked_add(count - 1).is_some(),
        4,
        "destination wrap around",
    )?;
    let order = match first < to && to <= last && from_builtin::equals(source.0, target.0)? {
        true => Order::Downwards,
        false => Order::Upwards,
    };
    source.copy(first, target, to, 0..count, order)?;
    Ok(target.0)
}

/// The elements from `first` to `last` joined, if all are strings in the array. They are measured first,
/// so that each is copied only once.
fn join_strings(array: Elements, first: i64, last: i64, separator: &[u8]) -> Res<Option<Str>> {
    if first < 1 || last < first || last as usize > array.value_count() {
        return Ok(None);
    }
    let indices = first as usize - 1..last as usize;
    let text_at = |index| match array.value_at(index) {
        Some(Value::Str(text)) => Some(text),
        _ => None,
    };
    let mut length = separator.len().saturating_mul(indices.len() - 1);
    for index in indices.clone() {
        let Some(text) = text_at(index) else {
            return Ok(None);
        };
        length = length.saturating_add(text.len());
    }
    // A poll may run a finaliser that changes the array, and then what fits is not the result.
    let mut is_exact = false;
    let joined = Str::try_build(length, |mut output| {
        let mut unpolled = 0;
        for index in indices.clone() {
            let gap = if index == indices.start {
                &[]
            } else {
                separator
            };
            let Some(text) = text_at(index) else {
                return Ok(());
            };
            let Some(part) = output.split_off_mut(..gap.len() + text.len()) else {
                return Ok(());
            };
            let (before, rest) = part.split_at_mut(gap.len());
            copy_polling(before, gap)?;
            copy_polling(rest, &text)?;
            unpolled += part.len() + 1;
            if unpolled > BYTES_PER_POLL {
                unpolled = 0;
                poll()?;
            }
        }
        is_exact = output.is_empty();
        Ok(())
    })?;
    Ok(is_exact.then_some(joined))
}

fn concat(arguments: Arguments) -> Res {
    let list = List::from_argument(arguments, 1, READ_ALL)?;
    let length = list.length()?;
    let separator = arguments.optional_string(2)?;
    let separator = separator.as_deref().unwrap_or_default();
    let (first, last) = (
        arguments.optional_integer(3, 1)?,
        arguments.optional_integer(4, length)?,
    );
    if let Value::Table(table) = list.0
        && let Some(joined) = join_strings(table.array(), first, last, separator)?
    {
        return Ok(joined.into());
    }
    let mut output = Buffer::new();
    for index in first..=last {
        let value = list.get(index)?;
        if !output.push_value(value)? {
            let kind = value.type_name();
            return Err(error(format!(
                "invalid value ({kind}) at index {index} in table for 'concat'"
            )));
        }
        if index != last {
            output.push(separator)?;
        }
        pace(index)?;
    }
    output.finish()
}

fn pack(arguments: Arguments) -> Res {
    let table = Table::from_values(arguments.from(1));
    table.set_field("n", arguments.count() as i64);
    Ok(table.into())
}

fn unpack(arguments: Arguments) -> Res {
    let list = List(arguments.get(1));
    let first = arguments.optional_integer(2, 1)?;
    let last = match arguments.optional(3, Arguments::check_integer)? {
        Some(last) => last,
        None => list.length()?,
    };
    let count = if first > last {
        0
    } else {
        last.abs_diff(first).saturating_add(1)
    };
    let (too_many, key) = ("too many results to unpack", |index| first + index as i64);
    match list.plain() {
        Some(table) => {
            let (array, start) = (table.array(), (first as usize).wrapping_sub(1));
            let is_within = |size| start < size && count <= (size - start) as u64;
            if is_within(array.value_count()) {
                plain_results(count, too_many, |index| {
                    array.value_at(start + index).into()
                })
            } else if is_within(array.number_count()) {
                plain_results(count, too_many, |index| array.get(start + index).into())
            } else {
                plain_results(count, too_many, |index| table.get_int(key(index)))
            }
        }
        None => results_from(count, too_many, |index| list.get(key(index))),
    }
}

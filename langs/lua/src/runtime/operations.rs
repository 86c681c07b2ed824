//! Indexing, length, equality and concatenation on any values, with metamethods.

use super::error::type_error;
use super::operation_error;
use super::{binary_metamethod, call, call_yieldable, error};
use crate::state::{Event, lua};
use crate::table::{MetaKind, Shape, Table, shape_for_metatable};
use crate::text::number;
use crate::value::{BYTES_PER_POLL, HasResults, MAX_SHORT_LENGTH, Res, Str, Value};
use crate::value::{copy_bytes, copy_polling};
use perigord::{Array, Gc, boundary, lift};
use smallvec::SmallVec;

/// How many tables an `__index` or `__newindex` may lead through.
const MAX_CHAIN: usize = 2000;

/// The shape that stands for a value's metatable.
#[lift]
#[inline]
pub fn shape_of(value: Value) -> Gc<Shape> {
    match value {
        Value::Table(table) => table.shape(),
        Value::Userdata(userdata) => userdata.shape(),
        _ => lua().type_shapes[value.type_index()].get(),
    }
}

/// A field of a value's metatable, or `nil`.
#[lift]
#[inline]
pub fn metamethod(value: Value, event: Event) -> Value {
    match value {
        Value::Table(table) => table.metamethod(event),
        _ => shape_of(value).class().metamethod(event),
    }
}

/// A value's metatable, whatever `__metatable` says.
pub fn metatable_of(value: Value) -> Option<Table> {
    match value {
        Value::Table(table) => table.metatable(),
        _ => shape_of(value).class().table,
    }
}

/// Sets the metatable of a table or a userdata, or else of all values of the same type.
pub fn set_metatable_of(value: Value, metatable: Option<Table>) {
    match value {
        Value::Table(table) => table.set_metatable(metatable),
        Value::Userdata(userdata) => userdata.set_metatable(metatable),
        _ => {
            let (lua, shape) = (lua(), shape_for_metatable(metatable));
            let place = &lua.type_shapes[value.type_index()];
            // Sandboxes take a metatable away and give it back, again and again.
            match place.get() {
                old if old == shape => {}
                old if old.class().kind == MetaKind::Absent => place.initialize(shape),
                _ => place.set(shape),
            }
        }
    }
}

/// Like [`metamethod`], for a field that is no [`Event`].
pub fn metafield(value: Value, name: &str) -> Value {
    match shape_of(value).class().kind {
        MetaKind::Absent | MetaKind::Implied => Value::Nil,
        _ => metatable_of(value).map_or(Value::Nil, |metatable| metatable.field(name)),
    }
}

/// `object[key]` as far as tables lead, or `Nothing` if it takes a call or fails.
#[boundary(allocates)]
pub fn look_up(object: Value, key: Value) -> Value {
    follow_index(object, key).unwrap_or(Value::Nothing)
}

/// The value, or else the object at which the search stopped and how many steps led there.
#[inline(always)]
fn follow_index(mut object: Value, key: Value) -> Result<Value, (Value, usize)> {
    for step in 0..MAX_CHAIN {
        if let Value::Table(table) = object {
            let value = table.get(key);
            if !value.is_nil() {
                return Ok(value);
            }
        }
        object = match (object, metamethod(object, Event::Index)) {
            (Value::Table(_), Value::Nil) => return Ok(Value::Nil),
            (_, Value::Nil | Value::Function(_)) => return Err((object, step)),
            (_, next) => next,
        };
    }
    Err((object, MAX_CHAIN))
}

/// `object[key]`.
#[boundary]
pub fn index(object: Value, key: Value) -> Res {
    follow_index(object, key).or_else(|(object, step)| match metamethod(object, Event::Index) {
        _ if step == MAX_CHAIN => Err(operation_error("'__index' chain too long; possible loop")),
        Value::Nil => Err(type_error(object, "index", (step == 0).then_some(0))),
        handler => Ok(call_yieldable(&[handler, object, key])?.first()),
    })
}

/// `object[key] = value`.
#[boundary]
pub fn set_index(object: Value, key: Value, value: Value) -> Res<()> {
    match table_to_assign(object, key, value)? {
        Some(table) => set_entry(table, key, value),
        None => Ok(()),
    }
}

/// `object.name = value`, for a short string that the program spells out.
#[boundary]
pub fn set_named(object: Value, name: Str, value: Value) -> Res<()> {
    if let Some(table) = table_to_assign(object, Value::Str(name), value)? {
        table.set_name(name, value);
    }
    Ok(())
}

/// The table that takes an assignment, unless a function has taken it.
#[inline]
fn table_to_assign(mut object: Value, key: Value, value: Value) -> Res<Option<Table>> {
    for step in 0..MAX_CHAIN {
        object = match (object, metamethod(object, Event::NewIndex)) {
            (Value::Table(table), handler) if handler.is_nil() || !table.get(key).is_nil() => {
                return Ok(Some(table));
            }
            (_, Value::Nil) => return Err(type_error(object, "index", (step == 0).then_some(0))),
            (_, handler @ Value::Function(_)) => {
                return call_yieldable(&[handler, object, key, value]).map(|_| None);
            }
            (_, next) => next,
        };
    }
    Err(operation_error(
        "'__newindex' chain too long; possible loop",
    ))
}

/// Sets the value of any key, without metamethods. Throws for `nil` and NaN.
#[inline]
pub fn set_entry(table: Table, key: Value, value: Value) -> Res<()> {
    match key_fault(key) {
        Some(fault) => return Err(operation_error(fault)),
        None => table.put(key, value),
    }
    Ok(())
}

/// Why no table can have this key, if none can.
#[inline(always)]
pub fn key_fault(key: Value) -> Option<&'static str> {
    match key {
        Value::Nil => Some("table index is nil"),
        Value::Float(float) if float.get().is_nan() => Some("table index is NaN"),
        _ => None,
    }
}

/// The key and value that follow `key` in a traversal, or come first for `nil`.
pub fn next_entry(table: Table, key: Value) -> Res<Option<(Value, Value)>> {
    let invalid = || operation_error("invalid key to 'next'");
    let (_, key, value) = table.entry_from(table.cursor_after(key).ok_or_else(invalid)?);
    Ok((!key.is_nil()).then_some((key, value)))
}

/// `#value`.
#[boundary]
pub fn length(value: Value) -> Res {
    match (value, metamethod(value, Event::Length)) {
        (Value::Str(text), _) => Ok(Value::Int(text.len() as i64)),
        (Value::Table(table), Value::Nil) => Ok(Value::Int(table.length())),
        (_, Value::Nil) => Err(type_error(value, "get length of", Some(0))),
        (_, handler) => Ok(call_yieldable(&[handler, value, value])?.first()),
    }
}

/// `left == right`.
#[boundary]
pub fn equals(left: Value, right: Value) -> Res<bool> {
    let handler = match (left, right) {
        _ if left.raw_equals(right) => return Ok(true),
        (Value::Table(_), Value::Table(_)) | (Value::Userdata(_), Value::Userdata(_)) => {
            binary_metamethod(Event::Equal, left, right)
        }
        _ => Value::Nil,
    };
    Ok(!handler.is_nil() && call_yieldable(&[handler, left, right])?.first().is_truthy())
}

fn is_text(value: Value) -> bool {
    value.is_number() || matches!(value, Value::Str(_))
}

/// Joins strings and numbers. Gives `Nothing` for any other operand, if there is no room, or if the
/// result is so long that making it should poll.
#[boundary(allocates)]
pub fn join(operands: &[Value]) -> Value {
    let (mut length, mut first_nonempty) = (0_usize, None::<Str>);
    for operand in operands {
        let Value::Str(text) = *operand else {
            return join_short(operands).map_or_else(|| join_measured(operands), Value::Str);
        };
        length = length.saturating_add(text.len());
        if text.len() == length {
            first_nonempty = Some(text);
        }
    }
    match first_nonempty {
        // All the others are empty, as an indentation or a prefix often is.
        Some(text) if text.len() == length => text.into(),
        _ if length > BYTES_PER_POLL => Value::Nothing,
        _ => join_strings(operands, length).map_or(Value::Nothing, Value::Str),
    }
}

/// Joins operands that are all strings, of `length` bytes together.
#[inline(always)]
fn join_strings(operands: &[Value], length: usize) -> Option<Str> {
    Str::build(length, |mut output| {
        for operand in operands {
            if let Value::Str(text) = operand {
                let part = output.split_off_mut(..text.len());
                copy_bytes(part.expect("the length was counted"), text);
            }
        }
    })
}

/// Joins strings and integers in one pass, if the result is short.
#[inline(always)]
fn join_short(operands: &[Value]) -> Option<Str> {
    let (mut bytes, mut length) = ([0; MAX_SHORT_LENGTH], 0);
    for operand in operands {
        match *operand {
            Value::Str(text) => {
                copy_bytes(bytes.get_mut(length..length + text.len())?, &text);
                length += text.len();
            }
            Value::Int(int @ 0..) => {
                let count = int.checked_ilog10().unwrap_or(0) as usize + 1;
                let mut rest = int as u64;
                for digit in bytes.get_mut(length..length + count)?.iter_mut().rev() {
                    (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
                }
                length += count;
            }
            _ => return None,
        }
    }
    Some(Str::new(&bytes[..length]))
}

fn join_measured(operands: &[Value]) -> Value {
    let mut digits = Vec::new();
    let mut ends = SmallVec::<[usize; 8]>::new();
    let mut length = 0usize;
    for operand in operands {
        match *operand {
            Value::Str(text) => length = length.saturating_add(text.len()),
            Value::Int(int) => {
                length += int.unsigned_abs().checked_ilog10().unwrap_or(0) as usize
                    + 1
                    + usize::from(int < 0)
            }
            _ if operand.write_text(&mut digits) => ends.push(digits.len()),
            _ => return Value::Nothing,
        }
    }
    if length > BYTES_PER_POLL {
        return Value::Nothing;
    }
    let joined = Str::build(length.saturating_add(digits.len()), |mut output| {
        let mut write = |bytes: &[u8]| {
            let part = output.split_off_mut(..bytes.len());
            copy_bytes(part.expect("the length was counted"), bytes);
        };
        let (mut start, mut ends) = (0, ends.iter());
        for operand in operands {
            match *operand {
                Value::Str(text) => write(&text),
                Value::Int(int) => {
                    write(if int < 0 { b"-" } else { b"" });
                    write(number::digits(&mut [0; 24], int.unsigned_abs(), 10));
                }
                _ => {
                    let end = ends.next().copied().unwrap_or(start);
                    write(&digits[std::mem::replace(&mut start, end)..end]);
                }
            }
        }
    });
    joined.map_or(Value::Nothing, Value::Str)
}

/// Like [`join`], for a result of any length.
fn join_polling(operands: &[Value]) -> Res {
    let texts = Array::from_fn((), operands.len(), |index| operands[index].to_str());
    let length = texts.iter().flatten().map(|text| text.len()).sum();
    let joined = Str::try_build(length, |mut output| {
        texts.iter().flatten().try_for_each(|text| {
            let part = output.split_off_mut(..text.len());
            copy_polling(part.expect("the length was counted"), text)
        })
    });
    joined.map(Value::Str)
}

/// `a .. b .. c`, from the right.
#[boundary]
pub fn concatenate(operands: &[Value]) -> Res {
    if operands.iter().copied().all(is_text) {
        return join_polling(operands);
    }
    let mut unused = operands.len() - 1;
    let mut right = operands[unused];
    while let Some(&left) = operands[..unused].last() {
        let is_original = unused == operands.len() - 1;
        unused -= 1;
        right = if is_text(left) && is_text(right) {
            join_polling(&[left, right])?
        } else {
            match binary_metamethod(Event::Concat, left, right) {
                Value::Nil if is_text(left) => {
                    return Err(type_error(
                        right,
                        "concatenate",
                        is_original.then_some(unused + 1),
                    ));
                }
                Value::Nil => return Err(type_error(left, "concatenate", Some(unused))),
                handler => call_yieldable(&[handler, left, right])?.first(),
            }
        };
    }
    Ok(right)
}

/// What `tostring` gives.
pub fn to_string(value: Value) -> Res<Str> {
    let convert = metamethod(value, Event::ToString);
    if !convert.is_nil() {
        let text = call(convert, &[value])?.first().to_str();
        return text.ok_or_else(|| error("'__tostring' must return a string"));
    }
    Ok(plain_string(value))
}

/// What `tostring` gives for a value without a `__tostring`. It runs no guest code.
pub fn plain_string(value: Value) -> Str {
    match value {
        Value::Nil => Str::new("nil"),
        Value::True => Str::new("true"),
        Value::False => Str::new("false"),
        _ => value.to_str().unwrap_or_else(|| kind_and_address(value)),
    }
}

/// Such as `table: 0x7f001234`.
fn kind_and_address(value: Value) -> Str {
    let name = metafield(value, "__name");
    let mut text = SmallVec::<[u8; 64]>::from_slice(match &name {
        Value::Str(name) => name,
        _ => value.type_name().as_bytes(),
    });
    let address = value.address().unwrap_or_default() as u64;
    text.extend_from_slice(b": 0x");
    text.extend_from_slice(number::digits(&mut [0; _], address, 16));
    Str::new(text)
}

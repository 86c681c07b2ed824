//! Throwing errors, in stock Lua's words.

use super::stack::{position, site_of_level};
use super::{call, metafield, protected_call};
use crate::state::{Name, Thrown, lua};
use crate::value::{HasResults, Str, Value, copy_polling};
use perigord::Unwind;

fn unwind_with(value: Value) -> Unwind {
    Thrown::new(value).resume()
}

/// Throws any value, once the message handler of the innermost `xpcall` has seen it.
#[cold]
pub fn throw(value: Value) -> Unwind {
    match lua().message_handler.get() {
        Value::Nil | Value::Nothing => unwind_with(value),
        handler => match call(handler, &[value]) {
            Ok(handled) => unwind_with(handled.first()),
            Err(unwind) => unwind,
        },
    }
}

/// Throws a message from a builtin, with the position of its caller.
#[cold]
pub fn error(message: impl AsRef<[u8]>) -> Unwind {
    throw_at_level(1, message.as_ref())
}

/// Throws a message from an operator, with the position of the running function.
#[cold]
pub fn operation_error(message: impl AsRef<[u8]>) -> Unwind {
    throw_at_level(0, message.as_ref())
}

fn throw_at_level(level: usize, message: &[u8]) -> Unwind {
    let mut text = position(level);
    text.extend(message);
    throw(Value::string(text))
}

/// Throws a string of the program's, with the position of a level.
#[cold]
pub fn throw_positioned(message: Str, level: usize) -> Unwind {
    let position = position(level);
    if position.is_empty() {
        return throw(message.into());
    }
    let text = Str::try_build(position.len() + message.len(), |bytes| {
        let (start, rest) = bytes.split_at_mut(position.len());
        start.copy_from_slice(&position);
        copy_polling(rest, &message)
    });
    text.map_or_else(|unwind| unwind, |text| throw(text.into()))
}

/// Throws the error for a message handler that has itself overflowed.
#[cold]
pub fn error_in_handler() -> Unwind {
    unwind_with("error in error handling".into())
}

/// The `__name` in a value's metatable, or else its type.
pub fn type_name_of(value: Value) -> String {
    match (value, metafield(value, "__name")) {
        (Value::Table(_) | Value::Userdata(_), Value::Str(name)) => name.lossy().into_owned(),
        _ => value.type_name().into(),
    }
}

/// ` (local 'x')` or the like, for an operand of the running function's latest site.
pub(super) fn operand_note(operand: Option<usize>) -> String {
    let name = || {
        let (prototype, site) = site_of_level(0)?;
        prototype.site(site)?.operand(operand?)
    };
    name().map_or_else(String::new, |name| note(&name))
}

pub(super) fn note(name: &Name) -> String {
    format!(" ({} '{}')", name.kind, name.lossy())
}

/// Throws "attempt to `action` a nil value (local 'x')".
#[cold]
pub(super) fn type_error(value: Value, action: &str, operand: Option<usize>) -> Unwind {
    let (kind, note) = (type_name_of(value), operand_note(operand));
    operation_error(format!("attempt to {action} a {kind} value{note}"))
}

/// The text of an error that nothing caught. This may run a `__tostring`.
pub fn describe_error(value: Value) -> Str {
    let converted = || match metafield(value, "__tostring") {
        Value::Nil => None,
        convert => match protected_call(convert, &[value], None).ok()?.ok()?.first() {
            Value::Str(text) => Some(text),
            _ => None,
        },
    };
    let fallback = || Str::new(describe_by_type(value));
    value.to_str().or_else(converted).unwrap_or_else(fallback)
}

/// What stands for an error that has no text.
pub fn describe_by_type(value: Value) -> String {
    format!("(error object is a {} value)", value.type_name())
}

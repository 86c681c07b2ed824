//! Guest errors, in the wording of the reference implementation. None can be caught.

use super::Value;
use super::numbers::MAX_BITS;
use super::strings::MAX_BYTES;
use crate::Sl;
use crate::syntax::SyntaxError;
use perigord::heap::{Heap, OutOfMemory};
use perigord::{Gc, GuestError, Location, Source, Span, Unwind, boundary, throw};
use perigord_runtime::string::Text;
use std::path::Path;

/// Throws an error at `span` of the running function, or else at the last call written in SL.
/// `message` is given that place.
fn fail_with(span: Option<&Span>, message: impl FnOnce(Option<&Location>) -> String) -> Unwind {
    let mut error = GuestError::traced::<Sl>("", span.copied());
    error.message = message(error.location.as_ref());
    throw::<Sl>(error)
}

pub fn fail(message: impl Into<String>) -> Unwind {
    fail_with(None, |_| message.into())
}

/// The result of asking for memory, in code that cannot throw. After a refusal the next poll fails.
#[inline]
pub fn granted<T>(request: Result<T, OutOfMemory>) -> Option<T> {
    request
        .inspect_err(|_| Heap::current().fail_at_next_poll())
        .ok()
}

pub fn describe_syntax_error(source: &Source, error: SyntaxError) -> GuestError {
    let location = source.at(error.span);
    let (line, column, message) = (location.line(), location.column(), error.message);
    let message = format!("Error(s) parsing script:\n-- line {line} col {column}: {message}");
    GuestError::syntax(message, location)
}

pub fn syntax_error(source: &Source, error: SyntaxError) -> Unwind {
    let mut error = describe_syntax_error(source, error);
    // The calls that led to an `eval`.
    error.traceback = perigord::traceback::<Sl>();
    throw::<Sl>(error)
}

fn not_defined(operation: &str, operands: &[Value]) -> String {
    let described = operands.iter().map(|value| match (value, value.type_of()) {
        (Value::String(_), _) => format!("String \"{value}\""),
        (Value::Null, _) | (_, None) => value.to_string(),
        (_, Some(of)) => format!("{} {value}", of.name()),
    });
    let described = described.collect::<Vec<_>>().join(", ");
    format!("operation \"{operation}\" not defined for {described}")
}

/// A builtin was given the wrong types.
pub fn argument_error(builtin: &str, arguments: &[Value]) -> Unwind {
    fail(format!("Type error: {}", not_defined(builtin, arguments)))
}

fn operand_error(span: &Span, operation: &str, operands: &[Value]) -> Unwind {
    fail_with(Some(span), |location| {
        let location = location.expect("operators run in functions that have a source");
        let path = location.source.name();
        let file = Path::new(path).file_name().unwrap_or_default().display();
        let (line, column) = (location.line(), location.column());
        let problem = not_defined(operation, operands);
        format!("Type error at {file} line {line} col {column}: {problem}")
    })
}

#[cold]
#[boundary]
pub fn type_error(span: &Span, operator: char, left: Value, right: Value) -> Unwind {
    operand_error(span, &operator.to_string(), &[left, right])
}

#[cold]
#[boundary]
pub fn comparison_error(span: &Span, or_equal: bool, left: Value, right: Value) -> Unwind {
    operand_error(span, if or_equal { "<=" } else { "<" }, &[left, right])
}

#[cold]
#[boundary]
pub fn not_boolean(span: &Span, value: Value) -> Unwind {
    operand_error(span, "toBoolean", &[value])
}

/// An operation on two numbers had no result.
#[cold]
#[boundary]
pub fn arithmetic_error(span: &Span, right: Value) -> Unwind {
    fail_with(Some(span), |_| match right {
        Value::Integer(0) => "Division by zero".into(),
        _ => format!("Resource exhausted: A number is limited to {MAX_BITS} bits"),
    })
}

#[cold]
#[boundary]
pub fn string_too_long(span: &Span) -> Unwind {
    // If it was the heap that refused the string, the poll reports that.
    perigord::poll().err().unwrap_or_else(|| {
        let message = format!("Resource exhausted: A string is limited to {MAX_BYTES} bytes");
        fail_with(Some(span), |_| message)
    })
}

#[cold]
#[boundary]
pub fn undefined_function(callee: Value) -> Unwind {
    fail(format!("Undefined function: {callee}"))
}

#[cold]
#[boundary]
pub fn undefined_property(span: &Span, key: Gc<Text>) -> Unwind {
    let message = format!("Undefined property: {}", String::from_utf8_lossy(&key));
    fail_with(Some(span), |_| message)
}

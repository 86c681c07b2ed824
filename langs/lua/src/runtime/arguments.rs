//! The arguments of a builtin, and stock Lua's complaints about them.

use super::stack::{Detail, level, qualified_names};
use super::{error, type_name_of};
use crate::table::Table;
use crate::text::number::Number;
use crate::value::{Function, Res, Str, Upvalue, Value};
use perigord::{Gc, Unwind};
use std::fmt::Display;

/// The arguments of a builtin, counted from 1. Each `check_` method throws "bad argument" unless
/// it can convert; each `optional_` one also takes `nil` or no argument.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(&'a [Value]);

impl<'a> Arguments<'a> {
    /// `call` is the function and then its arguments.
    pub fn new(call: &'a [Value]) -> Self {
        Arguments(call)
    }

    /// How many there are.
    #[inline]
    pub fn count(self) -> usize {
        self.0.len() - 1
    }

    /// The argument, or `nil`.
    #[inline]
    pub fn get(self, position: usize) -> Value {
        self.0.get(position).copied().unwrap_or_default()
    }

    /// The arguments from `position` on.
    #[inline]
    pub fn from(self, position: usize) -> &'a [Value] {
        self.0.get(position..).unwrap_or_default()
    }

    /// One of the values given to [`Function::closure`], counted from 0.
    #[inline]
    pub fn upvalue(self, index: usize) -> Gc<Upvalue> {
        let Value::Function(function) = self.0[0] else {
            unreachable!("argument 0 is the function");
        };
        function.upvalue(index)
    }

    /// Throws "bad argument #position to 'name' (message)".
    #[cold]
    pub fn error(self, position: usize, message: impl Display) -> Unwind {
        error(bad_argument(|| self.0[0], position, message))
    }

    /// Throws "bad argument" with "`expected` expected, got ...".
    #[cold]
    pub fn type_error(self, position: usize, expected: &str) -> Unwind {
        let actual = match self.0.get(position) {
            None => "no value".into(),
            Some(Value::Pointer(_)) => "light userdata".into(),
            Some(value) => type_name_of(*value),
        };
        self.error(position, format!("{expected} expected, got {actual}"))
    }

    /// Throws "bad argument" with `message` unless `condition` holds.
    #[inline]
    pub fn ensure(self, condition: bool, position: usize, message: &str) -> Res<()> {
        match condition {
            true => Ok(()),
            false => Err(self.error(position, message)),
        }
    }

    /// Any value, even `nil`.
    #[inline]
    pub fn check_any(self, position: usize) -> Res {
        self.ensure(position < self.0.len(), position, "value expected")?;
        Ok(self.0[position])
    }

    /// An integer.
    #[inline(always)]
    pub fn check_integer(self, position: usize) -> Res<i64> {
        let integer = self.get(position).to_integer();
        integer.ok_or_else(|| self.integer_error(position))
    }

    #[cold]
    fn integer_error(self, position: usize) -> Unwind {
        match self.get(position).to_number() {
            Some(_) => self.error(position, "number has no integer representation"),
            None => self.type_error(position, "number"),
        }
    }

    /// An integer or a float.
    #[inline]
    pub fn check_number(self, position: usize) -> Res<Number> {
        let number = self.get(position).to_number();
        number.ok_or_else(|| self.type_error(position, "number"))
    }

    /// A float.
    #[inline]
    pub fn check_float(self, position: usize) -> Res<f64> {
        let float = self.get(position).to_float();
        float.ok_or_else(|| self.type_error(position, "number"))
    }

    /// A string.
    #[inline(always)]
    pub fn check_string(self, position: usize) -> Res<Str> {
        let text = self.get(position).to_str();
        text.ok_or_else(|| self.type_error(position, "string"))
    }

    /// A table.
    #[inline]
    pub fn check_table(self, position: usize) -> Res<Table> {
        match self.get(position) {
            Value::Table(table) => Ok(table),
            _ => Err(self.type_error(position, "table")),
        }
    }

    /// A function.
    #[inline]
    pub fn check_function(self, position: usize) -> Res<Function> {
        match self.get(position) {
            Value::Function(function) => Ok(function),
            _ => Err(self.type_error(position, "function")),
        }
    }

    /// `None` for `nil` or no argument, and else what `check` gives.
    #[inline(always)]
    pub fn optional<T>(self, position: usize, check: fn(Self, usize) -> Res<T>) -> Res<Option<T>> {
        match self.get(position) {
            Value::Nil => Ok(None),
            _ => check(self, position).map(Some),
        }
    }

    /// An integer, or `default`.
    #[inline(always)]
    pub fn optional_integer(self, position: usize, default: i64) -> Res<i64> {
        Ok(self
            .optional(position, Self::check_integer)?
            .unwrap_or(default))
    }

    /// A string, if there is an argument.
    #[inline(always)]
    pub fn optional_string(self, position: usize) -> Res<Option<Str>> {
        self.optional(position, Self::check_string)
    }

    /// The one of `options` that the argument spells, or `default` if there is no argument.
    pub fn check_option(
        self,
        position: usize,
        default: Option<&'static str>,
        options: &[&'static str],
    ) -> Res<&'static str> {
        if let (Value::Nil, Some(default)) = (self.get(position), default) {
            return Ok(default);
        }
        let text = self.check_string(position)?;
        let found = options.iter().find(|option| option.as_bytes() == &*text);
        let invalid = || self.error(position, format!("invalid option '{}'", text.lossy()));
        found.copied().ok_or_else(invalid)
    }
}

/// "bad argument #position to 'name' (message)", for the builtin that is running. `function` gives
/// that builtin, and is asked only if its caller has no name for it.
pub fn bad_argument(
    function: impl FnOnce() -> Value,
    position: usize,
    message: impl Display,
) -> String {
    let called_as = level(None, 0, Detail::WithoutFunction).and_then(|level| level.called_as);
    let is_method = called_as.as_ref().is_some_and(|name| name.kind == "method");
    let name = match called_as {
        Some(name) => name.lossy().into_owned(),
        None => match &qualified_names(&[function()])[0] {
            Some(name) => String::from_utf8_lossy(name).into_owned(),
            None => "?".into(),
        },
    };
    match position.saturating_sub(is_method.into()) {
        0 => format!("calling '{name}' on bad self ({message})"),
        position => format!("bad argument #{position} to '{name}' ({message})"),
    }
}

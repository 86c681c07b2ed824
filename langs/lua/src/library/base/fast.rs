//! The basic functions as nodes, which compiled code inlines.

use crate::nodes::dispatch::Dispatch;
use crate::nodes::metatable::ShapeChanges;
use crate::nodes::{Expr, Frame, Inline};
use crate::runtime::{Arguments, catch_error, close_and_catch, join, shape_of};
use crate::runtime::{metamethod, plain_string};
use crate::state::{Event, Lua, lua};
use crate::table::{MetaKind, Table};
use crate::value::{HasResults, Res, Value};
use perigord::{BranchProfile, Node, Trace, Unwind, boundary, lift, with_values};

/// Defines nodes without state, each by what it gives for a call.
macro_rules! fast_paths {
    ($($name:ident |$call:ident| $body:expr;)*) => {$(
        #[derive(Default, Node, Trace)]
        pub struct $name;

        #[lift]
        impl Inline<Lua> for $name {
            fn call(&self, $call: &[Value]) -> Res<Option<Value>> {
                Ok($body)
            }
        }
    )*};
}

fast_paths! {
    Assert |call| (call.len() > 1 && call[1].is_truthy()).then(|| Value::many(&call[1..]));
    Type |call| (call.len() > 1).then(|| Value::Str(lua().type_names[call[1].type_index()]));
    RawEqual |call| (call.len() > 2).then(|| Value::boolean(call[1].raw_equals(call[2])));
    RawGet |call| match *call {
        [_, Value::Table(table), Value::Int(key)] => Some(table.get_int(key)),
        [_, Value::Table(table), key] => Some(table.get(key)),
        _ => None,
    };
    RawSet |call| match *call {
        [_, _, Value::Nil | Value::Float(_), _] => None,
        [_, Value::Table(table), key, value] => {
            table.put(key, value);
            Some(Value::Table(table))
        }
        _ => None,
    };
    RawLength |call| match *call {
        [_, Value::Table(table)] => Some(Value::Int(table.length())),
        _ => None,
    };
    Select |call| match *call {
        [_, Value::Int(position), ..] if position > 0 => {
            Some(Value::many(&call[call.len().min(position as usize + 1)..]))
        }
        [_, Value::Str(text), ..] if text.length() == 1 && text.byte(0) == b'#' => {
            Some(Value::Int(call.len() as i64 - 2))
        }
        _ => None,
    };
    Ipairs |call| match *call {
        [Value::Function(ipairs), object, ..] => {
            Some(Value::many(&[ipairs.upvalue(0).get(), object, Value::Int(0)]))
        }
        _ => None,
    };
    Pairs |call| match *call {
        [Value::Function(pairs), Value::Table(table), ..] if table.lacks(Event::Pairs) => {
            Some(Value::many(&[pairs.upvalue(0).get(), Value::Table(table), Value::Nil]))
        }
        _ => None,
    };
    GetMetatable |call| match *call {
        [_, object] => known_metatable(object),
        _ => None,
    };
    ToNumber |call| match *call {
        [_, Value::Str(_)] => Some(parse_number(call[1])),
        [_, value] if value.is_number() => Some(value),
        _ => None,
    };
    ToString |call| match *call {
        [_, value] if value.is_number() && shape_of(value).class().kind == MetaKind::Absent => {
            Some(join(&call[1..]))
        }
        [_, Value::Str(_)] if shape_of(call[1]).class().lacks(Event::ToString) => Some(call[1]),
        [_, value] => string_without_metamethod(value),
        _ => None,
    };
    Next |call| match *call {
        [_, Value::Table(table)] | [_, Value::Table(table), Value::Nil] => Some(entry(table, 0)),
        [_, Value::Table(table), key] => table.cursor_after(key).map(|cursor| entry(table, cursor)),
        _ => None,
    };
}

#[lift]
#[inline]
fn entry(table: Table, cursor: usize) -> Value {
    let (_, key, value) = table.entry_from(cursor);
    if key.is_nil() {
        Value::Nil
    } else {
        Value::pair(key, value)
    }
}

#[lift]
#[inline]
fn known_metatable(object: Value) -> Option<Value> {
    let shape = shape_of(object);
    match shape.class().table {
        None if shape.class().kind == MetaKind::Absent => Some(Value::Nil),
        Some(table)
            if shape.class().kind == MetaKind::Known && shape.class().lacks(Event::Metatable) =>
        {
            Some(Value::Table(table))
        }
        _ => None,
    }
}

#[boundary(allocates)]
fn string_without_metamethod(value: Value) -> Option<Value> {
    (metamethod(value, Event::ToString).is_nil()).then(|| plain_string(value).into())
}

#[boundary(pure)]
fn parse_number(text: Value) -> Value {
    text.to_number().into()
}

#[derive(Default, Node, Trace)]
pub struct SetMetatable {
    #[state]
    changes: ShapeChanges,
}

#[lift]
impl Inline<Lua> for SetMetatable {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if let [_, Value::Table(table), Value::Table(metatable)] = *call
            && self.changes.apply(table, metatable, false)
        {
            return Ok(Some(Value::Table(table)));
        }
        Ok(None)
    }
}

/// How many protected calls may nest, which is five times what stock Lua allows. Without a limit,
/// endless recursion would pass its error through each, and perhaps lengthen it each time.
const MAX_PROTECTED_DEPTH: u32 = 1000;

/// The body of `pcall` or `xpcall`.
#[derive(Node, Trace)]
pub struct ProtectedCall {
    has_handler: bool,
    #[child]
    dispatch: Dispatch,
    #[state]
    fails: BranchProfile,
    #[state]
    closes: BranchProfile,
    #[state]
    is_misused: BranchProfile,
}

impl ProtectedCall {
    pub fn new(has_handler: bool) -> ProtectedCall {
        ProtectedCall {
            has_handler,
            dispatch: Dispatch::default(),
            fails: BranchProfile::default(),
            closes: BranchProfile::default(),
            is_misused: BranchProfile::default(),
        }
    }
}

#[lift]
impl Expr for ProtectedCall {
    fn execute(&self, frame: &Frame) -> Res {
        let call = frame.arguments();
        let handler = if self.has_handler {
            frame.argument(2)
        } else {
            Value::Nil
        };
        if call.len() < 2 || self.has_handler && !matches!(handler, Value::Function(_)) {
            self.is_misused.enter();
            return Err(refuse(call, self.has_handler));
        }
        let depth = lua().nesting.protected.get();
        if depth >= MAX_PROTECTED_DEPTH {
            self.is_misused.enter();
            return Ok(Value::pair(Value::False, too_deep()));
        }
        lua().nesting.protected.set(depth + 1);
        let outer_handler = lua().message_handler.replace(handler);
        frame.release_arguments(1);
        let outcome = if self.has_handler {
            with_values(
                call.len() - 2,
                |index| Ok(call[if index == 0 { 1 } else { index + 2 }]),
                |call| self.dispatch.call(frame, call),
            )
        } else {
            self.dispatch.call(frame, &call[1..])
        };
        // Memory that ran out during the call is reported at the next poll, which must not be later.
        let outcome = outcome.and_then(|results| perigord::poll().map(|()| results));
        let Ok(results) = outcome else {
            self.fails.enter();
            let mut error = catch_error(outer_handler);
            if error.is_err() {
                self.closes.enter();
                error = close_and_catch(outer_handler);
            }
            lua().nesting.protected.set(depth);
            return Ok(Value::pair(Value::False, error?));
        };
        lua().nesting.protected.set(depth);
        lua().message_handler.set(outer_handler);
        Ok(results.preceded_by(Value::True))
    }
}

#[boundary(allocates)]
fn too_deep() -> Value {
    "C stack overflow".into()
}

#[boundary]
fn refuse(call: &[Value], has_handler: bool) -> Unwind {
    match has_handler {
        true => Arguments::new(call).type_error(2, "function"),
        false => Arguments::new(call).error(1, "value expected"),
    }
}

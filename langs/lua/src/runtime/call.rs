//! Calls from Rust, which have no inline cache.

use super::closing::close_carried;
use super::error::note;
use super::stack::site_of_level;
use super::{metamethod, nested, operation_error, type_name_of};
use crate::state::{Event, Lua, lua};
use crate::value::{Res, Value, Values};
use perigord::{Array, Unwind, boundary, catch};

/// How many objects may stand between a call and its function.
const MAX_CALL_CHAIN: usize = 2000;

/// Calls a value from a builtin, and gives all results. The callee cannot yield.
#[inline]
pub fn call(function: Value, arguments: &[Value]) -> Res {
    nested(|| match *arguments {
        [] => call_yieldable(&[function]),
        [first] => call_yieldable(&[function, first]),
        [first, second] => call_yieldable(&[function, first, second]),
        _ => call_yieldable(&prepend(function, arguments)),
    })
}

/// Calls `call[0]` with the rest, and gives all results. Outside [`nested`] the callee may yield for
/// good, so the caller must hold nothing that needs dropping.
#[inline]
pub fn call_yieldable(call: &[Value]) -> Res {
    let mut result = match call[0] {
        Value::Function(function) => function.target().call(call)?,
        _ => Value::TailCall(resolve_callable(call)?),
    };
    while let Value::TailCall(next) = result {
        let Value::Function(function) = next[0] else {
            unreachable!("a tail call is resolved before it is returned");
        };
        result = function.target().call(&next)?;
    }
    Ok(result)
}

/// `head`, and then `rest`.
pub fn prepend(head: Value, rest: &[Value]) -> Values {
    Array::from_fn((), rest.len() + 1, |index| {
        index.checked_sub(1).map_or(head, |it| rest[it])
    })
}

/// The same call with a function first, by way of `__call`.
#[boundary]
pub fn resolve_callable(call: &[Value]) -> Res<Values> {
    let mut chain = vec![call[0]];
    while chain.len() <= MAX_CALL_CHAIN {
        let callee = chain[chain.len() - 1];
        if let Value::Function(_) = callee {
            chain.reverse();
            chain.extend(&call[1..]);
            return Ok(Array::of(chain));
        }
        match metamethod(callee, Event::Call) {
            Value::Nil => return Err(not_callable(callee)),
            handler => chain.push(handler),
        }
    }
    Err(operation_error("'__call' chain too long"))
}

#[cold]
fn not_callable(callee: Value) -> Unwind {
    let name = site_of_level(0).and_then(|(prototype, site)| prototype.site(site)?.callee());
    let (kind, note) = (
        type_name_of(callee),
        name.as_ref().map(note).unwrap_or_default(),
    );
    operation_error(format!("attempt to call a {kind} value{note}"))
}

/// Calls a value, and gives its results or its error. `handler` sees the error first.
pub fn protected_call(
    function: Value,
    arguments: &[Value],
    handler: Option<Value>,
) -> Res<Result<Value, Value>> {
    protect(handler, || call(function, arguments))
}

/// Runs `run`, and catches its error. `handler` sees that first.
pub fn protect<T>(handler: Option<Value>, run: impl FnOnce() -> Res<T>) -> Res<Result<T, Value>> {
    let current = &lua().message_handler;
    let outer = current.get();
    current.set(handler.unwrap_or_default());
    let result = match run() {
        Ok(results) => Ok(results),
        Err(_) => Err(catch_error(outer).or_else(|_| nested(|| close_and_catch(outer)))?),
    };
    current.set(outer);
    Ok(result)
}

/// Ends a protected call that has failed, and gives the error. It throws that again if it cannot be
/// caught, or if it carries variables, which need [`close_and_catch`].
#[boundary(writes)]
pub fn catch_error(outer_handler: Value) -> Res {
    let thrown = catch::<Lua>()?;
    if thrown.is_closing || !thrown.unclosed.is_nil() {
        return Err(thrown.resume());
    }
    lua().message_handler.set(outer_handler);
    Ok(thrown.value)
}

/// Like [`catch_error`], but first closes the variables that the error carries. It stands apart
/// because it runs guest code, which would make every failed `pcall` dearer to compile around.
#[boundary]
pub fn close_and_catch(outer_handler: Value) -> Res {
    let Unwind = close_carried(catch::<Lua>()?)?.resume();
    catch_error(outer_handler)
}

//! The names of builtins in a profile or a debugger. A Lua function has no name of its own, so each builtin is called
//! what the program finds it under when the libraries have just been opened.

use crate::table::Table;
use crate::value::{Function, Value};
use perigord::instrument::{Tag, wants};
use perigord::is_profiled;

/// Names the builtins in `table` by their keys, after `prefix`. An iterator that one of them holds goes
/// by that one's name, unless it has its own.
pub(super) fn name_all(table: Table, prefix: &[&str]) {
    if !is_profiled() && !wants(Tag::Statement) {
        return;
    }
    let mut builtins = Vec::new();
    table.for_each(|key, value| {
        if let (Value::Str(key), Value::Function(function)) = (key, value) {
            builtins.push((prefix.concat() + &key.lossy(), function));
        }
    });
    for (name, function) in &builtins {
        named(*function, name);
    }
    for (name, function) in &builtins {
        for index in 0..function.upvalue_count() {
            if let Value::Function(iterator) = function.upvalue(index).get() {
                named(iterator, name);
            }
        }
    }
}

/// Gives `function` this name, if it is a builtin that has none.
#[inline]
pub(super) fn named(function: Function, name: &str) -> Function {
    if function.prototype().is_none() {
        function.target().info().set_alias(name);
    }
    function
}

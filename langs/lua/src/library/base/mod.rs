//! The basic functions.

mod fast;
mod loading;
mod memory;
mod print;

pub use memory::collect_garbage;

use super::register;
use crate::nodes::inline;
use crate::runtime::from_builtin::index;
use crate::runtime::{Arguments, call_yieldable, error, metamethod, next_entry, set_entry};
use crate::runtime::{metatable_of, throw, throw_positioned, to_string};
use crate::state::{Event, Role, Root, lua};
use crate::table::Table;
use crate::text::number;
use crate::value::{Function, HasResults, Res, Value};
use fast::ProtectedCall;

/// Fills the globals, and returns them.
pub fn open() -> Table {
    let globals = lua().globals;
    register(
        globals,
        &[
            ("dofile", loading::dofile),
            ("error", raise),
            ("load", loading::load),
            ("loadfile", loading::loadfile),
            ("print", print::print),
            ("warn", warn),
        ],
    );
    let known = |run, role, inline| Function::with_values(Root::with_role(run, role, inline), &[]);
    let next = known(next, Role::Next, Some(inline!(fast::Next)));
    let next_index = known(next_index, Role::NextIndex, None);
    let giving = |run, role, inline, iterator| {
        Function::with_values(
            Root::with_role(run, role, Some(inline)),
            &[Value::Function(iterator)],
        )
    };
    let protected = |has_handler| {
        Function::with_values(
            Root::builtin(ProtectedCall::new(has_handler), Role::Other, None),
            &[],
        )
    };
    for (name, function) in [
        (
            "assert",
            Function::with_inline(assert, inline!(fast::Assert)),
        ),
        ("collectgarbage", memory::function()),
        (
            "getmetatable",
            Function::with_inline(getmetatable, inline!(fast::GetMetatable)),
        ),
        (
            "ipairs",
            giving(ipairs, Role::Ipairs, inline!(fast::Ipairs), next_index),
        ),
        ("next", next),
        (
            "pairs",
            giving(pairs, Role::Pairs, inline!(fast::Pairs), next),
        ),
        ("pcall", protected(false)),
        (
            "rawequal",
            Function::with_inline(rawequal, inline!(fast::RawEqual)),
        ),
        (
            "rawget",
            Function::with_inline(rawget, inline!(fast::RawGet)),
        ),
        (
            "rawlen",
            Function::with_inline(rawlen, inline!(fast::RawLength)),
        ),
        (
            "rawset",
            Function::with_inline(rawset, inline!(fast::RawSet)),
        ),
        (
            "select",
            known(select, Role::Select, Some(inline!(fast::Select))),
        ),
        (
            "setmetatable",
            known(
                setmetatable,
                Role::SetMetatable,
                Some(inline!(fast::SetMetatable)),
            ),
        ),
        (
            "tonumber",
            Function::with_inline(tonumber, inline!(fast::ToNumber)),
        ),
        (
            "tostring",
            Function::with_inline(tostring, inline!(fast::ToString)),
        ),
        ("type", Function::with_inline(type_of, inline!(fast::Type))),
        ("xpcall", protected(true)),
    ] {
        globals.set_field(name, function);
    }
    globals.set_field("_G", globals);
    globals.set_field("_VERSION", "Lua 5.4");
    globals
}

fn assert(arguments: Arguments) -> Res {
    match (arguments.check_any(1)?.is_truthy(), arguments.count()) {
        (true, _) => Ok(Value::many(arguments.from(1))),
        (false, 1) => Err(error("assertion failed!")),
        (false, _) => Err(match arguments.get(2) {
            Value::Str(message) => throw_positioned(message, 1),
            other => throw(other),
        }),
    }
}

fn raise(arguments: Arguments) -> Res {
    Err(
        match (arguments.get(1), arguments.optional_integer(2, 1)?) {
            (Value::Str(message), level @ 1..) => throw_positioned(message, level as usize),
            (value, _) => throw(value),
        },
    )
}

fn getmetatable(arguments: Arguments) -> Res {
    let value = arguments.check_any(1)?;
    Ok(match metamethod(value, Event::Metatable) {
        Value::Nil => metatable_of(value).into(),
        stand_in => stand_in,
    })
}

/// A metatable, or `nil` for none.
pub(super) fn check_metatable(arguments: Arguments, position: usize) -> Res<Option<Table>> {
    match arguments.from(position).first() {
        Some(Value::Nil) => Ok(None),
        Some(Value::Table(metatable)) => Ok(Some(*metatable)),
        _ => Err(arguments.type_error(position, "nil or table")),
    }
}

fn setmetatable(arguments: Arguments) -> Res {
    let (table, metatable) = (arguments.check_table(1)?, check_metatable(arguments, 2)?);
    if !table.metamethod(Event::Metatable).is_nil() {
        return Err(error("cannot change a protected metatable"));
    }
    table.set_metatable(metatable);
    Ok(table.into())
}

fn ipairs(arguments: Arguments) -> Res {
    Ok(Value::many(&[
        arguments.upvalue(0).get(),
        arguments.check_any(1)?,
        Value::Int(0),
    ]))
}

fn next_index(arguments: Arguments) -> Res {
    let key = Value::Int(arguments.check_integer(2)?.wrapping_add(1));
    Ok(match index(arguments.get(1), key)? {
        Value::Nil => Value::Nil,
        value => Value::pair(key, value),
    })
}

fn next(arguments: Arguments) -> Res {
    let entry = next_entry(arguments.check_table(1)?, arguments.get(2))?;
    Ok(entry.map_or(Value::Nil, |(key, value)| Value::pair(key, value)))
}

fn pairs(arguments: Arguments) -> Res {
    let object = arguments.check_any(1)?;
    Ok(Value::many(&match metamethod(object, Event::Pairs) {
        Value::Nil => [arguments.upvalue(0).get(), object, Value::Nil],
        handler => {
            let results = call_yieldable(&[handler, object])?;
            [0, 1, 2].map(|index| results.nth(index))
        }
    }))
}

fn rawequal(arguments: Arguments) -> Res {
    Ok(arguments
        .check_any(1)?
        .raw_equals(arguments.check_any(2)?)
        .into())
}

fn rawget(arguments: Arguments) -> Res {
    Ok(arguments.check_table(1)?.get(arguments.check_any(2)?))
}

fn rawlen(arguments: Arguments) -> Res {
    match arguments.get(1) {
        Value::Table(table) => Ok(Value::Int(table.length())),
        Value::Str(text) => Ok(Value::Int(text.len() as i64)),
        _ => Err(arguments.type_error(1, "table or string")),
    }
}

fn rawset(arguments: Arguments) -> Res {
    let table = arguments.check_table(1)?;
    set_entry(table, arguments.check_any(2)?, arguments.check_any(3)?)?;
    Ok(table.into())
}

fn select(arguments: Arguments) -> Res {
    let count = arguments.count() as i64;
    if matches!(arguments.get(1), Value::Str(text) if text.starts_with(b"#")) {
        return Ok(Value::Int(count - 1));
    }
    let position = match arguments.check_integer(1)? {
        from_end @ ..0 => count + from_end,
        position => position.min(count),
    };
    arguments.ensure(position >= 1, 1, "index out of range")?;
    Ok(Value::many(arguments.from(position as usize + 1)))
}

fn tonumber(arguments: Arguments) -> Res {
    let Some(base) = arguments.optional(2, Arguments::check_integer)? else {
        return Ok(arguments.check_any(1)?.to_number().into());
    };
    let Value::Str(text) = arguments.get(1) else {
        return Err(arguments.type_error(1, "string"));
    };
    arguments.ensure((2..=36).contains(&base), 2, "base out of range")?;
    Ok(number::parse_in_base(&text, base as u32).into())
}

fn tostring(arguments: Arguments) -> Res {
    to_string(arguments.check_any(1)?).map(Value::Str)
}

fn type_of(arguments: Arguments) -> Res {
    Ok(Value::Str(
        lua().type_names[arguments.check_any(1)?.type_index()],
    ))
}

fn warn(arguments: Arguments) -> Res {
    let first = arguments.check_string(1)?;
    for position in 2..=arguments.count() {
        arguments.check_string(position)?;
    }
    match (&first[..], arguments.count()) {
        (b"@on", 1) => lua().warnings.set(true),
        (b"@off", 1) => lua().warnings.set(false),
        ([b'@', ..], 1) => {}
        _ if !lua().warnings.get() => {}
        _ => {
            let mut message = Vec::new();
            for piece in arguments.from(1) {
                piece.write_text(&mut message);
            }
            crate::runtime::warn(&message)
        }
    }
    Ok(Value::Nothing)
}

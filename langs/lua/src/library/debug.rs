//! The `debug` library. A builtin's upvalues are its own, and show only their identity.

use super::base::check_metatable;
use super::hooks::{hook_of, set_hook};
use super::table_of;
use crate::nodes::list::ExtraArguments;
use crate::runtime::{self, Arguments, Call, Detail, Level, metatable_of, set_metatable_of};
use crate::runtime::{MAX_DEPTH, default_environment, protected_call, to_string, write_error};
use crate::state::{HookEvents, Prototype, lua};
use crate::table::Table;
use crate::translate;
use crate::value::{Function, HasResults, Res, Thread, Value};
use perigord::{Gc, read_input};

const VARARG_NAME: &str = "(vararg)";

/// A new table of its functions.
pub fn open() -> Table {
    table_of(&[
        ("debug", debug),
        ("gethook", gethook),
        ("getinfo", getinfo),
        ("getlocal", getlocal),
        ("getmetatable", |arguments| {
            Ok(metatable_of(arguments.check_any(1)?).into())
        }),
        ("getregistry", |_| Ok(lua().registry.into())),
        ("getupvalue", getupvalue),
        ("getuservalue", getuservalue),
        ("setcstacklimit", setcstacklimit),
        ("sethook", sethook),
        ("setlocal", setlocal),
        ("setmetatable", setmetatable),
        ("setupvalue", setupvalue),
        ("setuservalue", setuservalue),
        ("traceback", traceback),
        ("upvalueid", upvalueid),
        ("upvaluejoin", upvaluejoin),
    ])
}

/// The thread that may come first, and the position of the argument after it.
fn optional_thread(arguments: Arguments) -> (Option<Thread>, usize) {
    match arguments.get(1) {
        Value::Thread(thread) => (Some(thread), 2),
        _ => (None, 1),
    }
}

/// The number of a level. A negative one stands for a level that no stack has.
fn check_level(arguments: Arguments, position: usize) -> Res<usize> {
    Ok(usize::try_from(arguments.check_integer(position)?).unwrap_or(usize::MAX))
}

/// Runs each line of the input as a chunk, up to one that says `cont`.
fn debug(_: Arguments) -> Res {
    loop {
        _ = write_error(b"lua_debug> ")?;
        let mut line = Vec::new();
        let count = read_input(|input| input.read_until(b'\n', &mut line))?;
        if count.unwrap_or(0) == 0 || matches!(&line[..], b"cont\n" | b"cont\r\n") {
            return Ok(Value::Nothing);
        }
        let outcome =
            match translate::load(&line, b"=(debug command)", b"bt", default_environment())? {
                Ok(chunk) => protected_call(chunk.into(), &[], None)?,
                Err(message) => Err(Value::string(message)),
            };
        if let Err(failure) = outcome {
            _ = write_error(&[&to_string(failure)?[..], b"\n"].concat())?;
        }
    }
}

/// As in stock Lua, it changes nothing and gives the limit.
fn setcstacklimit(arguments: Arguments) -> Res {
    arguments.check_integer(1)?;
    Ok(Value::Int(MAX_DEPTH.into()))
}

fn sethook(arguments: Arguments) -> Res {
    let (thread, position) = optional_thread(arguments);
    let (function, mut events) = (arguments.get(position), HookEvents::default());
    if !function.is_nil() {
        let mask = arguments.check_string(position + 1)?;
        arguments.check_function(position)?;
        events = HookEvents {
            calls: mask.contains(&b'c'),
            returns: mask.contains(&b'r'),
            lines: mask.contains(&b'l'),
            count: (arguments.optional_integer(position + 2, 0)? as i32).max(0) as u32,
        };
    }
    set_hook(thread.unwrap_or_else(Thread::running), function, events);
    Ok(Value::Nothing)
}

fn gethook(arguments: Arguments) -> Res {
    let thread = optional_thread(arguments).0.unwrap_or_else(Thread::running);
    let Some((function, events)) = hook_of(thread) else {
        return Ok(Value::Nil);
    };
    let letters = [
        (events.calls, b'c'),
        (events.returns, b'r'),
        (events.lines, b'l'),
    ];
    let mask = Vec::from_iter(
        letters
            .into_iter()
            .filter_map(|(is_set, it)| is_set.then_some(it)),
    );
    Ok(Value::many(&[
        function,
        Value::string(mask),
        Value::Int(events.count.into()),
    ]))
}

fn setmetatable(arguments: Arguments) -> Res {
    set_metatable_of(arguments.get(1), check_metatable(arguments, 2)?);
    Ok(arguments.get(1))
}

fn getinfo(arguments: Arguments) -> Res {
    let (thread, position) = optional_thread(arguments);
    let options = arguments.optional_string(position + 1)?;
    let options = options.as_deref().unwrap_or(b"flnSrtu");
    arguments.ensure(
        !options.starts_with(b">"),
        position + 1,
        "invalid option '>'",
    )?;
    let level;
    let (function, prototype, level) = match arguments.get(position) {
        Value::Function(function) => (function.into(), function.prototype(), None),
        _ => {
            let detail = match options.contains(&b'f') {
                true => Detail::WithFunction,
                false => Detail::WithoutFunction,
            };
            level = runtime::level(thread, check_level(arguments, position)?, detail);
            match &level {
                Some(level) => (level.function, level.prototype, Some(level)),
                None => return Ok(Value::Nil),
            }
        }
    };
    let info = Table::new();
    let field_count = |option: &u8| match option {
        b'S' => 5,
        b'u' => 3,
        b'n' | b'r' => 2,
        _ => 1,
    };
    info.reserve_hash(options.iter().map(field_count).sum::<usize>().min(16));
    for option in options {
        let is_known = describe(info, *option, function, prototype, level);
        arguments.ensure(is_known, position + 1, "invalid option")?;
    }
    Ok(info.into())
}

/// Sets the fields that an option of `getinfo` stands for. Returns whether there is such an option.
fn describe(
    info: Table,
    option: u8,
    function: Value,
    prototype: Option<Gc<Prototype>>,
    level: Option<&Level>,
) -> bool {
    let syntax = prototype.as_ref().map(|prototype| prototype.syntax());
    match option {
        b'S' => {
            let chunk = prototype.as_ref().map(|prototype| &*prototype.chunk);
            info.set_field(
                "source",
                Value::string(chunk.map_or(&b"=[C]"[..], |it| it.name())),
            );
            info.set_field(
                "short_src",
                Value::string(chunk.map_or(&b"[C]"[..], |it| it.id())),
            );
            info.set_field(
                "linedefined",
                syntax.map_or(-1, |it| i64::from(it.first_line)),
            );
            info.set_field(
                "lastlinedefined",
                syntax.map_or(-1, |it| i64::from(it.last_line)),
            );
            info.set_field(
                "what",
                syntax.map_or("C", |it| if it.first_line == 0 { "main" } else { "Lua" }),
            );
        }
        b'l' => info.set_field(
            "currentline",
            level.and_then(Level::line).map_or(-1, i64::from),
        ),
        b'u' => {
            info.set_field("nups", syntax.map_or(0, |it| it.captures().len() as i64));
            info.set_field(
                "nparams",
                syntax.map_or(0, |it| i64::from(it.parameter_count)),
            );
            info.set_field("isvararg", syntax.is_none_or(|it| it.is_vararg));
        }
        b'n' => {
            let name = level.and_then(|level| level.called_as.as_ref());
            info.set_field("name", name.map(|name| Value::Str(name.to_str())));
            info.set_field("namewhat", name.map_or("", |name| name.kind));
        }
        b'r' => {
            let transfer = level.map_or(0..0, |level| level.transfer.clone());
            info.set_field("ftransfer", transfer.start as i64);
            info.set_field("ntransfer", transfer.len() as i64);
        }
        b't' => info.set_field("istailcall", level.is_some_and(|level| level.is_tail_call)),
        b'L' => info.set_field("activelines", prototype.as_deref().map(active_lines)),
        b'f' => info.set_field("func", function),
        _ => return false,
    }
    true
}

/// The lines that a hook can hear of.
fn active_lines(prototype: &Prototype) -> Table {
    let lines = Table::new();
    for line in prototype.chunk.marks().active_lines(prototype.function) {
        lines.set_int(line.into(), Value::True);
    }
    lines
}

/// The name and the slot of the local with this number.
fn find_local(call: &Call, number: i64) -> Option<(Value, u32)> {
    let prototype = call.prototype?;
    let index = usize::try_from(number).ok()?.checked_sub(1)?;
    let position = prototype.site(call.site)?.position;
    let local = prototype.syntax().live_locals(position).nth(index)?;
    Some((Value::Str(prototype.chunk.string(local.name)), local.slot))
}

/// The value with this number that has no name: an argument of a builtin, or for a hook a free slot
/// or a result.
fn find_temporary(call: &Call, number: i64) -> Option<Value> {
    let index = usize::try_from(number).ok()?.checked_sub(1)?;
    match (index.checked_sub(call.value_count()), call.prototype) {
        (None, None) => Some(call.frame.argument(index + 1)),
        (None, Some(_)) => call.hook.map(|_| Value::Nil),
        (Some(index), _) => {
            let hook = call.hook.filter(|hook| hook.is_for_return.get())?;
            hook.results.get().results().get(index).copied()
        }
    }
}

/// The function's `...`, and the index in it that a negative number stands for.
fn find_vararg(call: &Call, number: i64) -> Option<(ExtraArguments, usize)> {
    let index = usize::try_from(!number).ok()?;
    Some((ExtraArguments::of(&*call.prototype?)?, index))
}

fn parameter_name(function: Function, number: i64) -> Option<Value> {
    let (prototype, index) = (function.prototype()?, (number as usize).wrapping_sub(1));
    let syntax = prototype.syntax();
    let parameter = syntax.local(syntax.parameters().iter().nth(index)?);
    Some(Value::Str(prototype.chunk.string(parameter.name)))
}

/// What `visit` gives for the call whose level is at `position`, or `nil` for the host's level.
fn with_call(
    arguments: Arguments,
    thread: Option<Thread>,
    position: usize,
    visit: impl Fn(&Call) -> Option<Value>,
) -> Res {
    let number = check_level(arguments, position)?;
    let found = runtime::with_call(thread, number, |call| visit(&call?));
    (found.map(Value::from)).ok_or_else(|| arguments.error(position, "level out of range"))
}

fn getlocal(arguments: Arguments) -> Res {
    let (thread, position) = optional_thread(arguments);
    let number = arguments.check_integer(position + 1)?;
    if let Value::Function(function) = arguments.get(position) {
        return Ok(parameter_name(function, number).into());
    }
    with_call(arguments, thread, position, |call| {
        if let Some((varargs, index)) = find_vararg(call, number) {
            let value = varargs.get(call.frame, index)?;
            return Some(Value::pair(VARARG_NAME.into(), value));
        }
        let Some((name, slot)) = find_local(call, number) else {
            let name = call.prototype.map_or("(C temporary)", |_| "(temporary)");
            return Some(Value::pair(name.into(), find_temporary(call, number)?));
        };
        Some(match call.frame.slot(slot) {
            Value::Boxed(boxed) => Value::pair(name, boxed.get()),
            value => Value::pair(name, value.first()),
        })
    })
}

fn setlocal(arguments: Arguments) -> Res {
    let (thread, position) = optional_thread(arguments);
    let number = arguments.check_integer(position + 1)?;
    let Some(&value) = arguments.from(position + 2).first() else {
        // Stock Lua complains of a bad level before a missing value.
        with_call(arguments, thread, position, |_| None)?;
        return arguments.check_any(position + 2);
    };
    with_call(arguments, thread, position, |call| {
        if let Some((varargs, index)) = find_vararg(call, number) {
            varargs.set(call.frame, index, value)?;
            return Some(VARARG_NAME.into());
        }
        let (name, slot) = find_local(call, number)?;
        match call.frame.slot(slot) {
            Value::Boxed(boxed) => boxed.set(value),
            _ => call.frame.set_slot(slot, value),
        }
        Some(name)
    })
}

/// The function at `position`, and the index and name of the upvalue that the next argument numbers.
fn find_upvalue(arguments: Arguments, position: usize) -> Res<Option<(Function, usize, Value)>> {
    let number = arguments.check_integer(position + 1)?;
    let function = arguments.check_function(position)?;
    let index = (number as usize).wrapping_sub(1);
    let name = |it: Gc<Prototype>| {
        Some(Value::Str(
            it.chunk.string(it.syntax().upvalue_name(index)?),
        ))
    };
    Ok(function
        .prototype()
        .and_then(name)
        .map(|name| (function, index, name)))
}

fn getupvalue(arguments: Arguments) -> Res {
    Ok(match find_upvalue(arguments, 1)? {
        Some((function, index, name)) => Value::pair(name, function.upvalue(index).get()),
        None => Value::Nothing,
    })
}

fn setupvalue(arguments: Arguments) -> Res {
    let value = arguments.check_any(3)?;
    let Some((function, index, name)) = find_upvalue(arguments, 1)? else {
        return Ok(Value::Nothing);
    };
    function.upvalue(index).set(value);
    Ok(name)
}

fn upvalueid(arguments: Arguments) -> Res {
    let index = (arguments.check_integer(2)? as usize).wrapping_sub(1);
    let function = arguments.check_function(1)?;
    let identity = || Value::Pointer(Gc::address(function.upvalue(index)));
    Ok((index < function.upvalue_count()).then(identity).into())
}

fn upvaluejoin(arguments: Arguments) -> Res {
    let check = |position| {
        let index = (arguments.check_integer(position + 1)? as usize).wrapping_sub(1);
        let function = arguments.check_function(position)?;
        let is_valid = function.prototype().is_some() && index < function.upvalue_count();
        arguments.ensure(is_valid, position + 1, "invalid upvalue index")?;
        Ok((function, index))
    };
    let ((function, index), (source, source_index)) = (check(1)?, check(3)?);
    function.join_upvalue(index, source.upvalue(source_index));
    Ok(Value::Nothing)
}

fn getuservalue(arguments: Arguments) -> Res {
    Ok(
        match (arguments.get(1), arguments.optional_integer(2, 1)?) {
            (Value::Userdata(userdata), 1) if let Some(place) = userdata.user_value() => {
                Value::pair(place.get(), Value::True)
            }
            _ => Value::Nil,
        },
    )
}

fn setuservalue(arguments: Arguments) -> Res {
    let number = arguments.optional_integer(3, 1)?;
    let Value::Userdata(userdata) = arguments.get(1) else {
        return Err(arguments.type_error(1, "userdata"));
    };
    let value = arguments.check_any(2)?;
    let Some(place) = userdata.user_value().filter(|_| number == 1) else {
        return Ok(Value::Nil);
    };
    place.set(value);
    Ok(userdata.into())
}

fn traceback(arguments: Arguments) -> Res {
    let (thread, position) = optional_thread(arguments);
    let (value, message) = (arguments.get(position), arguments.get(position).to_str());
    if message.is_none() && !value.is_nil() {
        return Ok(value);
    }
    let is_running = thread.is_none_or(|thread| thread.status() == runtime::Status::Running);
    let first = arguments.optional_integer(position + 1, is_running.into())?;
    let first = usize::try_from(first).unwrap_or(usize::MAX);
    Ok(Value::string(runtime::traceback(
        thread,
        message.as_deref(),
        first,
    )))
}

//! Lua's errors on their way to a host, and a host's on their way into Lua.
//!
//! A traceback can be taken only where an error is raised. So every call from a host has a message
//! handler, which leaves the error as it is and notes what the host will be told in its own upvalues.

use super::{Error, LuaString};
use crate::runtime::{self, Arguments, Detail, bad_argument, close_carried, level, metafield};
use crate::runtime::{describe_by_type, nearest_position, nested, nested_in, traceback};
use crate::state::{Lua, Thrown, lua};
use crate::value::{Function, HasResults, Res, Thread, Value};
use perigord::stack::scanned;
use perigord::{GuestErrorKind, Root, Unwind, catch};

/// The handler's upvalues: the error that it has seen last, and two strings or `nil`.
const ERROR: usize = 0;
const OWN_TEXT: usize = 1;
const TRACEBACK: usize = 2;

#[inline(always)]
fn handler(lua: &Lua) -> Function {
    #[cold]
    fn create(lua: &Lua) -> Function {
        let handler = Function::closure(handle, &[Value::Nil; 3]);
        lua.host_handler.set(handler.into());
        handler
    }
    match lua.host_handler.get() {
        Value::Function(handler) => handler,
        _ => create(lua),
    }
}

/// As in the `lua` command, an error that describes itself gets no traceback.
fn handle(arguments: Arguments) -> Res {
    let error = arguments.get(1);
    let text = own_text(error)?;
    note(error, text, text.is_nil().then(|| traceback(None, None, 1)));
    Ok(error)
}

/// What an error's `__tostring` gives, or `nil`.
fn own_text(error: Value) -> Res {
    let method = metafield(error, "__tostring");
    if error.to_str().is_none()
        && !method.is_nil()
        && let text @ Value::Str(_) = runtime::call(method, &[error])?.first()
    {
        return Ok(text);
    }
    Ok(Value::Nil)
}

fn note(error: Value, own_text: Value, traceback: Option<Vec<u8>>) {
    let handler = handler(&lua());
    handler.upvalue(ERROR).set(error);
    handler.upvalue(OWN_TEXT).set(own_text);
    handler
        .upvalue(TRACEBACK)
        .set(traceback.map(Value::string).into());
}

/// Runs the whole of a call from a host, inside [`runtime::isolated`].
#[inline(always)]
pub(super) fn protect(call: impl FnOnce() -> Res) -> Res {
    let lua = lua();
    lua.message_handler.set(handler(&lua).into());
    nested_in(&lua.nesting, call).map_err(|Unwind| close_variables())
}

/// Closes the variables that the error has carried out of builtins, and throws what is then left.
#[cold]
fn close_variables() -> Unwind {
    let close = || nested(|| close_carried(catch::<Lua>()?));
    scanned(|| close().map_or(Unwind, Thrown::resume))
}

/// Throws the error that a coroutine has failed with, and notes where that was.
#[cold]
pub(super) fn pass_on(error: Value, failed: Option<Thread>) -> Unwind {
    let error = Root::new(error);
    let traceback = failed.map(|thread| traceback(Some(thread), None, 0));
    scanned(|| own_text(*error.get())).map_or(Unwind, |text| {
        note(*error.get(), text, traceback);
        Thrown::new(*error.get()).resume()
    })
}

pub(super) fn describe(thrown: Thrown) -> Error {
    let (error, handler) = (thrown.value, handler(&lua()));
    let text = |value: Value| value.to_str().map(|text| LuaString::from(&text[..]));
    let is_noted = handler.upvalue(ERROR).get().is_identical(error);
    let noted = |index| text(handler.upvalue(index).get()).filter(|_| is_noted);
    let (own_text, traceback) = (noted(OWN_TEXT), noted(TRACEBACK));
    note(Value::Nil, Value::Nil, None);
    let plain = || describe_by_type(error).into();
    let message = own_text.or_else(|| text(error)).unwrap_or_else(plain);
    match thrown.kind {
        GuestErrorKind::Syntax => Error::Syntax {
            message,
            is_incomplete: false,
        },
        _ => Error::Runtime {
            message,
            traceback,
            cause: None,
        },
    }
}

/// The message for a host's failure, with the position of the Lua code that has called.
pub(super) fn word(failure: &Error) -> Vec<u8> {
    let running = || level(None, 0, Detail::WithFunction).map_or(Value::Nil, |it| it.function);
    let message = match failure {
        Error::BadArgument { position, cause } => bad_argument(running, *position, cause).into(),
        Error::Runtime { message, .. } => message.as_bytes().to_vec(),
        _ => failure.to_string().into(),
    };
    // The accessor of a field has no frame of its own.
    [nearest_position(), message].concat()
}

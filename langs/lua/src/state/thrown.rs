//! Errors in flight, and the error for a lack of memory, which no message handler sees.

use super::Lua;
use super::attempt::is_attempting;
use crate::value::Value;
use perigord::heap::Heap;
use perigord::{GuestErrorKind, Termination, Trace, Unwind, terminate};

/// An error on its way out.
#[derive(Clone, Trace)]
pub struct Thrown {
    /// The error object. `Nothing` if a coroutine is being closed and has no error.
    pub value: Value,
    /// Whether a coroutine is being closed, which no `pcall` in it can stop.
    pub(crate) is_closing: bool,
    /// The values of the `<close>` variables that it has left inside a builtin's callback, which are
    /// still to be closed. It is a list of pairs, outermost first, that ends in `Nil`.
    pub(crate) unclosed: Value,
    /// What a host is told if nothing catches it.
    pub(crate) kind: GuestErrorKind,
}

impl Thrown {
    pub(crate) fn new(value: Value) -> Thrown {
        Thrown {
            value,
            is_closing: false,
            unclosed: Value::Nil,
            kind: GuestErrorKind::Runtime,
        }
    }

    /// The error for a program that does not load.
    pub(crate) fn syntax(message: impl AsRef<[u8]>) -> Thrown {
        Thrown {
            kind: GuestErrorKind::Syntax,
            ..Thrown::new(Value::string(message))
        }
    }

    /// Goes on unwinding, without asking a message handler.
    pub(crate) fn resume(self) -> Unwind {
        if is_attempting() {
            return Unwind;
        }
        perigord::throw::<Lua>(self)
    }
}

/// Throws "not enough memory", which no message handler sees, or ends the run at the heap limit.
#[cold]
pub fn out_of_memory() -> Unwind {
    if is_attempting() {
        return Unwind;
    } else if Heap::current().take_limit_exceeded() {
        return terminate(Termination::HeapLimit);
    }
    Thrown::new("not enough memory".into()).resume()
}

/// Room for so few bytes is not asked for: if they pass the heap limit, the next poll notices. An
/// attempt can have no more, since asking may collect.
const UNCHECKED_BYTES: usize = 32 * 1024;

/// Throws unless so many more bytes fit under the heap limit. It may collect.
#[inline]
pub fn make_room(bytes: usize) -> Result<(), Unwind> {
    if bytes <= UNCHECKED_BYTES {
        return Ok(());
    } else if is_attempting() {
        return Err(Unwind);
    }
    let room = Heap::current().make_room(bytes);
    room.map_err(|_| out_of_memory())
}

//! Clean-up: `<close>` variables that an error or `os.exit` leaves, and finalisers.

use super::{Event, Lua, call_yieldable, lua, metamethod, protected_call, warn};
use crate::nodes::{Role, Root};
use crate::value::{Function, Value};
use perigord::heap::Heap;
use perigord::{Unwind, boundary, catch, walk_coroutine};
use std::ops::ControlFlow;

/// Closes a `<close>` variable because of the error that is being thrown, and throws that again, or
/// else the one that closing raises.
#[boundary]
pub fn close_on_error(value: Value) -> Unwind {
    let Ok(mut thrown) = catch::<Lua>() else {
        return Unwind;
    };
    let handler = metamethod(value, Event::Close);
    if call_yieldable(&[handler, value, thrown.value.first()]).is_err() {
        let Ok(later) = catch::<Lua>() else {
            return Unwind;
        };
        thrown.value = later.value;
        thrown.is_closing |= later.is_closing;
    }
    thrown.resume()
}

/// Calls an object's `__gc`. An error in that is a warning.
pub fn finalize(object: Value) {
    let finalizer = metamethod(object, Event::Gc);
    if !finalizer.is_nil()
        && let Ok(Err(error)) = protected_call(finalizer_caller(), &[finalizer, object], None)
    {
        let message = match &error {
            Value::Str(message) => &message[..],
            _ => b"error object is not a string",
        };
        warn(&[b"error in __gc (", message, b")"].concat());
    }
}

fn finalizer_caller() -> Value {
    let known = &lua().finalizer_caller;
    if known.get().is_nil() {
        let target = Root::with_role(|call| call_yieldable(call.from(1)), Role::Finalizer, None);
        known.set(Function::with_values(target, &[]).into());
    }
    known.get()
}

/// Closes the main thread's variables, innermost first, and runs every finaliser that has not run.
/// As in stock Lua, the variables of coroutines stay open.
pub fn close_state() {
    let (unclosed, mut error) = (&lua().unclosed, Value::Nil);
    take_unclosed_variables();
    while let Value::Many(list) = unclosed.get() {
        unclosed.set(list[1]);
        let handler = metamethod(list[0], Event::Close);
        match protected_call(handler, &[list[0], error], None) {
            Ok(outcome) => error = outcome.err().unwrap_or(error),
            Err(Unwind) => return,
        }
    }
    Heap::current().finalize_all();
}

/// Moves them from the frames to the state. A `__close` that calls `os.exit` again then finds the
/// rest there, and closes none twice.
fn take_unclosed_variables() {
    let mut values = Vec::new();
    walk_coroutine::<Lua, ()>(None, |activation| {
        let prototype = activation.target().root().prototype;
        if let Some(slot) = prototype.and_then(|it| it.hidden_slots.unclosed) {
            while let Value::Many(list) = activation.slot(slot) {
                values.push(list[0]);
                activation.set_slot(slot, list[1]);
            }
        }
        ControlFlow::Continue(())
    });
    let unclosed = &lua().unclosed;
    for value in values.into_iter().rev() {
        unclosed.set(Value::pair(value, unclosed.get()));
    }
}

//! Clean-up: `<close>` variables that an error or `os.exit` leaves, and finalisers.

use super::{call_yieldable, metamethod, protected_call, warn};
use crate::state::{Event, Lua, Role, Root, Thrown, lua};
use crate::value::{Function, HasResults, Res, Thread, Value};
use perigord::heap::Heap;
use perigord::{Unwind, boundary, catch, walk_coroutine};
use std::ops::ControlFlow;

/// Closes a `<close>` variable because of the error that is being thrown, and throws that again, or
/// else the one that closing raises.
///
/// A `__close` may yield if the `pcall` that catches the error could, even when the variable lies in
/// a builtin's callback. The builtin's frames cannot be suspended, so such a variable goes along with
/// the error, and is closed once they have gone.
#[boundary]
pub fn close_on_error(value: Value) -> Unwind {
    let Ok(mut thrown) = catch::<Lua>() else {
        return Unwind;
    };
    thrown.unclosed = Value::pair(value, thrown.unclosed);
    let nesting = &lua().nesting;
    let will_be_caught = nesting.protected.get() > 0 && !thrown.is_closing;
    if nesting.is_in_builtin() && will_be_caught && !Thread::running().is_main() {
        return thrown.resume();
    }
    close_carried(thrown).map_or(Unwind, Thrown::resume)
}

/// Closes the variables that an error carries, and gives the error that is left after each
/// `__close` has run. It fails only if the run is ending.
pub fn close_carried(mut thrown: Thrown) -> Res<Thrown> {
    let mut innermost_first = Value::Nil;
    while let Value::Many(list) = thrown.unclosed {
        innermost_first = Value::pair(list[0], innermost_first);
        thrown.unclosed = list[1];
    }
    while let Value::Many(list) = innermost_first {
        innermost_first = list[1];
        let handler = metamethod(list[0], Event::Close);
        if call_yieldable(&[handler, list[0], thrown.value.first()]).is_err() {
            let later = close_carried(catch::<Lua>()?)?;
            thrown.value = later.value;
            thrown.is_closing |= later.is_closing;
        }
    }
    Ok(thrown)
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

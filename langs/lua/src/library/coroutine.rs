//! The `coroutine` library.

use super::table_of;
use crate::runtime::{Arguments, Status, Thread, error, position, throw};
use crate::table::Table;
use crate::value::{Function, Res, Value};

/// A new table of its functions.
pub fn open() -> Table {
    table_of(&[
        ("close", close),
        ("create", create),
        ("isyieldable", isyieldable),
        ("resume", resume),
        ("running", running),
        ("status", status),
        ("wrap", wrap),
        ("yield", |arguments| Thread::suspend(arguments.from(1))),
    ])
}

fn check_thread(arguments: Arguments) -> Res<Thread> {
    match arguments.get(1) {
        Value::Thread(thread) => Ok(thread),
        _ => Err(arguments.type_error(1, "thread")),
    }
}

fn status_name(thread: Thread) -> &'static str {
    match thread.status() {
        Status::Suspended => "suspended",
        Status::Running => "running",
        Status::Normal => "normal",
        Status::Dead => "dead",
    }
}

fn close(arguments: Arguments) -> Res {
    let thread = check_thread(arguments)?;
    if matches!(thread.status(), Status::Running | Status::Normal) {
        return Err(error(format!(
            "cannot close a {} coroutine",
            status_name(thread)
        )));
    }
    Ok(thread
        .close()?
        .map_or_else(|error| Value::pair(Value::False, error), |()| Value::True))
}

fn create(arguments: Arguments) -> Res {
    Ok(Value::Thread(Thread::new(
        arguments.check_function(1)?.into(),
    )))
}

fn isyieldable(arguments: Arguments) -> Res {
    let thread = if arguments.count() == 0 {
        Thread::running()
    } else {
        check_thread(arguments)?
    };
    Ok(thread.is_yieldable().into())
}

fn resume(arguments: Arguments) -> Res {
    Ok(match check_thread(arguments)?.resume(arguments.from(2))? {
        Ok(results) => results.preceded_by(Value::True),
        Err(error) => Value::pair(Value::False, error),
    })
}

fn running(_: Arguments) -> Res {
    let thread = Thread::running();
    Ok(Value::pair(Value::Thread(thread), thread.is_main().into()))
}

fn status(arguments: Arguments) -> Res {
    Ok(status_name(check_thread(arguments)?).into())
}

fn wrap(arguments: Arguments) -> Res {
    Ok(Function::closure(resume_wrapped, &[create(arguments)?]).into())
}

fn resume_wrapped(arguments: Arguments) -> Res {
    let Value::Thread(thread) = arguments.upvalue(0).get() else {
        return Err(error("cannot resume dead coroutine"));
    };
    let mut failure = match thread.resume(arguments.from(1))? {
        Ok(results) => return Ok(results),
        Err(failure) => failure,
    };
    if thread.status() == Status::Dead {
        failure = thread.close()?.err().unwrap_or(failure);
    }
    Err(throw(match failure {
        Value::Str(message) => Value::string([&position(1)[..], &message].concat()),
        other => other,
    }))
}

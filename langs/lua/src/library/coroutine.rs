//! The `coroutine` library.

use super::table_of;
use crate::nodes::{Expr, Frame, Role, Root};
use crate::runtime::{Arguments, Status, Thread, error, position, throw};
use crate::table::Table;
use crate::value::{Function, Res, Value};
use perigord::stack::scanned;
use perigord::{Node, Trace, Unwind, boundary, lift};

/// A new table of its functions.
pub fn open() -> Table {
    let library = table_of(&[
        ("close", close),
        ("create", create),
        ("isyieldable", isyieldable),
        ("running", running),
        ("status", status),
    ]);
    let function = |target| Function::with_values(target, &[]);
    library.set_field("resume", function(Root::builtin(Resume, Role::Other, None)));
    library.set_field("yield", function(Root::builtin(Yield, Role::Other, None)));
    let wrapped = function(Root::builtin(ResumeWrapped, Role::Other, None));
    library.set_field("wrap", Function::closure(wrap, &[wrapped.into()]));
    library
}

/// Defines builtins that switch stacks. After a switch the processor mispredicts every return, so
/// each is a node of its own, into which its function is inlined. None holds on to what it
/// passes to the other side.
macro_rules! switching {
    ($($name:ident: $run:ident;)*) => {$(
        #[derive(Node, Trace)]
        struct $name;

        // SAFETY: after a switch each uses only its thread, which has been running meanwhile, and
        // what it reads from that.
        #[allow(unsafe_code)]
        #[boundary(unsafe(unscanned))]
        impl $name {
            #[inline(always)]
            fn call(&self, call: &[Value]) -> Res {
                $run(Arguments::new(call))
            }
        }

        #[lift]
        impl Expr for $name {
            fn execute(&self, frame: &Frame) -> Res {
                let call = frame.arguments();
                frame.release_arguments(1);
                self.call(call)
            }
        }
    )*};
}

switching! {
    Resume: resume;
    ResumeWrapped: resume_wrapped;
    Yield: suspend;
}

#[inline(always)]
fn suspend(arguments: Arguments) -> Res {
    Thread::suspend(arguments.from(1))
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

#[inline(always)]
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

/// Its upvalue has the code of the functions that it makes.
fn wrap(arguments: Arguments) -> Res {
    let Value::Function(model) = arguments.upvalue(0).get() else {
        unreachable!("nothing sets the upvalues of a builtin");
    };
    Ok(Function::with_values(model.target(), &[create(arguments)?]).into())
}

#[inline(always)]
fn resume_wrapped(arguments: Arguments) -> Res {
    let Value::Thread(thread) = arguments.upvalue(0).get() else {
        return Err(error("cannot resume dead coroutine"));
    };
    match thread.resume(arguments.from(1))? {
        Ok(results) => Ok(results),
        Err(failure) => Err(scanned(move || pass_failure_on(thread, failure))),
    }
}

#[cold]
#[inline(never)]
fn pass_failure_on(thread: Thread, mut failure: Value) -> Unwind {
    if thread.status() == Status::Dead {
        match thread.close() {
            Ok(outcome) => failure = outcome.err().unwrap_or(failure),
            Err(unwind) => return unwind,
        }
    }
    throw(match failure {
        Value::Str(message) => Value::string([&position(1)[..], &message].concat()),
        other => other,
    })
}

//! The `coroutine` library.

use super::{register_attempted, table_of};
use crate::nodes::{Expr, Frame};
use crate::runtime::{Arguments, Status, error, throw, throw_positioned};
use crate::state::{Role, Root};
use crate::table::Table;
use crate::value::{Function, HasResults, Res, Thread, Value};
use perigord::{BranchProfile, Node, Trace, Unwind, boundary, lift, specialize};

/// A new table of its functions.
pub fn open() -> Table {
    let library = table_of(&[("close", close), ("create", create)]);
    register_attempted! { library,
        "isyieldable" => isyieldable,
        "running" => running,
        "status" => status,
    }
    let function = |target| Function::with_values(target, &[]);
    library.set_field(
        "resume",
        function(Root::builtin(Resume::default(), Role::Other, None)),
    );
    library.set_field("yield", function(Root::builtin(Yield, Role::Other, None)));
    let wrapped = function(Root::builtin(ResumeWrapped::default(), Role::Other, None));
    library.set_field("wrap", Function::closure(wrap, &[wrapped.into()]));
    library
}

/// `coroutine.resume`. The builtins that switch are nodes, so that compiled code passes their values
/// without making lists of them. None holds on to what it passes to the other side.
#[derive(Default, Node, Trace)]
struct Resume {
    #[state]
    cases: ResumeCases,
}

#[lift]
impl Expr for Resume {
    fn execute(&self, frame: &Frame) -> Res {
        let Value::Thread(thread) = frame.argument(1) else {
            return Err(not_a_thread(frame.arguments()));
        };
        send_arguments(frame, 2);
        let has_results = thread.resume()?;
        Ok(self.results(has_results, Thread::receive()))
    }
}

#[specialize(ResumeCases, no_splitting)]
impl Resume {
    /// Puts the status before what the coroutine has sent.
    #[inline(always)]
    fn results(&self, has_results: bool, received: Value) -> Value {
        match (has_results, received) {
            #[case(failure)]
            (false, _) => Value::pair(Value::False, received),
            #[case(one_result)]
            (true, _) if received.is_single() => Value::pair(Value::True, received),
            #[case(no_result, independent)]
            (true, Value::Nothing) => Value::True,
            #[case(many_results)]
            (true, _) => received.preceded_by(Value::True),
        }
    }
}

/// A function that `coroutine.wrap` has made. Its upvalue is the thread.
#[derive(Default, Node, Trace)]
struct ResumeWrapped {
    #[state]
    fails: BranchProfile,
}

#[lift]
impl Expr for ResumeWrapped {
    fn execute(&self, frame: &Frame) -> Res {
        let Value::Function(function) = frame.argument(0) else {
            unreachable!()
        };
        let Value::Thread(thread) = function.upvalue(0).get() else {
            self.fails.enter();
            return Err(lost_thread());
        };
        send_arguments(frame, 1);
        if thread.resume()? {
            return Ok(Thread::receive());
        }
        self.fails.enter();
        Err(pass_failure_on(thread, Thread::receive()))
    }
}

/// `coroutine.yield`.
#[derive(Node, Trace)]
struct Yield;

#[lift]
impl Expr for Yield {
    fn execute(&self, frame: &Frame) -> Res {
        send_arguments(frame, 1);
        Thread::suspend()?;
        Ok(Thread::receive())
    }
}

/// Sends the arguments from `first` on, and lets go of all.
#[lift]
#[inline(always)]
fn send_arguments(frame: &Frame, first: usize) {
    Thread::send(Value::many(&frame.arguments()[first..]));
    frame.release_arguments(1);
}

#[cold]
#[boundary]
fn not_a_thread(call: &[Value]) -> Unwind {
    Arguments::new(call).type_error(1, "thread")
}

#[cold]
#[boundary]
fn lost_thread() -> Unwind {
    error("cannot resume dead coroutine")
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

#[cold]
#[inline(never)]
#[boundary]
fn pass_failure_on(thread: Thread, mut failure: Value) -> Unwind {
    if thread.status() == Status::Dead {
        match thread.close() {
            Ok(outcome) => failure = outcome.err().unwrap_or(failure),
            Err(unwind) => return unwind,
        }
    }
    match failure {
        Value::Str(message) => throw_positioned(message, 1),
        other => throw(other),
    }
}

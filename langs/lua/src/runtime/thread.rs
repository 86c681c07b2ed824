//! Coroutines.
//!
//! One that fails stays suspended where it failed, as in stock Lua: its traceback can still be
//! read, and its `<close>` variables are closed only when it is.
#![allow(unsafe_code)]

use super::nesting::around_resume;
use super::{call_yieldable, operation_error, prepend, throw};
use crate::state::{Lua, Thrown, lua};
use crate::value::{HasResults, Res, STOP_COROUTINE, Thread, ThreadContents, Value};
use perigord::stack::{Coroutine, CoroutineStatus, ResumeError, unscanned};
use perigord::{Gc, Unwind, Var, boundary, catch, is_terminating, lift};

/// What `coroutine.status` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has yielded, or has not started.
    Suspended,
    /// It is the one that asks.
    Running,
    /// It has resumed another.
    Normal,
    /// It has returned, failed or been closed.
    Dead,
}

#[lift]
#[inline(always)]
fn take(place: &Var<Value>) -> Value {
    let value = place.get();
    place.set(Value::Nil);
    value
}

/// Starts to close the variables of the running coroutine. No message handler sees their errors.
pub fn unwind_to_close(value: Value) -> Unwind {
    lua().message_handler.set(Value::Nil);
    let mut thrown = Thrown::new(value);
    thrown.is_closing = true;
    thrown.resume()
}

/// Whether nothing will catch an error, and the running thread is a coroutine.
#[lift]
#[inline(always)]
pub fn is_uncaught_in_coroutine() -> bool {
    lua().message_handler.get().is_identical(STOP_COROUTINE)
}

/// Stops the running coroutine with the error that is being thrown, until it is closed. This comes
/// before the error leaves a function or closes a variable. By then the Rust frames that raised it
/// have returned, so the coroutine can be dropped without being unwound.
// SAFETY: after the switch it uses only the running thread.
#[cold]
#[boundary(unsafe(unscanned))]
pub fn stop_coroutine() -> Unwind {
    let Ok(thrown) = catch::<Lua>() else {
        return Unwind;
    };
    let this = Thread::running();
    this.0.has_failed.set(true);
    this.0.error.set(thrown.value);
    if lua().nesting.is_in_builtin() {
        Coroutine::require_unwinding();
    }
    _ = Coroutine::suspend();
    unwind_to_close(this.0.error.get())
}

#[lift]
impl Thread {
    /// Leaves a list of values for the other side of a switch, which must come before any poll.
    #[inline(always)]
    pub fn send(values: Value) {
        lua().transfer.set(values);
    }

    /// Takes what the other side of a switch has sent. No poll may come between the two.
    #[inline(always)]
    pub fn receive() -> Value {
        take(&lua().transfer)
    }
}

// SAFETY: after a switch each uses only its thread, which has been running meanwhile, and what it
// reads from that.
#[boundary(unsafe(unscanned))]
impl Thread {
    /// Runs it with what has been sent, until it yields, returns or fails. Returns true if it has
    /// sent its results back, and false if an error.
    #[inline(always)]
    pub fn resume(self) -> Res<bool> {
        let failure = match self.status() {
            Status::Suspended => match self.switch()? {
                Ok(()) if !self.0.has_failed.get() => return Ok(true),
                Ok(()) => self.0.error.get(),
                Err(refusal) => refusal,
            },
            Status::Dead => "cannot resume dead coroutine".into(),
            _ => "cannot resume non-suspended coroutine".into(),
        };
        Thread::send(failure);
        Ok(false)
    }

    /// Suspends the running coroutine. What has been sent goes to its resumer, and the next one
    /// sends something back.
    #[inline(always)]
    pub fn suspend() -> Res<()> {
        if Coroutine::current().is_none() {
            return Err(refuse_yield("attempt to yield from outside a coroutine"));
        } else if lua().nesting.is_in_builtin() || is_being_closed() {
            return Err(refuse_yield("attempt to yield across a C-call boundary"));
        }
        _ = Coroutine::suspend();
        if is_being_closed() {
            return Err(unwind_to_close(Value::Nothing));
        }
        Ok(())
    }
}

/// Whether the running thread is. The count saves looking for that thread at every yield.
#[inline(always)]
fn is_being_closed() -> bool {
    lua().closing_threads.get() > 0 && Thread::running().0.is_closing.get()
}

#[cold]
fn refuse_yield(message: &str) -> Unwind {
    Thread::send(Value::Nil);
    operation_error(message)
}

impl Thread {
    /// A coroutine that will call `function`.
    pub fn new(function: Value) -> Thread {
        let contents = ThreadContents::new(function);
        // SAFETY: after its call, `run` uses only the thread, which lives while it runs.
        let coroutine = Coroutine::new(contents, |it| unsafe { unscanned(|| Thread(it).run()) });
        // SAFETY: only nodes and `call_yieldable`'s callers, which hold nothing but values, can be
        // yielded across. `stop_coroutine` requires unwinding if anything else is on the stack.
        unsafe { coroutine.skip_unwinding() };
        contents.coroutine.set(Some(coroutine));
        Thread(contents)
    }

    /// The one that is running.
    #[inline(always)]
    pub fn running() -> Thread {
        let contents = Coroutine::current().and_then(|coroutine| coroutine.state());
        contents.map_or_else(|| lua().main_thread, Thread)
    }

    /// Whether it is no coroutine.
    pub fn is_main(self) -> bool {
        self.coroutine().is_none()
    }

    pub(super) fn coroutine(self) -> Option<Gc<Coroutine>> {
        self.0.coroutine.get()
    }

    /// Where it is in its life.
    #[inline]
    pub fn status(self) -> Status {
        match self.coroutine().map(|coroutine| coroutine.status()) {
            None if Coroutine::current().is_none() => Status::Running,
            Some(CoroutineStatus::Running) => Status::Running,
            None | Some(CoroutineStatus::Waiting) => Status::Normal,
            Some(CoroutineStatus::Finished) => Status::Dead,
            Some(_) if self.0.has_failed.get() => Status::Dead,
            Some(_) => Status::Suspended,
        }
    }

    /// Whether it could yield, if it were running.
    pub fn is_yieldable(self) -> bool {
        match self.status() {
            _ if self.is_main() => false,
            Status::Running => !self.0.is_closing.get() && !lua().nesting.is_in_builtin(),
            Status::Normal => !self.0.is_closing.get() && !self.0.waits_in_builtin.get(),
            Status::Suspended | Status::Dead => true,
        }
    }

    /// Closes the variables of a suspended or dead coroutine, and gives its error if it has one.
    pub fn close(self) -> Res<Result<(), Value>> {
        match self.coroutine() {
            Some(started) if started.status() == CoroutineStatus::Suspended => {
                self.0.is_closing.set(true);
                lua().closing_threads.update(|count| count + 1);
                let outcome = self.switch();
                lua().closing_threads.update(|count| count - 1);
                if let Err(refusal) = outcome? {
                    self.0.is_closing.set(false);
                    return Err(throw(refusal));
                }
            }
            other => other.iter().for_each(|coroutine| coroutine.abandon()),
        }
        self.0.function.set(Value::Nil);
        Ok(match self.0.has_failed.take() {
            true => Err(take(&self.0.error)),
            false => Ok(()),
        })
    }

    /// Runs it until it suspends or ends, or gives the reason why it cannot run.
    #[inline(always)]
    fn switch(self) -> Res<Result<(), Value>> {
        let coroutine = self
            .coroutine()
            .expect("the main thread is never suspended");
        let resumer = lua().nesting.is_in_builtin().then(Thread::running);
        let mark = |waits| resumer.map(|it| it.0.waits_in_builtin.set(waits));
        mark(true);
        let outcome = around_resume(
            &self.0.state,
            #[inline(always)]
            || coroutine.resume(),
        );
        mark(false);
        match outcome {
            _ if is_terminating() => Err(Unwind),
            Some(Ok(_)) => Ok(Ok(())),
            Some(Err(ResumeError::Cancelled)) => Err(unwind_to_close(Value::Nothing)),
            Some(Err(ResumeError::OutOfMemory)) => Ok(Err("not enough memory".into())),
            _ => Ok(Err("C stack overflow".into())),
        }
    }

    fn run(self) {
        let call = prepend(take(&self.0.function), Thread::receive().results());
        match call_yieldable(&call) {
            Ok(results) => Thread::send(results),
            Err(_) => {
                if let Ok(thrown) = catch::<Lua>() {
                    self.0.has_failed.set(thrown.value.is_single());
                    self.0.error.set(thrown.value.first());
                }
            }
        }
    }
}

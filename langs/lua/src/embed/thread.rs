//! Coroutines that a host drives.
#![allow(unsafe_code)]

use super::convert::Via;
use super::multi::List;
use super::{FromLuaMulti, Function, IntoLuaMulti, Lua, Result, failure};
use crate::runtime::{Status, error};
use crate::state::Lua as LuaLanguage;
use crate::value::{HasResults, Res, Thread as RawThread, Value as Raw};
use perigord_embed::Handle;

/// A handle to a coroutine.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread(pub(super) Handle<LuaLanguage>);

/// What a coroutine is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStatus {
    /// It has not started, or has yielded.
    Resumable,
    /// It is running, has resumed another, or waits for an `async` function.
    Running,
    /// It has returned, or has been closed.
    Finished,
    /// It has failed, and has not been closed.
    Error,
}

impl Lua {
    /// A coroutine that will run `body`.
    pub fn create_thread(&self, body: Function) -> Result<Thread> {
        // SAFETY: it only allocates, and the handle keeps the function alive.
        let thread = unsafe {
            let body = body.0.handle().raw(&self.0)?;
            self.0.produce(|| Ok(Raw::Thread(RawThread::new(body))))
        };
        thread.map(Thread)
    }
}

#[inline(always)]
fn thread_of(value: Raw) -> RawThread {
    let Raw::Thread(thread) = value else {
        unreachable!("a thread's handle holds a thread")
    };
    thread
}

/// Resumes `call[0]` with the rest. Afterwards it uses only that thread, which has been running.
#[inline(always)]
pub(super) fn resume(call: &[Raw]) -> Res {
    let thread = thread_of(call[0]);
    let had_failed = thread.0.has_failed.get();
    RawThread::send(Raw::many(&call[1..]));
    if thread.resume()? {
        return Ok(RawThread::receive());
    }
    let failed = (thread.0.has_failed.get() && !had_failed).then_some(thread);
    Err(failure::pass_on(RawThread::receive(), failed))
}

impl Thread {
    /// Runs it until it yields or returns, and gives those values. An error has the coroutine's own
    /// traceback.
    #[inline]
    pub fn resume<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        // SAFETY: see `resume`.
        unsafe { (self.0.guest()?).pass((Via(self), List(arguments)), resume) }.map(List::get)
    }

    /// What it is doing.
    pub fn status(&self) -> Result<ThreadStatus> {
        let guest = self.0.guest()?;
        let status = |thread: RawThread| match thread.status() {
            Status::Suspended => ThreadStatus::Resumable,
            Status::Running | Status::Normal => ThreadStatus::Running,
            Status::Dead if thread.0.has_failed.get() => ThreadStatus::Error,
            Status::Dead => ThreadStatus::Finished,
        };
        // SAFETY: it only reads.
        unsafe {
            self.0
                .raw(&guest)
                .map(|it| guest.access(|| status(thread_of(it))))
        }
    }

    /// Closes its `<close>` variables and finishes it, as `coroutine.close` does. It fails with the
    /// coroutine's error, if that has one.
    pub fn close(&self) -> Result<()> {
        Lua(self.0.guest()?).run(self, |arguments| {
            let thread = thread_of(arguments[0]);
            if matches!(thread.status(), Status::Running | Status::Normal) {
                return Err(error("cannot close a running coroutine"));
            }
            let outcome = thread.close()?.map_err(|it| failure::pass_on(it, None));
            outcome.map(|()| Raw::Nothing)
        })
    }
}

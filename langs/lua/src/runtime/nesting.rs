//! How deeply builtins, protected calls and coroutines are nested, and where Lua may yield.
//!
//! Invariant: [`Nesting`] describes the running thread. Only ordinary returns and switches of
//! thread change it. A destructor must not: a dead coroutine is unwound in the middle of some other
//! thread.

use super::error::error_in_handler;
use super::operation_error;
use crate::state::{Lua, Nesting, ThreadState, is_attempting, lua};
use crate::value::{Res, Value};
use perigord::{Root, Unwind};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How many builtins and resumes may wait for guest code at once.
pub const MAX_DEPTH: u32 = 200;

/// A resume is refused a little earlier, as in stock Lua.
const MAX_RESUME_DEPTH: u32 = 195;

/// Runs guest code for a builtin, within the limit on that. The code cannot yield.
#[inline]
pub fn nested<T>(run: impl FnOnce() -> Res<T>) -> Res<T> {
    if is_attempting() {
        return Err(Unwind);
    }
    nested_in(&lua().nesting, run)
}

/// Like [`nested`], where no attempt can be in progress.
#[inline(always)]
pub fn nested_in<T>(nesting: &Nesting, run: impl FnOnce() -> Res<T>) -> Res<T> {
    let outer = nesting.builtins.replace(nesting.builtins.get() + 1);
    let result = match nesting.below.get() + outer {
        MAX_DEPTH => Err(operation_error("C stack overflow")),
        depth if depth >= MAX_DEPTH + MAX_DEPTH / 10 => Err(error_in_handler()),
        _ => run(),
    };
    nesting.builtins.set(outer);
    result
}

/// Calls `switch`, which runs the thread that `state` belongs to until that suspends or ends. Gives
/// `None` if too many wait already.
#[inline(always)]
pub(super) fn around_resume<R>(state: &ThreadState, switch: impl FnOnce() -> R) -> Option<R> {
    let lua = lua();
    let below = lua.nesting.below.get();
    let waiting = below + lua.nesting.builtins.get();
    if waiting >= MAX_RESUME_DEPTH {
        return None;
    }
    lua.nesting.below.set(waiting + 1);
    state.exchange(&lua);
    let result = switch();
    state.exchange(&lua);
    lua.nesting.below.set(below);
    Some(result)
}

/// Runs `run`, and then restores the running thread's state, whatever has become of it.
#[inline(always)]
pub fn isolated<R>(lua: &Lua, run: impl FnOnce() -> R) -> R {
    let Nesting {
        builtins,
        below,
        protected,
    } = &lua.nesting;
    let counts = (builtins.get(), below.get(), protected.get());
    let handler = lua.message_handler.get();
    // The caller may be unscanned. The state itself keeps the handler for hosts alive.
    let is_kept = matches!(handler, Value::Nil | Value::Nothing)
        || handler.is_identical(lua.host_handler.get());
    let _root = (!is_kept).then(|| Root::new(handler));
    let result = run();
    lua.message_handler.set(handler);
    builtins.set(counts.0);
    below.set(counts.1);
    protected.set(counts.2);
    result
}

/// Runs Rust code of the host's, which may catch a panic and go on using the state.
///
/// Errors in it are not shown to the message handler of the Lua code around it. So a coroutine does
/// not stop in here when it fails, and the host's frames are never unwound out of turn.
pub fn for_host<R>(run: impl FnOnce() -> R) -> R {
    let outcome = isolated(&lua(), || {
        lua().message_handler.set(Value::Nil);
        catch_unwind(AssertUnwindSafe(run))
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

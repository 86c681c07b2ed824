//! Functions and coroutines.

use super::state::{Handle, plain_message};
use super::{FromLuaMulti, IntoLuaMulti, Lua, Result, Value, Variadic};
use crate::library::coroutine;
use crate::state::lua;
use crate::value::Value as Raw;

/// The registry's own copy of the `coroutine` library, which scripts cannot have changed.
const COROUTINE_LIBRARY: &str = "perigord.coroutine";

/// A handle to a Lua function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(super) Handle);

impl Function {
    /// Calls it. Several arguments or results are a tuple, and none are `()`.
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.0.lua()?.call(|| self.0.raw(), arguments)
    }
}

/// A handle to a coroutine.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread(pub(super) Handle);

/// What a coroutine is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStatus {
    /// It has not started, or has yielded.
    Resumable,
    /// It is running, or has resumed another.
    Running,
    /// It has returned or failed.
    Finished,
}

fn coroutine_function(name: &str) -> Result<Raw> {
    let library = match lua().registry.field(COROUTINE_LIBRARY) {
        Raw::Table(library) => library,
        _ => coroutine::open(),
    };
    lua().registry.set_field(COROUTINE_LIBRARY, library);
    Ok(library.field(name))
}

impl Lua {
    /// A coroutine that will run `body`.
    pub fn create_thread(&self, body: Function) -> Result<Thread> {
        self.call(|| coroutine_function("create"), body)
    }
}

impl Thread {
    /// Runs it until it yields or returns, and gives those values.
    pub fn resume<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        let lua = self.0.lua()?;
        let (succeeded, results): (bool, Variadic<Value>) =
            lua.call(|| coroutine_function("resume"), (self.clone(), arguments))?;
        if succeeded {
            return R::from_lua_multi(results.0, &lua);
        }
        let failure = results.first().unwrap_or(&Value::Nil);
        Err(lua.enter(|| {
            Ok(failure
                .to_raw()
                .map(|value| lua.runtime_error(value, plain_message(value), None)))
        })??)
    }

    /// What it is doing.
    pub fn status(&self) -> Result<ThreadStatus> {
        let status: String = self
            .0
            .lua()?
            .call(|| coroutine_function("status"), self.clone())?;
        Ok(match status.as_str() {
            "suspended" => ThreadStatus::Resumable,
            "dead" => ThreadStatus::Finished,
            _ => ThreadStatus::Running,
        })
    }
}

//! Calls that are futures, and Rust functions that await.
#![allow(unsafe_code)]

use super::convert::Via;
use super::multi::List;
use super::thread::resume;
use super::{FromLuaMulti, Function, IntoLuaMulti, Lua, Result, Table, Thread};
use super::{UserData, UserDataRef, UserDataRefMut, UserDataRegistry};
use crate::state::Lua as LuaLanguage;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The future of [`Function::call_async`]. It keeps its state alive, and belongs to that one's thread.
#[must_use = "a call does nothing until it is awaited"]
pub struct AsyncCall<R>(perigord_embed::AsyncCall<LuaLanguage, List<R>>);

impl<R: FromLuaMulti> Future for AsyncCall<R> {
    type Output = Result<R>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<R>> {
        Pin::new(&mut self.0).poll(context).map_ok(List::get)
    }
}

impl Function {
    /// Calls it so that the `async` functions which it calls can wait, at any depth and in any
    /// coroutine.
    ///
    /// The time limit counts how long the call has run, and not how long it has waited. Dropping the
    /// future drops the one that it waits for, and closes the call's `<close>` variables.
    pub fn call_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> AsyncCall<R> {
        AsyncCall(self.0.call_async(List(arguments)))
    }
}

impl Table {
    /// Like [`Table::call_method`], and the method may await.
    pub fn call_async_method<R: FromLuaMulti>(
        &self,
        name: &str,
        arguments: impl IntoLuaMulti,
    ) -> AsyncCall<R> {
        match self.get::<Function>(name) {
            Ok(method) => method.call_async((self, arguments)),
            Err(error) => AsyncCall(error.into()),
        }
    }
}

impl Thread {
    /// Like [`Thread::resume`], and the coroutine may await.
    pub fn resume_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> AsyncCall<R> {
        AsyncCall(match self.0.guest() {
            // SAFETY: see `resume`.
            Ok(guest) => unsafe { guest.pass_async((Via(self), List(arguments)), resume) },
            Err(error) => error.into(),
        })
    }
}

/// Like `adapted`, for a closure that gives a future.
macro_rules! awaiting {
    ($function:ident $(, $this:ident)?) => {
        move |guest, $($this,)? arguments: List<_>| {
            let future = $function(Lua(guest), $($this,)? arguments.0);
            async move { future.await.map(List) }
        }
    };
}

impl Lua {
    /// Makes a Lua function of a closure that gives a future. Lua code calls it like any other, under
    /// [`Function::call_async`], and waits for its result.
    pub fn create_async_function<A, R, F>(
        &self,
        function: impl Fn(Lua, A) -> F + 'static,
    ) -> Result<Function>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = Result<R>> + 'static,
    {
        (self.0.create_async_function(awaiting!(function))).map(Function)
    }
}

impl<T: UserData> UserDataRegistry<'_, T> {
    /// Adds a function that awaits, and takes whatever arguments it is given.
    pub fn add_async_function<A, R, F>(
        &self,
        name: &str,
        function: impl Fn(Lua, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = Result<R>> + 'static,
    {
        self.0.add_async_function(name, awaiting!(function))
    }

    /// Adds a method that awaits, and reads the value.
    pub fn add_async_method<A, R, F>(
        &self,
        name: &str,
        method: impl Fn(Lua, UserDataRef<T>, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = Result<R>> + 'static,
    {
        self.0.add_async_method(name, awaiting!(method, this))
    }

    /// Adds a method that awaits, and changes the value. Until it is done, any other use fails.
    pub fn add_async_method_mut<A, R, F>(
        &self,
        name: &str,
        method: impl Fn(Lua, UserDataRefMut<T>, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = Result<R>> + 'static,
    {
        self.0.add_async_method_mut(name, awaiting!(method, this))
    }
}

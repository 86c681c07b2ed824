//! Lending Lua what the host has only borrowed.

use super::function::adapted;
use super::multi::List;
use super::userdata::description;
use super::{AnyUserData, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, UserData};
use crate::state::Lua as LuaLanguage;
use perigord_embed::Guest;

/// Makes functions and userdata of borrowed data. See [`Lua::scope`].
pub struct Scope<'scope, 'env>(&'scope perigord_embed::Scope<'scope, 'env, LuaLanguage>);

impl Lua {
    /// Runs `body`, in which Lua can be given closures and values that are only borrowed, such as a
    /// `&mut World`. Once `body` has returned, using one of those is a Lua error.
    ///
    /// A scope that is opened in a coroutine or in an `async` call lends to that coroutine alone.
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&Scope<'scope, 'env>) -> Result<R>,
    ) -> Result<R> {
        self.0.scope(|scope| body(&Scope(scope)))
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Like [`Lua::create_function`], for a closure that borrows. It is dropped when the scope ends.
    pub fn create_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&Lua, A) -> Result<R> + 'scope,
    ) -> Result<Function> {
        self.0.create_function(adapted!(function)).map(Function)
    }

    /// Like [`Lua::create_function_mut`], for a closure that borrows.
    pub fn create_function_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        mut function: impl FnMut(&Lua, A) -> Result<R> + 'scope,
    ) -> Result<Function> {
        self.0.create_function_mut(adapted!(function)).map(Function)
    }

    /// A userdata for `value`. Its methods that would change the value fail.
    pub fn create_userdata_ref<T: UserData>(&self, value: &'scope T) -> Result<AnyUserData> {
        self.0.lend_as(value, description()).map(AnyUserData)
    }

    /// A userdata through which Lua can change `value`.
    pub fn create_userdata_ref_mut<T: UserData>(
        &self,
        value: &'scope mut T,
    ) -> Result<AnyUserData> {
        self.0.lend_mut_as(value, description()).map(AnyUserData)
    }
}

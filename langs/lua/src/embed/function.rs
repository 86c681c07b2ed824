//! Functions.

use super::multi::List;
use super::{FromLuaMulti, IntoLuaMulti, Lua, Result};
use crate::state::Lua as LuaLanguage;
use perigord_embed::Guest;

/// A handle to a Lua function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(super) perigord_embed::Function<LuaLanguage>);

impl Function {
    /// Calls it. Several arguments or results are a tuple, and none are `()`.
    #[inline]
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.0.call(List(arguments)).map(List::get)
    }
}

/// A closure of the host's, in the form that the framework calls.
macro_rules! adapted {
    ($function:ident $(, $this:ident)?) => {
        move |guest: &Guest<LuaLanguage>, $($this,)? arguments: List<_>| {
            $function(Lua::of(guest), $($this,)? arguments.0).map(List)
        }
    };
}
pub(super) use adapted;

impl Lua {
    /// Makes a Lua function of a closure. An `Err` becomes a Lua error, and a panic passes through
    /// Lua code to the host's call.
    pub fn create_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<Function> {
        self.0.create_function(adapted!(function)).map(Function)
    }

    /// Like [`Lua::create_function`], for a closure that changes its state. A call made while
    /// another is in progress fails.
    pub fn create_function_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        mut function: impl FnMut(&Lua, A) -> Result<R> + 'static,
    ) -> Result<Function> {
        self.0.create_function_mut(adapted!(function)).map(Function)
    }
}

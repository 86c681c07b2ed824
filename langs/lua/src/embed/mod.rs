//! Lua in a Rust program, in safe Rust.
//!
//! ```
//! use perigord_lua::embed::{Function, Lua};
//!
//! let lua = Lua::new();
//! let hypot = lua.create_function(|_, (x, y): (f64, f64)| Ok(x.hypot(y)))?;
//! lua.globals().set("hypot", hypot)?;
//! let scaled: Function = lua.load("function(k) return k * hypot(3, 4) end").eval()?;
//! assert_eq!(scaled.call::<f64>(2)?, 10.0);
//! # Ok::<(), perigord_lua::embed::Error>(())
//! ```
//!
//! This is `perigord_embed` under the names that users of `mlua` know, with what only Lua has:
//! chunks, metatables, coroutines and modules. [`Lua::guest`] gives the state as any other language's.
//! The features `serde` and `async` are those of that crate.

#[cfg(feature = "async")]
mod asynchronous;
mod builder;
mod chunk;
mod convert;
mod failure;
mod function;
mod hooks;
mod members;
mod multi;
mod scope;
#[cfg(feature = "serde")]
mod serde;
mod state;
mod table;
mod thread;
mod userdata;
mod value;

pub use crate::library::StdLib;
#[cfg(feature = "async")]
pub use asynchronous::AsyncCall;
pub use builder::LuaBuilder;
pub use chunk::Chunk;
pub use convert::{FromLua, IntoLua};
pub use function::Function;
pub use multi::{FromLuaMulti, IntoLuaMulti, MultiValue};
pub use perigord_embed::{BuildError, Error, InterruptHandle, Result, Termination, Variadic};
pub use perigord_embed::{
    GuestString as LuaString, HostRef as UserDataRef, HostRefMut as UserDataRefMut,
};
pub use scope::Scope;
pub use state::Lua;
pub use table::Table;
pub use thread::{Thread, ThreadStatus};
pub use userdata::{AnyUserData, UserData, UserDataRegistry};
pub use value::Value;

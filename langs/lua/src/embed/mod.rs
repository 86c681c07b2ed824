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
//! Invariant: the host holds Lua's objects only through rooted handles, and each use of one
//! checks that it belongs to the state that is running.

mod builder;
mod callback;
mod chunk;
mod convert;
mod error;
mod function;
mod state;
mod table;
mod userdata;
mod value;

pub use crate::library::StdLib;
pub use builder::LuaBuilder;
pub use chunk::Chunk;
pub use convert::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Variadic};
pub use error::{Error, Result};
pub use function::{Function, Thread, ThreadStatus};
pub use perigord::{BuildError, InterruptHandle, Termination};
pub use state::Lua;
pub use table::Table;
pub use userdata::{AnyUserData, UserData, UserDataRegistry};
pub use value::{LuaString, Value};

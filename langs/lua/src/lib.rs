//! Lua 5.4 on Perigord.
//!
//! To run Lua in a Rust program, see [`embed`]. To offer it on a command line, give [`LuaLanguage`]
//! to `perigord-runner`.

pub mod embed;
mod launch;
mod library;
mod nodes;
mod runtime;
#[doc(hidden)]
pub mod syntax;
mod system;
mod table;
#[doc(hidden)]
pub mod text;
mod translate;
mod value;

pub use runtime::Lua as LuaLanguage;

//! Lua 5.4 on Perigord.

mod library;
mod nodes;
mod runtime;
pub mod syntax;
mod table;
pub mod text;
mod translate;
mod value;

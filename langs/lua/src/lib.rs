//! Lua 5.4 on Perigord.

pub mod syntax;
pub mod text;

//! Lox, the language of *Crafting Interpreters*, on Perigord. `docs/lox.md` walks through it.

mod builder;
mod language;
mod nodes;
mod syntax;
mod value;

pub use language::Lox;

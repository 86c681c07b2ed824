//! Lox, the language of *Crafting Interpreters*, on Perigord. `docs/lox.md` walks through it.
//!
//! To host it in a Rust program, use `perigord_embed::Guest<Lox>`.

mod builder;
mod embed;
mod language;
mod nodes;
mod syntax;
mod tools;
mod value;

pub use language::Lox;

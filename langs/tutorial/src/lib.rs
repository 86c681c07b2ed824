//! Tiny, the language of the tutorial: numbers, variables, loops, functions and arrays.

mod arithmetic;
mod calls;
mod language;
mod loops;
mod nodes;
mod operators;
mod parser;
mod tools;

pub use language::Tiny;

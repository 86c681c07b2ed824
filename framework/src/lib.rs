//! Write a language as self-specialising AST nodes and get a JIT compiler.

extern crate self as perigord;

#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod lifted;

pub mod heap;
mod os;
pub mod stack;

pub use heap::{Array, Gc, Root, Tailed, Trace};

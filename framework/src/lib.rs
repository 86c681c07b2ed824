//! Write a language as self-specialising AST nodes and get a JIT compiler.

extern crate self as perigord;

#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod lifted;

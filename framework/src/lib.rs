//! Write a language as self-specialising AST nodes and get a JIT compiler.

extern crate self as perigord;

#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod lifted;

mod cell;
pub mod heap;
mod intrinsics;
mod os;
pub mod shape;
pub mod stack;
mod value;

pub use cell::{Stable, State, Stored, Var};
pub use heap::{Array, Gc, Root, Tailed, Trace};
pub use intrinsics::{deoptimize, in_compiled_code, is_constant, with_values};
pub use lifted::Lift;
pub use perigord_macros::{Lift, boundary, lift};
pub use value::{Float, GuestValue, Unwind};

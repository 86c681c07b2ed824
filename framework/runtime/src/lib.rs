//! The parts that most languages need, written on the public API of `perigord` alone.
//!
//! Each is ordinary lifted code, of which the compiler knows nothing. So a language takes those that
//! suit it, and writes its own in place of the others.

pub mod call;
pub mod class;
pub mod error;
pub mod list;
pub mod map;
pub mod number;
pub mod string;
pub mod variable;

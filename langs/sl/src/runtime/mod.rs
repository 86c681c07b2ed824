//! Values, and the native operations on them that nodes call.

pub mod errors;
mod long_arithmetic;
pub mod numbers;
pub mod strings;
mod value;

pub use value::{Elements, Function, Object, Value};

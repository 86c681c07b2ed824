//! The lifted-method format, and what twins call to build it. Version-locked; no part of the API.

mod function;
mod method;
mod operation;

pub use function::*;
pub use method::*;
pub use operation::*;

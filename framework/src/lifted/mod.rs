//! The lifted-method format, and what twins call to build it. Version-locked; no part of the API.

mod flatten;
mod function;
mod method;
mod operation;
pub mod operators;
pub mod raw;
mod types;

pub use flatten::{put, take};
pub use function::*;
pub use method::*;
pub use operation::*;
pub use types::*;

/// The [`Function`] of a free `#[lift]` or `#[boundary]` function: `function_of!(body::<V>)`.
#[doc(hidden)]
#[macro_export]
macro_rules! function_of {
    ($($name:ident)::+ $(::<$($argument:ty),*>)?) => {
        $crate::lifted::native_function($($name)::+ $(::<$($argument),*>)?)
    };
}

/// Stands for a function until it has a twin.
pub fn native_function<F>(_: F) -> Function {
    unreachable!("twins are not built yet")
}

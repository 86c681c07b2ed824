//! The lifted-method format, and how twins build it. Version-locked; no part of the API.
//!
//! `#[lift]` gives each function a [`Target`]. Its twin is a script of the body, and a table of
//! facts that rustc fills in by type-checking a [`shadow`] of it. [`build`] compiles the two.

mod builder;
mod facts;
mod flatten;
mod function;
pub mod iteration;
pub mod library;
mod listing;
mod method;
mod operation;
pub mod operators;
pub mod raw;
mod route;
pub mod shadow;
mod target;
mod types;
pub mod unmarked;

pub use crate::engine::catch_and_drop;
pub use crate::guest::value::{Candidate, OtherEnum, SingleField, is_word};
pub use builder::{build, refusals};
pub use flatten::{put, take, take_passed};
pub use function::*;
pub use library::pointers::Pointers;
pub use library::values::default;
pub use listing::{Listing, submit_listing};
pub use method::*;
pub use operation::*;
pub use perigord_macros::Lift;
pub use target::{Body, Intrinsic, Target, Twin, thunk};
pub use types::*;

/// The [`Function`] of a free `#[lift]` or `#[boundary]` function: `function_of!(body::<V>)`.
#[doc(hidden)]
#[macro_export]
macro_rules! function_of {
    ($($name:ident)::+ $(::<$($argument:ty),*>)?) => {
        $($name)::+::target $(::<$($argument),*>)?().function()
    };
}

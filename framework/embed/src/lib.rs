//! Any language on Perigord in a Rust program, in safe Rust.
//!
//! | For | See |
//! |---|---|
//! | An instance of a language | [`Guest`] |
//! | Its values | [`Value`], [`Object`], [`Function`], [`GuestString`] |
//! | Conversions | [`IntoGuest`], [`FromGuest`], [`Variadic`] |
//! | Rust's functions and values in the guest | [`Guest::create_function`], [`HostType`], [`Guest::scope`] |
//! | Failures | [`Error`] |
//! | Giving all this to a language | [`Embed`], [`HostCall`], [`HostSite`] |
//!
//! The feature `serde` adds `Guest::to_value` and `Guest::from_value`. The feature `async` adds
//! `Function::call_async` and `Guest::create_async_function`.
//!
//! Invariant: a host holds the guest's objects only through rooted handles, and each use of one
//! checks that it belongs to that guest. A *raw* value, which is one of the language's own, is never
//! held across a poll or across code of the host's unless it has been pinned.

mod app_data;
mod borrow;
mod callback;
mod convert;
mod crossing;
mod error;
mod function;
#[cfg(feature = "async")]
mod future;
mod guest;
mod handle;
mod host;
mod language;
mod object;
mod pins;
mod retired;
mod run;
mod scope;
#[cfg(feature = "serde")]
mod serde;
mod string;
mod value;

pub use borrow::{HostRef, HostRefMut};
pub use callback::HostCall;
pub use convert::{FromGuest, FromGuestMulti, IntoGuest, IntoGuestMulti, OneValue, Variadic};
pub use error::{Error, Result};
pub use function::Function;
#[cfg(feature = "async")]
pub use future::AsyncCall;
pub use guest::Guest;
pub use handle::Handle;
pub use host::{Description, HostObject, HostSite, HostType, Hosted, Registry, short_type_name};
pub use language::{Embed, Plain, View};
pub use object::Object;
pub use perigord::{BuildError, InterruptHandle, Termination};
pub use scope::Scope;
pub use string::{GuestString, utf8};
pub use value::Value;

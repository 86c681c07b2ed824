//! The operations of the language, in plain Rust. Nodes fall back on these, and libraries are written
//! with them.

mod arguments;
mod arithmetic;
mod builtin;
mod call;
mod closing;
mod error;
pub mod from_builtin;
mod nesting;
mod operations;
mod output;
mod registry;
mod stack;
mod thread;

pub use arguments::{Arguments, bad_argument};
pub use arithmetic::*;
pub(crate) use builtin::attempted;
pub use builtin::{Attempt, Native};
pub use call::*;
pub use closing::{close_carried, close_on_error, close_state, finalize};
pub use error::*;
pub use nesting::{MAX_DEPTH, for_host, isolated, nested, nested_in};
pub use operations::*;
pub use output::*;
pub use registry::{RegistryEntry, default_environment, loaded_modules};
pub use stack::{Call, Detail, Level, level, nearest_position, traceback, with_call};
pub use thread::{Status, is_uncaught_in_coroutine, stop_coroutine, unwind_to_close};

//! The optimising runtime of Perigord: tiering, on-stack replacement and deoptimisation.
//!
//! It knows no language. Give a [`Jit`] to an engine's builder, as in
//! `Engine::builder().compiler(Jit::new())`, and that engine compiles its hot functions and loops
//! to x86-64 code.

mod code;
mod compilation;
mod deopt;
mod entry;
mod event;
mod host;
#[doc(hidden)]
pub mod interpreter;
#[doc(hidden)]
pub mod lower;
mod options;
mod runtime;
mod statistics;
mod tiering;
mod whole_program;

pub use event::{Event, EventKind, Subject};
pub use options::Jit;
#[doc(hidden)]
pub use options::Listing;
#[doc(hidden)]
pub use whole_program::IrOnly;

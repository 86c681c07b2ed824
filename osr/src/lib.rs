//! The optimising runtime of Perigord: tiering, on-stack replacement and deoptimisation.
//!
//! It knows no language. Give a [`Jit`] to an engine's builder, as in
//! `Engine::builder().compiler(Jit::new())`, and that engine compiles its hot functions and loops
//! to machine code. On a platform without a [back end](Jit::has_backend), it interprets them.

mod backend;
mod code;
mod compilation;
mod deopt;
mod entry;
mod event;
mod first;
mod host;
#[doc(hidden)]
pub mod interpreter;
mod options;
mod profiler;
mod report;
mod roots;
mod runtime;
mod statistics;
pub mod testing;
mod tiering;
mod whole_program;

pub use event::{DiscardReason, Event, EventKind, Subject};
pub use options::Jit;
#[doc(hidden)]
pub use options::Listing;
pub use perigord_pe::graph::NativeCall;
pub use profiler::{Activity, Profiler, Sample, SampledCall};
pub use report::{Change, ChangedCell};
pub use report::{CodeLine, Compilation, Leftover, LeftoverKind, Place, RustMethod, TreeLine};
#[doc(hidden)]
pub use whole_program::IrOnly;

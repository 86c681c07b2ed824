//! What the runtime of Perigord asks of a back end, and the parts that all back ends share.
//!
//! [`Backend`] is the whole interface. Nothing in this crate knows a processor.
//!
//! It is a part of `perigord-osr`, which requires its exact version. Nothing here is stable API.

mod absent;
pub mod analysis;
mod backend;
mod cache;
mod compiled;
pub mod direct;
mod error;
mod frame;
pub mod heap;
mod kind;
mod location;
mod options;

pub use absent::Absent;
pub use backend::{ARGUMENT_WORDS, Backend, Handlers, LARGE_FRAME, STUB_COUNT};
pub use cache::{CacheError, CodeCache, InstalledCode};
pub use compiled::{Annotations, Compiled, Extent, Site, SiteKind};
pub use error::Error;
pub use frame::StoppedFrame;
pub use kind::{Class, Contents, Kind, Size};
pub use location::{Location, Place};
pub use options::{Entry, Options};

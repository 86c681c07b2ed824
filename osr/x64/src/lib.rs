//! The x86-64 back end of Perigord: low-level IR, register allocation, emission, and the memory
//! and stubs that generated code runs on. It knows no nodes and no guest frames.
//!
//! It is a part of `perigord-osr`, which requires its exact version. Nothing here is stable API.

mod allocate;
pub mod convention;
mod disassembly;
mod emit;
mod features;
mod generate;
pub mod ir;
mod kind;
mod layout;
mod location;
mod runtime;

pub use disassembly::{Annotations, disassemble};
pub use emit::direct;
pub use features::Features;
pub use generate::{Code, Error, Options, generate};
pub use kind::{Class, Contents, Kind, Size};
pub use location::{Location, Place};
pub use runtime::*;

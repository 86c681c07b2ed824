//! The x86-64 back end of Perigord: instruction selection, register allocation, emission, and the
//! memory and stubs that generated code runs on. It knows no nodes and no guest frames.
//!
//! It is a part of `perigord-osr`, which requires its exact version. Nothing here is stable API. On
//! any platform but x86-64 Linux the crate is empty.
#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

mod allocate;
mod backend;
mod convention;
mod disassembly;
mod emit;
mod features;
mod generate;
mod ir;
mod layout;
mod runtime;
mod select;
#[cfg(test)]
mod tests;

pub use backend::X64;

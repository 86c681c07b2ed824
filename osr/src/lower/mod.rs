//! Lowering: an optimised graph becomes low-level IR, and then machine code with its metadata.
//!
//! Invariant: nothing here reads the heap or calls guest code, so it can run on any thread.

mod compiled;

pub use compiled::{Compiled, Site, SiteKind};

use perigord::hook::{Arity, Machine};
use perigord_pe::graph::{Graph, REGISTER_ARGUMENTS};
use perigord_x64::convention;
use std::mem::offset_of;

const _: () = {
    assert!(offset_of!(Machine, stack_limit) == convention::STACK_LIMIT as usize);
    assert!(offset_of!(Machine, exit_sp) == convention::EXIT_SP as usize);
    assert!(offset_of!(Machine, reserved) == convention::STUBS as usize);
    assert!(2 * REGISTER_ARGUMENTS == convention::ARGUMENT_WORDS);
};

/// What a graph stands for.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    /// A function. With a fixed arity, a call with another count goes to the interpreter entry.
    Function {
        /// The address of its unit. A call to that goes straight to this code.
        unit: usize,
        /// What the graph was built for.
        arity: Arity,
    },
    /// The rest of a loop.
    Loop,
}

/// What lowering needs besides the graph.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The address of the engine's [`Machine`].
    pub machine: usize,
    /// What the graph stands for.
    pub entry: Entry,
    /// Runs the register allocator's checker, which is slow.
    pub check: bool,
    /// Uses no instruction set extension beyond SSE4.1, whatever the processor has.
    pub baseline: bool,
}

impl Options {
    /// The options for ordinary use.
    pub fn new(machine: usize, entry: Entry) -> Options {
        Options {
            machine,
            entry,
            check: false,
            baseline: false,
        }
    }
}

/// Why a graph has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The graph breaks an invariant.
    #[error("the graph cannot be lowered: {0}")]
    Malformed(String),
}

/// Generates the code of a graph.
pub fn compile(_graph: &Graph, _options: &Options) -> Result<Compiled, Error> {
    Err(Error::Malformed(
        "instruction selection is not there".into(),
    ))
}

//! What a back end needs to know of a graph besides its instructions.

use perigord::hook::Arity;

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

/// What a back end needs besides the graph.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The address of the engine's [`Machine`](perigord::hook::Machine).
    pub machine: usize,
    /// What the graph stands for.
    pub entry: Entry,
    /// Runs the register allocator's checker, which is slow.
    pub check: bool,
    /// Uses no optional extension of the instruction set, whatever the processor has.
    pub baseline: bool,
    /// Lets [`Compiled::inst_at`](crate::Compiled::inst_at) answer.
    pub keeps_marks: bool,
    /// Has every native call set `exit_sp`, by which the profiler finds its caller.
    pub is_sampled: bool,
}

impl Options {
    /// The options for ordinary use. A debug build checks every allocation of registers.
    pub fn new(machine: usize, entry: Entry) -> Options {
        Options {
            machine,
            entry,
            check: cfg!(debug_assertions),
            baseline: false,
            keeps_marks: false,
            is_sampled: false,
        }
    }
}

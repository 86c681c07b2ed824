//! What the partial evaluator is asked, and what it answers.

use crate::graph::Graph;
use perigord::hook::{Arity, FrameHeader, Unit};
use perigord::lifted::{Method, Position};

/// What to compile.
#[derive(Clone, Copy)]
pub enum Root<'a> {
    /// A whole function. The graph takes what [`Op::CallGuest`](crate::graph::Op::CallGuest)
    /// passes and returns what it gives. With a fixed arity, its callers must pass that many values.
    Function {
        /// The function.
        unit: &'a Unit,
        /// How many arguments to expect.
        arity: Arity,
    },
    /// The rest of a loop, on its parent's frame. The graph takes the unit and the frame, and
    /// returns a [`LoopOutcome`](perigord::hook::LoopOutcome) and a zero.
    Loop {
        /// The loop.
        unit: &'a Unit,
        /// The frame as it is now. The code serves any frame of the same function.
        frame: &'a FrameHeader,
        /// For each slot, a bit for each tag that it may hold on entry.
        tags: &'a [u64],
    },
}

/// What the runtime knows and the evaluator does not.
pub trait Host {
    /// Whether `bits` is the address of the value of a live collector cell.
    fn is_object(&self, bits: u64) -> bool;
    /// Whether the speculation with this [`Reason::site`](crate::graph::Reason::site) has failed
    /// too often to be made again.
    fn has_failed(&self, site: u64) -> bool;
    /// The address of the engine's [`Machine`](perigord::hook::Machine).
    fn machine(&self) -> usize;
}

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many tree nodes of callees may be inlined in all.
    pub inlining_budget: u32,
    /// How many instructions may be evaluated.
    pub work_budget: u32,
    /// How much of the machine stack the evaluator may use before it inlines another method.
    pub stack_bytes: usize,
    /// Whether origins tell the calls and guards of a method apart, and the rounds of a keyed loop.
    pub keeps_lines: bool,
    /// Plants guards that fail at points drawn from this seed.
    pub stress: Option<Stress>,
}

/// The deoptimisation stress mode.
#[derive(Clone, Copy, Debug)]
pub struct Stress {
    /// Chooses where guards go.
    pub seed: u64,
    /// The address of an `i64` that each planted guard counts down. The one that takes it to zero
    /// or below fails, and the runtime sets it anew.
    pub countdown: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            inlining_budget: 1500,
            work_budget: 1_000_000,
            stack_bytes: 1 << 20,
            stress: None,
            keeps_lines: false,
        }
    }
}

/// A graph, and what it relies on.
#[derive(Debug)]
pub struct Evaluated {
    /// The code, not yet optimised.
    pub graph: Graph,
    /// The address of each `State` and `Stable` that was folded.
    pub dependencies: Vec<usize>,
    /// Addresses that the code holds. It is wrong once a cell that one lies in has died.
    pub constants: Vec<usize>,
    /// The words that folded calls have given, which may be cells that nothing else refers to.
    pub folded_results: Vec<usize>,
    /// For a loop, the slots whose tags the code relies on, each with a bit for each tag allowed.
    pub entry_tags: Vec<(u32, u64)>,
    /// The address of the [`Unit`] of each guest call that was inlined.
    pub inlined: Vec<usize>,
    /// The size of the root's tree, and of each that was inlined.
    pub nodes: u64,
    /// How many pure calls became constants.
    pub pure_calls_folded: u32,
}

/// Why there is no graph.
#[derive(Debug, thiserror::Error)]
pub enum Bailout {
    /// The evaluation took too much work, or nested too deeply.
    #[error("the work budget ran out")]
    TooLarge {
        /// If so, a smaller inlining budget may help.
        has_inlined: bool,
    },
    /// An `#[explode]` loop would be unrolled for ever.
    #[error(
        "an #[explode] loop in {} ({}:{}) would be unrolled for ever, since {cause}. For a loop over a \
         program counter, use InstructionLoop",
        method.name, method.file, method.line
    )]
    Endless {
        /// The method that has it.
        method: &'static Method,
        /// What has become of its variables.
        cause: String,
    },
    /// The next key of a keyed loop is not known.
    #[error(
        "a program counter given to Next::At is not constant: {cause}. Take it from the code alone, or \
         use Next::Computed"
    )]
    VaryingKey {
        /// Where it has stopped being a constant.
        cause: String,
    },
    /// A keyed loop has more code than fits, and jumps to and fro in all of it.
    #[error("it jumps to and fro in more code than can be optimised at once")]
    Tangled,
    /// A lifted method does what compiled code cannot.
    #[error("{problem}, in {} ({}:{})", method.name, method.file, method.line)]
    Unsupported {
        /// What it does, and what to change.
        problem: &'static str,
        /// The method.
        method: &'static Method,
        /// The instruction.
        position: Position,
    },
}

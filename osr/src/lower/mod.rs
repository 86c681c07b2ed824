//! Lowering: an optimised graph becomes low-level IR, and then machine code with its metadata.
//!
//! Invariant: nothing here reads the heap or calls guest code, so it can run on any thread.

mod compiled;
pub(crate) mod heap;
mod kinds;
mod order;
mod select;
mod survey;
#[cfg(test)]
mod tests;

pub use compiled::{Compiled, Site, SiteKind};
pub(crate) use select::width_of;

use kinds::Kinds;
use order::Order;
use perigord::hook::{Arity, Machine};
use perigord_pe::graph::{Graph, REGISTER_ARGUMENTS, Value};
use perigord_x64::{Features, Kind, convention};
use select::Selector;
use std::mem::offset_of;
use survey::Survey;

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
    /// Lets [`Compiled::inst_at`] answer.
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

/// Why a graph has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The graph breaks an invariant.
    #[error("the graph cannot be lowered: {0}")]
    Malformed(String),
    /// The inputs of a phi contradict its stamp.
    #[error("phi {phi} has the stamp of a {expected}, but is given a {found}")]
    PhiKind {
        /// The phi.
        phi: Value,
        /// The kind of an input, or of all.
        found: Kind,
        /// The kind of its stamp.
        expected: Kind,
    },
    /// The processor is too old.
    #[error("the processor lacks SSE4.1")]
    Processor,
    /// The back end gave up.
    #[error(transparent)]
    Backend(#[from] perigord_x64::Error),
}

/// Generates the code of a graph.
pub fn compile(graph: &Graph, options: &Options) -> Result<Compiled, Error> {
    let detected = Features::detect().ok_or(Error::Processor)?;
    let features = if options.baseline {
        Features::default()
    } else {
        detected
    };
    let order = Order::new(graph)?;
    let survey = Survey::new(graph, &order)?;
    let kinds = Kinds::new(graph, &order, &survey)?;
    if !kinds.phis.is_empty() {
        log::debug!(target: "compile", "phi kinds: {}", kinds.describe_phis());
    }
    let (function, stops) = Selector::run(graph, options, &order, &survey, &kinds)?;
    let ranges = function.stops.clone();
    let code = perigord_x64::generate(
        function,
        &perigord_x64::Options {
            features,
            check: options.check,
        },
    )?;

    let described = stops.sites.into_iter().zip(code.stops).zip(ranges);
    let mut sites: Vec<Site> = described
        .map(|(((kind, snapshot), offset), locations)| Site {
            offset,
            kind,
            snapshot,
            locations,
        })
        .collect();
    sites.sort_unstable_by_key(|site| site.offset);
    Ok(Compiled {
        bytes: code.bytes,
        frame_size: code.frame_size,
        areas: survey.extents,
        phi_kinds: kinds.phis.len() as u32,
        sites,
        locations: stops.values.into_iter().zip(code.locations).collect(),
        annotations: code.annotations,
    })
}

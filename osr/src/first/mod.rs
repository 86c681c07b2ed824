//! The first tier: partial evaluation that emits machine code as it goes, in one pass.
//!
//! It walks the [plans](perigord_pe::plan) of the same lifted methods as the optimising tier, with
//! the tree as a constant, and folds what that tier folds. But it builds no graph, inlines no guest
//! call, removes no allocation, and keeps the guest's frame in memory. Its code counts calls,
//! iterations and branches as the interpreter does.
//!
//! Invariant: it runs on the engine's thread, and nothing collects or runs guest code meanwhile.

mod allocator;
mod arithmetic;
mod callees;
mod calls;
mod displacement;
mod exits;
mod folding;
mod keyed;
mod knowledge;
mod loops;
mod memory;
mod merge;
mod path;
mod provenance;
mod registers;
mod roots;
mod sites;
mod snapshot;
mod walk;
mod words;

pub(crate) use provenance::Provenance;
pub(crate) use roots::frame_bytes;
pub(crate) use sites::{Exit, Sites, Why};
pub(crate) use snapshot::Snapshot;

use crate::backend::Direct;
use crate::code::Reliance;
use crate::deopt::Speculations;
use crate::host;
use callees::Callees;
use calls::Activation;
use path::Path;
use perigord::hook::Arity;
use perigord::lifted::Function;
use perigord_backend::direct::{Assembler, Prologue, Register, Registers};
use perigord_pe::evaluator::{Root, Stress, mix};
use perigord_pe::plan::SlotSet;
use provenance::Recorder;
use roots::{GuestFrame, RUN_COUNTER};
use std::time::Duration;
use words::{FLOATS, GENERAL, Word};

/// How many calls may be inlined and rounds be unrolled, at first and for each node of the tree.
/// Lua's nodes take 3 to 6 each. What lies beyond is called natively, or becomes a real loop.
const FREE_WORK: u32 = 2400;
const WORK_PER_NODE: u32 = 12;

/// How much code a node takes, so that buffers seldom grow.
const BYTES_PER_NODE: usize = 128;

/// The largest machine frame. Places in it must fit the packed words of [`Sites`].
const MOST_FRAME_BYTES: u32 = 1 << 26;

/// Fails with the cause.
type Result<T> = std::result::Result<T, String>;

/// How to compile one unit.
pub(crate) struct Options<'a> {
    /// The size of its tree.
    pub(crate) nodes: u32,
    /// An outcome of a condition that has happened less often than this, and less often than the
    /// other, starts a rare path.
    pub(crate) least_outcomes: u32,
    /// The address of an `i64` that each native call on a rare path counts down.
    pub(crate) allowance: u64,
    /// Whether the code goes on after a call that has ended in an error. If not, it is left.
    pub(crate) compiles_errors: bool,
    /// Whether to fill [`Compiled::provenance`], and to have every native call set `exit_sp`.
    pub(crate) is_sampled: bool,
    /// Whether to list the plans that the process does not have yet, or else to build them.
    pub(crate) delegates_plans: bool,
    pub(crate) speculations: &'a Speculations,
    pub(crate) stress: Option<Stress>,
}

/// What a compilation comes to.
pub(crate) enum Outcome {
    Compiled(Box<Compiled>),
    /// It has to wait for the plans of these functions, and perhaps then for those that they call.
    Lacks(Vec<Function>),
}

/// First-tier code, and what it relies on.
pub(crate) struct Compiled {
    /// Position independent, with the entry first.
    pub(crate) bytes: Vec<u8>,
    pub(crate) frame_size: u32,
    pub(crate) sites: Sites,
    pub(crate) provenance: Option<Box<Provenance>>,
    pub(crate) reliance: Reliance,
}

/// What an engine keeps from one compilation to the next.
#[derive(Default)]
pub(crate) struct FirstTier {
    callees: Callees,
    /// Kept for their memory.
    #[allow(clippy::vec_box, reason = "a path is large, and changes lists often")]
    spare: Vec<Box<Path>>,
}

struct Compiler<'a> {
    options: &'a Options<'a>,
    callees: &'a mut Callees,
    code: Direct,
    sites: Sites,
    frame: GuestFrame,
    /// The address of the engine's machine, which a register always holds.
    machine: u64,
    /// The address of the unit. Its nodes and most of what they refer to lie near it.
    anchor: u64,

    /// The path that code is being emitted for.
    path: Box<Path>,
    /// The slots of it that the current step needs to keep.
    live: SlotSet,
    /// The registers that the current step is using.
    locked: Registers,
    allocatable: Registers,
    last_given_up: Register,
    /// The other paths of each inlined call, outermost call first, each call's by descending step.
    #[allow(clippy::vec_box, reason = "a path is large, and changes lists often")]
    waiting: Vec<Box<Path>>,
    #[allow(clippy::vec_box, reason = "a path is large, and changes lists often")]
    spare: &'a mut Vec<Box<Path>>,
    /// The root, and then each inlined call in progress.
    activations: Vec<Activation>,
    /// The words that their callers keep, which all paths share.
    frozen: Vec<Word>,
    /// Holds words while they are copied between slots.
    passed: Vec<Word>,

    /// Where the areas that are in use end, and the one of them that was reserved last.
    areas_end: u32,
    newest_area: Option<u32>,
    /// The most that the areas and the spill slots have taken.
    area_bytes: u32,
    spill_count: u32,
    /// Whether the frame's address has become an ordinary word, so that any pointer may lead to it.
    is_frame_exposed: bool,
    work: u32,
    /// The key of the round that the innermost keyed loop is in, or zero.
    key: u64,

    recorder: Option<Recorder>,
    reliance: Reliance,
}

impl FirstTier {
    /// How long this engine has spent building the plans that its process did not have yet.
    pub(crate) fn planning_time(&self) -> Duration {
        self.callees.planning_time
    }

    pub(crate) fn compile(&mut self, root: Root, options: &Options) -> Result<Outcome> {
        self.callees.delegates = options.delegates_plans;
        self.callees.missing.clear();
        let (Root::Function { unit, .. } | Root::Loop { unit, .. }) = root;
        let (anchor, nodes) = (std::ptr::from_ref(unit) as u64, options.nodes as usize);
        let frame = GuestFrame::of(root);
        let mut compiler = Compiler {
            options,
            callees: &mut self.callees,
            code: Direct::new(nodes * BYTES_PER_NODE).map_err(|error| error.to_string())?,
            sites: Sites::new(anchor, frame, nodes),
            frame,
            machine: std::ptr::from_ref(host::machine()) as u64,
            anchor,
            path: Path::new(),
            live: 0,
            locked: 0,
            allocatable: GENERAL | FLOATS,
            last_given_up: 0,
            waiting: Vec::new(),
            spare: &mut self.spare,
            activations: Vec::with_capacity(32),
            frozen: Vec::with_capacity(128),
            passed: Vec::with_capacity(8),
            areas_end: 0,
            newest_area: None,
            area_bytes: 0,
            spill_count: 0,
            is_frame_exposed: false,
            work: 0,
            key: 0,
            recorder: options.is_sampled.then(Recorder::default),
            reliance: Reliance {
                dependencies: Vec::with_capacity(4 * nodes),
                constants: Vec::with_capacity(2 * nodes),
                owned: Vec::new(),
            },
        };
        compiler.root(root)?;
        Ok(match compiler.callees.missing.is_empty() {
            true => Outcome::Compiled(Box::new(compiler.finish(root)?)),
            false => Outcome::Lacks(std::mem::take(&mut compiler.callees.missing)),
        })
    }
}

impl Compiler<'_> {
    /// Counts one more inlined call or unrolled round, and returns whether there is room for it.
    fn may_do_more(&mut self) -> bool {
        self.work += 1;
        self.work / WORK_PER_NODE < self.options.nodes + FREE_WORK / WORK_PER_NODE
    }

    fn finish(mut self, root: Root) -> Result<Compiled> {
        /// A function with thousands of early returns leaves as many paths behind.
        const MOST_SPARE_PATHS: usize = 32;
        self.spare.truncate(MOST_SPARE_PATHS);
        let parts = [self.frame.bytes(), 8 * self.spill_count, self.area_bytes];
        let frame_size = parts
            .into_iter()
            .map(u64::from)
            .sum::<u64>()
            .next_multiple_of(16);
        let frame_size = u32::try_from(frame_size)
            .ok()
            .filter(|&it| it <= MOST_FRAME_BYTES);
        let frame_size = frame_size.ok_or("its frame is too large")?;
        let (arity, counter) = match root {
            Root::Function {
                arity: Arity::Fixed(count),
                ..
            } => (Some(count), Some(RUN_COUNTER)),
            Root::Function { .. } => (None, Some(RUN_COUNTER)),
            Root::Loop { .. } => (None, None),
        };
        let (bytes, layout) = self.code.finish(&Prologue {
            frame_size,
            arity,
            counter,
        });
        self.sites.settle(&layout, frame_size);
        Ok(Compiled {
            bytes,
            frame_size,
            sites: self.sites,
            provenance: (self.recorder).map(|recorder| Box::new(recorder.finish(&layout))),
            reliance: self.reliance,
        })
    }
}

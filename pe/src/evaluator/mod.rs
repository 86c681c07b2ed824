//! The partial evaluator: from a hot unit and the heap as it is now to one SSA graph.
//!
//! It interprets cached graphs abstractly. Its state is a set of `Path`s, each an open block of
//! the output, the output value of each cached value, and the objects whose allocation has been put
//! off. A lifted call descends into the callee's graph, and comes back with one path for each way
//! out. Paths stay apart through cheap code, so that a tag returned as a constant is still one
//! where it is tested, and merge before the next call or loop, so that no subtree is evaluated twice.

mod blame;
mod calls;
mod carried;
mod escape;
mod folding;
mod frames;
mod inlining;
mod instructions;
mod keyed;
mod loops;
mod merge;
mod objects;
mod origins;
mod request;
mod roots;
mod snapshots;
mod unroll;
mod walk;
mod words;

pub use request::*;

use crate::builder::Builder;
use crate::cache::{CachedGraph, GraphCache, Rank};
use crate::graph::{Block, Def, FrameState, Object, Snapshot, Value};
use blame::Assignment;
use carried::OpenLoops;
use hashbrown::HashMap;
use inlining::Inlining;
use keyed::KeyedLoops;
use loops::LoopMemo;
use objects::Objects;
use perigord::lifted::Kind;
use smallvec::SmallVec;
use std::rc::Rc;
use words::Env;

/// With its callees, a node of the root leaves about this many. Room for them saves regrowing tables.
const USUAL_INSTRUCTIONS_PER_NODE: usize = 8;
const MOST_RESERVED: usize = 4096;

/// Specialises the interpreter to `root`. Runs on the engine's thread, and never collects.
pub fn evaluate(
    root: Root,
    host: &dyn Host,
    cache: &mut GraphCache,
    options: &Options,
) -> Result<Evaluated, Bailout> {
    match evaluate_with(root, host, cache, options) {
        Err(unnamed @ (Bailout::Endless { .. } | Bailout::VaryingKey { .. })) => {
            let named = evaluate_with(root, host, &mut GraphCache::with_names(), options);
            Err(named.err().unwrap_or(unnamed))
        }
        outcome => outcome,
    }
}

fn evaluate_with(
    root: Root,
    host: &dyn Host,
    cache: &mut GraphCache,
    options: &Options,
) -> Result<Evaluated> {
    let (Root::Function { unit, .. } | Root::Loop { unit, .. }) = root;
    let root_size = (unit.class.size)(unit);
    let expected = root_size as usize * USUAL_INSTRUCTIONS_PER_NODE;
    let mut evaluator = Evaluator {
        builder: Builder::with_capacity(expected.min(MOST_RESERVED)),
        host,
        cache,
        options,
        stack: Vec::new(),
        stack_start: stack_position(),
        pinned: Vec::new(),
        spare_envs: Vec::new(),
        root_unit: std::ptr::from_ref(unit) as u64,
        parent_frame: None,
        touched_slots: Vec::new(),
        inlining: Inlining::default(),
        loops: LoopMemo::default(),
        keyed: KeyedLoops::default(),
        open_loops: OpenLoops::default(),
        last_snapshots: Vec::new(),
        snapshot_count: 0,
        epoch: 0,
        work: 0,
        profiled: None,
        dependencies: Vec::new(),
        pure_calls_folded: 0,
        folded_results: Vec::new(),
        folded_functions: Vec::new(),
        assignments: Vec::new(),
    };
    evaluator.root(root)?;
    Ok(evaluator.finish(root, root_size))
}

/// Roughly where the machine stack ends.
fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

type Result<T, E = Bailout> = std::result::Result<T, E>;
type ObjectList = SmallVec<[Object; 8]>;

struct Evaluator<'a> {
    builder: Builder,
    host: &'a dyn Host,
    cache: &'a mut GraphCache,
    options: &'a Options,
    stack: Vec<Activation>,
    /// Where the machine stack was when evaluation began. Each activation takes a few KiB of it.
    stack_start: usize,
    /// The objects that callers still refer to. These keep their identity at merges.
    pinned: Vec<Object>,
    /// Kept for their memory.
    spare_envs: Vec<Env>,
    /// The address of the unit that is being compiled.
    root_unit: u64,
    /// The interpreter's frame, when the root is a loop.
    parent_frame: Option<Object>,
    /// For each slot of that frame, whether the code reads or writes it.
    touched_slots: Vec<bool>,
    inlining: Inlining,
    loops: LoopMemo,
    keyed: KeyedLoops,
    open_loops: OpenLoops,
    /// For each object made so far, the number of the last snapshot that listed it.
    last_snapshots: Vec<u32>,
    snapshot_count: u32,
    /// Counts rollbacks: a frame state or object state made in an earlier epoch may be gone.
    epoch: u32,
    work: u32,
    /// The last condition profiled, and how likely it is to hold.
    profiled: Option<(Value, f32)>,
    dependencies: Vec<usize>,
    pure_calls_folded: u32,
    folded_results: Vec<usize>,
    /// The pure functions among those, so that each is logged once.
    folded_functions: Vec<&'static str>,
    /// What methods with [named variables](perigord::lifted::Variables) have told, each with the block
    /// that was current then.
    assignments: Vec<(Block, Assignment)>,
}

/// A lifted method being evaluated.
struct Activation {
    cached: Rc<CachedGraph>,
    /// Its first argument, if that is a constant pointer.
    receiver: Option<u64>,
    names: Names,
    /// The innermost guest frame.
    frame: Option<Object>,
    /// The call in progress.
    call: Option<Suspended>,
}

/// What tells an activation from others, the same in every pass and every compilation.
#[derive(Clone, Copy, Default)]
struct Names {
    /// Names the method and its nearest constant receiver.
    site: u64,
    /// Names the whole chain of calls that leads here.
    context: u64,
    /// The key of the round that the guest function's innermost keyed loop is in, if any. Both names
    /// depend on it, since one node runs every instruction.
    key: Option<u64>,
}

impl Activation {
    /// Starts a round of a keyed loop in this method. Gives the names to restore afterwards.
    fn enter_round(&mut self, key: Option<u64>) -> Names {
        let names = Names {
            site: mix(self.names.site, key.unwrap_or_default()),
            context: mix(self.names.context, key.unwrap_or_default()),
            key,
        };
        std::mem::replace(&mut self.names, names)
    }
}

/// An activation's state while its callee is evaluated.
struct Suspended {
    snapshot: Snapshot,
    env: Env,
    /// Its frame state in the output, and the epoch of that.
    built: Option<(FrameState, u32)>,
}

/// One way through the code evaluated so far.
#[derive(Clone)]
struct Path {
    /// The cached block to evaluate next, or [`RETURNED`].
    at: Rank,
    /// Where its output goes.
    block: Block,
    /// Once it has returned, this holds the results.
    env: Env,
    objects: Objects,
    /// How many instructions it has emitted that another path emitted too.
    duplicated: u32,
}

const RETURNED: Rank = Rank::MAX;

/// Stirs `word` into a name.
#[inline]
pub fn mix(name: u64, word: u64) -> u64 {
    let product = (name.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 31)
}

impl Evaluator<'_> {
    fn activation(&self) -> &Activation {
        self.stack.last().expect("a method is being evaluated")
    }

    fn activation_mut(&mut self) -> &mut Activation {
        self.stack.last_mut().expect("a method is being evaluated")
    }

    fn integer(&mut self, value: u64) -> Value {
        self.builder.constant(value, Kind::Int)
    }

    fn finish(mut self, root: Root, root_size: u32) -> Evaluated {
        let entry_tags = match root {
            Root::Function { .. } => Vec::new(),
            Root::Loop { tags, .. } => (0..)
                .zip(tags.iter().copied())
                .filter(|&(slot, _)| self.touched_slots[slot as usize])
                .collect(),
        };
        self.dependencies.sort_unstable();
        self.dependencies.dedup();
        let graph = self.builder.finish();
        let addresses = graph.values.values().filter_map(|value| match value.def {
            Def::Const(bits) if !matches!(value.stamp.kind, Kind::Int | Kind::Float) => {
                Some(bits as usize)
            }
            _ => None,
        });
        Evaluated {
            constants: addresses.collect(),
            folded_results: self.folded_results,
            graph,
            dependencies: self.dependencies,
            entry_tags,
            nodes: u64::from(root_size) + self.inlining.nodes(),
            inlined: self.inlining.into_units(),
            pure_calls_folded: self.pure_calls_folded,
        }
    }
}

type Map<K, V> = HashMap<K, V>;

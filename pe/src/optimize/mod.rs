//! The optimiser. It runs on the compiler thread, so it reads no heap and calls no function.
//!
//! Invariant: the graph is valid after every phase. Passes that change control flow work in place
//! and create opportunities; `simplify` takes them, by rebuilding the graph. It need not run last, so
//! no later pass may rely on the order in which it numbers values.

mod alias;
mod dead_code;
mod dead_stores;
pub mod division;
mod duplicate;
mod edit;
mod floats;
mod hoist;
mod peel;
mod phis;
mod polls;
mod selects;
mod simplify;
mod sink;
mod switches;
mod thread;

use crate::cfg::Cfg;
use crate::graph::{Graph, Op};
use simplify::Division;

/// Threading one test can expose the next. Later rounds seldom pay for themselves.
const THREADING_ROUNDS: usize = 2;

/// A graph of up to this many instructions is simplified again after every change of its shape. In
/// a larger one that costs a tenth of the compilation each time, and gained nothing on any
/// benchmark, so it is done only after peeling and to expand a division.
const SMALL_GRAPH: usize = 200;

/// Optimises `graph`, and shows it to `observe` after each phase that ran.
pub fn optimize(graph: &mut Graph, observe: &mut dyn FnMut(&str, &Graph)) {
    let cfg = Cfg::new(graph);
    let mut pipeline = Pipeline {
        graph,
        cfg,
        observe,
        is_simplified: false,
    };
    pipeline.simplify(Division::Keep);
    for _ in 0..THREADING_ROUNDS {
        if !pipeline.thread() || !pipeline.is_small() {
            break;
        }
        pipeline.simplify(Division::Keep);
    }
    let is_peeled = pipeline.reshape("peel", peel::peel_loops);
    if is_peeled && pipeline.is_small() {
        pipeline.simplify(Division::Keep);
        pipeline.thread();
    }
    if pipeline.reshape("select", selects::convert_branches) {
        phis::remove_redundant(pipeline.graph, &pipeline.cfg);
    }
    let may_gain = !pipeline.is_simplified || !pipeline.cfg.loops.is_empty();
    if is_peeled || division::occurs_in(pipeline.graph) || may_gain && pipeline.is_small() {
        pipeline.simplify(Division::Expand);
    }
    if !pipeline.is_simplified && pipeline.computes_on_constants() {
        pipeline.simplify(Division::Expand);
    }
    pipeline.finish();
}

struct Pipeline<'a> {
    graph: &'a mut Graph,
    /// Always describes `graph`.
    cfg: Cfg,
    observe: &'a mut dyn FnMut(&str, &Graph),
    /// Whether nothing that `simplify` could use has changed since it ran.
    is_simplified: bool,
}

impl Pipeline<'_> {
    fn is_small(&self) -> bool {
        let sizes = (self.cfg.order.iter()).map(|&block| self.graph.blocks[block].insts.len());
        sizes.sum::<usize>() <= SMALL_GRAPH
    }

    /// Whether an operation has only constants left, as the test of a tag has once its phi is gone. A
    /// sum that starts as an integer and goes on as a float would keep both cases in its loop.
    fn computes_on_constants(&self) -> bool {
        let graph = &*self.graph;
        let insts = (self.cfg.order.iter()).flat_map(|&block| &graph.blocks[block].insts);
        insts.map(|&inst| &graph.insts[inst]).any(|inst| {
            matches!(inst.op, Op::Binary(_))
                && inst.args.iter().all(|&it| graph.constant(it).is_some())
        })
    }

    fn report(&mut self, phase: &str) {
        if cfg!(debug_assertions)
            && let Err(error) = crate::verify::verify(self.graph)
        {
            panic!("after {phase}: {error}\n{}", self.graph.raw());
        }
        (self.observe)(phase, self.graph);
    }

    fn tidy(&mut self, phase: &str) {
        if phis::remove_redundant(self.graph, &self.cfg) {
            self.is_simplified = false;
        }
        dead_code::remove(self.graph, &self.cfg);
        if dead_code::remove_empty_branches(self.graph, &self.cfg) {
            self.cfg = Cfg::new(self.graph);
            dead_code::remove(self.graph, &self.cfg);
            self.is_simplified = false;
        }
        self.report(phase);
    }

    /// Runs a pass that tells whether it changed the control flow.
    fn reshape(&mut self, phase: &str, pass: fn(&mut Graph, &mut Cfg) -> bool) -> bool {
        let changed = pass(self.graph, &mut self.cfg);
        if changed {
            self.is_simplified = false;
            self.report(phase);
        }
        changed
    }

    /// Threading leaves dead tests and phis, which would mislead the passes that choose by size.
    fn thread(&mut self) -> bool {
        let changed = thread::thread_jumps(self.graph, &mut self.cfg);
        if changed {
            self.is_simplified = false;
            self.tidy("thread");
        }
        changed
    }

    fn simplify(&mut self, division: Division) {
        *self.graph = simplify::simplify(self.graph, &self.cfg, division);
        self.cfg = Cfg::new(self.graph);
        self.is_simplified = true;
        self.tidy("simplify");
    }

    /// The passes whose work `simplify` would undo.
    fn finish(&mut self) {
        if !self.is_simplified && edit::join_chains(self.graph, &self.cfg) {
            self.cfg = Cfg::new(self.graph);
        }
        dead_stores::remove(self.graph, &self.cfg);
        polls::remove_covered(self.graph, &self.cfg);
        floats::retype(self.graph, &self.cfg);
        dead_code::remove(self.graph, &self.cfg);
        phis::settle_kinds(self.graph, &self.cfg);
        self.report("retype");
        self.reshape("switch", switches::make_tables);
        let frequencies = self.cfg.frequencies(self.graph);
        hoist::hoist_invariants(self.graph, &self.cfg, &frequencies);
        sink::sink_to_uses(self.graph, &self.cfg, &frequencies);
        self.report("schedule");
    }
}

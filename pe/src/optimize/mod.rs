//! The optimiser. It runs on the compiler thread, so it reads no heap and calls no function.
//!
//! Invariant: the graph is valid after every phase. Passes that change control flow work in place
//! and only create opportunities; `simplify` then takes them, by rebuilding the graph.

mod alias;
mod dead_code;
mod dead_stores;
mod division;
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
mod thread;

use crate::cfg::Cfg;
use crate::graph::Graph;
use simplify::Division;

/// Threading one test can expose the next. Later rounds seldom pay for themselves.
const THREADING_ROUNDS: usize = 3;

/// Optimises `graph`, and shows it to `observe` after each phase that ran.
pub fn optimize(graph: &mut Graph, observe: &mut dyn FnMut(&str, &Graph)) {
    let cfg = Cfg::new(graph);
    let mut pipeline = Pipeline {
        graph,
        cfg,
        observe,
        is_simplified: false,
    };
    pipeline.tidy("tidy");
    pipeline.reshape("thread", thread::thread_jumps);
    pipeline.simplify(Division::Keep);
    for _ in 1..THREADING_ROUNDS {
        if !pipeline.reshape("thread", thread::thread_jumps) {
            break;
        }
        pipeline.simplify(Division::Keep);
    }
    if pipeline.reshape("peel", peel::peel_loops) {
        pipeline.simplify(Division::Keep);
        pipeline.reshape("thread", thread::thread_jumps);
    }
    pipeline.reshape("select", selects::convert_branches);
    if !pipeline.is_simplified
        || !pipeline.cfg.loops.is_empty()
        || division::occurs_in(pipeline.graph)
    {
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
            self.tidy(phase);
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
        dead_stores::remove(self.graph, &self.cfg);
        polls::remove_covered(self.graph, &self.cfg);
        floats::retype(self.graph, &self.cfg);
        dead_code::remove(self.graph, &self.cfg);
        phis::settle_kinds(self.graph, &self.cfg);
        self.report("retype");
        let frequencies = self.cfg.frequencies(self.graph);
        hoist::hoist_invariants(self.graph, &self.cfg, &frequencies);
        sink::sink_to_uses(self.graph, &self.cfg, &frequencies);
        self.report("schedule");
    }
}

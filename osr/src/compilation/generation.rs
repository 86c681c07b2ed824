//! The phases after partial evaluation. Nothing here reads the heap, so any thread can run them.

use super::Dump;
use crate::backend::Target;
use crate::code::Exits;
use perigord_backend::{Backend, Compiled, Options};
use perigord_pe::graph::Graph;
use std::time::{Duration, Instant};

/// A graph that awaits its code.
pub(super) struct Task {
    pub(super) graph: Graph,
    pub(super) options: Options,
    pub(super) dump: Option<Dump>,
    pub(super) keeps_graph: bool,
}

/// Code that awaits installation.
pub(crate) struct Generated {
    pub(super) compiled: Compiled,
    pub(super) exits: Exits,
    pub(super) time: Duration,
    pub(super) graph: Option<Graph>,
}

impl Task {
    /// Optimises the graph and generates its code, or says why not.
    pub(super) fn run(self, is_cancelled: &dyn Fn() -> bool) -> Result<Generated, String> {
        let start = Instant::now();
        let (mut graph, mut dump) = (self.graph, self.dump);
        let mut after_phase = |phase: &str, graph: &Graph| {
            if let Some(dump) = &mut dump {
                dump.write(phase, "ir", graph);
            }
            if cfg!(debug_assertions)
                && let Err(error) = perigord_pe::verify::verify(graph)
            {
                panic!("the graph is malformed after {phase}: {error}");
            }
        };
        after_phase("evaluation", &graph);
        perigord_pe::optimize::optimize(&mut graph, &mut after_phase);
        if is_cancelled() {
            return Err("cancelled".into());
        }
        let compiled = Target::compile(&graph, &self.options).map_err(|error| error.to_string())?;
        if let Some(dump) = &mut dump {
            dump.write("code", "asm", &compiled.disassembly::<Target>(true));
        }
        let exits = Exits::extract(&graph, &compiled);
        Ok(Generated {
            compiled,
            exits,
            time: start.elapsed(),
            graph: self.keeps_graph.then_some(graph),
        })
    }
}

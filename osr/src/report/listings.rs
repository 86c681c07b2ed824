//! A compilation as text: its trees, its IR and its machine code.

use super::{CodeLine, Compilation, SourceMap, TreeLine};
use crate::backend::Target;
use hashbrown::HashMap;
use parking_lot::Mutex;
use perigord_backend::Compiled;
use perigord_pe::graph::Graph;
use std::fmt;
use std::sync::Arc;

/// What the listings are made from. Making them takes about as long as partial evaluation did.
pub(super) struct Unlisted {
    map: Arc<SourceMap>,
    /// The lock lets threads share a [`Compilation`].
    graph: Mutex<Graph>,
    code: Compiled,
}

impl fmt::Debug for Unlisted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Unlisted").finish_non_exhaustive()
    }
}

impl Unlisted {
    pub(super) fn new(map: Arc<SourceMap>, graph: Graph, code: &Compiled) -> Unlisted {
        Unlisted {
            map,
            graph: Mutex::new(graph),
            code: code.without_sites(),
        }
    }

    pub(super) fn fill(&self, compilation: &mut Compilation) {
        let (map, graph) = (&self.map, self.graph.lock());
        let lines = graph.compact_lines();
        let numbered = lines.iter().enumerate();
        let line_of: HashMap<_, _> = numbered
            .filter_map(|(line, (_, inst))| Some(((*inst)?, line)))
            .collect();
        let ir = lines.into_iter().map(|(text, inst)| CodeLine {
            text,
            made_from: inst.map(|inst| map.node_in_source(graph.insts[inst].origin)),
        });
        let disassembly = self.code.disassembly::<Target>(true);
        let assembly = disassembly.lines().map(|text| {
            // An instruction's line is indented, and starts with its offset.
            let offset = text
                .strip_prefix("  ")
                .and_then(|rest| rest.split(' ').next());
            let offset = offset.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            let inst = offset.and_then(|offset| self.code.inst_at(offset));
            CodeLine {
                text: text.into(),
                made_from: inst.and_then(|inst| line_of.get(&inst).copied()),
            }
        });
        compilation.tree = tree_lines(map);
        compilation.ir = ir.collect();
        compilation.assembly = assembly.collect();
    }
}

fn tree_lines(map: &SourceMap) -> Vec<TreeLine> {
    let lines = map.nodes.iter().map(|node| {
        let label = match node.depth {
            0 => &map.functions[node.function].name,
            _ => node.field,
        };
        let indent = "  ".repeat(node.depth);
        TreeLine {
            text: format!("{indent}{label}: {}{}", node.class, node.states),
            location: node.location.clone(),
        }
    });
    lines.collect()
}

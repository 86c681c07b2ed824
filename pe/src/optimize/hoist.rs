//! Moves invariant arithmetic out of loops. Loads and guards are left to peeling.

use super::edit::{self, CheckedArithmetic};
use crate::cfg::Cfg;
use crate::graph::*;
use cranelift_entity::SecondaryMap;

pub fn hoist_invariants(graph: &mut Graph, cfg: &Cfg, frequencies: &SecondaryMap<Block, f32>) {
    if cfg.loops.is_empty() {
        return;
    }
    let checked = CheckedArithmetic::new(graph, cfg);
    for (current, data) in cfg.loops.iter() {
        let Some(preheader) = cfg.dominator(data.header) else {
            continue;
        };
        let is_hot = |block| {
            cfg.loop_of(block) == Some(current) && frequencies[block] > 2.0 * frequencies[preheader]
        };
        for block in data.blocks.iter().copied().filter(|&block| is_hot(block)) {
            let mut insts = std::mem::take(&mut graph.blocks[block].insts);
            insts.retain(|&inst| {
                let data = &graph.insts[inst];
                let is_outside = |&arg: &Value| {
                    graph
                        .block_of(arg)
                        .is_none_or(|home| cfg.dominates(home, preheader))
                };
                let moves = is_worth_a_register(graph, data)
                    && !checked.contains(data)
                    && data.args.iter().all(is_outside);
                if moves {
                    edit::move_up(graph, inst, preheader);
                }
                !moves
            });
            graph.blocks[block].insts = insts;
        }
    }
}

/// Addresses and conditions are not: they fold into the instructions that use them.
fn is_worth_a_register(graph: &Graph, inst: &InstData) -> bool {
    edit::is_speculatable(inst.op)
        && !matches!(inst.op, Op::Offset(_) | Op::Index(_))
        && !graph.values[inst.results[0]].stamp.is_bool()
}

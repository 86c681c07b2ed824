//! Removes a loop's poll when every iteration polls anyway.
//!
//! Invariant: every cycle of the graph keeps a poll or a guest call, whose callee polls on entry.

use crate::cfg::Cfg;
use crate::graph::*;

pub fn remove_covered(graph: &mut Graph, cfg: &Cfg) {
    for (current, data) in cfg.loops.iter() {
        let is_own = |block| cfg.loop_of(block) == Some(current);
        let always_run = data
            .blocks
            .iter()
            .filter(|&&block| cfg.is_on_every_iteration(block, current));
        // Of those that cover the loop, one that stays in any case is best.
        let cover = always_run
            .flat_map(|&block| graph.blocks[block].insts.iter().copied())
            .filter(|&inst| matches!(graph.insts[inst].op, Op::Poll(_) | Op::CallGuest))
            .min_by_key(|&inst| {
                graph.insts[inst].op.is_routine_poll() && is_own(graph.insts[inst].block)
            });
        let Some(cover) = cover else {
            continue;
        };
        for &block in data.blocks.iter().filter(|&&block| is_own(block)) {
            graph.blocks[block]
                .insts
                .retain(|&inst| inst == cover || !graph.insts[inst].op.is_routine_poll());
        }
    }
}

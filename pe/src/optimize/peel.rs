//! Peels the first iteration of innermost loops. It then dominates the others, so that `simplify`
//! finds their invariant loads and guards redundant, and nothing has to be moved speculatively.

use super::{duplicate::Duplicator, edit};
use crate::cfg::{Cfg, Loop};
use crate::graph::*;
use hashbrown::HashSet;
use perigord::lifted::{Access, Effects};

/// The most instructions in a loop that is peeled, and in all of them together.
const LOOP_SIZE: usize = 500;
const TOTAL_SIZE: usize = 2000;

/// A loop whose header runs less often than this for each run of the graph is cold.
const HOT: f32 = 0.25;

pub fn peel_loops(graph: &mut Graph, cfg: &mut Cfg) -> bool {
    let chosen = choose_loops(graph, cfg);
    if chosen.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::default();
    for chosen in chosen {
        let data = &cfg.loops[chosen];
        let copies = duplicator.copy(graph, &data.blocks, true);
        for &copy in &copies {
            graph.blocks[copy]
                .insts
                .retain(|&inst| !graph.insts[inst].op.is_routine_poll());
        }
        for entry in cfg.entries(data.header) {
            graph.blocks[entry]
                .terminator
                .successors_mut()
                .for_each(|target| *target = copies[0]);
        }
    }
    duplicator.finish(graph, cfg);
    true
}

/// The hottest loops that gain, as far as the budget goes.
fn choose_loops(graph: &Graph, cfg: &Cfg) -> Vec<Loop> {
    if cfg.loops.is_empty() {
        return Vec::new();
    }
    let frequencies = cfg.frequencies(graph);
    let heat = |candidate: Loop| frequencies[cfg.loops[candidate].header];
    let mut chosen: Vec<Loop> = cfg
        .loops
        .keys()
        .filter(|&key| cfg.loops[key].is_innermost && heat(key) >= HOT)
        .collect();
    chosen.sort_by(|&first, &second| heat(second).total_cmp(&heat(first)));
    let mut budget = TOTAL_SIZE;
    chosen.retain(|&candidate| {
        let size: usize = cfg.loops[candidate]
            .blocks
            .iter()
            .map(|&block| graph.blocks[block].insts.len())
            .sum();
        let is_chosen = size <= LOOP_SIZE.min(budget) && gains(graph, cfg, candidate);
        budget -= if is_chosen { size } else { 0 };
        is_chosen
    });
    chosen
}

/// Whether every iteration but the first repeats a load, guard or other fixed operation.
fn gains(graph: &Graph, cfg: &Cfg, candidate: Loop) -> bool {
    let data = &cfg.loops[candidate];
    let insts_of = |block: &Block| {
        graph.blocks[*block]
            .insts
            .iter()
            .map(|&inst| &graph.insts[inst])
    };
    let has_calls = data
        .blocks
        .iter()
        .flat_map(insts_of)
        .any(|inst| edit::writes_anything(inst.op));
    let is_outside = |value| {
        graph
            .block_of(value)
            .is_none_or(|block| cfg.loop_of(block) != Some(candidate))
    };
    let mut invariant = HashSet::new();
    for (position, &param) in graph.blocks[data.header].params.iter().enumerate() {
        let mut inputs = cfg
            .latches(data.header)
            .map(|latch| graph.blocks[latch].terminator.args()[position]);
        if let Some(first) = inputs.next()
            && is_outside(first)
            && inputs.all(|input| input == first)
        {
            invariant.insert(param);
        }
    }
    let always_run = data
        .blocks
        .iter()
        .filter(|&&block| cfg.is_on_every_iteration(block, candidate));
    for inst in always_run.flat_map(insts_of) {
        if inst
            .args
            .iter()
            .all(|arg| is_outside(*arg) || invariant.contains(arg))
        {
            match inst.op {
                op if edit::is_speculatable(op) => invariant.extend(inst.results.iter().copied()),
                Op::Load(field) if field.access == Access::Immutable || !has_calls => return true,
                Op::CallNative(function) if function.effects == Effects::Pure => return true,
                Op::Guard { .. } | Op::Binary(_) => return true,
                _ => {}
            }
        }
    }
    false
}

//! Removes what nothing observes: values, phis, objects that are only written, and branches
//! whose arms do the same.

use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;
use hashbrown::HashMap;
use perigord::lifted::Effects;

/// How many empty blocks an arm of a branch is followed through.
const EMPTY_CHAIN: usize = 8;

pub fn remove(graph: &mut Graph, cfg: &Cfg) {
    let mut liveness = Liveness {
        graph,
        values: vec![false; graph.values.len()],
        insts: vec![false; graph.insts.len()],
        frame_states: vec![false; graph.frame_states.len()],
        object_states: vec![false; graph.object_states.len()],
        positions: vec![0; graph.values.len()],
        writes: HashMap::new(),
        work: Vec::new(),
    };
    for &block in &cfg.order {
        liveness.mark_roots(block);
    }
    liveness.propagate(cfg);
    let Liveness { values, insts, .. } = liveness;
    for &block in &cfg.order {
        graph.blocks[block]
            .insts
            .retain(|inst| insts[inst.as_u32() as usize]);
        edit::retain_params(graph, cfg, block, |param| values[param.as_u32() as usize]);
    }
}

struct Liveness<'a> {
    graph: &'a Graph,
    values: Vec<bool>,
    insts: Vec<bool>,
    frame_states: Vec<bool>,
    object_states: Vec<bool>,
    /// Where each phi stands among the parameters of its block.
    positions: Vec<u32>,
    /// The stores and barriers of each fresh object. They are live if it is.
    writes: HashMap<Value, Vec<Inst>>,
    work: Vec<Value>,
}

/// Sets a flag, and tells whether it was clear.
fn mark(flags: &mut [bool], index: u32) -> bool {
    !std::mem::replace(&mut flags[index as usize], true)
}

impl Liveness<'_> {
    fn mark_roots(&mut self, block: Block) {
        let graph = self.graph;
        let data = &graph.blocks[block];
        for (position, &param) in data.params.iter().enumerate() {
            self.positions[param.as_u32() as usize] = position as u32;
        }
        for &inst in &data.insts {
            match graph.insts[inst].op {
                Op::Store(_) | Op::Barrier { .. } => {
                    match edit::root_of(graph, graph.insts[inst].args[0]) {
                        root if edit::is_fresh(graph, root) => {
                            self.writes.entry(root).or_default().push(inst)
                        }
                        _ => self.mark_inst(inst),
                    }
                }
                Op::CallNative(function) if function.effects == Effects::Pure => {}
                Op::CallNative(_)
                | Op::CallGuest
                | Op::Guard { .. }
                | Op::Poll(_)
                | Op::Deferred(_) => self.mark_inst(inst),
                _ => {}
            }
        }
        if !matches!(data.terminator, Terminator::Jump(..)) {
            self.mark_uses(data.terminator.args(), data.terminator.snapshot());
        }
    }

    fn propagate(&mut self, cfg: &Cfg) {
        let graph = self.graph;
        while let Some(value) = self.work.pop() {
            match graph.values[value].def {
                Def::Param(block) => {
                    let position = self.positions[value.as_u32() as usize] as usize;
                    edit::inputs(graph, cfg, block, position)
                        .for_each(|input| self.mark_value(input));
                }
                Def::Result(inst) => {
                    self.mark_inst(inst);
                    if !self.writes.is_empty() && edit::is_fresh(graph, value) {
                        self.writes
                            .remove(&value)
                            .into_iter()
                            .flatten()
                            .for_each(|write| self.mark_inst(write));
                    }
                }
                Def::Const(_) | Def::Virtual(..) => {}
            }
        }
    }

    #[inline]
    fn mark_value(&mut self, value: Value) {
        if mark(&mut self.values, value.as_u32()) {
            self.work.push(value);
        }
    }

    fn mark_inst(&mut self, inst: Inst) {
        if mark(&mut self.insts, inst.as_u32()) {
            let data = &self.graph.insts[inst];
            self.mark_uses(&data.args, data.snapshot);
        }
    }

    fn mark_uses(&mut self, args: &[Value], snapshot: Option<Snapshot>) {
        let graph = self.graph;
        args.iter().for_each(|&arg| self.mark_value(arg));
        let Some(snapshot) = snapshot.map(|snapshot| &graph.snapshots[snapshot]) else {
            return;
        };
        let mut next = Some(snapshot.frame_state);
        while let Some(state) = next.filter(|state| mark(&mut self.frame_states, state.as_u32())) {
            graph.frame_states[state]
                .registers
                .iter()
                .for_each(|register| self.mark_value(register.1));
            next = graph.frame_states[state].caller;
        }
        for &state in &snapshot.objects {
            if mark(&mut self.object_states, state.as_u32()) {
                graph.object_states[state]
                    .values()
                    .for_each(|value| self.mark_value(value));
            }
        }
    }
}

/// Turns into a jump each branch whose arms pass the same values to the same block and do nothing
/// else. Returns whether there was any, in which case `cfg` is out of date.
pub fn remove_empty_branches(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        if let Terminator::Branch {
            if_true, if_false, ..
        } = graph.blocks[block].terminator
            && let Some(destination) = destination_of(graph, cfg, if_true)
            && destination_of(graph, cfg, if_false) == Some(destination)
        {
            graph.blocks[block].terminator = Terminator::Jump(destination.0, destination.1.clone());
            changed = true;
        }
    }
    changed
}

/// The last jump of the run of empty blocks that starts at `block`.
fn destination_of<'a>(graph: &'a Graph, cfg: &Cfg, block: Block) -> Option<(Block, &'a Values)> {
    let jump = |block| match &graph.blocks[block] {
        BlockData {
            params,
            insts,
            terminator: Terminator::Jump(target, args),
        } if params.is_empty() && insts.is_empty() && cfg.loop_at(block).is_none() => {
            Some((*target, args))
        }
        _ => None,
    };
    std::iter::successors(jump(block), |&(target, _)| jump(target))
        .take(EMPTY_CHAIN)
        .last()
}

//! A cached graph, with what the partial evaluator needs to walk it in one pass.

use super::bits::Bits;
use crate::graph::{Block, Def, FrameState, Graph, Inst, Op, Snapshot, Terminator, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashMap;
use perigord::lifted::{self, Method, Position};

/// A block's place in the order of a [`CachedGraph`].
pub type Rank = u32;

/// What translation knows beyond the graph.
#[derive(Default)]
pub struct Layout {
    pub order: Vec<Block>,
    pub exploded: Vec<Block>,
    pub origins: HashMap<Inst, (&'static Method, Position)>,
}

pub struct CachedGraph {
    pub method: &'static Method,
    pub graph: Graph,
    /// The live arguments, by position, as simplification left them.
    pub entry_state: FrameState,
    /// By rank.
    pub segments: Vec<Segment>,
    pub ranks: SecondaryMap<Block, Rank>,
    /// Where each deferred instruction comes from, polls and `deoptimize()` aside.
    pub origins: HashMap<Inst, (&'static Method, Position)>,
}

pub struct Segment {
    pub block: Block,
    /// Its instructions, without the unused ones.
    pub insts: Vec<Inst>,
    /// The values needed from its start on, its parameters included. Never a constant.
    pub live: Vec<Value>,
    /// Whether its last instruction is a call.
    pub calls: bool,
    /// Whether it comes to `deoptimize()` or a trap before it does anything else.
    pub leaves_at_once: bool,
    /// For a loop's head, the rank of its last block.
    pub loop_end: Option<Rank>,
    pub explodes: bool,
}

impl CachedGraph {
    pub fn new(
        method: &'static Method,
        graph: Graph,
        entry_state: FrameState,
        layout: Layout,
    ) -> CachedGraph {
        let mut ranks = SecondaryMap::new();
        let mut segments = Vec::with_capacity(layout.order.len());
        for (rank, &block) in (0..).zip(&layout.order) {
            ranks[block] = rank;
            segments.push(Segment {
                block,
                insts: Vec::new(),
                live: Vec::new(),
                calls: false,
                leaves_at_once: false,
                loop_end: None,
                explodes: layout.exploded.contains(&block),
            });
        }
        for (rank, &block) in (0..).zip(&layout.order) {
            if let Terminator::Jump(target, _) = graph.blocks[block].terminator
                && ranks[target] <= rank
            {
                segments[ranks[target] as usize].loop_end = Some(rank);
            }
        }
        let mut cached = CachedGraph {
            method,
            graph,
            entry_state,
            segments,
            ranks,
            origins: layout.origins,
        };
        cached.nest_loops();
        cached.find_live_values();
        cached.classify_segments();
        cached
    }

    /// Where an outer loop's last back edge starts inside an inner loop, stretches it around that.
    fn nest_loops(&mut self) {
        for head in (0..self.segments.len()).rev() {
            if let Some(end) = self.segments[head].loop_end {
                let inner = self.segments[head..=end as usize].iter();
                self.segments[head].loop_end = inner.filter_map(|inner| inner.loop_end).max();
            }
        }
    }

    fn find_live_values(&mut self) {
        let has_loops = self.segments.iter().any(|it| it.loop_end.is_some());
        let mut live_in = vec![Bits::new(self.graph.values.len()); self.segments.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for rank in (0..self.segments.len()).rev() {
                let block = self.segments[rank].block;
                let mut live = self.live_out(block, &live_in);
                self.segments[rank].insts = self.used_insts(block, &mut live);
                changed |= has_loops && live != live_in[rank];
                live_in[rank] = live;
            }
        }
        for (segment, live) in self.segments.iter_mut().zip(live_in) {
            let values = live.iter().map(|index| Value::new(index as usize));
            segment.live = values
                .filter(|&value| !matches!(self.graph.values[value].def, Def::Const(_)))
                .collect();
        }
    }

    fn live_out(&self, block: Block, live_in: &[Bits]) -> Bits {
        let at = |target: Block| &live_in[self.ranks[target] as usize];
        let mut live = Bits::new(self.graph.values.len());
        match &self.graph.blocks[block].terminator {
            Terminator::Unreachable => {}
            Terminator::Jump(target, passed) => {
                let params = &self.graph.blocks[*target].params;
                live.add_all(at(*target));
                for param in params {
                    live.remove(param.as_u32());
                }
                for (param, value) in params.iter().zip(passed) {
                    if at(*target).contains(param.as_u32()) {
                        live.insert(value.as_u32());
                    }
                }
            }
            Terminator::Branch {
                condition,
                if_true,
                if_false,
                ..
            } => {
                live.add_all(at(*if_true));
                live.add_all(at(*if_false));
                live.insert(condition.as_u32());
            }
            Terminator::Return(values) => values.iter().for_each(|it| live.insert(it.as_u32())),
            Terminator::Deoptimize(_, snapshot) => {
                self.snapshot_values(*snapshot)
                    .for_each(|it| live.insert(it.as_u32()));
            }
        }
        live
    }

    /// Walks `block` backwards, turning what is live after it into what is live before it.
    fn used_insts(&self, block: Block, live: &mut Bits) -> Vec<Inst> {
        let mut used = Vec::new();
        for &inst in self.graph.blocks[block].insts.iter().rev() {
            let data = &self.graph.insts[inst];
            let has_effect = matches!(data.op, Op::Store(_) | Op::Barrier { .. } | Op::Deferred(_));
            if !has_effect && !data.results.iter().any(|it| live.contains(it.as_u32())) {
                continue;
            }
            data.results.iter().for_each(|it| live.remove(it.as_u32()));
            let saved = data.snapshot.into_iter();
            let saved = saved.flat_map(|snapshot| self.snapshot_values(snapshot));
            for value in data.args.iter().copied().chain(saved) {
                live.insert(value.as_u32());
            }
            used.push(inst);
        }
        used.reverse();
        used
    }

    fn classify_segments(&mut self) {
        for rank in (0..self.segments.len()).rev() {
            let segment = &self.segments[rank];
            let deferred = |inst: Option<&Inst>| match self.graph.insts[*inst?].op {
                Op::Deferred(lifted) => Some(lifted),
                _ => None,
            };
            let calls = matches!(
                deferred(segment.insts.last()),
                Some(lifted::Inst::Call { .. } | lifted::Inst::CallGuest { .. })
            );
            let leaves_at_once = match self.graph.blocks[segment.block].terminator {
                _ if !segment.insts.is_empty() => matches!(
                    deferred(segment.insts.first()),
                    Some(lifted::Inst::Deoptimize { .. })
                ),
                Terminator::Jump(target, _) => {
                    self.segments[self.ranks[target] as usize].leaves_at_once
                }
                Terminator::Deoptimize(..) => true,
                _ => false,
            };
            let segment = &mut self.segments[rank];
            segment.calls = calls;
            segment.leaves_at_once = leaves_at_once && segment.loop_end.is_none();
        }
    }

    /// The values in the frame states of `snapshot`.
    pub fn snapshot_values(&self, snapshot: Snapshot) -> impl Iterator<Item = Value> + '_ {
        let states = &self.graph.frame_states;
        let innermost = self.graph.snapshots[snapshot].frame_state;
        std::iter::successors(Some(innermost), |&state| states[state].caller)
            .flat_map(|state| states[state].registers.iter().map(|&(_, value)| value))
    }
}

//! A cached graph, with what the partial evaluator needs to walk it in one pass.

use super::bits::{Bits, Rows};
use super::steps::{End, Step};
use crate::graph::*;
use crate::stamp::Stamp;
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashMap;
use perigord::lifted::{self, Kind, Method, Position};

/// A block's place in the order of a [`CachedGraph`].
pub type Rank = u32;

/// Where the evaluator keeps a value that is no constant.
pub type Slot = u32;

/// Where the evaluator finds a value.
#[derive(Clone, Copy)]
pub enum Home {
    Constant(u64, Kind),
    Slot(Slot),
}

/// For each call that stands in an inlined method, the calls that lead there, outermost first. Only
/// the optimising tier's graphs have them.
pub type Callers = HashMap<Inst, Box<[(&'static Method, Position)]>>;

/// What translation knows beyond the graph.
#[derive(Default)]
pub struct Layout {
    pub order: Vec<Block>,
    /// The head of each `#[explode]` loop, with the method in which it is written.
    pub exploded: Vec<(Block, &'static Method)>,
    pub origins: HashMap<Inst, (&'static Method, Position)>,
    pub callers: Callers,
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
    pub callers: Callers,
    /// The value in each slot. The arguments come first, and unused instructions have none.
    pub slots: Vec<Value>,
    homes: Vec<Home>,
}

pub struct Segment {
    pub block: Block,
    /// Its instructions, without the unused ones.
    pub insts: Vec<Inst>,
    /// One for each of them, but for a call.
    pub steps: Box<[Step]>,
    pub end: End,
    /// The values needed from its start on, its parameters included.
    pub live: Vec<Slot>,
    /// The values that may be addresses and are needed after the call that ends it, or to stop in it.
    pub kept_by_call: Vec<Slot>,
    /// Whether its last instruction is a call.
    pub calls: bool,
    /// Whether it comes to `deoptimize()` or a trap before it does anything else.
    pub leaves_at_once: bool,
    /// For a loop's head, the rank of its last block.
    pub loop_end: Option<Rank>,
    /// For the head of an `#[explode]` loop, the method in which that is written.
    pub exploded_in: Option<&'static Method>,
    /// Whether it lies in a keyed loop, where paths that may have different keys must not merge.
    pub is_in_keyed_loop: bool,
}

impl CachedGraph {
    pub fn new(
        method: &'static Method,
        mut graph: Graph,
        entry_state: FrameState,
        layout: Layout,
    ) -> CachedGraph {
        graph.values.shrink_to_fit();
        graph.insts.shrink_to_fit();
        graph.blocks.shrink_to_fit();
        graph.frame_states.shrink_to_fit();
        let mut ranks = SecondaryMap::new();
        let mut segments = Vec::with_capacity(layout.order.len());
        for (rank, &block) in (0..).zip(&layout.order) {
            ranks[block] = rank;
            segments.push(Segment {
                block,
                insts: Vec::new(),
                steps: Box::default(),
                end: End::default(),
                live: Vec::new(),
                kept_by_call: Vec::new(),
                calls: false,
                leaves_at_once: false,
                loop_end: None,
                exploded_in: (layout.exploded.iter().find(|it| it.0 == block)).map(|it| it.1),
                is_in_keyed_loop: false,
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
            callers: layout.callers,
            slots: Vec::new(),
            homes: Vec::new(),
        };
        cached.nest_loops();
        cached.find_live_values();
        cached.classify_segments();
        cached.mark_keyed_loops();
        cached.find_values_kept_by_calls();
        for rank in 0..cached.segments.len() {
            cached.segments[rank].steps = cached.steps_of(&cached.segments[rank]);
            cached.segments[rank].end = cached.end_of(&cached.segments[rank]);
        }
        cached
    }

    #[inline]
    pub fn home(&self, value: Value) -> Home {
        self.homes[value.index()]
    }

    /// The slot of a parameter or a result.
    #[inline]
    pub fn slot(&self, value: Value) -> usize {
        match self.home(value) {
            Home::Slot(slot) => slot as usize,
            Home::Constant(..) => unreachable!("a constant has no slot"),
        }
    }

    /// What the cached graph knows of the value in a slot.
    pub fn stamp(&self, slot: Slot) -> Stamp {
        self.graph.values[self.slots[slot as usize]].stamp
    }

    /// The key and the unit of the keyed loop whose head is at `rank`, if there is one.
    pub fn loop_key(&self, rank: Rank) -> Option<(Slot, Home)> {
        let segment = &self.segments[rank as usize];
        let first = &self.graph.insts[*segment.loop_end.and(segment.insts.first())?];
        let is_key = matches!(first.op, Op::Deferred(lifted::Inst::LoopKey { .. }));
        is_key.then(|| (self.slot(first.args[0]) as Slot, self.home(first.args[1])))
    }

    fn mark_keyed_loops(&mut self) {
        for head in 0..self.segments.len() {
            if let Some(end) = self.segments[head].loop_end
                && self.loop_key(head as Rank).is_some()
            {
                let body = &mut self.segments[head..=end as usize];
                body.iter_mut().for_each(|it| it.is_in_keyed_loop = true);
            }
        }
    }

    fn assign_slots(&mut self) {
        let graph = &self.graph;
        let home = |data: &ValueData| match data.def {
            Def::Const(bits) => Home::Constant(bits, data.stamp.kind),
            // An unused value may still be passed to an unused parameter.
            _ => Home::Constant(0, Kind::Int),
        };
        self.homes = graph.values.values().map(home).collect();
        for segment in &self.segments {
            let results = segment
                .insts
                .iter()
                .flat_map(|&it| &graph.insts[it].results);
            for &value in graph.blocks[segment.block].params.iter().chain(results) {
                self.homes[value.index()] = Home::Slot(self.slots.len() as Slot);
                self.slots.push(value);
            }
        }
    }

    fn find_values_kept_by_calls(&mut self) {
        let mut kept = Bits::new(self.slots.len());
        for rank in 0..self.segments.len() {
            let segment = &self.segments[rank];
            let (true, Some(&call), &Terminator::Jump(next, _)) = (
                segment.calls,
                segment.insts.last(),
                &self.graph.blocks[segment.block].terminator,
            ) else {
                continue;
            };
            let call = &self.graph.insts[call];
            kept.clear();
            let live = &self.segments[self.ranks[next] as usize].live;
            live.iter().for_each(|&slot| kept.insert(slot));
            self.visit_saved(call.snapshot, |value| {
                if let Home::Slot(slot) = self.home(value) {
                    kept.insert(slot);
                }
            });
            (call.results.iter()).for_each(|&result| kept.remove(self.slot(result) as Slot));
            let mut slots = Vec::new();
            kept.for_each(|slot| {
                if self.graph.kind(self.slots[slot as usize]) != Kind::Float {
                    slots.push(slot);
                }
            });
            self.segments[rank].kept_by_call = slots;
        }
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
        let values = self.graph.values.len();
        let (mut live_in, mut live) = (Rows::new(self.segments.len(), values), Bits::new(values));
        // Without a loop, one pass is exact. With one, all is done once no head has changed.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for rank in (0..self.segments.len()).rev() {
                let block = self.segments[rank].block;
                let mut used = std::mem::take(&mut self.segments[rank].insts);
                self.find_live_out(block, &live_in, &mut live);
                self.find_used_insts(block, &mut live, &mut used);
                self.segments[rank].insts = used;
                changed |= live_in.replace(rank, &live) && self.segments[rank].loop_end.is_some();
            }
        }
        self.assign_slots();
        let mut slots = Vec::new();
        for rank in 0..self.segments.len() {
            live.clear();
            live.add_row(&live_in, rank);
            slots.clear();
            live.for_each(|index| {
                if let Home::Slot(slot) = self.homes[index as usize] {
                    slots.push(slot);
                }
            });
            self.segments[rank].live = slots.clone();
        }
    }

    fn find_live_out(&self, block: Block, live_in: &Rows, live: &mut Bits) {
        let row = |target: Block| self.ranks[target] as usize;
        live.clear();
        match &self.graph.blocks[block].terminator {
            Terminator::Unreachable => {}
            Terminator::Switch(..) => unreachable!("a cached graph has no switch"),
            Terminator::Jump(target, passed) => {
                let params = &self.graph.blocks[*target].params;
                live.add_row(live_in, row(*target));
                for param in params {
                    live.remove(param.as_u32());
                }
                for (param, value) in params.iter().zip(passed) {
                    if live_in.contains(row(*target), param.as_u32()) {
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
                live.add_row(live_in, row(*if_true));
                live.add_row(live_in, row(*if_false));
                live.insert(condition.as_u32());
            }
            Terminator::Return(values) => values.iter().for_each(|it| live.insert(it.as_u32())),
            Terminator::Deoptimize(_, snapshot) => {
                self.visit_saved(Some(*snapshot), |it| live.insert(it.as_u32()));
            }
        }
    }

    /// Walks `block` backwards, turning what is live after it into what is live before it.
    fn find_used_insts(&self, block: Block, live: &mut Bits, used: &mut Vec<Inst>) {
        let insts = &self.graph.blocks[block].insts;
        used.clear();
        used.reserve_exact(insts.len());
        for &inst in insts.iter().rev() {
            let data = &self.graph.insts[inst];
            let has_effect = matches!(data.op, Op::Store(_) | Op::Barrier { .. } | Op::Deferred(_));
            if !has_effect && !data.results.iter().any(|it| live.contains(it.as_u32())) {
                continue;
            }
            data.results.iter().for_each(|it| live.remove(it.as_u32()));
            data.args.iter().for_each(|it| live.insert(it.as_u32()));
            self.visit_saved(data.snapshot, |it| live.insert(it.as_u32()));
            used.push(inst);
        }
        used.reverse();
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

    /// Visits the values in the frame states of `snapshot`.
    fn visit_saved(&self, snapshot: Option<Snapshot>, mut visit: impl FnMut(Value)) {
        let mut next = snapshot.map(|snapshot| self.graph.snapshots[snapshot].frame_state);
        while let Some(state) = next {
            let state = &self.graph.frame_states[state];
            state.registers.iter().for_each(|&(_, value)| visit(value));
            next = state.caller;
        }
    }
}

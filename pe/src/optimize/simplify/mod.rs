//! Rebuilds a graph through a [`Builder`], which folds it under the facts of each block.
//!
//! On the way, blocks with one live predecessor join it, branches to a deoptimisation become guards,
//! known memory replaces loads, and loop phis get ranges for the next run to use.
//!
//! Invariant: old blocks are visited in reverse postorder, so all forward edges to a block are
//! known, each as an open block of the new graph, by the time it is visited.

mod accesses;
mod loops;
mod memory;
mod merges;
mod states;

use super::{division, edit};
use crate::builder::Builder;
use crate::cfg::Cfg;
use crate::graph::*;
use crate::stamp::Stamp;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use loops::{Header, Trend};
use memory::{Memory, Places};
use merges::Edge;
use perigord::lifted::{Binary, Effects};
use smallvec::SmallVec;

/// The most instructions that move above a branch so that it can become a guard.
const EXIT_SIZE: usize = 8;

/// What to do with division by a constant. Ranges are easier to see while it is one operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    Keep,
    Expand,
}

pub fn simplify(old: &Graph, cfg: &Cfg, division: Division) -> Graph {
    let mut simplifier = Simplifier {
        old,
        cfg,
        division,
        builder: Builder::with_capacity_of(old),
        values: table(old.values.len()),
        frame_states: table(old.frame_states.len()),
        object_states: table(old.object_states.len()),
        edges: table(old.blocks.len()),
        headers: HashMap::new(),
        trends: HashMap::new(),
        places: Places::default(),
        memory: Memory::default(),
    };
    for &param in &old.blocks[Graph::ENTRY].params {
        simplifier.values[param] = Some(
            simplifier
                .builder
                .add_param(Graph::ENTRY, old.values[param].stamp),
        );
    }
    simplifier.copy_body(Graph::ENTRY);
    for &block in &cfg.order[1..] {
        simplifier.visit(block);
    }
    simplifier.narrow_loop_phis();
    simplifier.builder.finish()
}

struct Simplifier<'a> {
    old: &'a Graph,
    cfg: &'a Cfg,
    division: Division,
    builder: Builder,
    /// The new value for each old one.
    values: SecondaryMap<Value, Option<Value>>,
    /// The latest copy of each old state, which serves all that the given new block dominates.
    frame_states: SecondaryMap<FrameState, Option<(Block, FrameState)>>,
    object_states: SecondaryMap<ObjectState, Option<(Block, ObjectState)>>,
    /// The edges that wait for each old block.
    edges: SecondaryMap<Block, Vec<Edge>>,
    /// By old block.
    headers: HashMap<Block, Header>,
    /// For new phis that are no loop's own.
    trends: HashMap<Value, Trend>,
    places: Places,
    /// What is known of memory at the end of the current block.
    memory: Memory,
}

impl Simplifier<'_> {
    #[inline]
    fn value(&mut self, old: Value) -> Value {
        *self.values[old].get_or_insert_with(|| match self.old.values[old].def {
            Def::Const(bits) => self.builder.constant(bits, self.old.kind(old)),
            Def::Virtual(object, offset) => self.builder.virtual_address(object, offset),
            Def::Param(_) | Def::Result(_) => panic!("{old} is used before its definition"),
        })
    }

    fn resolved(&mut self, old: Value) -> Value {
        let new = self.value(old);
        self.builder.resolve(new)
    }

    fn define(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.values[old] = Some(new);
        }
    }

    fn copy_body(&mut self, block: Block) {
        let old = self.old;
        let data = &old.blocks[block];
        for inst in data.insts.iter().map(|&inst| &old.insts[inst]) {
            let Op::Guard { expected, reason } = inst.op else {
                self.copy_inst(inst);
                continue;
            };
            if !self.guard(
                inst.args[0],
                expected,
                reason,
                inst.snapshot.expect("a guard has a snapshot"),
            ) {
                return;
            }
        }
        match data.terminator {
            Terminator::Unreachable => {}
            Terminator::Switch(..) => unreachable!("switches are made after the last run"),
            Terminator::Jump(target, ref args) => self.jump(block, target, args),
            Terminator::Branch {
                condition,
                if_true,
                if_false,
                probability,
            } => {
                self.branch(block, condition, [if_false, if_true], probability);
            }
            Terminator::Return(ref values) => {
                let values = values.iter().map(|&value| self.resolved(value)).collect();
                self.builder.terminate(Terminator::Return(values));
            }
            Terminator::Deoptimize(reason, snapshot) => self.deoptimize(reason, snapshot),
        }
    }

    fn copy_inst(&mut self, inst: &InstData) {
        self.builder.graph_mut().origin = inst.origin;
        // Only a call has more operands, and `copy_effect` reads those.
        let mut operands = [Value::from_u32(0); 3];
        for (operand, &arg) in operands.iter_mut().zip(&inst.args) {
            *operand = self.value(arg);
        }
        let args = &operands[..inst.args.len().min(3)];
        let builder = &mut self.builder;
        let result = match inst.op {
            Op::Unary(op) => builder.unary(op, args[0]),
            Op::Binary(op) => (self.division == Division::Expand)
                .then(|| division::expand(builder, op, args[0], args[1]))
                .flatten()
                .unwrap_or_else(|| builder.binary(op, args[0], args[1])),
            Op::Select => builder.select(args[0], args[1], args[2]),
            Op::Offset(offset) => builder.offset(args[0], offset),
            Op::Index(stride) => builder.index(args[0], args[1], stride),
            Op::Load(field) => self.load(field, args[0], self.old.values[inst.results[0]].stamp),
            Op::Store(field) => return self.store(field, args[0], args[1]),
            Op::Barrier { offset, tags } => {
                return self.barrier(args[0], offset, args.get(1).copied(), tags);
            }
            _ => return self.copy_effect(inst),
        };
        self.values[inst.results[0]] = Some(result);
    }

    fn copy_effect(&mut self, inst: &InstData) {
        let args: Values = inst.args.iter().map(|&arg| self.resolved(arg)).collect();
        let stamps: SmallVec<[Stamp; 2]> = inst
            .results
            .iter()
            .map(|&result| self.old.values[result].stamp)
            .collect();
        let snapshot = inst.snapshot.map(|snapshot| self.lean_snapshot(snapshot));
        let results = match inst.op {
            Op::CallNative(function) if function.effects == Effects::Pure => {
                self.builder.call_pure(function, &args, &stamps)
            }
            op => self.builder.emit(op, &args, &stamps, snapshot),
        };
        self.define(&inst.results, &results);
        match inst.op {
            Op::Allocate(_) => self.memory.note_allocation(results[0]),
            Op::Poll(_) => self.memory.note_collection(),
            op if edit::writes_anything(op) => self.memory.note_call(&self.places),
            _ => {}
        }
    }

    /// The new value to test for the old `condition`, and whether its sense is the opposite.
    fn condition(&mut self, condition: Value) -> (Value, bool) {
        let condition = self.resolved(condition);
        let graph = self.builder.graph();
        match graph.binary(condition) {
            Some((Binary::Xor, inner, one)) if graph.constant(one) == Some(1) => (inner, true),
            _ => (condition, false),
        }
    }

    /// Returns whether control can go on.
    fn guard(
        &mut self,
        condition: Value,
        expected: bool,
        reason: Reason,
        snapshot: Snapshot,
    ) -> bool {
        let (condition, is_negated) = self.condition(condition);
        let expected = expected != is_negated;
        match self.builder.as_constant(condition) {
            Some(bits) if bits == u64::from(expected) => {}
            Some(_) => {
                self.deoptimize(reason, snapshot);
                return false;
            }
            None => {
                self.builder.graph_mut().origin = reason.origin;
                let snapshot = self.exit_snapshot(snapshot, condition, !expected);
                self.builder.emit(
                    Op::Guard { expected, reason },
                    &[condition],
                    &[],
                    Some(snapshot),
                );
                self.builder.assume(condition, expected);
            }
        }
        true
    }

    fn deoptimize(&mut self, reason: Reason, snapshot: Snapshot) {
        let snapshot = self.snapshot(snapshot);
        self.builder
            .terminate(Terminator::Deoptimize(reason, snapshot));
    }

    /// `targets` is indexed by the outcome.
    fn branch(
        &mut self,
        from: Block,
        old_condition: Value,
        mut targets: [Block; 2],
        mut probability: f32,
    ) {
        let (condition, is_negated) = self.condition(old_condition);
        if let Some(bits) = self.builder.as_constant(condition) {
            return self.jump(from, targets[usize::from((bits != 0) != is_negated)], &[]);
        }
        for outcome in [false, true] {
            if let Some((reason, snapshot)) = self.inline_exit(targets[usize::from(outcome)]) {
                if self.guard(old_condition, !outcome, reason, snapshot) {
                    self.jump(from, targets[usize::from(!outcome)], &[]);
                }
                return;
            }
        }
        if is_negated {
            targets.reverse();
            probability = 1.0 - probability;
        }
        let current = self.builder.current();
        let [if_true, if_false] = [true, false].map(|outcome| {
            let block = self.builder.new_block(current);
            self.builder.switch_to(block);
            self.builder.assume(condition, outcome);
            let memory = self.memory.clone();
            self.edges[targets[usize::from(outcome)]].push(Edge {
                block,
                args: Values::new(),
                memory,
            });
            block
        });
        self.builder.switch_to(current);
        self.builder.terminate(Terminator::Branch {
            condition,
            if_true,
            if_false,
            probability,
        });
    }

    /// If `start` only computes a little and deoptimises, does the computing in the current block.
    fn inline_exit(&mut self, start: Block) -> Option<(Reason, Snapshot)> {
        let (old, cfg) = (self.old, self.cfg);
        let chain = std::iter::successors(Some(&old.blocks[start]), |data| match data.terminator {
            Terminator::Jump(next, _) if cfg.predecessors(next).len() == 1 => {
                Some(&old.blocks[next])
            }
            _ => None,
        });
        let Terminator::Deoptimize(reason, snapshot) = chain.clone().last()?.terminator else {
            return None;
        };
        let insts = chain
            .clone()
            .flat_map(|data| &data.insts)
            .map(|&inst| &old.insts[inst]);
        if insts.clone().count() > EXIT_SIZE
            || !insts.clone().all(|inst| edit::is_speculatable(inst.op))
        {
            return None;
        }
        for data in chain {
            (data.insts.iter()).for_each(|&inst| self.copy_inst(&old.insts[inst]));
            if let Terminator::Jump(next, args) = &data.terminator {
                let args: Values = args.iter().map(|&arg| self.value(arg)).collect();
                self.define(&old.blocks[*next].params, &args);
            }
        }
        Some((reason, snapshot))
    }
}

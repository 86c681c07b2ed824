//! From a lifted method to SSA, simplified under the stamps of its arguments.
//!
//! Nothing here reads memory. Blocks are placed in the order of the code, so every edge but a
//! loop's back edge goes forward, and each loop's blocks are contiguous. A call that may be inlined
//! later is the last instruction of its block.

use super::liveness::{Liveness, reads, writes};
use super::schedule::{CachedGraph, Layout};
use crate::builder::Builder;
use crate::graph::{
    Block, Cause, Def, FrameState, FrameStateData, Op, Reason, Snapshot, SnapshotData, Terminator,
    Value, Values,
};
use crate::stamp::Stamp;
use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use perigord::lifted::{
    Binary, Callee, Effects, Inst, Kind, Method, Position, Reg, Tier, Variables,
};
use smallvec::SmallVec;
use std::rc::Rc;

/// A callee with more working instructions than this gets a cache entry of its own.
const SMALL_CALLEE: usize = 40;
/// The same for the first tier. More makes its compilations cheaper, but its plans much dearer.
const SMALL_PLANNED_CALLEE: usize = 14;
/// No small method of Lua's has a longer script than this for each instruction that it may have. A
/// callee with a longer one is not built just to learn that it is large, since most are never reached.
const SCRIPT_BYTES_PER_INSTRUCTION: usize = 48;
/// Inlining stops once a graph has this many instructions.
const NODE_BUDGET: usize = 600;

/// The liveness of each method seen so far, by address.
pub type Analyses = HashMap<*const Method, Rc<Liveness>>;

pub fn translate(
    method: &'static Method,
    stamps: &[Stamp],
    tier: Tier,
    variables: Variables,
    analyses: &mut Analyses,
) -> CachedGraph {
    let mut translator = Translator {
        // Inlined callees add about as many instructions as moves and constants take away.
        builder: Builder::with_capacity(method.code.len()),
        tier,
        variables,
        analyses,
        layout: Layout::default(),
        inlining: Vec::new(),
        callers: Vec::new(),
    };
    let entry = translator.builder.current();
    translator.layout.order.push(entry);
    let arguments: Values = stamps
        .iter()
        .map(|&stamp| {
            let parameter = translator.builder.add_param(entry, stamp);
            translator.builder.resolve(parameter)
        })
        .collect();
    let scope = translator.scope(method, &arguments, None);
    let entry_state = translator.state_before(&scope, 0);
    translator.run(scope);
    CachedGraph::new(
        method,
        translator.builder.finish(),
        entry_state,
        translator.layout,
    )
}

/// Whether the call at `position` comes straight after a `deoptimize()`. Compiled code seldom gets
/// there, so it is not worth building the callee to see whether it is small.
fn follows_deoptimize(method: &Method, position: Position) -> bool {
    let mut earlier = method.code[..position as usize].iter().rev();
    let last = earlier.find(|inst| !matches!(inst, Inst::Move { .. } | Inst::Const { .. }));
    matches!(last, Some(Inst::Deoptimize { .. }))
}

struct Translator<'a> {
    builder: Builder,
    /// The tier that the graph is for.
    tier: Tier,
    /// The sort of method that callees are to be.
    variables: Variables,
    analyses: &'a mut Analyses,
    layout: Layout,
    inlining: Vec<*const Method>,
    /// The calls that are being inlined, outermost first.
    callers: Vec<(&'static Method, Position)>,
}

/// One method being translated: the outermost, or an inlined callee.
struct Scope {
    method: &'static Method,
    liveness: Rc<Liveness>,
    caller: Option<FrameState>,
    registers: Vec<Value>,
    /// The edges that wait for later positions: the nearest last, and those to one by age, newest first.
    ahead: Vec<(Position, Edge)>,
    /// For each loop head, its block and the registers that are its parameters.
    loops: HashMap<Position, (Block, SmallVec<[Reg; 4]>)>,
    returns: Vec<Edge>,
}

/// An open block, and the values that it takes to where it is going.
struct Edge {
    block: Block,
    is_placed: bool,
    values: Values,
}

impl Scope {
    fn values(&self, registers: &[Reg]) -> Values {
        let mut values = Values::from_elem(Value::new(0), registers.len());
        for (value, &register) in values.iter_mut().zip(registers) {
            *value = self.registers[register as usize];
        }
        values
    }

    fn assign(&mut self, registers: &[Reg], values: &[Value]) {
        for (&register, &value) in registers.iter().zip(values) {
            self.registers[register as usize] = value;
        }
    }

    fn stamp(&self, register: Reg) -> Stamp {
        Stamp::from_scalar(self.method.registers[register as usize])
    }
}

impl Translator<'_> {
    fn liveness(&mut self, method: &'static Method) -> Rc<Liveness> {
        let analyse = || Rc::new(Liveness::of(method));
        self.analyses.entry(method).or_insert_with(analyse).clone()
    }

    fn scope(
        &mut self,
        method: &'static Method,
        arguments: &[Value],
        caller: Option<FrameState>,
    ) -> Scope {
        let mut registers = vec![Value::new(0); method.registers.len()];
        registers[..arguments.len()].copy_from_slice(arguments);
        Scope {
            method,
            liveness: self.liveness(method),
            caller,
            registers,
            ahead: Vec::new(),
            loops: HashMap::new(),
            returns: Vec::new(),
        }
    }

    /// Returns the open edges of an inlined method's `Return`s.
    fn run(&mut self, mut scope: Scope) -> Vec<Edge> {
        let (method, liveness) = (scope.method, scope.liveness.clone());
        self.inlining.push(method);
        let (mut is_reachable, mut edges) = (true, Vec::new());
        for (position, inst) in (0..).zip(&method.code) {
            while let Some((_, edge)) = scope.ahead.pop_if(|(to, _)| *to == position) {
                edges.push(edge);
            }
            if !edges.is_empty() {
                let live = liveness.before(position);
                if is_reachable {
                    edges.push(self.edge(scope.values(live), true));
                }
                let values = self.merge(&mut edges);
                edges.clear();
                scope.assign(live, &values);
                is_reachable = true;
            }
            is_reachable = is_reachable && self.control(&mut scope, position, inst);
        }
        self.inlining.pop();
        scope.returns
    }

    /// Returns whether control goes on to the next instruction.
    fn control(&mut self, scope: &mut Scope, position: Position, inst: &'static Inst) -> bool {
        match *inst {
            // Most instructions are these.
            Inst::Move { dst, src } => {
                scope.registers[dst as usize] = scope.registers[src as usize];
                return true;
            }
            Inst::Const { dst, bits, kind } => {
                scope.registers[dst as usize] = self.builder.constant(bits, kind);
                return true;
            }
            Inst::Jump { to } => self.jump(scope, to, true),
            Inst::Branch {
                condition,
                if_true,
                if_false,
            } => self.branch(scope, condition, if_true, if_false),
            Inst::Return { ref values } if scope.caller.is_some() => {
                let edge = self.edge(scope.values(values), true);
                scope.returns.push(edge);
            }
            Inst::Return { ref values } => {
                let values = scope.values(values);
                self.builder.terminate(Terminator::Return(values));
            }
            Inst::Trap { .. } => {
                let state = self.state_before(scope, position);
                let reason = Reason {
                    cause: Cause::Trap,
                    site: 0,
                    origin: crate::graph::Origin::ROOT,
                };
                let snapshot = self.snapshot(state);
                self.builder
                    .terminate(Terminator::Deoptimize(reason, snapshot));
            }
            Inst::LoopHead { explode } => {
                self.loop_head(scope, position, explode);
                return true;
            }
            Inst::Call { ref callee, .. } => {
                return self.call(scope, position, inst, Some(**callee));
            }
            Inst::CallGuest { .. } => return self.call(scope, position, inst, None),
            _ => {
                if let Some(value) = self.operation(scope, position, inst) {
                    scope.assign(writes(inst), &[value]);
                }
                return true;
            }
        }
        false
    }

    fn operation(
        &mut self,
        scope: &Scope,
        position: Position,
        inst: &'static Inst,
    ) -> Option<Value> {
        let args = scope.values(&reads(inst));
        let builder = &mut self.builder;
        Some(match *inst {
            Inst::Unary { op, .. } => builder.unary(op, args[0]),
            Inst::Binary { op, .. } => builder.binary(op, args[0], args[1]),
            Inst::Select { .. } => builder.select(args[0], args[1], args[2]),
            Inst::Offset { offset, .. } => builder.offset(args[0], offset),
            Inst::Index { stride, .. } => builder.index(args[0], args[1], stride),
            Inst::Load { dst, field, .. } => builder.load(field, args[0], scope.stamp(dst)),
            Inst::Store { field, .. } => builder.emit(Op::Store(field), &args, &[], None).pop()?,
            Inst::Barrier { offset, tag, .. } => {
                let tags = tag.map_or(u64::MAX, |(_, tags)| tags);
                let barrier = Op::Barrier { offset, tags };
                builder.emit(barrier, &args, &[], None).pop()?
            }
            Inst::Allocate { header, .. } => {
                builder.emit(Op::Allocate(header), &args, &[Stamp::object(header)], None)[0]
            }
            Inst::InTier { tier, .. } => builder.constant((tier == self.tier).into(), Kind::Int),
            Inst::Rarely if self.tier != Tier::First => return None,
            Inst::Poll { .. } | Inst::Deoptimize { .. } => {
                let state = self.state_before(scope, position);
                let snapshot = Some(self.snapshot(state));
                self.builder.emit(Op::Deferred(inst), &[], &[], snapshot);
                self.builder.constant(0, Kind::Int)
            }
            Inst::LoopKey { .. } => {
                let state = self.state_before(scope, position);
                let snapshot = Some(self.snapshot(state));
                self.defer(scope, position, inst, snapshot).pop()?
            }
            _ => self.defer(scope, position, inst, None).pop()?,
        })
    }

    fn defer(
        &mut self,
        scope: &Scope,
        position: Position,
        inst: &'static Inst,
        snapshot: Option<Snapshot>,
    ) -> Values {
        let args = scope.values(&reads(inst));
        let stamps: SmallVec<[Stamp; 4]> = writes(inst).iter().map(|&r| scope.stamp(r)).collect();
        let deferred = self.builder.graph().insts.next_key();
        self.layout
            .origins
            .insert(deferred, (scope.method, position));
        self.builder
            .emit(Op::Deferred(inst), &args, &stamps, snapshot)
    }

    fn call(
        &mut self,
        scope: &mut Scope,
        position: Position,
        inst: &'static Inst,
        callee: Option<Callee>,
    ) -> bool {
        let results = writes(inst);
        let live = scope.liveness.before(position + 1).iter().copied();
        let state = self.state(scope, position, live.filter(|r| !results.contains(r)));
        let candidate = callee.filter(|_| !follows_deoptimize(scope.method, position));
        let values = if let Some(method) = candidate.and_then(|callee| self.small_method(callee)) {
            let inner = self.scope(method, &scope.values(&reads(inst)), Some(state));
            self.callers.push((scope.method, position));
            let mut returns = self.run(inner);
            self.callers.pop();
            if returns.is_empty() {
                return false;
            }
            self.merge(&mut returns)
        } else {
            let function = callee.map(|callee| callee.function);
            let never_leaves =
                function.is_some_and(|native| native.effects < Effects::Writes && !native.fallible);
            let snapshot = (!never_leaves).then(|| self.snapshot(state));
            if self.tier == Tier::Optimizing && !self.callers.is_empty() {
                let call = self.builder.graph().insts.next_key();
                self.layout.callers.insert(call, self.callers[..].into());
            }
            let values = self.defer(scope, position, inst, snapshot);
            self.continue_in_new_block();
            values
        };
        scope.assign(results, &values);
        true
    }

    fn small_method(&mut self, callee: Callee) -> Option<&'static Method> {
        let most = match self.tier {
            Tier::First => SMALL_PLANNED_CALLEE,
            Tier::Optimizing => SMALL_CALLEE,
        };
        let is_long = callee.function.script_bytes as usize > most * SCRIPT_BYTES_PER_INSTRUCTION;
        if is_long || self.builder.graph().insts.len() > NODE_BUDGET {
            return None;
        }
        let method = callee.function.method_with(self.variables)?;
        let is_recursive = self.inlining.contains(&std::ptr::from_ref(method));
        (!is_recursive && self.liveness(method).weight <= most).then_some(method)
    }

    fn edge(&self, values: Values, is_placed: bool) -> Edge {
        Edge {
            block: self.builder.current(),
            is_placed,
            values,
        }
    }

    fn jump(&mut self, scope: &mut Scope, to: Position, is_placed: bool) {
        if let Some((header, carried)) = scope.loops.get(&to) {
            if !is_placed {
                self.layout.order.push(self.builder.current());
            }
            let jump = Terminator::Jump(*header, scope.values(carried));
            self.builder.terminate(jump);
        } else {
            let edge = self.edge(scope.values(scope.liveness.before(to)), is_placed);
            let place = scope.ahead.partition_point(|&(other, _)| other > to);
            scope.ahead.insert(place, (to, edge));
        }
    }

    fn branch(&mut self, scope: &mut Scope, tested: Reg, if_true: Position, if_false: Position) {
        let mut condition = scope.registers[tested as usize];
        let mut targets = [if_false, if_true];
        while let Some(negated) = self.negated(condition) {
            condition = negated;
            targets.reverse();
        }
        if let Some(outcome) = self.builder.as_constant(condition) {
            return self.jump(scope, targets[usize::from(outcome != 0)], true);
        }
        let from = self.builder.current();
        let arms = [self.builder.new_block(from), self.builder.new_block(from)];
        self.builder.terminate(Terminator::Branch {
            condition,
            if_true: arms[1],
            if_false: arms[0],
            probability: 0.5,
        });
        for outcome in [true, false] {
            self.builder.switch_to(arms[usize::from(outcome)]);
            self.builder.assume(condition, outcome);
            self.jump(scope, targets[usize::from(outcome)], false);
        }
    }

    /// The `x` of `!x`. A branch tests that instead, so that a profile of `x` applies to it.
    fn negated(&self, condition: Value) -> Option<Value> {
        let Def::Result(inst) = self.builder.def(condition) else {
            return None;
        };
        let inst = &self.builder.graph().insts[inst];
        let negating = match inst.op {
            Op::Binary(Binary::Xor) => 1,
            Op::Binary(Binary::Eq) => 0,
            _ => return None,
        };
        let is_bool = self.builder.stamp(inst.args[0]).is_bool();
        (is_bool && self.builder.as_constant(inst.args[1]) == Some(negating)).then(|| inst.args[0])
    }

    fn loop_head(&mut self, scope: &mut Scope, position: Position, explode: bool) {
        let Some(end) = scope.liveness.loop_end(position) else {
            return;
        };
        let body = &scope.method.code[position as usize..=end as usize];
        let live = scope.liveness.before(position).iter().copied();
        let carried: SmallVec<[Reg; 4]> = live
            .filter(|register| body.iter().any(|inst| writes(inst).contains(register)))
            .collect();
        let header = self.builder.new_block(self.builder.current());
        let phis: Values = carried
            .iter()
            .map(|&register| self.builder.add_param(header, scope.stamp(register)))
            .collect();
        self.builder
            .terminate(Terminator::Jump(header, scope.values(&carried)));
        self.place(header);
        scope.assign(&carried, &phis);
        scope.loops.insert(position, (header, carried));
        if explode {
            self.layout.exploded.push((header, scope.method));
        }
    }

    fn place(&mut self, block: Block) {
        self.layout.order.push(block);
        self.builder.switch_to(block);
    }

    fn continue_in_new_block(&mut self) {
        let next = self.builder.new_block(self.builder.current());
        self.builder
            .terminate(Terminator::Jump(next, Values::new()));
        self.place(next);
    }

    /// Goes on where the edges meet, and returns the merged values.
    fn merge(&mut self, edges: &mut [Edge]) -> Values {
        if let [edge] = edges {
            self.builder.switch_to(edge.block);
            if !edge.is_placed {
                self.place(edge.block);
            } else if self.layout.order.last() != Some(&edge.block) {
                self.continue_in_new_block();
            }
            return std::mem::take(&mut edge.values);
        }
        let dominator = edges.iter().fold(edges[0].block, |dominator, edge| {
            self.builder.common_dominator(dominator, edge.block)
        });
        let merged = self.builder.new_block(dominator);
        let mut values = edges[0].values.clone();
        let differing: SmallVec<[usize; 8]> = (0..values.len())
            .filter(|&index| edges.iter().any(|edge| edge.values[index] != values[index]))
            .collect();
        let mut stamps: SmallVec<[Option<Stamp>; 8]> = differing.iter().map(|_| None).collect();
        for edge in &*edges {
            self.builder.switch_to(edge.block);
            if !edge.is_placed {
                self.layout.order.push(edge.block);
            }
            let passed: Values = differing.iter().map(|&index| edge.values[index]).collect();
            for (met, &value) in stamps.iter_mut().zip(&passed) {
                let stamp = self.builder.stamp(value);
                *met = Some(met.map_or(stamp, |met| met.meet(stamp)));
            }
            self.builder.terminate(Terminator::Jump(merged, passed));
        }
        for (&index, stamp) in differing.iter().zip(stamps.into_iter().flatten()) {
            values[index] = self.builder.add_param(merged, stamp);
        }
        self.place(merged);
        values
    }

    fn state_before(&mut self, scope: &Scope, position: Position) -> FrameState {
        let live = scope.liveness.before(position).iter().copied();
        self.state(scope, position, live)
    }

    fn state(
        &mut self,
        scope: &Scope,
        position: Position,
        live: impl Iterator<Item = Reg>,
    ) -> FrameState {
        let registers = live.map(|register| (register, scope.registers[register as usize]));
        self.builder.graph_mut().frame_states.push(FrameStateData {
            method: scope.method,
            position,
            registers: registers.collect(),
            caller: scope.caller,
        })
    }

    fn snapshot(&mut self, frame_state: FrameState) -> Snapshot {
        self.builder.graph_mut().snapshots.push(SnapshotData {
            frame_state,
            objects: SmallVec::new(),
        })
    }
}

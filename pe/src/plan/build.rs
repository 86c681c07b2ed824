//! From a method's cached graph to its plan.

use super::slots::{Around, Slots, chain, values_in};
use super::{
    Action, Call, Loop, MOST_SLOTS, MethodState, Operand, Plan, Short, Slot, SlotSet, Source,
    State, Step, StepIndex,
};
use crate::cache::{Analyses, CachedGraph, translate};
use crate::graph::{Block, FrameState, Graph, Inst, Op, Snapshot, Terminator, Value};
use crate::stamp::Stamp;
use perigord::lifted::{self, Callee, Kind, Method, Tier, Variables};
use std::sync::OnceLock;

/// `None` if the method has more live values or constants than a plan can name.
pub(super) fn build(method: &'static Method, analyses: &mut Analyses) -> Option<Plan> {
    let parameters = method.registers[..method.parameters as usize].iter();
    let stamps: Vec<_> = parameters.map(|&it| Stamp::from_scalar(it)).collect();
    let cached = &translate(method, &stamps, Tier::First, Variables::Unnamed, analyses);
    let mut slots = Slots::new(cached);
    let (arguments, mut taken) = (&cached.graph.blocks[Graph::ENTRY].params, 0);
    for &argument in arguments {
        if values_in(cached, cached.entry_state).any(|used| used == argument) {
            slots.assign(argument, &mut taken)?;
        }
    }
    let blocks = (0..cached.segments.len()).map(|rank| slots.assign_block(rank));
    let blocks: Vec<_> = blocks.collect::<Option<_>>()?;
    let mut builder = PlanBuilder {
        cached,
        slots,
        steps: Vec::new(),
        constants: Vec::new(),
        starts: Vec::new(),
        jumps: Vec::new(),
    };
    for (rank, (around, at_end)) in blocks.iter().enumerate() {
        builder.block(rank, around, *at_end);
    }
    builder.resolve_jumps();
    let returns_too_much =
        |it: &Step| matches!(&it.action, Action::Return(all) if all.len() > MOST_SLOTS);
    let fits = builder.constants.len() < usize::from(Operand::MAX) - MOST_SLOTS
        && !builder.steps.iter().any(returns_too_much);
    fits.then(|| Plan {
        method,
        parameters: arguments.iter().map(|&it| builder.slots.of(it)).collect(),
        entry: builder.state(cached.entry_state),
        steps: builder.steps.into(),
        constants: builder.constants.into(),
    })
}

struct PlanBuilder<'a> {
    cached: &'a CachedGraph,
    slots: Slots<'a>,
    steps: Vec<Step>,
    constants: Vec<(u64, Kind)>,
    /// The first step of each block, by rank.
    starts: Vec<StepIndex>,
    /// The steps whose targets are still ranks, each with the rank of its own block.
    jumps: Vec<(usize, usize)>,
}

impl PlanBuilder<'_> {
    fn push(&mut self, action: Action, live: SlotSet, values: &[Value], result: Option<Value>) {
        let mut operands = [0; 3];
        for (operand, &value) in operands.iter_mut().zip(values) {
            *operand = self.operand(value);
        }
        let unused = MOST_SLOTS as u8 - 1;
        self.steps.push(Step {
            action,
            live,
            operands,
            result: result.and_then(|it| self.slots.of(it)).unwrap_or(unused),
        });
    }

    fn operand(&mut self, value: Value) -> Operand {
        let Some(bits) = self.cached.graph.constant(value) else {
            let slot = self.slots.of(value);
            return slot.expect("a value that is used has a slot").into();
        };
        let constant = (bits, self.cached.graph.kind(value));
        let known = self.constants.iter().position(|&it| it == constant);
        let index = known.unwrap_or_else(|| {
            self.constants.push(constant);
            self.constants.len() - 1
        });
        (MOST_SLOTS + index) as Operand
    }

    fn live_at(&self, rank: usize) -> SlotSet {
        (self.slots).set_of(self.slots.live_in(&self.cached.segments[rank]))
    }

    fn block(&mut self, rank: usize, around: &[Around], at_end: SlotSet) {
        let segments = &self.cached.segments;
        self.starts.push(self.steps.len() as StepIndex);
        if let Some(end) = segments[rank].loop_end {
            let head = Action::LoopHead(self.describe_loop(rank, end as usize));
            self.push(head, self.live_at(rank), &[], None);
        }
        for (&inst, &around) in segments[rank].insts.iter().zip(around) {
            self.instruction(inst, around);
        }
        self.terminator(rank, at_end);
        for head in (0..=rank).rev() {
            if segments[head].loop_end == Some(rank as u32) {
                let end = Action::LoopEnd(self.starts[head]);
                self.push(end, self.live_at(head), &[], None);
            }
        }
    }

    fn describe_loop(&self, head: usize, end: usize) -> Loop {
        let (graph, segments) = (&self.cached.graph, &self.cached.segments);
        let mut insts = segments[head..=end].iter().flat_map(|it| &it.insts);
        let acts = |&inst: &Inst| matches!(graph.insts[inst].op, Op::Store(_) | Op::Deferred(_));
        let parameters = graph.blocks[segments[head].block].params.iter();
        Loop {
            explodes: segments[head].exploded_in.is_some(),
            variables: self.slots.set_of(parameters.copied()),
            only_computes: !insts.any(acts),
        }
    }

    fn instruction(&mut self, inst: Inst, around: Around) {
        let graph = &self.cached.graph;
        let data = &graph.insts[inst];
        let result = data.results.first().copied();
        let state = || Box::new(self.state_at(data.snapshot.expect("it can leave")));
        let action = match data.op {
            Op::Unary(op) => Action::Unary(op),
            Op::Binary(op) => Action::Binary(op),
            Op::Select => Action::Select,
            Op::Offset(bytes) => Action::Offset(bytes),
            Op::Index(stride) => Action::Index(stride),
            Op::Load(field) => Action::Load(field, graph.kind(data.results[0])),
            Op::Store(field) => Action::Store(field),
            Op::Barrier { offset, tags } => {
                Action::Barrier(offset, (data.args.len() > 1).then_some(tags))
            }
            Op::Allocate(header) => Action::Allocate(header),
            Op::Deferred(lifted) => match *lifted {
                lifted::Inst::Reserve { .. } => Action::Reserve,
                lifted::Inst::EnterFrame { .. } => Action::EnterFrame,
                lifted::Inst::LeaveFrame { .. } => return,
                lifted::Inst::Machine { .. } => Action::Machine,
                lifted::Inst::IsConstant { .. } => Action::IsConstant,
                lifted::Inst::Profile { .. } => Action::Profile,
                lifted::Inst::LoopKey { .. } => Action::LoopKey(state()),
                lifted::Inst::Rarely => Action::Rarely,
                lifted::Inst::Poll { site, .. } => Action::Poll(site, state()),
                lifted::Inst::Deoptimize { line } => Action::Deoptimize(line, state()),
                lifted::Inst::Call { ref callee, .. } => {
                    Action::Call(self.call(inst, **callee, around))
                }
                lifted::Inst::CallGuest { ref native, .. } => {
                    let callee = Callee {
                        function: **native,
                        resolve: None,
                        line: self.cached.origins[&inst].0.line,
                    };
                    Action::CallGuest(self.call(inst, callee, around))
                }
                _ => unreachable!("{lifted:?} is not deferred"),
            },
            op => unreachable!("{op:?} in a cached graph"),
        };
        self.push(action, around.before, &data.args, result);
    }

    fn call(&mut self, inst: Inst, callee: Callee, around: Around) -> Box<Call> {
        let data = &self.cached.graph.insts[inst];
        let (method, position) = self.cached.origins[&inst];
        let typed: &[_] = match &method.code[position as usize] {
            lifted::Inst::Call { arguments, .. } => arguments,
            _ => &[],
        };
        let kind =
            |at: usize| (typed.get(at)).map_or(Kind::Ptr, |&it| method.registers[it as usize].kind);
        let arguments = data.args.iter().enumerate();
        let arguments = arguments
            .map(|(at, &it)| (self.operand(it), kind(at)))
            .collect();
        let result = |&value| (self.slots.of(value), self.cached.graph.kind(value));
        let state = data.snapshot.map(|it| self.state_at(it));
        Box::new(Call {
            callee,
            method,
            arguments,
            results: data.results.iter().map(result).collect(),
            kept: around.after | state.as_ref().map_or(0, |it| it.live),
            state,
            plan: OnceLock::new(),
        })
    }

    fn state_at(&self, snapshot: Snapshot) -> State {
        self.state(self.cached.graph.snapshots[snapshot].frame_state)
    }

    fn state(&self, innermost: FrameState) -> State {
        let graph = &self.cached.graph;
        let live = self.slots.set_of(values_in(self.cached, innermost));
        let source = |value| match self.slots.of(value) {
            Some(slot) => Source::Live((live & !(SlotSet::MAX << slot)).count_ones() as u8),
            None => Source::Constant(graph.constant(value).expect("it has no slot")),
        };
        let methods = chain(self.cached, innermost).map(|state| {
            let state = &graph.frame_states[state];
            let registers = state.registers.iter();
            MethodState {
                method: state.method,
                position: state.position,
                registers: registers.map(|&(it, value)| (it, source(value))).collect(),
            }
        });
        State {
            live,
            methods: methods.collect(),
        }
    }

    fn terminator(&mut self, rank: usize, live: SlotSet) {
        let cached = self.cached;
        let segment = &cached.segments[rank];
        let terminator = &cached.graph.blocks[segment.block].terminator;
        let action = match *terminator {
            Terminator::Unreachable => Action::Unreachable,
            Terminator::Switch(..) => unreachable!("a cached graph has no switch"),
            Terminator::Jump(target, ref passed) => {
                let copies = self.copies(target, passed);
                let target = cached.ranks[target];
                let ends_loop =
                    || (cached.segments.iter()).any(|it| it.loop_end == Some(rank as u32));
                if target as usize == rank + 1 && copies.is_empty() && !ends_loop() {
                    return;
                }
                Action::Jump(target, copies)
            }
            Terminator::Branch {
                if_true, if_false, ..
            } => Action::Branch {
                comparison: None,
                targets: [if_false, if_true].map(|it| cached.ranks[it]),
                tests_loop: segment.loop_end.is_some(),
            },
            Terminator::Return(ref values) => {
                Action::Return(Vec::from_iter(values.iter().map(|&it| self.operand(it))).into())
            }
            Terminator::Deoptimize(_, snapshot) => Action::Trap(Box::new(self.state_at(snapshot))),
        };
        let condition = match action {
            Action::Branch { .. } => terminator.args(),
            _ => &[],
        };
        self.push(action, live, condition, None);
        self.fuse_comparison(rank);
        self.jumps.push((self.steps.len() - 1, rank));
    }

    /// Makes one step of a block's branch and of the comparison before it, if nothing else uses that.
    fn fuse_comparison(&mut self, rank: usize) {
        let start = self.starts[rank] as usize;
        let [.., compare, branch] = &self.steps[start..] else {
            return;
        };
        let (
            &Action::Binary(op),
            &Action::Branch {
                targets,
                tests_loop,
                ..
            },
        ) = (&compare.action, &branch.action)
        else {
            return;
        };
        let later = targets.map(|target| self.live_at(target as usize));
        if branch.operands[0] == compare.result.into()
            && (later[0] | later[1]) >> compare.result & 1 == 0
        {
            self.steps.pop();
            let fused = self.steps.last_mut().expect("the comparison is left");
            fused.action = Action::Branch {
                comparison: Some(op),
                targets,
                tests_loop,
            };
        }
    }

    fn copies(&mut self, target: Block, passed: &[Value]) -> Short<(Slot, Operand), 3> {
        let mut copies = Vec::new();
        for (&parameter, &value) in self.cached.graph.blocks[target].params.iter().zip(passed) {
            if let Some(slot) = self.slots.of(parameter)
                && self.slots.of(value) != Some(slot)
            {
                copies.push((slot, self.operand(value)));
            }
        }
        copies.into()
    }

    /// Turns ranks into steps. A jump that would only lead to another goes where that one does.
    fn resolve_jumps(&mut self) {
        for &(index, own) in self.jumps.iter().rev() {
            let (before, after) = self.steps.split_at_mut(index + 1);
            let resolve = |rank: StepIndex| {
                let start = self.starts[rank as usize];
                let is_end =
                    |it: &Step| matches!(it.action, Action::LoopEnd(head) if head == start);
                if rank as usize <= own {
                    let end = after.iter().position(is_end).expect("a loop has an end");
                    return (index + 1 + end) as StepIndex;
                }
                match &after[start as usize - index - 1].action {
                    Action::Jump(further, copies) if copies.is_empty() => *further,
                    _ => start,
                }
            };
            match &mut before[index].action {
                Action::Jump(target, _) => *target = resolve(*target),
                Action::Branch { targets, .. } => *targets = targets.map(resolve),
                _ => {}
            }
        }
    }
}

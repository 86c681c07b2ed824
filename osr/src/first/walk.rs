//! The walk over one plan: which path goes next, and what each step does to it.
//!
//! The path that is furthest behind always goes first, so all paths that can reach a step have
//! done so before any goes beyond it. They are merged before a call or a loop. Elsewhere a few that
//! know different constants stay apart, so that a tag returned as a constant is still one where it
//! is tested.

use super::arithmetic::simplify;
use super::folding::typed;
use super::loops::OpenLoops;
use super::path::{Path, RETURNED};
use super::sites::Exit;
use super::words::{Region, Word};
use super::{Compiler, Result};
use crate::backend::Condition;
use perigord::lifted::{Binary, Unary};
use perigord_backend::direct::{Assembler, Condition as _, Fragment};
use perigord_pe::plan::{Action, MOST_SLOTS, Operand, Plan, Slot, SlotSet, Step, StepIndex};
use smallvec::SmallVec;

/// Paths that go on from the same step, one after the other.
pub(super) type Group = SmallVec<[Box<Path>; 4]>;

/// One inlined call's walk.
pub(super) struct Walk {
    pub plan: &'static Plan,
    /// Its waiting paths are those of the compiler from this index on.
    first: usize,
    /// The areas from here on end with the call.
    areas_start: u32,
    loops: OpenLoops,
    /// The step at which paths wait for good: the end of a keyed loop in its rounds, and else none.
    end: StepIndex,
}

impl Compiler<'_> {
    #[inline(always)]
    pub(super) fn operand(&self, plan: &Plan, operand: Operand) -> Word {
        match self.path.slots.get(usize::from(operand)) {
            Some(&word) => word,
            None => {
                let (bits, kind) = plan.constants[usize::from(operand) - MOST_SLOTS];
                typed(bits, kind)
            }
        }
    }

    /// Walks `plan` with the current path. Returns true if that alone has returned, and is still
    /// the current one. Otherwise those that have returned have been added to the waiting ones.
    pub(super) fn walk(&mut self, plan: &'static Plan) -> Result<bool> {
        let mut walk = Walk {
            plan,
            first: self.waiting.len(),
            areas_start: self.areas_end,
            loops: OpenLoops::default(),
            end: RETURNED,
        };
        self.walk_from(&mut walk, 0)
    }

    /// Takes the current path from the step `first`, and all that part from it, to the walk's end or
    /// beyond. Returns as [`Compiler::walk`] does.
    #[inline(always)]
    fn walk_from(&mut self, walk: &mut Walk, first: StepIndex) -> Result<bool> {
        if self.run(walk, first, true)? {
            return Ok(true);
        }
        while let at = self.next_waiting(walk)
            && at < walk.end
        {
            let mut group = self.take_waiting(walk, at);
            let step = &walk.plan.steps[at as usize];
            // In a round of a keyed loop, a merge would lose the keys.
            if group.len() > 1 && (walk.end == RETURNED || step.action.joins_paths()) {
                group = self.thin_out(group, step.live, step.action.joins_paths());
            }
            while let Some(path) = group.pop() {
                self.switch_to(path);
                if self.run(walk, at, group.is_empty())? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Takes the current path through the steps of a keyed loop's body. Gives the paths that come to
    /// its `end`.
    pub(super) fn round(
        &mut self,
        walk: &mut Walk,
        first: StepIndex,
        end: StepIndex,
    ) -> Result<Group> {
        let outer_end = std::mem::replace(&mut walk.end, end);
        if self.walk_from(walk, first)? {
            let returned = self.take_path();
            self.wait(walk, returned, RETURNED);
        }
        walk.end = outer_end;
        Ok(self.take_waiting(walk, end))
    }

    #[inline(always)]
    fn take_waiting(&mut self, walk: &Walk, at: StepIndex) -> Group {
        let mut group = Group::new();
        while self.waiting[walk.first..]
            .last()
            .is_some_and(|path| path.at == at)
        {
            group.extend(self.waiting.pop());
        }
        group
    }

    /// The step of the waiting path that is furthest behind, or the walk's end if that comes first.
    #[inline(always)]
    fn next_waiting(&self, walk: &Walk) -> StepIndex {
        (self.waiting[walk.first..].last()).map_or(walk.end, |path| path.at.min(walk.end))
    }

    /// A path that is what the current one is now, for the `live` slots.
    pub(super) fn copy_of_path(&mut self, live: SlotSet) -> Box<Path> {
        let mut copy = self.spare.pop().unwrap_or_else(Path::new);
        copy.copy_from(&self.path, live);
        copy
    }

    /// Makes `path` the current one. The one that it replaces has ended, or has been put aside.
    #[inline]
    pub(super) fn switch_to(&mut self, path: Box<Path>) {
        let ended = std::mem::replace(&mut self.path, path);
        self.spare.push(ended);
        self.code.resume(self.path.fragment);
    }

    /// Puts the current path aside.
    #[inline]
    pub(super) fn take_path(&mut self) -> Box<Path> {
        self.path.fragment = self.code.current();
        let spare = self.spare.pop().unwrap_or_else(Path::new);
        std::mem::replace(&mut self.path, spare)
    }

    fn wait(&mut self, walk: &Walk, mut path: Box<Path>, at: StepIndex) {
        path.at = at;
        let ahead = self.waiting[walk.first..].partition_point(|other| other.at >= at);
        self.waiting.insert(walk.first + ahead, path);
    }

    /// Takes the current path from the step `at` until it ends or has to wait. It `is_last` if no
    /// other path has yet to leave that step. Returns as [`Compiler::walk`] does.
    fn run(&mut self, walk: &mut Walk, mut at: StepIndex, is_last: bool) -> Result<bool> {
        let plan = walk.plan;
        let mut limit = self.next_waiting(walk);
        while at < limit {
            let step = &plan.steps[at as usize];
            let first = |this: &Self| this.operand(plan, step.operands[0]);
            let second = |this: &Self| this.operand(plan, step.operands[1]);
            self.live = step.live;
            if !is_last && step.action.joins_paths() {
                break;
            }
            at += 1;
            let result = match step.action {
                Action::Unary(op) => match (op, first(self)) {
                    (_, Word::Number(bits) | Word::Pointer(bits)) => {
                        Word::Number(op.evaluate(bits))
                    }
                    (Unary::FloatToBits | Unary::BitsToFloat, same) => same,
                    _ => self.unary(plan, step, op),
                },
                Action::Binary(op) => self.any_binary(plan, step, op),
                Action::Select => match first(self).bits() {
                    Some(0) => self.operand(plan, step.operands[2]),
                    Some(_) => second(self),
                    None => self.select(plan, step),
                },
                Action::Offset(_) | Action::Index(_)
                    if let Some(bytes) = self.constant_offset(plan, step) =>
                {
                    match first(self).offset(bytes) {
                        Some(word) => word,
                        None => {
                            at = self.run_displaced(plan, at, limit, bytes);
                            continue;
                        }
                    }
                }
                Action::Index(stride) => self.index(plan, step, stride),
                Action::Load(field, kind) => match first(self) {
                    Word::Pointer(base) if let Some(word) = self.fold_load(base, field, kind) => {
                        word
                    }
                    base => self.load(base, field, kind),
                },
                Action::Branch {
                    comparison,
                    targets,
                    tests_loop,
                } => {
                    let tested =
                        comparison.map_or(first(self), |op| self.any_binary(plan, step, op));
                    if let Some(outcome) = tested.bits() {
                        at = targets[usize::from(outcome != 0)];
                        continue;
                    }
                    let slot = comparison.map_or(step.operands[0], |_| step.result.into());
                    self.path.slots[usize::from(slot)] = tested;
                    self.live |= 1 << slot;
                    walk.loops.note_open_test(tests_loop);
                    let earlier = targets[1] < targets[0];
                    let other = self.split(plan, slot, earlier);
                    self.wait(walk, other, targets[usize::from(!earlier)]);
                    (at, limit) = (targets[usize::from(earlier)], self.next_waiting(walk));
                    continue;
                }
                Action::Jump(target, ref copies) => {
                    self.copy_slots(plan, copies);
                    at = target;
                    continue;
                }
                Action::Profile => {
                    if let Some(other) = self.profile(plan, step) {
                        self.wait(walk, other, at);
                        break;
                    }
                    continue;
                }
                Action::Call(ref call) => {
                    let goes_on = self.call(plan, call, at)?;
                    if !goes_on {
                        return Ok(false);
                    }
                    continue;
                }
                Action::CallGuest(ref call) => {
                    if let Some(failed) = self.call_guest(plan, call) {
                        self.wait(walk, failed, at);
                        break;
                    }
                    continue;
                }
                Action::LoopHead(head)
                    if let Action::LoopKey(_) = plan.steps[at as usize].action =>
                {
                    self.keyed_loop(walk, at, head)?;
                    return Ok(false);
                }
                Action::LoopHead(head) => {
                    self.enter_loop(&mut walk.loops, at - 1, head);
                    continue;
                }
                Action::LoopEnd(head) => {
                    if !self.end_round(&mut walk.loops, head) {
                        return Ok(false);
                    }
                    at = head + 1;
                    continue;
                }
                Action::Return(ref results) => {
                    self.return_from(walk, results);
                    if is_last && self.waiting.len() == walk.first {
                        return Ok(true);
                    }
                    at = RETURNED;
                    continue;
                }
                Action::Deoptimize(line, ref state) => {
                    if self.deoptimize(state, line, at) {
                        return Ok(false);
                    }
                    continue;
                }
                Action::Trap(ref state) => {
                    self.leave(state, Exit::Trap);
                    return Ok(false);
                }
                Action::Unreachable => {
                    self.code.unreachable();
                    return Ok(false);
                }
                _ => self.straight_step(plan, step)?,
            };
            self.path.slots[usize::from(step.result) % MOST_SLOTS] = result;
        }
        let path = self.take_path();
        self.wait(walk, path, at);
        Ok(false)
    }

    #[inline(always)]
    fn any_binary(&mut self, plan: &Plan, step: &Step, op: Binary) -> Word {
        let left = self.operand(plan, step.operands[0]);
        let right = self.operand(plan, step.operands[1]);
        let folded = match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => op.evaluate(left, right).map(Word::Number),
            _ => simplify(op, left, right),
        };
        folded.unwrap_or_else(|| self.binary(plan, step, op))
    }

    /// A step after which the path goes on to the next. Gives its result, or anything if it has none.
    fn straight_step(&mut self, plan: &'static Plan, step: &'static Step) -> Result<Word> {
        let operand = |this: &Self, index: usize| this.operand(plan, step.operands[index]);
        match step.action {
            Action::Store(field) => self.store(operand(self, 0), field, operand(self, 1)),
            Action::Barrier(offset, tags) => self.barrier(plan, step, offset, tags),
            Action::Allocate(header) => {
                self.settle_comparison();
                return Ok(self.allocate(header, operand(self, 0)));
            }
            Action::Reserve => {
                let bytes = operand(self, 0)
                    .bits()
                    .and_then(|it| u32::try_from(it).ok());
                let bytes = bytes.ok_or_else(|| {
                    format!(
                        "the size of a stack array in {} is not constant",
                        plan.method.name
                    )
                })?;
                return Ok(self.reserve(bytes));
            }
            Action::EnterFrame => {
                return self.enter_frame(std::array::from_fn(|it| operand(self, it)));
            }
            Action::Machine => return Ok(Word::Pointer(self.machine)),
            Action::IsConstant => {
                return Ok(Word::Number(operand(self, 0).bits().is_some().into()));
            }
            Action::LoopKey(ref state) => return Ok(self.test_key(operand(self, 0), state)),
            Action::Rarely => self.mark_rare(),
            Action::Poll(site, ref state) => self.poll(site, state),
            _ => unreachable!("the step changes the course of its path"),
        }
        Ok(Word::ZERO)
    }

    #[inline]
    fn copy_slots(&mut self, plan: &Plan, copies: &[(Slot, Operand)]) {
        match *copies {
            [] => {}
            [(slot, from)] => self.path.slots[usize::from(slot)] = self.operand(plan, from),
            _ => {
                let mut words = std::mem::take(&mut self.passed);
                words.clear();
                words.extend(copies.iter().map(|&(_, from)| self.operand(plan, from)));
                for (&(slot, _), &word) in copies.iter().zip(&words) {
                    self.path.slots[usize::from(slot)] = word;
                }
                self.passed = words;
            }
        }
    }

    fn return_from(&mut self, walk: &Walk, results: &[Operand]) {
        if self.areas_end > walk.areas_start {
            let start = walk.areas_start;
            self.lock(&[]);
            self.evacuate(|place| {
                place.region() == Region::Areas && place.offset() as u32 >= start
            });
            self.path.knowledge.forget_areas_from(start);
        }
        let mut words = std::mem::take(&mut self.passed);
        words.clear();
        words.extend(results.iter().map(|&it| self.operand(walk.plan, it)));
        self.path.slots[..words.len()].copy_from_slice(&words);
        self.passed = words;
    }

    /// Takes the current path on to `fragment`, which is out of line if the path is rare.
    pub(super) fn go_on_in(&mut self, fragment: Fragment) {
        self.code.jump(fragment);
        match self.path.is_rare {
            true => self.code.resume_rarely(fragment),
            false => self.code.resume(fragment),
        }
    }

    pub(super) fn mark_rare(&mut self) {
        self.path.is_rare = true;
        self.code.resume_rarely(self.code.current());
    }

    /// Branches on the pending comparison. The current path goes on where `condition` holds, and the
    /// other is returned.
    pub(super) fn fork(&mut self, condition: Condition, live: SlotSet) -> Box<Path> {
        let [fails, holds] = self.code.branch(condition);
        let mut other = self.copy_of_path(live);
        other.fragment = fails;
        other.assume(live, condition.inverted());
        self.path.assume(live, condition);
        self.code.resume(holds);
        other
    }

    /// Branches on an operand that is 0 or 1. The current path goes on with `outcome`.
    fn split(&mut self, plan: &Plan, operand: Operand, outcome: bool) -> Box<Path> {
        let (condition, live) = (self.condition(plan, operand), self.live);
        let tested = self.operand(plan, operand);
        let mut other = self.fork(
            if outcome {
                condition
            } else {
                condition.inverted()
            },
            live,
        );
        if !matches!(tested, Word::Pending(_)) {
            let if_true = if outcome { &mut self.path } else { &mut other };
            if_true.learn(live, tested, Word::Number(1));
        }
        other
    }

    /// Counts a condition's outcome. If that is not known, the path for false is returned.
    fn profile(&mut self, plan: &Plan, step: &Step) -> Option<Box<Path>> {
        if let Some(outcome) = self.operand(plan, step.operands[0]).bits() {
            self.count_outcome(plan, step, outcome != 0);
            return None;
        }
        let if_false = self.split(plan, step.operands[0], true);
        self.count_outcome(plan, step, true);
        let if_true = self.take_path();
        self.switch_to(if_false);
        self.count_outcome(plan, step, false);
        Some(if_true)
    }

    fn count_outcome(&mut self, plan: &Plan, step: &Step, outcome: bool) {
        self.settle_comparison();
        let counts = self.operand(plan, step.operands[1]);
        let is_rare = |counts: [u32; 2]| {
            let (own, other) = (counts[usize::from(outcome)], counts[usize::from(!outcome)]);
            own == 0 || own < other.min(self.options.least_outcomes)
        };
        if Self::outcomes(counts).is_some_and(is_rare) {
            self.mark_rare();
        }
        self.count_up(counts, 4 * i32::from(outcome));
        self.path.slots[usize::from(step.result)] = Word::Number(outcome.into());
    }
}

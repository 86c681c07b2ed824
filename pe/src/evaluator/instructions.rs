//! The instructions of a cached graph that neither branch nor call.

use super::blame::Assignment;
use super::objects::{Content, Objects};
use super::words::{Word, element_offset};
use super::{Bailout, Evaluator, Path, Result, frames, mix};
use crate::cache::CachedGraph;
use crate::graph::{Cause, Inst, Op, Reason, Storage, Value, Values};
use crate::stamp::Stamp;
use perigord::lifted::{self, Binary, Field, Kind, PollSite};

/// A larger collector cell is allocated where the program says.
const LARGEST_VIRTUAL_CELL: u64 = 1024;
/// One method entry in this many gets a guard in the stress mode.
const STRESS_SPACING: u64 = 6;

impl Evaluator<'_> {
    /// Returns whether the path goes on.
    #[inline(never)]
    pub(super) fn instruction(
        &mut self,
        cached: &CachedGraph,
        path: &mut Path,
        inst: Inst,
    ) -> Result<bool> {
        let data = &cached.graph.insts[inst];
        // No instruction but a call has more operands.
        let mut operands = [Value::from_u32(0); 3];
        for (position, &arg) in data.args.iter().enumerate() {
            operands[position] = self.value(Word::of(cached, &path.env, arg));
        }
        let args = &operands[..data.args.len()];
        let objects = &mut path.objects;
        let value = match data.op {
            Op::Unary(op) => {
                let operand = self.real(objects, args[0]);
                self.builder.unary(op, operand)
            }
            Op::Binary(op) => self.binary(objects, op, args[0], args[1]),
            Op::Select => self.select(objects, args[0], args[1], args[2]),
            Op::Offset(offset) => self.builder.offset(args[0], offset),
            Op::Index(stride) => self.index(objects, args[0], args[1], stride),
            Op::Load(field) => {
                let stamp = cached.graph.values[data.results[0]].stamp;
                self.load(objects, args[0], field, stamp)
            }
            Op::Store(field) => {
                self.store(objects, args[0], field, args[1]);
                return Ok(true);
            }
            Op::Barrier { offset, tags } => {
                self.barrier(objects, args, offset, tags);
                return Ok(true);
            }
            Op::Allocate(header) => self.allocate(objects, header, args[0], inst),
            Op::Deferred(&lifted::Inst::Variable { name, line, .. }) => {
                let assignment = Assignment {
                    method: cached.origins[&inst].0,
                    name,
                    line,
                    value: args[0],
                };
                self.assignments.push((self.builder.current(), assignment));
                return Ok(true);
            }
            Op::Deferred(lifted) => match data.results.first() {
                Some(_) => self.deferred_value(cached, objects, inst, lifted, args)?,
                None => return Ok(self.deferred_effect(cached, path, inst, lifted)),
            },
            op => unreachable!("{op:?} in a cached graph"),
        };
        path.define(cached, data.results[0], self.word(value));
        Ok(true)
    }

    fn deferred_value(
        &mut self,
        cached: &CachedGraph,
        objects: &mut Objects,
        inst: Inst,
        lifted: &lifted::Inst,
        args: &[Value],
    ) -> Result<Value> {
        let unsupported = |problem| {
            let (method, position) = cached.origins[&inst];
            Bailout::Unsupported {
                problem,
                method,
                position,
            }
        };
        Ok(match lifted {
            lifted::Inst::Machine { .. } => {
                self.builder.constant(self.host.machine() as u64, Kind::Ptr)
            }
            lifted::Inst::IsConstant { .. } => {
                self.integer(self.builder.as_constant(args[0]).is_some().into())
            }
            lifted::Inst::LoopKey { .. } => {
                self.integer(self.activation().names.key.is_some().into())
            }
            lifted::Inst::Reserve { .. } => {
                let bytes = self.builder.as_constant(args[0]).ok_or_else(|| {
                    unsupported("the size of a stack array is not constant: take it from the node")
                })?;
                let bytes = bytes.next_multiple_of(8) as u32;
                let content = Content::new(Storage::Stack { bytes }, self.origin(inst));
                self.new_object(objects, content).1
            }
            lifted::Inst::EnterFrame { .. } => {
                let unit = self.unit(self.word(args[0])).ok_or_else(|| {
                    unsupported("a frame's function is not constant: call it through a call node")
                })?;
                let header = [args[0], args[1], args[2]];
                self.enter_frame(objects, header, unit.slot_count, self.origin(inst))
            }
            _ => unreachable!("{lifted:?} is not deferred"),
        })
    }

    /// Returns whether the path goes on.
    fn deferred_effect(
        &mut self,
        cached: &CachedGraph,
        path: &Path,
        inst: Inst,
        lifted: &lifted::Inst,
    ) -> bool {
        let Some(at) = cached.graph.insts[inst].snapshot else {
            return true;
        };
        match *lifted {
            lifted::Inst::Poll {
                site: PollSite::Entry,
                ..
            } if self.inlining.is_in_callee() => {}
            lifted::Inst::Poll { site, .. } => {
                let snapshot = self.snapshot(cached, path, at);
                self.builder.emit(Op::Poll(site), &[], &[], Some(snapshot));
            }
            lifted::Inst::Deoptimize { line } => {
                let cause = Cause::Requested(line);
                if !self.host.has_failed(self.reason(cached, at, cause).site) {
                    self.leave(cached, path, at, cause);
                    return false;
                }
            }
            _ => unreachable!("{lifted:?} has no frame state"),
        }
        true
    }

    fn origin(&self, inst: Inst) -> u64 {
        mix(self.activation().names.context, inst.as_u32().into())
    }

    fn binary(&mut self, objects: &mut Objects, op: Binary, left: Value, right: Value) -> Value {
        let places = [left, right].map(|value| self.virtual_place(objects, value));
        let outcome = match (op, places) {
            (_, [None, None]) => None,
            (Binary::Eq | Binary::Ne, [left, right]) => {
                // Any pointer may point into the interpreter's frame.
                let is_parent = |&(object, _): &_| Some(object) == self.parent_frame;
                let is_known = !places.iter().flatten().any(is_parent) || !places.contains(&None);
                is_known.then_some((left == right) == (op == Binary::Eq))
            }
            (Binary::ULt, [Some(left), Some(right)]) if left.0 == right.0 => Some(left < right),
            (Binary::ULe, [Some(left), Some(right)]) if left.0 == right.0 => Some(left <= right),
            _ => None,
        };
        if let Some(outcome) = outcome {
            return self.integer(outcome.into());
        }
        let (left, right) = (self.real(objects, left), self.real(objects, right));
        self.builder.binary(op, left, right)
    }

    fn select(&mut self, objects: &mut Objects, condition: Value, yes: Value, no: Value) -> Value {
        match self.builder.as_constant(condition) {
            Some(0) => no,
            Some(_) => yes,
            None if yes == no => yes,
            None => {
                let (yes, no) = (self.real(objects, yes), self.real(objects, no));
                self.builder.select(condition, yes, no)
            }
        }
    }

    fn index(&mut self, objects: &mut Objects, base: Value, index: Value, stride: u32) -> Value {
        let known = self.builder.as_constant(index);
        if let Some(bytes) = known.and_then(|index| element_offset(index, stride)) {
            return self.builder.offset(base, bytes);
        }
        let (base, index) = (self.real(objects, base), self.real(objects, index));
        self.builder.index(base, index, stride)
    }

    pub(super) fn load(
        &mut self,
        objects: &mut Objects,
        base: Value,
        field: Field,
        stamp: Stamp,
    ) -> Value {
        if let Some(place) = self.virtual_place(objects, base)
            && let Some(value) = self.load_virtual(objects, place, field, stamp.kind)
        {
            return value;
        }
        let base = self.real(objects, base);
        match self.fold_load(self.word(base), field, stamp.kind) {
            Some(constant) => self.value(constant),
            None => self.builder.load(field, base, stamp),
        }
    }

    fn store(&mut self, objects: &mut Objects, base: Value, field: Field, value: Value) {
        let place = self.virtual_place(objects, base);
        if !place.is_some_and(|place| self.store_virtual(objects, place, field, value)) {
            let (base, value) = (self.real(objects, base), self.real(objects, value));
            self.builder.store(field, base, value);
        }
    }

    fn barrier(&mut self, objects: &mut Objects, args: &[Value], offset: i32, tags: u64) {
        let possible = args.get(1).and_then(|&tag| self.builder.stamp(tag).tags());
        let holds_no_reference = possible.is_some_and(|possible| possible & tags == 0);
        if !holds_no_reference && self.virtual_place(objects, args[0]).is_none() {
            let args: Values = args.iter().map(|&arg| self.real(objects, arg)).collect();
            self.builder
                .emit(Op::Barrier { offset, tags }, &args, &[], None);
        }
    }

    fn allocate(
        &mut self,
        objects: &mut Objects,
        header: usize,
        bytes: Value,
        inst: Inst,
    ) -> Value {
        match self.builder.as_constant(bytes) {
            Some(bytes @ ..=LARGEST_VIRTUAL_CELL) => {
                let bytes = bytes as u32;
                let mut content = Content::new(Storage::Heap { header, bytes }, self.origin(inst));
                content.made_in = self.builder.graph().origin;
                self.new_object(objects, content).1
            }
            _ => {
                let cell = [Stamp::object(header)];
                self.builder
                    .emit(Op::Allocate(header), &[bytes], &cell, None)[0]
            }
        }
    }

    /// In the stress mode, may put a guard that fails now and then at the start of a method.
    pub(super) fn plant_stress_guard(&mut self, cached: &CachedGraph, path: &Path) {
        let Some(stress) = self.options.stress else {
            return;
        };
        let site = mix(stress.seed, self.work.into());
        if !site.is_multiple_of(STRESS_SPACING) {
            return;
        }
        let field = frames::mutable_word(0);
        let countdown = self.builder.constant(stress.countdown as u64, Kind::Ptr);
        let (zero, one) = (self.integer(0), self.integer(1));
        let before = self.builder.load(field, countdown, Stamp::any(Kind::Int));
        let after = self.builder.binary(Binary::Sub, before, one);
        self.builder.store(field, countdown, after);
        let holds = self.builder.binary(Binary::Lt, zero, after);
        let state = self.frame_state(cached, path, cached.entry_state);
        let snapshot = self.snapshot_of(&path.objects, state);
        let cause = Cause::Stress;
        let origin = self.builder.graph().origin;
        self.guard(
            holds,
            true,
            Reason {
                cause,
                site,
                origin,
            },
            snapshot,
        );
    }
}

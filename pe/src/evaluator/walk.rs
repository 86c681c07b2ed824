//! The walk over one cached graph: which path goes next, and what a block's end does to it.

use super::objects::Objects;
use super::{Activation, Bailout, Evaluator, ObjectList, Path, RETURNED, Result, mix};
use crate::cache::{CachedGraph, Rank};
use crate::graph::{Block, Cause, Op, Reason, Snapshot, Terminator, Value, Values};
use cranelift_entity::EntityRef;
use perigord::lifted::{Inst, Method};
use std::ops::RangeInclusive;

/// How many lifted methods may be inlined into one another.
const MAX_DEPTH: usize = 250;

impl Evaluator<'_> {
    /// Evaluates a call of `method` from the current block. Each path returned holds the results.
    pub(super) fn method(
        &mut self,
        method: &'static Method,
        args: &[Value],
        objects: Objects,
        pinned: ObjectList,
        call_name: u64,
    ) -> Result<Vec<Path>> {
        if self.stack.len() >= MAX_DEPTH {
            return Err(Bailout::TooLarge);
        }
        let builder = &self.builder;
        let cached = self.cache.lookup(method, |at| builder.stamp(args[at]));
        let receiver = args.first().and_then(|&first| self.pointer(first));
        let (site, context, frame) = match self.stack.last() {
            Some(caller) => (caller.site, caller.context, caller.frame),
            None => (0, 0, self.parent_frame),
        };
        let name = std::ptr::from_ref(method) as u64;
        self.stack.push(Activation {
            cached: cached.clone(),
            receiver,
            site: mix(name, receiver.unwrap_or(mix(site, call_name))),
            context: mix(mix(context, call_name), receiver.unwrap_or(0)),
            frame,
            pinned,
            call: None,
        });
        let mut env = vec![Value::new(0); cached.graph.values.len()];
        let params = &cached.graph.blocks[cached.segments[0].block].params;
        for (param, &arg) in params.iter().zip(args) {
            env[param.index()] = arg;
        }
        let path = Path {
            at: 0,
            block: self.builder.current(),
            env,
            objects,
            duplicated: 0,
        };
        self.plant_stress_guard(&cached, &path);
        let exits = self.region(&cached, vec![path], 0..=RETURNED - 1);
        self.stack.pop();
        exits
    }

    /// Advances `paths` until each has left the blocks with these ranks.
    pub(super) fn region(
        &mut self,
        cached: &CachedGraph,
        mut paths: Vec<Path>,
        ranks: RangeInclusive<Rank>,
    ) -> Result<Vec<Path>> {
        let next = |paths: &[Path]| {
            let waiting = paths.iter().map(|path| path.at);
            waiting.filter(|at| ranks.contains(at)).min()
        };
        while let Some(rank) = next(&paths) {
            let segment = &cached.segments[rank as usize];
            let arrivals = paths.iter().filter(|path| path.at == rank).count();
            if arrivals == 1 && segment.loop_end.is_none() {
                let index = paths.iter().position(|path| path.at == rank).unwrap_or(0);
                let mut path = paths.remove(index);
                path.duplicated = 0;
                self.segment(cached, path, &mut paths)?;
                continue;
            }
            let arrived = paths.extract_if(.., |path| path.at == rank).collect();
            if segment.loop_end.is_some() {
                paths.extend(self.any_loop(cached, arrived)?);
                continue;
            }
            for mut path in self.thin_out(cached, arrived) {
                path.duplicated += segment.insts.len() as u32;
                self.segment(cached, path, &mut paths)?;
            }
        }
        Ok(paths)
    }

    /// Evaluates the block that `path` is at, and adds the paths that leave it to `out`.
    pub(super) fn segment(
        &mut self,
        cached: &CachedGraph,
        mut path: Path,
        out: &mut Vec<Path>,
    ) -> Result<()> {
        let segment = &cached.segments[path.at as usize];
        self.work += 1 + segment.insts.len() as u32;
        if self.work > self.options.work_budget {
            return Err(Bailout::TooLarge);
        }
        self.builder.switch_to(path.block);
        let (plain, call) = segment
            .insts
            .split_at(segment.insts.len() - usize::from(segment.calls));
        for &inst in plain {
            if !self.instruction(cached, &mut path, inst)? {
                return Ok(());
            }
        }
        match &cached.graph.blocks[segment.block].terminator {
            Terminator::Jump(target, passed) => {
                self.jump(cached, &mut path, *target, passed);
                match call.first() {
                    Some(&call) => self.call(cached, path, call, out)?,
                    None => out.push(path),
                }
            }
            &Terminator::Branch {
                condition,
                if_true,
                if_false,
                ..
            } => {
                let condition = self.operand(cached, &path.env, condition);
                let targets = [if_false, if_true].map(|target| cached.ranks[target]);
                self.branch(cached, path, condition, targets, out);
            }
            Terminator::Return(values) => {
                let results = values.iter().map(|&it| self.operand(cached, &path.env, it));
                path.env = results.collect();
                path.at = RETURNED;
                out.push(path);
            }
            &Terminator::Deoptimize(Reason { cause, .. }, at) => {
                self.leave(cached, &path, at, cause)
            }
            Terminator::Unreachable => {}
        }
        Ok(())
    }

    /// Ends `path` by leaving for the interpreter.
    pub(super) fn leave(&mut self, cached: &CachedGraph, path: &Path, at: Snapshot, cause: Cause) {
        let reason = self.reason(cached, at, cause);
        let snapshot = self.snapshot(cached, path, at);
        self.builder
            .terminate(Terminator::Deoptimize(reason, snapshot));
    }

    fn jump(&mut self, cached: &CachedGraph, path: &mut Path, target: Block, passed: &[Value]) {
        let values = passed.iter().map(|&it| self.operand(cached, &path.env, it));
        let values: Values = values.collect();
        for (param, value) in cached.graph.blocks[target].params.iter().zip(values) {
            path.env[param.index()] = value;
        }
        path.at = cached.ranks[target];
    }

    /// `targets` are for false and for true.
    fn branch(
        &mut self,
        cached: &CachedGraph,
        mut path: Path,
        condition: Value,
        targets: [Rank; 2],
        out: &mut Vec<Path>,
    ) {
        let known = self.builder.as_constant(condition).map(|bits| bits != 0);
        let outcome = known.or_else(|| {
            [true, false].into_iter().find(|&expected| {
                let otherwise = targets[usize::from(!expected)];
                let Some((reason, snapshot)) = self.immediate_exit(cached, &mut path, otherwise)
                else {
                    return false;
                };
                self.guard(condition, expected, reason, snapshot);
                true
            })
        });
        if let Some(outcome) = outcome {
            path.at = targets[usize::from(outcome)];
            return out.push(path);
        }
        let profiled = self.profiled.filter(|&(tested, _)| tested == condition);
        let [mut if_false, mut if_true] =
            self.fork(path, condition, profiled.map_or(0.5, |it| it.1));
        [if_false.at, if_true.at] = targets;
        out.extend([if_true, if_false]);
    }

    /// Splits `path` into the one on which `condition` is false and the one on which it is true.
    pub(super) fn fork(&mut self, path: Path, condition: Value, probability: f32) -> [Path; 2] {
        let mut arms = [path.clone(), path];
        for arm in &mut arms {
            arm.block = self.builder.new_block(arm.block);
        }
        self.builder.terminate(Terminator::Branch {
            condition,
            if_true: arms[1].block,
            if_false: arms[0].block,
            probability,
        });
        for (arm, outcome) in arms.iter().zip([false, true]) {
            self.builder.switch_to(arm.block);
            self.builder.assume(condition, outcome);
        }
        arms
    }

    pub(super) fn guard(
        &mut self,
        condition: Value,
        expected: bool,
        reason: Reason,
        snapshot: Snapshot,
    ) {
        let guard = Op::Guard { expected, reason };
        self.builder.emit(guard, &[condition], &[], Some(snapshot));
        self.builder.assume(condition, expected);
    }

    /// How the block at `rank` would leave for the interpreter, if that is all it does.
    fn immediate_exit(
        &mut self,
        cached: &CachedGraph,
        path: &mut Path,
        mut rank: Rank,
    ) -> Option<(Reason, Snapshot)> {
        let (at, cause) = loop {
            let segment = &cached.segments[rank as usize];
            if !segment.leaves_at_once {
                return None;
            }
            let first = segment.insts.first().map(|&it| &cached.graph.insts[it]);
            match (first, &cached.graph.blocks[segment.block].terminator) {
                (Some(first), _) => match first.op {
                    Op::Deferred(&Inst::Deoptimize { line }) => {
                        break (first.snapshot?, Cause::Requested(line));
                    }
                    _ => return None,
                },
                (None, &Terminator::Deoptimize(reason, at)) => break (at, reason.cause),
                (None, Terminator::Jump(target, passed)) => {
                    // The edge is a forward one, so no other arm has these parameters live.
                    self.jump(cached, path, *target, passed);
                    rank = path.at;
                }
                _ => return None,
            }
        };
        let reason = self.reason(cached, at, cause);
        let is_speculated = cause == Cause::Trap || !self.host.has_failed(reason.site);
        is_speculated.then(|| (reason, self.snapshot(cached, path, at)))
    }
}

//! The walk over one cached graph: which path goes next, and what a block's end does to it.

use super::objects::Objects;
use super::words::{Env, Word, Words, constant_at};
use super::{Activation, Bailout, Evaluator, Names, Path, RETURNED, Result, mix, stack_position};
use crate::cache::{CachedGraph, End, Home, Rank, Slot};
use crate::graph::{Cause, Extent, Op, OriginData, Reason, Snapshot, Terminator, Value};
use crate::stamp::Stamp;
use perigord::lifted::{Inst, Kind, Method};
use std::ops::RangeInclusive;

/// How many lifted methods may be inlined into one another. A tree 1,000 nodes high fits, at a few
/// methods a node. Each deoptimisation point lists all the methods around it, so this also bounds
/// the work that a pass does for one of those.
const MAX_DEPTH: usize = 4096;

impl Evaluator<'_> {
    /// Evaluates a call of `method` from the current block. Adds the paths on which it returns to
    /// `paths`, each with the results.
    pub(super) fn method(
        &mut self,
        method: &'static Method,
        args: &[Word],
        objects: Objects,
        call_name: u64,
        paths: &mut Vec<Path>,
    ) -> Result<()> {
        let stack_used = self.stack_start.abs_diff(stack_position());
        if self.stack.len() >= MAX_DEPTH || stack_used > self.options.stack_bytes {
            return Err(self.too_large());
        }
        let builder = &self.builder;
        let cached = self.cache.lookup(method, |at| match args[at] {
            Word::Constant(bits, kind) => Stamp::constant(bits, kind),
            Word::Address(..) => Stamp::non_null(Kind::Ptr),
            Word::Value(value) => builder.stamp(value),
        });
        let receiver = args.first().and_then(|&first| self.pointer(first));
        let (Names { site, context, key }, frame) = match self.stack.last() {
            Some(caller) => (caller.names, caller.frame),
            None => (Names::default(), self.parent_frame),
        };
        let name = mix(std::ptr::from_ref(method) as u64, key.unwrap_or_default());
        let graph = self.builder.graph_mut();
        let outer = graph.origin;
        graph.origin = graph.origins.push(OriginData {
            method,
            extent: Extent::Whole,
            receiver,
            caller: self.stack.last().map(|_| outer),
        });
        self.stack.push(Activation {
            cached: cached.clone(),
            receiver,
            names: Names {
                site: mix(name, receiver.unwrap_or(mix(site, call_name))),
                context: mix(mix(context, call_name), receiver.unwrap_or(0)),
                key,
            },
            frame,
            call: None,
        });
        let mut env = self.new_env(&cached);
        env[..args.len()].copy_from_slice(args);
        let path = Path {
            at: 0,
            block: self.builder.current(),
            env,
            objects,
            duplicated: 0,
        };
        self.plant_stress_guard(&cached, &path);
        let first = paths.len();
        paths.push(path);
        let outcome = self.region(&cached, paths, first, 0..=RETURNED - 1);
        self.stack.pop();
        self.builder.graph_mut().origin = outer;
        outcome
    }

    fn too_large(&self) -> Bailout {
        let has_inlined = self.inlining.count() > 0;
        Bailout::TooLarge { has_inlined }
    }

    fn new_env(&mut self, cached: &CachedGraph) -> Env {
        let mut env = self.spare_envs.pop().unwrap_or_default();
        if env.len() < cached.slots.len() {
            env.resize(cached.slots.len(), Word::ZERO);
        }
        env
    }

    /// Copies what is live at `rank`.
    pub(super) fn copy_env(&mut self, cached: &CachedGraph, env: &[Word], rank: Rank) -> Env {
        let mut copy = self.new_env(cached);
        for &slot in &cached.segments[rank as usize].live {
            copy[slot as usize] = env[slot as usize];
        }
        copy
    }

    /// Advances the paths from `first` on until each has left the blocks with these ranks.
    pub(super) fn region(
        &mut self,
        cached: &CachedGraph,
        paths: &mut Vec<Path>,
        first: usize,
        ranks: RangeInclusive<Rank>,
    ) -> Result<()> {
        loop {
            // The path that is furthest behind, and the rank at which it may meet another.
            let (mut index, mut rank, mut meeting) = (0, ranks.end() + 1, ranks.end() + 1);
            for (other, path) in paths.iter().enumerate().skip(first) {
                if path.at >= *ranks.start() {
                    meeting = meeting.min(path.at.max(rank));
                    if path.at < rank {
                        (index, rank) = (other, path.at);
                    }
                }
            }
            if rank > *ranks.end() {
                return Ok(());
            }
            let segment = &cached.segments[rank as usize];
            if rank < meeting && segment.loop_end.is_none() {
                let mut path = paths.remove(index);
                path.duplicated = 0;
                self.segments(cached, path, meeting, paths)?;
                continue;
            }
            let arrived = paths.extract_if(first.., |path| path.at == rank).collect();
            if segment.loop_end.is_some() {
                self.any_loop(cached, arrived, paths)?;
                continue;
            }
            for mut path in self.thin_out(cached, arrived) {
                path.duplicated += segment.insts.len() as u32;
                self.segments(cached, path, rank, paths)?;
            }
        }
    }

    /// Evaluates the block that `path` is at, and those that surely follow it before the rank `end`,
    /// up to a call or a loop. Adds the paths that leave them to `out`.
    pub(super) fn segments(
        &mut self,
        cached: &CachedGraph,
        mut path: Path,
        end: Rank,
        out: &mut Vec<Path>,
    ) -> Result<()> {
        self.builder.switch_to(path.block);
        loop {
            let rank = path.at;
            let segment = &cached.segments[rank as usize];
            self.work += 1 + segment.insts.len() as u32;
            if self.work > self.options.work_budget {
                return Err(self.too_large());
            }
            for (position, step) in segment.steps.iter().enumerate() {
                if !self.decide(&mut path, step)
                    && !self.instruction(cached, &mut path, segment.insts[position])?
                {
                    self.spare_envs.push(path.env);
                    return Ok(());
                }
            }
            match segment.end {
                End::Jump { target, ref moves } => {
                    path.jump(target, moves);
                    if segment.calls {
                        return self.call(cached, path, segment, out);
                    }
                }
                End::Branch { condition, targets } => {
                    let outcome = match constant_at(&path.env, condition) {
                        Some(bits) => bits != 0,
                        None => {
                            let condition = Word::at(&path.env, condition);
                            let sure = self.sure_outcome(cached, &mut path, condition, targets);
                            let Some(outcome) = sure else {
                                self.branch(cached, path, condition, targets, out);
                                return Ok(());
                            };
                            outcome
                        }
                    };
                    path.at = targets[usize::from(outcome)];
                }
                End::Return(ref results) => path.give(results),
                End::Leave(at, cause) => {
                    self.leave(cached, &path, at, cause);
                    self.spare_envs.push(path.env);
                    return Ok(());
                }
                End::Unreachable => return Ok(()),
            }
            if path.at >= end || cached.segments[path.at as usize].loop_end.is_some() {
                out.push(path);
                return Ok(());
            }
        }
    }

    /// Ends `path` by leaving for the interpreter.
    pub(super) fn leave(&mut self, cached: &CachedGraph, path: &Path, at: Snapshot, cause: Cause) {
        let reason = self.reason(cached, at, cause);
        let snapshot = self.snapshot(cached, path, at);
        self.builder
            .terminate(Terminator::Deoptimize(reason, snapshot));
    }

    /// The outcome of `condition`, if it is known or a guard can settle it. `targets` are for false
    /// and for true.
    #[inline(never)]
    fn sure_outcome(
        &mut self,
        cached: &CachedGraph,
        path: &mut Path,
        condition: Word,
        targets: [Rank; 2],
    ) -> Option<bool> {
        if let Some(bits) = self.known_bits(condition) {
            return Some(bits != 0);
        }
        [true, false].into_iter().find(|&expected| {
            let otherwise = targets[usize::from(!expected)];
            let Some((reason, snapshot)) = self.immediate_exit(cached, path, otherwise) else {
                return false;
            };
            let condition = self.value(condition);
            self.guard(condition, expected, reason, snapshot);
            true
        })
    }

    #[inline(never)]
    fn branch(
        &mut self,
        cached: &CachedGraph,
        mut path: Path,
        condition: Word,
        targets: [Rank; 2],
        out: &mut Vec<Path>,
    ) {
        let condition = self.value(condition);
        let profiled = self.profiled.filter(|&(tested, _)| tested == condition);
        path.at = targets[0];
        let [if_false, mut if_true] =
            self.fork(cached, path, condition, profiled.map_or(0.5, |it| it.1));
        if_true.at = targets[1];
        out.extend([if_true, if_false]);
    }

    /// Splits `path` into the one on which `condition` is false and the one on which it is true.
    /// The first keeps only what is live where `path` is.
    pub(super) fn fork(
        &mut self,
        cached: &CachedGraph,
        path: Path,
        condition: Value,
        probability: f32,
    ) -> [Path; 2] {
        let copy = Path {
            env: self.copy_env(cached, &path.env, path.at),
            objects: path.objects.clone(),
            ..path
        };
        let mut arms = [copy, path];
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
            match (first, &segment.end) {
                (Some(first), _) => match first.op {
                    Op::Deferred(&Inst::Deoptimize { line }) => {
                        break (first.snapshot?, Cause::Requested(line));
                    }
                    _ => return None,
                },
                (None, &End::Leave(at, cause)) => break (at, cause),
                (None, End::Jump { target, moves }) => {
                    // The edge is a forward one, so no other arm has these parameters live.
                    path.at = rank;
                    path.jump(*target, moves);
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

impl Path {
    #[inline]
    fn jump(&mut self, target: Rank, moves: &[(Slot, Home)]) {
        let is_back_edge = target <= self.at;
        self.at = target;
        if is_back_edge {
            return self.move_at_once(moves);
        }
        // A forward edge cannot read the parameters of its own target.
        for &(slot, home) in moves {
            self.env[slot as usize] = Word::at(&self.env, home);
        }
    }

    fn move_at_once(&mut self, moves: &[(Slot, Home)]) {
        let mut words = Words::new();
        for &(_, home) in moves {
            words.push(Word::at(&self.env, home));
        }
        for (&(slot, _), &word) in moves.iter().zip(&words) {
            self.env[slot as usize] = word;
        }
    }

    /// Returns from the method, with `results` at the start of the environment.
    fn give(&mut self, results: &[Home]) {
        let first = self.env.len();
        for &home in results {
            self.env.push(Word::at(&self.env, home));
        }
        self.env.copy_within(first.., 0);
        self.env.truncate(first.max(results.len()));
        self.at = RETURNED;
    }
}

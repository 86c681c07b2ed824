//! Calls: lifted ones are inlined, pure ones may fold, and the others stay calls.

use super::words::{Word, Words};
use super::{Evaluator, Path, Result, Suspended, frames};
use crate::cache::{CachedGraph, Segment, Slot, writes};
use crate::graph::{Cause, Inst, NativeCall, Op, REGISTER_ARGUMENTS, Snapshot, Value, Values};
use crate::stamp::Stamp;
use perigord::hook::{UNWINDING, Unit};
use perigord::lifted::{self, Binary, Callee, Effects, Function, Kind, Method, Role};
use smallvec::{SmallVec, smallvec};
use std::mem::offset_of;

/// How often a method may be inlined into itself for the same receiver.
const MAX_RECURSION: usize = 2;
/// A path drops its dead objects at a call when it may have this many.
const MANY_OBJECTS: usize = 12;
const ERROR_PROBABILITY: f32 = 0.05;

/// A call in a cached graph.
#[derive(Clone, Copy)]
struct Site<'a> {
    cached: &'a CachedGraph,
    inst: Inst,
    kept: &'a [Slot],
}

impl Site<'_> {
    fn results(&self) -> &[Value] {
        &self.cached.graph.insts[self.inst].results
    }

    fn result_stamps(&self) -> SmallVec<[Stamp; 4]> {
        let stamp = |&result| self.cached.graph.values[result].stamp;
        self.results().iter().map(stamp).collect()
    }

    fn snapshot(&self) -> Snapshot {
        let snapshot = self.cached.graph.insts[self.inst].snapshot;
        snapshot.expect("a call that can leave has a frame state")
    }

    fn lifted(&self) -> (&'static Method, &'static lifted::Inst) {
        let (method, position) = self.cached.origins[&self.inst];
        (method, &method.code[position as usize])
    }

    fn bind(&self, env: &mut [Word], words: impl IntoIterator<Item = Word>) {
        for (&result, word) in self.results().iter().zip(words) {
            env[self.cached.slot(result)] = word;
        }
    }
}

impl Evaluator<'_> {
    /// `path` is at the block after the call. Adds the paths on which it returns to `out`.
    #[inline(never)]
    pub(super) fn call(
        &mut self,
        cached: &CachedGraph,
        path: Path,
        segment: &Segment,
        out: &mut Vec<Path>,
    ) -> Result<()> {
        let (inst, kept) = (
            segment.insts[segment.insts.len() - 1],
            &segment.kept_by_call,
        );
        let outer = self.originate_in_call(cached, inst);
        let outcome = self.make_call(Site { cached, inst, kept }, path, out);
        self.restore_origin(outer);
        outcome
    }

    #[inline(always)]
    fn make_call(&mut self, site: Site, mut path: Path, out: &mut Vec<Path>) -> Result<()> {
        let Site { cached, inst, .. } = site;
        let data = &cached.graph.insts[inst];
        let mut args = Words::new();
        for &arg in &data.args {
            args.push(Word::of(cached, &path.env, arg));
        }
        let function = match data.op {
            Op::Deferred(lifted::Inst::Call { callee, .. }) => self.dispatch(**callee, &mut args),
            Op::Deferred(lifted::Inst::CallGuest { native, .. }) => {
                return self.call_guest(site, path, **native, &args, out);
            }
            op => unreachable!("{op:?} is no call"),
        };
        match function.method_with(self.cache.variables()) {
            Some(method) if !self.is_recursing(method, &args) => {
                return self.inline(site, path, method, &args, out);
            }
            _ => {
                if self.options.keeps_lines {
                    let (method, lifted) = site.lifted();
                    let dispatches = args.len() == data.args.len()
                        && matches!(lifted, lifted::Inst::Call { callee, .. } if callee.resolve.is_some());
                    self.originate_in_native_call(
                        method,
                        NativeCall::of(function, dispatches),
                        &args,
                    );
                }
                self.call_native(site, &mut path, function, &args);
            }
        }
        out.push(path);
        Ok(())
    }

    fn dispatch(&mut self, callee: Callee, args: &mut Words) -> Function {
        let Some(implementation) = self.resolve_receiver(callee, args) else {
            return callee.function;
        };
        args.remove(1);
        implementation
    }

    /// Whether `method` recurses on data that is not constant, which would never end.
    fn is_recursing(&mut self, method: &'static Method, args: &[Word]) -> bool {
        let receiver = args.first().and_then(|&first| self.pointer(first));
        // Between two constant receivers the tree has been descended, so that is no recursion.
        let newer = self
            .stack
            .iter()
            .rev()
            .take_while(|it| it.receiver == receiver);
        newer
            .filter(|it| std::ptr::eq(it.cached.method, method))
            .count()
            > MAX_RECURSION
    }

    fn inline(
        &mut self,
        site: Site,
        path: Path,
        method: &'static Method,
        args: &[Word],
        out: &mut Vec<Path>,
    ) -> Result<()> {
        let Path {
            at,
            env,
            mut objects,
            ..
        } = path;
        let pinned_by_callers = self.pinned.len();
        for object in site.kept.iter().filter_map(|&it| env[it as usize].target()) {
            if !self.pinned.contains(&object) {
                self.pinned.push(object);
            }
        }
        if objects.len() > objects.len_when_pruned() + MANY_OBJECTS {
            let passed = args.iter().filter_map(|arg| arg.target());
            let roots = self.pinned.iter().copied().chain(passed);
            objects.prune(self.builder.graph(), roots);
        }
        self.activation_mut().call = Some(Suspended {
            snapshot: site.snapshot(),
            env,
            built: None,
        });
        let first = out.len();
        self.method(method, args, objects, site.inst.as_u32().into(), out)?;
        self.pinned.truncate(pinned_by_callers);
        let suspended = self.activation_mut().call.take();
        let mut env = suspended.map(|it| it.env).unwrap_or_default();
        for (index, exit) in out[first..].iter_mut().enumerate().rev() {
            let own = match index {
                0 => std::mem::take(&mut env),
                _ => self.copy_env(site.cached, &env, at),
            };
            let results = std::mem::replace(&mut exit.env, own);
            site.bind(&mut exit.env, results.iter().copied());
            self.spare_envs.push(results);
            exit.at = at;
        }
        Ok(())
    }

    fn call_native(&mut self, site: Site, path: &mut Path, function: Function, args: &[Word]) {
        let stamps = site.result_stamps();
        let is_pure = function.effects == Effects::Pure;
        let folded = is_pure.then(|| self.try_pure_call(site, function, args, &stamps));
        if let Some(results) = folded.flatten() {
            return site.bind(&mut path.env, results);
        }
        let args = &self.values(args);
        let may_return_an_argument = stamps.iter().any(|stamp| stamp.kind == Kind::Ptr);
        if may_return_an_argument {
            for &arg in args {
                self.real(&mut path.objects, arg);
            }
        }
        let (args, loan) = self.lend(&mut path.objects, args);
        let writes = function.effects >= Effects::Writes;
        let results = if is_pure && loan.is_empty() {
            self.builder.call_pure(function, &args, &stamps)
        } else {
            let snapshot = writes.then(|| self.snapshot(site.cached, path, site.snapshot()));
            self.builder
                .emit(Op::CallNative(function), &args, &stamps, snapshot)
        };
        self.take_back(&mut path.objects, loan, writes);
        site.bind(&mut path.env, results.iter().map(|&it| self.word(it)));
        if function.fallible {
            let zero = self.integer(0);
            let failed = self.builder.binary(Binary::Ne, results[0], zero);
            self.speculate_success(site, path, failed, &results);
        }
    }

    fn try_pure_call(
        &mut self,
        site: Site,
        function: Function,
        args: &[Word],
        results: &[Stamp],
    ) -> Option<Words> {
        let (
            method,
            lifted::Inst::Call {
                arguments,
                results: registers,
                ..
            },
        ) = site.lifted()
        else {
            return None;
        };
        let types = arguments.iter().map(|&it| method.registers[it as usize]);
        let mut types: SmallVec<[_; 8]> = types.collect();
        if types.len() > args.len() {
            types.remove(1);
        }
        let mut words = self.fold_pure_call(function, args, &types, results)?;
        // Only its tag shows that a payload is an address outside the heap.
        for (at, &register) in registers.iter().enumerate() {
            if let Some(Role::Payload { address_tags, .. }) = method.role_of(register)
                && let [.., Word::Constant(tag, _), Word::Constant(_, kind)] = &mut words[..=at]
                && address_tags.unbounded_shr(*tag as u32) & 1 != 0
            {
                *kind = Kind::Ptr;
            }
        }
        Some(words)
    }

    /// Guards that a call has not `failed`, unless it has too often. If it does, the interpreter
    /// goes on after it with these results.
    fn speculate_success(
        &mut self,
        site: Site,
        path: &Path,
        failed: Value,
        results: &[Value],
    ) -> bool {
        let reason = self.reason(site.cached, site.snapshot(), Cause::Error);
        if self.host.has_failed(reason.site) {
            return false;
        }
        let during = site.cached.graph.snapshots[site.snapshot()].frame_state;
        let after = self.frame_state(site.cached, path, during);
        let mut results = Values::from_slice(results);
        results[0] = self.integer(1);
        let state = &mut self.builder.graph_mut().frame_states[after];
        state.position += 1;
        state
            .registers
            .extend(writes(site.lifted().1).iter().copied().zip(results));
        let snapshot = self.snapshot_of(&path.objects, after);
        self.guard(failed, false, reason, snapshot);
        true
    }

    fn call_guest(
        &mut self,
        site: Site,
        mut path: Path,
        native: Function,
        args: &[Word],
        out: &mut Vec<Path>,
    ) -> Result<()> {
        let calls = self.counters::<1>(args[3]).map(|[calls]| calls);
        let emitted = self.builder.graph().insts.len();
        if let Some(unit) = self.unit(args[0])
            && !self.keyed.is_surveying
            && let Some(method) = (unit.class.body)().method()
            && self.inlining.enter(unit, calls, self.stack.len(), emitted)
        {
            let inlined = self.inline(site, path, method, &args[..3], out);
            self.inlining.leave();
            return inlined;
        }
        match self.known_bits(args[2]) {
            Some(count) => self.call_compiled(site, path, args, count as usize, out),
            None => {
                self.call_native(site, &mut path, native, &args[..3]);
                out.push(path);
            }
        }
        Ok(())
    }

    /// Calls through the unit's entry cell, with up to `REGISTER_ARGUMENTS` values in registers.
    fn call_compiled(
        &mut self,
        site: Site,
        mut path: Path,
        args: &[Word],
        count: usize,
        out: &mut Vec<Path>,
    ) {
        let (args, objects) = (self.values(args), &mut path.objects);
        let (tags, payload) = (self.inlining.tags(), Stamp::any(Kind::Word));
        let mut operands: SmallVec<[Value; 12]> = smallvec![args[0], args[2]];
        if count <= REGISTER_ARGUMENTS {
            for word in 0..count * 2 {
                let stamp = [tags, payload][word % 2];
                operands.push(self.load(objects, args[1], frames::immutable_word(word * 8), stamp));
            }
        } else {
            operands.push(args[1]);
        }
        let (mut operands, loan) = self.lend(objects, &operands);
        let entry_cell = frames::mutable_word(offset_of!(Unit, entry));
        let entry = self
            .builder
            .load(entry_cell, operands[0], Stamp::non_null(Kind::Ptr));
        operands.insert(0, entry);
        let snapshot = self.snapshot(site.cached, &path, site.snapshot());
        let (zero, one, unwinding) = (self.integer(0), self.integer(1), self.integer(UNWINDING));
        let stamps = [tags.meet(self.builder.stamp(unwinding)), payload];
        let results = self
            .builder
            .emit(Op::CallGuest, &operands, &stamps, Some(snapshot));
        self.take_back(&mut path.objects, loan, false);
        let failed = self.builder.binary(Binary::Eq, results[0], unwinding);
        if !self.speculate_success(site, &path, failed, &[one, zero, zero]) {
            let [returned, mut error] = self.fork(site.cached, path, failed, ERROR_PROBABILITY);
            site.bind(&mut error.env, [one, zero, zero].map(|it| self.word(it)));
            out.push(error);
            path = returned;
            self.builder.switch_to(path.block);
        }
        self.builder.refine(results[0], tags);
        site.bind(
            &mut path.env,
            [zero, results[0], results[1]].map(|it| self.word(it)),
        );
        out.push(path);
    }
}

//! Snapshots for the output: the frame state of every inlined method, and the objects they reach.
//!
//! A caller's frame state is built once for each call, and an object's state once for each change.

use super::objects::{Content, Existence, Objects, Saved, target};
use super::words::Word;
use super::{Evaluator, ObjectList, Path, mix};
use crate::cache::CachedGraph;
use crate::graph::{
    Cause, FrameState, FrameStateData, Object, ObjectState, ObjectStateData, Reason, Snapshot,
    SnapshotData, Storage,
};
use smallvec::SmallVec;
use std::cell::RefMut;

/// Saving this many cells counts as one instruction's work. A frame is saved whole after each change.
const CELLS_PER_WORK: usize = 16;

impl Evaluator<'_> {
    /// Names the speculation at a cached snapshot of the current method.
    pub(super) fn reason(&mut self, cached: &CachedGraph, at: Snapshot, cause: Cause) -> Reason {
        let states = &cached.graph.frame_states;
        let innermost = cached.graph.snapshots[at].frame_state;
        let chain = std::iter::successors(Some(innermost), |&state| states[state].caller);
        let site = chain.fold(self.activation().names.site, |site, state| {
            mix(site, states[state].position.into())
        });
        let outer = self.builder.graph().origin;
        if self.options.keeps_lines {
            let chain = std::iter::successors(Some(innermost), |&state| states[state].caller);
            for state in Vec::from_iter(chain).into_iter().rev() {
                self.originate_at(states[state].method, states[state].position);
            }
        }
        let origin = self.builder.graph().origin;
        self.restore_origin(outer);
        Reason {
            cause,
            site,
            origin,
        }
    }

    /// The output snapshot for a cached one of the current method.
    pub(super) fn snapshot(&mut self, cached: &CachedGraph, path: &Path, at: Snapshot) -> Snapshot {
        let state = self.frame_state(cached, path, cached.graph.snapshots[at].frame_state);
        self.snapshot_of(&path.objects, state)
    }

    /// The output frame state for a cached one of the current method, callers included.
    pub(super) fn frame_state(
        &mut self,
        cached: &CachedGraph,
        path: &Path,
        at: FrameState,
    ) -> FrameState {
        let caller = self.callers_state();
        self.translate_state(cached, &path.env, at, caller, true)
    }

    pub(super) fn snapshot_of(&mut self, objects: &Objects, frame_state: FrameState) -> Snapshot {
        let graph = self.builder.graph();
        let mut waiting = SmallVec::<[Object; 32]>::from_slice(&self.pinned);
        let callers = self.stack.iter().rev().nth(1);
        let callers = callers
            .and_then(|it| it.call.as_ref()?.built)
            .map(|it| it.0);
        let mut next = Some(frame_state);
        while let Some(state) = next.filter(|&state| Some(state) != callers) {
            let state = &graph.frame_states[state];
            let referred = state.registers.iter().filter_map(|it| target(graph, it.1));
            referred.for_each(|object| waiting.push(object));
            next = state.caller;
        }
        self.snapshot_count += 1;
        let mut states = SmallVec::with_capacity(objects.len());
        while let Some(object) = waiting.pop() {
            let last = &mut self.last_snapshots[object.as_u32() as usize];
            if std::mem::replace(last, self.snapshot_count) == self.snapshot_count {
                continue;
            }
            let state = match objects.get(object) {
                Existence::Virtual(content) => {
                    if self.open_loops.runs_on(object) {
                        let snapshot = self.builder.graph().snapshots.next_key();
                        (self.open_loops).note_use(snapshot, states.len(), object, content);
                    }
                    let saved = self.saved(object, content);
                    saved.references.iter().for_each(|&it| waiting.push(it));
                    saved.state
                }
                Existence::Real(address) => {
                    self.builder
                        .graph_mut()
                        .object_states
                        .push(ObjectStateData {
                            object,
                            storage: Storage::At(*address),
                            fields: Vec::new(),
                        })
                }
            };
            states.push(state);
        }
        self.builder.graph_mut().snapshots.push(SnapshotData {
            frame_state,
            objects: states,
        })
    }

    pub(super) fn object_state(&mut self, object: Object, content: &Content) -> ObjectState {
        self.saved(object, content).state
    }

    #[inline]
    fn saved<'a>(&mut self, object: Object, content: &'a Content) -> RefMut<'a, Saved> {
        RefMut::map(content.saved.borrow_mut(), |saved| {
            saved.take_if(|saved| saved.epoch != self.epoch);
            saved.get_or_insert_with(|| self.save(object, content))
        })
    }

    /// The state rests on no facts, so that it serves every path that shares `content`.
    fn save(&mut self, object: Object, content: &Content) -> Saved {
        self.work += (content.cells.len() / CELLS_PER_WORK) as u32;
        let is_zeroed = !matches!(content.storage, Storage::At(_));
        let mut fields = Vec::with_capacity(content.cells.len());
        let mut references = ObjectList::new();
        for cell in content.cells.iter().filter(|cell| cell.is_dirty) {
            let (graph, value) = (self.builder.graph(), cell.value);
            if !(is_zeroed && graph.values[value].stamp.as_constant() == Some(0)) {
                if let Some(referred) = target(graph, value) {
                    references.push(referred);
                }
                fields.push((cell.field, value));
            }
        }
        let state = self
            .builder
            .graph_mut()
            .object_states
            .push(ObjectStateData {
                object,
                storage: content.storage,
                fields,
            });
        Saved {
            state,
            epoch: self.epoch,
            references,
        }
    }

    /// The frame state of the activations below the current one.
    fn callers_state(&mut self) -> Option<FrameState> {
        let mut stack = std::mem::take(&mut self.stack);
        let depth = stack.len() - 1;
        let current = |activation: &super::Activation| {
            let (state, epoch) = activation.call.as_ref()?.built?;
            (epoch == self.epoch).then_some(state)
        };
        let newest = stack[..depth].iter().rposition(|it| current(it).is_some());
        let mut caller = newest.and_then(|index| current(&stack[index]));
        for activation in &mut stack[newest.map_or(0, |index| index + 1)..depth] {
            let cached = &activation.cached;
            let call = activation.call.as_mut().expect("a caller is in a call");
            let at = cached.graph.snapshots[call.snapshot].frame_state;
            // Every path of the callee shares this state, so what one of them knows stays out.
            let state = self.translate_state(cached, &call.env, at, caller, false);
            call.built = Some((state, self.epoch));
            caller = Some(state);
        }
        self.stack = stack;
        caller
    }

    fn translate_state(
        &mut self,
        cached: &CachedGraph,
        env: &[Word],
        at: FrameState,
        caller: Option<FrameState>,
        uses_facts: bool,
    ) -> FrameState {
        let state = &cached.graph.frame_states[at];
        let caller = match state.caller {
            Some(outer) => Some(self.translate_state(cached, env, outer, caller, uses_facts)),
            None => caller,
        };
        let mut registers = SmallVec::from_slice(&state.registers);
        for (_, value) in &mut registers {
            *value = self.value(Word::of(cached, env, *value));
            if uses_facts {
                *value = self.builder.resolve(*value);
            }
        }
        self.builder.graph_mut().frame_states.push(FrameStateData {
            method: state.method,
            position: state.position,
            registers,
            caller,
        })
    }
}

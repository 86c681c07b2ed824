//! Copies snapshots. Each value gives way to the constant that it is known to be, so a copy of a
//! state holds only where those facts do, and is shared there.

use super::Simplifier;
use crate::graph::*;
use perigord::lifted::Kind;
use smallvec::SmallVec;

impl Simplifier<'_> {
    pub(super) fn snapshot(&mut self, old: Snapshot) -> Snapshot {
        let data = &self.old.snapshots[old];
        let frame_state = self.frame_state(data.frame_state);
        let mut objects = SmallVec::from_slice(&data.objects);
        for state in &mut objects {
            *state = self.object_state(*state);
        }
        self.builder.graph_mut().snapshots.push(SnapshotData {
            frame_state,
            objects,
        })
    }

    /// A snapshot that shares no state in which a value has since become known. Whatever a call or a
    /// poll names takes a spill slot or a register for long, so there the fresh copy pays.
    pub(super) fn lean_snapshot(&mut self, old: Snapshot) -> Snapshot {
        let (states, data) = (&self.old.frame_states, &self.old.snapshots[old]);
        let chain: SmallVec<[FrameState; 32]> =
            std::iter::successors(Some(data.frame_state), |&state| states[state].caller).collect();
        let outermost_stale = chain.iter().rposition(|&state| {
            self.visible(self.frame_states[state]).is_some_and(|copy| {
                let registers = &self.builder.graph().frame_states[copy].registers;
                registers.iter().any(|it| self.is_newly_known(it.1))
            })
        });
        for &state in &chain[..outermost_stale.map_or(0, |index| index + 1)] {
            self.frame_states[state] = None;
        }
        for &state in &data.objects {
            let is_stale = self.visible(self.object_states[state]).is_some_and(|copy| {
                let fields = &self.builder.graph().object_states[copy].fields;
                fields.iter().any(|it| self.is_newly_known(it.1))
            });
            if is_stale {
                self.object_states[state] = None;
            }
        }
        self.snapshot(old)
    }

    fn is_newly_known(&self, value: Value) -> bool {
        let def = &self.builder.graph().values[value].def;
        !matches!(def, Def::Const(_) | Def::Virtual(..))
            && self.builder.as_constant(value).is_some()
    }

    /// A snapshot that is used only when `condition` has this outcome, and so need not keep it.
    pub(super) fn exit_snapshot(
        &mut self,
        old: Snapshot,
        condition: Value,
        outcome: bool,
    ) -> Snapshot {
        let snapshot = self.snapshot(old);
        let graph = self.builder.graph();
        let state = &graph.frame_states[graph.snapshots[snapshot].frame_state];
        if state
            .registers
            .iter()
            .any(|register| register.1 == condition)
        {
            let mut state = state.clone();
            let known = self.builder.constant(outcome.into(), Kind::Int);
            state
                .registers
                .iter_mut()
                .filter(|register| register.1 == condition)
                .for_each(|register| register.1 = known);
            let graph = self.builder.graph_mut();
            graph.snapshots[snapshot].frame_state = graph.frame_states.push(state);
        }
        snapshot
    }

    fn resolved_within(&mut self, old: Value, scope: &mut Block) -> Value {
        let new = self.value(old);
        self.builder.resolve_within(new, scope)
    }

    fn visible<State>(&self, copy: Option<(Block, State)>) -> Option<State> {
        copy.filter(|copy| self.builder.is_visible(copy.0))
            .map(|copy| copy.1)
    }

    fn frame_state(&mut self, innermost: FrameState) -> FrameState {
        let states = &self.old.frame_states;
        let (mut copied, mut scope) = (None, Graph::ENTRY);
        let (mut missing, mut next) = (SmallVec::<[FrameState; 16]>::new(), Some(innermost));
        while let Some(state) = next {
            match self.frame_states[state] {
                Some((block, copy)) if self.builder.is_visible(block) => {
                    (scope, copied) = (block, Some(copy));
                    break;
                }
                _ => missing.push(state),
            }
            next = states[state].caller;
        }
        for &state in missing.iter().rev() {
            let FrameStateData {
                method,
                position,
                ref registers,
                ..
            } = states[state];
            let mut registers = SmallVec::<[_; 4]>::from_slice(registers);
            registers
                .iter_mut()
                .for_each(|register| register.1 = self.resolved_within(register.1, &mut scope));
            let new = self.builder.graph_mut().frame_states.push(FrameStateData {
                method,
                position,
                registers,
                caller: copied,
            });
            self.frame_states[state] = Some((scope, new));
            copied = Some(new);
        }
        copied.expect("the chain holds the innermost state")
    }

    fn object_state(&mut self, state: ObjectState) -> ObjectState {
        self.visible(self.object_states[state]).unwrap_or_else(|| {
            let (mut data, mut scope) = (self.old.object_states[state].clone(), Graph::ENTRY);
            data.values_mut()
                .for_each(|value| *value = self.resolved_within(*value, &mut scope));
            let new = self.builder.graph_mut().object_states.push(data);
            self.object_states[state] = Some((scope, new));
            new
        })
    }
}

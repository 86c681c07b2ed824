//! Copies snapshots. Each value gives way to the constant that it is known to be, so a copy of a
//! state holds only where the block that made it dominates.

use super::Simplifier;
use crate::graph::*;
use perigord::lifted::Kind;
use smallvec::SmallVec;

impl Simplifier<'_> {
    pub(super) fn snapshot(&mut self, old: Snapshot) -> Snapshot {
        let data = &self.old.snapshots[old];
        let frame_state = self.frame_state(data.frame_state);
        let mut objects = data.objects.clone();
        for state in &mut objects {
            *state = self.object_state(*state);
        }
        self.builder.graph_mut().snapshots.push(SnapshotData {
            frame_state,
            objects,
        })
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

    fn visible<State>(&self, copy: Option<(Block, State)>) -> Option<State> {
        copy.filter(|copy| self.builder.is_visible(copy.0))
            .map(|copy| copy.1)
    }

    fn frame_state(&mut self, innermost: FrameState) -> FrameState {
        let states = &self.old.frame_states;
        let mut copied = None;
        let missing: SmallVec<[FrameState; 16]> =
            std::iter::successors(Some(innermost), |&state| states[state].caller)
                .take_while(|&state| {
                    copied = self.visible(self.frame_states[state]);
                    copied.is_none()
                })
                .collect();
        for state in missing.into_iter().rev() {
            let FrameStateData {
                method,
                position,
                ref registers,
                ..
            } = states[state];
            let mut registers = registers.clone();
            registers
                .iter_mut()
                .for_each(|register| register.1 = self.resolved(register.1));
            let new = self.builder.graph_mut().frame_states.push(FrameStateData {
                method,
                position,
                registers,
                caller: copied,
            });
            self.frame_states[state] = Some((self.builder.current(), new));
            copied = Some(new);
        }
        copied.expect("the chain holds the innermost state")
    }

    fn object_state(&mut self, state: ObjectState) -> ObjectState {
        self.visible(self.object_states[state]).unwrap_or_else(|| {
            let mut data = self.old.object_states[state].clone();
            data.values_mut()
                .for_each(|value| *value = self.resolved(*value));
            let new = self.builder.graph_mut().object_states.push(data);
            self.object_states[state] = Some((self.builder.current(), new));
            new
        })
    }
}

//! Gives each value of a cached graph one of a plan's few slots.
//!
//! Blocks are in an order in which a definition precedes its uses. So it is enough to give each
//! value, where it is defined, a slot that no value which is live there has.

use super::{Slot, SlotSet};
use crate::cache::{CachedGraph, Segment};
use crate::graph::{FrameState, Inst, Terminator, Value};
use cranelift_entity::SecondaryMap;

pub(super) struct Slots<'a> {
    cached: &'a CachedGraph,
    of_value: SecondaryMap<Value, Option<Slot>>,
    /// For each value, the block and the place in it of the last use that has been noted.
    last_use: SecondaryMap<Value, (usize, usize)>,
}

/// The slots that are live around one instruction.
#[derive(Clone, Copy)]
pub(super) struct Around {
    pub before: SlotSet,
    /// Without its results.
    pub after: SlotSet,
}

/// The frame states of a chain, innermost first.
pub(super) fn chain(cached: &CachedGraph, first: FrameState) -> impl Iterator<Item = FrameState> {
    std::iter::successors(Some(first), |&state| {
        cached.graph.frame_states[state].caller
    })
}

pub(super) fn values_in(cached: &CachedGraph, state: FrameState) -> impl Iterator<Item = Value> {
    let states = chain(cached, state).map(|state| &cached.graph.frame_states[state]);
    states.flat_map(|state| state.registers.iter().map(|&(_, value)| value))
}

impl<'a> Slots<'a> {
    pub fn new(cached: &'a CachedGraph) -> Slots<'a> {
        Slots {
            cached,
            of_value: SecondaryMap::new(),
            last_use: SecondaryMap::with_default((usize::MAX, 0)),
        }
    }

    /// `None` for a constant, and for a value that nothing uses.
    pub fn of(&self, value: Value) -> Option<Slot> {
        self.of_value[value]
    }

    pub fn set_of(&self, values: impl IntoIterator<Item = Value>) -> SlotSet {
        let slots = values.into_iter().filter_map(|value| self.of(value));
        slots.fold(0, |set, slot| set | 1 << slot)
    }

    /// The values that are needed from the start of a block on, its parameters included.
    pub fn live_in(&self, segment: &'a Segment) -> impl Iterator<Item = Value> + use<'a> {
        let slots = &self.cached.slots;
        segment.live.iter().map(move |&it| slots[it as usize])
    }

    /// Gives `value` a slot that is not `taken`. `None` if there is none.
    pub fn assign(&mut self, value: Value, taken: &mut SlotSet) -> Option<()> {
        // The last slot takes the results that nothing uses.
        let slot = Some(taken.trailing_ones()).filter(|&it| it < SlotSet::BITS - 1)?;
        self.of_value[value] = Some(slot as Slot);
        *taken |= 1 << slot;
        Some(())
    }

    /// Gives slots to the values of the block at `rank`. Returns what is live around each of its
    /// instructions, and then at its terminator.
    pub fn assign_block(&mut self, rank: usize) -> Option<(Vec<Around>, SlotSet)> {
        let (graph, segment) = (&self.cached.graph, &self.cached.segments[rank]);
        let mut live = self.set_of(self.live_in(segment));
        for value in self.live_in(segment) {
            if self.of(value).is_none() {
                self.assign(value, &mut live)?;
            }
        }
        self.note_uses(rank);
        let mut around = Vec::with_capacity(segment.insts.len());
        for (place, &inst) in segment.insts.iter().enumerate() {
            let before = live;
            let dying = self.uses(inst);
            live &= !self.set_of(dying.filter(|&it| self.last_use[it] == (rank, place)));
            around.push(Around {
                before,
                after: live,
            });
            // A result never shares a slot with an operand, so a step may write it at any time.
            let mut taken = before;
            for &result in &graph.insts[inst].results {
                if self.last_use[result].0 == rank {
                    self.assign(result, &mut taken)?;
                }
            }
            live |= taken & !before;
        }
        Some((around, live))
    }

    fn uses(&self, inst: Inst) -> impl Iterator<Item = Value> + use<'a> {
        let cached = self.cached;
        let data = &cached.graph.insts[inst];
        let state = (data.snapshot).map(|it| cached.graph.snapshots[it].frame_state);
        let saved = state.into_iter().flat_map(move |it| values_in(cached, it));
        data.args.iter().copied().chain(saved)
    }

    fn note_uses(&mut self, rank: usize) {
        let cached = self.cached;
        let segment = &cached.segments[rank];
        for (place, &inst) in segment.insts.iter().enumerate() {
            for value in self.uses(inst) {
                self.last_use[value] = (rank, place);
            }
        }
        let terminator = &cached.graph.blocks[segment.block].terminator;
        let mut at_end: Vec<Value> = Vec::new();
        for target in terminator.successors() {
            let parameters = &cached.graph.blocks[target].params;
            for value in self.live_in(&cached.segments[cached.ranks[target] as usize]) {
                let position = parameters.iter().position(|&it| it == value);
                at_end.push(position.map_or(value, |it| terminator.args()[it]));
            }
        }
        match *terminator {
            Terminator::Jump(..) => {}
            Terminator::Deoptimize(_, snapshot) => {
                let state = cached.graph.snapshots[snapshot].frame_state;
                at_end.extend(values_in(cached, state));
            }
            _ => at_end.extend(terminator.args()),
        }
        for value in at_end {
            self.last_use[value] = (rank, usize::MAX);
        }
    }
}

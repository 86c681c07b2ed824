//! Recording the values of snapshots.
//!
//! Invariant: recording a value costs no instruction if that can be helped. Constants are left to
//! the graph, an address is its base plus a constant, and a float stays where it is.

use super::Selector;
use crate::ir::{Origin, Recorded, Stop};
use cranelift_entity::SecondaryMap;
use perigord_backend::{Error, Kind, SiteKind};
use perigord_pe::graph::{Def, FrameState, Graph, Inst, ObjectState, Op, Snapshot, Value, table};
use smallvec::SmallVec;
use std::ops::Range;

/// What the stops of a function stand for.
pub(crate) struct Stops {
    /// One for each stop.
    pub sites: Vec<(SiteKind, Snapshot)>,
    /// One for each recorded value; ascending within a stop.
    pub values: Vec<Value>,
    /// The part of `shared` that holds the variables of each frame state and its callers.
    variables: SecondaryMap<FrameState, Option<Range<u32>>>,
    /// Likewise for each object state.
    object_variables: SecondaryMap<ObjectState, Option<Range<u32>>>,
    shared: Vec<Value>,
}

fn is_variable(graph: &Graph, value: Value) -> bool {
    matches!(graph.values[value].def, Def::Param(_) | Def::Result(_))
}

impl Stops {
    pub fn new(graph: &Graph) -> Stops {
        Stops {
            sites: Vec::new(),
            values: Vec::new(),
            variables: table(graph.frame_states.len()),
            object_variables: table(graph.object_states.len()),
            shared: Vec::new(),
        }
    }

    /// Frame states are deep and widely shared, so each is read once.
    fn variables_of(&mut self, graph: &Graph, innermost: FrameState) -> Range<u32> {
        let (mut unread, mut next) = (SmallVec::<[FrameState; 16]>::new(), Some(innermost));
        while let Some(state) = next.filter(|&state| self.variables[state].is_none()) {
            unread.push(state);
            next = graph.frame_states[state].caller;
        }
        let mut range = (next.and_then(|read| self.variables[read].clone())).unwrap_or(0..0);
        for &state in unread.iter().rev() {
            for &(_, value) in &graph.frame_states[state].registers {
                if is_variable(graph, value) && !self.part(&range).contains(&value) {
                    let end = self.shared.len() as u32;
                    if range.end != end {
                        (self.shared).extend_from_within(range.start as usize..range.end as usize);
                        range.start = end;
                    }
                    self.shared.push(value);
                    range.end = self.shared.len() as u32;
                }
            }
            self.variables[state] = Some(range.clone());
        }
        range
    }

    fn variables_of_object(&mut self, graph: &Graph, state: ObjectState) -> Range<u32> {
        let read = || {
            let start = self.shared.len() as u32;
            let values = graph.object_states[state].values();
            (self.shared).extend(values.filter(|&value| is_variable(graph, value)));
            start..self.shared.len() as u32
        };
        self.object_variables[state]
            .get_or_insert_with(read)
            .clone()
    }

    fn part(&self, range: &Range<u32>) -> &[Value] {
        &self.shared[range.start as usize..range.end as usize]
    }

    /// The variables that `snapshot` mentions, some of them more than once.
    fn mentioned(&mut self, graph: &Graph, snapshot: Snapshot) -> SmallVec<[Value; 64]> {
        let snapshot = &graph.snapshots[snapshot];
        let variables = self.variables_of(graph, snapshot.frame_state);
        let mut values = SmallVec::from_slice(self.part(&variables));
        for &object in &snapshot.objects {
            let variables = self.variables_of_object(graph, object);
            self.part(&variables)
                .iter()
                .for_each(|&value| values.push(value));
        }
        values
    }
}

impl Selector<'_> {
    pub(super) fn snapshot_of(&self, inst: Inst) -> Result<Snapshot, Error> {
        self.graph.insts[inst]
            .snapshot
            .ok_or_else(|| Error::Malformed(format!("{inst} has no snapshot")))
    }

    /// A new stop. `known` is a condition, and what it must be for the stop to be reached.
    pub(super) fn stop(
        &mut self,
        site: SiteKind,
        snapshot: Snapshot,
        known: Option<(Value, bool)>,
    ) -> Stop {
        let mut values = self.stops.mentioned(self.graph, snapshot);
        if let SiteKind::Call(call) = site {
            values.extend_from_slice(&self.graph.insts[call].results);
        }
        values.sort_unstable();
        values.dedup();
        let start = self.function.recorded.len() as u32;
        for &value in &values {
            let recorded = match (known, site) {
                (Some((condition, truth)), _) if condition == value => Recorded {
                    origin: Origin::Zero,
                    kind: Kind::HALF,
                    addend: truth.into(),
                },
                (_, SiteKind::Call(call)) if let Some(result) = self.result_of(call, value) => {
                    result
                }
                _ => self.record(value),
            };
            self.function.recorded.push(recorded);
        }
        self.stops.values.extend_from_slice(&values);
        self.stops.sites.push((site, snapshot));
        self.function
            .stops
            .push(start..self.function.recorded.len() as u32);
        self.function.stops.len() as Stop - 1
    }

    fn result_of(&self, call: Inst, value: Value) -> Option<Recorded> {
        let data = &self.graph.insts[call];
        let index = data.results.iter().position(|&result| result == value)?;
        let origin = match data.op {
            Op::CallGuest => Origin::Result(index as u8),
            _ => Origin::StackWord(8 * index as i32),
        };
        Some(Recorded {
            origin,
            kind: self.kinds.of(value),
            addend: 0,
        })
    }

    fn record(&mut self, value: Value) -> Recorded {
        if let Some(addend) = self.stack_offset(value) {
            return Recorded {
                origin: Origin::Stack,
                kind: Kind::UNKNOWN,
                addend,
            };
        }
        let (base, addend) = match self.without_offsets(value, 0) {
            (base, addend) if is_variable(self.graph, base) => (base, addend),
            _ => (value, 0),
        };
        Recorded {
            origin: Origin::Register(self.demand(base)),
            kind: self.kinds.of(base),
            addend,
        }
    }
}

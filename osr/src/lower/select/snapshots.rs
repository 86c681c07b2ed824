//! Recording the values of snapshots.
//!
//! Invariant: recording a value costs no instruction if that can be helped. Constants are left to
//! the graph, an address is its base plus a constant, and a float stays where it is.

use super::{Error, Selector, SiteKind};
use cranelift_entity::SecondaryMap;
use perigord_pe::graph::{Def, FrameState, Graph, Inst, Op, Snapshot, Storage, Value};
use perigord_x64::Kind;
use perigord_x64::ir::{Origin, Recorded, Stop};
use std::ops::Range;

/// What the stops of a function stand for.
#[derive(Default)]
pub(in crate::lower) struct Stops {
    /// One for each stop.
    pub sites: Vec<(SiteKind, Snapshot)>,
    /// One for each recorded value; ascending within a stop.
    pub values: Vec<Value>,
    /// The part of `shared` that holds the variables of each frame state and its callers.
    variables: SecondaryMap<FrameState, Option<Range<usize>>>,
    shared: Vec<Value>,
}

fn is_variable(graph: &Graph, value: Value) -> bool {
    matches!(graph.values[value].def, Def::Param(_) | Def::Result(_))
}

impl Stops {
    /// Frame states are deep and widely shared, so each is read once.
    fn variables_of(&mut self, graph: &Graph, innermost: FrameState) -> Range<usize> {
        let chain =
            std::iter::successors(Some(innermost), |&state| graph.frame_states[state].caller);
        let unread: Vec<FrameState> = chain
            .take_while(|&state| self.variables[state].is_none())
            .collect();
        for &state in unread.iter().rev() {
            let data = &graph.frame_states[state];
            let mut range = data
                .caller
                .and_then(|caller| self.variables[caller].clone())
                .unwrap_or(0..0);
            let mut own = data
                .registers
                .iter()
                .map(|&(_, value)| value)
                .filter(|&value| is_variable(graph, value))
                .peekable();
            if own.peek().is_some() && range.end != self.shared.len() {
                let start = self.shared.len();
                self.shared.extend_from_within(range);
                range = start..self.shared.len();
            }
            for value in own {
                self.shared.push(value);
                range.end += 1;
            }
            self.variables[state] = Some(range);
        }
        self.variables[innermost].clone().expect("it has been read")
    }

    fn mentioned(&mut self, graph: &Graph, snapshot: Snapshot) -> Vec<Value> {
        let snapshot = &graph.snapshots[snapshot];
        let variables = self.variables_of(graph, snapshot.frame_state);
        let mut values = self.shared[variables].to_vec();
        for &object in &snapshot.objects {
            let object = &graph.object_states[object];
            let place = if let Storage::At(address) = object.storage {
                Some(address)
            } else {
                None
            };
            let fields = object.fields.iter().map(|&(_, value)| value);
            values.extend(
                fields
                    .chain(place)
                    .filter(|&value| is_variable(graph, value)),
            );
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
            values.extend(&self.graph.insts[call].results);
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
        self.stops.values.extend(values);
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

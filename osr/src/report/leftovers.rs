//! The calls, allocations and generic nodes that are left in optimised code.

use super::{Place, SourceMap, types};
use crate::Subject;
use perigord::Generality;
use perigord::heap::HeapState;
use perigord::hook::{Unit, type_name_of};
use perigord_pe::cfg::Cfg;
use perigord_pe::graph::{Graph, InstData, Op, Terminator};
use std::fmt;

/// Something costly in compiled code. Displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leftover {
    /// What it is.
    pub kind: LeftoverKind,
    /// Where it comes from.
    pub place: Place,
    /// Whether it is inside a loop of the compiled code.
    pub is_in_loop: bool,
    /// Whether every iteration of that loop, or else nearly every run of the code, passes it.
    pub is_unconditional: bool,
}

/// A sort of [`Leftover`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeftoverKind {
    /// A call of this Rust function.
    NativeCall(&'static str),
    /// An allocation of this Rust type, which escapes.
    Allocation(&'static str),
    /// A call of this guest function that was not inlined.
    GuestCall(Subject),
    /// A guest call whose callee is not known.
    GenericCall,
    /// A node that covers several cases, or the general one. It has these states.
    GenericNode(String),
}

impl fmt::Display for LeftoverKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LeftoverKind::NativeCall(name) => write!(formatter, "native call of {name}"),
            LeftoverKind::Allocation(name) => {
                write!(formatter, "allocation of {}", types::short_type_name(name))
            }
            LeftoverKind::GuestCall(callee) => write!(formatter, "call of {callee}"),
            LeftoverKind::GenericCall => formatter.write_str("generic call"),
            LeftoverKind::GenericNode(states) => write!(formatter, "generic node with {states}"),
        }
    }
}

impl fmt::Display for Leftover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = match (self.is_in_loop, self.is_unconditional) {
            (true, true) => "every iteration",
            (true, false) => "some iterations",
            (false, true) => "every run",
            (false, false) => "some runs",
        };
        write!(formatter, "{}, on {when}, in {}", self.kind, self.place)
    }
}

/// Must run on the engine's thread, while the graph's constants are alive.
pub(super) fn find(graph: &Graph, cfg: &Cfg, map: &SourceMap) -> Vec<Leftover> {
    let frequencies = cfg.frequencies(graph);
    let mut found = Vec::new();
    // For each node, the hottest place that has code of it.
    let mut heat = vec![(false, false); map.nodes.len()];
    for &block in &cfg.order {
        let data = &graph.blocks[block];
        if matches!(data.terminator, Terminator::Deoptimize(..)) {
            continue;
        }
        let (is_in_loop, is_unconditional) = match cfg.loop_of(block) {
            Some(inner) => (true, cfg.is_on_every_iteration(block, inner)),
            None => (false, frequencies[block] > 0.9),
        };
        for inst in data.insts.iter().map(|&inst| &graph.insts[inst]) {
            let node = map.node_of(inst.origin);
            heat[node] = heat[node].max((is_in_loop, is_unconditional));
            let Some(kind) = classify(graph, inst) else {
                continue;
            };
            let mut place = map.place(inst.origin);
            if kind == LeftoverKind::GenericCall && map.is_cached_call(inst.origin) {
                place.generality = Some(Generality::ManyCallees);
            }
            found.push(Leftover {
                kind,
                place,
                is_in_loop,
                is_unconditional,
            });
        }
    }
    let reached = map.reached_nodes();
    for (index, node) in map.nodes.iter().enumerate() {
        if let (Some(_), Some(origin)) = (node.generality, reached[index]) {
            found.push(Leftover {
                kind: LeftoverKind::GenericNode(node.states.trim_start().into()),
                place: Place {
                    method: None,
                    through: None,
                    native_call: None,
                    ..map.place(origin)
                },
                is_in_loop: heat[index].0,
                is_unconditional: heat[index].1,
            });
        }
    }
    // Peeling and inlining make copies, of which the hottest stands for all.
    found.sort_by_key(|leftover| (!leftover.is_in_loop, !leftover.is_unconditional));
    let mut seen = hashbrown::HashSet::new();
    found.retain(|leftover| seen.insert(format!("{} {}", leftover.kind, leftover.place)));
    found
}

#[allow(unsafe_code)]
fn classify(graph: &Graph, inst: &InstData) -> Option<LeftoverKind> {
    Some(match inst.op {
        Op::CallNative(function) => LeftoverKind::NativeCall(function.name),
        // SAFETY: a twin's allocation has the header of a type.
        Op::Allocate(header) => LeftoverKind::Allocation(unsafe { type_name_of(header) }),
        Op::CallGuest => match graph
            .constant(inst.args[1])
            .filter(|&it| HeapState::current().is_object(it as usize))
        {
            Some(callee) => {
                // SAFETY: this operand is a unit, and as a constant it is alive.
                LeftoverKind::GuestCall(Subject::of(unsafe { &*(callee as *const Unit) }, false))
            }
            None => LeftoverKind::GenericCall,
        },
        _ => return None,
    })
}

//! The write that has made compiled code wrong.

use super::source_map::own_location;
use super::types;
use crate::code::Code;
use crate::compilation::on_own_stack;
use crate::host;
use crate::runtime::Runtime;
use perigord::heap::HeapState;
use perigord::hook::CellWrite;
use perigord::{Location, State, walk_tree};
use std::ops::RangeInclusive;

/// A write to a cell that code had folded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What sort of cell it is.
    pub cell: ChangedCell,
    /// Tells it from other cells, while it lives.
    pub address: usize,
    /// The Rust type of the heap object that holds it.
    pub holder: Option<String>,
    /// The node that has changed, or else the code that wrote the cell. The interpreter knows that
    /// only as far as the language has recorded it, and compiled code only while a profile is taken.
    pub location: Option<Location>,
}

/// A sort of cell, and how it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangedCell {
    /// A `State` in one of the code's own nodes.
    NodeState,
    /// Any other `State`.
    State,
    /// An `Assumption`, which ends once.
    Assumption,
    /// A `Stable`, by its first `set`. It never folds again.
    Stable,
    /// A `Stable`, by `initialize` or `define`. It goes on folding.
    InitializedStable,
}

impl Change {
    pub(crate) fn new(runtime: &Runtime, code: &Code, address: usize, write: CellWrite) -> Change {
        let holder = types::type_holding(address);
        let start = HeapState::current().cell_containing(address);
        let start = start.filter(|_| write == CellWrite::State);
        let node = start.and_then(|start| node_in(code, start..=address));
        // An assumption is a cell with one `State` in it.
        let assumption = types::short_type_name(std::any::type_name::<State<bool>>());
        let cell = match write {
            CellWrite::State if node.is_some() => ChangedCell::NodeState,
            CellWrite::State if holder.as_ref() == Some(&assumption) => ChangedCell::Assumption,
            CellWrite::State => ChangedCell::State,
            CellWrite::Stable => ChangedCell::Stable,
            CellWrite::Initialization => ChangedCell::InitializedStable,
        };
        let in_compiled_code = || {
            runtime
                .sampler
                .as_ref()?
                .native_caller(&runtime.registry)?
                .location
        };
        Change {
            cell,
            address,
            holder,
            location: node
                .flatten()
                .or_else(host::interpreted_location)
                .or_else(in_compiled_code),
        }
    }
}

/// If one of the nodes of `code` starts in `range`, where in the source it is.
fn node_in(code: &Code, range: RangeInclusive<usize>) -> Option<Option<Location>> {
    if let Some(map) = code.summary.source_map.get() {
        return map.last_node_in(&range).map(|node| node.location.clone());
    }
    let mut found: Option<Option<Location>> = None;
    let search = || {
        walk_tree((code.unit.class.tree)(&code.unit), &mut |node| {
            if range.contains(&std::ptr::from_ref(node).addr()) {
                let location = code.function().and_then(|it| own_location(node, it));
                found = Some(location.or(found.take().flatten()));
            }
        });
    };
    on_own_stack(search).ok()?;
    found
}

//! Evaluating for a tool, in a language whose variables all live in slots.

use crate::cell::Stable;
use crate::execution::frame::Frame;
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::{Array, Gc, Trace};
use crate::node::{Children, Node};
use perigord_macros::lift;

/// The body of a function from [`Inspect::compile`](super::Inspect::compile) whose first slots stand
/// for the variables that it was given. Implement the language's trait for it with
/// [`WithCells::around`].
#[derive(Node, Trace)]
pub struct WithCells<L: Language, C: Children + Trace + 'static> {
    cells: Gc<Array<Gc<Stable<L::Value>>>>,
    #[child]
    child: C,
}

impl<L: Language, C: Children + Trace + 'static> WithCells<L, C> {
    /// `child`, which has these variables in its first slots.
    pub fn new(child: C, variables: &[(&str, Gc<Stable<L::Value>>)]) -> Self {
        let cells = Array::of(variables.iter().map(|(_, cell)| *cell));
        WithCells { cells, child }
    }
}

#[lift]
impl<L: Language, C: Children + Trace + 'static> WithCells<L, C> {
    /// Copies the cells to their slots, has `run` run the child, and copies them back.
    #[inline(always)]
    pub fn around(
        &self,
        frame: &Frame<L>,
        run: impl FnOnce(&C) -> Result<L::Value, Unwind>,
    ) -> Result<L::Value, Unwind> {
        #[explode]
        for (slot, cell) in self.cells.iter().enumerate() {
            frame.set(slot as u32, cell.get());
        }
        let outcome = run(&self.child);
        #[explode]
        for (slot, cell) in self.cells.iter().enumerate() {
            cell.set(frame.get(slot as u32));
        }
        outcome
    }
}

//! Moving the results of one call into several locals.

use super::{Frame, Operand, Statement};
use crate::value::{HasResults, Res, Value};
use perigord::{Array, BranchProfile, Gc, New, Node, State, Trace, deoptimize, lift};

/// `a, b = f()`, where each target is a local that is not captured.
#[derive(New, Node, Trace)]
pub struct Unpack {
    /// Gives all its results.
    #[child]
    value: Operand,
    /// The slot for each result. No two are the same.
    slots: Gc<Array<u32>>,
    /// How many results there were when there first were several, or zero.
    #[state]
    usual_count: State<usize>,
    #[state]
    sees_fewer: BranchProfile,
    #[state]
    sees_other_count: BranchProfile,
}

#[lift]
impl Statement for Unpack {
    fn run(&self, frame: &Frame) -> Res<()> {
        let results = self.value.get(frame)?;
        let Value::Many(values) = results else {
            self.sees_fewer.exclude_until_entered();
            self.fill(frame, &[results.first()]);
            return Ok(());
        };
        let (values, usual_count) = (values.as_slice(), self.usual_count.get());
        if values.len() == usual_count {
            self.fill(frame, &values[..usual_count]);
        } else {
            self.fill_unusual(frame, values);
        }
        Ok(())
    }
}

#[lift]
impl Unpack {
    #[inline(always)]
    fn fill(&self, frame: &Frame, values: &[Value]) {
        #[explode]
        for (index, slot) in self.slots.iter().enumerate() {
            frame.set(*slot, values.get(index).copied().unwrap_or(Value::Nil));
        }
    }

    #[inline(never)]
    fn fill_unusual(&self, frame: &Frame, values: &[Value]) {
        if self.usual_count.get() == 0 {
            deoptimize();
            self.record(values.len());
        } else {
            self.sees_other_count.exclude_until_entered();
        }
        self.fill(frame, values);
    }

    #[cold]
    #[boundary(writes)]
    fn record(&self, count: usize) {
        self.usual_count.set(count);
    }
}

//! Moving the results of one call into several locals.

use super::dispatch::LazyDispatch;
use super::{Frame, Operand, Slots, Statement};
use crate::state::{Event, Role};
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

/// The `f(object)` of `for ... in f(object)`, which makes no list of results if `f` is `pairs` or
/// `ipairs`.
#[derive(New, Node, Trace)]
pub struct OpenTraversal {
    #[child]
    callee: Operand,
    #[child]
    object: Operand,
    /// The loop's iterator, state, control value and closing value.
    state: Slots,
    site: u64,
    #[state]
    calls: BranchProfile,
    #[state]
    dispatch: LazyDispatch,
}

#[lift]
impl Statement for OpenTraversal {
    fn run(&self, frame: &Frame) -> Res<()> {
        let (callee, object) = (self.callee.get(frame)?, self.object.get(frame)?);
        if let Value::Function(function) = callee {
            let role = function.target().root().role;
            if role == Role::Ipairs {
                self.open(frame, function.upvalue(0).get(), object, Value::Int(0));
                return Ok(());
            } else if role == Role::Pairs
                && let Value::Table(table) = object
                && table.lacks(Event::Pairs)
            {
                self.open(frame, function.upvalue(0).get(), object, Value::Nil);
                return Ok(());
            }
        }
        self.call(frame, callee, object)
    }
}

#[lift]
impl OpenTraversal {
    #[inline(always)]
    fn open(&self, frame: &Frame, iterator: Value, state: Value, control: Value) {
        let first = self.state.start;
        frame.set(first, iterator);
        frame.set(first + 1, state);
        frame.set(first + 2, control);
        frame.set(first + 3, Value::Nil);
    }

    #[inline(never)]
    fn call(&self, frame: &Frame, callee: Value, object: Value) -> Res<()> {
        self.calls.exclude_until_entered();
        frame.set_site(self.site);
        let results = self.dispatch.get().call(frame, &[callee, object])?;
        #[explode]
        for slot in self.state.start..self.state.end {
            frame.set(slot, results.nth((slot - self.state.start) as usize));
        }
        Ok(())
    }
}

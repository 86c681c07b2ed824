//! One step of `table.sort`, as a function of its own, so that the comparison compiles into it.

use crate::library::library_state;
use crate::nodes::dispatch::Dispatch;
use crate::nodes::{Expr, Frame};
use crate::runtime::{error, index, order, set_index};
use crate::state::{Event, Lua, Role, Root};
use crate::value::{Function, Res, Value};
use perigord::{
    BranchProfile, CallTarget, Gc, Node, TagProfile, Trace, Unwind, boundary, lift, poll,
};
use perigord_runtime::list::{ReadElement, WriteElement};

/// Splits ranges of one list by one comparison.
#[derive(Clone, Copy)]
pub(super) struct Splitter {
    target: Gc<CallTarget<Lua>>,
    list: Value,
    comparison: Value,
}

impl Splitter {
    /// Each function definition has its own copy of the step. `None` compares with `<`.
    pub fn new(list: Value, comparison: Option<Function>) -> Splitter {
        let (state, prototype) = (library_state(), comparison.and_then(Function::prototype));
        let shared = &state.partition;
        let place = prototype.as_ref().map_or(shared, |it| &it.partition);
        let new = || {
            let target = Root::builtin(Partition::default(), Role::Step, None);
            target.info().set_alias("table.sort");
            target
        };
        let target = place.get().unwrap_or_else(new);
        place.set(Some(target));
        Splitter {
            target,
            list,
            comparison: comparison.into(),
        }
    }

    /// Splits `low..=high` around the median of three, and gives that element's final place. Three
    /// elements or fewer are sorted instead.
    pub fn split(self, low: i64, high: i64) -> Res<Option<i64>> {
        let call = [
            self.comparison,
            self.list,
            Value::Int(low),
            Value::Int(high),
        ];
        Ok(self.target.call(&call)?.to_integer())
    }
}

/// Its arguments are the comparison, the list and the two ends of a range.
#[derive(Default, Node, Trace)]
struct Partition {
    #[child]
    dispatch: Dispatch,
    #[state]
    reads: ReadElement<Value>,
    #[state]
    writes: WriteElement<Value>,
    #[state]
    usual: TagProfile,
    #[state]
    uses_operator: BranchProfile,
    #[state]
    leaves_array: BranchProfile,
    #[state]
    is_invalid: BranchProfile,
}

#[lift]
impl Expr for Partition {
    fn execute(&self, frame: &Frame) -> Res {
        let (Value::Int(low), Value::Int(high)) = (frame.argument(2), frame.argument(3)) else {
            unreachable!()
        };
        let middle = (low + high) >> 1;
        self.order_pair(frame, low, high)?;
        if middle > low && !self.order_pair(frame, low, middle)? {
            self.order_pair(frame, middle, high)?;
        }
        if high - low <= 2 {
            return Ok(Value::Nil);
        }
        Ok(Value::Int(self.partition(frame, low, middle, high)?))
    }
}

#[lift]
impl Partition {
    /// The ends are already in order with the element at `middle`, so a scan that passes one proves
    /// the order invalid.
    fn partition(&self, frame: &Frame, low: i64, middle: i64, high: i64) -> Res<i64> {
        let (pivot, parked) = (self.get(frame, middle)?, high - 1);
        self.swap(frame, middle, parked)?;
        let (mut left, mut right) = (low + 1, parked - 1);
        loop {
            while self.precedes(frame, self.get(frame, left)?, pivot)? {
                if left == parked {
                    return Err(self.refuse());
                }
                left += 1;
            }
            while self.precedes(frame, pivot, self.get(frame, right)?)? {
                if right < left {
                    return Err(self.refuse());
                }
                right -= 1;
            }
            if right < left {
                break;
            }
            self.swap(frame, left, right)?;
            left += 1;
            right -= 1;
        }
        self.swap(frame, parked, left)?;
        Ok(left)
    }

    /// Swaps the two elements if the one at `late` must come first, and tells whether it did.
    fn order_pair(&self, frame: &Frame, early: i64, late: i64) -> Res<bool> {
        let (first, second) = (self.get(frame, early)?, self.get(frame, late)?);
        let is_inverted = self.precedes(frame, second, first)?;
        if is_inverted {
            self.set(frame, early, second)?;
            self.set(frame, late, first)?;
        }
        Ok(is_inverted)
    }

    #[inline]
    fn swap(&self, frame: &Frame, early: i64, late: i64) -> Res<()> {
        let (first, second) = (self.get(frame, early)?, self.get(frame, late)?);
        self.set(frame, early, second)?;
        self.set(frame, late, first)
    }

    #[inline]
    fn precedes(&self, frame: &Frame, left: Value, right: Value) -> Res<bool> {
        poll()?;
        let comparison = frame.argument(0);
        if comparison.is_nil() {
            self.uses_operator.enter();
            return order(Event::Less, left, right);
        }
        let results = self.dispatch.start(&[comparison, left, right])?;
        Ok(self.dispatch.finish_first(frame, results)?.is_truthy())
    }

    #[inline]
    fn get(&self, frame: &Frame, key: i64) -> Res {
        if let Value::Table(table) = frame.argument(1)
            && let Some(element) = self.reads.read(table.array(), key as usize - 1)
            && self.usual.profile(element) != Value::Nil.tag()
        {
            return Ok(element);
        }
        self.leaves_array.enter();
        index(frame.argument(1), Value::Int(key))
    }

    #[inline]
    fn set(&self, frame: &Frame, key: i64, value: Value) -> Res<()> {
        if let Value::Table(table) = frame.argument(1) {
            let (array, offset) = (table.array(), key as usize - 1);
            let is_present = matches!(self.reads.read(array, offset), Some(old) if !old.is_nil());
            if is_present && self.writes.write(array, offset, value) {
                return Ok(());
            }
        }
        self.leaves_array.enter();
        set_index(frame.argument(1), Value::Int(key), value)
    }

    fn refuse(&self) -> Unwind {
        self.is_invalid.enter();
        invalid_order()
    }
}

#[boundary]
fn invalid_order() -> Unwind {
    error("invalid order function for sorting")
}

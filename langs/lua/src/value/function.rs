//! Functions, and the boxes in which they share variables.

use super::Value;
use crate::state::{Lua, Prototype};
use perigord::{CallTarget, Gc, Lift, Stable, State, Trace, lift};
use perigord_runtime::call::Closure;

/// A box for a captured variable, or for a field that compiled code should fold.
pub type Upvalue = Stable<Value>;

/// A closure or a builtin: code, and its upvalues. A call passes it as argument 0. Each upvalue is a
/// `State` because `debug.upvaluejoin` can replace it.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Function(Closure<Lua, State<Gc<Upvalue>>>);

#[lift]
impl Function {
    /// A closure of `target` over `count` boxes.
    #[inline(always)]
    pub fn close_over(
        target: Gc<CallTarget<Lua>>,
        count: usize,
        upvalue: impl Fn(usize) -> Gc<Upvalue>,
    ) -> Function {
        Function(Closure::from_fn(target, count, |index| {
            State::new(upvalue(index))
        }))
    }

    /// Its code.
    #[inline(always)]
    pub fn target(self) -> Gc<CallTarget<Lua>> {
        self.0.target()
    }

    /// The box of the upvalue with this index, counted from 0.
    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Gc<Upvalue> {
        self.0.captures()[index].get()
    }

    /// Whether both are the same closure.
    #[inline(always)]
    pub fn is(self, other: Function) -> bool {
        self.0.is(other.0)
    }
}

impl Function {
    /// A closure of `target` over new boxes.
    pub fn with_values(target: Gc<CallTarget<Lua>>, upvalues: &[Value]) -> Function {
        Function::close_over(target, upvalues.len(), |index| {
            Gc::new(Upvalue::new(upvalues[index]))
        })
    }

    /// How many upvalues it has.
    pub fn upvalue_count(self) -> usize {
        self.0.captures().len()
    }

    /// Makes it use another box.
    pub fn join_upvalue(self, index: usize, upvalue: Gc<Upvalue>) {
        if let Some(prototype) = self.prototype() {
            prototype.upvalues[index].generalize();
        }
        self.0.captures()[index].set(upvalue);
    }

    /// Its definition, unless it is a builtin.
    pub fn prototype(self) -> Option<Gc<Prototype>> {
        self.target().root().prototype
    }
}

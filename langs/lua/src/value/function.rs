//! Functions, and the boxes in which they share variables.

use super::{Res, Value};
use crate::nodes::{Inline, Root};
use crate::runtime::{Arguments, Lua, Prototype, lua};
use perigord::{CallTarget, Gc, Lift, Stable, State, Tailed, Trace, lift};

/// A builtin.
pub type Native = fn(Arguments) -> Res;

/// A box for a captured variable, or for a field that compiled code should fold.
pub type Upvalue = Stable<Value>;

type Contents = Tailed<Gc<CallTarget<Lua>>, State<Gc<Upvalue>>>;

/// A closure or a builtin: code, and its upvalues. A call passes it as argument 0.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Function(Gc<Contents>);

#[lift]
impl Function {
    /// A closure of `target` over `count` boxes.
    #[inline(always)]
    pub fn close_over(
        target: Gc<CallTarget<Lua>>,
        count: usize,
        upvalue: impl Fn(usize) -> Gc<Upvalue>,
    ) -> Function {
        Function(Tailed::from_fn(target, count, |index| {
            State::new(upvalue(index))
        }))
    }

    /// Its code.
    #[inline(always)]
    pub fn target(self) -> Gc<CallTarget<Lua>> {
        self.0.head
    }

    /// The box of the upvalue with this index, counted from 0.
    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Gc<Upvalue> {
        self.0[index].get()
    }

    /// Whether both are the same closure.
    #[inline(always)]
    pub fn is(self, other: Function) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }
}

impl Function {
    /// A builtin.
    pub fn native(run: Native) -> Function {
        Function::with_values(Root::native(run, None), &[])
    }

    /// A builtin with a fast path. Each call site gets its own node from `inline`, and calls `run`
    /// only when that declines.
    pub fn with_inline(run: Native, inline: fn() -> Gc<dyn Inline>) -> Function {
        Function::with_values(Root::native(run, Some(inline)), &[])
    }

    /// A builtin with state, which it reaches through [`Arguments::upvalue`].
    pub fn closure(run: Native, upvalues: &[Value]) -> Function {
        Function::with_values(lua().shared_target(run), upvalues)
    }

    /// A closure of `target` over new boxes.
    pub fn with_values(target: Gc<CallTarget<Lua>>, upvalues: &[Value]) -> Function {
        Function::close_over(target, upvalues.len(), |index| {
            Gc::new(Upvalue::new(upvalues[index]))
        })
    }

    /// How many upvalues it has.
    pub fn upvalue_count(self) -> usize {
        self.0.len()
    }

    /// Makes it use another box.
    pub fn join_upvalue(self, index: usize, upvalue: Gc<Upvalue>) {
        if let Some(prototype) = self.prototype() {
            prototype.upvalues[index].multiply();
        }
        self.0[index].set(upvalue);
    }

    /// Its definition, unless it is a builtin.
    pub fn prototype(self) -> Option<Gc<Prototype>> {
        self.target().root().prototype
    }
}

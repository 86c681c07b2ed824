//! Captured variables, and the closures that capture them.
//!
//! The slot of a captured local holds its box.

use super::{Expr, Frame, Statement};
use crate::runtime::{Lua, Variable};
use crate::value::{Function, Res, Upvalue, Value};
use perigord::{Array, CallTarget, Gc, Node, Trace, lift};

/// A variable that lives in a box.
#[derive(Clone, Copy, Node, Trace)]
pub struct Captured {
    /// Its declaration.
    pub variable: Gc<Variable>,
    /// Whether it is a local of this function, and no upvalue.
    pub is_local: bool,
    /// Its slot, or its index among the upvalues.
    pub index: u32,
}

#[lift]
impl Captured {
    #[inline(always)]
    fn upvalue(&self, frame: &Frame) -> Gc<Upvalue> {
        if let Some(constant) = self.variable.constant() {
            constant
        } else if self.is_local {
            let Value::Boxed(boxed) = frame.get(self.index) else {
                unreachable!()
            };
            boxed
        } else {
            let Value::Function(running) = frame.argument(0) else {
                unreachable!()
            };
            running.upvalue(self.index as usize)
        }
    }

    /// Gives a local a new box.
    #[inline(always)]
    pub fn declare(&self, frame: &Frame, value: Value) {
        let boxed = Gc::new(Upvalue::new(value));
        self.variable.instantiate(boxed);
        frame.set(self.index, Value::Boxed(boxed));
    }

    /// Assigns to it.
    #[inline(always)]
    pub fn assign(&self, frame: &Frame, value: Value) {
        let boxed = self.upvalue(frame);
        if self.variable.is_single() {
            boxed.define(value);
        } else {
            boxed.set(value);
        }
    }
}

#[lift]
impl Expr for Captured {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(self.upvalue(frame).get())
    }
}

/// Moves a parameter or a loop variable into a box.
#[derive(Node, Trace)]
pub struct Capture(pub Captured);

#[lift]
impl Statement for Capture {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.0.declare(frame, frame.get(self.0.index));
        Ok(())
    }
}

/// `function ... end`.
#[derive(Node, Trace)]
pub struct Closure {
    /// Its code.
    pub target: Gc<CallTarget<Lua>>,
    /// Its upvalues.
    pub captures: Gc<Array<Captured>>,
}

#[lift]
impl Expr for Closure {
    fn execute(&self, frame: &Frame) -> Res {
        let captures = self.captures;
        let closure = Function::close_over(self.target, captures.len(), |index| {
            captures[index].upvalue(frame)
        });
        Ok(Value::Function(closure))
    }
}

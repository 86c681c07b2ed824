//! Captured variables, and the closures that capture them.
//!
//! Every captured variable lives in a box, because the `debug` library can assign to any of them.

use super::{Expr, Frame, Statement};
use crate::state::Lua;
use crate::value::{Function, Res, Value};
use perigord::{Array, CallTarget, Gc, Node, Trace, lift};
use perigord_runtime::variable::CellVariable;

/// A variable that lives in a box.
pub type Captured = CellVariable<Value>;

#[lift]
impl Expr for Captured {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(self.cell(frame).get())
    }
}

/// Moves a parameter or a loop variable into a box.
#[derive(Node, Trace)]
pub struct Capture(pub Captured);

#[lift]
impl Statement for Capture {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.0.declare_in_place(frame);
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
            captures[index].cell(frame)
        });
        Ok(Value::Function(closure))
    }
}

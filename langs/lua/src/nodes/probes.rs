//! The nodes around probes. No tree has one until an instrument or a hook asks for it.

use super::{Expr, Frame, Operand, Statement};
use crate::state::{Lua, Probe};
use crate::value::{Res, Value};
use perigord::instrument::Probed;
use perigord::{Gc, Node, Trace, lift};

#[lift]
impl Statement for Probed<Lua, Gc<dyn Statement>> {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.around(frame, |child| child.run(frame).map(|()| Value::Nil))?;
        Ok(())
    }
}

#[lift]
impl Expr for Probed<Lua, Operand> {
    fn execute(&self, frame: &Frame) -> Res {
        self.around(frame, |child| child.get(frame))
    }
}

/// A probe as a statement that does nothing else.
#[derive(Node, Trace)]
pub struct Pass(pub Gc<Probe>);

#[lift]
impl Statement for Pass {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.0.enter(frame)
    }
}

/// Enters a probe when an expression has been evaluated, and gives all that the expression does.
#[derive(Node, Trace)]
pub struct Followed(#[child] pub Operand, pub Gc<Probe>);

#[lift]
impl Expr for Followed {
    fn execute(&self, frame: &Frame) -> Res {
        let value = self.0.get(frame)?;
        self.1.enter(frame)?;
        Ok(value)
    }
}

//! The node of the binary operators. It specialises itself to the operands that it meets.

use super::language::{Value, fail};
use super::nodes::{Child, Expr, Frame, Outcome};
use super::operators::{Operator, to_float};
use perigord::{Node, Span, Trace, lift, specialize};

#[derive(Node, Trace)]
pub struct Binary {
    pub operator: Operator,
    #[child]
    pub operands: [Child; 2],
    #[state]
    pub cases: Cases,
    pub span: Span,
}

#[lift]
impl Expr for Binary {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let [left, right] = &self.operands;
        self.apply(left.evaluate(frame)?, right.evaluate(frame)?)
    }
}

#[specialize(pub Cases)]
impl Binary {
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (left, right) {
            #[case(integers)]
            (Value::Int(a), Value::Int(b)) if let Some(n) = self.operator.on_integers(a, b) => {
                Ok(Value::Int(n))
            }
            #[case(floats)]
            _ if let (Some(a), Some(b)) = (to_float(left), to_float(right)) => {
                Ok(self.operator.on_floats(a, b))
            }
            _ => Err(fail(self.span, "expected numbers")),
        }
    }
}

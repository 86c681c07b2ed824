//! Variables, blocks, branches, arrays and builtins.

use super::language::{Tiny, Value, fail};
use perigord::{Array, ConditionProfile, Gc, Lift, Node, Span, Trace, Unwind};
use perigord::{boundary, deoptimize, lift, write_output};

pub type Frame = perigord::Frame<Tiny>;
pub type Outcome = Result<Value, Unwind>;
pub type Child = Gc<dyn Expr>;

#[lift]
pub trait Expr: Node {
    fn evaluate(&self, frame: &Frame) -> Outcome;
}

#[derive(Node, Trace)]
pub struct Constant(pub Value);

#[lift]
impl Expr for Constant {
    fn evaluate(&self, _frame: &Frame) -> Outcome {
        Ok(self.0)
    }
}

#[derive(Node, Trace)]
pub struct Read(pub u32);

#[lift]
impl Expr for Read {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Ok(frame.get(self.0))
    }
}

#[derive(Node, Trace)]
pub struct Write(pub u32, #[child] pub Child);

#[lift]
impl Expr for Write {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        frame.set(self.0, self.1.evaluate(frame)?);
        Ok(Value::Nil)
    }
}

#[derive(Node, Trace)]
pub struct Block(#[child] pub Gc<Array<Child>>);

#[lift]
impl Expr for Block {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let mut last = Value::Nil;
        #[explode]
        for statement in self.0.as_slice() {
            last = statement.evaluate(frame)?;
        }
        Ok(last)
    }
}

#[lift]
pub fn is_true(value: Value) -> bool {
    !matches!(value, Value::Nil | Value::Int(0))
}

#[derive(Node, Trace)]
pub struct If(#[child] pub [Child; 3], #[state] pub ConditionProfile);

#[lift]
impl Expr for If {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let ([condition, then, otherwise], outcomes) = (&self.0, &self.1);
        match outcomes.profile(is_true(condition.evaluate(frame)?)) {
            true => then.evaluate(frame),
            false => otherwise.evaluate(frame),
        }
    }
}

/// `array[index]`, or with a value `array[index] = value`.
#[derive(Node, Trace)]
pub struct Element {
    #[child]
    pub operands: [Child; 2],
    #[child]
    pub value: Option<Child>,
    pub span: Span,
}

#[lift]
impl Expr for Element {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let [array, index] = &self.operands;
        if let (Value::Array(array), Value::Int(index)) =
            (array.evaluate(frame)?, index.evaluate(frame)?)
            && let Some(element) = array.get(index as usize)
        {
            if let Some(value) = self.value {
                element.set(value.evaluate(frame)?);
            }
            return Ok(element.get());
        }
        deoptimize();
        Err(fail(self.span, "no such element"))
    }
}

#[derive(Clone, Copy, Lift, Trace)]
pub enum Operation {
    Array,
    Len,
    Print,
}

#[derive(Node, Trace)]
pub struct Builtin {
    pub operation: Operation,
    #[child]
    pub argument: Child,
    pub span: Span,
}

#[lift]
impl Expr for Builtin {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match (self.operation, self.argument.evaluate(frame)?) {
            (Operation::Array, Value::Int(len @ 0..=100_000_000)) => {
                Ok(Value::Array(Array::zeroed((), len as usize)))
            }
            (Operation::Len, Value::Array(array)) => Ok(Value::Int(array.len() as i64)),
            (Operation::Print, value) => print(value),
            _ => {
                deoptimize();
                Err(fail(self.span, "wrong argument"))
            }
        }
    }
}

#[boundary]
fn print(value: Value) -> Outcome {
    write_output(format!("{}\n", text_of(value)).as_bytes()).map(|()| Value::Nil)
}

pub fn text_of(value: Value) -> String {
    match value {
        Value::Nil => "nil".into(),
        Value::Int(number) => format!("{number}"),
        Value::Float(number) => format!("{number:?}"),
        Value::Array(array) => format!("array({})", array.len()),
    }
}

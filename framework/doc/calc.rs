use perigord::{CallTarget, Frame, FrameDescriptor, FunctionInfo, Gc, GuestError, Language};
use perigord::{Lift, Node, RootNode, Trace, Unwind, lift, throw};

#[derive(Clone, Copy, Debug, PartialEq, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
}

#[derive(Trace)]
pub struct Calc;

// SAFETY: no `Gc` is kept where the collector does not look.
unsafe impl Language for Calc {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Calc>(GuestError::new("stack overflow"))
    }
}

#[lift]
pub trait Expr: Node {
    fn evaluate(&self, frame: &Frame<Calc>) -> Result<Value, Unwind>;
}

#[derive(Node, Trace)]
pub struct Argument(pub usize);

#[lift]
impl Expr for Argument {
    fn evaluate(&self, frame: &Frame<Calc>) -> Result<Value, Unwind> {
        Ok(frame.argument(self.0))
    }
}

#[derive(Node, Trace)]
pub struct Body(#[child] Gc<dyn Expr>);

#[lift]
impl RootNode<Calc> for Body {
    fn execute(&self, frame: &Frame<Calc>) -> Result<Value, Unwind> {
        self.0.evaluate(frame)
    }
}

/// A function with one slot.
pub fn function(body: impl Expr) -> Gc<CallTarget<Calc>> {
    let info = FunctionInfo::new("f", None, FrameDescriptor::with_slots(1));
    CallTarget::new(info, Body(perigord::coerce!(Gc::new(body))))
}

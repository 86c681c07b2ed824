//! Functions and calls.

use super::language::{Tiny, fail};
use super::nodes::{Child, Expr, Frame, Outcome};
use perigord::{Array, CallTarget, Gc, IndirectCall, Node, RootNode, Span, State, Trace};
use perigord::{deoptimize, lift, with_values};

/// What a name stands for. A call may be parsed before the definition.
pub type Function = State<Option<Gc<CallTarget<Tiny>>>>;

/// The root of a function, whose parameters take the first slots.
#[derive(Node, Trace)]
pub struct Body {
    pub parameters: u32,
    #[child]
    pub block: Child,
}

#[lift]
impl RootNode<Tiny> for Body {
    fn execute(&self, frame: &Frame) -> Outcome {
        #[explode]
        for slot in 0..self.parameters {
            frame.set(slot, frame.take_argument(slot as usize));
        }
        self.block.evaluate(frame)
    }
}

#[derive(Node, Trace)]
pub struct Call {
    pub function: Gc<Function>,
    #[child]
    pub arguments: Gc<Array<Child>>,
    #[child]
    pub dispatch: IndirectCall<Tiny>,
    pub span: Span,
}

#[lift]
impl Expr for Call {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let Some(target) = self.function.get() else {
            deoptimize();
            return Err(fail(self.span, "no such function"));
        };
        with_values(
            self.arguments.len(),
            |index| self.arguments[index].evaluate(frame),
            |arguments| {
                frame.set_site(self.span.to_site());
                self.dispatch.call(target, arguments)
            },
        )
    }
}

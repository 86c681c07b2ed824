//! Functions and calls.

use super::control::RETURN;
use super::{Builtin, Expression, Frame, Operand, Outcome};
use crate::Sl;
use crate::runtime::errors::undefined_function;
use crate::runtime::{Function, Value};
use perigord::shape::Origin;
use perigord::{Array, CallTarget, Gc, Node, RootNode, Trace, Unwind};
use perigord::{deoptimize, lift, with_values};
use perigord_embed::HostCall;
use perigord_runtime::call::CallSite;

/// The root of a function. Its parameters take the first slots.
#[derive(Node, Trace)]
pub struct Body {
    #[child]
    pub body: Operand,
    pub parameters: u32,
    /// Whether the body reads the arguments itself.
    pub keeps_arguments: bool,
    /// Where a `return` that unwinds leaves its value.
    pub result_slot: u32,
    /// The builtin that it is, if that can run at a call site.
    pub inline: Option<Builtin>,
}

#[lift]
impl RootNode<Sl> for Body {
    #[inline(always)]
    fn execute(&self, frame: &Frame) -> Outcome {
        #[explode]
        for slot in 0..self.parameters {
            let argument = frame.arguments().get(slot as usize).copied();
            frame.set(slot, argument.unwrap_or(Value::Null));
        }
        if !self.keeps_arguments {
            frame.release_arguments(0);
        }
        match self.body.evaluate(frame) {
            Ok(result) => Ok(result),
            Err(_) if frame.catch(RETURN) => Ok(frame.get(self.result_slot)),
            Err(_) => Err(Unwind),
        }
    }
}

#[derive(Node, Trace)]
pub struct Call {
    #[child]
    pub callee: Operand,
    #[child]
    pub arguments: Gc<Array<Operand>>,
    #[child]
    pub dispatch: CallSite<Sl>,
    pub site: u64,
}

#[lift]
impl Expression for Call {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let callee = self.callee.evaluate(frame)?;
        with_values(
            self.arguments.len(),
            |index| self.arguments.as_slice()[index].evaluate(frame),
            |arguments| {
                frame.set_site(self.site);
                if let Value::Function(function) = callee
                    && let Some(target) = function.target.get()
                {
                    return self.dispatch.call(target, arguments);
                }
                deoptimize();
                Err(undefined_function(callee))
            },
        )
    }
}

/// The body of an embedder's function.
#[derive(Node, Trace)]
pub struct CallHost(pub Gc<dyn HostCall<Sl>>);

#[lift]
impl Expression for CallHost {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.0.call(frame.arguments())
    }
}

/// `new()`. While that is the builtin, its object has room for as many properties as earlier ones
/// from here came to have.
#[derive(Node, Trace)]
pub struct New {
    #[child]
    pub call: Operand,
    pub function: Gc<Function>,
    pub builtin: Gc<CallTarget<Sl>>,
    pub origin: Gc<Origin<Sl>>,
}

#[lift]
impl Expression for New {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self.function.target.get() {
            Some(target) if Gc::ptr_eq(target, self.builtin) => {
                Ok(Value::Object(Origin::create(self.origin, ())))
            }
            _ => self.call.evaluate(frame),
        }
    }
}

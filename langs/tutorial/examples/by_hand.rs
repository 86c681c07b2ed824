//! A tree built by hand, with no parser, whose loop moves into machine code in mid-run.
#![allow(unsafe_code)]

use perigord::{CallTarget, Engine, Frame, FrameDescriptor, FunctionInfo, GuestError, Language};
use perigord::{Lift, Loop, LoopBody, Node, RootNode, Trace, Unwind, deoptimize, lift, throw};
use perigord_osr::Jit;

#[derive(Clone, Copy, Debug, PartialEq, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Int(i64),
}

#[derive(Trace)]
struct Sums;

// SAFETY: the only `Gc` is a local.
unsafe impl Language for Sums {
    type Value = Value;
    type Error = GuestError;
    type Root = Sum;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Sums>(GuestError::new("stack overflow"))
    }
}

/// Adds the counter in slot 0 to the sum in slot 1, and counts down.
#[derive(Node, Trace)]
struct Step;

#[lift]
impl LoopBody for Step {
    type Language = Sums;

    fn step(&self, frame: &Frame<Sums>) -> Result<bool, Unwind> {
        let (Value::Int(count), Value::Int(sum)) = (frame.get(0), frame.get(1)) else {
            deoptimize();
            return Ok(false);
        };
        frame.set(0, Value::Int(count - 1));
        frame.set(1, Value::Int(sum + count));
        Ok(count > 1)
    }
}

#[derive(Node, Trace)]
struct Sum(#[child] Loop<Step>);

#[lift]
impl RootNode<Sums> for Sum {
    fn execute(&self, frame: &Frame<Sums>) -> Result<Value, Unwind> {
        frame.set(0, frame.argument(0));
        frame.set(1, Value::Int(0));
        self.0.execute(frame)?;
        Ok(frame.get(1))
    }
}

pub(crate) fn main() {
    let jit = Jit::new().synchronous(true);
    let jit = jit.on_event(|event| println!("{event}"));
    let engine = Engine::builder().compiler(jit).build(|| Sums);
    let sum = engine.enter(|_| {
        let info = FunctionInfo::new("sum", None, FrameDescriptor::with_slots(2));
        let function = CallTarget::<Sums>::new(info, Sum(Loop::new(Step, None)));
        function.call(&[Value::Int(100_000_000)])
    });
    println!("{sum:?}");
    assert_eq!(sum.ok(), Some(Value::Int(5_000_000_050_000_000)));
    if Jit::has_backend() {
        assert_eq!(engine.statistic("osr_entries"), 1.0);
    }
}

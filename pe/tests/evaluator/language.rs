//! A language that is just large enough to show what the evaluator does. It has no parser: tests
//! build its trees with the functions at the end.

use perigord::{
    Array, CallTarget, ConditionProfile, DirectCall, Frame, FrameDescriptor, FunctionInfo, Gc,
    GuestError, Language, Lift, Loop, LoopBody, Node, RootNode, State, Trace, Unwind, boundary,
    coerce, deoptimize, lift, throw,
};

pub const SLOTS: u32 = 4;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
    Boxed(Gc<i64>),
}

type Outcome = Result<Value, Unwind>;

#[derive(Trace)]
pub struct Tiny;

// SAFETY: the tests keep references on the engine's stack or in nodes.
unsafe impl Language for Tiny {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Tiny>(GuestError::new("stack overflow"))
    }
}

#[lift]
pub trait Expression: Node {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome;
}

pub type Tree = Gc<dyn Expression>;
pub type Function = Gc<CallTarget<Tiny>>;

#[derive(Node, Trace)]
pub struct Body(#[child] Tree);

#[lift]
impl RootNode<Tiny> for Body {
    fn execute(&self, frame: &Frame<Tiny>) -> Outcome {
        self.0.evaluate(frame)
    }
}

/// Speculates that `value` is an integer.
#[lift]
fn integer(value: Value) -> i64 {
    let Value::Int(integer) = value else {
        deoptimize();
        return 0;
    };
    integer
}

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Operation {
    /// Stores its operand in a slot.
    Set(u32),
    Add(i64),
    Box,
    Unbox,
    /// Hands its operand to a native function.
    Publish,
    /// Squares it in a pure function.
    Square,
}

#[derive(Node, Trace)]
struct Unary {
    #[trace(skip)]
    operation: Operation,
    #[child]
    operand: Tree,
}

#[lift]
impl Expression for Unary {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        let operand = self.operand.evaluate(frame)?;
        match (self.operation, operand) {
            (Operation::Set(slot), _) => frame.set(slot, operand),
            (Operation::Add(step), _) => {
                return Ok(Value::Int(integer(operand).wrapping_add(step)));
            }
            (Operation::Box, _) => return Ok(Value::Boxed(Gc::new(integer(operand)))),
            (Operation::Unbox, Value::Boxed(cell)) => return Ok(Value::Int(*cell)),
            (Operation::Unbox, _) => deoptimize(),
            (Operation::Publish, _) => publish(operand),
            (Operation::Square, _) => return Ok(Value::Int(square(integer(operand)))),
        }
        Ok(Value::Nil)
    }
}

#[boundary(writes)]
fn publish(_value: Value) {}

#[boundary(pure)]
fn square(integer: i64) -> i64 {
    integer.wrapping_mul(integer)
}

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
enum Source {
    Literal(i64),
    Argument,
    Slot(u32),
}

#[derive(Node, Trace)]
struct Leaf(#[trace(skip)] Source);

#[lift]
impl Expression for Leaf {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        Ok(match self.0 {
            Source::Literal(integer) => Value::Int(integer),
            Source::Argument => frame.argument(0),
            Source::Slot(slot) => frame.get(slot),
        })
    }
}

#[derive(Node, Trace)]
struct Setting(#[state] State<i64>);

#[lift]
impl Expression for Setting {
    fn evaluate(&self, _frame: &Frame<Tiny>) -> Outcome {
        Ok(Value::Int(self.0.get()))
    }
}

#[derive(Node, Trace)]
struct Sequence(#[child] Gc<Array<Tree>>);

#[lift]
impl Expression for Sequence {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        let mut last = Value::Nil;
        #[explode]
        for each in self.0.iter() {
            last = each.evaluate(frame)?;
        }
        Ok(last)
    }
}

#[derive(Node, Trace)]
struct IfPositive {
    #[child]
    test: Tree,
    #[child]
    then: Tree,
    #[state]
    profile: ConditionProfile,
}

#[lift]
impl Expression for IfPositive {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        if self.profile.count(integer(self.test.evaluate(frame)?) > 0) {
            self.then.evaluate(frame)?;
        }
        Ok(Value::Nil)
    }
}

/// Counts a slot down to zero.
#[derive(Node, Trace)]
pub struct Countdown {
    slot: u32,
    #[child]
    body: Tree,
}

#[lift]
impl LoopBody for Countdown {
    type Language = Tiny;

    fn step(&self, frame: &Frame<Tiny>) -> Result<bool, Unwind> {
        let left = integer(frame.get(self.slot));
        if left <= 0 {
            return Ok(false);
        }
        frame.set(self.slot, Value::Int(left - 1));
        self.body.evaluate(frame)?;
        Ok(true)
    }
}

#[derive(Node, Trace)]
pub struct Repeat(#[child] pub Loop<Countdown>);

#[lift]
impl Expression for Repeat {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        self.0.execute(frame)?;
        Ok(Value::Nil)
    }
}

#[derive(Node, Trace)]
struct Call {
    #[child]
    call: DirectCall<Tiny>,
    #[child]
    argument: Tree,
}

#[lift]
impl Expression for Call {
    fn evaluate(&self, frame: &Frame<Tiny>) -> Outcome {
        self.call.call(&[self.argument.evaluate(frame)?])
    }
}

fn tree(node: impl Expression) -> Tree {
    coerce!(Gc::new(node) => dyn Expression)
}

pub fn literal(integer: i64) -> Tree {
    tree(Leaf(Source::Literal(integer)))
}

pub fn argument() -> Tree {
    tree(Leaf(Source::Argument))
}

pub fn get(slot: u32) -> Tree {
    tree(Leaf(Source::Slot(slot)))
}

pub fn apply(operation: Operation, operand: Tree) -> Tree {
    tree(Unary { operation, operand })
}

pub fn set(slot: u32, operand: Tree) -> Tree {
    apply(Operation::Set(slot), operand)
}

pub fn add(operand: Tree, step: i64) -> Tree {
    apply(Operation::Add(step), operand)
}

pub fn setting(value: i64) -> Tree {
    tree(Setting(State::new(value)))
}

pub fn sequence(trees: &[Tree]) -> Tree {
    tree(Sequence(Array::from_slice((), trees)))
}

pub fn if_positive(test: Tree, then: Tree) -> Tree {
    let profile = ConditionProfile::default();
    tree(IfPositive {
        test,
        then,
        profile,
    })
}

pub fn countdown(slot: u32, body: &[Tree]) -> Gc<Repeat> {
    let body = sequence(body);
    Gc::new(Repeat(Loop::new(Countdown { slot, body }, None)))
}

pub fn repeat(slot: u32, body: &[Tree]) -> Tree {
    coerce!(countdown(slot, body) => dyn Expression)
}

pub fn call(function: Function, argument: Tree) -> Tree {
    let call = DirectCall::new(function);
    tree(Call { call, argument })
}

pub fn function(body: &[Tree]) -> Function {
    let info = FunctionInfo::new("f", None, FrameDescriptor::with_slots(SLOTS));
    CallTarget::new(info, Body(sequence(body)))
}

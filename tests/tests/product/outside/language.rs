//! A language that Perigord knows nothing of: its own value type with floats, and its own nodes.
//! It has no parser; tests build its trees with the functions at the end.

use perigord::stack::Coroutine;
use perigord::{
    Array, Assumption, CallTarget, ConditionProfile, Float, Frame, FrameDescriptor, FunctionInfo,
    Gc, GuestError, Language, Lift, Loop, LoopBody, Node, RootNode, Trace, Unwind, boundary,
    coerce, deoptimize, in_compiled_code, lift, specialize, throw,
};

#[derive(Clone, Copy, Debug, PartialEq, Lift, Trace)]
#[repr(u64)]
pub enum Quantity {
    Nothing,
    Yes,
    Count(i64),
    Real(Float),
}

type Outcome = Result<Quantity, Unwind>;

#[derive(Trace)]
pub struct Physics;

#[allow(unsafe_code)]
// SAFETY: the tests keep references on the engine's stack or in nodes.
unsafe impl Language for Physics {
    type Value = Quantity;
    type Error = String;
    type Root = Formula;

    fn report(&self, message: String) -> GuestError {
        GuestError::new(message)
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Physics>("too deep".into())
    }
}

#[lift]
pub trait Term: Node {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome;
}

pub type Tree = Gc<dyn Term>;

#[derive(Node, Trace)]
pub struct Formula {
    #[child]
    body: Tree,
}

#[lift]
impl RootNode<Physics> for Formula {
    fn execute(&self, frame: &Frame<Physics>) -> Outcome {
        self.body.evaluate(frame)
    }
}

#[derive(Node, Trace)]
struct Literal {
    value: Quantity,
}

#[lift]
impl Term for Literal {
    fn evaluate(&self, _frame: &Frame<Physics>) -> Outcome {
        Ok(self.value)
    }
}

#[derive(Node, Trace)]
struct Argument {
    index: usize,
}

#[lift]
impl Term for Argument {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        Ok(frame.argument(self.index))
    }
}

#[derive(Node, Trace)]
struct Read {
    slot: u32,
}

#[lift]
impl Term for Read {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        Ok(frame.get(self.slot))
    }
}

#[derive(Node, Trace)]
struct Write {
    slot: u32,
    #[child]
    value: Tree,
}

#[lift]
impl Term for Write {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        let value = self.value.evaluate(frame)?;
        frame.set(self.slot, value);
        Ok(value)
    }
}

#[derive(Node, Trace)]
struct Sequence {
    #[child]
    terms: Gc<Array<Tree>>,
}

#[lift]
impl Term for Sequence {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        let mut last = Quantity::Nothing;
        #[explode]
        for term in self.terms.iter() {
            last = term.evaluate(frame)?;
        }
        Ok(last)
    }
}

/// `left * factor + right`
#[derive(Node, Trace)]
struct ScaledSum {
    #[child]
    left: Tree,
    #[child]
    right: Tree,
    factor: f64,
    #[state]
    cases: SumCases,
}

#[lift]
impl Term for ScaledSum {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        self.apply(self.left.evaluate(frame)?, self.right.evaluate(frame)?)
    }
}

#[specialize(SumCases)]
impl ScaledSum {
    fn apply(&self, left: Quantity, right: Quantity) -> Outcome {
        match (left, right) {
            #[case(counts)]
            (Quantity::Count(a), Quantity::Count(b)) => Ok(Quantity::Count(a + b)),
            #[case(reals)]
            (Quantity::Real(a), Quantity::Real(b)) => {
                Ok(Quantity::Real(Float::new(a.get() * self.factor + b.get())))
            }
            _ => Err(mismatch()),
        }
    }
}

#[boundary]
fn mismatch() -> Unwind {
    throw::<Physics>("the quantities do not match".into())
}

/// Counts a slot down to zero.
#[derive(Node, Trace)]
struct Repetition {
    slot: u32,
    #[child]
    body: Tree,
    #[state]
    more: ConditionProfile,
}

#[lift]
impl LoopBody for Repetition {
    type Language = Physics;

    fn step(&self, frame: &Frame<Physics>) -> Result<bool, Unwind> {
        let Quantity::Count(left) = frame.get(self.slot) else {
            deoptimize();
            return Err(mismatch());
        };
        if !self.more.count(left > 0) {
            return Ok(false);
        }
        frame.set(self.slot, Quantity::Count(left - 1));
        self.body.evaluate(frame)?;
        Ok(true)
    }
}

#[derive(Node, Trace)]
struct Repeat {
    #[child]
    repetition: Loop<Repetition>,
}

#[lift]
impl Term for Repeat {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        self.repetition.execute(frame)?;
        Ok(Quantity::Nothing)
    }
}

#[derive(Node, Trace)]
struct Call {
    target: Gc<CallTarget<Physics>>,
    #[child]
    argument: Tree,
}

#[lift]
impl Term for Call {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        self.target.call(&[self.argument.evaluate(frame)?])
    }
}

/// Gives `Yes` for as long as an assumption holds.
#[derive(Node, Trace)]
struct Holds {
    assumption: Assumption,
}

#[lift]
impl Term for Holds {
    fn evaluate(&self, _frame: &Frame<Physics>) -> Outcome {
        Ok(if self.assumption.is_valid() {
            Quantity::Yes
        } else {
            Quantity::Nothing
        })
    }
}

/// Things that nodes do, and that the runtime has to cope with.
#[derive(Clone, Copy, Lift, Trace)]
pub enum Quirk {
    /// Gives `Yes` in compiled code.
    TellsCompiled,
    /// Deoptimises on a negative count, and never learns.
    NeverLearns,
    /// Panics in a native call on a negative count.
    Panics,
    /// Suspends its coroutine on a negative count.
    Suspends,
    /// Calls a pure function that panics, but only from compiled code.
    BreaksTheCompiler,
    /// Unrolls into more than any budget allows.
    IsEnormous,
    /// Asserts that its operand is a constant.
    NeedsConstant,
    /// Has a slow path that must never be compiled, behind a `deoptimize` or not.
    GuardsSlowPath,
    ExposesSlowPath,
}

#[derive(Node, Trace)]
struct Quirky {
    #[child]
    operand: Tree,
    #[trace(skip)]
    quirk: Quirk,
}

#[lift]
impl Term for Quirky {
    fn evaluate(&self, frame: &Frame<Physics>) -> Outcome {
        let operand = self.operand.evaluate(frame)?;
        let is_negative = matches!(operand, Quantity::Count(count) if count < 0);
        match self.quirk {
            Quirk::TellsCompiled if in_compiled_code() => return Ok(Quantity::Yes),
            Quirk::NeverLearns if is_negative => deoptimize(),
            Quirk::NeedsConstant => perigord::assert_constant(operand),
            Quirk::GuardsSlowPath if is_negative => {
                deoptimize();
                perigord::never_compiled();
            }
            Quirk::ExposesSlowPath if is_negative => perigord::never_compiled(),
            Quirk::Panics => panic_if(is_negative),
            Quirk::Suspends => suspend_if(is_negative),
            Quirk::BreaksTheCompiler if in_compiled_code() => {
                return Ok(Quantity::Count(unfoldable(1)));
            }
            Quirk::IsEnormous if in_compiled_code() =>
            {
                #[explode]
                for _ in 0..i64::MAX {
                    panic_if(false);
                }
            }
            _ => {}
        }
        Ok(operand)
    }
}

#[boundary]
fn panic_if(condition: bool) {
    assert!(!condition, "a host function panicked");
}

#[boundary]
fn suspend_if(condition: bool) {
    if condition {
        Coroutine::suspend().unwrap();
    }
}

#[boundary(pure)]
fn unfoldable(count: i64) -> i64 {
    panic!("{count} cannot be folded")
}

fn tree(node: impl Term + Trace + 'static) -> Tree {
    coerce!(Gc::new(node) => dyn Term)
}

pub fn count(value: i64) -> Tree {
    let value = Quantity::Count(value);
    tree(Literal { value })
}

pub fn real(value: f64) -> Tree {
    let value = Quantity::Real(value.into());
    tree(Literal { value })
}

pub fn argument(index: usize) -> Tree {
    tree(Argument { index })
}

pub fn read(slot: u32) -> Tree {
    tree(Read { slot })
}

pub fn write(slot: u32, value: Tree) -> Tree {
    tree(Write { slot, value })
}

pub fn sequence(terms: &[Tree]) -> Tree {
    let terms = Array::from_slice((), terms);
    tree(Sequence { terms })
}

pub fn scaled_sum(left: Tree, factor: f64, right: Tree) -> Tree {
    tree(ScaledSum {
        left,
        right,
        factor,
        cases: SumCases::default(),
    })
}

pub fn repeat(slot: u32, body: Tree) -> Tree {
    let more = ConditionProfile::default();
    let repetition = Loop::new(Repetition { slot, body, more }, None);
    tree(Repeat { repetition })
}

pub fn call(target: Gc<CallTarget<Physics>>, argument: Tree) -> Tree {
    tree(Call { target, argument })
}

pub fn holds(assumption: Assumption) -> Tree {
    tree(Holds { assumption })
}

pub fn quirky(quirk: Quirk, operand: Tree) -> Tree {
    tree(Quirky { operand, quirk })
}

/// A function with four slots.
pub fn formula(name: &str, body: &[Tree]) -> Gc<CallTarget<Physics>> {
    let info = FunctionInfo::new(name, None, FrameDescriptor::with_slots(4));
    CallTarget::new(
        info,
        Formula {
            body: sequence(body),
        },
    )
}

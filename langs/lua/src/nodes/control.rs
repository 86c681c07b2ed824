//! Blocks, branches, `return` and `<close>`.
//!
//! The end of a function is built from expressions that give its results, so that the usual
//! `return` does not unwind.

use super::dispatch::LazyDispatch;
use super::{Expr, Frame, Operand, Part, RETURN, Slots, Statement, Statements};
use crate::runtime::{close_on_error, metamethod, operation_error};
use crate::runtime::{is_uncaught_in_coroutine, stop_coroutine};
use crate::state::{Event, UNWOUND};
use crate::value::{HasResults, Res, Str, Value};
use perigord::instrument::Replaceable;
use perigord::{Array, BranchProfile, Children, ConditionProfile, Gc, Lift, Node, Trace};
use perigord::{Unwind, boundary, deoptimize, lift};

/// Statements, and then the end of their scope.
#[derive(Clone, Copy, Lift, Node, Trace)]
pub struct Block {
    /// The statements.
    #[child]
    pub statements: Statements,
    /// The slots of its locals.
    pub locals: Slots,
}

#[lift]
impl Statement for Block {
    #[inline(always)]
    fn run(&self, frame: &Frame) -> Res<()> {
        #[explode]
        for statement in self.statements.as_slice() {
            statement.with(|it| it.run(frame))?;
        }
        self.locals.clear(frame);
        Ok(())
    }
}

/// Statements, and then an expression.
#[derive(Node, Trace)]
pub struct Sequence {
    /// The statements.
    #[child]
    pub statements: Statements,
    /// Gives the value.
    #[child]
    pub last: Part,
}

#[lift]
impl Expr for Sequence {
    fn execute(&self, frame: &Frame) -> Res {
        #[explode]
        for statement in self.statements.as_slice() {
            statement.with(|it| it.run(frame))?;
        }
        self.last.with(|it| it.get(frame))
    }
}

/// An expression whose value is dropped.
#[derive(Node, Trace)]
pub struct Discard(#[child] pub Operand);

#[lift]
impl Statement for Discard {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.0.get(frame)?;
        Ok(())
    }
}

/// A condition, and what it leads to.
#[derive(Children, Trace)]
pub struct Arm<T: Children> {
    #[child]
    condition: Part,
    #[state]
    profile: ConditionProfile,
    #[child]
    body: T,
}

impl<T: Children> Arm<T> {
    /// An arm that has never been tested.
    pub fn new(condition: Part, body: T) -> Self {
        let profile = ConditionProfile::default();
        Arm {
            condition,
            profile,
            body,
        }
    }
}

/// A block of an `if`. Most have one statement or none, and then take no array.
#[derive(Children, Lift, Trace)]
#[repr(u8)]
pub enum Branch {
    /// No statement.
    Empty,
    /// A statement that declares nothing.
    Single(#[child] Replaceable<Gc<dyn Statement>>),
    /// Any other block.
    Block(#[child] Block),
}

#[lift]
impl Branch {
    #[inline(always)]
    pub(super) fn run(&self, frame: &Frame) -> Res<()> {
        match self {
            Branch::Empty => Ok(()),
            Branch::Single(statement) => statement.with(|it| it.run(frame)),
            Branch::Block(block) => block.run(frame),
        }
    }
}

/// An `if` without `elseif`.
#[derive(Node, Trace)]
pub struct IfElse {
    /// The condition and the `then` block.
    #[child]
    pub arm: Arm<Branch>,
    /// The `else` block.
    #[child]
    pub otherwise: Branch,
}

#[lift]
impl Statement for IfElse {
    fn run(&self, frame: &Frame) -> Res<()> {
        if self
            .arm
            .profile
            .profile(self.arm.condition.with(|it| it.test(frame))?)
        {
            self.arm.body.run(frame)
        } else {
            self.otherwise.run(frame)
        }
    }
}

/// Any other `if`.
#[derive(Node, Trace)]
pub struct If {
    /// The arms.
    #[child]
    pub arms: Gc<Array<Arm<Branch>>>,
    /// The `else` block.
    #[child]
    pub otherwise: Branch,
}

#[lift]
impl Statement for If {
    fn run(&self, frame: &Frame) -> Res<()> {
        #[explode]
        for arm in self.arms.as_slice() {
            if arm
                .profile
                .profile(arm.condition.with(|it| it.test(frame))?)
            {
                return arm.body.run(frame);
            }
        }
        self.otherwise.run(frame)
    }
}

/// An `if` that gives a function's results.
#[derive(Node, Trace)]
pub struct Conditional {
    /// The arms.
    #[child]
    pub arms: Gc<Array<Arm<Part>>>,
    /// The `else` block, or the rest of the function.
    #[child]
    pub otherwise: Part,
}

#[lift]
impl Expr for Conditional {
    fn execute(&self, frame: &Frame) -> Res {
        #[explode]
        for arm in self.arms.as_slice() {
            if arm
                .profile
                .profile(arm.condition.with(|it| it.test(frame))?)
            {
                return arm.body.with(|it| it.get(frame));
            }
        }
        self.otherwise.with(|it| it.get(frame))
    }
}

/// A `return` that has to unwind.
#[derive(Node, Trace)]
pub struct Return {
    /// Gives all results.
    #[child]
    pub results: Operand,
    /// The slot for results.
    pub slot: u32,
}

#[lift]
impl Statement for Return {
    fn run(&self, frame: &Frame) -> Res<()> {
        frame.set(self.slot, self.results.get(frame)?);
        Err(frame.unwind(RETURN))
    }
}

/// The body of a function that has a [`Return`].
#[derive(Node, Trace)]
pub struct CatchReturn {
    /// Gives all results.
    #[child]
    pub body: Operand,
    /// The slot for results.
    pub slot: u32,
}

#[lift]
impl Expr for CatchReturn {
    fn execute(&self, frame: &Frame) -> Res {
        match self.body.get(frame) {
            Err(_) if frame.catch(RETURN) => Ok(frame.get(self.slot)),
            outcome => outcome,
        }
    }
}

/// The scope of a `<close>` variable.
#[derive(Node, Trace)]
pub struct Closing {
    /// Reads the variable.
    #[child]
    pub variable: Operand,
    /// Its name.
    pub name: Str,
    /// The slot that lists the function's open variables, for `os.exit`.
    pub unclosed: u32,
    /// The code of the declaration's site.
    pub opening_site: u64,
    /// The code of the site where the scope ends.
    pub closing_site: u64,
    /// The rest of the scope.
    #[child]
    pub body: Block,
    /// Whether the variable has been true.
    #[state]
    pub closes: BranchProfile,
    /// Calls `__close`.
    #[state]
    pub handler: LazyDispatch,
}

#[lift]
impl Statement for Closing {
    fn run(&self, frame: &Frame) -> Res<()> {
        let value = self.variable.get(frame)?;
        if value.is_truthy() {
            self.closes.exclude_until_entered();
            frame.set_site(self.opening_site);
            check_closable(value, self.name)?;
            frame.set(self.unclosed, Value::pair(value, frame.get(self.unclosed)));
        }
        let outcome = self.body.run(frame);
        if self.closes.was_entered() && value.is_truthy() {
            return self.close(frame, value, outcome);
        }
        outcome
    }
}

#[lift]
impl Closing {
    #[inline(never)]
    fn close(&self, frame: &Frame, value: Value, outcome: Res<()>) -> Res<()> {
        let signal = frame.take_signal();
        if outcome.is_err() && signal == 0 && is_uncaught_in_coroutine() {
            stop_coroutine();
        }
        frame.set(self.unclosed, frame.get(self.unclosed).nth(1));
        frame.set_site(self.closing_site);
        if outcome.is_err() && signal == 0 {
            frame.set_site(self.closing_site | UNWOUND);
            return Err(close_on_error(value));
        }
        self.handler
            .call(frame, &[metamethod(value, Event::Close), value, Value::Nil])?;
        if signal == 0 {
            Ok(())
        } else {
            Err(frame.unwind(signal))
        }
    }
}

#[lift]
#[inline]
fn check_closable(value: Value, name: Str) -> Res<()> {
    if metamethod(value, Event::Close).is_nil() {
        deoptimize();
        return Err(not_closable(name));
    }
    Ok(())
}

#[boundary]
fn not_closable(name: Str) -> Unwind {
    operation_error(format!(
        "variable '{}' got a non-closable value",
        name.lossy()
    ))
}

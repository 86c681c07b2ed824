//! Loops over a program counter: bytecode, and anything else that jumps about.
//!
//! The interpreter runs one instruction after the other. Both compilers specialise the same
//! [`Instructions::step`] once for each value of the counter, so no dispatch is left in their code.
//!
//! Invariant: all state that passes from one instruction to the next is in the frame and the
//! counter, so any tier can take over between two.

mod compiled;
mod dispatcher;
mod entry;
mod interpreted;

use super::frame::Frame;
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::Unwind;
use crate::heap::{Gc, Trace};
use crate::lifted::Lift;
use crate::node::{Children, Node};
use dispatcher::Dispatcher;
pub use entry::instruction_at;
use perigord_macros::lift;

/// Where an [`InstructionLoop`] is. Compiled code has both fields as constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Lift, Trace)]
pub struct ProgramCounter {
    /// The instruction to run.
    pub index: u32,
    /// For a stack machine, how many values its stack holds, which must be below 2^31. Any other
    /// leaves it at zero. Each instruction should always be reached with the same depth, as in the JVM.
    pub depth: u32,
}

#[lift]
impl ProgramCounter {
    /// The instruction at `index`, with a depth of zero.
    #[inline(always)]
    pub fn at(index: u32) -> ProgramCounter {
        ProgramCounter { index, depth: 0 }
    }
}

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift)]
#[repr(u8)]
pub enum Next {
    /// The instruction there. The counter must follow from the code alone, on each path through
    /// [`Instructions::step`]. If it does not, optimising fails and says which variable is to blame.
    At(ProgramCounter),
    /// The same, for a counter that may depend on the program's data, such as a return address.
    /// Compiled code chooses among the places that such jumps have reached so far.
    Computed(ProgramCounter),
    /// Nothing: the loop ends.
    End,
}

/// The code that an [`InstructionLoop`] runs.
#[lift]
pub trait Instructions: Node + Children {
    /// The language that it belongs to.
    type Language: Language;

    /// One more than the highest [`ProgramCounter::index`].
    fn length(&self) -> u32;

    /// Runs the instruction at `counter`.
    fn step(&self, frame: &Frame<Self::Language>, counter: ProgramCounter) -> Result<Next, Unwind>;

    /// The number by which [`Language::locate`] finds an instruction in the source, for the
    /// compiler's reports and for profiles. Zero stands for the loop's own location.
    fn site(&self, _index: u32) -> u64 {
        0
    }
}

/// Runs [`Instructions`]. Hold it as a `#[child]` of the language's own node.
///
/// A jump to the same or a lower index polls, counts towards compilation, and is where a running
/// loop moves into compiled code.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Array, Engine, Frame, Gc, InstructionLoop, Instructions, Lift, Next, Node};
/// use perigord::{ProgramCounter, Trace, Unwind, lift};
///
/// #[derive(Clone, Copy, Lift, Trace)]
/// #[repr(u8)]
/// enum Op {
///     Halve,
///     JumpIfEven(u32),
///     Stop,
/// }
///
/// #[derive(Node, Trace)]
/// struct Code(Gc<Array<Op>>);
///
/// #[lift]
/// impl Instructions for Code {
///     type Language = Calc;
///
///     fn length(&self) -> u32 {
///         self.0.len() as u32
///     }
///
///     fn step(&self, frame: &Frame<Calc>, counter: ProgramCounter) -> Result<Next, Unwind> {
///         let mut next = counter.index + 1;
///         match (self.0[counter.index as usize], frame.get(0)) {
///             (Op::Halve, Value::Int(number)) => frame.set(0, Value::Int(number / 2)),
///             (Op::JumpIfEven(target), Value::Int(number)) if number % 2 == 0 => next = target,
///             (Op::Stop, _) => return Ok(Next::End),
///             _ => {}
///         }
///         Ok(Next::At(ProgramCounter::at(next)))
///     }
/// }
///
/// #[derive(Node, Trace)]
/// struct Run(#[child] InstructionLoop<Code>);
///
/// #[lift]
/// impl Expr for Run {
///     fn evaluate(&self, frame: &Frame<Calc>) -> Result<Value, Unwind> {
///         frame.set(0, frame.argument(0));
///         self.0.execute(frame, ProgramCounter::at(0))?;
///         Ok(frame.get(0))
///     }
/// }
///
/// let result = Engine::builder().build(|| Calc).enter(|_| {
///     let code = Code(Array::of([Op::Halve, Op::JumpIfEven(0), Op::Stop]));
///     function(Run(InstructionLoop::new(code, None))).call(&[Value::Int(48)])
/// });
/// assert_eq!(result.unwrap(), Value::Int(3));
/// ```
#[derive(Trace)]
pub struct InstructionLoop<I: Instructions>(Gc<Dispatcher<I>>);

impl<I: Instructions> InstructionLoop<I> {
    /// A loop over `instructions`. The compiler's reports name it by `location`.
    pub fn new(instructions: I, location: Option<Location>) -> Self {
        InstructionLoop(Gc::new(Dispatcher::new(instructions, location)))
    }
}

#[lift]
impl<I: Instructions> InstructionLoop<I> {
    /// Runs from `start` until an instruction gives [`Next::End`], or a signal or an error leaves
    /// the loop. After catching an error, a language may start it again at a handler.
    #[inline(always)]
    pub fn execute(&self, frame: &Frame<I::Language>, start: ProgramCounter) -> Result<(), Unwind> {
        self.0.execute(frame, start).into_result()
    }

    /// The instructions.
    #[inline(always)]
    pub fn instructions(&self) -> &I {
        &self.0.instructions
    }
}

impl<I: Instructions> Children for InstructionLoop<I> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        visit(&*self.0);
    }

    fn fresh_copy(&self) -> Self {
        InstructionLoop(self.0.fresh_copy())
    }

    fn held_place(&self) -> Option<crate::node::SourcePlace> {
        self.0.source_place()
    }
}

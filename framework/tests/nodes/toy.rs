//! A language whose nodes are Rust closures, and a compiler that only takes notes.

use perigord::hook::{CompiledActivation, Compiler, FrameHeader, LoopOutcome, Unit, Words};
use perigord::stack::{StackTracer, View};
use perigord::{CallTarget, Engine, FrameDescriptor, FunctionInfo, Gc, GuestError, IntoCompiler};
use perigord::{Language, Lift, Node, RootNode, Trace, Unwind, coerce, lift, throw};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub type Frame = perigord::Frame<Toy>;
pub type Target = Gc<CallTarget<Toy>>;
pub type Outcome<T = Value> = Result<T, Unwind>;

#[derive(Clone, Copy, Debug, PartialEq, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
    Boxed(Gc<i64>),
}

#[derive(Default, Trace)]
pub struct Toy {
    /// Runs when the stack overflows, like the message handler of a protected call.
    pub handler: Cell<Option<Target>>,
    /// Tells when the language has been dropped.
    pub witness: Rc<()>,
}

// SAFETY: the tests keep references on the engine's stack, and none leaves its engine.
#[allow(unsafe_code)]
unsafe impl Language for Toy {
    type Value = Value;
    type Error = String;
    type Root = Root;

    fn report(&self, error: String) -> GuestError {
        GuestError::new(error)
    }

    fn stack_overflow(&self, in_handler: bool) -> Unwind {
        match self.handler.get() {
            _ if in_handler => fail("overflow in the handler"),
            Some(handler) => (handler.call(&[]))
                .map_or_else(|unwind| unwind, |note| fail(&format!("overflow {note:?}"))),
            None => fail("overflow"),
        }
    }
}

pub fn fail(message: &str) -> Unwind {
    throw::<Toy>(message.into())
}

#[lift]
pub trait Expression: Node {
    fn evaluate(&self, frame: &Frame) -> Outcome;
}

pub fn boxed(node: impl Expression) -> Gc<dyn Expression> {
    coerce!(Gc::new(node) => dyn Expression)
}

#[derive(Node, Trace)]
pub struct Root {
    #[child]
    pub body: Gc<dyn Expression>,
}

#[lift]
impl RootNode<Toy> for Root {
    fn execute(&self, frame: &Frame) -> Outcome {
        self.body.evaluate(frame)
    }
}

#[derive(Node, Trace)]
pub struct Native {
    #[trace(skip)]
    run: fn(&Frame) -> Outcome,
}

#[lift]
impl Expression for Native {
    #[boundary]
    fn evaluate(&self, frame: &Frame) -> Outcome {
        (self.run)(frame)
    }
}

pub fn native(run: fn(&Frame) -> Outcome) -> Gc<dyn Expression> {
    boxed(Native { run })
}

pub fn function(name: &str, slots: u32, body: Gc<dyn Expression>) -> Target {
    let info = FunctionInfo::new(name, None, FrameDescriptor::with_slots(slots));
    CallTarget::new(info, Root { body })
}

/// A function that calls itself without end.
pub fn endless() -> Target {
    function("endless", 1, native(|frame| frame.target().call(&[])))
}

/// Declines everything, and notes what it was asked.
#[derive(Clone, Default)]
pub struct Notes(Rc<RefCell<Vec<String>>>);

impl Notes {
    /// What a unit's countdown starts at.
    pub const THRESHOLD: u32 = 100;

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }

    fn decline(&self, unit: &Unit, note: String) {
        unit.countdown.set(u32::MAX);
        self.0.borrow_mut().push(note);
    }
}

impl IntoCompiler for Notes {
    fn start(self: Box<Self>) -> Box<dyn Compiler> {
        self
    }
}

#[allow(unsafe_code)]
// SAFETY: it declines everything.
unsafe impl Compiler for Notes {
    fn interpreter_entry(&self) -> usize {
        0
    }

    fn first_countdown(&self, _: bool) -> u32 {
        Notes::THRESHOLD
    }

    fn call(&self, unit: &Unit, _: &[Words]) -> Option<Words> {
        let (name, runs, arity) = ((unit.class.name)(unit), unit.runs.get(), unit.arity.get());
        self.decline(unit, format!("{name} after {runs} calls, {arity:?}"));
        None
    }

    fn enter_loop(&self, unit: &Unit, _: &FrameHeader) -> LoopOutcome {
        let (runs, iterations) = (unit.runs.get(), unit.iterations.get());
        self.decline(unit, format!("loop after {runs} runs of {iterations}"));
        LoopOutcome::Interpret
    }

    fn invalidate(&self, _: usize, _: perigord::hook::CellWrite) {}

    fn walk_segment(
        &self,
        _: usize,
        _: View,
        _: &mut dyn FnMut(&dyn CompiledActivation) -> bool,
    ) -> bool {
        true
    }

    fn trace_segment(&self, _: usize, _: &mut StackTracer) {}

    fn statistics(&self, _: &mut dyn FnMut(&'static str, f64)) {}
}

/// Runs `test` in a new engine, and returns what its compiler was asked.
pub fn run(test: impl FnOnce() -> Outcome<()>) -> Vec<String> {
    let notes = Notes::default();
    let engine = Engine::builder().compiler(notes.clone());
    engine.build(Toy::default).enter(|_| test()).unwrap();
    notes.take()
}

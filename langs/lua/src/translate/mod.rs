//! From source text to functions, and from a function's syntax tree to its nodes.
//! A function is translated when it is first called.

mod assignment;
mod call;
mod constructor;
mod expression;
mod labels;
mod load;
mod loops;
mod operator;
mod regions;
mod statement;
mod tail;

pub use load::{Loaded, load, load_file, load_pieces};

use crate::nodes::control::{CatchReturn, Sequence};
use crate::nodes::variable::{Capture, Captured};
use crate::nodes::{Expr, Operand, RESTART, Statement};
use crate::state::{Chunk, Prototype};
use crate::syntax::{self, LabelId, LocalId, Tree};
use crate::value::Value;
use hashbrown::HashMap;
use perigord::{Array, Gc, Loop, LoopBody, coerce};
use perigord_runtime::call::Restartable;
use perigord_runtime::variable::{Variable, Variables};
use smallvec::SmallVec;

/// Statements, in order. Nothing collects during translation, so they need no root.
type Code = SmallVec<[Gc<dyn Statement>; 8]>;

struct Translator<'a> {
    prototype: Gc<Prototype>,
    chunk: Gc<Chunk>,
    tree: &'a Tree,
    syntax: syntax::Function<'a>,
    variables: Variables<Value>,
    /// Whether the statement at hand is outside every function and loop, and so is likely to run once.
    is_top_level: bool,
    /// The first slot that no local in scope has.
    free_slot: u32,
    /// The first slot of the innermost loop's body.
    loop_slot: u32,
    /// The signal of each label that has come into scope, and how many signals labels have taken.
    signals: HashMap<LabelId, u64>,
    signal_count: u64,
    /// How many statements have been translated.
    statement_count: u32,
    has_unwinding_return: bool,
    has_tail_call: bool,
}

/// The body of a function, which gives all its results.
fn translate(prototype: Gc<Prototype>) -> Gc<dyn Expr> {
    let (tree, syntax) = (&prototype.chunk.tree, prototype.syntax());
    let locals = syntax.locals().map(|local| (local.slot, local.is_captured));
    let mut translator = Translator {
        prototype,
        chunk: prototype.chunk,
        tree,
        syntax,
        variables: Variables::of_slots(locals, &prototype.upvalues),
        is_top_level: syntax.first_line == 0,
        free_slot: syntax.parameter_count,
        loop_slot: 0,
        signals: HashMap::new(),
        signal_count: 0,
        statement_count: 0,
        has_unwinding_return: false,
        has_tail_call: false,
    };
    let prologue = translator.capture(syntax.parameters().iter());
    let mut body = translator.results_of(prologue, tree.block(syntax.body), 0, 0);
    let slot = syntax.slot_count;
    if translator.has_unwinding_return {
        body = Operand::node(CatchReturn { body, slot });
    }
    if translator.has_tail_call && !syntax.is_vararg {
        let location = prototype.chunk.locate(syntax.offset);
        body = Operand::node(Restartable::new(body, RESTART, slot, Some(location)));
    }
    body.as_node().unwrap_or_else(|| {
        let statements = Array::of([]);
        coerce!(Gc::new(Sequence { statements, last: body }) => dyn Expr)
    })
}

fn boxed(statement: impl Statement) -> Gc<dyn Statement> {
    coerce!(Gc::new(statement) => dyn Statement)
}

impl Translator<'_> {
    /// A loop that lies at `offset` in the source.
    fn repeat<B: LoopBody>(&self, body: B, offset: u32) -> Loop<B> {
        Loop::new(body, Some(self.chunk.locate(offset)))
    }

    fn slot(&self, local: LocalId) -> u32 {
        self.syntax.local(local).slot
    }

    /// The variable if it lives in a box, or else its slot.
    fn resolve(&self, variable: syntax::Reference) -> Result<Captured, u32> {
        match self.variables.variable(variable) {
            Variable::Slot(slot) => Err(slot),
            Variable::Cell(captured) => Ok(captured),
            Variable::Copied(_) => unreachable!("Lua asks for no copies"),
        }
    }

    /// Moves those of these locals that are captured into boxes.
    fn capture(&self, locals: impl IntoIterator<Item = LocalId>) -> Code {
        let captured = |local| self.resolve(syntax::Reference::Local(local)).ok();
        locals
            .into_iter()
            .filter_map(captured)
            .map(|it| boxed(Capture(it)))
            .collect()
    }
}

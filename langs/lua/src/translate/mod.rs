//! From source text to functions, and from a function's syntax tree to its nodes.
//! A function is translated when it is first called, and again if the first hook is set after that.

mod assignment;
mod call;
mod constructor;
mod expression;
mod labels;
mod load;
mod loops;
mod operator;
mod probes;
mod regions;
mod statement;
mod tail;

pub use load::{Loaded, load, load_file, load_pieces};
pub use probes::translate_all_again;

use crate::nodes::control::{CatchReturn, Sequence};
use crate::nodes::tail_call::TailCaller;
use crate::nodes::variable::{Capture, Captured};
use crate::nodes::{Expr, Operand, RESTART, Statement};
use crate::state::{Chunk, Lua, Prototype};
use crate::syntax::{self, LabelId, LocalId, Marks, Tree};
use crate::value::Value;
use hashbrown::HashMap;
use perigord::instrument::{Tag, wants};
use perigord::{Array, CallTarget, Gc, Loop, LoopBody, coerce};
use perigord_runtime::call::Restartable;
use perigord_runtime::variable::{Variable, Variables};
use probes::{Numbered, preceded, unnumbered};
use smallvec::SmallVec;

/// Statements, in order. Nothing collects during translation, so they need no root.
type Code = SmallVec<[Gc<dyn Statement>; 8]>;

struct Translator<'a> {
    prototype: Gc<Prototype>,
    chunk: Gc<Chunk>,
    /// That of `marks`, if there are any.
    tree: &'a Tree,
    /// Present if hooks are in use.
    marks: Option<&'a Marks>,
    /// Whether a debugger or coverage is in use.
    probes_statements: bool,
    numbered: &'a Numbered,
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

/// Gives a function its body, which gives all its results.
fn translate(function: &CallTarget<Lua>) -> Gc<dyn Expr> {
    translate_numbering(function, &Numbered::default())
}

fn translate_numbering(function: &CallTarget<Lua>, numbered: &Numbered) -> Gc<dyn Expr> {
    let prototype = function.root().prototype.expect("it is no builtin");
    let marks = wants(Tag::Line).then(|| prototype.chunk.marks());
    let tree = marks.map_or(&prototype.chunk.tree, |marks| &marks.tree);
    let syntax = prototype.syntax();
    let locals = syntax.locals().map(|local| (local.slot, local.is_captured));
    let mut variables = Variables::of_slots(locals, &prototype.upvalues);
    match prototype.locals.get() {
        Some(earlier) => variables.redeclare(&earlier),
        None => prototype.locals.set(variables.local_declarations()),
    }
    let mut translator = Translator {
        prototype,
        chunk: prototype.chunk,
        tree,
        syntax,
        marks,
        probes_statements: wants(Tag::Statement),
        numbered,
        variables,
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
    let probe = translator.function_probe(function.info());
    body = preceded(probe, body);
    if translator.has_tail_call && !syntax.is_vararg {
        let location = Some(prototype.chunk.locate(syntax.offset));
        let attempt = TailCaller(numbered.operand(body));
        body = Operand::node(Restartable::new(attempt, RESTART, slot, location));
    }
    let body = as_node(body);
    function.root().probe.set(probe);
    function.root().body.set(Some(body));
    body
}

fn as_node(operand: Operand) -> Gc<dyn Expr> {
    operand.as_node().unwrap_or_else(|| {
        let (statements, last) = (Array::of([]), unnumbered(operand));
        coerce!(Gc::new(Sequence { statements, last }) => dyn Expr)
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

//! From source text to functions, and from a function's syntax tree to its nodes.
//! A function is translated when it is first called.

mod expression;
mod load;
mod statement;
mod tail;

pub use load::{Loaded, load, load_file, load_pieces};

use crate::nodes::control::{CatchReturn, Sequence};
use crate::nodes::variable::{Capture, Captured};
use crate::nodes::{Expr, Operand, RESTART, Statement};
use crate::state::{Event, Name, Prototype, Site};
use crate::syntax::{self, Line, LocalId, Position};
use crate::value::Value;
use perigord::{Array, Gc, Loop, LoopBody, coerce};
use perigord_runtime::call::Restartable;
use perigord_runtime::variable::{Variable, Variables};

/// Statements, in order. Nothing collects during translation, so they need no root.
type Code = Vec<Gc<dyn Statement>>;

struct Translator<'a> {
    prototype: Gc<Prototype>,
    syntax: &'a syntax::Function,
    variables: Variables<Value>,
    /// That of the statement at hand.
    position: Position,
    /// The first slot that no local in scope has.
    free_slot: u32,
    /// The first slot of the innermost loop's body.
    loop_slot: u32,
    has_unwinding_return: bool,
    has_tail_call: bool,
}

/// The body of a function, which gives all its results.
fn translate(prototype: Gc<Prototype>) -> Gc<dyn Expr> {
    let syntax = &*prototype.syntax;
    let mut translator = Translator {
        prototype,
        syntax,
        variables: Variables::without_copies(&syntax.layout, &prototype.upvalues),
        position: 0,
        free_slot: syntax.parameter_count,
        loop_slot: 0,
        has_unwinding_return: false,
        has_tail_call: false,
    };
    let prologue = translator.capture((0..syntax.parameter_count).map(LocalId));
    let mut body = translator.results_of(prologue, &syntax.body, 0, 0);
    let slot = syntax.layout.slot_count;
    if translator.has_unwinding_return {
        body = Operand::node(CatchReturn { body, slot });
    }
    if translator.has_tail_call && !syntax.is_vararg {
        let location = prototype.chunk.locate(syntax.first_line);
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
    /// Records a site in the statement at hand, and returns its code.
    fn site(
        &self,
        line: Line,
        event: Event,
        operands: impl IntoIterator<Item = Option<Name>>,
    ) -> u64 {
        let site = Site {
            position: self.position,
            event,
            operands: operands.into_iter().collect(),
        };
        self.prototype.add_site(line, site)
    }

    fn repeat<B: LoopBody>(&self, body: B, line: Line) -> Loop<B> {
        Loop::new(body, Some(self.prototype.chunk.locate(line)))
    }

    fn slot(&self, local: LocalId) -> u32 {
        self.syntax.layout.local(local).slot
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

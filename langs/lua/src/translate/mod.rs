//! From a function's syntax tree to its nodes. A function is translated when it is first called.

mod expression;
mod statement;
mod tail;

use crate::nodes::control::{CatchReturn, Sequence};
use crate::nodes::tail_call::{Attempt, Restartable};
use crate::nodes::variable::{Capture, Captured};
use crate::nodes::{Expr, Operand, Statement};
use crate::runtime::{Event, Name, Prototype, Site, Variable};
use crate::syntax::{self, Line, LocalId, Position};
use perigord::{Array, Gc, Loop, LoopBody, coerce};

/// Statements, in order. Nothing collects during translation, so they need no root.
type Code = Vec<Gc<dyn Statement>>;

struct Translator<'a> {
    prototype: Gc<Prototype>,
    syntax: &'a syntax::Function,
    /// The declaration of each captured local.
    variables: Vec<Option<Gc<Variable>>>,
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
pub fn translate(prototype: Gc<Prototype>) -> Gc<dyn Expr> {
    let syntax = &*prototype.syntax;
    let declare = |local: &syntax::Local| local.captured.then(|| Gc::new(Variable::default()));
    let mut translator = Translator {
        prototype,
        syntax,
        variables: syntax.locals.iter().map(declare).collect(),
        position: 0,
        free_slot: syntax.parameter_count,
        loop_slot: 0,
        has_unwinding_return: false,
        has_tail_call: false,
    };
    let prologue = translator.capture((0..syntax.parameter_count).map(LocalId));
    let mut body = translator.results_of(prologue, &syntax.body, 0, 0);
    let slot = syntax.slot_count;
    if translator.has_unwinding_return {
        body = Operand::node(CatchReturn { body, slot });
    }
    if translator.has_tail_call && !syntax.is_vararg {
        body = Operand::node(Restartable {
            attempts: translator.repeat(
                Attempt {
                    body,
                    results: slot,
                },
                syntax.first_line,
            ),
            restarts: Default::default(),
        });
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
        self.syntax.local(local).slot
    }

    /// The variable if it lives in a box, or else its slot.
    fn resolve(&self, variable: syntax::Variable) -> Result<Captured, u32> {
        let (variable, is_local, index) = match variable {
            syntax::Variable::Upvalue(index) => {
                (self.prototype.upvalues[index as usize], false, index)
            }
            syntax::Variable::Local(local) => {
                let slot = self.slot(local);
                (self.variables[local.0 as usize].ok_or(slot)?, true, slot)
            }
        };
        Ok(Captured {
            variable,
            is_local,
            index,
        })
    }

    /// Moves those of these locals that are captured into boxes.
    fn capture(&self, locals: impl IntoIterator<Item = LocalId>) -> Code {
        let captured = |local| self.resolve(syntax::Variable::Local(local)).ok();
        locals
            .into_iter()
            .filter_map(captured)
            .map(|it| boxed(Capture(it)))
            .collect()
    }
}

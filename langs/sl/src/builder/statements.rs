//! Statements, and the rewriting that keeps most returns from unwinding.

use super::Builder;
use crate::nodes::{BREAK, Block, CONTINUE, Condition, If, Jump, Operand, Return, While};
use crate::syntax::{Expression, Statement};
use perigord::instrument::Probed;
use perigord::{Array, Gc, Region, Span, coerce, cut_into_regions};

/// How many early returns may become nested branches. Further ones unwind, so the tree stays shallow.
const MAX_TAIL_DEPTH: u32 = 24;

impl<'a> Builder<'a> {
    /// A node whose value is the function's result, for statements after which the function ends.
    ///
    /// `if (c) { ..; return a; } rest` becomes a branch between two such nodes.
    pub(super) fn tail(&mut self, statements: &[Statement<'a>], depth: u32) -> Operand {
        let mut before = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let rest = &statements[index + 1..];
            let last = match statement {
                Statement::Return(value, _) => self.result(value.as_ref(), statement.span()),
                Statement::If(condition, then, otherwise)
                    if depth < MAX_TAIL_DEPTH
                        && (rest.is_empty() || returns(then) && otherwise.is_empty()) =>
                {
                    let condition = self.probed_condition(condition);
                    let then = self.in_block(then, |this| this.tail(then, depth + 1));
                    let otherwise = match rest {
                        [] => self.in_block(otherwise, |this| this.tail(otherwise, depth + 1)),
                        _ => self.tail(rest, depth + 1),
                    };
                    Operand::node(If {
                        condition,
                        then,
                        otherwise,
                        profile: Default::default(),
                        ends_loop: false,
                    })
                }
                _ => {
                    before.push(self.statement(statement));
                    continue;
                }
            };
            return sequence(before, last);
        }
        sequence(before, Operand::NULL)
    }

    fn in_block(
        &mut self,
        statements: &[Statement<'a>],
        build: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        let mark = self.scopes.mark();
        self.scopes.hoist(statements);
        let block = build(self);
        self.scopes.restore(mark);
        block
    }

    fn block(&mut self, statements: &[Statement<'a>]) -> Operand {
        self.in_block(statements, |this| {
            let mut nodes: Vec<_> = statements.iter().map(|it| this.statement(it)).collect();
            let last = nodes.pop().unwrap_or(Operand::NULL);
            sequence(nodes, last)
        })
    }

    /// The value of the `return` at `span`.
    fn result(&mut self, value: Option<&Expression<'a>>, span: Span) -> Operand {
        let value = value.map_or(Operand::NULL, |value| self.expression(value));
        self.probed(value, span)
    }

    fn probed(&self, statement: Operand, span: Span) -> Operand {
        Probed::statement(statement, self.source, span).map_or(statement, Operand::node)
    }

    /// To an instrument, each test of an `if` or a `while` is a statement.
    fn probed_condition(&mut self, expression: &Expression<'a>) -> Gc<dyn Condition> {
        let condition = self.condition(expression, expression.span);
        let probed = Probed::statement(condition, self.source, expression.span);
        probed.map_or(condition, |it| coerce!(Gc::new(it)))
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Operand {
        match statement {
            Statement::Expression(expression) => {
                let node = self.expression(expression);
                self.probed(node, expression.span)
            }
            Statement::If(condition, then, otherwise) => Operand::node(If {
                condition: self.probed_condition(condition),
                then: self.block(then),
                otherwise: self.block(otherwise),
                profile: Default::default(),
                ends_loop: self.loops > 0 && (leaves_loop(then) || leaves_loop(otherwise)),
            }),
            Statement::While(condition, body) => {
                let location = self.source.at(condition.span);
                let condition = self.probed_condition(condition);
                self.loops += 1;
                let body = self.block(body);
                self.loops -= 1;
                Operand::node(While::new(condition, body, location))
            }
            Statement::Break(span) => self.probed(Operand::node(Jump { signal: BREAK }), *span),
            Statement::Continue(span) => {
                self.probed(Operand::node(Jump { signal: CONTINUE }), *span)
            }
            Statement::Return(value, _) => {
                let value = self.result(value.as_ref(), statement.span());
                let frame = &mut self.scopes.frame;
                let slot = *self.result_slot.get_or_insert_with(|| frame.add_unnamed());
                Operand::node(Return { value, slot })
            }
        }
    }
}

/// Runs `before` for its effects, and then `last`.
fn sequence(before: Vec<Operand>, last: Operand) -> Operand {
    let nodes = before.into_iter().filter_map(|operand| match operand {
        Operand::Node(node) => Some(node),
        Operand::Local(_) | Operand::Constant(_) => None,
    });
    let nodes: Vec<Gc<_>> = nodes.collect();
    if nodes.is_empty() {
        return last;
    }
    let apart = |run| {
        let (statements, last) = (Array::from_slice((), &nodes[run]), Operand::NULL);
        coerce!(Gc::new(Region::new(Block { statements, last }, None)))
    };
    let statements = match cut_into_regions(&nodes) {
        Some(runs) => Array::of(runs.into_iter().map(apart)),
        None => Array::from_slice((), &nodes),
    };
    Operand::node(Block { statements, last })
}

/// Whether every path through a block ends in a `return`.
fn returns(block: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::Return(..)) => true,
        Some(Statement::If(_, then, otherwise)) => returns(then) && returns(otherwise),
        _ => false,
    }
}

fn leaves_loop(block: &[Statement]) -> bool {
    matches!(
        block.last(),
        Some(Statement::Break(_) | Statement::Return(..))
    )
}

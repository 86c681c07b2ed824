//! The ends of a function, as expressions that give its results.

use super::{Code, Translator};
use crate::nodes::Operand;
use crate::nodes::control::{Arm, Conditional, Sequence};
use crate::nodes::list::Results;
use crate::syntax::{Block, BlockId, Expr, ExprId, List, Statement, StatementId, Tree};
use crate::value::Value;
use perigord::Array;

/// Each `if` that returns nests the rest of the function one level deeper, up to this many.
const MAX_NESTING: u32 = 24;

/// An `if` with more arms stays a statement, since only that can be cut into regions.
const MOST_ARMS: usize = 300;

/// Whether a block that has no `goto` out of it always ends in `return`.
fn returns(tree: &Tree, block: BlockId) -> bool {
    match (tree.block(block).statements.last()).map(|last| tree.statement(last)) {
        Some(Statement::Return { .. }) => true,
        Some(Statement::Do(inner)) => returns(tree, inner),
        Some(Statement::If(choice)) => {
            choice.otherwise.is_some_and(|it| returns(tree, it))
                && choice.arms().all(|(_, arm)| returns(tree, arm))
        }
        _ => false,
    }
}

impl Translator<'_> {
    fn sequence(&self, code: Code, last: Operand) -> Operand {
        match code.is_empty() {
            true => last,
            false => Operand::node(Sequence {
                statements: self.in_sequence(&code),
                last: self.numbered.operand(last),
            }),
        }
    }

    /// `code`, and then the statements from `start` on of a block with which the function ends.
    pub(super) fn results_of(
        &mut self,
        mut code: Code,
        block: Block,
        start: usize,
        depth: u32,
    ) -> Operand {
        let outer_slot = self.free_slot;
        let mut last = None;
        if start == 0 && (!block.labels.is_empty() || block.has_variable_to_close) {
            self.statements(&mut code, block, 0, None);
        } else {
            for (index, id) in (start..).zip(block.statements.skip(start).iter()) {
                let statement = self.tree.statement(id);
                last = self.ending(id, &statement, block, index, depth);
                if last.is_some() {
                    break;
                }
                self.statement(&mut code, id, &statement);
            }
        }
        self.free_slot = outer_slot;
        let no_results = || self.at_function_end(block.id, Operand::constant(Value::Nothing));
        self.sequence(code, last.unwrap_or_else(no_results))
    }

    /// `statement`, which is at `index`, and all that follow it, if they can be one expression.
    fn ending(
        &mut self,
        id: StatementId,
        statement: &Statement,
        block: Block,
        index: usize,
        depth: u32,
    ) -> Option<Operand> {
        let (tree, is_last) = (self.tree, index + 1 == block.statements.len());
        let ends = |inner| depth < MAX_NESTING && (is_last || returns(tree, inner));
        let results_of =
            |this: &mut Self, inner| this.results_of(Code::new(), tree.block(inner), 0, depth + 1);
        match *statement {
            Statement::Return {
                values,
                is_tail_call,
            } => {
                let results = self.results(values, is_tail_call);
                Some(self.probed_results(id, results))
            }
            Statement::Do(inner) if ends(inner) => Some(results_of(self, inner)),
            Statement::If(choice)
                if choice.arms().len() <= MOST_ARMS
                    && choice.arms().all(|(_, arm)| ends(arm))
                    && choice.otherwise.is_none_or(ends) =>
            {
                let arms = Array::of(choice.arms().enumerate().map(|(arm, (condition, block))| {
                    let condition = self.condition(id, arm, condition, id.position());
                    let results = results_of(self, block);
                    Arm::new(
                        self.numbered.operand(condition),
                        self.numbered.operand(results),
                    )
                }));
                let otherwise = match choice.otherwise {
                    Some(otherwise) => results_of(self, otherwise),
                    None => self.results_of(Code::new(), block, index + 1, depth + 1),
                };
                let otherwise = self.numbered.operand(otherwise);
                Some(Operand::node(Conditional { arms, otherwise }))
            }
            _ => None,
        }
    }

    /// The values of a `return`.
    pub(super) fn results(&mut self, values: List<ExprId>, is_tail_call: bool) -> Operand {
        let tree = self.tree;
        match values.exactly() {
            Some([only]) if is_tail_call && let Expr::Call(call) = tree.expression(only) => {
                self.tail_call(&call)
            }
            Some([only]) => self.all_values(only),
            None if values.is_empty() => Operand::constant(Value::Nothing),
            None => Operand::node(Results {
                values: self.list(values),
                spreads: tree.spreads(values),
                spread: Default::default(),
            }),
        }
    }
}

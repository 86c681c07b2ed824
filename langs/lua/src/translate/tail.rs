//! The ends of a function, as expressions that give its results.

use super::{Code, Translator};
use crate::nodes::Operand;
use crate::nodes::control::{Arm, Conditional, Sequence};
use crate::nodes::list::Results;
use crate::syntax::{Block, Expr, StatementKind};
use crate::value::Value;
use perigord::Array;

/// Each `if` that returns nests the rest of the function one level deeper, up to this many.
const MAX_NESTING: u32 = 24;

/// Whether a block that has no `goto` out of it always ends in `return`.
fn returns(block: &Block) -> bool {
    match block.statements.last().map(|statement| &statement.kind) {
        Some(StatementKind::Return { .. }) => true,
        Some(StatementKind::Do(inner)) => returns(inner),
        Some(StatementKind::If { arms, otherwise }) => {
            otherwise.as_ref().is_some_and(returns) && arms.iter().all(|(_, arm)| returns(arm))
        }
        _ => false,
    }
}

fn sequence(code: Code, last: Operand) -> Operand {
    match code.is_empty() {
        true => last,
        false => Operand::node(Sequence {
            statements: Array::of(code),
            last,
        }),
    }
}

impl Translator<'_> {
    /// `code`, and then the statements from `start` on of a block with which the function ends.
    pub(super) fn results_of(
        &mut self,
        mut code: Code,
        block: &Block,
        start: usize,
        depth: u32,
    ) -> Operand {
        let outer_slot = self.free_slot;
        let mut last = None;
        if start == 0 && (!block.labels.is_empty() || block.has_variable_to_close) {
            code.extend(self.statements(block, 0, None));
        } else {
            for index in start..block.statements.len() {
                last = self.ending(block, index, depth);
                if last.is_some() {
                    break;
                }
                self.statement(&mut code, &block.statements[index]);
            }
        }
        self.free_slot = outer_slot;
        sequence(code, last.unwrap_or(Operand::constant(Value::Nothing)))
    }

    /// The statement at `index` and all that follow it, if they can be one expression.
    fn ending(&mut self, block: &Block, index: usize, depth: u32) -> Option<Operand> {
        let statement = &block.statements[index];
        let is_last = index + 1 == block.statements.len();
        let ends = |inner: &Block| depth < MAX_NESTING && (is_last || returns(inner));
        self.position = statement.position;
        match &statement.kind {
            StatementKind::Return {
                values,
                is_tail_call,
            } => Some(self.results(values, *is_tail_call)),
            StatementKind::Do(inner) if ends(inner) => {
                Some(self.results_of(Code::new(), inner, 0, depth + 1))
            }
            StatementKind::If { arms, otherwise }
                if arms.iter().all(|(_, arm)| ends(arm)) && otherwise.as_ref().is_none_or(ends) =>
            {
                let arms = Array::of(arms.iter().map(|(condition, arm)| {
                    self.position = statement.position;
                    let condition = self.expression(condition);
                    Arm::new(condition, self.results_of(Code::new(), arm, 0, depth + 1))
                }));
                let otherwise = match otherwise {
                    Some(otherwise) => self.results_of(Code::new(), otherwise, 0, depth + 1),
                    None => self.results_of(Code::new(), block, index + 1, depth + 1),
                };
                Some(Operand::node(Conditional { arms, otherwise }))
            }
            _ => None,
        }
    }

    /// The values of a `return`.
    pub(super) fn results(&mut self, values: &[Expr], is_tail_call: bool) -> Operand {
        match values {
            [] => Operand::constant(Value::Nothing),
            [Expr::Call(call)] if is_tail_call => self.tail_call(call),
            [only] => self.all_values(only),
            [.., last] => Operand::node(Results {
                values: self.list(values),
                spreads: last.is_multiple(),
                spread: Default::default(),
            }),
        }
    }
}

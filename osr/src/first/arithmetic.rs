//! Operations on words, of which at least one is no constant. The back end chooses their instructions.

use super::Compiler;
use super::path::Equality;
use super::words::{GENERAL, Word};
use crate::backend::{Condition, Direct};
use perigord::lifted::{Binary, Unary};
use perigord_backend::direct::{Assembler, Computed, Condition as _, Relation};
use perigord_pe::plan::{Operand, Plan, Step};

/// The result of an operation that needs no code, although not both operands are constants.
#[inline]
pub(super) fn simplify(op: Binary, left: Word, right: Word) -> Option<Word> {
    use Binary::*;
    use Word::{Address, Number, Pending};
    Some(match (op, left, right) {
        (Add | Sub | Or | Xor | Shl | Shr | Sar, _, Number(0)) | (Mul, _, Number(1)) => left,
        (Add | Or | Xor, Number(0), _) | (Mul, Number(1), _) => right,
        (And | Mul, _, Number(0)) | (And | Mul | Shl | Shr | Sar, Number(0), _) => Word::ZERO,
        (ULt, _, Number(0)) => Word::ZERO,
        (ULe, Number(0), _) => Number(1),
        (Ne, Pending(_), Number(0)) | (Eq | And, Pending(_), Number(1)) => left,
        (And, Number(1), Pending(_)) => right,
        (Or, Pending(_), Number(1)) | (Or, Number(1), Pending(_)) => Number(1),
        (Eq, Pending(holds), Number(0)) | (Ne | Xor, Pending(holds), Number(1)) => {
            Pending(holds ^ 1)
        }
        (Eq | Ne, Address(_), Number(0)) => Number((op == Ne).into()),
        (Eq | Ne | ULt | ULe | Sub, Address(first), Address(second))
            if first.region() == second.region() =>
        {
            Number(op.evaluate(first.offset() as u64, second.offset() as u64)?)
        }
        _ => return None,
    })
}

impl Compiler<'_> {
    /// The operands of a step that may lose the pending comparison.
    #[inline]
    fn settled_operands<const N: usize>(&mut self, plan: &Plan, step: &Step) -> [Word; N] {
        self.settle_comparison();
        let mut operands = [Word::ZERO; N];
        for (word, &operand) in operands.iter_mut().zip(&step.operands) {
            *word = self.operand(plan, operand);
        }
        self.lock(&operands);
        operands
    }

    pub(super) fn unary(&mut self, plan: &Plan, step: &Step, op: Unary) -> Word {
        let [operand] = self.settled_operands(plan, step);
        Word::in_register(Direct::unary(self, op, operand))
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, plan: &Plan, step: &Step, op: Binary) -> Word {
        let [left, right] = self.settled_operands(plan, step);
        if let Some(relation) = Relation::of(op) {
            self.compare(relation, left, right);
            return Word::Pending(1);
        }
        match Direct::binary(self, op, left, right) {
            Computed::Register(register) => Word::in_register(register),
            Computed::Condition(condition) => {
                self.path.comparison = Some(condition);
                Word::Pending(1)
            }
        }
    }

    /// Gives the condition under which `relation` holds. The last comparison must be settled, and the
    /// operands locked.
    pub(super) fn compare(&mut self, relation: Relation, left: Word, right: Word) -> Condition {
        let is_equality = matches!(relation, Relation::Equal | Relation::NotEqual);
        let (left, right) = match (left.bits(), right.bits()) {
            (Some(_), None) if is_equality => (self.nearest(right, GENERAL), left),
            (None, Some(_)) if is_equality => (self.nearest(left, GENERAL), right),
            _ => (left, right),
        };
        let condition = Direct::compare(self, relation, left, right);
        self.path.comparison = Some(condition);
        self.path.equality = right.bits().filter(|_| is_equality).map(|_| Equality {
            word: left,
            constant: right,
            condition: match relation {
                Relation::Equal => condition,
                _ => condition.inverted(),
            },
        });
        condition
    }

    /// The condition under which an operand, which is 0 or 1, is 1.
    pub(super) fn condition(&mut self, plan: &Plan, operand: Operand) -> Condition {
        if let Word::Pending(outcome) = self.operand(plan, operand) {
            return self.path.condition(outcome);
        }
        self.settle_comparison();
        let tested = self.operand(plan, operand);
        self.lock(&[tested]);
        self.compare(Relation::NotEqual, tested, Word::ZERO)
    }

    pub(super) fn select(&mut self, plan: &Plan, step: &Step) -> Word {
        let condition = self.condition(plan, step.operands[0]);
        let [if_true, if_false] = [1, 2].map(|index| self.operand(plan, step.operands[index]));
        self.lock(&[if_true, if_false]);
        Word::in_register(Direct::select(self, condition, if_true, if_false))
    }

    pub(super) fn offset(&mut self, base: Word, bytes: i32) -> Word {
        self.lock(&[base]);
        let address = self.address_in(base, bytes);
        let to = self.take_register(GENERAL);
        if base.registers() & self.path.knowledge.fresh != 0 {
            self.path.knowledge.fresh |= 1 << to;
        }
        self.code.load_address(to, address);
        Word::in_register(to)
    }

    pub(super) fn index(&mut self, plan: &Plan, step: &Step, stride: u32) -> Word {
        let [base, index] = self.settled_operands(plan, step);
        Word::in_register(Direct::index(self, base, index, stride))
    }
}

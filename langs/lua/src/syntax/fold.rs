//! Folds operators on literals, so that `-1` and `2^53` are constants.
//!
//! Invariant: only operations that cannot fail are folded, and only those whose meaning is that
//! of one Rust operator. The rest, such as a float modulo, is left to the nodes.

use super::records::Head;
use super::tree::{BinaryOperator, ExprId, Line, UnaryOperator};
use super::writer::Writer;
use crate::text::number::Number::{self, Float, Integer};

impl Writer {
    pub fn unary(&mut self, operator: UnaryOperator, operand: ExprId, line: Line) -> ExprId {
        match (operator, self.as_number(operand)) {
            (UnaryOperator::Negate, Some(Integer(value))) => {
                self.number(Integer(value.wrapping_neg()))
            }
            (UnaryOperator::Negate, Some(Float(value))) => self.number(Float(-value)),
            (UnaryOperator::BitNot, Some(Integer(value))) => self.number(Integer(!value)),
            (UnaryOperator::Not, _) if matches!(operand, ExprId::NIL | ExprId::FALSE) => {
                ExprId::TRUE
            }
            (UnaryOperator::Not, _) if self.is_literal(operand) => ExprId::FALSE,
            _ => self.expression(Head::Unary(operator), line, [operand.0]),
        }
    }

    pub fn binary(
        &mut self,
        operator: BinaryOperator,
        left: ExprId,
        right: ExprId,
        line: Line,
    ) -> ExprId {
        let folded = self
            .as_number(left)
            .and_then(|left| match (left, self.as_number(right)?) {
                (Integer(left), Integer(right)) => integers(operator, left, right),
                (Integer(left), Float(right)) => floats(operator, left as f64, right),
                (Float(left), Integer(right)) => floats(operator, left, right as f64),
                (Float(left), Float(right)) => floats(operator, left, right),
            });
        match folded {
            Some(number) => self.number(number),
            None => self.expression(Head::Binary(operator), line, [left.0, right.0]),
        }
    }
}

fn integers(operator: BinaryOperator, left: i64, right: i64) -> Option<Number> {
    use BinaryOperator::*;
    Some(Integer(match operator {
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        FloorDivide if right > 0 => left.div_euclid(right),
        Modulo if right > 0 => left.rem_euclid(right),
        BitAnd => left & right,
        BitOr => left | right,
        BitXor => left ^ right,
        ShiftLeft if (0..64).contains(&right) => left << right,
        ShiftRight if (0..64).contains(&right) => (left as u64 >> right) as i64,
        Divide | Power => return floats(operator, left as f64, right as f64),
        _ => return None,
    }))
}

fn floats(operator: BinaryOperator, left: f64, right: f64) -> Option<Number> {
    let value = match operator {
        BinaryOperator::Add => left + right,
        BinaryOperator::Subtract => left - right,
        BinaryOperator::Multiply => left * right,
        BinaryOperator::Divide => left / right,
        BinaryOperator::Power => left.powf(right),
        _ => return None,
    };
    // The sign of a NaN shows when it is printed, and is the processor's to choose.
    (!value.is_nan()).then_some(Float(value))
}

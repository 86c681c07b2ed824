//! Folds operators on literals, so that `-1` and `2^53` are constants.
//!
//! Invariant: only operations that cannot fail are folded, and only those whose meaning is that
//! of one Rust operator. The rest, such as a float modulo, is left to the nodes.

use super::tree::{Binary, BinaryOperator, Expr, Line, Unary, UnaryOperator};

pub(super) fn is_literal(expression: &Expr) -> bool {
    use Expr::{Boolean, Float, Integer, Nil, String};
    matches!(
        expression,
        Nil | Boolean(_) | Integer(_) | Float(_) | String(_)
    )
}

pub(super) fn unary(operator: UnaryOperator, operand: Expr, line: Line) -> Expr {
    match (operator, &operand) {
        (UnaryOperator::Negate, Expr::Integer(value)) => Expr::Integer(value.wrapping_neg()),
        (UnaryOperator::Negate, Expr::Float(value)) => Expr::Float(-value),
        (UnaryOperator::BitNot, Expr::Integer(value)) => Expr::Integer(!value),
        (UnaryOperator::Not, Expr::Nil | Expr::Boolean(false)) => Expr::Boolean(true),
        (UnaryOperator::Not, literal) if is_literal(literal) => Expr::Boolean(false),
        _ => Expr::Unary(Box::new(Unary {
            operator,
            operand,
            line,
        })),
    }
}

pub(super) fn binary(operator: BinaryOperator, left: Expr, right: Expr, line: Line) -> Expr {
    let folded = match (&left, &right) {
        (&Expr::Integer(left), &Expr::Integer(right)) => integers(operator, left, right),
        (&Expr::Integer(left), &Expr::Float(right)) => floats(operator, left as f64, right),
        (&Expr::Float(left), &Expr::Integer(right)) => floats(operator, left, right as f64),
        (&Expr::Float(left), &Expr::Float(right)) => floats(operator, left, right),
        _ => None,
    };
    folded.unwrap_or_else(|| {
        Expr::Binary(Box::new(Binary {
            operator,
            left,
            right,
            line,
        }))
    })
}

fn integers(operator: BinaryOperator, left: i64, right: i64) -> Option<Expr> {
    use BinaryOperator::*;
    Some(Expr::Integer(match operator {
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

fn floats(operator: BinaryOperator, left: f64, right: f64) -> Option<Expr> {
    let value = match operator {
        BinaryOperator::Add => left + right,
        BinaryOperator::Subtract => left - right,
        BinaryOperator::Multiply => left * right,
        BinaryOperator::Divide => left / right,
        BinaryOperator::Power => left.powf(right),
        _ => return None,
    };
    // The sign of a NaN shows when it is printed, and is the processor's to choose.
    (!value.is_nan()).then_some(Expr::Float(value))
}

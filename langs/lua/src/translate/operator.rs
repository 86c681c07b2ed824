//! Unary and binary operators.

use super::Translator;
use crate::nodes::Operand;
use crate::nodes::compare::{Equal, Greater, GreaterEqual, Is, Less, LessEqual, Logical, Not};
use crate::nodes::index::Length;
use crate::nodes::operand::{Form, Local, SmallInteger};
use crate::nodes::operator::{Binary, calculation};
use crate::state::{Event, Site};
use crate::syntax::{BinaryOperator, ExprId, Point, UnaryOperator};
use crate::value::Value;

impl Translator<'_> {
    pub(super) fn unary(
        &mut self,
        operator: UnaryOperator,
        operand: ExprId,
        point: Point,
    ) -> Operand {
        let (operand, site) = (self.expression(operand), Site::code(point));
        match Event::of_unary(operator) {
            None => Operand::node(Not(operand)),
            Some(Event::Length) => Operand::node(Length::new(operand, site)),
            Some(event) => calculation(event, Binary::new(operand, SmallInteger(0), site)),
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        [left, right]: [ExprId; 2],
        point: Point,
    ) -> Operand {
        use BinaryOperator as Op;
        let (left, right) = (self.expression(left), self.expression(right));
        let if_equal = operator == Op::Equal;
        if let Op::And | Op::Or = operator {
            return Operand::node(Logical {
                left,
                right,
                decisive: operator == Op::Or,
                profile: Default::default(),
            });
        } else if let Op::Equal | Op::NotEqual = operator
            && let Some(test) = identity_test(left, right, if_equal)
                .or_else(|| identity_test(right, left, if_equal))
        {
            return test;
        }
        let site = Site::code(point);
        match (left, SmallInteger::of(right)) {
            (Operand::Local(slot), Some(small)) => apply(operator, Local(slot), small, site),
            (Operand::Local(slot), None) => apply(operator, Local(slot), right, site),
            (_, Some(small)) => apply(operator, left, small, site),
            (_, None) => apply(operator, left, right, site),
        }
    }
}

/// The node for any operator that evaluates both operands.
fn apply(operator: BinaryOperator, left: impl Form, right: impl Form, site: u64) -> Operand {
    use BinaryOperator as Op;
    match operator {
        Op::Equal | Op::NotEqual => Operand::node(Equal {
            operands: Binary::new(left, right, site),
            if_equal: operator == Op::Equal,
        }),
        Op::Less => Operand::node(Less(Binary::new(left, right, site))),
        Op::LessEqual => Operand::node(LessEqual(Binary::new(left, right, site))),
        Op::Greater => Operand::node(Greater(Binary::new(left, right, site))),
        Op::GreaterEqual => Operand::node(GreaterEqual(Binary::new(left, right, site))),
        _ => {
            let event = Event::of_binary(operator).expect("only `and` and `or` have no event");
            calculation(event, Binary::new(left, right, site))
        }
    }
}

/// A comparison with a constant that equals only itself.
fn identity_test(operand: Operand, other: Operand, if_equal: bool) -> Option<Operand> {
    let constant = other.as_constant().filter(|constant| match constant {
        Value::Str(text) => text.is_short(),
        _ => !constant.is_number(),
    })?;
    Some(Operand::node(Is {
        operand,
        constant,
        if_equal,
    }))
}

//! Comparisons and logic, and the conversions between a condition and a value.

use super::{Condition, Expression, Frame, Operand, Outcome};
use crate::runtime::Value;
use crate::runtime::errors::{comparison_error, not_boolean};
use crate::runtime::numbers::compare_numbers;
use perigord::{ConditionProfile, Gc, Lift, Node, Span, Trace};
use perigord::{deoptimize, lift, specialize};

#[derive(Clone, Copy, PartialEq, Eq, Lift, Trace)]
#[repr(u8)]
pub enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Node, Trace)]
pub struct Compare {
    #[child]
    pub left: Operand,
    #[child]
    pub right: Operand,
    #[state]
    pub cases: CompareCases,
    pub relation: Relation,
    pub span: Span,
}

#[specialize(pub CompareCases)]
impl Compare {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> Outcome<bool> {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) => Ok(self.holds(a, b)),
            #[case(big)]
            (Value::Integer(_) | Value::Big(_), Value::Integer(_) | Value::Big(_)) => {
                Ok(self.holds(compare_numbers(left, right), 0))
            }
            _ => {
                // The reference negates `<=` to get `>`, and its messages show that.
                let or_equal = matches!(self.relation, Relation::LessOrEqual | Relation::Greater);
                Err(comparison_error(&self.span, or_equal, left, right))
            }
        }
    }

    #[inline(always)]
    fn holds(&self, left: i64, right: i64) -> bool {
        match self.relation {
            Relation::Less => left < right,
            Relation::LessOrEqual => left <= right,
            Relation::Greater => left > right,
            Relation::GreaterOrEqual => left >= right,
        }
    }
}

#[lift]
impl Condition for Compare {
    fn test(&self, frame: &Frame) -> Outcome<bool> {
        self.apply(self.left.evaluate(frame)?, self.right.evaluate(frame)?)
    }
}

/// `==`, or `!=`.
#[derive(Node, Trace)]
pub struct Equal {
    #[child]
    pub left: Operand,
    #[child]
    pub right: Operand,
    #[state]
    pub cases: EqualCases,
    pub negated: bool,
    pub span: Span,
}

#[specialize(pub EqualCases)]
impl Equal {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> bool {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) => a == b,
            #[case(tags)]
            (_, Value::Null | Value::False | Value::True) => left.tag() == right.tag(),
            #[case(objects)]
            (Value::Object(a), Value::Object(b)) => a == b,
            #[case(host_objects)]
            (Value::Host(a), Value::Host(b)) => a == b,
            #[case(functions)]
            (Value::Function(a), Value::Function(b)) => a == b,
            #[case(strings)]
            (Value::String(a), Value::String(b)) => a.equals(b),
            #[case(big)]
            (Value::Big(_), Value::Big(_)) => compare_numbers(left, right) == 0,
            // This includes a type value and itself.
            #[case(different)]
            _ => false,
        }
    }
}

#[lift]
impl Condition for Equal {
    fn test(&self, frame: &Frame) -> Outcome<bool> {
        let equal = self.apply(self.left.evaluate(frame)?, self.right.evaluate(frame)?);
        Ok(if self.negated { !equal } else { equal })
    }
}

/// `&&`, or `||`.
#[derive(Node, Trace)]
pub struct Logical {
    #[child]
    pub left: Gc<dyn Condition>,
    #[child]
    pub right: Gc<dyn Condition>,
    #[state]
    pub profile: ConditionProfile,
    /// The value of the left side that decides the result.
    pub decisive: bool,
}

#[lift]
impl Condition for Logical {
    fn test(&self, frame: &Frame) -> Outcome<bool> {
        // Neither outcome is left out, since one of them may be the exit of a loop.
        if self.profile.count(self.left.test(frame)?) == self.decisive {
            return Ok(self.decisive);
        }
        self.right.test(frame)
    }
}

#[derive(Node, Trace)]
pub struct ToBoolean {
    #[child]
    pub value: Operand,
    pub span: Span,
}

#[lift]
impl Condition for ToBoolean {
    fn test(&self, frame: &Frame) -> Outcome<bool> {
        match self.value.evaluate(frame)? {
            Value::True => Ok(true),
            Value::False => Ok(false),
            other => {
                deoptimize();
                Err(not_boolean(&self.span, other))
            }
        }
    }
}

#[derive(Node, Trace)]
pub struct FromCondition {
    #[child]
    pub condition: Gc<dyn Condition>,
}

#[lift]
impl Expression for FromCondition {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Ok(Value::boolean(self.condition.test(frame)?))
    }
}

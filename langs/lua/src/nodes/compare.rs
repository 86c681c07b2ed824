//! Comparisons and the logical operators. As conditions they make no value.

use super::operand::Form;
use super::operator::{Binary, Operator, find_handler};
use super::{Expr, Frame, Operand};
use crate::runtime::{equals, fits_float, order};
use crate::state::Event;
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::{ConditionProfile, Node, Trace, lift, specialize};

#[lift]
impl<L: Form, R: Form> Binary<OrderCases, L, R> {
    /// `left < right` or `left <= right`, with the operands swapped once they are evaluated.
    #[inline(always)]
    fn test(&self, frame: &Frame, operator: Event, is_swapped: bool) -> Res<bool> {
        let (first, second) = (self.left.value(frame)?, self.right.value(frame)?);
        let (left, right) = if is_swapped {
            (second, first)
        } else {
            (first, second)
        };
        self.operator.compare(frame, operator, left, right)
    }
}

#[specialize(pub OrderCases, no_splitting)]
impl Operator<OrderCases> {
    #[inline(always)]
    fn compare(&self, frame: &Frame, operator: Event, left: Value, right: Value) -> Res<bool> {
        match (left, right) {
            #[case(integers, inline)]
            (Value::Int(a), Value::Int(b)) => Ok(if operator == Event::Less {
                a < b
            } else {
                a <= b
            }),
            #[case(floats, inline)]
            (Value::Float(a), Value::Float(b)) => Ok(precedes(operator, a.get(), b.get())),
            #[case(float_integer)]
            (Value::Float(a), Value::Int(b)) if fits_float(b) => {
                Ok(precedes(operator, a.get(), b as f64))
            }
            #[case(integer_float)]
            (Value::Int(a), Value::Float(b)) if fits_float(a) => {
                Ok(precedes(operator, a as f64, b.get()))
            }
            #[case(strings)]
            (Value::Str(a), Value::Str(b)) => {
                Ok(a.compare(b) < if operator == Event::Less { 0 } else { 1 })
            }
            #[case(metamethod)]
            (Value::Table(_), _) | (_, Value::Table(_))
                if let Some(handler) = find_handler(operator, left, right) =>
            {
                Ok(self.ask(frame, handler, left, right)?.is_truthy())
            }
            #[case(general)]
            _ => {
                frame.set_site(self.site);
                order(operator, left, right)
            }
        }
    }
}

// The pattern of `unlike` matches anything. The cases that its guard excludes are `independent`, so
// that a site which has met just one of them does not test for it first.
#[specialize(pub EqualityCases, no_splitting)]
impl Operator<EqualityCases> {
    #[inline(always)]
    fn are_equal(&self, frame: &Frame, left: Value, right: Value) -> Res<bool> {
        match (left, right) {
            #[case(integers, inline)]
            (Value::Int(a), Value::Int(b)) => Ok(a == b),
            #[case(tables, inline)]
            (Value::Table(a), Value::Table(b)) if let Some(are_equal) = without_handler(a, b) => {
                Ok(are_equal)
            }
            #[case(strings, inline)]
            (Value::Str(a), Value::Str(b)) => Ok(a.equals(b)),
            #[case(unlike, inline, independent)]
            _ if are_unlike(left, right) => Ok(false),
            #[case(identities, independent)]
            _ if left.tag() == right.tag() && goes_by_identity(left) => {
                Ok(left.payload() == right.payload())
            }
            #[case(floats, independent)]
            (Value::Float(a), Value::Float(b)) => Ok(a.get() == b.get()),
            #[case(float_and_integer, independent)]
            (Value::Float(a), Value::Int(b)) | (Value::Int(b), Value::Float(a))
                if fits_float(b) =>
            {
                Ok(a.get() == b as f64)
            }
            #[case(metamethod, independent)]
            (Value::Table(a), Value::Table(b)) if !a.is(b) => {
                match find_handler(Event::Equal, left, right) {
                    Some(handler) => Ok(self.ask(frame, handler, left, right)?.is_truthy()),
                    None => Ok(false),
                }
            }
            #[case(general)]
            _ => {
                frame.set_site(self.site);
                equals(left, right)
            }
        }
    }
}

/// Whether two tables are equal, unless an `__eq` may have to decide.
#[lift]
#[inline(always)]
fn without_handler(left: Table, right: Table) -> Option<bool> {
    if left.is(right) {
        Some(true)
    } else if left.lacks(Event::Equal) && right.lacks(Event::Equal) {
        Some(false)
    } else {
        None
    }
}

#[lift]
#[inline(always)]
fn precedes(operator: Event, left: f64, right: f64) -> bool {
    if operator == Event::Less {
        left < right
    } else {
        left <= right
    }
}

#[lift]
#[inline(always)]
fn are_unlike(left: Value, right: Value) -> bool {
    left.tag() != right.tag() && !(left.is_number() && right.is_number())
}

#[lift]
#[inline(always)]
fn goes_by_identity(value: Value) -> bool {
    value.tag() <= Value::True.tag()
        || matches!(
            value,
            Value::Function(_) | Value::Thread(_) | Value::Pointer(_)
        )
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident: $operator:ident, $is_swapped:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Node, Trace)]
        pub struct $name<L: Form, R: Form>(#[child] pub Binary<OrderCases, L, R>);

        #[lift]
        impl<L: Form, R: Form> Expr for $name<L, R> {
            fn execute(&self, frame: &Frame) -> Res {
                Ok(Value::boolean(self.test(frame)?))
            }

            fn test(&self, frame: &Frame) -> Res<bool> {
                self.0.test(frame, Event::$operator, $is_swapped)
            }
        }
    )*};
}

comparisons! {
    /// `<`.
    Less: Less, false;
    /// `<=`.
    LessEqual: LessEqual, false;
    /// `>`.
    Greater: Less, true;
    /// `>=`.
    GreaterEqual: LessEqual, true;
}

/// `==` and `~=`.
#[derive(Node, Trace)]
pub struct Equal<L: Form, R: Form> {
    /// The operands.
    #[child]
    pub operands: Binary<EqualityCases, L, R>,
    /// The value for equal operands.
    pub if_equal: bool,
}

#[lift]
impl<L: Form, R: Form> Expr for Equal<L, R> {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(Value::boolean(self.test(frame)?))
    }

    fn test(&self, frame: &Frame) -> Res<bool> {
        let operands = &self.operands;
        let (left, right) = (operands.left.value(frame)?, operands.right.value(frame)?);
        Ok(operands.operator.are_equal(frame, left, right)? == self.if_equal)
    }
}

/// `==` and `~=` with `nil`, a boolean or a short string.
#[derive(Node, Trace)]
pub struct Is {
    /// The other operand.
    #[child]
    pub operand: Operand,
    /// The constant.
    pub constant: Value,
    /// The value for equal operands.
    pub if_equal: bool,
}

#[lift]
impl Expr for Is {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(Value::boolean(self.test(frame)?))
    }

    fn test(&self, frame: &Frame) -> Res<bool> {
        let is_equal = match (self.constant, self.operand.get(frame)?) {
            (Value::Str(constant), Value::Str(text)) => text.is(constant),
            (Value::Str(_), _) => false,
            (constant, value) => value.tag() == constant.tag(),
        };
        Ok(is_equal == self.if_equal)
    }
}

/// `not operand`.
#[derive(Node, Trace)]
pub struct Not(#[child] pub Operand);

#[lift]
impl Expr for Not {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(Value::boolean(!self.0.test(frame)?))
    }

    fn test(&self, frame: &Frame) -> Res<bool> {
        Ok(!self.0.test(frame)?)
    }
}

/// `and` and `or`.
#[derive(Node, Trace)]
pub struct Logical {
    /// The left operand.
    #[child]
    pub left: Operand,
    /// The right operand.
    #[child]
    pub right: Operand,
    /// The truth of a left operand that decides: true for `or`.
    pub decisive: bool,
    /// How often the left operand is true.
    #[state]
    pub profile: ConditionProfile,
}

#[lift]
impl Expr for Logical {
    fn execute(&self, frame: &Frame) -> Res {
        let left = self.left.get(frame)?;
        if self.profile.profile(left.is_truthy()) == self.decisive {
            Ok(left)
        } else {
            self.right.get(frame)
        }
    }

    fn test(&self, frame: &Frame) -> Res<bool> {
        if self.profile.profile(self.left.test(frame)?) == self.decisive {
            Ok(self.decisive)
        } else {
            self.right.test(frame)
        }
    }
}

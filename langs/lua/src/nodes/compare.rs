//! Comparisons and the logical operators. As conditions they make no value.

use super::operator::{Binary, FLOAT_INTEGER, FLOATS, GENERAL, INTEGER_FLOAT, INTEGERS};
use super::operator::{OBJECTS, STRINGS};
use super::{Expr, Frame, Operand};
use crate::runtime::{Event, binary_metamethod, equals, fits_float, order};
use crate::value::{Res, Value};
use perigord::{ConditionProfile, Node, Trace, deoptimize, lift};

/// Values of different types, other than two numbers.
const UNLIKE: u16 = 128;
/// Values of one type that are equal only if they are identical.
const BY_IDENTITY: u16 = 256;
const HANDLER: u16 = 512;

#[lift]
impl Binary {
    /// `left < right` or `left <= right`, with the operands swapped once they are evaluated.
    #[inline(always)]
    fn compare(&self, frame: &Frame, operator: Event, is_swapped: bool) -> Res<bool> {
        let (first, second) = (self.left.get(frame)?, self.right.get(frame)?);
        let (left, right) = if is_swapped {
            (second, first)
        } else {
            (first, second)
        };
        let is_strict = operator == Event::Less;
        if self.seen.has(INTEGERS)
            && let (Value::Int(a), Value::Int(b)) = (left, right)
        {
            return Ok(if is_strict { a < b } else { a <= b });
        }
        if self.seen.has(FLOATS)
            && let (Value::Float(a), Value::Float(b)) = (left, right)
        {
            return Ok(precedes(a.get(), b.get(), is_strict));
        }
        self.compare_otherwise(frame, operator, left, right)
    }

    #[inline(never)]
    fn compare_otherwise(
        &self,
        frame: &Frame,
        operator: Event,
        left: Value,
        right: Value,
    ) -> Res<bool> {
        let is_strict = operator == Event::Less;
        if self.seen.has(FLOAT_INTEGER)
            && let (Value::Float(a), Value::Int(b)) = (left, right)
            && fits_float(b)
        {
            return Ok(precedes(a.get(), b as f64, is_strict));
        }
        if self.seen.has(INTEGER_FLOAT)
            && let (Value::Int(a), Value::Float(b)) = (left, right)
            && fits_float(a)
        {
            return Ok(precedes(a as f64, b.get(), is_strict));
        }
        if self.seen.has(STRINGS)
            && let (Value::Str(a), Value::Str(b)) = (left, right)
        {
            return Ok(a.compare(b) < if is_strict { 0 } else { 1 });
        }
        frame.set_site(self.site);
        match self.metamethod(operator, left, right) {
            Value::Nil => order(operator, left, right),
            handler => Ok(self
                .handler
                .call(frame, &[handler, left, right])?
                .is_truthy()),
        }
    }

    #[inline(always)]
    fn are_equal(&self, frame: &Frame) -> Res<bool> {
        let (left, right) = (self.left.get(frame)?, self.right.get(frame)?);
        if self.seen.has(INTEGERS)
            && let (Value::Int(a), Value::Int(b)) = (left, right)
        {
            return Ok(a == b);
        }
        if self.seen.has(OBJECTS)
            && let (Value::Table(a), Value::Table(b)) = (left, right)
        {
            if a.is(b) {
                return Ok(true);
            } else if a.shape().lacks(Event::Equal) && b.shape().lacks(Event::Equal) {
                return Ok(false);
            }
            self.seen.enter(HANDLER);
            return self.ask_handler(frame, left, right);
        }
        if self.seen.has(UNLIKE) && are_unlike(left, right) {
            return Ok(false);
        }
        if self.seen.has(STRINGS)
            && let (Value::Str(a), Value::Str(b)) = (left, right)
        {
            return Ok(a.equals(b));
        }
        self.are_equal_otherwise(frame, left, right)
    }

    #[inline(never)]
    fn ask_handler(&self, frame: &Frame, left: Value, right: Value) -> Res<bool> {
        let handler = binary_metamethod(Event::Equal, left, right);
        frame.set_site(self.site);
        Ok(!handler.is_nil()
            && self
                .handler
                .call(frame, &[handler, left, right])?
                .is_truthy())
    }

    #[inline(never)]
    fn are_equal_otherwise(&self, frame: &Frame, left: Value, right: Value) -> Res<bool> {
        if self.seen.has(BY_IDENTITY) && left.tag() == right.tag() && goes_by_identity(left) {
            return Ok(left.payload() == right.payload());
        }
        if self.seen.has(FLOATS)
            && let (Value::Float(a), Value::Float(b)) = (left, right)
        {
            return Ok(a.get() == b.get());
        }
        if self.seen.has(FLOAT_INTEGER)
            && let (Value::Float(a), Value::Int(b)) | (Value::Int(b), Value::Float(a)) =
                (left, right)
            && fits_float(b)
        {
            return Ok(a.get() == b as f64);
        }
        if !self.seen.has(GENERAL) {
            deoptimize();
            self.learn_equality(left, right);
        }
        frame.set_site(self.site);
        equals(left, right)
    }

    #[cold]
    #[boundary(writes)]
    fn learn_equality(&self, left: Value, right: Value) {
        let case = match (left, right) {
            _ if are_unlike(left, right) => UNLIKE,
            (Value::Int(_), Value::Int(_)) => INTEGERS,
            (Value::Float(_), Value::Float(_)) => FLOATS,
            (Value::Int(_) | Value::Float(_), _) => FLOAT_INTEGER,
            (Value::Str(_), _) => STRINGS,
            (Value::Table(_), _) => OBJECTS,
            _ => BY_IDENTITY,
        };
        self.seen.add(if self.seen.has(case) {
            GENERAL | INTEGERS | UNLIKE
        } else {
            case
        });
    }
}

#[lift]
#[inline(always)]
fn precedes(left: f64, right: f64, is_strict: bool) -> bool {
    if is_strict {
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
        pub struct $name(#[child] pub Binary);

        #[lift]
        impl Expr for $name {
            fn execute(&self, frame: &Frame) -> Res {
                Ok(Value::boolean(self.test(frame)?))
            }

            fn test(&self, frame: &Frame) -> Res<bool> {
                self.0.compare(frame, Event::$operator, $is_swapped)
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
pub struct Equal {
    /// The operands.
    #[child]
    pub operands: Binary,
    /// The value for equal operands.
    pub if_equal: bool,
}

#[lift]
impl Expr for Equal {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(Value::boolean(self.test(frame)?))
    }

    fn test(&self, frame: &Frame) -> Res<bool> {
        Ok(self.operands.are_equal(frame)? == self.if_equal)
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

//! Lists of values: `...`, several results, and the last expression of a list.

use super::{Expr, Frame, Operands, Seen};
use crate::value::{Res, Value};
use perigord::{Node, State, Trace, deoptimize, lift, with_values};

/// Puts all results of the last expression of a list in its place.
#[derive(Default, Trace)]
pub struct Spread {
    seen: Seen,
    /// With `FIXED` alone, the only number of results other than one.
    count: State<usize>,
}

const ONE: u16 = 1;
const FIXED: u16 = 2;
const VARYING: u16 = 4;

#[lift]
impl Spread {
    /// Lends `body` the values, of which the last may stand for any number.
    #[inline(always)]
    pub fn with(&self, values: &[Value], body: impl Fn(&[Value]) -> Res) -> Res {
        let fixed = values.len() - 1;
        let last = values[fixed];
        if last.is_single() {
            self.seen.enter(ONE);
            return body(values);
        }
        with_values(
            fixed + self.profile(last.count()),
            |index| {
                Ok(if index < fixed {
                    values[index]
                } else {
                    last.nth(index - fixed)
                })
            },
            |values| body(values),
        )
    }

    #[inline(always)]
    fn profile(&self, count: usize) -> usize {
        if !self.seen.has(VARYING) {
            if self.seen.has(FIXED) && count == self.count.get() {
                return self.count.get();
            }
            deoptimize();
            self.record(count);
        }
        count
    }

    #[cold]
    #[boundary(writes)]
    fn record(&self, count: usize) {
        self.seen
            .add(if self.seen.has(FIXED) { VARYING } else { FIXED });
        self.count.set(count);
    }
}

/// The arguments after a function's parameters.
#[lift]
#[inline(always)]
pub fn varargs(frame: &Frame, parameter_count: usize) -> &[Value] {
    let arguments = frame.arguments();
    &arguments[arguments.len().min(parameter_count + 1)..]
}

/// `...`.
#[derive(Node, Trace)]
pub struct Varargs {
    /// How many parameters the function has.
    pub parameter_count: usize,
    /// Whether to give all values.
    pub wants_all: bool,
}

#[lift]
impl Expr for Varargs {
    fn execute(&self, frame: &Frame) -> Res {
        Ok(if self.wants_all {
            Value::many(varargs(frame, self.parameter_count))
        } else {
            frame.argument(self.parameter_count + 1)
        })
    }
}

/// The values of `return a, b`.
#[derive(Node, Trace)]
pub struct Results {
    /// At least two.
    #[child]
    pub values: Operands,
    /// Whether the last gives all its results.
    pub spreads: bool,
    /// See [`Spread`].
    #[state]
    pub spread: Spread,
}

#[lift]
impl Expr for Results {
    fn execute(&self, frame: &Frame) -> Res {
        with_values(
            self.values.len(),
            |index| self.values[index].get(frame),
            |values| {
                if self.spreads {
                    self.spread.with(values, |values| Ok(Value::many(values)))
                } else {
                    Ok(Value::many(values))
                }
            },
        )
    }
}

//! Lists of values: `...`, several results, and the last expression of a list.

use super::{Expr, Frame, Operands};
use crate::state::{Lua, Prototype};
use crate::value::{HasResults, Res, Value};
use perigord::{Activation, Array, BranchProfile, Node, Trace, deoptimize, lift, with_values};
use perigord_runtime::call::{LONGEST_SHORT_LIST, Spread};

/// Where the values of a function's `...` are.
#[derive(Clone, Copy, Trace)]
pub struct ExtraArguments {
    /// The index of the first among the arguments.
    first: usize,
    /// The slot that holds them instead, once they have been edited.
    edited: u32,
}

impl ExtraArguments {
    /// Those of a function, if it has `...`.
    pub fn of(prototype: &Prototype) -> Option<ExtraArguments> {
        Some(ExtraArguments {
            first: prototype.syntax().parameter_count as usize + 1,
            edited: prototype.hidden_slots.edited_varargs?,
        })
    }

    /// One value of a call in progress.
    pub fn get(self, call: &Activation<Lua>, index: usize) -> Option<Value> {
        match call.slot(self.edited) {
            Value::Many(edited) => edited.get(index).copied(),
            _ => {
                let index = index.checked_add(self.first)?;
                (index < call.argument_count()).then(|| call.argument(index))
            }
        }
    }

    /// Changes one, if there is such a value. The arguments are the caller's, so this copies them.
    pub fn set(self, call: &Activation<Lua>, index: usize, value: Value) -> Option<()> {
        self.get(call, index)?;
        let edited = Array::from_fn((), call.argument_count() - self.first, |other| {
            let kept = self.get(call, other).filter(|_| other != index);
            kept.unwrap_or(value)
        });
        call.set_slot(self.edited, Value::Many(edited));
        Some(())
    }
}

#[lift]
impl ExtraArguments {
    /// Lends them to `body`.
    #[inline(always)]
    pub fn with(&self, frame: &Frame, body: impl Fn(&[Value]) -> Res) -> Res {
        if let Value::Many(edited) = frame.get(self.edited) {
            deoptimize();
            return body(edited.as_slice());
        }
        body(frame.arguments_from(self.first))
    }
}

/// `...`.
#[derive(Node, Trace)]
pub struct Varargs {
    /// The values.
    pub values: ExtraArguments,
    /// Whether to give all values.
    pub wants_all: bool,
}

#[lift]
impl Expr for Varargs {
    fn execute(&self, frame: &Frame) -> Res {
        self.values.with(frame, |values| {
            Ok(match values.first() {
                _ if self.wants_all => Value::many(values),
                Some(value) => *value,
                None => Value::Nil,
            })
        })
    }
}

/// `...` as the last argument of a call, which copies a long list straight from the caller's arguments.
#[derive(Node, Trace)]
pub struct ForwardedVarargs {
    /// The values.
    pub values: ExtraArguments,
    /// Whether there have been many.
    #[state]
    pub is_long: BranchProfile,
}

#[lift]
impl Expr for ForwardedVarargs {
    fn execute(&self, frame: &Frame) -> Res {
        self.values.with(frame, |values| {
            if values.len() > LONGEST_SHORT_LIST && frame.get(self.values.edited).is_nil() {
                self.is_long.exclude_until_entered();
                return Ok(Value::Forwarded(self.values.first));
            }
            Ok(Value::many(values))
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
                    Ok(self.spread.results(values))
                } else {
                    Ok(Value::many(values))
                }
            },
        )
    }
}

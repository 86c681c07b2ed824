//! A breakpoint's condition as a part of the code around it, so that a hot loop stays fast while the
//! condition is false.
//!
//! Invariant: while its guards hold, a shortcut passes what the stack walker would have found.

use super::evaluation::Snippet;
use super::stack::CallId;
use perigord::instrument::Place;
use perigord::{Array, DirectCall, Frame, Gc, GuestValue, Language, Lift, Stable, Trace, Unwind};
use perigord::{is_identical, lift, with_values};

/// Where compiled code finds a value.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
enum Origin<V: GuestValue> {
    Constant(V),
    Slot(u32),
    Cell(Gc<Stable<V>>),
    Closure,
}

#[lift]
impl<V: GuestValue> Origin<V> {
    #[inline(always)]
    fn read<L: Language<Value = V>>(&self, frame: &Frame<L>) -> V {
        match self {
            Origin::Constant(value) => *value,
            Origin::Slot(slot) => frame.get(*slot),
            Origin::Cell(cell) => cell.get(),
            Origin::Closure => frame.argument(0),
        }
    }
}

/// A place, and the value that it must still hold.
type Guard<V> = (Origin<V>, V);

#[derive(Trace)]
pub(super) struct Shortcut<L: Language> {
    condition: DirectCall<L>,
    arguments: Gc<Array<Origin<L::Value>>>,
    /// What led to the cells among the arguments. Another call may have others.
    guards: Gc<Array<Guard<L::Value>>>,
    /// A value of the condition that is known to be false.
    falsehood: L::Value,
}

impl<L: Language> Shortcut<L> {
    /// One for a condition that has just given `falsehood` in the innermost call, if compiled code can
    /// reach all its variables.
    pub fn new(condition: &Snippet<L>, falsehood: L::Value) -> Option<Gc<Self>> {
        let (call, expression) = (CallId::innermost(), condition.expression.get());
        let (places, mut guards) = (condition.places(Some(call)), Vec::new());
        let variables = call.with::<L, Option<Vec<_>>>(|call| {
            let origin = |place: &Place<L::Value>| match *place {
                Place::Slot(slot) if let Some(cell) = L::INSPECT.cell_in(call.slot(slot)) => {
                    guards.push((Origin::Slot(slot), call.slot(slot)));
                    Some(Origin::Cell(cell))
                }
                Place::Slot(slot) => Some(Origin::Slot(slot)),
                Place::Captured(cell) => {
                    guards.push((Origin::Closure, call.argument(0)));
                    Some(Origin::Cell(cell))
                }
                Place::Fixed(_) | Place::Member { .. } => None,
            };
            places.iter().map(origin).collect()
        })?;
        let prefix = expression.prefix.iter().map(|it| Origin::Constant(*it));
        Some(Gc::new(Shortcut {
            condition: DirectCall::new(expression.function),
            arguments: Array::of(Vec::from_iter(prefix.chain(variables))),
            guards: Array::of(guards),
            falsehood,
        }))
    }
}

#[lift]
impl<L: Language> Shortcut<L> {
    #[inline(always)]
    pub fn fits(&self, frame: &Frame<L>) -> bool {
        #[explode]
        let fits = self
            .guards
            .iter()
            .all(|guard| is_identical(guard.0.read(frame), guard.1));
        fits
    }

    #[inline(always)]
    pub fn evaluate(&self, frame: &Frame<L>) -> Result<L::Value, Unwind> {
        let argument = |index: usize| Ok(self.arguments[index].read(frame));
        with_values(self.arguments.len(), argument, |all| {
            self.condition.call(all)
        })
    }

    #[inline(always)]
    pub fn is_known_false(&self, value: L::Value) -> bool {
        is_identical(value, self.falsehood)
    }
}

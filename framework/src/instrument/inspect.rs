//! How a tool sees a language's variables and values.

use super::attachment::as_tool;
use crate::call::CallTarget;
use crate::cell::Stable;
use crate::execution::walk::Activation;
use crate::guest::error::GuestError;
use crate::guest::language::Language;
use crate::guest::source::Source;
use crate::guest::value::GuestValue;
use crate::heap::{Array, Gc, Trace};
use std::fmt::Display;

/// Where a variable or a member of a value is kept.
#[derive(Clone, Copy, Trace)]
pub enum Place<V: GuestValue> {
    /// Nowhere that a tool can write.
    Fixed(V),
    /// In a slot of the call that was asked about, or in the [cell](Inspect::cell_in) that lies there.
    Slot(u32),
    /// In a cell of the closure that is the call's argument 0.
    Captured(Gc<Stable<V>>),
    /// Where [`Inspect::set_member`] writes.
    Member {
        /// What holds it.
        object: V,
        /// What it is held under.
        key: V,
        /// What it is now.
        value: V,
    },
}

impl<V: GuestValue> Place<V> {
    /// What it holds. `call` is the one that was asked about, if any.
    pub fn get<L: Language<Value = V>>(self, call: Option<&Activation<L>>) -> V {
        match self {
            Place::Fixed(value) | Place::Member { value, .. } => value,
            Place::Captured(cell) => cell.get(),
            Place::Slot(slot) => {
                let value = call.map_or(V::ZERO, |call| as_tool(|| call.slot(slot)));
                L::INSPECT.cell_in(value).map_or(value, |cell| cell.get())
            }
        }
    }

    /// Writes it, and returns whether it could. Compiled code that assumed the old value is left.
    pub fn set<L: Language<Value = V>>(self, call: Option<&Activation<L>>, value: V) -> bool {
        as_tool(|| {
            match (self, call) {
                (Place::Fixed(_), _) | (Place::Slot(_), None) => return false,
                (Place::Slot(slot), Some(call)) => match L::INSPECT.cell_in(call.slot(slot)) {
                    Some(cell) => cell.set(value),
                    None => call.set_slot(slot, value),
                },
                (Place::Captured(cell), _) => cell.set(value),
                (Place::Member { object, key, .. }, _) => L::INSPECT.set_member(object, key, value),
            }
            true
        })
    }
}

/// Whose a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The function's own.
    Local,
    /// That of a function around it.
    Captured,
}

/// What a member of a value is called.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    /// It is an element of a sequence, in which there may be millions.
    Index(i64),
    /// Any other.
    Name(&'a dyn Display),
}

/// What [`Inspect::compile`] gives.
#[derive(Trace)]
pub struct Expression<L: Language> {
    /// It takes `prefix`, and then the value of each variable.
    pub function: Gc<CallTarget<L>>,
    /// What the language passes first in every call, such as a closure.
    pub prefix: Gc<Array<L::Value>>,
}

impl<L: Language> Expression<L> {
    /// One that is called with these arguments first.
    pub fn new(function: Gc<CallTarget<L>>, prefix: &[L::Value]) -> Self {
        let prefix = Array::from_slice((), prefix);
        Expression { function, prefix }
    }
}

/// What [`Inspect::variables`] calls with each variable's scope, name and place.
pub type VisitVariable<'a, V> = dyn FnMut(Scope, &str, Place<V>) + 'a;

/// A language's variables and values, for tools. See [`Language::INSPECT`].
///
/// No method but [`Inspect::compile`] may poll or run guest code: looking
/// at a program must not change it.
pub trait Inspect<L: Language> {
    /// A value in a few words, as a program would spell it if it can.
    fn show(&self, value: L::Value) -> String;

    /// Whether a breakpoint's condition holds, if it has this value.
    fn is_true(&self, value: L::Value) -> bool;

    /// Visits what a value holds.
    fn members(&self, _value: L::Value, _visit: &mut dyn FnMut(Key, Place<L::Value>)) {}

    /// Writes a [`Place::Member`].
    fn set_member(&self, _object: L::Value, _key: L::Value, _value: L::Value) {}

    /// Visits the variables in scope where a call is. Of several with one name, the last hides the
    /// others. By default they are its [`slots_in_scope`].
    fn variables(&self, call: &Activation<L>, visit: &mut VisitVariable<L::Value>) {
        slots_in_scope(call, |name, slot| {
            visit(Scope::Local, name, Place::Slot(slot))
        });
    }

    /// The cell of a shared variable, if the value of a slot is one.
    fn cell_in(&self, _value: L::Value) -> Option<Gc<Stable<L::Value>>> {
        None
    }

    /// Visits the global variables.
    fn globals(&self, _visit: &mut dyn FnMut(Key, Place<L::Value>)) {}

    /// Makes a function of an expression or of statements that the user of a tool has typed. Its
    /// parameters have these `names`, and no handler of the program may see its errors. A tool finds
    /// what was assigned to them at the function's [probe](super::Tag::Function), and may compile
    /// the function into the program's own code.
    fn compile(&self, _source: &Source, _names: &[&str]) -> Result<Expression<L>, GuestError> {
        Err(GuestError::new("this language evaluates nothing for tools"))
    }

    /// Whether an expression may use a variable without spelling its name. `compile` is given these,
    /// and those whose names occur in the text.
    fn is_implicit(&self, _name: &str) -> bool {
        false
    }

    /// Whether the program would catch an error that was thrown now.
    fn would_catch(&self) -> bool {
        false
    }

    /// Whether a call is none that the program can see, such as one that has made a tail call.
    /// `callee` is what it has called, unless it is the innermost.
    fn is_hidden(&self, _call: &Activation<L>, _callee: Option<Gc<CallTarget<L>>>) -> bool {
        false
    }
}

/// Visits the name and the index of each slot that has a name where a call is, according to its
/// [`FrameDescriptor`](crate::FrameDescriptor).
pub fn slots_in_scope<L: Language>(call: &Activation<L>, mut visit: impl FnMut(&str, u32)) {
    let (target, at) = (call.target(), call.location());
    for (slot, name) in (target.info().frame).names_at(at.map_or(0, |at| at.span.start)) {
        visit(name, slot);
    }
}

/// Visits the variables in scope where a call is, as [`Inspect::variables`] does. If that has to
/// discard compiled code, the compiler does not hold it against the function.
pub fn variables<L: Language>(
    call: &Activation<L>,
    mut visit: impl FnMut(Scope, &str, Place<L::Value>),
) {
    as_tool(|| L::INSPECT.variables(call, &mut visit));
}

/// Stands in for a language that says nothing of its values.
pub(crate) struct Opaque;

impl<L: Language> Inspect<L> for Opaque {
    fn show(&self, value: L::Value) -> String {
        format!("variant {} ({:#x})", value.tag(), value.payload())
    }

    fn is_true(&self, value: L::Value) -> bool {
        value.tag() != 0
    }
}

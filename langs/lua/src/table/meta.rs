//! What a shape knows of the metatable of its tables. To the framework, that is their class.

use super::Table;
use crate::state::{EVENT_COUNT, Event};
use crate::value::{Upvalue, Value};
use perigord::{Array, Gc, Lift, Trace, lift};

/// How much a shape says of the metatable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
pub enum MetaKind {
    /// There is none.
    Absent,
    /// It is a table of its own with the one field `__index`, which is [`Meta::table`]. It is not
    /// allocated until someone asks for it.
    Implied,
    /// It is [`Meta::table`].
    Known,
    /// Each table has its own.
    Unknown,
}

/// A metatable, as shapes know it.
#[derive(Clone, Trace)]
pub struct Meta {
    /// See [`MetaKind`].
    pub kind: MetaKind,
    /// See [`MetaKind`].
    pub table: Option<Table>,
    /// The box of each metamethod, by [`Event`]. It holds `Nothing` if the metatable is unknown.
    pub(super) events: Gc<Array<Gc<Upvalue>>>,
}

impl Meta {
    pub(super) fn new(
        kind: MetaKind,
        table: Option<Table>,
        event: impl FnMut(usize) -> Gc<Upvalue>,
    ) -> Meta {
        let events = Array::from_fn((), EVENT_COUNT, event);
        Meta {
            kind,
            table,
            events,
        }
    }
}

#[lift]
impl Meta {
    /// A metamethod, `nil`, or `Nothing` if the metatable is unknown.
    #[inline(always)]
    pub fn event(&self, event: Event) -> Value {
        self.events[event as usize].get()
    }

    /// Whether its tables are sure to have no such metamethod. Not for `__index`.
    #[inline(always)]
    pub fn lacks(&self, event: Event) -> bool {
        self.kind as u8 <= MetaKind::Implied as u8 || self.event(event).is_nil()
    }
}

//! What a shape knows of the metatable of its tables. To the framework, that is their class.

use super::Table;
use crate::state::{EVENT_COUNT, Event};
use crate::value::{Upvalue, Value};
use perigord::{Array, Gc, Lift, State, Trace, lift};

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
    /// The box of each metamethod, by [`Event`]. It holds `Nothing` if the metatable has to be searched:
    /// if it is unknown, or has been weak, since a box would keep the metamethod alive.
    pub(super) events: Gc<Array<State<Gc<Upvalue>>>>,
}

impl Meta {
    pub(super) fn new(
        kind: MetaKind,
        table: Option<Table>,
        mut event: impl FnMut(usize) -> Gc<Upvalue>,
    ) -> Meta {
        let events = Array::from_fn((), EVENT_COUNT, |index| State::new(event(index)));
        Meta {
            kind,
            table,
            events,
        }
    }

    /// Has every metamethod looked up in the metatable from now on.
    pub(super) fn release_events(&self) {
        let searched = Gc::new(Upvalue::new(Value::Nothing));
        self.events.iter().for_each(|event| event.set(searched));
    }
}

#[lift]
impl Meta {
    /// A metamethod, `nil`, or `Nothing` if the metatable has to be searched.
    #[inline(always)]
    pub fn event(&self, event: Event) -> Value {
        self.events[event as usize].get().get()
    }

    /// A metamethod or `nil`, unless the metatable is unknown.
    #[inline(always)]
    pub fn metamethod(&self, event: Event) -> Value {
        match self.event(event) {
            Value::Nothing => self.search(event),
            handler => handler,
        }
    }

    #[boundary(allocates)]
    pub(super) fn search(&self, event: Event) -> Value {
        self.table
            .map_or(Value::Nil, |it| it.get_name(event.name()))
    }

    /// Whether its tables are sure to have no such metamethod. Not for `__index`.
    #[inline(always)]
    pub fn lacks(&self, event: Event) -> bool {
        self.kind as u8 <= MetaKind::Implied as u8 || self.event(event).is_nil()
    }
}

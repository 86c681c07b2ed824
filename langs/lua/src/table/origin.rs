//! What a table constructor learns of the tables that it makes.

use super::shape::MAX_FIELDS;
use super::{Annex, Elements, Extras, Shape, Table};
use crate::runtime::lua;
use crate::value::Str;
use perigord::{Array, Gc, State, Tailed, Trace, Var};
use perigord::{deoptimize, in_compiled_code, lift};
use std::cell::Cell;

/// The most slots that a table gets for fields that its constructor does not mention.
const MAX_SPARE_SLOTS: usize = 16;

/// How to make a table.
#[derive(Trace)]
struct Plan {
    shape: Gc<Shape>,
    annex: Annex,
}

/// A table constructor. Its tables get room for as many fields as earlier ones came to have, so
/// that an object is one allocation.
#[derive(Trace)]
pub struct Origin {
    names: Gc<Array<Str>>,
    capacity: Cell<usize>,
    plan: State<Option<Gc<Plan>>>,
    /// How many tables the interpreter has made here, up to 2.
    made: Cell<u8>,
    /// How many plans it has had.
    revision: Cell<u8>,
}

/// Tells a cache whether the constructor of a table that it has seen now makes other shapes.
#[derive(Clone, Copy, Default, Trace)]
pub struct Vintage {
    origin: Option<Gc<Origin>>,
    revision: u8,
}

impl Vintage {
    /// If so, tables like that one may never come again.
    pub fn is_outdated(self) -> bool {
        self.origin
            .is_some_and(|origin| origin.revision.get() != self.revision)
    }
}

impl Origin {
    /// The most names that [`Origin::new`] takes.
    pub const MAX_NAMES: usize = MAX_FIELDS;

    /// A constructor that gives its tables these different short strings as their first slots.
    pub fn new(names: Gc<Array<Str>>) -> Gc<Origin> {
        Gc::new(Origin {
            names,
            capacity: Cell::new(names.len()),
            plan: State::new(None),
            made: Cell::new(0),
            revision: Cell::new(0),
        })
    }

    /// One of its tables has come to need `count` slots.
    pub(super) fn expect_fields(&self, count: usize) {
        if count > self.capacity.get() && count <= self.names.len() + MAX_SPARE_SLOTS {
            self.capacity.set(count);
            if self.plan.get().is_some() {
                self.plan.set(None);
            }
        }
    }
}

#[lift]
impl Origin {
    /// A table with this array, whose named fields are `nil` and lie in its own cell.
    #[inline(always)]
    pub fn create(origin: Gc<Origin>, array: Elements) -> Table {
        let plan = match origin.plan.get() {
            Some(plan) => plan,
            None => {
                deoptimize();
                Origin::make_plan(origin)
            }
        };
        if !in_compiled_code() && origin.made.get() < 2 {
            origin.made.set(origin.made.get() + 1);
        }
        Table::allocate(plan.shape, array, plan.annex)
    }

    #[cold]
    #[boundary(writes)]
    fn make_plan(origin: Gc<Origin>) -> Gc<Plan> {
        let tables = &lua().tables;
        origin.revision.update(|revision| revision.wrapping_add(1));
        let extras = Extras {
            origin: Some(origin),
            ..Extras::default()
        };
        let plan = Gc::new(Plan {
            shape: Shape::of(
                tables.empty_shape.meta,
                origin.capacity.get(),
                &origin.names,
            ),
            annex: Tailed::<_, Var<_>>::zeroed(extras, 0),
        });
        origin.plan.set(Some(plan));
        plan
    }
}

impl Table {
    /// The present state of its constructor.
    pub fn vintage(self) -> Vintage {
        let origin = self.extras().head.origin;
        let revision = origin.map_or(0, |origin| origin.revision.get());
        Vintage { origin, revision }
    }

    /// Whether it seems to be one of a kind, as a module or a class is.
    pub fn is_singular(self) -> bool {
        self.extras()
            .head
            .origin
            .is_none_or(|origin| origin.made.get() < 2)
    }
}

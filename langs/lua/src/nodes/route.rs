//! The entries of a field's inline cache, and how a node comes by them.
//!
//! A route admits the tables of one shape, or one table with boxed fields. What it assumes of the
//! tables that they inherit from is a list of boxes and their values, which compiled code folds.

use crate::runtime::{Event, lua};
use crate::table::{MetaKind, Shape, Sort, Table, Vintage};
use crate::value::{Str, Upvalue, Value};
use perigord::{Array, CacheEntry, CacheState, Gc, Lift, Specialization, State, Trace};
use perigord::{Var, is_constant, lift, report_polymorphism};
use std::cell::Cell;

/// The most routes that a cache holds.
const MAX_ROUTES: usize = 6;

/// The most routes to boxes that a cache holds before it goes by shapes.
const MAX_OWNERS: usize = 3;

/// How many misses a cache answers by learning.
const MAX_MISSES: u8 = 30;

/// The most tables that a route inherits through.
const MAX_ANCESTORS: usize = 12;

/// Where a table has a field.
#[derive(Clone, Copy, PartialEq, Eq, Lift, Trace)]
pub enum Place {
    Inline,
    Annex,
    Boxed,
    /// It must be searched for.
    Hashed,
    Nowhere,
}

/// What reading gives if the table's own field is `nil`.
#[derive(Clone, Copy, PartialEq, Eq, Lift, Trace)]
pub enum Fallback {
    /// It never has been.
    Unseen,
    Nil,
    /// The value in [`Route::inherited`], unless that is `nil`.
    Inherited,
    /// The result of the function in [`Route::inherited`].
    Handler,
    /// It must be searched for.
    Unknown,
}

#[derive(Clone, Copy, Trace)]
pub struct Condition {
    boxed: Gc<Upvalue>,
    value: Value,
}

#[derive(Clone, Copy, Trace)]
pub struct Route {
    pub shape: Gc<Shape>,
    /// The one table that it admits, whatever its shape.
    pub owner: Option<Table>,
    pub place: Place,
    pub fallback: Fallback,
    /// In the table's own cell or in its annex.
    pub index: usize,
    pub own_box: Gc<Upvalue>,
    pub inherited: Gc<Upvalue>,
    /// What a handler is given, if it is not the object itself.
    pub holder: Option<Table>,
    /// The shape after a store that adds the field.
    pub extended: Option<Gc<Shape>>,
    conditions: Gc<Array<Condition>>,
    vintage: Vintage,
}

impl CacheEntry for Route {
    fn is_part(cell: Gc<()>) -> bool {
        Gc::downcast::<Array<Condition>>(cell).is_some()
    }
}

#[lift]
impl Route {
    #[inline(always)]
    pub fn admits(&self, table: Table) -> bool {
        match self.owner {
            None => table.shape() == self.shape,
            Some(owner) => table.is(owner),
        }
    }

    /// Whether the fallback is still right.
    #[inline(always)]
    pub fn holds(&self) -> bool {
        #[explode]
        for condition in self.conditions.as_slice() {
            if !condition.boxed.get().is_identical(condition.value) {
                return false;
            }
        }
        true
    }
}

impl Route {
    /// The route to a field by way of a shape, or of the box that `owner` has for it.
    pub fn new(shape: Gc<Shape>, owner: Option<Table>, name: Str) -> Route {
        let (place, index) = match shape.slot_of(name) {
            _ if owner.is_some() => (Place::Boxed, 0),
            Some(_) if shape.sort == Sort::Boxed => (Place::Hashed, 0),
            Some(slot) if slot < shape.capacity => (Place::Inline, slot),
            Some(slot) => (Place::Annex, slot - shape.capacity),
            None if shape.sort == Sort::Closed => (Place::Nowhere, 0),
            None => (Place::Hashed, 0),
        };
        let nil_box = lua().tables.nil_box;
        Route {
            shape,
            owner,
            place,
            fallback: Fallback::Unseen,
            index,
            own_box: owner.map_or(nil_box, |owner| owner.box_of(name)),
            inherited: nil_box,
            holder: None,
            extended: None,
            conditions: Array::of([]),
            vintage: Vintage::default(),
        }
    }

    /// Follows `__index` to find the fallback.
    pub fn resolve(&mut self, name: Str) {
        let mut conditions = Vec::new();
        self.fallback = self.follow(name, &mut |boxed| {
            conditions.push(Condition {
                boxed,
                value: boxed.get(),
            });
        });
        if self.fallback != Fallback::Unknown {
            self.conditions = Array::of(conditions);
        }
    }

    fn follow(&mut self, name: Str, assume: &mut dyn FnMut(Gc<Upvalue>)) -> Fallback {
        let mut shape = self.shape;
        for _ in 0..MAX_ANCESTORS {
            if let Some(boxed) = self.holder.or(self.owner) {
                boxed.learn_metatable();
                assume(boxed.metatable_version());
                shape = boxed.shape();
            }
            self.inherited = shape.events[Event::Index as usize];
            let index = self.inherited.get();
            if shape.kind == MetaKind::Known && !matches!(index, Value::Function(_)) {
                assume(self.inherited);
            }
            let parent = match index {
                Value::Nil => return Fallback::Nil,
                Value::Function(_) => return Fallback::Handler,
                Value::Table(parent) if !parent.is_weak() => parent,
                _ => break,
            };
            self.inherited = parent.box_of(name);
            if !self.inherited.get().is_nil() {
                return Fallback::Inherited;
            }
            assume(self.inherited);
            self.holder = Some(parent);
        }
        Fallback::Unknown
    }
}

/// An inline cache.
#[derive(Default, Trace)]
pub struct Routes {
    pub entries: CacheState<Array<Route>>,
    /// It has stopped learning, and a miss takes the general way.
    pub is_generic: State<bool>,
    /// The address of the shape of the first route to a slot in the table's own cell, or zero. It
    /// is a number so that it keeps nothing alive: if that shape dies, `entries` is emptied.
    shortcut_shape: Cell<usize>,
    shortcut_index: Cell<u32>,
    misses: Cell<u8>,
    /// It has been full once, perhaps with metatables that no two objects share.
    was_full: Cell<bool>,
}

impl Specialization for Routes {
    fn is_generic(&self) -> bool {
        self.is_generic.get()
    }
}

#[lift]
impl Routes {
    /// In the interpreter, the slot of the field in most tables, found without reading any route.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn shortcut<'a>(&self, table: &'a Table) -> Option<&'a Var<Value>> {
        if is_constant(self)
            || Gc::address(table.shape()) != self.shortcut_shape.get()
            || self.entries.get().is_none()
        {
            return None;
        }
        // SAFETY: a route admits the table, so the index is below its shape's capacity.
        Some(unsafe {
            table
                .inline_slots()
                .get_unchecked(self.shortcut_index.get() as usize)
        })
    }
}

impl Routes {
    fn list(&self) -> Vec<Route> {
        self.entries
            .get()
            .map_or_else(Vec::new, |routes| routes.to_vec())
    }

    /// Counts a miss, and returns whether to learn from it. Code that runs once learns nothing.
    pub fn count_miss(&self) -> bool {
        self.misses.update(|misses| misses + 1);
        self.is_generic.set(self.misses.get() == MAX_MISSES);
        (2..MAX_MISSES).contains(&self.misses.get())
    }

    /// The route that admits `table`, if it has one.
    pub fn find(&self, table: Table) -> Option<Route> {
        self.entries
            .get()?
            .iter()
            .find(|route| route.admits(table))
            .copied()
    }

    /// A route for `table`. With `is_static`, the program reaches the table by a fixed name.
    pub fn plan(&self, table: Table, name: Str, is_static: bool) -> Route {
        if !self.was_full.get() {
            table.learn_metatable();
        }
        let is_namespace = || {
            table.is_plain()
                || !table.is_unhashed()
                || matches!(table.get_name(name), Value::Function(_))
        };
        let wants_box =
            table.shape().sort == Sort::Boxed || is_static && table.is_singular() && is_namespace();
        let others = |route: &&Route| route.owner.is_some_and(|owner| !owner.is(table));
        let has_room = self.list().iter().filter(others).count() < MAX_OWNERS;
        let owner = (wants_box && has_room && !table.is_weak()).then_some(table);
        Route::new(table.shape(), owner, name)
    }

    /// Adds a route for `table`, in place of any that admits it.
    pub fn add(&self, table: Table, mut route: Route) {
        let mut routes = self.list();
        let is_current = |known: &Route| known.owner.is_some() || !known.vintage.is_outdated();
        routes.retain(|known| !known.admits(table) && is_current(known));
        route.vintage = table.vintage();
        let is_full = routes.len() == MAX_ROUTES;
        if is_full && self.was_full.replace(true) {
            // A few of many shapes would seldom hit, and make much code.
            self.entries.set(None);
            return self.is_generic.set(true);
        } else if is_full {
            routes.clear();
        } else if !routes.is_empty() {
            report_polymorphism();
        }
        routes.push(route);
        let is_plain = |route: &&Route| route.place == Place::Inline && route.extended.is_none();
        let shortcut = routes.iter().find(is_plain);
        self.shortcut_shape
            .set(shortcut.map_or(0, |route| Gc::address(route.shape)));
        self.shortcut_index
            .set(shortcut.map_or(0, |route| route.index as u32));
        self.entries.set(Some(Array::of(routes)));
    }
}

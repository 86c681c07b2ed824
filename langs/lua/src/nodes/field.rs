//! Reading and writing a field whose name is a short string in the program.
#![allow(unsafe_code)]

use super::assign::Target;
use super::dispatch::LazyDispatch;
use super::index::store_handler;
use super::route::{Fallback, Place, Route, Routes};
use super::{Expr, Frame, Operand, Seen};
use crate::runtime::{Event, index, look_up, set_named, shape_of};
use crate::table::{Table, is_mode_name};
use crate::value::{Res, Str, Value};
use perigord::{CacheState, Gc, Node, TagProfile, Trace, deoptimize, lift};

const CALLS_OR_FAILS: u16 = 1;
const INSERTS: u16 = 2;
const SEARCHES: u16 = 4;

/// Which field a node is for.
#[derive(Clone, Copy, Trace)]
pub struct Field {
    /// A short string, but for the name of a method.
    pub name: Str,
    /// The code of the node's site.
    pub site: u64,
    /// Whether the program reaches the object by a fixed name, as it does a module.
    pub is_static: bool,
}

impl From<Field> for u64 {
    fn from(field: Field) -> u64 {
        field.site
    }
}

/// Reads a field through an inline cache.
#[derive(Node, Trace)]
pub struct FieldReader {
    #[site]
    field: Field,
    #[state]
    routes: Routes,
    /// For objects that are no tables, such as strings.
    #[state]
    foreign: CacheState<Route>,
    #[state]
    usual: TagProfile,
    #[state]
    handler: LazyDispatch,
    #[state]
    seen: Seen,
}

impl FieldReader {
    /// A reader that has seen nothing.
    pub fn new(field: Field) -> FieldReader {
        FieldReader {
            field,
            routes: Routes::default(),
            foreign: CacheState::default(),
            usual: TagProfile::default(),
            handler: LazyDispatch::default(),
            seen: Seen::default(),
        }
    }
}

#[lift]
impl FieldReader {
    /// `object.name`.
    #[inline(always)]
    pub fn read(&self, frame: &Frame, object: Value) -> Res {
        if let Value::Table(table) = object
            && let Some(slot) = self.routes.shortcut(&table)
            && self.usual.covers(slot.get())
            && !slot.get().is_nil()
        {
            return Ok(slot.get());
        }
        if let Some(routes) = self.routes.entries.get()
            && let Value::Table(table) = object
        {
            #[explode]
            for route in routes.as_slice() {
                if route.admits(table) {
                    let own = if route.place == Place::Inline {
                        // SAFETY: the index is below the capacity of the table's shape.
                        unsafe { table.inline_slots().get_unchecked(route.index) }.get()
                    } else if route.place == Place::Nowhere {
                        Value::Nil
                    } else if route.place == Place::Boxed {
                        route.own_box.get()
                    } else if route.place == Place::Annex {
                        table.annex_slot(route.index)
                    } else {
                        self.read_hashed(table)
                    };
                    // Compiled code need not test for `nil` if that is the fallback.
                    if route.fallback == Fallback::Nil && route.holds()
                        || self.usual.profile(own) != Value::Nil.tag()
                    {
                        return Ok(own);
                    }
                    return self.fall_back(frame, route, object);
                }
            }
        }
        self.read_foreign(frame, object)
    }

    #[inline(never)]
    fn read_hashed(&self, table: Table) -> Value {
        let key = Value::Str(self.field.name);
        if let Some(value) = table.probe(key) {
            return value;
        }
        self.seen.enter(SEARCHES);
        table.get(key)
    }

    #[inline(always)]
    fn fall_back(&self, frame: &Frame, route: &Route, object: Value) -> Res {
        if route.fallback == Fallback::Inherited && route.holds() {
            let inherited = route.inherited.get();
            if !inherited.is_nil() {
                return Ok(inherited);
            }
        }
        self.fall_back_further(frame, route, object)
    }

    #[inline(never)]
    fn fall_back_further(&self, frame: &Frame, route: &Route, object: Value) -> Res {
        if route.fallback == Fallback::Unknown {
            return self.search(frame, object);
        }
        if route.fallback == Fallback::Handler
            && route.holds()
            && let Value::Function(handler) = route.inherited.get()
        {
            let holder = match route.holder {
                Some(holder) => Value::Table(holder),
                None => object,
            };
            frame.set_site(self.field.site);
            let call = [
                Value::Function(handler),
                holder,
                Value::Str(self.field.name),
            ];
            return self.handler.call(frame, &call);
        }
        self.miss(frame, object)
    }

    #[inline(never)]
    #[allow(
        clippy::explicit_auto_deref,
        reason = "lifted code does not coerce arguments"
    )]
    fn read_foreign(&self, frame: &Frame, object: Value) -> Res {
        if let Some(route) = self.foreign.get()
            && !matches!(object, Value::Table(_))
            && shape_of(object) == route.shape
        {
            return self.fall_back(frame, &*route, object);
        }
        self.miss(frame, object)
    }

    #[inline]
    fn miss(&self, frame: &Frame, object: Value) -> Res {
        if !self.routes.is_generic.get() {
            deoptimize();
            self.learn(object);
        }
        self.search(frame, object)
    }

    #[inline]
    fn search(&self, frame: &Frame, object: Value) -> Res {
        let key = Value::Str(self.field.name);
        let found = look_up(object, key);
        if found.is_single() {
            return Ok(found);
        }
        self.seen.enter(CALLS_OR_FAILS);
        frame.set_site(self.field.site);
        index(object, key)
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn learn(&self, object: Value) {
        let Field {
            name, is_static, ..
        } = self.field;
        if !name.is_short() {
            return self.routes.is_generic.set(true);
        } else if !self.routes.count_miss() {
            return;
        }
        if let Value::Table(table) = object {
            let mut route = self.routes.plan(table, name, is_static);
            if table.get_name(name).is_nil() {
                route.resolve(name);
            }
            self.routes.add(table, route);
        } else if !shape_of(object).event(Event::Index).is_nil() {
            let mut route = Route::new(shape_of(object), None, name);
            route.resolve(name);
            if route.fallback == Fallback::Nil {
                route.fallback = Fallback::Unknown;
            }
            self.foreign.set(Some(Gc::new(route)));
        }
    }
}

/// `object.name`, and a global.
#[derive(Node, Trace)]
pub struct GetField {
    /// The object.
    #[child]
    pub object: Operand,
    /// The field.
    #[child]
    pub reader: FieldReader,
}

#[lift]
impl Expr for GetField {
    fn execute(&self, frame: &Frame) -> Res {
        let object = self.object.get(frame)?;
        self.reader.read(frame, object)
    }
}

/// Writes a field through an inline cache.
#[derive(Node, Trace)]
pub struct FieldWriter {
    field: Field,
    /// Programs often store a metamethod again, as in `self.__index = self`.
    is_often_unchanged: bool,
    #[state]
    routes: Routes,
    #[state]
    handler: LazyDispatch,
    #[state]
    seen: Seen,
}

impl FieldWriter {
    /// A writer that has seen nothing.
    pub fn new(field: Field) -> FieldWriter {
        FieldWriter {
            field,
            is_often_unchanged: field.name.starts_with(b"__"),
            routes: Routes::default(),
            handler: LazyDispatch::default(),
            seen: Seen::default(),
        }
    }
}

#[lift]
impl Target for FieldWriter {
    #[inline(always)]
    fn store(&self, frame: &Frame, object: Value, _key: Value, value: Value) -> Res<()> {
        if let Value::Table(table) = object
            && let Some(slot) = self.routes.shortcut(&table)
            && !slot.get().is_nil()
        {
            slot.set(value);
            return Ok(());
        }
        if let Some(routes) = self.routes.entries.get()
            && let Value::Table(table) = object
        {
            #[explode]
            for route in routes.as_slice() {
                if route.admits(table) {
                    if self.follow(route, table, value) {
                        return Ok(());
                    }
                    return self.miss(frame, object, value);
                }
            }
        }
        self.miss(frame, object, value)
    }
}

#[lift]
impl FieldWriter {
    /// Returns whether the route, which admits `table`, serves for this store.
    #[inline(always)]
    fn follow(&self, route: &Route, table: Table, value: Value) -> bool {
        if route.place == Place::Inline {
            // SAFETY: the route admits the table, so the index is below its shape's capacity.
            let slot = unsafe { table.inline_slots().get_unchecked(route.index) };
            if !route.shape.lacks(Event::NewIndex) && slot.get().is_nil() {
                return false;
            }
            slot.set(value);
            if let Some(extended) = route.extended {
                table.reshape(extended);
            }
        } else if route.place == Place::Boxed {
            let old = route.own_box.get();
            if old.is_nil() {
                self.seen.enter(INSERTS);
                return self.insert(table, value);
            } else if !self.is_often_unchanged || !old.is_identical(value) {
                route.own_box.set(value);
            }
        } else if route.place == Place::Annex {
            if !route.shape.lacks(Event::NewIndex) && table.annex_slot(route.index).is_nil() {
                return false;
            }
            table.set_annex_slot(route.index, value);
        } else {
            let key = Value::Str(self.field.name);
            return route.place == Place::Hashed && table.overwrite(key, value)
                || self.insert(table, value);
        }
        true
    }

    #[inline]
    fn insert(&self, table: Table, value: Value) -> bool {
        let is_raw = table.metamethod(Event::NewIndex).is_nil();
        if is_raw {
            table.set_name(self.field.name, value);
        }
        is_raw
    }

    #[inline(never)]
    fn miss(&self, frame: &Frame, object: Value, value: Value) -> Res<()> {
        if !self.routes.is_generic.get() {
            deoptimize();
            self.learn(object);
        }
        if let Value::Table(table) = object
            && self.insert(table, value)
        {
            return Ok(());
        }
        self.seen.enter(CALLS_OR_FAILS);
        frame.set_site(self.field.site);
        let key = Value::Str(self.field.name);
        if let Some(handler) = store_handler(object, key) {
            self.handler.call(frame, &[handler, object, key, value])?;
            return Ok(());
        }
        set_named(object, self.field.name, value)
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn learn(&self, object: Value) {
        let Field {
            name, is_static, ..
        } = self.field;
        let (true, Value::Table(table)) = (self.routes.count_miss(), object) else {
            return;
        };
        // A route would store a `__mode` without the table's noticing.
        if self.routes.find(table).is_some() || is_mode_name(name) {
            return self.routes.is_generic.set(true);
        }
        let mut route = self.routes.plan(table, name, is_static);
        let slot = route.shape.names.len();
        if route.place == Place::Nowhere
            && slot < route.shape.capacity
            && let Some(extended) = route.shape.with_field(name)
        {
            (route.place, route.index, route.extended) = (Place::Inline, slot, Some(extended));
        }
        self.routes.add(table, route);
    }
}

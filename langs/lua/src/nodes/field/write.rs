//! Writing a field.
#![allow(unsafe_code)]

use super::{Field, Route, Routes};
use crate::nodes::Frame;
use crate::nodes::assign::Target;
use crate::nodes::dispatch::LazyDispatch;
use crate::nodes::index::store_handler;
use crate::runtime::set_named;
use crate::state::Event;
use crate::table::{Table, is_mode_name};
use crate::value::{Res, Value};
use perigord::shape::{Access, Memo, Recalled, Storage};
use perigord::{BranchProfile, Node, Trace, deoptimize, in_compiled_code, is_constant, lift};

/// Writes a field through an inline cache.
#[derive(Node, Trace)]
pub struct FieldWriter {
    field: Field,
    /// Whether its name starts with two underscores.
    may_be_metamethod: bool,
    #[state]
    routes: Routes,
    #[state]
    handler: LazyDispatch,
    #[state]
    fills_box: BranchProfile,
    #[state]
    calls_or_fails: BranchProfile,
}

impl FieldWriter {
    /// A writer that has seen nothing.
    pub fn new(field: Field) -> FieldWriter {
        FieldWriter {
            field,
            may_be_metamethod: field.name.starts_with(b"__"),
            routes: Routes::default(),
            handler: LazyDispatch::default(),
            fills_box: BranchProfile::default(),
            calls_or_fails: BranchProfile::default(),
        }
    }
}

#[lift]
impl Target for FieldWriter {
    #[inline(always)]
    fn store(&self, frame: &Frame, object: Value, _key: Value, value: Value) -> Res<()> {
        if !is_constant(self)
            && let Value::Table(table) = object
            && let Some(slot) = self.routes.shortcut(&*table.0)
            && !slot.get().is_nil()
        {
            slot.set(value);
            return Ok(());
        } else if self.routes.is_left_to_boundary() {
            return self.write_varied(frame, object, value);
        }
        if let Some(routes) = self.routes.entries()
            && let Value::Table(table) = object
        {
            #[explode]
            for route in routes.as_slice() {
                if route.admits(&*table.0) {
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

/// Whether a `__newindex` may take a store by `route`, given whether the field is `nil`. Where the
/// route tells that there is no such metamethod, compiled code does not read the field.
#[lift]
#[inline(always)]
fn may_be_diverted(route: &Route, table: Table, is_nil: impl Fn() -> bool) -> bool {
    let shape = route.shape_of(&*table.0);
    if is_constant(shape) {
        !shape.class().lacks(Event::NewIndex) && is_nil()
    } else {
        is_nil() && !shape.class().lacks(Event::NewIndex)
    }
}

#[lift]
impl FieldWriter {
    #[inline(never)]
    fn write_varied(&self, frame: &Frame, object: Value, value: Value) -> Res<()> {
        let (name, memo) = (
            self.field.name.text(),
            self.routes.memo(self.field.name.text()),
        );
        // The table has to notice a new `__mode`.
        if !self.may_be_metamethod
            && let Value::Table(table) = object
            && let Recalled::Inline(index) = memo.recall(&*table.0, name)
            // SAFETY: the index is one of the table's shape.
            && let slot = unsafe { table.0.inline_slot(index) }
            && !slot.get().is_nil()
        {
            slot.set(value);
        } else if !self.store_varied(memo, object, value) {
            return self.call_or_fail(frame, object, value);
        }
        Ok(())
    }

    /// Returns whether the route, which admits `table`, serves for this store.
    #[inline(always)]
    fn follow(&self, route: &Route, table: Table, value: Value) -> bool {
        if let Storage::Inline(index) = *route.storage() {
            // SAFETY: the route admits the table.
            let slot = unsafe { table.0.inline_slot(index) };
            if may_be_diverted(route, table, || slot.get().is_nil()) {
                return false;
            }
            slot.set(value);
            // SAFETY: as above.
            unsafe { route.finish_inline_store(&*table.0) };
            return true;
        } else if let Storage::Bound(boxed) = *route.storage() {
            let old = boxed.get();
            if old.is_nil() {
                self.fills_box.exclude_until_entered();
                return self.insert(table, value);
            } else if !self.may_be_metamethod || !old.is_identical(value) {
                // Programs often store a metamethod again, as in `self.__index = self`.
                boxed.set(value);
            }
            return true;
        }
        self.follow_further(route, table, value)
    }

    #[inline(never)]
    fn follow_further(&self, route: &Route, table: Table, value: Value) -> bool {
        if let Storage::Annex(index) = *route.storage() {
            if may_be_diverted(route, table, || {
                route.adds() || table.0.annex_slot(index).is_nil()
            }) {
                return false;
            }
            // SAFETY: the route admits the table.
            unsafe { route.store_in_annex(&*table.0, index, value) };
            return true;
        }
        matches!(*route.storage(), Storage::Unlisted)
            && table.overwrite(Value::Str(self.field.name), value)
            || self.insert(table, value)
    }

    #[inline]
    fn insert(&self, table: Table, value: Value) -> bool {
        let is_raw = table.metamethod(Event::NewIndex).is_nil();
        if is_raw {
            table.set_name(self.field.name, value);
        }
        is_raw
    }

    /// Returns whether the route that generic sites share serves for this store.
    #[inline(always)]
    fn follow_shared(&self, table: Table, value: Value) -> bool {
        let Some(route) = table
            .shape()
            .shared_route(Access::Write, self.field.name.text())
        else {
            return false;
        };
        let Storage::Inline(index) = *route.storage() else {
            return false;
        };
        // SAFETY: the route is one of the table's shape.
        let slot = unsafe { table.0.inline_slot(index) };
        if slot.get().is_nil() && !table.lacks(Event::NewIndex) {
            return false;
        }
        slot.set(value);
        // SAFETY: as above.
        unsafe { route.finish_inline_store(&*table.0) };
        true
    }

    #[inline(never)]
    fn miss(&self, frame: &Frame, object: Value, value: Value) -> Res<()> {
        if !self.routes.is_generic() {
            deoptimize();
            self.learn(object);
        }
        // Only optimised code takes the shared route in line, since that makes code larger.
        if let Value::Table(table) = object
            && (in_compiled_code() && self.follow_shared(table, value)
                || self.store_shared(table, value))
        {
            return Ok(());
        }
        self.call_or_fail(frame, object, value)
    }

    #[inline(never)]
    fn call_or_fail(&self, frame: &Frame, object: Value, value: Value) -> Res<()> {
        self.calls_or_fails.exclude_until_entered();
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
        self.add_route(object);
    }

    /// Like `store_shared`, for first-tier code that leaves the routes alone. It learns what the
    /// interpreter would, for the optimising tier.
    #[inline(always)]
    #[boundary(writes)]
    fn store_varied(&self, memo: Memo, object: Value, value: Value) -> bool {
        let Value::Table(table) = object else {
            return false;
        };
        if let Some(routes) = self.routes.entries()
            && let Some(route) = routes.iter().find(|route| route.admits(&table.0))
        {
            memo.note(&table.0, route);
            if self.follow(route, table, value) {
                return true;
            }
        }
        if !self.routes.is_generic() {
            self.add_route(object);
        } else if let Some(route) = table
            .shape()
            .shared_route(Access::Write, self.field.name.text())
        {
            memo.note(&table.0, &route);
        }
        self.store_shared(table, value)
    }

    /// Stores by the route that generic sites share, or else by a search, unless the table has a
    /// `__newindex`. Returns whether it did.
    #[inline(always)]
    #[boundary(writes)]
    fn store_shared(&self, table: Table, value: Value) -> bool {
        let (shape, name) = (table.shape(), self.field.name);
        if self.routes.is_generic() {
            if self.follow_shared(table, value) {
                return true;
            } else if shape.shared_route(Access::Write, name.text()).is_none()
                && !is_mode_name(name)
            {
                shape.share(Access::Write, || Route::new(shape, name.text()).adding());
            }
        }
        self.insert(table, value)
    }
}

impl FieldWriter {
    #[cold]
    #[inline(never)]
    fn add_route(&self, object: Value) {
        let (true, Value::Table(table)) = (self.routes.count_miss(), object) else {
            return;
        };
        let has_route = self.routes.to_vec().iter().any(|it| it.admits(&table.0));
        // A route would store a `__mode` without the table's noticing.
        if has_route || is_mode_name(self.field.name) {
            return self.routes.stop_learning();
        }
        let route = self.field.plan(&self.routes, table).adding();
        self.routes.add(&table.0, route);
    }
}

//! Reading a field.
#![allow(unsafe_code)]

use super::{Field, Route, Routes};
use crate::nodes::dispatch::LazyDispatch;
use crate::nodes::{Expr, Frame, Operand};
use crate::runtime::{index, look_up, metamethod, shape_of};
use crate::state::Event;
use crate::table::{Table, find_inherited};
use crate::value::{HasResults, Res, Value};
use perigord::shape::{Access, Fallback, Inherited, Memo, Recalled, Storage};
use perigord::{
    BranchProfile, CacheState, Gc, Node, TagProfile, Trace, deoptimize, in_compiled_code,
    is_constant, lift,
};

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
    handler: LazyDispatch,
    #[state]
    types: TagProfile,
    #[state]
    searches_hash: BranchProfile,
    #[state]
    calls_or_fails: BranchProfile,
}

impl FieldReader {
    /// A reader that has seen nothing.
    pub fn new(field: Field) -> FieldReader {
        FieldReader {
            field,
            routes: Routes::default(),
            foreign: CacheState::default(),
            handler: LazyDispatch::default(),
            types: TagProfile::default(),
            searches_hash: BranchProfile::default(),
            calls_or_fails: BranchProfile::default(),
        }
    }
}

#[lift]
impl FieldReader {
    /// `object.name`.
    #[inline(always)]
    pub fn read(&self, frame: &Frame, object: Value) -> Res {
        if !is_constant(self)
            && let Value::Table(table) = object
            && let Some(own) = self.take_shortcut(table)
        {
            return Ok(own);
        } else if self.routes.is_left_to_boundary() && !self.handler.exists() {
            return self.read_varied(frame, object);
        }
        self.read_routed(frame, object)
    }

    #[inline(never)]
    fn read_varied(&self, frame: &Frame, object: Value) -> Res {
        let memo = self.routes.memo(self.field.name.text());
        match self.recall(memo, object) {
            Some(value) => Ok(value),
            None => self.finish_search(frame, object, self.look_up_varied(memo, object)),
        }
    }

    /// The field's value, if `memo` tells it.
    #[inline(always)]
    fn recall(&self, memo: Memo, object: Value) -> Option<Value> {
        let Value::Table(table) = object else {
            return None;
        };
        match memo.recall(&*table.0, self.field.name.text()) {
            Recalled::Inline(index) => {
                // SAFETY: the index is one of the table's shape.
                let own = unsafe { table.0.inline_slot(index) }.get();
                (!own.is_nil()).then_some(own)
            }
            Recalled::Absent => Some(Value::Nil),
            Recalled::Unknown => None,
        }
    }

    /// The field's value, if the interpreter can tell it without reading a route.
    #[inline(always)]
    fn take_shortcut(&self, table: Table) -> Option<Value> {
        let own = match self.routes.shortcut(&*table.0) {
            Some(slot) => slot.get(),
            None => self.routes.shortcut_to_cell(table.0)?.get(),
        };
        (self.types.covers(own) && !own.is_nil()).then_some(own)
    }

    #[inline(never)]
    fn read_routed(&self, frame: &Frame, object: Value) -> Res {
        if let Some(routes) = self.routes.entries()
            && let Value::Table(table) = object
        {
            #[explode]
            for route in routes.as_slice() {
                if route.admits(&*table.0) {
                    let own = if let Storage::Inline(index) = *route.storage() {
                        // SAFETY: the route admits the table.
                        unsafe { table.0.inline_slot(index) }.get()
                    } else if let Storage::Nowhere = *route.storage() {
                        Value::Nil
                    } else if let Storage::Bound(boxed) = *route.storage() {
                        boxed.get()
                    } else if let Storage::Annex(index) = *route.storage() {
                        table.0.annex_slot(index)
                    } else {
                        self.read_hashed(table)
                    };
                    // Compiled code need not test for `nil` if that is the fallback.
                    if (is_constant(self) || own.is_nil())
                        && matches!(route.inherited.fallback, Fallback::Absent)
                        && route.inherited.holds()
                        || self.types.profile(own) != Value::Nil.tag()
                    {
                        return Ok(own);
                    }
                    return self.fall_back(frame, &route.inherited, object);
                }
            }
        }
        self.read_unrouted(frame, object)
    }

    #[inline(never)]
    fn read_hashed(&self, table: Table) -> Value {
        let key = Value::Str(self.field.name);
        if let Some(value) = table.probe(key) {
            return value;
        }
        self.searches_hash.exclude_until_entered();
        table.get(key)
    }

    #[inline(always)]
    fn fall_back(&self, frame: &Frame, inherited: &Inherited<Value>, object: Value) -> Res {
        if let Fallback::Binding(boxed) = inherited.fallback
            && inherited.holds()
            && !boxed.get().is_nil()
        {
            return Ok(boxed.get());
        }
        self.fall_back_further(frame, inherited, object)
    }

    #[inline(never)]
    fn fall_back_further(&self, frame: &Frame, inherited: &Inherited<Value>, object: Value) -> Res {
        if let Fallback::Handler(boxed, holder) = inherited.fallback
            && inherited.holds()
            && let Value::Function(handler) = boxed.get()
        {
            let holder = if holder.is_nil() { object } else { holder };
            frame.set_site(self.field.site);
            let call = [
                Value::Function(handler),
                holder,
                Value::Str(self.field.name),
            ];
            return self.handler.call(frame, &call);
        }
        if !matches!(inherited.fallback, Fallback::Unknown) && !self.routes.is_generic() {
            deoptimize();
            self.learn(object);
        }
        self.search(frame, object)
    }

    #[inline(never)]
    fn read_unrouted(&self, frame: &Frame, object: Value) -> Res {
        if let Some(route) = self.foreign.get()
            && !matches!(object, Value::Table(_))
            && shape_of(object) == route.shape()
        {
            return self.fall_back(frame, &route.inherited, object);
        }
        if !self.routes.is_generic() {
            deoptimize();
            self.learn(object);
            return self.search(frame, object);
        }
        // Only optimised code takes the commonest case in line, since that makes code larger.
        if in_compiled_code()
            && let Value::Table(table) = object
            && let Some(route) = table.shape().shared_route(Access::Read, self.field.name.text())
            && let Storage::Inline(index) = *route.storage()
            // SAFETY: the route is one of the table's shape.
            && let own = unsafe { table.0.inline_slot(index) }.get()
            && !own.is_nil()
        {
            return Ok(own);
        }
        self.finish_search(frame, object, self.look_up_shared(object))
    }

    #[inline]
    fn search(&self, frame: &Frame, object: Value) -> Res {
        self.finish_search(frame, object, look_up(object, Value::Str(self.field.name)))
    }

    /// `found` is what [`look_up`] gives.
    #[inline(always)]
    fn finish_search(&self, frame: &Frame, object: Value, found: Value) -> Res {
        if found.is_single() {
            return Ok(found);
        }
        self.calls_or_fails.exclude_until_entered();
        frame.set_site(self.field.site);
        let key = Value::Str(self.field.name);
        // A site that sees userdata of several types still inlines their `__index`.
        if let Value::Userdata(_) = object
            && let Value::Function(handler) = metamethod(object, Event::Index)
        {
            return self
                .handler
                .call(frame, &[Value::Function(handler), object, key]);
        }
        index(object, key)
    }

    /// Like [`look_up`], for first-tier code that leaves the routes alone. It learns what the
    /// interpreter would, for the optimising tier.
    #[inline(always)]
    #[boundary(writes)]
    fn look_up_varied(&self, memo: Memo, object: Value) -> Value {
        if let Value::Table(table) = object
            && let Some(routes) = self.routes.entries()
            && let Some(route) = routes.iter().find(|route| route.admits(&table.0))
        {
            memo.note(&table.0, route);
            match self.follow(route, table) {
                Followed::Own(own) => {
                    self.types.profile(own);
                    return own;
                }
                Followed::Inherited(value) => {
                    self.types.profile(Value::Nil);
                    return value;
                }
                Followed::Unknown => return look_up(object, Value::Str(self.field.name)),
                Followed::Outdated => {}
            }
        }
        if self.routes.is_generic() {
            return self.search_shared(memo, object);
        } else if !self.has_foreign_route(object) {
            self.add_route(object);
        }
        look_up(object, Value::Str(self.field.name))
    }

    /// Like [`look_up`], by the route that generic sites share if there is one.
    #[inline(always)]
    #[boundary(writes)]
    fn look_up_shared(&self, object: Value) -> Value {
        let memo = self.routes.memo(self.field.name.text());
        (self.recall(memo, object)).unwrap_or_else(|| self.search_shared(memo, object))
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn learn(&self, object: Value) {
        self.add_route(object);
    }
}

/// Where a route has led.
enum Followed {
    /// To a value of the table itself.
    Own(Value),
    /// To one of an ancestor, or to `nil`.
    Inherited(Value),
    /// It takes a search or a call to tell.
    Unknown,
    /// A new route would tell.
    Outdated,
}

impl FieldReader {
    #[cold]
    #[inline(never)]
    fn add_route(&self, object: Value) {
        let name = self.field.name;
        if !name.is_short() {
            return self.routes.stop_learning();
        } else if !self.routes.count_miss() {
            return;
        }
        if let Value::Table(table) = object {
            let route = self.field.plan(&self.routes, table);
            self.routes.add(&table.0, self.with_fallback(route, table));
        } else if !shape_of(object).class().event(Event::Index).is_nil() {
            let mut route = Route::new(shape_of(object), name.text());
            route.inherited = find_inherited(route.shape(), None, name);
            if let Fallback::Absent = route.inherited.fallback {
                route.inherited.fallback = Fallback::Unknown;
            }
            self.foreign.set(Some(Gc::new(route)));
        }
    }

    fn has_foreign_route(&self, object: Value) -> bool {
        !matches!(object, Value::Table(_))
            && (self.foreign.get()).is_some_and(|route| route.shape() == shape_of(object))
    }

    /// The route admits the table.
    #[inline(always)]
    fn follow(&self, route: &Route, table: Table) -> Followed {
        let own = match *route.storage() {
            Storage::Inline(index) => table.inline_slot(index).get(),
            Storage::Annex(index) => table.0.annex_slot(index),
            Storage::Nowhere => Value::Nil,
            Storage::Bound(boxed) => boxed.get(),
            Storage::Unlisted => table.get_name(self.field.name),
        };
        match route.inherited.fallback {
            _ if !own.is_nil() => Followed::Own(own),
            _ if !route.inherited.holds() => Followed::Outdated,
            Fallback::Binding(boxed) if !boxed.get().is_nil() => Followed::Inherited(boxed.get()),
            Fallback::Absent => Followed::Inherited(Value::Nil),
            Fallback::Binding(_) | Fallback::Unseen => Followed::Outdated,
            _ => Followed::Unknown,
        }
    }

    #[inline(never)]
    fn search_shared(&self, memo: Memo, object: Value) -> Value {
        if let Value::Table(table) = object
            && let Some(value) = self.follow_shared(memo, table)
        {
            return value;
        }
        look_up(object, Value::Str(self.field.name))
    }

    /// The field's value, if the shared route tells it. One that is missing or outdated is planned.
    #[inline(always)]
    fn follow_shared(&self, memo: Memo, table: Table) -> Option<Value> {
        let shape = table.shape();
        if let Some(route) = shape.shared_route(Access::Read, self.field.name.text()) {
            memo.note(&table.0, &route);
            match self.follow(&route, table) {
                Followed::Own(value) | Followed::Inherited(value) => return Some(value),
                Followed::Unknown => return None,
                Followed::Outdated => {}
            }
        }
        self.share(table);
        None
    }

    #[inline(never)]
    fn share(&self, table: Table) {
        let (shape, name) = (table.shape(), self.field.name);
        if name.is_short() {
            let plan = || self.with_fallback(Route::new(shape, name.text()), table);
            shape.share(Access::Read, plan);
        }
    }

    /// Follows `__index` for a route to `table`, if that is what reading would do now.
    fn with_fallback(&self, mut route: Route, table: Table) -> Route {
        if table.get_name(self.field.name).is_nil() {
            let owner = route.owner().map(Table);
            route.inherited = find_inherited(route.shape(), owner, self.field.name);
        }
        route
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

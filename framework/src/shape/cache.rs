//! The inline caches that read and write properties.
//!
//! The key of a site's latest route is its *name*: it is taken to be spelt out in the program's text.
//! However many shapes the site has seen, that key gets shared routes and new shapes. Any other key
//! is taken to be computed.
#![allow(unsafe_code)]

use super::dictionary::Dictionary;
use super::inherited::Fallback;
use super::model::ExtendedModel;
use super::object::Object;
use super::route::{Route, Storage};
use super::routes::{CacheState, Routes};
use super::shared::Access;
use crate::heap::{Gc, Trace};
use crate::{Generality, Lift, Specialization, deoptimize, lift};
use std::cell::Cell;
use std::fmt;

/// The address of a site's name. It keeps nothing alive, and is never followed.
type NameAddress = Cell<usize>;

/// A field of a node that reads properties. Its key may be fixed or computed.
#[derive(Trace)]
pub struct ReadProperty<M: ExtendedModel> {
    routes: Routes<M>,
    name: NameAddress,
}

#[lift]
impl<M: ExtendedModel<Rare = Dictionary<M>>> ReadProperty<M> {
    /// The property's value, if the object or one of its prototypes has it.
    #[inline]
    pub fn read(&self, object: &Object<M>, key: Gc<M::Key>) -> Option<M::Value> {
        self.look_up(
            object,
            key,
            |own| Some(own),
            |route| match route.inherited.fallback {
                Fallback::Binding(cell) => Some(cell.get()),
                Fallback::Absent => None,
                _ => object.find_property(key),
            },
            || object.find_property(key),
        )
    }

    /// Like [`ReadProperty::read`], for a model that inherits by rules of its own. The result comes
    /// from `own` if a slot has the property, and from `inherited` if the object lacks it, and a route
    /// says what [`ExtendedModel::inherit`] did. Otherwise `search` must find it without a cache.
    #[inline(always)]
    pub fn look_up<R: Lift>(
        &self,
        object: &Object<M>,
        key: Gc<M::Key>,
        own: impl Fn(M::Value) -> R,
        inherited: impl Fn(&Route<M>) -> R,
        search: impl Fn() -> R,
    ) -> R {
        if let Some(slot) = self.routes.shortcut(object)
            && self.name.get() == Gc::address(key)
        {
            return own(slot.get());
        }
        if let Some(routes) = self.routes.entries() {
            #[explode]
            for route in routes.as_slice() {
                if route.key() == key && route.admits(object) {
                    match *route.storage() {
                        Storage::Inline(index) => {
                            // SAFETY: the route admits the object.
                            return own(unsafe { object.inline_slot(index) }.get());
                        }
                        Storage::Annex(index) => return own(object.annex_slot(index)),
                        Storage::Nowhere if route.inherited.holds() => return inherited(route),
                        Storage::Nowhere => {}
                        _ => return search(),
                    }
                }
            }
        }
        if !self.routes.is_generic() {
            deoptimize();
            self.learn(object, key);
            return search();
        }
        if let Some(route) = object.shape().shared_route(Access::Read, key) {
            match *route.storage() {
                // SAFETY: the route is one of the object's shape.
                Storage::Inline(index) => return own(unsafe { object.inline_slot(index) }.get()),
                Storage::Annex(index) => return own(object.annex_slot(index)),
                Storage::Nowhere if route.inherited.holds() => return inherited(&*route),
                Storage::Nowhere => {}
                _ => return search(),
            }
        }
        self.share(object, key);
        search()
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn learn(&self, object: &Object<M>, key: Gc<M::Key>) {
        if self.routes.count_miss() {
            self.name.set(Gc::address(key));
            self.routes.add(object, route_to_read(object, key));
        }
    }

    #[inline(never)]
    #[boundary(writes)]
    fn share(&self, object: &Object<M>, key: Gc<M::Key>) {
        if self.name.get() == Gc::address(key) {
            let plan = || route_to_read(object, key);
            object.shape().share(Access::Read, plan);
        }
    }
}

fn route_to_read<M: ExtendedModel>(object: &Object<M>, key: Gc<M::Key>) -> Route<M> {
    let mut route = Route::new(object.shape(), key);
    if let Storage::Nowhere = route.storage() {
        route.inherited = M::inherit(object.shape(), key);
    }
    route
}

/// A field of a node that adds or overwrites properties. Its key may be fixed or computed.
#[derive(Trace)]
pub struct WriteProperty<M: ExtendedModel> {
    routes: Routes<M>,
    name: NameAddress,
}

#[lift]
impl<M: ExtendedModel<Rare = Dictionary<M>>> WriteProperty<M> {
    /// Gives the object this value for the property.
    #[inline]
    pub fn write(&self, object: &Object<M>, key: Gc<M::Key>, value: M::Value) {
        if let Some(routes) = self.routes.entries() {
            #[explode]
            for route in routes.as_slice() {
                if route.key() == key && route.admits(object) {
                    return Self::follow(route, object, value);
                }
            }
        }
        self.write_missed(object, key, value);
    }

    #[inline(never)]
    fn write_missed(&self, object: &Object<M>, key: Gc<M::Key>, value: M::Value) {
        if !self.routes.is_generic() {
            deoptimize();
            self.learn(object, key, value);
        } else if let Some(route) = object.shape().shared_route(Access::Write, key) {
            Self::follow(&*route, object, value);
        } else {
            self.share(object, key, value);
        }
    }

    /// The route admits the object.
    #[inline(always)]
    fn follow(route: &Route<M>, object: &Object<M>, value: M::Value) {
        match *route.storage() {
            // SAFETY: the route admits the object.
            Storage::Inline(index) => unsafe {
                object.inline_slot(index).set(value);
                route.finish_inline_store(object);
            },
            // SAFETY: as above.
            Storage::Annex(index) => unsafe { route.store_in_annex(object, index, value) },
            _ => object.set_property(route.key(), value),
        }
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn learn(&self, object: &Object<M>, key: Gc<M::Key>, value: M::Value) {
        if self.routes.count_miss() {
            self.name.set(Gc::address(key));
            let route = Route::new(object.shape(), key).adding();
            self.routes.add(object, route);
        }
        object.set_named_property(key, value);
    }

    #[inline(never)]
    #[boundary(writes)]
    fn share(&self, object: &Object<M>, key: Gc<M::Key>, value: M::Value) {
        if self.name.get() != Gc::address(key) {
            return object.set_property(key, value);
        }
        let shape = object.shape();
        shape.share(Access::Write, || Route::new(shape, key).adding());
        object.set_named_property(key, value);
    }
}

macro_rules! property_cache {
    ($name:ident) => {
        impl<M: ExtendedModel> $name<M> {
            /// An empty cache.
            pub fn new() -> Self {
                $name {
                    routes: Routes::default(),
                    name: Cell::new(0),
                }
            }

            /// What it has seen.
            pub fn state(&self) -> CacheState {
                self.routes.state()
            }
        }

        impl<M: ExtendedModel> Default for $name<M> {
            fn default() -> Self {
                Self::new()
            }
        }

        /// The clone is empty, so that a copy of a tree learns for itself.
        impl<M: ExtendedModel> Clone for $name<M> {
            fn clone(&self) -> Self {
                Self::new()
            }
        }

        impl<M: ExtendedModel> Specialization for $name<M> {
            fn is_generic(&self) -> bool {
                Specialization::is_generic(&self.routes)
            }

            fn generality(&self) -> Generality {
                self.routes.generality()
            }
        }

        impl<M: ExtendedModel> fmt::Debug for $name<M> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.routes.fmt(formatter)
            }
        }
    };
}

property_cache!(ReadProperty);
property_cache!(WriteProperty);

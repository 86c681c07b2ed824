//! The inline cache of one site: a few routes, and the rules by which it learns them.
//!
//! Invariant: a cache changes at most [`Routes::MOST_MISSES`] times, so the code that folds it settles.
#![allow(unsafe_code)]

use super::memo::Memo;
use super::model::ExtendedModel;
use super::object::Object;
use super::route::Route;
use super::shapes::Shape;
use crate::cell::{self, Stable, State, Var};
use crate::compilation::primitives::{in_first_tier, when_compiled};
use crate::heap::{Array, Gc, Trace};
use crate::{Generality, Specialization, is_constant, lift, report_polymorphism};
use std::cell::Cell;
use std::fmt;

/// How many misses a cache answers by learning, beyond twice its limit. Each may discard code.
const SPARE_MISSES: usize = 18;

/// What an inline cache has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheState {
    /// Nothing yet.
    Empty,
    /// One pair of shape and key, or the same field of classes that share a layout.
    Monomorphic,
    /// Up to the model's [limit](ExtendedModel::CACHE_LIMIT).
    Polymorphic,
    /// More than that: it uses the shared table.
    Generic,
}

/// An inline cache. A node tries each of its [`entries`](Routes::entries) in an `#[explode]` loop. If
/// none serves, it deoptimises and [adds](Routes::add) one, until the cache
/// [is generic](Routes::is_generic). From then on it asks for a [shared route](Shape::shared_route).
#[derive(Trace)]
pub struct Routes<M: ExtendedModel> {
    entries: cell::CacheState<Array<Route<M>>>,
    /// A copy of the first route to an inline slot or a cell: the address of its shape and the slot's
    /// index, or the addresses of its owner and the cell. Zeros if there is none. They are numbers so
    /// that they keep nothing alive: if any of these dies, `entries` is emptied.
    shortcut_guard: Cell<usize>,
    shortcut_place: Cell<usize>,
    is_generic: State<bool>,
    /// It has had two routes at once, or is generic.
    has_varied: State<bool>,
    misses: Cell<u8>,
    /// It has been full once, perhaps with classes that no two objects share.
    was_full: Cell<bool>,
    /// For reports: how its routes differed when it last learnt. A generic cache may have dropped them.
    #[trace(skip)]
    variety: Cell<Generality>,
}

#[lift]
impl<M: ExtendedModel> Routes<M> {
    /// Its routes, if it has any. The first that admits an object is the one for it.
    #[inline(always)]
    pub fn entries(&self) -> Option<Gc<Array<Route<M>>>> {
        self.entries.get()
    }

    /// Whether it has stopped learning.
    #[inline(always)]
    pub fn is_generic(&self) -> bool {
        self.is_generic.get()
    }

    /// Whether the node should follow its routes in a `#[boundary(writes)]`, which may also
    /// [add](Routes::add) one. That is so in the first tier for a site that has seen several shapes:
    /// it is likely to see more, and each would discard code that had folded the routes.
    #[inline(always)]
    pub fn is_left_to_boundary(&self) -> bool {
        in_first_tier() && self.has_varied.get()
    }

    /// The engine's table of recent look-ups. While the site learns it has entries of its own there, so
    /// that it misses once for each shape. Generic sites share theirs.
    #[inline(always)]
    pub fn memo(&self, key: Gc<M::Key>) -> Memo {
        let site: *const Self = self;
        Memo::new(match when_compiled(self.is_generic.as_cell()) {
            true => Gc::address(key),
            false => site as usize,
        })
    }

    /// The slot in most objects of the latest route's key, which the interpreter finds without
    /// reading any route. Where the routes fold, it is `None`.
    #[inline(always)]
    pub fn shortcut<'a>(&self, object: &'a Object<M>) -> Option<&'a Var<M::Value>> {
        if is_constant(self) || !self.is_shortcut_for(Gc::address(object.shape())) {
            return None;
        }
        // SAFETY: a guard that is a shape comes with the index of a route that admits its objects.
        Some(unsafe { object.inline_slot(self.shortcut_place.get()) })
    }

    /// Like [`Routes::shortcut`], for a route [to a cell](Route::to_cell).
    #[inline(always)]
    pub fn shortcut_to_cell(&self, object: Gc<Object<M>>) -> Option<Gc<Stable<M::Value>>> {
        if is_constant(self) || !self.is_shortcut_for(Gc::address(object)) {
            return None;
        }
        // SAFETY: a guard that is an object comes with its cell, which the entries keep alive.
        Some(unsafe { Gc::from_address(self.shortcut_place.get()) })
    }

    #[inline(always)]
    fn is_shortcut_for(&self, address: usize) -> bool {
        address == self.shortcut_guard.get() && self.entries.get().is_some()
    }
}

impl<M: ExtendedModel> Routes<M> {
    const MOST_MISSES: u8 = match 2 * M::CACHE_LIMIT + SPARE_MISSES {
        misses @ ..=255 => misses as u8,
        _ => u8::MAX,
    };

    /// What it has seen.
    pub fn state(&self) -> CacheState {
        match self.entries.get().map_or(0, |routes| routes.len()) {
            _ if self.is_generic() => CacheState::Generic,
            0 => CacheState::Empty,
            1 => CacheState::Monomorphic,
            _ => CacheState::Polymorphic,
        }
    }

    /// Counts a miss, and returns whether to learn from it.
    pub fn count_miss(&self) -> bool {
        let misses = self.misses.get().saturating_add(1);
        self.misses.set(misses);
        if misses >= Self::MOST_MISSES {
            self.stop_learning();
        }
        !self.is_generic() && (misses > 1 || !M::IGNORES_START_UP)
    }

    /// Makes it generic. It keeps the routes that it has.
    pub fn stop_learning(&self) {
        self.is_generic.set(true);
        self.has_varied.set(true);
    }

    /// Whether it has started afresh, having been full.
    pub fn was_full(&self) -> bool {
        self.was_full.get()
    }

    /// A copy of its routes.
    pub fn to_vec(&self) -> Vec<Route<M>> {
        (self.entries.get()).map_or_else(Vec::new, |routes| routes.to_vec())
    }

    /// Adds a route that admits `object`, in place of any to the same key that does. The second
    /// route [reports polymorphism](report_polymorphism), so call it from a plain `#[boundary]` unless
    /// the site [is left to one](Routes::is_left_to_boundary).
    pub fn add(&self, object: &Object<M>, mut route: Route<M>) {
        let mut routes = self.to_vec();
        let is_replaced = |known: &Route<M>| known.key() == route.key() && known.admits(object);
        let is_current = |known: &Route<M>| known.owner().is_some() || !known.vintage.is_outdated();
        routes.retain(|known| !is_replaced(known) && is_current(known));
        route.vintage = object.vintage();
        Shape::pinned(route.shape());

        // A route by layout goes last, so that it hides no route that knows more of one class.
        routes.retain(|known| !route.absorb(known));
        self.variety.set(variety_of(&routes, &route));
        if routes.len() >= M::CACHE_LIMIT {
            if self.was_full.replace(true) || !M::IGNORES_START_UP {
                // A few of many shapes would seldom hit, and make much code.
                self.entries.set(None);
                return self.stop_learning();
            }
            routes.clear();
        } else if !routes.is_empty() && !self.has_varied.get() {
            self.has_varied.set(true);
            report_polymorphism();
        }
        routes.push(route);

        let mut to_same_key = routes.iter().filter(|it| it.key() == route.key());
        let (guard, place) = to_same_key.find_map(Route::shortcut).unwrap_or_default();
        self.shortcut_guard.set(guard);
        self.shortcut_place.set(place);
        self.entries.set(Some(Array::of(routes)));
    }
}

/// Why a cache with the `known` routes and a `new` one would not have one quick case.
fn variety_of<M: ExtendedModel>(known: &[Route<M>], new: &Route<M>) -> Generality {
    if known.iter().any(|route| route.key() != new.key()) {
        match new.shape().is_dictionary() {
            true => Generality::Dictionary,
            false => Generality::ManyKeys,
        }
    } else if new.is_searched() && known.iter().all(Route::is_searched) {
        Generality::Dictionary
    } else if known.len() >= M::CACHE_LIMIT {
        Generality::ManyShapes
    } else {
        Generality::ChangingShapes
    }
}

impl<M: ExtendedModel> Default for Routes<M> {
    fn default() -> Self {
        Routes {
            entries: Default::default(),
            shortcut_guard: Cell::new(0),
            shortcut_place: Cell::new(0),
            is_generic: State::new(false),
            has_varied: State::new(false),
            misses: Cell::new(0),
            was_full: Cell::new(false),
            variety: Cell::new(Generality::ChangingShapes),
        }
    }
}

impl<M: ExtendedModel> Specialization for Routes<M> {
    /// A route to a dictionary leads to the general search, however few the routes are.
    fn is_generic(&self) -> bool {
        let routes = self.to_vec();
        self.is_generic.get() || !routes.is_empty() && routes.iter().all(Route::is_searched)
    }

    fn generality(&self) -> Generality {
        self.variety.get()
    }
}

impl<M: ExtendedModel> fmt::Debug for Routes<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state().fmt(formatter)
    }
}

//! Global variables, which are found by name when nodes are built and may be defined later.
//!
//! Invariant: a name keeps its [`Global`] for as long as the table lives.

use crate::string::Str;
use hashbrown::HashMap;
use perigord::heap::Mutable;
use perigord::{Gc, GuestValue, Stable, State, Trace, lift};

/// A global variable. A node holds it in a `Gc`, so that compiled code takes its value for a constant
/// until it is overwritten, and does not test whether it is defined.
#[derive(Trace)]
pub struct Global<V: GuestValue> {
    /// Its name.
    pub name: Str,
    is_defined: State<bool>,
    value: Stable<V>,
}

#[lift]
impl<V: GuestValue> Global<V> {
    /// Its value, if it has been defined.
    #[inline(always)]
    pub fn get(&self) -> Option<V> {
        if self.is_defined.get() {
            Some(self.value.get())
        } else {
            None
        }
    }

    /// Defines it, whether or not it has been defined before.
    #[inline]
    pub fn define(&self, value: V) {
        if !self.set(value) {
            self.is_defined.set(true);
            self.value.initialize(value);
        }
    }

    /// Assigns to it if it has been defined, and returns whether it has.
    #[inline(always)]
    #[must_use]
    pub fn set(&self, value: V) -> bool {
        let is_defined = self.is_defined.get();
        if is_defined {
            self.value.define(value);
        }
        is_defined
    }
}

/// The global variables of an engine or a module, by name.
#[derive(Trace)]
pub struct Globals<V: GuestValue> {
    by_name: Mutable<HashMap<Str, Gc<Global<V>>>>,
}

impl<V: GuestValue> Default for Globals<V> {
    fn default() -> Self {
        Globals {
            by_name: Mutable::default(),
        }
    }
}

impl<V: GuestValue> Globals<V> {
    /// The global with this name, whether or not it has been defined.
    pub fn global(&self, name: Str) -> Gc<Global<V>> {
        if let Some(known) = self.by_name.borrow().get(&name) {
            return *known;
        }
        let global = Gc::new(Global {
            name,
            is_defined: State::new(false),
            value: Stable::new(V::ZERO),
        });
        self.by_name.borrow_mut().insert(name, global);
        global
    }

    /// The names and values of those that have been defined, in the order of their names.
    pub fn defined(&self) -> Vec<(Str, V)> {
        let by_name = self.by_name.borrow();
        let defined = by_name.values().filter_map(|it| Some((it.name, it.get()?)));
        let mut defined = Vec::from_iter(defined);
        defined.sort_by(|(first, _), (second, _)| first[..].cmp(&second[..]));
        defined
    }

    /// The value of the global with this name, if it has been defined. This adds nothing to the table.
    pub fn get(&self, name: Str) -> Option<V> {
        self.by_name.borrow().get(&name)?.get()
    }
}

//! The cells of host objects, and of what all objects of one type share.
//!
//! Invariant: a class never changes, and lives as long as its guest. So a cache may hold its members.

use crate::callback::HostCall;
use crate::language::{Embed, View};
use crate::retired::Kept;
use hashbrown::HashMap;
use perigord::{Gc, Root, Trace};
use std::any::TypeId;
use std::cell::RefCell;

/// The cell of a host object. A language holds it in a variant of its value type.
#[derive(Trace)]
pub struct Hosted<L: Embed> {
    pub(crate) class: Gc<Class<L>>,
    /// The `Data` of the class's type.
    #[trace(skip)]
    pub(crate) data: Kept,
}

impl<L: Embed> Hosted<L> {
    /// The name of its type.
    pub fn name(&self) -> &'static str {
        self.class.name
    }

    /// What [`Embed::host_class`] gave for its type.
    #[inline]
    pub fn class_data(&self) -> L::Value {
        self.class.language_data
    }
}

#[derive(Trace)]
pub(crate) struct Class<L: Embed> {
    /// The `T` of its objects' `Data<T>`.
    #[trace(skip)]
    pub subject: TypeId,
    #[trace(skip)]
    pub name: &'static str,
    pub language_data: L::Value,
    pub members: Vec<Gc<Member<L>>>,
    /// The index in `members` for each name.
    #[trace(skip)]
    pub indices: HashMap<Box<[u8]>, usize>,
}

/// What a type has under one name.
#[derive(Trace)]
pub(crate) struct Member<L: Embed> {
    /// Takes the object.
    pub getter: Option<Gc<dyn HostCall<L>>>,
    /// Takes the object and a value.
    pub setter: Option<Gc<dyn HostCall<L>>>,
    /// It is read where there is no getter.
    pub function: Option<L::Value>,
    /// Whether the function takes the object first.
    pub is_method: bool,
}

impl<L: Embed> Class<L> {
    /// The member that a key names. The heap is open.
    pub fn member(&self, key: L::Value) -> Option<Gc<Member<L>>> {
        let View::String = L::view(key) else {
            return None;
        };
        let index = L::with_bytes(key, |name| self.indices.get(name).copied());
        Some(self.members[index.ok()??])
    }
}

/// A class, and what keeps it alive.
type Rooted<L> = (Gc<Class<L>>, Root<Gc<Class<L>>>);

/// The class of each type that a guest has been given.
pub(crate) struct Classes<L: Embed>(RefCell<HashMap<TypeId, Rooted<L>>>);

impl<L: Embed> Default for Classes<L> {
    fn default() -> Self {
        Classes(RefCell::default())
    }
}

impl<L: Embed> Classes<L> {
    #[inline]
    pub fn get(&self, of: TypeId) -> Option<Gc<Class<L>>> {
        self.0.borrow().get(&of).map(|(class, _)| *class)
    }

    /// The heap is open.
    pub fn insert(&self, class: Gc<Class<L>>) {
        self.0
            .borrow_mut()
            .insert(class.subject, (class, Root::new(class)));
    }
}

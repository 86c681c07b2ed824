//! Tables.
//!
//! A table is one of the framework's objects, with a list and a map beside its slots. It keeps each
//! key in one of three places:
//!
//! - the integers `1..=n` in its array, where `nil` marks a hole;
//! - the short strings that its [`Shape`] lists in numbered slots, the first of which lie in the
//!   table's own cell. Only names written in the program become part of a shape;
//! - all others in its hash part, which has short strings only if the shape says so.
//!
//! Invariant: no entry moves, and so `next` keeps its order, until a new key is inserted.

mod border;
mod boxes;
mod inherit;
mod insert;
mod meta;
mod metatable;
mod mode;
mod model;
mod probe;
mod rehash;
mod traverse;
mod weak;

pub use border::RawLength;
pub use inherit::find_inherited;
pub use meta::{Meta, MetaKind};
pub use metatable::shape_for_metatable;
pub use mode::{apply_late_modes, is_mode_name};
pub use model::{Elements, MAX_FIELDS, Origin, Shape};

use crate::state::{Event, lua};
use crate::value::{Str, Upvalue, Value};
use boxes::Boxes;
use model::Hash;
use perigord::shape::{Object, Openness};
use perigord::{Gc, Lift, Trace, Var, WeakState, lift};
use perigord_runtime::number::exact_integer;
use smallvec::SmallVec;
use std::cell::Cell;
use weak::WeakPart;

/// What every table has besides its slots.
#[derive(Lift, Trace)]
pub struct Parts {
    array: Var<Elements>,
    hash: Var<Option<Hash>>,
}

/// What few tables need.
#[derive(Default, Trace)]
pub struct Extras {
    awaits_finalizer: Cell<bool>,
    /// The metatable, if the shape does not say which it is.
    metatable: Var<Option<Table>>,
    boxes: Var<Option<Gc<Boxes>>>,
    /// Holds all the entries of a weak table.
    weak: Var<Option<Gc<WeakPart>>>,
}

/// A table. Its methods are raw: none of them calls a metamethod.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Table(pub Gc<Object<Tables>>);

/// What an engine's tables share.
#[derive(Trace)]
pub struct Tables {
    /// No fields, no room for any, and no metatable.
    pub empty_shape: Gc<Shape>,
    /// An array without elements.
    pub empty_array: Elements,
    /// Holds `nil` for ever.
    nil_box: Gc<Upvalue>,
    /// Has the class of the tables whose metatable is in their [`Extras`].
    unknown_meta: Gc<Shape>,
    /// Some metatables that have been set once. Mere addresses would not do, since a new table often
    /// has that of a dead one.
    recent_metatables: [WeakState<Object<Tables>>; 32],
    /// A bit for the address of each table that has been a metatable without being known to shapes.
    /// Many addresses share a bit, and none is ever cleared.
    #[trace(skip)]
    possible_metatables: [Cell<u64>; 32],
    /// Whether a table that may be a metatable has gained a `__mode` that has not been applied.
    has_late_modes: Cell<bool>,
}

impl Tables {
    /// The shared parts for a new engine.
    pub fn new() -> Tables {
        let nil_box = Gc::new(Upvalue::new(Value::Nil));
        let ask_the_table = Gc::new(Upvalue::new(Value::Nothing));
        let empty_shape = Shape::root(Meta::new(MetaKind::Absent, None, |_| nil_box), 0);
        let unknown_meta = Meta::new(MetaKind::Unknown, None, |_| ask_the_table);
        Tables {
            empty_shape,
            empty_array: Elements::holes(0),
            nil_box,
            unknown_meta: empty_shape.with_new_class(unknown_meta),
            recent_metatables: Default::default(),
            possible_metatables: Default::default(),
            has_late_modes: Cell::new(false),
        }
    }

    /// An empty table.
    pub fn create(&self) -> Table {
        Table(Object::with_head(
            self.empty_shape,
            Parts::new(self.empty_array),
        ))
    }

    /// A constructor that gives its tables these different short strings as their first slots.
    pub fn origin(&self, names: &[Str]) -> Gc<Origin> {
        let keys: SmallVec<[_; 8]> = names.iter().map(|name| name.text()).collect();
        Origin::new(self.empty_shape, &keys)
    }
}

#[lift]
impl Parts {
    #[inline(always)]
    fn new(array: Elements) -> Parts {
        Parts {
            array: Var::new(array),
            hash: Var::new(None),
        }
    }
}

impl Table {
    /// An empty table.
    pub fn new() -> Table {
        lua().tables.create()
    }

    /// A sequence.
    pub fn from_values(values: &[Value]) -> Table {
        let table = Table::new();
        table.replace_array(Elements::of_any_size(values));
        table
    }

    /// The value of a string key.
    pub fn field(self, name: &str) -> Value {
        self.get(Value::string(name))
    }

    #[inline(always)]
    fn weak_part(self) -> Option<Gc<WeakPart>> {
        self.0.rare()?.weak.get()
    }

    #[inline(always)]
    fn hash_part(self) -> Option<Hash> {
        match self.own_hash() {
            None => Some(self.weak_part()?.hash()),
            own => own,
        }
    }

    fn set_own_hash(self, hash: Option<Hash>) {
        self.0.head.own.hash.set(hash);
    }

    /// The value of a short string.
    #[inline(always)]
    pub fn get_name(self, name: Str) -> Value {
        let shape = self.shape();
        match shape.slot_of(name.text()) {
            Some(slot) => unbox(self.0.slot(slot)),
            None if shape.openness() == Openness::Closed => Value::Nil,
            None => self.search(Value::Str(name)),
        }
    }

    #[inline(always)]
    fn search(self, key: Value) -> Value {
        match self.find_entry(key) {
            Some((entries, index)) => unbox(entries[index].value()),
            None => Value::Nil,
        }
    }

    /// Where the entry is for a normalised key that belongs to neither the array nor the shape.
    #[inline(always)]
    fn find_entry(self, key: Value) -> Option<(Hash, usize)> {
        let hash = match self.own_hash() {
            Some(own) => own,
            None => {
                let weak = self.weak_part()?;
                if let Some(index) = weak.find_displaced(key) {
                    return Some((weak.displaced, index));
                }
                weak.hash()
            }
        };
        Some((hash, hash.find(key)?))
    }
}

#[inline(always)]
fn unbox(stored: Value) -> Value {
    match stored {
        Value::Boxed(boxed) => boxed.get(),
        _ => stored,
    }
}

/// A float with an integer value stands for that integer.
#[inline(always)]
fn normalize(key: Value) -> Value {
    match key {
        Value::Float(float) => exact_integer(float.get()).map_or(key, Value::Int),
        _ => key,
    }
}

#[lift]
impl Table {
    /// A table with this array, whose named fields are `nil` and lie in its own cell.
    #[inline(always)]
    pub fn construct(origin: Gc<Origin>, array: Elements) -> Table {
        Table(Origin::create(origin, Parts::new(array)))
    }

    /// Whether both are the same table.
    #[inline(always)]
    pub fn is(self, other: Table) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }

    /// Its fields and its metatable.
    #[inline(always)]
    pub fn shape(self) -> Gc<Shape> {
        self.0.shape()
    }

    /// Whether it has no metatable.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.0.shape().class().kind == MetaKind::Absent
    }

    /// Whether it is sure to have no such metamethod. Not for `__index`.
    #[inline(always)]
    pub fn lacks(self, event: Event) -> bool {
        self.0.shape().class().lacks(event)
    }

    /// Its array, which is replaced when it grows or comes to hold another type.
    #[inline(always)]
    pub fn array(self) -> Elements {
        self.0.head.own.array.get()
    }

    /// Replaces the array of a table that has no other integer keys.
    #[inline(always)]
    pub fn replace_array(self, array: Elements) {
        self.0.head.own.array.set(array);
    }

    #[inline(always)]
    fn own_hash(self) -> Option<Hash> {
        self.0.head.own.hash.get()
    }

    /// A slot in its own cell.
    #[inline(always)]
    pub fn inline_slot(&self, index: usize) -> &Var<Value> {
        &self.0[index]
    }

    /// Whether it is known to have no keys beyond its array and its slots.
    #[inline(always)]
    pub fn is_unhashed(self) -> bool {
        self.own_hash().is_none() && !self.0.shape().is_dictionary()
    }

    /// The value of an integer key.
    #[inline(always)]
    pub fn get_int(self, key: i64) -> Value {
        match self.array().get((key as usize).wrapping_sub(1)) {
            Some(element) => element,
            None => self.get_hashed_int(key),
        }
    }

    /// The value of an integer key that its array has no value for.
    #[inline]
    pub fn get_hashed_int(self, key: i64) -> Value {
        if self.is_unhashed() {
            Value::Nil
        } else {
            self.search_int(key)
        }
    }

    #[boundary(allocates)]
    fn search_int(self, key: i64) -> Value {
        self.search(Value::Int(key))
    }

    /// [`Table::get_name`], for lifted code.
    #[inline(always)]
    #[boundary(allocates)]
    pub fn search_name(self, name: Str) -> Value {
        self.get_name(name)
    }

    /// The value of any key.
    #[boundary(allocates)]
    pub fn get(self, key: Value) -> Value {
        match normalize(key) {
            Value::Str(name) if name.is_short() => self.get_name(name),
            Value::Int(key) => self.get_int(key),
            Value::Nil => Value::Nil,
            key => self.search(key),
        }
    }
}

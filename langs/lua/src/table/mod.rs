//! Tables.
//!
//! A table keeps each key in one of three places:
//!
//! - the integers `1..=n` in its array, where `nil` marks a hole;
//! - the short strings that its [`Shape`] lists in numbered slots, the first of which lie in the
//!   table's own cell. Only names written in the program become part of a shape;
//! - all others in its hash part, which has short strings only if the shape says so.
//!
//! Invariant: no entry moves, and so `next` keeps its order, until a new key is inserted.

mod boxes;
mod element;
mod hash;
mod insert;
mod metatable;
mod mode;
mod origin;
mod probe;
mod rehash;
mod shape;
mod traverse;
mod weak;

pub use element::Element;
pub use mode::{apply_late_modes, is_mode_name};
pub use origin::{Origin, Vintage};
pub use shape::{Meta, MetaKind, Shape, Sort};

use crate::runtime::lua;
use crate::text::number::float_to_integer;
use crate::value::{Str, Upvalue, Value};
use boxes::Boxes;
use hash::Hash;
use perigord::{Gc, Lift, Tailed, Trace, Var, lift};
use std::cell::Cell;
use weak::WeakPart;

/// A table's array. The head is where `#` last found a border.
pub type Elements = Gc<Tailed<Cell<usize>, Element>>;

/// The slots that do not fit in a table's own cell. Until it needs one of its own, a table shares
/// an empty one with the others of its [`Origin`].
type Annex = Gc<Tailed<Extras, Var<Value>>>;

/// What few tables need.
#[derive(Default, Trace)]
pub struct Extras {
    origin: Option<Gc<Origin>>,
    /// Whether just one table has this annex, and so may write to it.
    is_private: bool,
    awaits_finalizer: Cell<bool>,
    /// The metatable, if the shape does not say which it is.
    metatable: Var<Option<Gc<Contents>>>,
    boxes: Var<Option<Gc<Boxes>>>,
    /// Holds all the entries of a weak table.
    weak: Var<Option<Gc<WeakPart>>>,
}

#[derive(Lift, Trace)]
struct Head {
    shape: Var<Gc<Shape>>,
    array: Var<Elements>,
    annex: Var<Annex>,
    hash: Var<Option<Gc<Hash>>>,
}

type Contents = Tailed<Head, Var<Value>>;

/// A table. Its methods are raw: none of them calls a metamethod.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Table(Gc<Contents>);

/// What an engine's tables share.
#[derive(Trace)]
pub struct Tables {
    /// No fields, no room for any, and no metatable.
    pub empty_shape: Gc<Shape>,
    /// An array without elements.
    pub empty_array: Elements,
    /// Holds `nil` for ever.
    pub nil_box: Gc<Upvalue>,
    empty_annex: Annex,
    /// For the tables whose metatable is in their annex.
    unknown_meta: Gc<Meta>,
    /// The addresses of some metatables that have been set once.
    #[trace(skip)]
    recent_metatables: [Cell<usize>; 32],
    /// Whether a table that may be a metatable has gained a `__mode` that has not been applied.
    has_late_modes: Cell<bool>,
}

impl Tables {
    /// The shared parts for a new engine.
    pub fn new() -> Tables {
        let nil_box = Gc::new(Upvalue::new(Value::Nil));
        let ask_the_table = Gc::new(Upvalue::new(Value::Nothing));
        Tables {
            empty_shape: Meta::root(Meta::new(MetaKind::Absent, None, |_| nil_box), 0),
            empty_array: Tailed::zeroed(Cell::new(0), 0),
            nil_box,
            empty_annex: Tailed::zeroed(Extras::default(), 0),
            unknown_meta: Meta::new(MetaKind::Unknown, None, |_| ask_the_table),
            recent_metatables: Default::default(),
            has_late_modes: Cell::new(false),
        }
    }

    /// An empty table.
    pub fn create(&self) -> Table {
        Table::allocate(self.empty_shape, self.empty_array, self.empty_annex)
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
        table.replace_array(Table::array_of(values));
        table
    }

    /// The value of a string key.
    pub fn field(self, name: &str) -> Value {
        self.get(Value::string(name))
    }

    fn extras(&self) -> Annex {
        self.0.head.annex.get()
    }

    #[inline(always)]
    fn hash_part(self) -> Option<Gc<Hash>> {
        match self.0.head.hash.get() {
            None => Some(self.extras().head.weak.get()?.hash()),
            own => own,
        }
    }

    /// The value of a short string.
    #[inline(always)]
    pub fn get_name(self, name: Str) -> Value {
        let shape = self.shape();
        match shape.slot_of(name) {
            Some(slot) => unbox(self.slot(slot)),
            None if shape.sort == Sort::Closed => Value::Nil,
            None => self.search(Value::Str(name)),
        }
    }

    #[inline(always)]
    fn search(self, key: Value) -> Value {
        match self.find_entry(key) {
            Some((entries, index)) => unbox(entries[index].value.get()),
            None => Value::Nil,
        }
    }

    /// Where the entry is for a normalised key that belongs to neither the array nor the shape.
    #[inline(always)]
    fn find_entry(self, key: Value) -> Option<(Gc<Hash>, usize)> {
        let hash = match self.0.head.hash.get() {
            Some(own) => own,
            None => {
                let weak = self.extras().head.weak.get()?;
                if let Some(index) = weak.find_displaced(key) {
                    return Some((weak.displaced, index));
                }
                weak.hash()
            }
        };
        Some((hash, hash::find(hash, key)?))
    }

    /// What a slot holds, which may be a box.
    #[inline]
    fn slot(self, slot: usize) -> Value {
        match slot.checked_sub(self.0.len()) {
            None => self.0[slot].get(),
            Some(index) => self.extras()[index].get(),
        }
    }

    /// Finds a border by bisection, when the last one is no longer near.
    fn search_border(self) -> i64 {
        let array = self.array();
        let is_nil = |key| self.get_int(key).is_nil();
        let size = array.len() as i64;
        let (mut present, mut absent) = (0, size);
        if size == 0 || !is_nil(size) {
            (present, absent) = (size, size + 1);
            while !is_nil(absent) {
                if absent == i64::MAX {
                    return absent;
                }
                (present, absent) = (absent, absent.saturating_mul(2));
            }
        }
        while absent - present > 1 {
            let middle = present + (absent - present) / 2;
            *(if is_nil(middle) {
                &mut absent
            } else {
                &mut present
            }) = middle;
        }
        array.head.set(present.min(size) as usize);
        present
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
        Value::Float(float) => float_to_integer(float.get()).map_or(key, Value::Int),
        _ => key,
    }
}

#[lift]
impl Table {
    /// A table whose slots are all `nil`. The annex must have room for the shape.
    #[inline(always)]
    fn allocate(shape: Gc<Shape>, array: Elements, annex: Annex) -> Table {
        let head = Head {
            shape: Var::new(shape),
            array: Var::new(array),
            annex: Var::new(annex),
            hash: Var::new(None),
        };
        Table(Tailed::zeroed(head, shape.capacity))
    }

    /// An array of these values.
    #[inline]
    pub fn array_of(values: &[Value]) -> Elements {
        let count = values.len();
        Tailed::from_fn(Cell::new(count), count, |index| Element::new(values[index]))
    }

    /// Whether both are the same table.
    #[inline(always)]
    pub fn is(self, other: Table) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }

    /// Its fields and its metatable.
    #[inline(always)]
    pub fn shape(self) -> Gc<Shape> {
        self.0.head.shape.get()
    }

    /// Gives it a shape that has the same fields, and perhaps more for which it has room.
    #[inline(always)]
    pub fn reshape(self, shape: Gc<Shape>) {
        self.0.head.shape.set(shape);
    }

    /// Whether it has no metatable.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.shape().kind == MetaKind::Absent
    }

    /// Its array, which is replaced when it grows.
    #[inline(always)]
    pub fn array(self) -> Elements {
        self.0.head.array.get()
    }

    /// Replaces the array of a table that has no other integer keys.
    #[inline(always)]
    pub fn replace_array(self, array: Elements) {
        self.0.head.array.set(array);
    }

    /// A slot in its own cell.
    #[inline(always)]
    pub fn inline_slot(&self, index: usize) -> &Var<Value> {
        &self.0[index]
    }

    /// The slots in its own cell, of which its shape gives the number.
    #[inline(always)]
    pub fn inline_slots(&self) -> &[Var<Value>] {
        self.0.as_slice()
    }

    /// Reads a slot in its annex.
    #[inline(always)]
    pub fn annex_slot(self, index: usize) -> Value {
        self.0.head.annex.get()[index].get()
    }

    /// Writes a slot in its annex.
    #[inline(always)]
    pub fn set_annex_slot(self, index: usize, value: Value) {
        self.0.head.annex.get()[index].set(value);
    }

    /// Whether it is known to have no keys beyond its array and its slots.
    #[inline(always)]
    pub fn is_unhashed(self) -> bool {
        self.0.head.hash.get().is_none() && self.shape().sort == Sort::Closed
    }

    /// The value of an integer key.
    #[inline(always)]
    pub fn get_int(self, key: i64) -> Value {
        let array = self.array();
        let index = (key as usize).wrapping_sub(1);
        if index < array.len() {
            array[index].get()
        } else {
            self.get_hashed_int(key)
        }
    }

    /// The value of an integer key that lies outside the array.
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

    /// Sets the value of an integer key.
    #[inline(always)]
    pub fn set_int(self, key: i64, value: Value) {
        let array = self.array();
        let index = (key as usize).wrapping_sub(1);
        if index < array.len() {
            array[index].set(value);
        } else {
            self.set_beyond_array(key, value);
        }
    }

    /// A border, as `#` gives it.
    #[inline]
    pub fn length(self) -> i64 {
        match self.near_border() {
            Some(border) => border,
            None => self.distant_border(),
        }
    }

    /// A border within one of the last, where appending and popping keep it.
    #[inline]
    pub fn near_border(self) -> Option<i64> {
        let array = self.array();
        let mut border = array.head.get();
        if border < array.len() && !array[border].get().is_nil() {
            border += 1;
        } else if border > 0 && array[border - 1].get().is_nil() {
            border -= 1;
            if border > 0 && array[border - 1].get().is_nil() {
                return None;
            }
        }
        let is_last = if border < array.len() {
            array[border].get().is_nil()
        } else {
            self.is_unhashed()
        };
        if !is_last {
            return None;
        }
        array.head.set(border);
        Some(border as i64)
    }

    /// Any value of the hint is right, so compiled code need not know that this changes it.
    #[boundary(allocates)]
    pub fn distant_border(self) -> i64 {
        self.search_border()
    }
}

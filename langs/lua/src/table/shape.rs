//! Shapes: which fields a table has, where they are, and what its metatable is.
//!
//! Because a shape implies the metatable, one comparison tells where an inherited method is.
//!
//! Invariant: a shape never changes, but for its links to other shapes.

use super::Table;
use crate::runtime::{EVENT_COUNT, Event};
use crate::value::{Str, Upvalue, Value};
use perigord::{Array, Gc, Lift, Trace, Var, lift};
use std::cell::Cell;
use std::iter::successors;

/// The most fields that a shape lists.
pub const MAX_FIELDS: usize = 48;

/// The most shapes that extend one shape. Programs that generate names would make them for ever.
const MAX_CHILDREN: u32 = 1024;

/// The most shapes that have one metatable.
const MAX_SHAPES: u32 = 50_000;

/// How much a shape says of the table's short string keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
pub enum Sort {
    /// It lists them all.
    Closed,
    /// Others may be in the hash part, or the table is weak. No field is ever added.
    Open,
    /// Like `Open`, and their values may be in boxes.
    Boxed,
}

/// How much a shape says of the metatable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
pub enum MetaKind {
    /// There is none.
    Absent,
    /// It is a table of its own with the one field `__index`, which is [`Meta::table`]. It is not
    /// allocated until someone asks for it.
    Implied,
    /// It is [`Meta::table`].
    Known,
    /// Each table has its own.
    Unknown,
}

/// A metatable, as shapes know it.
#[derive(Trace)]
pub struct Meta {
    kind: MetaKind,
    /// See [`MetaKind`].
    pub table: Option<Table>,
    events: Gc<Array<Gc<Upvalue>>>,
    /// The shapes without fields, linked as siblings.
    roots: Var<Option<Gc<Shape>>>,
    shape_count: Cell<u32>,
    /// The latest argument and result of [`Shape::with_meta`].
    latest_from: Var<Option<Gc<Shape>>>,
    latest_to: Var<Option<Gc<Shape>>>,
}

/// The fields and the metatable of some tables.
#[derive(Trace)]
pub struct Shape {
    /// See [`Sort`].
    pub sort: Sort,
    /// See [`MetaKind`].
    pub kind: MetaKind,
    /// How many slots lie in the table's own cell.
    pub capacity: usize,
    /// The key of each slot.
    pub names: Gc<Array<Str>>,
    /// The box of each metamethod, by [`Event`]. It holds `Nothing` if the metatable is unknown.
    pub events: Gc<Array<Gc<Upvalue>>>,
    /// Its metatable.
    pub meta: Gc<Meta>,
    /// For each [`bucket_of`] a name, one more than the first slot whose name has it, or zero.
    first_slots: [u8; 64],
    first_child: Var<Option<Gc<Shape>>>,
    sibling: Var<Option<Gc<Shape>>>,
    child_count: Cell<u32>,
    /// The same shape with the next [`Sort`].
    looser: Var<Option<Gc<Shape>>>,
}

impl Meta {
    pub(super) fn new(
        kind: MetaKind,
        table: Option<Table>,
        event: impl FnMut(usize) -> Gc<Upvalue>,
    ) -> Gc<Meta> {
        Gc::new(Meta {
            kind,
            table,
            events: Array::from_fn((), EVENT_COUNT, event),
            roots: Var::new(None),
            shape_count: Cell::new(0),
            latest_from: Var::new(None),
            latest_to: Var::new(None),
        })
    }

    /// The shape with this metatable, no fields, and room for `capacity`.
    pub(super) fn root(meta: Gc<Meta>, capacity: usize) -> Gc<Shape> {
        let found = siblings(meta.roots.get()).find(|root| root.capacity == capacity);
        found.unwrap_or_else(|| {
            let root = Shape::new(meta, capacity, Array::of([]), Sort::Closed);
            root.sibling.set(meta.roots.get());
            meta.roots.set(Some(root));
            root
        })
    }
}

fn siblings(first: Option<Gc<Shape>>) -> impl Iterator<Item = Gc<Shape>> {
    successors(first, |shape| shape.sibling.get())
}

#[lift]
#[inline(always)]
fn bucket_of(name: Str) -> usize {
    (name.short_hash() >> 26) as usize
}

impl Shape {
    fn new(meta: Gc<Meta>, capacity: usize, names: Gc<Array<Str>>, sort: Sort) -> Gc<Shape> {
        let mut first_slots = [0; _];
        for (slot, name) in names.iter().enumerate().rev() {
            first_slots[bucket_of(*name)] = slot as u8 + 1;
        }
        Gc::new(Shape {
            sort,
            kind: meta.kind,
            capacity,
            names,
            events: meta.events,
            meta,
            first_slots,
            first_child: Var::new(None),
            sibling: Var::new(None),
            child_count: Cell::new(0),
            looser: Var::new(None),
        })
    }

    /// The closed shape with these fields.
    pub(super) fn of(meta: Gc<Meta>, capacity: usize, names: &[Str]) -> Gc<Shape> {
        names
            .iter()
            .fold(Meta::root(meta, capacity), |shape, name| {
                shape
                    .with_field(*name)
                    .unwrap_or_else(|| shape.new_child(*name))
            })
    }

    /// Whether its tables have nothing but the shape to say about their fields and metatable.
    pub fn is_ordinary(&self) -> bool {
        self.sort == Sort::Closed && self.kind != MetaKind::Unknown
    }

    /// The slot of a short string.
    #[inline(always)]
    pub fn slot_of(&self, name: Str) -> Option<usize> {
        let first = usize::from(self.first_slots[bucket_of(name)]).checked_sub(1)?;
        (first..self.names.len()).find(|&slot| self.names[slot].is(name))
    }

    /// This shape with one more field, unless that must go in the hash part.
    pub fn with_field(&self, name: Str) -> Option<Gc<Shape>> {
        let slot = self.names.len();
        let known = siblings(self.first_child.get()).find(|child| child.names[slot].is(name));
        if known.is_some() {
            return known;
        }
        let has_room = self.sort == Sort::Closed
            && slot < MAX_FIELDS
            && self.child_count.get() < MAX_CHILDREN
            && self.meta.shape_count.get() < MAX_SHAPES;
        has_room.then(|| {
            let child = self.new_child(name);
            child.sibling.set(self.first_child.get());
            self.first_child.set(Some(child));
            self.child_count.update(|count| count + 1);
            self.meta.shape_count.update(|count| count + 1);
            child
        })
    }

    fn new_child(&self, name: Str) -> Gc<Shape> {
        let name_at = |slot| self.names.get(slot).copied().unwrap_or(name);
        let names = Array::from_fn((), self.names.len() + 1, name_at);
        Shape::new(self.meta, self.capacity, names, Sort::Closed)
    }

    /// This shape, saying no more of the keys than `sort` does.
    pub(super) fn loosen(mut shape: Gc<Shape>, sort: Sort) -> Gc<Shape> {
        while (shape.sort as u8) < sort as u8 {
            shape = shape.looser.get().unwrap_or_else(|| {
                let next = if shape.sort == Sort::Closed {
                    Sort::Open
                } else {
                    Sort::Boxed
                };
                let looser = Shape::new(shape.meta, shape.capacity, shape.names, next);
                shape.looser.set(Some(looser));
                looser
            });
        }
        shape
    }

    /// This shape with another metatable.
    pub fn with_meta(shape: Gc<Shape>, meta: Gc<Meta>) -> Gc<Shape> {
        if let Some(latest) = meta.latest_to.get()
            && meta.latest_from.get() == Some(shape)
        {
            return latest;
        }
        let moved = Shape::loosen(Shape::of(meta, shape.capacity, &shape.names), shape.sort);
        // Any other shape would keep its metatable alive.
        if shape.kind == MetaKind::Absent {
            meta.latest_from.set(Some(shape));
            meta.latest_to.set(Some(moved));
        }
        moved
    }
}

#[lift]
impl Shape {
    /// False if it is sure not to list this short string.
    #[inline(always)]
    pub fn may_list(&self, name: Str) -> bool {
        self.first_slots[bucket_of(name)] != 0
    }

    /// A metamethod, `nil`, or `Nothing` if the metatable is unknown.
    #[inline(always)]
    pub fn event(&self, event: Event) -> Value {
        self.events[event as usize].get()
    }

    /// Whether its tables are sure to have no such metamethod. Not for `__index`.
    #[inline(always)]
    pub fn lacks(&self, event: Event) -> bool {
        self.kind as u8 <= MetaKind::Implied as u8 || self.event(event).is_nil()
    }
}

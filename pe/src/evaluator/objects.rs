//! The objects of one path whose allocation has been put off: frames, argument arrays, closures
//! and guest objects alike.
//!
//! Invariants: a `Def::Virtual` that is still needed names an entry here; the cells of an object
//! are sorted and disjoint, and hold floats as their bits; memory that exists never holds a virtual
//! address. Contents are shared between paths until one of them writes.

use super::ObjectList;
use super::carried::Time;
use crate::graph::{Def, Graph, Object, ObjectState, Origin, Storage, Value};
use perigord::lifted::Field;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Objects {
    /// Sorted. Like the contents, the list is shared between paths until one of them changes it.
    entries: Rc<Vec<(Object, Existence)>>,
    len_when_pruned: u32,
    /// Where the last search ended. Most are for the same frame.
    last_found: std::cell::Cell<u32>,
}

#[derive(Clone)]
pub enum Existence {
    Virtual(Rc<Content>),
    /// It has escaped, and has this address.
    Real(Value),
}

#[derive(Clone)]
pub struct Content {
    pub storage: Storage,
    /// For a frame, how many slots it has.
    pub slots: Option<u32>,
    /// Names the place that made it.
    pub origin: u64,
    /// For a collector cell, the method that made it, to which reports charge its allocation.
    pub made_in: Origin,
    pub cells: Vec<Cell>,
    pub saved: RefCell<Option<Saved>>,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub field: Field,
    pub value: Value,
    /// False where an object with [`Storage::At`] has this value in memory already.
    pub is_dirty: bool,
    /// Whether `value` is a virtual address. Merges look for those in every cell.
    pub is_address: bool,
    pub written: Time,
}

impl Cell {
    /// Whether a merge of the two would change neither.
    #[inline]
    pub fn is_like(&self, other: &Cell) -> bool {
        (self.value, self.field.offset, self.written, self.is_dirty)
            == (
                other.value,
                other.field.offset,
                other.written,
                other.is_dirty,
            )
    }
}

/// An object state made of a [`Content`].
#[derive(Clone)]
pub struct Saved {
    pub state: ObjectState,
    pub epoch: u32,
    pub references: ObjectList,
}

/// Where a field is among an object's cells.
pub enum Lookup {
    Found(usize),
    /// Never written, so zero; its cell belongs at this index.
    Absent(usize),
    /// It straddles cells or the object's bounds.
    Irregular,
}

fn end(field: Field) -> i32 {
    field.offset + field.width.bytes() as i32
}

impl Content {
    pub fn new(storage: Storage, origin: u64) -> Content {
        Content {
            storage,
            slots: None,
            origin,
            made_in: Origin::ROOT,
            cells: Vec::new(),
            saved: RefCell::new(None),
        }
    }

    /// `shared` for changing it.
    pub fn changed(shared: &mut Rc<Content>) -> &mut Content {
        let content = Rc::make_mut(shared);
        content.saved.take();
        content
    }

    #[inline]
    pub fn lookup(&self, field: Field) -> Lookup {
        let index = (self.cells).partition_point(|cell| cell.field.offset < field.offset);
        match self.cells.get(index).map(|cell| cell.field) {
            Some(found) if (found.offset, found.width) == (field.offset, field.width) => {
                Lookup::Found(index)
            }
            _ if index > 0 && end(self.cells[index - 1].field) > field.offset => Lookup::Irregular,
            Some(next) if next.offset < end(field) => Lookup::Irregular,
            _ => match self.storage {
                Storage::Heap { bytes, .. } | Storage::Stack { bytes }
                    if field.offset >= 0 && end(field) <= bytes as i32 =>
                {
                    Lookup::Absent(index)
                }
                _ => Lookup::Irregular,
            },
        }
    }

    #[inline]
    pub fn cell(&self, field: Field) -> Option<Cell> {
        match self.lookup(field) {
            Lookup::Found(index) => Some(self.cells[index]),
            _ => None,
        }
    }

    /// Returns false, and changes nothing, if the cell's place is irregular.
    pub fn put(&mut self, cell: Cell) -> bool {
        match self.lookup(cell.field) {
            Lookup::Found(index) => self.cells[index] = cell,
            Lookup::Absent(index) => self.cells.insert(index, cell),
            Lookup::Irregular => return false,
        }
        true
    }

    pub fn references<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Object> + 'a {
        self.cells
            .iter()
            .filter(|cell| cell.is_address)
            .filter_map(|cell| target(graph, cell.value))
    }
}

/// The object that `value` points into, if it is a virtual address.
#[inline]
pub fn target(graph: &Graph, value: Value) -> Option<Object> {
    match graph.values[value].def {
        Def::Virtual(object, _) => Some(object),
        _ => None,
    }
}

impl Objects {
    #[inline]
    fn position(&self, object: Object) -> Result<usize, usize> {
        let last = self.last_found.get() as usize;
        if self
            .entries
            .get(last)
            .is_some_and(|entry| entry.0 == object)
        {
            return Ok(last);
        }
        let found = self.entries.binary_search_by_key(&object, |&(key, _)| key);
        found.inspect(|&index| self.last_found.set(index as u32))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn len_when_pruned(&self) -> usize {
        self.len_when_pruned as usize
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Object, Existence)> {
        self.entries.iter()
    }

    #[inline]
    pub fn find(&self, object: Object) -> Option<&Existence> {
        self.position(object)
            .ok()
            .map(|index| &self.entries[index].1)
    }

    #[inline]
    pub fn get(&self, object: Object) -> &Existence {
        self.find(object).expect("a needed object is never pruned")
    }

    /// Its contents, unless it has escaped.
    #[inline]
    pub fn content(&self, object: Object) -> Option<&Rc<Content>> {
        match self.get(object) {
            Existence::Virtual(content) => Some(content),
            Existence::Real(_) => None,
        }
    }

    pub fn content_mut(&mut self, object: Object) -> Option<&mut Content> {
        let index = self.position(object).ok()?;
        match &mut Rc::make_mut(&mut self.entries)[index].1 {
            Existence::Virtual(shared) => Some(Content::changed(shared)),
            Existence::Real(_) => None,
        }
    }

    pub fn set(&mut self, object: Object, existence: Existence) {
        let position = self.position(object);
        let entries = Rc::make_mut(&mut self.entries);
        match position {
            Ok(index) => entries[index].1 = existence,
            Err(index) => entries.insert(index, (object, existence)),
        }
    }

    /// Whether neither has changed since one was cloned from the other.
    pub fn is_shared_with(&self, other: &Objects) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }

    /// Forgets the objects that `roots` do not reach.
    pub fn prune(&mut self, graph: &Graph, roots: impl Iterator<Item = Object>) {
        let mut is_reached: SmallVec<[bool; 64]> = smallvec![false; self.len()];
        let mut waiting = ObjectList::new();
        for root in roots {
            let mut next = Some(root);
            while let Some(object) = next {
                let index = self.position(object).expect("roots are known objects");
                if !std::mem::replace(&mut is_reached[index], true)
                    && let Existence::Virtual(content) = &self.entries[index].1
                {
                    content.references(graph).for_each(|it| waiting.push(it));
                }
                next = waiting.pop();
            }
        }
        if is_reached.contains(&false) {
            let mut is_reached = is_reached.iter();
            Rc::make_mut(&mut self.entries).retain(|_| is_reached.next() == Some(&true));
        }
        self.len_when_pruned = self.len() as u32;
    }
}

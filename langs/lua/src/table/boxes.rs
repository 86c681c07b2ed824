//! Boxed fields, for tables that are one of a kind: the globals, modules, classes and metatables.
//!
//! A node that has found the box of a field reads that, and compiled code folds it for as long as
//! it has not been overwritten. A field that is absent gets a box too, which holds `nil`.
//!
//! Invariant: a key keeps its box until the table becomes weak. Where the table has an entry for
//! the key, the entry holds the box, so nothing moves when a field gets one.

use super::Table;
use super::model::{Hash, Shape};
use crate::state::lua;
use crate::value::{Str, Upvalue, Value};
use perigord::shape::Openness;
use perigord::{Gc, Trace, Var};

/// What a table with boxed fields has besides them.
#[derive(Trace)]
pub(super) struct Boxes {
    by_name: Var<Hash>,
    /// Holds an integer that changes with the table's metatable, and when its boxes are released.
    version: Gc<Upvalue>,
    /// The shape without fields of the tables whose metatable it is.
    pub as_metatable: Var<Option<Gc<Shape>>>,
    /// The same for the tables whose implied metatable has it as `__index`.
    pub as_index: Var<Option<Gc<Shape>>>,
}

impl Boxes {
    pub(super) fn advance_version(&self) {
        if let Value::Int(version) = self.version.get() {
            self.version.set(Value::Int(version + 1));
        }
    }
}

impl Table {
    pub(super) fn existing_boxes(self) -> Option<Gc<Boxes>> {
        self.0.rare()?.boxes.get()
    }

    /// Lets its fields have boxes.
    pub(super) fn boxes(self) -> Gc<Boxes> {
        self.existing_boxes().unwrap_or_else(|| {
            let boxes = Gc::new(Boxes {
                by_name: Var::new(Hash::with_room(4)),
                version: Gc::new(Upvalue::new(Value::Int(0))),
                as_metatable: Var::new(None),
                as_index: Var::new(None),
            });
            self.0.make_rare().boxes.set(Some(boxes));
            self.0.reshape(Shape::opened(self.shape(), Openness::Bound));
            boxes
        })
    }

    /// A box whose value changes whenever its metatable is replaced.
    pub fn metatable_version(self) -> Gc<Upvalue> {
        self.boxes().version
    }

    /// Takes the values in `entries` out of their boxes, which would keep them alive. A node that
    /// still has such a box finds `nil` there, and a new version, and so looks again.
    pub(super) fn release_boxes(self, entries: [Hash; 2]) {
        let Some(boxes) = self.existing_boxes() else {
            return;
        };
        if let Some(shape) = boxes.as_metatable.get() {
            shape.class().release_events();
        }
        for entry in entries.iter().flat_map(|it| it.iter()) {
            if let Some((_, Value::Boxed(boxed))) = entry.pair() {
                entry.overwrite(boxed.get());
            }
        }
        for entry in boxes.by_name.get().iter() {
            if let Some((_, Value::Boxed(boxed))) = entry.pair() {
                boxed.set(Value::Nil);
                entry.overwrite(Value::Nil);
            }
        }
        boxes.advance_version();
    }

    pub(super) fn existing_box(self, name: Str) -> Option<Gc<Upvalue>> {
        let by_name = self.existing_boxes()?.by_name.get();
        match by_name.value_of(Value::Str(name)) {
            Value::Boxed(boxed) => Some(boxed),
            _ => None,
        }
    }

    /// The box of a short string key. Its value may be overwritten unless it is `nil`.
    pub fn box_of(self, name: Str) -> Gc<Upvalue> {
        if let Some(boxed) = self.existing_box(name) {
            return boxed;
        }
        let (key, boxes) = (Value::Str(name), self.boxes());
        let boxed = Gc::new(Upvalue::new(self.get_name(name)));
        if let Some(slot) = self.shape().slot_of(name.text()) {
            self.set_slot(slot, Value::Boxed(boxed));
        } else if !boxed.get().is_nil() {
            self.set_hashed(key, Value::Boxed(boxed));
        }
        let old = boxes.by_name.get();
        if !old.add(key, Value::Boxed(boxed)) {
            // A table with more than a few boxes is mostly a metatable, which has one for each event.
            let larger = Hash::with_room((old.len() * 3 / 2).max(lua().event_names.len()));
            for (key, value) in old.pairs().chain([(key, Value::Boxed(boxed))]) {
                larger.add(key, value);
            }
            boxes.by_name.set(larger);
        }
        boxed
    }
}

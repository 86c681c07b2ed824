//! Metatables.
//!
//! Making a metatable known to shapes takes boxes and new shapes, which would be wasted on one that
//! a single object has. So that happens only when it is set a second time, or when a node asks.

use super::Table;
use super::meta::{Meta, MetaKind};
use super::model::Shape;
use crate::state::{Event, lua};
use crate::value::{Upvalue, Value};
use perigord::heap::Heap;
use perigord::{Gc, lift};

/// The shape that stands for the metatable of a value that is no table.
pub fn shape_for_metatable(metatable: Option<Table>) -> Gc<Shape> {
    metatable.map_or(lua().tables.empty_shape, Table::as_metatable)
}

impl Table {
    /// Makes it known to shapes as a metatable, and gives the one without fields.
    pub fn as_metatable(self) -> Gc<Shape> {
        let boxes = self.boxes();
        boxes.as_metatable.get().unwrap_or_else(|| {
            let names = lua().event_names;
            let meta = Meta::new(MetaKind::Known, Some(self), |event| match self.is_weak() {
                true => Gc::new(Upvalue::new(Value::Nothing)),
                false => self.box_of(names[event]),
            });
            let shape = lua().tables.empty_shape.with_new_class(meta);
            boxes.as_metatable.set(Some(shape));
            shape
        })
    }

    /// Makes it known to shapes as the `__index` of an implied metatable.
    pub fn as_index(self) -> Gc<Shape> {
        let boxes = self.boxes();
        boxes.as_index.get().unwrap_or_else(|| {
            let meta = Meta::new(MetaKind::Implied, Some(self), |event| {
                match event == Event::Index as usize {
                    true => Gc::new(Upvalue::new(Value::Table(self))),
                    false => lua().tables.nil_box,
                }
            });
            let shape = lua().tables.empty_shape.with_new_class(meta);
            boxes.as_index.set(Some(shape));
            shape
        })
    }

    /// Whether it has boxes, or has lately been asked this before.
    pub fn is_worth_knowing(self) -> bool {
        let recent = &lua().tables.recent_metatables;
        let place = &recent[Gc::address(self.0) / 16 % recent.len()];
        let is_repeated = || {
            let earlier = place.get();
            place.set(Some(self.0));
            earlier == Some(self.0)
        };
        self.existing_boxes().is_some() || !self.is_weak() && is_repeated()
    }

    /// Its metatable.
    pub fn metatable(self) -> Option<Table> {
        let shape = self.shape();
        match shape.class().kind {
            MetaKind::Absent | MetaKind::Known => shape.class().table,
            MetaKind::Unknown => self.unknown_metatable(),
            MetaKind::Implied => {
                let metatable = Table::with_index(shape.class().event(Event::Index));
                self.set_unknown_metatable(metatable);
                Some(metatable)
            }
        }
    }

    /// The table `{__index = index}`.
    pub fn with_index(index: Value) -> Table {
        let table = Table::construct(lua().index_origin, lua().tables.empty_array);
        table.inline_slot(0).set(index);
        table
    }

    /// Replaces its metatable, and acts on a `__mode` or `__gc` in there.
    pub fn set_metatable(self, metatable: Option<Table>) {
        match metatable {
            None => self.set_meta(lua().tables.empty_shape),
            Some(known) if known.is_worth_knowing() => self.set_meta(known.as_metatable()),
            Some(unknown) => self.set_unknown_metatable(unknown),
        }
        self.apply_mode();
        if !self.metamethod(Event::Gc).is_nil()
            && !self.0.make_rare().awaits_finalizer.replace(true)
        {
            Heap::current().add_finalizer(self.0, |contents| {
                contents.make_rare().awaits_finalizer.set(false);
                (lua().finalize)(Value::Table(Table(contents)));
            });
        }
    }

    /// Gives it the metatable `{__index = index}`, which need not be allocated.
    pub fn set_implied_metatable(self, index: Table) {
        self.set_meta(index.as_index());
        self.apply_mode();
    }

    /// Puts its metatable in its shape, if it is not there. Returns whether that changed anything.
    pub fn learn_metatable(self) -> bool {
        let unknown = self.unknown_metatable();
        let Some(metatable) = unknown.filter(|metatable| !metatable.is_weak()) else {
            return false;
        };
        self.set_meta(metatable.as_metatable());
        true
    }

    fn unknown_metatable(self) -> Option<Table> {
        self.0.rare()?.metatable.get()
    }

    fn set_unknown_metatable(self, metatable: Table) {
        self.set_meta(lua().tables.unknown_meta);
        self.0.make_rare().metatable.set(Some(metatable));
        metatable.note_use_as_metatable();
    }

    /// Gives it the metatable that `other` has.
    fn set_meta(self, other: Gc<Shape>) {
        let shape = self.shape();
        if shape.has_class_of(&other) {
            return;
        }
        self.0.reshape(shape.with_class_of(&other));
        if let Some(extras) = self.0.rare() {
            extras.metatable.set(None);
            extras.boxes.get().inspect(|boxes| boxes.advance_version());
        }
    }
}

#[lift]
impl Table {
    /// A field of its metatable, or `nil`.
    #[inline]
    pub fn metamethod(self, event: Event) -> Value {
        match self.0.shape().class().event(event) {
            Value::Nothing => self.search_metatable(event),
            handler => handler,
        }
    }

    #[boundary(allocates)]
    fn search_metatable(self, event: Event) -> Value {
        match self.unknown_metatable() {
            Some(metatable) => metatable.get_name(event.name()),
            None => self.shape().class().search(event),
        }
    }
}

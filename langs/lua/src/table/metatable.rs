//! Metatables.
//!
//! Making a metatable known to shapes takes boxes and new shapes, which would be wasted on one that
//! a single object has. So that happens only when it is set a second time, or when a node asks.

use super::{Meta, MetaKind, Shape, Table};
use crate::runtime::{Event, finalize, lua};
use crate::value::{Upvalue, Value};
use perigord::heap::Heap;
use perigord::{Gc, lift};

impl Shape {
    /// Stands for the metatable of a value that is no table.
    pub fn without_fields(metatable: Option<Table>) -> Gc<Shape> {
        match metatable {
            None => lua().tables.empty_shape,
            Some(metatable) => Meta::root(metatable.as_metatable(), 0),
        }
    }
}

impl Table {
    /// Makes it known to shapes as a metatable.
    pub fn as_metatable(self) -> Gc<Meta> {
        let boxes = self.boxes();
        boxes.as_metatable.get().unwrap_or_else(|| {
            let names = lua().event_names;
            let meta = Meta::new(MetaKind::Known, Some(self), |event| {
                self.box_of(names[event])
            });
            boxes.as_metatable.set(Some(meta));
            meta
        })
    }

    /// Makes it known to shapes as the `__index` of an implied metatable.
    pub fn as_index(self) -> Gc<Meta> {
        let boxes = self.boxes();
        boxes.as_index.get().unwrap_or_else(|| {
            let meta = Meta::new(MetaKind::Implied, Some(self), |event| {
                match event == Event::Index as usize {
                    true => Gc::new(Upvalue::new(Value::Table(self))),
                    false => lua().tables.nil_box,
                }
            });
            boxes.as_index.set(Some(meta));
            meta
        })
    }

    /// Whether it has boxes, or has lately been asked this before.
    pub fn is_worth_knowing(self) -> bool {
        let recent = &lua().tables.recent_metatables;
        let address = Gc::address(self.0);
        let is_repeated = || recent[address / 16 % recent.len()].replace(address) == address;
        self.extras().head.boxes.get().is_some() || !self.is_weak() && is_repeated()
    }

    /// Its metatable.
    pub fn metatable(self) -> Option<Table> {
        let shape = self.shape();
        match shape.kind {
            MetaKind::Absent | MetaKind::Known => shape.meta.table,
            MetaKind::Unknown => self.extras().head.metatable.get().map(Table),
            MetaKind::Implied => {
                let metatable = Table::with_index(shape.event(Event::Index));
                self.set_unknown_metatable(metatable);
                Some(metatable)
            }
        }
    }

    /// The table `{__index = index}`.
    pub fn with_index(index: Value) -> Table {
        let table = super::Origin::create(lua().index_origin, lua().tables.empty_array);
        table.inline_slot(0).set(index);
        table
    }

    /// Replaces its metatable, and acts on a `__mode` or `__gc` in there.
    pub fn set_metatable(self, metatable: Option<Table>) {
        match metatable {
            None => self.set_meta(lua().tables.empty_shape.meta),
            Some(known) if known.is_worth_knowing() => self.set_meta(known.as_metatable()),
            Some(unknown) => self.set_unknown_metatable(unknown),
        }
        self.apply_mode();
        if !self.metamethod(Event::Gc).is_nil()
            && !self.private_extras().head.awaits_finalizer.replace(true)
        {
            Heap::current().add_finalizer(self.0, |contents| {
                Table(contents).extras().head.awaits_finalizer.set(false);
                finalize(Value::Table(Table(contents)));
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
        let unknown = self.extras().head.metatable.get().map(Table);
        let Some(metatable) = unknown.filter(|metatable| !metatable.is_weak()) else {
            return false;
        };
        self.set_meta(metatable.as_metatable());
        true
    }

    fn set_unknown_metatable(self, metatable: Table) {
        self.set_meta(lua().tables.unknown_meta);
        self.private_extras().head.metatable.set(Some(metatable.0));
    }

    fn set_meta(self, meta: Gc<Meta>) {
        let (shape, extras) = (self.shape(), self.extras());
        if shape.meta == meta {
            return;
        }
        if shape.kind == MetaKind::Unknown {
            extras.head.metatable.set(None);
        }
        self.reshape(Shape::with_meta(shape, meta));
        if let Some(boxes) = extras.head.boxes.get() {
            boxes.advance_version();
        }
    }
}

#[lift]
impl Table {
    /// A field of its metatable, or `nil`.
    #[inline]
    pub fn metamethod(self, event: Event) -> Value {
        match self.shape().event(event) {
            Value::Nothing => self.search_metatable(event),
            handler => handler,
        }
    }

    #[boundary(allocates)]
    fn search_metatable(self, event: Event) -> Value {
        let metatable = self.extras().head.metatable.get();
        metatable.map_or(Value::Nil, |it| Table(it).get_name(event.name()))
    }
}

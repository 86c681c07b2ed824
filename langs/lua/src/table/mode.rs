//! Keeping tables as weak as the `__mode` of their metatable says.
//!
//! A table needs a [`WeakPart`] if that field is not `nil`. The part reads the field at each
//! collection, so a later change or removal needs no more. But a metatable does not know its tables,
//! so when one gains the field, they are found by a search of the heap. That waits for a full
//! collection, which costs as much.
//!
//! Invariant: every store that may give an existing table a `__mode` calls [`Table::note_store`].

use super::weak::WeakPart;
use super::{Contents, Shape, Sort, Table, hash};
use crate::runtime::{Event, lua};
use crate::value::{Str, Value};
use perigord::Gc;
use perigord::heap::Heap;

/// Whether `name` is `__mode`.
#[inline(always)]
pub fn is_mode_name(name: Str) -> bool {
    &*name == b"__mode"
}

/// Makes weak the tables whose metatables have gained a `__mode`. Call it before a collection that
/// the program has asked for. It may collect.
pub fn apply_late_modes() {
    if lua().tables.has_late_modes.take() {
        Heap::current().for_each::<Contents>(|contents| {
            if !Table(contents).metamethod(Event::Mode).is_nil() {
                Table(contents).apply_mode();
            }
        });
    }
}

impl Table {
    /// Comes before a store under a short string.
    #[inline(always)]
    pub(super) fn note_store(self, name: Str) {
        if is_mode_name(name) {
            self.note_mode(name);
        }
    }

    #[cold]
    fn note_mode(self, name: Str) {
        let lua = lua();
        if self.get_name(name).is_nil() && !lua.tables.has_late_modes.replace(true) {
            Heap::current().after_full_collection(lua, |_| apply_late_modes());
        }
    }

    /// Whether its entries are kept as those of a weak table, which it has been at some time.
    #[inline]
    pub fn is_weak(self) -> bool {
        self.extras().head.weak.get().is_some()
    }

    /// Acts on the `__mode` that its metatable has now.
    pub(super) fn apply_mode(self) {
        let weak = self.extras().head.weak.get();
        if !self.metamethod(Event::Mode).is_nil() {
            Heap::current().expect_weak_references();
            let weak = weak.unwrap_or_else(|| self.make_weak());
            weak.metatable.set(self.metatable());
        } else if let Some(weak) = weak {
            weak.metatable.set(None);
            // Displaced entries stay where they are, for any traversal that is in progress.
            if weak.displaced.is_empty() {
                hash::set_weak(&weak.hash(), false);
                self.0.head.hash.set(Some(weak.hash()));
                self.extras().head.weak.set(None);
            }
        }
    }

    fn make_weak(self) -> Gc<WeakPart> {
        let shape = self.shape();
        let elements = self.array();
        let elements = (elements.iter().zip(1..)).map(|(it, key)| (Value::Int(key), it.get()));
        let fields = shape.names.iter().enumerate();
        let fields = fields.map(|(slot, name)| (Value::Str(*name), self.slot(slot)));
        let displaced = elements.chain(fields);
        let weak = WeakPart::new(
            self.0.head.hash.get(),
            displaced,
            self.array().len(),
            shape.names.len(),
        );

        self.replace_array(lua().tables.empty_array);
        self.resize_annex(0);
        self.0.iter().for_each(|slot| slot.set(Value::Nil));
        self.0.head.hash.set(None);
        self.extras().head.weak.set(Some(weak));
        let without_fields = Shape::loosen(Shape::of(shape.meta, shape.capacity, &[]), Sort::Open);
        self.reshape(Shape::loosen(without_fields, shape.sort));
        self.release_boxes(weak.entries());
        weak
    }
}

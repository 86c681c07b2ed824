//! Keeping tables as weak as the `__mode` of their metatable says.
//!
//! A table needs a [`WeakPart`] if that field is not `nil`. The part reads the field at each
//! collection, so a later change or removal needs no more. But a metatable does not know its tables,
//! so when one gains the field, they are found by a search of the heap. That waits for a full
//! collection, which costs as much. It is skipped for a table that has never been a metatable.
//!
//! Invariant: every store that may give an existing table a `__mode` calls [`Table::note_store`].

use super::model::Shape;
use super::weak::WeakPart;
use super::{Table, Tables};
use crate::state::{Event, lua};
use crate::value::{Str, Value};
use perigord::Gc;
use perigord::heap::Heap;
use perigord::shape::{Object, Openness};
use perigord_runtime::map::scatter;

/// Whether `name` is `__mode`.
#[inline(always)]
pub fn is_mode_name(name: Str) -> bool {
    &*name == b"__mode"
}

/// Makes weak the tables whose metatables have gained a `__mode`. Call it before a collection that
/// the program has asked for. It may collect.
pub fn apply_late_modes() {
    if lua().tables.has_late_modes.take() {
        Heap::current().for_each::<Object<Tables>>(|contents| {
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
        let (word, bit) = self.metatable_bit();
        let may_be_metatable = self.existing_boxes().is_some()
            || lua.tables.possible_metatables[word].get() & bit != 0;
        if may_be_metatable
            && self.get_name(name).is_nil()
            && !lua.tables.has_late_modes.replace(true)
        {
            Heap::current().after_full_collection(lua, |_| apply_late_modes());
        }
    }

    /// Says that it has become a metatable that shapes do not know. One that they know has boxes.
    #[inline]
    pub(super) fn note_use_as_metatable(self) {
        let (word, bit) = self.metatable_bit();
        lua().tables.possible_metatables[word].update(|word| word | bit);
    }

    /// The word and the bit for it in `Tables::possible_metatables`.
    #[inline]
    fn metatable_bit(self) -> (usize, u64) {
        let hash = scatter(Gc::address(self.0) as u64) as usize;
        (
            hash / 64 % lua().tables.possible_metatables.len(),
            1 << (hash % 64),
        )
    }

    /// Whether its entries are kept as those of a weak table, which it has been at some time.
    #[inline]
    pub fn is_weak(self) -> bool {
        self.weak_part().is_some()
    }

    /// Acts on the `__mode` that its metatable has now.
    pub(super) fn apply_mode(self) {
        let weak = self.weak_part();
        if !self.metamethod(Event::Mode).is_nil() {
            Heap::current().expect_weak_references();
            let weak = weak.unwrap_or_else(|| self.make_weak());
            weak.set_metatable(self.metatable());
        } else if let Some(weak) = weak {
            weak.set_metatable(None);
            // Displaced entries stay where they are, for any traversal that is in progress.
            if weak.displaced.is_empty() {
                self.set_own_hash(Some(weak.hash()));
                self.0.make_rare().weak.set(None);
            }
        }
    }

    fn make_weak(self) -> Gc<WeakPart> {
        let (shape, array) = (self.shape(), self.array());
        let elements = (1..).map(Value::Int).zip(array.iter());
        let field = |slot| (Str::from_text(shape.key(slot)).into(), self.0.slot(slot));
        let displaced = elements.chain((0..shape.key_count()).map(field));
        let weak = WeakPart::new(
            self.own_hash(),
            displaced,
            array.capacity(),
            shape.key_count(),
        );

        self.replace_array(lua().tables.empty_array);
        self.set_own_hash(None);
        self.0.clear_slots();
        self.0.reshape(Shape::opened(self.shape(), Openness::Open));
        self.0.make_rare().weak.set(Some(weak));
        self.release_boxes(weak.entries());
        weak
    }
}

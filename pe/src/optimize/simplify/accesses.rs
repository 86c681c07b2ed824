//! Loads, stores and barriers, given what is known of memory.

use super::Simplifier;
use crate::graph::*;
use crate::optimize::{alias::Place, edit};
use crate::stamp::Stamp;
use perigord::lifted::{Access, Field, Kind, Unary, Width};

impl Simplifier<'_> {
    /// Nothing folds any more, so a `State` or `Stable` is a mutable place like any other.
    fn locate(&mut self, field: Field, base: Value) -> (Field, Value, Place) {
        let access = field
            .access
            .class()
            .map_or(Access::Immutable, Access::Mutable);
        let (field, base) = self.builder.place(Field { access, ..field }, base);
        (field, base, Place::new(self.builder.graph(), field, base))
    }

    pub(super) fn load(&mut self, field: Field, base: Value, stamp: Stamp) -> Value {
        let (field, base, place) = self.locate(field, base);
        let id = self.places.intern(place);
        if let Some(known) = self.memory.get(id) {
            let value = self.reinterpret(known, stamp.kind);
            self.builder.refine(value, stamp);
            return value;
        }
        let value = self.builder.load(field, base, stamp);
        if place.class.is_some() {
            self.memory.insert(id, value);
        }
        value
    }

    /// The same bits as a float if `kind` is `Float`, and otherwise as a word.
    pub(super) fn reinterpret(&mut self, value: Value, kind: Kind) -> Value {
        match (
            self.builder.graph().kind(value) == Kind::Float,
            kind == Kind::Float,
        ) {
            (false, true) => self.builder.unary(Unary::BitsToFloat, value),
            (true, false) => self.builder.unary(Unary::FloatToBits, value),
            _ => value,
        }
    }

    pub(super) fn store(&mut self, field: Field, base: Value, value: Value) {
        let (field, base, place) = self.locate(field, base);
        let stored = self.builder.resolve(value);
        let content = match field.width {
            Width::Word => stored,
            narrow => self.builder.unary(Unary::Extend(narrow), stored),
        };
        let (id, bits) = (self.places.intern(place), self.builder.as_constant(content));
        // A place that holds the value already keeps it, whether the store hits it or not.
        let holds_it = |known: Value| {
            known == value
                || known == content
                || (bits.is_some() && self.builder.as_constant(known) == bits)
        };
        if self.memory.get(id).is_some_and(holds_it) {
            return;
        }
        self.memory.contents.retain(|&(other_id, known)| {
            let other = self.places.get(other_id);
            other_id != id
                && (!other.may_alias(&place)
                    || (other.class == place.class
                        && other.width == place.width
                        && holds_it(known)))
        });
        self.memory.insert(id, content);
        self.builder.store(field, base, stored);
    }

    pub(super) fn barrier(&mut self, base: Value, offset: i32, tag: Option<Value>, tags: u64) {
        let possible = tag.and_then(|tag| self.builder.stamp(tag).tags());
        let field = Field {
            offset,
            width: Width::Word,
            access: Access::Immutable,
        };
        let (Field { offset, .. }, base) = self.builder.place(field, base);
        let cell = edit::root_of(self.builder.graph(), base);
        if possible.is_some_and(|possible| possible & tags == 0)
            || !self.memory.needs_barrier(cell, base, offset)
        {
            return;
        }
        let op = Op::Barrier { offset, tags };
        match tag.filter(|_| possible.is_none_or(|possible| possible & !tags != 0)) {
            Some(tag) => self.builder.emit(op, &[base, tag], &[], None),
            None => {
                self.memory.note_barrier(base, offset);
                self.builder.emit(op, &[base], &[], None)
            }
        };
    }
}

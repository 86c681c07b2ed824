//! Partial escape analysis: making, reading and writing virtual objects, and giving them memory
//! where they escape or are lent to a call.

use super::objects::{Cell, Content, Existence, Lookup, Objects, target};
use super::words::place_of;
use super::{Evaluator, frames};
use crate::graph::{Def, Object, Op, StackArea, Storage, Value, Values};
use crate::stamp::Stamp;
use perigord::lifted::{Access, Field, Kind, Unary, Width};
use smallvec::SmallVec;
use std::rc::Rc;

/// Stack objects that have memory for the length of one call.
#[derive(Default)]
pub struct Loan {
    bytes: u32,
    lent: SmallVec<[(Object, Rc<Content>, Value); 2]>,
}

impl Loan {
    pub(super) fn is_empty(&self) -> bool {
        self.lent.is_empty()
    }
}

impl Evaluator<'_> {
    /// Returns the new object and its address.
    pub(super) fn new_object(
        &mut self,
        objects: &mut Objects,
        content: Content,
    ) -> (Object, Value) {
        let object = Object::from_u32(self.last_snapshots.len() as u32);
        self.last_snapshots.push(0);
        objects.set(object, Existence::Virtual(Rc::new(content)));
        (object, self.builder.virtual_address(object, 0))
    }

    /// A cell that is written now.
    #[inline]
    pub(super) fn cell(&self, field: Field, value: Value, is_dirty: bool) -> Cell {
        Cell {
            field,
            value,
            is_dirty,
            is_address: target(self.builder.graph(), value).is_some(),
            written: self.open_loops.now(),
        }
    }

    /// Where `value` points, if that is into an object that has not escaped.
    pub(super) fn virtual_place(&self, objects: &Objects, value: Value) -> Option<(Object, i32)> {
        place_of(objects, self.word(value))
    }

    /// `None` if the load must go to memory.
    pub(super) fn load_virtual(
        &mut self,
        objects: &Objects,
        (object, offset): (Object, i32),
        mut field: Field,
        kind: Kind,
    ) -> Option<Value> {
        let content = objects.content(object)?;
        field.offset += offset;
        self.touch(object, field);
        let cell = match content.lookup(field) {
            Lookup::Found(index) => Some(content.cells[index]),
            Lookup::Absent(_) => None,
            Lookup::Irregular => return None,
        };
        let bits = self.cell_value(object, field, cell);
        Some(match kind {
            Kind::Float => self.builder.unary(Unary::BitsToFloat, bits),
            _ => bits,
        })
    }

    /// False if the store must go to memory.
    pub(super) fn store_virtual(
        &mut self,
        objects: &mut Objects,
        (object, offset): (Object, i32),
        mut field: Field,
        mut value: Value,
    ) -> bool {
        let Some(content) = objects.content(object) else {
            return false;
        };
        field.offset += offset;
        // These two are addressed from their own cell, which the object's start is not.
        if let Access::State(class) | Access::Stable(class) = field.access {
            field.access = Access::Mutable(class);
        }
        self.touch(object, field);
        if self.builder.graph().values[value].stamp.kind == Kind::Float {
            value = self.builder.unary(Unary::FloatToBits, value);
        }
        // To skip the store is to rely on what the word holds. In a loop that may cost a pass, which
        // is worth risking only to keep the word clean.
        if let Some(cell) = content.cell(field).filter(|cell| cell.value == value)
            && !(cell.is_dirty && self.open_loops.is_undecided(object, cell))
            && self.cell_value(object, field, Some(cell)) == value
        {
            return true;
        }
        let value = self.builder.resolve(value);
        let cell = self.cell(field, value, true);
        objects.content_mut(object).is_some_and(|it| it.put(cell))
    }

    /// `value` as machine code can use it: whatever it points into escapes.
    #[inline]
    pub(super) fn real(&mut self, objects: &mut Objects, value: Value) -> Value {
        match self.builder.def(value) {
            Def::Virtual(..) => self.give_memory(objects, value, None),
            _ => value,
        }
    }

    /// Makes `values` real, as the arguments of a call that keeps no stack address.
    pub(super) fn lend(&mut self, objects: &mut Objects, values: &[Value]) -> (Values, Loan) {
        let mut loan = Loan::default();
        let lend = |&value| self.give_memory(objects, value, Some(&mut loan));
        let values = values.iter().map(lend).collect();
        (values, loan)
    }

    /// After the call, makes the lent objects virtual again.
    pub(super) fn take_back(&mut self, objects: &mut Objects, loan: Loan, may_have_changed: bool) {
        for (object, content, address) in loan.lent {
            let mut content = Rc::unwrap_or_clone(content);
            content.saved.take();
            let is_dirty = !matches!(content.storage, Storage::At(_));
            for cell in &mut content.cells {
                cell.is_dirty = is_dirty;
            }
            if may_have_changed {
                for (field, stamp) in self.changeable_fields(&content) {
                    let value = self.builder.load(field, address, stamp);
                    content.put(self.cell(field, value, is_dirty));
                }
            }
            objects.set(object, Existence::Virtual(Rc::new(content)));
        }
    }

    fn changeable_fields(&self, content: &Content) -> Vec<(Field, Stamp)> {
        if let Some(slots) = content.slots {
            return frames::mutable_fields(slots, self.inlining.tags()).collect();
        }
        let fields = content.cells.iter().map(|cell| cell.field);
        let stamp = |width| match width {
            Width::Word => Stamp::any(Kind::Ptr),
            narrow => Stamp::of_width(narrow),
        };
        fields
            .filter(|field| field.access != Access::Immutable)
            .map(|field| (field, stamp(field.width)))
            .collect()
    }

    fn give_memory(
        &mut self,
        objects: &mut Objects,
        value: Value,
        mut loan: Option<&mut Loan>,
    ) -> Value {
        let Def::Virtual(object, _) = self.builder.def(value) else {
            return value;
        };
        // Every address comes before any store, so that cycles close.
        let mut waiting = vec![object];
        let mut placed = Vec::new();
        while let Some(object) = waiting.pop() {
            if let Some(content) = objects.content(object).cloned() {
                let content = self.exposed(object, content);
                let address = self.place(object, &content, loan.as_deref_mut());
                objects.set(object, Existence::Real(address));
                waiting.extend(content.references(self.builder.graph()));
                placed.push((address, content));
            }
        }
        for (address, content) in placed {
            self.initialize(objects, address, &content);
        }
        self.lowered(objects, value)
    }

    fn place(&mut self, object: Object, content: &Rc<Content>, loan: Option<&mut Loan>) -> Value {
        let address = match content.storage {
            Storage::Heap { header, bytes } => {
                let bytes = self.integer(bytes.into());
                let cell = [Stamp::object(header)];
                let here = std::mem::replace(&mut self.builder.graph_mut().origin, content.made_in);
                let address = self
                    .builder
                    .emit(Op::Allocate(header), &[bytes], &cell, None)[0];
                self.builder.graph_mut().origin = here;
                return address;
            }
            Storage::Stack { bytes } => self.reserve(bytes, loan.as_ref().map(|loan| loan.bytes)),
            Storage::At(address) => address,
        };
        if let Some(loan) = loan {
            if let Storage::Stack { bytes } = content.storage {
                loan.bytes += bytes;
            }
            loan.lent.push((object, content.clone(), address));
        }
        address
    }

    pub(super) fn reserve(&mut self, bytes: u32, lent_at: Option<u32>) -> Value {
        let area = Op::Reserve(StackArea { bytes, lent_at });
        let address = [Stamp::non_null(Kind::Ptr)];
        self.builder.emit(area, &[], &address, None)[0]
    }

    fn initialize(&mut self, objects: &Objects, address: Value, content: &Content) {
        if let Storage::Stack { bytes } = content.storage {
            let zero = self.integer(0);
            for word in (0..bytes as usize).step_by(8).map(frames::mutable_word) {
                if content.cell(word).is_none() {
                    self.builder.store(word, address, zero);
                }
            }
        }
        let is_zeroed = matches!(content.storage, Storage::Heap { .. });
        for cell in content.cells.iter().filter(|cell| cell.is_dirty) {
            let value = self.lowered(objects, cell.value);
            if !is_zeroed || self.builder.as_constant(value) != Some(0) {
                self.builder.store(cell.field, address, value);
            }
        }
    }

    /// The real address for a virtual one whose object has escaped; any other value as it is.
    pub(super) fn lowered(&mut self, objects: &Objects, value: Value) -> Value {
        let Def::Virtual(object, offset) = self.builder.def(value) else {
            return value;
        };
        match *objects.get(object) {
            Existence::Virtual(_) => value,
            Existence::Real(address) if offset == 0 => address,
            Existence::Real(address) => self.builder.offset(address, offset),
        }
    }
}

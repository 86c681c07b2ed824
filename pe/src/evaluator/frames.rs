//! Guest frames as virtual objects: a [`FrameHeader`], then two words for each slot.

use super::objects::{Content, Objects};
use super::{Evaluator, Path};
use crate::graph::{Object, Storage, Value};
use crate::stamp::Stamp;
use perigord::hook::{FrameHeader, Link};
use perigord::lifted::{Access, AliasClass, Field, Kind, Width};
use std::mem::offset_of;

const UNIT: usize = offset_of!(FrameHeader, link) + offset_of!(Link, unit);
const ARGUMENTS: usize = offset_of!(FrameHeader, arguments);
const ARGUMENT_COUNT: usize = offset_of!(FrameHeader, argument_count);
const SLOT_COUNT: usize = offset_of!(FrameHeader, slot_count);
const SIGNAL: usize = offset_of!(FrameHeader, signal);
const SITE: usize = offset_of!(FrameHeader, site);
const TAKEN: usize = offset_of!(FrameHeader, taken);
const SLOTS: usize = size_of::<FrameHeader>();
const SLOT_BYTES: usize = 16;

pub fn immutable_word(offset: usize) -> Field {
    Field {
        offset: offset as i32,
        width: Width::Word,
        access: Access::Immutable,
    }
}

pub fn mutable_word(offset: usize) -> Field {
    Field {
        access: Access::Mutable(AliasClass::FRAME),
        ..immutable_word(offset)
    }
}

/// What a native call may change in a frame whose slots may hold `tags`.
pub fn mutable_fields(slots: u32, tags: Stamp) -> impl Iterator<Item = (Field, Stamp)> {
    let signal = (mutable_word(SIGNAL), Stamp::any(Kind::Int));
    std::iter::once(signal).chain(variable_fields(slots, tags))
}

/// Those of them that may differ between two iterations of a loop, where there is no signal.
pub fn variable_fields(slots: u32, tags: Stamp) -> impl Iterator<Item = (Field, Stamp)> {
    let header = [SITE, TAKEN].map(|offset| (mutable_word(offset), Stamp::any(Kind::Int)));
    let slots = (0..slots as usize).flat_map(move |slot| slot_fields(slot, tags));
    header.into_iter().chain(slots)
}

fn slot_fields(slot: usize, tags: Stamp) -> [(Field, Stamp); 2] {
    let offset = SLOTS + slot * SLOT_BYTES;
    [
        (mutable_word(offset), tags),
        (mutable_word(offset + 8), Stamp::any(Kind::Word)),
    ]
}

/// Whether this field of a frame is a slot's tag.
pub fn is_tag(field: Field) -> bool {
    let within_slots = (field.offset as usize).checked_sub(SLOTS);
    within_slots.is_some_and(|offset| offset.is_multiple_of(SLOT_BYTES))
}

/// Whether this field of a frame is a slot's payload.
pub fn is_payload(field: Field) -> bool {
    field.offset as usize >= SLOTS && !is_tag(field)
}

impl Evaluator<'_> {
    /// A fresh frame for `unit`, with its arguments' address and count.
    pub(super) fn enter_frame(
        &mut self,
        objects: &mut Objects,
        [unit, arguments, count]: [Value; 3],
        slots: u32,
        origin: u64,
    ) -> Value {
        let bytes = (SLOTS + slots as usize * SLOT_BYTES) as u32;
        let mut content = Content::new(Storage::Stack { bytes }, origin);
        content.slots = Some(slots);
        for (offset, value) in [
            (UNIT, unit),
            (ARGUMENTS, arguments),
            (ARGUMENT_COUNT, count),
            (SLOT_COUNT, self.integer(slots.into())),
        ] {
            content.put(self.cell(immutable_word(offset), value, true));
        }
        let (frame, address) = self.new_object(objects, content);
        self.activation_mut().frame = Some(frame);
        self.activation_mut().names.key = None;
        address
    }

    /// The interpreter's frame at `address`, with the function, layout and tags of `seen`. Each
    /// word is loaded here, once; the optimiser drops the loads that nothing uses.
    pub(super) fn adopt_frame(
        &mut self,
        objects: &mut Objects,
        address: Value,
        seen: &FrameHeader,
        tags: &[u64],
    ) -> Value {
        let header = [
            (UNIT, Stamp::constant(seen.link.unit as u64, Kind::Ptr)),
            (ARGUMENTS, Stamp::any(Kind::Ptr)),
            (ARGUMENT_COUNT, Stamp::range(0, i64::MAX)),
            (
                SLOT_COUNT,
                Stamp::constant(seen.slot_count as u64, Kind::Int),
            ),
        ];
        let header = header.map(|(offset, stamp)| (immutable_word(offset), stamp));
        let status = [
            (mutable_word(SIGNAL), Stamp::constant(0, Kind::Int)),
            (mutable_word(SITE), Stamp::any(Kind::Int)),
            (mutable_word(TAKEN), Stamp::any(Kind::Int)),
        ];
        let slots = tags.iter().enumerate();
        let slots = slots.flat_map(|(slot, &tags)| slot_fields(slot, Stamp::of_tags(tags)));
        let mut content = Content::new(Storage::At(address), 0);
        content.slots = Some(tags.len() as u32);
        for (field, stamp) in header.into_iter().chain(status).chain(slots) {
            let value = match stamp.as_constant() {
                Some(bits) => self.builder.constant(bits, stamp.kind),
                None => self.builder.load(field, address, stamp),
            };
            content.cells.push(self.cell(field, value, false));
        }
        content.cells.sort_by_key(|cell| cell.field.offset);
        let (frame, address) = self.new_object(objects, content);
        self.parent_frame = Some(frame);
        self.touched_slots = vec![false; tags.len()];
        address
    }

    /// Notes that the code relies on the entry tag of the slot that holds `field`, if any.
    #[inline]
    pub(super) fn touch(&mut self, object: Object, field: Field) {
        if self.parent_frame == Some(object)
            && let Some(offset) = (field.offset as usize).checked_sub(SLOTS)
            && let Some(touched) = self.touched_slots.get_mut(offset / SLOT_BYTES)
        {
            *touched = true;
        }
    }

    /// Which signal is unwinding the innermost frame on `path`, if that is known.
    pub(super) fn signal(&self, path: &Path) -> Option<u64> {
        let frame = self.activation().frame?;
        path.objects.find(frame)?;
        match path.objects.content(frame)?.cell(mutable_word(SIGNAL)) {
            Some(cell) => self.builder.graph().values[cell.value].stamp.as_constant(),
            None => Some(0),
        }
    }
}

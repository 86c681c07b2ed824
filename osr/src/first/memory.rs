//! Loads, stores and allocation: on the heap, in the guest frame and in reserved areas.
//!
//! A machine frame holds, from its base down: the guest frame, the spill slots, and the areas. A
//! loop's code has no guest frame of its own, and keeps the address of its parent's in a register.

use super::Compiler;
use super::knowledge::Mirrored;
use super::words::{CONVENTION, FLOATS, GENERAL, Place, Region, Word};
use crate::backend::Condition;
use perigord::lifted::{self, Access, AliasClass, Field, Kind};
use perigord_backend::direct::{Address, Assembler, Base, Input, Register, Registers, Relation};
use perigord_backend::heap;
use perigord_pe::plan::{Plan, Step};

impl Compiler<'_> {
    #[inline]
    pub(super) fn address_of(&self, place: Place) -> Address {
        match place.region() {
            Region::Frame if self.frame.is_parents() => {
                Address::new(Base::Register(CONVENTION.parent_frame), place.offset())
            }
            Region::Areas => Address::new(Base::Stack, place.offset()),
            _ => Address::new(Base::Frame, self.frame.offset_from_base(place)),
        }
    }

    /// The address `base + offset`. Constant addresses are reached from one anchor where they can be,
    /// so that they need no register and no 64-bit constant each.
    pub(super) fn address_in(&mut self, base: Word, offset: i32) -> Address {
        let from = |origin: u64, bits: u64| {
            i32::try_from(bits.wrapping_sub(origin).wrapping_add_signed(offset.into()) as i64).ok()
        };
        let (register, offset) = match base {
            Word::Address(place) => return self.address_of(place.plus(offset)),
            Word::Pointer(bits) if let Some(offset) = from(self.machine, bits) => {
                return Address::new(Base::Context, offset);
            }
            Word::Pointer(bits) if let Some(offset) = from(self.anchor, bits) => {
                (self.anchor_register(), offset)
            }
            _ => (self.in_general(base), offset),
        };
        Address::new(Base::Register(register), offset)
    }

    fn anchor_register(&mut self) -> Register {
        let holding = self.path.knowledge.mirrors_of(Mirrored::ANCHOR);
        if holding != 0 {
            let register = holding.trailing_zeros() as Register;
            self.locked |= 1 << register;
            return register;
        }
        let register = self.in_general(Word::Number(self.anchor));
        self.path.knowledge.set_mirror(register, Mirrored::ANCHOR);
        register
    }

    /// The address of `place` is about to become an ordinary word, whose uses nothing follows.
    pub(super) fn expose(&mut self, place: Place) {
        self.is_frame_exposed |= place.region() == Region::Frame;
        self.pay_zeros(u64::MAX);
    }

    /// Writes those of these zeros that the areas are owed.
    #[inline]
    pub(super) fn pay_zeros(&mut self, among: u64) {
        let mut owed = self.path.knowledge.owed_zeros & among;
        self.path.knowledge.owed_zeros &= !among;
        while owed != 0 {
            let first = owed.trailing_zeros();
            let count = (owed >> first).trailing_ones();
            let address = self.address_of(Place::area(8 * first));
            self.code.zero_words(address, count);
            owed &= u64::MAX.unbounded_shl(first + count);
        }
    }

    /// Whether the compiler follows what this field holds, where it lies at `place`.
    #[inline(always)]
    fn is_tracked(place: Place, field: Field) -> bool {
        let may_alias = place.region() == Region::Areas && field.access != Access::Immutable;
        field.width == lifted::Width::Word
            && place.offset() % 8 == 0
            && place.offset() >= 0
            && !may_alias
    }

    fn owed_bit(place: Place) -> u64 {
        match place.region() {
            Region::Areas => 1u64.unbounded_shl(place.offset() as u32 / 8),
            _ => 0,
        }
    }

    /// A load that does not fold.
    pub(super) fn load(&mut self, base: Word, field: Field, kind: Kind) -> Word {
        if let Word::Address(base) = base {
            let place = base.plus(field.offset);
            if Self::is_tracked(place, field) {
                return self.load_tracked(place);
            }
            self.pay_zeros(u64::MAX);
        }
        self.lock(&[base]);
        let address = self.address_in(base, field.offset);
        let to = self.take_register(if kind == Kind::Float { FLOATS } else { GENERAL });
        (self.code).load(to, field.width, address);
        Word::in_register(to)
    }

    #[inline]
    pub(super) fn load_tracked(&mut self, place: Place) -> Word {
        if let Some(word) = self.frame.fixed_word(place) {
            return word;
        } else if self.path.knowledge.owed_zeros & Self::owed_bit(place) != 0 {
            return Word::ZERO;
        }
        let known = self.path.knowledge.constant(place);
        known.map_or(Word::Memory(place), Word::Number)
    }

    /// `self.live` must cover the operands.
    pub(super) fn store(&mut self, base: Word, field: Field, value: Word) {
        self.lock(&[base, value]);
        let may_be_frames =
            self.is_frame_exposed && field.access == Access::Mutable(AliasClass::FRAME);
        let region = match base {
            Word::Address(base) if Self::is_tracked(base.plus(field.offset), field) => {
                return self.store_tracked(base.plus(field.offset), value);
            }
            Word::Address(base) => base.region(),
            _ if may_be_frames && !base.is_static() => Region::Frame,
            _ => return self.store_untracked(base, field, value),
        };
        self.pay_zeros(u64::MAX);
        self.give_up(region);
        self.store_untracked(base, field, value);
        self.path.knowledge.forget_region(region);
    }

    fn store_untracked(&mut self, base: Word, field: Field, value: Word) {
        let classes = if field.width == lifted::Width::Word {
            GENERAL | FLOATS
        } else {
            GENERAL
        };
        let input = match self.nearest(value, classes) {
            Word::Number(bits) | Word::Pointer(bits) => Input::Constant(bits),
            Word::Register(register) if classes >> register & 1 != 0 => {
                Input::Register(register as Register)
            }
            other => Input::Register(self.in_general(other)),
        };
        let address = self.address_in(base, field.offset);
        self.code.store(field.width, address, input);
    }

    /// Anything in `region` may be about to change.
    pub(super) fn give_up(&mut self, region: Region) {
        self.evacuate(|place| place.region() == region);
        self.path.knowledge.forget_region(region);
        self.path.equality = None;
    }

    pub(super) fn store_tracked(&mut self, place: Place, value: Word) {
        let is_known = |bits| self.path.knowledge.constant(place) == Some(bits);
        if value == Word::Memory(place) || value.bits().is_some_and(is_known) {
            return;
        }
        let value = match self.nearest(value, GENERAL | FLOATS) {
            other @ (Word::Memory(_) | Word::Pending(_)) => {
                Word::in_register(self.in_general(other))
            }
            other => other,
        };
        self.evacuate(|other| other == place);
        self.path.equality = None;
        self.path.knowledge.owed_zeros &= !Self::owed_bit(place);
        self.path.knowledge.forget_place(place);
        self.write(place, value);
        match value {
            Word::Register(register) => self
                .path
                .knowledge
                .set_mirror(register as Register, Mirrored::at(place)),
            Word::Number(bits) => self.path.knowledge.set_constant(place, Some(bits)),
            _ => {}
        }
    }

    /// With `tags`, those that are references, the step's second operand is the tag that was stored.
    pub(super) fn barrier(&mut self, plan: &Plan, step: &Step, offset: i32, tags: Option<u64>) {
        let tag = tags.and_then(|tags| Some((tags, self.operand(plan, step.operands[1]).bits()?)));
        let is_plain = tag.is_some_and(|(tags, tag)| tags >> (tag % 64) & 1 == 0);
        let base = self.operand(plan, step.operands[0]);
        let is_fresh = base.registers() & self.path.knowledge.fresh != 0;
        if is_plain || is_fresh || matches!(base, Word::Address(_)) {
            return;
        }
        self.settle_comparison();
        let base = self.operand(plan, step.operands[0]);
        self.lock(&[base]);
        let address = self.address_in(base, offset);
        self.code.mark_card(address);
    }

    /// The comparison must be settled.
    pub(super) fn allocate(&mut self, header: usize, bytes: Word) -> Word {
        self.lock(&[bytes]);
        let (bytes, bump) = match bytes.bits() {
            Some(bytes) => (Input::Constant(bytes), heap::bump(bytes)),
            None => (Input::Register(self.in_general(bytes)), None),
        };
        let to = self.take_register(GENERAL);
        self.path.knowledge.fresh |= Registers::from(bump.is_some()) << to;
        self.code.allocate(to, header as u64, bytes, bump);
        Word::in_register(to)
    }

    /// Takes stack memory until the innermost method returns.
    pub(super) fn take_area(&mut self, bytes: u32) -> Place {
        let start = self.areas_end;
        self.areas_end += bytes.next_multiple_of(16);
        self.area_bytes = self.area_bytes.max(self.areas_end);
        self.newest_area = Some(self.sites.add_area(start..start + bytes, self.newest_area));
        Place::area(start)
    }

    pub(super) fn reserve(&mut self, bytes: u32) -> Word {
        let (first, count) = (self.areas_end / 8, bytes.div_ceil(8));
        self.path.knowledge.forget_areas_from(self.areas_end);
        let place = self.take_area(8 * count);
        if first + count < u64::BITS {
            self.path.knowledge.owed_zeros |= ((1 << count) - 1) << first;
        } else {
            self.code.zero_words(self.address_of(place), count);
        }
        Word::Address(place)
    }

    /// Adds one to the `u32` at `base + offset`. The comparison must be settled.
    pub(super) fn count_up(&mut self, base: Word, offset: i32) {
        self.lock(&[base]);
        let address = self.address_in(base, offset);
        self.code.count_up(address);
    }

    /// Takes one from the runtime's `i64` at `address`, and gives the condition under which the rest
    /// has `relation` to zero. The comparison must be settled.
    pub(super) fn count_down(&mut self, address: u64, relation: Relation) -> Condition {
        self.lock(&[]);
        let address = self.address_in(Word::Number(address), 0);
        self.code.count_down(address, relation)
    }
}

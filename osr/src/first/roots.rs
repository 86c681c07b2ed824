//! The two sorts of root: how a function or a loop is entered and left, and where its frame is.

use super::calls::Activation;
use super::knowledge::Mirrored;
use super::words::{CONVENTION, GENERAL, Place, Region, Word};
use super::{Compiler, Result};
use perigord::hook::{Arity, FrameHeader, UNWINDING, Unit, Words};
use perigord::lifted::Width;
use perigord_backend::direct::{Address, Assembler, Base, Relation};
use perigord_pe::evaluator::Root;
use perigord_pe::graph::Extent;
use perigord_pe::graph::REGISTER_ARGUMENTS;
use std::mem::offset_of;

const UNIT: usize = offset_of!(FrameHeader, link.unit);
const ARGUMENT_LIST: usize = offset_of!(FrameHeader, arguments);
const ARGUMENT_COUNT: usize = offset_of!(FrameHeader, argument_count);
const SLOT_COUNT: usize = offset_of!(FrameHeader, slot_count);
const SIGNAL: usize = offset_of!(FrameHeader, signal);
const HEADER_BYTES: usize = size_of::<FrameHeader>();

/// A frame with more slots than this is cleared by a loop.
const MOST_UNROLLED_SLOTS: usize = 48;

/// The size of a function's guest frame, which lies just below the base of its machine frame.
pub(crate) fn frame_bytes(function: &Unit) -> usize {
    HEADER_BYTES + function.slot_count as usize * size_of::<Words>()
}

/// The guest frame that some code runs on.
#[derive(Clone, Copy)]
pub(super) struct GuestFrame {
    /// How much of the machine frame it takes. Zero for a loop, which runs on its parent's.
    bytes: i32,
    /// The words of its header that are the same in every run.
    fixed: [Option<Word>; SIGNAL / 8],
}

impl GuestFrame {
    pub fn of(root: Root) -> GuestFrame {
        let (function, slots, bytes) = match root {
            Root::Function { unit, .. } => {
                let slots = unit.slot_count as usize;
                (std::ptr::from_ref(unit), slots, frame_bytes(unit))
            }
            Root::Loop { frame, .. } => (frame.link.unit, frame.slot_count, 0),
        };
        let mut fixed = [None; _];
        fixed[UNIT / 8] = Some(Word::Pointer(function as u64));
        fixed[SLOT_COUNT / 8] = Some(Word::Number(slots as u64));
        let bytes = bytes as i32;
        GuestFrame { bytes, fixed }
    }

    pub fn bytes(&self) -> u32 {
        self.bytes as u32
    }

    #[inline(always)]
    pub fn is_parents(&self) -> bool {
        self.bytes == 0
    }

    #[inline(always)]
    pub fn fixed_word(&self, place: Place) -> Option<Word> {
        let word = self.fixed.get(place.offset() as usize / 8);
        *word.filter(|_| place.region() == Region::Frame)?
    }

    /// Where a spill slot, or a word of a function's own frame, lies from the frame base.
    #[inline(always)]
    pub fn offset_from_base(&self, place: Place) -> i32 {
        match place.region() {
            Region::Spills => -self.bytes - 8 - place.offset(),
            _ => place.offset() - self.bytes,
        }
    }
}

impl Compiler<'_> {
    /// Compiles all of `root`, but for the prologue.
    pub(super) fn root(&mut self, root: Root) -> Result<()> {
        let (Root::Function { unit, .. } | Root::Loop { unit, .. }) = root;
        let address = Word::Pointer(std::ptr::from_ref(unit) as u64);
        let Some(plan) = self.callees.plan((unit.class.body)()) else {
            return Ok(());
        };
        let plan = plan.ok_or("its body has too many live values")?;
        match root {
            Root::Function { arity, .. } => {
                let [values, count] = self.receive_arguments(arity);
                self.pass(plan, &[address, values, count]);
            }
            Root::Loop { .. } => {
                self.allocatable &= !(1 << CONVENTION.parent_frame);
                self.find_parent_frame();
                self.pass(plan, &[address, Word::Address(Place::frame(0))]);
            }
        }
        self.originate(plan.method, Extent::Whole, address.bits());
        self.activations.push(Activation {
            plan,
            receiver: address.bits(),
            name: self.anchor,
            caller: None,
        });
        if self.walk(plan)? {
            self.return_to_caller();
        }
        while let Some(path) = self.waiting.pop() {
            self.switch_to(path);
            self.return_to_caller();
        }
        Ok(())
    }

    /// In a loop's code, loads the address of its frame. Guest calls preserve no register.
    pub(super) fn find_parent_frame(&mut self) {
        if self.frame.is_parents() {
            let passed = Address::new(Base::Frame, CONVENTION.entry_count);
            self.code.load(CONVENTION.parent_frame, Width::Word, passed);
        }
    }

    /// Gives the address and the number of the arguments. Those in registers go to the first area.
    fn receive_arguments(&mut self, arity: Arity) -> [Word; 2] {
        let [unit, count, ref words @ ..] = CONVENTION.arguments;
        self.path.knowledge.set_mirror(unit, Mirrored::ANCHOR);
        let (stored, count) = match arity {
            Arity::Fixed(count) if count as usize > REGISTER_ARGUMENTS => {
                return [Word::in_register(words[0]), Word::Number(count.into())];
            }
            Arity::Fixed(count) => (count as usize, Word::Number(count.into())),
            Arity::Unseen | Arity::Varying => (REGISTER_ARGUMENTS, Word::in_register(count)),
        };
        let first = self.take_area((stored * size_of::<Words>()) as u32);
        for (index, &register) in (0..).zip(&words[..2 * stored]) {
            let place = first.plus(8 * index);
            self.write(place, Word::in_register(register));
            self.path
                .knowledge
                .set_mirror(register, Mirrored::at(place));
        }
        if count.is_static() {
            return [Word::Address(first), count];
        }
        self.path.knowledge.mirroring = 0;
        self.lock(&[count]);
        let most = Word::Number(REGISTER_ARGUMENTS as u64);
        let are_in_memory = self.compare(Relation::Below, most, count);
        self.read(words[1], Word::Address(first));
        self.code.copy_if(are_in_memory, words[1], words[0]);
        self.path.equality = None;
        [Word::in_register(words[1]), count]
    }

    /// Fills the function's frame. It goes on no chain: the stack walker finds it by its sites.
    pub(super) fn enter_frame(&mut self, [unit, values, count]: [Word; 3]) -> Result<Word> {
        if self.frame.is_parents() || Some(unit) != self.frame.fixed[UNIT / 8] {
            return Err("lifted code enters a frame of another function".into());
        }
        let slots = (self.frame.bytes as usize - HEADER_BYTES) / size_of::<Words>();
        let anchor = self.path.knowledge.mirrors_of(Mirrored::ANCHOR);
        let unit = if anchor == 0 {
            unit
        } else {
            Word::in_register(anchor.trailing_zeros() as u8)
        };
        self.write(Place::frame(UNIT), unit);
        self.write(Place::frame(SLOT_COUNT), Word::Number(slots as u64));
        for (offset, word) in [(ARGUMENT_LIST, values), (ARGUMENT_COUNT, count)] {
            self.write(Place::frame(offset), word);
            self.frame.fixed[offset / 8] = word.is_static().then_some(word);
        }
        let unrolled = if slots > MOST_UNROLLED_SLOTS {
            0
        } else {
            slots
        };
        let words = (HEADER_BYTES - SIGNAL) / 8 + 2 * unrolled;
        (self.code).zero_words(self.address_of(Place::frame(SIGNAL)), words as u32);
        if unrolled < slots {
            self.clear_slots_in_loop(slots);
        }
        for offset in (SIGNAL..HEADER_BYTES).step_by(8) {
            self.path
                .knowledge
                .set_constant(Place::frame(offset), Some(0));
        }
        self.path.knowledge.clear_slots(slots);
        Ok(Word::Address(Place::frame(0)))
    }

    fn clear_slots_in_loop(&mut self, slots: usize) {
        self.settle_comparison();
        self.lock(&[]);
        let counter = self.take_register(GENERAL);
        let first = self.address_of(Place::frame(HEADER_BYTES));
        self.code.zero_pairs_in_loop(first, slots as u32, counter);
    }

    /// The current path has returned from the root's body: a loop's outcome, or a function's `Result`.
    fn return_to_caller(&mut self) {
        let [tag, payload] = CONVENTION.results.map(Word::in_register);
        self.live = if self.frame.is_parents() { 0b1 } else { 0b111 };
        self.settle_comparison();
        match self.path.slots[0] {
            _ if self.frame.is_parents() => self.move_to(&[(0, tag)]),
            Word::ZERO => self.move_to(&[(1, tag), (2, payload)]),
            Word::Number(_) => self.read(CONVENTION.results[0], Word::Number(UNWINDING)),
            _ => {
                // An error is 1, and its tag has every bit set.
                const { assert!(UNWINDING == u64::MAX) };
                let [.., failed] = CONVENTION.arguments;
                self.move_to(&[(0, Word::in_register(failed)), (1, tag), (2, payload)]);
                self.code.set_all_bits_if(CONVENTION.results[0], failed);
            }
        }
        self.code.leave();
    }
}

/// The offsets of the counter that a function's prologue keeps, and of its limit.
pub(super) const RUN_COUNTER: [i32; 2] = [
    offset_of!(Unit, runs) as i32,
    offset_of!(Unit, review_at) as i32,
];

//! Getting words into registers, and out of them.
//!
//! There are no use counts. A register is free if no live word is in it, which a scan of the few
//! live words tells. An instruction's result always gets a free register.
//!
//! Invariant: nothing here loses the pending comparison.

use super::Compiler;
use super::knowledge::Mirrored;
use super::words::{CONVENTION, FLOATS, GENERAL, Place, Region, Word};
use perigord::lifted::Width;
use perigord_backend::direct::{Assembler, Input, Register, Registers};

/// The spill slots that some words are in.
#[derive(Default)]
pub(super) struct UsedSpills {
    first_ones: u64,
    /// One more than the highest.
    end: u32,
}

impl UsedSpills {
    #[inline(always)]
    pub fn add(&mut self, word: Word) {
        if let Word::Memory(place) = word
            && place.region() == Region::Spills
        {
            let index = place.offset() as u32 / 8;
            self.first_ones |= 1u64.unbounded_shl(index);
            self.end = self.end.max(index + 1);
        }
    }
}

impl Compiler<'_> {
    /// Starts a step that emits code for these operands, whose registers it keeps.
    #[inline(always)]
    pub(super) fn lock(&mut self, operands: &[Word]) {
        self.locked = operands.iter().fold(0, |set, it| set | it.registers());
    }

    /// A register of `class` for a new value. It is locked for the rest of the step.
    pub(super) fn take_register(&mut self, class: Registers) -> Register {
        let candidates = class & self.allocatable & !self.locked;
        let free = candidates & !self.path.used_registers(self.live);
        let unmirrored = free & !self.path.knowledge.mirroring;
        let register = if unmirrored != 0 {
            unmirrored.trailing_zeros() as Register
        } else {
            // Going round gives up what has been there longest, more or less.
            let among = if free != 0 { free } else { candidates };
            let start = u32::from(self.last_given_up) + 1;
            let next = start + among.rotate_right(start).trailing_zeros();
            self.last_given_up = (next % Registers::BITS) as Register;
            self.last_given_up
        };
        if free == 0 {
            self.spill(Word::in_register(register));
        }
        self.claim(register);
        register
    }

    /// Locks a register that no live word is in, and forgets what it held.
    #[inline(always)]
    pub(super) fn claim(&mut self, register: Register) {
        self.path.knowledge.forget_registers(1 << register);
        self.path.equality = None;
        self.locked |= 1 << register;
    }

    /// A spill slot that is not among the `used`, which it joins.
    pub(super) fn take_spill(&mut self, used: &mut UsedSpills) -> Place {
        let index = match used.first_ones {
            u64::MAX => used.end,
            some => some.trailing_ones(),
        };
        self.spill_count = self.spill_count.max(index + 1);
        used.add(Word::Memory(Place::spill(index)));
        Place::spill(index)
    }

    fn used_spills(&self) -> UsedSpills {
        let mut used = UsedSpills::default();
        self.path.words(self.live).for_each(|word| used.add(word));
        used
    }

    fn spill(&mut self, word: Word) {
        let place = self.take_spill(&mut self.used_spills());
        self.write(place, word);
        self.path.replace(self.live, word, Word::Memory(place));
        self.path.equality = None;
    }

    /// Moves each live word that `must_move` to a spill slot. `reserved` words keep their own slots.
    pub(super) fn spill_all(&mut self, reserved: &[Word], must_move: impl Fn(Word) -> bool) {
        let mut used = None;
        for position in self.path.positions(self.live) {
            let word = self.path.word(position);
            if must_move(word) {
                let used = used.get_or_insert_with(|| {
                    let mut used = self.used_spills();
                    reserved.iter().for_each(|&word| used.add(word));
                    used
                });
                let place = self.take_spill(used);
                self.write(place, word);
                self.path.replace(self.live, word, Word::Memory(place));
            }
        }
    }

    /// Copies each live word that still lies at a place which `is_going` into a register.
    #[inline]
    pub(super) fn evacuate(&mut self, is_going: impl Fn(Place) -> bool) {
        let locked = self.locked;
        let is_affected = |word: &Word| matches!(*word, Word::Memory(place) if is_going(place));
        loop {
            let Some(word) = self.path.words(self.live).find(is_affected) else {
                return;
            };
            let register = match self.nearest(word, GENERAL | FLOATS) {
                Word::Register(register) => register as Register,
                _ => self.in_general(word),
            };
            self.path
                .replace(self.live, word, Word::in_register(register));
            self.locked = locked;
        }
    }

    /// Puts a live comparison's outcome in a register, before code that may lose it.
    #[inline(always)]
    pub(super) fn settle_comparison(&mut self) {
        self.path.equality = None;
        if self.path.comparison.is_some() {
            self.settle_live_outcomes();
        }
    }

    fn settle_live_outcomes(&mut self) {
        for position in self.path.positions(self.live) {
            if let word @ Word::Pending(_) = self.path.word(position) {
                self.lock(&[]);
                let register = self.in_general(word);
                self.path
                    .replace(self.live, word, Word::in_register(register));
            }
        }
        self.path.comparison = None;
    }

    /// `word`, or rather a register of `class` that mirrors it. That is then locked.
    #[inline]
    pub(super) fn nearest(&mut self, word: Word, class: Registers) -> Word {
        if let Word::Memory(place) = word
            && place.region() != Region::Spills
        {
            let mirrors = self.path.knowledge.mirrors_of(Mirrored::at(place)) & class;
            if mirrors != 0 {
                let register = mirrors.trailing_zeros() as Register;
                self.locked |= 1 << register;
                return Word::in_register(register);
            }
        }
        word
    }

    /// A locked register of `class` that holds `word`, and must not be changed.
    #[inline]
    pub(super) fn in_register(&mut self, word: Word, class: Registers) -> Register {
        if let Some(register) = self.nearest(word, class).register()
            && class >> register & 1 != 0
        {
            return register;
        }
        let register = self.take_register(class);
        self.read(register, word);
        if let Word::Memory(place) = word
            && place.region() != Region::Spills
        {
            self.path
                .knowledge
                .set_mirror(register, Mirrored::at(place));
        }
        register
    }

    /// A locked general register that holds `word`, and must not be changed.
    pub(super) fn in_general(&mut self, word: Word) -> Register {
        self.in_register(word, GENERAL)
    }

    /// Sets `register` to `word`. It takes no other register but the scratch one.
    pub(super) fn read(&mut self, register: Register, word: Word) {
        match word {
            Word::Number(bits) | Word::Pointer(bits) => self.code.constant(register, bits),
            Word::Register(from) => self.code.copy(register, from as Register),
            Word::Memory(place) => self
                .code
                .load(register, Width::Word, self.address_of(place)),
            _ if FLOATS & 1 << register != 0 => {
                self.read(CONVENTION.scratch, word);
                self.code.copy(register, CONVENTION.scratch);
            }
            Word::Address(place) => {
                self.expose(place);
                self.code.load_address(register, self.address_of(place));
            }
            Word::Pending(outcome) => self.code.set_if(register, self.path.condition(outcome)),
            Word::Carried(_) => unreachable!("only a waiting caller has {word:?}"),
        }
    }

    /// Writes `word` to `place`, of which nothing is known. It takes no register but the scratch one.
    pub(super) fn write(&mut self, place: Place, word: Word) {
        let input = match word {
            Word::Number(bits) | Word::Pointer(bits) => Input::Constant(bits),
            Word::Register(register) => Input::Register(register as Register),
            _ => {
                self.read(CONVENTION.scratch, word);
                Input::Register(CONVENTION.scratch)
            }
        };
        self.code.store(Width::Word, self.address_of(place), input);
    }
}

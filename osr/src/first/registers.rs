//! Getting words into registers, and out of them.
//!
//! There are no use counts. A register is free if no live word is in it, which a scan of the few
//! live words tells. An instruction's result always gets a free register.
//!
//! Invariant: nothing here changes the processor's flags.

use super::Compiler;
use super::knowledge::Mirrored;
use super::words::{
    FLOATS, GENERAL, Place, Region, Register, Registers, Word, encoding, is_float, machine_register,
};
use perigord_x64::convention::SCRATCH;
use perigord_x64::ir::{Input, Reg, Source, Width};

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

    /// Takes `register` itself, and moves a live word that is in it elsewhere.
    pub(super) fn take_fixed_register(&mut self, register: Register) {
        if self.path.used_registers(self.live) >> register & 1 != 0 {
            self.locked |= 1 << register;
            let other = self.take_register(GENERAL);
            self.code.copy(Reg::General(other), Reg::General(register));
            (self.path).replace(
                self.live,
                Word::in_register(register),
                Word::in_register(other),
            );
            self.locked &= !(1 << other);
        }
        self.claim(register);
    }

    #[inline(always)]
    fn claim(&mut self, register: Register) {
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

    /// Puts a live comparison's outcome in a register, before code that changes the flags.
    #[inline(always)]
    pub(super) fn settle_flags(&mut self) {
        self.path.equality = None;
        if self.path.comparison.is_some() {
            self.settle_live_flags();
        }
    }

    fn settle_live_flags(&mut self) {
        for position in self.path.positions(self.live) {
            if let word @ Word::Flags(_) = self.path.word(position) {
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
    fn in_register(&mut self, word: Word, class: Registers) -> Register {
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

    /// The encoding of a general register that holds `word`.
    pub(super) fn in_general(&mut self, word: Word) -> u8 {
        self.in_register(word, GENERAL)
    }

    /// The number of an XMM register that holds `word`.
    pub(super) fn in_float(&mut self, word: Word) -> u8 {
        encoding(self.in_register(word, FLOATS))
    }

    /// `word` as the second operand of an integer instruction.
    pub(super) fn integer_source(&mut self, word: Word) -> Source {
        match self.nearest(word, GENERAL) {
            Word::Number(bits) | Word::Pointer(bits) => Source::Constant(bits),
            Word::Memory(place) => Source::Memory(self.address_of(place)),
            other => Source::Register(Reg::General(self.in_general(other))),
        }
    }

    /// `word` as the second operand of a float instruction.
    pub(super) fn float_source(&mut self, word: Word) -> Source {
        match self.nearest(word, FLOATS) {
            Word::Memory(place) => Source::Memory(self.address_of(place)),
            other => Source::Register(Reg::Float(self.in_float(other))),
        }
    }

    /// Sets `register` to `word`. It takes no other register but the scratch one.
    pub(super) fn read(&mut self, register: Register, word: Word) {
        let to = machine_register(register);
        match word {
            Word::Number(bits) | Word::Pointer(bits) => self.code.constant(to, bits),
            Word::Register(from) => self.code.copy(to, machine_register(from as Register)),
            Word::Memory(place) => self.code.load(to, Width::Word, self.address_of(place)),
            _ if is_float(register) => {
                self.read(SCRATCH, word);
                self.code.copy(to, Reg::General(SCRATCH));
            }
            Word::Address(place) => {
                self.expose(place);
                self.code.load_address(register, self.address_of(place));
            }
            Word::Flags(outcome) => self.code.set_if(register, self.path.condition(outcome)),
            Word::Carried(_) => unreachable!("only a waiting caller has {word:?}"),
        }
    }

    /// Writes `word` to `place`, of which nothing is known. It takes no register but the scratch one.
    pub(super) fn write(&mut self, place: Place, word: Word) {
        let input = match word {
            Word::Number(bits) | Word::Pointer(bits) => Input::Constant(bits),
            Word::Register(register) => Input::Register(machine_register(register as Register)),
            _ => {
                self.read(SCRATCH, word);
                Input::Register(Reg::General(SCRATCH))
            }
        };
        self.code.store(Width::Word, self.address_of(place), input);
    }
}

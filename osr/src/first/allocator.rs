//! The register bookkeeping, as the back end uses it while it emits one operation.
//!
//! Invariant: the operation's operands are locked, so no register that is taken meanwhile evicts one.

use super::Compiler;
use super::words::{FLOATS, GENERAL, Word};
use crate::backend::Direct;
use perigord_backend::Class;
use perigord_backend::direct::{Address, Allocator, Assembler, Register, Registers, Source};

#[inline(always)]
fn registers_of(class: Class) -> Registers {
    match class {
        Class::Integer => GENERAL,
        Class::Float => FLOATS,
    }
}

impl Allocator<Direct> for Compiler<'_> {
    type Value = Word;

    #[inline(always)]
    fn code(&mut self) -> &mut Direct {
        &mut self.code
    }

    #[inline(always)]
    fn constant(&self, word: Word) -> Option<u64> {
        word.bits()
    }

    fn hold(&mut self, word: Word, class: Class) -> Register {
        self.in_register(word, registers_of(class))
    }

    #[inline]
    fn source(&mut self, word: Word, class: Class) -> Source {
        match self.nearest(word, registers_of(class)) {
            Word::Number(bits) | Word::Pointer(bits) => Source::Constant(bits),
            Word::Memory(place) => Source::Memory(self.address_of(place)),
            other => Source::Register(self.hold(other, class)),
        }
    }

    fn address(&mut self, word: Word) -> Address {
        if let Word::Address(place) = word {
            self.expose(place);
        }
        self.address_in(word, 0)
    }

    #[inline]
    fn take(&mut self, class: Class) -> Register {
        self.take_register(registers_of(class))
    }

    fn take_copy(&mut self, word: Word) -> Register {
        let word = self.nearest(word, GENERAL);
        let to = self.take_register(GENERAL);
        self.read(to, word);
        to
    }

    fn take_fixed(&mut self, registers: Registers, mut operands: [Word; 2]) -> [Word; 2] {
        let mut rest = registers;
        while rest != 0 {
            let register = rest.trailing_zeros() as Register;
            if self.path.used_registers(self.live) >> register & 1 != 0 {
                self.locked |= registers;
                let other = self.take_register(GENERAL);
                self.code.copy(other, register);
                let [old, new] = [register, other].map(Word::in_register);
                self.path.replace(self.live, old, new);
                operands = operands.map(|word| if word == old { new } else { word });
                self.lock(&operands);
                self.locked |= registers;
            }
            self.claim(register);
            rest &= rest - 1;
        }
        operands
    }

    #[inline]
    fn fill(&mut self, register: Register, word: Word) {
        self.read(register, word);
    }
}

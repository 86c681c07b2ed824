//! Inline allocation and the write barrier.

use super::assembler::{Memory, asm, with_memory};
use super::{Deferred, Emitter};
use crate::convention::{ALLOCATION_STUB, CONTEXT, SCRATCH};
use crate::ir::{Address, Arithmetic, Base, Bump, Cards, Condition, Input, Reg, Source, Width};

const HEADER_BYTES: i32 = 8;

impl Emitter<'_> {
    pub(super) fn mark_card(&mut self, address: Address, cards: Cards) {
        self.assembler.load_address(SCRATCH, Memory::of(address));
        asm!(self.assembler; shr r11, cards.shift as i8; and r11d, cards.mask as i32);
        self.assembler.in_place(
            Arithmetic::Add,
            SCRATCH,
            Source::Memory(Address::new(Base::Context, cards.table)),
        );
        asm!(self.assembler; mov BYTE [r11], cards.dirty as i8);
    }

    pub(super) fn allocate(&mut self, to: u8, header: u64, bytes: Input, bump: Option<Bump>) {
        let Some(bump) = bump else {
            return self.allocate_slowly(to, header, bytes);
        };
        let (slow, resume) = (self.assembler.label(), self.assembler.label());
        let cursor = Memory::at(CONTEXT, bump.cursor);
        self.assembler.load(Reg::General(to), Width::Word, cursor);
        self.assembler
            .load_address(SCRATCH, Memory::at(to, bump.cell_bytes));
        with_memory!(self.assembler, [cmp r11,], Memory::at(CONTEXT, bump.limit), []);
        self.assembler.jump_if(Condition::Above, slow);
        self.assembler
            .store(Width::Word, cursor, Input::Register(Reg::General(SCRATCH)));
        self.assembler
            .store(Width::Word, Memory::at(to, 0), Input::Constant(header));
        self.assembler
            .in_place(Arithmetic::Add, to, Source::Constant(HEADER_BYTES as u64));
        self.assembler.place(resume);
        self.deferred.push((
            slow,
            Deferred::Allocate {
                to,
                header,
                bytes,
                resume,
            },
        ));
    }

    pub(super) fn allocate_slowly(&mut self, to: u8, header: u64, bytes: Input) {
        for argument in [Input::Constant(header), bytes] {
            let register = self.assembler.in_register(argument);
            asm!(self.assembler; push Rq(register));
        }
        asm!(self.assembler; call QWORD [BYTE r15 + ALLOCATION_STUB as i8]);
        self.remark("allocate");
        self.assembler.copy(Reg::General(to), Reg::General(SCRATCH));
    }
}
